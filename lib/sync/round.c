#include "sync/round.h"

#include <unistd.h>

#include "audit/audit.h"
#include "one/maintenance.h"
#include "one/objects.h"
#include "one/raft.h"
#include "one/snapshot.h"
#include "one/tenants.h"
#include "sync/grants.h"
#include "sync/pinned.h"
#include "sync/revoke.h"
#include "util/each.h"
#include "util/file.h"
#include "util/location.h"
#include "util/parallel.h"

static void
member_free(void *pointer)
{
    struct member *member = pointer;

    if (member->lock >= 0) {
        close(member->lock);
    }
    remote_close(member->remote);
    g_clear_pointer(&member->target.wants, g_ptr_array_unref);
    snapshot_free(member->target.snapshot);
    host_free(member->host);
    g_clear_error(&member->unreachable);
    g_free(member);
}

static void
connect_member(void *item, void *context)
{
    struct member *member = item;
    const struct round *round = context;
    const struct sync *sync = round->sync;

    if (member->host->bare_metal) {
        return;
    }
    member->remote = sync->host_program ? remote_open_here(sync->host_program, &member->unreachable)
                                        : remote_open(member->host->name, sync->settings,
                                                      round->run.deadline, &member->unreachable);
    member->target.link = remote_link(member->remote);
}

/* Takes 'cause'.  The host's ports can be parked without it. */
static void
lose_host(struct member *member, GError *cause)
{
    g_clear_pointer(&member->remote, remote_close);
    member->target.link = NULL;
    member->unreachable = cause;
}

static struct facts *
read_facts(const struct round *round, struct member *member)
{
    if (member->remote) {
        deadline_t deadline =
            deadline_within(round->run.deadline, round->sync->settings->service_vm_timeout);
        GError *error = NULL;
        g_autoptr(json_t) json = remote_call(member->remote, "inspect", NULL, deadline, &error);
        struct facts *facts = json ? facts_from_json(json, &error) : NULL;

        if (facts) {
            return facts;
        }
        lose_host(member, error);
    }

    struct facts *facts = facts_new();

    facts->domains_unknown = member->unreachable ? g_strdup(member->unreachable->message) : NULL;
    return facts;
}

/* Takes 'facts'. */
static bool
read_target(const struct round *round, int host_id, struct facts *facts, struct target *target,
            GError **error)
{
    struct host *host = one_read_host(round->sync->one, host_id, error);

    if (!host) {
        facts_free(facts);
        return false;
    }
    if (round->sync->cloud_wiring) {
        host_blame_shared_ports(host, round->sync->cloud_wiring);
    }
    target->snapshot = snapshot_new(host, facts, round->tenants, round->maintenance);
    g_autoptr(GError) no_fabric = NULL;

    fabrics_find(round->sync->settings->fabrics, host->cluster_id, host->cluster, &no_fabric);
    target->snapshot->on_infiniband = !error_is(no_fabric, ERROR_NOT_FOUND);
    if (host->bare_metal && !mode_parse(host->reported.mode, &facts->mode)) {
        facts->mode = MODE_OBSERVE;
    }
    if (!one_complete_snapshot(round->sync->one, target->snapshot, target->trigger.vm_id, error)) {
        return false;
    }
    if (!pinned_apply(round, target, error)) {
        return false;
    }
    target->wants =
        desired_compute(target->snapshot, target->trigger, round->sync->settings->fabric_nics);
    return true;
}

/* Its grants are out of reach, but a port that nobody holds can still be taken away. */
static void
limit_to_parking(const struct round *round, struct member *member)
{
    struct snapshot *snapshot = member->target.snapshot;
    struct finding *finding = report_add(round->report, NULL, snapshot->host, NULL, NULL);

    if (snapshot->host->offline && !snapshot->vms->len) {
        finding->not_covered = true;
        finding_judge(finding, VERDICT_NOTE,
                      "it is offline and has no VM; its ports were read, but not its GPUs: %s",
                      member->unreachable->message);
    } else {
        finding_fail(finding, member->unreachable->message);
    }
    if (!mode_parse(snapshot->host->reported.mode, &snapshot->facts->mode)) {
        snapshot->facts->mode = MODE_OBSERVE;
    }
    FOR_EACH (struct want, want, member->target.wants) {
        if ((want->intent == INTENT_ATTACH && want->vm_id >= 0) || want->objection) {
            want->intent = INTENT_LEAVE;
            want->new_holder = false;
        }
    }
}

static bool
is_still_to_park(const struct want *want, const struct want *fresh)
{
    if (!fresh) {
        return false;
    }
    return fresh->intent == INTENT_PARK || (want->revoked && fresh->vm_id == want->vm_id);
}

/* Without the host's lock, only a second look can tell that no VM has taken the port meanwhile. */
static bool
confirm_unlocked(const struct round *round, const struct target *target, GError **error)
{
    struct target now = {.trigger = target->trigger};
    bool same = read_target(round, target->snapshot->host->id, facts_new(), &now, error);

    FOR_EACH (struct want, want, target->wants) {
        const struct want *fresh = desired_find(now.wants, want->address);

        if (same && want->intent == INTENT_PARK && want->hold != HOLD_BUSY &&
            !is_still_to_park(want, fresh)) {
            same = fail(error, ERROR_UNKNOWN,
                        "a VM came to host %s meanwhile; run 'onefabric sync' again",
                        target->snapshot->host->name);
        }
    }
    g_clear_pointer(&now.wants, g_ptr_array_unref);
    snapshot_free(now.snapshot);
    return same;
}

bool
sync_check_leader(const struct sync *sync, int *term, GError **error)
{
    *term = TERM_SOLO;
    return sync->host_program || one_check_leader(sync->one, term, error);
}

/* With 'first', any term will do. */
static bool
check_term(struct round *round, bool first, GError **error)
{
    g_autoptr(GError) cause = NULL;
    int term = TERM_SOLO;

    if (sync_check_leader(round->sync, &term, &cause)) {
        if (first) {
            round->term = term;
        }
        if (term == round->term) {
            return true;
        }
        error_set(&cause, ERROR_NOT_LEADER, "oned's leader was elected anew meanwhile; try again");
    }
    if (error_is(cause, ERROR_NOT_LEADER)) {
        g_atomic_int_set(&round->not_leader, TRUE);
    }
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}

static bool
still_leads(struct round *round, GError **error)
{
    return round->term == TERM_SOLO || check_term(round, false, error);
}

static bool
confirm(const struct plane_run *run, const struct target *target, GError **error)
{
    struct round *round = (struct round *)run;
    const struct member *member = (const struct member *)target;

    if (!still_leads(round, error)) {
        return false;
    }
    if (!member->remote) {
        return member->host->bare_metal || confirm_unlocked(round, target, error);
    }
    return remote_is_alive(member->remote) ||
           fail(error, ERROR_UNKNOWN, "the lock on host %s was lost; run 'onefabric sync' again",
                member->host->name);
}

static void
give_up(struct round *round, struct member *member, const GError *error)
{
    struct finding *finding = report_add(round->report, NULL, member->host, NULL, NULL);

    finding->not_covered = true;
    finding_fail(finding, error->message);
    g_ptr_array_remove(round->members, member);
}

static bool
lock_here(const struct round *round, struct member *member, GError **error)
{
    g_autofree char *directory = location_expand(FRONTEND_STATE_DIR);
    g_autofree char *path = g_strdup_printf("%s/host-%d.lock", directory, member->host->id);

    member->lock = file_lock(path, round->run.deadline, error);
    return member->lock >= 0;
}

/* One after the other and by ascending id, so that two rounds cannot wait for each other. */
static void
lock_members(struct round *round, int seconds)
{
    deadline_t limit =
        seconds ? deadline_within(round->run.deadline, seconds) : round->run.deadline;
    /* A lease counts from the end of the wait. */
    int lease = round->sync->settings->leaf_timeout + 2 * round->sync->settings->connect_timeout +
                (int)((round->run.deadline - limit) / G_USEC_PER_SEC);

    for (guint i = 0; i < round->members->len;) {
        struct member *member = round->members->pdata[i];
        g_autoptr(GError) error = NULL;

        if (member->remote) {
            remote_lock(member->remote, limit, lease, &error);
        } else if (member->host->bare_metal) {
            lock_here(round, member, &error);
        }
        if (error && member->remote &&
            (round->access == ACCESS_TAKE_AWAY ||
             (!member->errand && !remote_is_alive(member->remote)))) {
            lose_host(member, g_steal_pointer(&error));
        }
        if (!error) {
            i++;
            continue;
        }
        if (seconds && member->errand) {
            member->errand->must_go_alone = true;
        }
        give_up(round, member, error);
    }
}

static bool
read_documents(struct round *round, GError **error)
{
    if (!check_term(round, true, error)) {
        return false;
    }
    round->tenants = one_read_tenants(round->sync->one, error);
    round->maintenance = round->tenants ? one_read_maintenance(round->sync->one, error) : NULL;
    return round->maintenance != NULL;
}

static void
read_members(struct round *round, enum access access)
{
    g_autoptr(GError) no_documents = NULL;
    bool readable = read_documents(round, &no_documents);

    for (guint i = 0; i < round->members->len;) {
        struct member *member = round->members->pdata[i];
        g_autoptr(GError) error = NULL;
        struct facts *facts = readable ? read_facts(round, member) : NULL;

        if (!facts || !read_target(round, member->host->id, facts, &member->target, &error)) {
            give_up(round, member, readable ? error : no_documents);
            continue;
        }
        if (member->unreachable) {
            limit_to_parking(round, member);
        }
        member->target.may_write = access >= ACCESS_WRITE && target_is_enforcing(&member->target);
        g_ptr_array_add(round->run.targets, &member->target);
        i++;
    }

    g_autoptr(GError) deposed = NULL;

    if (readable && !still_leads(round, &deposed)) {
        g_ptr_array_set_size(round->run.targets, 0);
        while (round->members->len) {
            give_up(round, round->members->pdata[0], deposed);
        }
    }
}

static struct round *
round_new(const struct sync *sync, enum access access, deadline_t deadline, GPtrArray *report)
{
    struct round *round = g_new(struct round, 1);

    *round = (struct round){
        .run = {sync->settings, g_ptr_array_new(), deadline, confirm, NULL, sync->wants_evidence},
        .access = access,
        .sync = sync,
        .members = g_ptr_array_new_with_free_func(member_free),
        .report = report,
    };
    return round;
}

static void
add_member(struct round *round, const struct host *host, struct errand *errand)
{
    struct member *member = g_new0(struct member, 1);

    member->target.trigger = errand ? errand->trigger : (struct trigger){EVENT_NONE, -1};
    member->errand = errand;
    member->host = host_new(host->id, host->name);
    member->host->bare_metal = host->bare_metal;
    member->lock = -1;
    g_ptr_array_add(round->members, member);
}

static struct round *
open_round(struct round *round, int lock_seconds)
{
    one_set_deadline(round->sync->one, round->run.deadline);
    parallel_each(round->members, PARALLEL_CONNECTIONS, connect_member, round);
    if (round->access != ACCESS_READ) {
        lock_members(round, lock_seconds);
    }
    read_members(round, round->access);
    return round;
}

struct round *
round_begin(const struct sync *sync, const GPtrArray *hosts, enum access access,
            deadline_t deadline, GPtrArray *report)
{
    struct round *round = round_new(sync, access, deadline, report);

    round->run.cloud_wiring = sync->cloud_wiring;
    FOR_EACH (struct host, host, hosts) {
        add_member(round, host, NULL);
    }
    return open_round(round,
                      access == ACCESS_TAKE_AWAY ? MAX(sync->settings->sync_timeout / 3, 1) : 0);
}

struct round *
round_begin_errands(const struct sync *sync, const GPtrArray *errands, int lock_seconds,
                    deadline_t deadline, GPtrArray *report)
{
    struct round *round = round_new(sync, ACCESS_WRITE, deadline, report);

    FOR_EACH (struct errand, errand, errands) {
        add_member(round, errand->host, errand);
    }
    return open_round(round, lock_seconds);
}

struct plane_job {
    const struct plane *plane;
    GPtrArray *report;
};

static void
run_plane(void *item, void *run)
{
    const struct plane_job *job = item;

    job->plane->converge(run, job->report);
}

static void
mark_observed(const struct round *round, const GPtrArray *report)
{
    FOR_EACH (struct finding, finding, report) {
        FOR_EACH (struct target, target, round->run.targets) {
            finding->observed |=
                finding->host_id == target->snapshot->host->id && !target_is_enforcing(target);
        }
        finding->new_holder = finding->new_holder && !finding->observed;
    }
}

/* Each in the name of the hook that asked for it. */
static void
audit_changes(const struct round *round, const GPtrArray *report)
{
    FOR_EACH (struct finding, finding, report) {
        const char *actor = round->sync->actor;

        FOR_EACH (struct member, member, round->members) {
            actor = member->errand && member->host->id == finding->host_id ? member->errand->actor
                                                                           : actor;
        }
        audit_change(round->sync->settings, actor, finding);
    }
}

static GPtrArray *
run_planes(struct round *round)
{
    g_autoptr(GPtrArray) jobs = g_ptr_array_new_with_free_func(g_free);
    GPtrArray *report = report_new();

    for (const struct plane *const *plane = round->sync->planes; *plane; plane++) {
        g_ptr_array_add(
            jobs, g_memdup2(&(struct plane_job){*plane, report_new()}, sizeof(struct plane_job)));
    }
    parallel_each(jobs, (int)jobs->len, run_plane, &round->run);
    FOR_EACH (struct plane_job, job, jobs) {
        g_ptr_array_extend_and_steal(report, job->report);
    }
    mark_observed(round, report);
    if (round->access >= ACCESS_WRITE) {
        audit_changes(round, report);
    }
    return report;
}

static void
store_grants(const struct round *round)
{
    FOR_EACH (struct target, target, round->run.targets) {
        grants_after_change(target, deadline_in(round->sync->settings->connect_timeout),
                            round->report);
    }
}

void
round_converge(struct round *round)
{
    const struct settings *settings = round->sync->settings;

    FOR_EACH (struct target, target, round->run.targets) {
        grants_before_change(target, round->run.deadline, round->report);
    }

    GPtrArray *report = run_planes(round);

    store_grants(round);
    if (revoke_aim(round->run.targets, round->tenants, report)) {
        /* A device that hangs may have used up the time.  The hosts' leases allow for this much. */
        round->run.deadline = MAX(round->run.deadline,
                                  deadline_in(settings->leaf_timeout + settings->connect_timeout));
        one_set_deadline(round->sync->one, round->run.deadline);
        round->run.cloud_wiring = NULL;
        revoke_add_results(report, run_planes(round));
    }
    g_ptr_array_extend_and_steal(round->report, report);
}

void
round_free(struct round *round)
{
    if (round) {
        one_set_deadline(round->sync->one, 0);
        g_ptr_array_unref(round->run.targets);
        g_ptr_array_unref(round->members);
        g_clear_pointer(&round->tenants, g_ptr_array_unref);
        g_clear_pointer(&round->maintenance, g_ptr_array_unref);
        g_free(round);
    }
}

bool
target_is_enforcing(const struct target *target)
{
    return target->snapshot->facts->mode == MODE_ENFORCE;
}
