/* Superseded by session.h. */
#pragma once

#include "planes/ethernet/session.h"

struct visit_nvue {
    struct leaf_session *session;
    struct ssh_connection *connection;
    deadline_t deadline;
};

struct visit_api {
    json_t *(*read_port)(struct visit_nvue *, const char *port, GError **);
};

struct visit {
    const struct visit_api *api;
    struct visit_nvue nvue;
    struct tree *tree;
};

typedef struct visit visit_t;

#define visit_target leaf_ssh_target
#define visit_trees leaves_read_trees

struct visit *visit_begin(const struct settings *settings, const char *address, const char *key,
                          GError **error);
bool visit_read_tree(struct visit *visit, GError **error);
struct visit *visit_leaf(const struct settings *settings, const char *address, GError **error);
void visit_end(struct visit *visit);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(visit_t, visit_end)
