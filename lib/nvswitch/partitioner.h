/* nv-partitioner, in the Service VM. */
#pragma once

#include "nvswitch/agent.h"
#include "nvswitch/board.h"

/* What its result says.  A stopped Fabric Manager is ERROR_FAILED, a starting one ERROR_RETRY. */
bool partitioner_check(const struct agent_result *result, GError **error);

/* The list as it prints it.  With 'patient', waits for a Fabric Manager that is still starting. */
char *partitioner_print(virDomain *domain, bool csv, bool patient, deadline_t deadline,
                        GError **error);
struct board *partitioner_list(virDomain *domain, bool patient, deadline_t deadline,
                               GError **error);

/* Activates or deactivates, and then believes only a new list: the codes differ by generation.
 * Returns what the program printed. */
char *partitioner_set(virDomain *domain, int id, bool active, deadline_t deadline, GError **error);
