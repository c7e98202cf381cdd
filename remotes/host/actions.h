/* The actions of the 'host' program; docs/architecture.md lists them. */
#pragma once

#include "doctor/diagnosis.h"
#include "planes/nvswitch/manager.h"
#include "session.h"

typedef json_t *action_fn(struct session *session, json_t *arguments, GError **error);

/* Runs one, allowing it 'seconds'. */
json_t *action_run_named(struct session *session, const char *name, json_t *arguments, int seconds,
                         GError **error);

/* state.c */
action_fn action_lock, action_inspect, action_set_grants, action_set_maintenance, action_audit_log;
action_fn action_renew, action_set_refusal;

/* partitions.c */
action_fn action_partitions, action_print_partitions, action_set_partition, action_set_by_hand;

/* The live list, with the map and with what was activated by hand. */
struct board *read_board(struct session *session, bool wait_for_start, GError **error);

/* The same from what the host knows, for the probe; NULL unless that is fresh. */
struct board *recall_board(struct session *session);

/* Needs the lock.  Returns what nv-partitioner printed. */
char *set_partition(struct session *session, int id, bool active, GError **error);

/* manager.c */

/* If Fabric Manager is stale, starts it afresh and waits for it. */
bool renew_manager(struct session *session, enum manager_hint hint, GError **error);

/* cleaning.c */
action_fn action_note_use, action_start_cleaning, action_release_uncleaned;
struct cleaning *list_uncleaned(struct session *session);
void print_uncleaned(struct session *session);

/* The whole of 'host clean ADDRESS'. */
bool run_cleaning(struct session *session, const char *address, GError **error);

/* guest.c */
action_fn action_audit, action_exec, action_run_in_vm;

/* gpumap.c */
action_fn action_gpu_map, action_set_gpu_map;

/* probe.c */
action_fn action_report_devices;

/* These print the monitoring attributes. */
void print_probe(struct session *session);
void print_attribute(const char *name, const char *value);
void print_topology(void); /* topology.c */

/* health.c */

/* The evidence of the doctor's cheapest checks.  With 'may_recall', the Service VM is not asked
 * for what the host knows. */
struct diagnosis *health_glance(struct session *session, bool may_recall);

/* Takes the Service VM's part of that for the probe's sake, unless it is recent. */
void health_renew(struct session *session);

/* Concludes the diagnosis.  'no_board' is why the partitions could not be listed, or NULL. */
void print_health(struct diagnosis *diagnosis, const GError *no_board);
