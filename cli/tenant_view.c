/* tenant list and show.  They say what is granted; 'verify' says what the devices have. */
#include <stdio.h>

#include "command.h"
#include "one/objects.h"
#include "one/tenants.h"
#include "planes/infiniband/link.h"
#include "sync/sync.h"
#include "util/each.h"

static const char *const tenant_columns[] = {"id",    "name",        "state", "degraded", "user",
                                             "group", "vnet",        "vni",   "pkey",     "vlan",
                                             "l2vni", "assignments", NULL};

enum exit_status
command_tenant_list(const struct context *context, GError **error)
{
    g_autoptr(GPtrArray) tenants = one_read_tenants(context->one, error);
    g_autoptr(json_t) rows = json_array();

    if (!tenants) {
        return STATUS_FAILED;
    }
    FOR_EACH (struct tenant, tenant, tenants) {
        json_array_append_new(rows, tenant_to_json(tenant));
    }
    print_rows(context, "tenants", rows, tenant_columns);
    return STATUS_OK;
}

struct viewer {
    const struct context *context;
    const GPtrArray *tenants;
    const struct tenant *tenant;
    GPtrArray *holders;
    GHashTable *inventories; /* By fabric; NULL for one that does not answer. */
    json_t *rows;
};

static const char *
link_of(const struct viewer *viewer, const struct host *host, const struct wire *wire)
{
    const struct settings *settings = viewer->context->settings;
    const struct fabric *fabric =
        fabrics_find(settings->fabrics, host->cluster_id, host->cluster, NULL);

    if (fabric && !g_hash_table_contains(viewer->inventories, fabric)) {
        g_hash_table_insert(viewer->inventories, (void *)fabric,
                            ib_cached_inventory(settings, fabric, NULL));
    }

    GHashTable *inventory = g_hash_table_lookup(viewer->inventories, fabric);
    const struct ib_port *port = inventory ? guid_table_get(inventory, wire->guid) : NULL;

    return !inventory ? "unknown" : port && port->active ? "up" : "down";
}

static void
add_device(const struct viewer *viewer, const struct host *host, pci_address_t address)
{
    const struct wire *wire = wiring_find(host->wires, address);
    bool assigned = tenants_find_assignee(viewer->tenants, host->id, address) == viewer->tenant;
    g_autofree char *port = wire ? wire_key(wire) : NULL;
    int vm_id = -1;

    FOR_EACH (struct finding, holder, viewer->holders) {
        vm_id = holder->host_id == host->id && holder->address == address ? holder->vm_id : vm_id;
    }
    if (assigned || vm_id >= 0) {
        json_array_append_new(
            viewer->rows,
            json_pack("{s:o, s:s, s:s, s:o, s:o, s:b, s:s?}", "host", json_text(host->name),
                      "device", pci_format(address).text, "kind",
                      wire                                              ? role_names[wire->role]
                      : pci_is_gpu(host_find_device(host, address)->id) ? "gpu"
                                                                        : "other",
                      "port", json_text(port), "vm", json_id(vm_id), "assigned", assigned, "link",
                      wire && wire->guid ? link_of(viewer, host, wire) : NULL));
    }
}

static void
inventory_free(void *inventory)
{
    if (inventory) {
        g_hash_table_unref(inventory);
    }
}

/* Only a host with VMs has to be asked who holds what.  Adds to 'unknown' what could not be read.
 */
static GPtrArray *
find_holders(const struct context *context, const GPtrArray *hosts, const struct tenant *tenant,
             json_t *unknown)
{
    struct sync sync = command_sync_of(context);
    g_autoptr(GPtrArray) busy = g_ptr_array_new();

    FOR_EACH (struct host, host, hosts) {
        if (host->vm_ids->len && (host->devices->len || host->wires->len)) {
            g_ptr_array_add(busy, host);
        }
    }

    GPtrArray *holders = sync_holders(&sync, busy, NULL);

    for (guint i = 0; i < holders->len;) {
        const struct finding *holder = holders->pdata[i];
        bool is_own = g_strcmp0(holder->tenant, tenant->name) == 0;

        if (holder->verdict == VERDICT_UNKNOWN && (is_own || !holder->tenant)) {
            json_array_append_new(
                unknown, json_pack("{s:o, s:o, s:o}", "host", json_text(holder->host), "device",
                                   json_text(holder->device), "detail", json_text(holder->detail)));
        }
        if (is_own) {
            i++;
        } else {
            g_ptr_array_remove_index_fast(holders, i);
        }
    }
    return holders;
}

static enum exit_status
warn_of_unknown(const json_t *unknown)
{
    size_t index = 0;
    json_t *item = NULL;

    json_array_foreach (unknown, index, item) {
        const char *device = json_text_at(item, "device");

        fprintf(stderr, "onefabric: the list may be incomplete: %s%shost %s: %s\n",
                device ? device : "", device ? " of " : "", json_text_at(item, "host"),
                json_text_at(item, "detail"));
    }
    return json_array_size(unknown) ? STATUS_UNKNOWN : STATUS_OK;
}

enum exit_status
command_tenant_show(const struct context *context, GError **error)
{
    g_autoptr(GPtrArray) tenants = one_read_tenants(context->one, error);
    g_autoptr(GPtrArray) hosts = tenants ? one_read_hosts(context->one, error) : NULL;
    const struct tenant *tenant =
        hosts ? tenancy_find(tenants, context->arguments[0], error) : NULL;

    if (!tenant) {
        return STATUS_FAILED;
    }

    g_autoptr(json_t) unknown = json_array();
    g_autoptr(GPtrArray) holders = find_holders(context, hosts, tenant, unknown);
    g_autoptr(GHashTable) inventories = g_hash_table_new_full(NULL, NULL, NULL, inventory_free);
    g_autoptr(json_t) rows = json_array();
    g_autoptr(json_t) head = json_pack("[o]", tenant_to_json(tenant));
    struct viewer viewer = {context, tenants, tenant, holders, inventories, rows};

    FOR_EACH (struct host, host, hosts) {
        FOR_EACH_VALUE (struct host_device, device, host->devices) {
            if (!wiring_find(host->wires, device->address)) {
                add_device(&viewer, host, device->address);
            }
        }
        FOR_EACH (struct wire, wire, host->wires) {
            add_device(&viewer, host, wire->address);
        }
    }
    if (context->options.json) {
        json_object_set(json_array_get(head, 0), "devices", rows);
        json_object_set(json_array_get(head, 0), "unknown", unknown);
        print_json(json_incref(json_array_get(head, 0)));
        return warn_of_unknown(unknown);
    }
    if (!context->options.csv) {
        print_rows(context, NULL, head, tenant_columns);
        print_summary(context, "%s", "");
    }
    print_rows(context, NULL, rows,
               (const char *[]){"host", "device", "kind", "port", "vm", "assigned", "link", NULL});
    return warn_of_unknown(unknown);
}
