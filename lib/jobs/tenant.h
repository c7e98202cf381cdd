/* The life of a tenant, from its creation to its deletion. */
#pragma once

#include "jobs/tenant_edit.h"

/* To create or update one.  The texts are as the operator wrote them, or NULL. */
struct tenant_settings_request {
    char *name;
    char *vnet; /* Only to create one. */
    char *user;
    char *group; /* Empty for the one that is called as the tenant is. */
    char *planes, *membership, *mtu, *rate, *service_level, *ipoib, *multicast_groups;
    char *description, *max_gpus;
};

struct tenant_name_request {
    char *name;
};

enum exit_status job_tenant_create(const struct job_context *context,
                                   const struct tenant_settings_request *request,
                                   struct tenant_result *result, GError **error);
enum exit_status job_tenant_update(const struct job_context *context,
                                   const struct tenant_settings_request *request,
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

extern const struct job_type tenant_create_job, tenant_update_job, tenant_suspend_job,
    tenant_resume_job, tenant_delete_job;
