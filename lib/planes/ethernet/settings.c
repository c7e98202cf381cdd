#include "planes/ethernet/settings.h"

#define KEYS_OF struct ethernet_config

static const struct key keys[] = {
    NUMBER_KEY(rail_prefix, "15", 30),
    NUMBER_KEY(plane_prefix, "12", 30),
    {0},
};

const struct settings_section ethernet_settings = {.keys = keys,
                                                   .size = sizeof(struct ethernet_config)};
