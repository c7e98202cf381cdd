/* Appending to a log: JSON lines in one file a month, each with the hash of the one before. */
#pragma once

#include "audit/format.h"

/* Appends 'record', which has a "time", and may be given further members.  Any thread of any
 * process may call.  If 'line' is given, it is set to the record's line even after a failure. */
bool chain_append(const struct settings *settings, const char *log, json_t *record, char **line,
                  GError **error);
