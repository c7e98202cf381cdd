#include "planes/ethernet/pace.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "planes/ethernet/settings.h"
#include "util/clock.h"
#include "util/location.h"

#define MINUTE (60 * (gint64)G_USEC_PER_SEC)

gint64
pace_reserve(gint64 *state, gint64 now, int per_minute)
{
    int burst = per_minute / 2;
    gint64 interval = MINUTE / MAX(1, per_minute - burst - 1) + 1;
    /* Nobody waits that long, so the clock was set back. */
    gint64 due = *state > now + 90 * MINUTE ? now : MAX(*state, now);

    *state = due + interval;
    return MAX(now, due - MAX(0, burst - 1) * interval);
}

static int
open_budget(const char *leaf)
{
    g_autofree char *directory = location_expand(FRONTEND_STATE_DIR "/logins");
    g_autofree char *path = g_build_filename(directory, leaf, NULL);

    if (g_mkdir_with_parents(directory, 0755) != 0) {
        return -1;
    }
    return open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0640);
}

/* Without its file, the leaf's own limit is all that there is. */
bool
pace_login(const struct settings *settings, const char *leaf, deadline_t deadline, GError **error)
{
    int fd = open_budget(leaf);
    deadline_t lock_deadline = deadline_within(deadline, 1);
    gint64 state = 0;

    if (fd < 0) {
        return true;
    }
    while (flock(fd, LOCK_EX | LOCK_NB) != 0 && deadline_pause(lock_deadline, 1)) {
    }

    gint64 now = clock_real();
    G_GNUC_UNUSED ssize_t bytes_read = pread(fd, &state, sizeof state, 0);
    gint64 wait =
        pace_reserve(&state, now, ethernet_config(settings)->leaf_logins_per_minute) - now;

    if (wait / 1000 >= deadline_ms_left(deadline)) {
        close(fd);
        return fail(
            error, ERROR_UNKNOWN,
            "too many logins are waiting for it; try again, or raise its firewall's limit and leaf_logins_per_minute");
    }

    G_GNUC_UNUSED ssize_t bytes_written = pwrite(fd, &state, sizeof state, 0);

    close(fd);
    clock_sleep(wait);
    return true;
}
