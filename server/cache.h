/* Readers share one answer, so that the load on oned and the devices does not grow with them. */
#pragma once

#include "util/json.h"

typedef json_t *cache_fn(const void *context, GError **error);

struct cache *cache_new(void);
void cache_free(struct cache *cache);

/* What 'compute' gave for this key in the last two seconds or is about to give, be it an error;
 * else it is called.  The value is shared, so it must not be changed. */
json_t *cache_get(struct cache *cache, const char *key, cache_fn *compute, const void *context,
                  GError **error);

/* The same for a value that is not JSON, and whose references are counted. */
struct cached_type {
    void *(*acquire)(void *value);
    void (*release)(void *value);
};
typedef void *cache_object_fn(const void *context, GError **error);

void *cache_get_object(struct cache *cache, const char *key, const struct cached_type *type,
                       cache_object_fn *compute, const void *context, GError **error);

/* After a change: no later reader gets an earlier answer. */
void cache_flush(struct cache *cache);
