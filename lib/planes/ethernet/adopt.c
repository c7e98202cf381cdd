/* Turning the VRFs that an operator made into tenants. */
#include "one/objects.h"
#include "one/tenants.h"
#include "planes/ethernet/evidence.h"
#include "planes/ethernet/networks.h"
#include "planes/ethernet/steps.h"
#include "util/each.h"
#include "util/text.h"

#define UPDATE_BY_MERGING 1

struct vrf_planner {
    const GPtrArray *tenants;
    GHashTable *user_names;
    const struct attribution *attribution;
    GHashTable *names_taken;
};

static bool
is_attributed(const struct vrf_planner *planner, const struct evidence *evidence)
{
    return planner->attribution->vrf &&
           g_ptr_array_find_with_equal_func(evidence->vrfs, planner->attribution->vrf, g_str_equal,
                                            NULL);
}

static char *
name_users(const struct vrf_planner *planner, const struct evidence *evidence)
{
    g_autoptr(GList) ids = g_hash_table_get_keys(evidence->users);
    GString *names = g_string_new(NULL);

    for (const GList *id = ids; id; id = id->next) {
        const char *name = g_hash_table_lookup(planner->user_names, id->data);

        text_append_item(names, ", ", name ? name : "a deleted user");
    }
    return g_string_free(names, !names->len);
}

static int
only_user(const struct evidence *evidence)
{
    g_autoptr(GList) ids = g_hash_table_get_keys(evidence->users);

    return ids && !ids->next ? GPOINTER_TO_INT(ids->data) : -1;
}

/* The VRF's name, unless another tenant has it. */
static char *
choose_name(const struct vrf_planner *planner, const struct evidence *evidence)
{
    const char *vrf = evidence->vrfs->len ? evidence->vrfs->pdata[0] : NULL;
    char *name = NULL;

    if (!vrf) {
        name = g_strdup_printf("spx%d", evidence->vni);
    } else if (g_hash_table_contains(planner->names_taken, vrf)) {
        name = g_strdup_printf("%s-%d", vrf, evidence->vni);
    } else {
        name = g_strdup(vrf);
    }
    g_hash_table_add(planner->names_taken, name);
    return name;
}

static bool
has_all_vrfs(const struct tenant *tenant, const struct evidence *evidence)
{
    FOR_EACH (char, vrf, evidence->vrfs) {
        if (!tenant_has_vrf(tenant, vrf)) {
            return false;
        }
    }
    return true;
}

static bool
is_used_only_by(const struct evidence *evidence, const struct tenant *tenant)
{
    FOR_EACH_VALUE (struct possession, vm, evidence->vms) {
        if (tenant->gid >= 0 && vm->gid != tenant->gid) {
            return false;
        }
    }
    return tenant->uid < 0 || !g_hash_table_size(evidence->users) ||
           only_user(evidence) == tenant->uid;
}

/* The oldest that is the owner's or the operator's, since anyone can type its VNI; or -1. */
static int
choose_vnet(const struct evidence *evidence, int uid, int gid)
{
    int id = -1;

    FOR_EACH_VALUE (struct possession, vnet, evidence->vnets) {
        bool owners = uid >= 0 ? vnet->uid == uid : vnet->gid == gid;

        if ((owners || vnet->uid == ONEADMIN_UID) && (id < 0 || vnet->id < id)) {
            id = vnet->id;
        }
    }
    return id;
}

/* Why it is left, or NULL. */
static const char *
find_doubt(const struct vrf_planner *planner, const struct evidence *evidence,
           const struct tenant *tenant)
{
    guint users = g_hash_table_size(evidence->users);

    if (evidence->obstacle || is_attributed(planner, evidence)) {
        return evidence->obstacle;
    }
    if (evidence->unread) {
        return evidence->unread;
    }
    if (tenant && !is_used_only_by(evidence, tenant)) {
        return "others than its tenant use it; if that is right, name it with --vrf";
    }
    if (!tenant && !users) {
        return "no user's vNet or VM points to it; if it is a tenant's, say whose with --vrf and --user or --group";
    }
    if (!tenant && users > 1) {
        return "several users point to it; say whose it is with --vrf and --user or --group";
    }
    if (!tenant && !evidence->in_use) {
        return "only a vNet points to it, and no VM runs on its ports; confirm it with --vrf and --user";
    }
    if (evidence->other_interfaces) {
        return "it has interfaces that are wired to no host, so it may be your own; confirm it with --vrf and --user or --group";
    }
    return NULL;
}

static void
find_owner(const struct vrf_planner *planner, const struct evidence *evidence,
           const struct tenant *tenant, int *uid, int *gid)
{
    if (tenant) {
        *uid = tenant->uid;
        *gid = tenant->gid;
    } else if (is_attributed(planner, evidence)) {
        *uid = planner->attribution->uid;
        *gid = planner->attribution->gid;
    } else {
        *uid = only_user(evidence);
        *gid = -1;
    }
}

static char *
name_owner(const struct vrf_planner *planner, const struct evidence *evidence, int uid, int gid)
{
    if (gid >= 0) {
        return g_strdup_printf("group %d", gid);
    }
    if (uid >= 0) {
        return g_strdup(g_hash_table_lookup(planner->user_names, GINT_TO_POINTER(uid)));
    }
    return name_users(planner, evidence);
}

static json_t *
make_detail(const struct evidence *evidence, const char *doubt)
{
    if (doubt || !evidence->other_interfaces) {
        return json_text(doubt);
    }
    return json_sprintf("%d interface(s) in it are wired to no host; verify will call them leaks",
                        evidence->other_interfaces);
}

static json_t *
plan_one(const struct vrf_planner *planner, const struct evidence *evidence)
{
    const struct tenant *tenant = tenants_find_vni(planner->tenants, evidence->vni);
    bool done = tenant && has_all_vrfs(tenant, evidence);
    const char *doubt = done ? NULL : find_doubt(planner, evidence, tenant);
    const char *action = done ? "keep" : "adopt";
    const char *name = tenant ? tenant->name : NULL;
    g_autoptr(GString) vrfs = g_string_new(NULL);
    int uid = -1;
    int gid = -1;

    find_owner(planner, evidence, tenant, &uid, &gid);
    if (!doubt && uid < 0 && gid < 0) {
        doubt = "say whose it is with --user or --group";
    }
    if (doubt) {
        action = "leave";
    } else if (!tenant) {
        name = choose_name(planner, evidence);
    }
    FOR_EACH (char, vrf, evidence->vrfs) {
        text_append_item(vrfs, " ", vrf);
    }

    g_autofree char *owner = name_owner(planner, evidence, uid, gid);

    return json_pack("{s:s, s:o, s:i, s:o, s:o, s:o, s:o, s:o, s:i, s:o}", "action", action,
                     "tenant", json_text(name), "vni", evidence->vni, "vrfs", json_text(vrfs->str),
                     "user", json_id(uid), "group", json_id(gid), "owner", json_text(owner), "vnet",
                     json_id(choose_vnet(evidence, uid, gid)), "ports", evidence->wired_ports,
                     "detail", make_detail(evidence, doubt));
}

static json_t *
plan(const struct adoption *adoption, const struct attribution *attribution, GError **error)
{
    g_autoptr(GPtrArray) all = evidence_gather(adoption->settings, adoption->one, error);

    if (!all) {
        return NULL;
    }

    g_autoptr(GPtrArray) tenants = one_read_tenants(adoption->one, error);

    if (!tenants) {
        return NULL;
    }

    g_autoptr(GHashTable) user_names = one_read_names(adoption->one, ONE_USER, error);
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct vrf_planner planner = {tenants, user_names, attribution, taken};
    g_autoptr(json_t) rows = json_array();

    if (!user_names) {
        return NULL;
    }
    FOR_EACH (struct tenant, tenant, tenants) {
        g_hash_table_add(taken, g_strdup(tenant->name));
    }
    FOR_EACH (struct evidence, evidence, all) {
        if (!attribution->vrf || is_attributed(&planner, evidence)) {
            json_array_append_new(rows, plan_one(&planner, evidence));
        }
    }
    if (attribution->vrf && json_array_size(rows) != 1) {
        error_set(error, ERROR_USAGE,
                  "VRF '%s' has %s on the wired leaves; see 'onefabric adopt --dry-run'",
                  attribution->vrf, json_array_size(rows) ? "different VNIs" : "no VNI, or is not");
        return NULL;
    }
    return g_steal_pointer(&rows);
}

/* Adds the tenant's VRFs to those that its document has. */
static bool
add_vrfs(struct one *one, const struct tenant *tenant, GError **error)
{
    g_autoptr(GPtrArray) tenants = one_read_tenants(one, error);

    if (!tenants) {
        return false;
    }

    g_auto(GStrv) stored = tenant_vrfs(tenants_find_vni(tenants, tenant_vni(tenant)));
    g_auto(GStrv) added = tenant_vrfs(tenant);
    g_autoptr(GString) names = g_string_new(NULL);

    for (char **name = added; *name; name++) {
        text_append_item(names, " ", *name);
    }
    for (char **name = stored; *name; name++) {
        if (!tenant_has_vrf(tenant, *name)) {
            text_append_item(names, " ", *name);
        }
    }

    g_autofree char *attribute = g_strdup_printf("ONEFABRIC_VRFS=\"%s\"", names->str);
    g_autofree char *reply = one_call(one, error, "one.document.update", "isi", tenant->id,
                                      attribute, UPDATE_BY_MERGING);

    return reply != NULL;
}

static bool
apply(const struct adoption *adoption, const json_t *row, GError **error)
{
    struct tenant tenant = {.name = (char *)json_text_at(row, "tenant"),
                            .uid = json_int_at(row, "user", -1),
                            .gid = json_int_at(row, "group", -1),
                            .vnet_id = json_int_at(row, "vnet", -1)};
    bool created = false;

    tenant_set_selector(&tenant, json_int_at(row, "vni", 0));
    tenant_set_vrfs(&tenant, json_text_at(row, "vrfs"));
    if (!adoption->store(adoption->one, &tenant, &created, error)) {
        return false;
    }
    if (created) {
        return true;
    }
    return add_vrfs(adoption->one, &tenant, error);
}

static bool
is_named(const struct attribution *attribution)
{
    return attribution->vrf != NULL;
}

static char *
describe(const json_t *row)
{
    return g_strdup_printf("VNI %d and VRF %s for %s", json_int_at(row, "vni", 0),
                           json_text_at(row, "vrfs"), json_text_at(row, "owner"));
}

const struct adopter ethernet_adopter = {
    .key = "vni",
    .is_named = is_named,
    .columns = (const char *const[]){"action", "tenant", "vni", "vrfs", "owner", "vnet", "ports",
                                     "detail", NULL},
    .plan = plan,
    .apply = apply,
    .describe = describe,
};
