/* What a domain's controller says of a tray's GPUs. */
#include "planes/nvl72/examine.h"

#include "model/gpu_condition.h"
#include "planes/nvl72/identity.h"
#include "planes/nvl72/last_seen.h"
#include "planes/nvl72/networks.h"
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
        nmxc_find_partition(state, NMXC_DEFAULT_PARTITION)) {
        *detail = g_strdup_printf(NVL_DEFAULT_IS_THERE, reading->name, reading->name);
        return GPU_NOT_ISOLATED;
    }
    if (nvl_lists_disagree(state, gpu)) {
        *detail =
            g_strdup_printf("the lists of domain %s disagree on its partition", reading->name);
        return GPU_UNKNOWN;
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

static void
tell_partition(const struct nvl_domain *domain, const struct nmxc_state *state,
               const GPtrArray *tenants, guint64 uid, struct gpu_word *word)
{
    const struct nmxc_partition *partition = nmxc_partition_of(state, uid);

    if (partition && partition->id == NMXC_DEFAULT_PARTITION) {
        return;
    }
    word->fabric = g_intern_string(domain->name);
    if (partition) {
        const struct tenant *tenant = tenants_find_partition(tenants, domain, partition);

        word->partition = partition->id;
        word->members = (int)partition->uids->len;
        word->tenant = tenant ? g_intern_string(tenant->name) : NULL;
    }
}

struct domain_answers {
    const struct settings *settings;
    const GPtrArray *tenants;
    const GPtrArray *domains;
    const GPtrArray *readings; /* One for each of those. */
};

static bool
examine(const struct domain_answers *answers, const struct wire *wire, struct gpu_word *word,
        GError **error)
{
    if (wire->problem) {
        return fail(error, ERROR_FAILED, "%s", wire->problem);
    }

    const struct nvl_domain *domain = nvl_domain_of(answers->settings, wire, error);
    guint index = 0;

    if (!domain) {
        return false;
    }
    g_ptr_array_find((GPtrArray *)answers->domains, domain, &index);

    const struct nvl_reading *reading = answers->readings->pdata[index];

    if (!nvl_check_read(reading, error)) {
        return false;
    }
    word->condition = judge(reading, wire, &word->detail);
    tell_partition(domain, reading->state, answers->tenants, wire_gpu_uid(wire), word);
    return true;
}

void
nvl_examine_gpus(const struct settings *settings, const GPtrArray *hosts, const GPtrArray *tenants,
                 GPtrArray *words)
{
    g_autoptr(GPtrArray) domains = nvl_domains_of_hosts(settings, hosts);
    g_autoptr(GPtrArray) readings = nvl_read_domains(domains, nvl_reading_seconds(settings));
    const struct domain_answers answers = {settings, tenants, domains, readings};

    FOR_EACH (struct host, host, hosts) {
        FOR_EACH (struct wire, wire, host->wires) {
            if (wire_role(wire) != &nvlink_role) {
                continue;
            }

            struct gpu_word *word = gpu_word_add(words, host, wire);
            g_autoptr(GError) error = NULL;

            if (!examine(&answers, wire, word, &error)) {
                word->detail = g_strdup(error->message);
            }
        }
    }
}
