#include "cabling/approve.h"

#include <unistd.h>

#include "audit/audit.h"
#include "one/approvals.h"
#include "one/hosts.h"
#include "one/raft.h"
#include "util/each.h"
#include "util/file.h"
#include "util/location.h"

/* The last document comes last, so that a run that is cut short is simply repeated. */
static bool
approve_all(const struct sync *sync, GError **error)
{
    g_autoptr(GPtrArray) hosts = one_read_hosts(sync->one, error);

    FOR_EACH (struct host, host, hosts) {
        if (host->wiring_is_approved || !host->wires->len) {
            continue;
        }
        if (!one_approve_wiring(sync->one, host, error)) {
            g_prefix_error(error, "cannot approve the wiring of host %s: ", host->name);
            return false;
        }

        g_autofree char *rows = g_strdup_printf("%u row(s) approved", host->wires->len);

        audit_record(sync->settings, sync->actor, "wiring", "done",
                     &(struct finding){
                         .host_id = host->id, .host = host->name, .vm_id = -1, .wanted = rows});
    }
    return hosts && approvals_put_in_force(sync->one, error);
}

static int
lock_and_approve(const struct sync *sync, GError **error)
{
    g_autofree char *path = location_expand(FRONTEND_STATE_DIR "/wiring.lock");
    int lock = file_lock(path, deadline_in(sync->settings->sync_timeout), error);
    bool in_force = false;

    if (lock < 0) {
        return -1;
    }
    if (!approvals_are_in_force(sync->one, &in_force, error) ||
        (!in_force && !approve_all(sync, error))) {
        close(lock);
        return -1;
    }
    return lock;
}

int
cabling_lock(const struct sync *sync, GError **error)
{
    int lock = lock_and_approve(sync, error);
    int term = 0;

    /* The lock is a file of this front-end, and a follower may not have the last change yet. */
    if (lock >= 0 && !one_check_leader(sync->one, &term, error)) {
        close(lock);
        return -1;
    }
    return lock;
}

bool
cabling_approve_existing(const struct sync *sync, GError **error)
{
    bool in_force = false;

    if (!approvals_are_in_force(sync->one, &in_force, error)) {
        return false;
    }
    if (in_force) {
        return true;
    }

    int lock = lock_and_approve(sync, error);

    if (lock >= 0) {
        close(lock);
    }
    return lock >= 0;
}
