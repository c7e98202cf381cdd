/* Searching this machine's audit log. */
#pragma once

#include "audit/format.h"

#define AUDIT_MAX_RECORDS 50000

/* The records that match all members of 'filter', oldest first.
 *
 *   "since", "until"  bound the time.
 *   "device"          Each word must be a word of the record's device or its PCI address.  Or it
 *                     names one of the record's GPUs: by address, "GPU N" or "module N".
 *   "hosts"           lists ids and names, as texts.
 *   "latest"          keeps only the last change of each device.
 *   "first"           keeps only that many, however many match.
 *
 * Any other member must be equal.  A line that is no record is counted in *damaged. */
json_t *audit_query(const struct settings *settings, const json_t *filter, int *damaged,
                    GError **error);

/* Sorts records from several machines by time, and applies the filter's "hosts" and "latest". */
json_t *audit_merge(const json_t *records, const json_t *filter);
