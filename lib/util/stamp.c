#include "util/stamp.h"

#include "util/clock.h"
#include "util/file.h"

#define STEP_SECONDS 60

static void *
read_boot_id(void *unused G_GNUC_UNUSED)
{
    char *id = file_read_text("/proc/sys/kernel/random/boot_id", NULL);

    return id ? g_strstrip(id) : NULL;
}

/* NULL if the kernel does not tell. */
static const char *
boot_id(void)
{
    static GOnce once = G_ONCE_INIT;

    return g_once(&once, read_boot_id, NULL);
}

static gint64
monotonic_seconds(void)
{
    return clock_monotonic() / G_USEC_PER_SEC;
}

void
stamp_set(json_t *record, const char *key)
{
    json_int_t now = clock_seconds();

    if (key) {
        json_object_set_new(record, key, json_integer(now));
    }
    json_object_set_new(record, "clock",
                        json_pack("{s:I, s:I, s:s?}", "real", now, "monotonic",
                                  (json_int_t)monotonic_seconds(), "boot", boot_id()));
}

static bool
is_of_this_boot(const json_t *record)
{
    return boot_id() && g_strcmp0(json_text_at(record, "clock/boot"), boot_id()) == 0;
}

static gint64
monotonic_age(const json_t *record)
{
    return monotonic_seconds() - json_integer_value(json_at(record, "clock/monotonic"));
}

int
stamp_age(const json_t *record, const char *key)
{
    json_int_t time = json_integer_value(json_at(record, key));
    gint64 age = clock_seconds() - time;

    if (!time) {
        return STAMP_VERY_OLD;
    }
    /* An earlier release changes the time and leaves the stamp. */
    if (is_of_this_boot(record) && json_integer_value(json_at(record, "clock/real")) == time) {
        age = monotonic_age(record);
    }
    return age >= 0 && age < STAMP_VERY_OLD ? (int)age : STAMP_VERY_OLD;
}

bool
stamp_shows_clock_step(const json_t *record)
{
    gint64 real_age = clock_seconds() - json_integer_value(json_at(record, "clock/real"));

    return is_of_this_boot(record) && ABS(real_age - monotonic_age(record)) > STEP_SECONDS;
}
