#include "util/parallel.h"

#include "util/each.h"

struct queue {
    GPtrArray *items;
    GFunc work;
    void *context;
    int next;
};

static void *
drain(void *pointer)
{
    struct queue *queue = pointer;

    for (guint i = 0; (i = (guint)g_atomic_int_add(&queue->next, 1)) < queue->items->len;) {
        queue->work(queue->items->pdata[i], queue->context);
    }
    return NULL;
}

/* Not GThreadPool: its threads outlive the pool, and race with OpenSSL's clean-up at exit. */
void
parallel_each(GPtrArray *items, int threads, GFunc work, void *context)
{
    struct queue queue = {items, work, context, 0};
    g_autoptr(GPtrArray) helpers = g_ptr_array_new();

    for (int i = 1; i < MIN(threads, (int)items->len); i++) {
        g_ptr_array_add(helpers, g_thread_new(NULL, drain, &queue));
    }
    drain(&queue);
    FOR_EACH (GThread, helper, helpers) {
        g_thread_join(helper);
    }
}
