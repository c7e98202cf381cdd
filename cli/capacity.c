/* onefabric capacity */
#include "placement/capacity.h"
#include "command.h"
#include "placement/site.h"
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
    return json_pack("{s:s, s:o, s:i, s:i, s:o, s:i, s:i, s:i, s:i, s:n}", "scope", scope, "name",
                     json_text(name), "gpus", capacity->gpus, "free", capacity->free, "fits", fits,
                     "nics", capacity->nics, "assigned", capacity->assigned, "stranded",
                     capacity->stranded, "stranded_nics", capacity->stranded_nics, "detail");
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

        json_object_set_new(row, "detail",
                            json_text(own.stranded ? capacity_trouble(offer) : NULL));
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

/* The table has a column for each size. */
static void
print_capacity(const struct context *context, json_t *rows)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    const char *size = NULL;
    json_t *count = NULL;
    json_t *row = NULL;
    size_t index = 0;

    json_array_foreach (context->options.json ? NULL : rows, index, row) {
        json_object_foreach (json_at(row, "fits"), size, count) {
            g_autofree char *column = g_strconcat("x", size, NULL);

            json_object_set(row, column, count);
            if (!index) {
                g_strv_builder_add(builder, column);
            }
        }
    }

    g_auto(GStrv) sizes = g_strv_builder_end(builder);
    g_autofree char *middle = g_strjoinv(" ", sizes);
    g_autofree char *all = g_strdup_printf(
        "scope name gpus free %s nics assigned stranded stranded_nics detail", middle);
    g_auto(GStrv) names = text_split_list(all);

    print_rows(context, "capacity", rows, (const char *const *)names);
}

static enum exit_status
try_job(const struct context *context, const GPtrArray *offers, const struct tenant *tenant,
        GArray *job)
{
    g_autoptr(json_t) rows = json_array();
    bool fits = true;

    capacity_try(offers, tenant, job);
    FOR_EACH_VALUE (struct demand, demand, job) {
        fits &= demand->placed == demand->vms;
        json_array_append_new(rows,
                              json_pack("{s:i, s:i, s:i, s:i}", "vms", demand->vms, "gpus",
                                        demand->gpus, "nics", demand->nics, "fit", demand->placed));
    }
    if (context->options.json) {
        print_json(json_pack("{s:b, s:O}", "fits", fits, "job", rows));
    } else {
        print_rows(context, "job", rows, (const char *[]){"vms", "gpus", "nics", "fit", NULL});
        print_summary(context, fits ? "The job fits." : "The job does not fit.");
    }
    return fits ? STATUS_OK : STATUS_FAILED;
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

enum exit_status
command_capacity(const struct context *context, GError **error)
{
    const struct options *options = &context->options;
    const struct placer placer = {context->settings, context->one, context->actor};
    g_autoptr(GArray) job = options->fit ? capacity_parse_job(options->fit, error) : NULL;
    g_autoptr(GPtrArray) hosts = job || !options->fit ? select_hypervisors(context, error) : NULL;
    g_autoptr(site_t) site = hosts ? site_read(&placer, error) : NULL;
    const struct tenant *tenant =
        site && options->tenant ? tenants_find_name(site->tenants, options->tenant) : NULL;

    if (!site ||
        (options->tenant && !tenant &&
         !fail(error, ERROR_USAGE, "there is no tenant '%.80s'; see 'onefabric tenant list'",
               options->tenant))) {
        return STATUS_FAILED;
    }
    site_try_fabrics(site, hosts);

    g_autoptr(GPtrArray) offers = gpu_offers(hosts, site);

    if (job) {
        return try_job(context, offers, tenant, job);
    }

    g_autoptr(json_t) rows = list_rows(offers, site->tenants, tenant);

    print_capacity(context, rows);
    return STATUS_OK;
}
