/* From a verify's result to the history of each tenant's verdict. */
#pragma once

#include "audit/checks.h"
#include "server.h"

/* [{"id", "name"}] of the tenants as they are now; NULL if they cannot be read. */
json_t *history_roster(const struct server *server);

/* 'roster' (or NULL) was read at 'began', before the verify whose result 'round' has. */
void history_keep(const struct server *server, struct check_writer *writer, const json_t *roster,
                  gint64 began, const json_t *round);
