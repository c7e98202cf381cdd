#include "audit/audit.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <stdio.h>
#include <syslog.h>

#include "util/clock.h"
#include "util/each.h"
#include "util/text.h"

#define FORMAT 1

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

static char *
file_name(GDateTime *time)
{
    return g_date_time_format(time, AUDIT_FILE_PREFIX "%Y-%m" AUDIT_FILE_SUFFIX);
}

static void
remove_expired(const struct settings *settings, GDateTime *now)
{
    g_autoptr(GDateTime) limit = g_date_time_add_days(now, -settings->audit_keep_days);
    g_autofree char *oldest_kept = file_name(limit);
    g_autoptr(GDir) directory = g_dir_open(settings->audit_dir, 0, NULL);
    const char *name = NULL;

    while (directory && (name = g_dir_read_name(directory))) {
        if (text_matches(AUDIT_FILE_PREFIX "\\d{4}-\\d\\d\\" AUDIT_FILE_SUFFIX, name) &&
            strcmp(name, oldest_kept) < 0) {
            g_autofree char *path = g_build_filename(settings->audit_dir, name, NULL);

            g_unlink(path);
        }
    }
}

static void
warn_of_unwritten(const struct warning_sink *sink, const char *path, int cause)
{
    g_autofree char *line = g_strdup_printf(
        "warning: cannot write %s (%s); the record is in syslog only", path, g_strerror(cause));

    if (sink->warn) {
        sink->warn(sink->data, line);
    } else {
        fprintf(stderr, "onefabric: %s\n", line);
    }
}

static void
append(const struct settings *settings, GDateTime *now, const char *record)
{
    g_autofree char *name = file_name(now);
    g_autofree char *path = g_build_filename(settings->audit_dir, name, NULL);
    g_autofree char *line = g_strconcat(record, "\n", NULL);

    if (!g_file_test(path, G_FILE_TEST_EXISTS)) {
        remove_expired(settings, now);
    }

    /* One write to a file opened for appending keeps the lines of several processes whole. */
    int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0640);

    if (fd < 0 || write(fd, line, strlen(line)) != (ssize_t)strlen(line)) {
        warn_of_unwritten(&settings->warnings, path, errno);
    }
    if (fd >= 0) {
        close(fd);
    }
}

void
audit_record(const struct settings *settings, const char *actor, const char *action,
             const char *result, const struct finding *finding)
{
    g_autoptr(GDateTime) now = clock_date();
    g_autofree char *time = audit_format_time(now);
    struct pci_text address = pci_format(finding->address);
    g_autoptr(json_t) record = json_pack(
        "{s:i, s:s, s:o, s:s, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:s, s:o}", "format", FORMAT,
        "time", time, "actor", json_text(actor), "action", action, "vm", json_id(finding->vm_id),
        "tenant", json_text(finding->tenant), "host", json_text(finding->host), "host_id",
        json_id(finding->host_id), "plane", json_text(finding->plane), "device",
        json_text(finding->device), "before", json_text(finding->found), "after",
        json_text(finding->wanted), "result", result, "detail", json_text(finding->detail));

    json_object_set_new(record, "address", json_text(finding->has_address ? address.text : NULL));

    g_autofree char *line = json_to_line(record);

    system_log->write(line);
    append(settings, now, line);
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
