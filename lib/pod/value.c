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

    return ip_parse(parts[0], address) && text_to_int(parts[1], 8, address->bits, length);
}

static bool
overlaps(struct ip_address address, int length, const char *prefix, int prefix_length)
{
    struct ip_address other;
    int shared = MIN(length, prefix_length);

    return ip_parse(prefix, &other) && other.bits == address.bits &&
           memcmp(ip_network(address, shared).bytes, ip_network(other, shared).bytes,
                  sizeof other.bytes) == 0;
}

bool
pod_check_routable(const char *key, struct ip_address address, int length, GError **error)
{
    static const struct {
        const char *prefix;
        int length;
        const char *kind;
    } unusable[] = {
        {"0.0.0.0", 8, "reserved"},        {"127.0.0.0", 8, "host-local"},
        {"169.254.0.0", 16, "link-local"}, {"224.0.0.0", 4, "multicast"},
        {"240.0.0.0", 4, "reserved"},      {"fe80::", 10, "link-local"},
        {"ff00::", 8, "multicast"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(unusable); i++) {
        if (overlaps(address, length, unusable[i].prefix, unusable[i].length)) {
            return fail(error, ERROR_USAGE,
                        "%s has %s addresses, of %s/%d, which are not routed; choose others", key,
                        unusable[i].kind, unusable[i].prefix, unusable[i].length);
        }
    }
    if (address.bits == 128 && !overlaps(address, length, "2000::", 3) &&
        !overlaps(address, length, "fc00::", 7)) {
        return fail(error, ERROR_USAGE,
                    "%s has reserved addresses; choose a range within fc00::/7 or 2000::/3", key);
    }
    return true;
}
