/* Makes the choice of a VM's devices on one host.  No I/O. */
#pragma once

#include "placement/choice.h"

/* The best choice there is, with the slots in the order in which oned would hand them out.  A
 * refusal is as obstacle_fail() sets it. */
bool choice_make(struct offer *offer, const struct vm_needs *needs, struct choice *choice,
                 GError **error);
