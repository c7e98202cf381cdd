/* Starting a Service VM's stopped Fabric Manager again, while the host's VMs go on running.
 *
 * The switches keep their routes when Fabric Manager exits.  It takes them over only if it finds
 * what it had saved; any other start sets the switches up anew, under the running jobs. */
#pragma once

#include "repair/repair.h"

/* Whether the evidence says that this can help, and harms no VM.  It changes nothing. */
bool restart_is_safe(const struct node *node, const struct diagnosis *diagnosis, GError **error);

/* Changes nothing. */
void restart_plan(struct repair *repair);

/* For what that has left REPAIR_PLANNED.  The caller has record_lock(). */
void restart_run(struct repair *repair);
