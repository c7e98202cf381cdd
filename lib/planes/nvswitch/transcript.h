/* What OpenNebula Enterprise's script prints for an action, for the scripts that read it. */
#pragma once

#include "util/json.h"

#define ENTERPRISE_SCRIPT "/usr/lib/one/opennebula-fabricmanager.rb"

/* The script's options for an action of the 'host' program. */
char *transcript_options(const char *action, const json_t *arguments);

/* Prints the action's result, and returns the exit status that it stands for.  What we add to
 * the Enterprise text goes to stderr, after 'prefix'. */
int transcript_print(const char *action, const json_t *arguments, const json_t *result,
                     const char *prefix);

/* Appends the same two texts, and prints nothing. */
void transcript_write(const char *action, const json_t *arguments, const json_t *result,
                      const char *prefix, GString *out, GString *remarks);

/* The exit status alone. */
int transcript_status(const char *action, const json_t *result);
