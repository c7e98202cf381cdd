/* Searching this machine's audit log. */
#pragma once

#include "audit/format.h"
#include "util/json.h"
#include "util/settings.h"

/* The records that match all members of 'filter', oldest first.  "since" and "until" bound the
 * time.  Each word of "device" must be a word of the record's device or its PCI address.  With
 * "latest", only the last change of each device is kept.  Any other member must be equal.  A line
 * that is no record is counted in *damaged. */
json_t *audit_query(const struct settings *settings, const json_t *filter, int *damaged,
                    GError **error);

/* Sorts records from several machines by time; with 'latest' as above. */
json_t *audit_merge(const json_t *records, bool latest);
