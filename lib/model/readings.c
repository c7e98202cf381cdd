#include "model/readings.h"

struct readings {
    GMutex mutex;
    GHashTable *by_name;
    guint version;
};

static void
reading_clear(void *pointer)
{
    const struct reading *reading = pointer;

    if (reading->value) {
        reading->free_value(reading->value);
    }
}

void
reading_release(struct reading *reading)
{
    g_atomic_rc_box_release_full(reading, reading_clear);
}

struct readings *
readings_new(void)
{
    struct readings *readings = g_atomic_rc_box_new0(struct readings);

    g_mutex_init(&readings->mutex);
    readings->by_name =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)reading_release);
    return readings;
}

static void
copy_into(void *name, void *reading, void *table)
{
    g_hash_table_insert(table, g_strdup(name), g_atomic_rc_box_acquire(reading));
}

struct readings *
readings_copy(struct readings *readings)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&readings->mutex);
    struct readings *copy = readings_new();

    g_hash_table_foreach(readings->by_name, copy_into, copy->by_name);
    copy->version = readings->version;
    return copy;
}

static void
readings_clear(void *pointer)
{
    struct readings *readings = pointer;

    g_hash_table_unref(readings->by_name);
    g_mutex_clear(&readings->mutex);
}

void
readings_release(struct readings *readings)
{
    g_atomic_rc_box_release_full(readings, readings_clear);
}

void
readings_put(struct readings *readings, struct reading reading, const char *name_format, ...)
{
    va_list arguments;

    va_start(arguments, name_format);
    g_autofree char *name = g_strdup_vprintf(name_format, arguments);
    va_end(arguments);

    g_autoptr(reading_t) fresh = g_atomic_rc_box_dup(sizeof reading, &reading);
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&readings->mutex);
    const struct reading *former = g_hash_table_lookup(readings->by_name, name);

    if (!former || former->taken <= reading.taken) {
        g_hash_table_insert(readings->by_name, g_steal_pointer(&name), g_steal_pointer(&fresh));
        readings->version++;
    }
}

struct reading *
readings_get(struct readings *readings, const char *name_format, ...)
{
    va_list arguments;

    va_start(arguments, name_format);
    g_autofree char *name = g_strdup_vprintf(name_format, arguments);
    va_end(arguments);

    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&readings->mutex);
    struct reading *reading = g_hash_table_lookup(readings->by_name, name);

    return reading ? g_atomic_rc_box_acquire(reading) : NULL;
}

guint
readings_version(struct readings *readings)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&readings->mutex);

    return readings->version;
}
