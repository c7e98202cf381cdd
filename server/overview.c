#include "overview.h"

#include "access.h"
#include "cache.h"
#include "host_view.h"
#include "jobs/refused.h"
#include "tenant/numbers.h"
#include "tenant_detail.h"
#include "util/each.h"

/* Counted by g_atomic_rc_box. */
struct overview {
    struct cloud_state state;
    json_t *json;
};
typedef struct overview overview_t;

static void
overview_clear(void *pointer)
{
    struct overview *overview = pointer;

    cloud_state_clear(&overview->state);
    json_decref(overview->json);
}

static void
overview_release(void *overview)
{
    g_atomic_rc_box_release_full(overview, overview_clear);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(overview_t, overview_release)

static json_t *
describe(const struct cloud_state *state)
{
    json_t *hosts = json_array();
    json_t *tenants = json_array();

    FOR_EACH (struct host, host, state->hosts) {
        if (host->devices->len || host->wires->len || host->unreadable) {
            json_array_append_new(hosts, host_view(state, host));
        }
    }
    FOR_EACH (struct tenant, tenant, state->tenants) {
        json_array_append_new(tenants, tenant_to_json(tenant));
    }
    return json_pack("{s:o, s:o, s:o}", "hosts", hosts, "tenants", tenants, "pools",
                     numbers_pools(state->settings, state->hosts, state->tenants,
                                   json_at(state->round, "fabrics")));
}

/* The rest is worth showing without them, so a failure is a text in their place. */
static void
add_refused(const struct server *server, struct overview *overview)
{
    const struct cloud_state *state = &overview->state;
    g_autoptr(GError) error = NULL;
    json_t *rows = refused_list(state->settings, server->one, state->hosts, state->vm_list, &error);

    json_object_set_new(overview->json, "refused", rows ? rows : json_text(error->message));
}

static void *
read_now(const void *server, GError **error)
{
    g_autoptr(overview_t) overview = g_atomic_rc_box_new0(struct overview);

    if (!cloud_state_read(server, &overview->state, error)) {
        return NULL;
    }
    overview->json = describe(&overview->state);
    add_refused(server, overview);
    return g_steal_pointer(&overview);
}

static struct overview *
read_shared(const struct server *server, GError **error)
{
    static const struct cached_type type = {g_atomic_rc_box_acquire, overview_release};

    return cache_get_object(server->cache, "overview", &type, read_now, server, error);
}

json_t *
overview_get(const struct server *server, GError **error)
{
    g_autoptr(overview_t) overview = read_shared(server, error);

    if (!overview) {
        return NULL;
    }
    return json_incref(overview->json);
}

const json_t *
overview_tenant(const struct call *call, const json_t *overview, const char *name, GError **error)
{
    const json_t *tenant = find_by(json_at(overview, "tenants"), "name", name);

    if (!tenant || !access_may_see(&call->who, tenant)) {
        error_set(error, ERROR_NOT_FOUND, "there is no tenant '%s'", name);
        return NULL;
    }
    return tenant;
}

json_t *
overview_tenant_detail(const struct call *call, const char *name, GError **error)
{
    g_autoptr(overview_t) overview = read_shared(call->server, error);

    if (!overview || !overview_tenant(call, overview->json, name, error)) {
        return NULL;
    }
    return tenant_detail(&overview->state, tenants_find_name(overview->state.tenants, name));
}
