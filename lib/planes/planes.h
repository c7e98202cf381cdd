#pragma once

#include "model/plane.h"

/* Every plane of the product, ending with NULL. */
extern const struct plane *const all_planes[];
