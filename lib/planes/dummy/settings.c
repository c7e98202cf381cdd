/* Programs on hosts link this file, so it calls nothing else of the plane. */
#include "planes/dummy/settings.h"

#define KEYS_OF struct dummy_config

static const struct key keys[] = {POOL_KEY(channel_pool, ""), {0}};

const struct settings_section dummy_settings = {.keys = keys, .size = sizeof(struct dummy_config)};
