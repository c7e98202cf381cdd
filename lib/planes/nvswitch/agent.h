/* Running a command in the Service VM through QEMU's guest agent. */
#pragma once

#include "planes/nvswitch/hypervisor.h"
#include "util/deadline.h"

/* The status of a command that ran out of time. */
#define AGENT_KILLED 137

struct agent_result {
    char *out;
    char *err;
    int status; /* -1 if a signal ended it. */
    bool cut;
};
typedef struct agent_result agent_result_t;

void agent_result_free(struct agent_result *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(agent_result_t, agent_result_free)

/* The guest kills the command at the deadline and cuts each stream at 512 KiB.  A stopped domain
 * is ERROR_FAILED, one whose agent has not started ERROR_RETRY. */
struct agent_result *agent_run(virDomain *domain, const char *const *argv, deadline_t deadline,
                               GError **error);

/* The same for a shell command, which is killed after 'seconds' but not for printing too much. */
struct agent_result *agent_run_shell(virDomain *domain, const char *command, int seconds,
                                     deadline_t deadline, GError **error);

/* The text of a file of less than 4 KiB, or NULL.  This starts no process in the guest. */
char *agent_read_file(virDomain *domain, const char *path, deadline_t deadline);

/* Reads the "return" member of guest-exec-status; NULL while the command runs. */
struct agent_result *agent_parse_status(const json_t *status);
