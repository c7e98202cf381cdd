#pragma once

#include "model/plane.h"

extern const struct plane ethernet_plane;
