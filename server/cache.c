#include "cache.h"

#include "util/deadline.h"

#define KEPT_SECONDS 2

struct cache {
    GMutex mutex;
    GCond computed;
    GHashTable *entries;
};

struct cache_entry {
    deadline_t expires; /* 0 while it is computed. */
    const struct cached_type *type;
    void *value;
    GError *error;
};

static void
entry_clear(void *pointer)
{
    struct cache_entry *entry = pointer;

    if (entry->value) {
        entry->type->release(entry->value);
    }
    g_clear_error(&entry->error);
}

static void
entry_release(void *entry)
{
    g_rc_box_release_full(entry, entry_clear);
}

struct cache *
cache_new(void)
{
    struct cache *cache = g_new0(struct cache, 1);

    g_mutex_init(&cache->mutex);
    g_cond_init(&cache->computed);
    cache->entries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, entry_release);
    return cache;
}

void
cache_free(struct cache *cache)
{
    g_hash_table_unref(cache->entries);
    g_mutex_clear(&cache->mutex);
    g_cond_clear(&cache->computed);
    g_free(cache);
}

static gboolean
has_expired(void *key G_GNUC_UNUSED, void *pointer, void *unused G_GNUC_UNUSED)
{
    const struct cache_entry *entry = pointer;

    return entry->expires && deadline_passed(entry->expires);
}

void *
cache_get_object(struct cache *cache, const char *key, const struct cached_type *type,
                 cache_object_fn *compute, const void *context, GError **error)
{
    g_mutex_lock(&cache->mutex);
    g_hash_table_foreach_remove(cache->entries, has_expired, NULL);

    struct cache_entry *entry = g_hash_table_lookup(cache->entries, key);

    if (entry) {
        g_rc_box_acquire(entry);
    } else {
        entry = g_rc_box_new0(struct cache_entry);
        entry->type = type;
        g_hash_table_insert(cache->entries, g_strdup(key), g_rc_box_acquire(entry));
        g_mutex_unlock(&cache->mutex);
        entry->value = compute(context, &entry->error);
        g_mutex_lock(&cache->mutex);
        entry->expires = deadline_in(KEPT_SECONDS);
        g_cond_broadcast(&cache->computed);
    }
    /* The deadlines of 'compute' bound this. */
    while (!entry->expires) {
        g_cond_wait(&cache->computed, &cache->mutex);
    }

    void *value = NULL;

    if (entry->value) {
        value = type->acquire(entry->value);
    } else {
        g_propagate_error(error, g_error_copy(entry->error));
    }
    entry_release(entry);
    g_mutex_unlock(&cache->mutex);
    return value;
}

struct json_computation {
    cache_fn *compute;
    const void *context;
};

static void *
compute_json(const void *pointer, GError **error)
{
    const struct json_computation *computation = pointer;

    return computation->compute(computation->context, error);
}

static void *
acquire_json(void *value)
{
    return json_incref(value);
}

static void
release_json(void *value)
{
    json_decref(value);
}

json_t *
cache_get(struct cache *cache, const char *key, cache_fn *compute, const void *context,
          GError **error)
{
    static const struct cached_type type = {acquire_json, release_json};

    return cache_get_object(cache, key, &type, compute_json,
                            &(struct json_computation){compute, context}, error);
}

void
cache_flush(struct cache *cache)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cache->mutex);

    g_hash_table_remove_all(cache->entries);
}
