/* Actions that run other programs than nv-partitioner in the Service VM, or in a guest. */
#include "actions.h"
#include "planes/nvswitch/audit.h"
#include "planes/nvswitch/partitioner.h"

#define AUDIT_ATTEMPTS 3
#define MAX_COMMAND_BYTES 65536

static char *
run_audit(const struct session *session, GError **error)
{
    g_autoptr(agent_result_t) result = agent_run(
        session->service_vm, (const char *[]){"nvswitch-audit", NULL}, session->deadline, error);

    if (!result) {
        return NULL;
    }
    if (result->status != 0 && !session->inventory->has_bridge) {
        error_set(error, ERROR_UNKNOWN,
                  "nvswitch-audit ended with status %d (%.200s); look at the Service VM's syslog",
                  result->status, *result->err ? result->err : result->out);
        return NULL;
    }
    return g_steal_pointer(&result->out);
}

static bool
boards_are_equal(const struct board *a, const struct board *b)
{
    g_autoptr(json_t) first = board_to_json(a);
    g_autoptr(json_t) second = board_to_json(b);

    return json_equal(first, second);
}

/* Without the lock, only equal lists before and after say which partitions the matrix shows. */
json_t *
action_audit(struct session *session, json_t *arguments G_GNUC_UNUSED, GError **error)
{
    for (int attempt = 0; attempt < AUDIT_ATTEMPTS; attempt++) {
        g_autoptr(board_t) before = read_board(session, true, error);

        if (!before) {
            return NULL;
        }

        g_autofree char *output = run_audit(session, error);

        if (!output) {
            return NULL;
        }

        g_autoptr(board_t) after = read_board(session, true, error);

        if (!after) {
            return NULL;
        }
        if (boards_are_equal(before, after)) {
            health_renew(session);
            return audit_to_json(before, output, session->inventory->has_bridge);
        }
    }
    error_set(error, ERROR_UNKNOWN, "the partitions keep changing; try again");
    return NULL;
}

static virDomain *
find_guest(struct session *session, int vm_id, GError **error)
{
    if (!session_libvirt(session, error)) {
        return NULL;
    }

    g_autofree char *name = g_strdup_printf("one-%d", vm_id);
    virDomain *domain = virDomainLookupByName(session->libvirt, name);

    if (!domain) {
        error_set(error, ERROR_FAILED, "VM %d does not run on this host", vm_id);
    }
    return domain;
}

/* Any command there may change partitions, or restart Fabric Manager. */
static struct agent_result *
run_in_service_vm(struct session *session, const char *command, int seconds, GError **error)
{
    if (!session_service_vm(session, error)) {
        return NULL;
    }

    struct known known = session_known(session);
    g_autofree char *change = known_begin_change(&known, deadline_in(seconds));
    struct agent_result *result =
        agent_run_shell(session->service_vm, command, seconds, session->deadline, error);

    if (result && result->status == 0) {
        known_end_change(&known, change);
    }
    return result;
}

/* In the guest that "vm" names, else in the Service VM. */
json_t *
action_run_in_vm(struct session *session, json_t *arguments, GError **error)
{
    const char *command = json_text_at(arguments, "command");
    int seconds = json_int_at(arguments, "seconds", 0);
    int vm_id = json_int_at(arguments, "vm", -1);
    deadline_t limit = deadline_in(seconds);
    g_autoptr(agent_result_t) result = NULL;

    if (!command || strlen(command) > MAX_COMMAND_BYTES || seconds < 1) {
        error_set(error, ERROR_USAGE, "give a command of at most 64 KiB");
        return NULL;
    }
    if (vm_id >= 0) {
        g_autoptr(virDomain) guest = find_guest(session, vm_id, error);

        if (guest) {
            result = agent_run_shell(guest, command, seconds, session->deadline, error);
        }
    } else {
        result = run_in_service_vm(session, command, seconds, error);
    }
    if (!result) {
        return NULL;
    }
    return json_pack("{s:o, s:o, s:i, s:b, s:b}", "output", json_text(result->out), "error_output",
                     json_text(result->err), "status", result->status, "cut", result->cut,
                     "timed_out", result->status == AGENT_KILLED && deadline_passed(limit));
}

json_t *
action_exec(struct session *session, json_t *arguments, GError **error)
{
    /* It may change partitions. */
    session->changed = true;
    return action_run_in_vm(session, arguments, error);
}
