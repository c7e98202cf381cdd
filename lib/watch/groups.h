/* Dividing the hosts into the groups that are surveyed together.  Private to lib/watch. */
#pragma once

#include "watch/state.h"

/* Makes the list anew from the watch's cloud and devices.  A group with the same members as before
 * keeps its report.  It needs a survey if oned says something new of it, or with 'reads_all'. */
void groups_begin_round(struct watch *watch, bool reads_all);

void group_release(void *group);

/* Raises its need. */
void group_need_survey(struct host_group *group, enum survey_need need);

/* The last round for which the reports of all groups hold. */
struct watch_round groups_common_round(const struct watch *watch);

/* Whether a look or a survey of this round has yet to end. */
bool groups_have_work(const struct watch *watch);
