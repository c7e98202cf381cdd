/* Carrying out a whole repair. */
#pragma once

#include "repair/repair.h"

/* For what plan_repair() has left REPAIR_PLANNED.  The caller has record_lock(). */
void run_repair(struct repair *repair);
