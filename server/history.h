/* From a verify's result to the history of each tenant's verdict. */
#pragma once

#include "audit/checks.h"
#include "server.h"

/* 'round' is as in last_round.h, and began at that time. */
void history_keep(const struct server *server, struct check_writer *writer, gint64 began,
                  const json_t *round);
