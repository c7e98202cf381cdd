/* The hosts' InfiniBand ports, from their sysfs and the fabric's live inventory. */
#include "planes/infiniband/link.h"
#include "planes/infiniband/roles.h"
#include "planes/infiniband/settings.h"
#include "planes/infiniband/steps.h"
#include "util/each.h"
#include "util/machine.h"
#include "util/parallel.h"

/* A port's GUID is the lower half of its first GID.  One that is bound to vfio-pci has none here.
 */
#define LIST_PORTS                                                                                 \
    "for p in /sys/bus/pci/devices/*/infiniband/*/ports/1; do d=${p%/infiniband/*}; if [ ! -e \"$d/physfn\" ] && grep -qs InfiniBand \"$p/link_layer\"; then echo \"${d##*/} $(cut -d: -f5- \"$p/gids/0\")\"; fi; done"

struct host_survey {
    const struct host *host;
    GHashTable *inventory;
    json_t *rows;
};

static void
add_row(json_t *rows, const struct host *host, const struct wire *wire, const char *peer,
        const char *status, const char *detail)
{
    json_array_append_new(
        rows,
        json_pack("{s:o, s:o, s:o, s:o, s:s, s:o}", "host", json_text(host ? host->name : NULL),
                  "pci_address", json_text(wire ? pci_format(wire->address).text : NULL), "guid",
                  json_text(wire ? wire_spelling(wire, "GUID") : NULL), "peer", json_text(peer),
                  "status", status, "detail", json_text(detail)));
}

static bool
has_moved(const struct wire *wired, const struct wire *seen, const char *peer)
{
    const char *wired_peer = wire_value(wired, "PEER");

    return wire_guid(wired) != wire_guid(seen) ||
           (peer && wired_peer && !g_str_equal(peer, wired_peer));
}

static void
judge(const struct host_survey *survey, const struct wire *seen)
{
    const struct wire *wired = wiring_find(survey->host->wires, seen->address);
    const struct ib_port *port = guid_table_get(survey->inventory, wire_guid(seen));
    const char *peer = port ? port->peer : NULL;

    if (wired && has_moved(wired, seen, peer)) {
        const char *wired_peer = wire_value(wired, "PEER");
        g_autofree char *detail =
            g_strdup_printf("the wiring has %s on %s", wired->key ? wired->key : "a bad row",
                            wired_peer ? wired_peer : "an unknown port");

        add_row(survey->rows, survey->host, seen, peer, "miscabled", detail);
    } else if (!port) {
        add_row(survey->rows, survey->host, seen, peer, "silent",
                "the fabric has no live port of that GUID");
    } else {
        add_row(survey->rows, survey->host, seen, peer, wired ? "ok" : "new", NULL);
    }
}

/* A line with the PCI address and the GUID of each port. */
static char *
list_ports(const struct settings *settings, const struct host *host, GError **error)
{
    if (host->bare_metal) {
        return NULL;
    }

    g_autoptr(machine_t) machine = machine_open(host->name, settings->connect_timeout, error);

    if (!machine) {
        return NULL;
    }
    return machine_run(machine, error, NULL, LIST_PORTS, NULL);
}

static void
look_at(void *item, void *settings)
{
    const struct host_survey *survey = item;
    g_autoptr(GError) error = NULL;
    g_autofree char *text = list_ports(settings, survey->host, &error);
    g_auto(GStrv) words = g_strsplit_set(text ? text : "", " \n", -1);
    g_autoptr(GPtrArray) seen = g_ptr_array_new_with_free_func(wire_free);
    pci_address_t address = 0;

    if (error) {
        add_row(survey->rows, survey->host, NULL, NULL, "unknown", error->message);
    }
    for (char **word = words; word[0] && word[1] && pci_parse(word[0], &address); word += 2) {
        struct wire *wire = wire_new_infiniband(address, word[1], NULL);

        g_ptr_array_add(seen, wire);
        judge(survey, wire);
    }
    FOR_EACH (struct wire, wire, survey->host->wires) {
        if (wire_role(wire) == &infiniband_role && !wiring_find(seen, wire->address)) {
            judge(survey, wire);
        }
    }
}

static bool
add_fabric(json_t *rows, const struct discovery *discovery, const struct fabric *fabric,
           GError **error)
{
    const struct settings *settings = discovery->settings;
    g_autoptr(ib_link_t) link =
        ib_open(settings, fabric, deadline_in(settings->sync_timeout), error);

    if (!link) {
        return false;
    }

    g_autoptr(GHashTable) inventory = ib_inventory(link, error);
    g_autoptr(GPtrArray) surveys = g_ptr_array_new_with_free_func(g_free);

    if (!inventory) {
        return false;
    }
    FOR_EACH (struct host, host, discovery->hosts) {
        if ((!host->offline || host->bare_metal) &&
            fabrics_find(infiniband_config(settings)->fabrics, host->cluster_id, host->cluster,
                         NULL) == fabric) {
            struct host_survey survey = {host, inventory, json_array()};

            g_ptr_array_add(surveys, g_memdup2(&survey, sizeof survey));
        }
    }
    parallel_each(surveys, PARALLEL_CONNECTIONS, look_at, (void *)settings);
    FOR_EACH (struct host_survey, survey, surveys) {
        json_array_extend(rows, survey->rows);
        json_decref(survey->rows);
    }
    return true;
}

bool
infiniband_can_discover(const struct discovery *discovery)
{
    return infiniband_config(discovery->settings)->fabrics->len && !discovery->only_switches;
}

json_t *
infiniband_discover(const struct discovery *discovery, GPtrArray *columns)
{
    json_t *rows = json_array();

    if (!infiniband_can_discover(discovery)) {
        return rows;
    }
    g_ptr_array_add(columns, (char *)"guid");
    g_ptr_array_add(columns, (char *)"peer");
    FOR_EACH (struct fabric, fabric, infiniband_config(discovery->settings)->fabrics) {
        g_autoptr(GError) error = NULL;

        if (!fabric->enabled && !fabric->problem) {
            continue;
        }
        if (!add_fabric(rows, discovery, fabric, &error)) {
            g_prefix_error(&error, "fabric %s: ", fabric->name);
            add_row(rows, NULL, NULL, NULL, "unknown", error->message);
        }
    }
    return rows;
}
