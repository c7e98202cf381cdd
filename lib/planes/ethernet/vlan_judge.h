/* Judging an access or trunk port.  No I/O. */
#pragma once

#include "planes/ethernet/port.h"

/* The part of port_judge() for such a port. */
void vlan_judge(const struct port *port, const struct tree *tree, struct finding *finding);
