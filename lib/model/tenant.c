#include "model/tenant.h"

#include "util/each.h"
#include "util/text.h"

const char *const tenant_state_names[] = {"active", "suspended", "creating", "deleting", NULL};

struct tenant *
tenant_copy(const struct tenant *tenant)
{
    struct tenant *copy = g_memdup2(tenant, sizeof *tenant);

    copy->name = g_strdup(tenant->name);
    copy->description = g_strdup(tenant->description);
    copy->vrfs = g_strdupv(tenant->vrfs);
    copy->assignments = tenant->assignments ? g_array_copy(tenant->assignments) : NULL;
    return copy;
}

void
tenant_free(void *pointer)
{
    struct tenant *tenant = pointer;

    g_free(tenant->name);
    g_free(tenant->description);
    g_strfreev(tenant->vrfs);
    g_clear_pointer(&tenant->assignments, g_array_unref);
    g_free(tenant);
}

bool
tenant_is_served(const struct tenant *tenant)
{
    return tenant->state == TENANT_ACTIVE || tenant->state == TENANT_CREATING;
}

int
tenant_network(const struct tenant *tenant)
{
    return tenant->vni ? tenant->vni : -1 - tenant->id;
}

int
tenant_number_for(const struct tenant *tenant, enum role role)
{
    return role == ROLE_EAST_WEST    ? tenant->vni
           : role == ROLE_INFINIBAND ? tenant->pkey
                                     : tenant->vlan;
}

char *
owner_text(int uid, int gid)
{
    return g_strdup_printf("%s %d", uid >= 0 ? "user" : "group", MAX(uid, gid));
}

char *
tenant_numbers(const struct tenant *tenant)
{
    GString *text = g_string_new(NULL);

    if (tenant->vni) {
        g_string_append_printf(text, ", VNI %d", tenant->vni);
    }
    if (tenant->pkey) {
        g_string_append_printf(text, tenant->pkey > 0 ? ", PKey 0x%04x" : ", PKey pending",
                               tenant->pkey);
    }
    if (tenant->vlan) {
        g_string_append_printf(text, ", VLAN %d with VNI %d", tenant->vlan, tenant->l2vni);
    }
    return g_string_free(g_string_erase(text, 0, text->len ? 2 : 0), FALSE);
}

void
tenant_assign(struct tenant *tenant, struct assignment assignment)
{
    if (!tenant->assignments) {
        tenant->assignments = g_array_new(FALSE, FALSE, sizeof assignment);
    }
    g_array_append_val(tenant->assignments, assignment);
}

bool
tenant_has_vrf(const struct tenant *tenant, const char *name)
{
    return tenant && tenant->vrfs && g_strv_contains((const char *const *)tenant->vrfs, name);
}

const struct tenant *
tenants_find_vni(const GPtrArray *tenants, int vni)
{
    FOR_EACH (struct tenant, tenant, tenants) {
        if (vni && tenant->vni == vni) {
            return tenant;
        }
    }
    return NULL;
}

const struct tenant *
tenants_find_pkey(const GPtrArray *tenants, int pkey)
{
    FOR_EACH (struct tenant, tenant, tenants) {
        if (pkey > 0 && tenant->pkey == pkey) {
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
        if (tenant_owns(tenant, vm) && found) {
            error_set(error, ERROR_FAILED,
                      "its owner has the tenants %s and %s; add a NIC on the vNet of one",
                      found->name, tenant->name);
            return NULL;
        }
        found = tenant_owns(tenant, vm) ? tenant : found;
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
    if (tenant->vlan && tenant->vlan == vnet->vlan) {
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

    return tenant && tenant_check_vnets(tenant, vm, vnets, tenants, error) ? tenant : NULL;
}

static json_t *
number_or_null(int number)
{
    return number ? json_integer(number) : json_null();
}

json_t *
tenant_to_json(const struct tenant *tenant)
{
    return json_pack(
        "{s:i, s:o, s:o, s:o, s:o, s:o, s:s, s:b, s:o, s:s?, s:o, s:o, s:o, s:i, s:o, s:o}", "id",
        tenant->id, "name", json_text(tenant->name), "user", json_id(tenant->uid), "group",
        json_id(tenant->gid), "vni", number_or_null(tenant->vni), "vnet", json_id(tenant->vnet_id),
        "state", tenant_state_names[tenant->state], "degraded", tenant->pending, "pkey",
        tenant->pkey > 0 ? json_sprintf("0x%04x", tenant->pkey)
                         : json_text(tenant->pkey ? "pending" : NULL),
        "membership",
        !tenant->pkey     ? NULL
        : tenant->limited ? "limited"
                          : "full",
        "mtu", number_or_null(1024 * tenant->mtu), "vlan", number_or_null(tenant->vlan), "l2vni",
        number_or_null(tenant->l2vni), "assignments",
        tenant->assignments ? (int)tenant->assignments->len : 0, "description",
        json_text(tenant->description), "max_gpus",
        tenant->limits_gpus ? json_integer(tenant->max_gpus) : json_null());
}
