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
           want->intent == intent && want->hold == HOLD_NONE && !wire_role(want->wire)->is_trunk;
}

void
grants_before_change(struct target *target, deadline_t deadline, GPtrArray *report)
{
    bool changed = false;

    FOR_EACH (struct want, want, target->wants) {
        if (is_granted_device(target, want, INTENT_ATTACH)) {
            changed |= facts_set_grant(target->snapshot->facts, want->address, want->vm_id,
                                       want->selector, want->tenant);
        }
    }
    if (!changed || store(target, deadline, report)) {
        return;
    }
    /* Nothing is attached without its record, but parking needs none. */
    FOR_EACH (struct want, want, target->wants) {
        if (is_granted_device(target, want, INTENT_ATTACH)) {
            want->intent = INTENT_LEAVE;
            want->new_holder = false;
        }
    }
}

/* The port was read, and is in the network of its VM's owner. */
static bool
is_recovered(const struct target *target, const struct want *want)
{
    return want->in_scope && want->settled && want->intent == INTENT_ATTACH &&
           want->hold == HOLD_UNGRANTED &&
           grant_is_lost(facts_grant(target->snapshot->facts, want->address));
}

/* A planned change brings 'sync' back to the host with its lock. */
static struct finding *
remark_rebuild(const struct target *target, GPtrArray *report)
{
    const char *problem = target->snapshot->facts->grants_problem;
    struct finding *finding = report_add(report, NULL, target->snapshot->host, NULL, "grants");

    finding->wanted = g_strdup("rebuilt");
    finding_judge(finding, VERDICT_DRIFT, "%s",
                  problem ? problem : "the host's record of its ports' tenants has gaps");
    return finding;
}

void
grants_after_change(struct target *target, deadline_t deadline, GPtrArray *report)
{
    struct facts *facts = target->snapshot->facts;
    bool rebuilds = facts->grants_problem != NULL;
    bool changed = false;

    FOR_EACH (struct want, want, target->wants) {
        if (is_granted_device(target, want, INTENT_PARK) && want->settled) {
            changed |= facts_set_grant(facts, want->address, -1, 0, NULL);
        } else if (is_recovered(target, want)) {
            rebuilds |=
                facts_set_grant(facts, want->address, want->vm_id, want->selector, want->tenant);
        }
    }

    bool stored = false;

    if ((changed || rebuilds) && target->may_write && target->link) {
        stored = store(target, deadline, report);
    }
    if (rebuilds && target->trigger.event == EVENT_NONE) {
        remark_rebuild(target, report)->outcome = stored ? OUTCOME_DONE : OUTCOME_PLANNED;
    }
}
