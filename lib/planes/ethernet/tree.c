#include "planes/ethernet/tree.h"

#include <stdio.h>

#include "model/ip_link.h"
#include "model/tenant.h"
#include "planes/ethernet/release.h"
#include "util/each.h"
#include "util/text.h"

#define MAX_NAMES 65536

static const struct schema before_5_15 = {"enable",     "on",         "ip/vrf",
                                          "ip/address", "ip/address", "ip/ipv6"};
static const struct schema since_5_15 = {"state",        "enabled",      "vrf",
                                         "ipv4/address", "ipv6/address", "ipv6"};

static int
group_number(const GMatchInfo *match, int group, int absent)
{
    g_autofree char *text = g_match_info_fetch(match, group);

    if (!text || !*text) {
        return absent;
    }
    return (int)g_ascii_strtoll(text, NULL, 10);
}

static void
add_range(GPtrArray *names, const char *prefix, const GMatchInfo *match)
{
    int first = group_number(match, 2, 0);
    int last = group_number(match, 3, first);
    int first_lane = group_number(match, 4, -1);
    int last_lane = group_number(match, 5, first_lane);

    for (int number = first; number <= last && names->len < MAX_NAMES; number++) {
        for (int lane = first_lane; lane <= last_lane; lane++) {
            if (lane < 0) {
                g_ptr_array_add(names, g_strdup_printf("%s%d", prefix, number));
            } else {
                g_ptr_array_add(names, g_strdup_printf("%s%ds%d", prefix, number, lane));
            }
        }
    }
}

static void *
compile_range(void *unused G_GNUC_UNUSED)
{
    return g_regex_new("^([a-z]*)(\\d{1,5})(?:-(\\d{1,5}))?(?:s(\\d)(?:-(\\d))?)?$", 0, 0, NULL);
}

GPtrArray *
tree_expand_key(const char *key)
{
    static GOnce range = G_ONCE_INIT;
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_auto(GStrv) parts = g_strsplit(key, ",", -1);
    g_autofree char *stem = g_strdup("");
    int lane_owner = -1; /* The port whose lane was named last. */

    for (char **part = parts; *part; part++) {
        g_autoptr(GMatchInfo) match = NULL;

        if (!strpbrk(key, ",-") ||
            !g_regex_match(g_once(&range, compile_range, NULL), *part, 0, &match)) {
            g_ptr_array_add(names, g_strdup(*part));
            continue;
        }

        /* A bare number goes on from the name before it. */
        g_autofree char *own = g_match_info_fetch(match, 1);
        bool has_lane = group_number(match, 4, -1) >= 0;

        if (*own) {
            g_free(stem);
            stem = g_steal_pointer(&own);
            lane_owner = -1;
        }
        if (has_lane) {
            add_range(names, stem, match);
            lane_owner = group_number(match, 2, 0);
        } else if (lane_owner >= 0) {
            g_autofree char *prefix = g_strdup_printf("%s%ds", stem, lane_owner);

            add_range(names, prefix, match);
        } else {
            add_range(names, stem, match);
        }
    }
    return names;
}

bool
tree_lists(const json_t *object, const char *name)
{
    const char *key = NULL;
    json_t *value = NULL;

    json_object_foreach ((json_t *)object, key, value) {
        g_autoptr(GPtrArray) names = tree_expand_key(key);

        if (g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL)) {
            return true;
        }
    }
    return false;
}

json_t *
tree_expand_keys(json_t *interfaces)
{
    json_t *expanded = json_object();
    const char *key = NULL;
    json_t *value = NULL;

    json_object_foreach (interfaces, key, value) {
        g_autoptr(GPtrArray) names = tree_expand_key(key);

        FOR_EACH (char, name, names) {
            g_autoptr(json_t) one = json_pack("{s:o}", name, json_deep_copy(value));

            json_object_update_recursive(expanded, one);
        }
        if (json_object_size(expanded) >= MAX_NAMES) {
            json_decref(expanded);
            return NULL;
        }
    }
    return expanded;
}

static json_t *
join_documents(const json_t *applied)
{
    json_t *root = json_is_object(applied) ? json_deep_copy(applied) : json_object();
    size_t index = 0;
    json_t *item = NULL;

    json_array_foreach (applied, index, item) {
        json_t *set = json_at(item, "set");

        json_object_update(root, set ? set : item);
    }
    if (json_at(root, "set")) {
        g_autoptr(json_t) set = json_incref(json_at(root, "set"));

        json_object_del(root, "set");
        json_object_update(root, set);
    }
    return root;
}

/* The VNI "auto" is the VLAN's own number plus the bridge's offset. */
static void
number_automatic_vnis(json_t *bridge)
{
    g_autoptr(json_t) numbered = json_object();
    json_int_t offset = json_int_at(bridge, "vlan-vni-offset", 0);
    const char *key = NULL;
    json_t *vlan = NULL;

    json_object_foreach (json_at(bridge, "vlan"), key, vlan) {
        if (json_object_del(json_at(vlan, "vni"), "auto") != 0) {
            continue;
        }

        g_autoptr(GPtrArray) ids = tree_expand_key(key);

        FOR_EACH (char, id, ids) {
            int number = 0;

            if (text_to_int(id, 1, VLAN_MAX, &number)) {
                g_autofree char *path =
                    g_strdup_printf("%d/vni/%" JSON_INTEGER_FORMAT, number, number + offset);

                json_put(numbered, path, json_object());
            }
        }
    }
    json_object_update_recursive(json_at(bridge, "vlan"), numbered);
}

const char *
tree_release_in(const json_t *applied)
{
    const char *version = json_text_at(applied, "header/version");

    for (size_t i = 0; i < json_array_size(applied) && !version; i++) {
        version = json_text_at(json_array_get(applied, i), "header/version");
    }
    return release_number(version) ? version : NULL;
}

static const struct schema *
detect_schema(const json_t *root, const char *version, GError **error)
{
    int release = release_number(version);

    if (release && release < RELEASE(5, 9)) {
        error_set(error, ERROR_FAILED, "it runs %.40s; upgrade it to Cumulus Linux 5.9 or later",
                  version);
        return NULL;
    }
    if (release) {
        return release < RELEASE(5, 15) ? &before_5_15 : &since_5_15;
    }
    if (json_at(root, "interface/eth0/ip") || json_at(root, "interface/eth0/ipv4")) {
        return json_at(root, "interface/eth0/ip") ? &before_5_15 : &since_5_15;
    }
    error_set(error, ERROR_UNKNOWN, "it does not tell its release; check 'nv show system' there");
    return NULL;
}

struct tree *
tree_new(const json_t *applied, GError **error)
{
    return tree_new_of_release(applied, NULL, error);
}

struct tree *
tree_new_of_release(const json_t *applied, const char *release, GError **error)
{
    g_autoptr(tree_t) tree = g_new0(struct tree, 1);
    const char *version = release ? release : tree_release_in(applied);
    const char *name = NULL;
    json_t *bridge = NULL;

    tree->root = join_documents(applied);
    if (json_object_set_new(tree->root, "interface",
                            tree_expand_keys(json_at(tree->root, "interface"))) != 0) {
        error_set(error, ERROR_UNKNOWN, "its configuration names more than %d interfaces",
                  MAX_NAMES);
        return NULL;
    }
    json_object_foreach (json_at(tree->root, "bridge/domain"), name, bridge) {
        number_automatic_vnis(bridge);
    }
    tree->release = release_number(version);
    tree->schema = detect_schema(tree->root, version, error);
    json_object_del(tree->root, "header");
    return tree->schema ? g_steal_pointer(&tree) : NULL;
}

void
tree_free(struct tree *tree)
{
    if (tree) {
        json_decref(tree->root);
        g_free(tree);
    }
}

json_t *
tree_interface(const struct tree *tree, const char *name)
{
    return json_object_get(json_object_get(tree->root, "interface"), name);
}

json_t *
tree_vrf(const struct tree *tree, const char *name)
{
    return json_object_get(json_object_get(tree->root, "vrf"), name);
}

const char *
tree_vrf_of(const struct tree *tree, const json_t *interface)
{
    const char *name = json_text_at(interface, tree->schema->port_vrf);

    return name ? name : "default";
}

json_t *
tree_addresses(const struct tree *tree, const json_t *interface)
{
    const char *paths[] = {tree->schema->port_address, tree->schema->port_address6};
    json_t *addresses = json_object();

    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        const char *given = NULL;
        json_t *value = NULL;

        json_object_foreach (json_at(interface, paths[i]), given, value) {
            g_autofree char *address = ip_link_canonical(given);

            json_object_set(addresses, address, value);
        }
    }
    return addresses;
}

bool
tree_is_on(const struct tree *tree, const json_t *feature)
{
    json_t *value = json_at(feature, tree->schema->switch_key);

    return json_is_true(value) || g_strcmp0(json_string_value(value), tree->schema->switch_on) == 0;
}

/* NOLINTBEGIN(misc-no-recursion): jansson bounds the depth. */
bool
tree_contains(const json_t *whole, const json_t *part)
{
    const char *key = NULL;
    json_t *value = NULL;

    if (!json_is_object(part)) {
        /* What has passed through YAML 1.1 has true for "on". */
        return json_equal(whole, part) ||
               (json_is_true(whole) && g_strcmp0(json_string_value(part), "on") == 0);
    }
    json_object_foreach ((json_t *)part, key, value) {
        if (!tree_contains(json_object_get(whole, key), value)) {
            return false;
        }
    }
    return json_is_object(whole);
}
/* NOLINTEND(misc-no-recursion) */
