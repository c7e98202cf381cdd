#include "health.h"

#include "last_round.h"
#include "overview.h"
#include "sessions.h"
#include "util/text.h"

#define POOL_WARNING_PERCENT 90

const char *const health_verdicts[] = {"leak",    "refused", "missing",     "down", "drift",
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
    g_autoptr(json_t) users = sessions_recent_users(call->server, NULL);

    if (!users) {
        return refuse(call, 503, error, "OpenNebula does not answer");
    }
    return health_live(call, error);
}

static json_t *
add_component(json_t *components, const char *kind, const char *name, const char *status,
              const char *detail)
{
    json_t *component = json_pack("{s:s, s:o, s:s, s:o}", "kind", kind, "name", json_text(name),
                                  "status", status, "detail", json_text(detail));

    json_array_append_new(components, component);
    return component;
}

static void
add_devices(json_t *components, const json_t *round, const char *kind)
{
    const char *name = NULL;
    json_t *device = NULL;

    json_object_foreach (json_object_get(json_at(round, "devices"), kind), name, device) {
        json_t *component = add_component(components, kind, name, json_text_at(device, "status"),
                                          json_text_at(device, "detail"));

        json_object_set_new(component, "age", last_round_age(device));
    }
}

static void
add_background(json_t *components, const json_t *round)
{
    const char *sync_error = json_text_at(round, "sync_error");

    if (sync_error) {
        add_component(components, "sync", "background", "degraded", sync_error);
    } else if (json_is_true(json_at(round, "leader"))) {
        add_component(components, "sync", "background", "ok", NULL);
    }
    add_devices(components, round, "leaf");
    add_devices(components, round, "fabric");
}

/* The overview may be a moment older than the round. */
static void
add_hosts(json_t *components, const json_t *hosts, const json_t *round)
{
    size_t index = 0;
    json_t *host = NULL;

    json_array_foreach (hosts, index, host) {
        const char *name = json_text_at(host, "name");
        const json_t *watched = last_round_device(round, "host", name);
        const json_t *worse =
            watched && g_str_equal(json_text_at(host, "status"), "ok") ? watched : host;
        const char *status = json_text_at(worse, "status");

        if (!json_is_true(json_at(host, "bare_metal"))) {
            json_t *component = add_component(
                components, "host", name, text_matches("ok|fault", status) ? status : "degraded",
                json_text_at(worse, "detail"));

            json_object_set_new(component, "age", last_round_age(watched));
        }
    }
}

static void
add_pools(json_t *components, const json_t *pools)
{
    size_t index = 0;
    json_t *pool = NULL;

    json_array_foreach (pools, index, pool) {
        const char *name = json_text_at(pool, "name");
        long long used = json_int_at(pool, "used", 0);
        long long size = json_int_at(pool, "size", 0);

        if (100 * used >= POOL_WARNING_PERCENT * size) {
            add_component(components, "pool", name, "degraded",
                          "it is running out; widen it in onefabric.conf");
        } else {
            add_component(components, "pool", name, "ok", NULL);
        }
    }
}

static void
add_tenants(json_t *components, const json_t *tenants)
{
    size_t index = 0;
    json_t *tenant = NULL;

    json_array_foreach (tenants, index, tenant) {
        if (json_is_true(json_at(tenant, "degraded"))) {
            add_component(components, "tenant", json_text_at(tenant, "name"), "degraded",
                          "a change is under way, or waits for a fabric");
        }
    }
}

static void
add_refused(json_t *components, const json_t *refused)
{
    size_t index = 0;
    json_t *row = NULL;

    if (json_is_string(refused)) {
        add_component(components, "vm", "refused", "degraded", json_string_value(refused));
    }
    json_array_foreach (refused, index, row) {
        g_autofree char *id = g_strdup_printf("%d", json_int_at(row, "vm", -1));
        g_autofree char *detail =
            g_strdup_printf("it holds devices on %s and does not run: %s; see 'onefabric why %s'",
                            json_text_at(row, "host"), json_text_at(row, "detail"), id);

        add_component(components, "vm", id, "degraded", detail);
    }
}

static json_t *
count_findings(const json_t *round)
{
    json_t *counts = json_object();
    size_t index = 0;
    json_t *finding = NULL;

    for (const char *const *verdict = health_verdicts; *verdict; verdict++) {
        json_object_set_new(counts, *verdict, json_integer(0));
    }
    json_array_foreach (json_at(round, "findings"), index, finding) {
        json_t *count = json_object_get(counts, json_text_at(finding, "verdict"));

        json_integer_set(count, json_integer_value(count) + 1);
    }
    return counts;
}

static json_t *
describe_isolation(const json_t *round)
{
    json_t *counts = count_findings(round);
    const char *status = "not proved";

    if (json_int_at(counts, "leak", 0)) {
        status = "not isolated";
    } else if (g_str_equal(json_text_at(round, "status"), "ok")) {
        status = "isolated";
    }
    return json_pack("{s:s, s:O, s:O, s:o, s:O}", "status", status, "time", json_at(round, "time"),
                     "detail", json_at(round, "detail"), "findings", counts, "not_covered",
                     json_at(round, "not_covered"));
}

static const char *
overall_status(const json_t *round, const json_t *components)
{
    const char *verified = json_text_at(round, "status");

    if (g_str_equal(verified, "fault") || find_by(components, "status", "fault")) {
        return "fault";
    }
    /* A follower's daemon is well without knowing the fabrics. */
    if (g_str_equal(verified, "unknown") && json_is_true(json_at(round, "leader"))) {
        return "degraded";
    }
    for (size_t i = 0; i < json_array_size(components); i++) {
        if (g_strcmp0(json_text_at(json_array_get(components, i), "status"), "ok") != 0) {
            return "degraded";
        }
    }
    return "ok";
}

json_t *
health_assess(const json_t *round, const json_t *overview, const GError *no_overview)
{
    json_t *components = json_array();
    json_t *pools = json_array();

    if (overview) {
        add_component(components, "oned", "oned", "ok", NULL);
        json_array_extend(pools, json_at(overview, "pools"));
    } else {
        add_component(components, "oned", "oned", "fault", no_overview->message);
    }
    add_background(components, round);
    add_hosts(components, json_at(overview, "hosts"), round);
    add_pools(components, pools);
    add_tenants(components, json_at(overview, "tenants"));
    add_refused(components, json_at(overview, "refused"));
    return json_pack("{s:s, s:O, s:o, s:o, s:o}", "status", overall_status(round, components),
                     "leader", json_at(round, "leader"), "isolation", describe_isolation(round),
                     "components", components, "pools", pools);
}

json_t *
health_report(struct call *call, GError **error G_GNUC_UNUSED)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(json_t) round = last_round_get(call->server);
    g_autoptr(json_t) overview = overview_get(call->server, &cause);

    return health_assess(round, overview, cause);
}
