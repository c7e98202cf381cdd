#include "tenant/vnet.h"

#include "one/objects.h"
#include "one/tenants.h"
#include "one/vnets.h"
#include "tenant/vnet_rights.h"
#include "util/each.h"
#include "util/text.h"

#define MERGE 1
#define DEFAULT_CLUSTER (-1)
#define LOCK_USE 1
#define DRIVER_SECONDS 30

/* oned lists each reserved address in every reply with the parent.  So a new reservation takes
 * only one, and then gets a range of its own. */
#define ONE_ADDRESS "AR=[TYPE=\"ETHER\",SIZE=\"1\"]\n"
#define OWN_RANGE "AR=[TYPE=\"ETHER\",SIZE=\"1023\"]\n"
#define MAX_RESERVED 8192

/* No tenant's name has a plus sign. */
#define PARENT_SUFFIX "+parent"
#define NEW_SUFFIX "+new"

/* The two vNets that we made for a tenant, as far as they exist. */
struct vnet_pair {
    GPtrArray *vnets;
    const struct vnet *parent;
    const struct vnet *child;
};
typedef struct vnet_pair pair_t;

static void
pair_clear(struct vnet_pair *pair)
{
    g_clear_pointer(&pair->vnets, g_ptr_array_unref);
    *pair = (struct vnet_pair){0};
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(pair_t, pair_clear)

/* Only oneadmin's count, so a look-alike does not.  Earlier releases used the tenant's name. */
static bool
is_unnoted_parent(const struct vnet *vnet, const struct tenant *tenant)
{
    g_autofree char *name = g_strconcat(tenant->name, PARENT_SUFFIX, NULL);

    return vnet->uid == ONEADMIN_UID && vnet->parent_id < 0 && vnet->made_for == tenant->id &&
           (g_strcmp0(vnet->name, name) == 0 || g_strcmp0(vnet->name, tenant->name) == 0);
}

bool
vnet_is_unfinished(const struct vnet *vnet)
{
    return vnet->name && g_str_has_suffix(vnet->name, NEW_SUFFIX);
}

static bool
is_unnoted_child(const struct vnet *vnet, const struct vnet *parent)
{
    return vnet->parent_id == parent->id &&
           (vnet->id == parent->successor_id ||
            (vnet->uid == ONEADMIN_UID && vnet_is_unfinished(vnet)));
}

static bool
read_pair(struct one *one, const struct tenant *tenant, struct vnet_pair *pair, GError **error)
{
    pair_clear(pair);
    pair->vnets = one_read_vnets(one, error);
    if (!pair->vnets ||
        (tenant->vnet_id >= 0 && !one_add_vnet(one, pair->vnets, tenant->vnet_id, error))) {
        return false;
    }

    const struct vnet *noted = vnets_find(pair->vnets, tenant->vnet_id);

    if (noted && noted->parent_id >= 0) {
        pair->child = noted;
        pair->parent = vnets_find(pair->vnets, noted->parent_id);
    } else if (noted && (noted->name || noted->unreadable)) {
        pair->parent = noted;
    }
    FOR_EACH (struct vnet, vnet, pair->vnets) {
        bool may_be_ours = pair->parent ? vnet == pair->parent : vnet->uid <= ONEADMIN_UID;

        if (vnet->unreadable && may_be_ours) {
            return fail(error, ERROR_UNKNOWN, "%s", vnet->unreadable);
        }
        if (!pair->parent && is_unnoted_parent(vnet, tenant)) {
            pair->parent = vnet;
        }
    }
    FOR_EACH (struct vnet, vnet, pair->vnets) {
        if (!pair->child && pair->parent && is_unnoted_child(vnet, pair->parent)) {
            pair->child = vnet;
        }
    }
    return true;
}

/* oned refuses an update of a vNet that it is still making. */
static struct vnet *
read_settled(struct one *one, int id, GError **error)
{
    struct vnet *vnet = one_read_vnet(one, id, error);

    for (deadline_t deadline = deadline_in(DRIVER_SECONDS);
         vnet && vnet->busy && deadline_pause(deadline, 50);) {
        vnet_free(vnet);
        vnet = one_read_vnet(one, id, error);
    }
    return vnet;
}

static bool
wait_until_settled(struct one *one, int id, GError **error)
{
    g_autoptr(vnet_t) vnet = read_settled(one, id, error);

    return vnet != NULL;
}

/* Takes 'attributes'. */
static bool
update(struct one *one, int id, char *attributes, GError **error)
{
    g_autofree char *text = attributes;

    return one_succeeded(one_call(one, error, "one.vn.update", "isi", id, text, MERGE));
}

/* Takes 'reply'. */
static bool
read_new_id(char *reply, int *id, GError **error)
{
    g_autofree char *text = reply;

    if (!text) {
        return false;
    }
    if (!text_to_int(text, 0, G_MAXINT, id)) {
        return fail(error, ERROR_UNKNOWN, "oned gave the new vNet no id");
    }
    return true;
}

static char *
describe_vlan(const struct settings *settings, const struct tenant *tenant)
{
    if (!tenant_vlan_tag(tenant) || !*settings->vnet_phydev) {
        return g_strdup("VN_MAD=\"bridge\"\n");
    }
    return g_strdup_printf("VN_MAD=\"802.1Q\"\nPHYDEV=\"%s\"\nVLAN_ID=\"%d\"\n",
                           settings->vnet_phydev, tenant_vlan_tag(tenant));
}

/* It is made in the VLAN, so that oned gives that tag to no other vNet. */
static bool
make_parent(const struct settings *settings, struct one *one, struct tenant *tenant, GError **error)
{
    g_auto(pair_t) pair = {0};
    g_autofree char *vlan = describe_vlan(settings, tenant);
    g_autofree char *template = g_strdup_printf("NAME=\"%s" PARENT_SUFFIX
                                                "\"\nONEFABRIC_TENANT_ID=\"%d\"\n" ONE_ADDRESS "%s",
                                                tenant->name, tenant->id, vlan);

    if (!read_pair(one, tenant, &pair, error)) {
        return false;
    }
    if (pair.parent) {
        tenant->vnet_id = pair.parent->id;
    } else if (!read_new_id(
                   one_call(one, error, "one.vn.allocate", "si", template, DEFAULT_CLUSTER),
                   &tenant->vnet_id, error)) {
        return false;
    }
    return one_update_tenant(one, tenant, error);
}

static bool
has_right_tag(const struct bridging *bridging, const struct tenant *tenant)
{
    int tag = 0;

    return !tenant_vlan_tag(tenant) || (!bridging->phydev && !bridging->tag) ||
           (text_to_int(bridging->tag, 1, VLAN_MAX, &tag) && tag == tenant_vlan_tag(tenant));
}

bool
vnet_is_tagged_for(const struct bridging *bridging, const struct tenant *tenant)
{
    return has_right_tag(bridging, tenant) && !bridging->tagged;
}

/* oned passes the change on to the NICs that exist. */
static bool
correct_tag(struct one *one, const struct vnet *vnet, const struct tenant *tenant, GError **error)
{
    if (!has_right_tag(&vnet->bridging, tenant) &&
        !update(one, vnet->id, g_strdup_printf("VLAN_ID=\"%d\"", tenant_vlan_tag(tenant)), error)) {
        return false;
    }
    if (!vnet->bridging.tagged) {
        return true;
    }
    return update(one, vnet->id, g_strdup("VLAN_TAGGED_ID=\"\""), error);
}

static bool
unlock(struct one *one, const struct vnet *vnet, GError **error)
{
    return !vnet->lock || one_succeeded(one_call(one, error, "one.vn.unlock", "i", vnet->id));
}

static bool
rename_to(struct one *one, const struct vnet *vnet, const char *name, GError **error)
{
    return g_strcmp0(vnet->name, name) == 0 ||
           one_succeeded(one_call(one, error, "one.vn.rename", "is", vnet->id, name));
}

/* Makes the parent oneadmin's alone, whatever its owner did to it. */
static bool
take_over(struct one *one, const struct vnet *parent, const struct tenant *tenant, GError **error)
{
    g_autofree char *name = g_strconcat(tenant->name, PARENT_SUFFIX, NULL);
    struct tenant nobody = {.uid = ONEADMIN_UID, .gid = -1};

    if (!unlock(one, parent, error)) {
        return false;
    }
    if (!rename_to(one, parent, name, error)) {
        return false;
    }
    if (!vnet_rights_set(one, parent, &nobody, error)) {
        return false;
    }
    if (parent->made_for == tenant->id) {
        return true;
    }
    return update(one, parent->id, g_strdup_printf("ONEFABRIC_TENANT_ID=\"%d\"", tenant->id),
                  error);
}

/* With *child_id at -1, it makes the reservation and sets that. */
static bool
reserve_all(struct one *one, const struct vnet *parent, const struct tenant *tenant, int *child_id,
            GError **error)
{
    FOR_EACH_VALUE (struct address_run, run, parent->free_runs) {
        g_autoptr(GString) reservation = g_string_new(NULL);

        if (*child_id < 0) {
            g_string_printf(reservation, "NAME=\"%s" NEW_SUFFIX "\"\n", tenant->name);
        } else {
            g_string_printf(reservation, "NETWORK_ID=\"%d\"\n", *child_id);
        }
        g_string_append_printf(reservation, "AR_ID=\"%d\"\nSIZE=\"%d\"\nMAC=\"", run->range_id,
                               MIN(run->size, MAX_RESERVED));
        for (int shift = 40; shift >= 0; shift -= 8) {
            g_string_append_printf(reservation, "%02x%c", (guint)(run->first_mac >> shift) & 0xff,
                                   shift ? ':' : '"');
        }
        if (!read_new_id(one_call(one, error, "one.vn.reserve", "is", parent->id, reservation->str),
                         child_id, error)) {
            return false;
        }
    }
    if (*child_id < 0) {
        return fail(error, ERROR_UNKNOWN, "vNet %d shows no free address; try again", parent->id);
    }
    return true;
}

bool
vnet_parent_leads_nowhere(const struct vnet *parent, const struct vnet *child)
{
    return !parent->unreadable && !parent->bridging.phydev && !parent->bridging.tag &&
           !parent->overrides->len &&
           g_strcmp0(parent->bridging.bridge, child->bridging.bridge) != 0;
}

bool
vnet_parent_is_closed(const struct vnet *parent, const struct vnet *child)
{
    return parent->uid == ONEADMIN_UID &&
           (parent->lock == LOCK_USE || vnet_parent_leads_nowhere(parent, child));
}

/* Having no free address is not enough, since a NIC that is FLOATING_ONLY needs none.  A change
 * would cut the VMs that are on it, so such a parent is locked instead. */
static bool
close_parent(struct one *one, const struct vnet *parent, GError **error)
{
    if (parent->lease_vms->len || parent->overrides->len) {
        return one_succeeded(
            one_call(one, error, "one.vn.lock", "iib", parent->id, LOCK_USE, false));
    }
    return update(one, parent->id,
                  g_strdup_printf("VN_MAD=\"bridge\"\nBRIDGE=\"onebrp%d\"\nPHYDEV=\"\"\n"
                                  "VLAN_ID=\"\"\nSPX_VNI=\"\"",
                                  parent->id),
                  error);
}

/* Puts a reservation in the place of the vNet that the tenant's document names. */
static bool
replace_by_reservation(struct one *one, struct tenant *tenant, const struct vnet *parent,
                       GError **error)
{
    g_auto(pair_t) pair = {0};

    if (!take_over(one, parent, tenant, error) || !read_pair(one, tenant, &pair, error)) {
        return false;
    }
    if (!pair.parent) {
        return fail(error, ERROR_FAILED, "its vNet %d was deleted meanwhile", parent->id);
    }
    if (!pair.child && !pair.parent->free_runs->len) {
        /* A reservation cannot be empty. */
        if (!one_succeeded(one_call(one, error, "one.vn.add_ar", "is", parent->id, ONE_ADDRESS)) ||
            !read_pair(one, tenant, &pair, error)) {
            return false;
        }
        if (!pair.parent) {
            return fail(error, ERROR_FAILED, "its vNet %d was deleted meanwhile", parent->id);
        }
    }

    int child_id = pair.child ? pair.child->id : -1;

    if (!correct_tag(one, pair.parent, tenant, error) ||
        !reserve_all(one, pair.parent, tenant, &child_id, error) ||
        !update(one, parent->id, g_strdup_printf("ONEFABRIC_SUCCESSOR_ID=\"%d\"", child_id),
                error) ||
        !close_parent(one, pair.parent, error) || !wait_until_settled(one, child_id, error)) {
        return false;
    }
    tenant->vnet_id = child_id;
    return one_update_tenant(one, tenant, error);
}

static bool
keep_parent_closed(struct one *one, const struct vnet *child, const struct tenant *tenant,
                   GError **error)
{
    g_autoptr(vnet_t) parent = read_settled(one, child->parent_id, error);

    if (!parent) {
        return false;
    }
    if (vnet_parent_is_closed(parent, child) && vnet_is_tagged_for(&parent->bridging, tenant)) {
        return true;
    }
    return take_over(one, parent, tenant, error) && correct_tag(one, parent, tenant, error) &&
           close_parent(one, parent, error);
}

static bool
set_vni(struct one *one, int id, int vni, GError **error)
{
    if (!vni) {
        return update(one, id, g_strdup("SPX_VNI=\"\""), error);
    }
    return update(one, id, g_strdup_printf("SPX_VNI=\"%d\"", vni), error);
}

/* It gets its name last, since oneadmin may have another vNet of that name.  Until then, the
 * survey sees that this was cut short. */
static bool
hand_over(struct one *one, const struct vnet *vnet, const struct tenant *tenant, GError **error)
{
    if (!keep_parent_closed(one, vnet, tenant, error) || !correct_tag(one, vnet, tenant, error) ||
        !vnet_rights_set(one, vnet, tenant, error)) {
        return false;
    }
    if (vnet->addresses <= 1 &&
        !one_succeeded(one_call(one, error, "one.vn.add_ar", "is", vnet->id, OWN_RANGE))) {
        return false;
    }
    if (!vnet_is_unfinished(vnet)) {
        return true;
    }
    return rename_to(one, vnet, tenant->name, error);
}

bool
vnet_provide(const struct settings *settings, struct one *one, struct tenant *tenant,
             GError **error)
{
    bool made = tenant->vnet_origin == VNET_MADE;
    int vni = 0;

    if (tenant->vnet_origin == VNET_FOUND) {
        return true;
    }
    if (tenant->vnet_id < 0 && !make_parent(settings, one, tenant, error)) {
        return false;
    }

    g_autoptr(vnet_t) vnet = read_settled(one, tenant->vnet_id, error);

    if (vnet && made && vnet->parent_id < 0) {
        if (!replace_by_reservation(one, tenant, vnet, error)) {
            return false;
        }
        vnet_free(vnet);
        vnet = read_settled(one, tenant->vnet_id, error);
    }
    if (!vnet) {
        return false;
    }
    if (!vnet_vni(vnet, &vni, NULL)) {
        vni = 0;
    }
    if (vni != tenant_selector(tenant) && !set_vni(one, vnet->id, tenant_selector(tenant), error)) {
        return false;
    }
    if (!made) {
        return true;
    }
    return hand_over(one, vnet, tenant, error);
}

/* Takes 'cause', and passes it on unless it says that the vNet is gone. */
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

/* oned frees the addresses of a reservation only after that is gone. */
static bool
delete_once_unused(struct one *one, int id, GError **error)
{
    deadline_t deadline = deadline_in(DRIVER_SECONDS);
    GError *cause = NULL;

    while (!one_succeeded(one_call(one, &cause, "one.vn.delete", "i", id))) {
        if (!strstr(cause->message, "leases in use") || !deadline_pause(deadline, 200)) {
            g_propagate_error(error, cause);
            return false;
        }
        g_clear_error(&cause);
    }
    return true;
}

/* oned answers first, and deletes the vNet when its driver has run. */
static bool
delete_and_wait(struct one *one, const struct vnet *vnet, GError **error)
{
    GError *cause = NULL;

    if (wait_until_settled(one, vnet->id, &cause) && unlock(one, vnet, &cause) &&
        delete_once_unused(one, vnet->id, &cause) && wait_until_settled(one, vnet->id, &cause)) {
        return fail(error, ERROR_UNKNOWN, "oned still has vNet %d; see 'onevnet show %d'", vnet->id,
                    vnet->id);
    }
    return unless_absent(cause, error);
}

bool
vnet_withdraw(struct one *one, const struct tenant *tenant, GError **error)
{
    g_auto(pair_t) pair = {0};
    GError *cause = NULL;

    if (tenant->vnet_origin == VNET_MADE) {
        if (!read_pair(one, tenant, &pair, error)) {
            return false;
        }
        if (pair.child && !delete_and_wait(one, pair.child, error)) {
            return false;
        }
        if (!pair.parent) {
            return true;
        }
        return delete_and_wait(one, pair.parent, error);
    }
    if (tenant->vnet_id >= 0 && tenant->vnet_origin == VNET_MARKED && tenant_selector(tenant)) {
        set_vni(one, tenant->vnet_id, 0, &cause);
    }
    return unless_absent(cause, error);
}

static bool
check_no_leases(const struct vnet *vnet, GError **error)
{
    if (vnet && vnet->unreadable) {
        return fail(error, ERROR_UNKNOWN, "%s", vnet->unreadable);
    }
    if (vnet && vnet->lease_vms->len) {
        return fail(error, ERROR_FAILED,
                    "VM %d uses its vNet %d; terminate the VM, or detach that NIC",
                    g_array_index(vnet->lease_vms, int, 0), vnet->id);
    }
    return true;
}

bool
vnet_check_unused(struct one *one, const struct tenant *tenant, GError **error)
{
    g_auto(pair_t) pair = {0};

    if (tenant->vnet_id < 0) {
        return true;
    }
    if (!read_pair(one, tenant, &pair, error) ||
        !check_no_leases(vnets_find(pair.vnets, tenant->vnet_id), error)) {
        return false;
    }
    if (tenant->vnet_origin != VNET_MADE || !pair.parent) {
        return true;
    }
    FOR_EACH (struct vnet, vnet, pair.vnets) {
        if (vnet->parent_id == pair.parent->id && vnet != pair.child) {
            return fail(error, ERROR_FAILED,
                        "vNet %d is a reservation in its network; run 'onevnet delete %d' first",
                        vnet->id, vnet->id);
        }
    }
    return check_no_leases(pair.parent, error);
}
