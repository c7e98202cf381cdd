#include "cache.h"

#include "util/deadline.h"

#define KEPT_SECONDS 2

struct entry {
    deadline_t expires; /* 0 while it is computed. */
    json_t *value;
    GError *error;
};

static GMutex mutex;
static GCond computed;
static GHashTable *entries;

static void
entry_clear(void *pointer)
{
    struct entry *entry = pointer;

    json_decref(entry->value);
    g_clear_error(&entry->error);
}

static void
entry_release(void *entry)
{
    g_rc_box_release_full(entry, entry_clear);
}

static gboolean
has_expired(void *key G_GNUC_UNUSED, void *pointer, void *unused G_GNUC_UNUSED)
{
    const struct entry *entry = pointer;

    return entry->expires && deadline_passed(entry->expires);
}

json_t *
cache_get(const char *key, cache_fn *compute, const void *context, GError **error)
{
    g_mutex_lock(&mutex);
    entries =
        entries ? entries : g_hash_table_new_full(g_str_hash, g_str_equal, g_free, entry_release);
    g_hash_table_foreach_remove(entries, has_expired, NULL);

    struct entry *entry = g_hash_table_lookup(entries, key);

    if (entry) {
        g_rc_box_acquire(entry);
    } else {
        entry = g_rc_box_new0(struct entry);
        g_hash_table_insert(entries, g_strdup(key), g_rc_box_acquire(entry));
        g_mutex_unlock(&mutex);
        entry->value = compute(context, &entry->error);
        g_mutex_lock(&mutex);
        entry->expires = deadline_in(KEPT_SECONDS);
        g_cond_broadcast(&computed);
    }
    /* The deadlines of 'compute' bound this. */
    while (!entry->expires) {
        g_cond_wait(&computed, &mutex);
    }

    json_t *value = json_incref(entry->value);

    if (!value) {
        g_propagate_error(error, g_error_copy(entry->error));
    }
    entry_release(entry);
    g_mutex_unlock(&mutex);
    return value;
}

void
cache_flush(void)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mutex);

    g_clear_pointer(&entries, g_hash_table_unref);
}

bool
turnstile_enter(struct turnstile *turnstile, int seconds, GError **error)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&turnstile->mutex);
    deadline_t deadline = deadline_in(seconds);

    while (!turnstile->places) {
        if (!g_cond_wait_until(&turnstile->freed, &turnstile->mutex, deadline)) {
            return fail(error, ERROR_RETRY, "too many such requests are under way; try again");
        }
    }
    turnstile->places--;
    return true;
}

void
turnstile_leave(struct turnstile *turnstile)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&turnstile->mutex);

    turnstile->places++;
    g_cond_broadcast(&turnstile->freed);
}
