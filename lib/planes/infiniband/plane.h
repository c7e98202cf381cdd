#pragma once

#include "model/plane.h"

extern const struct plane infiniband_plane;
