/* The edits that make one revision.  No I/O. */
#pragma once

#include "util/json.h"

/* Two root patches, because one must not both unset and set an object. */
struct patch {
    json_t *nulls;
    json_t *values;
};
typedef struct patch patch_t;

struct patch *patch_new(void);
void patch_free(struct patch *patch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(patch_t, patch_free)

/* Sets a member below an interface in one of the two.  Takes 'value'. */
void patch_put_for_port(json_t *root, const char *port, const char *path, json_t *value);

bool patch_is_empty(const struct patch *patch);
