/* Drafts the operations that create and delete a tenant for ONES.  See operation_draft_fn. */
#pragma once

#include "call.h"

/* This also makes the group that is to own the tenant. */
json_t *ones_draft_create(struct call *call, const json_t *overview, GError **error);

json_t *ones_draft_delete(struct call *call, const json_t *overview, GError **error);
