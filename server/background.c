#include "background.h"

#include <malloc.h>

#include "cache.h"
#include "history.h"
#include "last_round.h"
#include "one/raft.h"
#include "records.h"
#include "runner.h"
#include "watch/describe.h"

#define FOLLOWER_SECONDS 5
#define LEAST_PAUSE_SECONDS 1
#define AGES_SECONDS 5
#define USAGE_SECONDS 300
#define STEP_MS 100

struct background_sync {
    const struct server *server;
    char *actor;
    struct tasks *tasks;
    struct watch *watch;
    bool leads;
    deadline_t due;    /* When the next period begins. */
    deadline_t rested; /* No round that was asked for begins before this. */

    json_t *check;        /* {"time", "seconds"} of the last round's end, or NULL. */
    gint64 believed_from; /* That end, or when it began to lead; by the monotonic clock. */
    deadline_t ages_due;
    struct check_writer checks;

    json_t *usage; /* Of this month, by tenant; or NULL. */
    deadline_t usage_due;
};

struct usage_count {
    struct background_sync *background;
    json_t *outcome;
};

struct background_sync *
background_new(const struct server *server)
{
    struct background_sync *background = g_new0(struct background_sync, 1);

    background->server = server;
    background->actor = server_actor(DAEMON_USER);
    background->tasks = tasks_new();
    background->watch = watch_new(server->settings, background->actor, background->tasks);
    return background;
}

void
background_free(struct background_sync *background)
{
    tasks_free(background->tasks);
    watch_free(background->watch);
    json_decref(background->check);
    json_decref(background->usage);
    checks_writer_clear(&background->checks);
    g_free(background->actor);
    g_free(background);
}

static json_t *
time_of_check(void)
{
    return json_pack("{s:o, s:I}", "time", server_now(), "seconds", (json_int_t)clock_seconds());
}

/* Until a round has ended, a fault is all that can be told. */
static json_t *
describe_round(const struct background_sync *background)
{
    g_autoptr(json_t) known = watch_describe(background->watch);
    bool has_findings = json_at(known, "findings") != NULL;
    json_t *round = last_round_blank(true, has_findings ? NULL : FIRST_VERIFY);

    json_object_update(round, known);
    if (background->check) {
        json_object_update(round, background->check);
    } else if (g_str_equal(json_text_at(round, "status"), "fault")) {
        json_object_update_new(round, time_of_check());
    }
    json_object_set_new(round, "believed_from", json_integer(background->believed_from));
    json_object_set(round, "usage", background->usage);
    return round;
}

static void
publish(struct background_sync *background, bool has_news)
{
    last_round_set(background->server, describe_round(background));
    if (has_news) {
        cache_flush(background->server->cache);
    }
    background->ages_due = deadline_in(AGES_SECONDS);
}

static void
count_usage(void *count)
{
    g_autoptr(json_t) no_options = json_object();

    ((struct usage_count *)count)->outcome = runner_run("usage", no_options);
}

static void
take_usage(void *pointer)
{
    struct usage_count *count = pointer;
    struct background_sync *background = count->background;

    json_decref(background->usage);
    background->usage = json_incref(json_at(count->outcome, "result"));
    background->usage_due = deadline_in(USAGE_SECONDS);
    background->ages_due = 0;
    json_decref(count->outcome);
    g_free(count);
}

/* For the metrics, whose every scrape would else read a month of records. */
static void
renew_usage(struct background_sync *background)
{
    if (deadline_passed(background->usage_due)) {
        struct usage_count count = {background, NULL};

        background->usage_due = G_MAXINT64;
        tasks_start(background->tasks, count_usage, take_usage, g_memdup2(&count, sizeof count));
    }
}

static void
end_round(struct background_sync *background, gint64 began)
{
    const struct server *server = background->server;

    json_decref(background->check);
    background->check = time_of_check();
    background->believed_from = clock_monotonic();
    background->rested = deadline_in(LEAST_PAUSE_SECONDS);

    g_autoptr(json_t) round = describe_round(background);

    history_keep(server, &background->checks, clock_real() - (clock_monotonic() - began), round);
    if (json_at(round, "proof")) {
        records_keep(server->settings, round);
    }
    renew_usage(background);
    /* What a round has freed lies between things that stay, where free() alone keeps it. */
    malloc_trim(0);
}

/* Whenever the lead changes hands, what was known before no longer counts. */
static bool
check_lead(struct background_sync *background)
{
    const struct server *server = background->server;
    g_autoptr(GError) error = NULL;
    /* Its own, since each request that hangs on the shared one would go first. */
    g_autoptr(one_t) one = one_open(server->settings->connect_timeout, &error);
    bool led = background->leads;
    int term = 0;

    background->leads = one && one_check_leader(one, &term, &error);
    if (background->leads && !led) {
        background->believed_from = clock_monotonic();
        publish(background, true);
    }
    if (background->leads) {
        return true;
    }
    watch_forget(background->watch);
    g_clear_pointer(&background->check, json_decref);
    checks_interrupt(&background->checks, "lead");
    if (error_is(error, ERROR_NOT_LEADER)) {
        last_round_set(server, last_round_blank(false, error->message));
    } else {
        last_round_set(server, last_round_stalled(false, error->message));
    }
    return false;
}

/* Returns whether one was due or asked for. */
static bool
begin_round(struct background_sync *background)
{
    const struct server *server = background->server;
    int period = server->settings->sync_interval;
    bool is_due = deadline_passed(background->due);
    bool may_be_asked = watch_is_idle(background->watch) && deadline_passed(background->rested);
    bool is_asked = (is_due || may_be_asked) && last_round_is_asked_again(server);

    if (!is_due && !is_asked) {
        return false;
    }
    last_round_set_checking(server, true);
    if (!check_lead(background)) {
        background->due = deadline_in(MIN(FOLLOWER_SECONDS, period));
        return true;
    }
    if (is_due) {
        background->due = deadline_in(period);
    }
    watch_begin(background->watch, is_due);
    return true;
}

bool
background_step(struct background_sync *background)
{
    bool is_busy = begin_round(background) || tasks_count(background->tasks);

    if (tasks_count(background->tasks)) {
        tasks_collect(background->tasks, STEP_MS);
    }
    if (!background->leads) {
        return is_busy;
    }

    struct watch_events events = watch_step(background->watch);
    bool has_news = events.has_news || events.checked_since;

    if (events.checked_since) {
        end_round(background, events.checked_since);
    }
    if (has_news || (is_busy && deadline_passed(background->ages_due))) {
        publish(background, has_news);
    }
    last_round_set_checking(background->server, !watch_is_idle(background->watch));
    return is_busy || tasks_count(background->tasks);
}

void *
background_run(void *server)
{
    struct background_sync *background = background_new(server);

    while (!server_is_stopping(server)) {
        if (!background_step(background)) {
            clock_sleep((gint64)STEP_MS * 1000);
        }
    }
    background_free(background);
    return NULL;
}
