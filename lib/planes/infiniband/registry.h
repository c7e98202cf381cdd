/* Registering an InfiniBand fabric: its files in the directory of fabrics. */
#pragma once

#include "planes/registry.h"

extern const struct fabric_registry ib_registry;
