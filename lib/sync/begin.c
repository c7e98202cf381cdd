#include "sync/begin.h"

#include "sync/confirm.h"
#include "sync/locks.h"
#include "sync/targets.h"
#include "util/each.h"
#include "util/parallel.h"

static void
connect_host(void *item, void *context)
{
    struct round_host *member = item;
    const struct round *round = context;
    const struct sync *sync = round->sync;

    if (member->host->bare_metal ||
        !check_not_away(sync->away_hosts, member->host->name, &member->unreachable)) {
        return;
    }
    if (sync->host_program) {
        member->remote = remote_open_here(sync->host_program, &member->unreachable);
    } else {
        member->remote = remote_open(member->host->name, sync->settings, round->run.deadline,
                                     &member->unreachable);
    }
    member->target.link = remote_link(member->remote);
}

static void
begin(struct round *round, int lock_seconds)
{
    round->run.confirm = confirm_target;
    parallel_each(round->hosts, PARALLEL_CONNECTIONS, connect_host, round);
    if (round->access != ACCESS_READ) {
        locks_take(round, lock_seconds);
    }
    targets_read(round);
}

struct round *
begin_for_hosts(const struct sync *sync, const GPtrArray *hosts, enum access access,
                deadline_t deadline, GPtrArray *report)
{
    struct round *round = round_new(sync, access, deadline, report);
    int lock_seconds = 0;

    /* The order has to reach the devices even if a lock is never let go. */
    if (access == ACCESS_TAKE_AWAY) {
        lock_seconds = MAX(sync->settings->sync_timeout / 3, 1);
    }
    round->run.cloud_wiring = sync->cloud_wiring;
    FOR_EACH (struct host, host, hosts) {
        round_add_host(round, host, NULL);
    }
    begin(round, lock_seconds);
    return round;
}

struct round *
begin_for_hooks(const struct sync *sync, const GPtrArray *requests, int lock_seconds,
                deadline_t deadline, GPtrArray *report)
{
    struct round *round = round_new(sync, ACCESS_WRITE, deadline, report);

    FOR_EACH (struct hook_request, request, requests) {
        round_add_host(round, request->host, request);
    }
    begin(round, lock_seconds);
    return round;
}
