/* infiniband-diags, on a machine that is on the fabric. */
#pragma once

#include "planes/infiniband/state.h"
#include "util/machine.h"

/* The hosts' ports that are up, and answer without an M_Key. */
GHashTable *tools_discover(struct machine *machine, GError **error);
GHashTable *tools_parse_discovery(const char *text);

/* These two are struct ib_manager_class's list_cables and read_counters. */
char *tools_list_cables(struct machine *machine, GError **error);
char *tools_read_counters(struct machine *machine, const char *ends, GError **error);

/* The hosts' ports in the subnet manager's records, by 'saquery NR'. */
GHashTable *tools_list_ports(struct machine *machine, const char *sa_key, GError **error);
GHashTable *tools_parse_nodes(const char *text);

/* These three are struct ib_manager_class's ask_by_guid, ask_by_lid and ask_master. */
bool tools_ask_by_guid(struct machine *machine, const GArray *guids, GHashTable *tables,
                       GError **error);
bool tools_ask_by_lid(struct machine *machine, const GArray *guids, GHashTable *inventory,
                      GHashTable *tables, GError **error);
bool tools_ask_manager(struct machine *machine, const GArray *guids, const char *sa_key,
                       GHashTable *tables, GHashTable *unlisted, GError **error);

/* Lines "port GUID", each followed by what 'smpquery pkeys' printed, or 'saquery NR' and 'saquery
 * PKTR', or by the line "unlisted".  Only whole tables are added.  'unlisted' may be NULL. */
void tools_parse_tables(const char *text, GHashTable *tables, GHashTable *unlisted);
