/* How the results of jobs are shown to people.  --json and --csv need nothing of this. */
#pragma once

#include "jobs/call.h"

/* Prints the result of a call that has run and has a report.  'error' is what it ended with, or
 * NULL; the caller prints that afterwards. */
typedef void print_fn(const struct job_call *call, const struct settings *settings,
                      const GError *error);

/* Prints the plan that a job gives to job_preview(), while it runs. */
typedef void preview_fn(const struct job_call *call, const struct job_report *plan);

/* Each prints the table of the report. */
print_fn print_table;
preview_fn preview_table;

struct printer {
    const struct job_type *type;
    print_fn *print;
    preview_fn *preview;
};

/* For a job that has none of its own, it prints tables. */
struct printer printer_of(const struct job_type *type);

print_fn print_doctor; /* doctor.c */

/* repair.c */
print_fn print_repair;
preview_fn preview_repair;
