#include "unit/promise/model.h"

struct world world;

void
world_add_host(struct fake_host *host, struct fake_machine *machine)
{
    g_assert(host->base.id == world.n_hosts && world.n_hosts < MOST_HOSTS);
    world.hosts[world.n_hosts] = host;
    world.machines[world.n_hosts++] = machine;
}

void
world_add_port(struct world_port port)
{
    port.index = (int)world.ports->len;
    g_assert(port.index < MOST_PORTS);
    g_array_append_val(world.ports, port);
}

/* So the second leaf has ports of both families. */
#define IPV6_NIC 3

static void
wire_ipv6(int host)
{
    g_autofree char *address = g_strdup_printf("fd02:0:300:%x::1", host + 1);

    fake_set(fake_vector(cloud.hosts[host]->base.template, "SPX_NIC", IPV6_NIC), "SPX_NIC_IP",
             address);
    cloud_approve_wiring(cloud.hosts[host]);
}

void
world_add_leaf_port(int host, int nic)
{
    g_autofree char *gateway = nic == IPV6_NIC
                                   ? g_strdup_printf("fd02:0:300:%x::2/64", host + 1)
                                   : g_strdup_printf("%s/31", cloud_link_address(host, nic, true));
    struct world_port port = {.kind = ON_LEAF,
                              .host = host,
                              .address = cloud_nic(nic),
                              .leaf = cloud.leaves[nic % CLOUD_LEAVES],
                              .leaf_port = cloud_port_name(host, nic),
                              .gateway = g_intern_string(gateway)};
    g_autofree char *name = g_strdup_printf("nic%d of host %d", nic, host);

    port.name = g_intern_string(name);
    world_add_port(port);
}

static void
add_infiniband_port(int host, int hca)
{
    g_autofree char *name = g_strdup_printf("hca%d of host %d", hca, host);
    struct world_port port = {.kind = ON_INFINIBAND,
                              .fabric = FABRIC_INFINIBAND,
                              .host = host,
                              .address = CLOUD_HCA(hca),
                              .guid = CLOUD_GUID(host, hca),
                              .name = g_intern_string(name)};

    world_add_port(port);
}

static int
vnet_named(const char *name)
{
    return ((const struct fake_object *)fake_find_named(FAKE_VNET, name))->id;
}

void
world_start(bool has_planes)
{
    static const char *const sites[] = {"hosts run their own syncs", "UFM", "OpenSM"};
    int site = random_below(G_N_ELEMENTS(sites));

    trace("a cloud where %s", sites[site]);
    if (has_planes) {
        trace("its NICs have two planes");
        cloud_start_with_planes();
    } else {
        cloud_start();
    }
    cloud_configure(SHORT_TIMEOUTS);

    struct fake_host *server = cloud_add_server("metal");

    if (site == 0) {
        cloud.hooks_run_on_host = true;
    } else {
        cloud_add_fabric(site == 1 ? FAKE_UFM : FAKE_OPENSM);
    }
    fake_oned.manual_steps = true;
    world = (struct world){
        .tenants = {{"alice", cloud.alice, CLOUD_ALICE_VNI, CLOUD_ALICE_PKEY, CLOUD_ALICE_PARTITION,
                     vnet_named("alice-net")},
                    {"bob", cloud.bob, CLOUD_BOB_VNI, CLOUD_BOB_PKEY, CLOUD_BOB_PARTITION,
                     vnet_named("bob-net")}},
        .stranger = fake_user_add("carol", "secret", FAKE_USERS_GID)->base.id,
        .ports = g_array_new(FALSE, FALSE, sizeof(struct world_port)),
        .vms = g_ptr_array_new(),
    };
    for (int host = 0; host < CLOUD_HOSTS; host++) {
        world_add_host(cloud.hosts[host], cloud.machines[host]);
        /* Only placement reads these, and they are a third of what each hook parses. */
        fake_set(world.hosts[host]->base.template, "ONEFABRIC_PARTITION", NULL);
        wire_ipv6(host);
        for (int nic = 0; nic < CLOUD_NICS; nic++) {
            world_add_leaf_port(host, nic);
        }
        for (int hca = 0; cloud.fabric && hca < CLOUD_HCAS; hca++) {
            add_infiniband_port(host, hca);
        }
    }
    world_add_host(server, NULL);
    world_add_leaf_port(SERVER_ID, 0);
    /* A rack's key stays on the front-end. */
    if (!cloud.hooks_run_on_host) {
        racks_add();
    }
}

void
world_stop(void)
{
    g_array_unref(world.ports);
    g_ptr_array_unref(world.vms);
    cloud_stop();
}

const struct world_port *
world_port_at(int host, pci_address_t address)
{
    FOR_EACH_VALUE (struct world_port, port, world.ports) {
        if (port->host == host && port->address == address) {
            return port;
        }
    }
    return NULL;
}

const struct world_port *
world_sibling(const struct world_port *port)
{
    return port->kind == ON_LEAF ? world_port_at(port->host, port->address ^ 1) : NULL;
}

const struct world_port *
world_random_port(void)
{
    return &g_array_index(world.ports, struct world_port, random_below((int)world.ports->len));
}

int
world_random_hypervisor(void)
{
    int host = random_below(world.n_hosts);

    while (!world.machines[host]) {
        host = random_below(world.n_hosts);
    }
    return host;
}

bool
world_has_board(int host)
{
    return host < CLOUD_HOSTS;
}

unsigned
world_networks(const struct world_port *port)
{
    unsigned networks = 0;

    if (port->kind == ON_RACK) {
        return racks_networks(port);
    }
    if (port->kind == ON_INFINIBAND) {
        for (int i = 0; i < N_TENANTS; i++) {
            if (fake_fabric_key(cloud.fabric, port->guid, world.tenants[i].pkey)) {
                networks |= 1U << i;
            }
        }
        return networks;
    }

    struct fake_port state = fake_leaf_port(port->leaf, port->leaf_port);

    if (!state.up) {
        return 0;
    }
    for (int i = 0; i < N_TENANTS; i++) {
        if (state.vni == world.tenants[i].vni) {
            return 1U << i;
        }
    }
    return NETWORK_FOREIGN;
}

bool
world_is_attached(const struct world_port *port, int tenant)
{
    if (world_networks(port) != 1U << tenant) {
        return false;
    }
    if (port->kind == ON_RACK) {
        return true;
    }
    if (port->kind == ON_INFINIBAND) {
        return fake_fabric_key(cloud.fabric, port->guid, world.tenants[tenant].pkey) & 0x8000;
    }

    struct fake_port state = fake_leaf_port(port->leaf, port->leaf_port);

    return g_str_equal(state.address, port->gateway);
}

bool
world_is_parked(const struct world_port *port)
{
    if (port->kind == ON_RACK) {
        return !racks_networks(port);
    }
    if (port->kind == ON_INFINIBAND) {
        return fake_fabric_pkey_of(cloud.fabric, port->guid) == 0;
    }

    struct fake_port state = fake_leaf_port(port->leaf, port->leaf_port);

    return !state.up && !*state.address && g_str_equal(state.vrf, "spxpark");
}

const char *
world_describe(const struct world_port *port)
{
    g_autoptr(GString) text = g_string_new(port->name);

    if (port->kind == ON_RACK) {
        g_string_append_printf(text, " (%d.%d in '%s')", port->tray, port->module,
                               fake_nmxc_partitions(world.racks[port->rack]));
        return g_intern_string(text->str);
    }
    if (port->kind == ON_LEAF) {
        struct fake_port state = fake_leaf_port(port->leaf, port->leaf_port);

        g_string_append_printf(text, " (%s, VNI %d, '%s', %s)", state.vrf, state.vni, state.address,
                               state.up ? "up" : "down");
        return g_intern_string(text->str);
    }
    for (int i = 0; i < N_TENANTS; i++) {
        g_string_append_printf(text, " (%s: %#x)", world.tenants[i].name,
                               fake_fabric_key(cloud.fabric, port->guid, world.tenants[i].pkey));
    }
    return g_intern_string(text->str);
}

int
world_tenant_of_user(int uid)
{
    for (int i = 0; i < N_TENANTS; i++) {
        if (world.tenants[i].uid == uid) {
            return i;
        }
    }
    return -1;
}

int
world_assignee(int host, pci_address_t address)
{
    for (int i = 0; i < N_TENANTS; i++) {
        const fake_template_t *document = cloud_tenant(world.tenants[i].name)->template;

        FAKE_FOR_EACH_VECTOR (row, document, "ONEFABRIC_ASSIGNED") {
            const char *device = fake_get(row, "SHORT_ADDRESS");

            if (fake_get_int(row, "HOST_ID", -1) == host &&
                (!device || g_str_equal(device, pci_format(address).text))) {
                return i;
            }
        }
    }
    return -1;
}

bool
world_is_suspended(int tenant)
{
    return fake_has(cloud_tenant(world.tenants[tenant].name)->template, "ONEFABRIC_STATE",
                    "suspended");
}

bool
world_plane_is_in_maintenance(int plane)
{
    FOR_EACH (struct fake_object, document, fake_oned.pools[FAKE_DOCUMENT]) {
        if (fake_get_int(document->template, "ONEFABRIC_PLANE", -1) == plane) {
            return true;
        }
    }
    return false;
}

const struct domain *
world_domain(int host, int vm_id)
{
    FOR_EACH (struct domain, domain, world.machines[host]->facts->domains) {
        if (domain->vm_id == vm_id) {
            return domain;
        }
    }
    return NULL;
}

const struct domain *
world_domain_with(int host, pci_address_t address)
{
    if (!world.machines[host]) {
        return NULL;
    }
    FOR_EACH (struct domain, domain, world.machines[host]->facts->domains) {
        FOR_EACH_VALUE (pci_address_t, device, domain->devices) {
            if (*device == address) {
                return domain;
            }
        }
    }
    return NULL;
}

struct fake_vm *
world_booked_vm(int host, pci_address_t address)
{
    const struct fake_host *fake = fake_find(FAKE_HOST, host);
    struct pci_text spelling = pci_format(address);

    FOR_EACH (struct fake_attribute, device, fake->pci) {
        if (fake_has(device->members, "SHORT_ADDRESS", spelling.text)) {
            return fake_find(FAKE_VM, fake_get_int(device->members, "VMID", -1));
        }
    }
    return NULL;
}

unsigned
world_gpus_of(const GArray *devices)
{
    unsigned gpus = 0;

    FOR_EACH_VALUE (pci_address_t, device, devices) {
        for (int module = 1; module <= 8; module++) {
            if (*device == CLOUD_GPU(module)) {
                gpus |= 1U << (module - 1);
            }
        }
    }
    return gpus;
}

/* Those of an HGX H100 board. */
unsigned
world_partition_gpus(int partition)
{
    static const unsigned gpus[N_PARTITIONS] = {0xff, 0x0f, 0xf0, 0x05, 0x0a, 0x50, 0xa0, 0x01,
                                                0x02, 0x04, 0x08, 0x10, 0x20, 0x40, 0x80};

    return gpus[partition];
}

bool
world_partition_is_active(int host, int partition)
{
    return g_array_index(world.machines[host]->board->partitions, struct partition, partition)
        .active;
}
