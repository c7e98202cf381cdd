#include "jobs/capacity.h"

#include "placement/capacity.h"
#include "placement/explain.h"
#include "util/each.h"
#include "util/text.h"

static json_t *
capacity_to_json(const char *scope, const char *name, const struct capacity *capacity,
                 uint32_t sizes)
{
    json_t *fits = json_object();

    for (int size = 1; size <= GPUS_MAX; size++) {
        g_autofree char *key = g_strdup_printf("%d", size);

        if (sizes >> size & 1) {
            json_object_set_new(fits, key, json_integer(capacity->fits[size]));
        }
    }
    return json_pack("{s:s, s:o, s:i, s:i, s:o, s:i, s:i, s:i, s:i, s:n, s:i}", "scope", scope,
                     "name", json_text(name), "gpus", capacity->gpus, "free", capacity->free,
                     "fits", fits, "nics", capacity->nics, "assigned", capacity->assigned,
                     "stranded", capacity->stranded, "stranded_nics", capacity->stranded_nics,
                     "detail", "kept", capacity->kept);
}

/* Of one cluster, or with NULL of all. */
static struct capacity
sum(const GPtrArray *offers, const char *cluster, const struct tenant *tenant)
{
    struct capacity capacity = {0};

    FOR_EACH (struct offer, offer, offers) {
        if (!cluster || g_strcmp0(cluster, offer->host->cluster) == 0) {
            capacity_add(&capacity, offer, tenant);
        }
    }
    return capacity;
}

static json_t *
list_rows(const GPtrArray *offers, const GPtrArray *tenants, const struct tenant *only)
{
    struct capacity total = sum(offers, NULL, only);
    g_autoptr(GHashTable) clusters = g_hash_table_new(g_str_hash, g_str_equal);
    json_t *rows = json_array();

    FOR_EACH (struct offer, offer, offers) {
        struct capacity own = {0};

        capacity_add(&own, offer, only);

        json_t *row = capacity_to_json("host", offer->host->name, &own, total.sizes);

        if (own.stranded) {
            json_object_set_new(row, "detail", json_text(capacity_trouble(offer, only)));
        } else if (own.kept) {
            json_object_set_new(row, "detail", json_sprintf("kept free for VM %d", own.kept_for));
        }
        json_array_append_new(rows, row);
    }
    FOR_EACH (struct offer, offer, offers) {
        char *name = offer->host->cluster;

        if (name && g_hash_table_add(clusters, name)) {
            struct capacity cluster = sum(offers, name, only);

            json_array_append_new(rows, capacity_to_json("cluster", name, &cluster, total.sizes));
        }
    }
    FOR_EACH (struct tenant, tenant, tenants) {
        if (!only || only == tenant) {
            struct capacity own = sum(offers, NULL, tenant);

            json_array_append_new(rows,
                                  capacity_to_json("tenant", tenant->name, &own, total.sizes));
        }
    }
    json_array_append_new(rows, capacity_to_json("all", NULL, &total, total.sizes));
    return rows;
}

/* Takes 'rows'.  The table has a column for each size. */
static void
report_capacity(struct job_report *report, json_t *rows)
{
    json_t *flat = json_deep_copy(rows);
    g_autoptr(GString) names = g_string_new("scope name gpus free");
    const char *size = NULL;
    json_t *count = NULL;
    json_t *row = NULL;
    size_t index = 0;

    json_array_foreach (flat, index, row) {
        json_object_foreach (json_at(row, "fits"), size, count) {
            g_autofree char *column = g_strconcat("x", size, NULL);

            json_object_set(row, column, count);
            if (!index) {
                text_append_item(names, " ", column);
            }
        }
    }
    g_string_append(names, " nics assigned stranded stranded_nics detail kept");

    g_auto(GStrv) columns = text_split_list(names->str);

    job_report_table(report, flat, (const char *const *)columns);
    report->json = json_pack("{s:o}", "capacity", rows);
}

static enum exit_status
try_to_fit(const GPtrArray *offers, const struct tenant *tenant, GArray *demands,
           struct capacity_result *result)
{
    json_t *rows = json_array();

    result->fits = true;
    capacity_try(offers, tenant, demands);
    FOR_EACH_VALUE (struct demand, demand, demands) {
        result->fits &= demand->placed == demand->vms;
        json_array_append_new(rows,
                              json_pack("{s:i, s:i, s:i, s:i}", "vms", demand->vms, "gpus",
                                        demand->gpus, "nics", demand->nics, "fit", demand->placed));
    }
    job_report_table(&result->report, rows, (const char *[]){"vms", "gpus", "nics", "fit", NULL});
    result->report.json = json_pack("{s:b, s:O}", "fits", result->fits, "job", rows);
    return result->fits ? STATUS_OK : STATUS_FAILED;
}

static GPtrArray *
gpu_offers(const GPtrArray *hosts, const struct site *site)
{
    GPtrArray *offers = g_ptr_array_new_with_free_func(offer_free);

    FOR_EACH (struct host, host, hosts) {
        g_autoptr(offer_t) offer = offer_new(host, &site->terms, -1);
        struct capacity capacity = {0};

        capacity_add(&capacity, offer, NULL);
        if (capacity.gpus) {
            g_ptr_array_add(offers, g_steal_pointer(&offer));
        }
    }
    return offers;
}

static enum exit_status
warn_of_unread_refusals(const struct job_context *context, const struct site *site)
{
    if (!site->no_refusals) {
        return STATUS_OK;
    }
    job_complain(context, "this may count hosts where NVLink has failed for a VM: %s",
                 site->no_refusals->message);
    return STATUS_UNKNOWN;
}

enum exit_status
job_capacity(const struct job_context *context, const struct capacity_request *request,
             struct capacity_result *result, GError **error)
{
    const struct placer placer = {context->settings, context->one, context->actor};
    g_autoptr(GArray) demands = NULL;
    const struct tenant *tenant = NULL;

    if (request->fit) {
        demands = capacity_parse_job(request->fit, error);
        if (!demands) {
            return STATUS_USAGE;
        }
    }

    g_autoptr(GPtrArray) hosts = selection_hypervisors(context, &request->selection, error);

    if (!hosts) {
        return STATUS_FAILED;
    }

    g_autoptr(site_t) site = site_read(&placer, error);

    if (!site || !site_review_hosts(site, hosts, error)) {
        return STATUS_FAILED;
    }
    if (request->tenant) {
        tenant = tenants_find_name(site->tenants, request->tenant);
        if (!tenant) {
            error_set(error, ERROR_USAGE, "there is no tenant '%.80s'; see 'onefabric tenant list'",
                      request->tenant);
            return STATUS_USAGE;
        }
    }
    site_try_fabrics(site, hosts);

    g_autoptr(GPtrArray) offers = gpu_offers(hosts, site);

    if (!explain_keep_devices(site, offers, error)) {
        return STATUS_FAILED;
    }

    enum exit_status status = warn_of_unread_refusals(context, site);

    if (demands) {
        return job_worse_status(status, try_to_fit(offers, tenant, demands, result));
    }
    report_capacity(&result->report, list_rows(offers, site->tenants, tenant));
    return status;
}

JOB_DEFINE_RUN(job_capacity)

static const struct job_member members[] = {
    SELECTION_MEMBERS(struct capacity_request, "Count only the devices of"),
    JOB_MEMBER(struct capacity_request, tenant, "tenant", JOB_TEXT, "NAME", "alice",
               "Count only what this tenant may use"),
    JOB_MEMBER(struct capacity_request, fit, "fit", JOB_COMMA_LIST, "VMSxGPUS[+NICS],...", "32x8+8",
               "Tell whether all these VMs fit together"),
    {0},
};

const struct job_type capacity_job = {
    .name = "capacity",
    .summary = "Show how many VMs of each size still fit",
    .example = "--fit 32x8",
    .members = members,
    .has_csv = true,
    .request_size = sizeof(struct capacity_request),
    .result_size = sizeof(struct capacity_result),
    .run = job_capacity_untyped,
};
