/* The edits that make one revision.  No I/O. */
#pragma once

#include "planes/ethernet/port.h"

/* Two root patches, because one must not both unset and set an object. */
struct patch {
    json_t *nulls;
    json_t *values;
};
typedef struct patch patch_t;

/* 'ports' are those to change.  A tenant's VRF that ends up unused is dropped if these ports
 * leave it, or if its VNI is one of 'tenants', which may be NULL. */
struct patch *patch_new(const struct tree *tree, const GPtrArray *ports, const GPtrArray *tenants,
                        const json_t *fragment);
void patch_free(struct patch *patch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(patch_t, patch_free)

/* Sets a member below an interface in one of the two.  Takes 'value'. */
void patch_put_for_port(json_t *root, const char *port, const char *path, json_t *value);

bool patch_is_empty(const struct patch *patch);
