/* The wiring row of an InfiniBand port. */
#pragma once

#include "model/wiring.h"

extern const struct port_role infiniband_role;
