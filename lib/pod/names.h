/* Lists of names, such as "gpu[001-064,070],-,rack[1-2]-node[1-4]". */
#pragma once

#include "util/error.h"

#define POD_EMPTY_SLOT "-"

/* The names in their order; "-" is an empty slot, and "-*8" eight of them.  No name comes twice, or
 * has a character that a shell, DOT or CSV would take for more than text.  'key' is for errors. */
GPtrArray *pod_expand_names(const char *key, const char *text, guint max_names, GError **error);
