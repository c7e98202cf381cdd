/* What the fabrics' controllers say of the GPUs that are wired ports, held against who has them by
 * oned's word.  It asks no host and takes no lock, so 'verify' has the last word. */
#pragma once

#include "model/gpu_condition.h"
#include "model/host.h"
#include "one/client.h"
#include "util/settings.h"

/* A struct gpu_word for each such GPU of 'hosts', and of the hosts that share an island with them.
 * Nothing is asked if 'hosts' have none.  What cannot be read is GPU_UNKNOWN. */
GPtrArray *wired_gpus_examine(const struct settings *settings, struct one *one,
                              const GPtrArray *hosts);

/* The gravest of the words on that host that are not well, or NULL.  Unless 'vm_id' is negative,
 * only that VM's count. */
const struct gpu_word *wired_gpus_find_worst(const GPtrArray *words, int host_id, int vm_id);
