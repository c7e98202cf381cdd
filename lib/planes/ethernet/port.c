#include "planes/ethernet/port.h"

#include "planes/ethernet/vlan.h"
#include "planes/ethernet/vrf.h"
#include "util/text.h"

/* The keys of a port that are ours. */
struct setting {
    const char *vrf;
    char *addresses;
    int vni; /* If that is a tenant's VRF. */
    bool has_wired_address;
    size_t address_count;
    bool up;
};
typedef struct setting setting_t;

static void
setting_clear(struct setting *setting)
{
    g_free(setting->addresses);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(setting_t, setting_clear)

static struct setting
read_setting(const struct tree *tree, const struct wire *wire)
{
    json_t *interface = tree_interface(tree, wire->port);
    g_autoptr(json_t) addresses = json_object();
    GString *list = g_string_new(NULL);
    const char *address = NULL;
    json_t *value = NULL;

    json_object_update(addresses, json_at(interface, tree->schema->port_address));
    json_object_update(addresses, json_at(interface, tree->schema->port_address6));
    json_object_foreach (addresses, address, value) {
        text_append_item(list, " ", address);
    }
    return (struct setting){
        .vrf = tree_vrf_of(tree, interface),
        .vni = vrf_tenant_vni(tree, tree_vrf_of(tree, interface)),
        .addresses = g_string_free(list, FALSE),
        .has_wired_address = wire->gateway && json_object_get(addresses, wire->gateway) != NULL,
        .address_count = json_object_size(addresses),
        .up = interface && !json_at(interface, "link/state/down"),
    };
}

static char *
describe(const char *vrf, const char *addresses, bool up)
{
    if (g_str_equal(vrf, PARKING_VRF) && !*addresses && !up) {
        return g_strdup("parked");
    }
    return g_strdup_printf("%s%s%s %s", vrf, *addresses ? " " : "", addresses, up ? "up" : "down");
}

static char *
role_in_other_interface(const struct tree *tree, const char *port)
{
    g_autofree char *subinterface = g_strconcat(port, ".", NULL);
    const char *name = NULL;
    json_t *other = NULL;

    json_object_foreach (json_at(tree->root, "interface"), name, other) {
        if (tree_lists(json_at(other, "bond/member"), port)) {
            return g_strdup_printf("is a member of the bond %s", name);
        }
        if (g_str_has_prefix(name, subinterface)) {
            return g_strdup_printf("has the subinterface %s", name);
        }
    }
    json_object_foreach (json_at(tree->root, "vrf"), name, other) {
        if (tree_lists(json_at(other, "router/bgp/neighbor"), port)) {
            return g_strdup_printf("is a BGP neighbour interface in VRF %s", name);
        }
    }
    return NULL;
}

/* What shows that the port is not ours to change, or NULL. */
static char *
foreign_use(const struct tree *tree, const struct wire *wire, const struct setting *setting)
{
    const char *port = wire->port;
    json_t *interface = tree_interface(tree, port);
    json_t *breakout = json_at(interface, "link/breakout");
    bool tenant_vrf = setting->vni != 0;

    if (json_object_size(breakout) && !json_object_get(breakout, "1x")) {
        return g_strdup("is broken out or disabled");
    }
    if (wire->role == ROLE_EAST_WEST && json_object_size(json_at(interface, "bridge/domain"))) {
        return g_strdup("is a bridge port");
    }
    if (!tenant_vrf && !g_str_equal(setting->vrf, PARKING_VRF) &&
        !g_str_equal(setting->vrf, "default")) {
        return g_strdup_printf("is in the operator's VRF %s", setting->vrf);
    }
    /* In a tenant's VRF, another address most likely means another host's VM on the same port. */
    if (setting->address_count > (size_t)setting->has_wired_address &&
        !(tenant_vrf && setting->has_wired_address)) {
        return g_strdup_printf("has the address %s, which is not in this host's wiring",
                               setting->addresses);
    }
    return role_in_other_interface(tree, port);
}

char *
port_routed_use(const struct tree *tree, const struct wire *wire)
{
    g_auto(setting_t) setting = read_setting(tree, wire);

    return foreign_use(tree, wire, &setting);
}

static const char *
live_text(const json_t *live, const char *path, const char *older_path, const char *absent)
{
    json_t *value = json_at(live, path) ? json_at(live, path) : json_at(live, older_path);
    const char *text = json_is_object(value) ? json_object_iter_key(json_object_iter(value))
                                             : json_string_value(value);

    return text ? text : absent;
}

static const char *
live_vrf(const json_t *live)
{
    return live_text(live, "vrf", "ip/vrf", live_text(live, "parent", "parent", "default"));
}

/* NULL if the leaf does not say. */
static const char *
live_link(const json_t *live)
{
    return live_text(live, "link/oper-status", "link/state", NULL);
}

/* NVUE can record an apply that failed halfway, so its word for the intent is not enough.  Older
 * releases do not say whether a port is shut, but one that has a link is not. */
static bool
runs_as_set(const json_t *live, const struct setting *setting)
{
    const char *admin = live_text(live, "link/admin-status", "link/admin-status", NULL);

    return g_str_equal(live_vrf(live), setting->vrf) &&
           (!admin || g_str_equal(admin, "up") == setting->up) &&
           (setting->up || g_strcmp0(live_link(live), "up") != 0);
}

void
port_judge_live(const struct port *port, const struct tree *tree, bool attached,
                struct finding *finding)
{
    g_auto(setting_t) setting = read_setting(tree, port->want->wire);
    const char *vrf = live_vrf(port->live);
    const char *link = live_link(port->live);

    /* A bridge port's parent is its bridge. */
    setting.vrf =
        g_str_equal(vrf, "br_default") && g_str_equal(setting.vrf, "default") ? vrf : setting.vrf;
    if (!runs_as_set(port->live, &setting)) {
        finding_judge(
            finding, attached && g_str_equal(vrf, setting.vrf) ? VERDICT_MISSING : VERDICT_LEAK,
            NOT_RUNNING " (the port is in VRF %s, with its link %.10s); look at its syslog", vrf,
            link ? link : "unknown");
        finding_found_in(finding, tenants_find_vni(tree->tenants, vrf_tenant_vni(tree, vrf)));
    } else if (!link) {
        finding_judge(finding, VERDICT_UNKNOWN,
                      "the leaf does not show the port's link; see 'nv show interface %s' there",
                      port->want->wire->port);
    } else if (attached && g_strcmp0(json_text_at(port->live, "link/protodown"), "enabled") == 0) {
        finding_judge(
            finding, VERDICT_DOWN,
            "the leaf holds the port down; see 'nv show interface %s link protodown-reason' there",
            port->want->wire->port);
    } else if (attached && !g_str_equal(link, "up")) {
        finding_judge(finding, VERDICT_DOWN, "no link; check the cable and the guest's driver");
    }
}

bool
port_has_user(const struct port *port)
{
    const struct want *want = port->want;

    return (want->intent == INTENT_PARK && want->network) ||
           facts_domain_with(port->target->snapshot->facts, want->address);
}

static void
judge_foreign(const struct port *port, const struct tree *tree, const struct setting *setting,
              const char *use, struct finding *finding)
{
    g_auto(bridge_port_t) bridged =
        bridge_port_read(tree, tree_interface(tree, port->want->wire->port));
    g_autoptr(GPtrArray) tenants = bridge_tenants_of(tree, &bridged);
    enum verdict verdict = setting->vni ? VERDICT_DRIFT : VERDICT_FOREIGN;

    if (setting->up && tenants->len) {
        finding_found_in(finding, tenants->pdata[0]);
        verdict = VERDICT_LEAK;
    } else if (setting->up && port_has_user(port)) {
        verdict = VERDICT_LEAK;
    } else if (port->want->intent == INTENT_ATTACH) {
        verdict = VERDICT_REFUSED;
    }
    finding_judge(finding, verdict, "the port %s; correct the wiring, or free the port on the leaf",
                  use);
}

static void
plan_change(struct finding *finding, enum verdict verdict)
{
    finding->verdict = verdict;
    finding->outcome = OUTCOME_PLANNED;
}

static void
judge_attach(const struct port *port, const struct tree *tree, const json_t *fragment,
             const struct setting *setting, struct finding *finding)
{
    g_autofree char *vrf = vrf_name(tree, port->want->vni);
    g_autoptr(json_t) definition = vrf_definition(tree, port->want->vni, fragment);
    g_autoptr(GError) obstacle = NULL;
    bool elsewhere =
        setting->up && !g_str_equal(setting->vrf, vrf) && !g_str_equal(setting->vrf, PARKING_VRF);

    if (!vrf_check(tree, port->want->vni, &obstacle)) {
        bool misled = setting->up && g_str_equal(setting->vrf, vrf) && !vrf_is_as_named(tree, vrf);

        finding_judge(finding, elsewhere || misled ? VERDICT_LEAK : VERDICT_REFUSED, "%s",
                      obstacle->message);
    } else if (vrf_imports_routes(tree, vrf, fragment)) {
        finding_judge(
            finding, VERDICT_LEAK,
            "VRF %s imports other routes; remove that on the leaf, or put it in vrf_fragment", vrf);
    } else if (vrf_routes_to_tenant(tree, vrf, fragment)) {
        finding_judge(finding, VERDICT_LEAK,
                      "VRF %s exchanges routes with another tenant's; remove that on the leaf",
                      vrf);
    } else if (!g_str_equal(finding->found, finding->wanted)) {
        plan_change(finding, elsewhere ? VERDICT_LEAK : VERDICT_MISSING);
    } else if (!tree_contains(tree_vrf(tree, vrf), definition)) {
        finding_judge(finding, VERDICT_MISSING, "VRF %s lacks part of its configuration", vrf);
        plan_change(finding, VERDICT_MISSING);
    } else {
        port_judge_live(port, tree, true, finding);
    }
}

static void
judge_park(const struct port *port, const struct tree *tree, const struct setting *setting,
           struct finding *finding)
{
    if (!g_str_equal(finding->found, finding->wanted)) {
        plan_change(finding, setting->up && !g_str_equal(setting->vrf, PARKING_VRF)
                                 ? VERDICT_LEAK
                                 : VERDICT_DRIFT);
    } else {
        port_judge_live(port, tree, false, finding);
    }
}

static void
judge_routed(const struct port *port, const struct tree *tree, const json_t *fragment,
             const struct setting *setting, struct finding *finding)
{
    const struct want *want = port->want;
    g_autofree char *use = foreign_use(tree, want->wire, setting);
    g_autofree char *vrf = vrf_name(tree, want->vni);

    finding->wanted = want->intent == INTENT_PARK ? describe(PARKING_VRF, "", false)
                                                  : describe(vrf, want->wire->gateway, true);
    if (use) {
        judge_foreign(port, tree, setting, use, finding);
    } else if (!port->live) {
        finding_judge(finding, VERDICT_MISSING, NO_SUCH_PORT);
    } else if (want->intent == INTENT_ATTACH) {
        judge_attach(port, tree, fragment, setting, finding);
    } else {
        judge_park(port, tree, setting, finding);
    }
}

void
port_judge(const struct port *port, const struct tree *tree, const json_t *fragment,
           struct finding *finding)
{
    const struct want *want = port->want;
    g_auto(setting_t) setting = read_setting(tree, want->wire);
    g_clear_pointer(&finding->wanted, g_free);
    g_clear_pointer(&finding->detail, g_free);
    g_free(finding->found);
    finding->found = describe(setting.vrf, setting.addresses, setting.up);
    finding->found_network = setting.up ? setting.vni : 0;
    finding->verdict = want->intent == INTENT_LEAVE ? VERDICT_BUSY : VERDICT_OK;
    finding->outcome = OUTCOME_NONE;
    if (want->wire->role != ROLE_EAST_WEST) {
        vlan_judge(port, tree, finding);
    } else if (want->intent != INTENT_LEAVE) {
        judge_routed(port, tree, fragment, &setting, finding);
    }
    finding->new_holder = want->new_holder && want->intent == INTENT_ATTACH &&
                          want->hold == HOLD_NONE && finding_is_settled(finding);
    finding_hold(finding, want->hold);
}
