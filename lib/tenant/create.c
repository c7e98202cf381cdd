#include "tenant/create.h"

#include "one/documents.h"
#include "one/objects.h"
#include "one/tenants.h"
#include "util/each.h"

static bool
resolve(struct one *one, const struct tenant_request *request, struct tenant *tenant,
        GError **error)
{
    bool group = request->owner_is_group;

    if (!one_find(one, group ? ONE_GROUP : ONE_USER, request->owner,
                  group ? &tenant->gid : &tenant->uid, error) ||
        !one_find(one, ONE_VNET, request->vnet, &tenant->vnet_id, error)) {
        return false;
    }

    g_autoptr(vnet_t) vnet = one_read_vnet(one, tenant->vnet_id, error);

    return vnet && vnet_vni(vnet, &tenant->vni, error);
}

/* Fails if another tenant has the name or the VNI.  Sets *id to that of an equal one, or to -1. */
static bool
look_for_rivals(struct one *one, const struct tenant *wanted, int *id, GError **error)
{
    g_autoptr(GPtrArray) tenants = one_read_tenants(one, error);

    *id = -1;
    FOR_EACH (struct tenant, other, tenants) {
        bool same_name = g_str_equal(other->name, wanted->name);

        if (same_name && other->vni == wanted->vni && other->uid == wanted->uid &&
            other->gid == wanted->gid) {
            *id = other->id;
        } else if (same_name) {
            return fail(error, ERROR_FAILED,
                        "tenant %s exists with another owner or VNI (%d); choose another name",
                        other->name, other->vni);
        } else if (other->vni == wanted->vni) {
            return fail(error, ERROR_FAILED,
                        "VNI %d of vNet %d belongs to tenant %s; give the vNet another SPX_VNI",
                        wanted->vni, wanted->vnet_id, other->name);
        }
    }
    return tenants != NULL;
}

/* oned has no compare-and-swap: write first, then see whether an older document got there. */
static bool
claim(struct one *one, struct tenant *tenant, bool *created, GError **error)
{
    int own_id = one_store_tenant(one, tenant, error);

    if (own_id < 0) {
        return false;
    }

    bool ok = look_for_rivals(one, tenant, &tenant->id, error);

    *created = ok && tenant->id == own_id;
    if (!*created) {
        documents_delete(one, own_id, NULL);
    }
    return ok && (tenant->id >= 0 ||
                  fail(error, ERROR_UNKNOWN, "oned does not show the new document; try again"));
}

bool
tenant_store(struct one *one, struct tenant *tenant, bool *created, GError **error)
{
    *created = false;
    return look_for_rivals(one, tenant, &tenant->id, error) &&
           (tenant->id >= 0 || claim(one, tenant, created, error));
}

struct tenant *
tenant_create(struct one *one, const struct tenant_request *request, bool *created, GError **error)
{
    struct tenant *tenant = g_new(struct tenant, 1);

    *tenant = (struct tenant){.name = g_strdup(request->name), .uid = -1, .gid = -1};
    if (!resolve(one, request, tenant, error) || !tenant_store(one, tenant, created, error)) {
        g_clear_pointer(&tenant, tenant_free);
    }
    return tenant;
}
