#include "watch.h"

#include <stdio.h>

#include "cache.h"
#include "commands.h"
#include "fabrics.h"
#include "one/objects.h"
#include "one/raft.h"
#include "placement/leaves.h"
#include "records.h"
#include "util/clock.h"
#include "util/each.h"

#define FOLLOWER_SECONDS 5
#define LEAST_PAUSE_SECONDS 1
#define STALE_PERIODS 3
#define FIRST_VERIFY "the first verify is under way"

static GMutex mutex;
static json_t *latest;
static gint wanted_again;

static json_t *
blank(bool leader, const char *detail)
{
    return json_pack("{s:b, s:n, s:i, s:s, s:o, s:[], s:{}, s:[], s:{}, s:n, s:[]}", "leader",
                     leader, "time", "seconds", 0, "status", "unknown", "detail", json_text(detail),
                     "findings", "leaves", "fabrics", "repairs", "sync_error", "not_covered");
}

static void
publish(json_t *round)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mutex);

    json_decref(latest);
    latest = round;
}

/* Nothing is known, and health says that the background sync is not doing its work. */
static json_t *
stalled(bool leader, const char *cause)
{
    json_t *round = blank(leader, cause);

    json_object_set_new(round, "sync_error", json_text(cause));
    return round;
}

json_t *
watch_latest(const struct server *server)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mutex);
    json_int_t seconds = json_integer_value(json_at(latest, "seconds"));
    int limit = STALE_PERIODS * server->settings->sync_interval + server->settings->sync_timeout;

    if (!latest) {
        return blank(false, FIRST_VERIFY);
    }
    if (seconds && clock_seconds() - seconds > limit) {
        return stalled(true, "the background sync is stuck; run 'onefabric verify' to see on what");
    }
    return json_incref(latest);
}

void
watch_look_again(void)
{
    g_atomic_int_set(&wanted_again, TRUE);
}

static json_t *
run(const struct server *server, const char *command)
{
    g_autoptr(json_t) words = commands_compose(command, NULL, NULL);
    g_autofree char *actor = server_actor("onefabricd");

    return commands_run(server, words, NULL, actor);
}

/* Counts what it has put right by verdict, since no verify will see that. */
static json_t *
repair(const struct server *server, json_t *repairs)
{
    g_autoptr(json_t) outcome = run(server, "sync");
    int failed = 0;
    size_t index = 0;
    json_t *finding = NULL;

    json_array_foreach (json_at(outcome, "result/findings"), index, finding) {
        const char *verdict = json_text_at(finding, "verdict");

        if (g_strcmp0(json_text_at(finding, "change"), "done") == 0) {
            json_object_set_new(repairs, verdict,
                                json_integer(json_int_at(repairs, verdict, 0) + 1));
        }
        failed += g_strcmp0(json_text_at(finding, "change"), "failed") == 0;
    }
    if (json_int_at(outcome, "exit", 0) && json_text_at(outcome, "error")) {
        return json_incref(json_at(outcome, "error"));
    }
    return failed ? json_sprintf("%d change(s) failed; run 'onefabric sync' to see why", failed)
                  : json_null();
}

static void
ask_leaves(const struct server *server, json_t *leaves)
{
    g_autoptr(GPtrArray) hosts = one_read_hosts(server->one, NULL);
    g_autoptr(GPtrArray) addresses = hosts_leaves(hosts);
    g_autoptr(GHashTable) away = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    leaves_find_away(server->settings, addresses, away);
    FOR_EACH (char, address, addresses) {
        json_object_set_new(leaves, address, json_boolean(!g_hash_table_contains(away, address)));
    }
}

static json_t *
look(const struct server *server)
{
    g_autoptr(json_t) outcome = run(server, "verify");
    json_t *round = blank(true, json_text_at(outcome, "error"));

    json_object_update(round, json_at(outcome, "result"));
    /* Asking a fabric also renews its token when that is due. */
    json_object_update_new(round, json_pack("{s:o, s:I, s:o}", "time", server_now(), "seconds",
                                            (json_int_t)clock_seconds(), "fabrics",
                                            fabrics_ask_all(server)));
    ask_leaves(server, json_at(round, "leaves"));
    if (json_at(outcome, "result/findings")) {
        records_keep(server->settings, round);
    }
    return round;
}

void *
watch_run(void *pointer)
{
    const struct server *server = pointer;
    const struct settings *settings = server->settings;
    g_autoptr(json_t) repairs = json_object();
    g_autoptr(json_t) sync_error = json_null();
    deadline_t due = 0;
    deadline_t rested = 0;
    bool leads = false;

    while (!server_is_stopping(server)) {
        g_autoptr(GError) error = NULL;
        bool is_due = deadline_passed(due);
        int term = 0;

        if (!deadline_passed(rested) ||
            (!g_atomic_int_compare_and_exchange(&wanted_again, TRUE, FALSE) && !is_due)) {
            clock_sleep(100000);
            continue;
        }
        if (!one_check_leader(server->one, &term, &error)) {
            publish(error_is(error, ERROR_NOT_LEADER) ? blank(false, error->message)
                                                      : stalled(false, error->message));
            leads = false;
            due = deadline_in(MIN(FOLLOWER_SECONDS, settings->sync_interval));
            continue;
        }
        if (!leads) {
            publish(blank(true, FIRST_VERIFY));
            leads = true;
        }
        due = is_due ? deadline_in(settings->sync_interval) : due;
        if (is_due && settings->background_sync == BACKGROUND_REPAIR) {
            json_decref(sync_error);
            sync_error = repair(server, repairs);
        }

        if (server_is_stopping(server)) {
            break;
        }

        json_t *round = look(server);

        json_object_update_new(round, json_pack("{s:o, s:O}", "repairs", json_copy(repairs),
                                                "sync_error", sync_error));
        publish(round);
        cache_flush();
        rested = deadline_in(LEAST_PAUSE_SECONDS);
    }
    return NULL;
}
