/* Which release of Cumulus Linux a leaf runs.  No I/O. */
#pragma once

#include "pod/release.h"
#include "util/json.h"

/* The text that names the release in the operational data of 'system', or NULL. */
const char *release_in_system(const json_t *system);
