/* What those who write the logs and those who read them agree on.  docs/evidence.md has the
 * formats.
 */
#pragma once

#include "util/json.h"
#include "util/settings.h"

#define AUDIT_FILE_PREFIX "onefabric-"

/* A log is known by the stem of its files' names.  Only the first matches "onefabric-*.jsonl". */
#define LOG_AUDIT "onefabric"
#define LOG_CHECKS "onefabric.checks"
#define LOG_HELD "onefabric.held"

#define LOG_FORMAT 1

#define MONTH_LENGTH 7
#define DAY_LENGTH 10

/* The time format of records, which sorts as text. */
char *audit_format_time(GDateTime *time);

/* The same from microseconds since 1970, and back.  0 stands for null, and for what is no time. */
json_t *audit_time_to_json(gint64 time);
gint64 audit_time_at(const json_t *record, const char *key);

/* "2026-03", in UTC. */
char *audit_month_of(gint64 time);

char *audit_month_path(const struct settings *settings, const char *log, const char *month);

/* What stands between 'prefix' and 'suffix' in each name in audit_dir, if it matches 'pattern'.
 * The texts are sorted. */
GPtrArray *audit_list_files(const struct settings *settings, const char *prefix,
                            const char *pattern, const char *suffix, GError **error);

/* The months that the log has a file of, oldest first. */
GPtrArray *audit_list_months(const struct settings *settings, const char *log, GError **error);

/* Tells the operator of a record that could not be kept. */
void audit_warn(const struct settings *settings, const GError *error, const char *consequence);

/* Anyone may verify, but a file of root's would lock the hooks out. */
bool audit_may_keep_records(const struct settings *settings);
