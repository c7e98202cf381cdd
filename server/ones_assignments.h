/* Drafts the operations that give a tenant servers or ports for ONES, or take them back.  See
 * operation_draft_fn. */
#pragma once

#include "call.h"

json_t *ones_draft_servers(struct call *call, const json_t *overview, GError **error);
json_t *ones_draft_ports(struct call *call, const json_t *overview, GError **error);
