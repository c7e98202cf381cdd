/* Telling a hook's caller what happened, on stderr. */
#pragma once

#include "model/report.h"

/* For oneadmin's log of hooks. */
void narrate(const GPtrArray *report);

/* For the log of the VM, which its tenant reads.  It has nothing of a device's reply or address,
 * and points to the audit log instead. */
void narrate_to_tenant(const GPtrArray *report, int vm_id);

/* The line that comes before those if a start is refused.  oned shows only 100 characters. */
void narrate_refusal(const GPtrArray *report);
