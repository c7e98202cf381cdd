#include "placement/choice.h"

#include "model/network.h"
#include "placement/sockets.h"
#include "util/each.h"

enum slot_kind
choice_kind_of(const struct offer *offer, const struct request *request)
{
    enum slot_kind kind = SLOT_OTHER;

    FOR_EACH_VALUE (struct slot, slot, offer->slots) {
        if (!slot_fits(request, slot)) {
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
        enum slot_kind kind = choice_kind_of(offer, request);

        if (kind == SLOT_GPU || kind == SLOT_NIC) {
            return true;
        }
        FOR_EACH_VALUE (struct slot, slot, offer->slots) {
            if (slot->assignee && slot_fits(request, slot)) {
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
        count += choice_kind_of(offer, request) == SLOT_GPU;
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

bool
choice_lacks_room(const struct vm_needs *needs, const struct slot *slot)
{
    return slot->no_room_for && g_hash_table_contains(slot->no_room_for, needs->tenant);
}

bool
choice_allows(const struct vm_needs *needs, const struct slot *slot)
{
    return !slot->away && !choice_lacks_room(needs, slot) && !choice_is_anothers(needs, slot) &&
           !choice_lacks_network(needs, slot);
}

bool
choice_has_slot(const struct choice *choice, const struct slot *slot)
{
    for (guint i = 0; i < choice->count; i++) {
        if (choice->slots[i] == slot) {
            return true;
        }
    }
    return false;
}

int
choice_next_request(const GPtrArray *requests, const struct choice *choice)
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

bool
choice_fit_among(struct offer *offer, const struct vm_needs *needs, const struct choice *among,
                 struct choice *choice)
{
    const GPtrArray *requests = needs->requests;

    *choice = (struct choice){.offer = offer,
                              .vm = needs->vm,
                              .tenant = needs->tenant,
                              .size = needs->size,
                              .count = MIN(requests->len, REQUESTS_MAX)};
    if (requests->len > REQUESTS_MAX) {
        return false;
    }
    for (int i = choice_next_request(requests, choice); i >= 0;
         i = choice_next_request(requests, choice)) {
        FOR_EACH_VALUE (struct slot, slot, offer->slots) {
            bool is_free =
                among ? choice_has_slot(among, slot) : !slot->booked && !slot->device->hidden;

            if (is_free && slot_fits(requests->pdata[i], slot) && !choice_has_slot(choice, slot)) {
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
    return choice_fit_among(offer, needs, NULL, choice) && room_holds(offer->room, needs->size);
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
    if (a->sick != b->sick) {
        return a->sick - b->sick;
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
    if (a->late_planes != b->late_planes) {
        return a->late_planes - b->late_planes;
    }
    if (a->nearness != b->nearness) {
        return b->nearness - a->nearness;
    }
    if (a->spread != b->spread) {
        return a->spread - b->spread;
    }
    return b->shared_rails - a->shared_rails;
}

void
choice_take(const struct choice *choice)
{
    for (guint i = 0; i < choice->count; i++) {
        struct slot *slot = choice->slots[i];

        slot->booked = slot->taken = true;
        slot->holder = choice->tenant;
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
        slot->holder = NULL;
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
