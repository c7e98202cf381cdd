/* Turning the networks that an operator made by hand into tenants, on all planes. */
#pragma once

#include "planes/adopter.h"
#include "sync/sync.h"

/* Reads the value of an option that names one network, such as "pkey". */
bool adopt_read_name(const char *option, const char *text, struct attribution *attribution,
                     GError **error);

/* The rows of each plane's adopter, in the order in which they are to be stored: a later row may
 * join the tenant that an earlier one makes for its owner. */
json_t *adopt_plan_all(const struct sync *sync, const struct attribution *attribution,
                       GError **error);

/* Stores one of those whose action is "adopt". */
bool adopt_apply_row(const struct sync *sync, const json_t *row, GError **error);

/* What it grants to whom, for the audit log. */
char *adopt_describe(const json_t *row);

/* Appends the keys that a table of the rows shows.  The texts are static. */
void adopt_columns(const struct settings *settings, GPtrArray *columns);
