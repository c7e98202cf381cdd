/* What a whole repair would do: cordon, drain, remedy, prove, uncordon. */
#pragma once

#include "repair/repair.h"

/* Examines the machine and works out the plan.  It changes nothing. */
void plan_repair(struct repair *repair);

/* The steps for the root cause, unless its remedy has been tried.  Sets *cause. */
GPtrArray *plan_next_remedy(const struct repair *repair, enum cause_id *cause);

/* Whether all there is to do is to enable Fabric Manager's unit. */
bool plan_only_enables(const struct repair *repair);
