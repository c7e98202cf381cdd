#include "jobs/names.h"

#include "one/objects.h"

/* The names of one kind of object, which are read when the first is needed. */
struct name_cache {
    const struct job_context *context;
    enum one_kind kind;
    bool was_read;
    GHashTable *names;
};
typedef struct name_cache name_cache_t;

static void
name_cache_clear(struct name_cache *cache)
{
    g_clear_pointer(&cache->names, g_hash_table_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(name_cache_t, name_cache_clear)

static char *
look_up(struct name_cache *cache, int id)
{
    if (!cache->was_read && cache->context->format == JOB_FORMAT_TEXT) {
        cache->names = one_read_names(cache->context->one, cache->kind, NULL);
        cache->was_read = true;
    }

    const char *name = cache->names ? g_hash_table_lookup(cache->names, GINT_TO_POINTER(id)) : NULL;

    return name ? g_strdup(name) : g_strdup_printf("%d", id);
}

char *
names_of_object(const struct job_context *context, enum one_kind kind, int id)
{
    g_auto(name_cache_t) cache = {.context = context, .kind = kind};

    return look_up(&cache, id);
}

char *
names_of_owner(const struct job_context *context, int uid, int gid)
{
    g_autofree char *name =
        names_of_object(context, uid >= 0 ? ONE_USER : ONE_GROUP, MAX(uid, gid));

    return g_strconcat(uid >= 0 ? "user " : "group ", name, NULL);
}

/* If the row has an id in 'id_key', and a value in 'key', that becomes 'prefix' and the name. */
static void
put_name(json_t *row, const char *key, const char *prefix, const char *id_key,
         struct name_cache *cache)
{
    int id = json_int_at(row, id_key, -1);
    const json_t *value = json_at(row, key);

    if (id >= 0 && value && !json_is_null(value)) {
        g_autofree char *name = look_up(cache, id);
        g_autofree char *text = g_strconcat(prefix, name, NULL);

        json_object_set_new(row, key, json_text(text));
    }
}

void
names_put_in_rows(const struct job_context *context, json_t **rows)
{
    if (context->format != JOB_FORMAT_TEXT) {
        return;
    }

    g_auto(name_cache_t) users = {.context = context, .kind = ONE_USER};
    g_auto(name_cache_t) groups = {.context = context, .kind = ONE_GROUP};
    g_auto(name_cache_t) vnets = {.context = context, .kind = ONE_VNET};
    g_auto(name_cache_t) hosts = {.context = context, .kind = ONE_HOST};
    g_autoptr(json_t) with_ids = *rows;
    size_t index = 0;
    json_t *row = NULL;

    *rows = json_deep_copy(with_ids);
    json_array_foreach (*rows, index, row) {
        put_name(row, "owner", "group ", "group", &groups);
        put_name(row, "owner", "user ", "user", &users);
        put_name(row, "user", "", "user", &users);
        put_name(row, "group", "", "group", &groups);
        put_name(row, "vnet", "", "vnet", &vnets);
        put_name(row, "place", "host ", "host_id", &hosts);
    }
}
