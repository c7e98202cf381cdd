/* The switches that are checked, and what each of their ports should lead to.  No I/O. */
#pragma once

#include "model/host.h"
#include "planes/ethernet/pod_reading.h"
#include "planes/pod_checker.h"

/* One end of a cable: a switch's port, or else a function of a host's NIC. */
struct cable_plug {
    struct checked_switch *device;
    char *port;

    const struct host *host;
    pci_address_t address;
    const char *interface; /* Its name in the plan, or NULL. */

    struct cable_plug *peer; /* The cable's other end; NULL if that is not known. */

    /* These are learnt while the pod is judged. */
    struct cable_plug *heard; /* Where LLDP says that the cable really ends. */
    bool is_at_fault;         /* A finding says why nothing can pass here. */
};

struct checked_switch {
    char *address;
    const struct pod_switch *planned; /* NULL without a plan. */
    GPtrArray *plugs;                 /* struct cable_plug */
    GHashTable *plugs_by_port;

    /* Numbers for the fabrics in which it has hosts.  Leaves that share one must reach each other.
     */
    GArray *fabrics;

    struct switch_reading reading;

    /* These are learnt while the pod is judged, so that a fault is not named again by its effects.
     */
    json_t *faulty_neighbors; /* A set of names. */
    bool has_routing_fault;   /* Any of its sessions may be down for it. */
    bool has_tenant_fault;    /* A tenant's VRF is cut off from other leaves. */
    bool is_cut_off;          /* It is not known to exchange EVPN routes. */
    bool misses_routes;       /* Or others miss its.  BGP may be about to bring them. */
    int vteps_reached;        /* How many other leaves it is known to have a route to. */
    const struct checked_switch *unreached; /* The first leaf that its packets do not get to. */
};

struct pod_scene {
    const struct pod_subject *subject;
    GPtrArray *switches;  /* struct checked_switch; leaves come first. */
    GPtrArray *nics;      /* struct cable_plug */
    GPtrArray *own_hosts; /* Those of a plan. */
};
typedef struct pod_scene pod_scene_t;

struct pod_scene *pod_scene_new(const struct pod_subject *subject);
void pod_scene_free(struct pod_scene *scene);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pod_scene_t, pod_scene_free)

/* For after a reading.  Forgets what was learnt, and without a plan adds the ports that the
 * switches' own configurations have in the underlay. */
void pod_scene_prepare(struct pod_scene *scene);

/* Whether its tenants have another leaf to reach. */
bool pod_scene_has_other_leaf(const struct pod_scene *scene, const struct checked_switch *leaf);

/* Its name in the plan, or else its address. */
const char *checked_name(const struct checked_switch *device);
enum pod_role checked_role(const struct checked_switch *device);

/* The RELEASE() in whose words it is configured.  It must have been read. */
int checked_release(const struct checked_switch *device);

/* The names of its plugs' ports, which it keeps. */
GPtrArray *checked_ports(const struct checked_switch *device);
struct cable_plug *checked_plug(const struct checked_switch *device, const char *port);

/* False for a leaf that is wired only for north-south traffic. */
bool checked_carries_roce(const struct checked_switch *device);
bool checked_share_fabric(const struct checked_switch *a, const struct checked_switch *b);

bool plug_faces_host(const struct cable_plug *plug);

/* Where the cable ends by LLDP, or else where it should; NULL unless that is a switch. */
struct cable_plug *plug_far_port(const struct cable_plug *plug);

/* "spine-s00 swp1s0" or "gpu01 0000:18:00.0". */
char *plug_name(const struct cable_plug *plug);
