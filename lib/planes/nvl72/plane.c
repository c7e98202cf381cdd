#include "planes/list.h"
#include "planes/nvl72/discover.h"
#include "planes/nvl72/examine.h"
#include "planes/nvl72/last_seen.h"
#include "planes/nvl72/networks.h"
#include "planes/nvl72/observe.h"
#include "planes/nvl72/registry.h"
#include "planes/nvl72/roles.h"
#include "planes/nvl72/settings.h"
#include "planes/nvl72/setup.h"
#include "planes/nvl72/steps.h"
#include "planes/nvl72/transaction.h"
#include "planes/nvl72/watch.h"
#include "util/each.h"

/* How old an answer may be for placement, and for what is only shown. */
#define PLACEMENT_SECONDS 30
#define SHOWN_SECONDS (15 * 60)

static struct device_claim
claim(const struct settings *settings G_GNUC_UNUSED, const struct host *host G_GNUC_UNUSED,
      const struct facts *facts G_GNUC_UNUSED, pci_address_t address G_GNUC_UNUSED,
      struct pci_id id)
{
    if (!nvl_is_rack_gpu(id)) {
        return (struct device_claim){.kind = CLAIM_NONE};
    }
    return (struct device_claim){
        .kind = CLAIM_NEEDS_WIRING,
        .reason =
            "it is a GPU of an NVLink domain without wiring, so it cannot be isolated; add its tray with 'onefabric wiring import'"};
}

static char *
batch_key(const struct host *host G_GNUC_UNUSED, const struct wire *wire)
{
    return g_strdup(wire_domain_uuid(wire));
}

static const struct wire *
first_gpu(const struct host *host)
{
    FOR_EACH (struct wire, wire, host->wires) {
        if (wire_is_rack_gpu(wire)) {
            return wire;
        }
    }
    return NULL;
}

/* A tray is in one domain. */
static const char *
fabric_of(const struct settings *settings, const struct host *host, const struct wire *wire)
{
    const struct wire *row = wire ? wire : first_gpu(host);

    if (!row || !wire_is_rack_gpu(row)) {
        return NULL;
    }

    const struct nvl_domain *domain = nvl_domain_of(settings, row, NULL);

    return domain ? domain->name : NULL;
}

static bool
used_numbers(const struct settings *settings, const GPtrArray *hosts G_GNUC_UNUSED,
             bool to_allocate G_GNUC_UNUSED, struct number_sets *used, bool *later G_GNUC_UNUSED,
             GError **error)
{
    GHashTable *ids = number_set(used, PARTITION_SPACE);
    g_autoptr(GPtrArray) readings =
        nvl_read_domains(nvl72_config(settings)->domains, nvl_reading_seconds(settings));

    FOR_EACH (struct nvl_reading, reading, readings) {
        if (!nvl_check_read(reading, error)) {
            return false;
        }
        FOR_EACH (struct nmxc_partition, partition, reading->state->partitions) {
            void *id = GINT_TO_POINTER(partition->id);
            bool is_ours = nvl_has_our_name(partition) || g_hash_table_lookup(ids, id);

            g_hash_table_insert(ids, id, GINT_TO_POINTER(is_ours));
        }
    }
    return true;
}

static bool
health(const struct settings *settings, const struct host *host, GError **error)
{
    const struct wire *wire = first_gpu(host);

    if (!wire) {
        return fail(error, ERROR_FAILED,
                    "none of its GPUs has a usable row; see 'onefabric wiring export'");
    }

    const struct nvl_domain *domain = nvl_domain_of(settings, wire, error);

    if (!domain) {
        return false;
    }

    g_autoptr(json_t) seen = nvl_last_seen(domain, SHOWN_SECONDS);

    return nvl_seen_in_service(seen, domain, error);
}

static void
add_flawed_gpus(const GPtrArray *hosts, const struct nvl_domain *domain, const json_t *seen,
                GHashTable *away)
{
    FOR_EACH (struct host, host, hosts) {
        FOR_EACH (struct wire, wire, host->wires) {
            if (wire_is_in_domain(wire, domain) && nvl_seen_flaw(seen, wire)) {
                g_hash_table_insert(away, wire_key(wire), (void *)nvl_seen_flaw(seen, wire));
            }
        }
    }
}

static void
find_away(const struct settings *settings, const GPtrArray *hosts, GHashTable *away)
{
    g_autoptr(GPtrArray) domains = nvl_domains_of_hosts(settings, hosts);
    g_autoptr(GPtrArray) records =
        nvl_recently_seen(domains, PLACEMENT_SECONDS, settings->connect_timeout);

    for (guint i = 0; i < domains->len; i++) {
        const struct nvl_domain *domain = domains->pdata[i];

        if (nvl_seen_answered(records->pdata[i], domain, NULL)) {
            add_flawed_gpus(hosts, domain, records->pdata[i], away);
        } else {
            g_hash_table_add(away, g_strdup(domain->name));
        }
    }
}

static void
find_full(const struct settings *settings, const struct wire *wire, const GPtrArray *tenants,
          GHashTable *refused)
{
    const struct nvl_domain *domain = nvl_domain_of(settings, wire, NULL);
    g_autoptr(json_t) seen = domain ? nvl_last_seen(domain, SHOWN_SECONDS) : NULL;

    FOR_EACH (struct tenant, tenant, tenants) {
        if (!nvl_seen_has_room(seen, tenant)) {
            g_hash_table_add(refused, tenant);
        }
    }
}

static GHashTable *
read_links(const struct settings *settings, const struct host *host G_GNUC_UNUSED,
           const struct wire *wire)
{
    const struct nvl_domain *domain = nvl_domain_of(settings, wire, NULL);
    g_autoptr(GPtrArray) records = nvl_recently_seen(&(GPtrArray){(void **)&domain, 1},
                                                     SHOWN_SECONDS, nvl_reading_seconds(settings));

    return nvl_seen_healthy_gpus(records->pdata[0]);
}

const struct plane nvl72_plane = {
    .name = NVL72_PLANE,
    .roles = (const struct port_role *const[]){&nvlink_role, NULL},
    .networks = (const struct network_kind *const[]){&nvlink_network, NULL},
    .adopter = &nvl_adopter,
    .enforcer = &nvl_enforcer,
    .setup = &nvl_setup,
    .registry = &nvl_registry,
    .watcher = &nvl_watcher,
    .claim = claim,
    .batch_key = batch_key,
    .fabric_of = fabric_of,
    .converge = nvl_converge,
    .await = nvl_await,
    .observe = nvl_observe,
    .used_numbers = used_numbers,
    .health = health,
    .can_discover = nvl_can_discover,
    .discover = nvl_discover,
    .find_away = find_away,
    .find_full = find_full,
    .read_links = read_links,
    .add_public_settings = nvl_domains_add_public_settings,
    .check_access = nvl_check_access,
    .examine_gpus = nvl_examine_gpus,
};
