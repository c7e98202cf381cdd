/* Actions that run other programs than nv-partitioner in the Service VM, or in a guest. */
#include "actions.h"
#include "planes/nvswitch/matrix.h"
#include "planes/nvswitch/partitioner.h"

#define AUDIT_ATTEMPTS 3
#define MAX_COMMAND_BYTES 65536

static char *
run_audit(virDomain *domain, deadline_t deadline, GError **error)
{
    g_autoptr(agent_result_t) result =
        agent_run(domain, (const char *[]){"nvswitch-audit", NULL}, deadline, error);

    if (result && result->status != 0) {
        error_set(error, ERROR_UNKNOWN,
                  "nvswitch-audit ended with status %d (%.200s); look at the Service VM's syslog",
                  result->status, *result->err ? result->err : result->out);
        return NULL;
    }
    return result ? g_steal_pointer(&result->out) : NULL;
}

/* Without the lock, only equal lists before and after say which partitions the matrix shows. */
json_t *
action_audit(struct session *session, json_t *arguments G_GNUC_UNUSED, GError **error)
{
    for (int attempt = 0; attempt < AUDIT_ATTEMPTS; attempt++) {
        g_autoptr(board_t) board = read_board(session, true, error);
        g_autofree char *output =
            board ? run_audit(session->service_vm, session->deadline, error) : NULL;
        g_autoptr(board_t) after = output ? read_board(session, true, error) : NULL;

        if (!after) {
            return NULL;
        }

        g_autoptr(json_t) result = board_to_json(board);
        g_autoptr(json_t) later = board_to_json(after);

        if (json_equal(result, later)) {
            struct matrix_judgement judgement = matrix_judge(output, board);

            json_object_update_new(result,
                                   json_pack("{s:o, s:s, s:o}", "output", json_text(output),
                                             "verdict", matrix_verdict_name(judgement.verdict),
                                             "detail", json_text(judgement.detail)));
            g_free(judgement.detail);
            return g_steal_pointer(&result);
        }
    }
    error_set(error, ERROR_UNKNOWN, "the partitions keep changing; try again");
    return NULL;
}

static virDomain *
find_guest(struct session *session, int vm_id, GError **error)
{
    g_autofree char *name = g_strdup_printf("one-%d", vm_id);
    virDomain *domain =
        session_libvirt(session, error) ? virDomainLookupByName(session->libvirt, name) : NULL;

    if (session->libvirt && !domain) {
        error_set(error, ERROR_FAILED, "VM %d does not run on this host", vm_id);
    }
    return domain;
}

/* In the guest that "vm" names, else in the Service VM. */
json_t *
action_run_in_vm(struct session *session, json_t *arguments, GError **error)
{
    const char *command = json_text_at(arguments, "command");
    int seconds = json_int_at(arguments, "seconds", 0);

    if (!command || strlen(command) > MAX_COMMAND_BYTES || seconds < 1) {
        error_set(error, ERROR_USAGE, "give a command of at most 64 KiB");
        return NULL;
    }

    int vm_id = json_int_at(arguments, "vm", -1);
    g_autoptr(virDomain) guest = vm_id >= 0 ? find_guest(session, vm_id, error) : NULL;
    virDomain *domain = vm_id >= 0 ? guest : session_service_vm(session, error);
    deadline_t limit = deadline_in(seconds);
    g_autoptr(agent_result_t) result =
        domain ? agent_run_shell(domain, command, seconds, session->deadline, error) : NULL;

    return result ? json_pack("{s:o, s:o, s:i, s:b, s:b}", "output", json_text(result->out),
                              "error_output", json_text(result->err), "status", result->status,
                              "cut", result->cut, "timed_out",
                              result->status == AGENT_KILLED && deadline_passed(limit))
                  : NULL;
}

json_t *
action_exec(struct session *session, json_t *arguments, GError **error)
{
    /* It may change partitions. */
    session->changed = true;
    return action_run_in_vm(session, arguments, error);
}
