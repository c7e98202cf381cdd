/* What a tenant gets on InfiniBand: a PKey, the same in every fabric. */
#pragma once

#include "model/network.h"

/* In a set of used numbers, a PKey's value is whether it has members. */
#define PKEY_SPACE "pkey"

extern const struct network_kind infiniband_network;
