/* What the jobs that change a tenant share. */
#pragma once

#include "jobs/job.h"
#include "tenant/change.h"

struct tenant_result {
    struct job_report report;
    char *summary; /* A sentence on what has become of the tenant. */
};

/* For the 'clear' of a job_type. */
void tenant_result_clear(void *result);

void tenant_warn_if_degraded(const struct job_context *context, const struct tenant *tenant);

/* A change of a tenant that exists, under the tenants' lock. */
struct tenant_edit {
    const struct job_context *context;
    struct tenancy *tenancy;
    const struct tenant *before;
    struct tenant *tenant; /* A copy, to be edited. */
    GPtrArray *hosts;      /* Those that it concerns, or NULL for any. */
};
typedef struct tenant_edit tenant_edit_t;

/* 'edit' is zeroed, and needs clearing even after a failure. */
bool tenant_edit_open(struct tenant_edit *edit, const struct job_context *context, const char *name,
                      GError **error);
void tenant_edit_clear(struct tenant_edit *edit);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(tenant_edit_t, tenant_edit_clear)

/* Carries the edit out, and reports it.  'done' completes "Tenant NAME ...". */
enum exit_status tenant_edit_apply(struct tenant_edit *edit, const char *done,
                                   struct tenant_result *result, GError **error);

/* Only reports, for an edit that was carried out in another way. */
enum exit_status tenant_edit_report(const struct tenant_edit *edit, const char *done,
                                    struct tenant_result *result);
