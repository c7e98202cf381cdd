#include "repair/repair.h"

#include "doctor/examine.h"
#include "util/text.h"

void
repair_clear(struct repair *repair)
{
    g_free(repair->diagnosis);
    g_clear_pointer(&repair->plan, g_ptr_array_unref);
    g_free(repair->detail);
    g_free(repair->advice);
    g_free(repair->instead);
}

void
repair_set_outcome(struct repair *repair, enum repair_outcome outcome, const char *detail)
{
    g_free(repair->detail);
    repair->outcome = outcome;
    repair->detail = text_one_line(detail);
}

void
repair_add_line(struct repair *repair, const char *text)
{
    g_ptr_array_add(repair->plan, g_strdup(text));
}

void
repair_examine(struct repair *repair, int vm_id, bool prove)
{
    bool is_first = !repair->diagnosis;
    int gpus = is_first ? 0 : repair->diagnosis->host_gpus;

    g_free(repair->diagnosis);
    repair->diagnosis =
        node_examine(&repair->control.node, &(struct exam){.vm_id = vm_id,
                                                           .vm_gpus = gpus,
                                                           .prove = prove,
                                                           .one = repair->control.one,
                                                           .host_id = repair->control.host_id});
    if (is_first) {
        repair->first_cause = diagnosis_root(repair->diagnosis);
    }
}
