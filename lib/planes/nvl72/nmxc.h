/* The calls to NMX-C, the controller of an NVLink domain.  A connection serves one thread at a
 * time.  Each message of an error names the domain. */
#pragma once

#include "planes/nvl72/domains.h"
#include "util/deadline.h"

#define NMXC_DEFAULT_PARTITION 32766
#define NMXC_MAX_PARTITION 32765
#define NMXC_MULTICAST_GROUPS 1024
#define NMXC_MULTICAST_STEP 4

/* The numbers below are the controller's.  It may send others, so they are kept as int. */
enum nmxc_code {
    NMXC_SUCCESS = 1,
    NMXC_BAD_PARAMETER = 2,
    NMXC_TIMEOUT = 6,
    NMXC_CONNECTION_NOT_VALID = 10,
    NMXC_RESOURCE_BAD = 12,
    NMXC_RESOURCE_IN_USE = 13,
    NMXC_RESOURCE_NOT_IN_USE = 14,
    NMXC_RESOURCE_EXHAUSTED = 15,
    NMXC_PARTITION_ID_IN_USE = 18,
    NMXC_PARTITION_ID_NOT_IN_USE = 19,
    NMXC_PARTITION_NAME_IN_USE = 20,
    NMXC_NOT_READY = 23,
};

enum nmxc_gpu_health {
    NMXC_GPU_UNKNOWN,
    NMXC_GPU_HEALTHY,
    NMXC_GPU_LINKS_DOWN,
    NMXC_GPU_NO_NVLINK,
    NMXC_GPU_LOW_BANDWIDTH,
};

enum nmxc_partition_health {
    NMXC_PARTITION_UNKNOWN,
    NMXC_PARTITION_HEALTHY,
    NMXC_PARTITION_LOW_BANDWIDTH,
    NMXC_PARTITION_DEGRADED,
    NMXC_PARTITION_UNHEALTHY,
};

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
    GPtrArray *partitions; /* struct nmxc_partition, no id twice */
    int free_multicast_groups;
    char *trouble; /* What the controller says is wrong with itself, though it serves; or NULL. */
};

typedef struct nmxc nmxc_t;
typedef struct nmxc_state nmxc_state_t;

/* Connects to the first address at which the domain's controller is in service.  'domain' must
 * outlive the connection, and no call goes past 'deadline'.  A domain with a problem, a fault of
 * the certificates and another domain's controller are ERROR_FAILED; silence is ERROR_RETRY. */
struct nmxc *nmxc_open(const struct nvl_domain *domain, deadline_t deadline, GError **error);
void nmxc_close(struct nmxc *nmxc);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(nmxc_t, nmxc_close)

void nmxc_set_deadline(struct nmxc *nmxc, deadline_t deadline);

/* Where the controller last answered, and as which domain. */
const char *nmxc_endpoint(const struct nmxc *nmxc);
const char *nmxc_domain_uuid(const struct nmxc *nmxc);

/* All GPUs and all partitions.  It connects anew if it has to, also after a failed write. */
struct nmxc_state *nmxc_read(struct nmxc *nmxc, GError **error);
void nmxc_state_free(struct nmxc_state *state);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(nmxc_state_t, nmxc_state_free)

/* Each may return NULL.  The last goes by the list of partitions. */
const struct nmxc_gpu *nmxc_find_gpu(const struct nmxc_state *state, guint64 uid);
const struct nmxc_partition *nmxc_find_partition(const struct nmxc_state *state, int id);
const struct nmxc_partition *nmxc_partition_of(const struct nmxc_state *state, guint64 uid);

/* Each write is sent at most once, and only on the connection of the latest read.  ERROR_FAILED is
 * the controller's refusal, and nmxc_last_code() has its code.  After ERROR_RETRY the write may
 * have had its effect, or may yet.  Whatever the outcome, read again and trust that.
 *
 * 'uids' are guint64.  A new partition is by UID, and may be empty. */
bool nmxc_create(struct nmxc *nmxc, int id, const char *name, int multicast_limit,
                 const GArray *uids, GError **error);
bool nmxc_delete(struct nmxc *nmxc, int id, GError **error);

/* These name the GPUs by UID or by location, as the partition of 'state' with that id requires. One
 * that 'state' lacks is taken to be by UID. */
bool nmxc_add(struct nmxc *nmxc, const struct nmxc_state *state, int id, const GArray *uids,
              GError **error);
bool nmxc_remove(struct nmxc *nmxc, const struct nmxc_state *state, int id, const GArray *uids,
                 GError **error);

/* Of the latest call; 0 if it had no reply. */
int nmxc_last_code(const struct nmxc *nmxc);

/* For people, such as "no NVLink". */
const char *nmxc_gpu_health_text(int health);
const char *nmxc_partition_health_text(int health);
