#include "one/endpoint.h"

#include "one/pool.h"
#include "util/text.h"

#define DEFAULT_PORT 2633
#define PROBE_SECONDS 5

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

static char *
in_url(const char *address)
{
    return g_strdup_printf(strchr(address, ':') ? "[%s]" : "%s", address);
}

char *
endpoint_of_oned(const char *oned_conf)
{
    g_autofree char *address = find_setting(oned_conf, "LISTEN_ADDRESS");
    g_autofree char *number = find_setting(oned_conf, "PORT");
    bool everywhere = !address || text_matches("[0.:]*", address);
    g_autofree char *host = in_url(everywhere ? "localhost" : address);
    int port = DEFAULT_PORT;

    text_to_int(number, 1, G_MAXUINT16, &port);
    return g_strdup_printf("http://%s:%d/RPC2", host, port);
}

/* The zone's id and its hosts, or NULL. */
static char *
describe_zone(struct one *one)
{
    g_autoptr(xmlDoc) config =
        one_call_xml(one, NULL, "OPENNEBULA_CONFIGURATION", "one.system.config", "");
    g_autoptr(xmlDoc) hosts = config ? pool_read(one, ONE_HOST, NULL) : NULL;
    g_autoptr(GString) text = g_string_new(NULL);

    g_string_printf(text, "%d", xml_int(xmlDocGetRootElement(config), "FEDERATION/ZONE_ID", 0));
    XML_FOR_EACH (host, xmlDocGetRootElement(hosts), "HOST") {
        g_autofree char *name = xml_text(host, "NAME");

        g_string_append_printf(text, " %d=%s", xml_int(host, "ID", -1), name ? name : "");
    }
    return hosts ? g_strdup(text->str) : NULL;
}

static void *
ask_whether_chosen_is_own(void *pointer)
{
    struct one *one = pointer;
    g_autoptr(one_t) chosen = one_chosen_endpoint(one) ? one_open(PROBE_SECONDS, NULL) : NULL;

    if (!chosen) {
        return NULL;
    }
    one_set_endpoint(chosen, one_chosen_endpoint(one));

    g_autofree char *theirs = describe_zone(chosen);
    g_autofree char *ours = theirs ? describe_zone(one) : NULL;

    return GINT_TO_POINTER(ours && g_str_equal(ours, theirs));
}

char *
one_endpoint_for_others(struct one *one, const char *own_address)
{
    /* Setup asks for each host. */
    static GOnce chosen_is_own = G_ONCE_INIT;
    const char *endpoint = g_once(&chosen_is_own, ask_whether_chosen_is_own, one)
                               ? one_chosen_endpoint(one)
                               : one_endpoint(one);
    g_autoptr(GRegex) loopback =
        g_regex_new("(?<=://)(localhost|127[\\d.]+|\\[::1\\])(?=[:/])", 0, 0, NULL);
    g_autofree char *host = in_url(own_address);

    return g_regex_replace_literal(loopback, endpoint, -1, 0, host, 0, NULL);
}
