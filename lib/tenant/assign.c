#include "tenant/assign.h"

#include "one/objects.h"
#include "util/each.h"
#include "util/text.h"

static bool
find_device(const struct host *host, const char *word, pci_address_t *address, GError **error)
{
    g_autofree char *port = wiring_canonical_port(word);
    guid_t guid = 0;
    int matches = pci_parse(word, address) &&
                  (wiring_find(host->wires, *address) || host_find_device(host, *address));

    FOR_EACH (struct wire, wire, host->wires) {
        if ((port && g_strcmp0(port, wire->port) == 0) ||
            (guid_parse(word, &guid) && guid == wire->guid)) {
            *address = wire->address;
            matches++;
        }
    }
    return matches == 1 ||
           fail(
               error, ERROR_USAGE,
               "'%s' names %s of host %s; give a PCI address from 'onefabric wiring export' or 'onehost show'",
               word, matches ? "several ports" : "no device", host->name);
}

static GArray *
find_devices(const struct host *host, const char *devices, GError **error)
{
    g_auto(GStrv) words = text_split_list(devices);
    g_autoptr(GArray) addresses = pci_set_new();
    pci_address_t address = 0;

    for (char **word = words; *word; word++) {
        if (!find_device(host, *word, &address, error)) {
            return NULL;
        }
        pci_set_add(addresses, address);
    }
    return addresses->len || fail(error, ERROR_USAGE, "--device is empty")
               ? g_steal_pointer(&addresses)
               : NULL;
}

static bool
overlaps(const struct assignment *assignment, int host_id, const GArray *addresses)
{
    return assignment->host_id == host_id &&
           (assignment->whole || !addresses || pci_set_has(addresses, assignment->address));
}

/* Returns whether one was of the whole host. */
static bool
drop_overlapping(struct tenant *tenant, int host_id, const GArray *addresses)
{
    bool whole = false;

    for (guint i = tenant->assignments ? tenant->assignments->len : 0; i > 0; i--) {
        const struct assignment *assignment =
            &g_array_index(tenant->assignments, struct assignment, i - 1);

        if (overlaps(assignment, host_id, addresses)) {
            whole |= assignment->whole;
            g_array_remove_index(tenant->assignments, i - 1);
        }
    }
    return whole;
}

static bool
check_free(const struct tenancy *tenancy, const struct tenant *tenant, const struct host *host,
           const GArray *addresses, GError **error)
{
    FOR_EACH (struct tenant, other, tenancy->tenants) {
        FOR_EACH_VALUE (struct assignment, assignment, other->assignments) {
            if (other->id != tenant->id && overlaps(assignment, host->id, addresses)) {
                return fail(error, ERROR_FAILED,
                            "%s of host %s is assigned to tenant %s; release it first",
                            assignment->whole ? "all" : pci_format(assignment->address).text,
                            host->name, other->name);
            }
        }
    }
    FOR_EACH_VALUE (struct host_device, device, host->devices) {
        g_autoptr(vm_t) vm = NULL;

        if (device->vm_id < 0 || pci_is_nvswitch(device->id) ||
            (addresses && !pci_set_has(addresses, device->address))) {
            continue;
        }
        vm = one_read_vm(tenancy->sync.one, device->vm_id, error);
        if (!vm || !(tenant_owns(tenant, vm) ||
                     fail(error, ERROR_FAILED,
                          "VM %d of another owner has %s of host %s; undeploy it first", vm->id,
                          pci_format(device->address).text, host->name))) {
            return false;
        }
    }
    return true;
}

bool
assign_add(const struct tenancy *tenancy, struct tenant *tenant, const GPtrArray *hosts,
           const char *devices, GError **error)
{
    FOR_EACH (struct host, host, hosts) {
        g_autoptr(GArray) addresses = devices ? find_devices(host, devices, error) : NULL;

        if ((devices && !addresses) || !check_free(tenancy, tenant, host, addresses, error)) {
            return false;
        }
        if (drop_overlapping(tenant, host->id, addresses) || !addresses) {
            tenant_assign(tenant, (struct assignment){host->id, true, 0});
            continue;
        }
        FOR_EACH_VALUE (pci_address_t, address, addresses) {
            tenant_assign(tenant, (struct assignment){host->id, false, *address});
        }
    }
    return true;
}

static void
assign_all_but(struct tenant *tenant, const struct host *host, const GArray *addresses)
{
    g_autoptr(GArray) all = pci_set_new();

    FOR_EACH (struct wire, wire, host->wires) {
        pci_set_add(all, wire->address);
    }
    FOR_EACH_VALUE (struct host_device, device, host->devices) {
        pci_set_add(all, device->address);
    }
    FOR_EACH_VALUE (pci_address_t, address, all) {
        if (!pci_set_has(addresses, *address)) {
            tenant_assign(tenant, (struct assignment){host->id, false, *address});
        }
    }
}

bool
assign_remove(struct tenant *tenant, const GPtrArray *hosts, const char *devices, GError **error)
{
    FOR_EACH (struct host, host, hosts) {
        g_autoptr(GArray) addresses = devices ? find_devices(host, devices, error) : NULL;

        if (devices && !addresses) {
            return false;
        }
        if (drop_overlapping(tenant, host->id, addresses) && addresses) {
            assign_all_but(tenant, host, addresses);
        }
    }
    return true;
}
