/* infiniband-diags, on a machine that is on the fabric. */
#pragma once

#include "infiniband/state.h"
#include "util/machine.h"

/* The hosts' ports that are up. */
GHashTable *tools_discover(struct machine *machine, GError **error);
GHashTable *tools_parse_discovery(const char *text);

/* Asks each of 'guids' for its own table.  Returns struct ib_table by GUID, without those that do
 * not answer. */
GHashTable *tools_read_tables(struct machine *machine, const GArray *guids, GError **error);

/* Lines "port GUID", each followed by what 'smpquery pkeys' printed. */
GHashTable *tools_parse_tables(const char *text);
