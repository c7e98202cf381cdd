#include "tenant/vnet_judge.h"

#include "tenant/vnet.h"
#include "tenant/vnet_rights.h"
#include "util/each.h"

struct networks {
    const char *trunk;
    GHashTable *vnets;     /* By id. */
    GHashTable *by_vnet;   /* The tenant of its own vNet, and of a parent in its network. */
    GHashTable *by_bridge; /* Only of the vNets that we made. */
    GHashTable *by_vlan;
};
typedef struct networks networks_t;

static void
networks_clear(struct networks *networks)
{
    g_hash_table_unref(networks->vnets);
    g_hash_table_unref(networks->by_vnet);
    g_hash_table_unref(networks->by_bridge);
    g_hash_table_unref(networks->by_vlan);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(networks_t, networks_clear)

static void *
find_by_number(GHashTable *table, int number)
{
    return g_hash_table_lookup(table, GINT_TO_POINTER(number));
}

static struct networks
index_networks(const struct vnet_facts *facts)
{
    struct networks networks = {
        facts->trunk, g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL),
        g_hash_table_new(g_str_hash, g_str_equal), g_hash_table_new(NULL, NULL)};

    FOR_EACH (struct vnet, vnet, facts->vnets) {
        g_hash_table_insert(networks.vnets, GINT_TO_POINTER(vnet->id), vnet);
    }
    FOR_EACH (struct tenant, tenant, facts->tenants) {
        const struct vnet *vnet = find_by_number(networks.vnets, tenant->vnet_id);
        bool made = vnet && tenant->vnet_origin == VNET_MADE;
        const struct vnet *parent = made ? find_by_number(networks.vnets, vnet->parent_id) : NULL;

        if (tenant_vlan_tag(tenant)) {
            g_hash_table_insert(networks.by_vlan, GINT_TO_POINTER(tenant_vlan_tag(tenant)), tenant);
        }
        if (vnet) {
            g_hash_table_insert(networks.by_vnet, GINT_TO_POINTER(vnet->id), tenant);
        }
        if (parent && !vnet_parent_leads_nowhere(parent, vnet)) {
            g_hash_table_insert(networks.by_vnet, GINT_TO_POINTER(vnet->parent_id), tenant);
        }
        if (made && vnet->bridging.bridge) {
            g_hash_table_insert(networks.by_bridge, vnet->bridging.bridge, tenant);
        }
    }
    return networks;
}

/* The tenant whose vNet this is, or was reserved from. */
static const struct tenant *
home_of(const struct networks *networks, const struct vnet *vnet)
{
    if (!vnet) {
        return NULL;
    }

    const struct tenant *tenant = find_by_number(networks->by_vnet, vnet->id);

    return tenant ? tenant : find_by_number(networks->by_vnet, vnet->parent_id);
}

/* The tenants other than 'home' whose VLAN or bridge it reaches. */
static GPtrArray *
others_reached(const struct networks *networks, const struct bridging *bridging,
               const struct tenant *home)
{
    g_autoptr(GArray) vlans = bridging_vlans(bridging, networks->trunk);
    struct tenant *bridged =
        bridging->bridge ? g_hash_table_lookup(networks->by_bridge, bridging->bridge) : NULL;
    GPtrArray *tenants = g_ptr_array_new();

    if (bridged && bridged != home) {
        g_ptr_array_add(tenants, bridged);
    }
    FOR_EACH_VALUE (int, vlan, vlans) {
        struct tenant *tenant = find_by_number(networks->by_vlan, *vlan);

        if (tenant && tenant != home && tenant != bridged) {
            g_ptr_array_add(tenants, tenant);
        }
    }
    return tenants;
}

static struct finding *
add_finding(GPtrArray *report, const char *device, const struct tenant *tenant,
            const struct bridging *bridging)
{
    struct finding *finding = report_add(report, NULL, NULL, NULL, device);

    finding->tenant = g_strdup(tenant->name);
    if (bridging) {
        finding->found = bridging_describe(bridging);
        finding->found_network = tenant_network(tenant);
    }
    return finding;
}

static struct finding *
add_vnet_finding(GPtrArray *report, const struct vnet *vnet, const struct tenant *tenant,
                 const struct bridging *bridging)
{
    g_autofree char *device = g_strdup_printf("vNet %d", vnet->id);

    return add_finding(report, device, tenant, bridging);
}

static void
plan_closing(GPtrArray *report, const struct vnet *vnet, const struct tenant *tenant,
             const char *fault)
{
    struct finding *finding = add_vnet_finding(report, vnet, tenant, NULL);

    finding->found = g_strdup("other rights");
    finding->wanted = g_strdup("its tenant's alone");
    finding->outcome = OUTCOME_PLANNED;
    finding_judge(finding, VERDICT_DRIFT, "%s", fault);
}

static void
judge_rights(const struct networks *networks, const GArray *rules, const struct tenant *tenant,
             GPtrArray *report)
{
    const struct vnet *vnet = find_by_number(networks->vnets, tenant->vnet_id);

    if (!vnet) {
        return;
    }

    const struct vnet *parent = find_by_number(networks->vnets, vnet->parent_id);

    if (vnet->unreadable || (parent && parent->unreadable)) {
        finding_fail(add_vnet_finding(report, vnet, tenant, NULL),
                     vnet->unreadable ? vnet->unreadable : parent->unreadable);
        return;
    }

    g_autofree char *fault = vnet_rights_fault(vnet, tenant, rules);
    int wider_rule = vnet_rights_wider_rule(vnet, tenant, rules);

    if (vnet->parent_id < 0) {
        plan_closing(report, vnet, tenant,
                     "every group of the default VDC may use it; a reservation takes its place");
    } else if (fault) {
        plan_closing(report, vnet, tenant, fault);
    } else if (vnet_is_unfinished(vnet)) {
        plan_closing(report, vnet, tenant, "it does not have the tenant's name yet");
    }
    if (parent && !vnet_parent_is_closed(parent, vnet)) {
        plan_closing(report, parent, tenant,
                     "it leads into the tenant's network, and is not locked");
    }
    if (wider_rule >= 0) {
        finding_judge(add_vnet_finding(report, vnet, tenant, NULL), VERDICT_DRIFT,
                      "ACL rule %d lets others use it; replace that by rules for single vNets",
                      wider_rule);
    }
}

void
vnet_judge_rights(const struct vnet_facts *facts, GPtrArray *report)
{
    g_auto(networks_t) networks = index_networks(facts);

    FOR_EACH (struct tenant, tenant, facts->tenants) {
        if (tenant->vnet_origin == VNET_MADE && tenant->state <= TENANT_SUSPENDED) {
            judge_rights(&networks, facts->rules, tenant, report);
        }
    }
}

/* 'part' names an override, or is NULL for the vNet's own attributes. */
static void
judge_tags(const struct networks *networks, const struct vnet *vnet, const char *part,
           const struct bridging *bridging, GPtrArray *report)
{
    const struct tenant *home = home_of(networks, vnet);
    g_autoptr(GPtrArray) others = others_reached(networks, bridging, home);
    bool mistagged = home && home->vnet_origin == VNET_MADE && !vnet_is_tagged_for(bridging, home);
    bool ours = mistagged && !part && find_by_number(networks->by_vnet, vnet->id) &&
                home->state <= TENANT_SUSPENDED;
    const char *remedy = ours ? "" : "; correct that, or delete it";

    if (mistagged) {
        struct finding *finding = add_vnet_finding(report, vnet, home, bridging);

        finding->wanted = tenant_vlan_tag(home) ? g_strdup_printf("tag %d", tenant_vlan_tag(home))
                                                : g_strdup("no tag");
        finding->outcome = ours ? OUTCOME_PLANNED : OUTCOME_NONE;
        finding_judge(finding, VERDICT_LEAK, "%s does not have just its tenant's tag%s",
                      part ? part : "it", remedy);
    }
    FOR_EACH (struct tenant, other, others) {
        if (home || !tenant_has_owner(other, vnet->uid, vnet->gid)) {
            finding_judge(add_vnet_finding(report, vnet, other, bridging), VERDICT_LEAK,
                          "%s leads into this tenant's network%s", part ? part : "it", remedy);
        }
    }
}

void
vnet_judge_vnets(const struct vnet_facts *facts, GPtrArray *report)
{
    g_auto(networks_t) networks = index_networks(facts);

    FOR_EACH (struct vnet, vnet, facts->vnets) {
        const struct tenant *home = home_of(&networks, vnet);
        bool operators = vnet->uid == ONEADMIN_UID;

        /* Only the NICs that are on these count. */
        if (vnet->unreadable || (operators && !home)) {
            continue;
        }
        if (home && !operators && !find_by_number(networks.by_vnet, vnet->id) &&
            !tenant_has_owner(home, vnet->uid, vnet->gid)) {
            finding_judge(
                add_vnet_finding(report, vnet, home, &vnet->bridging), VERDICT_LEAK,
                "user %d has this reservation of the tenant's vNet %d; run 'onevnet delete %d'",
                vnet->uid, vnet->parent_id, vnet->id);
        }
        judge_tags(&networks, vnet, NULL, &vnet->bridging, report);
        FOR_EACH (struct vnet_override, override, vnet->overrides) {
            struct bridging merged = bridging_merge(&vnet->bridging, &override->bridging);

            judge_tags(&networks, vnet, override->name, &merged, report);
        }
    }
}

static void
add_nic_finding(GPtrArray *report, const struct nic *nic, const struct tenant *tenant,
                const char *fault)
{
    g_autofree char *device = g_strdup_printf("VM %d NIC %d", nic->vm_id, nic->id);
    struct finding *finding = add_finding(report, device, tenant, &nic->bridging);

    finding->vm_id = nic->vm_id;
    finding->host_id = nic->host_id;
    finding->host = g_strdup(nic->host_name);
    if (nic->uid == ONEADMIN_UID) {
        finding_judge(finding, VERDICT_FOREIGN, "the operator's VM is in this tenant's network");
    } else {
        finding_judge(finding, VERDICT_LEAK, "%s; run 'onevm nic-detach %d %d'", fault, nic->vm_id,
                      nic->id);
    }
}

/* Where its vNet names no interface, a NIC's own stands. */
static bool
is_misconnected(const struct nic *nic, const struct vnet *vnet, const struct tenant *home)
{
    return home->vnet_origin == VNET_MADE && (!vnet_is_tagged_for(&nic->bridging, home) ||
                                              (nic->bridging.phydev && !vnet->bridging.phydev &&
                                               !vnet->overrides->len && !vnet->unreadable));
}

/* *joined is the tenant of its owner's that the VM's earlier NICs are in, or NULL. */
static void
judge_nic(const struct networks *networks, const struct nic *nic, const struct tenant **joined,
          GPtrArray *report)
{
    const struct vnet *vnet = find_by_number(networks->vnets, nic->vnet_id);
    const struct tenant *home = home_of(networks, vnet);
    g_autoptr(GPtrArray) reached = others_reached(networks, &nic->bridging, home);

    if (home) {
        g_ptr_array_insert(reached, 0, (void *)home);
    }
    FOR_EACH (struct tenant, tenant, reached) {
        if (!tenant_has_owner(tenant, nic->uid, nic->gid)) {
            g_autofree char *fault = g_strdup_printf(
                "it is in this tenant's network, but the VM is user %d's", nic->uid);

            add_nic_finding(report, nic, tenant, fault);
        } else if (vnet && home && tenant == home && is_misconnected(nic, vnet, home)) {
            add_nic_finding(report, nic, tenant, "it does not have just its tenant's tag");
        } else if (nic->connected && *joined && *joined != tenant) {
            g_autofree char *fault =
                g_strdup_printf("the VM is also in the network of tenant %s", (*joined)->name);

            add_nic_finding(report, nic, tenant, fault);
        } else {
            *joined = tenant;
        }
    }
}

void
vnet_judge_nics(const struct vnet_facts *facts, GPtrArray *report)
{
    g_auto(networks_t) networks = index_networks(facts);
    const struct tenant *joined = NULL;
    int vm_id = -1;

    FOR_EACH (struct nic, nic, facts->nics) {
        if (nic->vm_id != vm_id) {
            vm_id = nic->vm_id;
            joined = NULL;
        }
        if (nic->unreadable) {
            g_autofree char *device = g_strdup_printf("VM %d NICs", nic->vm_id);
            struct finding *finding = report_add(report, NULL, NULL, NULL, device);

            finding->vm_id = nic->vm_id;
            finding_fail(finding, nic->unreadable);
        } else {
            judge_nic(&networks, nic, &joined, report);
        }
    }
}
