#include "shim/surroundings.h"

#include "shim/host.h"

const struct surroundings this_host = {
    .mode = host_mode,
    .has_gate = host_has_gate,
    .may_run = host_may_run,
    .has_grant = host_has_grant,
    .read_vm = outline_from_file,
    .ask = action_sync,
};
