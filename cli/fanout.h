/* One action on many hosts at once. */
#pragma once

#include "command.h"

struct host_result {
    const struct host *host;
    json_t *result; /* Or else: */
    GError *error;
};

/* Takes 'arguments'.  Returns a struct host_result for each of 'hosts', in their order. */
GPtrArray *fan_out(const struct context *context, const GPtrArray *hosts, const char *action,
                   json_t *arguments, bool locked);

/* A host without NVSwitches is a mistake only if it was named. */
bool host_result_is_failure(const struct context *context, const struct host_result *result);

/* Adds "id", "name" and "error" to the members of the result. */
json_t *host_result_to_json(const struct host_result *result);
