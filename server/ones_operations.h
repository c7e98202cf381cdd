/* An operation as ONES shows it. */
#pragma once

#include "call.h"

/* The reply to the request that made it. */
json_t *ones_answer_change(struct call *call, const json_t *operation, GError **error);

handler_fn ones_operation;
