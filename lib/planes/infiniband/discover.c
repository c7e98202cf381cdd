/* The hosts' InfiniBand ports, from their sysfs and the fabric's live inventory. */
#include "planes/infiniband/link.h"
#include "planes/infiniband/roles.h"
#include "planes/infiniband/serving.h"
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
    const struct settings *settings;
    GHashTable *inventories; /* By struct fabric, of those that answer. */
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

/* The fabric that has a live port of that GUID, or NULL. */
static const struct fabric *
find_real_fabric(const struct host_survey *survey, guid_t guid)
{
    FOR_EACH (struct fabric, fabric, infiniband_config(survey->settings)->fabrics) {
        const struct ib_port *port =
            guid_table_get(g_hash_table_lookup(survey->inventories, fabric), guid);

        if (port && port->active) {
            return fabric;
        }
    }
    return NULL;
}

static void
compare_with_wiring(const struct host_survey *survey, const struct wire *seen,
                    const struct ib_port *port)
{
    const struct wire *wired = wiring_find(survey->host->wires, seen->address);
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

static void
judge(const struct host_survey *survey, const struct wire *seen)
{
    g_autoptr(GError) error = NULL;
    const struct fabric *fabric = ib_fabric_of_port(survey->settings, survey->host, seen, &error);
    GHashTable *inventory = g_hash_table_lookup(survey->inventories, fabric);
    const struct ib_port *port = guid_table_get(inventory, wire_guid(seen));
    const struct fabric *real = port ? NULL : find_real_fabric(survey, wire_guid(seen));

    if (real) {
        g_autofree char *detail = g_strdup_printf(
            "it is on fabric %s; correct 'ports' or 'clusters' in the fabrics' files, or the cable",
            real->name);

        add_row(survey->rows, survey->host, seen, NULL, "miscabled", detail);
    } else if (!fabric) {
        add_row(survey->rows, survey->host, seen, NULL, "unknown", error->message);
    } else if (inventory) {
        compare_with_wiring(survey, seen, port);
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
        if (host_has_bridge_at(survey->host, address)) {
            continue;
        }

        struct wire *wire = wire_new_infiniband(address, word[1], NULL);

        g_ptr_array_add(seen, wire);
        judge(survey, wire);
    }
    FOR_EACH (struct wire, wire, survey->host->wires) {
        if (wire_role(wire) != &infiniband_role || wiring_find(seen, wire->address)) {
            continue;
        }
        if (host_has_bridge_at(survey->host, wire->address)) {
            add_row(
                survey->rows, survey->host, wire, NULL, "miscabled",
                "it is the bridge to the NVSwitches; remove its row with 'onefabric wiring remove'");
        } else {
            judge(survey, wire);
        }
    }
}

static void
add_inventory(GHashTable *inventories, const struct settings *settings, const struct fabric *fabric,
              json_t *rows)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(ib_link_t) link =
        ib_open(settings, fabric, deadline_in(settings->sync_timeout), &error);
    GHashTable *inventory = link ? ib_inventory(link, &error) : NULL;

    if (inventory) {
        g_hash_table_insert(inventories, (void *)fabric, inventory);
    } else {
        g_prefix_error(&error, "fabric %s: ", fabric->name);
        add_row(rows, NULL, NULL, NULL, "unknown", error->message);
    }
}

static bool
has_answering_fabric(const struct host_survey *survey)
{
    g_autoptr(GPtrArray) serving = ib_fabrics_of_host(survey->settings, survey->host);

    FOR_EACH (struct fabric, fabric, serving) {
        if (g_hash_table_contains(survey->inventories, fabric)) {
            return true;
        }
    }
    return false;
}

static void
add_hosts(json_t *rows, const struct discovery *discovery, GHashTable *inventories)
{
    g_autoptr(GPtrArray) surveys = g_ptr_array_new_with_free_func(g_free);

    FOR_EACH (struct host, host, discovery->hosts) {
        struct host_survey survey = {host, discovery->settings, inventories, NULL};

        if ((!host->offline || host->bare_metal) && has_answering_fabric(&survey)) {
            survey.rows = json_array();
            g_ptr_array_add(surveys, g_memdup2(&survey, sizeof survey));
        }
    }
    parallel_each(surveys, PARALLEL_CONNECTIONS, look_at, (void *)discovery->settings);
    FOR_EACH (struct host_survey, survey, surveys) {
        json_array_extend(rows, survey->rows);
        json_decref(survey->rows);
    }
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

    g_autoptr(GHashTable) inventories =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);

    g_ptr_array_add(columns, (char *)"guid");
    g_ptr_array_add(columns, (char *)"peer");
    FOR_EACH (struct fabric, fabric, infiniband_config(discovery->settings)->fabrics) {
        if (fabric->enabled || fabric->problem) {
            add_inventory(inventories, discovery->settings, fabric, rows);
        }
    }
    add_hosts(rows, discovery, inventories);
    return rows;
}
