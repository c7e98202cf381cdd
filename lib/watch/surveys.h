/* Surveying the groups of hosts that need it, side by side.  Private to lib/watch. */
#pragma once

#include "watch/state.h"

/* Reckons with what the looks have found, and starts the surveys that are ready. */
void surveys_step(struct watch *watch);

/* What a task needs to work on a group's hosts. */
struct group_work {
    struct watch *watch; /* This and the next are only for when the task is finished. */
    struct host_group *group;
    struct watched_cloud *cloud;
    const char *actor;
    GPtrArray *hosts;
    GHashTable *away_hosts;
    GHashTable *away_devices;
    GPtrArray *report;
};

/* With an empty report. */
struct group_work group_work_of(struct watch *watch, struct host_group *group);
void group_work_clear(struct group_work *work);

/* A failure is added to the work's report. */
bool group_work_open(struct group_work *work, struct watch_access *access);
