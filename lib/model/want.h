/* What should become of one device. */
#pragma once

#include "model/cause.h"
#include "model/snapshot.h"

enum event {
    EVENT_NONE,   /* Look at the whole host. */
    EVENT_CHANGE, /* The VM changed state: look at what it holds and at what nobody holds. */
    EVENT_START,  /* It is about to start, or to get a NIC.  Only this can be refused. */
    EVENT_STARTED,
    EVENT_STOP, /* It has stopped, or lost a NIC. */
};

struct trigger {
    enum event event;
    int vm_id;
};

enum device_kind {
    DEVICE_GPU,       /* That a plane joins within its host.  It needs no wiring and no tenant. */
    DEVICE_NIC,       /* Any port with usable wiring, which a GPU can be too. */
    DEVICE_FORBIDDEN, /* No VM may have it: it controls a fabric, or lacks usable wiring. */
};

enum intent {
    INTENT_LEAVE,
    INTENT_ATTACH,
    INTENT_PARK,
};

/* Why a device is only to be looked at, though it may differ from the intent. */
enum hold {
    HOLD_NONE,
    HOLD_MAINTENANCE,
    HOLD_UNGRANTED, /* Only the host's word is behind it: enough to keep a network, not to join. */
    HOLD_UNPLANNED,
    HOLD_BUSY, /* Its VM is between states or cannot be read, so only a leak is a fault. */
};

struct want {
    pci_address_t address;
    enum device_kind kind;
    const struct plane *plane; /* That attaches and parks it; NULL for DEVICE_FORBIDDEN. */
    const struct wire *wire;   /* DEVICE_NIC */
    enum intent intent;
    enum hold hold;
    bool in_scope;
    bool new_holder; /* To be attached for a VM that the host's grants do not yet name. */
    int vm_id;       /* The holder; for INTENT_PARK the last one; or -1. */
    char *tenant;    /* Likewise.  A DEVICE_GPU needs none. */

    /* For INTENT_ATTACH of a NIC: the tenant_selector() to be granted, and the tenant if it still
     * exists.  A trunk without a tenant serves all. */
    int selector;
    const struct tenant *network;

    GError *objection;        /* Why the holder is not entitled, or why that is unknown. */
    enum refusal_cause cause; /* Of that objection, unless it is that the VM has no one tenant. */
    bool revoked; /* To be parked, whoever holds it: it was seen in a suspended tenant's network. */

    /* Its VM is entitled to it, but its rail plane is in maintenance.  The VM may have it parked.
     */
    bool withheld;
    bool vouched; /* It could not be read, and that maintenance vouches for it. */

    /* Set by the plane. */
    bool settled;   /* The device was read, and is as intended. */
    bool attempted; /* This run may have attached it. */
};

/* Whether, after the planes have run, its VM may start with it. */
bool want_is_ready(const struct want *want);

struct want *desired_find(const GPtrArray *wants, pci_address_t address);

/* What applies to an attached NIC in place of a VM's own SPX_* attribute; NULL if nothing does.
 * Sets *is_private if the VM's owner is not to learn it. */
char *want_true_value(const struct want *want, const struct vm_claim *claim, bool *is_private);
