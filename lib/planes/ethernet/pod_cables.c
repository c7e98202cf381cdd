/* The cables, by their links and by what LLDP hears on them. */
#include "model/interface.h"
#include "model/short_name.h"
#include "planes/ethernet/live.h"
#include "planes/ethernet/pod_judges.h"
#include "planes/ethernet/vrf.h"
#include "util/each.h"

#define TO_HOSTS "cables to hosts"
#define BETWEEN_SWITCHES "cables between switches"
#define UNPLANNED "links of underlay ports"

struct cable_judge {
    struct pod_report *report;
    GHashTable *switches; /* By short_name(). */
    GHashTable *nics;     /* By the short_name() of a host, an array of struct cable_plug. */
};

static bool
is_same_name(const char *a, const char *b)
{
    g_autofree char *first = short_name(a);
    g_autofree char *second = short_name(b);

    return *first && g_str_equal(first, second);
}

static void
index_nic(GHashTable *nics, const char *host, struct cable_plug *nic)
{
    g_autofree char *name = short_name(host);

    if (!g_hash_table_contains(nics, name)) {
        g_hash_table_insert(nics, g_strdup(name), g_ptr_array_new());
    }
    g_ptr_array_add(g_hash_table_lookup(nics, name), nic);
}

/* A name that two switches have, as from the factory, tells neither. */
static void
index_switch(GHashTable *switches, const char *name, struct checked_switch *device)
{
    char *key = short_name(name);
    bool is_taken =
        g_hash_table_contains(switches, key) && g_hash_table_lookup(switches, key) != device;

    g_hash_table_insert(switches, key, is_taken || !*key ? NULL : device);
}

static void
index_names(struct cable_judge *judge, const struct pod_scene *scene)
{
    FOR_EACH (struct checked_switch, device, scene->switches) {
        index_switch(judge->switches, checked_name(device), device);
        index_switch(judge->switches, device->reading.hostname, device);
    }
    FOR_EACH (struct cable_plug, nic, scene->nics) {
        index_nic(judge->nics, nic->host->name, nic);
        if (nic->host->reported.hostname) {
            index_nic(judge->nics, nic->host->reported.hostname, nic);
        }
    }
}

static json_t *
live_of(const struct cable_plug *plug)
{
    return plug && plug->device ? switch_reading_port(&plug->device->reading, plug->port) : NULL;
}

static bool
has_link_state(const struct cable_plug *plug, const char *state)
{
    return g_strcmp0(live_link(live_of(plug)), state) == 0;
}

/* LLDP remembers a neighbour for a while after the link has gone. */
static json_t *
neighbors_of(const struct cable_plug *plug)
{
    return has_link_state(plug, "up") ? json_at(live_of(plug), "lldp/neighbor") : NULL;
}

static const char *
system_name(const char *key, const json_t *neighbor)
{
    const char *name = json_text_at(neighbor, "chassis/system-name");

    return name && *name ? name : key;
}

static bool
is_nic_named(const struct cable_plug *nic, const char *interface)
{
    pci_address_t address = 0;

    if (nic->interface && g_strcmp0(nic->interface, interface) == 0) {
        return true;
    }
    return interface_find(nic->host, interface, &address) && address == nic->address;
}

static struct cable_plug *
find_heard(const struct cable_judge *judge, const struct cable_plug *plug, const char *name,
           const json_t *neighbor)
{
    const char *port = json_text_at(neighbor, "port/name");
    const char *description = json_text_at(neighbor, "port/description");
    g_autofree char *key = short_name(name);
    const struct checked_switch *device = g_hash_table_lookup(judge->switches, key);
    const struct checked_switch *expected = plug->peer ? plug->peer->device : NULL;
    const GPtrArray *nics = g_hash_table_lookup(judge->nics, key);

    if (expected && is_same_name(expected->reading.hostname, name)) {
        device = expected;
    }
    if (device) {
        return checked_plug(device, checked_plug(device, port) ? port : description);
    }
    FOR_EACH (struct cable_plug, nic, nics) {
        if (is_nic_named(nic, port) || is_nic_named(nic, description)) {
            return nic;
        }
    }
    return NULL;
}

/* Of several neighbours, the right one counts. */
static void
listen_on(const struct cable_judge *judge, struct cable_plug *plug)
{
    const char *key = NULL;
    json_t *neighbor = NULL;

    json_object_foreach (neighbors_of(plug), key, neighbor) {
        struct cable_plug *heard = find_heard(judge, plug, system_name(key, neighbor), neighbor);

        if (heard && (!plug->heard || heard == plug->peer)) {
            plug->heard = heard;
        }
    }
}

/* An end that cannot tell its neighbour is known by the one that hears it. */
static void
infer_far_end(struct cable_plug *plug)
{
    struct cable_plug *far = plug->heard;

    if (far && !far->heard && !json_object_size(neighbors_of(far))) {
        far->heard = plug;
    }
}

static bool
is_tenants(const struct cable_plug *plug)
{
    const struct tree *tree = plug->device->reading.tree;

    if (!tree || !plug_faces_host(plug)) {
        return false;
    }

    const char *vrf = tree_vrf_of(tree, tree_interface(tree, plug->port));

    return !g_str_equal(vrf, "default") && !g_str_equal(vrf, PARKING_VRF);
}

static void
mark_cable(struct cable_plug *plug)
{
    plug->is_at_fault = true;
    if (plug->peer) {
        plug->peer->is_at_fault = true;
    }
}

static void
warn_of_forgery(struct pod_finding *finding, const struct cable_plug *plug)
{
    if (is_tenants(plug)) {
        pod_finding_deed(
            finding,
            "A tenant has this port, and can send any LLDP: trace the cable before you move it.");
    }
}

/* The cable whose far end 'plug' has, while that cable has the far end of this one; or NULL. */
static struct cable_plug *
find_swapped(const struct cable_plug *plug)
{
    struct cable_plug *other = plug->heard ? plug->heard->peer : NULL;

    if (!other || !other->device || !other->peer || !plug->peer) {
        return NULL;
    }
    return other->heard == plug->peer ? other : NULL;
}

static void
report_swap(struct pod_report *report, struct cable_plug *plug, struct cable_plug *other)
{
    /* To exchange either pair of ends mends it, and two on one switch are nearer to each other. */
    bool use_far_ends = plug->device != other->device && plug->peer->device &&
                        plug->peer->device == other->peer->device;
    struct cable_plug *a = use_far_ends ? plug->peer : plug;
    struct cable_plug *b = use_far_ends ? other->peer : other;
    g_autofree char *name_a = plug_name(a);
    g_autofree char *name_b = plug_name(b);
    g_autofree char *far_a = plug_name(a->peer);
    g_autofree char *far_b = plug_name(b->peer);
    struct pod_finding *finding = pod_report_add(
        report, a->device, "cable", a->port, "two cables are swapped: %s leads to %s, and %s to %s",
        name_a, far_b, name_b, far_a);

    if (b->device == a->device) {
        json_object_set_new(finding->ports, b->port, json_true());
    }
    finding->disturbs = true;
    pod_finding_deed(finding, "Exchange the plugs in %s and %s.", name_a, name_b);
    warn_of_forgery(finding, a);
    warn_of_forgery(finding, b);
    mark_cable(a);
    mark_cable(b);
}

static void
report_wrong(struct pod_report *report, struct cable_plug *plug)
{
    void *first = json_object_iter(neighbors_of(plug));
    const json_t *neighbor = json_object_iter_value(first);
    const char *port = json_text_at(neighbor, "port/name");
    g_autofree char *own = plug_name(plug);
    g_autofree char *wanted = plug_name(plug->peer);
    g_autofree char *heard = NULL;

    if (plug->heard) {
        heard = plug_name(plug->heard);
    } else {
        heard = g_strdup_printf("%.60s %.40s", system_name(json_object_iter_key(first), neighbor),
                                port ? port : "");
    }

    struct pod_finding *finding = pod_report_add(report, plug->device, "cable", plug->port,
                                                 "the cable ends in the wrong place");

    finding->disturbs = true;
    pod_finding_deed(finding, "Connect %s to %s; it now leads to %s.", own, wanted, heard);
    warn_of_forgery(finding, plug);
    mark_cable(plug);
}

static void
report_no_link(struct pod_report *report, struct cable_plug *plug)
{
    g_autofree char *own = plug_name(plug);
    g_autofree char *far = plug->peer ? plug_name(plug->peer) : g_strdup("its other end");

    pod_finding_deed(pod_report_add(report, plug->device, "cable", plug->port, "there is no link"),
                     "Connect %s to %s, or replace that cable.", own, far);
    mark_cable(plug);
}

/* Returns whether it has found the fault in the port itself. */
static bool
judge_port(struct pod_report *report, struct cable_plug *plug)
{
    if (!plug || !plug->device || !plug->device->reading.ports.data) {
        return false;
    }
    if (!live_of(plug)) {
        pod_finding_deed(
            pod_report_add(report, plug->device, "port", plug->port, "the switch has no such port"),
            "Look at 'nv show interface' there, and correct the breakout or the port's name.");
    } else if (live_is_protodown(live_of(plug))) {
        pod_finding_command(
            pod_report_add(report, plug->device, "port", plug->port,
                           "the switch holds the port down, as it does after flaps"),
            NULL, "nv action clear interface %s link flap-protection violation", plug->port);
    } else {
        return false;
    }
    mark_cable(plug);
    return true;
}

static bool
hears_another_plug(const struct cable_plug *plug)
{
    return plug->heard && plug->heard != plug->peer;
}

static void
report_misplaced(struct pod_report *report, struct cable_plug *plug)
{
    struct cable_plug *other = find_swapped(plug);

    if (other) {
        report_swap(report, plug, other);
    } else {
        report_wrong(report, plug);
    }
}

static bool
hears_host(const struct cable_plug *plug, const struct host *host)
{
    const char *key = NULL;
    json_t *neighbor = NULL;

    json_object_foreach (neighbors_of(plug), key, neighbor) {
        const char *name = system_name(key, neighbor);

        if (is_same_name(host->name, name) || is_same_name(host->reported.hostname, name)) {
            return true;
        }
    }
    return false;
}

static bool
hears_any_host(const struct cable_judge *judge, const struct cable_plug *plug)
{
    const char *key = NULL;
    json_t *neighbor = NULL;

    json_object_foreach (neighbors_of(plug), key, neighbor) {
        g_autofree char *name = short_name(system_name(key, neighbor));

        if (g_hash_table_contains(judge->nics, name)) {
            return true;
        }
    }
    return false;
}

/* A port is given to a tenant with its address, and up, in one apply.  Returns whether it is so. */
static bool
judge_given_port(struct pod_report *report, const struct cable_plug *plug)
{
    const struct tree *tree = plug->device->reading.tree;
    const json_t *interface = tree_interface(tree, plug->port);
    g_autoptr(json_t) addresses = tree_addresses(tree, interface);
    bool is_shut = json_at(interface, "link/state/down") != NULL;

    if (!vrf_tenant_vni(tree, tree_vrf_of(tree, interface)) ||
        (!is_shut && json_object_size(addresses))) {
        return true;
    }
    pod_finding_deed(pod_report_add(report, plug->device, "port", plug->port, "a tenant's port %s",
                                    is_shut ? "is shut" : "has no address"),
                     "Run 'onefabric sync'.");
    return false;
}

/* Returns why the cable could not be judged, or NULL. */
static const char *
judge_host_cable(const struct cable_judge *judge, struct cable_plug *plug)
{
    const struct tree *tree = plug->device->reading.tree;

    if (!plug->device->reading.ports.data) {
        return "the switch could not be read";
    }
    if (!judge_given_port(judge->report, plug)) {
        return BEHIND_A_FAULT;
    }
    if (judge_port(judge->report, plug) || plug->heard == plug->peer) {
        return NULL;
    }
    if (plug->heard) {
        report_misplaced(judge->report, plug);
        return NULL;
    }
    if (hears_host(plug, plug->peer->host)) {
        return "the right host is heard, but it does not tell which NIC it is";
    }
    if (hears_any_host(judge, plug)) {
        report_wrong(judge->report, plug);
        return NULL;
    }
    if (is_tenants(plug)) {
        return has_link_state(plug, "down")
                   ? "a tenant's port has no link, which 'onefabric verify' judges"
                   : "a guest has the NIC";
    }
    if (json_at(tree_interface(tree, plug->port), "link/state/down")) {
        return "the port is parked";
    }
    if (has_link_state(plug, "down")) {
        report_no_link(judge->report, plug);
        return NULL;
    }
    return "no host that we know is heard by LLDP";
}

static bool
hears_stranger(const struct cable_plug *plug)
{
    return !plug->heard && json_object_size(neighbors_of(plug));
}

/* Returns why the cable could not be judged, or NULL. */
static const char *
judge_planned_cable(struct pod_report *report, struct cable_plug *lower)
{
    struct cable_plug *ends[] = {lower, lower->peer};

    if (judge_port(report, lower) || judge_port(report, lower->peer)) {
        return NULL;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(ends); i++) {
        if (hears_another_plug(ends[i]) || hears_stranger(ends[i])) {
            report_misplaced(report, ends[i]);
            return NULL;
        }
    }
    if (!live_of(lower) || !live_of(lower->peer)) {
        /* A switch that is off takes the link from all its neighbours, and is named once. */
        if (has_link_state(lower, "down") || has_link_state(lower->peer, "down")) {
            report_no_link(report, live_of(lower) ? lower->peer : lower);
            return NULL;
        }
        return lower->heard ? NULL : "the switch could not be read";
    }
    if (has_link_state(lower, "down") || has_link_state(lower->peer, "down")) {
        report_no_link(report, lower);
        return NULL;
    }
    if (lower->heard) {
        return NULL;
    }

    struct pod_finding *finding =
        pod_report_add(report, lower->device, "cable", lower->port,
                       "LLDP hears nothing, so it is not known where the cable ends");

    finding->result = "unknown";
    pod_finding_deed(finding, "Wait a minute, or look at 'systemctl status lldpd' at both ends.");
    return "LLDP hears nothing";
}

/* Returns why the link could not be judged, or NULL. */
static const char *
judge_unplanned_link(struct pod_report *report, struct cable_plug *plug)
{
    if (!plug->device->reading.ports.data) {
        return "the switch could not be read";
    }
    if (judge_port(report, plug) || has_link_state(plug, "up")) {
        return NULL;
    }
    if (!has_link_state(plug, "down")) {
        return "the switch does not tell";
    }
    report_no_link(report, plug);
    return NULL;
}

static bool
is_upper_end(const struct cable_plug *plug)
{
    return plug->peer && plug->peer->device &&
           checked_role(plug->peer->device) < checked_role(plug->device);
}

static void
judge_plug(const struct cable_judge *judge, struct cable_plug *plug, bool was_at_fault)
{
    const char *what = UNPLANNED;
    const char *why_not = was_at_fault ? BEHIND_A_FAULT : NULL;

    if (plug->peer) {
        what = plug_faces_host(plug) ? TO_HOSTS : BETWEEN_SWITCHES;
    }
    if (was_at_fault || plug->is_at_fault) {
        /* Its settings are wrong, or it is the second cable of a swap. */
        mark_cable(plug);
    } else if (plug_faces_host(plug)) {
        why_not = judge_host_cable(judge, plug);
    } else if (plug->peer) {
        why_not = judge_planned_cable(judge->report, plug);
    } else {
        why_not = judge_unplanned_link(judge->report, plug);
    }
    if (why_not) {
        pod_report_skip(judge->report, what, why_not);
    } else {
        pod_report_cover(judge->report, what);
    }
}

void
pod_judge_cables(struct pod_scene *scene, struct pod_report *report)
{
    g_autoptr(GHashTable) switches = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) nics =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) misconfigured = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) plugs = g_ptr_array_new();
    struct cable_judge judge = {report, switches, nics};

    index_names(&judge, scene);
    FOR_EACH (struct checked_switch, device, scene->switches) {
        g_ptr_array_extend(plugs, device->plugs, NULL, NULL);
    }
    FOR_EACH (struct cable_plug, plug, plugs) {
        listen_on(&judge, plug);
        if (plug->is_at_fault || (plug->peer && plug->peer->is_at_fault)) {
            g_hash_table_add(misconfigured, plug);
        }
    }
    FOR_EACH (struct cable_plug, plug, plugs) {
        /* A tenant's word is taken only for its own port. */
        if (!is_tenants(plug)) {
            infer_far_end(plug);
        }
    }
    FOR_EACH (struct cable_plug, plug, plugs) {
        if (!is_upper_end(plug)) {
            judge_plug(&judge, plug, g_hash_table_contains(misconfigured, plug));
        }
    }
}
