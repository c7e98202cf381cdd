#include "planes/ethernet/numbering.h"

#include "model/ip.h"
#include "model/rails.h"
#include "util/each.h"

/* Returns the numbering's 'bits' for its family, or 0 if the row has no address. */
static int
read_address(const struct wire *wire, uint64_t *address)
{
    struct ip_address ip;

    if (!ip_parse(wire_value(wire, "SPX_NIC_IP"), &ip)) {
        return 0;
    }
    memcpy(address, ip.bytes, sizeof *address);
    *address = GUINT64_FROM_BE(*address);
    return MIN(ip.bits, 64);
}

char *
numbering_format(const struct numbering *numbering, struct prefix prefix)
{
    struct ip_address ip = {.bits = numbering->bits == 32 ? 32 : 128};
    uint64_t bytes = GUINT64_TO_BE(prefix.address);

    memcpy(ip.bytes, &bytes, sizeof bytes);
    return g_strdup_printf("%s/%d", ip_format(ip_network(ip, prefix.length)).text, prefix.length);
}

/* It is empty if a leaf serves two planes: the functions of those NICs are then on one fabric. */
static GHashTable *
find_leaf_planes(const GPtrArray *hosts)
{
    GHashTable *planes = g_hash_table_new(g_str_hash, g_str_equal);

    FOR_EACH (struct host, host, hosts) {
        FOR_EACH (struct wire, wire, host->wires) {
            if (wire->problem || wire_count_rail_planes(host->wires, wire) < 2) {
                continue;
            }

            void *plane = GINT_TO_POINTER(wire_rail_plane(host->wires, wire));
            void *known = NULL;

            if (g_hash_table_lookup_extended(planes, wire->switch_name, NULL, &known) &&
                known != plane) {
                g_hash_table_remove_all(planes);
                return planes;
            }
            g_hash_table_insert(planes, wire->switch_name, plane);
        }
    }
    return planes;
}

/* It goes by the leaf, since a NIC may be wired to only one of the planes. */
static int
plane_of(const struct numbering *numbering, const struct wire *wire)
{
    void *plane = NULL;

    if (g_hash_table_lookup_extended(numbering->leaf_planes, wire->switch_name, NULL, &plane)) {
        return GPOINTER_TO_INT(plane);
    }
    return -1;
}

bool
numbering_is_for(const struct numbering *numbering, const struct wire *wire)
{
    return read_address(wire, &(uint64_t){0}) == numbering->bits &&
           plane_of(numbering, wire) == numbering->rail_plane;
}

bool
numbering_address(const struct numbering *numbering, const struct wire *wire, uint64_t *address)
{
    return read_address(wire, address) == numbering->bits &&
           (numbering->rail_plane < 0 || plane_of(numbering, wire) == numbering->rail_plane);
}

static int
compare_addresses(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left;
    uint64_t b = *(const uint64_t *)right;

    return (a > b) - (a < b);
}

GArray *
numbering_addresses_of(const struct numbering *numbering, const struct host *host)
{
    GArray *addresses = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    uint64_t address = 0;

    FOR_EACH (struct wire, wire, host->wires) {
        if (numbering_address(numbering, wire, &address)) {
            g_array_append_val(addresses, address);
        }
    }
    g_array_sort(addresses, compare_addresses);
    return addresses;
}

static void
add_to_rails(const struct numbering *numbering, const GArray *own)
{
    GArray *rails = numbering->rails;

    if (own->len > rails->len) {
        g_array_set_size(rails, 0);
        FOR_EACH_VALUE (uint64_t, address, own) {
            g_array_append_vals(rails, &(struct prefix){*address, numbering->bits}, 1);
        }
    }
    for (guint i = 0; own->len == rails->len && i < own->len; i++) {
        prefix_widen(&g_array_index(rails, struct prefix, i), g_array_index(own, uint64_t, i));
    }
}

int
numbering_other_plane(const struct numbering *numbering, const struct wire *wire)
{
    if (read_address(wire, &(uint64_t){0}) != numbering->bits) {
        return -1;
    }

    int plane = plane_of(numbering, wire);

    return plane == numbering->rail_plane ? -1 : plane;
}

static void
add_foreign(const struct numbering *numbering, const struct host *host)
{
    uint64_t address = 0;

    FOR_EACH (struct wire, wire, host->wires) {
        if (numbering_other_plane(numbering, wire) >= 0) {
            read_address(wire, &address);
            g_array_append_val(numbering->foreign, address);
        }
    }
}

struct numbering
numbering_read(const GPtrArray *hosts, const struct wire *wire, bool is_joined)
{
    struct numbering numbering = {.bits = read_address(wire, &(uint64_t){0}),
                                  .leaf_planes = find_leaf_planes(is_joined ? NULL : hosts),
                                  .all = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
                                  .foreign = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
                                  .rails = g_array_new(FALSE, FALSE, sizeof(struct prefix))};

    numbering.rail_plane = plane_of(&numbering, wire);
    FOR_EACH (struct host, host, hosts) {
        g_autoptr(GArray) own = numbering_addresses_of(&numbering, host);

        g_array_append_vals(numbering.all, own->data, own->len);
        add_to_rails(&numbering, own);
        if (numbering.rail_plane >= 0) {
            add_foreign(&numbering, host);
        }
    }
    g_array_sort(numbering.all, compare_addresses);
    g_array_sort(numbering.foreign, compare_addresses);
    return numbering;
}

void
numbering_clear(struct numbering *numbering)
{
    g_hash_table_unref(numbering->leaf_planes);
    g_array_unref(numbering->all);
    g_array_unref(numbering->foreign);
    g_array_unref(numbering->rails);
}

/* Of ordered addresses, a neighbour has the most bits in common. */
int
numbering_shortest(const struct numbering *numbering, uint64_t address)
{
    const GArray *foreign = numbering->foreign;
    guint above = 0;
    int length = 0;

    for (guint end = foreign->len; above < end;) {
        guint middle = above + (end - above) / 2;

        if (g_array_index(foreign, uint64_t, middle) < address) {
            above = middle + 1;
        } else {
            end = middle;
        }
    }
    for (guint i = above ? above - 1 : 0; i <= above && i < foreign->len; i++) {
        length = MAX(length, common_bits(g_array_index(foreign, uint64_t, i), address) + 1);
    }
    return MIN(length, numbering->bits);
}
