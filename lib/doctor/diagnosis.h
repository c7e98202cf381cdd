/* What has been learnt of one machine.  Its size is fixed, however much was read.  No I/O. */
#pragma once

#include "doctor/causes.h"
#include "doctor/models.h"
#include "util/json.h"

#define DETAIL_BYTES 300
#define SIGN_LINES 4
#define VERSION_BYTES 24
#define MAX_HOST_GPUS 32
#define MAX_MATRICES 4
#define MAX_IDLE_SIGNS 4

/* Of a board without switches. */
#define MESH_GPUS 4

#define NO_STATE_FORMAT                                                                            \
    "%d GPU(s) give no state, which is normal only on an A100 or without NVSwitches"

enum platform {
    PLATFORM_UNKNOWN, /* Only saved output of some tools was read. */
    PLATFORM_NO_SWITCH,
    PLATFORM_BARE,
    PLATFORM_SHARED,
    PLATFORM_PASSTHROUGH, /* One VM has the GPUs with the switches. */
    PLATFORM_TRAY,
    PLATFORM_SHARED_TRAY, /* A tray whose GPUs go to guests. */
};

enum place {
    PLACE_FILE,
    PLACE_HOST,
    PLACE_SERVICE_VM,
    PLACE_GUEST,
};

enum check {
    CHECK_INVENTORY,
    CHECK_SERVICE_VM,
    CHECK_SERVICE,
    CHECK_VERSIONS,
    CHECK_CONFIG,
    CHECK_LOG,
    CHECK_NVLSM,
    CHECK_KERNEL,
    CHECK_REGISTRATION,
    CHECK_LINKS,
    CHECK_TOPOLOGY,
    CHECK_IMEX,
    CHECK_ROUTING,
    CHECK_DOMAIN,
    CHECK_DCGM,
    CHECK_COLLECTIVE,
    CHECK_COUNT,
};

/* Of two readings of one check, the later in this list counts. */
enum result {
    RESULT_ABSENT,
    RESULT_NOT_APPLICABLE,
    RESULT_PASS,
    RESULT_UNKNOWN,
    RESULT_FAIL,
};

enum package {
    PACKAGE_FABRIC_MANAGER,
    PACKAGE_NSCQ,
    PACKAGE_NVSDM,
    PACKAGE_IMEX,
    PACKAGE_COUNT,
};

struct verdict_of_check {
    enum result result;
    enum place place;
    char detail[DETAIL_BYTES];
};

/* A cause, and the first lines that show it. */
struct sign {
    guint64 count;
    enum check check;
    char detail[DETAIL_BYTES];
    char lines[SIGN_LINES][DETAIL_BYTES];
};

struct version {
    char number[VERSION_BYTES];
    char line[DETAIL_BYTES];
};

/* What nvidia-smi's matrix shows between the GPUs. */
struct topology {
    int gpus; /* In the header. */
    int rows;
    int fewest, most; /* Links in a cell. */
    int most_peers;   /* That one GPU has links to. */
    int worst_gpu, worst_count;
    char line[DETAIL_BYTES];
};

struct idle_sign {
    enum cause_id cause;
    struct sign sign;
};

struct diagnosis {
    const char *floors; /* The setting busbw_floors. */
    int gpus;           /* How many GPUs the tools should show; 0 if nobody has said. */
    enum place place;   /* Of what is being read. */

    enum platform platform;
    const struct model *model;
    int host_gpus;
    pci_address_t gpu_addresses[MAX_HOST_GPUS]; /* Of the first 'host_gpus'. */
    struct version loaded, installed, packages[PACKAGE_COUNT];
    struct version logged_manager, logged_driver; /* As Fabric Manager's complaint has them. */
    struct version guest_driver;
    bool uses_rpm;
    bool is_guest;   /* The machine itself is a VM of OpenNebula's. */
    int fabric_mode; /* -1 if unknown. */
    bool service_active, service_starting;
    bool none_registered;
    bool is_of_host_alone;        /* No guest was named, so none was to be examined. */
    char no_answer[DETAIL_BYTES]; /* Why Fabric Manager lists no partitions. */
    char no_switch_line[DETAIL_BYTES];
    char bare_metal_line[DETAIL_BYTES]; /* Shows that Fabric Manager has run in that mode. */

    /* What saved output shows of how the machine is built, and what waits for that. */
    bool shows_switches, shows_mesh, shows_cards, has_mig;
    int most_gpus; /* That a tool has listed. */
    int stateless_gpus;
    int matrix_count;
    struct topology matrices[MAX_MATRICES];
    struct idle_sign idle_signs[MAX_IDLE_SIGNS];

    struct verdict_of_check checks[CHECK_COUNT];
    struct sign signs[CAUSE_COUNT];
};
typedef struct diagnosis diagnosis_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(diagnosis_t, g_free)

extern const char *const check_names[];
extern const char *const place_names[];

struct diagnosis *diagnosis_new(const char *floors, int gpus);

void diagnosis_judge(struct diagnosis *diagnosis, enum check check, enum result result,
                     const char *format, ...) G_GNUC_PRINTF(4, 5);

/* Notes a sign of a cause, and so fails the check.  'line' shows it, and may be NULL. */
void diagnosis_find(struct diagnosis *diagnosis, enum check check, enum cause_id cause,
                    const char *line, const char *format, ...) G_GNUC_PRINTF(5, 6);

/* The same for all lines of a sign, if it has any. */
void diagnosis_find_sign(struct diagnosis *diagnosis, enum cause_id cause, const struct sign *sign);

/* The same for what a healthy GPU shows too while it is in no partition.  In saved output it waits
 * for diagnosis_settle_idle(). */
void diagnosis_find_unless_idle(struct diagnosis *diagnosis, enum check check, enum cause_id cause,
                                const char *line, const char *detail);
void diagnosis_settle_idle(struct diagnosis *diagnosis);

/* The same without a diagnosis.  The first detail stays. */
void sign_add(struct sign *sign, enum check check, const char *line, const char *detail);

void diagnosis_count_gpus(struct diagnosis *diagnosis, int seen);

/* Both are false while nothing has shown it. */
bool diagnosis_has_switches(const struct diagnosis *diagnosis);
bool diagnosis_is_switchless(const struct diagnosis *diagnosis);

bool diagnosis_is_of_tray(const struct diagnosis *diagnosis);

/* Whether it has a Service VM that reaches the switches through a bridge, as a B200 does. */
bool diagnosis_has_bridge(const struct diagnosis *diagnosis);

/* Whether a tool has shown all the GPUs that there should be.  If not, the check has been judged.
 */
bool diagnosis_has_all_gpus(struct diagnosis *diagnosis, enum check check, int seen);

/* The root cause; or with no fault the first warning; or CAUSE_COUNT. */
enum cause_id diagnosis_root(const struct diagnosis *diagnosis);
bool diagnosis_has(const struct diagnosis *diagnosis, enum severity at_least);
enum exit_status diagnosis_status(const struct diagnosis *diagnosis);

/* "CAUSE: detail", or the first check that is unknown, or NULL. */
char *diagnosis_summary(const struct diagnosis *diagnosis);
