/* Who is asking.  oned checks each password or token at the sign-in; none is kept. */
#pragma once

#include "server.h"

/* Fills in call->who, and refuses one that the route's "x-access" does not let in. */
bool access_check(struct call *call, GError **error);

/* Whether the user owns a tenant, as tenant_to_json() has it, or is an operator. */
bool access_may_see(const struct identity *who, const json_t *tenant);

/* As one_read_users() has them. */
json_t *access_users(const struct server *server, GError **error);

/* The first takes "username" and "password"; it and the second give {"token", "user", "operator"}.
 * The second only changes the token: the session ends when it would have. */
handler_fn access_sign_in, access_renew, access_describe, access_sign_out;
