/* A NIC goes to one tenant, and with all its planes to one VM.  No I/O. */
#pragma once

#include "placement/offer.h"

/* The slots of one NIC, which lie side by side in their offer. */
struct nic_slots {
    struct slot *first;
    struct slot *end;
};

#define FOR_EACH_FUNCTION(function, nic)                                                           \
    for (struct slot *function = (nic).first; function < (nic).end; function++)

/* 'slot' is one of the offer's, and among the result. */
struct nic_slots nic_slots_of(const struct offer *offer, const struct slot *slot);

/* Whether a function of the slot's NIC is with another tenant than 'tenant', which may be NULL, or
 * with one that is not known. */
bool nic_is_anothers(const struct offer *offer, const struct slot *slot,
                     const struct tenant *tenant, bool overlooks_kept);
