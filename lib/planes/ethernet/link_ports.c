#include "planes/ethernet/link_ports.h"

#include "model/ip.h"
#include "planes/ethernet/link_optics.h"
#include "planes/ethernet/live.h"
#include "planes/ethernet/vrf.h"
#include "util/text.h"

#define BUFFER_DROPS "Buffer Drops"

/* No count comes near this, and sums of a few cannot overflow. */
#define LARGEST_COUNT (G_MAXINT64 / 8)

static const char *const error_names[] = {"FCS Errors", "Symbol Errors"};

/* Negative for one that is absent or "n/a". */
static gint64
count_at(const json_t *root, const char *path)
{
    const json_t *count = json_at(root, path);

    return json_is_integer(count) ? MIN(json_integer_value(count), LARGEST_COUNT) : -1;
}

/* Negative if neither is known. */
static gint64
both(gint64 received, gint64 sent)
{
    return received < 0 && sent < 0 ? -1 : MAX(received, 0) + MAX(sent, 0);
}

bool
leaf_links_add_kernel(struct leaf_links *links, const char *output, GError **error)
{
    g_autoptr(kernel_t) kernel = kernel_new();
    g_autoptr(json_t) shown = json_from_text(output, NULL);
    json_t *entry = NULL;
    size_t i = 0;

    if (!kernel_add_links(kernel, output, "[]", "[]", error)) {
        return false;
    }
    links->totals = json_object();
    json_array_foreach (shown, i, entry) {
        const char *name = json_text_at(entry, "ifname");
        json_t *live = name ? json_object_get(links->interfaces, name) : NULL;

        if (json_is_object(live) && g_hash_table_contains(kernel->by_name, name)) {
            live_complete(live, g_hash_table_lookup(kernel->by_name, name));
            json_object_set(links->totals, name, json_object_get(entry, "stats64"));
        }
    }
    return true;
}

static bool
has_neighbour_in(json_t *neighbours, const char *subnet)
{
    g_auto(GStrv) parts = g_strsplit(subnet, "/", 2);
    struct ip_address own;
    struct ip_address other;
    const char *name = NULL;
    json_t *value = NULL;
    int length = 0;

    if (!ip_parse(parts[0], &own) || !text_to_int(parts[1], 1, own.bits, &length)) {
        return false;
    }
    json_object_foreach (neighbours, name, value) {
        if (ip_parse(name, &other) && other.bits == own.bits &&
            g_str_equal(ip_format(ip_network(own, length)).text,
                        ip_format(ip_network(other, length)).text)) {
            return true;
        }
    }
    return false;
}

bool
leaf_links_is_uplink(const struct leaf_links *links, const char *port)
{
    const struct tree *tree = links->tree;
    const char *paths[] = {tree->schema->port_address, tree->schema->port_address6};
    json_t *neighbours = json_at(tree_vrf(tree, "default"), "router/bgp/neighbor");
    const json_t *interface = tree_interface(tree, port);
    const char *subnet = NULL;
    json_t *value = NULL;

    if (!text_search("^swp\\d+(s\\d)?$", port) ||
        !g_str_equal(tree_vrf_of(tree, interface), "default")) {
        return false;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        json_object_foreach (json_at(interface, paths[i]), subnet, value) {
            if (has_neighbour_in(neighbours, subnet)) {
                return true;
            }
        }
    }
    return tree_lists(neighbours, port);
}

static gint64
count_errors(const json_t *totals)
{
    return both(count_at(totals, "rx/errors"), count_at(totals, "tx/errors"));
}

gint64
leaf_links_total(const struct leaf_links *links, const char *port)
{
    const json_t *totals = json_object_get(links->totals, port);

    return both(count_errors(totals), count_at(totals, "rx/dropped"));
}

static void
add_detail(json_t *details, const json_t *counters, const char *group, const char *name)
{
    const json_t *ethernet = json_object_get(counters, "eth");
    const json_t *pair =
        json_object_get(json_object_get(ethernet ? ethernet : counters, group), name);
    gint64 count = both(count_at(pair, "receive"), count_at(pair, "transmit"));

    if (count >= 0) {
        json_object_set_new(details, name, json_integer(count));
    }
}

json_t *
leaf_links_details(const json_t *counters)
{
    json_t *details = json_object();

    for (size_t i = 0; i < G_N_ELEMENTS(error_names); i++) {
        add_detail(details, counters, "errors", error_names[i]);
    }
    add_detail(details, counters, "drops", BUFFER_DROPS);
    return details;
}

static void
read_signal(struct link_sample *sample, const struct tree *tree, const json_t *live)
{
    const char *port = sample->switch_port;
    const json_t *interface = tree_interface(tree, port);
    const char *link = live_link(live);
    bool is_shut = g_strcmp0(live_admin_status(live), "down") == 0 ||
                   (!live_admin_status(live) && json_at(interface, "link/state/down"));

    if (!live) {
        sample->cause = g_strdup_printf(
            "the leaf has no port %s; check the wiring and the port's breakout", port);
    } else if (live_is_protodown(live)) {
        sample->signal = SIGNAL_HELD;
        sample->cause = live_explain_protodown(live, port);
    } else if (is_shut && g_str_equal(tree_vrf_of(tree, interface), PARKING_VRF)) {
        sample->signal = SIGNAL_PARKED;
    } else if (is_shut) {
        sample->signal = SIGNAL_SHUT;
        sample->cause = g_strdup_printf(
            "the port is shut, and not by onefabric; see 'nv show interface %s' on the leaf", port);
    } else if (!link || g_str_equal(link, "unknown")) {
        sample->cause = g_strdup_printf(
            "the leaf does not show the port's link; see 'nv show interface %s' there", port);
    } else {
        sample->signal = g_str_equal(link, "up") ? SIGNAL_UP : SIGNAL_NONE;
    }
}

/* Each loss of the link is two transitions, and a port that has never had a link counts one. */
static void
count_losses(struct link_sample *sample, const json_t *live, const json_t *totals)
{
    gint64 losses = count_at(live, "counters/link/carrier-down-count");
    gint64 transitions = count_at(totals, "tx/carrier_changes");

    if (losses >= 0) {
        link_sample_count(sample, LINK_FLAPS, "carrier-down-count", losses, 0);
    } else if (transitions >= 0) {
        link_sample_count(sample, LINK_FLAPS, "carrier transitions", (transitions + 1) / 2, 0);
    }
}

/* A healthy port has in-drops too, so of those only the buffer's count. */
static void
count_faults(struct link_sample *sample, const json_t *totals, const json_t *details)
{
    gint64 buffer_drops = count_at(details, BUFFER_DROPS);

    if (buffer_drops < 0 && count_at(totals, "rx/dropped") == 0) {
        buffer_drops = 0;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(error_names); i++) {
        link_sample_count(sample, LINK_ERRORS, error_names[i], count_at(details, error_names[i]),
                          0);
    }
    link_sample_count(sample, LINK_ERRORS, "in-errors and out-errors", count_errors(totals), 0);
    link_sample_count(sample, LINK_DROPS, BUFFER_DROPS, buffer_drops, 0);
    link_sample_count(sample, LINK_DROPS, "out-drops", count_at(totals, "tx/dropped"), 0);
    if (buffer_drops < 0) {
        sample->left_out = "drops of incoming packets";
    }
}

static char *
name_neighbour(const json_t *live)
{
    void *first = json_object_iter(json_at(live, "lldp/neighbor"));
    const char *port = json_text_at(json_object_iter_value(first), "port/name");

    /* lldpd on a plain Linux names a port by its MAC address. */
    if (text_matches("([[:xdigit:]]{2}:){5}[[:xdigit:]]{2}", port)) {
        port = json_text_at(json_object_iter_value(first), "port/description");
    }
    return first ? g_strdup_printf("%.60s %.30s", json_object_iter_key(first), port ? port : "?")
                 : NULL;
}

struct link_sample *
leaf_links_sample(const struct leaf_links *links, const char *key, const char *port, bool is_uplink,
                  const json_t *details)
{
    struct link_sample *sample = link_sample_new(key);
    const json_t *live = json_object_get(links->interfaces, port);
    const json_t *totals = json_object_get(links->totals, port);

    sample->is_uplink = is_uplink;
    sample->switch_port = g_strdup(port);
    sample->peer = is_uplink ? name_neighbour(live) : NULL;
    read_signal(sample, links->tree, live);
    count_losses(sample, live, totals);
    count_faults(sample, totals, details);
    link_optics_read(sample, links->modules, links->interfaces);
    if (count_errors(totals) < 0) {
        sample->gap = g_strconcat("its errors cannot be read: ",
                                  links->no_totals ? links->no_totals
                                                   : "'ip -statistics link show' lacks them there",
                                  NULL);
    }
    return sample;
}
