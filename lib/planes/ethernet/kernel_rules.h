/* In which tables a kernel's policy rules have each VRF's packets looked up.  No I/O. */
#pragma once

#include "planes/ethernet/kernel.h"

/* Takes apart the output of 'ip rule show' for IPv4 and IPv6.  The routes must have been added. */
void kernel_add_rules(struct kernel *kernel, char *const rules[2]);

/* Whether some VRF's packets get to another table because its own has no default route. */
bool kernel_lacks_a_default(const struct kernel *kernel);
