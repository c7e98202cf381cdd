/* A circuit breaker in a file, so that short-lived hooks share it.  After three calls in a row
 * without an answer, none is made for a while. */
#pragma once

#include "planes/infiniband/fabrics.h"

/* ERROR_UNKNOWN while it is open. */
bool breaker_check(const struct fabric *fabric, GError **error);

void breaker_record(const struct fabric *fabric, bool answered);
