#include "planes/infiniband/settings.h"

#define KEYS_OF struct infiniband_config

static const struct key keys[] = {POOL_KEY(pkey_pool, "0x0001-0x7ffe"), {0}};

static void
load(void *config)
{
    ((struct infiniband_config *)config)->fabrics = fabrics_load();
}

static void
clear(void *config)
{
    g_ptr_array_unref(((struct infiniband_config *)config)->fabrics);
}

const struct settings_section infiniband_settings = {
    .keys = keys,
    .size = sizeof(struct infiniband_config),
    .load = load,
    .clear = clear,
};

const struct infiniband_config *
infiniband_config(const struct settings *settings)
{
    return settings_section(settings, &infiniband_settings);
}
