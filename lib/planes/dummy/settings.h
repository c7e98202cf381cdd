#pragma once

#include "util/settings.h"

struct dummy_config {
    char *channel_pool;
};

extern const struct settings_section dummy_settings;
