/* The OpenAPI document, which routes and checks each request. */
#pragma once

#include "util/json.h"

/* Reads openapi.json in that directory, and fills in what depends on the planes: the lists of roles
 * and of planes, the members of a tenant and of a row of wiring, and "x-planes", by which the
 * console draws them. */
json_t *openapi_load(const char *directory, GError **error);
