/* The wiring row of an InfiniBand port. */
#pragma once

#include "model/wiring.h"
#include "planes/infiniband/guid.h"

extern const struct port_role infiniband_role;

/* 0 unless it is an InfiniBand row with a valid one. */
guid_t wire_guid(const struct wire *wire);
