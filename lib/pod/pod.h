/* A pod's plan as data: its switches, and what is cabled to them.  lib/pod does no I/O.
 *
 * conf.h reads pod.conf, build.h makes a plan from it, and wanted.h says what a switch is to be
 * set to. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "model/ip.h"
#include "model/pci.h"

enum pod_role {
    POD_LEAF,
    POD_SPINE,
    POD_SUPER_SPINE,
};

#define POD_ROLES 3
#define POD_MAX_HOSTS 8192
#define POD_USUAL_MTU 9216 /* Also NVUE's default, and its limit. */
#define POD_VXLAN_BYTES 50
#define POD_USUAL_USER "onefabric"

/* Such as "swp33s0". */
struct pod_port {
    char name[16];
};

struct pod_switch {
    char *name;  /* Its host name, as LLDP tells it. */
    char *place; /* Its name by the formula, and that of its section in pod.conf. */
    enum pod_role role;
    int rail_plane;
    struct ip_address management;
    struct ip_address loopback;
    uint32_t asn;
    char *release; /* Such as "5.16.1". */

    /* Of the hosts that there are.  The plan owns the members. */
    GPtrArray *cables;     /* struct pod_cable, with this switch at either end. */
    GPtrArray *rails;      /* struct pod_rail */
    GPtrArray *evpn_peers; /* struct pod_switch; the sessions run between loopbacks. */

    /* Of the final size, so some may have no cable yet.  Numbers for pod_port_of(), ascending. */
    GArray *host_splits;
    GArray *fabric_splits;
};

/* A cable between two switches.  It carries an unnumbered BGP session. */
struct pod_cable {
    const struct pod_switch *lower; /* The one nearer to the hosts. */
    const struct pod_switch *upper;
    struct pod_port lower_port;
    struct pod_port upper_port;
};

/* The cable of one function of a host's NIC. */
struct pod_rail {
    const char *host;
    const char *interface;
    pci_address_t address;
    int rail;
    int rail_plane;
    struct ip_address nic_ip;
    const struct pod_switch *leaf;
    struct pod_port port;
};

/* The cables of a switch at the final size. */
struct pod_load {
    int down;
    int up;
    int links; /* Of those up, to one switch. */
};

struct pod {
    GPtrArray *hosts;      /* Their names, without the empty slots. */
    GPtrArray *interfaces; /* The names that each host has, by rail and then by plane. */
    GPtrArray *switches;   /* struct pod_switch: leaves, spines, super-spines. */
    GPtrArray *cables;     /* struct pod_cable */
    GPtrArray *rails;      /* struct pod_rail, by host, rail and plane. */

    struct pod_load loads[POD_ROLES]; /* All 0 for the top tier. */

    int slots;       /* In the list of hosts. */
    int last_slot;   /* That has a host, from 0. */
    int final_hosts; /* In whole units. */
    int tiers;
    int rail_planes;
    int breakout; /* Ports to a cage. */
    int mtu;      /* Of the switches' ports. */
    bool adaptive_routing;
    bool is_ipv6;
    int rail_prefix; /* The lengths of a guest's routes. */
    int plane_prefix;
    char *user;       /* onefabric's account on the switches. */
    char *public_key; /* "TYPE BASE64", or NULL. */
};
typedef struct pod pod_t;

struct pod *pod_new(void);
void pod_free(struct pod *pod);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pod_t, pod_free)

/* Adds a switch that has only empty lists. */
struct pod_switch *pod_add_switch(struct pod *pod);

/* "leaf", "spine" or "super-spine". */
const char *pod_role_name(enum pod_role role);

/* Splits count through all cages from 0, so with a breakout of 2, split 3 is swp2s1. */
struct pod_port pod_port_of(int split, int breakout);
