#include "access.h"

#include <errno.h>
#include <sys/random.h>

#include "one/tenants.h"
#include "sessions.h"
#include "sign_ins.h"
#include "util/text.h"

#define BEARER "Bearer "

/* ONES's clients send the bare token. */
static const char *
presented_by(const struct call *call)
{
    if (!call->authorization) {
        return "";
    }
    if (g_ascii_strncasecmp(call->authorization, BEARER, strlen(BEARER)) == 0) {
        return call->authorization + strlen(BEARER);
    }
    return call->authorization;
}

/* While the users cannot be read, a session may have been revoked.  It is still shown the outage of
 * an oned that is away, and can be ended. */
static bool
may_go_on_unchecked(const struct call *call, const GError *cause)
{
    if (text_matches("signOut|onesLogout", json_text_at(call->route, "operationId"))) {
        return true;
    }
    return error_is(cause, ERROR_RETRY) && g_str_equal(call->method, "GET");
}

/* The user and the secret of HTTP's Basic scheme, or NULL. */
static char **
split_basic(const char *presented)
{
    if (!text_matches("(?i)Basic [A-Za-z0-9+/=]{4,4096}", presented)) {
        return NULL;
    }

    g_autofree char *pair = text_from_base64(presented + strlen("Basic "));

    if (!strchr(pair, ':')) {
        return NULL;
    }
    return g_strsplit(pair, ":", 2);
}

static bool
ask_to_sign_in(struct call *call, GError **error)
{
    refuse(call, 401, error,
           "sign in at /api/v1/session, and send its token as 'Authorization: Bearer TOKEN'");
    return false;
}

static bool
authenticate(struct call *call, GError **error)
{
    const char *presented = presented_by(call);

    if (!*presented) {
        return ask_to_sign_in(call, error);
    }

    g_autoptr(GError) cause = NULL;
    g_autoptr(json_t) users = sessions_recent_users(call->server, &cause);
    g_auto(GStrv) basic = split_basic(presented);

    if (basic) {
        if (!sign_in(call, basic[0], basic[1], presented, error)) {
            return false;
        }
    } else if (!sessions_resume(call->server->sessions, presented, &call->who)) {
        return ask_to_sign_in(call, error);
    }
    if (!users && !may_go_on_unchecked(call, cause)) {
        return fail(
            error, ERROR_UNKNOWN,
            "cannot tell whether this session still holds, since OpenNebula does not list its users; try again");
    }
    return true;
}

bool
access_check(struct call *call, GError **error)
{
    const char *access = json_text_at(call->route, "x-access");

    if (g_strcmp0(access, "public") == 0 ||
        (g_strcmp0(access, "metrics") == 0 && call->server->settings->public_metrics)) {
        return true;
    }
    if (!authenticate(call, error)) {
        return false;
    }
    if (!call->who.is_operator && g_strcmp0(access, "user") != 0) {
        refuse(call, 403, error, "only members of the oneadmin group may do this");
        return false;
    }
    return true;
}

bool
access_may_see(const struct identity *who, const json_t *tenant)
{
    return who->is_operator || (who->uid >= 0 && json_int_at(tenant, "user", -1) == who->uid) ||
           json_has_number(who->groups, json_int_at(tenant, "group", -2));
}

int
access_find_tenant(const struct call *call, const char *name, GError **error)
{
    g_autoptr(GPtrArray) tenants = one_read_tenants(call->server->one, NULL);
    const struct tenant *tenant = tenants_find_name(tenants, name);
    g_autoptr(json_t) shown = tenant ? tenant_to_json(tenant) : NULL;

    if (!tenants) {
        error_set(error, ERROR_UNKNOWN, "OpenNebula does not list the tenants; try again");
        return -1;
    }
    if (!tenant || !access_may_see(&call->who, shown)) {
        error_set(error, ERROR_NOT_FOUND, "there is no tenant '%s'", name);
        return -1;
    }
    return tenant->id;
}

static char *
new_token(void)
{
    unsigned char bytes[32];

    if (getentropy(bytes, sizeof bytes) != 0) {
        g_error("no random bytes: %s", g_strerror(errno));
    }
    return g_compute_checksum_for_data(G_CHECKSUM_SHA256, bytes, sizeof bytes);
}

json_t *
access_describe(struct call *call, GError **error G_GNUC_UNUSED)
{
    return json_pack("{s:s, s:b}", "user", call->who.name, "operator", call->who.is_operator);
}

static json_t *
describe_with(struct call *call, const char *token)
{
    json_t *reply = access_describe(call, NULL);

    json_object_set_new(reply, "token", json_string(token));
    return reply;
}

json_t *
access_sign_in(struct call *call, GError **error)
{
    g_autofree char *token = new_token();

    if (!sign_in(call, json_text_at(call->values, "username"),
                 json_text_at(call->values, "password"), token, error)) {
        return NULL;
    }
    return describe_with(call, token);
}

json_t *
access_renew(struct call *call, GError **error)
{
    g_autofree char *token = new_token();

    if (!sessions_change_token(call->server->sessions, presented_by(call), token)) {
        return refuse(call, 401, error, "that session has just ended; sign in again");
    }
    return describe_with(call, token);
}

json_t *
access_sign_out(struct call *call, GError **error)
{
    sessions_close(call->server->sessions, presented_by(call));
    return access_describe(call, error);
}
