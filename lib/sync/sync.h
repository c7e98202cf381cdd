/* The one operation that changes a fabric: lock, read, plan, apply, read back, record. */
#pragma once

#include "model/plane.h"
#include "one/client.h"
#include "util/stream.h"

struct sync {
    const struct settings *settings;
    const struct plane *const *planes; /* Ends with NULL. */
    struct one *one;
    const char *actor;        /* For the audit log. */
    const char *host_program; /* Set if we are on the host itself: its 'host' program. */
    GHashTable *cloud_wiring; /* From hosts_wiring(), where all hosts were read; or NULL. */
    bool wants_evidence;

    /* In the daemon, the socket of the hook that has handed this sync over; else NULL. */
    const struct stream *caller;

    /* If set, why each does not answer, by its name.  Those fail at once, without being asked. */
    GHashTable *away_hosts;
    GHashTable *away_devices; /* Switches and fabrics. */

    /* If set, sync_survey() appends the id (int) of each host that has a note of a refused boot. */
    GArray *hosts_with_notes;

    /* If set, sync_survey() and sync_look() call it once for each round of hosts, while those are
     * connected.  It is to fill in 'observation'. */
    void (*witness)(const struct sync *, const struct plane_run *);
    struct observation *observation;
};

/* What the host itself was told of a VM that is to start.  A number of -1 is not known. */
struct vm_copy {
    int created;
    int owner;
    GArray *devices; /* NULL if the host has no copy. */
    bool partial;    /* The VM may have more. */
};

/* A hook's call.  The host is given by id, or by name if 'host_id' is negative. */
struct vm_event {
    struct trigger trigger;
    int host_id;
    const char *host_name;
    int only_host_id; /* Unless negative, the only host that the caller may speak for. */
    struct vm_copy copy;
};

/* Acts on one VM's devices on one host, and adds what it found to 'report'.  STATUS_FAILED for a
 * start is a refusal, with nothing left attached; STATUS_UNKNOWN means that not even the VM could
 * be read. */
enum exit_status sync_vm(const struct sync *sync, const struct vm_event *event, GPtrArray *report);

/* After a change of a VM's state, on each host where it may have left something. */
enum exit_status sync_after_change(const struct sync *sync, const struct vm *vm, GPtrArray *report);

/* Reads all devices of 'hosts' (struct host) and returns the report, with changes only planned. */
GPtrArray *sync_survey(const struct sync *sync, const GPtrArray *hosts);

/* Reads 'hosts' only for the witness, and plans nothing.  The report has those that failed. */
GPtrArray *sync_look(const struct sync *sync, const GPtrArray *hosts);

/* Makes the changes for those of 'hosts' that have some in 'survey', and updates it. */
void sync_repair(const struct sync *sync, const GPtrArray *hosts, GPtrArray *survey);

struct release {
    /* The NICs of a host whose ports are to be parked. */
    const GArray *(*addresses)(int host_id, void *context);

    /* Called once they are, with the host still locked.  Calls through 'one' end before the lock
     * does.  May be NULL. */
    bool (*then)(struct one *one, int host_id, void *context, GError **);
    void *context;
};

/* Fails if a VM uses one of them.  On a host that does not enforce, nothing is checked or parked.
 */
bool sync_release(const struct sync *sync, const GPtrArray *hosts, const struct release *release,
                  GError **error);

/* Brings the tenant's ports on 'hosts' in line with its document, and the trunks and the spare
 * ports with them.  Sets *later if some are left to a fabric that may wait.  Adds to 'outcome'
 * what it changed, and each port that a VM of the tenant's is denied. */
bool sync_tenant(const struct sync *sync, const GPtrArray *hosts, const struct tenant *tenant,
                 GPtrArray *outcome, bool *later, GError **error);

/* The same where the tenant has lost access.  It goes on past every device that fails, and then
 * fails with a list of the ports that were not read back as parked. */
bool sync_take_away(const struct sync *sync, const GPtrArray *hosts, const struct tenant *tenant,
                    GPtrArray *outcome, GError **error);

/* A finding for each device in use at 'place', or with NULL anywhere.  It waits for changes under
 * way on 'hosts'.  A host or a holder that cannot be read has the verdict unknown. */
GPtrArray *sync_holders(const struct sync *sync, const GPtrArray *hosts,
                        const struct maintenance *place);

/* For the maintenance of a rail plane, once it is stored.  Parks that plane's free ports on
 * 'hosts', and brings its 'confirmed' up to date.  Returns a finding for each port that is not in
 * that, and for each host that was not looked at. */
GPtrArray *sync_confirm_plane(const struct sync *sync, const GPtrArray *hosts,
                              const struct maintenance *maintenance);
