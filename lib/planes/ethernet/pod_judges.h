/* The parts of a pod's check, each with a file of its own.  They do no I/O.
 *
 * They run in this order, from causes to effects.  Each marks in the scene what its findings break,
 * and the later ones count that as not covered. */
#pragma once

#include "planes/ethernet/pod_report.h"

void pod_judge_settings(struct pod_scene *scene, struct pod_report *report);
void pod_judge_cables(struct pod_scene *scene, struct pod_report *report);
void pod_judge_mtus(struct pod_scene *scene, struct pod_report *report);

/* The sessions on ports bring the routes, over which those between loopbacks run. */
void pod_judge_port_sessions(struct pod_scene *scene, struct pod_report *report);
void pod_judge_routes(struct pod_scene *scene, struct pod_report *report);
void pod_judge_other_sessions(struct pod_scene *scene, struct pod_report *report);
void pod_judge_vnis(struct pod_scene *scene, struct pod_report *report);
