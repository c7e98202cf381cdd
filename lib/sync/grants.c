#include "sync/grants.h"

#include "util/each.h"

static bool
store(const struct target *target, deadline_t deadline, GPtrArray *report)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) result =
        target->link->call(target->link, "set-grants",
                           facts_grants_to_json(target->snapshot->facts), deadline, &error);

    if (!result) {
        finding_fail(report_add(report, NULL, target->snapshot->host, NULL, NULL), error->message);
    }
    return result != NULL;
}

static bool
is_granted_device(const struct target *target, const struct want *want, enum intent intent)
{
    return target->may_write && target->link && want->kind == DEVICE_NIC && want->in_scope &&
           want->intent == intent && want->hold == HOLD_NONE && want->wire->role != ROLE_TRUNK;
}

void
grants_before_change(struct target *target, deadline_t deadline, GPtrArray *report)
{
    bool changed = false;

    FOR_EACH (struct want, want, target->wants) {
        if (is_granted_device(target, want, INTENT_ATTACH)) {
            changed |= facts_set_grant(target->snapshot->facts, want->address, want->vm_id,
                                       want->vni, want->tenant);
        }
    }
    if (changed && !store(target, deadline, report)) {
        target->may_write = false;
    }
}

void
grants_after_change(struct target *target, deadline_t deadline, GPtrArray *report)
{
    bool changed = false;

    FOR_EACH (struct want, want, target->wants) {
        if (is_granted_device(target, want, INTENT_PARK) && want->settled) {
            changed |= facts_set_grant(target->snapshot->facts, want->address, -1, 0, NULL);
        }
    }
    if (changed) {
        store(target, deadline, report);
    }
}
