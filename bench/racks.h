/* Replays the same arrivals of VMs and jobs on racks, with and without regard to those. */
#pragma once

#include "util/json.h"

void measure_racks(json_t *figures);
