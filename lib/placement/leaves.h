/* Superseded by planes_find_away(). */
#pragma once

#include "util/settings.h"

/* Adds a copy of each of 'addresses' that does not to the set 'away'. */
void leaves_find_away(const struct settings *settings, const GPtrArray *addresses,
                      GHashTable *away);
