#include "util/parallel.h"

#include "util/each.h"

void
parallel_each(GPtrArray *items, int threads, GFunc work, void *context)
{
    if (items->len < 2) {
        g_ptr_array_foreach(items, work, context);
        return;
    }

    GThreadPool *pool = g_thread_pool_new(work, context, MIN(threads, (int)items->len), TRUE, NULL);

    FOR_EACH (void, item, items) {
        g_thread_pool_push(pool, item, NULL);
    }
    g_thread_pool_free(pool, FALSE, TRUE);
}
