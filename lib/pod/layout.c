#include "pod/layout.h"

#define EVPN_SPINES 2

/* What a switch's index among those of its role stands for.  A new unit or pod comes last. */
struct pod_position {
    int rail_plane;
    int pod;
    int unit; /* In its pod. */
    int column;
    int group;  /* Of a super-spine. */
    int number; /* Of a spine in its set, or a super-spine in its group. */
};

static struct pod_position
find_position(const struct pod_shape *shape, enum pod_role role, int index)
{
    struct pod_position at = {0};

    if (role == POD_SUPER_SPINE) {
        at.number = index % shape->super_spines.switches;
        index /= shape->super_spines.switches;
        at.group = index % shape->spines.switches;
        at.rail_plane = index / shape->spines.switches;
        return at;
    }
    if (role == POD_SPINE) {
        at.number = index % shape->spines.switches;
        index /= shape->spines.switches;
    }
    if (role == POD_LEAF || shape->tiers == 3) {
        at.column = index % shape->columns;
        index /= shape->columns;
    }
    at.rail_plane = index % shape->rail_planes;
    index /= shape->rail_planes;
    at.pod = role == POD_LEAF ? index / shape->units_per_pod : index;
    at.unit = role == POD_LEAF ? index % shape->units_per_pod : 0;
    return at;
}

static char *
name_place(const struct pod_shape *shape, enum pod_role role, struct pod_position at)
{
    GString *name = g_string_new(role == POD_SUPER_SPINE ? "ssp" : pod_role_name(role));

    if (shape->rail_planes > 1) {
        g_string_append_printf(name, "-p%d", at.rail_plane);
    }
    if (shape->tiers == 3 && role != POD_SUPER_SPINE) {
        g_string_append_printf(name, "-pod%02d", at.pod);
    }
    if (role == POD_LEAF) {
        g_string_append_printf(name, "-su%02d-r%d", at.unit, at.column);
    } else if (role == POD_SUPER_SPINE) {
        g_string_append_printf(name, "-group%02d-s%02d", at.group, at.number);
    } else if (shape->tiers == 3) {
        g_string_append_printf(name, "-r%d-s%02d", at.column, at.number);
    } else {
        g_string_append_printf(name, "-s%02d", at.number);
    }
    return g_string_free(name, FALSE);
}

static void
add_splits(GArray *splits, int first, int count)
{
    for (int split = first; split < first + count; split++) {
        g_array_append_val(splits, split);
    }
}

static void
add_uplink_splits(GArray *splits, const struct pod_fan *fan)
{
    add_splits(splits, fan->first_split, fan->switches * fan->links);
}

static void
list_splits(const struct pod_shape *shape, struct pod_switch *device)
{
    int leaves = shape->tiers == 2 ? shape->units * shape->columns : shape->units_per_pod;

    if (device->role == POD_LEAF) {
        int last_cage = (shape->hosts_per_unit * shape->rails_per_leaf - 1) / shape->breakout;

        /* Whole cages, so that a spare end of a breakout cable is parked too. */
        add_splits(device->host_splits, 0, (last_cage + 1) * shape->breakout);
        add_uplink_splits(device->fabric_splits, &shape->spines);
    } else if (device->role == POD_SPINE) {
        add_splits(device->fabric_splits, 0, leaves * shape->spines.links);
        add_uplink_splits(device->fabric_splits, &shape->super_spines);
    } else {
        add_splits(device->fabric_splits, 0,
                   shape->pods * shape->columns * shape->super_spines.links);
    }
}

void
pod_lay_out_switches(struct pod *pod, const struct pod_shape *shape,
                     const struct pod_numbers *numbers)
{
    for (int role = 0; role < shape->tiers; role++) {
        for (int index = 0; index < pod_shape_count(shape, role); index++) {
            struct pod_position at = find_position(shape, role, index);
            struct pod_switch *device = pod_add_switch(pod);

            device->role = role;
            device->rail_plane = at.rail_plane;
            device->place = name_place(shape, role, at);
            pod_numbers_give(numbers, shape, index, device);
            list_splits(shape, device);
        }
    }
}

static struct pod_switch *
switch_at(const struct pod *pod, const struct pod_shape *shape, enum pod_role role, int index)
{
    for (int below = 0; below < (int)role; below++) {
        index += pod_shape_count(shape, below);
    }
    return pod->switches->pdata[index];
}

void
pod_lay_rail(struct pod *pod, const struct pod_shape *shape, int slot, struct pod_rail *rail)
{
    int unit = slot / shape->hosts_per_unit;
    int host = slot % shape->hosts_per_unit;
    int rail_on_leaf = rail->rail / shape->columns;
    int index = (unit * shape->rail_planes + rail->rail_plane) * shape->columns +
                rail->rail % shape->columns;
    int split = shape->ports_by_rail ? rail_on_leaf * shape->hosts_per_unit + host
                                     : host * shape->rails_per_leaf + rail_on_leaf;
    struct pod_switch *leaf = switch_at(pod, shape, POD_LEAF, index);

    rail->leaf = leaf;
    rail->port = pod_port_of(split, shape->breakout);
    g_ptr_array_add(leaf->rails, rail);
}

/* 'rank' is the lower switch's number among those below one upper switch. */
static void
cable_upwards(struct pod *pod, const struct pod_shape *shape, struct pod_switch *lower, int rank,
              int first_upper)
{
    const struct pod_fan *fan = lower->role == POD_LEAF ? &shape->spines : &shape->super_spines;

    for (int number = 0; number < fan->switches; number++) {
        struct pod_switch *upper = switch_at(pod, shape, lower->role + 1, first_upper + number);

        for (int link = 0; link < fan->links; link++) {
            struct pod_cable *cable = g_new(struct pod_cable, 1);

            *cable = (struct pod_cable){
                lower, upper,
                pod_port_of(fan->first_split + number * fan->links + link, shape->breakout),
                pod_port_of(rank * fan->links + link, shape->breakout)};
            g_ptr_array_add(pod->cables, cable);
            g_ptr_array_add(lower->cables, cable);
            g_ptr_array_add(upper->cables, cable);
        }
    }
}

static int
first_of_group(const struct pod_shape *shape, int rail_plane, int group)
{
    return (rail_plane * shape->spines.switches + group) * shape->super_spines.switches;
}

static void
pair_for_evpn(struct pod_switch *leaf, struct pod_switch *peer)
{
    g_ptr_array_add(leaf->evpn_peers, peer);
    g_ptr_array_add(peer->evpn_peers, leaf);
}

static void
cable_leaf(struct pod *pod, const struct pod_shape *shape, struct pod_switch *leaf,
           struct pod_position at)
{
    int spines = shape->spines.switches;

    if (shape->tiers == 2) {
        cable_upwards(pod, shape, leaf, at.unit * shape->columns + at.column,
                      at.rail_plane * spines);
        for (int i = 0; i < MIN(spines, EVPN_SPINES); i++) {
            pair_for_evpn(leaf, switch_at(pod, shape, POD_SPINE, at.rail_plane * spines + i));
        }
        return;
    }

    int set = (at.pod * shape->rail_planes + at.rail_plane) * shape->columns + at.column;

    cable_upwards(pod, shape, leaf, at.unit, set * spines);
    for (int group = 0; group < spines; group++) {
        pair_for_evpn(leaf, switch_at(pod, shape, POD_SUPER_SPINE,
                                      first_of_group(shape, at.rail_plane, group)));
    }
}

void
pod_lay_cables(struct pod *pod, const struct pod_shape *shape)
{
    for (int index = 0; index < pod_shape_count(shape, POD_LEAF); index++) {
        struct pod_switch *leaf = switch_at(pod, shape, POD_LEAF, index);

        if (leaf->rails->len) {
            cable_leaf(pod, shape, leaf, find_position(shape, POD_LEAF, index));
        }
    }
    for (int index = 0; shape->tiers == 3 && index < pod_shape_count(shape, POD_SPINE); index++) {
        struct pod_switch *spine = switch_at(pod, shape, POD_SPINE, index);
        struct pod_position at = find_position(shape, POD_SPINE, index);

        if (spine->cables->len) {
            cable_upwards(pod, shape, spine, at.pod * shape->columns + at.column,
                          first_of_group(shape, at.rail_plane, at.number));
        }
    }
    for (guint i = pod->switches->len; i > 0; i--) {
        const struct pod_switch *device = pod->switches->pdata[i - 1];

        if (!device->cables->len) {
            g_ptr_array_remove_index(pod->switches, i - 1);
        }
    }
}
