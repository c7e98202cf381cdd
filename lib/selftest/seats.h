/* Which devices of two hosts a selftest borrows.  It has two tenants, and each has a seat on each
 * host: a VM, or on bare metal an assignment.  Nothing here does I/O. */
#pragma once

#include "model/host.h"
#include "util/json.h"
#include "util/settings.h"

#define SEATS 4

struct seat {
    int tenant; /* 0 or 1. */
    const struct host *host;
    GArray *gpus;
    int vm_id; /* -1 until there is one. */
};

struct seat_port {
    struct seat *seat;
    const struct wire *wire;
    const struct seat_port *partner; /* The other host's port on the same rail. */
    const char *network;             /* Interned.  Two ports can meet only if this is the same. */
    const char *address;             /* Of the NIC, on a routed port; else NULL. */
    char *gateway;                   /* Likewise. */
};

struct seating {
    struct seat seats[SEATS];
    GPtrArray *ports;    /* struct seat_port */
    GPtrArray *left_out; /* char: each kind of wired port that cannot be tested, and why. */
};
typedef struct seating seating_t;

struct seating_request {
    const struct settings *settings;
    const struct host *hosts[2];
    const GPtrArray *tenants; /* The site's, whose assignments are not touched. */
    bool only_leaves;
    bool without_gpus;
};

/* The hosts must outlive the result. */
struct seating *seating_choose(const struct seating_request *request, GError **error);
void seating_free(struct seating *seating);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(seating_t, seating_free)

#define FOR_EACH_SEAT(each, seating)                                                               \
    for (struct seat *each = (seating)->seats; each < (seating)->seats + SEATS; each++)

/* The PCI addresses of its GPUs and ports, as texts. */
char **seat_devices(const struct seating *seating, const struct seat *seat);

/* How many of its ports are GPUs.  Those are not among its 'gpus'. */
guint seat_wired_gpus(const struct seating *seating, const struct seat *seat);

/* The networks that the tenants need, with commas; empty without a port. */
char *seating_networks(const struct seating *seating);

/* "gpu01 0000:18:00.0 (192.0.2.21 swp1s0)".  The text lasts for ever. */
const char *seat_port_name(const struct seat_port *port);

/* {"tenant", "host", "device", "kind", "port"} for each device. */
json_t *seating_to_rows(const struct seating *seating);
