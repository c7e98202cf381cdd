/* Places in maintenance, as documents in oned. */
#pragma once

#include "model/maintenance.h"
#include "one/client.h"

/* struct maintenance, oldest first. */
GPtrArray *one_read_maintenance(struct one *one, GError **error);

/* Its leaf and port must be those of a checked wire. */
bool one_store_maintenance(struct one *one, const struct maintenance *maintenance, GError **error);

/* Replaces the document that a rail plane's maintenance was read from. */
bool one_store_confirmed(struct one *one, const struct maintenance *maintenance, GError **error);
