/* The actions of the 'host' program; docs/architecture.md lists them. */
#pragma once

#include "session.h"

typedef json_t *action_fn(struct session *session, json_t *arguments, GError **error);

/* state.c */
action_fn action_lock, action_inspect, action_set_grants, action_audit_log;

/* partitions.c */
action_fn action_partitions, action_print_partitions, action_set_partition, action_set_by_hand;

/* The live list, with the map and with what was activated by hand. */
struct board *read_board(struct session *session, bool patient, GError **error);

/* probe.c: prints the monitoring attributes. */
void print_probe(struct session *session);
