/* Why a VM waits, was refused or runs: the cause, whose move it is, and the command. */
#pragma once

#include "jobs/job.h"

struct why_request {
    char *vm;
};

enum exit_status job_why(const struct job_context *context, const struct why_request *request,
                         struct job_report *result, GError **error);

/* The same report for the VM's owner, with nothing in it that is another tenant's or the
 * operator's own.  A running VM is judged by 'findings', the rows of an earlier verify, so that no
 * tenant can use up the logins to a leaf.  The text of an error is not for the owner. */
json_t *why_for_owner(const struct job_context *context, const struct vm *vm,
                      const json_t *findings, GError **error);

extern const struct job_type why_job;
