/* The first rack has two trays that run VMs and one that is a bare-metal server, and the second
 * has one that runs VMs.  The last tray of each is not wired. */
#include "unit/promise/model.h"

static const struct {
    const char *name;
    int hypervisors;
    int servers;
} layouts[N_RACKS] = {{"rack1", 2, 1}, {"rack2", 1, 0}};

static int
unwired_tray(int rack)
{
    return layouts[rack].hypervisors + layouts[rack].servers;
}

static void
add_gpus(int host, int rack, int tray)
{
    for (int module = 1; module <= FAKE_NMXC_MODULES; module++) {
        g_autofree char *name = g_strdup_printf("GPU %d of host %d", module, host);

        world_add_port((struct world_port){.kind = ON_RACK,
                                           .fabric = FABRIC_OF_RACK(rack),
                                           .host = host,
                                           .address = cloud_tray_gpu(module),
                                           .rack = rack,
                                           .tray = tray,
                                           .module = module,
                                           .name = g_intern_string(name)});
    }
}

static void
add_tray(int rack, int tray)
{
    struct fake_host *host = cloud_tray(rack, tray);
    int id = host->base.id;

    if (tray == unwired_tray(rack)) {
        world_add_host(host, NULL);
        fake_oned_do("one.host.delete", "i", id);
        return;
    }
    if (tray < layouts[rack].hypervisors) {
        world_add_host(host, fake_hosts_find(host->base.name));
        cloud_add_nic(host, 0);
        cloud_approve_wiring(host);
        world_add_leaf_port(id, 0);
    } else {
        world_add_host(host, NULL);
        cloud_make_server(host);
    }
    add_gpus(id, rack, tray);
}

void
racks_add(void)
{
    for (int rack = 0; rack < N_RACKS; rack++) {
        world.racks[world.n_racks++] = cloud_add_rack(unwired_tray(rack) + 1);
        for (int tray = 0; tray <= unwired_tray(rack); tray++) {
            add_tray(rack, tray);
        }
    }
}

const char *
racks_name(int rack)
{
    return layouts[rack].name;
}

guint64
racks_uid(const struct world_port *gpu)
{
    return fake_nmxc_uid(world.racks[gpu->rack], gpu->tray, gpu->module);
}

guint64
racks_unwired_uid(int rack)
{
    return fake_nmxc_uid(world.racks[rack], unwired_tray(rack), 1);
}

bool
racks_has_partition(int rack, int id)
{
    return fake_nmxc_partition_name(world.racks[rack], id) != NULL;
}

const char *
racks_partition_name(int tenant)
{
    g_autofree char *name = g_strdup_printf("onefabric-%d", world.tenants[tenant].partition);

    return g_intern_string(name);
}

/* A partition that has a tenant's id and another name is someone else's. */
unsigned
racks_networks(const struct world_port *gpu)
{
    int id = fake_nmxc_partition_of(world.racks[gpu->rack], racks_uid(gpu));
    const char *name = fake_nmxc_partition_name(world.racks[gpu->rack], id);

    for (int tenant = 0; tenant < N_TENANTS; tenant++) {
        if (id == world.tenants[tenant].partition &&
            g_str_equal(name, racks_partition_name(tenant))) {
            return 1U << tenant;
        }
    }
    return id ? NETWORK_FOREIGN : 0;
}

const struct world_port *
racks_random_gpu(void)
{
    const struct world_port *port = world_random_port();

    while (port->kind != ON_RACK) {
        port = world_random_port();
    }
    return port;
}

char *
racks_sheet(int host)
{
    GString *text = g_string_new(
        "pci.bus_id, platform.gpu_fabric_guid, platform.chassis_serial_number, platform.tray_index, platform.module_id, fabric.clusterUuid\n");

    FOR_EACH_VALUE (struct world_port, gpu, world.ports) {
        if (gpu->kind == ON_RACK && gpu->host == host) {
            g_string_append_printf(text, "0000%s, 0x%016" G_GINT64_MODIFIER "x, %s, %d, %d, %s\n",
                                   pci_format(gpu->address).text, racks_uid(gpu),
                                   fake_nmxc_chassis(world.racks[gpu->rack]), gpu->tray,
                                   gpu->module, fake_nmxc_uuid(world.racks[gpu->rack]));
        }
    }
    return g_string_free(text, FALSE);
}
