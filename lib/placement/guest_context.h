/* What a guest is told of its rails and its peers, in its CONTEXT.  docs/placement.md and
 * docs/nvl72.md list the names. */
#pragma once

#include "placement/guest_peers.h"
#include "placement/site.h"

/* The names of its rails whose values differ from the VM's, with "" for those that no longer apply.
 * The routes depend on the wiring of all 'hosts'. */
GHashTable *guest_context_changes(const struct settings *settings, const GPtrArray *hosts,
                                  const struct host *host, const struct vm_needs *needs);

/* Stores those for the addresses in 'needs', if the VM has a CONTEXT and the host enforces.  With
 * NULL for 'hosts', they are read if there is a NIC to tell of. */
bool guest_context_store(const struct placer *placer, const GPtrArray *hosts,
                         const struct host *host, const struct vm_needs *needs, GError **error);

/* Tells the guests (struct guest) of their peers.  They are one job's, or one VM, and are about to
 * start together as 'count' VMs. */
bool guest_context_introduce(const struct placer *placer, const GPtrArray *hosts,
                             const GArray *guests, guint count, GError **error);

/* Both, for the devices that the VM has by now, if it runs or is powered off.  Its peers are told
 * of it too. */
bool guest_context_refresh(const struct placer *placer, int vm_id, GError **error);

/* Refreshes each VM on 'hosts' that lacks the address of a rail plane whose maintenance has ended.
 * Adds a finding for each failure. */
void guest_context_restore(const struct placer *placer, const GPtrArray *hosts, GPtrArray *report);
