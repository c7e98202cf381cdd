#pragma once

#include "model/plane.h"

extern const struct plane ethernet_plane;

/* Marks as leaks the findings of an operator's VLAN that has the servers of several tenants.  It
 * takes a whole survey, since those may be read in different rounds. */
void ethernet_join_segments(GPtrArray *report);
