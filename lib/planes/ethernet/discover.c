/* The cabling as the leaves hear it by LLDP.  A tenant can send anything, so it is only a proposal.
 */
#include "model/interface.h"
#include "model/ip_link.h"
#include "planes/ethernet/roles.h"
#include "planes/ethernet/session.h"
#include "planes/ethernet/steps.h"
#include "util/each.h"
#include "util/parallel.h"
#include "util/text.h"

struct cable_end {
    const struct host *host;
    bool has_address;
    pci_address_t address;
};

struct leaf_survey {
    const char *leaf;
    json_t *rows;
};

static bool
same_machine(const char *a, const char *b)
{
    size_t length = a && b ? strcspn(a, ".") : 0;

    if (!length) {
        return false;
    }
    if (g_hostname_is_ip_address(a)) {
        return g_str_equal(a, b);
    }
    return length == strcspn(b, ".") && g_ascii_strncasecmp(a, b, length) == 0;
}

static struct cable_end
find_heard(const GPtrArray *hosts, json_t *neighbours)
{
    const char *name = NULL;
    json_t *neighbour = NULL;

    json_object_foreach (neighbours, name, neighbour) {
        FOR_EACH (struct host, host, hosts) {
            if (same_machine(host->name, name) || same_machine(host->reported.hostname, name)) {
                struct cable_end end = {host, false, 0};

                end.has_address =
                    interface_find(host, json_text_at(neighbour, "port/name"), &end.address) ||
                    interface_find(host, json_text_at(neighbour, "port/description"), &end.address);
                return end;
            }
        }
    }
    return (struct cable_end){0};
}

static struct cable_end
find_wired(const GPtrArray *hosts, const char *leaf, const char *port)
{
    FOR_EACH (struct host, host, hosts) {
        FOR_EACH (struct wire, wire, host->wires) {
            if (g_strcmp0(wire->switch_name, leaf) == 0 &&
                g_strcmp0(wire->switch_port, port) == 0) {
                return (struct cable_end){host, true, wire->address};
            }
        }
    }
    return (struct cable_end){0};
}

/* The NIC's address, if the port's first address is the leaf's end of a rail. */
static char *
peer_address(const struct tree *tree, const char *port)
{
    g_autoptr(json_t) addresses = tree_addresses(tree, tree_interface(tree, port));
    g_autofree char *usable_port = wiring_canonical_port(port);
    const char *own = json_object_iter_key(json_object_iter(addresses));
    struct ip_address nic;

    if (!usable_port || !own || !ip_link_find_nic(own, &nic)) {
        return NULL;
    }
    return g_strdup(ip_format(nic).text);
}

static json_t *
make_row(struct cable_end end, const char *nic_ip, const char *leaf, const char *port,
         const char *status, const char *detail)
{
    struct pci_text address = pci_format(end.address);

    return json_pack("{s:o, s:s?, s:o, s:s, s:o, s:s, s:o}", "host",
                     json_text(end.host ? end.host->name : NULL), "pci_address",
                     end.has_address ? address.text : NULL, "nic_ip", json_text(nic_ip), "leaf_ip",
                     leaf, "leaf_port", json_text(port), "status", status, "detail",
                     json_text(detail));
}

static void
judge_port(const struct leaf_survey *survey, const struct discovery *discovery,
           const struct tree *tree, const char *port, json_t *neighbours)
{
    struct cable_end heard = find_heard(discovery->hosts, neighbours);
    struct cable_end wired = find_wired(discovery->hosts, survey->leaf, port);
    struct cable_end end =
        heard.host && (heard.has_address || heard.host != wired.host) ? heard : wired;
    const struct wire *wire = end.has_address ? wiring_find(end.host->wires, end.address) : NULL;
    g_autofree char *nic_ip =
        wire ? g_strdup(wire_value(wire, "SPX_NIC_IP")) : peer_address(tree, port);
    g_autofree char *detail = NULL;
    const char *status = "miscabled";

    if (!end.host) {
        return;
    }
    if (!heard.host && json_object_size(neighbours)) {
        detail = g_strdup_printf("the port hears %.60s, which is no host",
                                 json_object_iter_key(json_object_iter(neighbours)));
    } else if (!heard.host) {
        status = "silent";
        detail = g_strdup(
            "nothing is heard: the port is down, or the NIC is passed through or sends no LLDP");
    } else if (wired.host && (wired.host != end.host || wired.address != end.address)) {
        detail = g_strdup_printf("the wiring has %s %s on this port", wired.host->name,
                                 pci_format(wired.address).text);
    } else if (!wired.host && wire) {
        detail =
            g_strdup_printf("the wiring has this NIC on %s %s", wire_spelling(wire, "SPX_LEAF_IP"),
                            wire_spelling(wire, "SPX_LEAF_PORT"));
    } else {
        status = wired.host ? "ok" : "new";
        detail = g_strdup(heard.has_address
                              ? NULL
                              : "the name of the host's interface does not tell its PCI address");
    }
    json_array_append_new(survey->rows, make_row(end, nic_ip, survey->leaf, port, status, detail));
}

static int
compare_ports(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

static bool
read_ports(const struct leaf_survey *survey, const struct discovery *discovery, GError **error)
{
    g_autoptr(leaf_session_t) session = NULL;
    g_autoptr(tree_t) tree = leaf_read_tree(discovery->settings, survey->leaf, &session, error);
    g_autoptr(GPtrArray) ports = g_ptr_array_new();
    const char *name = NULL;
    json_t *value = NULL;

    if (!tree) {
        return false;
    }
    json_object_foreach (json_at(tree->root, "interface"), name, value) {
        if (text_matches("swp\\d+(s\\d)?", name)) {
            g_ptr_array_add(ports, (char *)name);
        }
    }
    g_ptr_array_sort(ports, compare_ports);

    deadline_t deadline = deadline_in(discovery->settings->leaf_timeout);
    g_autoptr(json_t) all = leaf_session_read_ports(session, ports, NULL, deadline, error);

    if (!all) {
        return false;
    }
    FOR_EACH (char, port, ports) {
        const json_t *live = json_object_get(all, port);

        if (live) {
            judge_port(survey, discovery, tree, port, json_at(live, "lldp/neighbor"));
        }
    }
    return true;
}

static void
listen_at(void *item, void *context)
{
    const struct leaf_survey *survey = item;
    const struct discovery *discovery = context;
    g_autoptr(GError) error = NULL;

    if (!read_ports(survey, discovery, &error)) {
        json_array_append_new(survey->rows, make_row((struct cable_end){0}, NULL, survey->leaf,
                                                     NULL, "unknown", error->message));
    }
}

bool
ethernet_can_discover(const struct discovery *discovery)
{
    return discovery->switches->len > 0;
}

json_t *
ethernet_discover(const struct discovery *discovery, GPtrArray *columns)
{
    static const char *const own_columns[] = {"host",      "pci_address", "nic_ip", "leaf_ip",
                                              "leaf_port", "status",      "detail"};
    g_autoptr(GPtrArray) surveys = g_ptr_array_new_with_free_func(g_free);
    json_t *rows = json_array();

    for (size_t i = 0; i < G_N_ELEMENTS(own_columns); i++) {
        g_ptr_array_add(columns, (char *)own_columns[i]);
    }
    FOR_EACH (char, leaf, discovery->switches) {
        g_ptr_array_add(surveys, g_memdup2(&(struct leaf_survey){leaf, json_array()},
                                           sizeof(struct leaf_survey)));
    }
    parallel_each(surveys, PARALLEL_CONNECTIONS, listen_at, (void *)discovery);
    FOR_EACH (struct leaf_survey, survey, surveys) {
        json_array_extend(rows, survey->rows);
        json_decref(survey->rows);
    }
    return rows;
}

bool
ethernet_read_nic_addresses(const struct settings *settings, const GPtrArray *leaves,
                            json_t *addresses, GError **error)
{
    g_autoptr(GPtrArray) trees = leaves_read_trees(settings, leaves, error);
    const char *port = NULL;
    json_t *value = NULL;

    for (guint i = 0; trees && i < trees->len; i++) {
        const struct tree *tree = trees->pdata[i];

        json_object_foreach (json_at(tree->root, "interface"), port, value) {
            g_autofree char *key = wiring_port_key(leaves->pdata[i], port);
            g_autofree char *address = peer_address(tree, port);

            json_object_set_new(addresses, key, json_text(address));
        }
    }
    return trees != NULL;
}
