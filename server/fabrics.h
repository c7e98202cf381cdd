/* The InfiniBand fabrics: asking them how they are, and registering one. */
#pragma once

#include "server.h"

/* For each: {"name", "backend", "url", "clusters", "status", "detail"}, and if it answers "links"
 * (whether each GUID's is up) and "pkeys". */
json_t *fabrics_ask_all(const struct server *server);

/* The same for one.  It is shared. */
json_t *fabrics_ask(const struct server *server, const char *name, GError **error);

/* 'wish' has the members of openapi.json's NewFabric.  Its files are written only if the fabric
 * answers to them, and never with "dry_run". */
json_t *fabrics_add(const struct call *call, const json_t *wish, GError **error);

handler_fn fabrics_list, fabrics_register;
