#pragma once

#include "util/deadline.h"
#include "util/error.h"

/* Writes what 'url' gives to the file 'path', durably, showing progress on stderr.  Returns its
 * SHA-256.  After a failure the file may hold a part. */
char *download(const char *url, const char *path, deadline_t deadline, GError **error);
