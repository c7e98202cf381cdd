#include "planes/infiniband/view.h"

#include "planes/infiniband/networks.h"
#include "util/each.h"

bool
ib_pkey_is_harmless(const struct ib_view *view, int pkey)
{
    return pkey == PKEY_DEFAULT ||
           (fabric_shares_pkey(view->fabric, pkey) && !tenants_find_pkey(view->tenants, pkey));
}

bool
ib_table_has(const struct ib_table *table, int key)
{
    for (int i = 0; i < table->count; i++) {
        if (table->keys[i] == key) {
            return true;
        }
    }
    return false;
}

char *
ib_describe_key(int pkey, bool full)
{
    return g_strdup_printf("pkey 0x%04x %s", pkey, full ? "full" : "limited");
}

const char *
ib_openness(const struct ib_view *view, bool *certain)
{
    g_autoptr(GList) tables =
        view->ports.tables ? g_hash_table_get_values(view->ports.tables) : NULL;
    enum membership membership = ib_default_membership(view->state);
    bool all_full = tables != NULL;

    /* One port alone may be full on purpose, and is judged by itself. */
    for (const GList *table = tables; table; table = table->next) {
        all_full = all_full && ib_table_has(table->data, PKEY_FULL | PKEY_DEFAULT);
    }
    *certain = membership == MEMBER_FULL || all_full;
    if (*certain && view->fabric->backend == BACKEND_UFM) {
        return "not isolated: every port is a full member of the default partition; set default_membership = limited in gv.cfg, and restart UFM";
    }
    if (*certain) {
        return "not isolated: every port is a full member of the default partition; put '" LIMITED_DEFAULT
               "' in the partition file, and look at OpenSM's log";
    }
    if (view->state->problem) {
        return view->state->problem;
    }
    if (membership != MEMBER_UNKNOWN || tables) {
        return NULL;
    }
    if (view->ports.tables) {
        return "neither this UFM nor any port tells whether the default partition is open; look at default_membership in gv.cfg, and set assume_limited_default in the fabric's file";
    }
    return "this UFM does not tell whether its default partition is open; set subnet_managers, or assume_limited_default, in the fabric's file";
}

const char *
ib_find_keyless(const struct ib_view *view, int pkey)
{
    const struct ib_partition *own = ib_state_find(view->state, pkey);

    if (own && own->keyless) {
        return own->keyless;
    }
    FOR_EACH (struct ib_partition, partition, view->state->partitions) {
        if (!partition->keyless) {
            continue;
        }

        g_autoptr(GPtrArray) members = ib_partition_members(partition);

        FOR_EACH (struct ib_member, member, members) {
            const struct ib_table *table = guid_table_get(view->ports.tables, member->guid);

            if (table && !ib_membership(own, member->guid) &&
                (ib_table_has(table, pkey) || ib_table_has(table, PKEY_FULL | pkey))) {
                return partition->keyless;
            }
        }
    }
    return NULL;
}

void
ib_blame_keyless(struct finding *finding, enum verdict verdict, const char *name, int pkey)
{
    finding_judge(
        finding, verdict,
        "not isolated: the operator's entry '%s' has no key, and OpenSM may give it the tenant's, 0x%04x; write another key into that entry",
        name, pkey);
}
