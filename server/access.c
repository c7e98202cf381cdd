#include "access.h"

#include <stdio.h>
#include <sys/random.h>

#include "cache.h"
#include "one/users.h"
#include "util/clock.h"
#include "util/text.h"

#define MAX_SESSIONS_PER_USER 128
#define FAILURES_PER_USER 5 /* From one address, in a window. */
#define FAILURES_PER_ADDRESS 30
#define WINDOW_SECONDS 60

/* It lasts only as long as what it rests on is in oned: the password, or the token. */
struct session {
    int uid;
    char *proof; /* The digest of that. */
    bool by_token;
    bool is_admin; /* By oned's word at the sign-in. */
    deadline_t expires;
};

struct failures {
    int count;
    deadline_t until;
};

static GMutex mutex;
static GHashTable *sessions; /* By the digest of what the client presents. */
static json_t *known_users;  /* For while oned is away. */
static gint64 known_since;   /* When the reading of those began. */

/* One sign-in at a time, or guesses in parallel would pass the count. */
static struct turnstile door = {.places = 1};
static GHashTable *failures;

static char *
digest(const char *text)
{
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
}

static const json_t *
find_user(const json_t *users, int uid)
{
    g_autofree char *key = g_strdup_printf("%d", uid);

    return json_object_get(users, key);
}

static const json_t *
find_token(const json_t *user, const struct session *session)
{
    return session->by_token ? json_object_get(json_at(user, "tokens"), session->proof) : NULL;
}

/* With the mutex held. */
static gboolean
has_ended(void *key G_GNUC_UNUSED, void *pointer, void *unused G_GNUC_UNUSED)
{
    const struct session *session = pointer;
    const json_t *user = find_user(known_users, session->uid);
    const json_t *token = find_token(user, session);
    json_int_t expires = json_integer_value(json_at(token, "expires"));
    int group = json_int_at(token, "group", -1);

    if (deadline_passed(session->expires) || !json_is_true(json_at(user, "enabled"))) {
        return true;
    }
    if (!session->by_token) {
        return g_strcmp0(json_text_at(user, "password"), session->proof) != 0;
    }
    return (expires != -1 && expires <= clock_seconds()) ||
           (group >= 0 && !json_has_number(json_at(user, "groups"), group));
}

/* A session that has ended is dropped, or it would come back when its user is enabled again. */
static json_t *
read_users(const void *pointer, GError **error)
{
    int seconds = ((const struct server *)pointer)->settings->connect_timeout;
    gint64 began = clock_monotonic();
    g_autoptr(one_t) one = one_open(seconds, error);

    if (one) {
        one_set_deadline(one, deadline_in(seconds));
    }

    json_t *users = one ? one_read_users(one, error) : NULL;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mutex);

    if (users && began >= known_since) {
        json_decref(known_users);
        known_users = json_incref(users);
        known_since = began;
        if (sessions) {
            g_hash_table_foreach_remove(sessions, has_ended, NULL);
        }
    }
    if (error && *error && !error_is(*error, ERROR_RETRY)) {
        (*error)->code = ERROR_UNKNOWN;
    }
    return users;
}

json_t *
access_users(const struct server *server, GError **error)
{
    return cache_get("users", read_users, server, error);
}

/* With the mutex held.  A token that was made for one group gives only that group's rights. */
static bool
identify(struct session *session, struct identity *who)
{
    const json_t *user = find_user(known_users, session->uid);
    int group = json_int_at(find_token(user, session), "group", -1);

    if (has_ended(NULL, session, NULL)) {
        return false;
    }
    g_free(who->name);
    json_decref(who->groups);
    *who = (struct identity){
        session->uid, g_strdup(json_text_at(user, "name")),
        group >= 0 ? json_pack("[i]", group) : json_incref(json_at(user, "groups")), false};
    who->is_operator = session->is_admin && json_has_number(who->groups, ONEADMIN_GID);
    return true;
}

static void
session_free(void *session)
{
    g_free(((struct session *)session)->proof);
    g_free(session);
}

/* With the mutex held.  Makes room by dropping those that have expired, and the user's oldest. */
static void
keep_session(const char *presented, struct session session)
{
    GHashTableIter iterator;
    struct session *other = NULL;
    char *key = NULL;
    char *oldest = NULL;
    deadline_t earliest = G_MAXINT64;
    int count = 0;

    sessions =
        sessions ? sessions : g_hash_table_new_full(g_str_hash, g_str_equal, g_free, session_free);
    session.proof = g_strdup(session.proof);
    g_hash_table_insert(sessions, digest(presented), g_memdup2(&session, sizeof session));
    g_hash_table_iter_init(&iterator, sessions);
    while (g_hash_table_iter_next(&iterator, (void **)&key, (void **)&other)) {
        if (deadline_passed(other->expires)) {
            g_hash_table_iter_remove(&iterator);
        } else if (other->uid == session.uid) {
            count++;
            oldest = other->expires < earliest ? key : oldest;
            earliest = MIN(earliest, other->expires);
        }
    }
    if (count > MAX_SESSIONS_PER_USER) {
        g_hash_table_remove(sessions, oldest);
    }
}

static gboolean
window_is_over(void *key G_GNUC_UNUSED, void *entry, void *unused G_GNUC_UNUSED)
{
    return deadline_passed(((struct failures *)entry)->until);
}

/* Behind the door.  Returns the count after adding to it. */
static int
count_failures(const char *key, int added)
{
    failures = failures ? failures : g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_hash_table_foreach_remove(failures, window_is_over, NULL);

    struct failures *entry = g_hash_table_lookup(failures, key);

    if (!entry && added) {
        entry = g_memdup2(&(struct failures){0, deadline_in(WINDOW_SECONDS)}, sizeof *entry);
        g_hash_table_insert(failures, g_strdup(key), entry);
    }
    return entry ? entry->count += added : 0;
}

/* The user or the token may be newer than what is cached, so the users are read anew.  The secret
 * is checked after that too: one that was revoked meanwhile would else pass for the password. */
static int
check_secret(const struct server *server, const char *name, const char *secret, bool *is_admin,
             json_t **users, GError **error)
{
    int seconds = server->settings->connect_timeout;
    int uid = strchr(name, ':') ? -1 : one_authenticate(name, secret, seconds, error);

    *users = uid >= 0 ? read_users(server, error) : NULL;
    return *users && one_confirm(name, secret, seconds, is_admin, error) ? uid : -1;
}

static int
ask_oned(struct call *call, const char *name, const char *secret, bool *is_admin, json_t **users,
         GError **error)
{
    g_autofree char *shown = text_one_line(name);
    g_autofree char *pair = g_strdup_printf("%s from %s", shown, call->peer);
    g_autoptr(GError) cause = NULL;

    if (!turnstile_enter(&door, 3 * call->server->settings->connect_timeout, error)) {
        return -1;
    }

    bool barred = count_failures(pair, 0) >= FAILURES_PER_USER ||
                  count_failures(call->peer, 0) >= FAILURES_PER_ADDRESS;
    int uid = barred ? -1 : check_secret(call->server, name, secret, is_admin, users, &cause);

    if (barred) {
        refuse(call, 429, error, "too many failed sign-ins; wait a minute");
    } else if (cause && error_exit_status(cause) == STATUS_UNKNOWN) {
        error_report(cause);
        error_set(error, ERROR_RETRY,
                  "OpenNebula does not answer, or cannot describe that user; try again");
    } else if (uid < 0) {
        count_failures(pair, 1);
        count_failures(call->peer, 1);
        fprintf(stderr, "onefabricd: failed sign-in from %s\n", call->peer);
        refuse(call, 401, error, "wrong user name, password or token");
    }
    turnstile_leave(&door);
    return uid;
}

/* Afterwards the client is known by 'presented'. */
static bool
open_session(struct call *call, const char *name, const char *secret, const char *presented,
             GError **error)
{
    bool is_admin = false;
    g_autoptr(json_t) users = NULL;
    int uid = ask_oned(call, name, secret, &is_admin, &users, error);
    g_autofree char *token = digest(secret);
    const json_t *user = find_user(users, uid);
    bool by_token = json_object_get(json_at(user, "tokens"), token) != NULL;
    struct session session = {uid, by_token ? token : (char *)json_text_at(user, "password"),
                              by_token, is_admin,
                              deadline_in(call->server->settings->session_timeout)};
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mutex);

    if (uid < 0) {
        return false;
    }
    if (json_text_at(user, "unreadable")) {
        return fail(error, ERROR_UNKNOWN, "%s", json_text_at(user, "unreadable"));
    }
    if (!identify(&session, &call->who)) {
        return fail(error, ERROR_RETRY, "OpenNebula does not list that user as enabled; try again");
    }
    keep_session(presented, session);
    return true;
}

/* ONES's clients send the bare token. */
static const char *
presented_by(const struct call *call)
{
    const char *text = call->authorization ? call->authorization : "";

    return text + (g_ascii_strncasecmp(text, "Bearer ", 7) == 0 ? 7 : 0);
}

static bool
resume_session(struct call *call)
{
    g_autofree char *key = digest(presented_by(call));

    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mutex);
    struct session *session = sessions ? g_hash_table_lookup(sessions, key) : NULL;

    return session && identify(session, &call->who);
}

/* While the users cannot be read, a session may have been revoked.  It is still shown the outage of
 * an oned that is away, and can be ended. */
static bool
may_go_on_unchecked(const struct call *call, const GError *cause)
{
    const char *id = json_text_at(call->route, "operationId");

    return text_matches("signOut|onesLogout", id) ||
           (error_is(cause, ERROR_RETRY) && g_str_equal(call->method, "GET"));
}

static bool
authenticate(struct call *call, GError **error)
{
    const char *presented = presented_by(call);
    g_autoptr(GError) cause = NULL;
    g_autoptr(json_t) users = *presented ? access_users(call->server, &cause) : NULL;

    if (*presented && resume_session(call)) {
        return users || may_go_on_unchecked(call, cause) ||
               fail(
                   error, ERROR_UNKNOWN,
                   "cannot tell whether this session still holds, since OpenNebula does not list its users; try again");
    }
    if (text_matches("(?i)Basic [A-Za-z0-9+/=]{4,4096}", presented)) {
        g_autofree char *pair = text_from_base64(presented + strlen("Basic "));
        g_auto(GStrv) parts = g_strsplit(pair, ":", 2);

        if (g_strv_length(parts) == 2) {
            return open_session(call, parts[0], parts[1], presented, error);
        }
    }
    return refuse(
               call, 401, error,
               "sign in at /api/v1/session, and send its token as 'Authorization: Bearer TOKEN'") !=
           NULL;
}

bool
access_check(struct call *call, GError **error)
{
    const char *access = json_text_at(call->route, "x-access");

    if (g_strcmp0(access, "public") == 0 ||
        (g_strcmp0(access, "metrics") == 0 && call->server->settings->public_metrics)) {
        return true;
    }
    return authenticate(call, error) &&
           (call->who.is_operator || g_strcmp0(access, "user") == 0 ||
            refuse(call, 403, error, "only members of the oneadmin group may do this"));
}

bool
access_may_see(const struct identity *who, const json_t *tenant)
{
    return who->is_operator || (who->uid >= 0 && json_int_at(tenant, "user", -1) == who->uid) ||
           json_has_number(who->groups, json_int_at(tenant, "group", -2));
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

    return open_session(call, json_text_at(call->values, "username"),
                        json_text_at(call->values, "password"), token, error)
               ? describe_with(call, token)
               : NULL;
}

json_t *
access_renew(struct call *call, GError **error)
{
    g_autofree char *token = new_token();
    g_autofree char *key = digest(presented_by(call));
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mutex);
    g_autofree char *old_key = NULL;
    void *session = NULL;

    if (!g_hash_table_steal_extended(sessions, key, (void **)&old_key, &session)) {
        return refuse(call, 401, error, "that session has just ended; sign in again");
    }
    g_hash_table_insert(sessions, digest(token), session);
    return describe_with(call, token);
}

json_t *
access_sign_out(struct call *call, GError **error)
{
    g_autofree char *key = digest(presented_by(call));
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mutex);

    g_hash_table_remove(sessions, key);
    return access_describe(call, error);
}
