#include "sync/targets.h"

#include "model/desired.h"
#include "one/maintenance.h"
#include "one/objects.h"
#include "one/snapshot.h"
#include "one/tenants.h"
#include "sync/leader.h"
#include "sync/pinned.h"
#include "util/each.h"

/* A host that cannot be asked has empty facts, which say so. */
static struct facts *
take_facts(struct round_host *member)
{
    if (member->facts) {
        return g_steal_pointer(&member->facts);
    }

    struct facts *facts = facts_new();

    if (member->unreachable) {
        facts->domains_unknown = g_strdup(member->unreachable->message);
    }
    return facts;
}

/* For a host that does not say its mode itself. */
static void
use_reported_mode(struct snapshot *snapshot)
{
    if (!mode_parse(snapshot->host->reported.mode, &snapshot->facts->mode)) {
        snapshot->facts->mode = MODE_OBSERVE;
    }
}

bool
target_read(const struct round *round, int host_id, struct facts *facts, struct target *target,
            GError **error)
{
    struct host *host = one_read_host(round->one, host_id, error);

    if (!host) {
        facts_free(facts);
        return false;
    }
    if (round->sync->cloud_wiring) {
        host_blame_shared_ports(host, round->sync->cloud_wiring);
    }
    target->snapshot = snapshot_new(host, facts, round->tenants, round->maintenance);
    if (host->bare_metal) {
        use_reported_mode(target->snapshot);
    }
    if (!one_complete_snapshot(round->one, target->snapshot, target->trigger.vm_id, error)) {
        return false;
    }
    if (!pinned_apply(round->one, target, error)) {
        return false;
    }
    target->wants = desired_state(target->snapshot, target->trigger, round->sync->settings);
    return true;
}

static void
report_unreachable(const struct round *round, const struct round_host *member)
{
    const struct snapshot *snapshot = member->target.snapshot;
    struct finding *finding = report_add(round->report, NULL, snapshot->host, NULL, NULL);

    if (snapshot->host->offline && !snapshot->vms->len) {
        finding->not_covered = true;
        finding_judge(finding, VERDICT_NOTE,
                      "it is offline and has no VM; its ports were read, but not its GPUs: %s",
                      member->unreachable->message);
    } else {
        finding_fail(finding, member->unreachable->message);
    }
    if (member->is_silent) {
        finding_note_silence(finding, member->host->name, member->unreachable->message);
    }
}

/* The host's grants are out of reach, but a port that nobody holds can still be taken away. */
static void
limit_to_parking(struct target *target)
{
    FOR_EACH (struct want, want, target->wants) {
        if ((want->intent == INTENT_ATTACH && want->vm_id >= 0) || want->withheld ||
            want->objection) {
            want->withheld = false;
            want->intent = INTENT_LEAVE;
            want->new_holder = false;
        }
    }
}

static bool
add_target(struct round *round, struct round_host *member, GError **error)
{
    struct target *target = &member->target;

    if (!target_read(round, member->host->id, take_facts(member), target, error)) {
        return false;
    }
    if (member->unreachable) {
        report_unreachable(round, member);
        use_reported_mode(target->snapshot);
        limit_to_parking(target);
    }
    target->may_write = round->access >= ACCESS_WRITE && target_is_enforcing(target);
    g_ptr_array_add(round->run.targets, target);
    return true;
}

static bool
read_documents(struct round *round, GError **error)
{
    round->tenants = one_read_tenants(round->one, error);
    if (!round->tenants) {
        return false;
    }
    round->maintenance = one_read_maintenance(round->one, error);
    return round->maintenance != NULL;
}

/* False if no host's target can be trusted. */
static bool
read_within_one_term(struct round *round, GError **error)
{
    if (!leader_note_term(round, error) || !read_documents(round, error)) {
        return false;
    }
    for (guint i = 0; i < round->hosts->len;) {
        struct round_host *member = round->hosts->pdata[i];
        g_autoptr(GError) cause = NULL;

        if (add_target(round, member, &cause)) {
            i++;
        } else {
            round_drop_host(round, member, cause);
        }
    }
    return leader_check_term(round, error);
}

void
targets_read(struct round *round)
{
    g_autoptr(GError) error = NULL;

    if (!round->hosts->len || read_within_one_term(round, &error)) {
        return;
    }
    g_ptr_array_set_size(round->run.targets, 0);
    while (round->hosts->len) {
        round_drop_host(round, round->hosts->pdata[0], error);
    }
}
