#include "planes/ethernet/judge.h"

#include "planes/ethernet/bridge.h"
#include "planes/ethernet/roles.h"
#include "planes/ethernet/room.h"
#include "planes/ethernet/vlan_judge.h"
#include "planes/ethernet/vrf.h"

static char *
describe(const char *vrf, const char *addresses, bool up)
{
    if (g_str_equal(vrf, PARKING_VRF) && !*addresses && !up) {
        return g_strdup("parked");
    }
    return g_strdup_printf("%s%s%s %s", vrf, *addresses ? " " : "", addresses, up ? "up" : "down");
}

static void
judge_foreign(const struct port *port, const struct tree *tree, const struct port_setting *setting,
              const char *use, struct finding *finding)
{
    g_auto(bridge_port_t) bridged =
        bridge_port_read(tree, tree_interface(tree, port->want->wire->switch_port));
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
             const struct port_setting *setting, struct finding *finding)
{
    g_autofree char *vrf = vrf_name(tree, port->want->selector);
    bool ipv6 = wire_is_ipv6(port->want->wire);
    g_autoptr(json_t) definition = vrf_definition(tree, port->want->selector, ipv6, fragment);
    g_autoptr(json_t) switches = port_ipv6_switches(tree, port->want->wire);
    g_autoptr(GError) obstacle = NULL;
    bool elsewhere =
        setting->up && !g_str_equal(setting->vrf, vrf) && !g_str_equal(setting->vrf, PARKING_VRF);

    if (!vrf_check(tree, port->want->selector, &obstacle)) {
        bool has_wrong_vni =
            setting->up && g_str_equal(setting->vrf, vrf) && !vrf_is_as_named(tree, vrf);

        finding_judge(finding, elsewhere || has_wrong_vni ? VERDICT_LEAK : VERDICT_REFUSED, "%s",
                      obstacle->message);
    } else if (vrf_imports_routes(tree, vrf, fragment)) {
        finding_judge(
            finding, VERDICT_LEAK,
            "VRF %s imports other routes; remove that on the leaf, or put it in vrf_fragment", vrf);
    } else if (vrf_routes_to_tenant(tree, vrf, fragment)) {
        finding_judge(finding, VERDICT_LEAK,
                      "VRF %s exchanges routes with another tenant's; remove that on the leaf",
                      vrf);
    } else if (ipv6 && !vrf_check_ipv6(tree, vrf, &obstacle)) {
        finding_judge(finding, elsewhere ? VERDICT_LEAK : VERDICT_REFUSED, "%s", obstacle->message);
    } else if (!g_str_equal(finding->found, finding->wanted)) {
        plan_change(finding, elsewhere ? VERDICT_LEAK : VERDICT_MISSING);
    } else if (!tree_contains(tree_vrf(tree, vrf), definition)) {
        finding_judge(finding, VERDICT_MISSING, "VRF %s lacks part of its configuration", vrf);
        plan_change(finding, VERDICT_MISSING);
    } else if (json_object_size(switches)) {
        finding_judge(finding, VERDICT_MISSING, "IPv6 is turned off on the port");
        plan_change(finding, VERDICT_MISSING);
    } else {
        port_judge_live(port, tree, true, finding);
    }
}

static void
judge_park(const struct port *port, const struct tree *tree, const struct port_setting *setting,
           struct finding *finding)
{
    bool is_open = setting->up && !g_str_equal(setting->vrf, PARKING_VRF);

    if (!g_str_equal(finding->found, finding->wanted)) {
        plan_change(finding, is_open ? VERDICT_LEAK : VERDICT_DRIFT);
    } else {
        port_judge_live(port, tree, false, finding);
    }
}

static void
judge_routed(const struct port *port, const struct tree *tree, const json_t *fragment,
             const struct port_setting *setting, struct finding *finding)
{
    const struct want *want = port->want;
    g_autofree char *use = port_routed_use(tree, want->wire);
    g_autofree char *vrf = vrf_name(tree, want->selector);

    if (want->intent == INTENT_PARK) {
        finding->wanted = describe(PARKING_VRF, "", false);
    } else {
        finding->wanted = describe(vrf, wire_gateway(want->wire), true);
    }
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

static void
claim_vrf(const struct port *port, const struct tree *tree, GHashTable *new_vnis,
          struct finding *finding)
{
    const struct want *want = port->want;

    if (finding->outcome != OUTCOME_PLANNED || want->intent != INTENT_ATTACH) {
        return;
    }

    g_autofree char *vrf = vrf_name(tree, want->selector);

    if (tree_vrf(tree, vrf) || bridge_set_has(new_vnis, want->selector)) {
        return;
    }
    if ((int)g_hash_table_size(new_vnis) < room_for_vrfs(tree)) {
        if (want->hold == HOLD_NONE) {
            bridge_set_add(new_vnis, want->selector);
        }
        return;
    }
    finding->outcome = OUTCOME_NONE;
    finding_judge(
        finding, finding->verdict == VERDICT_LEAK ? VERDICT_LEAK : VERDICT_REFUSED,
        "the leaf has no room for VRF %s, since it holds %d at most; remove a VRF there, or use a host on another leaf",
        vrf, MAX_VRFS);
}

void
port_judge_among(const struct port *port, const struct tree *tree, const json_t *fragment,
                 GHashTable *new_vnis, struct finding *finding)
{
    const struct want *want = port->want;
    g_auto(port_setting_t) setting = port_setting_read(tree, want->wire);

    g_clear_pointer(&finding->wanted, g_free);
    g_clear_pointer(&finding->detail, g_free);
    g_free(finding->found);
    finding->found = describe(setting.vrf, setting.addresses, setting.up);
    finding->found_network = setting.up ? setting.vni : 0;
    finding->revoked = false;
    port_note_running_vrf(port, tree, &setting, finding);
    finding->verdict = want->intent == INTENT_LEAVE ? VERDICT_BUSY : VERDICT_OK;
    finding->outcome = OUTCOME_NONE;
    if (wire_role(want->wire) != &east_west_role) {
        vlan_judge(port, tree, finding);
    } else if (want->intent != INTENT_LEAVE) {
        judge_routed(port, tree, fragment, &setting, finding);
        claim_vrf(port, tree, new_vnis, finding);
    }
    finding->new_holder = want->new_holder && want->intent == INTENT_ATTACH &&
                          want->hold == HOLD_NONE && finding_is_settled(finding);
    finding_hold(finding, want->hold);
}

void
port_judge(const struct port *port, const struct tree *tree, const json_t *fragment,
           struct finding *finding)
{
    g_autoptr(GHashTable) new_vnis = g_hash_table_new(NULL, NULL);

    port_judge_among(port, tree, fragment, new_vnis, finding);
}
