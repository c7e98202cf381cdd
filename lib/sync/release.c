/* Parking the ports of wiring rows that are about to change. */
#include "sync/round.h"
#include "util/each.h"

struct releaser {
    const struct release *release;
    GError *error;
    guint finished;
};

static void
aim(struct target *target, const GArray *addresses, GError **error)
{
    FOR_EACH (struct want, want, target->wants) {
        want->in_scope = want->kind == DEVICE_NIC && pci_set_has(addresses, want->address) &&
                         target_is_enforcing(target);
        want->hold = HOLD_NONE;
        if (want->in_scope && want->vm_id < 0 && want->intent == INTENT_ATTACH && want->network &&
            !*error) {
            error_set(error, ERROR_FAILED,
                      "%s of host %s is assigned to tenant %s; release it first",
                      pci_format(want->address).text, target->snapshot->host->name, want->tenant);
        } else if (want->in_scope && want->vm_id < 0) {
            want->intent = INTENT_PARK;
        } else if (want->in_scope && want->intent != INTENT_PARK && !*error) {
            error_set(error, ERROR_FAILED, "VM %d uses %s of host %s; power it off first",
                      want->vm_id, pci_format(want->address).text, target->snapshot->host->name);
        }
    }
}

/* A port that is the operator's, or that does not exist, was never ours to park. */
static bool
check_parked(const GPtrArray *report, GError **error)
{
    FOR_EACH (struct finding, finding, report) {
        if (finding->plane && finding->has_address && finding->verdict != VERDICT_MISSING &&
            finding_status(finding) != STATUS_OK) {
            return fail(
                error, ERROR_FAILED,
                "port %s cannot be parked (%s); mend that, or add --force and clear the port by hand",
                finding->device, finding->detail ? finding->detail : "it is left as it is");
        }
    }
    return true;
}

static void
release_some(struct round *round, const void *context)
{
    struct releaser *releaser = (struct releaser *)context;
    const struct release *release = releaser->release;

    FOR_EACH (struct target, target, round->run.targets) {
        aim(target, release->addresses(target->snapshot->host->id, release->context),
            &releaser->error);
    }
    if (releaser->error) {
        return;
    }
    round_converge(round);

    bool ok = check_parked(round->report, &releaser->error);

    FOR_EACH (struct target, target, round->run.targets) {
        ok = ok && (!release->then ||
                    release->then(target->snapshot->host->id, release->context, &releaser->error));
        releaser->finished += ok;
    }
}

bool
sync_release(const struct sync *sync, const GPtrArray *hosts, const struct release *release,
             GError **error)
{
    g_autoptr(GPtrArray) report = report_new();
    struct releaser releaser = {release, NULL, 0};

    pass_run(&(struct pass){sync, ACCESS_WRITE, report, release_some, &releaser}, hosts);
    FOR_EACH (struct finding, finding, report) {
        if (releaser.finished < hosts->len && !releaser.error &&
            finding->verdict == VERDICT_UNKNOWN) {
            error_set(&releaser.error, ERROR_UNKNOWN, "host %s: %s", finding->host,
                      finding->detail);
        }
    }
    if (releaser.error) {
        g_propagate_error(error, releaser.error);
    }
    return !releaser.error;
}
