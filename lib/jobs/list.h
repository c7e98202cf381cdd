/* All jobs, by the names of their commands. */
#pragma once

#include "jobs/call.h"

/* In the order of the help.  Ends with NULL. */
extern const struct job_type *const all_jobs[];

/* By its whole name, such as "tenant create"; NULL if there is none. */
const struct job_type *jobs_find(const char *name);

/* The job that the first of 'words' name, or NULL.  Sets *used to how many do. */
const struct job_type *jobs_find_by_words(const char *const *words, int *used);

/* From a whole command, as an operation stores it: ["tenant", "create", "alice", "--json"].
 * 'input' is the content of the file "-", or NULL. */
struct job_call *jobs_call_from_command(const json_t *command, const char *input, GError **error);
