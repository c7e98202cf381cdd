/* What the static programs can tell about the host that they run on.  libc only, like all of
 * lib/shim: they must load on any distribution. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Outside the remotes tree, which 'onehost sync' wipes. */
#define HOST_STATE_DIR "/var/lib/one/onefabric"
#define HOST_MODE_FILE HOST_STATE_DIR "/mode"

/* Has the probe's next run skip the Service VM, as only oned's list of devices is wanted.  The
 * monitor agent makes one pass for each time that it is woken, so no news is lost that way. */
#define HOST_QUICK_PROBE_FILE HOST_STATE_DIR "/probe-quick"

/* "off", "observe" or "enforce".  A missing or garbled file means the last. */
const char *host_mode(void);

/* The same for the file's text, which may be NULL and is altered. */
const char *host_mode_in(char *text);

/* The remotes tree, given a program's path and how many directories lie between the two. */
char *host_remotes(const char *program, int depth);

/* Whether kvmrc in that tree has the line that runs the gate, and the gate is there. */
bool host_has_gate(const char *remotes);

/* False only if libvirt certainly has no running domain for the VM. */
bool host_may_run(int vm_id);

/* Whether a port was granted to the VM.  vm.xml does not show one that was attached later. */
bool host_has_grant(int vm_id);

/* All of a file or descriptor, with a NUL after it; NULL if unreadable or above 64 MiB. */
char *host_read_file(const char *path);
char *host_read_fd(int fd);

/* Like asprintf().  Running out of memory aborts. */
char *shim_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

void shim_free(void *pointer_to_pointer);
#define AUTO_FREE __attribute__((cleanup(shim_free)))
