/* The routes that a leaf is set to take from other VRFs and VNIs.  Its kernel shows one only while
 * the other side has it to give.  No I/O. */
#pragma once

#include "model/observation.h"
#include "planes/ethernet/tree.h"

void imports_add(struct observation *observation, const char *address, const struct tree *tree);
