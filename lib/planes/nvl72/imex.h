/* What a guest's IMEX needs, for share/guest/net-13-onefabric-imex. */
#pragma once

#include <glib.h>

#define IMEX_NAMES "ONEFABRIC_IMEX_(CHANNEL|NODES|PROBLEM)"
#define IMEX_PROBLEM "ONEFABRIC_IMEX_PROBLEM"

/* See 'tell_peers' in struct port_role. */
void imex_tell_peers(const GPtrArray *peers, const char *problem, GHashTable *context);
