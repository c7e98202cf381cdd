/* A Cumulus Linux leaf in memory, behind util/ssh.h: sshd, flock, curl, iproute2, the 'nv' command,
 * and nvued on its socket.  Making one puts the fake in libssh's place for the process, and no
 * other address answers.  Start the fake clock first.  Any thread may call anything here. */
#pragma once

#include "util/json.h"

#define FAKE_LEAF_NEW_SCHEMA "5.16.0"
#define FAKE_LEAF_OLD_SCHEMA "5.11.0"

/* It has the operator's BGP EVPN underlay, and no port but the uplink swp63. */
struct fake_leaf *fake_leaf_new(const char *address, const char *release);
void fake_leaf_free(struct fake_leaf *leaf);

/* A port in the default VRF, shut, with the operator's MTU and a cable in it. */
void fake_leaf_add_port(struct fake_leaf *leaf, const char *port);

/* What LLDP hears on the port while it is up. */
void fake_leaf_set_neighbor(struct fake_leaf *leaf, const char *port, const char *host,
                            const char *interface);
void fake_leaf_set_cable(struct fake_leaf *leaf, const char *port, bool plugged);

/* Puts the port in protodown for a reason such as "linkflap".  Neither an apply nor the cable ends
 * that; for a flap, 'nv action clear' does. */
void fake_leaf_hold_down(struct fake_leaf *leaf, const char *port, const char *reason);

/* Adds to one of a port's counters: "losses" of its link, "fcs" errors, harmless "in-drops",
 * "buffer" drops, "out-drops" or "pauses".  A port that is shut or unplugged counts a loss itself.
 */
void fake_leaf_count(struct fake_leaf *leaf, const char *port, const char *name, gint64 count);
void fake_leaf_clear_counters(struct fake_leaf *leaf, const char *port);

/* A healthy one with eight lanes, for a cage of "platform/transceiver". */
json_t *fake_leaf_optical_module(void);

/* A port as it runs, which after a lost apply is not what the configuration says. */
struct fake_port {
    bool up;          /* Not shut. */
    char vrf[16];     /* "default" for a bridge port. */
    int vni;          /* By which its VRF reaches other leaves in its address's family, or 0. */
    char address[48]; /* Its first, or empty. */
    bool bridged;
    int untagged;     /* The VLAN of an access port, or a trunk's untagged one; or 0. */
    int untagged_vni; /* By which that VLAN reaches other leaves, or 0. */
};

struct fake_port fake_leaf_port(struct fake_leaf *leaf, const char *port);

/* Whether the port runs this VLAN, tagged or not. */
bool fake_leaf_port_has_vlan(struct fake_leaf *leaf, const char *port, int vlan);
int fake_leaf_vlan_vni(struct fake_leaf *leaf, int vlan);

/* New references, not to be changed. */
json_t *fake_leaf_applied(struct fake_leaf *leaf);
json_t *fake_leaf_saved(struct fake_leaf *leaf);

/* Whether the applied configuration has a member at a path such as "vrf/spx5001". */
bool fake_leaf_has(struct fake_leaf *leaf, const char *path);

struct fake_leaf_counts {
    int logins;
    int calls; /* Commands, and requests on the socket. */
    int applies;
    int pending; /* Revisions that were made and neither applied nor deleted. */
};

struct fake_leaf_counts fake_leaf_counts(struct fake_leaf *leaf);

/* An administrator applies a root patch, which must be valid.  It is JSON with ' for ", and null
 * unsets. */
void fake_leaf_edit(struct fake_leaf *leaf, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Types lines of 'nv set' and 'nv unset', and applies each.  They must be valid. */
void fake_leaf_type(struct fake_leaf *leaf, const char *lines);

/* fake_leaf_edit() behind NVUE's back: only what runs is changed. */
void fake_leaf_edit_kernel(struct fake_leaf *leaf, const char *patch);

#define FAKE_LEAF_ROUTES "ip -oneline -4 route show table all"
#define FAKE_LEAF_ROUTES_6 "ip -oneline -6 route show table all"

/* Has a command of iproute2's print these lines too, in place of any that were added before. */
void fake_leaf_add_output(struct fake_leaf *leaf, const char *command, const char *lines);

/* fake_leaf_edit() for one routed port, in this release's schema.  A VRF that is missing is made,
 * without a VNI.  'address' may be NULL. */
void fake_leaf_set_port(struct fake_leaf *leaf, const char *port, const char *vrf,
                        const char *address, bool up);

/* It comes back with what was saved, or if 'blank' with what it had when its ports were added. */
void fake_leaf_reboot(struct fake_leaf *leaf, bool blank);

/* It comes back without what was saved through nvued in the last minute. */
void fake_leaf_cut_power(struct fake_leaf *leaf);

struct fake_leaf_faults {
    const char *lacks_command; /* This one of iproute2's fails. */
    const char *lacks_routes;  /* The kernel has lost each of its own routes that has this text. */
    const char *reply;         /* nvued sends these bytes, whatever it is asked. */

    const char *refuses_vrf; /* Each revision that has this VRF is invalid... */
    bool refuses_apply;      /* ...or each at all. */
    bool warns;              /* Asks "Are you sure?". */
    bool apply_fails;        /* Asks whether to ignore a failure. */
    bool loses_apply;        /* Says "applied", and changes no port. */
    bool no_auto_save;

    bool down;          /* Refuses connections. */
    bool hangs;         /* nvued never answers; the fake clock runs meanwhile. */
    bool nvued_stopped; /* Nothing listens on its socket. */
    bool no_header;     /* The configuration does not name the release. */
    bool no_release;    /* Nor does the system's operational data. */
    bool no_forwarding; /* sshd does not open Unix sockets. */
    bool forbidden;     /* The account lacks the role. */
    bool new_host_key;  /* Its host key is not on record. */
    bool no_message;    /* An apply takes no message. */

    int apply_seconds;
    int nvued_late_seconds; /* It is stopped for so long after the faults are set. */

    /* Counted from 1, from when the faults are set.  The connection is cut at that call, which has
     * its effect first if 'cut_after'. */
    int cut_at;
    bool cut_after;
    int error_at; /* nvued answers that call with 500. */

    /* A login that finds the lock taken gives up at once, as if its time had run out.  For a test
     * that runs one operation inside the callback of another.  Otherwise it waits, and the fake
     * clock runs. */
    bool lock_gives_up;
};

/* Replaces all faults.  The texts are not copied. */
void fake_leaf_set_faults(struct fake_leaf *leaf, struct fake_leaf_faults faults);

/* Called before each call, on the caller's thread and with no mutex held.  'call' is "login",
 * "lock", "lock-wait" (each time that a waiter finds it taken), "apply", "kernel" (iproute2),
 * another request such as "POST /revision?base_rev=applied", or another command. */
typedef void fake_leaf_callback(struct fake_leaf *leaf, const char *call, void *data);
void fake_leaf_before_call(struct fake_leaf *leaf, fake_leaf_callback *callback, void *data);

/* Has nvued and 'nv show' answer a path such as "platform/transceiver" with this data, in any view.
 * Takes 'state'; NULL ends it. */
void fake_leaf_set_state(struct fake_leaf *leaf, const char *path, json_t *state);

/* Whether some login holds the lock. */
bool fake_leaf_is_locked(struct fake_leaf *leaf);
