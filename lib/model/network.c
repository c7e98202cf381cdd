#include "model/network.h"

struct number_sets {
    GHashTable *by_space;
};

struct number_sets *
number_sets_new(void)
{
    struct number_sets *sets = g_new(struct number_sets, 1);

    sets->by_space =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_hash_table_unref);
    return sets;
}

void
number_sets_free(struct number_sets *sets)
{
    if (sets) {
        g_hash_table_unref(sets->by_space);
        g_free(sets);
    }
}

GHashTable *
number_set(struct number_sets *sets, const char *space)
{
    GHashTable *set = g_hash_table_lookup(sets->by_space, space);

    if (!set) {
        set = g_hash_table_new(NULL, NULL);
        g_hash_table_insert(sets->by_space, (char *)space, set);
    }
    return set;
}

int
tenant_number(const struct tenant *tenant, const struct network_kind *network)
{
    return tenant_get(tenant, network->numbers[0].field);
}

int
tenant_number_on(const struct tenant *tenant, const struct wire *wire)
{
    return tenant_number(tenant, wire_role(wire)->network);
}
