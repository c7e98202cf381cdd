/* Reading all that a host's desired state rests on. */
#pragma once

#include "model/snapshot.h"
#include "one/client.h"

/* Fills in the VMs and vNets of a snapshot that has its host and facts.  'extra_vm_id' is read
 * too unless negative.  An object that oned cannot describe is marked unreadable. */
bool one_complete_snapshot(struct one *one, struct snapshot *snapshot, int extra_vm_id,
                           GError **error);
