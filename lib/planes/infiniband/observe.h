/* The fabrics' ports and their PKeys, for the proof. */
#pragma once

#include "model/plane.h"
#include "planes/infiniband/ports.h"

/* See 'observe' in struct plane. */
void infiniband_observe(const struct settings *settings, const GPtrArray *hosts,
                        struct observation *observation);

/* Keeps the tables in 'ports', so that those ports are not asked again. */
void ib_keep_tables(struct observation *observation, const struct fabric *fabric,
                    const struct ib_ports *ports);
