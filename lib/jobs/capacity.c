#include "jobs/capacity.h"

#include "placement/capacity.h"
#include "placement/explain.h"
#include "placement/islands.h"
#include "util/each.h"
#include "util/text.h"

struct capacity_rows {
    json_t *rows;
    uint32_t sizes;
    bool has_trays;
};

static struct capacity
sum(const GPtrArray *offers, const struct tenant *tenant)
{
    struct capacity capacity = {0};

    FOR_EACH (struct offer, offer, offers) {
        capacity_add(&capacity, offer, tenant);
    }
    return capacity;
}

static json_t *
add_row(const struct capacity_rows *listing, const char *scope, const char *name,
        const GPtrArray *offers, const struct tenant *tenant)
{
    struct capacity capacity = sum(offers, tenant);
    json_t *fits = json_object();

    for (int size = 1; size <= GPUS_MAX; size++) {
        g_autofree char *key = g_strdup_printf("%d", size);

        if (listing->sizes >> size & 1) {
            json_object_set_new(fits, key, json_integer(capacity.fits[size]));
        }
    }

    json_t *row = json_pack("{s:s, s:o, s:i, s:i, s:o, s:i, s:i, s:i, s:i, s:n, s:i}", "scope",
                            scope, "name", json_text(name), "gpus", capacity.gpus, "free",
                            capacity.free, "fits", fits, "nics", capacity.nics, "assigned",
                            capacity.assigned, "stranded", capacity.stranded, "stranded_nics",
                            capacity.stranded_nics, "detail", "kept", capacity.kept);

    if (listing->has_trays) {
        struct largest_island largest = capacity_find_largest(offers, tenant);

        json_object_set_new(row, "largest_island", json_integer(largest.gpus));
        json_object_set_new(row, "island", json_text(largest.name));
    }
    json_array_append_new(listing->rows, row);
    return row;
}

static void
add_host(const struct capacity_rows *listing, struct offer *offer, const struct tenant *tenant)
{
    const GPtrArray alone = {(void **)&offer, 1};
    struct capacity own = sum(&alone, tenant);
    json_t *row = add_row(listing, "host", offer->host->name, &alone, tenant);

    if (own.stranded) {
        json_object_set_new(row, "detail", json_text(capacity_trouble(offer, tenant)));
    } else if (own.kept) {
        json_object_set_new(row, "detail", json_sprintf("kept free for VM %d", own.kept_for));
    }
}

static void
add_cluster(const struct capacity_rows *listing, const char *name, const GPtrArray *offers,
            const struct tenant *tenant)
{
    g_autoptr(GPtrArray) members = g_ptr_array_new();

    FOR_EACH (struct offer, offer, offers) {
        if (g_strcmp0(name, offer->host->cluster) == 0) {
            g_ptr_array_add(members, offer);
        }
    }
    add_row(listing, "cluster", name, members, tenant);
}

static bool
has_trays(const GPtrArray *offers)
{
    FOR_EACH (struct offer, offer, offers) {
        if (offer->is_tray) {
            return true;
        }
    }
    return false;
}

static json_t *
list_rows(const GPtrArray *offers, const GPtrArray *tenants, const struct tenant *only)
{
    const struct capacity_rows listing = {json_array(), sum(offers, only).sizes, has_trays(offers)};
    g_autoptr(GHashTable) clusters = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) islands = islands_list(offers);

    FOR_EACH (struct offer, offer, offers) {
        add_host(&listing, offer, only);
    }
    FOR_EACH (GPtrArray, trays, islands) {
        add_row(&listing, "island", ((const struct offer *)trays->pdata[0])->island_name, trays,
                only);
    }
    FOR_EACH (struct offer, offer, offers) {
        char *name = offer->host->cluster;

        if (name && g_hash_table_add(clusters, name)) {
            add_cluster(&listing, name, offers, only);
        }
    }
    FOR_EACH (struct tenant, tenant, tenants) {
        if (!only || only == tenant) {
            add_row(&listing, "tenant", tenant->name, offers, tenant);
        }
    }
    add_row(&listing, "all", NULL, offers, only);
    return listing.rows;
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
    if (json_object_get(json_array_get(rows, 0), "island")) {
        g_string_append(names, " largest_island island");
    }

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
    result->islands = capacity_try(offers, tenant, demands);
    FOR_EACH_VALUE (struct demand, demand, demands) {
        result->fits &= demand->placed == demand->vms;
        json_array_append_new(rows,
                              json_pack("{s:i, s:i, s:i, s:i}", "vms", demand->vms, "gpus",
                                        demand->gpus, "nics", demand->nics, "fit", demand->placed));
    }
    job_report_table(&result->report, rows, (const char *[]){"vms", "gpus", "nics", "fit", NULL});
    result->report.json = json_pack("{s:b, s:O}", "fits", result->fits, "job", rows);
    if (has_trays(offers)) {
        json_object_set_new(result->report.json, "islands", json_integer(result->islands));
    }
    return result->fits ? STATUS_OK : STATUS_FAILED;
}

static GPtrArray *
gpu_offers(const GPtrArray *hosts, struct site *site)
{
    GPtrArray *offers = g_ptr_array_new_with_free_func(offer_free);

    FOR_EACH (struct host, host, hosts) {
        g_autoptr(offer_t) offer = site_offer(site, host, -1);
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
