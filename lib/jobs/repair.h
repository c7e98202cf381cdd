/* Cordons, drains, remedies and proves the NVLink fabric of hosts, or of this machine. */
#pragma once

#include "jobs/selection.h"

struct repair_request {
    struct host_selection selection;
    bool local;
    bool prove;
    bool stop_vms;
    bool restart;
    bool abort;
    int parallel; /* 0 if not given. */
    bool dry_run;
    bool yes;
};

struct repair_result {
    struct job_report report;
    json_t *carried_out; /* Those of the report's "hosts" whose plan was run. */
};

/* Its preview has the same JSON as its report, as things stand before any change. */
enum exit_status job_repair(const struct job_context *context, const struct repair_request *request,
                            struct repair_result *result, GError **error);

extern const struct job_type repair_job;

/* With auto_cordon, disables those of 'hosts' whose probe calls them dead, with a finding for each.
 * Forgets the failed repair of each that has been enabled by hand. */
void repair_cordon_dead_hosts(const struct job_context *context, const GPtrArray *hosts,
                              bool dry_run, GPtrArray *report);
