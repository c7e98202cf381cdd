#include "pod/shape.h"

#include "pod/value.h"

#define MAX_CAGES 64
#define MAX_PORTS (4 * MAX_CAGES)
#define USUAL_UNITS_PER_POD 16

static int
divide_up(int number, int divisor)
{
    return (number + divisor - 1) / divisor;
}

/* For a key whose choices are 1, 2 and 4. */
static bool
read_ways(const char *key, const char *text, int *ways, GError **error)
{
    int exponent = *ways / 2;

    if (!pod_read_choice(key, text, "1|2|4", &exponent, error)) {
        return false;
    }
    *ways = 1 << exponent;
    return true;
}

static bool
read_planes(const char *text, struct pod_shape *shape, GError **error)
{
    if (text && strstr(text, "hwplb")) {
        return fail(
            error, ERROR_USAGE,
            "hwplb is not supported: it puts one address on several leaves, and needs a virtual switch on the host, which a NIC that is passed through does not have; set the NICs to swplb, and planes to 2 or 4");
    }
    return read_ways("planes", text, &shape->rail_planes, error);
}

static bool
read_ports(const struct pod_values *values, struct pod_shape *shape, int *ports, GError **error)
{
    int cages = MAX_CAGES;

    shape->breakout = MAX(2, shape->rail_planes);
    if (!read_ways("breakout", values->breakout, &shape->breakout, error) ||
        !pod_read_number("cages", values->cages, 4, MAX_CAGES, &cages, error)) {
        return false;
    }
    if (cages % 4) {
        return fail(error, ERROR_USAGE, "cages is %d; write a multiple of 4", cages);
    }
    *ports = cages * shape->breakout;
    return true;
}

static bool
read_unit(const struct pod_values *values, int host_ports, struct pod_shape *shape, GError **error)
{
    int order = 0;

    shape->rails_per_leaf = shape->rail_planes == 1 && shape->rails % 2 == 0 ? 2 : 1;
    if (!pod_read_choice("port_order", values->port_order, "host|rail", &order, error) ||
        !pod_read_number("rails_per_leaf", values->rails_per_leaf, 1, shape->rails,
                         &shape->rails_per_leaf, error)) {
        return false;
    }
    if (shape->rails % shape->rails_per_leaf) {
        return fail(error, ERROR_USAGE,
                    "%d rails cannot be shared out at %d to a leaf; change rails_per_leaf",
                    shape->rails, shape->rails_per_leaf);
    }
    shape->ports_by_rail = order == 1;
    shape->columns = shape->rails / shape->rails_per_leaf;
    shape->hosts_per_unit = MAX(1, host_ports / shape->rails_per_leaf);
    if (!pod_read_number("hosts_per_unit", values->hosts_per_unit, 1, MAX_PORTS / 2,
                         &shape->hosts_per_unit, error)) {
        return false;
    }
    if (shape->hosts_per_unit * shape->rails_per_leaf > host_ports) {
        return fail(
            error, ERROR_USAGE,
            "%d hosts with %d rails each need %d ports of a leaf, which has %d for hosts; lower hosts_per_unit or rails_per_leaf",
            shape->hosts_per_unit, shape->rails_per_leaf,
            shape->hosts_per_unit * shape->rails_per_leaf, host_ports);
    }
    return true;
}

static bool
read_size(const struct pod_values *values, int slots, struct pod_shape *shape, GError **error)
{
    int final_hosts = slots;

    if (!pod_read_number("final_hosts", values->final_hosts, 1, POD_MAX_HOSTS, &final_hosts,
                         error)) {
        return false;
    }
    shape->units = divide_up(final_hosts, shape->hosts_per_unit);
    if (slots > shape->units * shape->hosts_per_unit) {
        return fail(
            error, ERROR_USAGE,
            "hosts has %d slots, but the pod was planned for %d; raise final_hosts, which may move cables",
            slots, shape->units * shape->hosts_per_unit);
    }
    return true;
}

/* What two neighbouring tiers offer each other. */
struct pod_tiers {
    enum pod_role upper;
    const char *switches_key;
    const char *switches;
    const char *links_key;
    const char *links;
    int lower_count; /* Below one upper switch. */
    int lower_ports; /* That face up.  As many before them face down. */
    int upper_ports; /* That face down. */
    int uplinks;     /* With which a lower switch does not block. */
    int most_links;  /* By default. */
};

static bool
read_fan(const struct pod_tiers *tiers, struct pod_fan *fan, GError **error)
{
    const char *lower = pod_role_name(tiers->upper - 1);
    const char *upper = pod_role_name(tiers->upper);
    int room = tiers->upper_ports / tiers->lower_count;

    *fan = (struct pod_fan){.first_split = tiers->lower_ports};
    if (!pod_read_number(tiers->switches_key, tiers->switches, 1, MAX_PORTS, &fan->switches,
                         error) ||
        !pod_read_number(tiers->links_key, tiers->links, 1, MAX_PORTS, &fan->links, error)) {
        return false;
    }
    if (!fan->links) {
        int wanted = fan->switches ? tiers->uplinks / fan->switches : tiers->most_links;

        fan->links = MAX(1, MIN(room, wanted));
    }
    if (!fan->switches) {
        fan->switches = MAX(1, tiers->uplinks / fan->links);
    }
    if (fan->links > room) {
        return fail(
            error, ERROR_USAGE,
            "a %s has %d ports for the tier below, too few for %d cables from each of %d switches; lower %s",
            upper, tiers->upper_ports, fan->links, tiers->lower_count, tiers->links_key);
    }
    if (fan->switches * fan->links > tiers->lower_ports) {
        return fail(
            error, ERROR_USAGE,
            "a %s has %d ports for the tier above, too few for %d cables to each of %d switches; lower %s or %s",
            lower, tiers->lower_ports, fan->links, fan->switches, tiers->links_key,
            tiers->switches_key);
    }
    return true;
}

/* By default a leaf has as many uplinks as hosts' ports, and at least two spines. */
static bool
read_spines(const struct pod_values *values, int ports, int leaves, int spine_ports,
            struct pod_shape *shape, GError **error)
{
    int uplinks = shape->hosts_per_unit * shape->rails_per_leaf;

    return read_fan(&(struct pod_tiers){POD_SPINE, "spines", values->spines, "links", values->links,
                                        leaves, ports / 2, spine_ports, uplinks, uplinks / 2},
                    &shape->spines, error);
}

static bool
read_two_tiers(const struct pod_values *values, int ports, struct pod_shape *shape, GError **error)
{
    int leaves = shape->units * shape->columns;

    if (pod_is_given(values->units_per_pod) || pod_is_given(values->super_spines) ||
        pod_is_given(values->super_links)) {
        return fail(
            error, ERROR_USAGE,
            "units_per_pod, super_spines and super_links are for 3 tiers; remove them, or set tiers to 3");
    }
    if (leaves > ports) {
        return fail(
            error, ERROR_USAGE,
            "2 tiers hold at most %d hosts: this size needs %d leaves in a plane, and a spine has %d ports; set tiers to 3",
            ports / shape->columns * shape->hosts_per_unit, leaves, ports);
    }
    shape->units_per_pod = shape->units;
    shape->pods = 1;
    return read_spines(values, ports, leaves, ports, shape, error);
}

/* The reference design uses half of such a spine's ports. */
static bool
read_three_tiers(const struct pod_values *values, int ports, struct pod_shape *shape,
                 GError **error)
{
    int quarter = ports / 4;

    shape->units_per_pod = MIN(shape->units, MIN(quarter, USUAL_UNITS_PER_POD));
    if (!pod_read_number("units_per_pod", values->units_per_pod, 1, quarter, &shape->units_per_pod,
                         error)) {
        return false;
    }
    shape->pods = divide_up(shape->units, shape->units_per_pod);

    int spines = shape->pods * shape->columns;

    if (spines > ports) {
        return fail(
            error, ERROR_USAGE,
            "a super-spine has %d ports, too few for the %d spines of its group; raise units_per_pod, or lower final_hosts",
            ports, spines);
    }
    return read_spines(values, ports, shape->units_per_pod, quarter, shape, error) &&
           read_fan(&(struct pod_tiers){POD_SUPER_SPINE, "super_spines", values->super_spines,
                                        "super_links", values->super_links, spines, quarter, ports,
                                        quarter, quarter},
                    &shape->super_spines, error);
}

bool
pod_shape_read(const struct pod_values *values, int slots, struct pod_shape *shape, GError **error)
{
    int ports = 0;

    *shape = (struct pod_shape){.tiers = 2, .rail_planes = 1, .rails = POD_MAX_RAILS};
    if (!pod_read_number("tiers", values->tiers, 2, 3, &shape->tiers, error) ||
        !pod_read_number("rails", values->rails, 1, POD_MAX_RAILS, &shape->rails, error) ||
        !read_planes(values->planes, shape, error) || !read_ports(values, shape, &ports, error) ||
        !read_unit(values, ports / 2, shape, error) || !read_size(values, slots, shape, error)) {
        return false;
    }
    if (shape->tiers == 2) {
        return read_two_tiers(values, ports, shape, error);
    }
    return read_three_tiers(values, ports, shape, error);
}

int
pod_shape_spine_sets(const struct pod_shape *shape)
{
    return shape->rail_planes * (shape->tiers == 2 ? 1 : shape->pods * shape->columns);
}

int
pod_shape_count(const struct pod_shape *shape, enum pod_role role)
{
    if (role == POD_LEAF) {
        return shape->units * shape->rail_planes * shape->columns;
    }
    if (role == POD_SPINE) {
        return pod_shape_spine_sets(shape) * shape->spines.switches;
    }
    return shape->rail_planes * shape->spines.switches * shape->super_spines.switches;
}
