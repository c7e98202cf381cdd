#include "planes/nvl72/settings.h"

#define KEYS_OF struct nvl72_config

/* The controller gives the lowest ids to partitions that others create. */
static const struct key keys[] = {
    POOL_KEY(nvlink_partition_pool, "1001-32765"),
    TEXT_KEY(nvlink_multicast_groups, "56", "\\d{1,4}", "0 or a multiple of 4, up to 1024"),
    {0},
};

static void
load(void *config)
{
    ((struct nvl72_config *)config)->domains = nvl_domains_load();
}

static void
clear(void *config)
{
    g_ptr_array_unref(((struct nvl72_config *)config)->domains);
}

const struct settings_section nvl72_settings = {
    .keys = keys,
    .size = sizeof(struct nvl72_config),
    .load = load,
    .clear = clear,
};

const struct nvl72_config *
nvl72_config(const struct settings *settings)
{
    return settings_section(settings, &nvl72_settings);
}
