/* The keys that bear on NVSwitches are read by placement, repair and the hosts' programs too, and
 * so are in struct settings. */
#include "util/settings.h"

const struct settings_section nvswitch_settings = {.keys = (const struct key[]){{0}}};
