/* Parking the ports of wiring rows that are about to change. */
#include "sync/converge.h"
#include "sync/pass.h"
#include "util/each.h"
#include "util/lease.h"

struct release_progress {
    const struct release *release;
    GError *error; /* The first failure, after which nothing more is changed. */
};

static bool
check_unused(const struct host *host, const struct want *want, GError **error)
{
    if (want->vm_id < 0 && want->intent == INTENT_ATTACH && want->network) {
        return fail(error, ERROR_FAILED, "%s of host %s is assigned to tenant %s; release it first",
                    pci_format(want->address).text, host->name, want->tenant);
    }
    if (want->vm_id >= 0 && want->intent != INTENT_PARK) {
        return fail(error, ERROR_FAILED, "VM %d uses %s of host %s; power it off first",
                    want->vm_id, pci_format(want->address).text, host->name);
    }
    return true;
}

/* Narrows the target to parking the NICs at 'addresses'. */
static bool
select_ports(struct target *target, const GArray *addresses, GError **error)
{
    FOR_EACH (struct want, want, target->wants) {
        want->in_scope = want->kind == DEVICE_NIC && pci_set_has(addresses, want->address) &&
                         target_is_enforcing(target);
        want->hold = HOLD_NONE;
        if (!want->in_scope) {
            continue;
        }
        if (!check_unused(target->snapshot->host, want, error)) {
            return false;
        }
        want->intent = INTENT_PARK;
    }
    return true;
}

/* A port that is the operator's, or that does not exist, was never ours to park.  One that only
 * differs from its row gives no access, and a new row is what it needs. */
static bool
check_parked(const GPtrArray *report, GError **error)
{
    FOR_EACH (struct finding, finding, report) {
        bool only_differs = finding->verdict == VERDICT_DRIFT && finding->outcome == OUTCOME_NONE;

        if (finding->plane && finding->has_address && finding->verdict != VERDICT_MISSING &&
            !only_differs && finding_status(finding) != STATUS_OK) {
            return fail(
                error, ERROR_FAILED,
                "port %s cannot be parked (%s); mend that, or add --force and clear the port by hand",
                finding->device, finding->detail ? finding->detail : "it is left as it is");
        }
    }
    return true;
}

/* oned knows nothing of the host's lock, so its calls have to end within one lease. */
static bool
finish_host(const struct round *round, const struct round_host *member,
            const struct release *release, GError **error)
{
    struct one one = *round->one;

    if (member->remote) {
        one = one_until(round->one,
                        deadline_within(round->run.deadline, LEASE_SECONDS - LEASE_RENEW_SECONDS));
        if (!remote_renew(member->remote)) {
            return fail(error, ERROR_UNKNOWN, "the lock on host %s was lost; try again",
                        member->host->name);
        }
    }
    return release->then(&one, member->host->id, release->context, error);
}

static void
release_some(struct round *round, void *context)
{
    struct release_progress *progress = context;
    const struct release *release = progress->release;

    if (progress->error) {
        return;
    }
    FOR_EACH (struct target, target, round->run.targets) {
        const GArray *addresses = release->addresses(target->snapshot->host->id, release->context);

        if (!select_ports(target, addresses, &progress->error)) {
            return;
        }
    }
    converge_round(round);
    if (!check_parked(round->report, &progress->error)) {
        return;
    }
    FOR_EACH (struct round_host, member, round->hosts) {
        if (release->then && !finish_host(round, member, release, &progress->error)) {
            return;
        }
    }
}

bool
sync_release(const struct sync *sync, const GPtrArray *hosts, const struct release *release,
             GError **error)
{
    g_autoptr(GPtrArray) report = report_new();
    struct release_progress progress = {.release = release};

    pass_run(&(struct pass){.sync = sync,
                            .access = ACCESS_WRITE,
                            .report = report,
                            .run = release_some,
                            .context = &progress},
             hosts);
    if (progress.error) {
        g_propagate_error(error, progress.error);
        return false;
    }
    FOR_EACH (struct finding, finding, report) {
        if (round_has_dropped(finding)) {
            return fail(error, ERROR_UNKNOWN, "host %s: %s", finding->host, finding->detail);
        }
    }
    return true;
}
