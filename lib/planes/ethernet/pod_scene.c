#include "planes/ethernet/pod_scene.h"

#include "model/rails.h"
#include "planes/ethernet/roles.h"
#include "planes/ethernet/settings.h"
#include "pod/release.h"
#include "util/each.h"

/* A cluster has a fabric for each of a NIC's 8 functions, and one for north-south ports. */
#define NORTH_SOUTH_FABRIC 8
#define FABRICS_IN_CLUSTER 9

/* At a rail-only site each of those is one for each rail, and north-south ports share none. */
#define RAILS_IN_FABRIC 256
#define UNSHARED_FABRIC G_MININT

static void
free_plug(void *data)
{
    struct cable_plug *plug = data;

    g_free(plug->port);
    g_free(plug);
}

static void
free_switch(void *data)
{
    struct checked_switch *device = data;

    switch_reading_clear(&device->reading);
    json_decref(device->faulty_neighbors);
    g_array_unref(device->fabrics);
    g_hash_table_unref(device->plugs_by_port);
    g_ptr_array_unref(device->plugs);
    g_free(device->address);
    g_free(device);
}

static struct checked_switch *
add_switch(struct pod_scene *scene, const char *address)
{
    struct checked_switch *device = g_new0(struct checked_switch, 1);

    device->address = g_strdup(address);
    device->plugs = g_ptr_array_new_with_free_func(free_plug);
    device->plugs_by_port = g_hash_table_new(g_str_hash, g_str_equal);
    device->fabrics = g_array_new(FALSE, FALSE, sizeof(int));
    device->faulty_neighbors = json_object();
    g_ptr_array_add(scene->switches, device);
    return device;
}

static struct cable_plug *
add_port(struct checked_switch *device, const char *port)
{
    struct cable_plug *plug = g_new0(struct cable_plug, 1);

    plug->device = device;
    plug->port = g_strdup(port);
    g_ptr_array_add(device->plugs, plug);
    g_hash_table_insert(device->plugs_by_port, plug->port, plug);
    return plug;
}

static struct cable_plug *
add_nic(struct pod_scene *scene, const struct host *host, pci_address_t address)
{
    struct cable_plug *plug = g_new0(struct cable_plug, 1);

    plug->host = host;
    plug->address = address;
    g_ptr_array_add(scene->nics, plug);
    return plug;
}

static void
join(struct cable_plug *a, struct cable_plug *b)
{
    a->peer = b;
    b->peer = a;
}

static void
add_fabric(struct checked_switch *leaf, int fabric)
{
    if (!ints_have(leaf->fabrics, fabric)) {
        g_array_append_val(leaf->fabrics, fabric);
    }
}

static bool
is_rail_only(const struct pod_scene *scene)
{
    return ethernet_config(scene->subject->settings)->rail_only;
}

static int
fabric_of_rail(const struct pod_scene *scene, int fabric, int rail)
{
    return is_rail_only(scene) ? (fabric * RAILS_IN_FABRIC) + rail : fabric;
}

static void
follow_plan(struct pod_scene *scene, const struct pod *plan)
{
    g_autoptr(GHashTable) switches = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) hosts = g_hash_table_new(g_str_hash, g_str_equal);

    FOR_EACH (struct pod_switch, planned, plan->switches) {
        struct checked_switch *device = add_switch(scene, ip_format(planned->management).text);

        device->planned = planned;
        g_hash_table_insert(switches, planned, device);
    }
    FOR_EACH (char, name, plan->hosts) {
        struct host *host = host_new(-1, name);

        g_ptr_array_add(scene->own_hosts, host);
        g_hash_table_insert(hosts, name, host);
    }
    FOR_EACH (struct pod_rail, rail, plan->rails) {
        struct checked_switch *leaf = g_hash_table_lookup(switches, rail->leaf);
        struct cable_plug *nic =
            add_nic(scene, g_hash_table_lookup(hosts, rail->host), rail->address);

        nic->interface = rail->interface;
        join(add_port(leaf, rail->port.name), nic);
        add_fabric(leaf, fabric_of_rail(scene, rail->rail_plane, rail->rail));
    }
    FOR_EACH (struct pod_cable, cable, plan->cables) {
        join(add_port(g_hash_table_lookup(switches, cable->lower), cable->lower_port.name),
             add_port(g_hash_table_lookup(switches, cable->upper), cable->upper_port.name));
    }
}

static void
follow_wire(struct pod_scene *scene, struct checked_switch *leaf, const struct host *host,
            const struct wire *wire)
{
    int first_fabric = host->cluster_id * FABRICS_IN_CLUSTER;

    if (wire_role(wire) != &east_west_role) {
        add_fabric(leaf, is_rail_only(scene) ? UNSHARED_FABRIC : first_fabric + NORTH_SOUTH_FABRIC);
        return;
    }
    add_fabric(leaf, fabric_of_rail(scene, first_fabric + wire_rail_plane(host->wires, wire),
                                    wire_rail(host->wires, wire)));
    if (!checked_plug(leaf, wire->switch_port)) {
        join(add_port(leaf, wire->switch_port), add_nic(scene, host, wire->address));
    }
}

static void
follow_wiring(struct pod_scene *scene, const struct pod_subject *subject)
{
    g_autoptr(GHashTable) switches = g_hash_table_new(g_str_hash, g_str_equal);

    FOR_EACH (char, address, subject->switches) {
        g_hash_table_insert(switches, address, add_switch(scene, address));
    }
    FOR_EACH (struct host, host, subject->hosts) {
        FOR_EACH (struct wire, wire, host->wires) {
            bool is_usable = wire->switch_name && wire->switch_port && !wire->problem;

            if (is_usable && g_hash_table_contains(switches, wire->switch_name)) {
                follow_wire(scene, g_hash_table_lookup(switches, wire->switch_name), host, wire);
            }
        }
    }
}

struct pod_scene *
pod_scene_new(const struct pod_subject *subject)
{
    struct pod_scene *scene = g_new0(struct pod_scene, 1);

    scene->subject = subject;
    scene->switches = g_ptr_array_new_with_free_func(free_switch);
    scene->nics = g_ptr_array_new_with_free_func(free_plug);
    scene->own_hosts = g_ptr_array_new_with_free_func(host_free);
    if (subject->plan) {
        follow_plan(scene, subject->plan);
    } else {
        follow_wiring(scene, subject);
    }
    return scene;
}

void
pod_scene_free(struct pod_scene *scene)
{
    if (scene) {
        g_ptr_array_unref(scene->switches);
        g_ptr_array_unref(scene->nics);
        g_ptr_array_unref(scene->own_hosts);
        g_free(scene);
    }
}

static void
add_if_new(struct checked_switch *device, const char *port)
{
    if (switch_reading_has_port(&device->reading, port) && !checked_plug(device, port)) {
        add_port(device, port);
    }
}

/* Such a port is a BGP neighbour itself, or has an address in the default VRF. */
static void
add_underlay_ports(struct checked_switch *device)
{
    const struct tree *tree = device->reading.tree;
    const char *name = NULL;
    json_t *value = NULL;

    json_object_foreach (switch_reading_neighbors(&device->reading), name, value) {
        add_if_new(device, name);
    }
    json_object_foreach (json_at(tree->root, "interface"), name, value) {
        g_autoptr(json_t) addresses = tree_addresses(tree, value);

        if (json_object_size(addresses) && g_str_equal(tree_vrf_of(tree, value), "default")) {
            add_if_new(device, name);
        }
    }
}

static void
forget_plugs(const GPtrArray *plugs)
{
    FOR_EACH (struct cable_plug, plug, plugs) {
        plug->heard = NULL;
        plug->is_at_fault = false;
    }
}

void
pod_scene_prepare(struct pod_scene *scene)
{
    forget_plugs(scene->nics);
    FOR_EACH (struct checked_switch, device, scene->switches) {
        forget_plugs(device->plugs);
        json_object_clear(device->faulty_neighbors);
        device->has_routing_fault = false;
        device->has_tenant_fault = false;
        device->is_cut_off = true;
        device->misses_routes = false;
        device->vteps_reached = 0;
        device->unreached = NULL;
        if (device->reading.tree) {
            device->reading.tree->tenants = scene->subject->tenants;
        }
        if (device->reading.tree && !device->planned) {
            add_underlay_ports(device);
        }
    }
}

bool
pod_scene_has_other_leaf(const struct pod_scene *scene, const struct checked_switch *leaf)
{
    FOR_EACH (struct checked_switch, other, scene->switches) {
        if (other != leaf && checked_share_fabric(leaf, other)) {
            return true;
        }
    }
    return false;
}

const char *
checked_name(const struct checked_switch *device)
{
    return device->planned ? device->planned->name : device->address;
}

enum pod_role
checked_role(const struct checked_switch *device)
{
    const struct tree *tree = device->reading.tree;

    if (device->planned) {
        return device->planned->role;
    }
    if (device->fabrics->len || (tree && tree_is_on(tree, json_at(tree->root, "nve/vxlan")))) {
        return POD_LEAF;
    }
    return POD_SPINE;
}

int
checked_release(const struct checked_switch *device)
{
    const struct tree *tree = device->reading.tree;

    if (tree->release) {
        return tree->release;
    }
    return g_str_equal(tree->schema->switch_key, "state") ? RELEASE(5, 15) : RELEASE(5, 14);
}

GPtrArray *
checked_ports(const struct checked_switch *device)
{
    GPtrArray *ports = g_ptr_array_new();

    FOR_EACH (struct cable_plug, plug, device->plugs) {
        g_ptr_array_add(ports, plug->port);
    }
    return ports;
}

struct cable_plug *
checked_plug(const struct checked_switch *device, const char *port)
{
    return port ? g_hash_table_lookup(device->plugs_by_port, port) : NULL;
}

bool
checked_carries_roce(const struct checked_switch *device)
{
    FOR_EACH (struct cable_plug, plug, device->plugs) {
        if (plug_faces_host(plug)) {
            return true;
        }
    }
    return !device->fabrics->len;
}

bool
checked_share_fabric(const struct checked_switch *a, const struct checked_switch *b)
{
    FOR_EACH_VALUE (int, fabric, a->fabrics) {
        if (*fabric != UNSHARED_FABRIC && ints_have(b->fabrics, *fabric)) {
            return true;
        }
    }
    return false;
}

bool
plug_faces_host(const struct cable_plug *plug)
{
    return plug->peer && plug->peer->host;
}

struct cable_plug *
plug_far_port(const struct cable_plug *plug)
{
    struct cable_plug *far = plug->heard ? plug->heard : plug->peer;

    return far && far->device && !plug_faces_host(plug) ? far : NULL;
}

char *
plug_name(const struct cable_plug *plug)
{
    if (plug->host) {
        return g_strconcat(plug->host->name, " ", pci_format(plug->address).text, NULL);
    }
    return g_strconcat(checked_name(plug->device), " ", plug->port, NULL);
}
