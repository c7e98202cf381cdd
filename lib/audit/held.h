/* Storing who held which GPUs and ports.  A *holding* is one holder's unchanged set of devices on
 * one host.  Those that last are in a small file for each host, and those that have ended in a log.
 *
 * A holding is {"vm", "tenant", "tenant_id", "gpus", "ports", "from"}, perhaps with "estimated" and
 * "given_away".  In the log it also has "host", "host_id" and "to". */
#pragma once

#include "audit/format.h"

/* {"format", "time", "host", "host_id", "held"} and a stamp.  ERROR_NOT_FOUND if the host has no
 * file, and ERROR_FAILED if that is damaged. */
json_t *held_read_host(const struct settings *settings, int host_id, GError **error);

/* The hosts that have a file, as texts. */
GPtrArray *held_list_hosts(const struct settings *settings, GError **error);

struct held_change {
    int host_id;
    const char *host;
    const json_t *before; /* What held_read_host() gave. */
    json_t *lasting;
    json_t *ended;
};

/* Does nothing if another process has changed the host's file meanwhile.  After a failure the file
 * is as it was, so that a later round finds the same change. */
bool held_store(const struct settings *settings, const struct held_change *change, GError **error);
