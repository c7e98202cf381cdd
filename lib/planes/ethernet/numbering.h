/* How the SuperNICs that can reach each other are numbered: those of one family of addresses, and
 * of one rail plane.  No I/O.
 *
 * An address here is its first 64 bits, since no link is smaller than that. */
#pragma once

#include "model/host.h"

struct prefix {
    uint64_t address; /* Any one within it. */
    int length;
};

struct numbering {
    int bits;                /* 32, or for IPv6 64. */
    int rail_plane;          /* -1 for the NICs that are not on several planes. */
    GHashTable *leaf_planes; /* The plane of each leaf that serves NICs with several. */
    GArray *all;             /* uint64_t, in order. */
    GArray *foreign;         /* Likewise, those of the other planes. */

    /* struct prefix: the Nth holds the Nth lowest address of each host that has the most NICs. */
    GArray *rails;
};
typedef struct numbering numbering_t;

/* Of all 'hosts', for the NICs that 'wire', a valid east-west row, can reach.  With
 * 'is_joined', all planes count as one fabric. */
struct numbering numbering_read(const GPtrArray *hosts, const struct wire *wire, bool is_joined);
void numbering_clear(struct numbering *numbering);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(numbering_t, numbering_clear)

/* Whether numbering_read() gives the same for that row. */
bool numbering_is_for(const struct numbering *numbering, const struct wire *wire);

/* False unless the row's address is among 'all'. */
bool numbering_address(const struct numbering *numbering, const struct wire *wire,
                       uint64_t *address);

/* The plane of a row whose address is among 'foreign'; else -1. */
int numbering_other_plane(const struct numbering *numbering, const struct wire *wire);

/* Those of one host (uint64_t), in order. */
GArray *numbering_addresses_of(const struct numbering *numbering, const struct host *host);

/* The length of the shortest prefix around 'address' that holds no address of another plane. */
int numbering_shortest(const struct numbering *numbering, uint64_t address);

char *numbering_format(const struct numbering *numbering, struct prefix prefix);

static inline int
common_bits(uint64_t a, uint64_t b)
{
    return a == b ? 64 : __builtin_clzll(a ^ b);
}

static inline bool
prefix_holds(struct prefix prefix, uint64_t address)
{
    return common_bits(prefix.address, address) >= prefix.length;
}

static inline void
prefix_widen(struct prefix *prefix, uint64_t address)
{
    prefix->length = MIN(prefix->length, common_bits(prefix->address, address));
}
