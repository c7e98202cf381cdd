#include "util/lease.h"

#include <glib.h>

struct renewal {
    void (*renew)(void *);
    void *context;
    GAsyncQueue *stop;
    GThread *thread;
};

static void *
renew_until_stopped(void *pointer)
{
    const struct renewal *renewal = pointer;

    while (
        !g_async_queue_timeout_pop(renewal->stop, (guint64)LEASE_RENEW_SECONDS * G_USEC_PER_SEC)) {
        renewal->renew(renewal->context);
    }
    return NULL;
}

struct renewal *
renewal_start(void (*renew)(void *), void *context)
{
    struct renewal *renewal = g_new(struct renewal, 1);

    *renewal = (struct renewal){renew, context, g_async_queue_new(), NULL};
    renewal->thread = g_thread_new("renewal", renew_until_stopped, renewal);
    return renewal;
}

void
renewal_stop(struct renewal *renewal)
{
    g_async_queue_push(renewal->stop, renewal);
    g_thread_join(renewal->thread);
    g_async_queue_unref(renewal->stop);
    g_free(renewal);
}
