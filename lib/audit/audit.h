/* The audit log: a hash chain of JSON lines, and the same lines in syslog. */
#pragma once

#include "audit/format.h"
#include "model/report.h"
#include "util/settings.h"

#define ACTOR_VARIABLE "ONEFABRIC_ACTOR" /* By which a program names the user it acts for. */

/* The person behind this process, as "user@machine". */
char *audit_actor(void);

/* Records each change among the findings, each that was only observed, and each device that went
 * to another VM without one.  A log that cannot be written is a warning, not a failure. */
void audit_report(const struct settings *settings, const char *actor, const GPtrArray *report);

/* The same for one finding. */
void audit_change(const struct settings *settings, const char *actor,
                  const struct finding *finding);

/* Records one finding as 'action' with 'result'. */
void audit_record(const struct settings *settings, const char *actor, const char *action,
                  const char *result, const struct finding *finding);

/* Where each record goes besides the log's own file. */
struct system_log_class {
    /* Takes one record, without a newline.  Any thread may call. */
    void (*write)(const char *line);
};

/* Replaces syslog.  To be called before any thread starts. */
void audit_use_system_log(const struct system_log_class *class);
