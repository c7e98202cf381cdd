#include "health.h"

#include "access.h"
#include "picture.h"
#include "util/text.h"
#include "watch.h"

#define POOL_WARNING_PERCENT 90

static const char *const verdicts[] = {"leak",    "refused", "missing",     "down", "drift",
                                       "unknown", "foreign", "maintenance", NULL};

json_t *
health_live(struct call *call G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    return json_pack("{s:s}", "status", "ok");
}

/* Anyone may ask, so the cause is not told. */
json_t *
health_ready(struct call *call, GError **error)
{
    g_autoptr(json_t) users = access_users(call->server, NULL);

    return users ? health_live(call, error)
                 : refuse(call, 503, error, "OpenNebula does not answer");
}

static void
add_component(json_t *components, const char *kind, const char *name, const char *status,
              const char *detail)
{
    json_array_append_new(components, json_pack("{s:s, s:s, s:s, s:s?}", "kind", kind, "name", name,
                                                "status", status, "detail", detail));
}

static void
add_fabrics(json_t *components, const json_t *round)
{
    const char *address = NULL;
    size_t index = 0;
    json_t *item = NULL;

    if (json_is_true(json_at(round, "leader")) || json_text_at(round, "sync_error")) {
        add_component(components, "sync", "background",
                      json_text_at(round, "sync_error") ? "degraded" : "ok",
                      json_text_at(round, "sync_error"));
    }
    json_object_foreach (json_at(round, "leaves"), address, item) {
        add_component(
            components, "leaf", address, json_is_true(item) ? "ok" : "degraded",
            json_is_true(item)
                ? NULL
                : "it does not let us in, so no VM can start on its ports; run 'onefabric setup --check'");
    }
    json_array_foreach (json_at(round, "fabrics"), index, item) {
        add_component(components, "fabric", json_text_at(item, "name"),
                      json_text_at(item, "status"), json_text_at(item, "detail"));
    }
}

static void
add_hosts_and_pools(json_t *components, const json_t *picture)
{
    size_t index = 0;
    json_t *item = NULL;

    json_array_foreach (json_at(picture, "hosts"), index, item) {
        const char *status = json_text_at(item, "status");

        if (!json_is_true(json_at(item, "bare_metal"))) {
            add_component(components, "host", json_text_at(item, "name"),
                          text_matches("ok|fault", status) ? status : "degraded",
                          json_text_at(item, "detail"));
        }
    }
    json_array_foreach (json_at(picture, "pools"), index, item) {
        bool low = 100LL * json_int_at(item, "used", 0) >=
                   (long long)POOL_WARNING_PERCENT * json_int_at(item, "size", 0);

        add_component(components, "pool", json_text_at(item, "name"), low ? "degraded" : "ok",
                      low ? "it is running out; widen it in onefabric.conf" : NULL);
    }
    json_array_foreach (json_at(picture, "tenants"), index, item) {
        if (json_is_true(json_at(item, "degraded"))) {
            add_component(components, "tenant", json_text_at(item, "name"), "degraded",
                          "a change is under way, or waits for a fabric");
        }
    }
}

static json_t *
count_findings(const json_t *round)
{
    json_t *counts = json_object();
    size_t index = 0;
    json_t *finding = NULL;

    for (const char *const *verdict = verdicts; *verdict; verdict++) {
        json_object_set_new(counts, *verdict, json_integer(0));
    }
    json_array_foreach (json_at(round, "findings"), index, finding) {
        json_t *count = json_object_get(counts, json_text_at(finding, "verdict"));

        json_integer_set(count, json_integer_value(count) + 1);
    }
    return counts;
}

static json_t *
assess(const json_t *round, const json_t *picture, const GError *no_picture)
{
    json_t *components = json_array();
    json_t *counts = count_findings(round);
    const char *found = json_text_at(round, "status");
    /* A follower's daemon is well without knowing the fabrics. */
    bool degraded = g_str_equal(found, "unknown") && json_is_true(json_at(round, "leader"));
    bool fault = g_str_equal(found, "fault");

    add_component(components, "oned", "oned", picture ? "ok" : "fault",
                  picture ? NULL : no_picture->message);
    add_fabrics(components, round);
    add_hosts_and_pools(components, picture);
    for (size_t i = 0; i < json_array_size(components); i++) {
        fault |= g_str_equal(json_text_at(json_array_get(components, i), "status"), "fault");
        degraded |= !g_str_equal(json_text_at(json_array_get(components, i), "status"), "ok");
    }
    return json_pack("{s:s, s:O, s:{s:s, s:O, s:O, s:o, s:O}, s:o, s:o}", "status",
                     fault      ? "fault"
                     : degraded ? "degraded"
                                : "ok",
                     "leader", json_at(round, "leader"), "isolation", "status",
                     json_int_at(counts, "leak", 0) ? "not isolated"
                     : g_str_equal(found, "ok")     ? "isolated"
                                                    : "not proved",
                     "time", json_at(round, "time"), "detail", json_at(round, "detail"), "findings",
                     counts, "not_covered", json_at(round, "not_covered"), "components", components,
                     "pools", picture ? json_incref(json_at(picture, "pools")) : json_array());
}

json_t *
health_report(struct call *call, GError **error G_GNUC_UNUSED)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(json_t) round = watch_latest(call->server);
    g_autoptr(json_t) picture = picture_get(call->server, &cause);

    return assess(round, picture, cause);
}

static void
begin_metric(GString *text, const char *name, const char *help)
{
    g_string_append_printf(text, "# HELP onefabric_%s %s\n# TYPE onefabric_%s %s\n", name, help,
                           name, g_str_has_suffix(name, "_total") ? "counter" : "gauge");
}

/* The labels are pairs of a name and a value, ending with NULL. */
static void
add_sample(GString *text, const char *name, const char *const *labels, json_int_t value)
{
    g_string_append_printf(text, "onefabric_%s", name);
    for (const char *const *label = labels; label && *label; label += 2) {
        g_autofree char *line = text_one_line(label[1]);
        g_autoptr(GString) quoted = g_string_new(line);

        g_string_replace(quoted, "\\", "\\\\", 0);
        g_string_replace(quoted, "\"", "\\\"", 0);
        g_string_append_printf(text, "%c%s=\"%s\"%s", label == labels ? '{' : ',', label[0],
                               quoted->str, label[2] ? "" : "}");
    }
    g_string_append_printf(text, " %" JSON_INTEGER_FORMAT "\n", value);
}

static void
add_verdicts(GString *text, const char *name, const char *help, const json_t *counts)
{
    begin_metric(text, name, help);
    for (const char *const *verdict = verdicts; *verdict; verdict++) {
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

json_t *
health_metrics(struct call *call, GError **error G_GNUC_UNUSED)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(json_t) round = watch_latest(call->server);
    g_autoptr(json_t) picture = picture_get(call->server, &cause);
    g_autoptr(json_t) health = assess(round, picture, cause);
    g_autoptr(GString) text = g_string_new(NULL);
    size_t index = 0;
    json_t *item = NULL;

    begin_metric(text, "leader", "Whether this daemon is the one that acts.");
    add_sample(text, "leader", NULL, json_is_true(json_at(round, "leader")));
    if (json_text_at(round, "time")) {
        begin_metric(text, "verify_timestamp_seconds", "When the last verify ended.");
        add_sample(text, "verify_timestamp_seconds", NULL,
                   json_integer_value(json_at(round, "seconds")));
        begin_metric(text, "isolation_proved",
                     "Whether it found nothing wrong and nothing unknown.");
        add_sample(text, "isolation_proved", NULL,
                   g_str_equal(json_text_at(round, "status"), "ok"));
        begin_metric(text, "hosts_not_covered", "The hosts that it did not look at in full.");
        add_sample(text, "hosts_not_covered", NULL,
                   (json_int_t)json_array_size(json_at(round, "not_covered")));
        add_verdicts(text, "findings", "What it found.", json_at(health, "isolation/findings"));
        add_verdicts(text, "repairs_total", "What the background sync has put right.",
                     json_at(round, "repairs"));
    }
    begin_metric(text, "component_up",
                 "Whether a leaf, a fabric, a host, a pool, oned or the sync is well.");
    json_array_foreach (json_at(health, "components"), index, item) {
        if (!g_str_equal(json_text_at(item, "kind"), "tenant")) {
            add_sample(text, "component_up",
                       (const char *[]){"kind", json_text_at(item, "kind"), "name",
                                        json_text_at(item, "name"), NULL},
                       g_str_equal(json_text_at(item, "status"), "ok"));
        }
    }
    begin_metric(text, "fabric_manager_up",
                 "Whether a host's Fabric Manager answers, over a live fabric.");
    json_array_foreach (json_at(picture, "hosts"), index, item) {
        const char *state = json_text_at(item, "fabric_manager");

        if (state && !g_str_equal(state, "none")) {
            add_sample(text, "fabric_manager_up",
                       (const char *[]){"host", json_text_at(item, "name"), NULL},
                       text_matches("ready|unmapped", state));
        }
    }
    add_pools(text, "pool_size", "The numbers in a pool.", json_at(health, "pools"), "size");
    add_pools(text, "pool_used", "Those that are taken.", json_at(health, "pools"), "used");
    call->content_type = "text/plain; version=0.0.4; charset=utf-8";
    return json_string(text->str);
}
