#include "repair/advice.h"

#include "doctor/sections.h"
#include "repair/needs.h"
#include "repair/record.h"
#include "repair/restart.h"
#include "util/text.h"

void
advice_add_doubt(struct advice *advice, struct diagnosis *diagnosis, const char *doubt,
                 const char *note)
{
    struct verdict_of_check *proof = &diagnosis->checks[CHECK_COLLECTIVE];

    if (!proof->result) {
        proof->place = section_place(diagnosis, CHECK_COLLECTIVE);
        diagnosis_judge(diagnosis, CHECK_COLLECTIVE, RESULT_UNKNOWN, "%s", doubt);
    }
    g_ptr_array_add(advice->notes, text_one_line(note));
}

/* A proof may have failed for what no quick check shows.  Returns whether there is a repair. */
static bool
note_unfinished_repair(struct advice *advice, const struct node_control *control,
                       struct diagnosis *diagnosis)
{
    struct repair_record record = {0};
    g_autoptr(GError) error = NULL;

    if (control->class->read_record(control, &record, &error) && !record.open) {
        return false;
    }
    advice_add_doubt(advice, diagnosis,
                     error ? "a repair may be unfinished" : "a repair has not proved it yet",
                     error ? error->message : record.reason);
    return record.open;
}

static bool
has_remedy(const struct diagnosis *diagnosis)
{
    if (!diagnosis_has(diagnosis, SEVERITY_FAULT)) {
        return false;
    }

    g_autoptr(GPtrArray) steps = remedy_steps(diagnosis, diagnosis_root(diagnosis));

    return steps->len > 0;
}

static bool
offer_restart(struct advice *advice, const struct node_control *control,
              const struct diagnosis *diagnosis)
{
    g_autoptr(GError) error = NULL;

    if (diagnosis->platform != PLATFORM_SHARED || diagnosis_root(diagnosis) != CAUSE_SERVICE_DOWN) {
        return false;
    }
    if (!restart_is_safe(&control->node, diagnosis, &error)) {
        g_prefix_error(&error, "--restart is not offered: ");
        g_ptr_array_add(advice->notes, text_one_line(error->message));
        return false;
    }
    g_ptr_array_add(
        advice->notes,
        g_strdup(
            "--restart leaves the VMs running; without it, repair empties the host and tests it"));
    return true;
}

void
advice_make(struct advice *advice, const struct node_control *control, struct diagnosis *diagnosis)
{
    bool restarts = false;
    bool repairs = false;

    advice->notes = g_ptr_array_new_with_free_func(g_free);
    if (diagnosis->platform > PLATFORM_NO_SWITCH) {
        restarts = offer_restart(advice, control, diagnosis);
        repairs = note_unfinished_repair(advice, control, diagnosis) || has_remedy(diagnosis);
    }
    advice->command = record_command(control, restarts ? " --restart" : "");
    if (repairs && !restarts) {
        advice->needs = needs_list(control, diagnosis);
    }
}

void
advice_clear(struct advice *advice)
{
    g_free(advice->command);
    g_clear_pointer(&advice->needs, g_ptr_array_unref);
    g_clear_pointer(&advice->notes, g_ptr_array_unref);
}
