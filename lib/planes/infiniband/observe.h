/* The fabrics' ports and their PKeys, for the proof. */
#pragma once

#include "model/plane.h"

/* See 'observe' in struct plane. */
void infiniband_observe(const struct settings *settings, const GPtrArray *hosts,
                        struct observation *observation);
