#include "tenant/tenancy.h"

#include <unistd.h>

#include "one/objects.h"
#include "one/raft.h"
#include "one/tenants.h"
#include "util/file.h"
#include "util/location.h"

struct tenancy *
tenancy_open(const struct sync *sync, GError **error)
{
    g_autofree char *path = location_expand(FRONTEND_STATE_DIR "/tenants.lock");
    g_autoptr(tenancy_t) tenancy = g_new0(struct tenancy, 1);
    int term = 0;

    tenancy->sync = *sync;
    tenancy->sync.cloud_wiring = NULL;
    tenancy->outcome = report_new();
    tenancy->lock = file_lock(path, deadline_in(sync->settings->sync_timeout), error);
    if (tenancy->lock < 0 || !one_check_leader(sync->one, &term, error)) {
        return NULL;
    }
    tenancy->hosts = one_read_hosts(sync->one, error);
    if (!tenancy->hosts) {
        return NULL;
    }
    tenancy->tenants = one_read_tenants(sync->one, error);
    if (!tenancy->tenants) {
        return NULL;
    }
    tenancy->sync.cloud_wiring = hosts_wiring(tenancy->hosts);
    return g_steal_pointer(&tenancy);
}

void
tenancy_close(struct tenancy *tenancy)
{
    if (tenancy->lock >= 0) {
        close(tenancy->lock);
    }
    g_clear_pointer(&tenancy->sync.cloud_wiring, g_hash_table_unref);
    g_clear_pointer(&tenancy->hosts, g_ptr_array_unref);
    g_clear_pointer(&tenancy->tenants, g_ptr_array_unref);
    g_ptr_array_unref(tenancy->outcome);
    g_free(tenancy);
}

const struct tenant *
tenancy_find(const GPtrArray *tenants, const char *name, GError **error)
{
    const struct tenant *tenant = tenants_find_name(tenants, name);

    if (!tenant) {
        error_set(error, ERROR_USAGE, "there is no tenant '%s'; see 'onefabric tenant list'", name);
    }
    return tenant;
}
