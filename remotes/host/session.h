/* One run of the 'host' program. */
#pragma once

#include "planes/nvswitch/board.h"
#include "planes/nvswitch/hypervisor.h"
#include "planes/nvswitch/known.h"
#include "planes/nvswitch/sysfs.h"
#include "util/deadline.h"
#include "util/settings.h"

/* The state files.  The first two map partition ids to their module ids, so that a new partition
 * table cannot give a mark to other GPUs. */
#define STATE_BY_HAND "partitions"
#define STATE_FORCED_OFF "forced"
#define STATE_MAINTENANCE "maintenance"
#define STATE_BRIDGE "bridge"

struct session {
    const struct settings *settings;
    deadline_t deadline;  /* Of the action under way. */
    deadline_t lease_end; /* When a caller's lock is let go, or 0. */
    int idle_seconds;     /* Unless 0, it is let go sooner if no request comes for this long. */
    int lock_fd;          /* 0 without the lock. */
    bool changed;         /* Monitoring is out of date. */

    /* Filled in on first use. */
    virConnect *libvirt;
    virDomain *service_vm;
    struct inventory *inventory;
};

/* Has OpenNebula's monitor agent run its system probes now; see HOST_QUICK_PROBE_FILE.  False if
 * the agent does not run. */
bool session_wake_monitor(bool is_quick);

/* Releases what the session holds, and has the monitor agent probe now if anything changed. */
void session_end(struct session *session);

virConnect *session_libvirt(struct session *session, GError **error);
struct inventory *session_inventory(struct session *session, GError **error);

/* Sets the deadline.  libvirt's calls cannot be interrupted, so the process ends soon after it. */
void session_allow(struct session *session, int seconds);

/* Between two requests: ends the process, and so the lock, if the next does not come in time. */
void session_await_request(const struct session *session, int seconds);

/* Adds to 'facts' the functions that only the Service VM may hold, and those that may be such.
 * Needs the inventory. */
void session_add_switches(struct session *session, struct facts *facts);

/* Facts that have only the live domains. */
struct facts *session_domains(struct session *session, GError **error);

/* Both are ERROR_NOT_FOUND on a host without NVSwitches. */
bool session_has_nvswitch(struct session *session, GError **error);
virDomain *session_service_vm(struct session *session, GError **error);

/* Has it looked for again at its next use. */
void session_forget_service_vm(struct session *session);

/* What the host knows of the Service VM that the session has found. */
struct known session_known(const struct session *session);

/* The host's lock.  It ends with the process at the latest. */
bool session_lock(struct session *session, GError **error);
void session_unlock(struct session *session);

bool session_check_lock(const struct session *session, GError **error);

/* The member 'name' of the state file of that name; an empty object if there is no file. */
json_t *session_read_state(const char *name, GError **error);
bool session_write_state(const char *name, json_t *value, GError **error);
