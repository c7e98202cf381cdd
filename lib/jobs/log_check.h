/* 'log --check': whether the logs' hash chains are whole. */
#pragma once

#include "jobs/fanout.h"

/* 'filter' has "since" and "until", or neither.  'hosts' (struct host) may be NULL. */
enum exit_status log_check(const struct job_context *context, const json_t *filter,
                           const GPtrArray *hosts, struct job_report *result);
