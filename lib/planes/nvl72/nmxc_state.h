/* The GPUs and partitions of a domain, as NMX-C lists them. */
#pragma once

#include "util/error.h"

struct nmxc_location {
    guint64 chassis_id;
    guint64 slot_id;
    guint64 host_id;
    guint32 module_id;
};

struct nmxc_gpu {
    guint64 uid;
    char *chassis_serial; /* Never NULL. */
    guint64 tray_index;
    struct nmxc_location location;
    int health;
    int partition_id; /* By the list of GPUs; 0 for none. */
};

struct nmxc_partition {
    int id;
    char *name; /* Never NULL.  Valid UTF-8, but anybody's text. */
    bool by_location;
    int health;
    int multicast_limit;
    int multicast_used;

    /* Of guint64.  A member that the controller names by location is here by the UID of the GPU
     * that is there now, if there is one. */
    GArray *uids;
};

/* The two lists were read one after the other, so someone else's change may show in only one. */
struct nmxc_state {
    GPtrArray *gpus;       /* struct nmxc_gpu, no UID twice */
    GPtrArray *partitions; /* struct nmxc_partition, no id twice, and no GPU in two */
    int free_multicast_groups;
    char *trouble; /* What the controller says is wrong with itself, though it serves; or NULL. */
};

typedef struct nmxc_state nmxc_state_t;

/* From the replies to GetGpuInfoList and GetPartitionInfoList.  Lists that contradict themselves
 * are ERROR_UNKNOWN. */
struct nmxc_state *nmxc_state_parse(GBytes *gpus, GBytes *partitions, GError **error);
void nmxc_state_free(struct nmxc_state *state);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(nmxc_state_t, nmxc_state_free)

/* Each may return NULL.  The last goes by the list of partitions. */
const struct nmxc_gpu *nmxc_find_gpu(const struct nmxc_state *state, guint64 uid);
const struct nmxc_partition *nmxc_find_partition(const struct nmxc_state *state, int id);
const struct nmxc_partition *nmxc_partition_of(const struct nmxc_state *state, guint64 uid);
