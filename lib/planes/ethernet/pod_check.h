/* 'onefabric pod check' for switches with Cumulus Linux. */
#pragma once

#include "planes/ethernet/pod_report.h"

extern const struct pod_checker ethernet_pod_checker;

/* Judges what the scene's switches hold as their readings.  While routes are missing, it reads
 * those switches again for some seconds. */
struct pod_report *pod_judge(struct pod_scene *scene);
