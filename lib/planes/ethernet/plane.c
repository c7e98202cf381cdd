#include "planes/ethernet/failures.h"
#include "planes/ethernet/guest_routes.h"
#include "planes/ethernet/leaf.h"
#include "planes/ethernet/networks.h"
#include "planes/ethernet/observe.h"
#include "planes/ethernet/pod_check.h"
#include "planes/ethernet/reach.h"
#include "planes/ethernet/reading.h"
#include "planes/ethernet/roles.h"
#include "planes/ethernet/room.h"
#include "planes/ethernet/session.h"
#include "planes/ethernet/settings.h"
#include "planes/ethernet/steps.h"
#include "planes/ethernet/switches.h"
#include "planes/ethernet/vlan.h"
#include "planes/ethernet/vrf.h"
#include "planes/list.h"
#include "util/each.h"
#include "util/parallel.h"

#define IN_OPERATORS_VLAN "the tenant's server is in this VLAN of the operator's"
#define SHARED_VLAN                                                                                \
    "the servers of several tenants are in this VLAN of the operator's; take them out on the leaf"

struct leaf_run {
    const struct plane_run *run;
    const json_t *fragment;
};

static void
port_free(void *pointer)
{
    struct port *port = pointer;

    json_decref(port->live);
    g_clear_pointer(&port->segments, g_ptr_array_unref);
    g_free(port);
}

static void
leaf_free(void *leaf)
{
    g_ptr_array_unref(((struct leaf *)leaf)->ports);
    g_free(leaf);
}

static struct leaf *
find_or_add_leaf(GPtrArray *leaves, const char *address)
{
    FOR_EACH (struct leaf, leaf, leaves) {
        if (g_str_equal(leaf->address, address)) {
            return leaf;
        }
    }

    struct leaf *leaf = g_new(struct leaf, 1);

    *leaf = (struct leaf){address, g_ptr_array_new_with_free_func(port_free), report_new(),
                          report_new()};
    g_ptr_array_add(leaves, leaf);
    return leaf;
}

static void
add_port(struct leaf *leaf, const struct target *target, struct want *want)
{
    g_autofree char *device = wiring_port_key(leaf->address, want->wire->switch_port);
    struct port *port = g_new(struct port, 1);

    *port = (struct port){
        want, target,
        report_add(leaf->report, ETHERNET_PLANE, target->snapshot->host, want, device), NULL, NULL};
    g_ptr_array_add(leaf->ports, port);
}

static void
converge_leaf(void *leaf, void *pointer)
{
    const struct leaf_run *context = pointer;

    leaf_converge(leaf, context->run, context->fragment);
}

/* The operator's VLANs stay on a trunk, and so can join the servers of two tenants. */
static void
report_segments(const struct leaf *leaf, GPtrArray *report)
{
    FOR_EACH (struct port, port, leaf->ports) {
        const struct tenant *tenant = port->want->network;

        if (!tenant) {
            continue;
        }
        FOR_EACH (char, segment, port->segments) {
            g_autofree char *device = g_strdup_printf("%s in %s", port->finding->device, segment);
            struct finding *finding = report_add(report, ETHERNET_PLANE, NULL, NULL, device);

            finding->tenant = g_strdup(tenant->name);
            finding->found = g_strdup(segment);
            finding_judge(finding, VERDICT_FOREIGN, IN_OPERATORS_VLAN);
        }
    }
}

/* Marks as leaks the findings of an operator's VLAN that has the servers of several tenants.  It
 * takes a whole survey, since those may be read in different rounds. */
static void
join_segments(GPtrArray *report)
{
    g_autoptr(GHashTable) firsts = g_hash_table_new(g_str_hash, g_str_equal);

    FOR_EACH (struct finding, finding, report) {
        if (g_strcmp0(finding->detail, IN_OPERATORS_VLAN) != 0) {
            continue;
        }

        struct finding *first = g_hash_table_lookup(firsts, finding->found);

        if (!first) {
            g_hash_table_insert(firsts, finding->found, finding);
        } else if (!g_str_equal(first->tenant, finding->tenant)) {
            finding_judge(first, VERDICT_LEAK, SHARED_VLAN);
        }
    }
    FOR_EACH (struct finding, finding, report) {
        if (g_strcmp0(finding->detail, IN_OPERATORS_VLAN) != 0) {
            continue;
        }

        const struct finding *first = g_hash_table_lookup(firsts, finding->found);

        if (first && first->verdict == VERDICT_LEAK) {
            finding_judge(finding, VERDICT_LEAK, SHARED_VLAN);
        }
    }
}

static void
converge(const struct plane_run *run, GPtrArray *report)
{
    g_autoptr(GPtrArray) leaves = g_ptr_array_new_with_free_func(leaf_free);
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) fragment =
        vrf_read_fragment(ethernet_config(run->settings)->vrf_fragment, &error);

    FOR_EACH (struct target, target, run->targets) {
        FOR_EACH (struct want, want, target->wants) {
            if (!want->wire || wire_role(want->wire)->plane != &ethernet_plane || !want->in_scope) {
                continue;
            }
            /* Parking needs no fragment, so a broken one must not keep a port open. */
            if (error && want->intent == INTENT_ATTACH) {
                finding_fail(report_add(report, ETHERNET_PLANE, target->snapshot->host, want,
                                        pci_format(want->address).text),
                             error->message);
            } else {
                add_port(find_or_add_leaf(leaves, want->wire->switch_name), target, want);
            }
        }
    }
    parallel_each(leaves, PARALLEL_CONNECTIONS, converge_leaf, &(struct leaf_run){run, fragment});
    FOR_EACH (struct leaf, leaf, leaves) {
        if (run->wants_evidence) {
            report_segments(leaf, report);
        }
        g_ptr_array_extend_and_steal(report, leaf->report);
        g_ptr_array_extend_and_steal(report, leaf->strays);
    }
}

static char *
batch_key(const struct host *host G_GNUC_UNUSED, const struct wire *wire)
{
    return g_strdup(wire->switch_name);
}

static bool
used_numbers(const struct settings *settings, const GPtrArray *hosts,
             bool to_allocate G_GNUC_UNUSED, struct number_sets *used, bool *later G_GNUC_UNUSED,
             GError **error)
{
    g_autoptr(GPtrArray) leaves = hosts_leaves(hosts);
    g_autoptr(GPtrArray) trees = leaves_read_trees(settings, leaves, error);

    FOR_EACH (struct tree, tree, trees) {
        vlan_collect_numbers(tree, number_set(used, VLAN_SPACE), number_set(used, VNI_SPACE));
        room_add_reserved_vlans(tree, number_set(used, VLAN_SPACE));
    }
    return trees != NULL;
}

static void
find_away(const struct settings *settings, const GPtrArray *hosts, GHashTable *away)
{
    g_autoptr(GPtrArray) leaves = hosts_leaves(hosts);

    leaves_find_away(settings, leaves, away);
    FOR_EACH (char, leaf, leaves) {
        if (leaf_failure_keeps_off_offer(leaf)) {
            g_hash_table_add(away, g_strdup(leaf));
        }
    }
}

static void
note_failed_change(const struct wire *wire)
{
    leaf_failure_record(wire->switch_name);
}

static bool
health(const struct settings *settings G_GNUC_UNUSED, const struct host *host, GError **error)
{
    g_autoptr(GPtrArray) leaves = hosts_leaves(&(GPtrArray){(void **)&host, 1});
    const char *away = leaves_find_known_away(leaves);

    if (away) {
        return fail(error, ERROR_UNKNOWN,
                    "leaf %s did not answer when last asked; check it, then run 'onefabric verify'",
                    away);
    }
    FOR_EACH (char, leaf, leaves) {
        if (!leaf_failure_check(leaf, error)) {
            g_prefix_error(error, "leaf %s is degraded: ", leaf);
            return false;
        }
    }
    return true;
}

static json_t *
list_leaves(const struct settings *settings G_GNUC_UNUSED, const GPtrArray *hosts)
{
    g_autoptr(GPtrArray) leaves = hosts_leaves(hosts);
    json_t *list = json_array();

    FOR_EACH (char, leaf, leaves) {
        json_array_append_new(list, json_pack("{s:o}", "name", json_text(leaf)));
    }
    return list;
}

static bool
check_access(const struct settings *settings, const struct host *host, GError **error)
{
    g_autoptr(GPtrArray) leaves = hosts_leaves(&(GPtrArray){(void **)&host, 1});

    FOR_EACH (char, leaf, leaves) {
        g_autoptr(tree_t) tree = leaf_read_tree(settings, leaf, NULL, error);

        if (!tree) {
            return false;
        }
    }
    return true;
}

const struct plane ethernet_plane = {
    .name = ETHERNET_PLANE,
    .roles = (const struct port_role *const[]){&east_west_role, &access_role, &trunk_role, NULL},
    .networks =
        (const struct network_kind *const[]){&east_west_network, &north_south_network, NULL},
    .adopter = &ethernet_adopter,
    .setup = &ethernet_setup,
    .pod_checker = &ethernet_pod_checker,
    .watcher = &(const struct device_watcher){"leaf", list_leaves, ethernet_look},
    .link_reader = &ethernet_link_reader,
    .batch_key = batch_key,
    .spell_port = wiring_canonical_port,
    .remark_wiring = guest_routes_remark,
    .can_discover = ethernet_can_discover,
    .conclude = join_segments,
    .converge = converge,
    .await = leaf_await,
    .observe = ethernet_observe,
    .used_numbers = used_numbers,
    .health = health,
    .discover = ethernet_discover,
    .read_nic_addresses = ethernet_read_nic_addresses,
    .find_away = find_away,
    .note_failed_change = note_failed_change,
    .read_switches = ethernet_read_switches,
    .check_access = check_access,
};
