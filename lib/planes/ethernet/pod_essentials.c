#include "planes/ethernet/pod_essentials.h"

#include "planes/ethernet/pod_check.h"
#include "util/each.h"

#define SEE_MORE "run 'onefabric pod check'"

/* The first finding with that result, of one of 'checks', which ends with NULL.  If 'leaf' is NULL,
 * it may be on any. */
static const struct pod_finding *
find(const struct pod_report *report, const struct checked_switch *leaf, const char *result,
     const char *const *checks)
{
    FOR_EACH (struct pod_finding, finding, report->findings) {
        if ((!leaf || finding->device == leaf) && g_str_equal(finding->result, result) &&
            g_strv_contains(checks, finding->check)) {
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
    const struct pod_finding *fault = find(report, leaf, "fault", checks);

    if (!leaf->is_cut_off) {
        setup->add(setup, leaf->address, "evpn", "ok", NULL, "it has an established EVPN session");
        if (fault) {
            setup->add(setup, leaf->address, "bgp", "note", NULL, "%s; " SEE_MORE, fault->detail);
        }
    } else if (sessions->problem && !sessions->is_lacking) {
        setup->add(setup, leaf->address, "evpn", "unknown", NULL,
                   "its BGP sessions could not be read: %s", sessions->problem);
    } else if (find(report, leaf, "unknown", checks) || (sessions->is_lacking && !fault)) {
        setup->add(
            setup, leaf->address, "evpn", "note", NULL,
            "its EVPN sessions were not checked, since its release does not show them to us; look at 'nv show vrf default router bgp neighbor' there");
    } else {
        setup->add(
            setup, leaf->address, "evpn", setup->needs_operator, NULL,
            "it has no established EVPN session, so its tenants cannot reach another leaf; " SEE_MORE
            "%s",
            json_object_size(switch_reading_neighbors(&leaf->reading)) ? ""
                                                                       : ". " RAIL_ONLY_ADVICE);
    }
}

static bool
is_any_unreached(const struct pod_scene *scene)
{
    FOR_EACH (struct checked_switch, leaf, scene->switches) {
        if (leaf->unreached) {
            return true;
        }
    }
    return false;
}

/* A cause is named on the leaf that has it, and then not again by its effects on the others. */
static void
check_routes(const struct device_setup *setup, const struct pod_scene *scene,
             const struct checked_switch *leaf, const struct pod_report *report)
{
    static const char *const checks[] = {"route", NULL};
    const struct pod_finding *fault = find(report, leaf, "fault", checks);

    if (fault) {
        g_autofree char *commands = pod_finding_commands(fault);
        g_autofree char *lines =
            *commands ? g_strconcat(commands, "\nnv config apply\n", NULL) : NULL;
        bool is_grave = leaf->has_routing_fault || is_any_unreached(scene);

        setup->add(setup, leaf->address, "routes", is_grave ? setup->needs_operator : "note", lines,
                   "%s; " SEE_MORE "%s", fault->detail, lines ? ", or on the leaf:" : "");
    } else if (!leaf->reading.routes) {
        setup->add(setup, leaf->address, "routes", "unknown", NULL,
                   "its routes could not be read: %s", leaf->reading.routes_problem);
    } else if (leaf->unreached && !find(report, NULL, "fault", checks)) {
        setup->add(setup, leaf->address, "routes", setup->needs_operator, NULL,
                   "it has no route to the VTEP of %s; " SEE_MORE, leaf->unreached->address);
    } else if (leaf->vteps_reached && !leaf->unreached) {
        setup->add(setup, leaf->address, "routes", "ok", NULL,
                   "it has a route to the VTEP of each leaf that it must reach and that was read");
    }
}

static void
check_vnis(const struct device_setup *setup, const struct checked_switch *leaf,
           const struct pod_report *report)
{
    const struct pod_finding *fault = find(report, leaf, "fault", (const char *[]){"vni", NULL});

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
add_notes(const struct device_setup *setup, const struct checked_switch *leaf,
          const struct pod_report *report)
{
    static const char *const checks[] = {"mtu", "roce", "dscp"};

    for (size_t i = 0; i < G_N_ELEMENTS(checks); i++) {
        const struct pod_finding *fault =
            find(report, leaf, "fault", (const char *[]){checks[i], NULL});

        if (fault) {
            setup->add(setup, leaf->address, checks[i], "note", NULL, "%s; " SEE_MORE,
                       fault->detail);
        }
    }
}

static void
free_reading(void *reading)
{
    switch_reading_clear(reading);
    g_free(reading);
}

void
pod_essentials_read(const struct device_setup *setup, struct leaf_session *session,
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

    g_autoptr(pod_scene_t) scene = pod_scene_new(&subject);
    g_autoptr(GPtrArray) ports = checked_ports(scene->switches->pdata[index]);
    struct switch_reading *reading = g_new0(struct switch_reading, 1);

    switch_reading_fill(reading, session, tree, ports, setup->settings);
    g_datalist_set_data_full(setup->kept, address, reading, free_reading);
}

void
pod_essentials_judge(const struct device_setup *setup)
{
    g_autoptr(GPtrArray) wired = hosts_leaves(setup->hosts);
    struct pod_subject subject = {
        .settings = setup->settings, .switches = wired, .hosts = setup->hosts};
    g_autoptr(pod_scene_t) scene = pod_scene_new(&subject);

    /* A leaf that was not read has an item that says why. */
    FOR_EACH (struct checked_switch, leaf, scene->switches) {
        g_autofree struct switch_reading *reading =
            g_datalist_remove_no_notify(setup->kept, leaf->address);

        if (reading) {
            leaf->reading = *reading;
        }
    }

    g_autoptr(pod_report_t) report = pod_judge(scene);

    FOR_EACH (struct checked_switch, leaf, scene->switches) {
        if (leaf->reading.problem) {
            setup->add(setup, leaf->address, "evpn", "unknown", NULL, "%s", leaf->reading.problem);
        } else if (leaf->reading.tree && pod_scene_has_other_leaf(scene, leaf)) {
            check_routes(setup, scene, leaf, report);
            check_evpn(setup, leaf, report);
            check_vnis(setup, leaf, report);
        }
        add_notes(setup, leaf, report);
    }
}
