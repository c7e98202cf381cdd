/* One run of the site's clean_command. */
#pragma once

#include "util/settings.h"

/* Runs it with 'address' as its last argument, and its output in the file 'log'.  It inherits the
 * descriptor 'lock'.  Returns NULL for a success, and else what became of it, with its last words.
 */
char *clean_command_run(const struct settings *settings, const char *address, const char *log,
                        int lock);
