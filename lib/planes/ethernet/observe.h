/* The leaves' ports and routes, for the proof. */
#pragma once

#include "model/plane.h"

/* See 'observe' in struct plane. */
void ethernet_observe(const struct settings *settings, const GPtrArray *hosts,
                      struct observation *observation);
