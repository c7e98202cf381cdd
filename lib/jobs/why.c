#include "jobs/why.h"

#include "audit/format.h"
#include "doctor/wired_gpus.h"
#include "jobs/sightings.h"
#include "model/catalog.h"
#include "model/uncleaned.h"
#include "one/objects.h"
#include "one/pinnings.h"
#include "one/refusals.h"
#include "one/tenants.h"
#include "placement/explain.h"
#include "placement/job_state.h"
#include "placement/obstacle.h"
#include "util/each.h"
#include "util/text.h"

struct why_answer {
    const char *state; /* "pending", "refused", "failed", "repinning", "running" or "other" */
    enum exit_status status;
    const char *kind;
    char *reason;
    enum whose_move move;
    char *advice;
    char *command;
    const struct refusal *refusal;

    char *detail; /* Only for operators, as is the command unless it is the owner's move. */
};
typedef struct why_answer why_answer_t;

static void
why_answer_clear(struct why_answer *answer)
{
    g_free(answer->reason);
    g_free(answer->advice);
    g_free(answer->command);
    g_free(answer->detail);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(why_answer_t, why_answer_clear)

static void
conclude(struct why_answer *answer, const char *state, enum exit_status status, const char *reason)
{
    answer->state = state;
    answer->status = status;
    answer->reason = g_strdup(reason);
}

/* Takes 'command', which may be NULL. */
static void
advise(struct why_answer *answer, enum whose_move move, const char *advice, char *command)
{
    answer->move = move;
    answer->advice = g_strdup(advice);
    answer->command = command;
}

#define HELD_BACK_ADVICE "have the device that is held back cleaned again, or release it"

/* Other hosts may only be full, and come first in the reason, but these two never pass by
 * themselves. */
static void
advise_pending(struct why_answer *answer, const struct vm *vm, enum obstacle obstacle)
{
    const char *held_back = uncleaned_why_barred(&(struct uncleaned){.state = CLEANING_FAILED});

    if (strstr(answer->reason, held_back)) {
        advise(answer, MOVE_OPERATOR, HELD_BACK_ADVICE, g_strdup("onefabric cleaning run"));
    } else if (strstr(answer->reason, REASON_KEPT_BY_PLANE)) {
        advise(
            answer, MOVE_OPERATOR,
            "end the maintenance, or repeat 'onefabric maintenance start' while its leaves answer",
            g_strdup("onefabric maintenance list"));
    } else if (obstacle == OBSTACLE_INCOMPLETE) {
        advise(answer, MOVE_OWNER, "make the job's other VMs, or release those on hold",
               g_strdup("onevm list"));
    } else if (obstacle == OBSTACLE_IMPOSSIBLE && (vm->job || vm->job_size)) {
        advise(answer, MOVE_OWNER, "correct the job's attributes, or replace the VM that is named",
               g_strdup_printf("onevm update %d", vm->id));
    } else if (obstacle == OBSTACLE_IMPOSSIBLE) {
        advise(answer, MOVE_OWNER, "make a VM that asks for something else",
               g_strdup_printf("onevm terminate %d", vm->id));
    } else if (obstacle == OBSTACLE_FORBIDDEN) {
        advise(answer, MOVE_OPERATOR, "see to its tenant; the VM is then placed by itself",
               g_strdup("onefabric tenant list"));
    } else if (obstacle == OBSTACLE_BROKEN) {
        advise(answer, MOVE_OPERATOR, "bring that back; the VM is then placed by itself",
               g_strdup("onefabric status"));
    } else {
        advise(answer, MOVE_ONEFABRIC, "the scheduler places it once that has changed",
               g_strdup("onefabric capacity"));
    }
}

static bool
ask_scheduler(const struct job_context *context, const struct vm *vm, struct why_answer *answer,
              GError **error)
{
    const struct placer placer = {context->settings, context->one, context->actor};
    g_autofree char *message = NULL;

    if (!explain_pending(&placer, vm->id, &message, error)) {
        return false;
    }
    if (!message) {
        conclude(answer, "pending", STATUS_OK, "nothing of onefabric's stands in its way");
        advise(answer, MOVE_OWNER, "if it stays pending, read OpenNebula's reason in SCHED_MESSAGE",
               g_strdup_printf("onevm show %d", vm->id));
        return true;
    }

    enum obstacle obstacle = obstacle_of(message);
    g_auto(GStrv) parts = g_strsplit(message, ": ", 2);

    conclude(answer, "pending", STATUS_FAILED, obstacle ? parts[1] : message);
    answer->kind = obstacle ? g_intern_string(parts[0]) : NULL;
    advise_pending(answer, vm, obstacle);
    return true;
}

static char *
start_command(const struct vm *vm)
{
    return g_strdup_printf("onevm %s %d",
                           refusal_is_failure_state(vm) ? "recover --retry" : "resume", vm->id);
}

/* In a failure state its owner can do nothing but terminate it. */
static void
advise_owner(struct why_answer *answer, const struct vm *vm)
{
    if (vm->state == STATE_POWEROFF) {
        advise(answer, MOVE_OWNER, "free its devices, and then resume it to be placed anew",
               g_strdup_printf("onevm undeploy %d", vm->id));
    } else {
        advise(answer, MOVE_OWNER, "free its devices, and make a VM that asks for others",
               g_strdup_printf("onevm terminate %d", vm->id));
    }
}

/* Sets *name to that of the VM's tenant if it is suspended. */
static bool
find_suspension(const struct job_context *context, const struct vm *vm, char **name, GError **error)
{
    const struct placer placer = {context->settings, context->one, context->actor};
    g_autoptr(site_t) site = site_read(&placer, error);
    struct vm_needs needs;

    if (!site || !site_find_needs(site, vm, vm->requests, &needs, error)) {
        return false;
    }
    if (needs.tenant && needs.tenant->state == TENANT_SUSPENDED) {
        *name = g_strdup(needs.tenant->name);
    }
    return true;
}

static void
advise_operator(const struct job_context *context, struct why_answer *answer, const struct vm *vm)
{
    g_autofree char *tenant = NULL;
    g_autofree char *start = start_command(vm);

    if (answer->refusal->cause == CAUSE_SUSPENDED && find_suspension(context, vm, &tenant, NULL)) {
        if (tenant) {
            advise(answer, MOVE_OPERATOR, "resume the tenant, and start the VM again",
                   g_strdup_printf("onefabric tenant resume %s && %s", tenant, start));
        } else {
            advise(answer, refusal_is_failure_state(vm) ? MOVE_OPERATOR : MOVE_OWNER,
                   "the tenant has been resumed since; start the VM again",
                   g_steal_pointer(&start));
        }
        return;
    }
    if (answer->refusal->cause == CAUSE_NVLINK) {
        advise(answer, MOVE_OPERATOR,
               "no retry is left, and the host is off offer; mend it, and start the VM again",
               g_strdup_printf("onefabric doctor --host %d; %s", vm->host_id, start));
        return;
    }
    advise(answer, MOVE_OPERATOR,
           cause_passes(answer->refusal->cause)
               ? "no retry is left; remove the cause, and start the VM again"
               : "remove the cause, and start the VM again",
           g_steal_pointer(&start));
}

static void
advise_patience(const struct settings *settings, struct why_answer *answer)
{
    const struct refusal *refusal = answer->refusal;
    g_autofree char *advice = g_strdup_printf(
        "%s starts it again once that has passed; %d of %d retries are used",
        settings->background_sync == BACKGROUND_REPAIR ? "onefabricd or a sync" : "the next sync",
        refusal->retries, settings->boot_retries);

    if (refusal->cause == CAUSE_MAINTENANCE) {
        advise(answer, MOVE_ONEFABRIC, advice, g_strdup("onefabric maintenance list"));
    } else if (refusal->cause == CAUSE_CLEANING) {
        advise(answer, MOVE_ONEFABRIC, advice,
               g_strdup_printf("onefabric status --host %d", refusal->host_id));
    } else {
        advise(answer, MOVE_ONEFABRIC, advice,
               g_strdup_printf("onefabric %s --host %d",
                               refusal->cause == CAUSE_NVLINK ? "doctor" : "sync",
                               refusal->host_id));
    }
}

static bool
has_device_held_back(struct one *one, const struct vm *vm)
{
    g_autoptr(host_t) host = one_read_host(one, vm->host_id, NULL);

    FOR_EACH_VALUE (struct vm_device, device, vm->devices) {
        const struct uncleaned *record =
            host ? uncleaned_find(host->reported.uncleaned, device->address) : NULL;

        if (record && record->state == CLEANING_FAILED) {
            return true;
        }
    }
    return false;
}

static void
explain_refused(const struct job_context *context, const struct vm *vm,
                const struct refusal *refusal, struct why_answer *answer)
{
    const struct cause_words *words = cause_words(refusal->cause);

    conclude(answer, "refused", STATUS_FAILED, words->text);
    answer->refusal = refusal;
    answer->kind = words->kind;
    answer->detail = refusal_describe(refusal);
    if (refusal->cause == CAUSE_CLEANING && has_device_held_back(context->one, vm)) {
        advise(answer, MOVE_OPERATOR, HELD_BACK_ADVICE,
               g_strdup_printf("onefabric cleaning run --host %d", vm->host_id));
    } else if (refusal_awaits_retry(refusal, context->settings->boot_retries)) {
        advise_patience(context->settings, answer);
    } else if (words->move == MOVE_OWNER) {
        advise_owner(answer, vm);
    } else {
        advise_operator(context, answer, vm);
    }
}

struct device_tally {
    int good;
    const json_t *fault;   /* The first, or NULL. */
    const json_t *unknown; /* Likewise. */
    const json_t *in_maintenance;
};

/* Whether a row that names no VM may hide a fault of one: the host, or the board of its GPUs. */
static bool
is_unread_part_of_host(const json_t *row)
{
    const char *plane = json_text_at(row, "plane");

    return g_str_equal(json_text_at(row, "verdict"), "unknown") &&
           (!plane || plane_is_within_host(plane));
}

static struct device_tally
tally_devices(const struct vm *vm, const json_t *findings)
{
    struct device_tally tally = {0};

    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *row = json_array_get(findings, i);
        const char *verdict = json_text_at(row, "verdict");
        int vm_id = json_int_at(row, "vm", -1);
        bool is_own = vm_id == vm->id;

        if (json_int_at(row, "host_id", -1) != vm->host_id || (!is_own && vm_id >= 0)) {
            continue;
        }
        if (is_own && g_str_equal(verdict, "ok")) {
            tally.good++;
        } else if (is_own && text_matches("drift|down|missing|refused|leak", verdict)) {
            tally.fault = tally.fault ? tally.fault : row;
        } else if (is_own && g_str_equal(verdict, "maintenance")) {
            tally.in_maintenance = tally.in_maintenance ? tally.in_maintenance : row;
        } else if (is_own ? !g_str_equal(verdict, "note") : is_unread_part_of_host(row)) {
            tally.unknown = tally.unknown ? tally.unknown : row;
        }
    }
    return tally;
}

/* Whether a leak is in the network that a device of the VM's is in, or is a path to its tenant. The
 * daemon's rows have no 'network', so there only the same 'found' tells. */
static bool
reaches(const json_t *leak, const json_t *own)
{
    const char *found = json_text_at(leak, "found");
    const char *tenant = json_text_at(leak, "tenant");
    int host_id = json_int_at(leak, "host_id", -1);
    int network = json_int_at(leak, "network", 0);

    if (network && network == json_int_at(own, "network", 0)) {
        return true;
    }
    if (host_id < 0 && tenant && g_strcmp0(tenant, json_text_at(own, "tenant")) == 0) {
        return true;
    }
    if (plane_is_within_host(json_text_at(own, "plane")) &&
        host_id != json_int_at(own, "host_id", -1)) {
        return false;
    }
    return found && g_strcmp0(found, json_text_at(own, "found")) == 0;
}

/* The first of 'others' that is a leak and reaches the VM, or NULL.  Those on record have no
 * verdict. */
static const json_t *
find_intruder(const struct vm *vm, const json_t *findings, const json_t *others)
{
    for (size_t i = 0; i < json_array_size(others); i++) {
        const json_t *other = json_array_get(others, i);
        const char *verdict = json_text_at(other, "verdict");

        if ((verdict && !g_str_equal(verdict, "leak")) || json_at(other, "left_over")) {
            continue;
        }
        for (size_t k = 0; k < json_array_size(findings); k++) {
            const json_t *own = json_array_get(findings, k);

            if (json_int_at(own, "vm", -1) == vm->id && reaches(other, own)) {
                return other;
            }
        }
    }
    return NULL;
}

static char *
describe_finding(const json_t *row)
{
    const char *device = json_text_at(row, "device");
    const char *detail = json_text_at(row, "detail");

    return g_strdup_printf("%s: %s%s%s", device ? device : "its host", json_text_at(row, "verdict"),
                           detail ? ": " : "", detail ? detail : "");
}

static char *
describe_leak(const json_t *row)
{
    g_autoptr(GString) text = g_string_new(NULL);

    for (const char *const *key = (const char *[]){"device", "found", "detail", NULL}; *key;
         key++) {
        if (json_text_at(row, *key)) {
            text_append_item(text, ": ", json_text_at(row, *key));
        }
    }
    return g_strdup(text->str);
}

/* Takes 'detail'. */
static void
conclude_running(struct why_answer *answer, enum exit_status status, const char *reason,
                 char *detail)
{
    conclude(answer, "running", status, reason);
    answer->kind = status == STATUS_FAILED ? "out of service" : NULL;
    answer->detail = detail;
}

/* 'gpu' is the worst that its rack says of it, or NULL. */
static void
explain_devices(const struct vm *vm, const json_t *findings, bool are_fresh,
                const struct gpu_word *gpu, struct why_answer *answer)
{
    struct device_tally tally = tally_devices(vm, findings);
    g_autoptr(json_t) on_record = are_fresh ? sightings_list() : NULL;
    const json_t *intruder = find_intruder(vm, findings, findings);
    const json_t *past_intruder = find_intruder(vm, findings, on_record);
    g_autofree char *of_host = g_strdup_printf("onefabric verify --host %d", vm->host_id);
    g_autofree char *of_cloud = g_strdup_printf("onefabric verify --vm %d", vm->id);

    if (tally.fault) {
        conclude_running(answer, STATUS_FAILED, "one of its devices is not as it should be",
                         describe_finding(tally.fault));
        advise(answer, MOVE_OPERATOR, "see what is wrong", g_steal_pointer(&of_host));
    } else if (intruder) {
        conclude_running(answer, STATUS_FAILED, "a leak reaches its network",
                         describe_leak(intruder));
        advise(answer, MOVE_OPERATOR, "see what is wrong", g_steal_pointer(&of_cloud));
    } else if (gpu && gpu_word_status(gpu) == STATUS_FAILED) {
        conclude_running(answer, STATUS_FAILED, "its rack is not as it should be",
                         gpu_word_describe(gpu));
        advise(answer, MOVE_OPERATOR, "see what is wrong", g_steal_pointer(&of_cloud));
    } else if (tally.unknown || (!tally.good && !tally.in_maintenance && !are_fresh)) {
        conclude_running(answer, STATUS_UNKNOWN, "not all of its devices have been read back",
                         tally.unknown ? describe_finding(tally.unknown) : NULL);
        advise(answer, MOVE_OPERATOR, "check its host", g_steal_pointer(&of_host));
    } else if (gpu) {
        conclude_running(answer, STATUS_UNKNOWN, "not all of its devices have been read back",
                         gpu_word_describe(gpu));
        advise(answer, MOVE_OPERATOR, "check its host", g_steal_pointer(&of_host));
    } else if (past_intruder) {
        conclude_running(answer, STATUS_UNKNOWN, "verify has found a leak that reaches its network",
                         describe_leak(past_intruder));
        advise(answer, MOVE_OPERATOR, "see whether that is still there",
               g_steal_pointer(&of_cloud));
    } else if (tally.in_maintenance) {
        conclude_running(answer, STATUS_UNKNOWN,
                         "one of its devices is in maintenance, and may not work",
                         describe_finding(tally.in_maintenance));
        advise(answer, MOVE_OPERATOR,
               "end the maintenance when the work is done, and run 'onefabric sync'",
               g_strdup("onefabric maintenance list"));
    } else if (tally.good) {
        conclude_running(answer, STATUS_OK,
                         "its partition and ports were as they should be when last read",
                         g_strdup("only 'onefabric verify' looks for all paths between tenants"));
        advise(answer, MOVE_NOBODY, NULL, g_steal_pointer(&of_cloud));
    } else {
        conclude_running(answer, STATUS_OK, "it has no partition and no fabric port", NULL);
        advise(answer, MOVE_NOBODY, NULL, g_steal_pointer(&of_host));
    }
}

static bool
look_at_devices(const struct job_context *context, const struct vm *vm, struct why_answer *answer,
                GError **error)
{
    g_autoptr(host_t) host = one_read_host(context->one, vm->host_id, error);

    if (!host) {
        return false;
    }

    const GPtrArray hosts = {(void **)&host, 1};
    struct sync sync = job_sync_of(context);
    g_autoptr(GPtrArray) report = sync_survey(&sync, &hosts);
    g_autoptr(json_t) findings = report_to_json(report);
    g_autoptr(GPtrArray) words = wired_gpus_examine(context->settings, context->one, &hosts);

    for (guint i = 0; i < report->len; i++) {
        const struct finding *finding = report->pdata[i];

        json_object_set_new(json_array_get(findings, i), "network",
                            json_integer(finding->found_network));
    }
    explain_devices(vm, findings, true, wired_gpus_find_worst(words, host->id, vm->id), answer);
    return true;
}

/* A fault of its devices, or a doubt of them, stays the next move. */
static bool
explain_job(const struct job_context *context, const struct vm *vm, struct why_answer *answer,
            GError **error)
{
    struct job_state job;

    if (!job_state_read(context->one, vm, &job, error)) {
        return false;
    }

    GString *reason = g_string_new(answer->reason);

    if (job.problem_name) {
        g_string_append_printf(
            reason,
            "; VM %d of its job has no address for the list of NVLink peers, and is left out of it",
            job.lonely_vm);
    }
    if (job.islands > 1) {
        g_string_append_printf(
            reason,
            "; its job is split over %u NVLink domains, with %u of its %u VMs on trays in this one",
            job.islands, job.near, job.vms);
    }
    g_free(answer->reason);
    answer->reason = g_string_free(reason, FALSE);
    if (job.problem_name && answer->status == STATUS_OK) {
        g_autofree char *advice = g_strdup_printf(
            "give each VM of the job an IP address on the tenant's vNet, or a SuperNIC; see %s in its CONTEXT",
            job.problem_name);

        answer->status = STATUS_FAILED;
        answer->kind = "cannot be met";
        g_free(answer->command);
        advise(answer, MOVE_OWNER, advice, g_strdup_printf("onevm show %d", job.lonely_vm));
    }
    return true;
}

/* A suspended tenant's ports are as they should be when they are parked, so that comes first. */
static bool
explain_running(const struct job_context *context, const struct vm *vm, const json_t *findings,
                struct why_answer *answer, GError **error)
{
    g_autofree char *tenant = NULL;

    if (!find_suspension(context, vm, &tenant, error)) {
        return false;
    }
    if (tenant) {
        conclude(answer, "running", STATUS_FAILED, "its tenant is suspended, and has no network");
        answer->kind = "not allowed";
        advise(answer, MOVE_OPERATOR, "resume the tenant",
               g_strdup_printf("onefabric tenant resume %s", tenant));
        return true;
    }
    if (findings) {
        explain_devices(vm, findings, false, NULL, answer);
    } else if (!look_at_devices(context, vm, answer, error)) {
        return false;
    }
    return explain_job(context, vm, answer, error);
}

static void
explain_other(const struct vm *vm, struct why_answer *answer)
{
    if (refusal_is_failure_state(vm)) {
        conclude(answer, "failed", STATUS_UNKNOWN, "its boot failed, and no refusal is on record");
        advise(answer, MOVE_OPERATOR, "read the VM's log for the cause, and start it again",
               start_command(vm));
    } else if (vm->state == STATE_DONE) {
        conclude(answer, "other", STATUS_OK, "it has ended");
    } else if (vm->state == STATE_HOLD) {
        conclude(answer, "other", STATUS_OK, "it is on hold");
        advise(answer, MOVE_OWNER, "have it placed", g_strdup_printf("onevm release %d", vm->id));
    } else if (vm_phase(vm) == PHASE_BUSY) {
        conclude(answer, "other", STATUS_UNKNOWN, "it is between states, or out of reach");
        advise(answer, MOVE_OWNER, "see its state", g_strdup_printf("onevm show %d", vm->id));
    } else if (vm_phase(vm) == PHASE_OFF || vm_phase(vm) == PHASE_UNPLACED) {
        conclude(answer, "other", STATUS_OK, "it does not run, and no refusal is on record");
    } else {
        conclude(answer, "other", STATUS_OK, "it is starting, stopping or changing devices");
    }
}

static const char *
host_name_of(const struct vm *vm)
{
    if (!vm->history->len || vm_phase(vm) == PHASE_UNPLACED) {
        return NULL;
    }

    const struct vm_stay *stay = vm->history->pdata[vm->history->len - 1];

    return stay->host_name;
}

static json_t *
answer_to_json(const struct vm *vm, const struct why_answer *answer, bool for_owner)
{
    static const char *const moves[] = {[MOVE_NOBODY] = "nobody",
                                        [MOVE_ONEFABRIC] = "onefabric",
                                        [MOVE_OWNER] = "owner",
                                        [MOVE_OPERATOR] = "operator"};
    static const char *const statuses[] = {
        [STATUS_OK] = "ok", [STATUS_FAILED] = "fault", [STATUS_UNKNOWN] = "unknown"};
    const struct refusal *refusal = answer->refusal;
    bool shows_command = !for_owner || answer->move == MOVE_OWNER;

    return json_pack(
        "{s:i, s:o, s:s, s:s, s:s?, s:s?, s:o, s:o, s:o, s:i, s:s, s:o, s:o}", "vm", vm->id, "host",
        json_text(host_name_of(vm)), "state", answer->state, "status", statuses[answer->status],
        "kind", answer->kind, "cause", refusal ? cause_words(refusal->cause)->name : NULL, "reason",
        json_text(answer->reason), "detail", json_text(for_owner ? NULL : answer->detail), "since",
        audit_time_to_json(refusal ? refusal->ended * G_USEC_PER_SEC : 0), "retries",
        refusal ? refusal->retries : 0, "move", moves[answer->move], "advice",
        json_text(answer->advice), "command", json_text(shows_command ? answer->command : NULL));
}

/* With 'findings' NULL, a running VM's devices are read. */
static json_t *
explain(const struct job_context *context, const struct vm *vm, const json_t *findings,
        bool for_owner, enum exit_status *status, GError **error)
{
    g_autoptr(GPtrArray) refusals = one_read_refusals(context->one, error);
    g_autoptr(GPtrArray) pinnings = refusals ? one_read_pinnings(context->one, error) : NULL;
    const struct refusal *refusal = refusals_find(refusals, vm->id);
    const struct pinning *pinning = pinnings_find(pinnings, vm->id);
    g_auto(why_answer_t) answer = {0};

    if (!pinnings) {
        return NULL;
    }
    if (vm->state == STATE_PENDING) {
        if (!ask_scheduler(context, vm, &answer, error)) {
            return NULL;
        }
    } else if (!vm->has_pci) {
        conclude(&answer, "other", STATUS_OK,
                 "it has no PCI device, so onefabric never refuses it");
    } else if (refusal && refusal_stands(refusal, vm)) {
        explain_refused(context, vm, refusal, &answer);
    } else if (pinning && (pinning->step != PINNING_PLANNED || refusal_is_failure_state(vm))) {
        conclude(&answer, "repinning", STATUS_OK, "it is being given better devices");
        advise(&answer, MOVE_ONEFABRIC, "it then starts by itself; a sync goes on if that was cut",
               g_strdup_printf("onefabric sync --host %d", vm->host_id));
    } else if (vm_phase(vm) == PHASE_RUNNING) {
        if (!explain_running(context, vm, findings, &answer, error)) {
            return NULL;
        }
    } else {
        explain_other(vm, &answer);
    }
    *status = answer.status;
    return answer_to_json(vm, &answer, for_owner);
}

json_t *
why_for_owner(const struct job_context *context, const struct vm *vm, const json_t *findings,
              GError **error)
{
    enum exit_status status = STATUS_UNKNOWN;

    return explain(context, vm, findings, true, &status, error);
}

enum exit_status
job_why(const struct job_context *context, const struct why_request *request,
        struct job_report *result, GError **error)
{
    enum exit_status status = STATUS_UNKNOWN;
    g_autoptr(GError) cause = NULL;
    int id = 0;

    if (!text_to_int(request->vm, 0, G_MAXINT, &id)) {
        error_set(error, ERROR_USAGE, "'%.80s' is not a VM's id; see 'onevm list'", request->vm);
        return STATUS_USAGE;
    }

    g_autoptr(vm_t) vm = one_read_vm(context->one, id, &cause);

    if (error_is(cause, ERROR_NOT_FOUND)) {
        error_set(error, ERROR_USAGE, "there is no VM %d; see 'onevm list'", id);
        return STATUS_USAGE;
    }
    if (!vm) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return STATUS_UNKNOWN;
    }
    result->json = explain(context, vm, NULL, false, &status, error);
    return status;
}

JOB_DEFINE_RUN(job_why)

const struct job_type why_job = {
    .name = "why",
    .summary = "Explain a pending, refused or running VM, and say whose move it is",
    .example = "42",
    .members =
        (const struct job_member[]){
            JOB_MEMBER(struct why_request, vm, "vm", JOB_ARGUMENT, "VM", NULL, "The VM's id"),
            {0},
        },
    .request_size = sizeof(struct why_request),
    .result_size = sizeof(struct job_report),
    .run = job_why_untyped,
};
