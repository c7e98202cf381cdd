#include "planes/list.h"
#include "planes/nvswitch/bridge.h"
#include "planes/nvswitch/name.h"
#include "planes/nvswitch/observe.h"
#include "planes/nvswitch/partition_tools.h"
#include "planes/nvswitch/plan.h"
#include "planes/nvswitch/routes.h"
#include "util/each.h"
#include "util/parallel.h"

struct board_work {
    const struct plane_run *run;
    struct target *target;
    GPtrArray *report;
};

static const struct want *
first_in_scope(const struct target *target)
{
    FOR_EACH (struct want, want, target->wants) {
        if (want->kind == DEVICE_GPU && want->in_scope) {
            return want;
        }
    }
    return NULL;
}

static json_t *
call(const struct board_work *job, const char *action, json_t *arguments, GError **error)
{
    deadline_t deadline =
        deadline_within(job->run->deadline, job->run->settings->service_vm_timeout);

    return job->target->link->call(job->target->link, action, arguments, deadline, error);
}

static struct board *
read_board(const struct board_work *job, GError **error)
{
    g_autoptr(json_t) result = call(job, "partitions", NULL, error);

    if (!result) {
        return NULL;
    }

    g_autoptr(board_t) board = board_from_json(result, error);
    const char *unknown = job->target->snapshot->facts->domains_unknown;

    if (!board) {
        return NULL;
    }
    if (unknown || board->map_problem) {
        error_set(error, ERROR_UNKNOWN, "%s", unknown ? unknown : board->map_problem);
        return NULL;
    }
    return g_steal_pointer(&board);
}

static void
mark_wants(const struct board_work *job, const struct board *board,
           const struct partition_change *change, bool settled)
{
    FOR_EACH (struct want, want, job->target->wants) {
        if (change->activate && want->kind == DEVICE_GPU && want->intent == INTENT_ATTACH &&
            gpu_map_module(&board->map, want->address) & change->modules) {
            want->attempted = true;
            want->settled = settled;
        }
    }
}

static void
apply(const struct board_work *job, const struct board *board, const GArray *changes)
{
    modules_t stuck = 0;

    FOR_EACH_VALUE (struct partition_change, change, changes) {
        g_autoptr(GError) error = NULL;
        g_autoptr(json_t) result = NULL;

        if (change->modules & stuck) {
            error_set(&error, ERROR_FAILED,
                      "a partition that overlaps it could not be deactivated");
        } else if (job->run->confirm(job->run, job->target, &error)) {
            result =
                call(job, "set-partition",
                     json_pack("{s:i, s:b}", "id", change->id, "active", change->activate), &error);
            mark_wants(job, board, change, result != NULL);
        }
        if (result) {
            change->finding->outcome = OUTCOME_DONE;
        } else {
            finding_fail(change->finding, error->message);
            stuck |= change->modules;
        }
    }
}

static void
keep_audit(const struct board_work *job, json_t *audit)
{
    if (job->run->observation) {
        nvswitch_keep_audit(job->run->observation, job->target, audit);
    }
}

static void
converge_host(void *item, void *context G_GNUC_UNUSED)
{
    const struct board_work *job = item;
    const struct host *host = job->target->snapshot->host;
    g_autofree char *name = g_strconcat("Service VM of ", host->name, NULL);
    deadline_t limit = deadline_within(job->run->deadline, job->run->settings->service_vm_timeout);
    g_autoptr(GError) error = NULL;
    bool is_away = !check_not_away(job->run->away, name, &error);
    g_autoptr(board_t) board = is_away ? NULL : read_board(job, &error);

    if (!board) {
        struct finding *finding =
            report_add(job->report, NVSWITCH_PLANE, host, NULL, "NVSwitch fabric");

        finding_fail(finding, error->message);
        if (is_away || deadline_passed(limit)) {
            finding_note_silence(finding, name, error->message);
        }
        keep_audit(job, NULL);
        return;
    }

    g_autoptr(GArray) changes =
        partition_plan(board, job->target, job->run->settings->activation, job->report);

    if (job->target->may_write) {
        apply(job, board, changes);
    }
    if (job->run->wants_evidence) {
        g_autoptr(json_t) audit = call(job, "audit", NULL, &error);

        keep_audit(job, audit);
        if (audit) {
            routes_report(audit, board, job->target, job->report);
        } else {
            finding_fail(report_add(job->report, NVSWITCH_PLANE, job->target->snapshot->host, NULL,
                                    ROUTES_DEVICE),
                         error->message);
        }
    }
}

static void
converge(const struct plane_run *run, GPtrArray *report)
{
    g_autoptr(GPtrArray) jobs = g_ptr_array_new_with_free_func(g_free);

    FOR_EACH (struct target, target, run->targets) {
        if (target->link && first_in_scope(target)) {
            g_ptr_array_add(jobs, g_memdup2(&(struct board_work){run, target, report_new()},
                                            sizeof(struct board_work)));
        }
    }
    parallel_each(jobs, PARALLEL_CONNECTIONS, converge_host, NULL);
    FOR_EACH (struct board_work, job, jobs) {
        g_ptr_array_extend_and_steal(report, job->report);
    }
}

/* A doubt keeps the adapter from the next VM, but takes it from none, nor keeps it from being
 * parked. */
static bool
may_be_bridge(const struct facts *facts, pci_address_t address)
{
    if (!facts || !pci_set_has(facts->possible_bridge, address)) {
        return false;
    }

    const struct grant *grant = facts_grant(facts, address);

    return !facts_domain_with(facts, address) && !(grant && grant->vm_id >= 0);
}

static struct device_claim
claim(const struct settings *settings G_GNUC_UNUSED, const struct host *host,
      const struct facts *facts, pci_address_t address, struct pci_id id)
{
    bool is_listed =
        facts ? pci_set_has(facts->switches, address) : host_has_bridge_at(host, address);

    if (may_be_bridge(facts, address)) {
        return (struct device_claim){
            .kind = CLAIM_RESERVED,
            .reason =
                "it may control the NVSwitch fabric; run '" FIND_BRIDGE_COMMAND "' on the host"};
    }
    if (pci_is_nvswitch(id) || is_listed) {
        return (struct device_claim){
            .kind = CLAIM_RESERVED,
            .reason = "it controls the NVSwitch fabric and is for the Service VM alone; detach it"};
    }
    if (pci_is_gpu(id) && facts && facts->has_nvswitch) {
        return (struct device_claim){.kind = CLAIM_GPU};
    }
    return (struct device_claim){.kind = CLAIM_NONE};
}

/* An audit has the partitions and the map too. */
static const char *
watched_action(const struct facts *facts)
{
    return facts->has_nvswitch ? "audit" : NULL;
}

const struct plane nvswitch_plane = {
    .name = NVSWITCH_PLANE,
    .within_host = true,
    .partition_tools = &nvswitch_partition_tools,
    .claim = claim,
    .converge = converge,
    .observe = nvswitch_observe,
    .read_hosts = nvswitch_read_hosts,
    .watched_action = watched_action,
};
