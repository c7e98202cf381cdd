#include "sync/pass.h"

#include "sync/begin.h"
#include "sync/locks.h"
#include "sync/targets.h"
#include "util/each.h"
#include "util/lease.h"

#define HOSTS_PER_ROUND 64

struct pass_progress {
    const struct pass *pass;
    struct away *away;
    int patience;
    const GPtrArray *hosts;
    guint next_host;
    GPtrArray *postponed; /* struct host: those that were locked, oldest first. */
    deadline_t give_up;   /* On those. */
};

static bool
has_more_hosts(const struct pass_progress *progress)
{
    return progress->next_host < progress->hosts->len || progress->postponed->len;
}

/* Returns whether some host has its first try. */
static bool
add_hosts(struct pass_progress *progress, struct round *round)
{
    bool has_new = progress->next_host < progress->hosts->len;

    while (round->hosts->len < HOSTS_PER_ROUND && has_more_hosts(progress)) {
        if (progress->next_host < progress->hosts->len) {
            round_add_host(round, progress->hosts->pdata[progress->next_host++], NULL);
        } else {
            round_add_host(round, progress->postponed->pdata[0], NULL);
            g_ptr_array_remove_index(progress->postponed, 0);
        }
    }
    return has_new;
}

static void
postpone_locked_hosts(struct pass_progress *progress, struct round *round)
{
    for (guint i = 0; i < round->hosts->len;) {
        struct round_host *member = round->hosts->pdata[i];

        if (locks_is_taken(member)) {
            g_ptr_array_add(progress->postponed, g_steal_pointer(&member->host));
            g_ptr_array_remove_index(round->hosts, i);
        } else {
            i++;
        }
    }
}

/* False if every host was postponed. */
static bool
lock_hosts(struct pass_progress *progress, struct round *round, bool has_new)
{
    const struct pass *pass = progress->pass;

    if (has_new) {
        progress->give_up = deadline_in(pass->lock_seconds ? pass->lock_seconds
                                                           : pass->sync->settings->sync_timeout);
    }

    deadline_t limit = progress->give_up;

    if (has_more_hosts(progress)) {
        limit = deadline_within(limit, has_new ? 0 : LEASE_SECONDS);
    }
    locks_take(round, limit);
    if (!deadline_passed(progress->give_up)) {
        postpone_locked_hosts(progress, round);
    }

    bool has_hosts = round->hosts->len > 0;

    locks_give_up(round);
    return has_hosts;
}

static void
run_round(struct pass_progress *progress)
{
    const struct pass *pass = progress->pass;
    int seconds = pass->sync->settings->sync_timeout;
    g_autoptr(round_t) round =
        round_new(pass->sync, pass->access, progress->away, deadline_in(seconds), pass->report);
    bool has_new = add_hosts(progress, round);

    round->run.cloud_wiring = pass->sync->cloud_wiring;
    round->run.patience = progress->patience;
    begin_connect(round);
    if (pass->access != ACCESS_READ && !lock_hosts(progress, round, has_new)) {
        return;
    }

    /* What the slowest host takes in one step is not taken from the next. */
    round_set_deadline(round, deadline_in(seconds));
    begin_inspect(round);
    round_set_deadline(round, deadline_in(seconds));
    targets_read(round);
    away_note(progress->away, pass->sync, pass->report);
    pass->run(round, pass->context);
}

static void
run_rounds(const struct pass *pass, const GPtrArray *hosts, struct away *away, int patience)
{
    g_autoptr(GPtrArray) postponed = g_ptr_array_new_with_free_func(host_free);
    struct pass_progress progress = {
        .pass = pass, .away = away, .patience = patience, .hosts = hosts, .postponed = postponed};

    while (has_more_hosts(&progress)) {
        run_round(&progress);
    }
}

void
pass_run(const struct pass *pass, const GPtrArray *hosts)
{
    const struct settings *settings = pass->sync->settings;
    g_autoptr(away_t) away = away_new(pass->sync);

    away_note(away, pass->sync, pass->earlier);
    if (!pass->start_over) {
        run_rounds(pass, hosts, away, 3 * settings->connect_timeout);
        return;
    }
    run_rounds(pass, hosts, away, settings->connect_timeout);
    if (away_wait(away, pass->sync, deadline_in(settings->sync_timeout))) {
        pass->start_over(pass->report, pass->context);
        run_rounds(pass, hosts, away, 0);
    }
}
