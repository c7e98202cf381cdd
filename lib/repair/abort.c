#include "repair/abort.h"

#include "repair/proof_vm.h"
#include "repair/record.h"
#include "util/text.h"

/* False, with the outcome set, unless there is a repair to end. */
static bool
find_repair(struct repair *repair, enum cordon *cordon)
{
    g_autoptr(GError) error = NULL;

    if (!record_read(&repair->control, &repair->record, cordon, &error)) {
        repair_set_outcome(repair, REPAIR_REFUSED, error->message);
        return false;
    }
    if (!repair->record.open) {
        repair_set_outcome(repair, REPAIR_NOTHING_TO_ABORT,
                           "it has no unfinished repair; its health was not checked");
    }
    return repair->record.open;
}

static bool
stays_out(const struct repair *repair, enum cordon cordon)
{
    return repair->record.was_cordoned || cordon == CORDON_OFFLINE;
}

/* A remedy that was cut short may have left Fabric Manager stopped, so the operator is told. */
static char *
describe_health(const struct repair *repair)
{
    g_autofree char *summary = diagnosis_summary(repair->diagnosis);
    g_autofree char *command = record_command(&repair->control, " --prove");

    if (summary) {
        return g_strconcat("it is not proved, and doctor says: ", summary, NULL);
    }
    return g_strdup_printf("it is not proved; '%s' tests NVLink under load", command);
}

void
abort_plan(struct repair *repair)
{
    enum cordon cordon = CORDON_NONE;

    if (!find_repair(repair, &cordon)) {
        return;
    }
    repair_examine(repair, -1, false);
    if (repair->control.one) {
        repair_add_line(repair, "Remove its proof VM, if there is one");
    }
    repair_add_line(repair, stays_out(repair, cordon) ? "Leave it out of service, as it was"
                                                      : "Put it back in service, without proof");

    g_autofree char *forget = g_strconcat("Remove its note: ", repair->record.reason, NULL);

    g_ptr_array_add(repair->plan, text_one_line(forget));

    g_autofree char *health = describe_health(repair);

    repair_set_outcome(repair, REPAIR_PLANNED, health);
}

/* What is read back decides, since a scheduler may refuse to lift a cordon that is gone already. */
static bool
lift_cordon(const struct node_control *control, GError **error)
{
    g_autoptr(GError) cause = NULL;
    enum cordon cordon = CORDON_NONE;

    control->class->uncordon(control, &cause);
    if (!control->class->read_cordon(control, &cordon, error)) {
        return false;
    }
    if (cordon != CORDON_NONE) {
        return fail(error, ERROR_FAILED, "it is still cordoned%s%s", cause ? ": " : "",
                    cause ? cause->message : "");
    }
    return true;
}

/* The record goes last, so that an abort which is cut short can be repeated. */
static bool
undo(const struct repair *repair, enum cordon cordon, GError **error)
{
    const struct node_control *control = &repair->control;

    if (control->one && !proof_vm_remove(control, error)) {
        return false;
    }
    if (!stays_out(repair, cordon) && !lift_cordon(control, error)) {
        return false;
    }
    return control->class->write_record(control, &(struct repair_record){0}, error);
}

void
abort_run(struct repair *repair)
{
    enum cordon cordon = CORDON_NONE;
    g_autoptr(GError) error = NULL;

    if (!find_repair(repair, &cordon)) {
        return;
    }
    if (!undo(repair, cordon, &error)) {
        g_prefix_error(&error, "the repair is not ended, so repeat --abort: ");
        repair_set_outcome(repair, REPAIR_FAILED, error->message);
        record_audit(&repair->control, repair->actor, "failed", repair->detail);
        return;
    }

    g_autofree char *health = describe_health(repair);
    g_autofree char *detail = g_strdup_printf(
        "%s, but %s",
        stays_out(repair, cordon) ? "the repair is ended, and it stays out of service as it was"
                                  : "it is back in service",
        health);

    repair_set_outcome(repair, REPAIR_ABORTED, detail);
    record_audit(&repair->control, repair->actor, "aborted", repair->detail);
}
