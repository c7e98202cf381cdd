#include "model/catalog.h"

#include "util/each.h"

struct catalog {
    GPtrArray *roles;
    GPtrArray *vectors;
    GPtrArray *networks;
};

static int
compare_networks(const void *a, const void *b)
{
    return (*(struct network_kind *const *)a)->order - (*(struct network_kind *const *)b)->order;
}

static void
add_role(struct catalog *catalog, const struct port_role *role)
{
    g_ptr_array_add(catalog->roles, (void *)role);
    FOR_EACH (struct port_role, other, catalog->vectors) {
        if (g_str_equal(other->vector, role->vector)) {
            return;
        }
    }
    g_ptr_array_add(catalog->vectors, (void *)role);
}

static void *
build_catalog(void *unused G_GNUC_UNUSED)
{
    static struct catalog catalog;

    catalog = (struct catalog){g_ptr_array_new(), g_ptr_array_new(), g_ptr_array_new()};
    FOR_EACH_PLANE (plane) {
        for (int i = 0; plane->roles && plane->roles[i]; i++) {
            add_role(&catalog, plane->roles[i]);
        }
        for (int i = 0; plane->networks && plane->networks[i]; i++) {
            g_ptr_array_add(catalog.networks, (void *)plane->networks[i]);
        }
    }
    g_ptr_array_sort(catalog.networks, compare_networks);
    return &catalog;
}

static const struct catalog *
get_catalog(void)
{
    static GOnce once = G_ONCE_INIT;

    return g_once(&once, build_catalog, NULL);
}

const GPtrArray *
catalog_roles(void)
{
    return get_catalog()->roles;
}

const GPtrArray *
catalog_vectors(void)
{
    return get_catalog()->vectors;
}

const GPtrArray *
catalog_networks(void)
{
    return get_catalog()->networks;
}

static guint
index_in(GPtrArray *list, const void *item)
{
    guint index = 0;

    if (!g_ptr_array_find(list, item, &index)) {
        g_error("a role or a network is missing from its plane's lists");
    }
    return index;
}

int
role_index(const struct port_role *role)
{
    return (int)index_in(get_catalog()->roles, role);
}

unsigned
network_bit(const struct network_kind *network)
{
    return 1U << index_in(get_catalog()->networks, network);
}

const struct plane *
catalog_find_plane(const char *name)
{
    FOR_EACH_PLANE (plane) {
        if (g_strcmp0(plane->name, name) == 0) {
            return plane;
        }
    }
    return NULL;
}

const char *
catalog_gpu_plane(void)
{
    FOR_EACH_PLANE (plane) {
        if (plane->partition_tools) {
            return plane->name;
        }
    }
    return NULL;
}

bool
plane_is_within_host(const char *name)
{
    const struct plane *plane = catalog_find_plane(name);

    return plane && plane->within_host;
}

struct device_claim
catalog_claim(const struct settings *settings, const struct host *host, const struct facts *facts,
              pci_address_t address, struct pci_id id)
{
    struct device_claim strongest = {.kind = CLAIM_NONE};

    FOR_EACH_PLANE (plane) {
        if (!plane->claim) {
            continue;
        }

        struct device_claim claim = plane->claim(settings, host, facts, address, id);

        if (claim.kind > strongest.kind) {
            strongest = claim;
            strongest.plane = plane;
        }
    }
    return strongest;
}

struct wire *
wire_parse_approved(pci_address_t address, const struct attributes *row)
{
    g_autofree char *name = attribute_text(row, "ROLE");
    const struct port_role *fallback = NULL;

    FOR_EACH (struct port_role, role, catalog_roles()) {
        if (g_strcmp0(role->name, name) == 0) {
            return role->parse(address, row);
        }
        if (role->reads_unknown) {
            fallback = role;
        }
    }
    g_assert(fallback);
    return fallback->parse(address, row);
}

void
wire_export(const struct wire *wire, json_t *row)
{
    FOR_EACH (struct port_role, role, catalog_roles()) {
        for (int i = 0; i < WIRE_MAX_VALUES; i++) {
            const struct wire_attribute *attribute = &role->attributes[i];

            if (attribute->column && (!role_is_gpu(role) || role == wire_role(wire))) {
                json_object_set_new(row, attribute->column,
                                    json_text(wire_spelling(wire, attribute->name)));
            }
        }
        /* A key keeps its first place, which is after the columns of the first role. */
        json_object_set_new(row, "role", json_string(wire_role(wire)->name));
    }
    if (wire_role(wire)->empty_column) {
        json_object_set_new(row, wire_role(wire)->empty_column, json_string(""));
    }
}

char *
wire_batch_key(const struct host *host, const struct wire *wire)
{
    const struct plane *plane = wire_role(wire)->plane;
    g_autofree char *key = plane->batch_key(host, wire);

    return g_strconcat(plane->name, " ", key, NULL);
}
