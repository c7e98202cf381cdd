#include "planes/nvl72/discover.h"

#include "planes/nvl72/nmxc.h"
#include "planes/nvl72/roles.h"
#include "planes/nvl72/settings.h"
#include "util/each.h"
#include "util/parallel.h"

#define IMPORT_AGAIN "run nvidia-smi on the host again, and import that"

struct listing {
    const struct nvl_domain *domain;
    struct nmxc_state *state; /* Or else: */
    GError *error;
};

static void
listing_free(void *pointer)
{
    struct listing *listing = pointer;

    g_clear_pointer(&listing->state, nmxc_state_free);
    g_clear_error(&listing->error);
    g_free(listing);
}

static void
list_gpus(void *item, void *settings)
{
    struct listing *listing = item;
    deadline_t deadline = deadline_in(3 * ((const struct settings *)settings)->connect_timeout);
    g_autoptr(nmxc_t) nmxc = nmxc_open(listing->domain, deadline, &listing->error);

    listing->state = nmxc ? nmxc_read(nmxc, &listing->error) : NULL;
}

static const struct listing *
find_by_uuid(const GPtrArray *listings, const char *uuid)
{
    FOR_EACH (struct listing, listing, listings) {
        if (g_strcmp0(listing->domain->domain_uuid, uuid) == 0) {
            return listing;
        }
    }
    return NULL;
}

static const struct listing *
find_by_gpu(const GPtrArray *listings, guint64 uid)
{
    FOR_EACH (struct listing, listing, listings) {
        if (listing->state && nmxc_find_gpu(listing->state, uid)) {
            return listing;
        }
    }
    return NULL;
}

static bool
is_in_tray_of(const struct nmxc_gpu *gpu, const struct wire *wire)
{
    return g_str_equal(gpu->chassis_serial, wire_chassis(wire)) &&
           gpu->tray_index == (guint64)wire_tray(wire);
}

/* The next three return a status, and set *detail unless it is "ok". */
static const char *
judge_listed(const struct wire *wire, const struct listing *listing, char **detail)
{
    const struct nvl_domain *domain = listing->domain;
    const struct nmxc_gpu *gpu = nmxc_find_gpu(listing->state, wire_gpu_uid(wire));

    if (!is_in_tray_of(gpu, wire)) {
        *detail = g_strdup_printf(
            "its tray has moved: domain %s has it as tray %" G_GUINT64_FORMAT
            " of chassis %.64s, and its rows as tray %d of chassis %s; " IMPORT_AGAIN,
            domain->name, gpu->tray_index, gpu->chassis_serial, wire_tray(wire),
            wire_chassis(wire));
    } else if (!g_str_equal(domain->domain_uuid, wire_domain_uuid(wire))) {
        *detail = g_strdup_printf(
            "its tray is in domain %s, whose UUID is %s and not %s; put that into its rows",
            domain->name, domain->domain_uuid, wire_domain_uuid(wire));
    } else if (gpu->location.module_id != (guint32)wire_module(wire)) {
        *detail = g_strdup_printf(
            "domain %s has %s as module %u, and its row as module %d; " IMPORT_AGAIN, domain->name,
            wire->key, gpu->location.module_id, wire_module(wire));
    }
    return *detail ? "miscabled" : "ok";
}

static const char *
judge_unlisted(const struct wire *wire, const struct listing *own, char **detail)
{
    FOR_EACH (struct nmxc_gpu, gpu, own->state->gpus) {
        if (is_in_tray_of(gpu, wire) && gpu->location.module_id == (guint32)wire_module(wire)) {
            *detail = g_strdup_printf(
                "its tray was replaced: domain %s has GPUs with other UIDs in tray %d of chassis %s; " IMPORT_AGAIN,
                own->domain->name, wire_tray(wire), wire_chassis(wire));
            return "miscabled";
        }
    }
    *detail =
        g_strdup_printf("domain %s does not list the GPU; is tray %d of chassis %s off or out?",
                        own->domain->name, wire_tray(wire), wire_chassis(wire));
    return "silent";
}

static const char *
judge(const GPtrArray *listings, const struct wire *wire, char **detail)
{
    if (wire->problem) {
        *detail = g_strdup(wire->problem);
        return "miscabled";
    }

    const struct listing *own = find_by_uuid(listings, wire_domain_uuid(wire));
    const struct listing *real = find_by_gpu(listings, wire_gpu_uid(wire));

    if (own && own->state && nmxc_find_gpu(own->state, wire_gpu_uid(wire))) {
        return judge_listed(wire, own, detail);
    }
    if (real) {
        return judge_listed(wire, real, detail);
    }
    if (!own) {
        *detail =
            g_strdup_printf("no domain has the UUID %s; register it with 'onefabric fabric add'",
                            wire_domain_uuid(wire));
        return "unknown";
    }
    if (!own->state) {
        *detail = g_strdup(own->error->message);
        return "unknown";
    }
    return judge_unlisted(wire, own, detail);
}

static json_t *
add_row(json_t *rows, const char *status, const char *detail)
{
    json_t *row = json_pack("{s:n, s:n, s:s, s:o}", "host", "pci_address", "status", status,
                            "detail", json_text(detail));

    json_array_append_new(rows, row);
    return row;
}

static void
set_values(json_t *row, const struct wire *wire)
{
    for (const struct wire_attribute *each = nvlink_role.attributes; each->name; each++) {
        json_object_set_new(row, each->column, json_text(wire_spelling(wire, each->name)));
    }
}

/* A row shows what is recorded, never what the domain has in its place: only the host can tell
 * which GPUs are its own. */
static void
add_wired(json_t *rows, const GPtrArray *listings, const struct host *host, const struct wire *wire)
{
    g_autofree char *detail = NULL;
    const char *status = judge(listings, wire, &detail);
    json_t *row = add_row(rows, status, detail);

    json_object_set_new(row, "host", json_text(host->name));
    json_object_set_new(row, "pci_address", json_string(pci_format(wire->address).text));
    set_values(row, wire);
}

static void
add_unwired(json_t *rows, const struct listing *listing, GHashTable *wired)
{
    FOR_EACH (struct nmxc_gpu, gpu, listing->state->gpus) {
        if (g_hash_table_contains(wired, nvl_uid_key(gpu->uid).text)) {
            continue;
        }

        struct nvl_uid_text uid = nvl_uid_format(gpu->uid);
        g_autofree char *tray = g_strdup_printf("%" G_GUINT64_FORMAT, gpu->tray_index);
        g_autofree char *module = g_strdup_printf("%u", gpu->location.module_id);
        struct wire *seen =
            wire_new_nvlink(0, (struct nvl_row){uid.text, gpu->chassis_serial, tray, module,
                                                listing->domain->domain_uuid});

        set_values(add_row(rows, "new", "no host has it; import nvidia-smi's CSV from its tray"),
                   seen);
        wire_free(seen);
    }
}

bool
nvl_can_discover(const struct discovery *discovery)
{
    return nvl72_config(discovery->settings)->domains->len && !discovery->only_switches;
}

json_t *
nvl_discover(const struct discovery *discovery, GPtrArray *columns)
{
    json_t *rows = json_array();

    if (discovery->only_switches) {
        return rows;
    }

    g_autoptr(GPtrArray) listings = g_ptr_array_new_with_free_func(listing_free);
    g_autoptr(GHashTable) wired = hosts_wiring(discovery->hosts);

    FOR_EACH (struct nvl_domain, domain, nvl72_config(discovery->settings)->domains) {
        g_ptr_array_add(listings,
                        g_memdup2(&(struct listing){.domain = domain}, sizeof(struct listing)));
    }
    parallel_each(listings, PARALLEL_CONNECTIONS, list_gpus, (void *)discovery->settings);
    FOR_EACH (struct host, host, discovery->hosts) {
        FOR_EACH (struct wire, wire, host->wires) {
            if (wire_role(wire) == &nvlink_role) {
                add_wired(rows, listings, host, wire);
            }
        }
    }
    FOR_EACH (struct listing, listing, listings) {
        if (listing->state) {
            add_unwired(rows, listing, wired);
        } else {
            add_row(rows, "unknown", listing->error->message);
        }
    }
    for (const struct wire_attribute *each = nvlink_role.attributes; each->name; each++) {
        if (json_array_size(rows)) {
            g_ptr_array_add(columns, (char *)each->column);
        }
    }
    return rows;
}
