#include "pod/numbers.h"

#include "pod/value.h"
#include "util/each.h"

#define MAX_ASN 4294967294U
#define TRANSITION_ASN 23456U

/* Numbers that one key has taken. */
struct pod_span {
    char owner[64];
    uint32_t first;
    uint32_t last;
};

static uint32_t
number_of(struct ip_address address)
{
    uint32_t number = 0;

    memcpy(&number, address.bytes, sizeof number);
    return g_ntohl(number);
}

static struct ip_address
address_of(uint32_t number)
{
    struct ip_address address = {.bits = 32};

    number = g_htonl(number);
    memcpy(address.bytes, &number, sizeof number);
    return address;
}

static const struct pod_span *
find_overlap(const GArray *spans, uint32_t first, uint32_t last)
{
    FOR_EACH_VALUE (struct pod_span, span, spans) {
        if (span->first <= last && first <= span->last) {
            return span;
        }
    }
    return NULL;
}

static void
add_span(GArray *spans, const char *owner, uint32_t first, uint32_t last)
{
    struct pod_span span = {.first = first, .last = last};

    g_strlcpy(span.owner, owner, sizeof span.owner);
    g_array_append_val(spans, span);
}

static bool
check_free(const GArray *spans, const char *owner, uint32_t first, uint32_t last, GError **error)
{
    const struct pod_span *other = find_overlap(spans, first, last);

    if (other) {
        return fail(error, ERROR_USAGE,
                    "%s overlaps %s, which takes %s to %s at the final size; move one of them",
                    owner, other->owner, ip_format(address_of(other->first)).text,
                    ip_format(address_of(other->last)).text);
    }
    return true;
}

static void
add_rails(GArray *spans, const struct pod_shape *shape, const struct pod_rail_range *range)
{
    int last_slot = shape->units * shape->hosts_per_unit - 1;

    for (int plane = 0; plane < shape->rail_planes; plane++) {
        for (int rail = 0; rail < shape->rails; rail++) {
            g_autofree char *owner = g_strdup_printf("rail %d in rail_range", rail);

            add_span(spans, owner, number_of(pod_rail_address(range, shape, 0, rail, plane)),
                     number_of(pod_rail_address(range, shape, last_slot, rail, plane)) + 1);
        }
    }
}

/* Sets *first to the first of 'count' addresses, and *network to the whole network. */
static bool
read_addresses(const char *key, const char *text, int count, uint32_t *first,
               struct pod_span *network, GError **error)
{
    struct ip_address address;
    int length = 0;

    if (!pod_parse_prefix(text, &address, &length) || address.bits != 32 || length > 30) {
        return fail(
            error, ERROR_USAGE,
            "%s is '%.60s'; write the first IPv4 address and its network's length, such as 10.1.0.11/24",
            key, text);
    }
    if (!pod_check_routable(key, address, length, error)) {
        return false;
    }
    network->first = number_of(ip_network(address, length));
    network->last = network->first | UINT32_MAX >> length;
    *first = MAX(number_of(address), network->first + 1);
    if (network->last - *first < (uint32_t)count) {
        return fail(
            error, ERROR_USAGE,
            "%s %s has room for %u switches, and the final size has %d; give a larger range", key,
            text, network->last - *first, count);
    }
    return true;
}

static bool
read_loopbacks(const struct pod_values *values, const struct pod_shape *shape, GArray *spans,
               struct pod_numbers *numbers, GError **error)
{
    const char *const ranges[POD_ROLES][2] = {
        {"leaf_loopbacks", pod_text_or(values->leaf_loopbacks, "10.253.128.1/18")},
        {"spine_loopbacks", pod_text_or(values->spine_loopbacks, "10.253.144.1/18")},
        {"super_spine_loopbacks", pod_text_or(values->super_spine_loopbacks, "10.253.160.1/18")},
    };

    for (int role = 0; role < shape->tiers; role++) {
        const char *key = ranges[role][0];
        int count = pod_shape_count(shape, role);
        uint32_t *first = &numbers->loopbacks[role];
        struct pod_span network;

        if (!read_addresses(key, ranges[role][1], count, first, &network, error) ||
            !check_free(spans, key, *first, *first + count - 1, error)) {
            return false;
        }
        add_span(spans, key, *first, *first + count - 1);
    }
    return true;
}

static bool
read_management(const struct pod_conf *conf, const struct pod_shape *shape, const GArray *spans,
                struct pod_numbers *numbers, GError **error)
{
    struct pod_span network;
    int count = 0;

    for (int role = 0; role < shape->tiers; role++) {
        count += pod_shape_count(shape, role);
    }
    FOR_EACH (struct pod_section, section, conf->sections) {
        g_autofree char *owner = g_strdup_printf("management in [%s]", section->place);
        struct ip_address own;

        if (!pod_is_given(section->management)) {
            continue;
        }
        if (!ip_parse(section->management, &own) || own.bits != 32) {
            return fail(error, ERROR_USAGE, "%s is '%.60s'; write one IPv4 address, with no length",
                        owner, section->management);
        }
        if (!pod_check_routable(owner, own, own.bits, error) ||
            !check_free(spans, owner, number_of(own), number_of(own), error)) {
            return false;
        }
    }
    return read_addresses("management", pod_text_or(conf->values.management, "192.168.200.11/18"),
                          count, &numbers->management, &network, error) &&
           check_free(spans, "management", network.first, network.last, error);
}

/* Switches that share a number take no routes through each other, so spines that are to reach each
 * other by a super-spine need different ones. */
static int
count_asns(const struct pod_shape *shape, enum pod_role role)
{
    if (role == POD_LEAF) {
        return pod_shape_count(shape, role);
    }
    return role == POD_SPINE && shape->tiers == 3 ? pod_shape_spine_sets(shape) : 1;
}

static bool
read_asns(const struct pod_values *values, const struct pod_shape *shape,
          struct pod_numbers *numbers, GError **error)
{
    const char *const firsts[POD_ROLES][2] = {
        {"leaf_asn", pod_text_or(values->leaf_asn, "4200000000")},
        {"spine_asn", pod_text_or(values->spine_asn, "4201000000")},
        {"super_spine_asn", pod_text_or(values->super_spine_asn, "4202000000")},
    };
    g_autoptr(GArray) spans = g_array_new(FALSE, FALSE, sizeof(struct pod_span));

    add_span(spans, "a number that BGP reserves", TRANSITION_ASN, TRANSITION_ASN);
    add_span(spans, "a number that BGP reserves", UINT16_MAX, UINT16_MAX);
    for (int role = 0; role < shape->tiers; role++) {
        const char *key = firsts[role][0];
        uint32_t more = count_asns(shape, role) - 1;
        guint64 number = 0;

        if (!g_ascii_string_to_unsigned(firsts[role][1], 10, 1, MAX_ASN - more, &number, NULL)) {
            return fail(error, ERROR_USAGE, "%s is '%.40s'; write a whole number from 1 to %u", key,
                        firsts[role][1], MAX_ASN - more);
        }

        uint32_t first = (uint32_t)number;
        const struct pod_span *other = find_overlap(spans, first, first + more);

        if (other) {
            return fail(error, ERROR_USAGE,
                        "%s takes %u to %u at the final size, and so overlaps %s at %u; move it",
                        key, first, first + more, other->owner, MAX(first, other->first));
        }
        add_span(spans, key, first, first + more);
        numbers->asns[role] = first;
    }
    return true;
}

bool
pod_numbers_read(const struct pod_conf *conf, const struct pod_shape *shape,
                 const struct pod_rail_range *rails, struct pod_numbers *numbers, GError **error)
{
    g_autoptr(GArray) spans = g_array_new(FALSE, FALSE, sizeof(struct pod_span));

    *numbers = (struct pod_numbers){0};
    if (!rails->is_ipv6) {
        add_rails(spans, shape, rails);
    }
    return read_loopbacks(&conf->values, shape, spans, numbers, error) &&
           read_management(conf, shape, spans, numbers, error) &&
           read_asns(&conf->values, shape, numbers, error);
}

void
pod_numbers_give(const struct pod_numbers *numbers, const struct pod_shape *shape, int index,
                 struct pod_switch *device)
{
    enum pod_role role = device->role;
    int sharing = pod_shape_count(shape, role) / count_asns(shape, role);
    uint32_t management = numbers->management + index;

    /* The leaves come last, since they are what grows. */
    for (int above = (int)role + 1; above < shape->tiers; above++) {
        management += pod_shape_count(shape, above);
    }
    device->management = address_of(management);
    device->loopback = address_of(numbers->loopbacks[role] + index);
    device->asn = numbers->asns[role] + index / sharing;
}
