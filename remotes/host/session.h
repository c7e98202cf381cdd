/* One run of the 'host' program. */
#pragma once

#include "nvswitch/board.h"
#include "nvswitch/hypervisor.h"
#include "nvswitch/sysfs.h"
#include "util/deadline.h"
#include "util/settings.h"

struct session {
    const struct settings *settings;
    deadline_t deadline;  /* Of the action under way. */
    deadline_t lease_end; /* 0 without the lock. */
    bool changed;         /* Monitoring is out of date. */

    /* Filled in on first use. */
    virConnect *libvirt;
    virDomain *service_vm;
    struct inventory *inventory;
};

/* Releases what the session holds, and has the monitor agent probe now if anything changed. */
void session_end(struct session *session);

virConnect *session_libvirt(struct session *session, GError **error);
struct inventory *session_inventory(struct session *session, GError **error);

/* ERROR_NOT_FOUND on a host without NVSwitches. */
virDomain *session_service_vm(struct session *session, GError **error);

bool session_check_lock(const struct session *session, GError **error);

/* The member 'name' of the state file of that name; an empty object if there is no file. */
json_t *session_read_state(const char *name, GError **error);
bool session_write_state(const char *name, json_t *value, GError **error);
