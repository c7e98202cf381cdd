/* Waiting for a host's runs of clean_command, for those who pin a VM of their own to it. */
#pragma once

#include "model/pci.h"
#include "util/settings.h"

/* Returns once the gate would refuse none of 'devices' as not cleaned.  Fails for one that is held
 * back, or whose run does not begin or end in time.  Without clean_command it asks nobody. */
bool cleanings_await(const struct settings *settings, const char *host_name, const GArray *devices,
                     GError **error);
