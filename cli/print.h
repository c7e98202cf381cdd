/* How the results of jobs are shown to people.  --json and --csv need nothing of this. */
#pragma once

#include "jobs/call.h"

/* Prints the result of a call that has run and has a report.  'error' is what it ended with, or
 * NULL; the caller prints that afterwards. */
typedef void print_fn(const struct job_call *call, const struct settings *settings,
                      const GError *error);

/* Prints the plan that a job gives to job_preview(), while it runs. */
typedef void preview_fn(const struct job_call *call, const struct job_report *plan);

/* Each has a default, which prints the report's table. */
print_fn print_result;
preview_fn print_preview;

void print_report_table(const struct job_report *report);

print_fn print_doctor;                          /* doctor.c */
print_fn print_links;                           /* links.c */
print_fn print_pod_check;                       /* pod_check.c */
print_fn print_pod_plan;                        /* pod_plan.c */
print_fn print_selftest;                        /* selftest.c */
print_fn print_setup;                           /* setup.c */
print_fn print_status, print_why;               /* status.c */
print_fn print_reach, print_sync, print_verify; /* survey.c */

/* evidence.c */
print_fn print_log, print_tenant_report, print_usage;

/* repair.c */
print_fn print_repair;
preview_fn preview_repair;
