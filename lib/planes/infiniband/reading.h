/* Reading a fabric's partitions and its ports' tables for the proof. */
#pragma once

#include "model/observation.h"
#include "model/watcher.h"
#include "planes/infiniband/ports.h"

#define FABRIC_READING "fabric %s"

struct fabric_reading {
    GError *error; /* If set, the rest is missing. */
    struct ib_state *state;
    GArray *guids; /* The wired ports, and then all others. */
    struct ib_ports ports;
    bool has_asked_all; /* Else not the ports whose tables a transaction had kept. */
    GError *no_inventory;
};

/* It does not ask the ports again whose tables are among the readings. */
void ib_read_fabric(const struct settings *settings, const struct fabric *fabric,
                    const GPtrArray *hosts, struct readings *readings);

/* Keeps the tables in 'ports', which a transaction has just read. */
void ib_keep_tables(struct observation *observation, const struct fabric *fabric,
                    const struct ib_ports *ports);

/* The latest table that the port has told, by a fabric's reading or a transaction; false if none.
 */
bool ib_find_table(struct readings *readings, const struct reading *of_fabric,
                   const struct fabric *fabric, guid_t guid, struct ib_table *table);

/* See 'look' in struct device_watcher.  A fabric has nothing like a revision, so it is read whole.
 */
bool infiniband_look(const struct settings *settings, struct device_look *look, GError **error);
