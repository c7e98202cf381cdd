#include "proof/holders.h"

#include "util/each.h"

#define HOLDERS_READING "holders of host %d"

static const struct holder nobody = {.kind = HOLDER_NOBODY, .vm_id = -1};

struct holder
holder_without_tenant(int vm_id, int uid)
{
    g_autofree char *user = g_strdup_printf("user %d", uid);

    if (uid == ONEADMIN_UID) {
        return (struct holder){.kind = HOLDER_OPERATOR, .vm_id = vm_id};
    }
    return (struct holder){.kind = HOLDER_TENANT, .tenant = g_intern_string(user), .vm_id = vm_id};
}

static struct holder
tenants_holder(const char *name, int vm_id)
{
    return (struct holder){.kind = HOLDER_TENANT, .tenant = g_intern_string(name), .vm_id = vm_id};
}

static struct holder
stranger(int vm_id)
{
    return (struct holder){.kind = HOLDER_STRANGER, .vm_id = vm_id};
}

/* A VM stays in the tenant that it started in.  If its ports were granted to two, the first counts,
 * so that the other shows as a leak. */
static const char *
granted_tenant(const struct facts *facts, int vm_id)
{
    FOR_EACH (struct grant, grant, facts->grants) {
        if (grant->vm_id == vm_id && !grant_is_lost(grant)) {
            return grant->tenant;
        }
    }
    return NULL;
}

static const struct tenant *
find_owners_tenant(const struct snapshot *snapshot, const struct vm *vm)
{
    FOR_EACH (struct tenant, tenant, snapshot->tenants) {
        if (tenant_owns(tenant, vm)) {
            return tenant;
        }
    }
    return NULL;
}

/* NULL while the VM's owner has the tenant that it was granted to, or that cannot be told. */
static const char *
find_new_owner(const struct snapshot *snapshot, const struct vm *vm, const char *granted)
{
    const struct tenant *own = tenants_find_name(snapshot->tenants, granted);

    if (!own || !vm || vm->unreadable || tenant_owns(own, vm)) {
        return NULL;
    }

    const struct tenant *tenant = find_owners_tenant(snapshot, vm);

    if (tenant) {
        return g_intern_string(tenant->name);
    }
    return holder_without_tenant(vm->id, vm->uid).tenant;
}

/* HOLDER_NOBODY with the VM's id if it cannot be told whose the VM is. */
static struct holder
holder_of_vm(const struct snapshot *snapshot, int vm_id, bool needs_tenant)
{
    const struct vm *vm = snapshot_vm(snapshot, vm_id);
    const char *granted = granted_tenant(snapshot->facts, vm_id);

    if (granted) {
        struct holder holder = tenants_holder(granted, vm_id);

        holder.given_to = find_new_owner(snapshot, vm, granted);
        return holder;
    }
    if (!vm) {
        return stranger(vm_id);
    }
    if (vm->unreadable) {
        return (struct holder){.kind = HOLDER_NOBODY, .vm_id = vm_id};
    }

    const struct tenant *tenant = tenant_of_vm(vm, snapshot->vnets, snapshot->tenants, NULL);

    if (tenant) {
        return tenants_holder(tenant->name, vm_id);
    }
    if (needs_tenant && find_owners_tenant(snapshot, vm)) {
        return (struct holder){.kind = HOLDER_NOBODY, .vm_id = vm_id};
    }
    return holder_without_tenant(vm_id, vm->uid);
}

/* Only a domain sends.  Where libvirt cannot be asked, each VM that may run is taken to have one.
 */
static struct holder
holder_of_device(const struct snapshot *snapshot, pci_address_t address)
{
    const struct host *host = snapshot->host;
    const struct domain *domain = facts_domain_with(snapshot->facts, address);
    bool is_wired = wiring_find(host->wires, address) != NULL;

    if (host->bare_metal) {
        const struct tenant *tenant = tenants_find_assignee(snapshot->tenants, host->id, address);

        return tenant ? tenants_holder(tenant->name, -1) : stranger(-1);
    }
    if (domain && domain->vm_id < 0) {
        return stranger(-1);
    }
    if (domain) {
        return holder_of_vm(snapshot, domain->vm_id, is_wired);
    }

    const struct host_device *device = host_find_device(host, address);
    const struct vm *vm = device ? snapshot_vm(snapshot, device->vm_id) : NULL;

    if (snapshot->facts->domains_unknown && vm && (vm->unreadable || vm_phase(vm) > PHASE_OFF)) {
        return holder_of_vm(snapshot, vm->id, is_wired);
    }
    return nobody;
}

static GArray *
list_devices(const struct snapshot *snapshot)
{
    GArray *addresses = pci_set_new();

    FOR_EACH (struct wire, wire, snapshot->host->wires) {
        pci_set_add(addresses, wire->address);
    }
    FOR_EACH_VALUE (struct host_device, device, snapshot->host->devices) {
        pci_set_add(addresses, device->address);
    }
    FOR_EACH (struct domain, domain, snapshot->facts->domains) {
        FOR_EACH_VALUE (pci_address_t, address, domain->devices) {
            pci_set_add(addresses, *address);
        }
    }
    return addresses;
}

struct held_device {
    pci_address_t address;
    struct holder holder;
};

void
holders_keep(struct observation *observation, const struct snapshot *snapshot)
{
    g_autoptr(GArray) addresses = list_devices(snapshot);
    GArray *devices = g_array_new(FALSE, FALSE, sizeof(struct held_device));

    FOR_EACH_VALUE (pci_address_t, address, addresses) {
        struct held_device device = {*address, holder_of_device(snapshot, *address)};

        g_array_append_val(devices, device);
    }
    readings_put(observation->readings,
                 (struct reading){observation->began, devices, (GDestroyNotify)g_array_unref},
                 HOLDERS_READING, snapshot->host->id);
}

void
holders_set(struct observation *observation, const struct host *host)
{
    g_autoptr(reading_t) reading = readings_get(observation->readings, HOLDERS_READING, host->id);
    const GArray *devices = reading ? reading->value : NULL;
    int unclear_vm = -1;

    FOR_EACH_VALUE (struct held_device, device, devices) {
        struct holder holder = device->holder;

        observation_device(observation, host, device->address)->holder = holder;
        if (holder.kind == HOLDER_NOBODY && holder.vm_id >= 0 && holder.vm_id != unclear_vm) {
            unclear_vm = holder.vm_id;
            observation_miss(observation, NULL, true,
                             "which tenant VM %d on %s is in; see 'onefabric verify --vm %d'",
                             unclear_vm, host->name, unclear_vm);
        }
    }
}

void
holders_confirm(struct observation *observation, const struct snapshot *snapshot)
{
    g_autoptr(GArray) addresses = list_devices(snapshot);

    /* What could not be read again has not been seen to change. */
    if (snapshot->facts->domains_unknown) {
        return;
    }
    FOR_EACH_VALUE (pci_address_t, address, addresses) {
        struct vertex *vertex = observation_device(observation, snapshot->host, *address);
        struct holder now = holder_of_device(snapshot, *address);
        bool is_unclear = now.kind == HOLDER_NOBODY && now.vm_id >= 0;

        if (now.vm_id != vertex->holder.vm_id ||
            (now.tenant != vertex->holder.tenant && !is_unclear)) {
            vertex->holder = nobody;
        }
    }
}
