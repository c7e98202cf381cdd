/* The switches of a planned pod, as fake leaves that are cabled together.  Links, LLDP, BGP
 * sessions, routes and VNIs follow from the cables and from what each switch runs.  Nothing may be
 * changed while another thread reads a switch. */
#pragma once

#include "fake/devices/leaf.h"
#include "pod/pod.h"

/* Each switch is given the plan's settings, and each cable is in its place.  The caller keeps the
 * plan. */
struct fake_pod *fake_pod_new(const struct pod *plan);
void fake_pod_free(struct fake_pod *pod);

struct fake_leaf *fake_pod_switch(const struct fake_pod *pod, const char *name);

/* Ends are written "leaf01 swp1s0" or "gpu01 enp24s0".  What was in either is unplugged, and 'b'
 * may be NULL.  A host called "-" sends no LLDP. */
void fake_pod_connect(struct fake_pod *pod, const char *a, const char *b);
