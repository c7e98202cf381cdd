/* Users, groups and login tokens. */
#include "fake/oned/internal.h"

#define VDC_RESOURCES (fake_kinds[FAKE_VNET].rule_bit | RULE_DATASTORES | RULE_ALL)

static void
token_free(void *token)
{
    g_free(((struct fake_token *)token)->text);
    g_free(token);
}

struct fake_user *
fake_user_add(const char *name, const char *password, int gid)
{
    struct fake_user *user = fake_object_new(FAKE_USER, name, NULL, NULL);

    user->base.gid = gid;
    user->password = g_strdup(password);
    user->driver = "core";
    user->enabled = true;
    user->other_gids = g_array_new(FALSE, FALSE, sizeof(int));
    user->tokens = g_ptr_array_new_with_free_func(token_free);
    return user;
}

const char *
fake_user_add_token(struct fake_user *user, int seconds, int gid)
{
    static int serial;
    g_autofree char *seed = g_strdup_printf("token %d", serial++);
    struct fake_token *token = g_new(struct fake_token, 1);

    *token = (struct fake_token){g_compute_checksum_for_string(G_CHECKSUM_SHA256, seed, -1),
                                 seconds < 0 ? -1 : clock_seconds() + seconds, gid};
    g_ptr_array_add(user->tokens, token);
    return token->text;
}

static struct fake_token *
find_token(const struct fake_user *user, const char *text)
{
    FOR_EACH (struct fake_token, token, user->tokens) {
        if (g_str_equal(token->text, text)) {
            return token;
        }
    }
    return NULL;
}

bool
fake_authenticate(struct fake_call *call, const char *credentials)
{
    const char *secret = strchr(credentials, ':') + 1;
    g_autofree char *name = g_strndup(credentials, (gsize)(secret - credentials - 1));
    const struct fake_user *user = fake_find_named(FAKE_USER, name);

    if (user && user->enabled) {
        const struct fake_token *token = find_token(user, secret);

        call->user = user;
        call->only_gid = token ? token->gid : -1;
        if (token ? token->expires == -1 || token->expires > clock_seconds()
                  : g_str_equal(secret, user->password)) {
            return true;
        }
    }
    return fake_refuse(call, ONE_NOT_AUTHENTICATED,
                       "User couldn't be authenticated, aborting call.");
}

static bool
allocate_user(struct fake_call *call)
{
    if (!fake_require_admin(call, "CREATE USER") ||
        !fake_check_name(call, FAKE_USER, TEXT(0), -1) ||
        !fake_fetch(call, FAKE_GROUP, NUMBER(3), RIGHT_USE)) {
        return false;
    }
    return fake_answer(call, fake_user_add(TEXT(0), TEXT(1), NUMBER(3))->base.id);
}

static bool
set_password(struct fake_call *call)
{
    struct fake_user *user = fake_fetch(call, FAKE_USER, NUMBER(0), RIGHT_MANAGE);

    if (!user) {
        return false;
    }
    g_free(user->password);
    user->password = g_strdup(TEXT(1));
    return fake_answer(call, user->base.id);
}

static bool
log_in(struct fake_call *call)
{
    struct fake_user *user = fake_find_named(FAKE_USER, TEXT(0));
    int seconds = NUMBER(2);
    int gid = NUMBER(3);

    if (!user) {
        return fake_refuse(call, ONE_NO_SUCH_OBJECT, "Error getting user.");
    }
    if (!fake_authorize(call, &user->base, RIGHT_MANAGE)) {
        return false;
    }
    if (seconds && gid == -1 && (user != call->user || call->only_gid >= 0)) {
        return fake_refuse(call, ONE_NOT_AUTHORIZED,
                           "Cannot create a full token with a specific group token");
    }
    if (seconds) {
        g_string_assign(call->result, fake_user_add_token(user, seconds, gid));
        return true;
    }
    if (!g_ptr_array_remove(user->tokens, find_token(user, TEXT(1)))) {
        return fake_refuse(call, ONE_INTERNAL_ERROR, "Could not find token");
    }
    g_string_assign(call->result, TEXT(1));
    return true;
}

/* A new group joins the default VDC. */
static bool
allocate_group(struct fake_call *call)
{
    if (!fake_require_admin(call, "CREATE GROUP") ||
        !fake_check_name(call, FAKE_GROUP, TEXT(0), -1)) {
        return false;
    }

    const struct fake_object *group = fake_add(FAKE_GROUP, TEXT(0), "");

    fake_rule_add(RULE_GROUP | (guint)group->id, VDC_RESOURCES, RIGHT_USE);
    return fake_answer(call, group->id);
}

static bool
delete_group(struct fake_call *call)
{
    FOR_EACH (struct fake_user, user, fake_oned.pools[FAKE_USER]) {
        if (user->base.gid == NUMBER(0) || ints_have(user->other_gids, NUMBER(0))) {
            return fake_refuse(call, ONE_WRONG_STATE, "Cannot delete group. Group %d is not empty.",
                               NUMBER(0));
        }
    }
    if (!fake_delete_method(call)) {
        return false;
    }
    fake_rules_remove(RULE_GROUP | (guint)NUMBER(0), 0);
    return true;
}

static bool
leave_vdc(struct fake_call *call)
{
    if (!fake_fetch(call, FAKE_GROUP, NUMBER(1), RIGHT_ADMIN)) {
        return false;
    }
    fake_rules_remove(RULE_GROUP | (guint)NUMBER(1), VDC_RESOURCES);
    return fake_answer(call, NUMBER(0));
}

const struct fake_method fake_account_methods[] = {
    {"one.group.allocate", "s", FAKE_GROUP, allocate_group},
    {"one.group.delete", "i", FAKE_GROUP, delete_group},
    {"one.user.allocate", "sssa", FAKE_USER, allocate_user},
    {"one.user.login", "ssii", FAKE_USER, log_in},
    {"one.user.passwd", "is", FAKE_USER, set_password},
    {"one.vdc.delgroup", "ii", FAKE_GROUP, leave_vdc},
    {0},
};
