/* Who is asking, and what they may do. */
#pragma once

#include "call.h"

/* Fills in call->who, and refuses one that the route's "x-access" does not let in. */
bool access_check(struct call *call, GError **error);

/* Whether the user owns a tenant, as tenant_to_json() has it, or is an operator. */
bool access_may_see(const struct identity *who, const json_t *tenant);

/* The id of the tenant with that name, or -1.  One that the user may not see is not found. */
int access_find_tenant(const struct call *call, const char *name, GError **error);

/* The first takes "username" and "password"; it and the second give {"token", "user", "operator"}.
 * The second only changes the token: the session ends when it would have. */
handler_fn access_sign_in, access_renew, access_describe, access_sign_out;
