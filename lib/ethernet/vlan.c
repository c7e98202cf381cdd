#include "ethernet/vlan.h"

#include "ethernet/vrf.h"
#include "util/each.h"
#include "util/text.h"

static void
add_numbers(GHashTable *set, const json_t *object)
{
    const char *key = NULL;
    json_t *value = NULL;
    int number = 0;

    json_object_foreach ((json_t *)object, key, value) {
        g_autoptr(GPtrArray) names = tree_expand_key(key);

        FOR_EACH (char, name, names) {
            if (text_to_int(name, 1, VNI_MAX, &number)) {
                g_hash_table_add(set, GINT_TO_POINTER(number));
            }
        }
    }
}

static bool
has(GHashTable *set, int number)
{
    return g_hash_table_contains(set, GINT_TO_POINTER(number));
}

GHashTable *
vlan_ids_of(const json_t *interface)
{
    GHashTable *ids = g_hash_table_new(NULL, NULL);
    int access = json_int_at(interface, VLAN_BRIDGE "/access", 0);

    if (access) {
        g_hash_table_add(ids, GINT_TO_POINTER(access));
    } else {
        add_numbers(ids, json_at(interface, VLAN_BRIDGE "/vlan"));
    }
    return ids;
}

void
vlan_collect_numbers(const struct tree *tree, GHashTable *vlans, GHashTable *vnis)
{
    const char *name = NULL;
    const char *id = NULL;
    json_t *value = NULL;
    json_t *vlan = NULL;

    json_object_foreach (json_at(tree->root, "bridge/domain"), name, value) {
        add_numbers(vlans, json_at(value, "vlan"));
        json_object_foreach (json_at(value, "vlan"), id, vlan) {
            add_numbers(vnis, json_at(vlan, "vni"));
        }
    }
    json_object_foreach (json_at(tree->root, "vrf"), name, value) {
        add_numbers(vnis, json_at(value, "evpn/vni"));
    }
}

static bool
is_defined(const struct tree *tree, const struct tenant *tenant)
{
    g_autofree char *path =
        g_strdup_printf(VLAN_BRIDGE "/vlan/%d/vni/%d", tenant->vlan, tenant->l2vni);

    return json_at(tree->root, path) != NULL;
}

const struct tenant *
vlan_tenant(const struct tree *tree, int vlan)
{
    FOR_EACH (struct tenant, tenant, tree->tenants) {
        if (tenant->vlan == vlan) {
            return is_defined(tree, tenant) ? tenant : NULL;
        }
    }
    return NULL;
}

/* A hypervisor's trunk serves every tenant, unless the host is one's alone. */
static GPtrArray *
wanted_tenants(const struct port *port)
{
    const struct want *want = port->want;
    GPtrArray *tenants = g_ptr_array_new();

    FOR_EACH (struct tenant, tenant, port->target->snapshot->tenants) {
        if (want->intent == INTENT_ATTACH && tenant->vlan && tenant_is_served(tenant) &&
            (want->network ? want->network == tenant : want->wire->role == ROLE_TRUNK)) {
            g_ptr_array_add(tenants, tenant);
        }
    }
    return tenants;
}

/* The operator's VLANs on a trunk stay. */
static GHashTable *
wanted_ids(const struct tree *tree, const struct port *port, const GPtrArray *tenants)
{
    g_autoptr(GHashTable) found = vlan_ids_of(tree_interface(tree, port->want->wire->port));
    g_autoptr(GList) list = g_hash_table_get_keys(found);
    GHashTable *ids = g_hash_table_new(NULL, NULL);

    for (const GList *id = list; id; id = id->next) {
        if (!vlan_tenant(tree, GPOINTER_TO_INT(id->data))) {
            g_hash_table_add(ids, id->data);
        }
    }
    FOR_EACH (struct tenant, tenant, tenants) {
        g_hash_table_add(ids, GINT_TO_POINTER(tenant->vlan));
    }
    return ids;
}

static char *
describe(bool access, GHashTable *ids, bool up)
{
    GString *text = g_string_new(access ? "access" : "trunk");

    for (int vlan = 1; vlan <= VLAN_MAX; vlan++) {
        if (has(ids, vlan)) {
            g_string_append_printf(text, " %d", vlan);
        }
    }
    g_string_append_printf(text, "%s %s", g_hash_table_size(ids) ? "" : " of all VLANs",
                           up ? "up" : "down");
    return g_string_free(text, FALSE);
}

static bool
is_unrestricted(const json_t *interface)
{
    g_autoptr(GHashTable) ids = vlan_ids_of(interface);

    return json_at(interface, VLAN_BRIDGE) && !g_hash_table_size(ids);
}

/* A bridge port without a list has every VLAN, a tenant's too as soon as it is made. */
static const char *
find_unrestricted_port(const struct tree *tree, const char *except)
{
    const char *name = NULL;
    json_t *interface = NULL;

    json_object_foreach (json_at(tree->root, "interface"), name, interface) {
        if (is_unrestricted(interface) && g_strcmp0(name, except) != 0 &&
            !g_str_equal(name, "peerlink")) {
            return name;
        }
    }
    return NULL;
}

static bool
check_leaf(const struct tree *tree, const struct wire *wire, const GPtrArray *tenants,
           GError **error)
{
    g_autoptr(GHashTable) vlans = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) vnis = g_hash_table_new(NULL, NULL);
    const char *open = find_unrestricted_port(tree, wire->port);

    vlan_collect_numbers(tree, vlans, vnis);
    FOR_EACH (struct tenant, tenant, tenants) {
        if (!is_defined(tree, tenant) && (has(vlans, tenant->vlan) || has(vnis, tenant->l2vni))) {
            return fail(error, ERROR_FAILED,
                        "the operator uses VLAN %d or VNI %d of tenant %s on this leaf; free it",
                        tenant->vlan, tenant->l2vni, tenant->name);
        }
    }
    return !tenants->len ||
           (vrf_check_underlay(tree, error) &&
            (!open ||
             fail(
                 error, ERROR_FAILED,
                 "the bridge port %.40s has no VLAN list, so it would carry every tenant's VLAN; give it one",
                 open)));
}

/* What shows that the port is not ours to change, or NULL. */
static char *
foreign_use(const struct tree *tree, const struct port *port, GHashTable *found)
{
    const json_t *interface = tree_interface(tree, port->want->wire->port);
    bool is_trunk = port->want->wire->role == ROLE_TRUNK;
    g_autoptr(GHashTable) theirs = wanted_ids(tree, port, NULL);

    if (json_object_size(json_at(interface, "bridge/domain")) >
        (json_at(interface, VLAN_BRIDGE) != NULL)) {
        return g_strdup("is in another bridge than br_default");
    }
    if (g_hash_table_size(theirs) && (!is_trunk || json_at(interface, VLAN_BRIDGE "/access"))) {
        return g_strdup("is in a VLAN of the operator's");
    }
    if (is_trunk && json_at(interface, VLAN_BRIDGE) && !g_hash_table_size(found) &&
        !port->target->snapshot->host->bare_metal) {
        return g_strdup("carries all VLANs, and the host may need some; give it the list of yours");
    }
    return port_routed_use(tree, port->want->wire);
}

static bool
has_unwanted_tenant(const struct tree *tree, GHashTable *found, const GPtrArray *wanted,
                    struct finding *finding)
{
    bool any = false;

    FOR_EACH (struct tenant, tenant, tree->tenants) {
        if (tenant->vlan && has(found, tenant->vlan) && is_defined(tree, tenant)) {
            bool unwanted = !g_ptr_array_find((GPtrArray *)wanted, tenant, NULL);

            finding_found_in(finding, !any ? tenant : NULL);
            any |= unwanted;
        }
    }
    return any;
}

void
vlan_judge(const struct port *port, const struct tree *tree, struct finding *finding)
{
    const struct want *want = port->want;
    const json_t *interface = tree_interface(tree, want->wire->port);
    bool up = interface && !json_at(interface, "link/state/down");
    g_autoptr(GPtrArray) tenants = wanted_tenants(port);
    g_autoptr(GHashTable) found = vlan_ids_of(interface);
    g_autoptr(GHashTable) wanted = wanted_ids(tree, port, tenants);
    g_autofree char *use = foreign_use(tree, port, found);
    g_autoptr(GError) obstacle = NULL;
    bool leaks =
        (has_unwanted_tenant(tree, found, tenants, finding) || is_unrestricted(interface)) && up;
    bool all_defined = true;

    if (json_at(interface, VLAN_BRIDGE)) {
        g_free(finding->found);
        finding->found = describe(json_at(interface, VLAN_BRIDGE "/access") != NULL, found, up);
    } else {
        leaks = up && !g_str_equal(tree_vrf_of(tree, interface), PARKING_VRF);
    }
    if (want->intent == INTENT_LEAVE) {
        return;
    }
    FOR_EACH (struct tenant, tenant, tenants) {
        all_defined = all_defined && is_defined(tree, tenant);
    }
    finding->wanted = g_hash_table_size(wanted)
                          ? describe(want->wire->role == ROLE_ACCESS, wanted, true)
                          : g_strdup("parked");
    if (use) {
        finding_judge(finding,
                      is_unrestricted(interface) && up ? VERDICT_LEAK
                      : tenants->len                   ? VERDICT_REFUSED
                                                       : VERDICT_FOREIGN,
                      "the port %s; correct that, or the wiring", use);
    } else if (!port->live) {
        finding_judge(finding, VERDICT_MISSING, NO_SUCH_PORT);
    } else if (!check_leaf(tree, want->wire, tenants, &obstacle)) {
        finding_judge(finding, leaks || (all_defined && up) ? VERDICT_LEAK : VERDICT_REFUSED, "%s",
                      obstacle->message);
    } else if (!g_str_equal(finding->found, finding->wanted) || !all_defined) {
        finding->verdict = leaks ? VERDICT_LEAK : tenants->len ? VERDICT_MISSING : VERDICT_DRIFT;
        finding->outcome = OUTCOME_PLANNED;
    } else {
        port_judge_live(port, tree, g_hash_table_size(wanted) > 0, finding);
    }
}

bool
vlan_add_port(struct patch *patch, const struct tree *tree, const struct port *port)
{
    const char *name = port->want->wire->port;
    const json_t *interface = tree_interface(tree, name);
    g_autoptr(GPtrArray) tenants = wanted_tenants(port);
    g_autoptr(GHashTable) ids = wanted_ids(tree, port, tenants);
    g_autoptr(GList) list = g_hash_table_get_keys(ids);
    bool access = port->want->wire->role == ROLE_ACCESS;

    /* It leaves the bridge altogether, since without a list it would have every VLAN. */
    const char *stale[] = {list ? VLAN_BRIDGE "/access" : "bridge",
                           list ? VLAN_BRIDGE "/vlan" : "bridge",
                           list && access ? VLAN_BRIDGE "/untagged" : NULL,
                           list ? tree->schema->port_vrf : NULL, list ? "link/state" : NULL};

    for (size_t i = 0; i < G_N_ELEMENTS(stale); i++) {
        if (stale[i] && json_at(interface, stale[i])) {
            patch_put_for_port(patch->nulls, name, stale[i], json_null());
        }
    }
    for (const GList *id = list; id; id = id->next) {
        g_autofree char *path = g_strdup_printf(VLAN_BRIDGE "/vlan/%d", GPOINTER_TO_INT(id->data));

        patch_put_for_port(patch->values, name, access ? VLAN_BRIDGE "/access" : path,
                           access ? json_integer(GPOINTER_TO_INT(id->data)) : json_object());
        patch_put_for_port(patch->values, name, "link/state", json_pack("{s:{}}", "up"));
    }
    FOR_EACH (struct tenant, tenant, tenants) {
        g_autofree char *path =
            g_strdup_printf(VLAN_BRIDGE "/vlan/%d/vni/%d", tenant->vlan, tenant->l2vni);

        if (!is_defined(tree, tenant)) {
            json_put(patch->values, path, json_object());
        }
    }
    return list != NULL;
}

static bool
is_changing(const GPtrArray *changing, const char *name)
{
    FOR_EACH (struct port, port, changing) {
        if (g_str_equal(port->want->wire->port, name)) {
            return true;
        }
    }
    return false;
}

void
vlan_drop_unused(struct patch *patch, const struct tree *tree, const GPtrArray *changing)
{
    g_autoptr(GHashTable) used = g_hash_table_new(NULL, NULL);
    const char *name = NULL;
    json_t *interface = NULL;

    for (int planned = 0; planned < 2; planned++) {
        json_object_foreach (json_at(planned ? patch->values : tree->root, "interface"), name,
                             interface) {
            if (planned || !is_changing(changing, name)) {
                add_numbers(used, json_at(interface, VLAN_BRIDGE "/vlan"));
                g_hash_table_add(used,
                                 GINT_TO_POINTER(json_int_at(interface, VLAN_BRIDGE "/access", 0)));
                /* The operator's gateway in it. */
                g_hash_table_add(used, GINT_TO_POINTER(json_int_at(interface, "vlan", 0)));
            }
        }
    }
    FOR_EACH (struct tenant, tenant, tree->tenants) {
        g_autofree char *path = g_strdup_printf(VLAN_BRIDGE "/vlan/%d", tenant->vlan);

        if (tenant->vlan && is_defined(tree, tenant) && !has(used, tenant->vlan)) {
            json_put(patch->nulls, path, json_null());
        }
    }
}
