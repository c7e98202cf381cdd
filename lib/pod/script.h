/* A switch's configuration as a shell script. */
#pragma once

#include "pod/pod.h"

/* It can be run or pasted, and stops without an apply on a switch that has tenants. */
char *pod_script(const struct pod *pod, const struct pod_switch *device);
