/* Registering an NVLink domain: its files in the directory of domains. */
#pragma once

#include "planes/registry.h"

extern const struct fabric_registry nvl_registry;
