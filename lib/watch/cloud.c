#include "watch/cloud.h"

#include "jobs/prove.h"
#include "jobs/selection.h"
#include "one/objects.h"
#include "one/tenants.h"
#include "tenant/assign.h"
#include "tenant/vnet_survey.h"
#include "util/each.h"

bool
watch_access_open(struct watch_access *access, const struct watched_cloud *cloud, const char *actor,
                  GError **error)
{
    access->connection = one_open(cloud->settings->connect_timeout, error);
    if (!access->connection) {
        return false;
    }
    access->bounded = one_until(access->connection, job_deadline(cloud->settings));
    access->context = (struct job_context){
        .settings = cloud->settings, .planes = all_planes, .one = &access->bounded, .actor = actor};
    access->sync = job_sync_of(&access->context);
    access->sync.cloud_wiring = cloud->wiring;
    return true;
}

void
watch_access_clear(struct watch_access *access)
{
    g_clear_pointer(&access->connection, one_close);
}

static void
forget_oned(struct watched_cloud *cloud)
{
    g_clear_pointer(&cloud->hosts, g_ptr_array_unref);
    g_clear_pointer(&cloud->wiring, g_hash_table_unref);
    g_clear_pointer(&cloud->tenants, g_ptr_array_unref);
    g_clear_pointer(&cloud->findings, g_ptr_array_unref);
}

static void
cloud_clear(void *pointer)
{
    struct watched_cloud *cloud = pointer;

    forget_oned(cloud);
    g_clear_pointer(&cloud->loaded, settings_free);
    g_free(cloud->settings_digest);
    g_clear_error(&cloud->problem);
    g_clear_pointer(&cloud->digests, one_digests_free);
}

void
watched_cloud_release(struct watched_cloud *cloud)
{
    g_atomic_rc_box_release_full(cloud, cloud_clear);
}

static void
carry_over(struct watched_cloud *cloud, const struct watched_cloud *former)
{
    forget_oned(cloud);
    cloud->hosts = former ? g_ptr_array_ref(former->hosts) : g_ptr_array_new();
    cloud->wiring = former ? g_hash_table_ref(former->wiring) : hosts_wiring(cloud->hosts);
    cloud->tenants = former ? g_ptr_array_ref(former->tenants) : g_ptr_array_new();
    cloud->findings = former ? g_ptr_array_ref(former->findings) : report_new();
}

static bool
is_unchanged(const struct watched_cloud *cloud, const struct watched_cloud *former)
{
    if (!former || former->problem || former->is_in_doubt) {
        return false;
    }
    return cloud->digests && former->digests &&
           g_str_equal(cloud->settings_digest, former->settings_digest) &&
           g_str_equal(g_checksum_get_string(cloud->digests->whole),
                       g_checksum_get_string(former->digests->whole));
}

/* The tenants come first, so that no assignment is of a host that is too new to be known. */
static bool
read_oned(struct watched_cloud *cloud, const struct sync *sync, struct readings *readings,
          GError **error)
{
    cloud->tenants = one_read_tenants(sync->one, error);
    cloud->hosts = cloud->tenants ? one_read_hosts(sync->one, error) : NULL;
    if (!cloud->hosts) {
        return false;
    }
    cloud->findings = report_new();
    FOR_EACH (struct tenant, tenant, cloud->tenants) {
        assign_report_deleted_hosts(tenant, cloud->hosts, cloud->findings);
    }
    if (!selection_keep_fabric_hosts(cloud->hosts, error)) {
        return false;
    }
    cloud->wiring = hosts_wiring(cloud->hosts);
    vnet_survey(sync, NULL, false, cloud->findings);
    cloud->is_in_doubt = !prove_read_leases(sync->one, cloud->hosts, readings) ||
                         report_status(cloud->findings) != STATUS_OK;
    return true;
}

/* The digests come first, so that a change in between shows in the next round. */
static bool
read_cloud(struct watched_cloud *cloud, const struct watched_cloud *former,
           struct readings *readings, GError **error)
{
    g_auto(watch_access_t) access = {0};

    cloud->settings_digest = settings_digest();
    cloud->loaded = settings_load(error);
    if (!cloud->loaded) {
        return false;
    }
    cloud->settings = cloud->loaded;
    if (!watch_access_open(&access, cloud, NULL, error)) {
        return false;
    }
    cloud->digests = one_read_digests(access.context.one);
    if (!is_unchanged(cloud, former)) {
        return read_oned(cloud, &access.sync, readings, error);
    }
    carry_over(cloud, former);
    return true;
}

struct watched_cloud *
watched_cloud_read(const struct watched_cloud *former, bool reads_all,
                   const struct settings *first_settings, struct readings *readings)
{
    struct watched_cloud *cloud = g_atomic_rc_box_new0(struct watched_cloud);

    cloud->settings = first_settings;
    if (!read_cloud(cloud, reads_all ? NULL : former, readings, &cloud->problem)) {
        carry_over(cloud, former);
    }
    return cloud;
}
