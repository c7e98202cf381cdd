#include "limit.h"

struct thread_limit {
    int places;
    GMutex mutex;
    GCond freed;
};

struct thread_limit *
limit_new(int places)
{
    struct thread_limit *limit = g_new0(struct thread_limit, 1);

    limit->places = places;
    g_mutex_init(&limit->mutex);
    g_cond_init(&limit->freed);
    return limit;
}

void
limit_free(struct thread_limit *limit)
{
    g_mutex_clear(&limit->mutex);
    g_cond_clear(&limit->freed);
    g_free(limit);
}

bool
limit_acquire(struct thread_limit *limit, int seconds, GError **error)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&limit->mutex);
    /* A condition variable knows only GLib's clock. */
    gint64 until = g_get_monotonic_time() + (gint64)seconds * G_USEC_PER_SEC;

    while (!limit->places) {
        if (!g_cond_wait_until(&limit->freed, &limit->mutex, until)) {
            return fail(error, ERROR_RETRY, "too many such requests are under way; try again");
        }
    }
    limit->places--;
    return true;
}

void
limit_release(struct thread_limit *limit)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&limit->mutex);

    limit->places++;
    g_cond_broadcast(&limit->freed);
}
