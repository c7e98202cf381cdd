/* The VNI of each VRF, and whether a tenant's VRFs on different leaves have each other's routes. */
#include "model/ip_link.h"
#include "planes/ethernet/live.h"
#include "planes/ethernet/pod_judges.h"
#include "planes/ethernet/pod_route_causes.h"
#include "planes/ethernet/vrf.h"
#include "util/each.h"
#include "util/text.h"

#define IMPORTS "router/bgp/route-import/from-evpn/route-target"
#define EXPORTS "router/bgp/route-export/to-evpn/route-target"
#define STATES "VNI states"
#define PATHS "routes of tenants between two leaves"
#define NAMES_SHOWN 3

struct vni_nic {
    struct ip_address address;
    const char *port;
};

/* A tenant's VRF on one leaf. */
struct vni_member {
    struct checked_switch *leaf;
    const char *vrf;
    int vni;
    bool is_at_fault;
    GArray *nics; /* struct vni_nic, behind its ports that have a link. */
    char *vtep;
    json_t *unseen; /* The addresses of the leaves whose VTEP it should see, and does not. */
    int misses;     /* How often it is at either side of that. */
};

static void
free_member(void *data)
{
    struct vni_member *member = data;

    json_decref(member->unseen);
    g_array_unref(member->nics);
    g_free(member->vtep);
    g_free(member);
}

static json_t *
config_at(const struct vni_member *member, const char *path)
{
    return json_at(tree_vrf(member->leaf->reading.tree, member->vrf), path);
}

static json_t *
live_at(const struct vni_member *member, const char *key)
{
    return json_at(json_object_get(member->leaf->reading.vnis.data, member->vrf), key);
}

static GArray *
list_nics(const struct checked_switch *leaf, const char *vrf)
{
    const struct tree *tree = leaf->reading.tree;
    GArray *nics = g_array_new(FALSE, FALSE, sizeof(struct vni_nic));
    const char *prefix = NULL;
    json_t *value = NULL;

    FOR_EACH (struct cable_plug, plug, leaf->plugs) {
        const json_t *interface = tree_interface(tree, plug->port);

        if (!g_str_equal(tree_vrf_of(tree, interface), vrf) ||
            g_strcmp0(live_link(switch_reading_port(&leaf->reading, plug->port)), "up") != 0) {
            continue;
        }

        g_autoptr(json_t) addresses = tree_addresses(tree, interface);
        struct vni_nic nic = {.port = plug->port};

        json_object_foreach (addresses, prefix, value) {
            if (ip_link_find_nic(prefix, &nic.address)) {
                g_array_append_val(nics, nic);
            }
        }
    }
    return nics;
}

static void
report_wrong_vni(struct pod_report *report, const struct vni_member *member)
{
    struct pod_finding *finding = pod_report_add(
        report, member->leaf, "vni", NULL,
        "VRF %s does not have VNI %d alone, as it must on every leaf", member->vrf, member->vni);

    finding->disturbs = true;
    if (json_object_size(config_at(member, "evpn/vni"))) {
        pod_finding_command(finding, NULL, "nv unset vrf %s evpn vni", member->vrf);
    }
    pod_finding_command(finding, NULL, "nv set vrf %s evpn vni %d", member->vrf, member->vni);
}

/* Returns whether it is up, as far as is known. */
static bool
judge_state(struct pod_report *report, const struct vni_member *member)
{
    const char *state = json_string_value(live_at(member, "state"));

    if (state && g_ascii_strcasecmp(state, "up") == 0) {
        pod_report_cover(report, STATES);
        return true;
    }
    if (member->leaf->has_routing_fault) {
        pod_report_skip(report, STATES, BEHIND_A_FAULT);
        return false;
    }
    if (state && g_ascii_strcasecmp(state, "down") == 0) {
        pod_report_cover(report, STATES);
        member->leaf->misses_routes = true;
        pod_finding_deed(
            pod_report_add(report, member->leaf, "vni", NULL,
                           "VNI %d of VRF %s is down, so it reaches no other leaf",
                           vrf_only_vni(member->leaf->reading.tree, member->vrf), member->vrf),
            "Look at 'nv show vrf %s evpn' there, and run 'sudo ifreload -a'.", member->vrf);
        return false;
    }

    /* From 5.15 the same key may say only that EVPN is enabled. */
    pod_report_skip(report, STATES, "the switch does not tell");
    return true;
}

/* Returns whether all that a tenant's routes need on their way out is turned on. */
static bool
judge_features(struct pod_report *report, const struct vni_member *member)
{
    static const char *const features[] = {
        "evpn", "router/bgp", "router/bgp/address-family/ipv4-unicast/redistribute/connected",
        "router/bgp/address-family/ipv4-unicast/route-export/to-evpn"};
    const struct tree *tree = member->leaf->reading.tree;
    bool are_on = true;

    /* An adopted VRF may announce its routes in another way. */
    for (size_t i = 0; i < G_N_ELEMENTS(features) && vrf_vni_in_name(member->vrf); i++) {
        if (tree_is_on(tree, config_at(member, features[i]))) {
            continue;
        }

        g_autofree char *words = g_strdelimit(g_strdup(features[i]), "/", ' ');

        pod_finding_command(pod_report_add(report, member->leaf, "vni", NULL,
                                           "VRF %s does not give its routes to other leaves",
                                           member->vrf),
                            NULL, "nv set vrf %s %s %s %s", member->vrf, words,
                            tree->schema->switch_key, tree->schema->switch_on);
        are_on = false;
    }
    return are_on;
}

/* Judges a VRF by itself, and adds a tenant's to 'tenants', which has an array for each VNI. */
static void
judge_vrf(struct pod_report *report, struct checked_switch *leaf, const char *vrf, GTree *tenants)
{
    const struct tree *tree = leaf->reading.tree;
    struct vni_member member = {.leaf = leaf, .vrf = vrf, .vni = vrf_tenant_vni(tree, vrf)};
    struct ip_address vtep;

    if (!member.vni) {
        if (vrf_only_vni(tree, vrf)) {
            judge_state(report, &member);
        }
        return;
    }
    if (vrf_only_vni(tree, vrf) != member.vni) {
        report_wrong_vni(report, &member);
        member.is_at_fault = true;
    } else {
        member.is_at_fault = !judge_features(report, &member) || !judge_state(report, &member);
    }
    leaf->has_tenant_fault |= member.is_at_fault;
    member.nics = list_nics(leaf, vrf);
    member.vtep =
        switch_reading_vtep(&leaf->reading, &vtep) ? g_strdup(ip_format(vtep).text) : NULL;
    member.unseen = json_object();

    void *key = GINT_TO_POINTER(member.vni);

    if (!g_tree_lookup(tenants, key)) {
        g_tree_insert(tenants, key, g_ptr_array_new_with_free_func(free_member));
    }
    g_ptr_array_add(g_tree_lookup(tenants, key), g_memdup2(&member, sizeof member));
}

/* A list of route targets displaces the automatic one, unless it has "auto". */
static bool
is_automatic(const struct vni_member *member, const char *path)
{
    const json_t *targets = config_at(member, path);

    return !json_object_size(targets) || json_object_get(targets, "auto");
}

static int
number_of(const char *target)
{
    const char *colon = strrchr(target, ':');
    int number = 0;

    return colon && text_to_int(colon + 1, 1, G_MAXINT, &number) ? number : 0;
}

/* The automatic import takes any target that ends in the VNI. */
static bool
imports(const struct vni_member *member, const char *exported)
{
    const char *target = NULL;
    json_t *value = NULL;

    json_object_foreach (config_at(member, IMPORTS), target, value) {
        bool takes_any_as = g_str_has_prefix(target, "ANY:") || g_str_has_prefix(target, "*:");

        if (g_str_equal(target, exported) ||
            (takes_any_as && number_of(target) == number_of(exported))) {
            return true;
        }
    }
    return is_automatic(member, IMPORTS) && number_of(exported) == member->vni;
}

static bool
targets_match(const struct vni_member *to, const struct vni_member *from)
{
    const char *target = NULL;
    json_t *value = NULL;

    json_object_foreach (config_at(from, EXPORTS), target, value) {
        if (!g_str_equal(target, "auto") && imports(to, target)) {
            return true;
        }
    }

    const json_t *asn = json_at(from->leaf->reading.tree->root, "router/bgp/autonomous-system");
    g_autofree char *automatic =
        g_strdup_printf("%d:%d", (int)(json_integer_value(asn) & 0xffff), from->vni);

    return is_automatic(from, EXPORTS) && imports(to, automatic);
}

static void
blame_targets(struct pod_report *report, struct vni_member *member, const char *path)
{
    if (is_automatic(member, path)) {
        return;
    }

    g_autofree char *words = g_strdelimit(g_strdup(path), "/", ' ');

    pod_finding_command(
        pod_report_add(report, member->leaf, "vni", NULL,
                       "the route targets of VRF %s do not match those on other leaves",
                       member->vrf),
        NULL, "nv set vrf %s %s auto", member->vrf, words);
    member->is_at_fault = true;
    member->leaf->has_tenant_fault = true;
}

static bool
must_meet(const struct vni_member *a, const struct vni_member *b)
{
    return a != b && checked_share_fabric(a->leaf, b->leaf);
}

static void
judge_targets(struct pod_report *report, const GPtrArray *members)
{
    FOR_EACH (struct vni_member, to, members) {
        bool imports_all = is_automatic(to, IMPORTS);

        FOR_EACH (struct vni_member, from, members) {
            if (must_meet(to, from) && !(imports_all && is_automatic(from, EXPORTS)) &&
                !targets_match(to, from)) {
                blame_targets(report, to, IMPORTS);
                blame_targets(report, from, EXPORTS);
            }
        }
    }
}

static bool
is_behind_fault(const struct vni_member *member)
{
    const struct checked_switch *leaf = member->leaf;

    return member->is_at_fault || leaf->has_routing_fault || leaf->is_cut_off || leaf->unreached;
}

/* Whether the VRF of 'to' routes to each NIC of 'from', which may be the same. */
static void
judge_nics(struct pod_report *report, struct vni_member *to, const struct vni_member *from)
{
    bool is_near = to == from || g_strcmp0(to->vtep, from->vtep) == 0;

    FOR_EACH_VALUE (struct vni_nic, nic, from->nics) {
        const struct table_route *route =
            route_table_find(to->leaf->reading.routes, to->vrf, nic->address);
        bool is_found = route && route->prefix.length;

        if (is_found && route->ports->len &&
            (to == from ? g_str_equal(route->ports->pdata[0], nic->port)
                        : is_near || route->is_from_evpn)) {
            continue;
        }
        if (is_found) {
            pod_blame_route(report, to->leaf, "vni", route, "a tenant's NIC");
        } else {
            pod_finding_deed(
                pod_report_add(report, to->leaf, "vni", NULL,
                               "VRF %s lacks a route to a NIC of its tenant", to->vrf),
                "Look for %s, which is behind %s %s, in 'nv show vrf %s router rib' on the way from there.",
                ip_format(nic->address).text, checked_name(from->leaf), nic->port, to->vrf);
        }
        to->leaf->has_tenant_fault = true;
        to->leaf->misses_routes = true;
        from->leaf->misses_routes = true;
    }
}

static void
judge_path(struct pod_report *report, struct vni_member *to, struct vni_member *from)
{
    const json_t *vteps = live_at(to, "vteps");

    if (is_behind_fault(to) || is_behind_fault(from)) {
        pod_report_skip(report, PATHS, BEHIND_A_FAULT);
    } else if (vteps && from->vtep && !json_object_get(vteps, from->vtep) &&
               g_strcmp0(to->vtep, from->vtep) != 0) {
        pod_report_cover(report, PATHS);
        json_object_set_new(to->unseen, from->leaf->address, json_true());
        to->misses++;
        from->misses++;
        to->leaf->has_tenant_fault = true;
        from->leaf->has_tenant_fault = true;
        to->leaf->misses_routes = true;
        from->leaf->misses_routes = true;
    } else if (to->leaf->reading.routes) {
        pod_report_cover(report, PATHS);
        judge_nics(report, to, from);
    } else {
        pod_report_skip(report, PATHS, "the switch could not be read");
    }
}

/* Reports and forgets all paths that are missing to or from 'member'. */
static void
report_unseen(struct pod_report *report, const GPtrArray *members, struct vni_member *member)
{
    g_autoptr(GString) names = g_string_new(NULL);
    bool is_blind = json_object_size(member->unseen) > 0;
    bool is_hidden = false;
    int count = 0;

    FOR_EACH (struct vni_member, other, members) {
        bool misses_other = json_object_del(member->unseen, other->leaf->address) == 0;
        bool is_missed = json_object_del(other->unseen, member->leaf->address) == 0;

        is_hidden |= is_missed;
        other->misses -= misses_other + is_missed;
        if ((misses_other || is_missed) && count++ < NAMES_SHOWN) {
            text_append_item(names, ", ", checked_name(other->leaf));
        }
    }
    member->misses = 0;
    if (count > NAMES_SHOWN) {
        g_string_append_printf(names, " and %d more", count - NAMES_SHOWN);
    }

    const char *problem = is_blind ? "does not see the VTEP of" : "has a VTEP that is not seen by";

    if (is_blind && is_hidden) {
        problem = "neither sees nor is seen by";
    }
    pod_finding_deed(
        pod_report_add(report, member->leaf, "vni", NULL,
                       "VRF %s %s %s, so the tenant's traffic between them is lost", member->vrf,
                       problem, names->str),
        "Compare 'nv show vrf %s evpn nexthop-vtep' on these leaves, and look on them and on the spines for a policy that drops EVPN routes.",
        member->vrf);
}

static struct vni_member *
find_worst(const GPtrArray *members)
{
    struct vni_member *worst = NULL;

    FOR_EACH (struct vni_member, member, members) {
        if (member->misses > (worst ? worst->misses : 0)) {
            worst = member;
        }
    }
    return worst;
}

static gboolean
judge_tenant(void *vni G_GNUC_UNUSED, void *data, void *report)
{
    const GPtrArray *members = data;

    judge_targets(report, members);
    FOR_EACH (struct vni_member, to, members) {
        if (to->leaf->reading.routes) {
            judge_nics(report, to, to);
        }
        FOR_EACH (struct vni_member, from, members) {
            if (from->nics->len && must_meet(to, from)) {
                judge_path(report, to, from);
            }
        }
    }
    for (struct vni_member *worst = find_worst(members); worst; worst = find_worst(members)) {
        report_unseen(report, members, worst);
    }
    return FALSE;
}

static int
compare_vnis(const void *a, const void *b, void *unused G_GNUC_UNUSED)
{
    return GPOINTER_TO_INT(a) - GPOINTER_TO_INT(b);
}

void
pod_judge_vnis(struct pod_scene *scene, struct pod_report *report)
{
    g_autoptr(GTree) tenants =
        g_tree_new_full(compare_vnis, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    const char *name = NULL;
    json_t *vrf = NULL;

    FOR_EACH (struct checked_switch, leaf, scene->switches) {
        if (!leaf->reading.tree) {
            continue;
        }
        json_object_foreach (json_at(leaf->reading.tree->root, "vrf"), name, vrf) {
            judge_vrf(report, leaf, name, tenants);
        }
    }
    g_tree_foreach(tenants, judge_tenant, report);
}
