/* What the planes' findings and the proof's paths together say of each tenant.  No I/O. */
#pragma once

#include "model/report.h"

/* Isolation is also broken by another's leak, and unproved while any port cannot be read.  So this
 * keeps those findings, beside the tenant's or the VM's own.  'tenant' may be NULL, and 'vm_id'
 * negative. */
void verdicts_narrow(GPtrArray *report, const struct tenant *tenant, int vm_id);

/* Adds a finding for each of 'paths' (struct path) that has a doubt, and for each other one whose
 * tenants have no leak in 'report'. */
void verdicts_add_paths(GPtrArray *report, const GPtrArray *paths, const GPtrArray *tenants);

/* Whether one of the findings or of the paths is a leak of the tenant's. */
bool verdicts_has_leak(const struct tenant *tenant, const GPtrArray *findings,
                       const GPtrArray *paths);

/* An object that has "isolated", "leak" or "not proved" for the name of each of 'tenants'.
 * 'is_blind' says that the proof could not see all that it needs. */
json_t *verdicts_by_tenant(const GPtrArray *tenants, const GPtrArray *report,
                           const GPtrArray *paths, bool is_blind);
