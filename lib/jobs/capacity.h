/* How many VMs of each size still fit, or whether some VMs fit together. */
#pragma once

#include "jobs/selection.h"

struct capacity_request {
    struct host_selection selection;
    char *tenant;
    char *fit; /* As capacity_parse_job() reads it, or NULL. */
};

struct capacity_result {
    struct job_report report;
    bool fits;     /* Only for a request with 'fit'. */
    guint islands; /* Likewise: in how many the VMs that fit would lie. */
};

enum exit_status job_capacity(const struct job_context *context,
                              const struct capacity_request *request,
                              struct capacity_result *result, GError **error);

extern const struct job_type capacity_job;
