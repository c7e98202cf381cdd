#include "sync/begin.h"

#include "sync/confirm.h"
#include "util/parallel.h"

static void
inspect_host(void *item, void *round)
{
    struct round_host *member = item;

    if (!member->remote) {
        return;
    }

    GError *error = NULL;
    deadline_t deadline = round_host_deadline(round, member);
    g_autoptr(json_t) json = remote_call(member->remote, "inspect", NULL, deadline, &error);

    g_clear_pointer(&member->facts, facts_free);
    if (json) {
        member->facts = facts_from_json(json, &error);
    }
    if (!member->facts) {
        member->is_silent = deadline_passed(deadline);
        round_host_disconnect(member, error);
    }
}

static void
open_remote(const struct round *round, struct round_host *member)
{
    const struct sync *sync = round->sync;
    deadline_t deadline = deadline_within(
        round->run.deadline, member->patience ? member->patience : sync->settings->connect_timeout);

    if (!check_not_away(round->away->hosts, member->host->name, &member->unreachable)) {
        member->is_silent = true;
    } else if (sync->host_program) {
        member->remote = remote_open_here(sync->host_program, &member->unreachable);
    } else {
        member->remote =
            remote_open(member->host->name, sync->settings, deadline, &member->unreachable);
        member->is_silent = !member->remote && deadline_passed(deadline);
    }
}

static void
connect_host(void *item, void *context)
{
    struct round_host *member = item;
    const struct round *round = context;

    if (member->host->bare_metal || member->unreachable) {
        return;
    }
    if (!member->remote) {
        open_remote(round, member);
    }
    member->target.link = member->remote ? &member->link : NULL;

    /* A host that hangs is to be found before the others are locked. */
    if (round->access != ACCESS_READ && round->hosts->len > 1 && !member->request) {
        inspect_host(member, context);
    }
}

void
begin_connect(struct round *round)
{
    round->run.confirm = confirm_target;
    parallel_each(round->hosts, PARALLEL_CONNECTIONS, connect_host, round);
}

void
begin_inspect(struct round *round)
{
    parallel_each(round->hosts, PARALLEL_CONNECTIONS, inspect_host, round);
}

bool
begin_try_host(const struct sync *sync, struct hook_request *request, deadline_t deadline)
{
    g_autoptr(away_t) away = away_new(sync);
    g_autoptr(round_t) round = round_new(sync, ACCESS_READ, away, deadline, NULL);
    struct round_host *member = round_add_host(round, request->host, request);

    begin_connect(round);
    begin_inspect(round);
    request->remote = g_steal_pointer(&member->remote);
    request->unreachable = g_steal_pointer(&member->unreachable);
    return request->remote != NULL;
}
