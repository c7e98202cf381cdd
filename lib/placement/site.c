#include "placement/site.h"

#include "one/maintenance.h"
#include "one/objects.h"
#include "one/pinnings.h"
#include "one/refusals.h"
#include "one/tenants.h"
#include "placement/whole_nics.h"
#include "planes/planes.h"
#include "planes/unfit_links.h"
#include "util/each.h"

struct site *
site_new(const struct placer *placer)
{
    return g_memdup2(
        &(struct site){
            .placer = placer,
            .terms = {.settings = placer->settings,
                      .away = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                      .unfit_links = g_hash_table_new(g_str_hash, g_str_equal),
                      .full = g_hash_table_new_full(NULL, NULL, NULL,
                                                    (GDestroyNotify)g_hash_table_unref)},
            .unfit_links = g_ptr_array_new_with_free_func(unfit_link_free),
            .vnets = g_ptr_array_new_with_free_func(vnet_free),
            .rails = g_hash_table_new_full(NULL, NULL, NULL, g_free),
            .texts = g_string_chunk_new(256)},
        sizeof(struct site));
}

struct site *
site_read(const struct placer *placer, GError **error)
{
    g_autoptr(site_t) site = site_new(placer);

    site->tenants = one_read_tenants(placer->one, error);
    if (!site->tenants) {
        return NULL;
    }
    site->maintenance = one_read_maintenance(placer->one, error);
    if (!site->maintenance) {
        return NULL;
    }
    site->pinnings = one_read_pinnings(placer->one, error);
    if (!site->pinnings) {
        return NULL;
    }
    site->terms.tenants = site->tenants;
    site->terms.maintenance = site->maintenance;
    site->terms.pinnings = site->pinnings;
    return g_steal_pointer(&site);
}

void
site_free(struct site *site)
{
    if (site) {
        g_clear_pointer(&site->tenants, g_ptr_array_unref);
        g_clear_pointer(&site->maintenance, g_ptr_array_unref);
        g_clear_pointer(&site->pinnings, g_ptr_array_unref);
        g_clear_pointer(&site->refusals, g_ptr_array_unref);
        g_clear_error(&site->no_refusals);
        g_ptr_array_unref(site->vnets);
        g_hash_table_unref(site->terms.away);
        g_hash_table_unref(site->terms.full);
        g_hash_table_unref(site->terms.unfit_links);
        g_ptr_array_unref(site->unfit_links);
        g_hash_table_unref(site->rails);
        g_string_chunk_free(site->texts);
        g_free(site);
    }
}

bool
site_delete_pinning(struct site *site, struct pinning *pinning, GError **error)
{
    if (!one_delete_pinning(site->placer->one, pinning, error)) {
        return false;
    }
    g_ptr_array_remove(site->pinnings, pinning);
    return true;
}

static void
drop_unlisted_devices(struct host *host)
{
    for (guint i = host->devices->len; i > 0; i--) {
        const struct host_device *device = &g_array_index(host->devices, struct host_device, i - 1);

        if (device->vm_id < 0 && !host_allows_device(host, host->cluster_addresses, device)) {
            g_array_remove_index(host->devices, i - 1);
        }
    }
}

bool
site_review_hosts(struct site *site, const GPtrArray *hosts, GError **error)
{
    if (!one_read_cluster_addresses(site->placer->one, hosts, error)) {
        return false;
    }
    FOR_EACH (struct host, host, hosts) {
        drop_unlisted_devices(host);
    }

    /* Without them a VM is at worst refused, and 'status' tells of the damage. */
    site->refusals = one_read_refusals(site->placer->one, &site->no_refusals);
    site->terms.refusals = site->refusals;
    return true;
}

bool
site_needs_fabrics(const GPtrArray *requests, const GPtrArray *hosts)
{
    FOR_EACH (struct host, host, hosts) {
        if (requests->len && host_is_tray(host)) {
            return true;
        }
    }
    return requests_count_nics(requests) > 0;
}

static void
learn_room(struct site *site, const struct wire *wire)
{
    const struct port_role *role = wire_role(wire);

    if (!role_is_gpu(role) || wire->problem || !role->plane->find_full) {
        return;
    }

    void *island = GUINT_TO_POINTER(g_quark_from_string(role->island(wire)));

    if (!g_hash_table_contains(site->terms.full, island)) {
        GHashTable *refused = g_hash_table_new(NULL, NULL);

        role->plane->find_full(site->placer->settings, wire, site->tenants, refused);
        g_hash_table_insert(site->terms.full, island, refused);
    }
}

void
site_learn_links(struct site *site, const GPtrArray *hosts)
{
    GPtrArray *links = unfit_links_load(site->placer->settings, hosts);

    FOR_EACH (struct unfit_link, unfit, links) {
        g_hash_table_insert(site->terms.unfit_links, unfit->link->key, unfit);
    }
    g_ptr_array_extend_and_steal(site->unfit_links, links);
}

void
site_try_fabrics(struct site *site, const GPtrArray *hosts)
{
    site_learn_links(site, hosts);
    planes_find_away(site->placer->settings, hosts, site->terms.away);
    if (!site->tenants) {
        return;
    }
    FOR_EACH (struct host, host, hosts) {
        FOR_EACH (struct wire, wire, host->wires) {
            learn_room(site, wire);
        }
    }
}

static void
add_rail(struct site *site, const struct vm *holder, uint64_t rail)
{
    FOR_EACH (struct tenant, tenant, site->tenants) {
        if (tenant_owns(tenant, holder)) {
            uint64_t *known = g_hash_table_lookup(site->rails, tenant);
            uint64_t rails = rail | (known ? *known : 0);

            g_hash_table_insert(site->rails, tenant, g_memdup2(&rails, sizeof rails));
        }
    }
}

void
site_learn_rails(struct site *site, const GPtrArray *hosts, const GPtrArray *vms)
{
    g_autoptr(GHashTable) by_id = g_hash_table_new(NULL, NULL);

    FOR_EACH (struct vm, vm, vms) {
        /* One that is still to be given its NICs says nothing of where the others are. */
        if (vm_phase(vm) == PHASE_RUNNING || vm_phase(vm) == PHASE_BOOTING) {
            g_hash_table_insert(by_id, GINT_TO_POINTER(vm->id), vm);
        }
    }
    FOR_EACH (struct host, host, hosts) {
        FOR_EACH (struct wire, wire, host->wires) {
            const struct host_device *device = host_find_device(host, wire->address);
            const struct vm *holder =
                device ? g_hash_table_lookup(by_id, GINT_TO_POINTER(device->vm_id)) : NULL;

            if (holder && !role_is_gpu(wire_role(wire))) {
                add_rail(site, holder, offer_rail_of(host, wire));
            }
        }
    }
}

bool
site_find_needs(struct site *site, const struct vm *vm, const GPtrArray *requests,
                struct vm_needs *needs, GError **error)
{
    g_autoptr(GError) no_tenant = NULL;

    FOR_EACH_VALUE (int, id, vm->vnet_ids) {
        if (!one_add_vnet(site->placer->one, site->vnets, *id, error)) {
            return false;
        }
    }

    const struct tenant *tenant = tenant_of_vm(vm, site->vnets, site->tenants, &no_tenant);
    const uint64_t *rails = g_hash_table_lookup(site->rails, tenant);

    *needs = (struct vm_needs){
        .requests = requests, .vm = vm, .tenant = tenant, .rails = rails ? *rails : 0};
    if (!tenant && !vm->awaits_network) {
        needs->no_tenant = g_string_chunk_insert_const(site->texts, no_tenant->message);
    }
    return true;
}

static bool
has_free_function(struct nic_slots nic)
{
    FOR_EACH_FUNCTION (function, nic) {
        if (function->kind == SLOT_NIC && !function->taken) {
            return true;
        }
    }
    return false;
}

static const struct tenant *
read_tenant_of(struct site *site, int vm_id)
{
    g_autoptr(vm_t) vm = one_read_vm(site->placer->one, vm_id, NULL);
    struct vm_needs needs;

    return vm && site_find_needs(site, vm, vm->requests, &needs, NULL) ? needs.tenant : NULL;
}

struct offer *
site_offer(struct site *site, const struct host *host, int vm_id)
{
    struct offer *offer = offer_new(host, &site->terms, vm_id);

    FOR_EACH_VALUE (struct slot, slot, offer->slots) {
        if (site->tenants && slot->booked && slot->taken &&
            has_free_function(nic_slots_of(offer, slot))) {
            slot->holder = read_tenant_of(site, slot->device->vm_id);
        }
    }
    return offer;
}
