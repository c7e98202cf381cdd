/* The numbers of tenants' networks: who uses which, and which a tenant gets.  'planes' is a mask
 * of network_bit(), and is named for the option that lists them. */
#pragma once

#include "model/tenant_networks.h"
#include "one/client.h"
#include "util/settings.h"

/* From a list such as "east-west,infiniband". */
bool numbers_parse_planes(const char *text, unsigned *planes, GError **error);

/* What a tenant gets where the site offers nothing. */
unsigned numbers_default_planes(void);

/* Those for which the site has a pool, and a leaf or a fabric. */
unsigned numbers_site_planes(const struct settings *settings, const GPtrArray *hosts);

/* Gives the tenant a number on each of 'planes' where it has none, that no tenant, vNet, leaf or
 * fabric uses.  With a fabric away that may wait, its number is NUMBER_PENDING. */
bool numbers_allocate(const struct settings *settings, struct one *one, const GPtrArray *hosts,
                      struct tenant *tenant, unsigned planes, GError **error);

/* Whether no leaf or fabric has any of its networks.  Sets *later for a fabric that may wait. */
bool numbers_check_gone(const struct settings *settings, const GPtrArray *hosts,
                        const struct tenant *tenant, bool *later, GError **error);

/* A row {"name", "range", "size", "used"} for each pool of the site's networks.  'fabrics' is NULL
 * or an array of objects that list more used numbers by the plural of their space, as in "pkeys".
 */
json_t *numbers_pools(const struct settings *settings, const GPtrArray *hosts,
                      const GPtrArray *tenants, const json_t *fabrics);

struct range {
    int first;
    int last; /* Less than 'first' if it is empty. */
};

struct range numbers_range(const char *pool, int max);

/* The first number of the pool "FIRST-LAST" that is neither in 'used' nor in 'freed'; else the one
 * for which 'freed' has the least value; else 0.  The keys are numbers. */
int numbers_choose(const char *pool, int max, GHashTable *used, GHashTable *freed);
