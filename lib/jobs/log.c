#include "jobs/log.h"

#include "audit/query.h"
#include "jobs/fanout.h"
#include "util/each.h"
#include "util/text.h"

/* What is left out is the first or the last moment of the day, minute or second. */
static const char *
rest_of_time(const char *text, bool last)
{
    if (text_matches("\\d{4}-\\d\\d-\\d\\d", text)) {
        return last ? "T23:59:59.999999" : "T00:00:00";
    }
    if (text_matches("[\\d-]{10}[T ]\\d\\d:\\d\\d", text)) {
        return last ? ":59.999999" : ":00";
    }
    return last && text_matches("[\\d-]{10}[T ][\\d:]{8}", text) ? ".999999" : "";
}

/* ISO 8601, in local time unless it names a zone. */
static bool
add_time(json_t *filter, const char *key, const char *text, bool last, GError **error)
{
    if (!text) {
        return true;
    }

    g_autofree char *whole = g_strconcat(text, rest_of_time(text, last), NULL);
    g_autoptr(GTimeZone) zone = g_time_zone_new_local();
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(whole, zone);
    g_autofree char *formatted = time ? audit_format_time(time) : NULL;

    if (!time) {
        return fail(
            error, ERROR_USAGE,
            "'%s' is not a time; write it like 2026-03-01, '2026-03-01 14:30' or 2026-03-01T14:30:00Z",
            text);
    }
    json_object_set_new(filter, key, json_string(formatted));
    return true;
}

static json_t *
make_filter(const struct log_request *request, GError **error)
{
    const char *texts[][2] = {{"actor", request->actor},   {"tenant", request->tenant},
                              {"action", request->action}, {"before", request->before},
                              {"after", request->after},   {"result", request->result}};
    g_autoptr(json_t) filter = json_object();
    pci_address_t address = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        if (texts[i][1]) {
            json_object_set_new(filter, texts[i][0], json_text(texts[i][1]));
        }
    }
    if (request->device) {
        bool is_address = pci_parse(request->device, &address);
        struct pci_text canonical = pci_format(address);

        json_object_set_new(filter, "device",
                            json_text(is_address ? canonical.text : request->device));
    }
    if (request->vm >= 0) {
        json_object_set_new(filter, "vm", json_integer(request->vm));
    }
    if (request->at && (json_object_size(filter) > (request->device ? 1 : 0) || request->since ||
                        request->until)) {
        error_set(
            error, ERROR_USAGE,
            "--at goes only with --device and --host: another filter could hide a later change");
        return NULL;
    }
    if (request->at) {
        json_object_set_new(filter, "latest", json_true());
    }
    if (!add_time(filter, "since", request->since, false, error) ||
        !add_time(filter, "until", request->at ? request->at : request->until, true, error)) {
        return NULL;
    }
    return g_steal_pointer(&filter);
}

static enum exit_status
report_damage(const struct job_context *context, const char *machine, int damaged)
{
    if (!damaged) {
        return STATUS_OK;
    }
    job_complain(context, "%d line(s) of the audit log of %s are damaged; syslog has a copy",
                 damaged, machine);
    return STATUS_UNKNOWN;
}

/* A host's log is that host's text, and says nothing of other hosts. */
static enum exit_status
add_own_records(const struct job_context *context, const struct host_answer *answer,
                json_t *records)
{
    size_t index = 0;
    json_t *record = NULL;
    int foreign = 0;

    json_array_foreach (json_at(answer->result, "records"), index, record) {
        int id = json_int_at(record, "host_id", -1);
        const char *name = json_text_at(record, "host");

        if (id >= 0 && id != answer->host->id) {
            foreign++;
            continue;
        }
        if (name) {
            json_object_set_new(record, "host", json_text(answer->host->name));
        }
        json_array_append(records, record);
    }
    if (foreign) {
        job_complain(
            context,
            "the audit log of %s has %d record(s) of another host, which are left out; read them there",
            answer->host->name, foreign);
    }
    return foreign ? STATUS_UNKNOWN : STATUS_OK;
}

static enum exit_status
add_hosts_records(const struct job_context *context, char **named, json_t *filter, json_t *records)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) hosts =
        selection_hypervisors(context, &(struct host_selection){.hosts = named}, &error);

    if (!hosts || !selection_keep_fabric_hosts(hosts, &error)) {
        return job_complain_of(context, error);
    }

    g_autoptr(GPtrArray) answers =
        fanout_call(context->settings, hosts, "audit-log", json_incref(filter), false);
    enum exit_status status = STATUS_OK;

    FOR_EACH (struct host_answer, answer, answers) {
        int damaged = json_int_at(answer->result, "damaged", 0);

        if (answer->error) {
            g_prefix_error(&answer->error,
                           "the records of host %s are missing: ", answer->host->name);
            status = job_worse_status(status, job_complain_of(context, answer->error));
        }
        status = job_worse_status(status, add_own_records(context, answer, records));
        status = job_worse_status(status, report_damage(context, answer->host->name, damaged));
    }
    return status;
}

/* By what the records say, since the host may be gone from OpenNebula. */
static bool
is_of_named_host(const json_t *record, char **hosts)
{
    g_autofree char *id = g_strdup_printf("%d", json_int_at(record, "host_id", -1));
    const char *name = json_text_at(record, "host");

    return !hosts || g_strv_contains((const char *const *)hosts, id) ||
           (name && g_strv_contains((const char *const *)hosts, name));
}

enum exit_status
job_log(const struct job_context *context, const struct log_request *request,
        struct job_report *result, GError **error)
{
    static const char *const columns[] = {"time",   "actor",  "action", "vm",     "tenant", "host",
                                          "device", "before", "after",  "result", "detail", NULL};
    g_autoptr(json_t) filter = make_filter(request, error);
    int damaged = 0;

    if (!filter) {
        return STATUS_USAGE;
    }

    g_autoptr(json_t) found = audit_query(context->settings, filter, &damaged, error);

    if (!found) {
        return STATUS_FAILED;
    }

    enum exit_status status = report_damage(context, "this machine", damaged);

    if (context->settings->run_on == RUN_ON_HOST || request->from_hosts) {
        status =
            job_worse_status(status, add_hosts_records(context, request->hosts, filter, found));
    }
    for (size_t i = json_array_size(found); i > 0; i--) {
        if (!is_of_named_host(json_array_get(found, i - 1), request->hosts)) {
            json_array_remove(found, i - 1);
        }
    }
    job_report_rows(result, "records", audit_merge(found, request->at != NULL), columns);
    return status;
}

JOB_DEFINE_RUN(job_log)

static const struct job_member members[] = {
    JOB_MEMBER(struct log_request, hosts, "host", JOB_LIST, "ID|NAME", "gpu01",
               "Only the records of this host"),
    JOB_MEMBER(struct log_request, tenant, "tenant", JOB_TEXT, "NAME", "alice",
               "Only the records of this tenant"),
    JOB_NUMBER_MEMBER(struct log_request, vm, "vm", &job_range_vm, "ID", "42",
                      "Only the records of this VM"),
    JOB_MEMBER(struct log_request, device, "device", JOB_TEXT, "WORDS", "'192.0.2.21 swp1s0'",
               "Only this leaf, port, partition or PCI address"),
    JOB_MEMBER(struct log_request, actor, "actor", JOB_TEXT, "ACTOR", "oneadmin@frontend",
               "Only this actor's records"),
    JOB_MEMBER(struct log_request, action, "action", JOB_TEXT, "ACTION", "refusal",
               "Only this kind: change, refusal, exec and so on"),
    JOB_MEMBER(struct log_request, before, "before", JOB_TEXT, "STATE", "parked",
               "Only changes from this state"),
    JOB_MEMBER(struct log_request, after, "after", JOB_TEXT, "STATE", "active",
               "Only changes to this state"),
    JOB_MEMBER(struct log_request, result, "result", JOB_TEXT, "RESULT", "failed",
               "Only this result: done, failed, refused and so on"),
    JOB_MEMBER(struct log_request, since, "since", JOB_TEXT, "TIME", "2026-03-01",
               "Only from this time on"),
    JOB_MEMBER(struct log_request, until, "until", JOB_TEXT, "TIME", "'2026-03-01 14:30'",
               "Only up to this time"),
    JOB_MEMBER(struct log_request, at, "at", JOB_TEXT, "TIME", "2026-03-01T14:30:00Z",
               "Who had each device then: its last change up to this time"),
    JOB_FLAG_MEMBER(struct log_request, from_hosts, "from-hosts",
                    "Also read the hosts' logs, as with run_on = host"),
    {0},
};

const struct job_type log_job = {
    .name = "log",
    .summary = "Show who changed what, and who had a device when",
    .example = "--device '192.0.2.21 swp1s0' --at '2026-03-01 14:30'",
    .members = members,
    .has_csv = true,
    .request_size = sizeof(struct log_request),
    .result_size = sizeof(struct job_report),
    .run = job_log_untyped,
};
