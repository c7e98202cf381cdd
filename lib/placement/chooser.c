#include "placement/chooser.h"

#include "model/catalog.h"
#include "placement/sockets.h"
#include "placement/whole_nics.h"
#include "util/each.h"

/* For a function whose plane is in maintenance: it comes after all planes that a NIC can have. */
#define LAST_PLANE 8

static bool
is_off_rails(const struct vm_needs *needs, const struct slot *slot)
{
    return slot->kind == SLOT_NIC && needs->only_rails && !(slot->rail & needs->only_rails);
}

static bool
is_open(const struct chooser *chooser, const struct slot *slot)
{
    const struct vm_needs *needs = chooser->needs;
    enum leniency leniency = chooser->leniency;

    if (leniency == OVERLOOK_VMS) {
        return true;
    }
    if (slot->taken && !(slot->kept && leniency >= OVERLOOK_KEPT)) {
        return false;
    }
    if (is_off_rails(needs, slot)) {
        return false;
    }
    if (leniency < OVERLOOK_WHOLE_NICS &&
        nic_is_anothers(chooser->offer, slot, needs->tenant, leniency >= OVERLOOK_KEPT)) {
        return false;
    }
    return (leniency >= OVERLOOK_ROOM || !choice_lacks_room(needs, slot)) &&
           (leniency >= OVERLOOK_AWAY || !slot->away) &&
           (leniency >= OVERLOOK_ASSIGNED || !choice_is_anothers(needs, slot)) &&
           (leniency >= OVERLOOK_NETWORKS || !choice_lacks_network(needs, slot));
}

/* 2 on one PCIe switch, 1 on one NUMA node, and else 0. */
static int
nearness(const struct host_device *a, const struct host_device *b)
{
    if (a->pcie_switch && a->pcie_switch == b->pcie_switch) {
        return 2;
    }
    return a->numa_node >= 0 && a->numa_node == b->numa_node;
}

/* Returns how near the NIC is to the nearest of 'gpus', and which that is. */
static int
nearest_gpu(const struct offer *offer, const struct slot *nic, gpus_t gpus, gpus_t *nearest)
{
    int best = 0;

    *nearest = 0;
    FOR_EACH_VALUE (struct slot, slot, offer->slots) {
        if (slot->gpu & gpus && (!*nearest || nearness(slot->device, nic->device) > best)) {
            best = nearness(slot->device, nic->device);
            *nearest = slot->gpu;
        }
    }
    return best;
}

static bool
could_serve(const struct chooser *chooser, int index, const struct slot *slot,
            const struct choice *choice)
{
    return slot->kind == chooser->kinds[index] &&
           slot_fits(chooser->needs->requests->pdata[index], slot) && is_open(chooser, slot) &&
           !choice_has_slot(choice, slot);
}

static bool
are_planes_of_one_nic(const struct slot *a, const struct slot *b)
{
    return a && a->rail_planes > 1 && a->role == b->role &&
           pci_same_slot(a->device->address, b->device->address);
}

/* Whether the choice has another plane of the slot's NIC. */
static bool
has_begun(const struct choice *choice, const struct slot *slot)
{
    for (guint i = 0; slot->rail_planes > 1 && i < choice->count; i++) {
        if (are_planes_of_one_nic(choice->slots[i], slot)) {
            return true;
        }
    }
    return false;
}

static bool
can_go_on_with_a_nic(const struct chooser *chooser, int index, const struct choice *choice)
{
    if (chooser->kinds[index] != SLOT_NIC) {
        return false;
    }
    FOR_EACH_VALUE (struct slot, slot, chooser->offer->slots) {
        if (has_begun(choice, slot) && could_serve(chooser, index, slot, choice)) {
            return true;
        }
    }
    return false;
}

/* Whether the VM can have all planes of the slot's NIC, or as many as it still asks for. */
static bool
is_whole_enough(const struct chooser *chooser, int index, const struct slot *slot,
                const struct choice *choice)
{
    const GPtrArray *requests = chooser->needs->requests;
    struct nic_slots nic = nic_slots_of(chooser->offer, slot);
    int planes = 0;
    int open = 0;
    int wanted = 0;

    FOR_EACH_FUNCTION (function, nic) {
        if (are_planes_of_one_nic(function, slot)) {
            planes +=
                !(function->withheld && function->away) && !is_off_rails(chooser->needs, function);
            open += could_serve(chooser, index, function, choice);
        }
    }
    for (guint i = 0; i < requests->len; i++) {
        wanted += !choice->slots[i] && slot_fits(requests->pdata[i], slot);
    }
    return open >= MIN(planes, wanted);
}

/* A VM gets the rest of a NIC before it gets another, unless it names its functions. */
static bool
keeps_nics_whole(const struct chooser *chooser, int index, const struct slot *slot, bool must_go_on,
                 const struct choice *choice)
{
    const struct request *request = chooser->needs->requests->pdata[index];

    if (request->pinned || chooser->leniency >= OVERLOOK_WHOLE_NICS) {
        return true;
    }
    if (must_go_on) {
        return has_begun(choice, slot);
    }
    return slot->rail_planes < 2 || is_whole_enough(chooser, index, slot, choice);
}

/* What makes one device better than another for a request, the weightiest first. */
struct merit {
    bool is_sick;
    int late_plane;
    int nearness;
    bool shares_rail;
    gpus_t gpu; /* The one that it would serve. */
};

static bool
has_more_merit(struct merit a, struct merit b)
{
    if (a.is_sick != b.is_sick) {
        return b.is_sick;
    }
    if (a.late_plane != b.late_plane) {
        return a.late_plane < b.late_plane;
    }
    if (a.nearness != b.nearness) {
        return a.nearness > b.nearness;
    }
    return a.shares_rail && !b.shares_rail;
}

/* All planes of a NIC serve the GPU that its first does. */
static struct merit
merit_of(const struct chooser *chooser, const struct slot *slot, const gpus_t *unserved,
         const struct choice *choice)
{
    struct merit merit = {.is_sick = slot->sick,
                          .late_plane = slot->withheld ? LAST_PLANE : slot->rail_plane,
                          .shares_rail = slot->rail & chooser->needs->rails};

    if (slot->kind == SLOT_NIC && !has_begun(choice, slot)) {
        merit.nearness =
            nearest_gpu(chooser->offer, slot, unserved[role_index(slot->role)], &merit.gpu);
    }
    return merit;
}

/* 'unserved' has, for each role, the GPUs that have no NIC of it yet. */
static bool
pick(const struct chooser *chooser, int index, gpus_t gpus, gpus_t *unserved, struct choice *choice)
{
    bool must_go_on = can_go_on_with_a_nic(chooser, index, choice);
    struct slot *picked = NULL;
    struct merit best = {0};

    FOR_EACH_VALUE (struct slot, slot, chooser->offer->slots) {
        if (slot->gpu & ~gpus || (chooser->forced && chooser->forced[index] != slot) ||
            !could_serve(chooser, index, slot, choice) ||
            !keeps_nics_whole(chooser, index, slot, must_go_on, choice)) {
            continue;
        }

        struct merit merit = merit_of(chooser, slot, unserved, choice);

        if (!picked || has_more_merit(merit, best)) {
            picked = slot;
            best = merit;
        }
    }
    if (!picked) {
        return false;
    }

    /* A device that is no fabric NIC serves no GPU, and counts with the first role. */
    gpus_t *waiting = &unserved[picked->kind == SLOT_NIC ? role_index(picked->role) : 0];

    if (*waiting == best.gpu) {
        /* Each GPU has one now, so the next NICs go round again. */
        *waiting = gpus;
    } else {
        *waiting &= ~best.gpu;
    }
    choice->slots[index] = picked;
    choice->busy += picked->busy;
    choice->sick += best.is_sick;
    choice->late_planes += best.late_plane;
    choice->nearness += best.nearness;
    choice->shared_rails += best.shares_rail;
    return true;
}

static int
count_sockets(const struct offer *offer, gpus_t gpus)
{
    unsigned sockets = 0;

    FOR_EACH_VALUE (struct slot, slot, offer->slots) {
        int socket = slot->device->numa_node;

        if (slot->gpu & gpus && socket >= 0 && socket < SOCKETS_MAX) {
            sockets |= 1U << socket;
        }
    }
    return __builtin_popcount(sockets);
}

/* Returns the index of the request that got no device, or -1. */
static int
fill(const struct chooser *chooser, gpus_t gpus, struct choice *choice)
{
    const GPtrArray *requests = chooser->needs->requests;
    guint roles = catalog_roles()->len;
    gpus_t *unserved = g_newa(gpus_t, roles);
    uint8_t counts[GPUS_MAX + 1];

    for (guint i = 0; i < roles; i++) {
        unserved[i] = gpus;
    }
    *choice = (struct choice){.offer = chooser->offer,
                              .vm = chooser->needs->vm,
                              .tenant = chooser->needs->tenant,
                              .size = chooser->needs->size,
                              .count = requests->len,
                              .nearness_first = chooser->needs->only_rails != 0,
                              .gpus_left = gpus_count(chooser->free & ~gpus)};
    for (int i = choice_next_request(requests, choice); i >= 0;
         i = choice_next_request(requests, choice)) {
        if (!pick(chooser, i, gpus, unserved, choice)) {
            return i;
        }
    }
    if (chooser->offer->is_tray) {
        choice->spread = count_sockets(chooser->offer, gpus) +
                         count_sockets(chooser->offer, chooser->free & ~gpus);
    }
    offer_count(chooser->offer, chooser->free & ~gpus, counts);
    for (int size = 1; size <= GPUS_MAX; size++) {
        choice->lost[GPUS_MAX - size] = MAX(chooser->counts[size] - counts[size], 0);
    }
    return -1;
}

/* Whether a filled choice suits the VM's NUMA nodes.  Notes where its CPUs go. */
static bool
suits_sockets(struct chooser *chooser, struct choice *choice)
{
    const struct vm *vm = chooser->needs->vm;

    if (!vm || !vm->topology.sockets) {
        return true;
    }

    const char *misfit = sockets_misfit(vm, chooser->needs->requests, choice->slots);
    int devices = sockets_of_devices(choice->slots, choice->count);
    int cpus = sockets_of_cpus(chooser->offer, vm, choice->slots, choice->count);

    if (misfit) {
        chooser->misfit = misfit;
        return false;
    }
    if (vm->topology.sockets == 1 && cpus >= 0 && cpus < SOCKETS_MAX) {
        choice->turn = chooser->offer->pinned_vms + 1;
        choice->socket = cpus;
        choice->share = sockets_share(chooser->offer, vm, cpus);
    }
    if (!chooser->one_socket) {
        return true;
    }
    if (chooser->leniency == OVERLOOK_VMS) {
        return devices >= 0 && sockets_could_hold(chooser->offer, vm, devices);
    }
    return devices >= 0 && devices == cpus;
}

bool
chooser_search(struct chooser *chooser, struct choice *best, enum slot_kind *lacking)
{
    bool found = false;
    struct choice choice;

    chooser->free = 0;
    FOR_EACH_VALUE (struct slot, slot, chooser->offer->slots) {
        if (slot->gpu && is_open(chooser, slot)) {
            chooser->free |= slot->gpu;
        }
    }
    *lacking = SLOT_GPU;
    if (gpus_count(chooser->free) < chooser->gpus_wanted) {
        return false;
    }
    offer_count(chooser->offer, chooser->free, chooser->counts);
    if (!chooser->gpus_wanted) {
        int failed = fill(chooser, 0, best);

        *lacking = chooser->kinds[MAX(failed, 0)];
        return failed < 0 && suits_sockets(chooser, best);
    }
    FOR_EACH_VALUE (gpus_t, set, chooser->offer->usable) {
        if (gpus_count(*set) != chooser->gpus_wanted || *set & ~chooser->free) {
            continue;
        }

        int failed = fill(chooser, *set, &choice);

        if (failed < 0 && suits_sockets(chooser, &choice) &&
            (!found || choice_compare(&choice, best) < 0)) {
            *best = choice;
            found = true;
        } else if (failed >= 0 && chooser->kinds[failed] != SLOT_GPU) {
            *lacking = chooser->kinds[failed];
        }
    }
    return found;
}

bool
chooser_finds_one(struct chooser chooser, enum leniency leniency, bool one_socket,
                  const char **misfit)
{
    enum slot_kind lacking = SLOT_OTHER;
    struct choice choice;

    chooser.leniency = leniency;
    chooser.one_socket = one_socket;

    bool found = chooser_search(&chooser, &choice, &lacking);

    *misfit = chooser.misfit;
    return found;
}
