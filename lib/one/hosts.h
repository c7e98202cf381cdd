/* Reading hosts, and changing their templates. */
#pragma once

#include "model/host.h"
#include "one/client.h"

/* A host comes with its approved wiring. */
struct host *one_read_host(struct one *one, int id, GError **error);

/* Every host, by ascending id.  oned shows an account without rights an empty pool, so that is
 * ERROR_UNKNOWN. */
GPtrArray *one_read_hosts(struct one *one, GError **error);

/* Sets 'cluster_addresses' of each of 'hosts'. */
bool one_read_cluster_addresses(struct one *one, const GPtrArray *hosts, GError **error);

/* Registers a server as a host that is offline, has no drivers, and only observes. */
bool one_add_bare_metal(struct one *one, const char *name, int cluster_id, GError **error);

enum host_status {
    HOST_STATUS_ENABLED,
    HOST_STATUS_DISABLED,
    HOST_STATUS_OFFLINE
};

bool one_set_host_status(struct one *one, int host_id, enum host_status status, GError **error);

/* Approves 'wires' as all of the host's wiring, and writes them to its template too. */
bool one_store_wiring(struct one *one, const struct host *host, const GPtrArray *wires,
                      GError **error);

/* Approves the wiring that the host has, and leaves its rows as they are written. */
bool one_approve_wiring(struct one *one, const struct host *host, GError **error);

/* Sets the host's PCI_SHORT_ADDRESS, which may be NULL, and in the same call the note that tells
 * how to put it back.  'devices' (struct host_device), unless NULL, are those that it may hide. */
bool one_store_narrowing(struct one *one, int host_id, const char *short_addresses,
                         const struct narrowing_note *note, const GArray *devices, GError **error);
bool one_forget_narrowing(struct one *one, int host_id, GError **error);

/* Takes pairs of a name and a value, ending with NULL. */
bool one_set_host_attributes(struct one *one, int host_id, const char *const *pairs,
                             GError **error);
