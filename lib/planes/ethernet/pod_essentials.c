#include "planes/ethernet/pod_essentials.h"

#include "planes/ethernet/pod_check.h"
#include "util/each.h"

#define SEE_MORE "run 'onefabric pod check'"

/* The first finding with that result, of one of 'checks', which ends with NULL. */
static const struct pod_finding *
find(const struct pod_report *report, const char *result, const char *const *checks)
{
    FOR_EACH (struct pod_finding, finding, report->findings) {
        if (g_str_equal(finding->result, result) && g_strv_contains(checks, finding->check)) {
            return finding;
        }
    }
    return NULL;
}

static void
check_evpn(const struct device_setup *setup, const struct checked_switch *leaf,
           const struct pod_report *report)
{
    static const char *const checks[] = {"evpn", "bgp", NULL};
    const struct switch_state *sessions = &leaf->reading.sessions;
    const struct pod_finding *fault = find(report, "fault", checks);

    if (!leaf->is_cut_off) {
        setup->add(setup, leaf->address, "evpn", "ok", NULL, "it has an established EVPN session");
        if (fault) {
            setup->add(setup, leaf->address, "bgp", "note", NULL, "%s; " SEE_MORE, fault->detail);
        }
    } else if (sessions->problem && !sessions->is_lacking) {
        setup->add(setup, leaf->address, "evpn", "unknown", NULL,
                   "its BGP sessions could not be read: %s", sessions->problem);
    } else if (find(report, "unknown", checks) || (sessions->is_lacking && !fault)) {
        setup->add(
            setup, leaf->address, "evpn", "note", NULL,
            "its EVPN sessions were not checked, since its release does not show them to us; look at 'nv show vrf default router bgp neighbor' there");
    } else {
        setup->add(
            setup, leaf->address, "evpn", setup->needs_operator, NULL,
            "it has no established EVPN session, so its tenants cannot reach another leaf; " SEE_MORE);
    }
}

static void
check_vnis(const struct device_setup *setup, const struct checked_switch *leaf,
           const struct pod_report *report)
{
    const struct pod_finding *fault = find(report, "fault", (const char *[]){"vni", NULL});

    if (fault) {
        setup->add(setup, leaf->address, "vni",
                   leaf->has_tenant_fault ? setup->needs_operator : "note", NULL, "%s; " SEE_MORE,
                   fault->detail);
    } else if (leaf->reading.vnis.problem) {
        setup->add(setup, leaf->address, "vni", "unknown", NULL, "its VNIs could not be read: %s",
                   leaf->reading.vnis.problem);
    }
}

static void
add_notes(const struct device_setup *setup, const char *address, const struct pod_report *report)
{
    static const char *const checks[] = {"mtu", "roce", "dscp"};

    for (size_t i = 0; i < G_N_ELEMENTS(checks); i++) {
        const struct pod_finding *fault = find(report, "fault", (const char *[]){checks[i], NULL});

        if (fault) {
            setup->add(setup, address, checks[i], "note", NULL, "%s; " SEE_MORE, fault->detail);
        }
    }
}

void
pod_check_essentials(const struct device_setup *setup, struct leaf_session *session,
                     struct tree *tree, const char *address)
{
    g_autoptr(GPtrArray) wired = hosts_leaves(setup->hosts);
    struct pod_subject subject = {
        .settings = setup->settings, .switches = wired, .hosts = setup->hosts};
    guint index = 0;

    /* Without hosts it has no tenants yet. */
    if (!g_ptr_array_find_with_equal_func(wired, address, g_str_equal, &index)) {
        tree_free(tree);
        return;
    }

    /* The other leaves stay unread, so all findings are this one's. */
    g_autoptr(pod_scene_t) scene = pod_scene_new(&subject);
    struct checked_switch *leaf = scene->switches->pdata[index];
    g_autoptr(GPtrArray) ports = checked_ports(leaf);

    switch_reading_fill(&leaf->reading, session, tree, ports, setup->settings);
    if (leaf->reading.problem) {
        setup->add(setup, address, "evpn", "unknown", NULL, "%s", leaf->reading.problem);
        return;
    }

    g_autoptr(pod_report_t) report = pod_judge(scene);

    if (pod_scene_has_other_leaf(scene, leaf)) {
        check_evpn(setup, leaf, report);
        check_vnis(setup, leaf, report);
    }
    add_notes(setup, address, report);
}
