#include "metrics.h"

#include "health.h"
#include "last_round.h"
#include "link_metrics.h"
#include "metric_text.h"
#include "model/uncleaned.h"
#include "overview.h"
#include "sync/refusal_counts.h"
#include "util/text.h"

#define SECONDS_PER_HOUR 3600

static void
add_verdicts(GString *text, const char *name, const char *help, const json_t *counts)
{
    metric_begin(text, name, help);
    for (const char *const *verdict = health_verdicts; *verdict; verdict++) {
        metric_add(text, name, (const char *[]){"verdict", *verdict, NULL},
                   json_int_at(counts, *verdict, 0));
    }
}

static void
add_pools(GString *text, const char *name, const char *help, const json_t *pools,
          const char *member)
{
    metric_begin(text, name, help);
    for (size_t i = 0; i < json_array_size(pools); i++) {
        metric_add(text, name,
                   (const char *[]){"pool", json_text_at(json_array_get(pools, i), "name"), NULL},
                   json_int_at(json_array_get(pools, i), member, 0));
    }
}

static void
add_held_back(GString *text, const json_t *findings)
{
    int count = 0;

    for (size_t i = 0; i < json_array_size(findings); i++) {
        count +=
            g_strcmp0(json_text_at(json_array_get(findings, i), "found"), FOUND_HELD_BACK) == 0;
    }
    metric_begin(text, "devices_held_back", "The devices on which clean_command has failed.");
    metric_add(text, "devices_held_back", NULL, count);
}

static void
add_verify(GString *text, const json_t *round, const json_t *health)
{
    metric_begin(text, "verify_timestamp_seconds", "When the last verify ended.");
    metric_add(text, "verify_timestamp_seconds", NULL,
               json_number_value(json_at(round, "seconds")));
    metric_begin(text, "isolation_proved", "Whether it found nothing wrong and nothing unknown.");
    metric_add(text, "isolation_proved", NULL, g_str_equal(json_text_at(round, "status"), "ok"));
    metric_begin(text, "hosts_not_covered", "The hosts that it did not look at in full.");
    metric_add(text, "hosts_not_covered", NULL,
               (double)json_array_size(json_at(round, "not_covered")));
    add_verdicts(text, "findings", "What it found.", json_at(health, "isolation/findings"));
    add_held_back(text, json_at(round, "findings"));
    add_verdicts(text, "repairs_total", "What the background sync has put right.",
                 json_at(round, "repairs"));
}

static void
add_components(GString *text, const json_t *health)
{
    size_t index = 0;
    json_t *item = NULL;

    metric_begin(text, "component_up",
                 "Whether a leaf, a fabric, a host, a pool, oned or the sync is well.");
    json_array_foreach (json_at(health, "components"), index, item) {
        if (!text_matches("tenant|vm", json_text_at(item, "kind"))) {
            metric_add(text, "component_up",
                       (const char *[]){"kind", json_text_at(item, "kind"), "name",
                                        json_text_at(item, "name"), NULL},
                       g_str_equal(json_text_at(item, "status"), "ok"));
        }
    }
}

static void
add_fabric_managers(GString *text, const json_t *overview)
{
    size_t index = 0;
    json_t *item = NULL;

    metric_begin(text, "fabric_manager_up",
                 "Whether a host's Fabric Manager answers, over a live fabric.");
    json_array_foreach (json_at(overview, "hosts"), index, item) {
        const char *state = json_text_at(item, "fabric_manager");

        if (state && !g_str_equal(state, "none")) {
            metric_add(text, "fabric_manager_up",
                       (const char *[]){"host", json_text_at(item, "name"), NULL},
                       text_matches("ready|unmapped", state));
        }
    }
}

static void
add_modes(GString *text, const json_t *overview)
{
    size_t index = 0;
    json_t *item = NULL;

    metric_begin(text, "host_enforcing",
                 "Whether a host was in the mode enforce when last probed.");
    json_array_foreach (json_at(overview, "hosts"), index, item) {
        metric_add(text, "host_enforcing",
                   (const char *[]){"host", json_text_at(item, "name"), NULL},
                   g_strcmp0(json_text_at(item, "mode"), "enforce") == 0);
    }
}

/* Each cause is there from the start, or increase() would miss its first refusal. */
static void
add_refusals(GString *text, const json_t *overview)
{
    g_autoptr(json_t) counts = refusal_counts_read();
    const json_t *refused = json_at(overview, "refused");

    metric_begin(text, "refusals_total", "The refused boots that this front-end has recorded.");
    for (enum refusal_cause cause = CAUSE_NONE + 1; cause < N_CAUSES; cause++) {
        const char *name = cause_words(cause)->name;

        metric_add(text, "refusals_total", (const char *[]){"cause", name, NULL},
                   json_number_value(json_at(counts, name)));
    }
    if (json_is_array(refused)) {
        metric_begin(text, "refused_vms", "The VMs that hold devices after a failed boot.");
        metric_add(text, "refused_vms", NULL, (double)json_array_size(refused));
    }
}

/* Prometheus counts in seconds. */
static double
seconds_at(const json_t *usage, const char *hours)
{
    return (double)(gint64)(json_number_value(json_at(usage, hours)) * SECONDS_PER_HOUR + 0.5);
}

static void
add_usage(GString *text, const json_t *usage)
{
    metric_begin(text, "month_gpu_seconds", "The GPU time of this month so far.");
    metric_add(text, "month_gpu_seconds", NULL, seconds_at(usage, "gpu_hours"));
    metric_begin(text, "month_port_seconds", "The port time of this month so far.");
    metric_add(text, "month_port_seconds", NULL, seconds_at(usage, "port_hours"));
    metric_begin(text, "month_usage_complete", "Whether nothing casts doubt on those.");
    metric_add(text, "month_usage_complete", NULL, json_is_true(json_at(usage, "complete")));
}

static void
add_tenants_usage(GString *text, const char *name, const char *help, const json_t *rows,
                  const char *member)
{
    size_t index = 0;
    json_t *row = NULL;

    metric_begin(text, name, help);
    json_array_foreach (rows, index, row) {
        g_autofree char *id = g_strdup_printf("%d", json_int_at(row, "tenant_id", -1));

        if (json_text_at(row, "tenant")) {
            metric_add(text, name,
                       (const char *[]){"tenant", json_text_at(row, "tenant"), "id", id, NULL},
                       seconds_at(row, member));
        }
    }
}

json_t *
metrics_of_tenants(struct call *call, GError **error G_GNUC_UNUSED)
{
    g_autoptr(json_t) round = last_round_get(call->server);
    g_autoptr(GString) text = g_string_new(NULL);

    add_tenants_usage(text, "tenant_month_gpu_seconds", "A tenant's GPU time of this month so far.",
                      json_at(round, "usage/usage"), "gpu_hours");
    add_tenants_usage(text, "tenant_month_port_seconds",
                      "A tenant's port time of this month so far.", json_at(round, "usage/usage"),
                      "port_hours");
    link_metrics_add_holders(text, call->server);
    call->content_type = METRICS_CONTENT_TYPE;
    return json_string(text->str);
}

json_t *
metrics_report(struct call *call, GError **error G_GNUC_UNUSED)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(json_t) round = last_round_get(call->server);
    g_autoptr(json_t) overview = overview_get(call->server, &cause);
    g_autoptr(json_t) health = health_assess(round, overview, cause);
    g_autoptr(GString) text = g_string_new(NULL);

    metric_begin(text, "leader", "Whether this daemon is the one that acts.");
    metric_add(text, "leader", NULL, json_is_true(json_at(round, "leader")));
    if (json_text_at(round, "time")) {
        add_verify(text, round, health);
    }
    if (json_is_object(json_at(round, "usage"))) {
        add_usage(text, json_at(round, "usage"));
    }
    add_components(text, health);
    add_fabric_managers(text, overview);
    add_modes(text, overview);
    add_refusals(text, overview);
    add_pools(text, "pool_size", "The numbers in a pool.", json_at(health, "pools"), "size");
    add_pools(text, "pool_used", "Those that are taken.", json_at(health, "pools"), "used");
    if (json_is_true(json_at(round, "leader"))) {
        link_metrics_add(text, call->server);
    }
    call->content_type = METRICS_CONTENT_TYPE;
    return json_string(text->str);
}
