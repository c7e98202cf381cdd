#include "infiniband/transaction.h"

#include <unistd.h>

#include "infiniband/tools.h"
#include "util/each.h"
#include "util/file.h"

#define WRITE_ATTEMPTS 4
#define TABLE_POLL_MS 200

struct transaction {
    struct ib_batch *batch;
    const struct plane_run *run;
    struct ib_link *link;
    struct ib_view view;
    GPtrArray *changing; /* struct ib_job */
    bool wrote;
};

static bool
read_state(struct transaction *self, GError **error)
{
    ib_state_free(self->view.state);
    self->view.state = self->link->backend->read(self->link, self->view.tenants, error);
    return self->view.state != NULL;
}

/* A host's other ports are witnesses: ours may be down, and yet the fabric open. */
static bool
read_tables(struct transaction *self, const GPtrArray *jobs, GError **error)
{
    g_autoptr(GArray) guids = g_array_new(FALSE, FALSE, sizeof(guid_t));
    const struct ib_job *first = jobs->pdata[0];
    int witnesses = 0;

    if (!self->link->managers->len) {
        return true;
    }
    FOR_EACH (struct ib_job, job, jobs) {
        g_array_append_val(guids, job->want->wire->guid);
    }
    FOR_EACH (struct want, want, first->target->wants) {
        if (want->wire && want->wire->guid && !want->in_scope && witnesses++ < 2) {
            g_array_append_val(guids, want->wire->guid);
        }
    }
    g_clear_pointer(&self->view.tables, g_hash_table_unref);
    self->view.tables = tools_read_tables(self->link->managers->pdata[0], guids, error);
    return self->view.tables != NULL;
}

static void
judge_all(struct transaction *self)
{
    bool certain = false;
    const char *open = ib_openness(&self->view, &certain);

    if (self->run->cloud_wiring) {
        ib_report_strays(&self->view, self->run->cloud_wiring, self->batch->report);
    }
    if (open && self->run->cloud_wiring) {
        g_autofree char *device =
            g_strdup_printf("%s default partition", self->batch->fabric->name);

        finding_judge(report_add(self->batch->report, INFINIBAND_PLANE, NULL, NULL, device),
                      certain ? VERDICT_LEAK : VERDICT_UNKNOWN, "%s", open);
    }
    FOR_EACH (struct ib_job, job, self->batch->jobs) {
        ib_judge(job, &self->view, job->finding);
        job->want->settled = finding_is_settled(job->finding);
        if (job->finding->outcome == OUTCOME_PLANNED && job->target->may_write) {
            g_ptr_array_add(self->changing, job);
        }
    }
}

/* Both back ends take a GUID that no port has.  Its old memberships must still go. */
static bool
drop_unknown_guids(struct transaction *self, GPtrArray *jobs, GError **error)
{
    g_autoptr(GHashTable) inventory = NULL;

    for (guint i = jobs->len; i > 0; i--) {
        struct ib_job *job = jobs->pdata[i - 1];

        if (job->want->intent != INTENT_ATTACH) {
            continue;
        }
        if (!inventory && !(inventory = ib_inventory(self->link, error))) {
            return false;
        }
        if (!guid_table_get(inventory, job->want->wire->guid)) {
            finding_fail(
                job->finding,
                "no live port of the fabric has that GUID; check the link, and the wiring with 'onefabric wiring discover'");
            g_ptr_array_remove_index(jobs, i - 1);
        }
    }
    return true;
}

/* Each try rests on what was read after the one before. */
static bool
write_phase(struct transaction *self, bool add, GError **error)
{
    g_autoptr(GError) last = NULL;

    for (int attempt = 0;; attempt++) {
        g_autoptr(GArray) changes = g_array_new(FALSE, FALSE, sizeof(struct ib_change));
        g_autoptr(GHashTable) confirmed = g_hash_table_new(NULL, NULL);

        FOR_EACH (struct ib_job, job, self->changing) {
            ib_plan(job, &self->view, add, changes);
        }
        /* With nothing to change, it is the ports that lag behind. */
        if (!changes->len && (!add || self->wrote || !self->changing->len)) {
            return true;
        }
        if (attempt == WRITE_ATTEMPTS) {
            return fail(
                error, last ? ERROR_RETRY : ERROR_FAILED, "%s",
                last ? last->message
                     : "it accepts the change, but does not show it afterwards; look at its log");
        }
        FOR_EACH (struct ib_job, job, self->changing) {
            if (g_hash_table_add(confirmed, (void *)job->target) &&
                !self->run->confirm(self->run, job->target, error)) {
                return false;
            }
            job->want->attempted |= add && job->want->intent == INTENT_ATTACH;
        }
        g_clear_error(&last);
        self->wrote = true;
        if (!self->link->backend->write(self->link, self->view.state, self->view.tenants, changes,
                                        &last) &&
            !error_is(last, ERROR_RETRY)) {
            g_propagate_error(error, g_steal_pointer(&last));
            return false;
        }
        if (!read_state(self, error)) {
            return false;
        }
    }
}

/* Returns whether all is as wanted.  With 'final', it also ends the findings. */
static bool
conclude(struct transaction *self, bool final)
{
    g_autoptr(GPtrArray) scratch = report_new();
    bool all = true;

    FOR_EACH (struct ib_job, job, self->changing) {
        struct finding *now = report_add(scratch, NULL, NULL, NULL, NULL);

        ib_judge(job, &self->view, now);
        job->want->settled = finding_is_settled(now) ||
                             (job->want->intent == INTENT_PARK && now->verdict < VERDICT_UNKNOWN);
        all = all && job->want->settled;
        if (final && job->want->settled) {
            finding_judge(job->finding, job->finding->verdict, "%s",
                          now->detail ? now->detail : "");
            job->finding->outcome = OUTCOME_DONE;
        } else if (final) {
            finding_fail(job->finding, now->detail
                                           ? now->detail
                                           : "someone else has changed it meanwhile; try again");
        }
    }
    return all;
}

/* To be recorded is not to be programmed: that takes a sweep. */
static bool
await_ports(struct transaction *self, bool was_open, bool took_away, GError **error)
{
    const struct fabric *fabric = self->batch->fabric;
    deadline_t deadline = deadline_within(self->run->deadline, fabric->sweep_timeout);
    bool open = false;

    if (!self->link->managers->len && took_away &&
        !deadline_pause(self->run->deadline, 1000 * fabric->sweep_time)) {
        return fail(error, ERROR_UNKNOWN, "no time was left to wait for its sweep; try again");
    }
    do {
        if (!read_tables(self, self->changing, error)) {
            return false;
        }
        ib_openness(&self->view, &open);
    } while ((was_open || !open) && !conclude(self, false) && self->view.tables &&
             deadline_pause(deadline, TABLE_POLL_MS));

    if (open && !was_open && self->link->backend->revert) {
        self->link->backend->revert(self->link);
        return fail(
            error, ERROR_FAILED,
            "OpenSM opened the whole fabric on the new file, so the former one was put back; look at its log");
    }
    conclude(self, true);
    return true;
}

static bool
run_transaction(struct transaction *self, GError **error)
{
    bool was_open = false;

    self->link = ib_open(self->run->settings, self->batch->fabric, self->run->deadline, error);
    if (!self->link || !read_state(self, error) || !read_tables(self, self->batch->jobs, error)) {
        return false;
    }
    judge_all(self);
    ib_openness(&self->view, &was_open);
    if (!self->changing->len) {
        return true;
    }
    if (!write_phase(self, false, error)) {
        return false;
    }

    bool took_away = self->wrote;

    return drop_unknown_guids(self, self->changing, error) && write_phase(self, true, error) &&
           (!self->changing->len || await_ports(self, was_open, took_away, error));
}

static void
fail_unfinished(const struct ib_batch *batch, const GError *error)
{
    const struct fabric *fabric = batch->fabric;
    g_autofree char *cause = g_strdup_printf("fabric %s: %s", fabric->name, error->message);

    FOR_EACH (struct ib_job, job, batch->jobs) {
        if (!fabric->enabled && job->want->intent != INTENT_ATTACH) {
            finding_judge(job->finding, VERDICT_NOTE, "%s", cause);
        } else if (!job->finding->found || job->finding->outcome == OUTCOME_PLANNED) {
            finding_fail(job->finding, cause);
        } else {
            continue;
        }
        job->want->settled = false;
        job->finding->can_wait =
            !fabric->enabled || (!fabric->strict_isolation && !error_is(error, ERROR_FAILED));
    }
}

void
ib_converge(struct ib_batch *batch, const struct plane_run *run)
{
    const struct ib_job *first = batch->jobs->pdata[0];
    g_autoptr(GPtrArray) changing = g_ptr_array_new();
    g_autofree char *lock_path = fabric_state_file(batch->fabric, "lock");
    g_autoptr(GError) error = NULL;
    struct transaction self = {
        batch,    run,  NULL, {batch->fabric, first->target->snapshot->tenants, NULL, NULL},
        changing, false};
    bool writes = false;

    FOR_EACH (struct ib_job, job, batch->jobs) {
        writes |= job->target->may_write;
    }

    int lock = writes ? file_lock(lock_path, run->deadline, &error) : -1;

    if (error || !run_transaction(&self, &error)) {
        fail_unfinished(batch, error);
    }
    ib_state_free(self.view.state);
    g_clear_pointer(&self.view.tables, g_hash_table_unref);
    ib_close(self.link);
    if (lock >= 0) {
        close(lock);
    }
}
