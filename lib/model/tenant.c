#include "model/tenant.h"

#include "util/each.h"
#include "util/text.h"

const char *const tenant_state_names[] = {"active", "suspended", "creating", "deleting", NULL};

const struct tenant_field tenant_selector_field = {"selector"};
const struct tenant_field tenant_vlan_tag_field = {"VLAN tag"};

struct tenant *
tenant_copy(const struct tenant *tenant)
{
    struct tenant *copy = g_memdup2(tenant, sizeof *tenant);

    copy->name = g_strdup(tenant->name);
    copy->description = g_strdup(tenant->description);
    copy->assignments = tenant->assignments ? g_array_copy(tenant->assignments) : NULL;
    return copy;
}

void
tenant_free(void *pointer)
{
    struct tenant *tenant = pointer;

    g_free(tenant->name);
    g_free(tenant->description);
    g_clear_pointer(&tenant->assignments, g_array_unref);
    g_free(tenant);
}

/* The field's place, or the first free one. */
static int
place_of(const struct tenant *tenant, const struct tenant_field *field)
{
    for (int i = 0; i < TENANT_MAX_FIELDS; i++) {
        if (!tenant->values[i].field || tenant->values[i].field == field) {
            return i;
        }
    }
    g_error("no room for a tenant's %s; raise TENANT_MAX_FIELDS", field->name);
}

int
tenant_get(const struct tenant *tenant, const struct tenant_field *field)
{
    return tenant->values[place_of(tenant, field)].number;
}

void
tenant_set(struct tenant *tenant, const struct tenant_field *field, int value)
{
    tenant->values[place_of(tenant, field)] = (struct tenant_value){field, value, NULL};
}

const char *
tenant_get_text(const struct tenant *tenant, const struct tenant_field *field)
{
    return tenant->values[place_of(tenant, field)].text;
}

void
tenant_set_text(struct tenant *tenant, const struct tenant_field *field, const char *text)
{
    tenant->values[place_of(tenant, field)] =
        (struct tenant_value){field, 0, g_intern_string(text)};
}

int
tenant_selector(const struct tenant *tenant)
{
    return tenant_get(tenant, &tenant_selector_field);
}

void
tenant_set_selector(struct tenant *tenant, int selector)
{
    tenant_set(tenant, &tenant_selector_field, selector);
}

int
tenant_vlan_tag(const struct tenant *tenant)
{
    return tenant_get(tenant, &tenant_vlan_tag_field);
}

bool
tenant_is_served(const struct tenant *tenant)
{
    return tenant->state == TENANT_ACTIVE || tenant->state == TENANT_CREATING;
}

int
tenant_network(const struct tenant *tenant)
{
    return tenant_selector(tenant) ? tenant_selector(tenant) : -1 - tenant->id;
}

char *
owner_text(int uid, int gid)
{
    return g_strdup_printf("%s %d", uid >= 0 ? "user" : "group", MAX(uid, gid));
}

void
tenant_assign(struct tenant *tenant, struct assignment assignment)
{
    if (!tenant->assignments) {
        tenant->assignments = g_array_new(FALSE, FALSE, sizeof assignment);
    }
    g_array_append_val(tenant->assignments, assignment);
}

const struct tenant *
tenants_find_vni(const GPtrArray *tenants, int vni)
{
    FOR_EACH (struct tenant, tenant, tenants) {
        if (vni && tenant_selector(tenant) == vni) {
            return tenant;
        }
    }
    return NULL;
}

const struct tenant *
tenants_find_name(const GPtrArray *tenants, const char *name)
{
    FOR_EACH (struct tenant, tenant, tenants) {
        if (g_strcmp0(tenant->name, name) == 0) {
            return tenant;
        }
    }
    return NULL;
}

bool
tenant_is_assigned(const struct tenant *tenant, int host_id, pci_address_t address)
{
    FOR_EACH_VALUE (struct assignment, assignment, tenant->assignments) {
        if (assignment->host_id == host_id &&
            (assignment->whole || assignment->address == address)) {
            return true;
        }
    }
    return false;
}

const struct tenant *
tenants_find_assignee(const GPtrArray *tenants, int host_id, pci_address_t address)
{
    FOR_EACH (struct tenant, tenant, tenants) {
        if (tenant_is_assigned(tenant, host_id, address)) {
            return tenant;
        }
    }
    return NULL;
}

bool
tenant_has_owner(const struct tenant *tenant, int uid, int gid)
{
    return tenant->uid >= 0 ? tenant->uid == uid : tenant->gid == gid;
}

bool
tenant_owns(const struct tenant *tenant, const struct vm *vm)
{
    return tenant_has_owner(tenant, vm->uid, vm->gid);
}

/* Leaves *selected at 0 if no vNet of the VM has a VNI. */
static bool
select_vni(const struct vm *vm, const GPtrArray *vnets, int *selected, GError **error)
{
    FOR_EACH_VALUE (int, id, vm->vnet_ids) {
        const struct vnet *vnet = vnets_find(vnets, *id);
        int vni = 0;

        if (vnet && vnet->unreadable) {
            return fail(
                error, ERROR_UNKNOWN,
                "cannot read vNet %d (%s); remove any emoji from its template, or if it is a reservation give the hosts' account an ACL rule for it, or use run_on = frontend",
                *id, vnet->unreadable);
        }
        if (!vnet || !vnet->vni || !ints_have(vnet->lease_vms, vm->id)) {
            continue;
        }
        if (!vnet_vni(vnet, &vni, error)) {
            return false;
        }
        if (*selected && *selected != vni) {
            return fail(error, ERROR_FAILED,
                        "its vNets select both VNI %d and VNI %d; keep the NICs of one tenant",
                        *selected, vni);
        }
        *selected = vni;
    }
    return true;
}

static const struct tenant *
only_tenant(const struct vm *vm, const GPtrArray *tenants, GError **error)
{
    const struct tenant *found = NULL;

    FOR_EACH (struct tenant, tenant, tenants) {
        if (!tenant_owns(tenant, vm)) {
            continue;
        }
        if (found) {
            error_set(error, ERROR_FAILED,
                      "its owner has the tenants %s and %s; add a NIC on the vNet of one",
                      found->name, tenant->name);
            return NULL;
        }
        found = tenant;
    }
    if (!found) {
        error_set(
            error, ERROR_FAILED,
            "its owner, user %d, has no tenant; an operator makes one with 'onefabric tenant create'",
            vm->uid);
    }
    return found;
}

static const struct tenant *
select_tenant(const struct vm *vm, const GPtrArray *vnets, const GPtrArray *tenants, GError **error)
{
    int vni = 0;

    if (!select_vni(vm, vnets, &vni, error)) {
        return NULL;
    }
    if (!vni) {
        return only_tenant(vm, tenants, error);
    }

    const struct tenant *tenant = tenants_find_vni(tenants, vni);

    /* The owner reads this, so it does not say whose VNI it is. */
    if (!tenant || !tenant_owns(tenant, vm)) {
        error_set(
            error, ERROR_FAILED,
            "its vNet selects VNI %d, which was not given to its owner or group; use another vNet, or ask an operator for 'onefabric tenant create'",
            vni);
        return NULL;
    }
    return tenant;
}

/* Not by SPX_VNI, which whoever owns a vNet can write. */
static bool
has_vnet(const struct tenant *tenant, const struct vnet *vnet)
{
    if (tenant_vlan_tag(tenant) && tenant_vlan_tag(tenant) == vnet->vlan) {
        return true;
    }
    if (vnet->uid == ONEADMIN_UID && vnet->made_for == tenant->id) {
        return true;
    }
    return tenant->vnet_id >= 0 &&
           (tenant->vnet_id == vnet->id || tenant->vnet_id == vnet->parent_id);
}

static const struct tenant *
find_vnet_holder(const GPtrArray *tenants, const struct vnet *vnet)
{
    FOR_EACH (struct tenant, tenant, tenants) {
        if (has_vnet(tenant, vnet)) {
            return tenant;
        }
    }
    return NULL;
}

bool
tenant_check_vnets(const struct tenant *own, const struct vm *vm, const GPtrArray *vnets,
                   const GPtrArray *tenants, GError **error)
{
    FOR_EACH_VALUE (int, id, vm->vnet_ids) {
        const struct vnet *vnet = vnets_find(vnets, *id);

        if (!vnet || !(vnet->unreadable || ints_have(vnet->lease_vms, vm->id))) {
            continue;
        }

        const struct tenant *holder = find_vnet_holder(tenants, vnet);

        if (!own) {
            own = holder;
        } else if (holder && !has_vnet(own, vnet)) {
            return fail(error, ERROR_FAILED,
                        "a VM has one tenant, and vNet %d is another's; do without that NIC", *id);
        }
    }
    return true;
}

const struct tenant *
tenant_of_vm(const struct vm *vm, const GPtrArray *vnets, const GPtrArray *tenants, GError **error)
{
    const struct tenant *tenant = select_tenant(vm, vnets, tenants, error);

    if (!tenant || !tenant_check_vnets(tenant, vm, vnets, tenants, error)) {
        return NULL;
    }
    return tenant;
}
