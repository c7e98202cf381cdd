/* The routes between GPUs, for the proof. */
#pragma once

#include "model/plane.h"

/* See struct plane for these two. */
void nvswitch_read_hosts(const struct plane_run *run, struct observation *observation);
void nvswitch_observe(const struct settings *settings, const GPtrArray *hosts,
                      struct observation *observation);

/* Keeps the host's answer to 'audit', so that it is not asked again.  NULL if there was none. */
void nvswitch_keep_audit(struct observation *observation, const struct target *target,
                         json_t *audit);
