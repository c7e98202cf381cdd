#include "util/settings.h"

const struct settings_section nvswitch_settings = {.keys = (const struct key[]){{0}}};
