/* The routes between GPUs, for the proof. */
#pragma once

#include "model/plane.h"

/* See struct plane for these three. */
void nvswitch_read_hosts(const struct plane_run *run, struct observation *observation);
json_t *nvswitch_look_at_host(const struct settings *settings, struct host_link *link,
                              const struct facts *facts, GError **error);
void nvswitch_observe(const struct settings *settings, const GPtrArray *hosts,
                      struct observation *observation);

/* Keeps the host's answer to 'audit', so that it is not asked again.  NULL if there was none. */
void nvswitch_keep_audit(struct observation *observation, const struct target *target,
                         json_t *audit);
