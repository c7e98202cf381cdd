/* onefabric repair */
#include <stdio.h>

#include "command.h"
#include "doctor/findings.h"
#include "jobs/repair.h"
#include "print.h"
#include "repair/repair.h"
#include "util/each.h"
#include "util/parallel.h"
#include "util/text.h"

static const struct {
    const char *name;
    enum exit_status status;
} outcomes[] = {
    [REPAIR_NOT_NEEDED] = {"not needed", STATUS_OK},
    [REPAIR_PLANNED] = {"planned", STATUS_FAILED},
    [REPAIR_PROVED] = {"proved", STATUS_OK},
    [REPAIR_CORDONED] = {"cordoned", STATUS_FAILED},
    [REPAIR_REFUSED] = {"refused", STATUS_FAILED},
    [REPAIR_UNKNOWN] = {"unknown", STATUS_UNKNOWN},
};

static void
repair_free(void *repair)
{
    repair_clear(repair);
    g_free(repair);
}

static void
tell(const struct repair *repair, const char *progress)
{
    g_autofree char *line = text_one_line(progress);

    fprintf(stderr, "%s: %s\n", repair->control.node.name, line);
}

static void
add_repair(GPtrArray *repairs, const struct context *context, const struct host *host)
{
    const struct options *options = &context->options;
    struct node_control control = {
        host ? &opennebula_control : &command_control,
        {context->settings, host ? host->name : g_get_host_name(), !host},
        host ? context->one : NULL,
        host ? host->id : -1,
        options->stop_vms};

    g_ptr_array_add(repairs, g_memdup2(&(struct repair){.control = control,
                                                        .actor = context->actor,
                                                        .always_proves = options->prove,
                                                        .progress = tell},
                                       sizeof(struct repair)));
}

static void
plan_one(void *repair, void *unused G_GNUC_UNUSED)
{
    repair_plan(repair);
}

static void
run_one(void *repair, void *unused G_GNUC_UNUSED)
{
    repair_run(repair);
}

static void
print_state(const struct repair *repair)
{
    printf("%s: %s: %s\n", repair->control.node.name, outcomes[repair->outcome].name,
           repair->detail);
    for (guint i = 0; repair->outcome == REPAIR_PLANNED && i < repair->plan->len; i++) {
        printf("  %2u. %s\n", i + 1, (char *)repair->plan->pdata[i]);
    }
    if (repair->advice) {
        printf("  Escalate: %s\n", repair->advice);
    }
}

static json_t *
repair_to_json(const struct repair *repair)
{
    json_t *plan = json_array();

    FOR_EACH (char, line, repair->plan) {
        json_array_append_new(plan, json_text(line));
    }
    return json_pack(
        "{s:o, s:s, s:s?, s:o, s:o, s:o, s:o}", "name", json_text(repair->control.node.name),
        "outcome", outcomes[repair->outcome].name, "cause",
        repair->first_cause < CAUSE_COUNT ? causes[repair->first_cause].name : NULL, "detail",
        json_text(repair->detail), "plan", plan, "escalation", json_text(repair->advice),
        "diagnosis", diagnosis_to_json(repair->diagnosis, repair->control.node.name, NULL));
}

static bool
carry_out(const struct context *context, const GPtrArray *repairs, GError **error)
{
    g_autoptr(GPtrArray) planned = g_ptr_array_new();

    FOR_EACH (struct repair, repair, repairs) {
        if (!context->options.json) {
            print_state(repair);
        }
        if (repair->outcome == REPAIR_PLANNED && !context->options.dry_run) {
            g_ptr_array_add(planned, repair);
        }
    }
    fflush(stdout);

    g_autofree char *deed = g_strdup_printf("repairs %u host(s)", planned->len);

    if (planned->len && !operator_agrees(context, deed)) {
        return fail(error, ERROR_FAILED,
                    "nothing was changed; add --yes to go on without being asked");
    }
    parallel_each(planned, MAX(context->options.parallel, 1), run_one, NULL);
    FOR_EACH (struct repair, repair, planned) {
        if (!context->options.json) {
            print_state(repair);
        }
    }
    return true;
}

enum exit_status
command_repair(const struct context *context, GError **error)
{
    const struct options *options = &context->options;
    g_autoptr(GPtrArray) hosts = options->local ? NULL : select_hypervisors(context, error);
    g_autoptr(GPtrArray) repairs = g_ptr_array_new_with_free_func(repair_free);
    g_autoptr(json_t) rows = json_array();
    enum exit_status status = STATUS_OK;

    if (options->local && (options->hosts || options->clusters || options->stop_vms)) {
        error_set(error, ERROR_USAGE, "--local goes without --host, --cluster and --stop-vms");
    }
    if (*error) {
        return STATUS_FAILED;
    }
    if (options->local) {
        add_repair(repairs, context, NULL);
    }
    FOR_EACH (struct host, host, hosts) {
        add_repair(repairs, context, host);
    }
    parallel_each(repairs, PARALLEL_CONNECTIONS, plan_one, NULL);
    carry_out(context, repairs, error);
    FOR_EACH (struct repair, repair, repairs) {
        status = worse_status(status, outcomes[repair->outcome].status);
        json_array_append_new(rows, repair_to_json(repair));
    }
    if (options->json) {
        print_json(json_pack("{s:O}", "hosts", rows));
    }
    return status;
}

void
cordon_dead_hosts(const struct context *context, const GPtrArray *hosts, GPtrArray *report)
{
    FOR_EACH (struct host, host, hosts) {
        const struct node_control control = {&opennebula_control,
                                             {context->settings, host->name, false},
                                             context->one,
                                             host->id,
                                             false};
        const char *reason =
            host->reported.health_detail ? host->reported.health_detail : "its fabric is dead";
        g_autoptr(GError) error = NULL;

        if (!context->settings->auto_cordon || !host_is_dead(host) || host->disabled ||
            host->stale || g_strcmp0(host->repair.state, "RUNNING") == 0 ||
            g_strcmp0(host->reported.mode, "enforce") != 0) {
            continue;
        }

        struct finding *finding = report_add(report, NVSWITCH_PLANE, host, NULL, "NVSwitch fabric");

        finding->wanted = g_strdup("disabled");
        finding->outcome = context->options.dry_run ? OUTCOME_PLANNED
                           : repair_cordon(&control, context->actor, reason, &error)
                               ? OUTCOME_DONE
                               : OUTCOME_FAILED;
        finding_judge(finding, VERDICT_DOWN, "%s; run 'onefabric repair --host %d'",
                      error ? error->message : reason, host->id);
    }
}

static void
print_host(const json_t *host)
{
    const char *outcome = json_text_at(host, "outcome");
    const char *escalation = json_text_at(host, "escalation");
    const json_t *plan = json_at(host, "plan");

    printf("%s: %s: %s\n", json_text_at(host, "name"), outcome, json_text_at(host, "detail"));
    if (g_str_equal(outcome, "planned")) {
        for (size_t i = 0; i < json_array_size(plan); i++) {
            printf("  %2zu. %s\n", i + 1, json_string_value(json_array_get(plan, i)));
        }
    }
    if (escalation) {
        printf("  Escalate: %s\n", escalation);
    }
}

static void
print_hosts(const json_t *hosts)
{
    for (size_t i = 0; i < json_array_size(hosts); i++) {
        print_host(json_array_get(hosts, i));
    }
}

void
preview_repair(const struct job_call *call G_GNUC_UNUSED, const struct job_report *plan)
{
    print_hosts(json_at(plan->json, "hosts"));

    /* Before the progress on stderr, also in a pipe. */
    fflush(stdout);
}

/* The preview has shown the other hosts. */
void
print_repair(const struct job_call *call, const struct settings *settings G_GNUC_UNUSED,
             const GError *error G_GNUC_UNUSED)
{
    const struct repair_result *result = (const void *)call->result;

    print_hosts(result->carried_out);
}
