/* The lists are read again after each write, whatever its reply said, and the next write follows
 * from them alone. */
#include "planes/nvl72/transaction.h"

#include <unistd.h>

#include "planes/nvl72/last_seen.h"
#include "planes/nvl72/networks.h"
#include "planes/nvl72/reading.h"
#include "planes/nvl72/roles.h"
#include "planes/nvl72/settings.h"
#include "planes/nvl72/strays.h"
#include "util/each.h"
#include "util/file.h"
#include "util/parallel.h"

/* For one GPU, which needs two if it changes tenants. */
#define MOST_WRITES 5
#define RETRY_PAUSE_MS 500

struct gpu_job {
    const struct target *target;
    struct want *want;
    struct finding *finding;
    struct nvl_step step; /* NVL_NOTHING once it has ended, well or not. */
    int writes;
    bool goes_alone; /* The controller has refused to remove it together with others. */
};

struct domain_transaction {
    const struct plane_run *run;
    struct nvl_view view;
    GPtrArray *jobs;
    GPtrArray *report;
    struct nmxc *nmxc;
    GHashTable *cloud_wiring;    /* Read only if a start needs it. */
    const struct target *writer; /* One of those that may write, or NULL. */
    bool is_silent;              /* The domain used up its time before it was first read. */
};

int
nvl_lock(const struct nvl_domain *domain, deadline_t deadline, GError **error)
{
    g_autofree char *path = nvl_domain_state_file(domain, "lock");
    int lock = file_lock(path, deadline, error);

    if (lock < 0) {
        g_prefix_error(error, "NVLink domain %s: ", domain->name);
    }
    return lock;
}

static bool
read_state(struct domain_transaction *self, GError **error)
{
    nmxc_state_free(self->view.state);
    self->view.state = nvl_read(self->nmxc, error);
    return self->view.state != NULL;
}

static void
give_up(struct gpu_job *job, enum refusal_cause cause, const char *reason)
{
    finding_fail(job->finding, reason);
    job->finding->cause = cause;
    job->want->settled = false;
    job->step.action = NVL_NOTHING;
}

static bool
is_same_step(struct nvl_step a, struct nvl_step b)
{
    return a.action == b.action && a.partition_id == b.partition_id;
}

/* Judges a GPU that is being changed by the latest lists.  Its finding keeps what was first found.
 */
static void
follow_up(const struct domain_transaction *self, struct gpu_job *job)
{
    g_autoptr(GPtrArray) scratch = report_new();
    struct finding *now = report_add(scratch, NULL, NULL, NULL, NULL);
    struct nvl_judgement judgement = nvl_judge(&self->view, job->target, job->want, now);

    job->step = judgement.step;
    if (judgement.settled) {
        job->want->settled = true;
        job->finding->outcome = OUTCOME_DONE;
        job->finding->detail = g_steal_pointer(&now->detail);
    } else if (job->step.action == NVL_NOTHING) {
        give_up(job, now->cause ? now->cause : CAUSE_SETUP, now->detail);
    }
}

static bool
read_again(struct domain_transaction *self, GError **error)
{
    if (!read_state(self, error)) {
        return false;
    }
    FOR_EACH (struct gpu_job, job, self->jobs) {
        if (job->step.action != NVL_NOTHING) {
            follow_up(self, job);
        }
    }
    return true;
}

/* The GPUs that the next write is for.  Removals come first. */
static GPtrArray *
pick_group(const struct domain_transaction *self)
{
    GPtrArray *group = g_ptr_array_new();
    struct gpu_job *first = NULL;

    FOR_EACH (struct gpu_job, job, self->jobs) {
        if (job->step.action != NVL_NOTHING && (!first || job->step.action < first->step.action)) {
            first = job;
        }
    }
    FOR_EACH (struct gpu_job, job, self->jobs) {
        if (job == first || (first && !first->goes_alone && is_same_step(job->step, first->step))) {
            g_ptr_array_add(group, job);
        }
    }
    return group;
}

/* Leaves out the GPUs of each host whose wants may no longer hold. */
static void
confirm_group(const struct domain_transaction *self, GPtrArray *group)
{
    const struct target *asked = NULL;
    g_autoptr(GError) objection = NULL;

    for (guint i = 0; i < group->len;) {
        struct gpu_job *job = group->pdata[i];

        if (job->target != asked) {
            asked = job->target;
            g_clear_error(&objection);
            self->run->confirm(self->run, asked, &objection);
        }
        if (objection) {
            give_up(job, CAUSE_NVLINK, objection->message);
            g_ptr_array_remove_index(group, i);
        } else {
            i++;
        }
    }
}

static bool
is_awaited(const struct domain_transaction *self, int partition_id)
{
    FOR_EACH (struct gpu_job, job, self->jobs) {
        if (job->step.action != NVL_NOTHING && nvl_wanted_partition(job->want) == partition_id) {
            return true;
        }
    }
    return false;
}

/* A partition goes with its last GPU, which frees its multicast groups. */
static bool
write_removal(const struct domain_transaction *self, const struct gpu_job *first,
              const GArray *uids, GError **error)
{
    int id = first->step.partition_id;

    if (nmxc_find_partition(self->view.state, id)->uids->len == uids->len &&
        !is_awaited(self, id)) {
        return nmxc_delete(self->nmxc, id, error);
    }
    return nmxc_remove(self->nmxc, self->view.state, id, uids, error);
}

static bool
write_creation(const struct domain_transaction *self, const struct gpu_job *first,
               const GArray *uids, GError **error)
{
    int id = first->step.partition_id;
    int groups = tenant_multicast_groups(first->want->network);
    g_autofree char *name = nvl_partition_name(id);
    g_autoptr(GError) cause = NULL;

    if (nmxc_create(self->nmxc, id, name, groups, uids, &cause)) {
        return true;
    }
    if (nmxc_last_code(self->nmxc) != NMXC_RESOURCE_EXHAUSTED) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    return fail(
        error, ERROR_FAILED,
        "NVLink domain %s has no room for a partition with %d multicast groups: it has %u partition(s), and %d groups are free; lower the budget with 'onefabric tenant update --multicast-groups', or use another rack",
        self->view.domain->name, groups, self->view.state->partitions->len,
        self->view.state->free_multicast_groups);
}

static bool
write_group(const struct domain_transaction *self, const GPtrArray *group, GError **error)
{
    const struct gpu_job *first = group->pdata[0];
    g_autoptr(GArray) uids = g_array_new(FALSE, FALSE, sizeof(guint64));

    FOR_EACH (struct gpu_job, job, group) {
        g_array_append_vals(uids, &(guint64){wire_gpu_uid(job->want->wire)}, 1);
        job->want->attempted |= job->step.action != NVL_LEAVE;
        job->writes++;
    }
    if (first->step.action == NVL_LEAVE) {
        return write_removal(self, first, uids, error);
    }
    if (first->step.action == NVL_CREATE) {
        return write_creation(self, first, uids, error);
    }
    return nmxc_add(self->nmxc, self->view.state, first->step.partition_id, uids, error);
}

/* What a write was for, and what became of it. */
struct write_result {
    struct nvl_step step;
    const GPtrArray *group;
    const GError *error;
    int code;
};

static bool
is_definite_refusal(const struct write_result *write)
{
    return error_is(write->error, ERROR_FAILED) && write->code != NMXC_TIMEOUT &&
           write->code != NMXC_NOT_READY;
}

/* For a GPU that the write has not brought to its end. */
static void
decide_on_retry(const struct domain_transaction *self, struct gpu_job *job,
                const struct write_result *write)
{
    bool is_refused = is_definite_refusal(write) && is_same_step(job->step, write->step);

    /* One GPU must not keep the others in a partition. */
    job->goes_alone = is_refused && write->step.action == NVL_LEAVE && write->group->len > 1;
    if (job->writes < MOST_WRITES && (!is_refused || job->goes_alone)) {
        return;
    }
    if (write->error) {
        give_up(job, write->code == NMXC_RESOURCE_EXHAUSTED ? CAUSE_SETUP : CAUSE_NVLINK,
                write->error->message);
    } else {
        g_autofree char *reason = g_strdup_printf(
            "the controller of NVLink domain %s accepts the change, but does not list it afterwards; look at its log",
            self->view.domain->name);

        give_up(job, CAUSE_NVLINK, reason);
    }
    job->finding->failed_device = g_intern_string(self->view.domain->name);
}

static bool
change_group(struct domain_transaction *self, const GPtrArray *group, GError **error)
{
    const struct gpu_job *first = group->pdata[0];
    struct write_result write = {.step = first->step, .group = group};
    g_autoptr(GError) cause = NULL;
    bool is_stuck = false;

    write_group(self, group, &cause);
    write.error = cause;
    write.code = nmxc_last_code(self->nmxc);
    if (!read_again(self, error)) {
        return false;
    }
    FOR_EACH (struct gpu_job, job, group) {
        if (job->step.action != NVL_NOTHING) {
            decide_on_retry(self, job, &write);
        }
        is_stuck |= is_same_step(job->step, write.step) && !job->goes_alone;
    }
    if (is_stuck) {
        deadline_pause(self->run->deadline, RETRY_PAUSE_MS);
    }
    return true;
}

static bool
change_all(struct domain_transaction *self, GError **error)
{
    for (;;) {
        g_autoptr(GPtrArray) group = pick_group(self);

        if (!group->len) {
            return true;
        }
        confirm_group(self, group);
        if (group->len && !change_group(self, group, error)) {
            return false;
        }
    }
}

static const struct nmxc_partition *
find_empty_partition(const struct domain_transaction *self)
{
    FOR_EACH (struct nmxc_partition, partition, self->view.state->partitions) {
        if (!partition->uids->len && nvl_is_ours(&self->view, partition) &&
            !is_awaited(self, partition->id)) {
            return partition;
        }
    }
    return NULL;
}

/* Someone else, or a change that was cut short, can leave one.  It holds multicast groups, but no
 * GPU waits for it, so a refusal is left for the next time. */
static bool
delete_empty_partitions(struct domain_transaction *self, GError **error)
{
    for (guint left = self->view.state->partitions->len; left > 0; left--) {
        const struct nmxc_partition *partition = find_empty_partition(self);

        if (!partition || !self->run->confirm(self->run, self->writer, NULL)) {
            break;
        }

        g_autoptr(GPtrArray) record = report_new();
        struct finding *finding = nvl_report_partition(&self->view, partition, record);
        int id = partition->id;

        nmxc_delete(self->nmxc, id, NULL);
        if (!read_again(self, error)) {
            return false;
        }
        if (nmxc_find_partition(self->view.state, id)) {
            break;
        }
        finding->wanted = g_strdup("deleted");
        finding->verdict = VERDICT_DRIFT;
        finding->outcome = OUTCOME_DONE;
        report_add_copy(self->report, finding);
    }
    return true;
}

static bool
connect_and_read(struct domain_transaction *self, GError **error)
{
    const struct plane_run *run = self->run;
    int seconds = run->patience ? run->patience : run->settings->sync_timeout;
    deadline_t answer_by = deadline_within(run->deadline, seconds);

    self->nmxc = nmxc_open(self->view.domain, answer_by, error);
    if (!self->nmxc || !read_state(self, error)) {
        self->is_silent = deadline_passed(answer_by);
        return false;
    }
    nmxc_set_deadline(self->nmxc, run->deadline);
    return true;
}

static bool
is_of_a_target(const struct domain_transaction *self, guint64 uid)
{
    FOR_EACH (struct target, target, self->run->targets) {
        FOR_EACH (struct wire, wire, target->snapshot->host->wires) {
            if (wire_gpu_uid(wire) == uid) {
                return true;
            }
        }
    }
    return false;
}

/* Nobody knows who runs on a GPU without a row. */
static bool
check_members_wired(struct domain_transaction *self, int partition_id, GError **error)
{
    const struct nmxc_partition *partition = nmxc_find_partition(self->view.state, partition_id);
    const GArray *uids = partition ? partition->uids : NULL;

    FOR_EACH_VALUE (guint64, uid, uids) {
        if (is_of_a_target(self, *uid)) {
            continue;
        }
        if (!self->cloud_wiring) {
            self->cloud_wiring = self->run->read_wiring(self->run, error);
        }
        if (!self->cloud_wiring) {
            return false;
        }
        if (!g_hash_table_contains(self->cloud_wiring, nvl_uid_key(*uid).text)) {
            return fail(
                error, ERROR_FAILED,
                "its tenant's partition %d in NVLink domain %s has the %s, to which no host is wired; 'onefabric verify' says how to take that out",
                partition_id, self->view.domain->name, nvl_uid_key(*uid).text);
        }
    }
    return true;
}

/* What check_members_wired() said of a partition. */
struct members_check {
    char *problem; /* Or NULL. */
    bool has_wiring;
};

static void
members_check_free(void *check)
{
    g_free(((struct members_check *)check)->problem);
    g_free(check);
}

/* 'checks' keeps the results by partition. */
static const struct members_check *
check_members_once(struct domain_transaction *self, GHashTable *checks, int partition_id)
{
    struct members_check *check = g_hash_table_lookup(checks, GINT_TO_POINTER(partition_id));
    g_autoptr(GError) error = NULL;

    if (!check) {
        check = g_new0(struct members_check, 1);
        if (!check_members_wired(self, partition_id, &error)) {
            check->problem = g_strdup(error->message);
        }
        check->has_wiring = self->cloud_wiring != NULL;
        g_hash_table_insert(checks, GINT_TO_POINTER(partition_id), check);
    }
    return check;
}

static void
refuse_start_beside_stranger(struct domain_transaction *self, GHashTable *checks,
                             struct gpu_job *job)
{
    int id = nvl_wanted_partition(job->want);

    if (job->target->trigger.event != EVENT_START || !id || finding_is_obstacle(job->finding)) {
        return;
    }

    const struct members_check *check = check_members_once(self, checks, id);

    if (!check->problem) {
        return;
    }
    finding_judge(job->finding, check->has_wiring ? VERDICT_REFUSED : VERDICT_UNKNOWN, "%s",
                  check->problem);
    job->finding->cause = check->has_wiring ? CAUSE_SETUP : CAUSE_FABRIC;
    job->finding->outcome = OUTCOME_NONE;
    job->finding->new_holder = false;
    job->want->settled = false;
    job->step.action = NVL_NOTHING;
}

static bool
run_transaction(struct domain_transaction *self, GError **error)
{
    g_autoptr(GHashTable) checks = g_hash_table_new_full(NULL, NULL, NULL, members_check_free);

    if (!connect_and_read(self, error)) {
        return false;
    }
    FOR_EACH (struct gpu_job, job, self->jobs) {
        struct nvl_judgement judgement =
            nvl_judge(&self->view, job->target, job->want, job->finding);

        job->want->settled = judgement.settled;
        if (job->target->may_write) {
            job->step = judgement.step;
            refuse_start_beside_stranger(self, checks, job);
        }
    }
    if (self->writer && (!delete_empty_partitions(self, error) || !change_all(self, error))) {
        return false;
    }
    if (self->run->cloud_wiring) {
        nvl_report_strays(&self->view, self->run->cloud_wiring, self->report);
    }
    return true;
}

static void
fail_unfinished(const struct domain_transaction *self, const GError *error)
{
    const char *name = self->view.domain->name;

    FOR_EACH (struct gpu_job, job, self->jobs) {
        if (job->finding->found && job->step.action == NVL_NOTHING) {
            continue;
        }
        give_up(job, CAUSE_NVLINK, error->message);
        job->finding->failed_device = g_intern_string(name);
        if (self->is_silent) {
            finding_note_silence(job->finding, name, error->message);
        }
    }
}

static void
converge_domain(void *item, void *context G_GNUC_UNUSED)
{
    struct domain_transaction *self = item;
    g_autoptr(GError) error = NULL;
    int lock = -1;

    if (!check_not_away(self->run->away, self->view.domain->name, &error)) {
        self->is_silent = true;
    } else if (self->writer) {
        lock = nvl_lock(self->view.domain, plane_lock_deadline(self->run), &error);
        self->is_silent = error_is(error, ERROR_FAILED);
    }
    if (!error) {
        run_transaction(self, &error);
        nvl_note_seen(self->view.domain, self->view.state, error);
    }
    if (error) {
        fail_unfinished(self, error);
    }
    nmxc_state_free(self->view.state);
    nmxc_close(self->nmxc);
    g_clear_pointer(&self->cloud_wiring, g_hash_table_unref);
    if (lock >= 0) {
        close(lock);
    }
}

static void
transaction_free(void *transaction)
{
    g_ptr_array_unref(((struct domain_transaction *)transaction)->jobs);
    g_free(transaction);
}

static struct domain_transaction *
transaction_for(GPtrArray *transactions, const struct plane_run *run, struct nvl_view view)
{
    FOR_EACH (struct domain_transaction, known, transactions) {
        if (known->view.domain == view.domain) {
            return known;
        }
    }

    struct domain_transaction *added = g_new(struct domain_transaction, 1);

    *added = (struct domain_transaction){.run = run,
                                         .view = view,
                                         .jobs = g_ptr_array_new_with_free_func(g_free),
                                         .report = report_new()};
    g_ptr_array_add(transactions, added);
    return added;
}

static void
add_gpu(GPtrArray *transactions, const struct plane_run *run, const struct target *target,
        struct want *want, GPtrArray *report)
{
    struct gpu_job job = {
        .target = target,
        .want = want,
        .finding = report_add(report, NVL72_PLANE, target->snapshot->host, want, want->wire->key)};
    g_autoptr(GError) error = NULL;
    const struct nvl_domain *domain = nvl_domain_of(run->settings, want->wire, &error);

    if (!domain || domain->problem) {
        give_up(&job, CAUSE_SETUP, domain ? domain->problem : error->message);
        return;
    }

    struct domain_transaction *transaction = transaction_for(
        transactions, run, (struct nvl_view){domain, target->snapshot->tenants, NULL});

    if (target->may_write) {
        transaction->writer = target;
    }
    g_ptr_array_add(transaction->jobs, g_memdup2(&job, sizeof job));
}

void
nvl_converge(const struct plane_run *run, GPtrArray *report)
{
    g_autoptr(GPtrArray) transactions = g_ptr_array_new_with_free_func(transaction_free);

    FOR_EACH (struct target, target, run->targets) {
        FOR_EACH (struct want, want, target->wants) {
            if (want->in_scope && want->wire && wire_is_rack_gpu(want->wire)) {
                add_gpu(transactions, run, target, want, report);
            }
        }
    }
    parallel_each(transactions, PARALLEL_CONNECTIONS, converge_domain, NULL);
    FOR_EACH (struct domain_transaction, transaction, transactions) {
        g_ptr_array_extend_and_steal(report, transaction->report);
    }
}

bool
nvl_await(const struct settings *settings, const char *name, deadline_t deadline, GError **error)
{
    const struct nvl_domain *domain = nvl_domains_find_named(nvl72_config(settings)->domains, name);

    if (!domain) {
        return fail(error, ERROR_NOT_FOUND, "it is not registered; see 'onefabric fabric list'");
    }

    int lock = nvl_lock(domain, deadline, error);

    if (lock < 0) {
        return false;
    }
    close(lock);

    g_autoptr(nvl_reading_t) reading = nvl_read_domain(domain, deadline_seconds_left(deadline));

    return nvl_check_read(reading, error);
}
