/* A tenant's networks on all planes together.  Sets of them are masks of network_bit(). */
#pragma once

#include "model/catalog.h"

/* Those that it has, and those of them whose number is still to be chosen. */
unsigned tenant_networks(const struct tenant *tenant);
unsigned tenant_pending_networks(const struct tenant *tenant);

bool tenants_have_same_numbers(const struct tenant *a, const struct tenant *b);

/* Reads the planes' part of its document.  False if that is damaged, or gives it no network. */
bool tenant_read_networks(struct tenant *tenant, const struct attributes *document);

/* Appends that part, as lines NAME="VALUE". */
void tenant_write_networks(const struct tenant *tenant, GString *document);

/* Whether a reader of the first format of the document knows all its networks. */
bool tenant_networks_fit_first_format(const struct tenant *tenant);

/* A word such as "vni=100" for each of its numbers.  No two tenants may have one word. */
char **tenant_number_words(const struct tenant *tenant);

/* Appends to 'columns' the key in tenant_to_json() of each number that a table of such 'rows'
 * shows.  The texts are static. */
void tenant_number_columns(GPtrArray *columns, const json_t *rows);

/* For an option of some network, which must exist, such as "mtu".  With a NULL 'text' it was not
 * given, and each of these does nothing and returns true. */
bool tenant_set_option(struct tenant *tenant, const char *name, const char *text, GError **error);
bool tenant_check_takes_option(const struct tenant *tenant, const char *name, const char *text,
                               GError **error);
bool tenants_agree_on_option(const struct tenant *a, const struct tenant *b, const char *name,
                             const char *text);
