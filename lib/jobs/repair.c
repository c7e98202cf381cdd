#include "jobs/repair.h"

#include <unistd.h>

#include "doctor/findings.h"
#include "model/catalog.h"
#include "model/host_mode.h"
#include "repair/abort.h"
#include "repair/plan.h"
#include "repair/record.h"
#include "repair/restart.h"
#include "repair/run.h"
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
    [REPAIR_RESTARTED] = {"restarted", STATUS_OK},
    [REPAIR_ABORTED] = {"aborted", STATUS_OK},
    [REPAIR_NOTHING_TO_ABORT] = {"nothing to abort", STATUS_OK},
    [REPAIR_FAILED] = {"failed", STATUS_FAILED},
};

struct repair_method {
    void (*plan)(struct repair *);
    void (*run)(struct repair *);
    const char *deed; /* Is followed by the number of hosts. */
};

static struct repair_method
choose_method(const struct repair_request *request)
{
    if (request->abort) {
        return (struct repair_method){abort_plan, abort_run, "gives up the repair of"};
    }
    if (request->restart) {
        return (struct repair_method){restart_plan, restart_run, "starts Fabric Manager on"};
    }
    return (struct repair_method){plan_repair, run_repair, "repairs"};
}

static void
repair_free(void *repair)
{
    repair_clear(repair);
    g_free(repair);
}

static void
plan_one(void *repair, void *method)
{
    ((const struct repair_method *)method)->plan(repair);
}

static void
run_one(void *item, void *method)
{
    struct repair *repair = item;
    g_autoptr(GError) error = NULL;
    int lock = record_lock(&repair->control, &error);

    if (lock < 0) {
        repair_set_outcome(repair, REPAIR_REFUSED, error->message);
        return;
    }
    ((const struct repair_method *)method)->run(repair);
    close(lock);
}

static json_t *
repair_to_json(const struct repair *repair)
{
    const char *name = repair->control.node.name;
    g_autofree char *command = record_command(&repair->control, "");
    bool is_undone = repair->outcome == REPAIR_PLANNED || repair->outcome == REPAIR_REFUSED;
    json_t *diagnosis = NULL;

    if (repair->diagnosis) {
        diagnosis = diagnosis_to_json(repair->diagnosis, name, command);
    }
    return json_pack("{s:o, s:s, s:s?, s:o, s:o, s:o, s:o, s:o?}", "name", json_text(name),
                     "outcome", outcomes[repair->outcome].name, "cause",
                     repair->first_cause < CAUSE_COUNT ? causes[repair->first_cause].name : NULL,
                     "detail", json_text(repair->detail), "plan",
                     findings_lines_to_json(repair->plan), "escalation", json_text(repair->advice),
                     "instead", json_text(is_undone ? repair->instead : NULL), "diagnosis",
                     diagnosis);
}

static void
tell_progress(const struct repair *repair, const char *text)
{
    g_autofree char *line = text_one_line(text);

    job_progress(repair->progress_data, "%s: %s", repair->control.node.name, line);
}

static struct repair *
repair_new(const struct job_context *context, const struct repair_request *request,
           struct node_control control)
{
    struct repair *repair = g_new0(struct repair, 1);

    repair->control = control;
    repair->control.stops_vms = request->stop_vms;
    repair->plan = g_ptr_array_new_with_free_func(g_free);
    repair->first_cause = CAUSE_COUNT;
    repair->actor = context->actor;
    repair->always_proves = request->prove;
    repair->progress = tell_progress;
    repair->progress_data = (void *)context;
    return repair;
}

static json_t *
repairs_to_json(const GPtrArray *repairs)
{
    json_t *rows = json_array();

    FOR_EACH (struct repair, repair, repairs) {
        json_array_append_new(rows, repair_to_json(repair));
    }
    return rows;
}

static void
preview(const struct job_context *context, const GPtrArray *repairs)
{
    struct job_report plan = {.json = json_pack("{s:o}", "hosts", repairs_to_json(repairs))};

    job_preview(context, &plan);
    job_report_clear(&plan);
}

static void
carry_out(const struct job_context *context, const struct repair_request *request,
          const GPtrArray *repairs, struct repair_result *result, GError **error)
{
    g_autoptr(GPtrArray) planned = g_ptr_array_new();

    FOR_EACH (struct repair, repair, repairs) {
        if (repair->outcome == REPAIR_PLANNED) {
            g_ptr_array_add(planned, repair);
        }
    }
    if (!planned->len) {
        return;
    }

    struct repair_method method = choose_method(request);
    g_autofree char *deed = g_strdup_printf("%s %u host(s)", method.deed, planned->len);

    if (!job_confirm(context, request->yes, deed)) {
        error_set(error, ERROR_FAILED,
                  "nothing was changed; add --yes to go on without being asked");
        return;
    }
    parallel_each(planned, MAX(request->parallel, 1), run_one, &method);
    result->carried_out = repairs_to_json(planned);
}

enum exit_status
job_repair(const struct job_context *context, const struct repair_request *request,
           struct repair_result *result, GError **error)
{
    g_autoptr(GPtrArray) hosts = NULL;
    g_autoptr(GPtrArray) repairs = g_ptr_array_new_with_free_func(repair_free);
    struct repair_method method = choose_method(request);
    enum exit_status status = STATUS_OK;

    if (request->abort + request->restart + (request->prove || request->stop_vms) > 1) {
        error_set(error, ERROR_USAGE,
                  "--abort and --restart go without each other, --prove and --stop-vms");
        return STATUS_USAGE;
    }
    if (request->local) {
        if (!selection_is_whole_cloud(&request->selection) || request->stop_vms) {
            error_set(error, ERROR_USAGE, "--local goes without --host, --cluster and --stop-vms");
            return STATUS_USAGE;
        }
        g_ptr_array_add(repairs,
                        repair_new(context, request, control_of_this_machine(context->settings)));
    } else {
        hosts = selection_hypervisors(context, &request->selection, error);
        if (!hosts) {
            return STATUS_FAILED;
        }
    }
    FOR_EACH (struct host, host, hosts) {
        struct node_control control = control_of_host(context->settings, context->one, host);

        g_ptr_array_add(repairs, repair_new(context, request, control));
    }
    parallel_each(repairs, PARALLEL_CONNECTIONS, plan_one, &method);
    preview(context, repairs);
    if (!request->dry_run) {
        carry_out(context, request, repairs, result, error);
    }
    FOR_EACH (struct repair, repair, repairs) {
        status = job_worse_status(status, outcomes[repair->outcome].status);
    }
    result->report.json = json_pack("{s:o}", "hosts", repairs_to_json(repairs));
    return status;
}

JOB_DEFINE_RUN(job_repair)

static void
clear_result(void *result)
{
    json_decref(((struct repair_result *)result)->carried_out);
}

static bool
is_local(const void *request)
{
    return ((const struct repair_request *)request)->local;
}

const struct job_type repair_job = {
    .name = "repair",
    .summary = "Cordon, drain, remedy and prove a host's NVLink fabric",
    .example = "--host gpu01 --dry-run",
    .members =
        (const struct job_member[]){
            SELECTION_MEMBERS(struct repair_request, "Repair only"),
            JOB_FLAG_MEMBER(struct repair_request, local, "local",
                            "Repair this machine, without OpenNebula"),
            JOB_FLAG_MEMBER(struct repair_request, prove, "prove",
                            "Drain it and test NVLink under load, even where no fault shows"),
            JOB_FLAG_MEMBER(struct repair_request, stop_vms, "stop-vms",
                            "Undeploy the host's VMs instead of waiting for them"),
            JOB_FLAG_MEMBER(
                struct repair_request, restart, "restart",
                "Only start a Service VM's stopped Fabric Manager, and leave the VMs running"),
            JOB_FLAG_MEMBER(struct repair_request, abort, "abort",
                            "Give up an unfinished repair, and put the host back without proof"),
            JOB_NUMBER_MEMBER(struct repair_request, parallel, "parallel", &job_range_count, "N",
                              "4", "Repair this many hosts at a time"),
            JOB_FLAG_MEMBER(struct repair_request, dry_run, "dry-run",
                            "Show each host's plan, and change nothing"),
            JOB_FLAG_MEMBER(struct repair_request, yes, "yes",
                            "Carry out the plans without asking"),
            {0},
        },
    .request_size = sizeof(struct repair_request),
    .result_size = sizeof(struct repair_result),
    .run = job_repair_untyped,
    .clear = clear_result,
    .works_without_oned = is_local,
};

static bool
should_cordon(const struct host *host)
{
    /* A repair stops Fabric Manager itself, and an old report says nothing of the present. */
    return host_is_dead(host) && !host->disabled && !host->stale &&
           g_strcmp0(host->repair.state, "RUNNING") != 0 && host_enforces(host);
}

static void
cordon_dead_host(const struct job_context *context, const struct host *host, bool dry_run,
                 GPtrArray *report)
{
    const struct node_control control = control_of_host(context->settings, context->one, host);
    const char *reason =
        host->reported.health_detail ? host->reported.health_detail : "its fabric is dead";
    struct finding *finding =
        report_add(report, catalog_gpu_plane(), host, NULL, "NVSwitch fabric");
    g_autoptr(GError) error = NULL;

    finding->wanted = g_strdup("disabled");
    if (dry_run) {
        finding->outcome = OUTCOME_PLANNED;
    } else if (record_cordon_dead(&control, context->actor, reason, &error)) {
        finding->outcome = OUTCOME_DONE;
    } else {
        finding->outcome = OUTCOME_FAILED;
    }
    finding_judge(finding, VERDICT_DOWN, "%s; run 'onefabric repair --host %d'",
                  error ? error->message : reason, host->id);
}

static void
drop_overruled_record(const struct job_context *context, const struct host *host)
{
    const struct node_control control = control_of_host(context->settings, context->one, host);
    g_autoptr(GError) error = NULL;

    if (!record_drop_if_overruled(&control, context->actor, &error)) {
        job_complain(context, "%s keeps the note of its failed repair: %s", host->name,
                     error->message);
    }
}

void
repair_cordon_dead_hosts(const struct job_context *context, const GPtrArray *hosts, bool dry_run,
                         GPtrArray *report)
{
    FOR_EACH (struct host, host, hosts) {
        if (context->settings->auto_cordon && should_cordon(host)) {
            cordon_dead_host(context, host, dry_run, report);
        } else if (!dry_run && !host->disabled && g_strcmp0(host->repair.state, "FAILED") == 0) {
            drop_overruled_record(context, host);
        }
    }
}
