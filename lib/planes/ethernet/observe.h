/* Reading the leaves for the proof. */
#pragma once

#include "model/plane.h"
#include "planes/ethernet/session.h"

/* See 'observe' in struct plane. */
void ethernet_observe(const struct settings *settings, const GPtrArray *hosts,
                      struct observation *observation);

/* Logins are rationed, so a transaction reads the leaf for the proof while it has one.  These keep
 * what it has read, or why it could not, in place of what an earlier round has kept. */
void ethernet_keep_leaf(struct observation *observation, const char *address,
                        struct leaf_session *session, const struct tree *tree, deadline_t deadline);
void ethernet_keep_failure(struct observation *observation, const char *address,
                           const GError *error);
