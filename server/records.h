/* What the background sync leaves on disk: a verify report for each day, and audit records of what
 * it has found and is not to change. */
#pragma once

#include "server.h"

/* 'round' has a verify's "status" and "findings", and its "time". */
void records_keep(const struct settings *settings, const json_t *round);

/* The days that have a report, newest first. */
json_t *records_list_days(const struct settings *settings, GError **error);
json_t *records_read_day(const struct settings *settings, const char *day, GError **error);
