#include "sign_ins.h"

#include <stdio.h>

#include "guesses.h"
#include "limit.h"
#include "one/users.h"
#include "sessions.h"

#define MAX_CHECKS_AT_ONCE 4
#define STOP_POLL_MS 250

/* oned's own login tokens have 64 digits.  A shorter one may have been chosen by a person. */
#define UNGUESSABLE_LENGTH 32

struct sign_ins {
    struct thread_limit *checks; /* Spares oned. */
    struct guesses *guesses;
};

struct sign_ins *
sign_ins_new(void)
{
    struct sign_ins *sign_ins = g_new0(struct sign_ins, 1);

    sign_ins->checks = limit_new(MAX_CHECKS_AT_ONCE);
    sign_ins->guesses = guesses_new();
    return sign_ins;
}

void
sign_ins_free(struct sign_ins *sign_ins)
{
    limit_free(sign_ins->checks);
    guesses_free(sign_ins->guesses);
    g_free(sign_ins);
}

/* A login token need not wait, so it works however hard someone guesses. */
static bool
await_turn(struct call *call, struct guess *guess, GError **error)
{
    const struct server *server = call->server;

    if (strlen(guess->secret) >= UNGUESSABLE_LENGTH &&
        sessions_is_login_token(server, guess->user, guess->secret)) {
        return true;
    }
    if (!guesses_add(server->sign_ins->guesses, guess)) {
        refuse(call, 429, error,
               "too many failed sign-ins; wait a minute, or use a login token as the password");
        return false;
    }
    while (!deadline_passed(guess->turn)) {
        if (server_is_stopping(server)) {
            return fail(error, ERROR_RETRY, "onefabricd is stopping; try again");
        }
        deadline_pause(guess->turn, STOP_POLL_MS);
    }
    return true;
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

static bool
ask_oned(struct call *call, const struct guess *guess, struct accepted_secret *accepted,
         GError **error)
{
    const struct server *server = call->server;
    g_autoptr(GError) cause = NULL;

    if (!limit_acquire(server->sign_ins->checks, 3 * server->settings->connect_timeout, error)) {
        return false;
    }

    bool is_right = check_secret(server, guess->user, guess->secret, accepted, &cause);

    limit_release(server->sign_ins->checks);
    if (is_right) {
        return true;
    }
    if (cause && error_exit_status(cause) == STATUS_UNKNOWN) {
        error_report(cause);
        return fail(error, ERROR_RETRY,
                    "OpenNebula does not answer, or cannot describe that user; try again");
    }
    fprintf(stderr, "onefabricd: failed sign-in from %s\n", call->peer);
    refuse(call, 401, error, "wrong user name, password or token");
    return false;
}

static bool
open_session(struct call *call, const struct guess *guess, const char *presented, GError **error)
{
    struct accepted_secret accepted = {.uid = -1};
    bool ok = ask_oned(call, guess, &accepted, error) &&
              sessions_open(call->server, &accepted, guess->secret, presented, &call->who, error);

    json_decref(accepted.users);
    return ok;
}

bool
sign_in(struct call *call, const char *name, const char *secret, const char *presented,
        GError **error)
{
    struct guess guess = {.address = call->peer, .user = name, .secret = secret};

    /* To look for its session is to try the password, even while oned is away. */
    if (!await_turn(call, &guess, error)) {
        return false;
    }
    if (!sessions_resume(call->server->sessions, presented, &call->who) &&
        !open_session(call, &guess, presented, error)) {
        return false;
    }
    guesses_take_back(call->server->sign_ins->guesses, &guess);
    return true;
}
