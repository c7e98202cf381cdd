/* Changing a host's template. */
#pragma once

#include "model/wiring.h"
#include "one/client.h"

/* Replaces all of its SPX_NIC vectors with 'wires'. */
bool one_store_wiring(struct one *one, int host_id, const GPtrArray *wires, GError **error);

/* Takes pairs of a name and a value, ending with NULL. */
bool one_set_host_attributes(struct one *one, int host_id, const char *const *pairs,
                             GError **error);
