/* The jobs that change a tenant. */
#pragma once

#include "jobs/selection.h"

/* To create or update one.  The texts are as the operator wrote them, or NULL. */
struct tenant_settings_request {
    char *name;
    char *vnet; /* Only to create one. */
    char *user;
    char *group; /* Empty for the one that is called as the tenant is. */
    char *planes, *membership, *mtu, *description, *max_gpus;
};

struct tenant_devices_request {
    char *name;
    char **hosts;
    char *devices; /* With commas between them; NULL for the whole hosts. */
};

struct tenant_name_request {
    char *name;
};

struct tenant_result {
    struct job_report report;
    char *summary; /* A sentence on what has become of the tenant. */
};

enum exit_status job_tenant_create(const struct job_context *context,
                                   const struct tenant_settings_request *request,
                                   struct tenant_result *result, GError **error);
enum exit_status job_tenant_update(const struct job_context *context,
                                   const struct tenant_settings_request *request,
                                   struct tenant_result *result, GError **error);
enum exit_status job_tenant_assign(const struct job_context *context,
                                   const struct tenant_devices_request *request,
                                   struct tenant_result *result, GError **error);
enum exit_status job_tenant_release(const struct job_context *context,
                                    const struct tenant_devices_request *request,
                                    struct tenant_result *result, GError **error);
enum exit_status job_tenant_suspend(const struct job_context *context,
                                    const struct tenant_name_request *request,
                                    struct tenant_result *result, GError **error);
enum exit_status job_tenant_resume(const struct job_context *context,
                                   const struct tenant_name_request *request,
                                   struct tenant_result *result, GError **error);
enum exit_status job_tenant_delete(const struct job_context *context,
                                   const struct tenant_name_request *request,
                                   struct tenant_result *result, GError **error);

extern const struct job_type tenant_create_job, tenant_update_job, tenant_assign_job,
    tenant_release_job, tenant_suspend_job, tenant_resume_job, tenant_delete_job;
