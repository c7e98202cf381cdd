/* Replays the same arrivals of VMs and jobs under three ways of serving a queue. */
#pragma once

#include "util/json.h"

void measure_jobs(const GPtrArray *hosts, json_t *figures);
