#pragma once

#include "model/plane.h"

extern const struct plane nvswitch_plane;
