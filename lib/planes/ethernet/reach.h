/* Which leaves let us in.  A leaf limits new connections, so an answer is kept for a while. */
#pragma once

#include "util/settings.h"

/* Adds a copy of each of 'addresses' that does not to the set 'away'. */
void leaves_find_away(const struct settings *settings, const GPtrArray *addresses,
                      GHashTable *away);

/* For a leaf that has just been read, or could not be. */
void leaves_note_answer(const char *address, bool answered);

/* The first of 'addresses' whose last answer was "no", or NULL.  It asks no leaf. */
const char *leaves_find_known_away(const GPtrArray *addresses);
