/* What NMX-C's numbers mean.  It may send others than these, so they are kept as int. */
#pragma once

#include <stdbool.h>

enum nmxc_code {
    NMXC_SUCCESS = 1,
    NMXC_BAD_PARAMETER = 2,
    NMXC_UNINITIALIZED = 5,
    NMXC_TIMEOUT = 6,
    NMXC_CONNECTION_NOT_VALID = 10,
    NMXC_RESOURCE_BAD = 12,
    NMXC_RESOURCE_IN_USE = 13,
    NMXC_RESOURCE_NOT_IN_USE = 14,
    NMXC_RESOURCE_EXHAUSTED = 15,
    NMXC_RESOURCE_NOT_READY = 16,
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

/* For people, such as "no NVLink". */
const char *nmxc_gpu_health_text(int health);
const char *nmxc_partition_health_text(int health);
const char *nmxc_code_text(int code);

/* Whether a call that ended with this code may succeed later, or may have had its effect. */
bool nmxc_code_may_pass(int code);
