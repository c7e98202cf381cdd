/* Who is in a tenant's north-south network, by what oned says of vNets and NICs.  No I/O.  Private
 * to lib/tenant. */
#pragma once

#include "model/report.h"

struct vnet_facts {
    GPtrArray *tenants;
    GPtrArray *vnets;
    GArray *rules;     /* struct acl_rule; NULL if no tenant has a vNet that we made. */
    GPtrArray *nics;   /* Or NULL. */
    const char *trunk; /* The hosts' interface that carries the tenants' VLANs, or "". */
};

/* These add a finding for each fault.  It is planned if vnet_provide() corrects it. */
void vnet_judge_rights(const struct vnet_facts *facts, GPtrArray *report);
void vnet_judge_vnets(const struct vnet_facts *facts, GPtrArray *report);
void vnet_judge_nics(const struct vnet_facts *facts, GPtrArray *report);
