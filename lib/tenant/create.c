#include "tenant/create.h"

#include "audit/audit.h"
#include "one/objects.h"
#include "one/tenants.h"
#include "tenant/numbers.h"
#include "util/text.h"

/* The options that belong to some network.  A text is NULL if it was not given. */
struct given_options {
    struct {
        const char *name;
        const char *flag;
        const char *text;
    } list[6];
};

static struct given_options
options_of(const struct tenant_request *request)
{
    return (struct given_options){
        {{"membership", "--membership", request->membership},
         {"mtu", "--mtu", request->mtu},
         {"rate", "--rate", request->rate},
         {"service-level", "--service-level", request->service_level},
         {"ipoib", "--ipoib", request->ipoib},
         {"multicast-groups", "--multicast-groups", request->multicast_groups}}};
}

static bool
read_settings(struct one *one, const struct tenant_request *request, struct tenant *tenant,
              GError **error)
{
    struct given_options given = options_of(request);

    for (size_t i = 0; i < G_N_ELEMENTS(given.list); i++) {
        if (!tenant_set_option(tenant, given.list[i].name, given.list[i].text, error)) {
            return false;
        }
    }
    if (request->max_gpus && !text_to_int(request->max_gpus, -1, G_MAXINT, &tenant->max_gpus)) {
        return fail(error, ERROR_USAGE, "'%s' is not a number of GPUs; give -1 for no limit",
                    request->max_gpus);
    }
    if (request->description) {
        g_free(tenant->description);
        tenant->description = *request->description ? text_one_line(request->description) : NULL;
    }
    if (request->max_gpus) {
        tenant->limits_gpus = tenant->max_gpus >= 0;
    }
    tenant->max_gpus = MAX(tenant->max_gpus, 0);
    if (!request->owner) {
        return true;
    }
    tenant->uid = tenant->gid = -1;
    if (request->owner_is_group) {
        return one_find(one, ONE_GROUP, request->owner, &tenant->gid, error);
    }
    return one_find(one, ONE_USER, request->owner, &tenant->uid, error);
}

static bool
check_network_options(const struct tenant_request *request, const struct tenant *tenant,
                      GError **error)
{
    struct given_options given = options_of(request);

    for (size_t i = 0; i < G_N_ELEMENTS(given.list); i++) {
        if (!tenant_check_takes_option(tenant, given.list[i].name, given.list[i].text, error)) {
            return false;
        }
    }
    return true;
}

static bool
read_vnet(struct one *one, const char *name, struct tenant *tenant, GError **error)
{
    if (!one_find(one, ONE_VNET, name, &tenant->vnet_id, error)) {
        return false;
    }

    g_autoptr(vnet_t) vnet = one_read_vnet(one, tenant->vnet_id, error);

    if (!vnet) {
        return false;
    }
    if (vnet->vni) {
        int vni = 0;

        if (!vnet_vni(vnet, &vni, error)) {
            return false;
        }
        tenant->vnet_origin = VNET_FOUND;
        tenant_set_selector(tenant, vni);
        return true;
    }
    tenant->vnet_origin = VNET_MARKED;
    if (vnet->uid != ONEADMIN_UID && tenant->uid >= 0 && vnet->uid != tenant->uid) {
        return fail(
            error, ERROR_FAILED,
            "vNet %d has no SPX_VNI, and is another user's; choose another, or leave --vnet out",
            vnet->id);
    }
    return true;
}

/* With a VNI that is given and no other plane, no device is concerned and no lock needed. */
static bool
only_record(const struct sync *sync, struct tenant *tenant, bool *created, GError **error)
{
    g_autofree char *owner = owner_text(tenant->uid, tenant->gid);
    g_autofree char *grant = g_strdup_printf("VNI %d for %s", tenant_selector(tenant), owner);

    if (!tenant_store(sync->one, tenant, created, error)) {
        return false;
    }
    if (*created) {
        audit_record(
            sync->settings, sync->actor, "tenant", "done",
            &(struct finding){.host_id = -1, .vm_id = -1, .tenant = tenant->name, .wanted = grant});
    }
    return true;
}

/* The first option that was given and that the existing tenant does not meet, or NULL. */
static const char *
find_unmet_option(const struct tenant *existing, const struct tenant *wanted,
                  const struct tenant_request *request, unsigned planes)
{
    struct given_options given = options_of(request);

    if (request->planes && tenant_networks(existing) != (planes | tenant_networks(wanted))) {
        return "--planes";
    }
    for (size_t i = 0; i < G_N_ELEMENTS(given.list); i++) {
        if (!tenants_agree_on_option(existing, wanted, given.list[i].name, given.list[i].text)) {
            return given.list[i].flag;
        }
    }
    if (request->description && g_strcmp0(existing->description, wanted->description) != 0) {
        return "--description";
    }
    if (request->max_gpus &&
        (existing->limits_gpus != wanted->limits_gpus || existing->max_gpus != wanted->max_gpus)) {
        return "--max-gpus";
    }
    return NULL;
}

/* A request that is repeated gets a copy of the tenant. */
static struct tenant *
accept_existing(const struct tenant *existing, const struct tenant *wanted,
                const struct tenant_request *request, unsigned planes, GError **error)
{
    const char *unmet = find_unmet_option(existing, wanted, request, planes);

    if (existing->uid != wanted->uid || existing->gid != wanted->gid ||
        (tenant_selector(wanted) && tenant_selector(existing) != tenant_selector(wanted))) {
        error_set(error, ERROR_FAILED,
                  "tenant %s exists with another owner or VNI (%d); choose another name",
                  existing->name, tenant_selector(existing));
    } else if (request->vnet && existing->vnet_id != wanted->vnet_id) {
        error_set(error, ERROR_FAILED,
                  "tenant %s exists with another vNet; leave --vnet out, or choose another name",
                  existing->name);
    } else if (existing->state > TENANT_SUSPENDED) {
        error_set(error, ERROR_FAILED, "tenant %s is still %s; run 'onefabric sync' first",
                  existing->name, tenant_state_names[existing->state]);
    } else if (unmet) {
        error_set(
            error, ERROR_FAILED,
            "tenant %s exists with another %s, and was not changed; use 'onefabric tenant update'",
            existing->name, unmet);
    } else if (check_network_options(request, existing, error)) {
        return tenant_copy(existing);
    }
    return NULL;
}

struct tenant *
tenant_create(const struct sync *sync, const struct tenant_request *request, bool *created,
              GError **error)
{
    const struct settings *settings = sync->settings;
    struct tenant_request full = *request;
    g_autoptr(tenant_t) tenant = tenant_copy(
        &(struct tenant){.name = (char *)request->name, .vnet_id = -1, .vnet_origin = VNET_MADE});
    unsigned planes = 0;

    if (!full.owner) {
        full.owner = full.name;
    }
    *created = false;
    if ((request->planes && !numbers_parse_planes(request->planes, &planes, error)) ||
        !read_settings(sync->one, &full, tenant, error) ||
        (request->vnet && !read_vnet(sync->one, request->vnet, tenant, error))) {
        return NULL;
    }
    if (tenant_selector(tenant) &&
        (planes ? planes : numbers_site_planes(settings, NULL)) == numbers_default_planes()) {
        if (!check_network_options(request, tenant, error) ||
            !only_record(sync, tenant, created, error)) {
            return NULL;
        }
        if (*created) {
            return g_steal_pointer(&tenant);
        }

        g_autoptr(GPtrArray) tenants = one_read_tenants(sync->one, error);

        if (!tenants) {
            return NULL;
        }

        const struct tenant *stored = tenancy_find(tenants, tenant->name, error);

        if (!stored) {
            return NULL;
        }
        return accept_existing(stored, tenant, request, planes, error);
    }

    g_autoptr(tenancy_t) tenancy = tenancy_open(sync, error);

    if (!tenancy) {
        return NULL;
    }

    const struct tenant *existing = tenants_find_name(tenancy->tenants, tenant->name);

    if (existing) {
        return accept_existing(existing, tenant, request, planes, error);
    }
    if (!planes) {
        planes = numbers_site_planes(settings, tenancy->hosts);
    }
    tenant->state = TENANT_CREATING;
    if (!numbers_allocate(settings, sync->one, tenancy->hosts, tenant, planes, error) ||
        !check_network_options(request, tenant, error) ||
        !tenancy_change(tenancy, NULL, tenant, NULL, error)) {
        return NULL;
    }
    *created = true;
    return g_steal_pointer(&tenant);
}

bool
tenant_revise(const struct tenancy *tenancy, struct tenant *tenant,
              const struct tenant_request *request, GError **error)
{
    unsigned present = tenant_networks(tenant);
    unsigned planes = present;

    if (request->planes && !numbers_parse_planes(request->planes, &planes, error)) {
        return false;
    }
    if (present & ~planes) {
        return fail(
            error, ERROR_FAILED,
            "tenant %s cannot leave a plane; list all that it is on, or delete it and create it anew",
            tenant->name);
    }
    return read_settings(tenancy->sync.one, request, tenant, error) &&
           numbers_allocate(tenancy->sync.settings, tenancy->sync.one, tenancy->hosts, tenant,
                            planes & ~present, error) &&
           check_network_options(request, tenant, error);
}
