#include "sync/confirm.h"

#include "sync/leader.h"
#include "sync/targets.h"
#include "util/each.h"

static bool
is_still_to_park(const struct want *want, const struct want *fresh)
{
    if (!fresh) {
        return false;
    }
    return fresh->intent == INTENT_PARK || (want->revoked && fresh->vm_id == want->vm_id);
}

static bool
check_still_to_park(const struct target *target, const struct target *fresh, GError **error)
{
    FOR_EACH (struct want, want, target->wants) {
        if (want->intent == INTENT_PARK && want->hold != HOLD_BUSY &&
            !is_still_to_park(want, desired_find(fresh->wants, want->address))) {
            return fail(error, ERROR_UNKNOWN,
                        "a VM came to host %s meanwhile; run 'onefabric sync' again",
                        target->snapshot->host->name);
        }
    }
    return true;
}

/* Without the host's lock, only a second look can tell that no VM has taken the port meanwhile. */
static bool
confirm_unlocked(const struct round *round, const struct target *target, GError **error)
{
    struct target fresh = {.trigger = target->trigger};
    bool was_read = target_read(round, target->snapshot->host->id, facts_new(), &fresh, error);
    g_autoptr(snapshot_t) snapshot G_GNUC_UNUSED = fresh.snapshot;
    g_autoptr(GPtrArray) wants G_GNUC_UNUSED = fresh.wants;

    if (!was_read) {
        return false;
    }
    return check_still_to_park(target, &fresh, error);
}

bool
confirm_target(const struct plane_run *run, const struct target *target, GError **error)
{
    struct round *round = (struct round *)run;
    const struct round_host *member = (const struct round_host *)target;

    if (!leader_check_term(round, error)) {
        return false;
    }
    if (member->host->bare_metal) {
        return true;
    }
    if (!member->remote) {
        return confirm_unlocked(round, target, error);
    }
    if (!remote_holds_lock(member->remote)) {
        return fail(error, ERROR_UNKNOWN,
                    "the lock on host %s was lost; run 'onefabric sync' again", member->host->name);
    }
    return true;
}
