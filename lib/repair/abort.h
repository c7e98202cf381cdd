/* Giving up a repair that has failed or was cut short.  It says nothing for the machine's health.
 */
#pragma once

#include "repair/repair.h"

/* Changes nothing. */
void abort_plan(struct repair *repair);

/* For what that has left REPAIR_PLANNED.  The caller has record_lock(). */
void abort_run(struct repair *repair);
