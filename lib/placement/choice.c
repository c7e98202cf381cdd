#include "placement/choice.h"

#include "model/catalog.h"
#include "placement/sockets.h"
#include "util/each.h"
#include "util/text.h"

/* What a search overlooks, to find out what stands in a VM's way.  Each includes those before it.
 */
enum leniency {
    OVERLOOK_NOTHING,
    OVERLOOK_KEPT,
    OVERLOOK_ROOM,
    OVERLOOK_AWAY,
    OVERLOOK_ASSIGNED,
    OVERLOOK_NETWORKS,
    OVERLOOK_VMS,
};

struct chooser {
    struct offer *offer;
    const struct vm_needs *needs;
    enum slot_kind kinds[REQUESTS_MAX];
    struct slot *const *forced; /* For each request the only slot that will do, or NULL for all. */
    enum leniency leniency;
    bool one_socket;    /* The CPUs, GPUs and NICs must share it. */
    const char *misfit; /* Why the VM could not boot with some devices that were tried. */
    int gpus_wanted;
    gpus_t free;
    uint8_t counts[GPUS_MAX + 1];
};

static bool
fits(const struct request *request, const struct slot *slot)
{
    return request_fits(request, slot->device->address, slot->device->id);
}

static enum slot_kind
kind_of(const struct offer *offer, const struct request *request)
{
    enum slot_kind kind = SLOT_OTHER;

    FOR_EACH_VALUE (struct slot, slot, offer->slots) {
        if (!fits(request, slot)) {
            continue;
        }
        if (slot->kind != SLOT_BARRED) {
            return slot->kind;
        }
        kind = SLOT_BARRED;
    }
    return kind;
}

bool
choice_is_ours(const struct offer *offer, const struct vm_needs *needs)
{
    FOR_EACH (struct request, request, needs->requests) {
        enum slot_kind kind = kind_of(offer, request);

        if (kind == SLOT_GPU || kind == SLOT_NIC) {
            return true;
        }
        FOR_EACH_VALUE (struct slot, slot, offer->slots) {
            if (slot->assignee && fits(request, slot)) {
                return true;
            }
        }
    }
    return false;
}

int
choice_count_gpus(const struct offer *offer, const struct vm_needs *needs)
{
    int count = 0;

    FOR_EACH (struct request, request, needs->requests) {
        count += kind_of(offer, request) == SLOT_GPU;
    }
    return count;
}

bool
choice_is_anothers(const struct vm_needs *needs, const struct slot *slot)
{
    if (!slot->assignee) {
        return false;
    }
    if (slot->role && needs->tenant) {
        return slot->assignee != needs->tenant;
    }
    return !tenant_owns(slot->assignee, needs->vm);
}

bool
choice_lacks_network(const struct vm_needs *needs, const struct slot *slot)
{
    return slot->role && needs->tenant && tenant_number(needs->tenant, slot->role->network) <= 0;
}

static bool
lacks_room(const struct vm_needs *needs, const struct slot *slot)
{
    return slot->no_room_for && g_hash_table_contains(slot->no_room_for, needs->tenant);
}

bool
choice_allows(const struct vm_needs *needs, const struct slot *slot)
{
    return !slot->away && !lacks_room(needs, slot) && !choice_is_anothers(needs, slot) &&
           !choice_lacks_network(needs, slot);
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
    if (slot->kind == SLOT_NIC && needs->only_rails && !(slot->rail & needs->only_rails)) {
        return false;
    }
    return (leniency >= OVERLOOK_ROOM || !lacks_room(needs, slot)) &&
           (leniency >= OVERLOOK_AWAY || !slot->away) &&
           (leniency >= OVERLOOK_ASSIGNED || !choice_is_anothers(needs, slot)) &&
           (leniency >= OVERLOOK_NETWORKS || !choice_lacks_network(needs, slot));
}

static bool
has_slot(const struct choice *choice, const struct slot *slot)
{
    for (guint i = 0; i < choice->count; i++) {
        if (choice->slots[i] == slot) {
            return true;
        }
    }
    return false;
}

/* As oned does, pins go first.  Returns the index of the next request without a slot, or -1. */
static int
next_request(const GPtrArray *requests, const struct choice *choice)
{
    int first = -1;

    for (int i = 0; i < (int)requests->len; i++) {
        const struct request *request = requests->pdata[i];

        if (choice->slots[i]) {
            continue;
        }
        if (request->pinned) {
            return i;
        }
        if (first < 0) {
            first = i;
        }
    }
    return first;
}

/* 'among', unless NULL, has the only slots that oned lists as free. */
static bool
fit_first(struct offer *offer, const struct vm_needs *needs, const struct choice *among,
          struct choice *choice)
{
    const GPtrArray *requests = needs->requests;

    *choice = (struct choice){.offer = offer,
                              .vm = needs->vm,
                              .size = needs->size,
                              .count = MIN(requests->len, REQUESTS_MAX)};
    if (requests->len > REQUESTS_MAX) {
        return false;
    }
    for (int i = next_request(requests, choice); i >= 0; i = next_request(requests, choice)) {
        FOR_EACH_VALUE (struct slot, slot, offer->slots) {
            bool is_free = among ? has_slot(among, slot) : !slot->booked && !slot->device->hidden;

            if (is_free && fits(requests->pdata[i], slot) && !has_slot(choice, slot)) {
                choice->slots[i] = slot;
                break;
            }
        }
        if (!choice->slots[i]) {
            return false;
        }
    }
    return true;
}

bool
choice_first_fit(struct offer *offer, const struct vm_needs *needs, struct choice *choice)
{
    return fit_first(offer, needs, NULL, choice) && room_holds(offer->room, needs->size);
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
is_candidate(const struct chooser *chooser, int index, const struct slot *slot)
{
    return slot->kind == chooser->kinds[index] &&
           (!chooser->forced || chooser->forced[index] == slot) &&
           fits(chooser->needs->requests->pdata[index], slot) && is_open(chooser, slot);
}

/* 'unserved' has, for each role, the GPUs that have no NIC of it yet. */
static bool
pick(const struct chooser *chooser, int index, gpus_t gpus, gpus_t *unserved, struct choice *choice)
{
    int best = -1;
    gpus_t served = 0;

    FOR_EACH_VALUE (struct slot, slot, chooser->offer->slots) {
        if (slot->gpu & ~gpus || !is_candidate(chooser, index, slot) || has_slot(choice, slot)) {
            continue;
        }

        gpus_t gpu = 0;
        int near = 0;

        if (slot->kind == SLOT_NIC) {
            near = nearest_gpu(chooser->offer, slot, unserved[role_index(slot->role)], &gpu);
        }

        /* A shared rail only decides between NICs that are equally near. */
        int worth = 2 * near + ((slot->rail & chooser->needs->rails) != 0);

        if (worth > best) {
            best = worth;
            served = gpu;
            choice->slots[index] = slot;
        }
    }
    if (best < 0) {
        return false;
    }

    /* A device that is no fabric NIC serves no GPU, and counts with the first role. */
    const struct slot *picked = choice->slots[index];
    gpus_t *waiting = &unserved[picked->kind == SLOT_NIC ? role_index(picked->role) : 0];

    if (*waiting == served) {
        /* Each GPU has one now, so the next NICs go round again. */
        *waiting = gpus;
    } else {
        *waiting &= ~served;
    }
    choice->busy += picked->busy;
    choice->nearness += best / 2;
    choice->shared_rails += best % 2;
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
                              .size = chooser->needs->size,
                              .count = requests->len,
                              .nearness_first = chooser->needs->only_rails != 0,
                              .gpus_left = gpus_count(chooser->free & ~gpus)};
    for (int i = next_request(requests, choice); i >= 0; i = next_request(requests, choice)) {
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

int
choice_compare_packing(const struct choice *a, const struct choice *b)
{
    if (a->standing.own != b->standing.own) {
        return b->standing.own - a->standing.own;
    }
    if (a->standing.shortfall != b->standing.shortfall) {
        return a->standing.shortfall - b->standing.shortfall;
    }

    int order = memcmp(a->lost, b->lost, sizeof a->lost);

    if (order) {
        return order;
    }
    if (a->standing.free != b->standing.free) {
        return a->standing.free - b->standing.free;
    }
    return a->gpus_left - b->gpus_left;
}

int
choice_compare(const struct choice *a, const struct choice *b)
{
    if (a->busy != b->busy) {
        return a->busy - b->busy;
    }
    if (a->nearness_first && a->nearness != b->nearness) {
        return b->nearness - a->nearness;
    }

    int order = choice_compare_packing(a, b);

    if (order) {
        return order;
    }
    if (a->socket != b->socket) {
        return a->socket - b->socket;
    }
    if (a->nearness != b->nearness) {
        return b->nearness - a->nearness;
    }
    if (a->spread != b->spread) {
        return a->spread - b->spread;
    }
    return b->shared_rails - a->shared_rails;
}

/* On failure, sets *lacking to the kind of device that it ran out of. */
static bool
search(struct chooser *chooser, struct choice *best, enum slot_kind *lacking)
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

static bool
finds_one(struct chooser chooser, enum leniency leniency, bool one_socket, const char **misfit)
{
    enum slot_kind lacking = SLOT_OTHER;
    struct choice choice;

    chooser.leniency = leniency;
    chooser.one_socket = one_socket;

    bool found = search(&chooser, &choice, &lacking);

    *misfit = chooser.misfit;
    return found;
}

/* A VM waits for one socket only on a host where one could hold it.  If it has its CPUs already,
 * it does not wait at all. */
static bool
keeps_to_one_socket(const struct chooser *chooser)
{
    const struct vm_needs *needs = chooser->needs;

    if (!chooser->gpus_wanted || !needs->vm || !sockets_wants_one(needs->vm, needs->requests)) {
        return false;
    }

    bool waits = !sockets_are_given(chooser->offer, needs->vm);

    return finds_one(*chooser, waits ? OVERLOOK_VMS : OVERLOOK_NOTHING, true, &(const char *){0});
}

static bool
refuse_as_full(const struct chooser *chooser, enum slot_kind lacking, GError **error)
{
    if (lacking == SLOT_GPU && chooser->offer->is_tray) {
        return obstacle_fail(error, OBSTACLE_FULL, "too few GPUs of the tray are free");
    }
    if (lacking == SLOT_GPU) {
        return obstacle_fail(error, OBSTACLE_FULL, "no NVSwitch partition of %d GPU(s) is free",
                             chooser->gpus_wanted);
    }
    if (lacking == SLOT_NIC) {
        return obstacle_fail(error, OBSTACLE_FULL, "too few fabric NICs are free");
    }
    return obstacle_fail(error, OBSTACLE_FULL, "a PCI device that it asks for is not free");
}

static const char *
find_why_away(const struct choice *choice)
{
    for (guint i = 0; i < choice->count; i++) {
        if (choice->slots[i]->why_away) {
            return choice->slots[i]->why_away;
        }
    }
    return NULL;
}

/* Names the least that a search would have to overlook. */
static bool
refuse(struct chooser *chooser, GError **error)
{
    static const struct {
        enum obstacle obstacle;
        const char *text;
    } causes[] = {
        [OVERLOOK_KEPT] = {OBSTACLE_WAITING, "the free devices are kept for an earlier request"},
        [OVERLOOK_ROOM] = {OBSTACLE_FULL, "its NVLink domain has too few multicast groups left"},
        [OVERLOOK_AWAY] = {OBSTACLE_BROKEN, "a leaf or a fabric is down or in maintenance"},
        [OVERLOOK_ASSIGNED] = {OBSTACLE_FORBIDDEN, "the free devices are another tenant's"},
        [OVERLOOK_NETWORKS] = {OBSTACLE_FORBIDDEN,
                               "its tenant has no network for such NICs; ask an operator"},
    };
    enum slot_kind lacking = SLOT_OTHER;
    const char *misfit = chooser->misfit;
    struct choice choice;

    if (!error) {
        return false;
    }
    if (misfit && !finds_one(*chooser, OVERLOOK_VMS, false, &misfit)) {
        return obstacle_fail(error, OBSTACLE_IMPOSSIBLE, "%s", misfit);
    }
    for (chooser->leniency = OVERLOOK_KEPT; chooser->leniency <= OVERLOOK_NETWORKS;
         chooser->leniency++) {
        if (search(chooser, &choice, &lacking)) {
            const char *why = chooser->leniency == OVERLOOK_AWAY ? find_why_away(&choice) : NULL;

            return obstacle_fail(error, causes[chooser->leniency].obstacle, "%s",
                                 why ? why : causes[chooser->leniency].text);
        }
    }
    if (chooser->one_socket && finds_one(*chooser, OVERLOOK_NOTHING, false, &misfit)) {
        return obstacle_fail(error, OBSTACLE_FULL,
                             "its CPUs, GPUs and NICs would not be on one socket");
    }
    if (lacking != SLOT_GPU && !finds_one(*chooser, OVERLOOK_VMS, false, &misfit)) {
        return obstacle_fail(error, OBSTACLE_IMPOSSIBLE,
                             "it asks for more NICs or other devices than the host lists");
    }
    return refuse_as_full(chooser, lacking, error);
}

/* Bit N: it is built for a VM of N GPUs, whether or not oned lists them. */
static uint32_t
list_sizes(const struct offer *offer)
{
    uint32_t sizes = 0;
    int wired = 0;

    if (!offer->is_tray) {
        FOR_EACH (struct reported_partition, partition, offer->host->reported.partitions) {
            sizes |= partition->gpus->len <= GPUS_MAX ? 1U << partition->gpus->len : 0;
        }
        return sizes;
    }
    FOR_EACH_VALUE (gpus_t, partition, offer->partitions) {
        sizes |= 1U << gpus_count(*partition);
    }
    FOR_EACH (struct wire, wire, offer->host->wires) {
        if (role_is_gpu(wire_role(wire)) && wired < GPUS_MAX) {
            wired++;
            sizes |= 1U << wired;
        }
    }
    return sizes;
}

static bool
check_size(const struct offer *offer, int wanted, GError **error)
{
    FOR_EACH_VALUE (gpus_t, partition, offer->partitions) {
        if (gpus_count(*partition) == wanted) {
            return true;
        }
    }

    uint32_t sizes = list_sizes(offer);

    if (wanted <= GPUS_MAX && sizes >> wanted & 1) {
        return obstacle_fail(error, OBSTACLE_BROKEN,
                             "too many GPUs are missing or left out by PCI_SHORT_ADDRESS");
    }
    if (offer->is_tray) {
        return obstacle_fail(error, OBSTACLE_IMPOSSIBLE,
                             "a tray has only %d GPUs; for more, make a job of several VMs",
                             g_bit_nth_msf(sizes, -1));
    }

    g_autoptr(GString) list = g_string_new(NULL);

    for (int size = 1; size <= GPUS_MAX; size++) {
        if (sizes >> size & 1) {
            g_string_append_printf(list, " %d", size);
        }
    }
    return obstacle_fail(error, OBSTACLE_IMPOSSIBLE,
                         "no NVSwitch partition has %d GPUs; ask for one of these numbers:%s",
                         wanted, list->str);
}

static bool
check_gpus(const struct chooser *chooser, GError **error)
{
    const struct offer *offer = chooser->offer;
    gpus_t pinned = 0;

    FOR_EACH (struct request, request, chooser->needs->requests) {
        const struct slot *slot = request->pinned ? offer_slot(offer, request->address) : NULL;

        pinned |= slot ? slot->gpu : 0;
    }
    if (offer->gpu_trouble) {
        return obstacle_fail(error, OBSTACLE_BROKEN, "%s", offer->gpu_trouble);
    }
    if (!check_size(offer, chooser->gpus_wanted, error)) {
        return false;
    }
    if (gpus_count(pinned) >= chooser->gpus_wanted && !offer_has_partition(offer, pinned)) {
        return obstacle_fail(
            error, OBSTACLE_IMPOSSIBLE,
            "the GPUs that it names form no NVSwitch partition; ask by VENDOR and DEVICE");
    }
    return true;
}

/* This holds however full the tray is, so it is said first. */
static bool
check_may_use_tray(const struct offer *offer, const struct vm_needs *needs, GError **error)
{
    if (needs->no_tenant) {
        return obstacle_fail(error, OBSTACLE_FORBIDDEN, "%s", needs->no_tenant);
    }
    FOR_EACH_VALUE (struct slot, slot, offer->slots) {
        if (slot->gpu && choice_lacks_network(needs, slot)) {
            return obstacle_fail(error, OBSTACLE_FORBIDDEN,
                                 "its tenant has no %s network; ask an operator",
                                 slot->role->network->name);
        }
    }
    return true;
}

static bool
survey(struct chooser *chooser, GError **error)
{
    const struct offer *offer = chooser->offer;
    const struct vm_needs *needs = chooser->needs;

    if (needs->requests->len > REQUESTS_MAX) {
        return obstacle_fail(error, OBSTACLE_IMPOSSIBLE, "it asks for more than %d PCI devices",
                             REQUESTS_MAX);
    }
    if (needs->tenant && needs->tenant->state != TENANT_ACTIVE) {
        return obstacle_fail(error, OBSTACLE_FORBIDDEN, "its tenant is %s; ask an operator",
                             tenant_state_names[needs->tenant->state]);
    }
    for (guint i = 0; i < needs->requests->len; i++) {
        chooser->kinds[i] = kind_of(offer, needs->requests->pdata[i]);
        chooser->gpus_wanted += chooser->kinds[i] == SLOT_GPU;
        if (chooser->kinds[i] == SLOT_NIC && needs->no_tenant) {
            return obstacle_fail(error, OBSTACLE_FORBIDDEN, "%s", needs->no_tenant);
        }
    }
    if (offer->is_tray && chooser->gpus_wanted && !check_may_use_tray(offer, needs, error)) {
        return false;
    }
    if (!room_holds(offer->host->total, needs->size)) {
        return obstacle_fail(error, OBSTACLE_IMPOSSIBLE,
                             "it asks for more CPU or memory than the host has");
    }
    if (offer->trouble) {
        return obstacle_fail(error, OBSTACLE_BROKEN, "%s", offer->trouble);
    }
    if (!chooser->gpus_wanted) {
        return true;
    }
    return check_gpus(chooser, error);
}

bool
choice_make(struct offer *offer, const struct vm_needs *needs, struct choice *choice,
            GError **error)
{
    struct chooser chooser = {.offer = offer, .needs = needs};
    enum slot_kind lacking = SLOT_OTHER;
    struct choice first;
    struct choice oneds;

    if (!survey(&chooser, error)) {
        return false;
    }
    chooser.one_socket = keeps_to_one_socket(&chooser);
    if (!search(&chooser, choice, &lacking)) {
        return refuse(&chooser, error);
    }
    if (!room_holds(offer->room, needs->size)) {
        return obstacle_fail(error, OBSTACLE_FULL, "too little CPU or memory is free");
    }

    /* oned's own pick needs no narrowing, so it wins where it is as good. */
    fit_first(offer, needs, NULL, &first);
    chooser.forced = first.slots;
    if (search(&chooser, &oneds, &lacking) && choice_compare(&oneds, choice) <= 0) {
        *choice = oneds;
    } else if (fit_first(offer, needs, choice, &first)) {
        memcpy((void *)choice->slots, (void *)first.slots, sizeof first.slots);
    }
    return true;
}

void
choice_take(const struct choice *choice)
{
    for (guint i = 0; i < choice->count; i++) {
        struct slot *slot = choice->slots[i];

        slot->booked = slot->taken = true;
        slot->holder_uid = choice->vm ? choice->vm->uid : -1;
        slot->holder_gid = choice->vm ? choice->vm->gid : -1;
    }
    choice->offer->room = room_minus(choice->offer->room, choice->size);
    choice->offer->pinned_vms += choice->turn > 0;
    sockets_take(choice->offer, choice->socket, choice->share);
}

void
choice_give_back(const struct choice *choice)
{
    for (guint i = 0; i < choice->count; i++) {
        struct slot *slot = choice->slots[i];

        slot->taken = false;
        slot->holder_uid = slot->holder_gid = -1;
        slot->booked = slot->device->vm_id >= 0 && !slot->busy;
    }
    choice->offer->room = room_plus(choice->offer->room, choice->size);
    sockets_give_back(choice->offer, choice->socket, choice->share);
}

uint64_t
choice_rails(const struct choice *choice)
{
    uint64_t rails = 0;

    for (guint i = 0; i < choice->count; i++) {
        rails |= choice->slots[i]->rail;
    }
    return rails;
}

void
choice_apply(const struct choice *choice, GPtrArray *requests)
{
    for (guint i = 0; i < choice->count; i++) {
        struct request *request = requests->pdata[i];

        request->address = choice->slots[i]->device->address;
        request->id = choice->slots[i]->device->id;
    }
}
