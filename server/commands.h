/* Running 'onefabric' for a request.  The API so does just what the command line does, and a change
 * that crashes or grows takes nothing of the daemon with it. */
#pragma once

#include "server.h"

/* For a command that has failed without a complaint. */
#define FAULT_IS_LEFT "a fault is left, or something is unknown; the result says which"

/* The arguments, as an array: the words of 'command', 'argument' unless that is NULL, and an option
 * for each member of 'options', which may be NULL. */
json_t *commands_compose(const char *command, const char *argument, const json_t *options);

/* Returns {"exit", "result", "error"}: the exit status, what it printed (parsed, unless it is CSV),
 * and its complaints, or null for either.  'input' may be NULL. */
json_t *commands_run(const struct server *server, const json_t *words, const char *input,
                     const char *actor);

/* For a command that changes nothing.  Gives the same, which others may share; it fails if the
 * command printed no result.  A result in JSON has the complaints as its "warning". */
json_t *commands_read(const struct server *server, const json_t *words, const char *input,
                      GError **error);

/* The error that an exit status and its complaint stand for. */
void commands_explain(const json_t *outcome, GError **error);
