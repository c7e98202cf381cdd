#include "planes/planes.h"

#include "planes/ethernet/plane.h"
#include "planes/infiniband/plane.h"
#include "planes/nvswitch/plane.h"

const struct plane *const all_planes[] = {&nvswitch_plane, &ethernet_plane, &infiniband_plane,
                                          NULL};
