#include "sign_ins.h"

#include <stdio.h>

#include "limit.h"
#include "one/users.h"
#include "sessions.h"
#include "util/text.h"

#define FAILURES_PER_USER 5 /* From one address, in a window. */
#define FAILURES_PER_ADDRESS 30
#define WINDOW_SECONDS 60

struct failed_sign_ins {
    int count;
    deadline_t until;
};

struct sign_ins {
    /* One sign-in at a time, or guesses in parallel would pass the count.  It guards 'failures'. */
    struct thread_limit *lock;
    GHashTable *failures; /* struct failed_sign_ins, by "ADDRESS" and by "USER from ADDRESS". */
};

struct sign_ins *
sign_ins_new(void)
{
    struct sign_ins *sign_ins = g_new0(struct sign_ins, 1);

    sign_ins->lock = limit_new(1);
    sign_ins->failures = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return sign_ins;
}

void
sign_ins_free(struct sign_ins *sign_ins)
{
    limit_free(sign_ins->lock);
    g_hash_table_unref(sign_ins->failures);
    g_free(sign_ins);
}

static gboolean
window_is_over(void *key G_GNUC_UNUSED, void *entry, void *unused G_GNUC_UNUSED)
{
    return deadline_passed(((struct failed_sign_ins *)entry)->until);
}

static int
count_failures(GHashTable *failures, const char *key)
{
    g_hash_table_foreach_remove(failures, window_is_over, NULL);

    const struct failed_sign_ins *entry = g_hash_table_lookup(failures, key);

    return entry ? entry->count : 0;
}

static void
add_failure(GHashTable *failures, const char *key)
{
    g_hash_table_foreach_remove(failures, window_is_over, NULL);

    struct failed_sign_ins *entry = g_hash_table_lookup(failures, key);

    if (!entry) {
        entry = g_new0(struct failed_sign_ins, 1);
        entry->until = deadline_in(WINDOW_SECONDS);
        g_hash_table_insert(failures, g_strdup(key), entry);
    }
    entry->count++;
}

/* The user or the token may be newer than what is cached, so the users are read anew.  The secret
 * is checked after that too: one that was revoked meanwhile would else pass for the password. */
static bool
check_secret(const struct server *server, const char *name, const char *secret,
             struct accepted_secret *accepted, GError **error)
{
    int seconds = server->settings->connect_timeout;

    if (strchr(name, ':')) {
        return fail(error, ERROR_FAILED, "no user's name has a colon");
    }
    accepted->uid = one_authenticate(name, secret, seconds, error);
    if (accepted->uid < 0) {
        return false;
    }
    accepted->users = sessions_read_users(server, error);
    if (!accepted->users) {
        return false;
    }
    return one_confirm(name, secret, seconds, &accepted->is_admin, error);
}

/* With the lock held.  An outage of oned does not count as a guess. */
static bool
check_and_count(struct call *call, const char *name, const char *secret,
                struct accepted_secret *accepted, GError **error)
{
    GHashTable *failures = call->server->sign_ins->failures;
    g_autofree char *shown = text_one_line(name);
    g_autofree char *user_at_address = g_strdup_printf("%s from %s", shown, call->peer);
    g_autoptr(GError) cause = NULL;

    if (count_failures(failures, user_at_address) >= FAILURES_PER_USER ||
        count_failures(failures, call->peer) >= FAILURES_PER_ADDRESS) {
        refuse(call, 429, error, "too many failed sign-ins; wait a minute");
        return false;
    }
    if (check_secret(call->server, name, secret, accepted, &cause)) {
        return true;
    }
    if (cause && error_exit_status(cause) == STATUS_UNKNOWN) {
        error_report(cause);
        return fail(error, ERROR_RETRY,
                    "OpenNebula does not answer, or cannot describe that user; try again");
    }
    add_failure(failures, user_at_address);
    add_failure(failures, call->peer);
    fprintf(stderr, "onefabricd: failed sign-in from %s\n", call->peer);
    refuse(call, 401, error, "wrong user name, password or token");
    return false;
}

bool
sign_in(struct call *call, const char *name, const char *secret, const char *presented,
        GError **error)
{
    const struct server *server = call->server;
    struct accepted_secret accepted = {.uid = -1};

    if (!limit_acquire(server->sign_ins->lock, 3 * server->settings->connect_timeout, error)) {
        return false;
    }

    bool ok = check_and_count(call, name, secret, &accepted, error);

    limit_release(server->sign_ins->lock);
    if (ok) {
        ok = sessions_open(server, &accepted, secret, presented, &call->who, error);
    }
    json_decref(accepted.users);
    return ok;
}
