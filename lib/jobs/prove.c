#include "jobs/prove.h"

#include "one/objects.h"
#include "one/tenants.h"
#include "one/vnets.h"
#include "proof/holders.h"
#include "proof/leaks.h"
#include "proof/leases.h"
#include "util/each.h"

#define MAX_CONFIRMATIONS 3

struct observation *
prove_begin(const struct job_context *context, const GPtrArray *hosts)
{
    g_autoptr(GError) error = NULL;
    GPtrArray *tenants = one_read_tenants(context->one, &error);
    struct observation *observation = observation_new(hosts, tenants ? tenants : g_ptr_array_new());

    if (!tenants) {
        observation_miss(observation, NULL, true, "the tenants: %s", error->message);
    }
    return observation;
}

void
prove_witness(const struct sync *sync, const struct plane_run *run)
{
    FOR_EACH (struct target, target, run->targets) {
        holders_set(sync->observation, target->snapshot);
    }
    for (const struct plane *const *plane = sync->planes; *plane; plane++) {
        if ((*plane)->observe_hosts) {
            (*plane)->observe_hosts(run, sync->observation);
        }
    }
}

static GHashTable *
ids_of(const GPtrArray *hosts)
{
    GHashTable *ids = g_hash_table_new(NULL, NULL);

    FOR_EACH (struct host, host, hosts) {
        g_hash_table_add(ids, GINT_TO_POINTER(host->id));
    }
    return ids;
}

/* The NICs are read before the vNets, so that none is on a vNet that is too new to be known. */
static void
observe_leases(const struct sync *sync, const GPtrArray *hosts, bool whole_cloud)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) nics = one_read_nics(sync->one, &error);
    g_autoptr(GPtrArray) vnets = nics ? one_read_vnets(sync->one, &error) : NULL;
    g_autoptr(GHashTable) ids = ids_of(hosts);
    g_autoptr(GPtrArray) selected = g_ptr_array_new();

    if (!vnets) {
        observation_miss(sync->observation, NULL, true, "the virtual NICs: %s", error->message);
        return;
    }
    FOR_EACH (struct nic, nic, nics) {
        if (whole_cloud || nic->unreadable ||
            g_hash_table_contains(ids, GINT_TO_POINTER(nic->host_id))) {
            g_ptr_array_add(selected, nic);
        }
    }
    leases_observe(sync->observation, sync->settings, selected, vnets);
}

void
prove_observe(const struct sync *sync, const GPtrArray *hosts, bool whole_cloud)
{
    if (sync->observation->tenants->len) {
        observe_leases(sync, hosts, whole_cloud);
    }
    for (const struct plane *const *plane = sync->planes; *plane; plane++) {
        (*plane)->observe(sync->settings, hosts, sync->observation);
    }
}

static void
confirm_holders(const struct sync *sync, const struct plane_run *run)
{
    FOR_EACH (struct target, target, run->targets) {
        holders_confirm(sync->observation, target->snapshot);
    }
}

/* Takes them out of 'unconfirmed'. */
static GPtrArray *
take_hosts_at_ends(const GPtrArray *paths, GHashTable *unconfirmed)
{
    GPtrArray *hosts = g_ptr_array_new();

    FOR_EACH (struct path, path, paths) {
        int ids[] = {path->from->host_id, path->to->host_id};

        for (size_t i = 0; i < G_N_ELEMENTS(ids); i++) {
            void *host = NULL;

            if (g_hash_table_steal_extended(unconfirmed, GINT_TO_POINTER(ids[i]), NULL, &host)) {
                g_ptr_array_add(hosts, host);
            }
        }
    }
    return hosts;
}

GPtrArray *
prove_find_leaks(const struct sync *sync, const GPtrArray *hosts)
{
    g_autoptr(GHashTable) unconfirmed = g_hash_table_new(NULL, NULL);
    struct sync again = *sync;
    GPtrArray *paths = leaks_find(sync->observation);

    again.witness = confirm_holders;
    FOR_EACH (struct host, host, hosts) {
        g_hash_table_insert(unconfirmed, GINT_TO_POINTER(host->id), host);
    }
    for (int count = 0; count < MAX_CONFIRMATIONS; count++) {
        g_autoptr(GPtrArray) suspects = take_hosts_at_ends(paths, unconfirmed);

        if (!suspects->len) {
            break;
        }
        g_ptr_array_unref(sync_look(&again, suspects));
        g_ptr_array_unref(paths);
        paths = leaks_find(sync->observation);
    }
    return paths;
}

json_t *
prove_notes_to_json(const GArray *notes)
{
    json_t *list = json_array();

    FOR_EACH_VALUE (struct observation_note, note, notes) {
        json_array_append_new(list, json_pack("{s:o, s:o}", "plane", json_text(note->plane),
                                              "detail", json_text(note->text)));
    }
    return list;
}

const struct observation_note *
prove_find_obstacle(const struct observation *observation)
{
    FOR_EACH_VALUE (struct observation_note, note, observation->unseen) {
        if (note->blocks) {
            return note;
        }
    }
    return NULL;
}
