#include "proof/leases.h"

#include "model/tenant.h"
#include "proof/holders.h"
#include "util/each.h"
#include "util/text.h"

struct lease_reader {
    struct observation *observation;
    const char *trunk;
    GHashTable *vnets;    /* struct vnet by id. */
    GHashTable *segments; /* The vertex of each tenant's vNet, by the vNet's id. */
    GHashTable *bridges;  /* The vertex of each bridge that was made for a tenant, by its name. */
    GHashTable *holders;  /* struct holder by VM id, once that is decided. */
    GHashTable *sharers;  /* For each vertex that is not judged, its first tenant or MANY. */
    int count;
};

static const char MANY[] = "many";

static void *
by_id(GHashTable *table, int id)
{
    return g_hash_table_lookup(table, GINT_TO_POINTER(id));
}

static struct vertex *
add_tag(struct observation *observation, int vlan)
{
    if (!observation->tags[vlan]) {
        observation->tags[vlan] = observation_segment(observation, NULL, "tag/%d", vlan);
        observation->tags[vlan]->label = observation_text(observation, "VLAN tag %d", vlan);
    }
    return observation->tags[vlan];
}

static void
add_tenants_segments(struct lease_reader *self, const struct tenant *tenant)
{
    struct observation *observation = self->observation;
    const struct vnet *vnet = by_id(self->vnets, tenant->vnet_id);
    const char *owner = g_intern_string(tenant->name);
    int vlan = tenant_vlan_tag(tenant);

    if (vlan > 0 && vlan <= VLAN_MAX) {
        add_tag(observation, vlan)->owner = owner;
    }
    if (!vnet) {
        return;
    }

    struct vertex *segment = observation_segment(observation, NULL, "vnet/%d", vnet->id);

    segment->label = observation_text(observation, "vNet %d", vnet->id);
    segment->owner = owner;
    g_hash_table_insert(self->segments, GINT_TO_POINTER(vnet->id), segment);
    if (tenant->vnet_origin == VNET_MADE && vnet->bridging.bridge) {
        struct vertex *bridge = observation_segment(observation, NULL, "vnet/%d/bridge", vnet->id);

        bridge->label = observation_text(observation, "bridge %s", vnet->bridging.bridge);
        bridge->owner = owner;
        g_hash_table_insert(self->bridges, vnet->bridging.bridge, bridge);
    }
}

/* A reservation is a part of its parent's network. */
static struct vertex *
tenants_vnet(const struct lease_reader *self, int vnet_id)
{
    const struct vnet *vnet = by_id(self->vnets, vnet_id);
    struct vertex *segment = by_id(self->segments, vnet_id);

    if (!segment && vnet) {
        return by_id(self->segments, vnet->parent_id);
    }
    return segment;
}

static struct vertex *
tenants_bridge(const struct lease_reader *self, const struct nic *nic)
{
    return nic->bridging.bridge ? g_hash_table_lookup(self->bridges, nic->bridging.bridge) : NULL;
}

/* The tenants' segments that the NIC is in. */
static GPtrArray *
segments_of(const struct lease_reader *self, const struct nic *nic, const GArray *vlans)
{
    struct vertex *named[] = {tenants_vnet(self, nic->vnet_id), tenants_bridge(self, nic)};
    GPtrArray *segments = g_ptr_array_new();

    for (size_t i = 0; i < G_N_ELEMENTS(named); i++) {
        if (named[i]) {
            g_ptr_array_add(segments, named[i]);
        }
    }
    FOR_EACH_VALUE (int, vlan, vlans) {
        struct vertex *tag = observation_tag(self->observation, *vlan);

        if (tag && tag->owner) {
            g_ptr_array_add(segments, tag);
        }
    }
    return segments;
}

/* The tenant of the VM's owner that this NIC is in, or else the owner's only one; or NULL. */
static const struct tenant *
find_own_tenant(const struct lease_reader *self, const struct nic *nic, const GPtrArray *segments,
                bool *is_in_it)
{
    const struct tenant *only = NULL;
    int count = 0;

    FOR_EACH (struct tenant, tenant, self->observation->tenants) {
        if (!tenant_has_owner(tenant, nic->uid, nic->gid)) {
            continue;
        }
        FOR_EACH (struct vertex, segment, segments) {
            if (g_str_equal(segment->owner, tenant->name)) {
                *is_in_it = true;
                return tenant;
            }
        }
        only = tenant;
        count++;
    }
    return count == 1 ? only : NULL;
}

/* A VM that runs joins its NICs and its devices, so they all have one holder. */
static struct holder
holder_of_nic(struct lease_reader *self, const struct nic *nic, const GPtrArray *segments)
{
    const struct holder *decided = nic->connected ? by_id(self->holders, nic->vm_id) : NULL;
    bool is_in_it = false;

    if (decided) {
        return *decided;
    }

    const struct tenant *tenant = find_own_tenant(self, nic, segments, &is_in_it);

    if (!tenant || (nic->uid == ONEADMIN_UID && !is_in_it)) {
        return holder_without_tenant(nic->vm_id, nic->uid);
    }

    struct holder holder = {
        .kind = HOLDER_TENANT, .tenant = g_intern_string(tenant->name), .vm_id = nic->vm_id};

    if (is_in_it && nic->connected) {
        g_hash_table_insert(self->holders, GINT_TO_POINTER(nic->vm_id),
                            g_memdup2(&holder, sizeof holder));
    }
    return holder;
}

static void
join_unjudged(struct lease_reader *self, struct vertex *endpoint, struct vertex *segment)
{
    const char *first = g_hash_table_lookup(self->sharers, segment);
    const char *tenant = endpoint->holder.tenant;

    vertex_add_edge(endpoint, (struct edge){.to = segment, .flags = EDGE_UNJUDGED});
    vertex_add_edge(segment, (struct edge){.to = endpoint, .flags = EDGE_UNJUDGED});
    if (tenant && first != tenant) {
        g_hash_table_insert(self->sharers, segment, (void *)(first ? MANY : tenant));
    }
}

/* Whether the vNet, or the one that it was reserved from, is a tenant's or belongs to a tenant's
 * owner.  Any other is the operator's, who has given it to tenants to share. */
static bool
is_private(const struct lease_reader *self, const struct vnet *vnet)
{
    if (vnet && vnet->parent_id >= 0) {
        vnet = by_id(self->vnets, vnet->parent_id);
    }
    if (!vnet || by_id(self->segments, vnet->id)) {
        return vnet != NULL;
    }
    FOR_EACH (struct tenant, tenant, self->observation->tenants) {
        if (vnet->uid != ONEADMIN_UID && tenant_has_owner(tenant, vnet->uid, vnet->gid)) {
            return true;
        }
    }
    return false;
}

/* Any NIC can send with its tag, but only one on a private vNet is not meant to be reached. */
static void
join_by_tag(struct lease_reader *self, const struct bridging *bridging, struct vertex *endpoint,
            bool private)
{
    struct observation *observation = self->observation;
    struct vertex *tag =
        observation_segment(observation, NULL, "tag/%s/%s", bridging->phydev, bridging->tag);

    tag->label = observation_text(observation, "tag %s on %s", bridging->tag, bridging->phydev);
    vertex_add_edge(endpoint, (struct edge){.to = tag});
    if (private) {
        vertex_add_edge(tag, (struct edge){.to = endpoint});
    }
}

/* The networks that onefabric does not keep for a tenant. */
static void
join_other_networks(struct lease_reader *self, const struct nic *nic, struct vertex *endpoint)
{
    struct observation *observation = self->observation;
    const struct bridging *bridging = &nic->bridging;
    bool private = is_private(self, by_id(self->vnets, nic->vnet_id));

    if (nic->vnet_id >= 0 && !tenants_vnet(self, nic->vnet_id)) {
        struct vertex *vnet = observation_segment(observation, NULL, "vnet/%d", nic->vnet_id);

        vnet->label = observation_text(observation, "vNet %d", nic->vnet_id);
        if (private) {
            vertex_join(endpoint, vnet, NULL);
        } else {
            join_unjudged(self, endpoint, vnet);
        }
    }
    if (bridging->phydev && bridging->tag) {
        join_by_tag(self, bridging, endpoint, private);
    }
    if (bridging->bridge && nic->host_name && !tenants_bridge(self, nic)) {
        struct vertex *bridge =
            observation_segment(observation, NULL, "bridge/%d/%s/%s", nic->host_id,
                                bridging->bridge, bridging->tag ? bridging->tag : "");

        bridge->label =
            observation_text(observation, "bridge %s of %s", bridging->bridge, nic->host_name);
        join_unjudged(self, endpoint, bridge);
    }
}

static void
add_nic(struct lease_reader *self, const struct nic *nic)
{
    g_autoptr(GArray) vlans = bridging_vlans(&nic->bridging, self->trunk);
    g_autoptr(GPtrArray) segments = segments_of(self, nic, vlans);
    g_autofree char *name = g_strdup_printf("nic/%d", self->count++);
    g_autofree char *label = g_strdup_printf("NIC %d", nic->id);
    struct vertex *endpoint = observation_endpoint(self->observation, name, label, HOLDER_NOBODY);

    endpoint->holder = holder_of_nic(self, nic, segments);
    FOR_EACH (struct vertex, segment, segments) {
        vertex_join(endpoint, segment, NULL);
    }
    if (!nic->connected) {
        return;
    }
    join_other_networks(self, nic, endpoint);

    /* Nothing leads back, so the operator's VLAN joins no two NICs.  It may lead to others. */
    FOR_EACH_VALUE (int, vlan, vlans) {
        struct vertex *tag = add_tag(self->observation, *vlan);

        if (!tag->owner) {
            vertex_add_edge(endpoint, (struct edge){.to = tag});
        }
    }
}

static void
note_holders_of_devices(struct lease_reader *self)
{
    FOR_EACH (struct vertex, vertex, self->observation->vertices) {
        const struct holder *holder = &vertex->holder;

        if (holder->vm_id >= 0 && tenants_find_name(self->observation->tenants, holder->tenant)) {
            g_hash_table_insert(self->holders, GINT_TO_POINTER(holder->vm_id),
                                g_memdup2(holder, sizeof *holder));
        }
    }
}

static void
note_shared_networks(const struct lease_reader *self)
{
    const struct vertex *example = NULL;
    int count = 0;

    FOR_EACH (struct vertex, vertex, self->observation->vertices) {
        if (g_hash_table_lookup(self->sharers, vertex) == MANY) {
            example = example ? example : vertex;
            count++;
        }
    }
    if (example) {
        observation_miss(
            self->observation, NULL, false,
            "what passes on %d vNet(s) or bridge(s) of yours that several tenants' VMs are on, such as %s",
            count, example->label);
    }
}

static void
note_operators_vm(struct observation *observation, int vm_id, const char *vouched,
                  const char *tenant, const char *other)
{
    g_auto(GStrv) ids = text_split_list(vouched);
    g_autofree char *id = g_strdup_printf("%d", vm_id);
    bool is_vouched = g_strv_contains((const char *const *)ids, id);

    observation_miss(observation, NULL, !is_vouched,
                     "whether oneadmin's VM %d forwards between the tenants %s and %s; %s", vm_id,
                     tenant, other,
                     is_vouched ? "isolating_vms is your word that it does not"
                                : "if it does not, name it in isolating_vms");
}

/* A VM of the operator's in two tenants' networks may be a router, or may keep them apart. */
static void
note_operators_vms(struct observation *observation, const char *vouched)
{
    g_autoptr(GHashTable) first_owners = g_hash_table_new(NULL, NULL);

    FOR_EACH (struct vertex, vertex, observation->vertices) {
        void *vm_id = GINT_TO_POINTER(vertex->holder.vm_id);

        if (vertex->holder.kind != HOLDER_OPERATOR || vertex->holder.vm_id < 0) {
            continue;
        }
        FOR_EACH_VALUE (struct edge, edge, vertex->edges) {
            const char *first = g_hash_table_lookup(first_owners, vm_id);
            const char *owner = edge->to->owner;

            if (!owner || first == owner || first == MANY) {
                continue;
            }
            g_hash_table_insert(first_owners, vm_id, (void *)(first ? MANY : owner));
            if (first) {
                note_operators_vm(observation, vertex->holder.vm_id, vouched, first, owner);
            }
        }
    }
}

void
leases_observe(struct observation *observation, const struct settings *settings,
               const GPtrArray *nics, const GPtrArray *vnets)
{
    g_autoptr(GHashTable) vnets_by_id = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) segments = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) bridges = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) holders = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) sharers = g_hash_table_new(NULL, NULL);
    struct lease_reader self = {.observation = observation,
                                .trunk = settings->vnet_phydev,
                                .vnets = vnets_by_id,
                                .segments = segments,
                                .bridges = bridges,
                                .holders = holders,
                                .sharers = sharers};

    FOR_EACH (struct vnet, vnet, vnets) {
        g_hash_table_insert(vnets_by_id, GINT_TO_POINTER(vnet->id), vnet);
    }
    FOR_EACH (struct tenant, tenant, observation->tenants) {
        add_tenants_segments(&self, tenant);
    }
    note_holders_of_devices(&self);
    FOR_EACH (struct nic, nic, nics) {
        if (nic->unreadable) {
            observation_miss(observation, NULL, true, "the NICs of VM %d: %s", nic->vm_id,
                             nic->unreadable);
        } else {
            add_nic(&self, nic);
        }
    }
    note_shared_networks(&self);
    note_operators_vms(observation, settings->isolating_vms);
    observation_cover(observation, NULL,
                      "%d virtual NIC(s), by OpenNebula's record of their vNets, bridges and tags",
                      self.count);
}
