/* The step from wiring in the hosts' templates to approved wiring. */
#pragma once

#include "sync/sync.h"

/* Keeps other changes of wiring out until the returned descriptor is closed; -1 on failure.  It
 * first does what cabling_approve_existing() does.  Only the leader gets it. */
int cabling_lock(const struct sync *sync, GError **error);

/* Once in a cloud's life, approves what the templates have.  From then on they do not count. */
bool cabling_approve_existing(const struct sync *sync, GError **error);
