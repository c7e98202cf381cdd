/* Readers share one answer, so that the load on oned and the devices does not grow with them. */
#pragma once

#include "util/json.h"

typedef json_t *cache_fn(const void *context, GError **error);

/* What 'compute' gave for this key in the last two seconds or is about to give, be it an error;
 * else it is called.  The value is shared, so it must not be changed. */
json_t *cache_get(const char *key, cache_fn *compute, const void *context, GError **error);

/* After a change: no later reader gets an earlier answer. */
void cache_flush(void);

/* Lets only so many threads in at once. */
struct turnstile {
    int places;
    GMutex mutex;
    GCond freed;
};

bool turnstile_enter(struct turnstile *turnstile, int seconds, GError **error);
void turnstile_leave(struct turnstile *turnstile);
