/* Small files and file locks. */
#pragma once

#include "util/deadline.h"
#include "util/error.h"

#define FILE_MAX_BYTES (1 << 20)

/* Reads a UTF-8 file of at most FILE_MAX_BYTES, without its byte order mark.  A file that does
 * not exist is ERROR_NOT_FOUND. */
char *file_read_text(const char *path, GError **error);

/* The same, with another limit, for a file that the user names; "-" is standard input.  Any
 * failure is ERROR_USAGE. */
char *file_read_argument(const char *path, size_t max_bytes, GError **error);

/* Replaces a file atomically and durably, making its directory if need be. */
bool file_replace(const char *path, const char *text, GError **error);
bool file_replace_with_mode(const char *path, const char *text, int mode, GError **error);

/* Takes an exclusive lock that lasts until the returned descriptor is closed; -1 on failure. */
int file_lock(const char *path, deadline_t deadline, GError **error);
