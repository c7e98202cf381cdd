#include "placement/objections.h"

#include "model/network.h"
#include "placement/whole_nics.h"
#include "util/each.h"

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

static bool
awaits_plane(const struct choice *choice)
{
    for (guint i = 0; i < choice->count; i++) {
        struct nic_slots nic = nic_slots_of(choice->offer, choice->slots[i]);

        FOR_EACH_FUNCTION (function, nic) {
            if (!function->taken && function->left_with && function->left_with != choice->tenant) {
                return true;
            }
        }
    }
    return false;
}

bool
objections_name_obstacle(struct chooser *chooser, GError **error)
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
        [OVERLOOK_WHOLE_NICS] = {OBSTACLE_FULL,
                                 "too few whole NICs are free; other VMs have parts of the rest"},
    };
    enum slot_kind lacking = SLOT_OTHER;
    const char *misfit = chooser->misfit;
    struct choice choice;

    if (!error) {
        return false;
    }
    if (misfit && !chooser_finds_one(*chooser, OVERLOOK_VMS, false, &misfit)) {
        return obstacle_fail(error, OBSTACLE_IMPOSSIBLE, "%s", misfit);
    }
    for (chooser->leniency = OVERLOOK_KEPT; chooser->leniency <= OVERLOOK_WHOLE_NICS;
         chooser->leniency++) {
        if (chooser_search(chooser, &choice, &lacking)) {
            const char *why = chooser->leniency == OVERLOOK_AWAY ? find_why_away(&choice) : NULL;

            if (chooser->leniency == OVERLOOK_WHOLE_NICS && awaits_plane(&choice)) {
                return obstacle_fail(error, OBSTACLE_BROKEN, REASON_KEPT_BY_PLANE);
            }
            return obstacle_fail(error, causes[chooser->leniency].obstacle, "%s",
                                 why ? why : causes[chooser->leniency].text);
        }
    }
    if (chooser->one_socket && chooser_finds_one(*chooser, OVERLOOK_NOTHING, false, &misfit)) {
        return obstacle_fail(error, OBSTACLE_FULL,
                             "its CPUs, GPUs and NICs would not be on one socket");
    }
    if (lacking != SLOT_GPU && !chooser_finds_one(*chooser, OVERLOOK_VMS, false, &misfit)) {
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

bool
objections_survey(struct chooser *chooser, GError **error)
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
        chooser->kinds[i] = choice_kind_of(offer, needs->requests->pdata[i]);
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
