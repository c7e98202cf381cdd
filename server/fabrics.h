/* The routes for the registered fabrics. */
#pragma once

#include "call.h"

/* A recent answer of fabric_ask().  It is shared. */
json_t *fabrics_ask(const struct server *server, const char *name, GError **error);

/* Runs the job 'fabric add' in the user's name.  'values' is as openapi.json's NewFabric.  It is no
 * operation, since that would store the password in oned. */
json_t *fabrics_add(const struct call *call, const json_t *values, GError **error);

handler_fn fabrics_list, fabrics_register;
