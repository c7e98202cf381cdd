/* One action on many hosts at once. */
#pragma once

#include "jobs/selection.h"

struct host_answer {
    const struct host *host;
    json_t *result; /* Or else: */
    GError *error;
};

/* Takes 'arguments'.  Returns a struct host_answer for each of 'hosts', in their order. */
GPtrArray *fanout_call(const struct settings *settings, const GPtrArray *hosts, const char *action,
                       json_t *arguments, bool locked);

/* A host without NVSwitches is a mistake only if it was named. */
bool host_answer_is_failure(const struct host_answer *answer,
                            const struct host_selection *selection);

/* Adds "id", "name" and "error" to the members of the result. */
json_t *host_answer_to_json(const struct host_answer *answer);
