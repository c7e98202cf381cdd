/* What a leaf's kernel runs, as iproute2 shows it.  The switch's hardware follows the kernel, and
 * NVUE's configuration need not.  No I/O. */
#pragma once

#include "model/observation.h"

#define KERNEL_LINKS_COMMAND "ip -json -details link show"
#define KERNEL_ROUTES_COMMAND "ip -oneline -4 route show table all"
#define KERNEL_ROUTES_6_COMMAND "ip -oneline -6 route show table all"
#define KERNEL_NEXTHOPS_COMMAND "ip -oneline nexthop show"
#define KERNEL_VLANS_COMMAND "bridge -json -compressvlans vlan show"

enum link_kind {
    LINK_PORT, /* Also each kind that is not named here, such as a tunnel. */
    LINK_LOOPBACK,
    LINK_VRF,
    LINK_BRIDGE,
    LINK_BOND,
    LINK_VLAN,
    LINK_VXLAN,
    LINK_CABLE,   /* One of a veth pair whose other end is here too. */
    LINK_STACKED, /* It has its lower link's frames, as a macvlan has. */
};

struct vlan_range {
    int first;
    int last;
    int first_vni; /* Only in a list of tunnels. */
};

struct kernel_link {
    char *name;
    enum link_kind kind;
    bool up; /* Not shut.  Whoever is at the other end decides whether it has a link. */
    char *protodown_reasons; /* NULL unless the switch holds its link down; may be empty. */
    struct kernel_link *master;
    struct kernel_link *lower; /* Or the other end of a cable. */
    GPtrArray *members;
    int id;          /* A VRF's table, a VLAN's tag, a VXLAN's one VNI; else 0. */
    bool filters;    /* A bridge that keeps VLANs apart. */
    GArray *vlans;   /* struct vlan_range: those that it has in its bridge, or as a bridge. */
    GArray *tunnels; /* The same, for the VLANs that it gives a VNI. */
    int untagged;    /* The VLAN of the untagged frames that it gets, or 0. */
    char *vtep;      /* A VXLAN's own address, or NULL. */
    bool has_route;
    bool has_link_local; /* So it routes IPv6 even without an address of the operator's. */

    /* Its VRF has a route through a gateway on it: for IPv4, IPv6; without, with onlink. */
    bool has_own_gateway[2][2];
};

struct kernel_route {
    const char *table; /* A VRF's name, or another table's name or number. */
    bool has_prefix;   /* Else it stands for all routes of its VRF through gateways on 'link'. */
    struct ip_prefix prefix; /* Its family holds in either case. */
    struct kernel_link *link;
    int vni; /* That the route itself names, or 0. */
    bool has_gateway;
    bool onlink; /* As all routes that EVPN has learnt are. */
};

/* A route that decides whether a lookup ends in its table. */
struct kernel_table_end {
    const char *table;
    struct ip_prefix prefix;
};

/* Why a VRF's packets get to a rule. */
enum rule_cause {
    REACHED_BY_ORDER, /* It comes before their own table, or that is passed over. */
    REACHED_WITHOUT_DEFAULT,
    REACHED_BY_THROW,
};

/* A rule that has a VRF's packets looked up in another table than their own. */
struct kernel_rule {
    const char *from; /* The VRF. */
    const char *table;
    enum rule_cause cause;
    bool is_ipv6;
    bool has_prefix;
    struct ip_prefix prefix;
};

struct kernel {
    GPtrArray *links;
    GHashTable *by_name;
    GArray *routes;    /* struct kernel_route, one for each next hop. */
    GArray *defaults;  /* struct kernel_table_end: the routes that take all that no other does. */
    GArray *throws;    /* The same, for those that hand packets on to the next rule. */
    GArray *rules;     /* struct kernel_rule */
    GArray *tcp_ports; /* int: those that listen on all addresses of all VRFs, but for BGP's. */
};
typedef struct kernel kernel_t;

/* The name of the VRF in which the link's packets are routed. */
const char *kernel_vrf_of(const struct kernel_link *link);

struct kernel *kernel_new(void);

/* These take the output of 'ip', 'bridge' and 'ss'.  kernel_routes.h and kernel_rules.h add the
 * rest. */
bool kernel_add_links(struct kernel *kernel, const char *links, const char *vlans,
                      const char *tunnels, GError **error);
void kernel_add_listeners(struct kernel *kernel, const char *sockets);

void kernel_free(struct kernel *kernel);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(kernel_t, kernel_free)
