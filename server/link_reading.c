#include "link_reading.h"

#include "last_round.h"
#include "util/clock.h"
#include "watch/links.h"

#define STEP_MS 100

/* A check has each leaf's kept connection in use, so a reading beside it would log in anew.  One
 * that takes long is not waited for. */
static bool
awaits_check(const struct link_reading_timer *timer)
{
    const struct server *server = timer->server;
    gint64 patience = (gint64)server->settings->link_interval * G_USEC_PER_SEC / 2;

    return last_round_is_checking(server) && !deadline_passed(timer->due + patience);
}

bool
link_reading_step(struct link_reading_timer *timer)
{
    const struct server *server = timer->server;
    g_autoptr(json_t) round = last_round_get(server);

    if (!server->settings->link_watch || !json_is_true(json_at(round, "leader"))) {
        link_watch_forget(server->links);
        timer->due = 0;
        return link_watch_step(server->links, STEP_MS);
    }
    if (!timer->due) {
        timer->due = deadline_in(0);
    }
    if (deadline_passed(timer->due) && !awaits_check(timer)) {
        timer->due = deadline_in(server->settings->link_interval);
        link_watch_begin(server->links);
    }
    return link_watch_step(server->links, STEP_MS);
}

void *
link_reading_run(void *server)
{
    struct link_reading_timer timer = {.server = server};

    while (!server_is_stopping(server)) {
        if (!link_reading_step(&timer)) {
            clock_sleep((gint64)STEP_MS * 1000);
        }
    }
    return NULL;
}
