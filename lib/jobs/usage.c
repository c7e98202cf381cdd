#include "jobs/usage.h"

#include "jobs/ledger.h"
#include "util/each.h"

struct grouping {
    const char *name;
    bool by_tenant, by_vm, by_host;
    const char *const *columns;
};

static const struct grouping groupings[] = {
    {"tenant", true, false, false,
     (const char *const[]){"tenant", "tenant_id", "gpu_hours", "port_hours", NULL}},
    {"vm", true, true, true,
     (const char *const[]){"tenant", "tenant_id", "vm", "host", "gpu_hours", "port_hours", NULL}},
    {"host", false, false, true,
     (const char *const[]){"host", "host_id", "gpu_hours", "port_hours", NULL}},
};

struct usage_row {
    const struct holding *first;
    struct device_time sum;
};

static const struct grouping *
find_grouping(const char *name, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(groupings); i++) {
        if (!name || g_str_equal(groupings[i].name, name)) {
            return &groupings[i];
        }
    }
    error_set(error, ERROR_USAGE, "--by '%s' is not tenant, vm or host", name);
    return NULL;
}

/* It sorts as the rows do.  Two tenants can have had one name. */
static char *
row_key(const struct grouping *by, const struct holding *holding)
{
    const char *tenant = holding->tenant ? holding->tenant : "~";

    return g_strdup_printf("%s %010u %010u %010u", by->by_tenant ? tenant : "",
                           by->by_tenant ? (guint)holding->tenant_id : 0,
                           by->by_vm ? (guint)holding->vm_id : 0,
                           by->by_host ? (guint)holding->host_id : 0);
}

static json_t *
row_to_json(const struct grouping *by, const struct usage_row *row)
{
    json_t *json = json_object();

    if (by->by_tenant) {
        json_object_set_new(json, "tenant", json_text(row->first->tenant));
        json_object_set_new(json, "tenant_id", json_id(row->first->tenant_id));
    }
    if (by->by_vm) {
        json_object_set_new(json, "vm", json_id(row->first->vm_id));
    }
    if (by->by_host) {
        json_object_set_new(json, "host", json_text(row->first->host));
        json_object_set_new(json, "host_id", json_id(row->first->host_id));
    }
    ledger_put_hours(json, &row->sum);
    return json;
}

static int
compare_keys(const void *a, const void *b, void *data G_GNUC_UNUSED)
{
    return strcmp(a, b);
}

static json_t *
add_up(const struct grouping *by, const GPtrArray *holdings, struct device_time *total)
{
    g_autoptr(GTree) groups = g_tree_new_full(compare_keys, NULL, g_free, g_free);
    json_t *rows = json_array();

    FOR_EACH (struct holding, holding, holdings) {
        g_autofree char *key = row_key(by, holding);
        struct usage_row *row = g_tree_lookup(groups, key);

        if (!row) {
            row = g_new0(struct usage_row, 1);
            row->first = holding;
            g_tree_insert(groups, g_steal_pointer(&key), row);
        }
        ledger_add_up(&row->sum, holding);
        ledger_add_up(total, holding);
    }
    for (GTreeNode *node = g_tree_node_first(groups); node; node = g_tree_node_next(node)) {
        json_array_append_new(rows, row_to_json(by, g_tree_node_value(node)));
    }
    return rows;
}

/* A table would show a number with all the digits of a double. */
static json_t *
with_hours_as_text(const json_t *rows)
{
    static const char *const keys[] = {"gpu_hours", "port_hours"};
    json_t *table = json_deep_copy(rows);
    size_t index = 0;
    json_t *row = NULL;

    json_array_foreach (table, index, row) {
        for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
            char text[G_ASCII_DTOSTR_BUF_SIZE];

            g_ascii_formatd(text, sizeof text, "%.4f", json_real_value(json_at(row, keys[i])));
            json_object_set_new(row, keys[i], json_string(text));
        }
    }
    return table;
}

enum exit_status
job_usage(const struct job_context *context, const struct usage_request *request,
          struct job_report *result, GError **error)
{
    const struct grouping *by = find_grouping(request->by, error);
    g_auto(ledger_t) ledger = {0};
    struct device_time total = {0};
    struct period period;

    if (!by || !period_parse(request->since, request->until, &period, error) ||
        !ledger_read(context, period, NULL, &ledger, error)) {
        return STATUS_FAILED;
    }

    json_t *rows = add_up(by, ledger.holdings, &total);

    ledger_doubt_estimates(&ledger, &total);

    size_t doubts = json_array_size(ledger.doubts);

    for (size_t i = 0; i < doubts; i++) {
        job_complain(context, "the hours may be incomplete: %s",
                     json_string_value(json_array_get(ledger.doubts, i)));
    }
    job_report_table(result, with_hours_as_text(rows), by->columns);
    result->json = json_pack("{s:o, s:o, s:s, s:o, s:b, s:O}", "since", period_time(period.since),
                             "until", period_time(period.until), "by", by->name, "usage", rows,
                             "complete", doubts == 0, "doubts", ledger.doubts);
    ledger_put_hours(result->json, &total);
    return doubts ? STATUS_UNKNOWN : STATUS_OK;
}

JOB_DEFINE_RUN(job_usage)

static const struct job_member members[] = {
    JOB_MEMBER(struct usage_request, by, "by", JOB_TEXT, "tenant|vm|host", "vm",
               "What to add up by; by default the tenant"),
    PERIOD_MEMBERS(struct usage_request),
    {0},
};

const struct job_type usage_job = {
    .name = "usage",
    .summary = "Show GPU-hours and port-hours",
    .example = "--by tenant --since 2026-03-01 --until 2026-03-31 --csv",
    .members = members,
    .has_csv = true,
    .request_size = sizeof(struct usage_request),
    .result_size = sizeof(struct job_report),
    .run = job_usage_untyped,
};
