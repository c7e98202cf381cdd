#include "pod/rail_range.h"

#include "pod/value.h"

/* One of NVIDIA's formulas. */
struct pod_formula {
    const char *prefix;
    int bits; /* After that prefix. */
    int rail_plane, rail, pod, unit, host;
    int max_pods, max_units;
};

static const struct pod_formula *
find_formula(const struct pod_shape *shape, bool is_ipv6)
{
    static const struct pod_formula ipv6 = {"fd02::/24", 40, 32, 24, 16, 8, 0, 256, 256};
    static const struct pod_formula ipv4[2][2] = {
        {{"172.16.0.0/12", 20, 20, 17, 16, 8, 1, 1, 64},
         {"172.16.0.0/12", 20, 18, 14, 14, 8, 1, 1, 64}},
        {{"10.0.0.0/8", 24, 24, 21, 16, 8, 1, 32, 256},
         {"10.0.0.0/8", 24, 22, 19, 14, 8, 1, 32, 64}},
    };

    return is_ipv6 ? &ipv6 : &ipv4[shape->tiers - 2][shape->rail_planes > 1];
}

static int
bits_for(int count)
{
    return count > 1 ? (int)g_bit_storage(count - 1) : 0;
}

static int
width_of(const struct pod_rail_range *range)
{
    return range->is_ipv6 ? 64 : 32;
}

static bool
use_formula(const struct pod_formula *formula, const struct pod_shape *shape,
            struct pod_rail_range *range, GError **error)
{
    if (shape->units_per_pod > formula->max_units) {
        return fail(
            error, ERROR_USAGE,
            "the formula of the addresses has room for %d units, and this size needs %d; raise hosts_per_unit",
            formula->max_units, shape->units_per_pod);
    }
    if (shape->pods > formula->max_pods) {
        return fail(
            error, ERROR_USAGE,
            "the formula of the addresses has room for %d pods, and this size needs %d; raise units_per_pod",
            formula->max_pods, shape->pods);
    }
    range->rail_plane = formula->rail_plane;
    range->rail = formula->rail;
    range->pod = formula->pod;
    range->unit = formula->unit;
    range->host = formula->host;
    return true;
}

/* Plane and rail come first, so that each is one route for a guest. */
static bool
pack(const struct pod_shape *shape, int bits, struct pod_rail_range *range, GError **error)
{
    range->host = range->is_ipv6 ? 0 : 1;
    range->unit = range->host + bits_for(shape->hosts_per_unit);
    range->pod = range->unit + bits_for(shape->units_per_pod);
    range->rail_plane = bits - bits_for(shape->rail_planes);
    range->rail = range->rail_plane - bits_for(shape->rails);

    int lacking = range->pod + bits_for(shape->pods) - range->rail;

    if (lacking > 0) {
        return fail(error, ERROR_USAGE,
                    "rail_range is a /%d, and the final size needs a /%d; give a larger range",
                    width_of(range) - bits, width_of(range) - bits - lacking);
    }
    return true;
}

bool
pod_rail_range_read(const struct pod_values *values, const struct pod_shape *shape,
                    struct pod_rail_range *range, GError **error)
{
    int is_ipv6 = 0;

    if (!pod_read_choice("ipv6", values->ipv6, "no|yes", &is_ipv6, error)) {
        return false;
    }

    const struct pod_formula *formula = find_formula(shape, is_ipv6);
    const char *text = pod_text_or(values->rail_range, formula->prefix);
    struct ip_address address;
    int length = 0;

    *range = (struct pod_rail_range){.is_ipv6 = is_ipv6};
    if (!pod_parse_prefix(text, &address, &length) || address.bits != (is_ipv6 ? 128 : 32) ||
        length > width_of(range)) {
        return fail(error, ERROR_USAGE,
                    "rail_range is '%.60s'; with ipv6 = %s, write a prefix such as %s", text,
                    is_ipv6 ? "yes" : "no", formula->prefix);
    }
    if (!pod_check_routable("rail_range", address, length, error)) {
        return false;
    }

    struct ip_address network = ip_network(address, length);

    if (memcmp(network.bytes, address.bytes, sizeof address.bytes) != 0) {
        return fail(error, ERROR_USAGE, "rail_range %s does not begin its network; write %s/%d",
                    text, ip_format(network).text, length);
    }
    for (int i = 0; i < width_of(range) / 8; i++) {
        range->base = range->base << 8 | address.bytes[i];
    }

    int bits = width_of(range) - length;

    if (bits >= formula->bits) {
        return use_formula(formula, shape, range, error);
    }
    return pack(shape, bits, range, error);
}

struct ip_address
pod_rail_address(const struct pod_rail_range *range, const struct pod_shape *shape, int slot,
                 int rail, int rail_plane)
{
    uint64_t unit = slot / shape->hosts_per_unit;
    uint64_t number = range->base | (uint64_t)rail_plane << range->rail_plane |
                      (uint64_t)rail << range->rail | unit / shape->units_per_pod << range->pod |
                      unit % shape->units_per_pod << range->unit |
                      (uint64_t)(slot % shape->hosts_per_unit) << range->host;
    struct ip_address address = {.bits = range->is_ipv6 ? 128 : 32, .bytes[15] = range->is_ipv6};

    for (int i = width_of(range) / 8 - 1; i >= 0; i--, number >>= 8) {
        address.bytes[i] = (uint8_t)number;
    }
    return address;
}

int
pod_rail_prefix_length(const struct pod_rail_range *range, int shift)
{
    return width_of(range) - shift;
}
