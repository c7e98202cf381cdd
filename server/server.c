#include "server.h"

#include "audit/query.h"
#include "util/clock.h"

json_t *
server_now(void)
{
    g_autoptr(GDateTime) now = clock_date();
    g_autofree char *text = audit_format_time(now);

    return json_string(text);
}

char *
server_actor(const char *name)
{
    return g_strdup_printf("%s@%s", name, g_get_host_name());
}

json_t *
find_by(const json_t *array, const char *key, const char *text)
{
    for (size_t i = 0; text && i < json_array_size(array); i++) {
        if (g_strcmp0(json_text_at(json_array_get(array, i), key), text) == 0) {
            return json_array_get(array, i);
        }
    }
    return NULL;
}

json_t *
excerpt(const json_t *whole, const char *const *keys)
{
    json_t *part = json_object();

    for (; *keys; keys++) {
        json_t *value = json_at(whole, *keys);

        json_object_set(part, *keys, value ? value : json_null());
    }
    return part;
}
