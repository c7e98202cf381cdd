/* Where each switch and each cable goes. */
#pragma once

#include "pod/numbers.h"

/* Gives a pod that has no switch all those of the final size, with their places and numbers. */
void pod_lay_out_switches(struct pod *pod, const struct pod_shape *shape,
                          const struct pod_numbers *numbers);

/* Sets the leaf and the port of a rail that has its numbers, and adds it to that leaf. */
void pod_lay_rail(struct pod *pod, const struct pod_shape *shape, int slot, struct pod_rail *rail);

/* Cables the leaves that have a rail to the tiers above, and drops the switches that are left. */
void pod_lay_cables(struct pod *pod, const struct pod_shape *shape);
