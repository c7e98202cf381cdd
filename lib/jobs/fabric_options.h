/* The values that describe a new fabric, as options of 'fabric add' and as members of JSON. */
#pragma once

#include "model/plane.h"
#include "planes/registry.h"

/* Its texts are borrowed from 'values'. */
struct new_fabric fabric_options_from_json(const json_t *values);

/* No value may break out of its line in the fabric's file. */
bool fabric_options_check(const struct new_fabric *fabric, GError **error);

/* The plane of its backend, or else the first that takes all its values. */
const struct plane *fabric_options_plane(const struct new_fabric *fabric, GError **error);
