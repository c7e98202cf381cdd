#include "selftest/seats.h"

#include "model/host_mode.h"
#include "model/ip.h"
#include "model/network.h"
#include "model/rails.h"
#include "model/uncleaned.h"
#include "planes/planes.h"
#include "util/each.h"
#include "util/text.h"

/* Who gets the two ends of each rail.  The first two carry a tenant's traffic.  The others put both
 * tenants on one rail, where nothing but their networks keeps them apart. */
static const int tenants_of_rail[][2] = {{0, 0}, {1, 1}, {0, 1}, {1, 0}};

/* By host and tenant. */
static const guint gpus_of_seat[2][2] = {{4, 2}, {1, 1}};

static void
port_free(void *port)
{
    g_free(((struct seat_port *)port)->gateway);
    g_free(port);
}

void
seating_free(struct seating *seating)
{
    FOR_EACH_SEAT (seat, seating) {
        g_array_unref(seat->gpus);
    }
    g_ptr_array_unref(seating->ports);
    g_ptr_array_unref(seating->left_out);
    g_free(seating);
}

static struct seat *
seat_of(struct seating *seating, int host, int tenant)
{
    return &seating->seats[2 * host + tenant];
}

static bool
is_free(const struct seating_request *request, const struct host *host, pci_address_t address)
{
    const struct host_device *device = host_find_device(host, address);
    g_autoptr(GArray) siblings = wiring_siblings(host->wires, address);
    const struct uncleaned *record = uncleaned_find(host->reported.uncleaned, address);

    if (tenants_find_assignee(request->tenants, host->id, address) ||
        (record && record->state == CLEANING_FAILED)) {
        return false;
    }
    FOR_EACH_VALUE (pci_address_t, sibling, siblings) {
        const struct host_device *function = host_find_device(host, *sibling);

        if ((function && function->vm_id >= 0) ||
            tenants_find_assignee(request->tenants, host->id, *sibling)) {
            return false;
        }
    }
    return host->bare_metal || (device && device->vm_id < 0 && !device->hidden);
}

/* NULL for a port that is not to be tested. */
static const char *
network_of(const struct seating_request *request, const struct host *host, const struct wire *wire)
{
    if (wire->problem || wire_role(wire)->is_trunk ||
        (request->only_leaves && !wire->switch_name)) {
        return NULL;
    }

    g_autofree char *name =
        g_strjoin(" ", wire_role(wire)->name, wire_fabric(request->settings, host, wire), NULL);

    return g_intern_string(name);
}

static int
compare_wires(const void *a, const void *b)
{
    return pci_compare((*(struct wire *const *)a)->address, (*(struct wire *const *)b)->address);
}

static GPtrArray *
wires_in(const struct seating_request *request, const struct host *host, const char *network)
{
    GPtrArray *wires = g_ptr_array_new();

    FOR_EACH (struct wire, wire, host->wires) {
        if (network_of(request, host, wire) == network) {
            g_ptr_array_add(wires, wire);
        }
    }
    g_ptr_array_sort(wires, compare_wires);
    return wires;
}

/* Servers of one model have a rail's NIC at one address.  Others go by the order of their NICs. */
static const struct wire *
find_partner(const GPtrArray *ours, guint index, const GPtrArray *theirs)
{
    if (ours->len == theirs->len) {
        return theirs->pdata[index];
    }
    return wiring_find(theirs, ((const struct wire *)ours->pdata[index])->address);
}

static struct seat_port *
add_port(struct seating *seating, struct seat *seat, const struct wire *wire, const char *network)
{
    struct seat_port *port = g_new(struct seat_port, 1);
    struct ip_address ip;

    *port = (struct seat_port){.seat = seat, .wire = wire, .network = network};
    if (ip_parse(wire_value(wire, "SPX_NIC_IP"), &ip)) {
        port->address = wire_value(wire, "SPX_NIC_IP");
        port->gateway = g_strdup(ip_format(ip_peer(ip)).text);
    }
    g_ptr_array_add(seating->ports, port);
    return port;
}

/* Whether the tenant can have the whole NIC, some of whose functions may be in other networks. */
static bool
nic_is_free(const struct seating_request *request, const struct seating *seating,
            const struct seat *seat, const struct wire *wire)
{
    FOR_EACH (struct seat_port, port, seating->ports) {
        if (port->seat->host == seat->host && port->seat != seat &&
            pci_same_slot(port->wire->address, wire->address)) {
            return false;
        }
    }
    return is_free(request, seat->host, wire->address);
}

/* Seats the wire and its partner as that rail says, unless one of their NICs is another's. */
static bool
add_pair(const struct seating_request *request, struct seating *seating,
         const struct wire *const wires[2], guint rail)
{
    const char *network = network_of(request, request->hosts[0], wires[0]);
    struct seat *seats[2];
    struct seat_port *ends[2];

    for (int host = 0; host < 2; host++) {
        seats[host] = seat_of(seating, host, tenants_of_rail[rail][host]);
        if (!wires[host] || !nic_is_free(request, seating, seats[host], wires[host])) {
            return false;
        }
    }
    for (int host = 0; host < 2; host++) {
        ends[host] = add_port(seating, seats[host], wires[host], network);
    }
    ends[0]->partner = ends[1];
    ends[1]->partner = ends[0];
    return true;
}

/* A NIC counts as one rail, because all its functions must go to one tenant. */
static void
choose_ports(const struct seating_request *request, const char *network, struct seating *seating)
{
    g_autoptr(GPtrArray) ours = wires_in(request, request->hosts[0], network);
    g_autoptr(GPtrArray) theirs = wires_in(request, request->hosts[1], network);
    guint ports_before = seating->ports->len;
    const struct wire *latest = NULL;
    guint count = 0;

    for (guint i = 0; i < ours->len; i++) {
        const struct wire *wires[] = {ours->pdata[i], find_partner(ours, i, theirs)};

        if (latest && pci_same_slot(latest->address, wires[0]->address)) {
            add_pair(request, seating, wires, count - 1);
        } else if (count < G_N_ELEMENTS(tenants_of_rail) &&
                   add_pair(request, seating, wires, count)) {
            latest = wires[0];
            count++;
        }
    }
    if (count < 2) {
        g_ptr_array_set_size(seating->ports, (int)ports_before);
        g_ptr_array_add(
            seating->left_out,
            g_strdup_printf("%s: two rails must be wired and free on both hosts, and %u %s",
                            network, count, count == 1 ? "is" : "are"));
    }
}

static bool
partition_is_free(const struct seating_request *request, const struct seat *seat,
                  const struct reported_partition *partition, const GArray *taken)
{
    FOR_EACH_VALUE (pci_address_t, gpu, partition->gpus) {
        if (pci_set_has(taken, *gpu) || !is_free(request, seat->host, *gpu)) {
            return false;
        }
    }
    return !partition->active;
}

/* The largest free partition of at most 'most' GPUs. */
static bool
choose_gpus(const struct seating_request *request, struct seat *seat, guint most,
            const GArray *taken)
{
    const GArray *best = NULL;

    FOR_EACH (struct reported_partition, partition, seat->host->reported.partitions) {
        guint size = partition->gpus->len;

        if (size <= most && size > (best ? best->len : 0) &&
            partition_is_free(request, seat, partition, taken)) {
            best = partition->gpus;
        }
    }
    if (best) {
        g_array_append_vals(seat->gpus, best->data, best->len);
    }
    return best != NULL;
}

static bool
has_nvswitches(const struct host *host)
{
    return !host->bare_metal && g_strcmp0(host->reported.nvswitch_state, "NONE") != 0;
}

static bool
choose_all_gpus(const struct seating_request *request, struct seating *seating, GError **error)
{
    for (int host = 0; host < 2; host++) {
        struct seat *first = seat_of(seating, host, 0);
        struct seat *second = seat_of(seating, host, 1);

        if (has_nvswitches(first->host) &&
            (!choose_gpus(request, first, gpus_of_seat[host][0], second->gpus) ||
             !choose_gpus(request, second, gpus_of_seat[host][1], first->gpus))) {
            return fail(
                error, ERROR_FAILED,
                "host %s does not report two free NVLink partitions; see 'onefabric status', name another host, or give --skip nvlink",
                first->host->name);
        }
    }
    return true;
}

static bool
check_hosts(const struct seating_request *request, GError **error)
{
    if (request->hosts[0]->bare_metal != request->hosts[1]->bare_metal) {
        return fail(error, ERROR_USAGE,
                    "one of %s and %s is bare metal; name two hypervisors, or two servers",
                    request->hosts[0]->name, request->hosts[1]->name);
    }
    for (int i = 0; i < 2; i++) {
        const struct host *host = request->hosts[i];

        if (host->unreadable) {
            return fail(error, ERROR_UNKNOWN, "%s", host->unreadable);
        }
        if (!host->bare_metal && (host->offline || host->stale)) {
            return fail(error, ERROR_FAILED,
                        "host %s is offline, or does not report; see 'onehost show %d'", host->name,
                        host->id);
        }
        if (!host_enforces(host)) {
            return fail(error, ERROR_FAILED,
                        "host %s does not enforce; run 'onefabric mode enforce --host %d' first",
                        host->name, host->id);
        }
    }
    return true;
}

static bool
check_not_empty(struct seating *seating, GError **error)
{
    g_autoptr(GString) causes = g_string_new(NULL);

    if (seating->ports->len || (seating->seats[0].gpus->len && seating->seats[2].gpus->len)) {
        return true;
    }
    FOR_EACH (char, cause, seating->left_out) {
        text_append_item(causes, "; ", cause);
    }
    return fail(
        error, ERROR_FAILED,
        "%s and %s have nothing to test with (%s); see 'onefabric wiring export', or name other hosts",
        seating->seats[0].host->name, seating->seats[2].host->name,
        causes->len ? causes->str : "they have no wired port");
}

struct seating *
seating_choose(const struct seating_request *request, GError **error)
{
    g_autoptr(seating_t) seating = g_new0(struct seating, 1);
    g_autoptr(GHashTable) networks = g_hash_table_new(NULL, NULL);

    seating->ports = g_ptr_array_new_with_free_func(port_free);
    seating->left_out = g_ptr_array_new_with_free_func(g_free);
    for (int i = 0; i < SEATS; i++) {
        seating->seats[i] = (struct seat){i % 2, request->hosts[i / 2], pci_set_new(), -1};
    }
    if (!check_hosts(request, error)) {
        return NULL;
    }
    for (int host = 0; host < 2; host++) {
        FOR_EACH (struct wire, wire, request->hosts[host]->wires) {
            const char *network = network_of(request, request->hosts[host], wire);

            if (network && g_hash_table_add(networks, (void *)network)) {
                choose_ports(request, network, seating);
            }
        }
    }
    if (!request->only_leaves && !request->without_gpus &&
        !choose_all_gpus(request, seating, error)) {
        return NULL;
    }
    return check_not_empty(seating, error) ? g_steal_pointer(&seating) : NULL;
}

char **
seat_devices(const struct seating *seating, const struct seat *seat)
{
    g_autoptr(GStrvBuilder) devices = g_strv_builder_new();

    FOR_EACH_VALUE (pci_address_t, gpu, seat->gpus) {
        g_strv_builder_add(devices, pci_format(*gpu).text);
    }
    FOR_EACH (struct seat_port, port, seating->ports) {
        if (port->seat == seat) {
            g_strv_builder_add(devices, pci_format(port->wire->address).text);
        }
    }
    return g_strv_builder_end(devices);
}

guint
seat_wired_gpus(const struct seating *seating, const struct seat *seat)
{
    guint count = 0;

    FOR_EACH (struct seat_port, port, seating->ports) {
        count += port->seat == seat && role_is_gpu(wire_role(port->wire));
    }
    return count;
}

char *
seating_networks(const struct seating *seating)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    GString *names = g_string_new(NULL);

    FOR_EACH (struct seat_port, port, seating->ports) {
        const struct network_kind *network = wire_role(port->wire)->network;

        if (g_hash_table_add(seen, (void *)network)) {
            text_append_item(names, ",", network->name);
        }
    }
    return g_string_free(names, FALSE);
}

const char *
seat_port_name(const struct seat_port *port)
{
    g_autofree char *name = g_strdup_printf("%s %s (%s)", port->seat->host->name,
                                            pci_format(port->wire->address).text, port->wire->key);

    return g_intern_string(name);
}

static void
add_row(json_t *rows, const struct seat *seat, pci_address_t address, const char *kind,
        const char *port)
{
    json_array_append_new(
        rows, json_pack("{s:s, s:o, s:s, s:o, s:o}", "tenant", seat->tenant ? "b" : "a", "host",
                        json_text(seat->host->name), "device", pci_format(address).text, "kind",
                        json_text(kind), "port", json_text(port)));
}

json_t *
seating_to_rows(const struct seating *seating)
{
    json_t *rows = json_array();

    for (const struct seat *seat = seating->seats; seat < seating->seats + SEATS; seat++) {
        FOR_EACH_VALUE (pci_address_t, gpu, seat->gpus) {
            add_row(rows, seat, *gpu, "gpu", NULL);
        }
        FOR_EACH (struct seat_port, port, seating->ports) {
            if (port->seat == seat) {
                add_row(rows, seat, port->wire->address, port->network, port->wire->key);
            }
        }
    }
    return rows;
}
