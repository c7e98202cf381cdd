#include "one/endpoint.h"

#include "util/text.h"

#define DEFAULT_PORT 2633

#define COMMENT "#[^\\n]*+"
#define QUOTED "\"(?:[^\"\\\\]++|\\\\.)*+\""
#define VECTOR "\\[(?:" COMMENT "|" QUOTED "|[^]#\"]++)*+\\]"

/* Comments and vectors are matched whole, since the database's vector has a PORT too. */
static char *
find_setting(const char *oned_conf, const char *name)
{
    g_autoptr(GRegex) regex =
        g_regex_new(COMMENT "|(\\w++)\\s*+=\\s*+(" VECTOR "|" QUOTED "|[^\\s#]++)",
                    G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;

    for (g_regex_match(regex, oned_conf, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *key = g_match_info_fetch(match, 1);

        if (key && g_ascii_strcasecmp(key, name) == 0) {
            return g_strstrip(g_strdelimit(g_match_info_fetch(match, 2), "\"", ' '));
        }
    }
    return NULL;
}

char *
endpoint_host(const char *address)
{
    return g_strdup_printf(strchr(address, ':') ? "[%s]" : "%s", address);
}

char *
endpoint_of_oned(const char *oned_conf)
{
    g_autofree char *address = find_setting(oned_conf, "LISTEN_ADDRESS");
    g_autofree char *number = find_setting(oned_conf, "PORT");
    bool everywhere = !address || text_matches("[0.:]*", address);
    g_autofree char *host = endpoint_host(everywhere ? "localhost" : address);
    int port = DEFAULT_PORT;

    text_to_int(number, 1, G_MAXUINT16, &port);
    return g_strdup_printf("http://%s:%d/RPC2", host, port);
}
