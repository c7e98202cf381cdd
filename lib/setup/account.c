/* The read-only account that hosts use with run_on = host. */
#include <sys/random.h>

#include "one/objects.h"
#include "setup/run.h"
#include "util/each.h"

#define NAME "onefabric-hosts"
#define WHAT "the read-only account " NAME
#define DEFAULT_VDC 0
#define NEVER_EXPIRES (-1)

/* The bits of an ACL rule: a group; all VMs, hosts, vNets, clusters and documents; USE. */
#define ACL_GROUP (G_GUINT64_CONSTANT(1) << 33)
#define ACL_RESOURCES "607400000000"
#define ACL_USE "1"

/* Sets *id to -1 if there is none. */
static bool
look_up(struct one *one, enum one_kind kind, int *id, GError **error)
{
    g_autoptr(GError) cause = NULL;

    *id = -1;
    if (!one_find(one, kind, NAME, id, &cause) && !error_is(cause, ERROR_USAGE)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    return true;
}

static bool
succeeded(char *reply)
{
    g_free(reply);
    return reply != NULL;
}

/* The user comes last, so that its presence shows that all of this was done. */
static bool
create(struct one *one, GError **error)
{
    guchar random[32];
    int gid = -1;

    if (!look_up(one, ONE_GROUP, &gid, error) ||
        (gid >= 0 && !succeeded(one_call(one, error, "one.group.delete", "i", gid))) ||
        !succeeded(one_call(one, error, "one.group.allocate", "s", NAME)) ||
        !look_up(one, ONE_GROUP, &gid, error)) {
        return false;
    }
    if (getentropy(random, sizeof random) != 0) {
        return fail(error, ERROR_FAILED, "the kernel gives no random bytes");
    }

    g_autofree char *who = g_strdup_printf("%" G_GINT64_MODIFIER "x", ACL_GROUP | (guint64)gid);
    g_autofree char *password =
        g_compute_checksum_for_data(G_CHECKSUM_SHA256, random, sizeof random);

    return succeeded(one_call(one, error, "one.vdc.delgroup", "ii", DEFAULT_VDC, gid)) &&
           succeeded(one_call(one, error, "one.acl.addrule", "sss", who, ACL_RESOURCES, ACL_USE)) &&
           succeeded(
               one_call(one, error, "one.user.allocate", "sssa", NAME, password, "core", gid));
}

/* Empty if there is no such user. */
static GPtrArray *
read_tokens(struct one *one, int *uid, GError **error)
{
    g_autoptr(GPtrArray) tokens = g_ptr_array_new_with_free_func(g_free);

    if (!look_up(one, ONE_USER, uid, error)) {
        return NULL;
    }

    g_autoptr(xmlDoc) user =
        *uid < 0 ? NULL : one_call_xml(one, error, "USER", "one.user.info", "i", *uid);

    XML_FOR_EACH (token, xmlDocGetRootElement(user), "LOGIN_TOKEN") {
        char *text = xml_text(token, "TOKEN");

        if (text) {
            g_ptr_array_add(tokens, text);
        }
    }
    return user || *uid < 0 ? g_steal_pointer(&tokens) : NULL;
}

/* "user:token" and a line end; NULL if there is none yet. */
char *
account_credentials(struct run *run)
{
    struct one *one = run->request->one;
    g_autoptr(GError) error = NULL;
    int uid = -1;
    g_autoptr(GPtrArray) tokens = read_tokens(one, &uid, &error);

    if (!tokens) {
        item_fail(run, "oned", "account", error);
        return NULL;
    }
    if (tokens->len && !run->request->rotate_token) {
        item_add(run, "oned", "account", "ok", NULL, WHAT);
        return g_strdup_printf(NAME ":%s\n", (char *)tokens->pdata[0]);
    }
    if (!item_may_change(run, "oned", "account", "a new token of " WHAT, NULL)) {
        return NULL;
    }

    int gid = -1;
    /* oned gives a token of another user only for one group. */
    g_autofree char *token =
        (uid >= 0 || create(one, &error)) && look_up(one, ONE_GROUP, &gid, &error)
            ? one_call(one, &error, "one.user.login", "ssii", NAME, "", NEVER_EXPIRES, gid)
            : NULL;

    return item_changed(run, "oned", "account", "a new token of " WHAT, NULL, error)
               ? g_strdup_printf(NAME ":%s\n", token)
               : NULL;
}

static bool
remove_account(struct one *one, int uid, GError **error)
{
    int gid = -1;

    return succeeded(one_call(one, error, "one.user.delete", "i", uid)) &&
           look_up(one, ONE_GROUP, &gid, error) &&
           (gid < 0 || succeeded(one_call(one, error, "one.group.delete", "i", gid)));
}

/* Revokes every token but that of 'credentials', and with NULL the account; but only once no host
 * can still need them. */
void
account_tidy(struct run *run, const char *credentials)
{
    struct one *one = run->request->one;
    g_autoptr(GError) error = NULL;
    int uid = -1;
    g_autoptr(GPtrArray) tokens = read_tokens(one, &uid, &error);
    const char *what = credentials ? "revoking the former tokens of " WHAT : "removing " WHAT;

    if (tokens && (uid < 0 || (credentials && tokens->len < 2))) {
        return;
    }
    FOR_EACH (struct site_host, host, run->hosts) {
        if (tokens && !host->is_configured && !run->request->dry_run) {
            item_add(run, "oned", "account", item_needs_operator(run), NULL,
                     "%s waits for host %s; repeat this once it is back", what, host->name);
            return;
        }
    }
    if (tokens && !item_may_change(run, "oned", "account", what, NULL)) {
        return;
    }
    FOR_EACH (char, token, tokens) {
        if (credentials && !error && !strstr(credentials, token)) {
            /* oned's refusal quotes the token. */
            if (!succeeded(one_call(one, NULL, "one.user.login", "ssii", NAME, token, 0, -1))) {
                error_set(&error, ERROR_FAILED, "oned did not revoke it; repeat this");
            }
        }
    }
    if (tokens && !credentials) {
        remove_account(one, uid, &error);
    }
    item_changed(run, "oned", "account", what, NULL, error);
}
