/* 'list --plain': the partitions of many hosts as one table. */
#pragma once

#include "jobs/selection.h"

/* A host that cannot be read has no rows.  It is complained of, and sets the status. */
enum exit_status partition_table_fill(const struct job_context *context,
                                      const struct host_selection *selection,
                                      struct job_report *report, GError **error);

/* Gives a table a last column "guest_driver", if any of 'hosts' has published one. */
void partition_table_add_driver_column(struct job_report *report, const GPtrArray *hosts);
