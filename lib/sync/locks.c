#include "sync/locks.h"

#include "util/file.h"
#include "util/location.h"

/* A bare-metal server runs nothing of ours, so its lock is on this machine. */
static bool
lock_here(const struct round *round, struct round_host *member, GError **error)
{
    g_autofree char *directory = location_expand(FRONTEND_STATE_DIR);
    g_autofree char *path = g_strdup_printf("%s/host-%d.lock", directory, member->host->id);

    member->lock = file_lock(path, round->run.deadline, error);
    return member->lock >= 0;
}

/* A host that is out of reach has no lock to take. */
static bool
lock_host(const struct round *round, struct round_host *member, deadline_t limit, GError **error)
{
    if (member->host->bare_metal) {
        return lock_here(round, member, error);
    }
    if (!member->remote) {
        return true;
    }

    /* A lease counts from the end of the wait. */
    int after_wait = (int)((round->run.deadline - limit) / G_USEC_PER_SEC);
    int lease = after_wait + round_extra_seconds(round) + round->sync->settings->connect_timeout;

    return remote_lock(member->remote, limit, lease, error);
}

/* Whether a host that could not be locked is to have its ports parked all the same. */
static bool
counts_as_unreachable(const struct round *round, const struct round_host *member)
{
    if (!member->remote) {
        return false;
    }
    if (round->access == ACCESS_TAKE_AWAY) {
        return true;
    }
    return !member->request && !remote_is_alive(member->remote);
}

/* One after the other and by ascending id, so that two rounds cannot wait for each other. */
void
locks_take(struct round *round, int seconds)
{
    deadline_t limit = round->run.deadline;

    if (seconds) {
        limit = deadline_within(limit, seconds);
    }
    for (guint i = 0; i < round->hosts->len;) {
        struct round_host *member = round->hosts->pdata[i];
        g_autoptr(GError) error = NULL;

        if (lock_host(round, member, limit, &error)) {
            i++;
        } else if (counts_as_unreachable(round, member)) {
            round_host_disconnect(member, g_steal_pointer(&error));
            i++;
        } else {
            if (seconds && member->request) {
                member->request->must_go_alone = true;
            }
            round_drop_host(round, member, error);
        }
    }
}
