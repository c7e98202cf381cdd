/* Pinnings, as documents in oned.  docs/architecture.md has their format. */
#pragma once

#include "model/pinning.h"
#include "one/client.h"

/* struct pinning, oldest first. */
GPtrArray *one_read_pinnings(struct one *one, GError **error);

/* Creates its document and sets its id, or replaces the one that it has. */
bool one_store_pinning(struct one *one, struct pinning *pinning, GError **error);

/* One that is gone already is no error. */
bool one_delete_pinning(struct one *one, const struct pinning *pinning, GError **error);
