/* The wiring rows of leaf ports.  East-west ports are routed; access and trunk ports are
 * north-south, and bridged. */
#pragma once

#include "model/wiring.h"

extern const struct port_role east_west_role;
extern const struct port_role access_role;
extern const struct port_role trunk_role;

/* The leaf's end of an east-west port's /31, with "/31"; else NULL.  The text lasts for ever. */
const char *wire_gateway(const struct wire *wire);
