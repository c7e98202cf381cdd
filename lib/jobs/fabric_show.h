/* One registered fabric as it answers now: its row, its "partitions", and its "devices", each with
 * the host that it is wired to. */
#pragma once

#include "jobs/job.h"

struct fabric_show_request {
    char *name;
};

struct fabric_show_result {
    struct job_report report; /* The table has the devices. */
    struct job_report heading;
    struct job_report partitions; /* No table where there are none. */
};

enum exit_status job_fabric_show(const struct job_context *context,
                                 const struct fabric_show_request *request,
                                 struct fabric_show_result *result, GError **error);

extern const struct job_type fabric_show_job;
