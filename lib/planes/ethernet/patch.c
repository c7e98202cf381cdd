#include "planes/ethernet/patch.h"

struct patch *
patch_new(void)
{
    struct patch *patch = g_new(struct patch, 1);

    *patch = (struct patch){json_object(), json_object()};
    return patch;
}

void
patch_put_for_port(json_t *root, const char *port, const char *path, json_t *value)
{
    g_autofree char *full = g_strjoin("/", "interface", port, path, NULL);

    json_put(root, full, value);
}

void
patch_free(struct patch *patch)
{
    if (patch) {
        json_decref(patch->nulls);
        json_decref(patch->values);
        g_free(patch);
    }
}

bool
patch_is_empty(const struct patch *patch)
{
    return !json_object_size(patch->nulls) && !json_object_size(patch->values);
}
