/* The command that does what a request asks.  An operation is shown and stored in this form, which
 * daemons of every release understand. */
#pragma once

#include "util/json.h"

/* The arguments, as an array: the words of 'command', 'argument' unless that is NULL, and an option
 * for each member of 'options', which may be NULL. */
json_t *command_line_compose(const char *command, const char *argument, const json_t *options);
