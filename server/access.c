#include "access.h"

#include <stdio.h>
#include <sys/random.h>

#include "cache.h"
#include "one/users.h"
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
    bool is_admin; /* By oned's word at the sign-in.  A narrow token that is revoked at just the
                      right moment could else pass for the password. */
    deadline_t expires;
};

struct failures {
    int count;
    deadline_t until;
};

static GMutex mutex;
static GHashTable *sessions; /* By the digest of what the client presents. */
static json_t *known_users;  /* For while oned is away. */

/* One sign-in at a time, or guesses in parallel would pass the count. */
static struct turnstile door = {.places = 1};
static GHashTable *failures;

static char *
digest(const char *text)
{
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
}

static json_t *
read_users(const void *pointer, GError **error)
{
    int seconds = ((const struct server *)pointer)->settings->connect_timeout;
    g_autoptr(one_t) one = one_open(seconds, error);

    if (one) {
        one_set_deadline(one, deadline_in(seconds));
    }

    json_t *users = one ? one_read_users(one, error) : NULL;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mutex);

    if (users) {
        json_decref(known_users);
        known_users = json_incref(users);
    } else if (error && *error) {
        (*error)->code = ERROR_UNKNOWN;
    }
    return users;
}

json_t *
access_users(const struct server *server, GError **error)
{
    return cache_get("users", read_users, server, error);
}

static const json_t *
find_user(const json_t *users, int uid)
{
    g_autofree char *key = g_strdup_printf("%d", uid);

    return json_object_get(users, key);
}

static bool
has_number(const json_t *array, int number)
{
    for (size_t i = 0; i < json_array_size(array); i++) {
        if (json_integer_value(json_array_get(array, i)) == number) {
            return true;
        }
    }
    return false;
}

/* With the mutex held.  A token that was made for one group gives only that group's rights. */
static bool
identify(const struct session *session, struct identity *who)
{
    const json_t *user = find_user(known_users, session->uid);
    const json_t *token =
        session->by_token ? json_object_get(json_at(user, "tokens"), session->proof) : NULL;
    json_int_t expires = json_integer_value(json_at(token, "expires"));
    int group = json_int_at(token, "group", -1);

    if (deadline_passed(session->expires) || !json_is_true(json_at(user, "enabled")) ||
        (group >= 0 && !has_number(json_at(user, "groups"), group)) ||
        (session->by_token ? expires != -1 && expires <= time(NULL)
                           : g_strcmp0(json_text_at(user, "password"), session->proof) != 0)) {
        return false;
    }
    g_free(who->name);
    json_decref(who->groups);
    *who = (struct identity){
        session->uid, g_strdup(json_text_at(user, "name")),
        group >= 0 ? json_pack("[i]", group) : json_incref(json_at(user, "groups")), false};
    who->is_operator = session->is_admin && has_number(who->groups, ONEADMIN_GID);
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

static int
ask_oned(struct call *call, const char *name, const char *secret, bool *is_admin, GError **error)
{
    int seconds = call->server->settings->connect_timeout;
    g_autofree char *shown = text_one_line(name);
    g_autofree char *pair = g_strdup_printf("%s from %s", shown, call->peer);
    g_autoptr(GError) cause = NULL;
    int uid = -1;

    if (!turnstile_enter(&door, 3 * seconds, error)) {
        return -1;
    }
    if (count_failures(pair, 0) >= FAILURES_PER_USER ||
        count_failures(call->peer, 0) >= FAILURES_PER_ADDRESS) {
        refuse(call, 429, error, "too many failed sign-ins; wait a minute");
    } else if (!strchr(name, ':') &&
               (uid = one_authenticate(name, secret, seconds, is_admin, &cause)) >= 0) {
        /* The user or the token may be newer than what is cached. */
        g_autoptr(json_t) users = read_users(call->server, error);

        uid = users ? uid : -1;
    } else if (cause && error_exit_status(cause) == STATUS_UNKNOWN) {
        error_set(error, ERROR_RETRY,
                  "OpenNebula does not answer, so nobody can sign in; try again");
    } else {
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
    int uid = ask_oned(call, name, secret, &is_admin, error);
    g_autofree char *token = digest(secret);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mutex);
    const json_t *user = find_user(known_users, uid);
    bool by_token = json_object_get(json_at(user, "tokens"), token) != NULL;
    struct session session = {uid, by_token ? token : (char *)json_text_at(user, "password"),
                              by_token, is_admin,
                              deadline_in(call->server->settings->session_timeout)};

    if (uid < 0 ||
        !(identify(&session, &call->who) ||
          fail(error, ERROR_RETRY, "OpenNebula does not list that user as enabled; try again"))) {
        return false;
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

    json_decref(access_users(call->server, NULL));

    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mutex);
    const struct session *session = sessions ? g_hash_table_lookup(sessions, key) : NULL;

    return session && identify(session, &call->who);
}

static bool
authenticate(struct call *call, GError **error)
{
    const char *presented = presented_by(call);

    if (*presented && resume_session(call)) {
        return true;
    }
    if (text_matches("(?i)Basic [A-Za-z0-9+/=]{4,4096}", presented)) {
        size_t length = 0;
        g_autofree char *bytes = (char *)g_base64_decode(presented + strlen("Basic "), &length);
        g_autofree char *pair = g_strndup(bytes, length);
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
           has_number(who->groups, json_int_at(tenant, "group", -2));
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
    const struct session *old = g_hash_table_lookup(sessions, key);

    if (!old) {
        return refuse(call, 401, error, "that session has just ended; sign in again");
    }
    keep_session(token, (struct session){old->uid, old->proof, old->by_token, old->is_admin,
                                         deadline_in(call->server->settings->session_timeout)});
    g_hash_table_remove(sessions, key);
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
