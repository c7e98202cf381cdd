/* How many there are of everything, at a pod's final size. */
#pragma once

#include "pod/conf.h"
#include "pod/pod.h"

#define POD_MAX_RAILS 8

/* How each switch of a tier is cabled to the next tier. */
struct pod_fan {
    int switches;
    int links; /* To each of those. */
    int first_split;
};

struct pod_shape {
    int tiers;
    int rail_planes;
    int rails;
    int breakout;
    int hosts_per_unit;
    int rails_per_leaf;
    bool ports_by_rail;
    int units;

    /* A column is the leaves that carry the same rails.  A unit has one leaf of each in a plane. */
    int columns;

    /* With 2 tiers there is one pod, of all units. */
    int units_per_pod;
    int pods;

    struct pod_fan spines;
    struct pod_fan super_spines; /* All 0 with 2 tiers. */
};

/* 'slots' is the length of the list of hosts.  An impossible size is ERROR_USAGE. */
bool pod_shape_read(const struct pod_values *values, int slots, struct pod_shape *shape,
                    GError **error);

/* The leaves of one set share their spines.  A plane has one set, or with 3 tiers one for each pod
 * and column. */
int pod_shape_spine_sets(const struct pod_shape *shape);

int pod_shape_count(const struct pod_shape *shape, enum pod_role role);
