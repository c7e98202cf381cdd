/* The lines between a caller and the 'host' program: one JSON object each way for each action. */
#pragma once

#include "util/json.h"

#define REMOTE_VERSION 1

/* The caller waits this much longer than the action's own timeout, to hear why it failed. */
#define REMOTE_GRACE_SECONDS 2

/* Takes 'arguments'. */
char *remote_encode_request(const char *action, json_t *arguments, int timeout);
json_t *remote_decode_request(const char *line, GError **error);

/* Takes 'result', which is NULL exactly if 'error' is set. */
char *remote_encode_reply(json_t *result, const GError *error);
json_t *remote_decode_reply(const char *line, GError **error);
