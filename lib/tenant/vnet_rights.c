#include "tenant/vnet_rights.h"

#include "one/vnets.h"
#include "util/each.h"

#define ONEADMIN_GID 0
#define OWNER_MAY_USE 0400
#define WHOLE_CLOUD (ACL_VMS | ACL_HOSTS | ACL_VNETS | ACL_DOCUMENTS | ACL_ID_ALL)

/* A group's administrators may change all that is the group's, so a group only gets a rule. */
static int
wanted_owner(const struct tenant *tenant)
{
    return tenant->uid >= 0 ? tenant->uid : ONEADMIN_UID;
}

static guint64
resource_of(const struct vnet *vnet)
{
    return ACL_VNETS | ACL_ID_ONE | (guint)vnet->id;
}

/* Those (guint64) that need a rule.  The hosts' account has one for all vNets, but that does not
 * cover a reservation. */
static GArray *
list_users(const struct tenant *tenant, const GArray *rules)
{
    GArray *users = g_array_new(FALSE, FALSE, sizeof(guint64));
    guint64 group = ACL_ID_GROUP | (guint)tenant->gid;

    if (tenant->gid >= 0) {
        g_array_append_val(users, group);
    }
    FOR_EACH_VALUE (struct acl_rule, rule, rules) {
        if ((rule->resource & WHOLE_CLOUD) == WHOLE_CLOUD && rule->rights & ACL_RIGHT_USE &&
            !(rule->who & ACL_ID_ALL)) {
            g_array_append_val(users, rule->who);
        }
    }
    return users;
}

static bool
has_rule(const GArray *rules, guint64 who, const struct vnet *vnet)
{
    FOR_EACH_VALUE (struct acl_rule, rule, rules) {
        if (rule->who == who && rule->resource == resource_of(vnet) &&
            rule->rights == ACL_RIGHT_USE) {
            return true;
        }
    }
    return false;
}

static bool
gives_too_much(const struct acl_rule *rule, const struct vnet *vnet, const GArray *users)
{
    guint64 objects = rule->resource & ACL_ID_MASK;
    guint64 rights = rule->rights & ~(guint64)ACL_RIGHT_CREATE;

    if (!(rule->resource & ACL_VNETS) || !rights ||
        (objects != (ACL_ID_ONE | (guint)vnet->id) && objects != (ACL_ID_GROUP | ONEADMIN_GID)) ||
        rule->who == (ACL_ID_GROUP | ONEADMIN_GID) || rule->who == (ACL_ID_ONE | ONEADMIN_UID)) {
        return false;
    }
    FOR_EACH_VALUE (guint64, user, users) {
        if (rule->who == *user) {
            return rights != ACL_RIGHT_USE;
        }
    }
    return true;
}

char *
vnet_rights_fault(const struct vnet *vnet, const struct tenant *tenant, const GArray *rules)
{
    g_autoptr(GArray) users = list_users(tenant, rules);

    if (vnet->uid != wanted_owner(tenant) || vnet->gid != ONEADMIN_GID) {
        return g_strdup_printf("it belongs to user %d and group %d", vnet->uid, vnet->gid);
    }
    if (vnet->permissions != OWNER_MAY_USE) {
        return g_strdup_printf("its permissions are %03o", vnet->permissions);
    }
    FOR_EACH_VALUE (struct acl_rule, rule, rules) {
        if (rule->resource == resource_of(vnet) && gives_too_much(rule, vnet, users)) {
            return g_strdup_printf("ACL rule %d lets others use it, or change it", rule->id);
        }
    }
    FOR_EACH_VALUE (guint64, user, users) {
        if (!has_rule(rules, *user, vnet)) {
            return g_strdup_printf("%s %d lacks its ACL rule for it",
                                   *user & ACL_ID_GROUP ? "group" : "user",
                                   (int)(*user & G_MAXINT));
        }
    }
    return NULL;
}

int
vnet_rights_wider_rule(const struct vnet *vnet, const struct tenant *tenant, const GArray *rules)
{
    g_autoptr(GArray) users = list_users(tenant, rules);

    FOR_EACH_VALUE (struct acl_rule, rule, rules) {
        if (rule->resource != resource_of(vnet) && gives_too_much(rule, vnet, users)) {
            return rule->id;
        }
    }
    return -1;
}

static bool
set_rules(struct one *one, const struct vnet *vnet, const struct tenant *tenant, GError **error)
{
    g_autoptr(GArray) rules = one_read_acl(one, error);
    g_autoptr(GArray) users = list_users(tenant, rules);
    g_autofree char *resource = g_strdup_printf("%" G_GINT64_MODIFIER "x", resource_of(vnet));

    if (!rules) {
        return false;
    }
    FOR_EACH_VALUE (struct acl_rule, rule, rules) {
        if (rule->resource == resource_of(vnet) && gives_too_much(rule, vnet, users) &&
            !one_succeeded(one_call(one, error, "one.acl.delrule", "i", rule->id))) {
            return false;
        }
    }
    FOR_EACH_VALUE (guint64, user, users) {
        g_autofree char *who = g_strdup_printf("%" G_GINT64_MODIFIER "x", *user);
        struct acl_rule added = {-1, *user, resource_of(vnet), ACL_RIGHT_USE};

        if (has_rule(rules, *user, vnet)) {
            continue;
        }
        if (!one_succeeded(one_call(one, error, "one.acl.addrule", "sss", who, resource,
                                    G_STRINGIFY(ACL_RIGHT_USE)))) {
            return false;
        }
        g_array_append_val(rules, added);
    }
    return true;
}

/* It stays the user's, because a NIC that gives only a name means a vNet of the VM's owner. */
bool
vnet_rights_set(struct one *one, const struct vnet *vnet, const struct tenant *tenant,
                GError **error)
{
    if (vnet->permissions != OWNER_MAY_USE &&
        !one_succeeded(one_call(one, error, "one.vn.chmod", "iiiiiiiiii", vnet->id, 1, 0, 0, 0, 0,
                                0, 0, 0, 0))) {
        return false;
    }
    if ((vnet->uid != wanted_owner(tenant) || vnet->gid != ONEADMIN_GID) &&
        !one_succeeded(one_call(one, error, "one.vn.chown", "iii", vnet->id, wanted_owner(tenant),
                                ONEADMIN_GID))) {
        return false;
    }
    return set_rules(one, vnet, tenant, error);
}
