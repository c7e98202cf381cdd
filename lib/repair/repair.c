#include "repair/repair.h"

#include <unistd.h>

#include "audit/audit.h"
#include "doctor/remedies.h"
#include "doctor/sections.h"
#include "model/facts.h"
#include "repair/proof_vm.h"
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
record(const struct node_control *control, const char *actor, const char *result,
       const char *detail)
{
    audit_record(control->node.settings, actor, "repair", result,
                 &(struct finding){.plane = NVSWITCH_PLANE,
                                   .host_id = control->host_id,
                                   .host = (char *)control->node.name,
                                   .vm_id = -1,
                                   .detail = (char *)detail});
}

static void
end(struct repair *repair, enum repair_outcome outcome, const char *detail)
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
        repair->chart.tried >> causes[*cause].remedy & 1) {
        return g_ptr_array_new();
    }
    return remedy_steps(repair->diagnosis, *cause);
}

static bool
run_step(const struct repair *repair, const struct step *step, GError **error)
{
    const struct node *node = &repair->control.node;
    g_autofree char *body = g_strconcat(TOOLS_ENVIRONMENT, step->command, NULL);
    g_autofree char *quoted = g_shell_quote(body);
    g_autofree char *script = g_strconcat(step->as_root && step->place == PLACE_HOST
                                              ? "$([ \"$(id -u)\" = 0 ] || echo sudo -n) "
                                              : "",
                                          "sh -c ", quoted, " </dev/null >&2", NULL);
    g_autofree char *output =
        node_run(node, step->place, -1, script, node->settings->remedy_timeout, error);

    return output != NULL;
}

/* Whatever would stop the repair half way stops it before the cordon. */
static bool
check_means(const struct repair *repair, GError **error)
{
    enum platform platform = repair->diagnosis->platform;

    if (platform == PLATFORM_SHARED) {
        return proof_vm_template(&repair->control, error) >= 0;
    }
    if (platform == PLATFORM_PASSTHROUGH) {
        return fail(error, ERROR_FAILED,
                    "one VM has its GPUs and switches; run 'onefabric repair --local' in that VM");
    }
    return run_step(repair, &(struct step){PLACE_HOST, "true", true}, NULL) ||
           fail(error, ERROR_USAGE,
                "the remedies need root there; run this as root, or allow 'sudo -n sh'");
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
    add_line(repair, !by_oned ? "Drain it, with drain_command, and wait until no process uses a GPU"
                     : repair->control.stops_vms ? "Undeploy its VMs"
                                                 : "Wait until its VMs have gone");
    FOR_EACH (struct step, step, steps) {
        g_ptr_array_add(repair->plan, step_text(step));
    }
    add_line(
        repair,
        repair->diagnosis->platform == PLATFORM_SHARED
            ? "Prove registration, links, topology, dcgmi diag -r 3 and all_reduce_perf, in a VM from proof_template"
            : "Prove registration, links, topology, dcgmi diag -r 3 and all_reduce_perf");
    add_line(repair, "If that shows another cause, apply its remedy, once, and prove again");
    add_line(repair, repair->chart.was_cordoned ? "Leave it cordoned, as it was before"
                                                : "With proof, put it back in service");
}

static bool
only_needs_enabling(const struct repair *repair)
{
    return !repair->chart.open && !repair->always_proves &&
           diagnosis_root(repair->diagnosis) == CAUSE_NOT_ENABLED;
}

static bool
has_work(const struct repair *repair)
{
    return repair->chart.open || repair->always_proves || only_needs_enabling(repair) ||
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
read_chart(struct repair *repair, GError **error)
{
    bool ok = repair->control.class->read_chart(&repair->control, &repair->chart, error);

    /* The operator asks anew, and may have mended something. */
    repair->chart.tried = repair->chart.failed ? 0 : repair->chart.tried;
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
    bool has_fault = diagnosis_has(diagnosis, SEVERITY_FAULT);

    if (diagnosis->platform <= PLATFORM_NO_SWITCH) {
        end(repair, summary ? REPAIR_UNKNOWN : REPAIR_NOT_NEEDED,
            summary ? summary : "it has no NVSwitch");
    } else if (!read_chart(repair, &error) || (has_work(repair) && !check_means(repair, &error))) {
        end(repair, REPAIR_REFUSED, error->message);
    } else if (!has_work(repair)) {
        bool in_doubt = is_in_doubt(diagnosis);

        end(repair, in_doubt ? REPAIR_UNKNOWN : REPAIR_NOT_NEEDED,
            in_doubt ? summary
                     : "no fault was found; --prove drains it and tests NVLink under load");
    } else if (only_needs_enabling(repair)) {
        add_line(repair, causes[CAUSE_NOT_ENABLED].command);
        end(repair, REPAIR_PLANNED, causes[CAUSE_NOT_ENABLED].meaning);
    } else {
        write_plan(repair);
        end(repair, REPAIR_PLANNED,
            has_fault            ? summary
            : repair->chart.open ? "an earlier repair has not proved it"
                                 : "it is to be proved");
    }
}

/* libvirt may have a domain that oned has forgotten. */
static char *
find_domains(const struct repair *repair, GError **error)
{
    const struct settings *settings = repair->control.node.settings;
    g_autoptr(json_t) json =
        node_call(&repair->control.node, "inspect", NULL, settings->service_vm_timeout, error);
    g_autoptr(facts_t) facts = json ? facts_from_json(json, error) : NULL;
    g_autoptr(GString) names = g_string_new(NULL);

    if (!facts ||
        (facts->domains_unknown && !fail(error, ERROR_UNKNOWN, "%s", facts->domains_unknown))) {
        return NULL;
    }
    FOR_EACH (struct domain, domain, facts->domains) {
        bool serves = g_str_equal(domain->name, settings->service_vm);

        FOR_EACH_VALUE (pci_address_t, address, domain->devices) {
            serves |= pci_set_has(facts->switches, *address);
        }
        if (!serves) {
            text_append_item(names, ", ", domain->name);
        }
    }
    return g_strconcat(names->len ? "the domain " : "", names->str, NULL);
}

static char *
find_workload(const struct repair *repair, GError **error)
{
    const struct node_control *control = &repair->control;
    g_autofree char *found = control->class->occupants(control, error);

    if (found && !*found && control->one) {
        g_free(found);
        found = find_domains(repair, error);
    }
    if (!found || *found || repair->diagnosis->platform == PLATFORM_SHARED) {
        return g_steal_pointer(&found);
    }

    g_autofree char *users = node_gpu_users(&control->node, PLACE_HOST, -1, error);

    return users ? g_strconcat(*users ? "the GPUs' process " : "", users, NULL) : NULL;
}

static bool
await_idle(const struct repair *repair, GError **error)
{
    deadline_t deadline = deadline_in(repair->control.node.settings->drain_timeout);
    g_autofree char *last = NULL;

    do {
        g_autofree char *workload = find_workload(repair, error);

        if (!workload || !*workload) {
            return workload != NULL;
        }
        if (g_strcmp0(workload, last) != 0) {
            g_autofree char *text = g_strconcat("waiting for ", workload, NULL);

            repair->tell(repair, text);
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
    FOR_EACH (struct step, step, steps) {
        g_autofree char *text = step_text(step);
        g_autoptr(GError) cause = NULL;

        if (!await_idle(repair, error)) {
            return false;
        }
        repair->tell(repair, text);
        record(&repair->control, repair->actor, "started", text);
        if (!run_step(repair, step, &cause)) {
            g_autofree char *failure =
                g_strdup_printf("'%.80s' failed: %.200s", step->command, cause->message);

            end(repair, REPAIR_PLANNED, failure);
            repair->tell(repair, repair->detail);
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
examine_patiently(struct repair *repair, int vm_id)
{
    deadline_t deadline = deadline_in(repair->control.node.settings->registration_timeout);

    do {
        examine(repair, vm_id, false);
    } while (is_still_starting(repair->diagnosis) && deadline_pause(deadline, POLL_MS));
}

static bool
prove(struct repair *repair, GError **error)
{
    bool in_vm = repair->diagnosis->platform == PLATFORM_SHARED;

    if (!await_idle(repair, error)) {
        return false;
    }
    repair->tell(repair, in_vm ? "proving it in a VM" : "proving it");

    /* A remedy that was cut short may have left it stopped.  If it does not start, the proof says
     * so. */
    if (!in_vm) {
        run_step(repair, &(struct step){PLACE_HOST, "systemctl start nvidia-dcgm", true}, NULL);
    }

    int vm_id = in_vm ? proof_vm_start(&repair->control, error) : -1;
    bool started = !in_vm || vm_id >= 0;

    if (in_vm && started) {
        examine_patiently(repair, vm_id);
    }
    if (started) {
        examine(repair, vm_id, true);
    }
    return (!in_vm || proof_vm_remove(&repair->control, started ? error : NULL)) && started;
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
treat(struct repair *repair, GError **error)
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
        if (!drained && !(drained = control->class->drain(control, error))) {
            return false;
        }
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
        repair->chart.tried |= 1U << causes[cause].remedy;
        if (!control->class->write_chart(control, &repair->chart, error)) {
            return false;
        }
        examine_patiently(repair, -1);
    }
}

static bool
open_chart(const struct node_control *control, struct chart *chart, const char *reason,
           GError **error)
{
    chart->open = true;
    g_strlcpy(chart->reason, reason, sizeof chart->reason);
    return control->class->write_chart(control, chart, error) &&
           control->class->cordon(control, chart->reason, error);
}

static void
leave_cordoned(struct repair *repair, const GError *error)
{
    const struct diagnosis *diagnosis = repair->diagnosis;
    const struct cause *cause = !error && diagnosis_has(diagnosis, SEVERITY_FAULT)
                                    ? &causes[diagnosis_root(diagnosis)]
                                    : NULL;
    g_autofree char *summary = error ? g_strdup(error->message) : diagnosis_summary(diagnosis);
    g_autofree char *reason = g_strconcat(summary ? summary : "there is no proof",
                                          repair->step_failed ? "; " : NULL, repair->detail, NULL);
    g_autoptr(GError) unrecorded = NULL;

    end(repair, REPAIR_CORDONED, reason);
    repair->advice = cause ? g_strdup_printf("%s: %s", cause->advice, cause->command) : NULL;

    g_autofree char *whole = g_strdup_printf("%.250s%s%s", repair->detail, cause ? ". " : "",
                                             cause ? cause->advice : "");

    /* One that was only cut short goes on where it stopped. */
    repair->chart.failed = !error;
    if (!open_chart(&repair->control, &repair->chart, whole, &unrecorded)) {
        repair->tell(repair, unrecorded->message);
    }
    record(&repair->control, repair->actor, "failed", whole);
}

static void
run_locked(struct repair *repair)
{
    const struct node_control *control = &repair->control;
    g_autoptr(GError) error = NULL;

    if (!read_chart(repair, &error)) {
        end(repair, REPAIR_REFUSED, error->message);
        return;
    }
    repair->chart.failed = false;
    record(control, repair->actor, "started", repair->detail);
    if (!open_chart(control, &repair->chart, repair->detail, &error)) {
        g_prefix_error(&error, "it could not be cordoned, and nothing else was done: ");
        end(repair, REPAIR_REFUSED, error->message);
        return;
    }
    if (!treat(repair, &error) || !is_proved(repair->diagnosis) ||
        !(repair->chart.was_cordoned || control->class->uncordon(control, &error)) ||
        !control->class->write_chart(control, &(struct chart){0}, &error)) {
        leave_cordoned(repair, error);
        return;
    }

    g_autofree char *detail =
        g_strdup_printf("%s; %s", repair->diagnosis->checks[CHECK_COLLECTIVE].detail,
                        repair->chart.was_cordoned ? "it stays cordoned, as it was before"
                                                   : "it is back in service");

    end(repair, REPAIR_PROVED, detail);
    record(control, repair->actor, "done", detail);
}

void
repair_run(struct repair *repair)
{
    g_autofree char *directory = location_expand(FRONTEND_STATE_DIR);
    g_autofree char *path =
        g_strdup_printf("%s/repair-%d.lock", directory, MAX(repair->control.host_id, 0));
    g_autoptr(GError) error = NULL;
    int lock = file_lock(path, deadline_in(1), &error);

    if (lock >= 0 && !only_needs_enabling(repair)) {
        run_locked(repair);
    } else if (lock >= 0 &&
               run_step(repair,
                        &(struct step){PLACE_HOST, (char *)causes[CAUSE_NOT_ENABLED].command, true},
                        &error)) {
        end(repair, REPAIR_NOT_NEEDED, "Fabric Manager is now enabled, and nothing else was wrong");
        record(&repair->control, repair->actor, "done", repair->detail);
    } else {
        end(repair, REPAIR_REFUSED, error->message);
    }
    if (lock >= 0) {
        close(lock);
    }
}

bool
repair_cordon(const struct node_control *control, const char *actor, const char *reason,
              GError **error)
{
    struct chart chart = {.failed = true};
    bool ok = open_chart(control, &chart, reason, error);

    record(control, actor, ok ? "cordoned" : "failed", reason);
    return ok;
}
