#include "planes/nvl72/observe.h"

#include "planes/nvl72/networks.h"
#include "planes/nvl72/roles.h"
#include "util/each.h"

#define DOMAIN_READING "NVLink domain %s"

void
nvl_keep_reading(struct readings *readings, struct nvl_reading *reading, gint64 began)
{
    readings_put(readings, (struct reading){began, reading, nvl_reading_free}, DOMAIN_READING,
                 reading->name);
}

static void
add_member(struct observation *observation, struct vertex *segment, guint64 uid)
{
    struct nvl_uid_text key = nvl_uid_key(uid);
    struct vertex *gpu =
        observation_endpoint(observation, key.text, "a GPU that is not wired", HOLDER_STRANGER);

    vertex_join(gpu, segment, observation_text(observation, "%s", key.text));
}

static bool
has_member(const struct nmxc_partition *partition, guint64 uid)
{
    FOR_EACH_VALUE (guint64, member, partition->uids) {
        if (*member == uid) {
            return true;
        }
    }
    return false;
}

/* A GPU is a member if either of the controller's lists says so. */
static void
add_partition(struct observation *observation, const struct nvl_domain *domain,
              const struct nmxc_state *state, const struct nmxc_partition *partition)
{
    struct vertex *segment = observation_segment(observation, NVL72_PLANE, "%s/partition/%d",
                                                 domain->name, partition->id);
    const struct tenant *tenant = tenants_find_partition(observation->tenants, domain, partition);

    segment->owner = tenant ? g_intern_string(tenant->name) : NULL;
    if (partition->id == NMXC_DEFAULT_PARTITION) {
        segment->label = observation_text(observation, "default partition of %s", domain->name);
    } else {
        segment->label =
            observation_text(observation, "NVLink partition %d of %s", partition->id, domain->name);
    }
    FOR_EACH_VALUE (guint64, uid, partition->uids) {
        add_member(observation, segment, *uid);
    }
    FOR_EACH (struct nmxc_gpu, gpu, state->gpus) {
        if (gpu->partition_id == partition->id && !has_member(partition, gpu->uid)) {
            add_member(observation, segment, gpu->uid);
        }
    }
}

static bool
is_tenants(struct observation *observation, const struct host *host, pci_address_t address)
{
    return observation_device(observation, host, address)->holder.kind == HOLDER_TENANT;
}

/* Only a GPU's row ties its holder to what the controller lists. */
static void
note_unknown_gpus(struct observation *observation, const struct host *host,
                  const struct nvl_domain *domain, const struct nmxc_state *state)
{
    FOR_EACH (struct wire, wire, host->wires) {
        if (!wire_is_in_domain(wire, domain) || !is_tenants(observation, host, wire->address)) {
            continue;
        }

        const struct nmxc_gpu *gpu = nmxc_find_gpu(state, wire_gpu_uid(wire));

        if (!gpu || gpu->tray_index != (guint64)wire_tray(wire) ||
            !g_str_equal(gpu->chassis_serial, wire_chassis(wire))) {
            observation_miss(
                observation, NVL72_PLANE, true,
                "the GPUs of %s, which NVLink domain %s does not list as they are wired",
                host->name, domain->name);
            return;
        }
    }
}

/* Returns how many GPUs it lists. */
static guint
add_domain(struct observation *observation, const struct nvl_domain *domain, const GPtrArray *hosts)
{
    g_autoptr(reading_t) kept = readings_get(observation->readings, DOMAIN_READING, domain->name);

    if (!kept) {
        observation_miss(observation, NVL72_PLANE, true,
                         "NVLink domain %s, which has not answered yet", domain->name);
        return 0;
    }

    const struct nvl_reading *reading = kept->value;

    if (reading->error) {
        observation_miss(observation, NVL72_PLANE, true, "%s", reading->error->message);
        return 0;
    }
    FOR_EACH (struct nmxc_partition, partition, reading->state->partitions) {
        add_partition(observation, domain, reading->state, partition);
    }
    FOR_EACH (struct host, host, hosts) {
        note_unknown_gpus(observation, host, domain, reading->state);
    }
    if (reading->state->trouble) {
        observation_warn(observation, NVL72_PLANE, "NVLink domain %s: %s", domain->name,
                         reading->state->trouble);
    }
    return reading->state->gpus->len;
}

static void
note_gpus_without_domain(struct observation *observation, const struct settings *settings,
                         const struct host *host)
{
    FOR_EACH (struct wire, wire, host->wires) {
        g_autoptr(GError) error = NULL;

        if (wire_is_rack_gpu(wire) && !nvl_domain_of(settings, wire, &error)) {
            observation_miss(observation, NVL72_PLANE, true, "the GPUs of %s: %s", host->name,
                             error->message);
            return;
        }
    }
    FOR_EACH_VALUE (struct host_device, device, host->devices) {
        const struct wire *wire = wiring_find(host->wires, device->address);

        /* Even an idle one, since on a fresh rack it is in the default partition. */
        if (nvl_is_rack_gpu(device->id) && !(wire && wire_is_rack_gpu(wire))) {
            observation_miss(
                observation, NVL72_PLANE, true,
                "the GPU %s of %s, which has no row of wiring; add its tray with 'onefabric wiring import'",
                pci_format(device->address).text, host->name);
            return;
        }
    }
}

void
nvl_observe(const struct settings *settings, const GPtrArray *hosts,
            struct observation *observation)
{
    g_autoptr(GPtrArray) domains = nvl_domains_of_hosts(settings, hosts);
    guint gpus = 0;

    if (!observation->asks_no_device) {
        gint64 began = clock_monotonic();
        g_autoptr(GPtrArray) readings = nvl_read_domains(domains, nvl_reading_seconds(settings));

        while (readings->len) {
            nvl_keep_reading(observation->readings, g_ptr_array_steal_index(readings, 0), began);
        }
    }
    FOR_EACH (struct host, host, hosts) {
        note_gpus_without_domain(observation, settings, host);
    }
    FOR_EACH (struct nvl_domain, domain, domains) {
        gpus += add_domain(observation, domain, hosts);
    }
    if (domains->len) {
        observation_cover(observation, NVL72_PLANE,
                          "%u GPU(s), by the lists of their NVLink domains' controllers", gpus);
    }
}
