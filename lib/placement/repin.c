#include "placement/repin.h"

#include <unistd.h>

#include "one/objects.h"
#include "one/pinnings.h"
#include "one/raft.h"
#include "placement/job.h"
#include "util/each.h"
#include "util/file.h"
#include "util/location.h"
#include "util/parallel.h"

/* oned serves 15 connections at once. */
#define PARALLEL_SHIFTS 8

/* The work on one host.  Its VMs are dealt with together, as each may have another's devices. */
struct shift {
    const struct placer *placer;
    int host_id;
    deadline_t deadline;
    bool forgets_pending;
    const struct vm *announced; /* Or NULL. */
    GArray *suspects;           /* int: VMs that may need a pinning. */
    GPtrArray *report;

    struct site *site;
    struct host *host;
    GPtrArray *jobs;
};

enum standing {
    STANDING_OVER,
    STANDING_IDLE, /* A later change of state will tell. */
    STANDING_DUE,
};

static bool
is_on_its_way(const struct vm *vm)
{
    return vm->lcm_state == LCM_PROLOG || vm->lcm_state == LCM_PROLOG_UNDEPLOY ||
           vm->lcm_state == LCM_SAVE_MIGRATE || vm->lcm_state == LCM_PROLOG_MIGRATE ||
           vm_phase(vm) == PHASE_BOOTING;
}

static enum standing
judge(const struct shift *shift, const struct pinning *pinning, const struct vm *vm)
{
    if (vm->state == STATE_DONE) {
        return STANDING_OVER;
    }
    if (pinning->step == PINNING_STARTING) {
        return vm->state == STATE_POWEROFF && vm->history->len == pinning->history ? STANDING_DUE
                                                                                   : STANDING_OVER;
    }
    if (pinning->step == PINNING_EXCHANGING) {
        return vm_was_refused(vm) || vm->state == STATE_POWEROFF || vm->state == STATE_UNDEPLOYED ||
                       vm->lcm_state == LCM_RUNNING || vm->lcm_state == LCM_SHUTDOWN_POWEROFF
                   ? STANDING_DUE
                   : STANDING_IDLE;
    }
    if (vm->state == STATE_PENDING) {
        return shift->forgets_pending ? STANDING_OVER : STANDING_IDLE;
    }
    if (vm->host_id != pinning->host_id || vm->requests->len != pinning->requests->len) {
        return STANDING_OVER;
    }
    return is_on_its_way(vm)                                    ? STANDING_IDLE
           : vm_was_refused(vm) && !pinning_is_met(pinning, vm) ? STANDING_DUE
                                                                : STANDING_OVER;
}

static struct finding *
add_finding(const struct shift *shift, int vm_id)
{
    g_autofree char *device = g_strdup_printf("devices of VM %d", vm_id);
    struct finding *finding = report_add(shift->report, NULL, shift->host, NULL, device);

    finding->vm_id = vm_id;
    return finding;
}

static void
report_cut(struct finding *finding, const GError *error)
{
    finding_judge(finding, VERDICT_UNKNOWN, "%s; 'onefabric sync' goes on from here",
                  error->message);
}

static struct job *
add_job(struct shift *shift, struct pinning *pinning, struct vm *vm)
{
    struct job *job = job_new(shift->site, pinning, vm, shift->deadline);

    job->finding = add_finding(shift, vm->id);
    g_ptr_array_add(shift->jobs, job);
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

static bool
take_up(struct shift *shift, struct pinning *pinning, GError **error)
{
    struct one *one = shift->placer->one;
    g_autoptr(GError) cause = NULL;
    g_autoptr(vm_t) vm = one_read_vm(one, pinning->vm_id, &cause);

    /* A tenant can make a VM unreadable for good, and must not keep devices that way. */
    if (!vm && (error_is(cause, ERROR_RETRY) ||
                (!error_is(cause, ERROR_NOT_FOUND) && is_on_host(shift->host, pinning->vm_id)))) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }

    enum standing standing = vm ? judge(shift, pinning, vm) : STANDING_OVER;

    if (standing == STANDING_OVER) {
        return one_delete_pinning(one, pinning, error) &&
               g_ptr_array_remove(shift->site->pinnings, pinning);
    }
    if (standing == STANDING_DUE && vm->host_id != pinning->host_id) {
        pinning->host_id = vm->host_id;
        if (!one_store_pinning(one, pinning, error)) {
            return false;
        }
    }
    pinning->gives_back =
        vm->host_id == shift->host_id && (standing == STANDING_DUE || is_on_its_way(vm));
    if (standing == STANDING_DUE && vm->host_id == shift->host_id) {
        add_job(shift, pinning, g_steal_pointer(&vm));
    }
    return true;
}

/* A failed resume leaves no trace in the state. */
static bool
failed_to_resume(const struct vm *announced, const struct vm *vm)
{
    return announced && announced->id == vm->id && announced->state == STATE_POWEROFF &&
           announced->previous_lcm_state == LCM_BOOT_POWEROFF && vm->state == STATE_POWEROFF &&
           vm->history->len == announced->history->len;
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

/* A pin that was valid is left alone; but no pin outlives a migration. */
static bool
consider(struct shift *shift, int vm_id, GError **error)
{
    g_autoptr(vm_t) vm = one_read_vm(shift->placer->one, vm_id, error);

    if (!vm || vm->host_id != shift->host_id) {
        return vm != NULL;
    }

    g_autoptr(offer_t) offer = offer_new(shift->host, &shift->site->terms, vm_id);
    gpus_t gpus = offer_gpus_of(offer, vm->requests);
    bool misshapen = gpus && !offer->gpu_trouble && !offer_has_partition(offer, gpus);
    bool migrates = vm->lcm_state == LCM_SAVE_MIGRATE || vm->lcm_state == LCM_PROLOG_MIGRATE;
    bool refused = vm_was_refused(vm) || failed_to_resume(shift->announced, vm);

    if (offer->stands_back || !choice_is_ours(offer, &(struct wish){.requests = vm->requests}) ||
        !(migrates || (refused && (misshapen || has_moved(vm))))) {
        return true;
    }

    struct pinning *pinning = pinning_new(vm_id, shift->host_id, vm->requests);

    g_ptr_array_add(shift->site->pinnings, pinning);
    add_job(shift, pinning, g_steal_pointer(&vm))->quiet =
        migrates || !misshapen || !shift->announced;
    return true;
}

static bool
is_fixed(const struct vm *vm)
{
    FOR_EACH (struct request, request, vm->requests) {
        if (request->fixed) {
            return true;
        }
    }
    return false;
}

/* Sets *ready if the job can go on to its second half. */
static bool
first_half(struct job *job, bool *ready, GError **error)
{
    const struct vm *vm = job->exchange.vm;
    g_autoptr(GError) no_choice = NULL;
    bool runs = false;

    *ready = job->pinning->step == PINNING_STARTING;
    if (*ready) {
        return true;
    }
    if (vm->state == STATE_UNDEPLOYED) {
        return job_suffer(job, "it was undeployed meanwhile", true, error);
    }
    if ((vm_was_refused(vm) || vm->lcm_state == LCM_RUNNING) &&
        !exchange_find_domain(&job->exchange, &runs, error)) {
        return false;
    }
    if (runs) {
        return (job->pinning->step == PINNING_EXCHANGING &&
                vm->requests->len < job->pinning->requests->len) ||
               job_end(job, error);
    }
    if (!job_aim(job, &no_choice) && !error_is(no_choice, ERROR_FAILED)) {
        g_propagate_error(error, g_steal_pointer(&no_choice));
        return false;
    }
    if (no_choice || is_fixed(vm)) {
        return job_suffer(job,
                          no_choice
                              ? no_choice->message
                              : "with ROOT=dedicated or an alias, devices cannot be exchanged",
                          true, error);
    }
    if (job->quiet && job->pinning->id < 0 && pinning_is_met(job->pinning, vm)) {
        return job_end(job, error);
    }
    if (is_on_its_way(vm)) {
        return one_store_pinning(job->site->placer->one, job->pinning, error);
    }
    *ready = job_release(job, error);
    return *ready;
}

/* Returns whether the job is to be tried again. */
static bool
handle_failure(struct job *job, const GError *cause)
{
    g_autoptr(GError) error = NULL;
    bool counts =
        error_is(cause, ERROR_FAILED) && job->pinning && job->finding->verdict != VERDICT_REFUSED;

    if (counts && job_suffer(job, cause->message, false, &error)) {
        return job->pinning != NULL;
    }
    report_cut(job->finding, error ? error : cause);
    return false;
}

/* Returns those that are to be tried again. */
static GPtrArray *
run_jobs(const GPtrArray *jobs)
{
    g_autoptr(GPtrArray) released = g_ptr_array_new();
    GPtrArray *again = g_ptr_array_new();

    FOR_EACH (struct job, job, jobs) {
        g_autoptr(GError) error = NULL;
        bool ready = false;

        if (first_half(job, &ready, &error) ? ready : handle_failure(job, error)) {
            g_ptr_array_add(ready ? released : again, job);
        } else if (job->pinning) {
            job->pinning->gives_back = is_on_its_way(job->exchange.vm);
        }
    }
    FOR_EACH (struct job, job, released) {
        g_autoptr(GError) error = NULL;

        if (job_complete(job, &error) ? again->len && job->pinning : handle_failure(job, error)) {
            g_ptr_array_add(again, job);
        }
    }
    return again;
}

static void
gather_jobs(struct shift *shift)
{
    g_autoptr(GPtrArray) pinnings = g_ptr_array_new();

    g_ptr_array_extend(pinnings, shift->site->pinnings, NULL, NULL);
    FOR_EACH (struct pinning, pinning, pinnings) {
        g_autoptr(GError) error = NULL;
        int vm_id = pinning->vm_id;

        if ((pinning->host_id == shift->host_id ||
             (shift->announced && shift->announced->id == vm_id)) &&
            !take_up(shift, pinning, &error)) {
            report_cut(add_finding(shift, vm_id), error);
        }
    }
    FOR_EACH_VALUE (int, vm_id, shift->suspects) {
        g_autoptr(GError) error = NULL;

        if (shift->placer->settings->placement && !pinnings_find(shift->site->pinnings, *vm_id) &&
            !consider(shift, *vm_id, &error) && !error_is(error, ERROR_NOT_FOUND)) {
            report_cut(add_finding(shift, *vm_id), error);
        }
    }
}

static void
work(void *item, void *context G_GNUC_UNUSED)
{
    struct shift *shift = item;
    struct one *one = shift->placer->one;
    g_autofree char *directory = location_expand(FRONTEND_STATE_DIR);
    g_autofree char *path = g_strdup_printf("%s/placement-%d.lock", directory, shift->host_id);
    g_autoptr(GError) error = NULL;
    int lock = file_lock(path, shift->deadline, &error);
    int term = 0;
    g_autoptr(site_t) site =
        lock >= 0 && one_check_leader(one, &term, &error) ? site_read(shift->placer, &error) : NULL;
    g_autoptr(host_t) host = site ? one_read_host(one, shift->host_id, &error) : NULL;
    g_autoptr(GPtrArray) jobs = g_ptr_array_new_with_free_func(job_free);

    /* The pinnings of a deleted host are still to be cleared away. */
    if (site && error_is(error, ERROR_NOT_FOUND)) {
        host = host_new(shift->host_id, "deleted");
    }
    if (host) {
        shift->site = site;
        shift->host = host;
        shift->jobs = jobs;
        gather_jobs(shift);
        for (g_autoptr(GPtrArray) due = run_jobs(jobs); due->len;) {
            g_autoptr(GPtrArray) tried = due;

            due = run_jobs(tried);
        }
    } else {
        report_cut(report_add(shift->report, NULL, NULL, NULL, "re-pinning"), error);
    }
    if (lock >= 0) {
        close(lock);
    }
}

static struct shift *
shift_for(GPtrArray *shifts, const struct shift *model, int host_id)
{
    FOR_EACH (struct shift, shift, shifts) {
        if (shift->host_id == host_id) {
            return shift;
        }
    }

    struct shift *shift = g_memdup2(model, sizeof *model);

    shift->host_id = host_id;
    shift->suspects = g_array_new(FALSE, FALSE, sizeof(int));
    shift->report = report_new();
    g_ptr_array_add(shifts, shift);
    return shift;
}

/* Takes 'shifts'. */
static void
work_all(GPtrArray *shifts, GPtrArray *report)
{
    parallel_each(shifts, PARALLEL_SHIFTS, work, NULL);
    FOR_EACH (struct shift, shift, shifts) {
        g_ptr_array_extend_and_steal(report, shift->report);
        g_array_unref(shift->suspects);
        g_free(shift);
    }
    g_ptr_array_unref(shifts);
}

static GPtrArray *
read_pinnings(const struct placer *placer, GPtrArray *report)
{
    g_autoptr(GError) error = NULL;
    GPtrArray *pinnings = one_read_pinnings(placer->one, &error);

    if (!pinnings) {
        report_cut(report_add(report, NULL, NULL, NULL, "re-pinning"), error);
    }
    return pinnings;
}

void
repin_after_change(const struct placer *placer, const struct vm *announced, GPtrArray *report)
{
    const struct shift model = {.placer = placer,
                                .deadline = deadline_in(placer->settings->sync_timeout),
                                .announced = announced};
    g_autoptr(GPtrArray) pinnings = read_pinnings(placer, report);
    const struct pinning *pinning = pinnings_find(pinnings, announced->id);
    GPtrArray *shifts = g_ptr_array_new();

    if (pinning) {
        shift_for(shifts, &model, pinning->host_id);
    }
    if (pinnings && (vm_was_refused(announced) || failed_to_resume(announced, announced) ||
                     announced->lcm_state == LCM_SAVE_MIGRATE)) {
        g_array_append_val(shift_for(shifts, &model, announced->host_id)->suspects, announced->id);
    }
    work_all(shifts, report);
}

static void
add_suspects(GPtrArray *shifts, const struct shift *model, const struct host *host)
{
    g_autoptr(offer_t) offer =
        offer_new(host, &(struct terms){.settings = model->placer->settings}, -1);

    FOR_EACH_VALUE (int, vm_id, host->vm_ids) {
        gpus_t gpus = 0;

        FOR_EACH_VALUE (struct slot, slot, offer->slots) {
            gpus |= slot->device->vm_id == *vm_id ? slot->gpu : 0;
        }
        if (gpus && !offer->stands_back && !offer->gpu_trouble &&
            !offer_has_partition(offer, gpus)) {
            g_array_append_val(shift_for(shifts, model, host->id)->suspects, *vm_id);
        }
    }
}

void
repin_sweep(const struct placer *placer, const GPtrArray *hosts, GPtrArray *report)
{
    const struct shift model = {.placer = placer,
                                .deadline = deadline_in(placer->settings->sync_timeout)};
    g_autoptr(GPtrArray) pinnings = read_pinnings(placer, report);
    GPtrArray *shifts = g_ptr_array_new();

    FOR_EACH (struct host, host, hosts) {
        FOR_EACH (struct pinning, pinning, pinnings) {
            if (pinning->host_id == host->id) {
                shift_for(shifts, &model, host->id);
            }
        }
        if (pinnings) {
            add_suspects(shifts, &model, host);
        }
    }
    work_all(shifts, report);
}

void
repin_settle(const struct placer *placer, const GPtrArray *pinnings, deadline_t deadline,
             GPtrArray *report)
{
    const struct shift model = {.placer = placer, .deadline = deadline, .forgets_pending = true};
    GPtrArray *shifts = g_ptr_array_new();

    FOR_EACH (struct pinning, pinning, pinnings) {
        shift_for(shifts, &model, pinning->host_id);
    }
    work_all(shifts, report);
}

void
repin_note_returns(const struct site *site)
{
    FOR_EACH (struct pinning, pinning, site->pinnings) {
        g_autoptr(vm_t) vm = one_read_vm(site->placer->one, pinning->vm_id, NULL);

        pinning->gives_back = vm && vm->host_id == pinning->host_id && is_on_its_way(vm);
    }
}
