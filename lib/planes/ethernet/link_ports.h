/* The samples of a leaf's links, from its replies.  No I/O. */
#pragma once

#include "model/link_sample.h"
#include "planes/ethernet/tree.h"

/* The leaf's kernel has the hardware's totals of all ports, which NVUE gives one port at a time. */
#define LINK_TOTALS_COMMAND "ip -json -details -statistics -statistics link show"

/* Each but the first two may be NULL. */
struct leaf_links {
    const struct tree *tree;
    json_t *interfaces; /* The operational data of all. */
    json_t *modules;    /* 'platform/transceiver' in detail. */
    json_t *totals;     /* The kernel's statistics by port, from leaf_links_add_kernel(). */
    char *no_totals;    /* Else why there are none. */
};

/* Takes the output of LINK_TOTALS_COMMAND, and adds to 'interfaces' what they lack of it. */
bool leaf_links_add_kernel(struct leaf_links *links, const char *output, GError **error);

/* Whether the default VRF has a BGP neighbour on the port. */
bool leaf_links_is_uplink(const struct leaf_links *links, const char *port);

/* The port's errors and in-drops together, by the kernel; negative if it has not told. */
gint64 leaf_links_total(const struct leaf_links *links, const char *port);

/* What is kept of 'interface/PORT/counters', which may be NULL: {NAME: COUNT}. */
json_t *leaf_links_details(const json_t *counters);

/* 'details' are those, or NULL if they are not known for the present total. */
struct link_sample *leaf_links_sample(const struct leaf_links *links, const char *key,
                                      const char *port, bool is_uplink, const json_t *details);
