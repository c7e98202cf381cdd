#include "model/host.h"

#include "util/each.h"
#include "util/text.h"

static void
partition_free(void *partition)
{
    g_array_unref(((struct reported_partition *)partition)->gpus);
    g_free(partition);
}

struct host *
host_new(int id, const char *name)
{
    struct host *host = g_new0(struct host, 1);

    host->id = id;
    host->name = g_strdup(name);
    host->devices = g_array_new(FALSE, FALSE, sizeof(struct host_device));
    host->vm_ids = g_array_new(FALSE, FALSE, sizeof(int));
    host->wires = g_ptr_array_new_with_free_func(wire_free);
    host->written = g_ptr_array_ref(host->wires);
    host->approval_id = -1;
    host->bad_rows = g_ptr_array_new_with_free_func(g_free);
    host->reported.partitions = g_ptr_array_new_with_free_func(partition_free);
    return host;
}

void
host_free(void *pointer)
{
    struct host *host = pointer;

    if (host) {
        g_free(host->name);
        g_free(host->unreadable);
        g_free(host->cluster);
        g_free(host->pci_filter);
        g_free(host->former_pci_filter);
        g_free(host->short_addresses);
        g_free(host->former_addresses);
        g_free(host->cluster_addresses);
        g_free(host->narrowing.to);
        g_free(host->narrowing.former);
        g_free(host->reported.hostname);
        g_free(host->reported.version);
        g_free(host->reported.mode);
        g_free(host->reported.service_vm);
        g_free(host->reported.nvswitch_state);
        g_free(host->reported.nvswitch_detail);
        g_free(host->reported.health);
        g_free(host->reported.health_detail);
        g_free(host->reported.guest_driver);
        g_clear_pointer(&host->reported.bridge, g_array_unref);
        g_clear_pointer(&host->reported.uncleaned, g_ptr_array_unref);
        g_free(host->repair.state);
        g_free(host->repair.reason);
        g_ptr_array_unref(host->reported.partitions);
        g_array_unref(host->devices);
        g_array_unref(host->vm_ids);
        g_ptr_array_unref(host->wires);
        g_ptr_array_unref(host->written);
        g_ptr_array_unref(host->bad_rows);
        g_free(host);
    }
}

bool
host_is_dead(const struct host *host)
{
    return g_strcmp0(host->reported.health, "DEAD") == 0;
}

static char *
describe_row(const struct wire *wire)
{
    g_autofree char *values = wire_describe(wire);

    return g_strdup_printf("%s as '%s'", pci_format(wire->address).text, values);
}

/* The first of 'wires' that is not in 'others'. */
static char *
find_extra_row(const GPtrArray *wires, const GPtrArray *others)
{
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    FOR_EACH (struct wire, wire, others) {
        g_hash_table_add(known, describe_row(wire));
    }
    FOR_EACH (struct wire, wire, wires) {
        g_autofree char *row = describe_row(wire);

        if (!g_hash_table_contains(known, row)) {
            return g_steal_pointer(&row);
        }
    }
    return NULL;
}

char *
host_unapproved_edit(const struct host *host)
{
    g_autofree char *added = find_extra_row(host->written, host->wires);
    g_autofree char *removed = find_extra_row(host->wires, host->written);

    if (added) {
        return g_strconcat("its template has ", added, NULL);
    }
    return removed ? g_strconcat("its template has lost ", removed, NULL) : NULL;
}

GHashTable *
hosts_wiring(const GPtrArray *hosts)
{
    GHashTable *counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    FOR_EACH (struct host, host, hosts) {
        FOR_EACH (struct wire, wire, host->wires) {
            char *key = wire_key(wire);

            if (key) {
                int count = GPOINTER_TO_INT(g_hash_table_lookup(counts, key));

                g_hash_table_insert(counts, key, GINT_TO_POINTER(count + 1));
            }
        }
    }
    return counts;
}

bool
host_has_port_on(const struct host *host, const struct plane *plane)
{
    FOR_EACH (struct wire, wire, host->wires) {
        if (wire_role(wire)->plane == plane) {
            return true;
        }
    }
    return false;
}

static int
compare_addresses(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

GPtrArray *
hosts_leaves(const GPtrArray *hosts)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    GPtrArray *leaves = g_ptr_array_new_with_free_func(g_free);

    FOR_EACH (struct host, host, hosts) {
        FOR_EACH (struct wire, wire, host->wires) {
            if (wire->switch_name && g_hash_table_add(seen, wire->switch_name)) {
                g_ptr_array_add(leaves, g_strdup(wire->switch_name));
            }
        }
    }
    g_ptr_array_sort(leaves, compare_addresses);
    return leaves;
}

void
host_blame_shared_ports(struct host *host, GHashTable *cloud_wiring)
{
    FOR_EACH (struct wire, wire, host->wires) {
        g_autofree char *key = wire_key(wire);

        if (key && GPOINTER_TO_INT(g_hash_table_lookup(cloud_wiring, key)) > 1) {
            wire_blame(wire, wire_role(wire)->shared_by_hosts);
        }
    }
}

bool
host_is_narrowed(const struct host *host)
{
    return host->narrowing.to && g_strcmp0(host->short_addresses, host->narrowing.to) == 0;
}

char *
host_own_addresses(const struct host *host)
{
    return host_is_narrowed(host) ? host->narrowing.former : host->short_addresses;
}

/* oned compares the texts, and takes the first word between two commas. */
bool
host_allows_device(const struct host *host, const char *of_cluster,
                   const struct host_device *device)
{
    const char *value = host_own_addresses(host) ? host_own_addresses(host) : of_cluster;
    g_auto(GStrv) parts = g_strsplit(value ? value : "", ",", -1);
    bool names_any = false;

    for (char **part = parts; *part; part++) {
        const char *word = g_strdelimit(g_strstrip(*part), " \t\r\n", '\0');

        if (g_str_equal(word, device->short_address)) {
            return true;
        }
        names_any |= *word != '\0';
    }
    return !names_any;
}

bool
host_has_bridge_at(const struct host *host, pci_address_t address)
{
    return pci_set_has(host->reported.bridge, address);
}

bool
host_has_switch_at(const struct host *host, pci_address_t address, struct pci_id id)
{
    return pci_is_nvswitch(id) || host_has_bridge_at(host, address);
}

bool
host_has_hidden_device(const struct host *host)
{
    FOR_EACH_VALUE (struct host_device, device, host->devices) {
        if (device->hidden) {
            return true;
        }
    }
    return false;
}

const struct host_device *
host_find_device(const struct host *host, pci_address_t address)
{
    FOR_EACH_VALUE (struct host_device, device, host->devices) {
        if (device->address == address) {
            return device;
        }
    }
    return NULL;
}

enum exit_status
host_judge(const struct host *host, const char **detail)
{
    const struct reported *reported = &host->reported;

    *detail = host->unreadable;
    if (host->unreadable) {
        return STATUS_UNKNOWN;
    }
    if (host->bare_metal) {
        *detail = "bare metal";
        return STATUS_OK;
    }
    if (host->stale) {
        *detail = "stale: OpenNebula does not hear from this host; see 'onehost show'";
        return STATUS_UNKNOWN;
    }
    if (!reported->version) {
        *detail = "its probe has not reported; run 'onefabric setup --check'";
        return STATUS_UNKNOWN;
    }
    if (!reported->has_gate && g_strcmp0(reported->mode, "enforce") == 0) {
        *detail = NO_GATE;
        return STATUS_FAILED;
    }
    if (g_strcmp0(host->repair.state, "RUNNING") == 0 || (host->repair.state && host->disabled)) {
        *detail = host->repair.reason;
        return STATUS_FAILED;
    }
    if (text_matches("READY|NONE", reported->nvswitch_state) && host_is_dead(host)) {
        *detail = reported->health_detail;
        return STATUS_FAILED;
    }
    if (text_matches("READY", reported->nvswitch_state) &&
        text_matches("UNKNOWN", reported->health)) {
        *detail = "its probe could not check its health; run 'onefabric doctor'";
        return STATUS_UNKNOWN;
    }
    if (text_matches("READY|NONE", reported->nvswitch_state)) {
        return STATUS_OK;
    }
    *detail = reported->nvswitch_detail;
    return text_matches("DOWN|UNMAPPED", reported->nvswitch_state) ? STATUS_FAILED : STATUS_UNKNOWN;
}
