/* The proof over the groups' reports and the readings, which gives what 'verify' would print.
 * Private to lib/watch.
 *
 * A conclusion has the members of 'verify --json'.  It also has "roster", the [{"id", "name"}] of
 * the tenants that it judged, and "unread", which has by kind and name why its findings could not
 * read a host or device. */
#pragma once

#include "watch/state.h"

/* Starts one if something has changed, and the last is long enough ago or cannot stand. */
void conclusion_step(struct watch *watch);

/* Also the one under way. */
void conclusion_drop(struct watch *watch);
