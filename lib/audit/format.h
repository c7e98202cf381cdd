/* What those who write the audit log and those who read it agree on. */
#pragma once

#include <glib.h>

#define AUDIT_FILE_PREFIX "onefabric-"
#define AUDIT_FILE_SUFFIX ".jsonl"

/* The time format of records, which sorts as text. */
char *audit_format_time(GDateTime *time);
