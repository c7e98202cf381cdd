/* The tenants' vNets, and the NICs that are on them, in a report.  Only faults are added. */
#pragma once

#include "sync/sync.h"

/* With 'repair' it corrects the rights and tags of the vNets that we made, under the tenants' lock.
 * It detaches no NIC.  'hosts' is NULL for the whole cloud; else only the NICs of VMs on those are
 * looked at. */
void vnet_survey(const struct sync *sync, const GPtrArray *hosts, bool repair, GPtrArray *report);

/* Only the rights to those vNets. */
void vnet_survey_rights(const struct sync *sync, bool repair, GPtrArray *report);
