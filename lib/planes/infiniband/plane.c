#include "planes/infiniband/ask.h"
#include "planes/infiniband/breaker.h"
#include "planes/infiniband/link.h"
#include "planes/infiniband/networks.h"
#include "planes/infiniband/observe.h"
#include "planes/infiniband/read_once.h"
#include "planes/infiniband/reading.h"
#include "planes/infiniband/registry.h"
#include "planes/infiniband/roles.h"
#include "planes/infiniband/serving.h"
#include "planes/infiniband/steps.h"
#include "planes/infiniband/transaction.h"
#include "planes/list.h"
#include "util/each.h"
#include "util/parallel.h"

static void
batch_free(void *batch)
{
    g_ptr_array_unref(((struct ib_batch *)batch)->jobs);
    g_free(batch);
}

static struct ib_batch *
find_or_add_batch(GPtrArray *batches, const struct fabric *fabric, const struct target *target)
{
    FOR_EACH (struct ib_batch, batch, batches) {
        if (batch->fabric == fabric) {
            return batch;
        }
    }

    struct ib_batch *batch = g_new(struct ib_batch, 1);

    *batch = (struct ib_batch){fabric, target->snapshot->tenants,
                               g_ptr_array_new_with_free_func(g_free), report_new()};
    g_ptr_array_add(batches, batch);
    return batch;
}

static void
add_port(GPtrArray *batches, const struct plane_run *run, const struct target *target,
         struct want *want, GPtrArray *report)
{
    const struct host *host = target->snapshot->host;
    g_autoptr(GError) error = NULL;
    const struct fabric *fabric = ib_fabric_of_port(run->settings, host, want->wire, &error);

    if (!fabric) {
        finding_fail(report_add(report, INFINIBAND_PLANE, host, want, want->wire->key),
                     error->message);
        return;
    }

    struct ib_batch *batch = find_or_add_batch(batches, fabric, target);
    struct ib_job job = {
        .want = want,
        .target = target,
        .finding = report_add(batch->report, INFINIBAND_PLANE, host, want, want->wire->key),
        .broken = ib_broken_fabric(run->settings, host)};

    g_ptr_array_add(batch->jobs, g_memdup2(&job, sizeof job));
}

static void
add_host(GPtrArray *batches, const struct plane_run *run, const struct target *target,
         GPtrArray *report)
{
    bool has_port = false;

    FOR_EACH (struct want, want, target->wants) {
        if (want->wire && wire_role(want->wire) == &infiniband_role && want->in_scope) {
            add_port(batches, run, target, want, report);
            has_port = true;
        }
    }
    /* A fabric that lists none of its ports may have some all the same. */
    if (has_port && run->cloud_wiring) {
        g_autoptr(GPtrArray) serving = ib_fabrics_of_host(run->settings, target->snapshot->host);

        FOR_EACH (struct fabric, fabric, serving) {
            find_or_add_batch(batches, fabric, target);
        }
    }
}

static void
converge_fabric(void *batch, void *run)
{
    ib_converge(batch, run);
}

static void
converge(const struct plane_run *run, GPtrArray *report)
{
    g_autoptr(GPtrArray) batches = g_ptr_array_new_with_free_func(batch_free);

    FOR_EACH (struct target, target, run->targets) {
        add_host(batches, run, target, report);
    }
    parallel_each(batches, PARALLEL_CONNECTIONS, converge_fabric, (void *)run);
    FOR_EACH (struct ib_batch, batch, batches) {
        g_ptr_array_extend_and_steal(report, batch->report);
    }
}

static bool
is_adapter(struct pci_id id)
{
    return id.class == 0x0207 || id.class == 0x0c06;
}

/* A fabric whose file is broken may be any host's. */
static bool
may_be_served(const struct settings *settings, const struct host *host)
{
    FOR_EACH (struct fabric, fabric, infiniband_config(settings)->fabrics) {
        if (fabric->problem || fabric_serves(fabric, host->cluster_id, host->cluster)) {
            return true;
        }
    }
    return false;
}

static struct device_claim
claim(const struct settings *settings, const struct host *host,
      const struct facts *facts G_GNUC_UNUSED, pci_address_t address G_GNUC_UNUSED,
      struct pci_id id)
{
    if (!is_adapter(id) || !may_be_served(settings, host)) {
        return (struct device_claim){.kind = CLAIM_NONE};
    }
    return (struct device_claim){
        .kind = CLAIM_NEEDS_WIRING,
        .reason =
            "it is an InfiniBand function without wiring; SR-IOV functions cannot be isolated, and 'onefabric wiring discover' records a whole port"};
}

static const char *
pci_filter(const struct settings *settings)
{
    return infiniband_config(settings)->fabrics->len ? "15b3:*:0207" : NULL;
}

static char *
batch_key(const struct host *host, const struct wire *wire G_GNUC_UNUSED)
{
    return g_strdup_printf("%d", host->cluster_id);
}

static const char *
name_fabrics(const struct settings *settings, const struct host *host)
{
    g_autoptr(GPtrArray) serving = ib_fabrics_of_host(settings, host);
    g_autoptr(GString) names = g_string_new(NULL);

    FOR_EACH (struct fabric, fabric, serving) {
        FOR_EACH (struct fabric, other, serving) {
            if (other != fabric && fabrics_overlap(fabric, other)) {
                return NULL;
            }
        }
        text_append_item(names, ",", fabric->name);
    }
    return names->len ? g_intern_string(names->str) : NULL;
}

static const char *
fabric_of(const struct settings *settings, const struct host *host, const struct wire *wire)
{
    if (!wire) {
        return name_fabrics(settings, host);
    }

    const struct fabric *fabric = ib_fabric_of_port(settings, host, wire, NULL);

    return fabric ? fabric->name : NULL;
}

/* The ports of a keyless entry are the operator's, whichever key it has. */
static bool
has_members(const struct ib_partition *partition)
{
    g_autoptr(GPtrArray) members = ib_partition_members(partition);

    FOR_EACH (struct ib_member, member, members) {
        if (!partition->keyless || !member->pinned) {
            return true;
        }
    }
    return false;
}

static void
add_pkey(GHashTable *pkeys, int pkey, bool with_members)
{
    void *key = GINT_TO_POINTER(pkey);

    g_hash_table_insert(pkeys, key,
                        GINT_TO_POINTER(with_members || g_hash_table_lookup(pkeys, key)));
}

static void
add_pkeys_of_state(GHashTable *pkeys, const struct ib_state *state)
{
    FOR_EACH (struct ib_partition, partition, state->partitions) {
        add_pkey(pkeys, partition->pkey, has_members(partition));
    }
    FOR_EACH_VALUE (int, pkey, state->reserved) {
        add_pkey(pkeys, *pkey, false);
    }
}

/* Whether tenants may change while this fabric, which could not be read, is away. */
static bool
can_wait(const struct fabric *fabric, const GError *cause)
{
    if (fabric->problem) {
        return false;
    }
    return !fabric->enabled || (!fabric->strict_isolation && !error_is(cause, ERROR_FAILED));
}

static bool
used_numbers(const struct settings *settings, const GPtrArray *hosts G_GNUC_UNUSED,
             bool to_allocate, struct number_sets *used, bool *later, GError **error)
{
    GHashTable *pkeys = number_set(used, PKEY_SPACE);

    FOR_EACH (struct fabric, fabric, infiniband_config(settings)->fabrics) {
        g_autoptr(GError) cause = NULL;
        g_autoptr(ib_state_t) state = ib_read_once(settings, fabric, to_allocate, &cause);

        if (state) {
            add_pkeys_of_state(pkeys, state);
        } else if (can_wait(fabric, cause)) {
            *later = true;
        } else {
            g_propagate_error(error, g_steal_pointer(&cause));
            return false;
        }

        g_autoptr(GArray) shared = fabric_shared_pkeys(fabric);

        FOR_EACH_VALUE (int, pkey, shared) {
            add_pkey(pkeys, *pkey, false);
        }
    }
    return true;
}

static bool
health(const struct settings *settings, const struct host *host, GError **error)
{
    const struct fabric *checked = NULL;

    FOR_EACH (struct wire, wire, host->wires) {
        if (wire_role(wire) != &infiniband_role) {
            continue;
        }

        const struct fabric *fabric = ib_fabric_of_port(settings, host, wire, error);

        if (!fabric) {
            return false;
        }
        if (fabric != checked && !breaker_check(fabric, error)) {
            g_prefix_error(error, "fabric %s: ", fabric->name);
            return false;
        }
        checked = fabric;
    }
    return true;
}

static void
find_away(const struct settings *settings, const GPtrArray *hosts G_GNUC_UNUSED, GHashTable *away)
{
    FOR_EACH (struct fabric, fabric, infiniband_config(settings)->fabrics) {
        if (!breaker_check(fabric, NULL)) {
            g_hash_table_add(away, g_strdup(fabric->name));
        }
    }
}

static json_t *
list_fabrics(const struct settings *settings, const GPtrArray *hosts G_GNUC_UNUSED)
{
    json_t *list = json_array();

    FOR_EACH (struct fabric, fabric, infiniband_config(settings)->fabrics) {
        json_array_append_new(list, ib_describe(fabric, "unknown", NULL));
    }
    return list;
}

static GHashTable *
read_links(const struct settings *settings, const struct host *host, const struct wire *wire)
{
    g_autoptr(GHashTable) inventory =
        ib_cached_inventory(settings, ib_fabric_of_port(settings, host, wire, NULL), NULL);

    if (!inventory) {
        return NULL;
    }

    GHashTable *links = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GHashTableIter iterator;
    void *guid = NULL;
    void *port = NULL;

    g_hash_table_iter_init(&iterator, inventory);
    while (g_hash_table_iter_next(&iterator, &guid, &port)) {
        if (((struct ib_port *)port)->active) {
            g_hash_table_add(links, g_strdup(guid_format(*(guid_t *)guid).text));
        }
    }
    return links;
}

const struct plane infiniband_plane = {
    .name = INFINIBAND_PLANE,
    .roles = (const struct port_role *const[]){&infiniband_role, NULL},
    .networks = (const struct network_kind *const[]){&infiniband_network, NULL},
    .adopter = &infiniband_adopter,
    .setup = &infiniband_setup,
    .registry = &ib_registry,
    .watcher = &(const struct device_watcher){"fabric", list_fabrics, infiniband_look},
    .link_reader = &infiniband_link_reader,
    .claim = claim,
    .batch_key = batch_key,
    .fabric_of = fabric_of,
    .pci_filter = pci_filter,
    .can_discover = infiniband_can_discover,
    .add_public_settings = fabrics_add_public_settings,
    .converge = converge,
    .await = ib_await,
    .observe = infiniband_observe,
    .used_numbers = used_numbers,
    .health = health,
    .discover = infiniband_discover,
    .find_away = find_away,
    .read_links = read_links,
};
