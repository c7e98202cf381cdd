/* The VMs whose latest request from this host was a start.  A stop can outlive its hook and be
 * served in the VM's next boot, and only the host knows in which order the two were made. */
#pragma once

#include <glib.h>

#include "shim/host.h"

/* The 'directory' of the functions below. */
#define STARTS_DIR HOST_STATE_DIR "/starts"

/* Call these before the request leaves.  A note that cannot be kept is no reason to refuse it. */
void starts_note(const char *directory, int vm_id);
void starts_forget(const char *directory, int vm_id);

/* Appends their ids, as int. */
void starts_list(const char *directory, GArray *vm_ids);
