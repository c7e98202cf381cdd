/* The hosts and leaves that a request names.  Arrays of hosts hold struct host. */
#pragma once

#include "jobs/job.h"

/* Ids or names.  With neither, all hosts are meant. */
struct host_selection {
    char **hosts;
    char **clusters;
};

/* The rows for --host and --cluster of a request with the member 'selection'.  'deed' is what the
 * job does to a host, and is followed by "this host". */
#define SELECTION_MEMBERS(request, deed)                                                           \
    JOB_MEMBER(request, selection.hosts, "host", JOB_LIST, "ID|NAME", "gpu01", deed " this host"), \
        JOB_MEMBER(request, selection.clusters, "cluster", JOB_LIST, "ID|NAME", "rail-a",          \
                   deed " this cluster's hosts")

/* The request of a job that takes nothing else. */
struct hosts_request {
    struct host_selection selection;
};

bool selection_is_whole_cloud(const struct host_selection *selection);

/* Every host, or the reason why oned cannot be asked. */
GPtrArray *selection_read_all(const struct job_context *context, GError **error);

/* Removes from 'hosts' those that are not selected.  An offline hypervisor stays only if it is
 * named. */
bool selection_narrow(const struct job_context *context, const struct host_selection *selection,
                      GPtrArray *hosts, GError **error);
bool selection_narrow_with_offline(const struct job_context *context,
                                   const struct host_selection *selection, GPtrArray *hosts,
                                   GError **error);

/* Removes those that have neither PCI devices nor wiring. */
bool selection_keep_fabric_hosts(GPtrArray *hosts, GError **error);

/* Removes the bare-metal servers.  Fails if no host is left. */
bool selection_keep_hypervisors(GPtrArray *hosts, GError **error);

/* Reads all hosts and narrows them.  The second leaves out bare metal. */
GPtrArray *selection_hosts(const struct job_context *context,
                           const struct host_selection *selection, GError **error);
GPtrArray *selection_hypervisors(const struct job_context *context,
                                 const struct host_selection *selection, GError **error);

/* The addresses of the leaves that 'hosts' are wired to, then those in 'named'.  Either may be
 * NULL. */
GPtrArray *selection_leaves(const GPtrArray *hosts, char *const *named, GError **error);
