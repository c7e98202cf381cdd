/* Who may do what: owners, a vNet's permission bits and lock, and the ACL rules. */
#include "fake/oned/internal.h"

static int next_rule_id;

static bool
is_in_group(const struct fake_call *call, int gid)
{
    if (call->only_gid >= 0) {
        return gid == call->only_gid;
    }
    return call->user->base.gid == gid || ints_have(call->user->other_gids, gid);
}

bool
fake_is_admin(const struct fake_call *call)
{
    return call->user->base.id == 0 || is_in_group(call, 0);
}

bool
fake_require_admin(struct fake_call *call, const char *what)
{
    if (fake_is_admin(call)) {
        return true;
    }
    return fake_refuse(call, ONE_NOT_AUTHORIZED, "User [%d] : Not authorized to perform %s.",
                       call->user->base.id, what);
}

static bool
rule_names_caller(const struct fake_rule *rule, const struct fake_call *call)
{
    if (rule->who & RULE_GROUP) {
        return is_in_group(call, (int)(rule->who & G_MAXINT));
    }
    return rule->who == RULE_ALL || rule->who == (RULE_ONE | (guint)call->user->base.id);
}

static bool
rule_names_object(const struct fake_rule *rule, const struct fake_object *object)
{
    guint64 selector = rule->resource & RULE_SELECTOR;

    if (!(rule->resource & fake_kinds[object->kind].rule_bit)) {
        return false;
    }
    /* A rule for all vNets does not cover reservations. */
    if (selector == RULE_ALL) {
        return object->kind != FAKE_VNET || ((const struct fake_vnet *)object)->parent_id < 0;
    }
    return selector == (RULE_ONE | (guint)object->id) ||
           selector == (RULE_GROUP | (guint)object->gid);
}

static bool
permissions_allow(const struct fake_call *call, const struct fake_object *object,
                  enum fake_right right)
{
    int mode = object->kind == FAKE_VNET ? ((const struct fake_vnet *)object)->mode : 0600;
    int bit = 4 / (int)right;

    if (object->kind == FAKE_USER) {
        return object->id == call->user->base.id && right != RIGHT_ADMIN;
    }
    if (object->kind == FAKE_GROUP) {
        return is_in_group(call, object->id) && right == RIGHT_USE;
    }
    return mode & bit || (object->uid == call->user->base.id && mode >> 6 & bit) ||
           (is_in_group(call, object->gid) && mode >> 3 & bit);
}

bool
fake_allows(const struct fake_call *call, const struct fake_object *object, enum fake_right right)
{
    if (fake_is_admin(call) || permissions_allow(call, object, right)) {
        return true;
    }
    FOR_EACH_VALUE (struct fake_rule, rule, fake_oned.rules) {
        if (rule->rights & right && rule_names_caller(rule, call) &&
            rule_names_object(rule, object)) {
            return true;
        }
    }
    return false;
}

/* The right 0 is that to read, which no lock takes away.  A lock holds for oneadmin too. */
bool
fake_authorize(struct fake_call *call, const struct fake_object *object, enum fake_right right)
{
    static const char *const names[] = {"USE", "USE", "MANAGE", NULL, "ADMIN"};
    int lock = object->kind == FAKE_VNET ? ((const struct fake_vnet *)object)->lock : 0;
    bool locked = lock > 0 && lock <= (int)right;
    const char *what = object->kind == FAKE_VNET ? "NET" : fake_kinds[object->kind].element;

    if (locked && fake_is_admin(call)) {
        return fake_refuse(call, ONE_NOT_AUTHORIZED, "User [%d] : NET is locked. [%d].",
                           call->user->base.id, object->id);
    }
    if (locked || !fake_allows(call, object, right ? right : RIGHT_USE)) {
        return fake_refuse(call, ONE_NOT_AUTHORIZED,
                           "User [%d] : Not authorized to perform %s %s [%d].", call->user->base.id,
                           names[right], what, object->id);
    }
    return true;
}

void
fake_rules_reset(void)
{
    fake_oned.rules = g_array_new(FALSE, FALSE, sizeof(struct fake_rule));
    next_rule_id = 0;
}

int
fake_rule_add(guint64 who, guint64 resource, guint64 rights)
{
    FOR_EACH_VALUE (struct fake_rule, rule, fake_oned.rules) {
        if (rule->who == who && rule->resource == resource && rule->rights == rights) {
            return -1;
        }
    }

    struct fake_rule rule = {next_rule_id++, who, resource, rights};

    g_array_append_val(fake_oned.rules, rule);
    return rule.id;
}

void
fake_rules_remove(guint64 who, guint64 resource)
{
    for (guint i = fake_oned.rules->len; i > 0; i--) {
        const struct fake_rule *rule = &g_array_index(fake_oned.rules, struct fake_rule, i - 1);

        if ((!who || rule->who == who) && (!resource || rule->resource == resource)) {
            g_array_remove_index(fake_oned.rules, i - 1);
        }
    }
}

static bool
add_rule(struct fake_call *call)
{
    if (!fake_require_admin(call, "MANAGE ACL")) {
        return false;
    }

    int id = fake_rule_add(g_ascii_strtoull(TEXT(0), NULL, 16), g_ascii_strtoull(TEXT(1), NULL, 16),
                           g_ascii_strtoull(TEXT(2), NULL, 16));

    if (id < 0) {
        return fake_refuse(call, ONE_INTERNAL_ERROR, "Rule already exists");
    }
    return fake_answer(call, id);
}

static bool
delete_rule(struct fake_call *call)
{
    if (!fake_require_admin(call, "MANAGE ACL")) {
        return false;
    }
    for (guint i = 0; i < fake_oned.rules->len; i++) {
        if (g_array_index(fake_oned.rules, struct fake_rule, i).id == NUMBER(0)) {
            g_array_remove_index(fake_oned.rules, i);
            return fake_answer(call, NUMBER(0));
        }
    }
    return fake_refuse(call, ONE_NO_SUCH_OBJECT, "Error getting rule [%d].", NUMBER(0));
}

static bool
list_rules(struct fake_call *call)
{
    if (!fake_require_admin(call, "MANAGE ACL")) {
        return false;
    }
    g_string_append(call->result, "<ACL_POOL>");
    FOR_EACH_VALUE (struct fake_rule, rule, fake_oned.rules) {
        g_string_append_printf(
            call->result,
            "<ACL><ID>%d</ID><USER>%llx</USER><RESOURCE>%llx</RESOURCE><RIGHTS>%llx</RIGHTS><ZONE>100000000</ZONE></ACL>",
            rule->id, (unsigned long long)rule->who, (unsigned long long)rule->resource,
            (unsigned long long)rule->rights);
    }
    g_string_append(call->result, "</ACL_POOL>");
    return true;
}

const struct fake_method fake_rule_methods[] = {
    {"one.acl.addrule", "sss", 0, add_rule},
    {"one.acl.delrule", "i", 0, delete_rule},
    {"one.acl.info", "", 0, list_rules},
    {0},
};
