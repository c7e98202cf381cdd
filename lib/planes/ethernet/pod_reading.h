/* All that the check of a pod reads on one switch. */
#pragma once

#include "planes/ethernet/route_table.h"
#include "planes/ethernet/session.h"

#define DEFAULT_BGP "vrf/default/router/bgp"

/* One piece of operational data.  Either 'data' or 'problem' is set, once it has been asked for. */
struct switch_state {
    json_t *data;
    char *problem;
    bool is_lacking; /* The problem is that the release has no such path. */
};

struct switch_reading {
    char *problem;     /* Why nothing was read; then the rest is empty. */
    struct tree *tree; /* Each BGP neighbour of the default VRF has one key of its own. */
    char *hostname;    /* NULL if it does not tell. */

    struct switch_state ports;    /* By name, without those that do not exist. */
    struct switch_state sessions; /* By neighbour. */
    struct switch_state roce;
    struct switch_state vnis; /* By VRF: "state" and "vteps", each only if the switch tells. */

    struct route_table *routes; /* Of its kernel. */
    char *routes_problem;       /* Why those are NULL. */
};

/* Takes 'tree', and reads the rest.  'ports' are names to read besides those that it has. */
void switch_reading_fill(struct switch_reading *reading, struct leaf_session *session,
                         struct tree *tree, const GPtrArray *ports,
                         const struct settings *settings);

/* Logs in, and does the same. */
void switch_reading_take(struct switch_reading *reading, const char *address,
                         const GPtrArray *ports, const struct settings *settings);
void switch_reading_clear(struct switch_reading *reading);

/* The configuration of the default VRF's BGP neighbours, by name. */
json_t *switch_reading_neighbors(const struct switch_reading *reading);

/* A neighbour's own value at 'path', or else that of its peer group; or NULL. */
json_t *switch_reading_neighbor_value(const struct switch_reading *reading, const char *name,
                                      const char *path);

/* The AS of the default VRF, or 0. */
json_int_t switch_reading_asn(const struct switch_reading *reading);

/* The address at which its VXLAN tunnels end.  False if it has none. */
bool switch_reading_vtep(const struct switch_reading *reading, struct ip_address *vtep);

/* Whether that is the address of an MLAG pair. */
bool switch_reading_shares_vtep(const struct switch_reading *reading);

/* The operational data of a port, or NULL. */
json_t *switch_reading_port(const struct switch_reading *reading, const char *port);

/* Whether it is a front port that is not broken out. */
bool switch_reading_has_port(const struct switch_reading *reading, const char *name);
