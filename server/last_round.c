#include "last_round.h"

#include "util/clock.h"

#define STALE_PERIODS 3

struct last_round {
    GMutex mutex;
    json_t *round;
    gint asked_again;
    gint is_checking;
};

struct last_round *
last_round_new(void)
{
    struct last_round *last = g_new0(struct last_round, 1);

    g_mutex_init(&last->mutex);
    last->round = last_round_blank(false, FIRST_VERIFY);
    return last;
}

void
last_round_free(struct last_round *last)
{
    g_mutex_clear(&last->mutex);
    json_decref(last->round);
    g_free(last);
}

json_t *
last_round_blank(bool leader, const char *detail)
{
    return json_pack("{s:b, s:n, s:i, s:s, s:o, s:[], s:{}, s:[], s:{}, s:n, s:[]}", "leader",
                     leader, "time", "seconds", 0, "status", "unknown", "detail", json_text(detail),
                     "findings", "devices", "fabrics", "repairs", "sync_error", "not_covered");
}

json_t *
last_round_stalled(bool leader, const char *cause)
{
    json_t *round = last_round_blank(leader, cause);

    json_object_set_new(round, "sync_error", json_text(cause));
    return round;
}

void
last_round_set(const struct server *server, json_t *round)
{
    struct last_round *last = server->last_round;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&last->mutex);

    json_decref(last->round);
    last->round = round;
}

int
last_round_lifetime(const struct settings *settings)
{
    return STALE_PERIODS * settings->sync_interval + settings->sync_timeout;
}

json_t *
last_round_get(const struct server *server)
{
    struct last_round *last = server->last_round;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&last->mutex);
    json_int_t from = json_integer_value(json_at(last->round, "believed_from"));

    if (from &&
        (clock_monotonic() - from) / G_USEC_PER_SEC > last_round_lifetime(server->settings)) {
        return last_round_stalled(
            true, "the background sync is stuck; run 'onefabric verify' to see on what");
    }
    return json_incref(last->round);
}

void
last_round_ask_again(const struct server *server)
{
    g_atomic_int_set(&server->last_round->asked_again, TRUE);
}

bool
last_round_is_asked_again(const struct server *server)
{
    return g_atomic_int_compare_and_exchange(&server->last_round->asked_again, TRUE, FALSE);
}

void
last_round_set_checking(const struct server *server, bool is_checking)
{
    g_atomic_int_set(&server->last_round->is_checking, is_checking);
}

bool
last_round_is_checking(const struct server *server)
{
    return g_atomic_int_get(&server->last_round->is_checking);
}

const json_t *
last_round_device(const json_t *round, const char *kind, const char *name)
{
    return json_object_get(json_object_get(json_at(round, "devices"), kind), name);
}

json_t *
last_round_age(const json_t *device)
{
    const json_t *heard = json_at(device, "heard");

    if (!json_is_integer(heard)) {
        return json_null();
    }
    return json_integer((clock_monotonic() - json_integer_value(heard)) / G_USEC_PER_SEC);
}
