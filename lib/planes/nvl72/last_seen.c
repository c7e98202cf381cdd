#include "planes/nvl72/last_seen.h"

#include "planes/nvl72/identity.h"
#include "planes/nvl72/networks.h"
#include "planes/nvl72/roles.h"
#include "util/each.h"
#include "util/file.h"
#include "util/stamp.h"

#define FORMAT 1

static json_t *
describe_gpus(const struct nmxc_state *state)
{
    json_t *gpus = json_object();

    FOR_EACH (struct nmxc_gpu, gpu, state->gpus) {
        const struct nmxc_partition *partition = nmxc_partition_of(state, gpu->uid);
        g_autofree char *place = nvl_place_of_gpu(gpu);

        json_object_set_new(gpus, nvl_uid_key(gpu->uid).text,
                            json_pack("{s:o, s:b, s:b}", "place", json_text(place), "healthy",
                                      gpu->health == NMXC_GPU_HEALTHY, "foreign",
                                      partition && !nvl_has_our_name(partition)));
    }
    return gpus;
}

json_t *
nvl_partition_ids(const struct nmxc_state *state)
{
    json_t *ids = json_array();

    FOR_EACH (struct nmxc_partition, partition, state->partitions) {
        json_array_append_new(ids, json_integer(partition->id));
    }
    return ids;
}

json_t *
nvl_seen_new(const struct nvl_domain *domain, const struct nmxc_state *state, const GError *error)
{
    json_t *record =
        json_pack("{s:i, s:o}", "format", FORMAT, "domain_uuid", json_text(domain->domain_uuid));

    if (state) {
        json_object_set_new(record, "gpus", describe_gpus(state));
        json_object_set_new(record, "partitions", nvl_partition_ids(state));
        json_object_set_new(record, "free_multicast", json_integer(state->free_multicast_groups));
        json_object_set_new(record, "default",
                            json_boolean(nmxc_find_partition(state, NMXC_DEFAULT_PARTITION)));
    } else {
        json_object_set_new(record, "failure", json_text(error->message));
    }
    stamp_set(record, "time");
    return record;
}

void
nvl_note_seen(const struct nvl_domain *domain, const struct nmxc_state *state, const GError *error)
{
    g_autofree char *path = nvl_domain_state_file(domain, "seen");
    g_autoptr(json_t) record = nvl_seen_new(domain, state, error);
    g_autofree char *line = json_to_line(record);

    /* Without the record, the domain is only asked more often. */
    file_replace(path, line, NULL);
}

json_t *
nvl_last_seen(const struct nvl_domain *domain, int seconds)
{
    g_autofree char *path = nvl_domain_state_file(domain, "seen");
    g_autoptr(json_t) record = json_load_file(path, 0, NULL);

    if (json_int_at(record, "format", 0) != FORMAT || stamp_age(record, "time") > seconds ||
        g_strcmp0(json_text_at(record, "domain_uuid"), domain->domain_uuid) != 0) {
        return NULL;
    }
    return g_steal_pointer(&record);
}

bool
nvl_seen_answered(const json_t *seen, const struct nvl_domain *domain, GError **error)
{
    if (domain->problem) {
        return fail(error, ERROR_UNKNOWN, "%s", domain->problem);
    }
    if (json_text_at(seen, "failure")) {
        return fail(error, ERROR_UNKNOWN, "%s", json_text_at(seen, "failure"));
    }
    return true;
}

bool
nvl_seen_in_service(const json_t *seen, const struct nvl_domain *domain, GError **error)
{
    if (!nvl_seen_answered(seen, domain, error)) {
        return false;
    }
    if (json_is_true(json_at(seen, "default"))) {
        return fail(error, ERROR_FAILED, NVL_DEFAULT_IS_THERE, domain->name, domain->name);
    }
    return true;
}

const char *
nvl_seen_flaw(const json_t *seen, const struct wire *wire)
{
    const json_t *gpu = json_object_get(json_at(seen, "gpus"), wire->key);
    g_autofree char *place = nvl_place_of_row(wire);

    if (json_is_true(json_at(seen, "default"))) {
        return "its NVLink domain has its default partition, and awaits 'onefabric fabric enforce'";
    }
    if (g_strcmp0(json_text_at(gpu, "place"), place) != 0) {
        return "its tray was replaced or moved";
    }
    if (!json_is_true(json_at(gpu, "healthy"))) {
        return "a GPU's NVLink is unhealthy";
    }
    return json_is_true(json_at(gpu, "foreign")) ? "a GPU is in another's partition" : NULL;
}

bool
nvl_seen_has_room(const json_t *seen, const struct tenant *tenant)
{
    size_t index = 0;
    const json_t *id = NULL;

    json_array_foreach (json_at(seen, "partitions"), index, id) {
        if (json_integer_value(id) == tenant_partition(tenant)) {
            return true;
        }
    }
    return json_is_true(json_at(seen, "default")) ||
           tenant_multicast_groups(tenant) <=
               json_int_at(seen, "free_multicast", NMXC_MULTICAST_GROUPS);
}

GHashTable *
nvl_seen_healthy_gpus(const json_t *seen)
{
    if (!json_at(seen, "gpus")) {
        return NULL;
    }

    GHashTable *keys = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const char *key = NULL;
    json_t *gpu = NULL;

    json_object_foreach (json_at(seen, "gpus"), key, gpu) {
        if (json_is_true(json_at(gpu, "healthy"))) {
            g_hash_table_add(keys, g_strdup(key));
        }
    }
    return keys;
}
