#include "sync/locks.h"

#include "util/each.h"
#include "util/file.h"
#include "util/location.h"
#include "util/parallel.h"

struct lock_attempt {
    const struct round *round;
    deadline_t until;
};

/* A bare-metal server runs nothing of ours, so its lock is on this machine. */
static void
lock_here(struct round_host *member, deadline_t until)
{
    g_autofree char *directory = location_expand(FRONTEND_STATE_DIR);
    g_autofree char *path = g_strdup_printf("%s/host-%d.lock", directory, member->host->id);

    member->lock = file_lock(path, until, &member->lock_error);
}

/* A host that is out of reach has no lock to take. */
static void
lock_host(void *item, void *context)
{
    struct round_host *member = item;
    const struct lock_attempt *attempt = context;
    const struct round *round = attempt->round;
    const struct settings *settings = round->sync->settings;
    int longest = settings->sync_timeout + round_extra_seconds(round) + settings->connect_timeout;

    g_clear_error(&member->lock_error);
    if (member->host->bare_metal) {
        lock_here(member, attempt->until);
    } else if (member->remote) {
        deadline_t answer_by = round_host_deadline(round, member);

        remote_try_lock(member->remote, attempt->until, MAX(attempt->until, answer_by), longest,
                        &member->lock_error);
    }
}

bool
locks_is_taken(const struct round_host *member)
{
    return error_is(member->lock_error, ERROR_FAILED);
}

static bool
are_all_taken(const struct round *round)
{
    FOR_EACH (struct round_host, member, round->hosts) {
        if (!locks_is_taken(member)) {
            return false;
        }
    }
    return round->hosts->len > 0;
}

void
locks_take(struct round *round, deadline_t limit)
{
    do {
        struct lock_attempt attempt = {round, deadline_in(1)};

        if (round->hosts->len == 1) {
            attempt.until = MAX(attempt.until, limit);
        }
        parallel_each(round->hosts, PARALLEL_CONNECTIONS, lock_host, &attempt);
    } while (are_all_taken(round) && !deadline_passed(limit));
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

void
locks_give_up(struct round *round)
{
    for (guint i = 0; i < round->hosts->len;) {
        struct round_host *member = round->hosts->pdata[i];

        if (!member->lock_error) {
            i++;
        } else if (counts_as_unreachable(round, member)) {
            round_host_disconnect(member, g_steal_pointer(&member->lock_error));
            i++;
        } else {
            round_drop_host(round, member, member->lock_error);
        }
    }
}
