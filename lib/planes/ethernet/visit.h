/* A look at a leaf that changes nothing and takes no lock. */
#pragma once

#include "planes/ethernet/nvue.h"

struct visit {
    const struct nvue_api *api;
    struct nvue nvue;
    struct tree *tree; /* Once it was read. */
};

typedef struct visit visit_t;

/* How the settings say to log in to a leaf. */
struct ssh_target visit_target(const struct settings *settings, const char *address);

/* Waits for its turn, and logs in. */
struct ssh_connection *visit_connect(const struct settings *settings,
                                     const struct ssh_target *target, deadline_t deadline,
                                     GError **error);

/* Logs in, with 'key' in place of the leaf key unless it is NULL. */
struct visit *visit_begin(const struct settings *settings, const char *address, const char *key,
                          GError **error);
bool visit_read_tree(struct visit *visit, GError **error);

/* Both of those. */
struct visit *visit_leaf(const struct settings *settings, const char *address, GError **error);

/* The struct tree of each of 'addresses', in order.  A leaf that cannot be read fails it all. */
GPtrArray *visit_trees(const struct settings *settings, const GPtrArray *addresses, GError **error);

void visit_end(struct visit *visit);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(visit_t, visit_end)
