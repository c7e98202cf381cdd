/* 'onefabric pod check' for switches with Cumulus Linux. */
#pragma once

#include "planes/ethernet/pod_report.h"

extern const struct pod_checker ethernet_pod_checker;

/* Judges what the scene's switches hold as their readings.  No I/O. */
struct pod_report *pod_judge(struct pod_scene *scene);
