#include "tenant/store.h"

#include "one/documents.h"
#include "one/tenants.h"
#include "util/each.h"

/* Fails if another tenant has the name or the VNI.  Sets *id to that of an equal one, or to -1. */
static bool
look_for_rivals(struct one *one, const struct tenant *wanted, int *id, GError **error)
{
    g_autoptr(GPtrArray) tenants = one_read_tenants(one, error);

    *id = -1;
    FOR_EACH (struct tenant, other, tenants) {
        bool same_name = g_str_equal(other->name, wanted->name);

        if (same_name && tenant_selector(other) == tenant_selector(wanted) &&
            other->uid == wanted->uid && other->gid == wanted->gid) {
            *id = other->id;
        } else if (same_name) {
            return fail(error, ERROR_FAILED,
                        "tenant %s exists with another owner or VNI (%d); choose another name",
                        other->name, tenant_selector(other));
        } else if (tenant_selector(wanted) && tenant_selector(other) == tenant_selector(wanted)) {
            return fail(error, ERROR_FAILED,
                        "VNI %d of vNet %d belongs to tenant %s; give the vNet another SPX_VNI",
                        tenant_selector(wanted), wanted->vnet_id, other->name);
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
    if (!ok) {
        return false;
    }
    if (tenant->id < 0) {
        return fail(error, ERROR_UNKNOWN, "oned does not show the new document; try again");
    }
    return true;
}

bool
tenant_store(struct one *one, struct tenant *tenant, bool *created, GError **error)
{
    *created = false;
    if (!look_for_rivals(one, tenant, &tenant->id, error)) {
        return false;
    }
    if (tenant->id >= 0) {
        return true;
    }
    return claim(one, tenant, created, error);
}
