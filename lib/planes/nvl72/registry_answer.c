#include "planes/nvl72/registry_answer.h"

#include "model/tenant.h"
#include "planes/nvl72/credentials.h"
#include "planes/nvl72/last_seen.h"
#include "planes/nvl72/networks.h"
#include "planes/nvl72/reading.h"
#include "planes/nvl72/roles.h"
#include "planes/nvl72/settings.h"
#include "util/each.h"
#include "util/text.h"

json_t *
nvl_describe(const struct nvl_domain *domain, const char *status, const char *detail)
{
    g_autofree char *endpoints = g_strjoinv(",", domain->endpoints);

    return json_pack("{s:o, s:s, s:o, s:n, s:s, s:o}", "name", json_text(domain->name), "backend",
                     NVL_BACKEND, "url", json_text(endpoints), "clusters", "status", status,
                     "detail", json_text(detail));
}

char *
nvl_describe_fullness(const struct settings *settings, const struct nmxc_state *state)
{
    int budget = 0;

    text_to_int(nvl72_config(settings)->nvlink_multicast_groups, 0, NMXC_MULTICAST_GROUPS, &budget);

    /* The default partition gives its groups back when it is removed. */
    if (budget <= state->free_multicast_groups ||
        nmxc_find_partition(state, NMXC_DEFAULT_PARTITION)) {
        return NULL;
    }
    return g_strdup_printf(
        "it is full: %d multicast groups are free, and a further tenant needs %d; "
        "use another rack, or lower a tenant's budget with 'onefabric tenant update --multicast-groups'",
        state->free_multicast_groups, budget);
}

json_t *
nvl_describe_state(const struct settings *settings, const struct nvl_domain *domain,
                   const struct nmxc_state *state)
{
    g_autoptr(GString) detail = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    g_autofree char *warning = NULL;
    g_autofree char *fullness = nvl_describe_fullness(settings, state);
    json_t *links = json_object();
    const char *status = "ok";
    int unhealthy = 0;

    FOR_EACH (struct nmxc_gpu, gpu, state->gpus) {
        json_object_set_new(links, nvl_uid_key(gpu->uid).text,
                            json_boolean(gpu->health == NMXC_GPU_HEALTHY));
        unhealthy += gpu->health != NMXC_GPU_HEALTHY;
    }
    nvl_credentials_check(domain, &warning, &error);
    if (nmxc_find_partition(state, NMXC_DEFAULT_PARTITION)) {
        status = "fault";
        g_string_printf(detail, NVL_DEFAULT_IS_THERE, domain->name, domain->name);
    } else if (state->trouble || error || warning) {
        status = "degraded";
    }
    if (state->trouble) {
        text_append_item(detail, "; ", state->trouble);
    }
    if (error || warning) {
        text_append_item(detail, "; ", error ? error->message : warning);
    }
    if (fullness) {
        text_append_item(detail, "; ", fullness);
    }
    if (unhealthy) {
        g_string_append_printf(detail, "%s%d of its GPUs are not healthy", detail->len ? "; " : "",
                               unhealthy);
    }

    json_t *answer = nvl_describe(domain, status, detail->len ? detail->str : NULL);

    json_object_set_new(answer, "links", links);
    return answer;
}

static json_t *
tenant_name(const struct nvl_domain *domain, const struct nmxc_partition *partition,
            const GPtrArray *tenants)
{
    const struct tenant *tenant =
        partition ? tenants_find_partition(tenants, domain, partition) : NULL;

    return json_text(tenant ? tenant->name : NULL);
}

static json_t *
list_partitions(const struct nvl_domain *domain, const struct nmxc_state *state,
                const GPtrArray *tenants)
{
    json_t *rows = json_array();

    FOR_EACH (struct nmxc_partition, partition, state->partitions) {
        g_autofree char *name = text_one_line(partition->name);

        json_array_append_new(rows, json_pack("{s:i, s:o, s:o, s:i, s:i, s:s}", "partition",
                                              partition->id, "name", json_text(name), "tenant",
                                              tenant_name(domain, partition, tenants), "gpus",
                                              (int)partition->uids->len, "multicast_groups",
                                              partition->multicast_limit, "health",
                                              nmxc_partition_health_text(partition->health)));
    }
    return rows;
}

static json_t *
list_gpus(const struct nvl_domain *domain, const struct nmxc_state *state, const GPtrArray *tenants)
{
    json_t *rows = json_object();

    FOR_EACH (struct nmxc_gpu, gpu, state->gpus) {
        const struct nmxc_partition *partition = nmxc_partition_of(state, gpu->uid);

        json_object_set_new(rows, nvl_uid_key(gpu->uid).text,
                            json_pack("{s:o, s:I, s:I, s:s, s:o, s:o}", "chassis",
                                      json_text(gpu->chassis_serial), "tray",
                                      (json_int_t)gpu->tray_index, "module",
                                      (json_int_t)gpu->location.module_id, "health",
                                      nmxc_gpu_health_text(gpu->health), "partition",
                                      json_id(partition ? partition->id : -1), "tenant",
                                      tenant_name(domain, partition, tenants)));
    }
    return rows;
}

json_t *
nvl_ask(const struct settings *settings, const struct nvl_domain *domain, const GPtrArray *tenants)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(nmxc_t) nmxc = nmxc_open(domain, deadline_in(nvl_reading_seconds(settings)), &error);
    g_autoptr(nmxc_state_t) state = nmxc ? nvl_read(nmxc, &error) : NULL;

    if (!state) {
        return nvl_describe(domain, "degraded", error->message);
    }

    json_t *answer = nvl_describe_state(settings, domain, state);

    json_object_set_new(answer, "domain_uuid", json_text(nmxc_domain_uuid(nmxc)));
    if (tenants) {
        json_object_set_new(answer, "partitions", list_partitions(domain, state, tenants));
        json_object_set_new(answer, "devices", list_gpus(domain, state, tenants));
    }
    return answer;
}
