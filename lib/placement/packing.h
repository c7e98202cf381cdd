/* Which host a VM goes to.  No I/O. */
#pragma once

#include "placement/choice.h"

/* Those of 'offers' (struct offer) that the VM may go to.  The first *ranked are those where we
 * choose its devices, the best first.  If there is none, 'reasons' (or NULL) gets why. */
GPtrArray *packing_rank(const GPtrArray *offers, const struct vm_needs *needs, guint *ranked,
                        GString *reasons);

/* The best choice among those of 'offers' that enforce, and its offer; or NULL. */
struct offer *packing_best(const GPtrArray *offers, const struct vm_needs *needs,
                           struct choice *choice);

/* Whether we choose the VM's devices there. */
bool packing_applies(const struct offer *offer, const struct vm_needs *needs);
