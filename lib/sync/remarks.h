/* Findings that need no device: what the trust rules say.  Private to lib/sync. */
#pragma once

#include "model/plane.h"

/* One finding for each want in scope that has an objection.  Returns whether there was any. */
bool remark_objections(const struct target *target, GPtrArray *report);

/* Says where the fabric attributes on a VM, which are ignored, disagree with what it gets. */
void remark_claims(const struct target *target, const struct vm *vm, GPtrArray *report);

void remark_mode(const struct target *target, GPtrArray *report);

/* Wiring rows that name no device, and what the planes find odd in the others. */
void remark_wiring(const struct host *host, GPtrArray *report);

/* For one device that has an objection. */
void remark_objection(const struct target *target, const struct want *want, GPtrArray *report);

/* A fault for each function of a NIC that two tenants have.  Nobody is cut off for it. */
void remark_shared_nics(const struct target *target, GPtrArray *report);
