#include "planes/nvl72/watch.h"

#include "planes/nvl72/identity.h"
#include "planes/nvl72/last_seen.h"
#include "planes/nvl72/observe.h"
#include "planes/nvl72/registry_answer.h"
#include "planes/nvl72/roles.h"
#include "planes/nvl72/settings.h"
#include "util/each.h"

static json_t *
list_domains(const struct settings *settings, const GPtrArray *hosts G_GNUC_UNUSED)
{
    json_t *list = json_array();

    FOR_EACH (struct nvl_domain, domain, nvl72_config(settings)->domains) {
        json_array_append_new(list, nvl_describe(domain, "unknown", NULL));
    }
    return list;
}

/* It leaves out the multicast groups in use, which change with the tenants' jobs. */
static char *
digest_of(const struct nvl_domain *domain, const struct nmxc_state *state)
{
    g_autoptr(GString) text = g_string_new(domain->domain_uuid);

    g_string_append_printf(text, "\n%s", state->trouble ? state->trouble : "");
    FOR_EACH (struct nmxc_gpu, gpu, state->gpus) {
        g_autofree char *place = nvl_place_of_gpu(gpu);

        g_string_append_printf(text, "\n%s %s %d %d", nvl_uid_key(gpu->uid).text, place,
                               gpu->health, gpu->partition_id);
    }
    FOR_EACH (struct nmxc_partition, partition, state->partitions) {
        g_string_append_printf(text, "\n%d %s %d %d", partition->id, partition->name,
                               partition->health, partition->multicast_limit);
        FOR_EACH_VALUE (guint64, uid, partition->uids) {
            g_string_append_printf(text, " %s", nvl_uid_format(*uid).text);
        }
    }
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text->str, -1);
}

static void
describe_health(const struct settings *settings, const struct nvl_domain *domain,
                const struct nmxc_state *state, json_t *health)
{
    json_object_update_new(health, nvl_describe_state(settings, domain, state));
    json_object_set_new(health, "partitions", nvl_partition_ids(state));
}

static bool
look_at_domain(const struct settings *settings, struct device_look *look, GError **error)
{
    const struct nvl_domain *domain =
        nvl_domains_find_named(nvl72_config(settings)->domains, look->name);
    gint64 began = clock_monotonic();
    struct nvl_reading *reading = nvl_read_domain(domain, nvl_reading_seconds(settings));
    bool was_read = nvl_check_read(reading, error);

    if (was_read) {
        look->digest = digest_of(domain, reading->state);
        describe_health(settings, domain, reading->state, look->health);
    }
    nvl_keep_reading(look->readings, reading, began);
    return was_read;
}

const struct device_watcher nvl_watcher = {"fabric", list_domains, look_at_domain};
