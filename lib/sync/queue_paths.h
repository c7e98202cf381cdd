/* Where the queues keep their files.  Private to lib/sync. */
#pragma once

#include "model/host.h"
#include "model/vm.h"

/* The directory of the VMs whose ports have the same batch keys.  NULL if the VM has no port on
 * this host. */
char *queue_directory(const struct host *host, const struct vm *vm);

/* It has an empty file for each VM whose present boot has been seen to. */
char *queue_starts_directory(void);
