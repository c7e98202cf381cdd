#include "planes/planes.h"

#include "ethernet/plane.h"
#include "nvswitch/plane.h"

const struct plane *const all_planes[] = {&nvswitch_plane, &ethernet_plane, NULL};
