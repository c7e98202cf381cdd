/* The product's planes.  This file holds nothing else, so that a test can link its own list. */
#include "planes/ethernet/plane.h"
#include "planes/infiniband/plane.h"
#include "planes/nvswitch/plane.h"

const struct plane *const all_planes[] = {&nvswitch_plane, &ethernet_plane, &infiniband_plane,
                                          NULL};
