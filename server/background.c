#include "background.h"

#include "cache.h"
#include "history.h"
#include "last_round.h"
#include "one/objects.h"
#include "one/raft.h"
#include "planes/planes.h"
#include "records.h"
#include "runner.h"
#include "util/clock.h"

#define FOLLOWER_SECONDS 5
#define LEAST_PAUSE_SECONDS 1
#define USAGE_SECONDS 300
#define IDLE_MICROSECONDS 100000

struct background_sync {
    const struct server *server;
    json_t *repairs;   /* How many it has made, by verdict. */
    char *sync_error;  /* Of the last sync, or NULL. */
    deadline_t due;    /* When the next period begins. */
    deadline_t rested; /* No round begins before this. */
    bool leads;
    struct check_writer checks;
    json_t *usage; /* Of this month, by tenant; or NULL. */
    deadline_t usage_due;
};

struct background_sync *
background_new(const struct server *server)
{
    struct background_sync *background = g_new0(struct background_sync, 1);

    background->server = server;
    background->repairs = json_object();
    return background;
}

void
background_free(struct background_sync *background)
{
    json_decref(background->repairs);
    json_decref(background->usage);
    checks_writer_clear(&background->checks);
    g_free(background->sync_error);
    g_free(background);
}

static json_t *
run_on_all_hosts(const char *job)
{
    g_autoptr(json_t) no_options = json_object();

    return runner_run(job, no_options);
}

/* Counts what it has put right, since no verify will see that. */
static void
repair(struct background_sync *background)
{
    g_autoptr(json_t) outcome = run_on_all_hosts("sync");
    int failed = 0;
    size_t index = 0;
    json_t *finding = NULL;

    json_array_foreach (json_at(outcome, "result/findings"), index, finding) {
        const char *verdict = json_text_at(finding, "verdict");
        const char *change = json_text_at(finding, "change");

        if (g_strcmp0(change, "done") == 0) {
            json_object_set_new(background->repairs, verdict,
                                json_integer(json_int_at(background->repairs, verdict, 0) + 1));
        } else if (g_strcmp0(change, "failed") == 0) {
            failed++;
        }
    }
    g_clear_pointer(&background->sync_error, g_free);
    if (json_int_at(outcome, "exit", 0) && json_text_at(outcome, "error")) {
        background->sync_error = g_strdup(json_text_at(outcome, "error"));
    } else if (failed) {
        background->sync_error =
            g_strdup_printf("%d change(s) failed; run 'onefabric sync' to see why", failed);
    }
}

/* Asking a fabric also renews its token when that is due.  A mistake in the settings' file, which
 * the verify has reported, does not stop that. */
static void
ask_devices(const struct server *server, json_t *round)
{
    g_autoptr(GPtrArray) hosts = one_read_hosts(server->one, NULL);
    g_autoptr(settings_t) settings = settings_load(NULL);

    planes_ask(settings ? settings : server->settings, hosts, json_at(round, "leaves"),
               json_at(round, "fabrics"));
}

static json_t *
verify(struct background_sync *background)
{
    const struct server *server = background->server;
    gint64 began = clock_real();
    g_autoptr(json_t) roster = history_roster(server);
    g_autoptr(json_t) outcome = run_on_all_hosts("verify");
    json_t *round = last_round_blank(true, json_text_at(outcome, "error"));

    json_object_update(round, json_at(outcome, "result"));
    json_object_set_new(round, "time", server_now());
    json_object_set_new(round, "seconds", json_integer(clock_seconds()));
    history_keep(server, &background->checks, roster, began, round);
    ask_devices(server, round);
    if (json_at(outcome, "result/findings")) {
        records_keep(server->settings, round);
    }
    return round;
}

/* For the metrics, whose every scrape would else read a month of records. */
static void
add_usage(struct background_sync *background, json_t *round)
{
    if (deadline_passed(background->usage_due)) {
        g_autoptr(json_t) outcome = run_on_all_hosts("usage");

        json_decref(background->usage);
        background->usage = json_incref(json_at(outcome, "result"));
        background->usage_due = deadline_in(USAGE_SECONDS);
    }
    json_object_set(round, "usage", background->usage);
}

/* Whenever the lead changes hands, what was known before no longer counts. */
static bool
check_lead(struct background_sync *background)
{
    const struct server *server = background->server;
    g_autoptr(GError) error = NULL;
    bool led = background->leads;
    int term = 0;

    background->leads = one_check_leader(server->one, &term, &error);
    if (error_is(error, ERROR_NOT_LEADER)) {
        last_round_set(server, last_round_blank(false, error->message));
    } else if (error) {
        last_round_set(server, last_round_stalled(false, error->message));
    } else if (!led) {
        last_round_set(server, last_round_blank(true, FIRST_VERIFY));
    }
    return background->leads;
}

bool
background_step(struct background_sync *background)
{
    const struct server *server = background->server;
    const struct settings *settings = server->settings;
    bool is_due = deadline_passed(background->due);

    if (!deadline_passed(background->rested)) {
        return false;
    }

    bool is_asked = last_round_is_asked_again(server);

    if (!is_asked && !is_due) {
        return false;
    }
    if (!check_lead(background)) {
        checks_interrupt(&background->checks, "lead");
        background->due = deadline_in(MIN(FOLLOWER_SECONDS, settings->sync_interval));
        return true;
    }
    if (is_due) {
        background->due = deadline_in(settings->sync_interval);
        if (settings->background_sync == BACKGROUND_REPAIR) {
            repair(background);
        }
    }
    if (server_is_stopping(server)) {
        return true;
    }

    json_t *round = verify(background);

    add_usage(background, round);
    json_object_set_new(round, "repairs", json_copy(background->repairs));
    json_object_set_new(round, "sync_error", json_text(background->sync_error));
    last_round_set(server, round);
    cache_flush(server->cache);
    background->rested = deadline_in(LEAST_PAUSE_SECONDS);
    return true;
}

void *
background_run(void *server)
{
    struct background_sync *background = background_new(server);

    while (!server_is_stopping(server)) {
        if (!background_step(background)) {
            clock_sleep(IDLE_MICROSECONDS);
        }
    }
    background_free(background);
    return NULL;
}
