#include "sessions.h"

#include "cache.h"
#include "one/users.h"
#include "util/clock.h"

#define MAX_SESSIONS_PER_USER 128

struct api_session {
    int uid;
    char *secret_digest; /* Of the token, or of the password as oned stores it. */
    bool by_token;
    bool is_admin; /* By oned's word at the sign-in. */
    deadline_t expires;

    /* The token's end as it was at the sign-in, by oned's clock and by the monotonic one. */
    json_int_t token_expires;
    deadline_t token_deadline;
};

struct sessions {
    GMutex mutex;
    GHashTable *open;   /* struct api_session, by the digest of what the client presents. */
    json_t *users;      /* Kept for while oned is away. */
    gint64 users_since; /* When the reading of those began. */
};

static void
session_free(void *pointer)
{
    struct api_session *session = pointer;

    g_free(session->secret_digest);
    g_free(session);
}

struct sessions *
sessions_new(void)
{
    struct sessions *sessions = g_new0(struct sessions, 1);

    g_mutex_init(&sessions->mutex);
    sessions->open = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, session_free);
    return sessions;
}

void
sessions_free(struct sessions *sessions)
{
    g_hash_table_unref(sessions->open);
    json_decref(sessions->users);
    g_mutex_clear(&sessions->mutex);
    g_free(sessions);
}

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
find_token(const json_t *user, const struct api_session *session)
{
    if (!session->by_token) {
        return NULL;
    }
    return json_object_get(json_at(user, "tokens"), session->secret_digest);
}

static bool
token_is_valid(const json_t *user, const json_t *token)
{
    json_int_t expires = json_integer_value(json_at(token, "expires"));
    int group = json_int_at(token, "group", -1);

    if (!token || (expires != -1 && expires <= clock_seconds())) {
        return false;
    }
    return group < 0 || json_has_number(json_at(user, "groups"), group);
}

/* Setting the clock back does not prolong a token, but extending it in oned does. */
static bool
has_outlived_token(const struct api_session *session, const json_t *token)
{
    json_int_t expires = json_integer_value(json_at(token, "expires"));

    return expires == session->token_expires && deadline_passed(session->token_deadline);
}

static bool
session_holds(const struct api_session *session, const json_t *users)
{
    const json_t *user = find_user(users, session->uid);

    if (deadline_passed(session->expires) || !json_is_true(json_at(user, "enabled"))) {
        return false;
    }
    if (session->by_token) {
        const json_t *token = find_token(user, session);

        return token_is_valid(user, token) && !has_outlived_token(session, token);
    }
    return g_strcmp0(json_text_at(user, "password"), session->secret_digest) == 0;
}

static gboolean
has_ended(void *key G_GNUC_UNUSED, void *session, void *users)
{
    return !session_holds(session, users);
}

/* A session that has ended is dropped, or it would come back when its user is enabled again. */
static void
keep_users(struct sessions *sessions, json_t *users, gint64 began)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sessions->mutex);

    if (began >= sessions->users_since) {
        json_decref(sessions->users);
        sessions->users = json_incref(users);
        sessions->users_since = began;
        g_hash_table_foreach_remove(sessions->open, has_ended, users);
    }
}

/* On a connection of its own, so that no slow call of another thread delays a sign-in. */
static json_t *
ask_for_users(int seconds, GError **error)
{
    g_autoptr(one_t) one = one_open(seconds, error);

    if (!one) {
        return NULL;
    }

    struct one bounded = one_until(one, deadline_in(seconds));

    return one_read_users(&bounded, error);
}

json_t *
sessions_read_users(const struct server *server, GError **error)
{
    gint64 began = clock_monotonic();
    g_autoptr(GError) cause = NULL;
    json_t *users = ask_for_users(server->settings->connect_timeout, &cause);

    if (!users) {
        error_set(error, error_is(cause, ERROR_RETRY) ? ERROR_RETRY : ERROR_UNKNOWN, "%s",
                  cause->message);
        return NULL;
    }
    keep_users(server->sessions, users, began);
    return users;
}

static json_t *
read_for_cache(const void *server, GError **error)
{
    return sessions_read_users(server, error);
}

json_t *
sessions_recent_users(const struct server *server, GError **error)
{
    return cache_get(server->cache, "users", read_for_cache, server, error);
}

bool
sessions_is_login_token(const struct server *server, const char *name, const char *secret)
{
    g_autoptr(GError) outage = NULL;
    g_autofree char *key = digest(secret);
    const char *uid = NULL;
    json_t *user = NULL;

    /* While oned is away, the last list serves. */
    json_decref(sessions_recent_users(server, &outage));

    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&server->sessions->mutex);

    json_object_foreach (server->sessions->users, uid, user) {
        if (g_strcmp0(json_text_at(user, "name"), name) == 0) {
            return json_object_get(json_at(user, "tokens"), key) != NULL;
        }
    }
    return false;
}

/* A token that was made for one group gives only that group's rights. */
static void
identify(const struct api_session *session, const json_t *users, struct identity *who)
{
    const json_t *user = find_user(users, session->uid);
    int group = json_int_at(find_token(user, session), "group", -1);

    g_free(who->name);
    json_decref(who->groups);
    who->uid = session->uid;
    who->name = g_strdup(json_text_at(user, "name"));
    if (group >= 0) {
        who->groups = json_pack("[i]", group);
    } else {
        who->groups = json_incref(json_at(user, "groups"));
    }
    who->is_operator = session->is_admin && json_has_number(who->groups, ONEADMIN_GID);
}

/* Drops those that have expired, and the user's oldest if there are too many. */
static void
make_room(GHashTable *open, int uid)
{
    GHashTableIter iterator;
    struct api_session *session = NULL;
    char *key = NULL;
    char *oldest = NULL;
    deadline_t earliest = G_MAXINT64;
    int count = 0;

    g_hash_table_iter_init(&iterator, open);
    while (g_hash_table_iter_next(&iterator, (void **)&key, (void **)&session)) {
        if (deadline_passed(session->expires)) {
            g_hash_table_iter_remove(&iterator);
        } else if (session->uid == uid) {
            count++;
            if (session->expires < earliest) {
                oldest = key;
                earliest = session->expires;
            }
        }
    }
    if (count > MAX_SESSIONS_PER_USER) {
        g_hash_table_remove(open, oldest);
    }
}

static void
set_ends(struct api_session *session, const struct settings *settings, const json_t *token)
{
    gint64 seconds = settings->session_timeout;

    session->expires = deadline_in(settings->session_timeout);
    session->token_expires = json_integer_value(json_at(token, "expires"));
    if (session->token_expires != -1) {
        seconds = CLAMP(session->token_expires - clock_seconds(), 0, seconds);
    }
    session->token_deadline = deadline_in((int)seconds);
}

bool
sessions_open(const struct server *server, const struct accepted_secret *accepted,
              const char *secret, const char *presented, struct identity *who, GError **error)
{
    const json_t *user = find_user(accepted->users, accepted->uid);

    if (json_text_at(user, "unreadable")) {
        return fail(error, ERROR_UNKNOWN, "%s", json_text_at(user, "unreadable"));
    }

    g_autofree char *as_token = digest(secret);
    struct api_session *session = g_new0(struct api_session, 1);

    session->uid = accepted->uid;
    session->by_token = json_object_get(json_at(user, "tokens"), as_token) != NULL;
    session->secret_digest =
        g_strdup(session->by_token ? as_token : json_text_at(user, "password"));
    session->is_admin = accepted->is_admin;
    set_ends(session, server->settings, find_token(user, session));

    struct sessions *sessions = server->sessions;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sessions->mutex);

    if (!session_holds(session, sessions->users)) {
        session_free(session);
        return fail(error, ERROR_RETRY, "OpenNebula does not list that user as enabled; try again");
    }
    identify(session, sessions->users, who);
    g_hash_table_insert(sessions->open, digest(presented), session);
    make_room(sessions->open, accepted->uid);
    return true;
}

bool
sessions_resume(struct sessions *sessions, const char *presented, struct identity *who)
{
    g_autofree char *key = digest(presented);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sessions->mutex);
    const struct api_session *session = g_hash_table_lookup(sessions->open, key);

    if (!session || !session_holds(session, sessions->users)) {
        return false;
    }
    identify(session, sessions->users, who);
    return true;
}

bool
sessions_change_token(struct sessions *sessions, const char *presented, const char *token)
{
    g_autofree char *key = digest(presented);
    g_autofree char *old_key = NULL;
    void *session = NULL;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sessions->mutex);

    if (!g_hash_table_steal_extended(sessions->open, key, (void **)&old_key, &session)) {
        return false;
    }
    g_hash_table_insert(sessions->open, digest(token), session);
    return true;
}

void
sessions_close(struct sessions *sessions, const char *presented)
{
    g_autofree char *key = digest(presented);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sessions->mutex);

    g_hash_table_remove(sessions->open, key);
}
