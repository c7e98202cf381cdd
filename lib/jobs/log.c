#include "jobs/log.h"

#include "audit/query.h"
#include "jobs/log_check.h"
#include "jobs/period.h"
#include "one/tenants.h"
#include "tenant/tenancy.h"
#include "util/each.h"
#include "util/text.h"

#define ACTIONS                                                                                    \
    "change refusal retry repin repair exec gpumap setup wiring tenant mode maintenance clean foreign drift leak"
#define DEVICE_HINT "; a leaf's port goes by the leaf's address, as in '192.0.2.21 swp1s0'"
#define RESULTS "done failed kept refused observed started cordoned aborted unknown"

/* Where a page begins: at a time, after so many of the records that have that very time. */
struct log_cursor {
    char time[sizeof "2026-03-01T12:00:00.000000Z"];
    int skipped;
};

static bool
add_time(json_t *filter, const char *key, const char *text, bool last, GError **error)
{
    gint64 time = 0;

    if (!text) {
        return true;
    }
    if (!period_parse_time(text, last, &time, error)) {
        return false;
    }
    json_object_set_new(filter, key, audit_time_to_json(time));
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

static GPtrArray *
select_hosts(const struct job_context *context, char **named, GError **error)
{
    g_autoptr(GPtrArray) hosts =
        selection_hypervisors(context, &(struct host_selection){.hosts = named}, error);

    if (!hosts || !selection_keep_fabric_hosts(hosts, error)) {
        return NULL;
    }
    return g_steal_pointer(&hosts);
}

static enum exit_status
add_hosts_records(const struct job_context *context, char **named, json_t *filter, json_t *records)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) hosts = select_hosts(context, named, &error);

    if (!hosts) {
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

static bool
reads_hosts(const struct job_context *context, const struct log_request *request)
{
    return context->settings->run_on == RUN_ON_HOST || request->from_hosts;
}

static enum exit_status
check_chains(const struct job_context *context, const struct log_request *request,
             const json_t *filter, struct job_report *result, GError **error)
{
    size_t bounds = (request->since != NULL) + (request->until != NULL);

    if (json_object_size(filter) > bounds || request->limit || request->cursor ||
        (request->hosts && !reads_hosts(context, request))) {
        error_set(error, ERROR_USAGE,
                  "--check goes only with --since, --until, --from-hosts and that one's --host");
        return STATUS_USAGE;
    }

    g_autoptr(GError) cause = NULL;
    g_autoptr(GPtrArray) hosts =
        reads_hosts(context, request) ? select_hosts(context, request->hosts, &cause) : NULL;
    enum exit_status status = log_check(context, filter, hosts, result);

    return cause ? job_worse_status(status, job_complain_of(context, cause)) : status;
}

static bool
read_cursor(const struct log_request *request, json_t *filter, struct log_cursor *cursor,
            GError **error)
{
    if ((request->at && request->limit) || (request->cursor && !request->limit)) {
        return fail(error, ERROR_USAGE, "--cursor needs --limit, and neither goes with --at");
    }
    if (!request->cursor) {
        return true;
    }

    g_auto(GStrv) parts = text_capture("^([\\dT:.-]{26}Z)_(\\d{1,6})$", request->cursor);

    if (!parts || !text_to_int(parts[2], 0, G_MAXINT, &cursor->skipped)) {
        return fail(error, ERROR_USAGE,
                    "--cursor '%.80s' is not what an earlier page gave as 'next'", request->cursor);
    }
    g_strlcpy(cursor->time, parts[1], sizeof cursor->time);
    if (g_strcmp0(cursor->time, json_text_at(filter, "since")) > 0) {
        json_object_set_new(filter, "since", json_string(cursor->time));
    }
    return true;
}

/* Hosts do not get these members, which an older release would take for a record's. */
static json_t *
make_own_filter(const struct log_request *request, const json_t *filter, int skipped)
{
    json_t *own = json_deep_copy(filter);

    if (request->hosts) {
        json_object_set_new(own, "hosts", json_array());
        for (char **host = request->hosts; *host; host++) {
            json_array_append_new(json_at(own, "hosts"), json_text(*host));
        }
    }
    if (request->limit) {
        json_object_set_new(own, "first", json_integer(skipped + request->limit + 1));
    }
    return own;
}

/* 'records' begin at the cursor's time.  Sets *next to the cursor of the next page, or to null. */
static json_t *
cut_page(const json_t *records, struct log_cursor cursor, size_t limit, json_t **next)
{
    json_t *page = json_array();
    size_t index = cursor.skipped;

    for (; index < json_array_size(records) && json_array_size(page) < limit; index++) {
        const char *time = json_text_at(json_array_get(records, index), "time");

        json_array_append(page, json_array_get(records, index));
        if (g_strcmp0(time, cursor.time) != 0) {
            g_strlcpy(cursor.time, time ? time : "", sizeof cursor.time);
            cursor.skipped = 0;
        }
        cursor.skipped++;
    }
    *next = index < json_array_size(records) ? json_sprintf("%s_%d", cursor.time, cursor.skipped)
                                             : json_null();
    return page;
}

static bool
check_word(const char *option, const char *word, const char *known, GError **error)
{
    g_auto(GStrv) words = g_strsplit(known, " ", -1);

    if (word && !g_strv_contains((const char *const *)words, word)) {
        return fail(error, ERROR_USAGE, "no record has the %s '%s'; give one of: %s", option, word,
                    known);
    }
    return true;
}

/* A tenant that was deleted has left a document in oned, or records in the log. */
static bool
check_tenant(const struct job_context *context, const char *name, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(GPtrArray) tenants = one_read_tenants(context->one, &cause);

    if (tenants_find_name(tenants, name)) {
        return true;
    }

    g_autoptr(GPtrArray) deleted = tenants ? one_read_deleted_tenants(context->one, &cause) : NULL;

    if (tenants_find_name(deleted, name)) {
        return true;
    }

    g_autoptr(json_t) filter = json_pack("{s:o, s:i}", "tenant", json_text(name), "first", 1);
    int damaged = 0;
    g_autoptr(json_t) any = audit_query(context->settings, filter, &damaged, NULL);

    if (json_array_size(any)) {
        return true;
    }
    if (cause) {
        return fail(error, ERROR_UNKNOWN,
                    "no record names the tenant '%s', and oned cannot be asked: %s", name,
                    cause->message);
    }
    return tenancy_find(tenants, name, error) != NULL;
}

/* An empty answer must not be the answer to a typing mistake. */
static bool
check_spelling(const struct job_context *context, const struct log_request *request, GError **error)
{
    return check_word("action", request->action, ACTIONS, error) &&
           check_word("result", request->result, RESULTS, error) &&
           (!request->tenant || check_tenant(context, request->tenant, error));
}

enum exit_status
job_log(const struct job_context *context, const struct log_request *request,
        struct job_report *result, GError **error)
{
    static const char *const columns[] = {"time",   "actor",  "action", "vm",     "tenant", "host",
                                          "device", "before", "after",  "result", "detail", NULL};
    g_autoptr(json_t) filter = make_filter(request, error);
    struct log_cursor cursor = {0};
    int damaged = 0;

    if (filter && request->check) {
        return check_chains(context, request, filter, result, error);
    }
    if (!filter || !read_cursor(request, filter, &cursor, error)) {
        return STATUS_USAGE;
    }

    g_autoptr(json_t) own_filter = make_own_filter(request, filter, cursor.skipped);
    g_autoptr(json_t) found = audit_query(context->settings, own_filter, &damaged, error);

    if (!found) {
        return STATUS_FAILED;
    }

    enum exit_status status = report_damage(context, "this machine", damaged);

    if (reads_hosts(context, request)) {
        status =
            job_worse_status(status, add_hosts_records(context, request->hosts, filter, found));
    }

    g_autoptr(json_t) records = audit_merge(found, own_filter);
    json_t *next = NULL;

    if (!json_array_size(records) && !check_spelling(context, request, error)) {
        return STATUS_USAGE;
    }
    if (!json_array_size(records) && context->format == JOB_FORMAT_TEXT) {
        job_complain(context, "no record matches%s", request->device ? DEVICE_HINT : "");
    }
    if (!request->limit) {
        job_report_rows(result, "records", g_steal_pointer(&records), columns);
        return status;
    }
    job_report_rows(result, "records", cut_page(records, cursor, request->limit, &next), columns);
    json_object_set_new(result->json, "next", next);
    if (context->format == JOB_FORMAT_CSV && json_is_string(next)) {
        job_complain(context, "the next page has the cursor %s", json_string_value(next));
    }
    return status;
}

JOB_DEFINE_RUN(job_log)

static const struct job_range range_limit = {1, AUDIT_MAX_RECORDS, "a number from 1 to 50000"};

static const struct job_member members[] = {
    JOB_MEMBER(struct log_request, hosts, "host", JOB_LIST, "ID|NAME", "gpu01",
               "Only the records of this host"),
    JOB_MEMBER(struct log_request, tenant, "tenant", JOB_TEXT, "NAME", "alice",
               "Only the records of this tenant"),
    JOB_NUMBER_MEMBER(struct log_request, vm, "vm", &job_range_vm, "ID", "42",
                      "Only the records of this VM"),
    JOB_MEMBER(struct log_request, device, "device", JOB_TEXT, "WORDS", "'192.0.2.21 swp1s0'",
               "Only this leaf, port, partition, PCI address or 'GPU N'"),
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
    JOB_NUMBER_MEMBER(struct log_request, limit, "limit", &range_limit, "N", "1000",
                      "Only one page of so many records"),
    JOB_MEMBER(struct log_request, cursor, "cursor", JOB_TEXT, "NEXT",
               "2026-03-01T12:00:00.000000Z_1", "The page after the one that gave this"),
    JOB_FLAG_MEMBER(struct log_request, check, "check",
                    "Instead, check that no record was changed, removed or cut"),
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
