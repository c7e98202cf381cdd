/* Which host a VM goes to.  No I/O. */
#pragma once

#include "placement/choice.h"

/* Those of 'offers' (struct offer) that the VM may go to.  The first *ranked are those where we
 * choose its devices, the best first.  If there is none, 'reasons' (or NULL) gets why. */
GPtrArray *packing_rank(const GPtrArray *offers, const struct vm_needs *needs, guint *ranked,
                        GString *reasons);

/* The best choice among those of 'offers' that enforce. */
bool packing_best(const GPtrArray *offers, const struct vm_needs *needs, struct choice *best);

/* Orders choices on different hosts, the best first. */
int packing_compare(const void *left, const void *right);

/* Whether we choose the VM's devices there. */
bool packing_applies(const struct offer *offer, const struct vm_needs *needs);
