/* A pod's plan as a graph. */
#pragma once

#include "pod/pod.h"

/* For ptmd on the switches.  'wiring import' reads it too. */
char *pod_topology_dot(const struct pod *pod);

/* For a simulation in NVIDIA Air. */
char *pod_air_json(const struct pod *pod);
