#include "tenant/numbers.h"

#include "one/objects.h"
#include "one/tenants.h"
#include "planes/ethernet/visit.h"
#include "planes/ethernet/vlan.h"
#include "planes/infiniband/link.h"
#include "util/each.h"
#include "util/text.h"

struct numbers {
    GHashTable *vnis;
    GHashTable *pkeys;
    GHashTable *vlans;
};
typedef struct numbers numbers_t;

static struct numbers
numbers_new(void)
{
    return (struct numbers){g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL),
                            g_hash_table_new(NULL, NULL)};
}

static void
numbers_clear(struct numbers *numbers)
{
    g_hash_table_unref(numbers->vnis);
    g_hash_table_unref(numbers->pkeys);
    g_hash_table_unref(numbers->vlans);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(numbers_t, numbers_clear)

bool
numbers_parse_planes(const char *text, unsigned *planes, GError **error)
{
    g_auto(GStrv) words = text_split_list(text);

    *planes = 0;
    for (char **word = words; *word; word++) {
        unsigned plane = text_matches("(?i)east-west|ew", *word)     ? PLANE_EAST_WEST
                         : text_matches("(?i)infiniband|ib", *word)  ? PLANE_INFINIBAND
                         : text_matches("(?i)north-south|ns", *word) ? PLANE_NORTH_SOUTH
                                                                     : 0;

        *planes = plane ? *planes | plane : 0;
        if (!plane) {
            break;
        }
    }
    return *planes || fail(error, ERROR_USAGE,
                           "'%s' is not a list of east-west, infiniband and north-south", text);
}

unsigned
numbers_site_planes(const struct settings *settings, const GPtrArray *hosts)
{
    unsigned planes = *settings->vlan_pool ? PLANE_NORTH_SOUTH : 0;

    FOR_EACH (struct fabric, fabric, settings->fabrics) {
        planes |= fabric->enabled || fabric->problem ? PLANE_INFINIBAND : 0;
    }
    FOR_EACH (struct host, host, hosts) {
        FOR_EACH (struct wire, wire, host->wires) {
            planes |= wire->role == ROLE_EAST_WEST ? PLANE_EAST_WEST : 0;
        }
    }
    return planes ? planes : PLANE_EAST_WEST;
}

static int
read_bound(const char *text)
{
    text += strspn(text, " ");
    return (int)g_ascii_strtoll(text, NULL, g_ascii_strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
}

struct range
numbers_range(const char *pool, int max)
{
    return (struct range){MAX(1, read_bound(pool)),
                          *pool ? MIN(max, read_bound(strchr(pool, '-') + 1)) : 0};
}

int
numbers_choose(const char *pool, int max, GHashTable *used, GHashTable *freed)
{
    struct range range = numbers_range(pool, max);
    int best = 0;
    int best_rank = G_MAXINT;

    for (int number = range.first; number <= range.last && best_rank; number++) {
        int rank = GPOINTER_TO_INT(g_hash_table_lookup(freed, GINT_TO_POINTER(number)));

        if (rank < best_rank && !g_hash_table_contains(used, GINT_TO_POINTER(number))) {
            best = number;
            best_rank = rank;
        }
    }
    return best;
}

static void
add_tenants(struct numbers *numbers, const GPtrArray *tenants)
{
    FOR_EACH (struct tenant, tenant, tenants) {
        void *rank = GINT_TO_POINTER(tenant->id + 1);

        g_hash_table_insert(numbers->vnis, GINT_TO_POINTER(tenant->vni), rank);
        g_hash_table_insert(numbers->vnis, GINT_TO_POINTER(tenant->l2vni), rank);
        g_hash_table_insert(numbers->pkeys, GINT_TO_POINTER(tenant->pkey), rank);
        g_hash_table_insert(numbers->vlans, GINT_TO_POINTER(tenant->vlan), rank);
    }
}

static bool
add_opennebula(struct numbers *used, struct numbers *freed, struct one *one, GError **error)
{
    g_autoptr(GPtrArray) tenants = one_read_tenants(one, error);
    g_autoptr(GPtrArray) deleted = tenants ? one_read_deleted_tenants(one, error) : NULL;
    g_autoptr(GPtrArray) vnets = deleted ? one_read_vnets(one, error) : NULL;

    add_tenants(used, tenants);
    add_tenants(freed, deleted);
    FOR_EACH (struct vnet, vnet, vnets) {
        int vni = 0;

        /* Another user's is passed over, or she could stop all allocation; it has no usable bridge.
         */
        if (vnet->unreadable && vnet->vlan < 0 && vnet->uid <= ONEADMIN_UID) {
            return fail(error, ERROR_UNKNOWN, "cannot tell which numbers are free: %s",
                        vnet->unreadable);
        }
        if (vnet_vni(vnet, &vni, NULL)) {
            g_hash_table_add(used->vnis, GINT_TO_POINTER(vni));
        }
        /* For the vxlan driver, VLAN_ID is a VNI. */
        g_hash_table_add(used->vnis, GINT_TO_POINTER(vnet->vlan));
        g_hash_table_add(used->vlans, GINT_TO_POINTER(vnet->vlan));
    }
    return vnets != NULL;
}

static bool
add_leaves(struct numbers *used, const struct settings *settings, const GPtrArray *hosts,
           GError **error)
{
    g_autoptr(GPtrArray) leaves = hosts_leaves(hosts);
    g_autoptr(GPtrArray) trees = visit_trees(settings, leaves, error);

    FOR_EACH (struct tree, tree, trees) {
        vlan_collect_numbers(tree, used->vlans, used->vnis);
    }
    return trees != NULL;
}

/* The ports of a keyless entry are the operator's, whichever key it has. */
static bool
has_members(const struct ib_partition *partition)
{
    g_autoptr(GPtrArray) members = ib_partition_members(partition);

    FOR_EACH (struct ib_member, member, members) {
        if (!partition->keyless || !member->pinned) {
            return true;
        }
    }
    return false;
}

static void
add_pkey(struct numbers *used, int pkey, bool with_members)
{
    void *key = GINT_TO_POINTER(pkey);

    g_hash_table_insert(used->pkeys, key,
                        GINT_TO_POINTER(with_members || g_hash_table_lookup(used->pkeys, key)));
}

/* Each PKey's value is whether it has members. */
static bool
add_fabrics(struct numbers *used, const struct settings *settings, bool to_allocate, bool *later,
            GError **error)
{
    FOR_EACH (struct fabric, fabric, settings->fabrics) {
        g_autoptr(GError) cause = NULL;
        g_autoptr(ib_state_t) state = ib_read_once(settings, fabric, to_allocate, &cause);

        if (!state && (fabric->problem || (fabric->enabled && (fabric->strict_isolation ||
                                                               error_is(cause, ERROR_FAILED))))) {
            g_propagate_error(error, g_steal_pointer(&cause));
            return false;
        }
        *later |= !state;
        FOR_EACH (struct ib_partition, partition, state ? state->partitions : NULL) {
            add_pkey(used, partition->pkey, has_members(partition));
        }
        FOR_EACH_VALUE (int, pkey, state ? state->reserved : NULL) {
            add_pkey(used, *pkey, false);
        }

        g_autoptr(GArray) shared = fabric_shared_pkeys(fabric);

        FOR_EACH_VALUE (int, pkey, shared) {
            add_pkey(used, *pkey, false);
        }
    }
    return true;
}

static bool
take(int *number, const char *key, const char *pool, int max, GHashTable *used, GHashTable *freed,
     GError **error)
{
    *number = numbers_choose(pool, max, used, freed);
    g_hash_table_add(used, GINT_TO_POINTER(*number));
    return *number ||
           fail(error, ERROR_FAILED, "%s (%s) has no free number; %s it in onefabric.conf", key,
                *pool ? pool : "empty", *pool ? "widen" : "set");
}

bool
numbers_allocate(const struct settings *settings, struct one *one, const GPtrArray *hosts,
                 struct tenant *tenant, unsigned planes, GError **error)
{
    g_auto(numbers_t) used = numbers_new();
    g_auto(numbers_t) freed = numbers_new();
    bool vni = planes & PLANE_EAST_WEST && !tenant->vni;
    bool pkey = planes & PLANE_INFINIBAND && tenant->pkey <= 0;
    bool vlan = planes & PLANE_NORTH_SOUTH && !tenant->vlan;
    bool later = false;

    if (pkey && !settings->fabrics->len) {
        return fail(error, ERROR_FAILED,
                    "there is no InfiniBand fabric; describe one in /etc/one/onefabric/fabrics");
    }
    if (((vni || pkey || vlan) && !add_opennebula(&used, &freed, one, error)) ||
        ((vni || vlan) && !add_leaves(&used, settings, hosts, error)) ||
        (pkey && !add_fabrics(&used, settings, true, &later, error))) {
        return false;
    }
    tenant->pkey = later ? PKEY_PENDING : tenant->pkey;
    return (!vni || take(&tenant->vni, "vni_pool", settings->vni_pool, VNI_MAX, used.vnis,
                         freed.vnis, error)) &&
           (!pkey || later ||
            take(&tenant->pkey, "pkey_pool", settings->pkey_pool, PKEY_DEFAULT - 1, used.pkeys,
                 freed.pkeys, error)) &&
           (!vlan || (take(&tenant->vlan, "vlan_pool", settings->vlan_pool, VLAN_MAX, used.vlans,
                           freed.vlans, error) &&
                      take(&tenant->l2vni, "l2vni_pool", settings->l2vni_pool, VNI_MAX, used.vnis,
                           freed.vnis, error)));
}

bool
numbers_check_gone(const struct settings *settings, const GPtrArray *hosts,
                   const struct tenant *tenant, bool *later, GError **error)
{
    g_auto(numbers_t) used = numbers_new();

    if (((tenant->vni || tenant->vlan) && !add_leaves(&used, settings, hosts, error)) ||
        (tenant->pkey > 0 && !add_fabrics(&used, settings, false, later, error))) {
        return false;
    }

    /* An adopted VRF is the operator's to remove, and keeps its VNI out of the pool until then. */
    const char *left =
        tenant->vni && !tenant->vrfs &&
                g_hash_table_contains(used.vnis, GINT_TO_POINTER(tenant->vni))
            ? "VRF is still on a leaf"
        : tenant->vlan && g_hash_table_contains(used.vnis, GINT_TO_POINTER(tenant->l2vni))
            ? "VLAN is still on a leaf"
        : g_hash_table_lookup(used.pkeys, GINT_TO_POINTER(tenant->pkey)) ? "PKey still has members"
                                                                         : NULL;

    return !left ||
           fail(error, ERROR_FAILED, "its %s; 'onefabric verify' shows what uses it", left);
}
