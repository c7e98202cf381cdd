#include "jobs/log_check.h"

#include "audit/chain_check.h"
#include "util/each.h"

static const char *
name_result(const json_t *row)
{
    if (json_array_size(json_at(row, "problems"))) {
        return "broken";
    }
    if (json_int_at(row, "unchained", 0)) {
        return "unprotected";
    }
    return json_int_at(row, "records", 0) ? "ok" : "empty";
}

/* 'chain' is what chain_check() gave, or else 'error' says why there is none. */
static enum exit_status
add_row(const struct job_context *context, json_t *rows, const char *machine, const char *log,
        const json_t *chain, const GError *error)
{
    const json_t *problems = json_at(chain, "problems");
    json_t *row = json_pack("{s:o, s:s, s:i, s:i, s:o, s:[]}", "machine", json_text(machine), "log",
                            log, "records", json_int_at(chain, "records", 0), "unchained",
                            json_int_at(chain, "unchained", 0), "hash",
                            json_text(json_text_at(chain, "hash")), "problems");

    json_array_append_new(rows, row);
    if (!json_is_array(problems)) {
        json_object_set_new(row, "result", json_string("unknown"));
        job_complain(context, "cannot check the log %s of %s: %s", log, machine,
                     error ? error->message : "its onefabric is too old; run 'onefabric setup'");
        return STATUS_UNKNOWN;
    }
    for (size_t i = 0; i < json_array_size(problems); i++) {
        const char *given = json_string_value(json_array_get(problems, i));
        const char *problem = given ? given : "its answer is damaged";

        json_array_append_new(json_at(row, "problems"), json_string(problem));
        job_complain(context, "%s: %s", machine, problem);
    }
    json_object_set_new(row, "result", json_string(name_result(row)));
    return json_array_size(problems) ? STATUS_FAILED : STATUS_OK;
}

enum exit_status
log_check(const struct job_context *context, const json_t *filter, const GPtrArray *hosts,
          struct job_report *result)
{
    static const char *const logs[] = {LOG_AUDIT, LOG_CHECKS, LOG_HELD};
    static const char *const columns[] = {"machine", "log",  "records", "unchained",
                                          "result",  "hash", NULL};
    json_t *rows = json_array();
    enum exit_status status = STATUS_OK;

    for (size_t i = 0; i < G_N_ELEMENTS(logs); i++) {
        struct chain_reading reading = {.log = logs[i],
                                        .since = audit_time_at(filter, "since"),
                                        .until = audit_time_at(filter, "until")};
        g_autoptr(GError) error = NULL;
        g_autoptr(json_t) chain = chain_check(context->settings, &reading, &error);

        status = job_worse_status(status,
                                  add_row(context, rows, g_get_host_name(), logs[i], chain, error));
    }
    if (hosts) {
        json_t *arguments = json_deep_copy(filter);

        json_object_set_new(arguments, "check", json_true());

        g_autoptr(GPtrArray) answers =
            fanout_call(context->settings, hosts, "audit-log", arguments, false);

        FOR_EACH (struct host_answer, answer, answers) {
            status = job_worse_status(status, add_row(context, rows, answer->host->name, LOG_AUDIT,
                                                      answer->result, answer->error));
        }
    }
    if (status == STATUS_FAILED) {
        job_complain(context,
                     "compare those places with your backup, and the audit log with syslog");
    }
    job_report_rows(result, "logs", rows, columns);
    return status;
}
