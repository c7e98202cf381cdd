#include "placement/offer.h"

#include "model/catalog.h"
#include "model/rails.h"
#include "model/refusal.h"
#include "model/uncleaned.h"
#include "planes/planes.h"
#include "planes/unfit_links.h"
#include "util/each.h"

/* Of a set of rails, one half is for the role that has planes, and one for all others. */
#define HALF_OF_BITS 32
#define USUAL_RAILS 8

/* Each set of them is listed. */
#define TRAY_GPUS_MAX 8

static bool
reports(const char *value, const char *word)
{
    return g_strcmp0(value, word) == 0;
}

/* A GPU of another model than the partitions' is a PCIe card beside the board. */
static bool
needs_partition(const struct host *host, const struct host_device *gpu)
{
    bool any_listed = false;

    FOR_EACH (struct reported_partition, partition, host->reported.partitions) {
        FOR_EACH_VALUE (pci_address_t, address, partition->gpus) {
            const struct host_device *member = host_find_device(host, *address);

            if (member && member->id.device == gpu->id.device) {
                return true;
            }
            any_listed |= member != NULL;
        }
    }
    return !any_listed && (!reports(host->reported.nvswitch_state, "NONE") || host_is_dead(host));
}

bool
host_is_tray(const struct host *host)
{
    FOR_EACH (struct wire, wire, host->wires) {
        if (role_is_gpu(wire_role(wire))) {
            return true;
        }
    }
    return false;
}

uint64_t
offer_rail_of(const struct host *host, const struct wire *wire)
{
    const struct port_role *role = wire_role(wire);
    int rail = wire_rail(host->wires, wire);
    int bit = (wire_rail_plane(host->wires, wire) * USUAL_RAILS + rail) % HALF_OF_BITS;

    /* Unusual hosts may have two rails on one bit, which only makes a job's rails less alike. */
    if (!role->has_rail_planes) {
        bit = HALF_OF_BITS + (role_index(role) * USUAL_RAILS + rail) % HALF_OF_BITS;
    }
    return (uint64_t)1 << bit;
}

static GQuark
leaf_of(const struct wire *wire)
{
    if (wire->switch_name || !wire_role(wire)->leaf) {
        return g_quark_from_string(wire->switch_name);
    }

    g_autofree char *name = wire_role(wire)->leaf(wire);

    return g_quark_from_string(name);
}

static bool
is_listed_away(const struct terms *terms, const char *name)
{
    return terms->away && g_hash_table_contains(terms->away, name);
}

/* Whether a VM can have the port even if its leaf does not answer, which in a plane's maintenance
 * it may cease to do at any moment.  Notes if only one tenant's VM can. */
static bool
is_vouched_for(struct slot *slot, const struct maintenance *of_plane, const struct wire *wire,
               const struct terms *terms)
{
    int selector = maintenance_confirmed(of_plane, wire);

    if (selector > 0) {
        slot->left_with = tenants_find_vni(terms->tenants, selector);
    }
    return selector == 0 || slot->left_with;
}

static void
judge_port(struct slot *slot, const struct host *host, const struct wire *wire,
           const struct terms *terms)
{
    const char *far_end = wire_far_end(terms->settings, host, wire);
    const struct maintenance *of_plane =
        maintenance_find_rail_plane(terms->maintenance, host->wires, wire);

    slot->role = wire_role(wire);
    slot->withheld = of_plane != NULL;
    if (!far_end || (of_plane ? !is_vouched_for(slot, of_plane, wire, terms)
                              : is_listed_away(terms, far_end))) {
        slot->away = true;
        if (role_is_gpu(slot->role)) {
            slot->why_away = far_end ? "its NVLink domain does not answer, or is not ready"
                                     : "its NVLink domain is not registered";
        }
    } else if (is_listed_away(terms, wire->key)) {
        slot->away = true;
        slot->why_away = g_hash_table_lookup(terms->away, wire->key);
    } else {
        slot->away = maintenance_find(terms->maintenance, host->id, wire) != NULL;
    }
}

/* A link in maintenance is down on purpose. */
static const struct unfit_link *
find_unfit(const struct host *host, const struct wire *wire, const struct terms *terms)
{
    const struct unfit_link *unfit = terms->unfit_links && !wire->problem
                                         ? g_hash_table_lookup(terms->unfit_links, wire->key)
                                         : NULL;

    if (!unfit || maintenance_find(terms->maintenance, host->id, wire) ||
        maintenance_find_rail_plane(terms->maintenance, host->wires, wire)) {
        return NULL;
    }
    return unfit;
}

/* A NIC is as bad as its worst plane. */
static void
judge_links(struct slot *slot, const struct host *host, const struct wire *wire,
            const struct terms *terms)
{
    FOR_EACH (struct wire, other, host->wires) {
        bool is_of_nic = other == wire ||
                         (slot->rail_planes > 1 && pci_same_slot(other->address, wire->address));
        const struct unfit_link *unfit =
            is_of_nic && !slot->away ? find_unfit(host, other, terms) : NULL;

        if (unfit && unfit->is_dead) {
            slot->away = true;
            slot->why_away = "the link of a free NIC is dead";
        } else if (unfit) {
            slot->sick = true;
        }
    }
}

static bool
is_gpu_of_tray(const struct host *host, const struct host_device *device, const struct wire *wire,
               const struct terms *terms)
{
    if (wire) {
        return role_is_gpu(wire_role(wire));
    }
    return planes_wire_gpu(terms->settings, host, device);
}

/* One without usable wiring is a GPU all the same, or OpenNebula would be left to hand it out. */
static void
classify_gpu_of_tray(struct slot *slot, struct offer *offer, const struct wire *wire,
                     const struct terms *terms)
{
    slot->kind = SLOT_GPU;
    offer->is_tray = true;
    if (!wire || wire->problem) {
        slot->away = true;
        slot->why_away = "a GPU has no usable wiring";
        return;
    }

    const char *island = wire_role(wire)->island(wire);
    const char *fabric = wire_fabric(terms->settings, offer->host, wire);

    offer->island = g_quark_from_string(island);
    offer->island_name = fabric ? fabric : island;
    if (terms->full) {
        slot->no_room_for = g_hash_table_lookup(terms->full, GUINT_TO_POINTER(offer->island));
    }
    judge_port(slot, offer->host, wire, terms);
}

/* An assignment from before NICs were assigned whole may name only some of a NIC's functions. */
static void
follow_assignment(struct slot *slot, const struct host *host, const struct terms *terms)
{
    FOR_EACH (struct tenant, tenant, terms->tenants) {
        FOR_EACH_VALUE (struct assignment, assignment, tenant->assignments) {
            if (assignment->host_id != host->id || assignment->whole ||
                !pci_same_slot(assignment->address, slot->device->address)) {
                continue;
            }
            if (slot->assignee && slot->assignee != tenant) {
                slot->away = true;
                slot->why_away = "two tenants are assigned parts of one NIC; ask an operator";
            } else {
                slot->assignee = tenant;
            }
        }
    }
}

static void
classify(struct slot *slot, struct offer *offer, const struct terms *terms)
{
    const struct host *host = offer->host;
    struct pci_id id = slot->device->id;
    const struct wire *wire = wiring_find(host->wires, slot->device->address);

    if (is_gpu_of_tray(host, slot->device, wire, terms)) {
        classify_gpu_of_tray(slot, offer, wire, terms);
    } else if (wire && !wire->problem && !wire_role(wire)->is_trunk &&
               !host_has_bridge_at(host, wire->address)) {
        slot->kind = SLOT_NIC;
        slot->rail = offer_rail_of(host, wire);
        slot->rail_plane = wire_rail_plane(host->wires, wire);
        slot->rail_planes = wire_count_rail_planes(host->wires, wire);
        slot->leaf = leaf_of(wire);
        judge_port(slot, host, wire, terms);
        judge_links(slot, host, wire, terms);
        follow_assignment(slot, host, terms);
    } else if (wire || planes_bar_device(terms->settings, host, slot->device) ||
               (!pci_is_gpu(id) && pci_id_listed(id, terms->settings->fabric_nics))) {
        slot->kind = SLOT_BARRED;
    } else if (pci_is_gpu(id) && !host_is_tray(host) && needs_partition(host, slot->device)) {
        slot->kind = SLOT_GPU;
    }
}

/* Nobody is offered a free device before it is cleaned, since its cleaning begins at once. */
static void
judge_cleaning(struct slot *slot, const struct host *host)
{
    const struct uncleaned *record =
        uncleaned_find(host->reported.uncleaned, slot->device->address);

    if (record && !uncleaned_is_in_use(record, host)) {
        slot->awaits_cleaning = !slot->away && record->state != CLEANING_FAILED;
        slot->away = true;
        slot->why_away = uncleaned_why_barred(record);
    }
}

static int
compare_slots(const void *a, const void *b)
{
    return pci_compare(((const struct slot *)a)->device->address,
                       ((const struct slot *)b)->device->address);
}

static void
add_slots(struct offer *offer, const struct terms *terms, int vm_id)
{
    const struct host *host = offer->host;
    int gpus = 0;

    FOR_EACH_VALUE (struct host_device, device, host->devices) {
        const struct pinning *holders = pinnings_find(terms->pinnings, device->vm_id);
        struct slot slot = {
            .device = device,
            .booked = device->vm_id >= 0 && device->vm_id != vm_id,
            .assignee = tenants_find_assignee(terms->tenants, host->id, device->address),
            .holder_uid = -1,
            .holder_gid = -1,
        };

        slot.taken = slot.booked && !(holders && holders->gives_back);
        classify(&slot, offer, terms);
        judge_cleaning(&slot, host);
        if (slot.kind == SLOT_GPU && gpus < GPUS_MAX) {
            slot.gpu = (gpus_t)1 << gpus;
            gpus++;
        }
        g_array_append_val(offer->slots, slot);
    }
    g_array_sort(offer->slots, compare_slots);
    FOR_EACH (struct pinning, pinning, terms->pinnings) {
        if (pinning->host_id != host->id || pinning->vm_id == vm_id) {
            continue;
        }
        FOR_EACH (struct request, request, pinning->requests) {
            struct slot *slot = offer_slot(offer, request->address);

            if (slot) {
                slot->taken = true;
            }
        }
    }
}

/* None unless oned lists them all. */
static gpus_t
gpus_of(const struct offer *offer, const struct reported_partition *partition)
{
    gpus_t gpus = 0;

    FOR_EACH_VALUE (pci_address_t, address, partition->gpus) {
        const struct slot *slot = offer_slot(offer, *address);

        if (!slot || !slot->gpu) {
            return 0;
        }
        gpus |= slot->gpu;
    }
    return gpus;
}

static int
compare_sizes(const void *a, const void *b)
{
    return gpus_count(*(const gpus_t *)b) - gpus_count(*(const gpus_t *)a);
}

static void
add_partitions(struct offer *offer, enum activation activation)
{
    const GPtrArray *reported = offer->host->reported.partitions;
    gpus_t by_hand = 0;

    FOR_EACH (struct reported_partition, partition, reported) {
        if (partition->by_hand) {
            by_hand |= gpus_of(offer, partition);
        }
    }
    FOR_EACH (struct reported_partition, partition, reported) {
        gpus_t gpus = gpus_of(offer, partition);
        bool may_be_active = activation == ACTIVATION_AUTO ? !(gpus & by_hand) : partition->active;

        if (gpus) {
            g_array_append_val(offer->partitions, gpus);
        }
        if (gpus && (may_be_active || partition->by_hand)) {
            g_array_append_val(offer->usable, gpus);
        }
    }
    g_array_sort(offer->usable, compare_sizes);
}

static void
add_every_set(struct offer *offer)
{
    gpus_t all = 0;

    FOR_EACH_VALUE (struct slot, slot, offer->slots) {
        all |= slot->gpu;
    }
    for (gpus_t set = 1; set <= all && set >> TRAY_GPUS_MAX == 0; set++) {
        g_array_append_val(offer->partitions, set);
        g_array_append_val(offer->usable, set);
    }
    g_array_sort(offer->usable, compare_sizes);
}

static const char *
find_trouble(const struct host *host, const struct terms *terms)
{
    if (host->stale) {
        return "the host is not monitored";
    }
    if (host->disabled) {
        return "the host is disabled";
    }
    if (g_strcmp0(host->repair.state, "RUNNING") == 0) {
        return "the host is being repaired";
    }
    if (!host->reported.has_gate) {
        return "isolation is not set up on it";
    }
    if (maintenance_find(terms->maintenance, host->id, NULL)) {
        return "the host is in maintenance";
    }
    return NULL;
}

/* The probe cannot see that partitions fail to start.  A VM that still waits for one can. */
static const char *
find_gpu_trouble(const struct offer *offer, const struct terms *terms)
{
    const struct host *host = offer->host;

    if (offer->is_tray && host_is_dead(host)) {
        return "its monitoring finds its GPUs dead";
    }
    if (!offer->is_tray &&
        (!reports(host->reported.nvswitch_state, "READY") || host_is_dead(host))) {
        return "its NVSwitch fabric is not ready";
    }
    if (refusals_find_for_nvlink(terms->refusals, host)) {
        return "NVLink has failed for a VM there";
    }
    return NULL;
}

struct offer *
offer_new(const struct host *host, const struct terms *terms, int vm_id)
{
    struct offer *offer = g_new(struct offer, 1);
    const struct reported *reported = &host->reported;

    *offer = (struct offer){
        .host = host,
        .stands_back = reports(reported->mode, "off") || reports(reported->mode, "observe"),
        .trouble = find_trouble(host, terms),
        .room = room_minus(host->total, host->used),
        .slots = g_array_new(FALSE, FALSE, sizeof(struct slot)),
        .partitions = g_array_new(FALSE, FALSE, sizeof(gpus_t)),
        .usable = g_array_new(FALSE, FALSE, sizeof(gpus_t)),
    };
    for (int socket = 0; socket < SOCKETS_MAX; socket++) {
        offer->sockets[socket] = host->sockets[socket].free;
    }
    add_slots(offer, terms, vm_id);
    offer->gpu_trouble = find_gpu_trouble(offer, terms);
    if (offer->is_tray) {
        add_every_set(offer);
    } else {
        add_partitions(offer, terms->settings->activation);
    }
    return offer;
}

static struct offer *
copy_emptied(const struct offer *offer)
{
    struct offer *emptied = g_memdup2(offer, sizeof *offer);

    emptied->room = offer->host->total;
    for (int socket = 0; socket < SOCKETS_MAX; socket++) {
        emptied->sockets[socket] = offer->host->sockets[socket].total;
    }
    emptied->slots = g_array_copy(offer->slots);
    emptied->partitions = g_array_ref(offer->partitions);
    emptied->usable = g_array_ref(offer->usable);
    FOR_EACH_VALUE (struct slot, slot, emptied->slots) {
        slot->busy = slot->taken || slot->awaits_cleaning;
        slot->away = slot->away && !slot->awaits_cleaning;
        slot->booked = slot->taken = slot->kept = false;
    }
    return emptied;
}

GPtrArray *
offers_emptied(const GPtrArray *offers)
{
    GPtrArray *emptied = g_ptr_array_new_full(offers->len, offer_free);

    FOR_EACH (struct offer, offer, offers) {
        g_ptr_array_add(emptied, copy_emptied(offer));
    }
    return emptied;
}

void
offer_free(void *pointer)
{
    struct offer *offer = pointer;

    if (offer) {
        g_array_unref(offer->slots);
        g_array_unref(offer->partitions);
        g_array_unref(offer->usable);
        g_free(offer);
    }
}

struct slot *
offer_slot(const struct offer *offer, pci_address_t address)
{
    FOR_EACH_VALUE (struct slot, slot, offer->slots) {
        if (slot->device->address == address) {
            return slot;
        }
    }
    return NULL;
}

gpus_t
offer_gpus_of(const struct offer *offer, const GPtrArray *requests)
{
    gpus_t gpus = 0;

    FOR_EACH (struct request, request, requests) {
        const struct slot *slot = offer_slot(offer, request->address);

        gpus |= slot ? slot->gpu : 0;
    }
    return gpus;
}

bool
offer_has_partition(const struct offer *offer, gpus_t gpus)
{
    FOR_EACH_VALUE (gpus_t, partition, offer->partitions) {
        if (*partition == gpus) {
            return true;
        }
    }
    return false;
}

void
offer_count(const struct offer *offer, gpus_t free, uint8_t *counts)
{
    gpus_t left = 0;
    int size = 0;

    memset(counts, 0, GPUS_MAX + 1);
    FOR_EACH_VALUE (gpus_t, set, offer->usable) {
        if (gpus_count(*set) != size) {
            size = gpus_count(*set);
            left = free;
        }
        if (!(*set & ~left)) {
            left &= ~*set;
            counts[size]++;
        }
    }
}
