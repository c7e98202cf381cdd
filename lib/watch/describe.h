/* What a watch knows, for those who report it. */
#pragma once

#include "watch/watch.h"

/* The members of 'verify --json', or else a "detail" that says why there are none; and:
 *
 *   "roster"      [{"id", "name"}] of the tenants that were judged
 *   "devices"     by kind and name, {"status", "detail", "heard"} of each host, leaf and fabric;
 *                 "heard" is when it last answered, by the monotonic clock, or null
 *   "fabrics"     what each fabric's look has said
 *   "repairs"     how many findings it has put right, by verdict
 *   "sync_error"  why it does not put all right, or null
 *
 * A device that the findings could not read is not "ok", whatever its look has said since. */
json_t *watch_describe(const struct watch *watch);
