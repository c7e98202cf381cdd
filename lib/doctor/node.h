/* A machine under examination: its shell, its Service VM and its guests. */
#pragma once

#include "doctor/remedies.h"
#include "util/settings.h"

struct node {
    const struct settings *settings;
    const char *name;
    bool local; /* Else it is reached as OpenNebula's drivers reach it. */
};

/* Returns what the script printed.  A status other than 0 is ERROR_FAILED, and so is a VM that is
 * not running.  'vm_id' is for PLACE_GUEST. */
char *node_run(const struct node *node, enum place place, int vm_id, const char *script,
               int seconds, GError **error);

bool node_run_step(const struct node *node, const struct remedy_step *step, GError **error);

/* One of the host's actions.  Takes 'arguments'. */
json_t *node_call(const struct node *node, const char *action, json_t *arguments, int seconds,
                  GError **error);

/* The ids of the processes that use the GPUs there, between spaces; "" for none. */
char *node_gpu_users(const struct node *node, enum place place, int vm_id, GError **error);

/* The shell of the machine itself.  Any thread may call. */
struct node_shell {
    /* As node_run() for PLACE_HOST. */
    char *(*run)(const struct node *, const char *script, int seconds, GError **);
};

/* Replaces sh and SSH.  To be called before any thread starts. */
void node_use_shell(const struct node_shell *replacement);
