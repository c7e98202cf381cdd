/* Giving a tenant whole servers or single devices, and taking them back. */
#pragma once

#include "jobs/tenant_edit.h"

struct tenant_devices_request {
    char *name;
    char **hosts;
    char *devices; /* With commas between them; NULL for the whole hosts. */
};

enum exit_status job_tenant_assign(const struct job_context *context,
                                   const struct tenant_devices_request *request,
                                   struct tenant_result *result, GError **error);
enum exit_status job_tenant_release(const struct job_context *context,
                                    const struct tenant_devices_request *request,
                                    struct tenant_result *result, GError **error);

extern const struct job_type tenant_assign_job, tenant_release_job;
