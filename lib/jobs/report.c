#include "jobs/report.h"

#include "audit/checks.h"
#include "audit/timeline.h"
#include "jobs/ledger.h"
#include "one/tenants.h"
#include "util/each.h"

/* Of all tenants that had the name, the one that is reported on. */
struct report_subject {
    int id;
    bool exists;
    json_t *timeline;
};

static json_t *
read_timeline(const struct job_context *context, const char *name, int id, struct period period,
              GError **error)
{
    struct timeline_query query = {name, id, period.since, period.until};

    return timeline_read(context->settings, &query, error);
}

/* The ids that the name had in the records, and has now. */
static json_t *
list_namesakes(const json_t *timeline, const struct ledger *ledger, const struct tenant *present)
{
    json_t *ids = json_copy(json_at(timeline, "namesakes"));

    FOR_EACH (struct holding, holding, ledger->holdings) {
        if (!json_has_number(ids, holding->tenant_id)) {
            json_array_append_new(ids, json_integer(holding->tenant_id));
        }
    }
    if (present && !json_has_number(ids, present->id)) {
        json_array_append_new(ids, json_integer(present->id));
    }
    return ids;
}

static int
id_at(const json_t *ids, size_t index)
{
    return (int)json_integer_value(json_array_get(ids, index));
}

static bool
find_subject(const struct job_context *context, const struct report_request *request,
             struct period period, const struct ledger *ledger, struct report_subject *subject,
             GError **error)
{
    g_autoptr(GPtrArray) tenants = one_read_tenants(context->one, error);
    const struct tenant *present = tenants_find_name(tenants, request->tenant);
    int known_id = request->id < 0 && present ? present->id : request->id;
    g_autoptr(json_t) timeline =
        tenants ? read_timeline(context, request->tenant, known_id, period, error) : NULL;

    if (!timeline) {
        return false;
    }

    g_autoptr(json_t) ids = list_namesakes(timeline, ledger, present);

    subject->id = known_id;
    for (size_t i = 0; known_id < 0 && i < json_array_size(ids); i++) {
        subject->id = MAX(subject->id, id_at(ids, i));
    }
    if (!json_has_number(ids, subject->id)) {
        return fail(
            error, ERROR_USAGE,
            "there is no tenant '%s'%s, and this front-end's records of the period name none; see 'onefabric tenant list', or give another period",
            request->tenant, request->id < 0 ? "" : " with that id");
    }
    for (size_t i = 0; request->id < 0 && i < json_array_size(ids); i++) {
        if (id_at(ids, i) != subject->id) {
            job_complain(context, "another tenant had the name %s before; its report needs --id %d",
                         request->tenant, id_at(ids, i));
        }
    }
    subject->exists = present && present->id == subject->id;
    if (known_id >= 0) {
        subject->timeline = g_steal_pointer(&timeline);
    } else {
        subject->timeline = read_timeline(context, request->tenant, subject->id, period, error);
    }
    return subject->timeline != NULL;
}

static gint64
number_at(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

/* Turns the timeline's numbers in those members into texts. */
static void
spell_times(json_t *object, const char *const *keys)
{
    for (; *keys; keys++) {
        json_object_set_new(object, *keys, period_time(number_at(object, *keys)));
    }
}

static void
add_periods(json_t *report, const json_t *timeline)
{
    json_t *seconds = json_pack("{s:i, s:i, s:i, s:i, s:i}", "isolated", 0, "not_proved", 0, "leak",
                                0, "gap", 0, "no_tenant", 0);
    json_t *gaps = json_array();
    size_t index = 0;
    json_t *item = NULL;

    json_array_foreach (json_at(timeline, "periods"), index, item) {
        g_autofree char *key = g_strdelimit(g_strdup(json_text_at(item, "state")), " ", '_');
        gint64 length =
            number_at(item, "to") / G_USEC_PER_SEC - number_at(item, "from") / G_USEC_PER_SEC;

        json_object_set_new(seconds, key, json_integer(number_at(seconds, key) + length));
        json_object_set_new(item, "seconds", json_integer(length));
        spell_times(item, (const char *[]){"from", "to", NULL});
        if (g_str_equal(key, "gap")) {
            json_array_append(gaps, item);
        }
    }
    json_array_foreach (json_at(timeline, "incidents"), index, item) {
        spell_times(item,
                    (const char *[]){"began_after", "began_by", "ended_after", "ended_by", NULL});
    }
    json_object_set_new(report, "seconds", seconds);
    json_object_set(report, "checks", json_at(timeline, "checks"));
    json_object_set(report, "incidents", json_at(timeline, "incidents"));
    json_object_set_new(report, "gaps", gaps);
    json_object_set(report, "periods", json_at(timeline, "periods"));
    json_object_set(report, "coverage", json_at(timeline, "coverage"));
    if (json_is_object(json_at(report, "coverage"))) {
        spell_times(json_at(report, "coverage"), (const char *[]){"time", NULL});
    }
}

static int
compare_starts(const void *left, const void *right)
{
    const struct holding *a = *(struct holding *const *)left;
    const struct holding *b = *(struct holding *const *)right;

    return (a->from > b->from) - (a->from < b->from);
}

static json_t *
split_addresses(const char *text)
{
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    json_t *addresses = json_array();

    for (char **word = words; *word; word++) {
        json_array_append_new(addresses, json_text(*word));
    }
    return addresses;
}

static void
add_holdings(json_t *report, struct ledger *ledger, int tenant_id, gint64 until)
{
    json_t *held = json_array();
    struct device_time total = {0};

    g_ptr_array_sort(ledger->holdings, compare_starts);
    FOR_EACH (struct holding, holding, ledger->holdings) {
        struct device_time own = {0};

        if (holding->tenant_id != tenant_id || holding->from >= until) {
            continue;
        }
        holding->to = MIN(holding->to, until);
        ledger_add_up(&own, holding);
        ledger_add_up(&total, holding);

        json_t *row = json_pack(
            "{s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:b}", "vm", json_id(holding->vm_id), "host",
            json_text(holding->host), "gpus", split_addresses(holding->gpu_addresses), "ports",
            split_addresses(holding->port_addresses), "from", period_time(holding->from), "to",
            period_time(holding->to), "owner_changed",
            period_time(holding->given_away <= until ? holding->given_away : 0), "estimated",
            holding->estimated);

        ledger_put_hours(row, &own);
        json_array_append_new(held, row);
    }
    json_object_set_new(report, "held", held);
    ledger_put_hours(report, &total);
    ledger_doubt_estimates(ledger, &total);
    json_object_set(report, "doubts", ledger->doubts);
}

/* "isolated" only if every moment of the tenant's lies between two checks that found her so. */
static const char *
conclude(const json_t *report)
{
    if (json_array_size(json_at(report, "incidents")) || json_int_at(report, "seconds/leak", 0)) {
        return CHECK_LEAK;
    }
    if (json_array_size(json_at(report, "gaps")) || json_int_at(report, "seconds/not_proved", 0) ||
        json_int_at(report, "checks/not_proved", 0) || json_int_at(report, "clock_jumps", 0) ||
        !json_is_true(json_at(report, "records_check")) ||
        !json_int_at(report, "seconds/isolated", 0)) {
        return CHECK_NOT_PROVED;
    }
    return CHECK_ISOLATED;
}

enum exit_status
job_tenant_report(const struct job_context *context, const struct report_request *request,
                  struct job_report *result, GError **error)
{
    g_auto(ledger_t) ledger = {0};
    struct report_subject subject = {0};
    struct period period;

    if (!request->tenant || (request->html && context->format != JOB_FORMAT_TEXT)) {
        error_set(error, ERROR_USAGE, "give --tenant NAME, and at most one of --json and --html");
        return STATUS_USAGE;
    }
    if (!period_parse(request->since, request->until, &period, error) ||
        !ledger_read(context, period, request->tenant, &ledger, error) ||
        !find_subject(context, request, period, &ledger, &subject, error)) {
        return STATUS_FAILED;
    }

    g_autoptr(json_t) timeline = subject.timeline;
    gint64 until = number_at(timeline, "until");
    bool checks =
        !json_array_size(json_at(timeline, "problems")) && !json_array_size(ledger.problems);

    result->json =
        json_pack("{s:o, s:i, s:b, s:o, s:o, s:o, s:o, s:o, s:n, s:b, s:O}", "tenant",
                  json_text(request->tenant), "tenant_id", subject.id, "deleted", !subject.exists,
                  "since", period_time(period.since), "until", period_time(until), "made",
                  period_time(clock_real()), "frontend", json_text(g_get_host_name()), "frontends",
                  json_id(ledger.frontends ? ledger.frontends : -1), "result", "records_check",
                  checks, "clock_jumps", json_at(timeline, "clock_jumps"));
    add_periods(result->json, timeline);
    add_holdings(result->json, &ledger, subject.id, until);

    const char *verdict = conclude(result->json);

    json_object_set_new(result->json, "result", json_string(verdict));
    if (!checks) {
        job_complain(context,
                     "the report's records do not check; 'onefabric log --check' says where");
    }
    if (g_str_equal(verdict, CHECK_ISOLATED)) {
        return STATUS_OK;
    }
    return g_str_equal(verdict, CHECK_LEAK) ? STATUS_FAILED : STATUS_UNKNOWN;
}

JOB_DEFINE_RUN(job_tenant_report)

static const struct job_range range_id = {0, G_MAXINT, "a tenant's id"};

static const struct job_member members[] = {
    JOB_MEMBER(struct report_request, tenant, "tenant", JOB_TEXT, "NAME", "alice",
               "The tenant, which may have been deleted"),
    JOB_NUMBER_MEMBER(struct report_request, id, "id", &range_id, "ID", "20",
                      "Which one, if several tenants have had the name; by default the latest"),
    PERIOD_MEMBERS(struct report_request),
    JOB_FLAG_MEMBER(struct report_request, html, "html", "Print one page to hand to the tenant"),
    {0},
};

const struct job_type report_job = {
    .name = "report",
    .summary = "Show what a tenant held, and how its isolation was checked",
    .example = "--tenant alice --since 2026-03-01 --until 2026-03-31 --html",
    .members = members,
    .request_size = sizeof(struct report_request),
    .result_size = sizeof(struct job_report),
    .run = job_tenant_report_untyped,
};
