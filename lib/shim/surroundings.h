/* All that the gate and the network hooks learn from outside their own input. */
#pragma once

#include "shim/action.h"
#include "shim/outline.h"

/* Each member keeps the contract of the function that is named beside it. */
struct surroundings {
    const char *(*mode)(void);                             /* host_mode() */
    bool (*has_gate)(const char *remotes);                 /* host_has_gate() */
    bool (*may_run)(int vm_id);                            /* host_may_run() */
    bool (*has_grant)(int vm_id);                          /* host_has_grant() */
    bool (*read_vm)(const char *path, struct outline *vm); /* outline_from_file() */
    enum answer (*ask)(const char *remotes, const char *event, int vm_id, const char *host_option,
                       const char *copy, struct action_result *result); /* action_sync() */
};

/* Those very functions. */
extern const struct surroundings this_host;
