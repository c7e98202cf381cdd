/* tenant list and show.  They say what is granted; 'verify' says what the devices have. */
#pragma once

#include "jobs/tenant.h"

/* What a tenant's devices are listed from.  The command asks the hosts and the fabrics for it, and
 * the daemon has it from its last verify. */
struct tenant_view {
    const GPtrArray *hosts;
    const GPtrArray *tenants;
    const struct tenant *tenant; /* One of them. */
    const GPtrArray *holders; /* struct finding: the host_id, address and vm_id of each device that
                                 a VM of the tenant's holds. */

    /* "up", "down" or "unknown"; or NULL if the wire's plane does not tell. */
    const char *(*link)(void *data, const struct host *, const struct wire *);
    void *data;
};

/* [{"host", "device", "kind", "port", "vm", "assigned", "link"}], for each device that the tenant
 * is assigned or that a VM of its holds.  Each host's wired devices come last, in the order of its
 * wires.  It does no I/O. */
json_t *tenant_view_devices(const struct tenant_view *view);

/* A reason why that list may be incomplete.  'device' may be NULL. */
json_t *tenant_view_unknown(const char *host, const char *device, const char *detail);

struct tenant_show_result {
    struct job_report report;  /* Its table is of the devices. */
    struct job_report heading; /* A table of the tenant alone. */
};

enum exit_status job_tenant_list(const struct job_context *context, const void *no_request,
                                 struct job_report *result, GError **error);
enum exit_status job_tenant_show(const struct job_context *context,
                                 const struct tenant_name_request *request,
                                 struct tenant_show_result *result, GError **error);

extern const struct job_type tenant_list_job, tenant_show_job;
