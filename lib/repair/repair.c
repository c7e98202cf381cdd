#include "repair/repair.h"

#include <unistd.h>

#include "audit/audit.h"
#include "doctor/examine.h"
#include "doctor/remedies.h"
#include "doctor/sections.h"
#include "model/catalog.h"
#include "repair/proof_vm.h"
#include "repair/workload.h"
#include "util/each.h"
#include "util/file.h"
#include "util/location.h"
#include "util/text.h"

#define POLL_MS 1000

void
repair_clear(struct repair *repair)
{
    g_free(repair->diagnosis);
    g_clear_pointer(&repair->plan, g_ptr_array_unref);
    g_free(repair->detail);
    g_free(repair->advice);
}

static void
audit(const struct node_control *control, const char *actor, const char *result, const char *detail)
{
    audit_record(control->node.settings, actor, "repair", result,
                 &(struct finding){.plane = catalog_gpu_plane(),
                                   .host_id = control->host_id,
                                   .host = (char *)control->node.name,
                                   .vm_id = -1,
                                   .detail = (char *)detail});
}

static void
set_outcome(struct repair *repair, enum repair_outcome outcome, const char *detail)
{
    g_free(repair->detail);
    repair->outcome = outcome;
    repair->detail = text_one_line(detail);
}

static void
examine(struct repair *repair, int vm_id, bool prove)
{
    int gpus = repair->diagnosis ? repair->diagnosis->host_gpus : 0;

    g_free(repair->diagnosis);
    repair->diagnosis =
        node_examine(&repair->control.node, &(struct exam){0, vm_id, gpus, prove, NULL});
}

/* The steps for the root cause, unless its remedy has been tried.  Sets *cause. */
static GPtrArray *
next_remedy(const struct repair *repair, enum cause_id *cause)
{
    *cause = diagnosis_root(repair->diagnosis);
    if (!diagnosis_has(repair->diagnosis, SEVERITY_FAULT) ||
        repair->record.tried >> causes[*cause].remedy & 1) {
        return g_ptr_array_new();
    }
    return remedy_steps(repair->diagnosis, *cause);
}

static bool
run_step(const struct repair *repair, const struct remedy_step *step, GError **error)
{
    const struct node *node = &repair->control.node;
    g_autofree char *body = g_strconcat(TOOLS_ENVIRONMENT, step->command, NULL);
    g_autofree char *quoted = g_shell_quote(body);
    bool needs_sudo = step->as_root && step->place == PLACE_HOST;
    g_autofree char *script =
        g_strconcat(needs_sudo ? "$([ \"$(id -u)\" = 0 ] || echo sudo -n) " : "", "sh -c ", quoted,
                    " </dev/null >&2", NULL);
    g_autofree char *output =
        node_run(node, step->place, -1, script, node->settings->remedy_timeout, error);

    return output != NULL;
}

/* Whatever would stop the repair half way stops it before the cordon. */
static bool
check_prerequisites(const struct repair *repair, GError **error)
{
    enum platform platform = repair->diagnosis->platform;

    if (platform == PLATFORM_SHARED) {
        return proof_vm_template(&repair->control, error) >= 0;
    }
    if (platform == PLATFORM_PASSTHROUGH) {
        return fail(error, ERROR_FAILED,
                    "one VM has its GPUs and switches; run 'onefabric repair --local' in that VM");
    }
    if (!run_step(repair, &(struct remedy_step){PLACE_HOST, "true", true}, NULL)) {
        return fail(error, ERROR_USAGE,
                    "the remedies need root there; run this as root, or allow 'sudo -n sh'");
    }
    return true;
}

static void
add_line(struct repair *repair, const char *text)
{
    g_ptr_array_add(repair->plan, g_strdup(text));
}

static void
write_plan(struct repair *repair)
{
    enum cause_id cause = CAUSE_COUNT;
    g_autoptr(GPtrArray) steps = next_remedy(repair, &cause);
    bool by_oned = repair->control.one != NULL;

    add_line(repair, by_oned ? "Disable the host" : "Cordon the node, with cordon_command");
    if (!steps->len && diagnosis_has(repair->diagnosis, SEVERITY_DEAD)) {
        add_line(repair, "Leave it so: this cause has no remedy that can be run");
        return;
    }
    if (!by_oned) {
        add_line(repair, "Drain it, with drain_command, and wait until no process uses a GPU");
    } else if (repair->control.stops_vms) {
        add_line(repair, "Undeploy its VMs");
    } else {
        add_line(repair, "Wait until its VMs have gone");
    }
    FOR_EACH (struct remedy_step, step, steps) {
        g_ptr_array_add(repair->plan, remedy_step_text(step));
    }
    add_line(
        repair,
        repair->diagnosis->platform == PLATFORM_SHARED
            ? "Prove registration, links, topology, dcgmi diag -r 3 and all_reduce_perf, in a VM from proof_template"
            : "Prove registration, links, topology, dcgmi diag -r 3 and all_reduce_perf");
    add_line(repair, "If that shows another cause, apply its remedy, once, and prove again");
    add_line(repair, repair->record.was_cordoned ? "Leave it cordoned, as it was before"
                                                 : "With proof, put it back in service");
}

static bool
only_needs_enabling(const struct repair *repair)
{
    return !repair->record.open && !repair->always_proves &&
           diagnosis_root(repair->diagnosis) == CAUSE_NOT_ENABLED;
}

static bool
has_work(const struct repair *repair)
{
    return repair->record.open || repair->always_proves || only_needs_enabling(repair) ||
           diagnosis_has(repair->diagnosis, SEVERITY_FAULT);
}

/* A guest's checks are never run before the proof. */
static bool
is_in_doubt(const struct diagnosis *diagnosis)
{
    for (enum check check = 0; check < CHECK_COUNT; check++) {
        if (diagnosis->checks[check].result == RESULT_UNKNOWN &&
            diagnosis->checks[check].place != PLACE_GUEST) {
            return true;
        }
    }
    return false;
}

static bool
read_record(struct repair *repair, GError **error)
{
    bool ok = repair->control.class->read_record(&repair->control, &repair->record, error);

    /* The operator asks anew, and may have fixed something. */
    if (repair->record.failed) {
        repair->record.tried = 0;
    }
    return ok;
}

void
repair_plan(struct repair *repair)
{
    g_autoptr(GError) error = NULL;

    repair->plan = g_ptr_array_new_with_free_func(g_free);
    examine(repair, -1, false);
    repair->first_cause = diagnosis_root(repair->diagnosis);

    const struct diagnosis *diagnosis = repair->diagnosis;
    g_autofree char *summary = diagnosis_summary(diagnosis);

    if (diagnosis->platform <= PLATFORM_NO_SWITCH) {
        if (summary) {
            set_outcome(repair, REPAIR_UNKNOWN, summary);
        } else {
            set_outcome(repair, REPAIR_NOT_NEEDED, "it has no NVSwitch");
        }
        return;
    }
    if (!read_record(repair, &error)) {
        set_outcome(repair, REPAIR_REFUSED, error->message);
        return;
    }
    if (!has_work(repair)) {
        if (is_in_doubt(diagnosis)) {
            set_outcome(repair, REPAIR_UNKNOWN, summary);
        } else {
            set_outcome(repair, REPAIR_NOT_NEEDED,
                        "no fault was found; --prove drains it and tests NVLink under load");
        }
        return;
    }
    if (!check_prerequisites(repair, &error)) {
        set_outcome(repair, REPAIR_REFUSED, error->message);
        return;
    }
    if (only_needs_enabling(repair)) {
        add_line(repair, causes[CAUSE_NOT_ENABLED].command);
        set_outcome(repair, REPAIR_PLANNED, causes[CAUSE_NOT_ENABLED].meaning);
        return;
    }
    write_plan(repair);
    if (diagnosis_has(diagnosis, SEVERITY_FAULT)) {
        set_outcome(repair, REPAIR_PLANNED, summary);
    } else if (repair->record.open) {
        set_outcome(repair, REPAIR_PLANNED, "an earlier repair has not proved it");
    } else {
        set_outcome(repair, REPAIR_PLANNED, "it is to be proved");
    }
}

static bool
await_idle(const struct repair *repair, GError **error)
{
    deadline_t deadline = deadline_in(repair->control.node.settings->drain_timeout);
    g_autofree char *last = NULL;

    do {
        g_autofree char *workload =
            workload_find(&repair->control, repair->diagnosis->platform, error);

        if (!workload) {
            return false;
        }
        if (!*workload) {
            return true;
        }
        if (g_strcmp0(workload, last) != 0) {
            g_autofree char *text = g_strconcat("waiting for ", workload, NULL);

            repair->progress(repair, text);
        }
        g_free(last);
        last = g_steal_pointer(&workload);
    } while (deadline_pause(deadline, POLL_MS));
    return fail(error, ERROR_FAILED,
                "it is still in use by %s; end that%s, and run 'onefabric repair' again", last,
                repair->control.one && !repair->control.stops_vms ? " or add --stop-vms" : "");
}

/* A step that fails ends the remedy.  The examination that follows says what is wrong by then. */
static bool
apply(struct repair *repair, const GPtrArray *steps, GError **error)
{
    FOR_EACH (struct remedy_step, step, steps) {
        g_autofree char *text = remedy_step_text(step);
        g_autoptr(GError) cause = NULL;

        if (!await_idle(repair, error)) {
            return false;
        }
        repair->progress(repair, text);
        audit(&repair->control, repair->actor, "started", text);
        if (!run_step(repair, step, &cause)) {
            g_autofree char *failure =
                g_strdup_printf("'%.80s' failed: %.200s", step->command, cause->message);

            set_outcome(repair, REPAIR_PLANNED, failure);
            repair->progress(repair, repair->detail);
            repair->step_failed = true;
            break;
        }
    }
    return true;
}

static bool
is_still_starting(const struct diagnosis *diagnosis)
{
    enum cause_id root = diagnosis_root(diagnosis);

    return diagnosis->service_starting || root == CAUSE_NOT_REGISTERED ||
           root == CAUSE_DEAD_FABRIC || root == CAUSE_IMEX_DEGRADED;
}

static void
examine_once_started(struct repair *repair, int vm_id)
{
    deadline_t deadline = deadline_in(repair->control.node.settings->registration_timeout);

    do {
        examine(repair, vm_id, false);
    } while (is_still_starting(repair->diagnosis) && deadline_pause(deadline, POLL_MS));
}

static bool
prove_in_vm(struct repair *repair, GError **error)
{
    int vm_id = proof_vm_start(&repair->control, error);

    if (vm_id < 0) {
        /* It may exist all the same, and hold the GPUs. */
        proof_vm_remove(&repair->control, NULL);
        return false;
    }
    examine_once_started(repair, vm_id);
    examine(repair, vm_id, true);
    return proof_vm_remove(&repair->control, error);
}

static bool
prove(struct repair *repair, GError **error)
{
    if (!await_idle(repair, error)) {
        return false;
    }
    if (repair->diagnosis->platform == PLATFORM_SHARED) {
        repair->progress(repair, "proving it in a VM");
        return prove_in_vm(repair, error);
    }
    repair->progress(repair, "proving it");

    /* A remedy that was cut short may have left it stopped.  If it does not start, the proof says
     * so. */
    run_step(repair, &(struct remedy_step){PLACE_HOST, "systemctl start nvidia-dcgm", true}, NULL);
    examine(repair, -1, true);
    return true;
}

static bool
is_proved(const struct diagnosis *diagnosis)
{
    return diagnosis_status(diagnosis) == STATUS_OK &&
           diagnosis->checks[CHECK_COLLECTIVE].result == RESULT_PASS &&
           diagnosis->checks[CHECK_DCGM].result == RESULT_PASS;
}

/* Each remedy is tried once, so this ends.  The diagnosis is then the last word. */
static bool
remedy_and_prove(struct repair *repair, GError **error)
{
    const struct node_control *control = &repair->control;
    bool drained = false;
    bool has_run_proof = false;

    for (;;) {
        enum cause_id cause = CAUSE_COUNT;
        g_autoptr(GPtrArray) steps = next_remedy(repair, &cause);

        if (!steps->len && (has_run_proof || diagnosis_has(repair->diagnosis, SEVERITY_DEAD))) {
            return true;
        }
        if (!drained && !control->class->drain(control, error)) {
            return false;
        }
        drained = true;
        has_run_proof = !steps->len;
        if (has_run_proof) {
            if (!prove(repair, error)) {
                return false;
            }
            continue;
        }
        if (!apply(repair, steps, error)) {
            return false;
        }
        repair->record.tried |= 1U << causes[cause].remedy;
        if (!control->class->write_record(control, &repair->record, error)) {
            return false;
        }
        examine_once_started(repair, -1);
    }
}

static bool
open_record(const struct node_control *control, struct repair_record *record, const char *reason,
            GError **error)
{
    record->open = true;
    g_strlcpy(record->reason, reason, sizeof record->reason);
    return control->class->write_record(control, record, error) &&
           control->class->cordon(control, record->reason, error);
}

static void
leave_cordoned(struct repair *repair, const GError *error)
{
    const struct diagnosis *diagnosis = repair->diagnosis;
    g_autofree char *summary = error ? g_strdup(error->message) : diagnosis_summary(diagnosis);
    g_autoptr(GString) reason = g_string_new(summary ? summary : "there is no proof");
    g_autoptr(GError) unrecorded = NULL;

    if (repair->step_failed) {
        g_string_append_printf(reason, "; %s", repair->detail);
    }
    set_outcome(repair, REPAIR_CORDONED, reason->str);
    g_string_printf(reason, "%.250s", repair->detail);
    if (!error && diagnosis_has(diagnosis, SEVERITY_FAULT)) {
        const struct cause *cause = &causes[diagnosis_root(diagnosis)];

        repair->advice = g_strdup_printf("%s: %s", cause->advice, cause->command);
        g_string_append_printf(reason, ". %s", cause->advice);
    }

    /* One that was only cut short goes on where it stopped. */
    repair->record.failed = !error;
    if (!open_record(&repair->control, &repair->record, reason->str, &unrecorded)) {
        repair->progress(repair, unrecorded->message);
    }
    audit(&repair->control, repair->actor, "failed", reason->str);
}

/* The record goes last, so that a repair which is cut here is found and proved again. */
static bool
put_back_in_service(const struct repair *repair, GError **error)
{
    const struct node_control *control = &repair->control;

    if (!repair->record.was_cordoned && !control->class->uncordon(control, error)) {
        return false;
    }
    return control->class->write_record(control, &(struct repair_record){0}, error);
}

static void
run_locked(struct repair *repair)
{
    const struct node_control *control = &repair->control;
    g_autoptr(GError) error = NULL;

    if (!read_record(repair, &error)) {
        set_outcome(repair, REPAIR_REFUSED, error->message);
        return;
    }
    repair->record.failed = false;
    audit(control, repair->actor, "started", repair->detail);
    if (!open_record(control, &repair->record, repair->detail, &error)) {
        g_prefix_error(&error, "it could not be cordoned, and nothing else was done: ");
        set_outcome(repair, REPAIR_REFUSED, error->message);
        return;
    }
    if (!remedy_and_prove(repair, &error) || !is_proved(repair->diagnosis) ||
        !put_back_in_service(repair, &error)) {
        leave_cordoned(repair, error);
        return;
    }

    g_autofree char *detail =
        g_strdup_printf("%s; %s", repair->diagnosis->checks[CHECK_COLLECTIVE].detail,
                        repair->record.was_cordoned ? "it stays cordoned, as it was before"
                                                    : "it is back in service");

    set_outcome(repair, REPAIR_PROVED, detail);
    audit(control, repair->actor, "done", detail);
}

/* This disturbs no workload, so it needs no cordon and no proof. */
static void
enable_service(struct repair *repair)
{
    const struct remedy_step step = {PLACE_HOST, (char *)causes[CAUSE_NOT_ENABLED].command, true};
    g_autoptr(GError) error = NULL;

    if (!run_step(repair, &step, &error)) {
        set_outcome(repair, REPAIR_REFUSED, error->message);
        return;
    }
    set_outcome(repair, REPAIR_NOT_NEEDED,
                "Fabric Manager is now enabled, and nothing else was wrong");
    audit(&repair->control, repair->actor, "done", repair->detail);
}

void
repair_run(struct repair *repair)
{
    g_autofree char *directory = location_expand(FRONTEND_STATE_DIR);
    g_autofree char *path =
        g_strdup_printf("%s/repair-%d.lock", directory, MAX(repair->control.host_id, 0));
    g_autoptr(GError) error = NULL;
    int lock = file_lock(path, deadline_in(1), &error);

    if (lock < 0) {
        set_outcome(repair, REPAIR_REFUSED, error->message);
        return;
    }
    if (only_needs_enabling(repair)) {
        enable_service(repair);
    } else {
        run_locked(repair);
    }
    close(lock);
}

bool
repair_cordon(const struct node_control *control, const char *actor, const char *reason,
              GError **error)
{
    struct repair_record record = {.failed = true};
    bool ok = open_record(control, &record, reason, error);

    audit(control, actor, ok ? "cordoned" : "failed", reason);
    return ok;
}
