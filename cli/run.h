/* Runs a job for a person or a script, on the standard streams. */
#pragma once

#include "jobs/job.h"

/* 'words' are those after the command's name.  Returns the exit status. */
enum exit_status run_command(const struct job_type *type, const char *const *words);
