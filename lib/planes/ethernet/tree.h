/* A leaf's NVUE configuration: one JSON tree in one of two schemas. */
#pragma once

#include "util/json.h"

struct schema {
    const char *switch_key; /* Turns a feature on... */
    const char *switch_on;  /* ...with this value. */
    const char *port_vrf;   /* Paths below an interface. */
    const char *port_address;
    const char *port_address6;
    const char *port_ipv6;
};

struct tree {
    json_t *root; /* Each interface has one key of its own. */
    const struct schema *schema;
    const GPtrArray *tenants; /* Whose adopted VRFs count as ours; may be NULL. */
    int release;              /* See release.h; 0 if only the shape has told the schema. */
};
typedef struct tree tree_t;

/* Takes in the applied configuration, as an object or as the list that 'nv config show' gives. */
struct tree *tree_new(const json_t *applied, GError **error);

/* The same for a leaf that says that it runs 'release', which may be NULL. */
struct tree *tree_new_of_release(const json_t *applied, const char *release, GError **error);

/* The text in the configuration's header that names the release, or NULL. */
const char *tree_release_in(const json_t *applied);

void tree_free(struct tree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tree_t, tree_free)

json_t *tree_interface(const struct tree *tree, const char *name);
json_t *tree_vrf(const struct tree *tree, const char *name);
const char *tree_vrf_of(const struct tree *tree, const json_t *interface);
bool tree_is_on(const struct tree *tree, const json_t *feature);

/* The interface's addresses of both families, each in its one spelling, as a new object's keys. */
json_t *tree_addresses(const struct tree *tree, const json_t *interface);

/* The names that a key such as "eth0,swp1-4,7" or "swp1s0-1" stands for. */
GPtrArray *tree_expand_key(const char *key);

/* A copy of a list by interface, with one key for each name.  NULL if there are far too many. */
json_t *tree_expand_keys(json_t *interfaces);

/* Whether a key of 'object' stands for 'name'. */
bool tree_lists(const json_t *object, const char *name);

/* Whether merging 'part' into 'whole' would change nothing. */
bool tree_contains(const json_t *whole, const json_t *part);
