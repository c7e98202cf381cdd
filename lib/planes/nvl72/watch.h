/* The daemon's look at a domain. */
#pragma once

#include "model/watcher.h"

extern const struct device_watcher nvl_watcher;
