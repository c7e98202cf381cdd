/* What a domain's controller says of a tray's GPUs. */
#include "planes/nvl72/examine.h"

#include "model/gpu_condition.h"
#include "planes/nvl72/identity.h"
#include "planes/nvl72/reading.h"
#include "planes/nvl72/roles.h"
#include "util/each.h"

static enum gpu_condition
condition_of_gpu(int health)
{
    switch (health) {
    case NMXC_GPU_HEALTHY:
        return GPU_WELL;
    case NMXC_GPU_LINKS_DOWN:
    case NMXC_GPU_NO_NVLINK:
        return GPU_LINKS_DOWN;
    case NMXC_GPU_LOW_BANDWIDTH:
        return GPU_DEGRADED;
    default:
        return GPU_UNKNOWN;
    }
}

static enum gpu_condition
judge(const struct nvl_reading *reading, const struct wire *wire, char **detail)
{
    const struct nmxc_state *state = reading->state;

    if (nvl_identify(state, wire, detail) != NVL_AS_WIRED) {
        return GPU_NOT_AS_WIRED;
    }

    const struct nmxc_gpu *gpu = nmxc_find_gpu(state, wire_gpu_uid(wire));
    const struct nmxc_partition *partition = nmxc_partition_of(state, gpu->uid);

    if (gpu->partition_id == NMXC_DEFAULT_PARTITION ||
        (partition && partition->id == NMXC_DEFAULT_PARTITION)) {
        *detail = g_strdup_printf("domain %s has it in its default partition", reading->name);
        return GPU_NOT_ISOLATED;
    }
    if (gpu->health != NMXC_GPU_HEALTHY) {
        *detail = g_strdup_printf("domain %s gives its health as '%s'", reading->name,
                                  nmxc_gpu_health_text(gpu->health));
        return condition_of_gpu(gpu->health);
    }
    if (partition && partition->health != NMXC_PARTITION_HEALTHY) {
        *detail =
            g_strdup_printf("domain %s gives the health of its partition %d as '%s'", reading->name,
                            partition->id, nmxc_partition_health_text(partition->health));
        return partition->health == NMXC_PARTITION_UNKNOWN ? GPU_UNKNOWN : GPU_DEGRADED;
    }
    if (state->trouble) {
        *detail = g_strdup_printf("domain %s: %s", reading->name, state->trouble);
        return GPU_UNKNOWN;
    }
    *detail =
        partition ? g_strdup_printf("in partition %d", partition->id) : g_strdup("in no partition");
    return GPU_WELL;
}

/* A tray is in one domain, so one reading is kept.  Rows that disagree cost one more each. */
static bool
read_domain_of(const struct settings *settings, const struct wire *wire,
               struct nvl_reading **reading, GError **error)
{
    if (wire->problem) {
        return fail(error, ERROR_FAILED, "%s", wire->problem);
    }

    const struct nvl_domain *domain = nvl_domain_of(settings, wire, error);

    if (!domain) {
        return false;
    }
    if (!*reading || !g_str_equal((*reading)->name, domain->name)) {
        g_clear_pointer(reading, nvl_reading_free);
        *reading = nvl_read_domain(domain, nvl_reading_seconds(settings));
    }
    return nvl_check_read(*reading, error);
}

void
nvl_examine_gpus(const struct settings *settings, const struct host *host, GPtrArray *words)
{
    g_autoptr(nvl_reading_t) reading = NULL;

    FOR_EACH (struct wire, wire, host->wires) {
        if (wire_role(wire) != &nvlink_role) {
            continue;
        }

        struct gpu_word word = {wire, GPU_UNKNOWN, NULL};
        g_autoptr(GError) error = NULL;

        if (read_domain_of(settings, wire, &reading, &error)) {
            word.condition = judge(reading, wire, &word.detail);
        } else {
            word.detail = g_strdup(error->message);
        }
        g_ptr_array_add(words, g_memdup2(&word, sizeof word));
    }
}
