/* OpenNebula's users, as far as signing in needs them. */
#pragma once

#include "one/client.h"
#include "util/json.h"

#define ONEADMIN_GID 0

/* Has oned check a password or a token, on a connection of its own.  Returns the user's id, or -1:
 * with ERROR_FAILED if oned refuses.  Sets *is_admin if oned lets that secret administer the zone.
 */
int one_authenticate(const char *name, const char *secret, int seconds, bool *is_admin,
                     GError **error);

/* {ID: {"name", "enabled", "groups": [ID], "password", "tokens": {DIGEST: {"expires", "group"}}}}.
 * No secret is in it: the password is a digest of what oned stores, and tokens are known by their
 * SHA-256.  "expires" and "group" are -1 where there is no such limit. */
json_t *one_read_users(struct one *one, GError **error);

/* Makes a group without members or rights. */
bool one_create_group(struct one *one, const char *name, GError **error);
