#include "planes/ethernet/switches.h"

#include "planes/ethernet/session.h"
#include "util/each.h"

static void
add_loopbacks(const struct tree *tree, json_t *addresses)
{
    g_autoptr(json_t) prefixes = tree_addresses(tree, tree_interface(tree, "lo"));
    const char *prefix = NULL;
    json_t *value = NULL;

    json_object_foreach (prefixes, prefix, value) {
        g_autofree char *address = g_strndup(prefix, strcspn(prefix, "/"));

        json_array_append_new(addresses, json_text(address));
    }
}

json_t *
ethernet_read_switches(const struct settings *settings, const GPtrArray *wires, GError **error)
{
    g_autoptr(GHashTable) trees =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)tree_free);
    g_autoptr(json_t) result = json_pack("{s:[], s:{}}", "addresses", "ports");

    FOR_EACH (struct wire, wire, wires) {
        struct tree *tree = g_hash_table_lookup(trees, wire->switch_name);

        if (!tree) {
            tree = leaf_read_tree(settings, wire->switch_name, NULL, error);
            if (!tree) {
                return NULL;
            }
            g_hash_table_insert(trees, wire->switch_name, tree);
            add_loopbacks(tree, json_at(result, "addresses"));
        }

        json_t *port = tree_interface(tree, wire->switch_port);

        json_object_set_new(json_at(result, "ports"), wire->key,
                            port ? json_incref(port) : json_object());
    }
    return g_steal_pointer(&result);
}
