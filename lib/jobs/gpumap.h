/* Shows hosts' maps from GPU module ids to PCI addresses, or makes one from a tool's output. */
#pragma once

#include "jobs/selection.h"

struct gpumap_request {
    struct host_selection selection;
    char *from; /* A file.  Its map is written to the hosts that are named, or else only shown. */
    bool force;
};

enum exit_status job_gpumap(const struct job_context *context, const struct gpumap_request *request,
                            struct job_report *result, GError **error);

extern const struct job_type gpumap_job;
