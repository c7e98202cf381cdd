/* What is remembered of a machine's repair, and who may change that. */
#pragma once

#include "repair/control.h"

/* The command that repairs this machine, followed by 'options'. */
char *record_command(const struct node_control *control, const char *options);

/* Returns the lock of the machine's repair, to be closed; or -1 while another has it. */
int record_lock(const struct node_control *control, GError **error);

/* The record and the present cordon.  'was_cordoned' then says how to leave the machine. */
bool record_read(const struct node_control *control, struct repair_record *record,
                 enum cordon *cordon, GError **error);

/* The same for a repair that is to begin or go on.  It fails for a host that is offline. */
bool record_read_to_repair(const struct node_control *control, struct repair_record *record,
                           GError **error);

/* Stores the record, with a reason that tells what happened, when, why, and what to type. */
bool record_write(const struct node_control *control, struct repair_record *record,
                  const char *event, const char *cause, GError **error);

/* The same, and then cordons the machine. */
bool record_open(const struct node_control *control, struct repair_record *record,
                 const char *event, const char *cause, GError **error);

void record_audit(const struct node_control *control, const char *actor, const char *result,
                  const char *detail);

/* Disables a host that its monitoring calls dead, so that only a proof or an order brings it back.
 */
bool record_cordon_dead(const struct node_control *control, const char *actor, const char *cause,
                        GError **error);

/* Removes the record of a failed repair if someone has put the machine back in service since. */
bool record_drop_if_overruled(const struct node_control *control, const char *actor,
                              GError **error);
