/* The endpoint that the hosts are given. */
#include "one/endpoint.h"
#include "one/pool.h"

#define PROBE_SECONDS 5

/* The zone's id and its hosts, or NULL. */
static char *
describe_zone(struct one *one)
{
    g_autoptr(xmlDoc) config =
        one_call_xml(one, NULL, "OPENNEBULA_CONFIGURATION", "one.system.config", "");

    if (!config) {
        return NULL;
    }

    g_autoptr(xmlDoc) hosts = pool_read(one, ONE_HOST, NULL);

    if (!hosts) {
        return NULL;
    }

    GString *text = g_string_new(NULL);

    g_string_printf(text, "%d", xml_int(xmlDocGetRootElement(config), "FEDERATION/ZONE_ID", 0));
    XML_FOR_EACH (host, xmlDocGetRootElement(hosts), "HOST") {
        g_autofree char *name = xml_text(host, "NAME");

        g_string_append_printf(text, " %d=%s", xml_int(host, "ID", -1), name ? name : "");
    }
    return g_string_free(text, FALSE);
}

static void *
ask_whether_chosen_is_own(void *pointer)
{
    struct one *one = pointer;

    if (!one_chosen_endpoint(one)) {
        return NULL;
    }

    g_autoptr(one_t) chosen = one_open(PROBE_SECONDS, NULL);

    if (!chosen) {
        return NULL;
    }
    one_set_endpoint(chosen, one_chosen_endpoint(one));

    g_autofree char *theirs = describe_zone(chosen);

    if (!theirs) {
        return NULL;
    }

    g_autofree char *ours = describe_zone(one);

    return GINT_TO_POINTER(g_strcmp0(ours, theirs) == 0);
}

char *
one_endpoint_for_others(struct one *one, const char *own_address)
{
    /* Setup asks for each host. */
    static GOnce chosen_is_own = G_ONCE_INIT;
    bool use_chosen = g_once(&chosen_is_own, ask_whether_chosen_is_own, one) != NULL;
    const char *endpoint = use_chosen ? one_chosen_endpoint(one) : one_endpoint(one);
    g_autoptr(GRegex) loopback =
        g_regex_new("(?<=://)(localhost|127[\\d.]+|\\[::1\\])(?=[:/])", 0, 0, NULL);
    g_autofree char *host = endpoint_host(own_address);

    return g_regex_replace_literal(loopback, endpoint, -1, 0, host, 0, NULL);
}
