#include "planes/ethernet/vlan.h"

#include "planes/ethernet/vrf.h"
#include "util/each.h"

static bool
has(GHashTable *set, int number)
{
    return g_hash_table_contains(set, GINT_TO_POINTER(number));
}

static void
add(GHashTable *set, int number)
{
    if (number) {
        g_hash_table_add(set, GINT_TO_POINTER(number));
    }
}

void
vlan_collect_numbers(const struct tree *tree, GHashTable *vlans, GHashTable *vnis)
{
    const char *name = NULL;
    const char *id = NULL;
    json_t *value = NULL;
    json_t *vlan = NULL;

    json_object_foreach (json_at(tree->root, "bridge/domain"), name, value) {
        add(vlans, bridge_vlan_at(value, "untagged"));
        bridge_add_numbers(vlans, json_at(value, "vlan"));
        json_object_foreach (json_at(value, "vlan"), id, vlan) {
            bridge_add_numbers(vnis, json_at(vlan, "vni"));
        }
    }
    json_object_foreach (json_at(tree->root, "interface"), name, value) {
        g_auto(bridge_port_t) port = bridge_port_read(tree, value);

        add(vlans, port.untagged);
    }
    json_object_foreach (json_at(tree->root, "vrf"), name, value) {
        bridge_add_numbers(vnis, json_at(value, "evpn/vni"));
    }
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

/* Whether the leaf has an address in the VLAN, or stretches it to others. */
static bool
leads_on(const struct tree *tree, int vlan)
{
    g_autofree char *vni = g_strdup_printf(VLAN_BRIDGE "/vlan/%d/vni", vlan);
    const char *name = NULL;
    json_t *interface = NULL;

    json_object_foreach (json_at(tree->root, "interface"), name, interface) {
        if (bridge_gateway_vlan(name, interface) == vlan) {
            return true;
        }
    }
    return json_object_size(json_at(tree->root, vni)) > 0;
}

/* An untagged VLAN that nobody chose joins all trunks.  But a hypervisor is the operator's, and may
 * have its own address there if the operator has given it VLANs, or has put that one to use. */
static bool
keeps_untagged(const struct tree *tree, const struct port *port, const struct bridge_port *found,
               GHashTable *operators_vlans)
{
    if (!found->untagged || port->want->wire->role != ROLE_TRUNK ||
        bridge_tenant(tree, found->untagged)) {
        return false;
    }
    if (found->own_untagged || has(operators_vlans, found->untagged)) {
        return true;
    }
    return !port->target->snapshot->host->bare_metal &&
           (g_hash_table_size(operators_vlans) || leads_on(tree, found->untagged));
}

/* The operator's VLANs on a trunk stay.  With an empty list it is to be parked. */
static struct bridge_port
wanted_port(const struct tree *tree, const struct port *port, const GPtrArray *tenants)
{
    g_auto(bridge_port_t) found =
        bridge_port_read(tree, tree_interface(tree, port->want->wire->port));
    g_autoptr(GList) list = g_hash_table_get_keys(found.listed);
    struct bridge_port wanted = {.member = true,
                                 .access = port->want->wire->role == ROLE_ACCESS,
                                 .listed = g_hash_table_new(NULL, NULL)};

    for (const GList *id = list; id; id = id->next) {
        if (!bridge_tenant(tree, GPOINTER_TO_INT(id->data))) {
            g_hash_table_add(wanted.listed, id->data);
        }
    }
    if (keeps_untagged(tree, port, &found, wanted.listed)) {
        wanted.untagged = found.untagged;
    }
    FOR_EACH (struct tenant, tenant, tenants) {
        add(wanted.listed, tenant->vlan);
    }
    if (!g_hash_table_size(wanted.listed)) {
        add(wanted.listed, wanted.untagged);
    }
    return wanted;
}

GPtrArray *
vlan_operators_segments(const struct tree *tree, const struct port *port)
{
    g_auto(bridge_port_t) kept = wanted_port(tree, port, NULL);
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);

    for (int vlan = 1; vlan <= VLAN_MAX; vlan++) {
        if (!bridge_port_carries(&kept, vlan)) {
            continue;
        }

        g_autofree char *path = g_strdup_printf(VLAN_BRIDGE "/vlan/%d/vni", vlan);
        const char *vni = json_object_iter_key(json_object_iter(json_at(tree->root, path)));

        g_ptr_array_add(names,
                        vni ? g_strdup_printf("VNI %.10s", vni)
                            : g_strdup_printf("VLAN %d on %s", vlan, port->want->wire->leaf));
    }
    return names;
}

/* A bridge port without a list has every VLAN, a tenant's too as soon as it is made. */
static const char *
find_unrestricted_port(const struct tree *tree, const char *except)
{
    const char *name = NULL;
    json_t *interface = NULL;

    json_object_foreach (json_at(tree->root, "interface"), name, interface) {
        g_auto(bridge_port_t) port = bridge_port_read(tree, interface);

        if (port.all && g_strcmp0(name, except) != 0 && !g_str_equal(name, "peerlink")) {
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
        if (!bridge_has_tenant(tree, tenant) &&
            (has(vlans, tenant->vlan) || has(vnis, tenant->l2vni))) {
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
foreign_use(const struct tree *tree, const struct port *port, const struct bridge_port *found)
{
    const json_t *interface = tree_interface(tree, port->want->wire->port);
    bool is_trunk = port->want->wire->role == ROLE_TRUNK;
    g_auto(bridge_port_t) theirs = wanted_port(tree, port, NULL);

    if (json_object_size(json_at(interface, "bridge/domain")) > (size_t)found->member) {
        return g_strdup("is in another bridge than br_default");
    }
    if (g_hash_table_size(theirs.listed) && (!is_trunk || found->access)) {
        return g_strdup("is in a VLAN of the operator's");
    }
    if (is_trunk && found->all && !port->target->snapshot->host->bare_metal) {
        return g_strdup("carries all VLANs, and the host may need some; give it the list of yours");
    }
    return port_routed_use(tree, port->want->wire);
}

static bool
has_unwanted_tenant(const struct tree *tree, const struct bridge_port *found,
                    const GPtrArray *wanted, struct finding *finding)
{
    g_autoptr(GPtrArray) carried = bridge_tenants_of(tree, found);
    bool any = false;

    FOR_EACH (struct tenant, tenant, carried) {
        finding_found_in(finding, !any ? tenant : NULL);
        any |= !g_ptr_array_find((GPtrArray *)wanted, tenant, NULL);
    }
    return any;
}

/* An apply can be recorded and not carried out, and the port's VRF does not show that. */
static void
judge_running_vlans(const struct port *port, const struct tree *tree, const struct bridge_port *set,
                    struct finding *finding)
{
    g_auto(bridge_port_t) live = bridge_port_read(tree, port->live);
    int untagged = live.own_untagged ? live.untagged : 0;

    if (!g_hash_table_size(live.listed)) {
        if (!finding->detail) {
            finding->detail =
                g_strdup("by its configuration; the leaf does not show which VLANs the port runs");
        }
        return;
    }
    for (int vlan = 1; vlan <= VLAN_MAX; vlan++) {
        if ((has(live.listed, vlan) || vlan == untagged) && !bridge_port_carries(set, vlan)) {
            finding_found_in(finding, bridge_tenant(tree, vlan));
            finding_judge(finding, VERDICT_LEAK,
                          NOT_RUNNING " (the port is in VLAN %d); look at its syslog", vlan);
            return;
        }
        if (has(set->listed, vlan) && !has(live.listed, vlan) && vlan != untagged &&
            finding_is_settled(finding)) {
            finding_judge(finding, VERDICT_MISSING,
                          NOT_RUNNING " (the port lacks VLAN %d); look at its syslog", vlan);
        }
    }
}

static enum verdict
verdict_of_difference(bool leaks, const GPtrArray *tenants)
{
    if (leaks) {
        return VERDICT_LEAK;
    }
    return tenants->len ? VERDICT_MISSING : VERDICT_DRIFT;
}

void
vlan_judge(const struct port *port, const struct tree *tree, struct finding *finding)
{
    const struct want *want = port->want;
    const json_t *interface = tree_interface(tree, want->wire->port);
    bool up = interface && !json_at(interface, "link/state/down");
    g_autoptr(GPtrArray) tenants = wanted_tenants(port);
    g_auto(bridge_port_t) found = bridge_port_read(tree, interface);
    g_auto(bridge_port_t) wanted = wanted_port(tree, port, tenants);
    g_autofree char *use = foreign_use(tree, port, &found);
    g_autoptr(GError) obstacle = NULL;
    bool in_wrong_vlan = (has_unwanted_tenant(tree, &found, tenants, finding) || found.all) && up;
    bool routed = !found.member && up && !g_str_equal(tree_vrf_of(tree, interface), PARKING_VRF);
    bool shares_untagged = up && found.untagged != wanted.untagged;
    bool leaks = in_wrong_vlan || routed || shares_untagged;
    bool attached = g_hash_table_size(wanted.listed) > 0;
    bool all_defined = true;

    if (found.member) {
        g_free(finding->found);
        finding->found = bridge_port_describe(&found, up);
    }
    if (want->intent == INTENT_LEAVE) {
        return;
    }
    FOR_EACH (struct tenant, tenant, tenants) {
        all_defined = all_defined && bridge_has_tenant(tree, tenant);
    }
    finding->wanted = attached ? bridge_port_describe(&wanted, true) : g_strdup("parked");
    if (use) {
        enum verdict verdict = tenants->len ? VERDICT_REFUSED : VERDICT_FOREIGN;
        bool in_tenants_vrf = routed && finding->found_network;

        if (in_wrong_vlan || in_tenants_vrf || (up && port_has_user(port))) {
            verdict = VERDICT_LEAK;
        }
        finding_judge(finding, verdict, "the port %s; correct that, or the wiring", use);
    } else if (!port->live) {
        finding_judge(finding, VERDICT_MISSING, NO_SUCH_PORT);
    } else if (!check_leaf(tree, want->wire, tenants, &obstacle)) {
        finding_judge(finding, leaks || (all_defined && up) ? VERDICT_LEAK : VERDICT_REFUSED, "%s",
                      obstacle->message);
    } else if (!g_str_equal(finding->found, finding->wanted) || !all_defined) {
        finding->verdict = verdict_of_difference(leaks, tenants);
        finding->outcome = OUTCOME_PLANNED;
        if (shares_untagged && !in_wrong_vlan) {
            finding_judge(finding, VERDICT_LEAK, "it shares the untagged VLAN %d with other trunks",
                          found.untagged);
            /* No tenant loses a port by this, so it is no reason for 'sync' to stop and ask. */
            finding->found_network = 0;
        }
    } else {
        port_judge_live(port, tree, attached, finding);
        if (attached) {
            judge_running_vlans(port, tree, &found, finding);
        }
    }
}

static void
unset(struct patch *patch, const struct tree *tree, const char *name, const char *path)
{
    if (json_at(tree_interface(tree, name), path)) {
        patch_put_for_port(patch->nulls, name, path, json_null());
    }
}

bool
vlan_add_port(struct patch *patch, const struct tree *tree, const struct port *port)
{
    const char *name = port->want->wire->port;
    g_autoptr(GPtrArray) tenants = wanted_tenants(port);
    g_auto(bridge_port_t) wanted = wanted_port(tree, port, tenants);
    g_autoptr(GList) list = g_hash_table_get_keys(wanted.listed);

    /* It leaves the bridge altogether, since without a list it would have every VLAN. */
    if (!list) {
        unset(patch, tree, name, "bridge");
        return false;
    }
    unset(patch, tree, name, VLAN_BRIDGE "/access");
    unset(patch, tree, name, VLAN_BRIDGE "/vlan");
    unset(patch, tree, name, tree->schema->port_vrf);
    unset(patch, tree, name, "link/state");
    patch_put_for_port(patch->values, name, "link/state", json_pack("{s:{}}", "up"));
    if (wanted.access) {
        unset(patch, tree, name, VLAN_BRIDGE "/untagged");
        patch_put_for_port(patch->values, name, VLAN_BRIDGE "/access",
                           json_integer(GPOINTER_TO_INT(list->data)));
    } else if (!wanted.untagged) {
        patch_put_for_port(patch->values, name, VLAN_BRIDGE "/untagged", json_string("none"));
    }
    for (const GList *id = list; id && !wanted.access; id = id->next) {
        g_autofree char *path = g_strdup_printf(VLAN_BRIDGE "/vlan/%d", GPOINTER_TO_INT(id->data));

        patch_put_for_port(patch->values, name, path, json_object());
    }
    FOR_EACH (struct tenant, tenant, tenants) {
        g_autofree char *path =
            g_strdup_printf(VLAN_BRIDGE "/vlan/%d/vni/%d", tenant->vlan, tenant->l2vni);

        if (!bridge_has_tenant(tree, tenant)) {
            json_put(patch->values, path, json_object());
        }
    }
    return true;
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

static void
add_used(GHashTable *used, const struct tree *tree, const char *name, const json_t *interface)
{
    g_auto(bridge_port_t) port = bridge_port_read(tree, interface);
    g_autoptr(GList) list = g_hash_table_get_keys(port.listed);

    for (const GList *id = list; id; id = id->next) {
        g_hash_table_add(used, id->data);
    }
    add(used, port.untagged);
    add(used, bridge_gateway_vlan(name, interface));
}

void
vlan_drop_unused(struct patch *patch, const struct tree *tree, const GPtrArray *changing)
{
    g_autoptr(GHashTable) used = g_hash_table_new(NULL, NULL);
    const char *name = NULL;
    json_t *interface = NULL;

    json_object_foreach (json_at(tree->root, "interface"), name, interface) {
        if (!is_changing(changing, name)) {
            add_used(used, tree, name, interface);
        }
    }
    json_object_foreach (json_at(patch->values, "interface"), name, interface) {
        add_used(used, tree, name, interface);
    }
    FOR_EACH (struct tenant, tenant, tree->tenants) {
        g_autofree char *path = g_strdup_printf(VLAN_BRIDGE "/vlan/%d", tenant->vlan);

        if (tenant->vlan && bridge_has_tenant(tree, tenant) && !has(used, tenant->vlan)) {
            json_put(patch->nulls, path, json_null());
        }
    }
}
