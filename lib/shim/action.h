/* Running one of the dynamically linked programs, which may be missing, broken or hung. */
#pragma once

#include <stdbool.h>

#define ACTION_MAX_OUTPUT 32768

struct action_result {
    int status; /* -1 if it was killed or ran out of time. */
    bool cut;   /* There was more output than fits. */
    char out[ACTION_MAX_OUTPUT];
    char err[ACTION_MAX_OUTPUT];
};

/* Kills the program and its children after 'seconds'.  With 'may_extend', a first line "wait N"
 * allows N seconds instead: only the program can read the settings. */
void action_run(const char *const *argv, int seconds, bool may_extend,
                struct action_result *result);

/* The first line of a refusal for want of an answer.  oned shows only 100 characters. */
#define ACTION_NO_ANSWER                                                                           \
    "onefabric: out of service: its isolation could not be checked; ask an operator.\n"

enum answer {
    ANSWER_YES,
    ANSWER_NO,
    ANSWER_NONE, /* It could not ask. */
};

/* Has the 'sync' action handle an event.  'host_option' is --host-id=N or --host-name=NAME.  'copy'
 * is NULL or an option with the host's own copy of the VM, as remotes/sync.c describes it.  What
 * it said, or why it said nothing, is in result->err. */
enum answer action_sync(const char *remotes, const char *event, int vm_id, const char *host_option,
                        const char *copy, struct action_result *result);
