/* Looking at each host, switch and fabric, each with its own deadline.  Private to lib/watch. */
#pragma once

#include "watch/state.h"

/* Makes the list anew from the watch's cloud, and has each device looked at. */
void devices_begin_round(struct watch *watch);

/* Starts the looks that are due, and stops waiting for those that are late. */
void devices_step(struct watch *watch);

void device_release(void *device);

/* Whether this round's look is yet to tell something.  One at a device that hangs is not. */
bool device_is_pending(const struct watched_device *device);

/* For a survey that should not wait.  It has the device looked at next, or counts it as away if its
 * look takes much longer than usual. */
void device_hurry(struct watch *watch, struct watched_device *device);

/* Why each of the hosts, or else of the other devices, is away; by name. */
GHashTable *devices_list_away(const GPtrArray *devices, bool hosts);

/* "host", "leaf" or "fabric". */
const char *device_kind(const struct watched_device *device);
