/* Running 'onefabric' for a request.  The API so does just what the command line does, and a change
 * that crashes or grows takes nothing of the daemon with it. */
#pragma once

#include "server.h"

/* The arguments, as an array: the words of 'command', 'argument' unless that is NULL, and an option
 * for each member of 'options', which may be NULL. */
json_t *commands_compose(const char *command, const char *argument, const json_t *options);

/* Returns {"exit", "result", "error"}: the exit status, what it printed (parsed, unless it is CSV),
 * and its complaints, or null for either.  'input' may be NULL. */
json_t *commands_run(const struct server *server, const json_t *words, const char *input,
                     const char *actor);

/* For a command that changes nothing.  Gives what it printed, which others may share. */
json_t *commands_read(const struct server *server, const json_t *words, const char *input,
                      GError **error);

/* The error that an exit status and its complaint stand for. */
void commands_explain(const json_t *outcome, GError **error);
