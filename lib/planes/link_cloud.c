#include "planes/link_cloud.h"

#include "model/rails.h"
#include "one/maintenance.h"
#include "one/objects.h"
#include "one/tenants.h"
#include "one/vms.h"
#include "util/each.h"

static bool
read_vnets(struct one *one, struct link_cloud *cloud, GError **error)
{
    cloud->vnets = g_ptr_array_new_with_free_func(vnet_free);
    FOR_EACH (struct vm, vm, cloud->vms) {
        if (!vm->devices->len) {
            continue;
        }
        FOR_EACH_VALUE (int, id, vm->vnet_ids) {
            if (!one_add_vnet(one, cloud->vnets, *id, error)) {
                return false;
            }
        }
    }
    return true;
}

static void
index_host(GHashTable *hosts_by_leaf, struct host *host, char *leaf)
{
    GPtrArray *hosts = g_hash_table_lookup(hosts_by_leaf, leaf);

    if (!hosts) {
        hosts = g_ptr_array_new();
        g_hash_table_insert(hosts_by_leaf, leaf, hosts);
    }
    if (!hosts->len || hosts->pdata[hosts->len - 1] != host) {
        g_ptr_array_add(hosts, host);
    }
}

static void
make_indexes(struct link_cloud *cloud)
{
    cloud->vms_by_id = g_hash_table_new(g_int_hash, g_int_equal);
    cloud->hosts_by_leaf =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    FOR_EACH (struct vm, vm, cloud->vms) {
        g_hash_table_insert(cloud->vms_by_id, &vm->id, vm);
    }
    FOR_EACH (struct host, host, cloud->hosts) {
        FOR_EACH (struct wire, wire, host->wires) {
            if (wire->switch_name) {
                index_host(cloud->hosts_by_leaf, host, wire->switch_name);
            }
        }
    }
}

bool
link_cloud_read(struct one *one, struct link_cloud *cloud, GError **error)
{
    cloud->hosts = one_read_hosts(one, error);
    if (!cloud->hosts) {
        return false;
    }
    cloud->tenants = one_read_tenants(one, error);
    if (!cloud->tenants) {
        return false;
    }
    cloud->maintenance = one_read_maintenance(one, error);
    if (!cloud->maintenance) {
        return false;
    }
    cloud->vms = one_read_vms(one, error);
    if (!cloud->vms) {
        return false;
    }
    make_indexes(cloud);
    return read_vnets(one, cloud, error);
}

void
link_cloud_clear(struct link_cloud *cloud)
{
    g_clear_pointer(&cloud->vms_by_id, g_hash_table_unref);
    g_clear_pointer(&cloud->hosts_by_leaf, g_hash_table_unref);
    g_clear_pointer(&cloud->hosts, g_ptr_array_unref);
    g_clear_pointer(&cloud->vms, g_ptr_array_unref);
    g_clear_pointer(&cloud->vnets, g_ptr_array_unref);
    g_clear_pointer(&cloud->tenants, g_ptr_array_unref);
    g_clear_pointer(&cloud->maintenance, g_ptr_array_unref);
}

/* One that oned cannot describe may be running. */
static const struct tenant *
place_vm(const struct link_cloud *cloud, int id, struct link_health *link)
{
    const struct vm *vm = g_hash_table_lookup(cloud->vms_by_id, &id);

    link->vm_id = id;
    link->is_in_use = true;
    if (!vm || vm->unreadable) {
        return NULL;
    }

    const struct vm_device *device = vm_find_device(vm, link->address);
    enum vm_phase phase = vm_phase(vm);

    link->is_in_use = phase == PHASE_RUNNING || phase == PHASE_BUSY ||
                      (phase == PHASE_HOT_PLUG && device && !device->hot_plug);
    return tenant_of_vm(vm, cloud->vnets, cloud->tenants, NULL);
}

void
link_cloud_place(const struct link_cloud *cloud, const struct host *host, const struct wire *wire,
                 struct link_health *link)
{
    const struct host_device *device = host_find_device(host, wire->address);
    const struct tenant *tenant = NULL;

    link->host = g_strdup(host->name);
    link->host_id = host->id;
    link->address = wire->address;
    link->switch_name = g_strdup(wire->switch_name);
    link->switch_port = g_strdup(wire->switch_port);
    if (wire_role(wire)->is_rail) {
        link->rail = wire_rail(host->wires, wire);
        link->rail_plane = wire_rail_plane(host->wires, wire);
    }
    if (device && device->vm_id >= 0) {
        tenant = place_vm(cloud, device->vm_id, link);
    }
    if (!tenant) {
        tenant = tenants_find_assignee(cloud->tenants, host->id, wire->address);
    }
    link->tenant = tenant ? g_strdup(tenant->name) : NULL;
    link->is_in_use |= host->bare_metal && tenant;
    link->in_maintenance |= maintenance_find(cloud->maintenance, host->id, wire) ||
                            maintenance_find_rail_plane(cloud->maintenance, host->wires, wire);
}

void
link_cloud_place_uplink(const struct link_cloud *cloud, struct link_health *link)
{
    FOR_EACH (struct maintenance, maintenance, cloud->maintenance) {
        link->in_maintenance |=
            g_strcmp0(maintenance->leaf, link->device) == 0 &&
            (!maintenance->port || g_strcmp0(maintenance->port, link->switch_port) == 0);
    }
}
