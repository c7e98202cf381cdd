/* The desired state of a host's fabric devices: a pure function of a snapshot. */
#pragma once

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
    DEVICE_GPU,       /* On a host with NVSwitches. */
    DEVICE_NIC,       /* With usable wiring. */
    DEVICE_FORBIDDEN, /* An NVSwitch, or a fabric NIC without usable wiring. */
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
    const struct wire *wire; /* DEVICE_NIC */
    enum intent intent;
    enum hold hold;
    bool in_scope;
    bool new_holder; /* To be attached for a VM that the host's grants do not yet name. */
    int vm_id;       /* The holder; for INTENT_PARK the last one; or -1. */
    char *tenant;    /* Likewise.  GPUs need none. */
    int vni;         /* INTENT_ATTACH of a NIC. */
    const struct tenant
        *network;      /* Likewise, if it still exists.  A trunk without one serves all. */
    GError *objection; /* Why the holder is not entitled, or why that is unknown. */
    bool revoked; /* To be parked, whoever holds it: it was seen in a suspended tenant's network. */

    /* Set by the plane. */
    bool settled;   /* The device was read, and is as intended. */
    bool attempted; /* This run may have attached it. */
};

/* One struct want for each fabric device.  They point into 'snapshot'. */
GPtrArray *desired_compute(const struct snapshot *snapshot, struct trigger trigger,
                           const char *fabric_nics);
struct want *desired_find(const GPtrArray *wants, pci_address_t address);
