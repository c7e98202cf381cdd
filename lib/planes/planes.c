#include "planes/planes.h"

#include "ethernet/plane.h"
#include "infiniband/plane.h"
#include "nvswitch/plane.h"

const struct plane *const all_planes[] = {&nvswitch_plane, &ethernet_plane, &infiniband_plane,
                                          NULL};
