#include "cabling/approve.h"

#include "audit/audit.h"
#include "one/approvals.h"
#include "one/hosts.h"
#include "util/each.h"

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

    g_autoptr(wiring_lock_t) lock = wiring_lock_take(sync, error);

    if (!lock || !approvals_are_in_force(sync->one, &in_force, error)) {
        return false;
    }
    return in_force || approve_all(sync, error);
}

/* The lock is taken anew after approving, since only then is a follower sure to show that. */
struct wiring_lock *
cabling_lock(const struct sync *sync, GError **error)
{
    if (!cabling_approve_existing(sync, error)) {
        return NULL;
    }
    return wiring_lock_take(sync, error);
}
