#include "repair/plan.h"

#include "repair/needs.h"
#include "repair/record.h"
#include "repair/restart.h"
#include "util/each.h"
#include "util/text.h"

GPtrArray *
plan_next_remedy(const struct repair *repair, enum cause_id *cause)
{
    *cause = diagnosis_root(repair->diagnosis);
    if (!diagnosis_has(repair->diagnosis, SEVERITY_FAULT) ||
        repair->record.tried >> causes[*cause].remedy & 1) {
        return g_ptr_array_new();
    }
    return remedy_steps(repair->diagnosis, *cause);
}

static void
write_plan(struct repair *repair)
{
    enum cause_id cause = CAUSE_COUNT;
    g_autoptr(GPtrArray) steps = plan_next_remedy(repair, &cause);
    bool by_oned = repair->control.one != NULL;

    repair_add_line(repair, by_oned ? "Disable the host" : "Cordon the node, with cordon_command");
    if (!steps->len && diagnosis_has(repair->diagnosis, SEVERITY_DEAD)) {
        repair_add_line(repair, "Leave it so: this cause has no remedy that can be run");
        return;
    }
    if (!by_oned) {
        repair_add_line(repair,
                        "Drain it, with drain_command, and wait until no process uses a GPU");
    } else if (repair->control.stops_vms) {
        repair_add_line(repair, "Undeploy its VMs");
    } else {
        repair_add_line(repair, "Wait until its VMs have gone");
    }
    FOR_EACH (struct remedy_step, step, steps) {
        g_ptr_array_add(repair->plan, remedy_step_text(step));
    }
    repair_add_line(
        repair,
        repair->diagnosis->platform == PLATFORM_SHARED
            ? "Prove registration, links, topology, dcgmi diag -r 3 and all_reduce_perf, in a VM from proof_template"
            : "Prove registration, links, topology, dcgmi diag -r 3 and all_reduce_perf");
    repair_add_line(repair, "If that shows another cause, apply its remedy, once, and prove again");
    repair_add_line(repair, repair->record.was_cordoned ? "Leave it cordoned, as it was before"
                                                        : "With proof, put it back in service");
}

bool
plan_only_enables(const struct repair *repair)
{
    return !repair->record.open && !repair->always_proves &&
           diagnosis_root(repair->diagnosis) == CAUSE_NOT_ENABLED;
}

static bool
has_work(const struct repair *repair)
{
    return repair->record.open || repair->always_proves || plan_only_enables(repair) ||
           diagnosis_has(repair->diagnosis, SEVERITY_FAULT);
}

/* Refuses the repair, with all that it lacks. */
static bool
check_needs(struct repair *repair)
{
    g_autoptr(GPtrArray) needs = needs_list(&repair->control, repair->diagnosis);
    g_autoptr(GString) text = g_string_new(NULL);

    FOR_EACH (char, need, needs) {
        text_append_item(text, "; also, ", need);
    }
    if (needs->len) {
        repair_set_outcome(repair, REPAIR_REFUSED, text->str);
    }
    return !needs->len;
}

void
plan_repair(struct repair *repair)
{
    g_autoptr(GError) error = NULL;

    repair_examine(repair, -1, false);

    const struct diagnosis *diagnosis = repair->diagnosis;
    g_autofree char *summary = diagnosis_summary(diagnosis);

    if (diagnosis->platform <= PLATFORM_NO_SWITCH) {
        if (summary) {
            repair_set_outcome(repair, REPAIR_UNKNOWN, summary);
        } else {
            repair_set_outcome(repair, REPAIR_NOT_NEEDED, "it has no NVSwitch");
        }
        return;
    }
    if (!record_read_to_repair(&repair->control, &repair->record, &error)) {
        repair_set_outcome(repair, REPAIR_REFUSED, error->message);
        return;
    }
    if (!has_work(repair)) {
        if (diagnosis_status(diagnosis) == STATUS_UNKNOWN) {
            repair_set_outcome(repair, REPAIR_UNKNOWN, summary);
        } else {
            repair_set_outcome(repair, REPAIR_NOT_NEEDED,
                               "no fault was found; --prove drains it and tests NVLink under load");
        }
        return;
    }
    if (restart_is_safe(&repair->control.node, diagnosis, NULL)) {
        repair->instead = record_command(&repair->control, " --restart");
    }
    if (!check_needs(repair)) {
        return;
    }
    if (plan_only_enables(repair)) {
        repair_add_line(repair, causes[CAUSE_NOT_ENABLED].command);
        repair_set_outcome(repair, REPAIR_PLANNED, causes[CAUSE_NOT_ENABLED].meaning);
        return;
    }
    write_plan(repair);
    if (diagnosis_has(diagnosis, SEVERITY_FAULT)) {
        repair_set_outcome(repair, REPAIR_PLANNED, summary);
    } else if (repair->record.open) {
        repair_set_outcome(repair, REPAIR_PLANNED, "an earlier repair has not proved it");
    } else {
        repair_set_outcome(repair, REPAIR_PLANNED, "it is to be proved");
    }
}
