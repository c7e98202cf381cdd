/* A fabric's partitions as its subnet manager is told to keep them.  No I/O. */
#pragma once

#include "model/guid.h"
#include "model/tenant.h"

#define LIMITED_DEFAULT "Default=0x7fff : ALL=limited, SELF=full;"

enum membership {
    MEMBER_NOT,
    MEMBER_LIMITED,
    MEMBER_FULL,
    MEMBER_UNKNOWN
};

struct ib_member {
    guid_t guid;
    bool full;
    bool index0;
};

struct ib_partition {
    int pkey; /* 0 if the subnet manager chooses it. */
    char *name;
    GHashTable *members;      /* struct ib_member, by GUID. */
    enum membership everyone; /* What each host's port is without being named. */
    bool special;             /* It has more than a list of ports. */
    int mtu;                  /* In kB, or 0 if it is not set or was not read. */
    char *options;            /* The back end's own, to be written back as they are. */
};

struct ib_state {
    GPtrArray *partitions; /* struct ib_partition */
    GHashTable *by_pkey;
    char *problem; /* Why it cannot be changed, nor be believed. */
    bool diverged; /* The subnet managers disagree. */
};

typedef struct ib_state ib_state_t;

struct ib_state *ib_state_new(void);
void ib_state_free(struct ib_state *state);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ib_state_t, ib_state_free)

struct ib_partition *ib_state_find(const struct ib_state *state, int pkey);

/* Finds or adds it. */
struct ib_partition *ib_state_partition(struct ib_state *state, int pkey, const char *name);

void ib_partition_put(struct ib_partition *partition, struct ib_member member);
enum membership ib_membership(const struct ib_partition *partition, guid_t guid);

/* Its struct ib_member by ascending GUID. */
GPtrArray *ib_partition_members(const struct ib_partition *partition);

/* Whether hosts are limited in the default partition.  If they are full, nothing is isolated. */
enum membership ib_default_membership(const struct ib_state *state);

/* A port's own table, as the port gives it. */
struct ib_table {
    int count;
    int keys[256]; /* With the bit of a full member; 0 for an empty slot. */
};

struct ib_port {
    bool active;
    char *peer; /* "leaf1/7", or NULL. */
};

/* A table of struct ib_port by GUID. */
GHashTable *ib_inventory_new(void);
void ib_inventory_put(GHashTable *inventory, guid_t guid, bool active, const char *peer_name,
                      const char *peer_port);
