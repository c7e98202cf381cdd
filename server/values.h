/* A request's parameters and body, checked against its route. */
#pragma once

#include "call.h"

/* Fills in call->values.  'in_path' has the texts of the path's parameters, by name. */
bool values_read(struct call *call, json_t *in_path, GError **error);
