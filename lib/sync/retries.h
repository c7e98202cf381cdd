/* Starting a refused VM again, once what it was refused for has passed. */
#pragma once

#include "sync/sync.h"

/* For the VMs on 'hosts', of which 'survey' is the fresh report.  It records the refusals that no
 * state hook has, and adds a finding for each retry to 'report'.  It waits up to a minute for the
 * boots, each of which passes the gate like any other. */
void retries_run(const struct sync *sync, const GPtrArray *hosts, const GPtrArray *survey,
                 bool dry_run, GPtrArray *report);
