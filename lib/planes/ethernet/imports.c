#include "planes/ethernet/imports.h"

#include "model/vnet.h"
#include "planes/ethernet/forwarding.h"
#include "planes/ethernet/networks.h"
#include "util/text.h"

/* "ANY:10200" and "*:10200" stand for that number of any administrator. */
static struct vertex *
target_vertex(struct observation *observation, const char *target, bool any)
{
    const char *number = strrchr(target, ':');
    g_autofree char *name = NULL;

    if (number && (any || g_str_has_prefix(target, "ANY:"))) {
        name = g_strconcat("*", number, NULL);
    } else {
        name = g_strdup(target);
    }

    struct vertex *vertex = observation_segment(observation, ETHERNET_PLANE, "target/%s", name);

    if (!vertex->label) {
        vertex->label = observation_text(observation, "route target %s", name);
    }
    return vertex;
}

static void
add_import(struct observation *observation, struct vertex *importer, const char *target)
{
    vertex_add_edge(importer, (struct edge){.to = target_vertex(observation, target, false),
                                            .flags = EDGE_IMPORTS});
}

static void
add_export(struct observation *observation, struct vertex *exporter, const char *target)
{
    vertex_add_edge(target_vertex(observation, target, false), (struct edge){.to = exporter});
    vertex_add_edge(target_vertex(observation, target, true), (struct edge){.to = exporter});
}

static void
add_targets(struct observation *observation, struct vertex *vertex, json_t *targets,
            void (*add)(struct observation *, struct vertex *, const char *))
{
    const char *target = NULL;
    json_t *value = NULL;

    json_object_foreach (targets, target, value) {
        if (strchr(target, ':')) {
            add(observation, vertex, target);
        }
    }
}

/* FRR exports AS:VNI, with the low half of a long AS, and imports that VNI of any AS. */
static void
add_automatic_targets(struct observation *observation, const struct tree *tree,
                      struct vertex *vertex, const char *vni)
{
    const json_t *system = json_at(tree->root, "router/bgp/autonomous-system");
    json_int_t number = json_integer_value(system);

    if (json_is_string(system)) {
        number = g_ascii_strtoll(json_string_value(system), NULL, 10);
    }

    g_autofree char *own = g_strdup_printf("%d:%s", (int)(number & 0xffff), vni);
    g_autofree char *any = g_strconcat("ANY:", vni, NULL);

    add_export(observation, vertex, own);
    add_import(observation, vertex, any);
}

static unsigned
flag_of_family(const char *family)
{
    if (g_str_equal(family, "ipv4-unicast")) {
        return EDGE_IPV4;
    }
    return g_str_equal(family, "ipv6-unicast") ? EDGE_IPV6 : 0;
}

/* What a route map lets through shows only in the kernel's routes. */
static void
add_vrf_imports(struct observation *observation, const char *address, struct vertex *table,
                const json_t *vrf)
{
    const char *family = NULL;
    json_t *settings = NULL;

    json_object_foreach (json_at(vrf, "router/bgp/address-family"), family, settings) {
        const json_t *import = json_at(settings, "route-import/from-vrf");
        const char *map = json_text_at(import, "route-map");
        const char *source = NULL;
        json_t *value = NULL;

        if (map && !g_str_equal(map, "none")) {
            continue;
        }
        json_object_foreach (json_object_get(import, "list"), source, value) {
            vertex_add_edge(table,
                            (struct edge){.to = forwarding_table(observation, address, source),
                                          .label = "imported routes",
                                          .flags = EDGE_IMPORTS | flag_of_family(family)});
        }
    }
}

static void
add_vrf(struct observation *observation, const char *address, const struct tree *tree,
        const char *name, const json_t *vrf)
{
    struct vertex *table = forwarding_table(observation, address, name);
    const char *vni = NULL;
    json_t *value = NULL;

    add_vrf_imports(observation, address, table, vrf);
    json_object_foreach (json_at(vrf, "evpn/vni"), vni, value) {
        add_automatic_targets(observation, tree, table, vni);
    }
    add_targets(observation, table, json_at(vrf, "router/bgp/route-import/from-evpn/route-target"),
                add_import);
    add_targets(observation, table, json_at(vrf, "router/bgp/route-export/to-evpn/route-target"),
                add_export);
}

static void
add_vlans_vni(struct observation *observation, const struct tree *tree, const char *text)
{
    const json_t *targets =
        json_object_get(json_object_get(json_at(tree->root, "evpn/vni"), text), "route-target");
    int vni = 0;

    if (!text_to_int(text, 1, VNI_MAX, &vni)) {
        return;
    }

    struct vertex *vertex = forwarding_vni(observation, vni);

    add_automatic_targets(observation, tree, vertex, text);
    add_targets(observation, vertex, json_object_get(targets, "import"), add_import);
    add_targets(observation, vertex, json_object_get(targets, "both"), add_import);
    add_targets(observation, vertex, json_object_get(targets, "export"), add_export);
    add_targets(observation, vertex, json_object_get(targets, "both"), add_export);
}

static void
add_vlans(struct observation *observation, const struct tree *tree, json_t *vlans)
{
    const char *id = NULL;
    json_t *vlan = NULL;

    json_object_foreach (vlans, id, vlan) {
        const char *vni = NULL;
        json_t *value = NULL;

        json_object_foreach (json_object_get(vlan, "vni"), vni, value) {
            add_vlans_vni(observation, tree, vni);
        }
    }
}

void
imports_add(struct observation *observation, const char *address, const struct tree *tree)
{
    const char *name = NULL;
    json_t *value = NULL;

    json_object_foreach (json_at(tree->root, "vrf"), name, value) {
        add_vrf(observation, address, tree, name, value);
    }
    json_object_foreach (json_at(tree->root, "bridge/domain"), name, value) {
        add_vlans(observation, tree, json_object_get(value, "vlan"));
    }
}
