/* The VMs that hold devices and do not run, because their boot was refused.  It asks oned alone. */
#pragma once

#include "one/client.h"
#include "util/json.h"
#include "util/settings.h"

/* A row {"vm", "host", "host_id", "gpus", "kind", "cause", "since", "retries", "awaits_retry",
 * "detail"} for each such VM on 'hosts'.  'vms' is as one_list_vms() gives it.  A VM whose boot has
 * failed with no refusal on record holds its devices all the same, and has the cause null. */
json_t *refused_list(const struct settings *settings, struct one *one, const GPtrArray *hosts,
                     const GPtrArray *vms, GError **error);
