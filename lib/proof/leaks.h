/* The proof: no tenant's packets get to another tenant's endpoint or network, or to a stranger.
 * No I/O. */
#pragma once

#include "proof/path.h"

/* A struct path for each two tenants that are joined, and for each tenant that reaches a stranger;
 * of several, the most telling.  Where very many are joined, only some of the pairs are given, but
 * each of those tenants is in one. */
GPtrArray *leaks_find(const struct observation *observation);
