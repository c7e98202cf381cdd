#include "pod/value.h"

#include "util/text.h"

bool
pod_is_given(const char *text)
{
    return text && *text;
}

const char *
pod_text_or(const char *text, const char *fallback)
{
    return pod_is_given(text) ? text : fallback;
}

bool
pod_read_number(const char *key, const char *text, int min, int max, int *number, GError **error)
{
    if (pod_is_given(text) && !text_to_int(text, min, max, number)) {
        return fail(error, ERROR_USAGE, "%s is '%.40s'; write a whole number from %d to %d", key,
                    text, min, max);
    }
    return true;
}

bool
pod_read_choice(const char *key, const char *text, const char *words, int *index, GError **error)
{
    g_auto(GStrv) choices = g_strsplit(words, "|", -1);

    if (!pod_is_given(text)) {
        return true;
    }
    for (int i = 0; choices[i]; i++) {
        if (g_ascii_strcasecmp(choices[i], text) == 0) {
            *index = i;
            return true;
        }
    }
    return fail(error, ERROR_USAGE, "%s is '%.40s'; write one of %s", key, text, words);
}

bool
pod_parse_prefix(const char *text, struct ip_address *address, int *length)
{
    g_auto(GStrv) parts = g_strsplit(text, "/", 2);

    return ip_parse(parts[0], address) && ip_is_unicast(*address) &&
           text_to_int(parts[1], 8, address->bits, length);
}
