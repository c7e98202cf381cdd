#include "metrics.h"

#include "health.h"
#include "last_round.h"
#include "overview.h"
#include "sync/refusal_counts.h"
#include "util/text.h"

#define SECONDS_PER_HOUR 3600
#define CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

static void
begin_metric(GString *text, const char *name, const char *help)
{
    g_string_append_printf(text, "# HELP onefabric_%s %s\n# TYPE onefabric_%s %s\n", name, help,
                           name, g_str_has_suffix(name, "_total") ? "counter" : "gauge");
}

/* The labels are pairs of a name and a value, ending with NULL. */
static void
add_sample(GString *text, const char *name, const char *const *labels, double value)
{
    g_string_append_printf(text, "onefabric_%s", name);
    for (const char *const *label = labels; label && *label; label += 2) {
        g_autofree char *line = text_one_line(label[1]);
        g_autoptr(GString) quoted = g_string_new(line);

        g_string_replace(quoted, "\\", "\\\\", 0);
        g_string_replace(quoted, "\"", "\\\"", 0);
        g_string_append_printf(text, "%c%s=\"%s\"", label == labels ? '{' : ',', label[0],
                               quoted->str);
    }
    if (labels) {
        g_string_append_c(text, '}');
    }

    char number[G_ASCII_DTOSTR_BUF_SIZE];

    g_string_append_printf(text, " %s\n", g_ascii_formatd(number, sizeof number, "%.15g", value));
}

static void
add_verdicts(GString *text, const char *name, const char *help, const json_t *counts)
{
    begin_metric(text, name, help);
    for (const char *const *verdict = health_verdicts; *verdict; verdict++) {
        add_sample(text, name, (const char *[]){"verdict", *verdict, NULL},
                   json_int_at(counts, *verdict, 0));
    }
}

static void
add_pools(GString *text, const char *name, const char *help, const json_t *pools,
          const char *member)
{
    begin_metric(text, name, help);
    for (size_t i = 0; i < json_array_size(pools); i++) {
        add_sample(text, name,
                   (const char *[]){"pool", json_text_at(json_array_get(pools, i), "name"), NULL},
                   json_int_at(json_array_get(pools, i), member, 0));
    }
}

static void
add_verify(GString *text, const json_t *round, const json_t *health)
{
    begin_metric(text, "verify_timestamp_seconds", "When the last verify ended.");
    add_sample(text, "verify_timestamp_seconds", NULL,
               json_number_value(json_at(round, "seconds")));
    begin_metric(text, "isolation_proved", "Whether it found nothing wrong and nothing unknown.");
    add_sample(text, "isolation_proved", NULL, g_str_equal(json_text_at(round, "status"), "ok"));
    begin_metric(text, "hosts_not_covered", "The hosts that it did not look at in full.");
    add_sample(text, "hosts_not_covered", NULL,
               (double)json_array_size(json_at(round, "not_covered")));
    add_verdicts(text, "findings", "What it found.", json_at(health, "isolation/findings"));
    add_verdicts(text, "repairs_total", "What the background sync has put right.",
                 json_at(round, "repairs"));
}

static void
add_components(GString *text, const json_t *health)
{
    size_t index = 0;
    json_t *item = NULL;

    begin_metric(text, "component_up",
                 "Whether a leaf, a fabric, a host, a pool, oned or the sync is well.");
    json_array_foreach (json_at(health, "components"), index, item) {
        if (!text_matches("tenant|vm", json_text_at(item, "kind"))) {
            add_sample(text, "component_up",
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

    begin_metric(text, "fabric_manager_up",
                 "Whether a host's Fabric Manager answers, over a live fabric.");
    json_array_foreach (json_at(overview, "hosts"), index, item) {
        const char *state = json_text_at(item, "fabric_manager");

        if (state && !g_str_equal(state, "none")) {
            add_sample(text, "fabric_manager_up",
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

    begin_metric(text, "host_enforcing",
                 "Whether a host was in the mode enforce when last probed.");
    json_array_foreach (json_at(overview, "hosts"), index, item) {
        add_sample(text, "host_enforcing",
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

    begin_metric(text, "refusals_total", "The refused boots that this front-end has recorded.");
    for (enum refusal_cause cause = CAUSE_NONE + 1; cause < N_CAUSES; cause++) {
        const char *name = cause_words(cause)->name;

        add_sample(text, "refusals_total", (const char *[]){"cause", name, NULL},
                   json_number_value(json_at(counts, name)));
    }
    if (json_is_array(refused)) {
        begin_metric(text, "refused_vms", "The VMs that hold devices after a failed boot.");
        add_sample(text, "refused_vms", NULL, (double)json_array_size(refused));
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
    begin_metric(text, "month_gpu_seconds", "The GPU time of this month so far.");
    add_sample(text, "month_gpu_seconds", NULL, seconds_at(usage, "gpu_hours"));
    begin_metric(text, "month_port_seconds", "The port time of this month so far.");
    add_sample(text, "month_port_seconds", NULL, seconds_at(usage, "port_hours"));
    begin_metric(text, "month_usage_complete", "Whether nothing casts doubt on those.");
    add_sample(text, "month_usage_complete", NULL, json_is_true(json_at(usage, "complete")));
}

static void
add_tenants_usage(GString *text, const char *name, const char *help, const json_t *rows,
                  const char *member)
{
    size_t index = 0;
    json_t *row = NULL;

    begin_metric(text, name, help);
    json_array_foreach (rows, index, row) {
        g_autofree char *id = g_strdup_printf("%d", json_int_at(row, "tenant_id", -1));

        if (json_text_at(row, "tenant")) {
            add_sample(text, name,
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
    call->content_type = CONTENT_TYPE;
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

    begin_metric(text, "leader", "Whether this daemon is the one that acts.");
    add_sample(text, "leader", NULL, json_is_true(json_at(round, "leader")));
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
    call->content_type = CONTENT_TYPE;
    return json_string(text->str);
}
