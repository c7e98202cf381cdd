#include "tenant/assign.h"

#include "model/catalog.h"
#include "model/rails.h"
#include "one/objects.h"
#include "util/each.h"
#include "util/text.h"

static bool
find_device(const struct host *host, const char *word, pci_address_t *address, GError **error)
{
    int matches = pci_parse(word, address) &&
                  (wiring_find(host->wires, *address) || host_find_device(host, *address));

    FOR_EACH (struct wire, wire, host->wires) {
        if (wire_role(wire)->is_named(wire, word)) {
            *address = wire->address;
            matches++;
        }
    }
    if (matches != 1) {
        return fail(
            error, ERROR_USAGE,
            "'%s' names %s of host %s; give a PCI address from 'onefabric wiring export' or 'onehost show'",
            word, matches ? "several ports" : "no device", host->name);
    }
    return true;
}

/* Maps each host to its words of the list. */
static GHashTable *
sort_words(const GPtrArray *hosts, const char *devices, GError **error)
{
    g_auto(GStrv) words = text_split_list(devices ? devices : "all");
    g_autoptr(GHashTable) lists =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);

    FOR_EACH (struct host, host, hosts) {
        g_hash_table_insert(lists, host, g_ptr_array_new_with_free_func(g_free));
    }
    for (char **word = words; *word; word++) {
        char *slash = strchr(*word, '/');
        g_autofree char *name = slash ? g_strndup(*word, slash - *word) : NULL;
        int id = -1;
        bool by_id = text_to_int(name, 0, G_MAXINT, &id);
        bool taken = false;

        FOR_EACH (struct host, host, hosts) {
            if (!name || (by_id ? host->id == id : g_str_equal(host->name, name))) {
                g_ptr_array_add(g_hash_table_lookup(lists, host),
                                g_strdup(slash ? slash + 1 : *word));
                taken = true;
            }
        }
        if (!taken) {
            error_set(error, ERROR_USAGE, "'%s' is of a host that no --host names", *word);
            return NULL;
        }
    }
    return g_steal_pointer(&lists);
}

/* A NIC goes to one tenant whole.  A hypervisor's trunk serves all tenants, unless it is named. */
static void
add_with_siblings(const struct host *host, pci_address_t address, GArray *addresses)
{
    g_autoptr(GArray) siblings = wiring_siblings(host->wires, address);

    pci_set_add(addresses, address);
    FOR_EACH_VALUE (pci_address_t, sibling, siblings) {
        const struct wire *wire = wiring_find(host->wires, *sibling);

        if (wire ? host->bare_metal || !wire_role(wire)->is_trunk
                 : host_find_device(host, *sibling) != NULL) {
            pci_set_add(addresses, *sibling);
        }
    }
}

/* Leaves *addresses NULL for the whole host. */
static bool
find_devices(const struct host *host, GHashTable *lists, GArray **addresses, GError **error)
{
    GPtrArray *words = g_hash_table_lookup(lists, host);
    pci_address_t address = 0;

    if (g_ptr_array_find_with_equal_func(words, "all", g_str_equal, NULL)) {
        return true;
    }
    *addresses = pci_set_new();
    FOR_EACH (char, word, words) {
        if (!find_device(host, word, &address, error)) {
            return false;
        }
        add_with_siblings(host, address, *addresses);
    }
    if (!words->len) {
        return fail(error, ERROR_USAGE, "--device is empty for host %s", host->name);
    }
    return true;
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

        if (device->vm_id < 0 || host_has_switch_at(host, device->address, device->id) ||
            (addresses && !pci_set_has(addresses, device->address))) {
            continue;
        }
        vm = one_read_vm(tenancy->sync.one, device->vm_id, error);
        if (!vm) {
            return false;
        }
        if (!tenant_owns(tenant, vm)) {
            return fail(error, ERROR_FAILED,
                        "VM %d of another owner has %s of host %s; undeploy it first", vm->id,
                        pci_format(device->address).text, host->name);
        }
    }
    return true;
}

/* A server that lists no GPUs has as many as it has rows for them, or rails of one role. */
static int
count_rails(const struct tenant *tenant, const struct host *host)
{
    int most = 0;

    FOR_EACH (struct port_role, role, catalog_roles()) {
        int count = 0;

        FOR_EACH (struct wire, wire, host->wires) {
            if ((role->is_rail || role_is_gpu(role)) && wire_role(wire) == role &&
                wire_rail_plane(host->wires, wire) == 0 &&
                tenant_is_assigned(tenant, host->id, wire->address)) {
                count++;
            }
        }
        most = MAX(most, count);
    }
    return most;
}

int
assign_count_gpus(const struct tenant *tenant, const GPtrArray *hosts)
{
    int total = 0;

    if (!tenant->assignments) {
        return 0;
    }
    FOR_EACH (struct host, host, hosts) {
        int gpus = 0;

        FOR_EACH_VALUE (struct host_device, device, host->devices) {
            gpus += pci_is_gpu(device->id) && tenant_is_assigned(tenant, host->id, device->address);
        }
        total += MAX(gpus, count_rails(tenant, host));
    }
    return total;
}

bool
assign_add(const struct tenancy *tenancy, struct tenant *tenant, const GPtrArray *hosts,
           const char *devices, GError **error)
{
    g_autoptr(GHashTable) lists = sort_words(hosts, devices, error);

    if (!lists) {
        return false;
    }
    FOR_EACH (struct host, host, hosts) {
        g_autoptr(GArray) addresses = NULL;

        if (!find_devices(host, lists, &addresses, error) ||
            !check_free(tenancy, tenant, host, addresses, error)) {
            return false;
        }

        bool had_whole_host = drop_overlapping(tenant, host->id, addresses);

        if (had_whole_host || !addresses) {
            tenant_assign(tenant, (struct assignment){host->id, true, 0});
            continue;
        }
        FOR_EACH_VALUE (pci_address_t, address, addresses) {
            tenant_assign(tenant, (struct assignment){host->id, false, *address});
        }
    }

    int count = tenant->limits_gpus ? assign_count_gpus(tenant, tenancy->hosts) : 0;

    if (count > tenant->max_gpus) {
        return fail(
            error, ERROR_FAILED,
            "tenant %s would have %d GPUs, and may have %d; raise that with 'onefabric tenant update --max-gpus'",
            tenant->name, count, tenant->max_gpus);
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
    g_autoptr(GHashTable) lists = sort_words(hosts, devices, error);

    if (!lists) {
        return false;
    }
    FOR_EACH (struct host, host, hosts) {
        g_autoptr(GArray) addresses = NULL;

        if (!find_devices(host, lists, &addresses, error)) {
            return false;
        }

        bool had_whole_host = drop_overlapping(tenant, host->id, addresses);

        if (had_whole_host && addresses) {
            assign_all_but(tenant, host, addresses);
        }
    }
    return true;
}

static GHashTable *
find_deleted_hosts(const struct tenant *tenant, const GPtrArray *hosts)
{
    GHashTable *ids = g_hash_table_new(NULL, NULL);

    FOR_EACH_VALUE (struct assignment, assignment, tenant->assignments) {
        g_hash_table_add(ids, GINT_TO_POINTER(assignment->host_id));
    }
    FOR_EACH (struct host, host, hosts) {
        g_hash_table_remove(ids, GINT_TO_POINTER(host->id));
    }
    return ids;
}

void
assign_report_deleted_hosts(const struct tenant *tenant, const GPtrArray *hosts, GPtrArray *report)
{
    g_autoptr(GHashTable) ids = find_deleted_hosts(tenant, hosts);

    FOR_EACH_VALUE (struct assignment, assignment, tenant->assignments) {
        int id = assignment->host_id;

        if (!g_hash_table_remove(ids, GINT_TO_POINTER(id))) {
            continue;
        }

        g_autofree char *device = g_strdup_printf("host %d of %s", id, tenant->name);
        struct finding *finding = report_add(report, NULL, NULL, NULL, device);

        finding->tenant = g_strdup(tenant->name);
        finding_judge(
            finding, VERDICT_UNKNOWN,
            "host %d was deleted while it was assigned, so its ports may still be open; close them on the devices, then run 'onefabric tenant release %s --host %d'",
            id, tenant->name, id);
    }
}

guint
assign_remove_deleted_hosts(struct tenant *tenant, const GPtrArray *hosts, char **ids)
{
    g_autoptr(GHashTable) deleted = find_deleted_hosts(tenant, hosts);
    guint count = 0;
    int id = -1;

    for (char **word = ids; word && *word; word++) {
        if (text_to_int(*word, 0, G_MAXINT, &id) &&
            g_hash_table_contains(deleted, GINT_TO_POINTER(id))) {
            drop_overlapping(tenant, id, NULL);
            count++;
        }
    }
    return count;
}
