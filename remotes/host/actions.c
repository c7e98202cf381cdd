#include "actions.h"

static const struct {
    const char *name;
    action_fn *run;
} actions[] = {
    {"lock", action_lock},
    {"renew", action_renew},
    {"inspect", action_inspect},
    {"set-grants", action_set_grants},
    {"set-maintenance", action_set_maintenance},
    {"set-refusal", action_set_refusal},
    {"note-use", action_note_use},
    {"start-cleaning", action_start_cleaning},
    {"release-uncleaned", action_release_uncleaned},
    {"audit-log", action_audit_log},
    {"report-devices", action_report_devices},
    {"partitions", action_partitions},
    {"print-partitions", action_print_partitions},
    {"set-partition", action_set_partition},
    {"set-by-hand", action_set_by_hand},
    {"audit", action_audit},
    {"exec", action_exec},
    {"run", action_run_in_vm},
    {"gpu-map", action_gpu_map},
    {"set-gpu-map", action_set_gpu_map},
};

json_t *
action_run_named(struct session *session, const char *name, json_t *arguments, int seconds,
                 GError **error)
{
    session_allow(session, seconds);
    for (size_t i = 0; i < G_N_ELEMENTS(actions); i++) {
        if (g_strcmp0(actions[i].name, name) == 0) {
            return actions[i].run(session, arguments, error);
        }
    }
    error_set(error, ERROR_UNKNOWN,
              "the host does not know this action; run 'onehost sync --force'");
    return NULL;
}
