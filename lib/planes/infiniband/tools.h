/* infiniband-diags, on a machine that is on the fabric. */
#pragma once

#include "planes/infiniband/state.h"
#include "util/machine.h"

/* The hosts' ports that are up, and answer without an M_Key. */
GHashTable *tools_discover(struct machine *machine, GError **error);
GHashTable *tools_parse_discovery(const char *text);

/* Each of the next three adds to 'tables' a struct ib_table for those of 'guids' that it learns of,
 * and gives up early if the first few are silent.  ERROR_NOT_FOUND says that the machine reaches no
 * subnet manager, so that no change would get to a port. */
bool tools_ask_by_guid(struct machine *machine, const GArray *guids, GHashTable *tables,
                       GError **error);

/* A port whose LID in 'inventory' has meanwhile gone to another is left out. */
bool tools_ask_by_lid(struct machine *machine, const GArray *guids, GHashTable *inventory,
                      GHashTable *tables, GError **error);

/* The master's copies, which it makes from the ports' replies.  'sa_key' may be empty.  It counts
 * up in 'unlisted' each port that the master does not show to this machine. */
bool tools_ask_manager(struct machine *machine, const GArray *guids, const char *sa_key,
                       GHashTable *tables, GHashTable *unlisted, GError **error);

/* Lines "port GUID", each followed by what 'smpquery pkeys' printed, or 'saquery NR' and 'saquery
 * PKTR', or by the line "unlisted".  Only whole tables are added.  'unlisted' may be NULL. */
void tools_parse_tables(const char *text, GHashTable *tables, GHashTable *unlisted);
