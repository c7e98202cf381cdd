#include "jobs/prove.h"

#include "one/objects.h"
#include "one/tenants.h"
#include "one/vnets.h"
#include "proof/holders.h"
#include "proof/leaks.h"
#include "proof/leases.h"
#include "util/each.h"

#define MAX_CONFIRMATIONS 3
#define LEASES_READING "leases"

struct leases_reading {
    GPtrArray *nics;
    GPtrArray *vnets;
    GError *error;
};

struct observation *
prove_begin(const struct job_context *context, const GPtrArray *hosts)
{
    g_autoptr(GError) error = NULL;
    GPtrArray *tenants = one_read_tenants(context->one, &error);
    struct observation *observation =
        observation_new(hosts, tenants ? tenants : g_ptr_array_new(), NULL);

    if (!tenants) {
        observation_miss(observation, NULL, true, "the tenants: %s", error->message);
    }
    return observation;
}

void
prove_witness(const struct sync *sync, const struct plane_run *run)
{
    FOR_EACH (struct target, target, run->targets) {
        holders_keep(sync->observation, target->snapshot);
    }
    for (const struct plane *const *plane = sync->planes; *plane; plane++) {
        if ((*plane)->read_hosts) {
            (*plane)->read_hosts(run, sync->observation);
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

static void
leases_reading_free(void *pointer)
{
    struct leases_reading *leases = pointer;

    g_clear_pointer(&leases->nics, g_ptr_array_unref);
    g_clear_pointer(&leases->vnets, g_ptr_array_unref);
    g_clear_error(&leases->error);
    g_free(leases);
}

/* The NICs are read before the vNets, so that none is on a vNet that is too new to be known. */
bool
prove_read_leases(struct one *one, const GPtrArray *hosts, struct readings *readings)
{
    struct leases_reading *leases = g_new0(struct leases_reading, 1);
    gint64 began = clock_monotonic();

    leases->nics = one_read_nics(one, hosts, &leases->error);
    leases->vnets = leases->nics ? one_read_vnets(one, &leases->error) : NULL;

    bool was_read = leases->vnets != NULL;

    readings_put(readings, (struct reading){began, leases, leases_reading_free}, LEASES_READING);
    return was_read;
}

static void
observe_leases(const struct sync *sync, const GPtrArray *hosts, bool whole_cloud)
{
    struct readings *readings = sync->observation->readings;
    g_autoptr(reading_t) reading = readings_get(readings, LEASES_READING);

    if (!reading) {
        prove_read_leases(sync->one, hosts, readings);
        reading = readings_get(readings, LEASES_READING);
    }

    const struct leases_reading *leases = reading->value;
    g_autoptr(GHashTable) ids = ids_of(hosts);
    g_autoptr(GPtrArray) selected = g_ptr_array_new();

    if (leases->error) {
        observation_miss(sync->observation, NULL, true, "the virtual NICs: %s",
                         leases->error->message);
        return;
    }
    FOR_EACH (struct nic, nic, leases->nics) {
        if (whole_cloud || nic->unreadable ||
            g_hash_table_contains(ids, GINT_TO_POINTER(nic->host_id))) {
            g_ptr_array_add(selected, nic);
        }
    }
    leases_observe(sync->observation, sync->settings, selected, leases->vnets);
}

void
prove_observe(const struct sync *sync, const GPtrArray *hosts, bool whole_cloud)
{
    FOR_EACH (struct host, host, hosts) {
        holders_set(sync->observation, host);
    }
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
