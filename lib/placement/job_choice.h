/* Which hosts and rails the VMs of a job get.  No I/O. */
#pragma once

#include "placement/queued.h"

/* Whether one island could hold all of the job's VMs that want trays, once other VMs have ended.
 * That is what the job's 'is_whole' is for. */
bool job_could_be_whole(const struct queue_entry *job, const GPtrArray *offers);

/* Gives as many of the job's VMs as it can a place among 'offers', and returns how many.  Those
 * places are taken. */
guint job_choose(const struct queue_entry *job, const GPtrArray *offers);

/* In how many islands the job's VMs have their places. */
guint job_count_islands(const struct queue_entry *job);

/* As job_choose(), among emptied offers.  It looks for the fewest busy devices, and not the fewest
 * leaves. */
guint job_choose_soonest(const struct queue_entry *job, const GPtrArray *emptied);
