#include "audit/audit.h"

#include <syslog.h>

#include "audit/chain.h"
#include "util/clock.h"
#include "util/each.h"
#include "util/text.h"

static void
write_to_syslog(const char *line)
{
    openlog("onefabric", LOG_PID, LOG_DAEMON);
    syslog(LOG_NOTICE, "%s", line);
}

static const struct system_log_class syslog_class = {.write = write_to_syslog};
static const struct system_log_class *system_log = &syslog_class;

void
audit_use_system_log(const struct system_log_class *class)
{
    system_log = class;
}

char *
audit_actor(void)
{
    const char *given = g_getenv(ACTOR_VARIABLE);
    const char *person = g_getenv("SUDO_USER");

    /* sudo's word counts for more than the environment's. */
    if (given && !person) {
        return text_one_line(given);
    }
    return g_strdup_printf("%s@%s", person ? person : g_get_user_name(), g_get_host_name());
}

void
audit_record(const struct settings *settings, const char *actor, const char *action,
             const char *result, const struct finding *finding)
{
    g_autoptr(GDateTime) now = clock_date();
    g_autofree char *time = audit_format_time(now);
    struct pci_text address = pci_format(finding->address);
    g_autoptr(json_t) record =
        json_pack("{s:i, s:s, s:o, s:s, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:s, s:o}",
                  "format", LOG_FORMAT, "time", time, "actor", json_text(actor), "action", action,
                  "vm", json_id(finding->vm_id), "tenant", json_text(finding->tenant), "host",
                  json_text(finding->host), "host_id", json_id(finding->host_id), "plane",
                  json_text(finding->plane), "device", json_text(finding->device), "before",
                  json_text(finding->found), "after", json_text(finding->wanted), "result", result,
                  "detail", json_text(finding->detail));

    json_object_set_new(record, "address", json_text(finding->has_address ? address.text : NULL));
    if (finding->gpus) {
        json_object_set(record, "gpus", finding->gpus);
    }

    g_autofree char *line = NULL;
    g_autoptr(GError) error = NULL;

    if (!chain_append(settings, LOG_AUDIT, record, &line, &error)) {
        audit_warn(settings, error, "the record is in syslog only");
    }
    system_log->write(line);
}

void
audit_report(const struct settings *settings, const char *actor, const GPtrArray *report)
{
    FOR_EACH (struct finding, finding, report) {
        audit_change(settings, actor, finding);
    }
}

void
audit_change(const struct settings *settings, const char *actor, const struct finding *finding)
{
    if (finding->outcome == OUTCOME_DONE || finding->outcome == OUTCOME_FAILED) {
        audit_record(settings, actor, "change",
                     finding->outcome == OUTCOME_DONE ? "done" : "failed", finding);
    } else if (finding->outcome == OUTCOME_PLANNED && finding->observed) {
        audit_record(settings, actor, "change", "observed", finding);
    } else if (finding->new_holder) {
        audit_record(settings, actor, "change", "kept", finding);
    }
}
