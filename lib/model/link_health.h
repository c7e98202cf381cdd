/* The health of one cable: what a plane reads of it, and what that is judged to mean.  No I/O.
 * docs/links.md explains the states. */
#pragma once

#include "model/pci.h"
#include "util/json.h"

/* Worst first. */
enum link_state {
    LINK_STATE_DOWN,
    LINK_STATE_PROTODOWN, /* The switch holds it down. */
    LINK_STATE_FLAPPING,
    LINK_STATE_ERRORS,
    LINK_STATE_OPTICS,
    LINK_STATE_DROPS,
    LINK_STATE_UNKNOWN, /* It could not be read, or a counter is stuck. */
    LINK_STATE_IDLE,    /* It has no link, and nothing runs that would bring one up. */
    LINK_STATE_PARKED,  /* Its port is shut on purpose, so the cable cannot be judged. */
    LINK_STATE_OK,
    LINK_STATE_COUNT
};

const char *link_state_name(enum link_state state);

/* It carries nothing though it should. */
static inline bool
link_state_is_dead(enum link_state state)
{
    return state <= LINK_STATE_PROTODOWN;
}

/* It has a fault, and can still carry traffic. */
static inline bool
link_state_is_sick(enum link_state state)
{
    return state >= LINK_STATE_FLAPPING && state <= LINK_STATE_DROPS;
}

/* What a counter is evidence of. */
enum link_measure {
    LINK_FLAPS, /* Losses of the link. */
    LINK_ERRORS,
    LINK_DROPS,
    LINK_MEASURE_COUNT
};

/* "flaps", "errors" or "drops". */
const char *link_measure_name(enum link_measure measure);

/* A judged link.  Each text may be NULL, but for 'plane', 'device' and 'key'. */
struct link_health {
    char *plane;  /* The name of its struct plane. */
    char *device; /* The leaf or the fabric that it is read from. */
    char *key;    /* Its wire's key; for an uplink, wiring_port_key(). */
    bool is_uplink;

    /* The switch's end.  In a fabric, that is the switch's own name, if it is known. */
    char *switch_name;
    char *switch_port;

    /* The other end: of an uplink, as the switch hears it; else a host's NIC. */
    char *peer;
    char *host;
    int host_id; /* Each of these numbers is -1 if it does not apply. */
    pci_address_t address;
    int rail;
    int rail_plane;

    char *tenant;
    int vm_id;
    bool is_in_use; /* Its VM runs, or it is a bare-metal server's and has a tenant. */
    bool in_maintenance;

    enum link_state state; /* The worst that applies. */
    char *detail;          /* Each thing that is wrong with it, and what to do. */
    bool is_shut;
    bool has_link;
    bool lacks_optic; /* Its cage had a module and has none now, or the module sends no light. */

    /* What was counted in the last 'seconds', or -1 for what was not measured.  The flaps are
     * without those that onefabric's own changes explain. */
    int seconds;
    gint64 counts[LINK_MEASURE_COUNT];

    /* The least by which a lane's light is within its module's warning thresholds, in dB; negative
     * if it is outside them.  NAN if that was not measured. */
    double optical_margin;

    char *unmeasured; /* Such as "optics, drops". */
};
typedef struct link_health link_health_t;

/* It is unknown, nobody's, and has nothing measured. */
struct link_health *link_health_new(const char *plane, const char *device, const char *key);
struct link_health *link_health_copy(const struct link_health *link);
void link_health_free(void *link);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(link_health_t, link_health_free)

/* For each second; negative if it was not measured. */
double link_health_rate(const struct link_health *link, enum link_measure measure);

/* Worst first, for g_ptr_array_sort(). */
int link_health_compare(const void *a, const void *b);

/* A row of 'links --json'.  The second gives NULL for what is no such row. */
json_t *link_health_to_json(const struct link_health *link);
struct link_health *link_health_from_json(const json_t *row);
