#include "tenant/vnet.h"

#include "one/objects.h"
#include "one/tenants.h"
#include "util/each.h"
#include "util/text.h"

#define MERGE 1
#define SAME (-1)
#define DEFAULT_CLUSTER (-1)
#define ADDRESSES 1024

/* Until its id is noted it is oneadmin's, so a look-alike does not count. */
static bool
find_made(struct one *one, const struct tenant *tenant, int *id, GError **error)
{
    bool unnoted = tenant->vnet_origin == VNET_MADE && tenant->vnet_id < 0;
    g_autoptr(GPtrArray) vnets = unnoted ? one_read_vnets(one, error) : NULL;

    *id = tenant->vnet_id;
    FOR_EACH (struct vnet, vnet, vnets) {
        *id = vnet->uid == ONEADMIN_UID && vnet->made_for == tenant->id ? vnet->id : *id;
    }
    return !unnoted || vnets;
}

static char *
describe_vlan(const struct settings *settings, const struct tenant *tenant)
{
    return tenant->vlan && *settings->vnet_phydev
               ? g_strdup_printf("VN_MAD=\"802.1Q\"\nPHYDEV=\"%s\"\nVLAN_ID=\"%d\"\n",
                                 settings->vnet_phydev, tenant->vlan)
               : g_strdup("VN_MAD=\"bridge\"\n");
}

static bool
make(const struct settings *settings, struct one *one, struct tenant *tenant, GError **error)
{
    g_autofree char *vlan = describe_vlan(settings, tenant);
    g_autofree char *template = g_strdup_printf(
        "NAME=\"%s\"\nONEFABRIC_TENANT_ID=\"%d\"\nAR=[TYPE=\"ETHER\",SIZE=\"%d\"]\n%s",
        tenant->name, tenant->id, ADDRESSES, vlan);
    int id = -1;

    if (!find_made(one, tenant, &id, error)) {
        return false;
    }

    g_autofree char *reply =
        id < 0 ? one_call(one, error, "one.vn.allocate", "si", template, DEFAULT_CLUSTER) : NULL;

    if (id < 0 && (!reply || !(text_to_int(reply, 0, G_MAXINT, &id) ||
                               fail(error, ERROR_UNKNOWN, "oned gave the new vNet no id")))) {
        return false;
    }
    tenant->vnet_id = id;
    return one_update_tenant(one, tenant, error);
}

static bool
set_vni(struct one *one, int id, int vni, GError **error)
{
    g_autofree char *attribute = g_strdup_printf(vni ? "SPX_VNI=\"%d\"" : "SPX_VNI=\"\"", vni);
    g_autofree char *reply = one_call(one, error, "one.vn.update", "isi", id, attribute, MERGE);

    return reply != NULL;
}

static bool
hand_over(struct one *one, const struct tenant *tenant, GError **error)
{
    bool group = tenant->gid >= 0;
    g_autofree char *owned =
        one_call(one, error, "one.vn.chown", "iii", tenant->vnet_id,
                 group ? ONEADMIN_UID : tenant->uid, group ? tenant->gid : SAME);
    g_autofree char *shared =
        owned ? one_call(one, error, "one.vn.chmod", "iiiiiiiiii", tenant->vnet_id, SAME, SAME,
                         SAME, (int)group, SAME, SAME, SAME, SAME, SAME)
              : NULL;

    return shared != NULL;
}

bool
vnet_provide(const struct settings *settings, struct one *one, struct tenant *tenant,
             GError **error)
{
    if (tenant->vnet_origin == VNET_FOUND) {
        return true;
    }
    if (tenant->vnet_id < 0 && !make(settings, one, tenant, error)) {
        return false;
    }

    g_autoptr(vnet_t) vnet = one_read_vnet(one, tenant->vnet_id, error);
    int vni = 0;

    /* A real oned refuses an update of a vNet that it is still making. */
    for (deadline_t deadline = deadline_in(settings->connect_timeout);
         vnet && vnet->busy && deadline_pause(deadline, 50);) {
        vnet_free(vnet);
        vnet = one_read_vnet(one, tenant->vnet_id, error);
    }
    return vnet &&
           ((vnet_vni(vnet, &vni, NULL) ? vni : 0) == tenant->vni ||
            set_vni(one, vnet->id, tenant->vni, error)) &&
           (tenant->vnet_origin != VNET_MADE || hand_over(one, tenant, error));
}

static bool
unless_absent(GError *cause, GError **error)
{
    if (!cause || error_is(cause, ERROR_NOT_FOUND)) {
        g_clear_error(&cause);
        return true;
    }
    g_propagate_error(error, cause);
    return false;
}

bool
vnet_withdraw(struct one *one, const struct tenant *tenant, GError **error)
{
    GError *cause = NULL;
    int id = -1;

    if (!find_made(one, tenant, &id, error)) {
        return false;
    }
    if (id >= 0 && tenant->vnet_origin == VNET_MADE) {
        g_free(one_call(one, &cause, "one.vn.delete", "i", id));
    } else if (id >= 0 && tenant->vnet_origin == VNET_MARKED && tenant->vni) {
        set_vni(one, id, 0, &cause);
    }
    return unless_absent(cause, error);
}

bool
vnet_check_unused(struct one *one, const struct tenant *tenant, GError **error)
{
    GError *cause = NULL;
    g_autoptr(vnet_t) vnet =
        tenant->vnet_id >= 0 ? one_read_vnet(one, tenant->vnet_id, &cause) : NULL;

    if (vnet && vnet->lease_vms->len) {
        return fail(error, ERROR_FAILED,
                    "VM %d uses its vNet %d; terminate the VM, or detach that NIC",
                    g_array_index(vnet->lease_vms, int, 0), vnet->id);
    }
    return unless_absent(cause, error);
}
