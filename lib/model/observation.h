/* What the devices were seen to connect, as a directed graph.  The planes fill it in, and lib/proof
 * judges it.  It knows nothing of what is wanted.  One thread at a time may use it.
 *
 * A vertex is an endpoint, through which someone sends and receives, or a segment between
 * endpoints, such as a VLAN, a VRF or a PKey.  A packet stops at an endpoint. */
#pragma once

#include "model/bridging.h"
#include "model/host.h"
#include "model/ip.h"
#include "model/readings.h"

enum holder_kind {
    HOLDER_NOBODY,   /* A host's device that no domain has, or whose host was not read. */
    HOLDER_OPERATOR, /* Tenants may reach it. */
    HOLDER_STRANGER, /* No tenant's, and no tenant may reach it. */
    HOLDER_TENANT,
};

struct holder {
    enum holder_kind kind;
    const char *tenant; /* Interned.  "user 7" for a VM whose owner has no tenant. */
    int vm_id;          /* Or -1. */

    /* Set like 'tenant' if the VM has been given to another's owner while it runs. */
    const char *given_to;
};

struct ip_prefix {
    struct ip_address network;
    int length;
};

enum edge_flag {
    EDGE_SHARED = 1,    /* The operator shares this network, so its strangers are the operator's. */
    EDGE_DELIVERS = 2,  /* A route's last hop: no switch routes the packet again. */
    EDGE_ENTERS = 4,    /* The packet is handed to a switch to be routed. */
    EDGE_CROSSES = 8,   /* A route that leads out of its VRF. */
    EDGE_IMPORTS = 16,  /* One VRF is set to get another's own routes, whatever those are. */
    EDGE_UNJUDGED = 32, /* Through a network of the operator's that onefabric does not isolate. */
    EDGE_IPV4 = 64,     /* Only IPv4 packets take it. */
    EDGE_IPV6 = 128,    /* Only IPv6 packets take it. */
};

struct edge {
    struct vertex *to;
    const char *label;              /* A step of a path, or NULL. */
    const struct ip_prefix *prefix; /* Only packets to these addresses take it; NULL for all. */
    const char *doubt;              /* Why packets may not get through after all, or NULL. */
    unsigned flags;
};

struct vertex {
    guint index;
    const char *label; /* NULL for a segment that paths leave out. */
    const char *plane; /* Of a segment, or of an endpoint that has edges to others. */
    GArray *edges;     /* struct edge, or NULL. */

    const char *owner; /* The tenant whose network this segment is (interned), or NULL. */

    bool is_endpoint;
    struct holder holder;
    int host_id; /* Or -1. */
    bool is_device;
    pci_address_t address;
    bool is_hosts_trunk; /* It stands for observation_tag() of each VLAN that it carries. */
};

/* What was read and how, or what could not be. */
struct observation_note {
    const char *plane; /* Or NULL. */
    const char *text;
    bool blocks; /* Nothing is proved while this is so. */
};

struct observation {
    GPtrArray *vertices;
    GPtrArray *tenants; /* struct tenant */
    GArray *covered;    /* struct observation_note, as are the next two. */
    GArray *unseen;
    GArray *warnings;

    /* What a plane's 'converge' has read and its 'observe' need not read again.  Any thread may
     * use this. */
    struct readings *readings;
    gint64 began;        /* By the monotonic clock. */
    bool asks_no_device; /* A switch or fabric that has no reading counts as not seen. */

    GHashTable *by_name;
    GHashTable *prefixes;
    GStringChunk *texts;
    struct vertex *tags[VLAN_MAX + 1];
};
typedef struct observation observation_t;

/* It has an endpoint, held by nobody, for each wired port of 'hosts'.  Takes 'tenants'.  It shares
 * 'readings', or with NULL has its own.  */
struct observation *observation_new(const GPtrArray *hosts, GPtrArray *tenants,
                                    struct readings *readings);
void observation_free(struct observation *observation);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(observation_t, observation_free)

/* A text on one line that lasts as long as the observation. */
const char *observation_text(struct observation *, const char *format, ...) G_GNUC_PRINTF(2, 3);
const struct ip_prefix *observation_prefix(struct observation *, struct ip_prefix prefix);

/* A wired port's name is its key.  NULL if there is no such vertex. */
struct vertex *observation_find(const struct observation *, const char *name);
void observation_alias(struct observation *, struct vertex *vertex, const char *name);

/* These find the vertex of that name, or else add it.  A new segment has no label. */
struct vertex *observation_segment(struct observation *, const char *plane, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
struct vertex *observation_endpoint(struct observation *, const char *name, const char *label,
                                    enum holder_kind kind);
struct vertex *observation_device(struct observation *, const struct host *host, pci_address_t);

/* The virtual NICs that send with this VLAN tag through their hosts' trunks; NULL if none can. */
struct vertex *observation_tag(const struct observation *, int vlan);

void vertex_add_edge(struct vertex *from, struct edge edge);

/* An edge in each direction.  'label' may be NULL. */
void vertex_join(struct vertex *one, struct vertex *other, const char *label);

/* The text for the first holds only counts and methods, so that any tenant may be shown it. */
void observation_cover(struct observation *, const char *plane, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
void observation_miss(struct observation *, const char *plane, bool blocks, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
void observation_warn(struct observation *, const char *plane, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
