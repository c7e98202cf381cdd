/* Brings partitions back after Fabric Manager or the Service VM has forgotten them. */
#pragma once

#include "../remotes/host/session.h"

/* One pass.  It does nothing unless the host enforces and is out of maintenance. */
bool keeper_restore(struct session *session, GError **error);

/* A pass every few seconds, for ever.  Returns at once on a host without NVSwitches. */
void keeper_watch(const struct settings *settings);
