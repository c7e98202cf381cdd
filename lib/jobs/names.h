/* Users, groups, hosts and vNets by name, for people.  JSON and CSV keep the ids. */
#pragma once

#include "jobs/job.h"
#include "one/pool.h"

/* The object's name; or its id, if that cannot be read or nobody will read the text. */
char *names_of_object(const struct job_context *context, enum one_kind kind, int id);

/* "user alice" or "group research", likewise.  One of the ids is negative. */
char *names_of_owner(const struct job_context *context, int uid, int gid);

/* For a table that people read, replaces *rows by a copy with names in the members "user", "group",
 * "vnet" and "owner", and in a "place" that has a "host_id". */
void names_put_in_rows(const struct job_context *context, json_t **rows);
