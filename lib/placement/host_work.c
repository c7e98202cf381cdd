#include "placement/host_work.h"

#include <unistd.h>

#include "one/objects.h"
#include "one/pinnings.h"
#include "one/raft.h"
#include "placement/narrowing.h"
#include "placement/repin_job.h"
#include "placement/whole_nics.h"
#include "util/each.h"

/* What is to be done about a stored pinning. */
enum pinning_status {
    PINNING_IS_OVER,
    PINNING_WAITS, /* A later change of state will tell. */
    PINNING_IS_DUE,
};

/* These are the states that an exchange leads a VM through, or that it can go on from. */
static bool
exchange_can_go_on(const struct vm *vm)
{
    return vm_was_refused(vm) || vm->state == STATE_POWEROFF || vm->state == STATE_UNDEPLOYED ||
           vm->lcm_state == LCM_RUNNING || vm->lcm_state == LCM_SHUTDOWN_POWEROFF;
}

static enum pinning_status
judge(const struct host_work *work, const struct pinning *pinning, const struct vm *vm)
{
    if (vm->state == STATE_DONE) {
        return PINNING_IS_OVER;
    }
    if (pinning->step == PINNING_STARTING) {
        /* Each resume adds to the history, so this one has not been resumed yet. */
        bool still_off = vm->state == STATE_POWEROFF && vm->history->len == pinning->history;

        return still_off ? PINNING_IS_DUE : PINNING_IS_OVER;
    }
    if (pinning->step == PINNING_EXCHANGING) {
        /* Never over, since only the pinning knows the devices that were detached. */
        return exchange_can_go_on(vm) ? PINNING_IS_DUE : PINNING_WAITS;
    }
    if (vm->state == STATE_PENDING) {
        return work->forgets_pending ? PINNING_IS_OVER : PINNING_WAITS;
    }
    if (vm->host_id != pinning->host_id || vm->requests->len != pinning->requests->len) {
        return PINNING_IS_OVER;
    }
    if (vm_is_on_its_way(vm)) {
        return PINNING_WAITS;
    }
    if (vm_was_refused(vm) && !pinning_is_met(pinning, vm)) {
        return PINNING_IS_DUE;
    }
    return PINNING_IS_OVER;
}

static struct finding *
add_finding(const struct host_work *work, int vm_id)
{
    g_autofree char *device = g_strdup_printf("devices of VM %d", vm_id);
    struct finding *finding = report_add(work->report, NULL, work->host, NULL, device);

    finding->vm_id = vm_id;
    return finding;
}

void
host_work_report_cut(struct finding *finding, const GError *error)
{
    finding_judge(finding, VERDICT_UNKNOWN, "%s; 'onefabric sync' goes on from here",
                  error->message);
}

static struct repin_job *
add_job(struct host_work *work, struct pinning *pinning, struct vm *vm)
{
    struct repin_job *job = repin_job_new(work->site, pinning, vm, work->deadline);

    job->finding = add_finding(work, vm->id);
    g_ptr_array_add(work->jobs, job);
    return job;
}

static bool
is_on_host(const struct host *host, int vm_id)
{
    FOR_EACH_VALUE (int, id, host->vm_ids) {
        if (*id == vm_id) {
            return true;
        }
    }
    return false;
}

/* A tenant can make a VM unreadable for good, and must not keep devices that way.  So a pinning
 * outlives a failed read only if that may pass, or if the host still lists the VM. */
static bool
may_still_be_here(const struct host_work *work, int vm_id, const GError *read_error)
{
    if (error_is(read_error, ERROR_RETRY)) {
        return true;
    }
    return !error_is(read_error, ERROR_NOT_FOUND) && is_on_host(work->host, vm_id);
}

/* Deletes a stored pinning that is over, and adds a job for one that is due here. */
static bool
take_up_pinning(struct host_work *work, struct pinning *pinning, GError **error)
{
    struct one *one = work->placer->one;
    g_autoptr(GError) cause = NULL;
    g_autoptr(vm_t) vm = one_read_vm(one, pinning->vm_id, &cause);

    if (!vm && may_still_be_here(work, pinning->vm_id, cause)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }

    enum pinning_status status = vm ? judge(work, pinning, vm) : PINNING_IS_OVER;

    if (status == PINNING_IS_OVER) {
        return site_delete_pinning(work->site, pinning, error);
    }

    bool is_due = status == PINNING_IS_DUE;
    bool is_here = vm->host_id == work->host_id;

    if (is_due && vm->host_id != pinning->host_id) {
        pinning->host_id = vm->host_id;
        if (!one_store_pinning(one, pinning, error)) {
            return false;
        }
    }
    pinning->gives_back = is_here && (is_due || vm_is_on_its_way(vm));
    if (is_due && is_here) {
        add_job(work, pinning, g_steal_pointer(&vm));
    }
    return true;
}

static bool
has_moved(const struct vm *vm)
{
    FOR_EACH (struct request, request, vm->requests) {
        if (request->previous) {
            return true;
        }
    }
    return false;
}

/* oned picks a tray's first free GPUs, however they are. */
static bool
has_unfit_gpu(const struct host_work *work, const struct vm *vm)
{
    if (!host_is_tray(work->host)) {
        return false;
    }
    site_try_fabrics(work->site, &(GPtrArray){(void **)&work->host, 1});

    g_autoptr(offer_t) offer = offer_new(work->host, &work->site->terms, vm->id);

    FOR_EACH (struct request, request, vm->requests) {
        const struct slot *slot = offer_slot(offer, request->address);

        if (slot && slot->gpu && slot->away) {
            return true;
        }
    }
    return false;
}

/* oned picks the first free functions, whoever has the rest of their NICs. */
static bool
has_anothers_nic(const struct host_work *work, const struct offer *offer, const struct vm *vm)
{
    struct vm_needs needs;

    FOR_EACH (struct request, request, vm->requests) {
        const struct slot *slot = offer_slot(offer, request->address);

        if (slot && !request->pinned && nic_is_anothers(offer, slot, NULL, false) &&
            site_find_needs(work->site, vm, vm->requests, &needs, NULL) && needs.tenant &&
            nic_is_anothers(offer, slot, needs.tenant, false)) {
            return true;
        }
    }
    return false;
}

/* Adds a job for a VM without a pinning, if it needs one.  A pin that was valid is left alone; but
 * no pin outlives a migration. */
static bool
examine_suspect(struct host_work *work, int vm_id, GError **error)
{
    g_autoptr(vm_t) vm = one_read_vm(work->placer->one, vm_id, error);

    if (!vm) {
        return false;
    }
    if (vm->host_id != work->host_id) {
        return true;
    }

    g_autoptr(offer_t) offer = site_offer(work->site, work->host, vm_id);

    if (offer->stands_back ||
        !choice_is_ours(offer, &(struct vm_needs){.requests = vm->requests})) {
        return true;
    }

    gpus_t gpus = offer_gpus_of(offer, vm->requests);
    bool lacks_partition = gpus && !offer->gpu_trouble && !offer_has_partition(offer, gpus);
    bool migrates = vm->lcm_state == LCM_SAVE_MIGRATE || vm->lcm_state == LCM_PROLOG_MIGRATE;
    bool refused = vm_was_refused(vm) || vm_failed_to_resume(work->announced, vm);
    bool refused_for_devices =
        refused && (lacks_partition || has_moved(vm) || has_unfit_gpu(work, vm) ||
                    has_anothers_nic(work, offer, vm));

    if (!migrates && !refused_for_devices) {
        return true;
    }

    struct pinning *pinning = pinning_new(vm_id, work->host_id, vm->requests);

    g_ptr_array_add(work->site->pinnings, pinning);

    struct repin_job *job = add_job(work, pinning, g_steal_pointer(&vm));

    job->quiet = migrates || !lacks_partition || !work->announced;
    return true;
}

static void
gather_jobs(struct host_work *work)
{
    /* A copy, since those that are over are removed from the site's list. */
    g_autoptr(GPtrArray) pinnings = g_ptr_array_new();

    g_ptr_array_extend(pinnings, work->site->pinnings, NULL, NULL);
    FOR_EACH (struct pinning, pinning, pinnings) {
        g_autoptr(GError) error = NULL;
        int vm_id = pinning->vm_id;
        bool was_announced = work->announced && work->announced->id == vm_id;

        if (pinning->host_id != work->host_id && !was_announced) {
            continue;
        }
        if (!take_up_pinning(work, pinning, &error)) {
            host_work_report_cut(add_finding(work, vm_id), error);
        }
    }
    if (!work->placer->settings->placement) {
        return;
    }
    FOR_EACH_VALUE (int, vm_id, work->suspects) {
        g_autoptr(GError) error = NULL;

        if (pinnings_find(work->site->pinnings, *vm_id)) {
            continue;
        }
        if (!examine_suspect(work, *vm_id, &error) && !error_is(error, ERROR_NOT_FOUND)) {
            host_work_report_cut(add_finding(work, *vm_id), error);
        }
    }
}

/* Returns whether the job is to be tried again.  Only a definite refusal uses up a try. */
static bool
handle_failure(struct repin_job *job, const GError *cause)
{
    g_autoptr(GError) error = NULL;

    if (!error_is(cause, ERROR_FAILED) || !job->pinning ||
        job->finding->verdict == VERDICT_REFUSED) {
        host_work_report_cut(job->finding, cause);
        return false;
    }
    if (!repin_job_fail(job, cause->message, false, &error)) {
        host_work_report_cut(job->finding, error ? error : cause);
        return false;
    }
    return job->pinning != NULL;
}

/* Every VM gives its devices back before any takes new ones, so that two can swap.  Returns the
 * jobs that are to be tried again. */
static GPtrArray *
run_jobs(const GPtrArray *jobs)
{
    g_autoptr(GPtrArray) released = g_ptr_array_new();
    GPtrArray *again = g_ptr_array_new();

    FOR_EACH (struct repin_job, job, jobs) {
        g_autoptr(GError) error = NULL;
        bool has_released = false;

        repin_job_release(job, &has_released, &error);
        if (has_released) {
            g_ptr_array_add(released, job);
        } else if (error && handle_failure(job, error)) {
            g_ptr_array_add(again, job);
        } else if (job->pinning) {
            job->pinning->gives_back = vm_is_on_its_way(job->exchange.vm);
        }
    }
    FOR_EACH (struct repin_job, job, released) {
        g_autoptr(GError) error = NULL;

        if (!repin_job_complete(job, &error)) {
            if (handle_failure(job, error)) {
                g_ptr_array_add(again, job);
            }
        } else if (job->pinning && again->len) {
            /* It waits for a device, which one of those may give back next time. */
            g_ptr_array_add(again, job);
        }
    }
    return again;
}

static struct host *
read_host(const struct host_work *work, GError **error)
{
    g_autoptr(GError) cause = NULL;
    struct host *host = one_read_host(work->placer->one, work->host_id, &cause);

    if (error_is(cause, ERROR_NOT_FOUND)) {
        /* Its pinnings are still to be cleared away. */
        return host_new(work->host_id, "deleted");
    }
    if (!host) {
        g_propagate_error(error, g_steal_pointer(&cause));
    }
    return host;
}

static bool
run_locked(struct host_work *work, GError **error)
{
    int term = 0;

    if (!one_check_leader(work->placer->one, &term, error)) {
        return false;
    }

    g_autoptr(site_t) site = site_read(work->placer, error);

    if (!site) {
        return false;
    }

    g_autoptr(host_t) host = read_host(work, error);

    if (!host) {
        return false;
    }

    g_autoptr(GError) still_narrow = NULL;

    /* With the lock held, a narrowing is one that the scheduler has left behind. */
    if (!narrowing_settle(work->placer, &host, work->deadline, &still_narrow)) {
        host_work_report_cut(report_add(work->report, NULL, host, NULL, "list of PCI devices"),
                             still_narrow);
    }

    g_autoptr(GPtrArray) jobs = g_ptr_array_new_with_free_func(repin_job_free);

    work->site = site;
    work->host = host;
    work->jobs = jobs;
    gather_jobs(work);

    /* This ends, since a job is tried again only if one has used up a try. */
    g_autoptr(GPtrArray) due = run_jobs(jobs);

    while (due->len) {
        g_autoptr(GPtrArray) tried = due;

        due = run_jobs(tried);
    }
    return true;
}

void
host_work_run(struct host_work *work)
{
    g_autoptr(GError) error = NULL;
    int lock = narrowing_lock(work->host_id, work->deadline, &error);

    if (lock < 0 || !run_locked(work, &error)) {
        host_work_report_cut(report_add(work->report, NULL, NULL, NULL, "re-pinning"), error);
    }
    if (lock >= 0) {
        close(lock);
    }
}
