/* Finding the VMs that oned has in a boot state, but has no driver thread for yet.  A shared round
 * attaches their ports too, so that their own gates find nothing to change.  Private to lib/sync.
 */
#pragma once

#include "sync/hook_request.h"
#include "sync/sync.h"

/* Notes that the VM's boot is being seen to, so that no round takes it up ahead.  False if that was
 * noted before. */
bool ahead_note_start(int vm_id);

/* After a change of its state. */
void ahead_forget_start(int vm_id);

/* A struct hook_request for each VM that would join the queue in 'directory', and is not on a host
 * of 'requests'.  Each boot is picked only once.  It asks oned nothing unless a second VM is
 * starting. */
GPtrArray *ahead_pick(const struct sync *sync, const char *directory, const GPtrArray *requests,
                      deadline_t deadline);
