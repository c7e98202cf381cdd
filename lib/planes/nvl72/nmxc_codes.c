#include "planes/nvl72/nmxc_codes.h"

#include <glib.h>

#define PICK(texts, number, other)                                                                 \
    ((number) >= 0 && (size_t)(number) < G_N_ELEMENTS(texts) ? (texts)[number] : (other))

const char *
nmxc_gpu_health_text(int health)
{
    static const char *const texts[] = {"unknown", "healthy", "some links down", "no NVLink",
                                        "reduced bandwidth"};

    return PICK(texts, health, "unknown");
}

const char *
nmxc_partition_health_text(int health)
{
    static const char *const texts[] = {"unknown", "healthy", "reduced bandwidth",
                                        "some GPUs without NVLink", "unhealthy"};

    return PICK(texts, health, "unknown");
}

const char *
nmxc_code_text(int code)
{
    static const char *const texts[] = {
        "the reply has no result",
        "success",
        "a parameter is wrong",
        "an error without a name",
        "not supported",
        "not initialised",
        "it timed out",
        "it speaks another version of the protocol",
        "in use",
        "not configured",
        "the connection is not valid",
        "an NVLink error",
        "no such GPU",
        "a GPU is in a partition already",
        "a GPU is not in the partition",
        "no multicast groups or partitions are left",
        "a GPU is not ready",
        "the partition exists",
        "the partition's id is in use",
        "no partition has that id",
        "the partition's name is in use",
        "no partition has that name",
        "the partition's id and name do not match",
        "not ready",
    };
    static const char *const own_faults[] = {"an internal error", "an error of its database",
                                             "its database is corrupt",
                                             "its file of settings is wrong"};
    const char *other = "a code that onefabric does not know";

    return code >= 500 ? PICK(own_faults, code - 500, other) : PICK(texts, code, other);
}

bool
nmxc_code_may_pass(int code)
{
    return code == 0 || code == NMXC_UNINITIALIZED || code == NMXC_TIMEOUT ||
           code == NMXC_CONNECTION_NOT_VALID || code == NMXC_RESOURCE_NOT_READY ||
           code == NMXC_NOT_READY;
}
