#include "placement/repin.h"

#include "one/objects.h"
#include "one/pinnings.h"
#include "placement/exchange.h"
#include "placement/host_work.h"
#include "util/each.h"
#include "util/parallel.h"

/* oned serves 15 connections at once. */
#define PARALLEL_HOSTS 8

static void
run_one(void *work, void *context G_GNUC_UNUSED)
{
    host_work_run(work);
}

static struct host_work *
work_for(GPtrArray *works, const struct host_work *common, int host_id)
{
    FOR_EACH (struct host_work, work, works) {
        if (work->host_id == host_id) {
            return work;
        }
    }

    struct host_work *work = g_memdup2(common, sizeof *common);

    work->host_id = host_id;
    work->suspects = g_array_new(FALSE, FALSE, sizeof(int));
    work->report = report_new();
    g_ptr_array_add(works, work);
    return work;
}

static void
run_and_free(GPtrArray *works, GPtrArray *report)
{
    parallel_each(works, PARALLEL_HOSTS, run_one, NULL);
    FOR_EACH (struct host_work, work, works) {
        g_ptr_array_extend_and_steal(report, work->report);
        g_array_unref(work->suspects);
        g_free(work);
    }
    g_ptr_array_unref(works);
}

static GPtrArray *
read_pinnings(const struct placer *placer, GPtrArray *report)
{
    g_autoptr(GError) error = NULL;
    GPtrArray *pinnings = one_read_pinnings(placer->one, &error);

    if (!pinnings) {
        host_work_report_cut(report_add(report, NULL, NULL, NULL, "re-pinning"), error);
    }
    return pinnings;
}

void
repin_after_change(const struct placer *placer, const struct vm *announced, GPtrArray *report)
{
    const struct host_work common = {.placer = placer,
                                     .deadline = deadline_in(placer->settings->sync_timeout),
                                     .announced = announced};
    g_autoptr(GPtrArray) pinnings = read_pinnings(placer, report);
    const struct pinning *pinning = pinnings_find(pinnings, announced->id);
    GPtrArray *works = g_ptr_array_new();

    if (pinning) {
        work_for(works, &common, pinning->host_id);
    }
    if (pinnings && (vm_was_refused(announced) || vm_failed_to_resume(announced, announced) ||
                     announced->lcm_state == LCM_SAVE_MIGRATE)) {
        g_array_append_val(work_for(works, &common, announced->host_id)->suspects, announced->id);
    }
    run_and_free(works, report);
}

/* The VMs whose GPUs form no partition. */
static void
add_suspects(GPtrArray *works, const struct host_work *common, const struct host *host)
{
    g_autoptr(offer_t) offer =
        offer_new(host, &(struct terms){.settings = common->placer->settings}, -1);

    FOR_EACH_VALUE (int, vm_id, host->vm_ids) {
        gpus_t gpus = 0;

        FOR_EACH_VALUE (struct slot, slot, offer->slots) {
            if (slot->device->vm_id == *vm_id) {
                gpus |= slot->gpu;
            }
        }
        if (gpus && !offer->stands_back && !offer->gpu_trouble &&
            !offer_has_partition(offer, gpus)) {
            g_array_append_val(work_for(works, common, host->id)->suspects, *vm_id);
        }
    }
}

void
repin_sweep(const struct placer *placer, const GPtrArray *hosts, GPtrArray *report)
{
    const struct host_work common = {.placer = placer,
                                     .deadline = deadline_in(placer->settings->sync_timeout)};
    g_autoptr(GPtrArray) pinnings = read_pinnings(placer, report);
    GPtrArray *works = g_ptr_array_new();

    FOR_EACH (struct host, host, hosts) {
        FOR_EACH (struct pinning, pinning, pinnings) {
            if (pinning->host_id == host->id) {
                work_for(works, &common, host->id);
            }
        }
        if (host->narrowing.to) {
            work_for(works, &common, host->id);
        }
        if (pinnings) {
            add_suspects(works, &common, host);
        }
    }
    run_and_free(works, report);
}

void
repin_settle(const struct placer *placer, const GPtrArray *pinnings, const GArray *host_ids,
             deadline_t deadline, GPtrArray *report)
{
    const struct host_work common = {
        .placer = placer, .deadline = deadline, .forgets_pending = true};
    GPtrArray *works = g_ptr_array_new();

    FOR_EACH (struct pinning, pinning, pinnings) {
        work_for(works, &common, pinning->host_id);
    }
    FOR_EACH_VALUE (int, host_id, host_ids) {
        work_for(works, &common, *host_id);
    }
    run_and_free(works, report);
}

void
repin_note_returns(const struct site *site)
{
    FOR_EACH (struct pinning, pinning, site->pinnings) {
        g_autoptr(vm_t) vm = one_read_vm(site->placer->one, pinning->vm_id, NULL);

        pinning->gives_back = vm && vm->host_id == pinning->host_id && vm_is_on_its_way(vm);
    }
}
