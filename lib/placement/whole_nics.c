#include "placement/whole_nics.h"

struct nic_slots
nic_slots_of(const struct offer *offer, const struct slot *slot)
{
    struct slot *all = &g_array_index(offer->slots, struct slot, 0);
    struct nic_slots nic = {all + (slot - all), all + (slot - all) + 1};
    pci_address_t address = slot->device->address;

    while (nic.first > all && pci_same_slot(nic.first[-1].device->address, address)) {
        nic.first--;
    }
    while (nic.end < all + offer->slots->len && pci_same_slot(nic.end->device->address, address)) {
        nic.end++;
    }
    return nic;
}

bool
nic_is_anothers(const struct offer *offer, const struct slot *slot, const struct tenant *tenant,
                bool overlooks_kept)
{
    if (slot->kind != SLOT_NIC) {
        return false;
    }

    struct nic_slots nic = nic_slots_of(offer, slot);

    FOR_EACH_FUNCTION (function, nic) {
        bool is_held = function != slot && function->taken && !(function->kept && overlooks_kept);

        if ((is_held && (!tenant || function->holder != tenant)) ||
            (function->left_with && function->left_with != tenant)) {
            return true;
        }
    }
    return false;
}
