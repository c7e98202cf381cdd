/* The VM template in which a shared host's GPUs are proved, as the settings name it. */
#pragma once

#include "one/client.h"
#include "util/settings.h"

/* Its id, or -1 with the next step in the error.  It must ask for 'gpus' GPUs. */
int proof_template_find(struct one *one, const struct settings *settings, int gpus, GError **error);
