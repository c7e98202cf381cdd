/* The wiring that oneadmin has approved: a document for each wired host.  A host's monitoring can
 * overwrite its template, so the rows there do not count.
 *
 * One more document, for no host, says that approvals are in force.  Without it, the cloud was
 * wired by a release that had none, and a host that has no approval goes by its template. */
#pragma once

#include "model/host.h"
#include "one/client.h"

/* Gives each of 'hosts' its approved wiring. */
bool approvals_apply(struct one *one, const GPtrArray *hosts, GError **error);

/* Approves 'wires' as all of the host's wiring.  Returns the document's id, or -1. */
int approvals_store(struct one *one, const struct host *host, const GPtrArray *wires,
                    GError **error);

bool approvals_are_in_force(struct one *one, bool *in_force, GError **error);
bool approvals_put_in_force(struct one *one, GError **error);
