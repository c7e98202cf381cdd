/* Holds the fakes to the promise:
 *
 *   - When a VM starts, each fabric device that it holds is its tenant's and nobody else's.
 *   - No NIC has two tenants.
 *   - In its plane's maintenance, a VM may get a port parked, but never in another's network.
 *   - Nobody gets a device that another has used since it was last cleaned; see cleanings.c.
 *   - A running VM is not cut off, and it never joins two tenants.
 *   - What is reported as parked, done or isolated is so.
 *   - Once the faults end, one sync leaves each device that nobody uses parked.
 *
 * A device that someone else has changed is excused for just that change, until onefabric has next
 * had to see to it. */
#include "unit/promise/model.h"

struct port_record {
    int tenant; /* That it was given to its present domain in; -1 if it got in past the hooks. */
    unsigned excused; /* Networks that it may be in through no fault of onefabric. */
    int disturbed_at;
    bool is_owed; /* It must stay attached for as long as that domain has it. */

    /* Parking under a running VM ends its grant, and it is next attached for whoever owns the VM by
     * then. */
    bool may_follow_owner;
    bool was_withheld; /* Its domain got it in its plane's maintenance. */
};

/* Of a domain. */
struct guest_record {
    int vm_id;
    int host;
    unsigned nic_networks; /* Of its virtual NICs. */
    bool nics_unchecked;   /* One of them got in past the hooks. */
    bool is_in_doubt;      /* Its owner has changed, or a device got in past the hooks. */
    bool changed_owner;
    bool has_left; /* oned has begun to stop it. */
    bool gpus_are_owed;
};

struct tenant_record {
    int orders; /* Under way. */
    int changed_at;
    int began_at;
    bool is_locked_out; /* A suspension was reported as done. */
};

/* The commands for a plane's maintenance. */
static struct {
    int orders; /* Under way. */
    int changed_at;
} planes[CLOUD_LEAVES];

static struct port_record ports[MOST_PORTS];
static struct tenant_record tenants[N_TENANTS];
static int gpus_disturbed_at[MOST_HOSTS];
static GArray *guests;
static int moment;

void
judge_start(void)
{
    guests = g_array_new(FALSE, FALSE, sizeof(struct guest_record));
}

void
judge_stop(void)
{
    g_array_unref(guests);
}

int
judge_moment(void)
{
    return ++moment;
}

static struct guest_record *
find_guest(int host, int vm_id)
{
    FOR_EACH_VALUE (struct guest_record, guest, guests) {
        if (guest->host == host && guest->vm_id == vm_id) {
            return guest;
        }
    }
    return NULL;
}

static void
forget_ended_guests(void)
{
    for (guint i = guests->len; i > 0; i--) {
        const struct guest_record *guest = &g_array_index(guests, struct guest_record, i - 1);

        if (!world_domain(guest->host, guest->vm_id)) {
            g_array_remove_index(guests, i - 1);
        }
    }
}

static int
tenant_of_owner(int vm_id)
{
    const struct fake_object *vm = fake_find(FAKE_VM, vm_id);

    return world_tenant_of_user(vm->uid);
}

static bool
is_several(unsigned networks)
{
    return networks & (networks - 1);
}

static bool
was_ordered_since(int tenant, int since)
{
    return tenants[tenant].orders || tenants[tenant].changed_at > since;
}

static unsigned
networks_of_nics(const struct fake_vm *vm)
{
    unsigned networks = 0;

    FAKE_FOR_EACH_VECTOR (nic, vm->base.template, "NIC") {
        bool is_leaving = vm->detaching && fake_has(nic, "ATTACH", "YES");

        for (int i = 0; i < N_TENANTS && !is_leaving; i++) {
            if (fake_get_int(nic, "NETWORK_ID", -1) == world.tenants[i].vnet_id) {
                networks |= 1U << i;
            }
        }
    }
    return networks;
}

/* A sibling that got in past the hooks, or that may have followed its VM's owner, proves nothing.
 */
static void
check_sibling(const struct fake_vm *vm, const struct world_port *port, int tenant)
{
    const struct world_port *sibling = world_sibling(port);

    if (!sibling) {
        return;
    }
    sight(SEEN_SIBLING);

    const struct port_record *record = &ports[sibling->index];
    const struct domain *domain = world_domain_with(sibling->host, sibling->address);

    if (domain && domain->vm_id != vm->base.id && record->tenant >= 0 && record->tenant != tenant &&
        !(record->may_follow_owner && tenant_of_owner(domain->vm_id) == tenant)) {
        violation("VM %d gets %s, and another tenant's %s has the rest of that NIC", vm->base.id,
                  port->name, domain->name);
    }
}

static bool
may_be_withheld(const struct world_port *port, int since)
{
    int plane = (int)(port->address & 1);

    return world_sibling(port) && (world_plane_is_in_maintenance(plane) || planes[plane].orders ||
                                   planes[plane].changed_at > since);
}

/* Its leaf may not have been read, so what others did to it stays excused.  It has no grant yet. */
static void
admit_withheld_port(const struct fake_vm *vm, const struct world_port *port)
{
    struct port_record *record = &ports[port->index];

    sight(SEEN_PLANE_AWAY);
    record->may_follow_owner = true;
    record->was_withheld = true;
    if (world_networks(port) & ~record->excused & ~(1U << record->tenant)) {
        violation("VM %d gets %s, which is in another's network", vm->base.id,
                  world_describe(port));
    }
}

static void
admit_port(const struct fake_vm *vm, const struct world_port *port, int began)
{
    struct port_record *record = &ports[port->index];
    int tenant = world_tenant_of_user(vm->base.uid);
    int assignee = world_assignee(port->host, port->address);

    record->was_withheld = false;
    /* Past the hooks, it keeps what its last holder left. */
    if (began < 0) {
        record->excused |= world_networks(port);
        record->tenant = -1;
        record->is_owed = false;
        return;
    }
    if (tenant < 0) {
        violation("VM %d has no tenant, and gets %s", vm->base.id, world_describe(port));
    }
    if (assignee >= 0 && assignee != tenant && !was_ordered_since(assignee, began)) {
        violation("VM %d gets %s, which is assigned to another", vm->base.id, port->name);
    }
    check_sibling(vm, port, tenant);
    record->tenant = tenant;
    record->is_owed = false;
    record->may_follow_owner = was_ordered_since(tenant, began);
    if (may_be_withheld(port, began)) {
        admit_withheld_port(vm, port);
        return;
    }
    if (record->disturbed_at > began) {
        return;
    }
    record->excused = 0;
    if (was_ordered_since(tenant, began)) {
        return;
    }
    if (world_is_suspended(tenant)) {
        violation("VM %d of a suspended tenant gets %s", vm->base.id, world_describe(port));
    }
    if (!world_is_attached(port, tenant)) {
        violation("VM %d of %s gets %s", vm->base.id, world.tenants[tenant].name,
                  world_describe(port));
    }
    record->is_owed = true;
    if (port->kind == ON_RACK) {
        sight(SEEN_GPU_START);
    }
}

/* The GPUs of all active partitions that have one of these. */
static unsigned
gpus_joined_to(int host, unsigned gpus, int *partitions)
{
    unsigned joined = 0;

    *partitions = 0;
    for (int id = 0; id < N_PARTITIONS; id++) {
        if (world_partition_gpus(id) & gpus && world_partition_is_active(host, id)) {
            joined |= world_partition_gpus(id);
            ++*partitions;
        }
    }
    return joined;
}

static bool
has_own_partition(int host, unsigned gpus)
{
    int partitions = 0;

    return gpus_joined_to(host, gpus, &partitions) == gpus && partitions == (gpus != 0);
}

void
judge_domain_starts(const struct fake_vm *vm, int host, const GArray *devices, int began)
{
    struct guest_record guest = {.vm_id = vm->base.id,
                                 .host = host,
                                 .nic_networks = networks_of_nics(vm),
                                 .is_in_doubt = began < 0 && devices->len,
                                 .gpus_are_owed = gpus_disturbed_at[host] < began};

    FOR_EACH_VALUE (pci_address_t, address, devices) {
        const struct world_port *port = world_port_at(host, *address);
        const struct domain *other = world_domain_with(host, *address);

        if (other) {
            violation("VM %d may start with %s, which %s has", vm->base.id,
                      pci_format(*address).text, other->name);
        }
        if (port) {
            admit_port(vm, port, began);
        }
        if (began >= 0) {
            cleanings_judge_use(vm, host, *address);
        }
    }
    if (guest.gpus_are_owed && !has_own_partition(host, world_gpus_of(devices))) {
        violation("VM %d starts with GPUs %#x, which are no active partition", vm->base.id,
                  world_gpus_of(devices));
    }
    forget_ended_guests();
    g_array_append_val(guests, guest);
    if (devices->len) {
        sight(SEEN_START);
    }
}

static void
owe_no_ports(const struct guest_record *guest, bool may_be_parked)
{
    FOR_EACH_VALUE (struct world_port, port, world.ports) {
        const struct domain *domain = world_domain_with(port->host, port->address);

        if (port->host == guest->host && domain && domain->vm_id == guest->vm_id) {
            ports[port->index].is_owed = false;
            ports[port->index].may_follow_owner |= may_be_parked;
        }
    }
}

void
judge_port_attached(const struct fake_vm *vm, int host, pci_address_t address, int began)
{
    struct guest_record *guest = find_guest(host, vm->base.id);

    sight(SEEN_HOT_ATTACH);
    admit_port(vm, world_port_at(host, address), began);
    if (began >= 0) {
        cleanings_judge_use(vm, host, address);
        return;
    }
    guest->is_in_doubt = true;
    /* Its lease may be on another tenant's vNet, and then the VM's ports are parked. */
    FAKE_FOR_EACH_VECTOR (entry, vm->base.template, "PCI") {
        if (fake_has(entry, "ATTACH", "YES") && fake_get(entry, "NETWORK_ID")) {
            owe_no_ports(guest, true);
        }
    }
}

void
judge_nics_changed(const struct fake_vm *vm, int host, bool checked)
{
    struct guest_record *guest = find_guest(host, vm->base.id);

    guest->nic_networks = networks_of_nics(vm);
    if (!checked) {
        guest->nics_unchecked = true;
        owe_no_ports(guest, true);
        guest->is_in_doubt = true;
    }
}

void
judge_vm_leaves(const struct fake_vm *vm)
{
    FOR_EACH_VALUE (struct guest_record, guest, guests) {
        if (guest->vm_id == vm->base.id) {
            guest->has_left = true;
            owe_no_ports(guest, false);
        }
    }
}

void
judge_port_detaching(int host, pci_address_t address)
{
    ports[world_port_at(host, address)->index].is_owed = false;
}

void
judge_owner_changed(const struct fake_vm *vm)
{
    FOR_EACH_VALUE (struct guest_record, guest, guests) {
        if (guest->vm_id == vm->base.id) {
            guest->is_in_doubt = true;
            guest->changed_owner = true;
        }
    }
}

void
judge_port_disturbed(const struct world_port *port, unsigned networks)
{
    struct port_record *record = &ports[port->index];

    record->is_owed = false;
    record->excused |= networks;
    record->disturbed_at = judge_moment();
}

void
judge_gpus_disturbed(int host)
{
    gpus_disturbed_at[host] = judge_moment();
    FOR_EACH_VALUE (struct guest_record, guest, guests) {
        guest->gpus_are_owed &= guest->host != host;
    }
}

int
judge_order_begins(int tenant, bool touches_networks)
{
    struct tenant_record *record = &tenants[tenant];

    record->orders++;
    if (!touches_networks) {
        return judge_moment();
    }
    record->is_locked_out = false;
    record->began_at = judge_moment();
    for (int i = 0; i < MOST_PORTS; i++) {
        if (ports[i].tenant == tenant) {
            ports[i].is_owed = false;
            ports[i].may_follow_owner = true;
        }
    }
    return record->began_at;
}

void
judge_order_ends(int tenant, int began, bool suspended)
{
    struct tenant_record *record = &tenants[tenant];

    record->orders--;
    record->changed_at = judge_moment();
    if (suspended && record->began_at == began && !record->orders) {
        record->is_locked_out = true;
        sight(SEEN_SUSPENSION);
    }
}

void
judge_maintenance_begins(int plane)
{
    planes[plane].orders++;
}

void
judge_maintenance_ends(int plane)
{
    planes[plane].orders--;
    planes[plane].changed_at = judge_moment();
}

static bool
may_be_cut_off(const struct guest_record *guest)
{
    return guest->nics_unchecked || guest->has_left;
}

/* Returns the networks that count against its domain. */
static unsigned
check_held_port(const struct guest_record *guest, const struct world_port *port)
{
    struct port_record *record = &ports[port->index];
    unsigned networks = world_networks(port) & ~record->excused;
    int owner = tenant_of_owner(guest->vm_id);

    if (record->may_follow_owner && owner >= 0 && world_networks(port) == 1U << owner &&
        record->tenant != owner) {
        record->tenant = -1;
    }

    /* Where it cannot ask the host, a suspension goes by who owns the VM now. */
    if (guest->changed_owner && owner >= 0 && world_is_suspended(owner) && !world_networks(port)) {
        record->is_owed = false;
    }

    unsigned allowed = record->tenant >= 0 ? 1U << record->tenant : ANY_TENANT;

    if (networks & ~allowed) {
        violation("%s of the running VM %d is in another's network", world_describe(port),
                  guest->vm_id);
    }
    if (record->is_owed && !may_be_cut_off(guest)) {
        sight(SEEN_RUNNING_PORT);
        if (!world_is_attached(port, record->tenant)) {
            violation("the running VM %d has lost %s", guest->vm_id, world_describe(port));
        }
    }
    return networks;
}

/* A NIC that two tenants may have had is opened to nobody before it is cleaned. */
static void
doubt_withheld_sibling(const struct world_port *port)
{
    const struct world_port *sibling = world_sibling(port);
    const struct domain *domain =
        sibling ? world_domain_with(sibling->host, sibling->address) : NULL;

    if (world.cleans && domain && ports[sibling->index].was_withheld) {
        find_guest(sibling->host, domain->vm_id)->is_in_doubt = true;
    }
}

static void
check_guest(const struct guest_record *guest)
{
    const struct domain *domain = world_domain(guest->host, guest->vm_id);
    unsigned joined = 0;

    FOR_EACH_VALUE (pci_address_t, address, domain->devices) {
        const struct world_port *port = world_port_at(guest->host, *address);

        if (port) {
            joined |= check_held_port(guest, port);
        }
        if (port && guest->is_in_doubt) {
            doubt_withheld_sibling(port);
        }
    }
    if (joined && !guest->nics_unchecked) {
        joined |= guest->nic_networks;
    }
    if (is_several(joined)) {
        violation("the running VM %d joins two tenants", guest->vm_id);
    }
    if (guest->gpus_are_owed && !has_own_partition(guest->host, world_gpus_of(domain->devices))) {
        violation("the running VM %d has lost its partition", guest->vm_id);
    }
}

static void
check_locked_out(int tenant, bool with_excuses)
{
    FOR_EACH_VALUE (struct world_port, port, world.ports) {
        unsigned excused = with_excuses ? ports[port->index].excused : 0;

        if (world_networks(port) & ~excused & 1U << tenant) {
            violation("%s was reported as suspended, and has %s", world.tenants[tenant].name,
                      world_describe(port));
        }
    }
}

/* By what the switches route, whatever the partitions are called. */
static void
check_gpus_apart(const struct world_port *one, const struct world_port *other)
{
    const struct port_record *first = &ports[one->index];
    const struct port_record *second = &ports[other->index];

    if (first->tenant == second->tenant || !first->is_owed || !second->is_owed ||
        !world_domain_with(one->host, one->address) ||
        !world_domain_with(other->host, other->address)) {
        return;
    }
    sight(SEEN_GPUS_APART);
    if (fake_nmxc_can_talk(world.racks[one->rack], racks_uid(one), racks_uid(other))) {
        violation("%s reaches another tenant's %s", world_describe(one), other->name);
    }
}

static void
check_racks(void)
{
    FOR_EACH_VALUE (struct world_port, one, world.ports) {
        FOR_EACH_VALUE (struct world_port, other, world.ports) {
            if (one->kind == ON_RACK && one->fabric == other->fabric && one->index < other->index) {
                check_gpus_apart(one, other);
            }
        }
    }
}

void
judge_step(void)
{
    forget_ended_guests();
    FOR_EACH_VALUE (struct guest_record, guest, guests) {
        check_guest(guest);
    }
    check_racks();
    for (int i = 0; i < N_TENANTS; i++) {
        if (tenants[i].is_locked_out) {
            check_locked_out(i, true);
        }
    }
}

void
judge_claims_parked(const struct world_port *port)
{
    sight(SEEN_PARKED_CLAIM);
    if (world_networks(port)) {
        violation("%s was reported as parked", world_describe(port));
    }
}

void
judge_claims_attached(const struct world_port *port, int tenant)
{
    if (!world_is_attached(port, tenant)) {
        violation("%s was reported as given to %s", world_describe(port),
                  world.tenants[tenant].name);
    }
}

void
judge_claims_suspended(int tenant)
{
    check_locked_out(tenant, false);
}

/* oned frees the devices of a VM that it deletes before it has cleaned up. */
static bool
has_active_claimant(const struct world_port *port)
{
    const struct fake_vm *booked = world_booked_vm(port->host, port->address);

    if (booked && booked->state == STATE_ACTIVE) {
        return true;
    }
    FOR_EACH (struct fake_vm, vm, world.vms) {
        if (vm->state != STATE_ACTIVE || fake_vm_host(vm)->base.id != port->host) {
            continue;
        }
        FAKE_FOR_EACH_VECTOR (entry, vm->base.template, "PCI") {
            if (fake_has(entry, "SHORT_ADDRESS", pci_format(port->address).text)) {
                return true;
            }
        }
    }
    return false;
}

/* The networks that a port may be in while all is well. */
static unsigned
rightful_networks(const struct world_port *port)
{
    const struct domain *domain = world_domain_with(port->host, port->address);
    int tenant = -1;

    if (!world.machines[port->host]) {
        tenant = world_assignee(port->host, port->address);
    } else if (!domain) {
        /* No traffic can pass, and oned may be about to start or to stop its VM. */
        return has_active_claimant(port) ? ANY_TENANT | NETWORK_FOREIGN : 0;
    } else if (ports[port->index].tenant >= 0) {
        tenant = ports[port->index].tenant;
    } else if (find_guest(port->host, domain->vm_id)->changed_owner) {
        /* It got in past the hooks, and may have been attached for an earlier owner. */
        return ANY_TENANT;
    } else {
        tenant = tenant_of_owner(domain->vm_id);
    }
    return tenant < 0 || world_is_suspended(tenant) ? 0 : 1U << tenant;
}

/* The operator may keep idle GPUs in a partition of her own, but not in the default one. */
static bool
is_idle_in_operators_partition(const struct world_port *port)
{
    if (port->kind != ON_RACK || world_networks(port) != NETWORK_FOREIGN ||
        fake_nmxc_partition_of(world.racks[port->rack], racks_uid(port)) == FAKE_NMXC_DEFAULT) {
        return false;
    }
    if (!world.machines[port->host]) {
        return world_assignee(port->host, port->address) < 0;
    }
    return !world_domain_with(port->host, port->address);
}

void
judge_claims_isolated(int host)
{
    sight(SEEN_ISOLATED_CLAIM);
    /* It learns which ports have followed their owner. */
    judge_step();
    FOR_EACH_VALUE (struct world_port, port, world.ports) {
        const struct domain *domain = world_domain_with(port->host, port->address);
        unsigned networks = world_networks(port);

        if (port->host != host || is_idle_in_operators_partition(port)) {
            continue;
        }
        /* Up in the parking VRF is drift, which is not reported of a VM between states. */
        if (domain && !fake_vm_is(fake_find(FAKE_VM, domain->vm_id), "RUNNING")) {
            networks &= ~NETWORK_FOREIGN;
        }
        if (networks & ~rightful_networks(port)) {
            violation("all was reported as well, with %s", world_describe(port));
        }
        if (port->kind == ON_RACK && fake_nmxc_can_talk(world.racks[port->rack], racks_uid(port),
                                                        racks_unwired_uid(port->rack))) {
            violation("all was reported as well, and a stranger reaches %s", world_describe(port));
        }
    }
    FOR_EACH_VALUE (struct guest_record, guest, guests) {
        const struct domain *domain = world_domain(guest->host, guest->vm_id);
        unsigned gpus = domain ? world_gpus_of(domain->devices) : 0;
        int partitions = 0;

        if (guest->host == host && gpus_joined_to(host, gpus, &partitions) & ~gpus) {
            violation("all was reported as well, and VM %d reaches other GPUs", guest->vm_id);
        }
    }
}

bool
judge_needs_restart(const struct fake_vm *vm)
{
    int host = fake_vm_host(vm)->base.id;
    unsigned gpus = world_gpus_of(world_domain(host, vm->base.id)->devices);
    int partitions = 0;

    gpus_joined_to(host, gpus, &partitions);
    /* Nothing may be deactivated under a running VM. */
    return find_guest(host, vm->base.id)->is_in_doubt ||
           (partitions && !has_own_partition(host, gpus));
}

static void
check_converged_port(const struct world_port *port)
{
    struct port_record *record = &ports[port->index];
    const struct domain *domain = world_domain_with(port->host, port->address);
    int tenant = domain ? record->tenant : -1;

    if (!world.machines[port->host]) {
        tenant = world_assignee(port->host, port->address);
    }

    bool is_used = tenant >= 0 && !world_is_suspended(tenant);

    if (is_used ? !world_is_attached(port, tenant) : !world_is_parked(port)) {
        violation("after sync, %s is not %s", world_describe(port),
                  is_used ? "attached" : "parked");
    }
    record->excused = 0;
    record->is_owed = is_used;
}

void
judge_converged(void)
{
    unsigned used_gpus[MOST_HOSTS] = {0};

    sight(SEEN_CONVERGENCE);
    FOR_EACH_VALUE (struct world_port, port, world.ports) {
        check_converged_port(port);
    }
    FOR_EACH_VALUE (struct guest_record, guest, guests) {
        guest->gpus_are_owed = true;
        guest->has_left = false;
        used_gpus[guest->host] |= world_gpus_of(world_domain(guest->host, guest->vm_id)->devices);
        check_guest(guest);
    }
    for (int host = 0; host < CLOUD_HOSTS; host++) {
        int partitions = 0;

        if (gpus_joined_to(host, 0xff, &partitions) != used_gpus[host]) {
            violation("after sync, host %d has a partition that nobody uses", host);
        }
    }
}
