#include "util/settings.h"

const struct settings_section infiniband_settings = {.keys = (const struct key[]){{0}}};
