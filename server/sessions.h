/* Who is signed in.  No password or token is kept, only digests.  A session lasts only as long as
 * the password or token that opened it is valid in oned.
 *
 * 'presented' is what the client sends with each request: our token, or its Basic credentials. */
#pragma once

#include "call.h"

struct sessions *sessions_new(void);
void sessions_free(struct sessions *sessions);

/* Reads oned's users, as one_read_users() has them, and ends the sessions that no longer hold.
 * The second may share a recent answer. */
json_t *sessions_read_users(const struct server *server, GError **error);
json_t *sessions_recent_users(const struct server *server, GError **error);

/* Whether oned lists 'secret' as a login token of that user.  It may have expired. */
bool sessions_is_login_token(const struct server *server, const char *name, const char *secret);

/* What oned has said of a secret that it accepts. */
struct accepted_secret {
    int uid;
    bool is_admin;
    json_t *users; /* Read after the secret was first checked, and before it was checked again. */
};

/* Fills in *who. */
bool sessions_open(const struct server *server, const struct accepted_secret *accepted,
                   const char *secret, const char *presented, struct identity *who, GError **error);

/* Fills in *who, by the users as they were last read.  False if there is no such session. */
bool sessions_resume(struct sessions *sessions, const char *presented, struct identity *who);

/* The session ends when it would have.  False if it has ended already. */
bool sessions_change_token(struct sessions *sessions, const char *presented, const char *token);

void sessions_close(struct sessions *sessions, const char *presented);
