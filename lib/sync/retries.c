#include "sync/retries.h"

#include <unistd.h>

#include "audit/audit.h"
#include "model/uncleaned.h"
#include "one/maintenance.h"
#include "one/objects.h"
#include "one/refusals.h"
#include "one/tenants.h"
#include "one/vms.h"
#include "planes/planes.h"
#include "sync/refusals.h"
#include "util/each.h"
#include "util/file.h"
#include "util/location.h"

/* A retry that has left no trace by then has not reached oned. */
#define LOST_AFTER_SECONDS 60

#define BOOT_SECONDS 60
#define POLL_MS 250

/* A VM that oned has agreed to start again. */
struct retried_boot {
    struct refusal *refusal;
    struct finding *finding;
};

struct retry_run {
    const struct sync *sync;
    const GPtrArray *hosts;
    const GPtrArray *survey;
    const GArray *confirmed; /* NULL in a dry run. */
    GPtrArray *report;
    GPtrArray *refusals;
    GArray *boots; /* struct retried_boot */
};

static bool
is_due(const struct retry_run *run, const struct refusal *refusal)
{
    if (run->confirmed && !ints_have(run->confirmed, refusal->vm_id)) {
        return false;
    }
    return refusal_awaits_retry(refusal, run->sync->settings->boot_retries) &&
           ABS(clock_seconds() - refusal->retried) >= LOST_AFTER_SECONDS;
}

static bool
has_gpu(const struct vm *vm)
{
    FOR_EACH_VALUE (struct vm_device, device, vm->devices) {
        if (pci_is_gpu(device->id)) {
            return true;
        }
    }
    return false;
}

/* Whether the VM can start with that port though its leaf does not answer. */
static bool
is_vouched_for(const GPtrArray *maintenance, const struct host *host, const struct wire *wire)
{
    const struct maintenance *of_plane =
        maintenance_find_rail_plane(maintenance, host->wires, wire);

    return of_plane && maintenance_vouches(of_plane, wire, 0);
}

/* Whether the survey failed to read or to change something that the VM needs. */
static bool
has_failing_device(const GPtrArray *survey, const struct host *host, const struct vm *vm,
                   const GPtrArray *maintenance)
{
    FOR_EACH (struct finding, finding, survey) {
        if (finding->host_id != vm->host_id || !finding->plane ||
            (finding->verdict != VERDICT_UNKNOWN && finding->outcome != OUTCOME_FAILED)) {
            continue;
        }
        if (finding->has_address && !finding->found &&
            is_vouched_for(maintenance, host, wiring_find(host->wires, finding->address))) {
            continue;
        }
        if (finding->has_address ? vm_find_device(vm, finding->address) != NULL : has_gpu(vm)) {
            return true;
        }
    }
    return false;
}

/* 'wire' is NULL for a device without a row. */
static bool
is_in_service(const struct settings *settings, const struct host *host, const struct wire *wire,
              const GPtrArray *maintenance)
{
    if (maintenance_find(maintenance, host->id, wire)) {
        return false;
    }
    if (!wire || wire->problem || is_vouched_for(maintenance, host, wire)) {
        return true;
    }

    g_autoptr(GHashTable) away = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const char *far_end = wire_far_end(settings, host, wire);

    planes_find_away(settings, &(GPtrArray){(void **)&host, 1}, away);
    return far_end && !g_hash_table_contains(away, far_end) &&
           !g_hash_table_contains(away, wire->key);
}

static bool
awaits_cleaning(struct one *one, const struct uncleaned *record, const struct vm *vm)
{
    g_autoptr(GPtrArray) tenants = one_read_tenants(one, NULL);
    g_autoptr(GPtrArray) vnets = g_ptr_array_new_with_free_func(vnet_free);

    FOR_EACH_VALUE (int, id, vm->vnet_ids) {
        if (!one_add_vnet(one, vnets, *id, NULL)) {
            return true;
        }
    }
    return !tenants || uncleaned_bars(record, tenant_of_vm(vm, vnets, tenants, NULL), vm);
}

/* Any cause that passes counts, whichever the VM was refused for, so that no retry is wasted. */
static bool
can_start(const struct retry_run *run, const struct host *host, const struct vm *vm,
          const GPtrArray *maintenance)
{
    if (g_strcmp0(host->repair.state, "RUNNING") == 0 || (host_is_dead(host) && has_gpu(vm)) ||
        has_failing_device(run->survey, host, vm, maintenance)) {
        return false;
    }
    FOR_EACH_VALUE (struct vm_device, device, vm->devices) {
        const struct uncleaned *record = uncleaned_find(host->reported.uncleaned, device->address);

        if (record && awaits_cleaning(run->sync->one, record, vm)) {
            return false;
        }
        if (!is_in_service(run->sync->settings, host, wiring_find(host->wires, device->address),
                           maintenance)) {
            return false;
        }
    }
    return true;
}

/* The retry is counted first, so that no crash can lift the bound. */
static bool
start_again(struct one *one, struct refusal *refusal, const struct vm *vm, GError **error)
{
    refusal->retries++;
    refusal->retried = clock_seconds();
    if (!one_store_refusal(one, refusal, error)) {
        return false;
    }
    /* oned would go on showing it once the VM runs. */
    one_set_vm_error(one, vm->id, "", NULL);
    if (refusal_is_failure_state(vm)) {
        return one_vm_retry(one, vm->id, error);
    }
    return one_vm_action(one, vm->id, "resume", error);
}

static void
retry(const struct retry_run *run, const struct host *host, struct refusal *refusal,
      const struct vm *vm)
{
    const struct sync *sync = run->sync;
    g_autofree char *device = g_strdup_printf("boot of VM %d", vm->id);
    struct finding *finding = report_add(run->report, NULL, host, NULL, device);
    g_autoptr(GError) error = NULL;

    finding->vm_id = vm->id;
    finding->found = g_strdup("refused");
    finding->wanted = g_strdup("retried");
    finding->outcome = OUTCOME_PLANNED;
    finding_judge(finding, VERDICT_REFUSED, "retry %d of %d; it was refused because %s",
                  refusal->retries + 1, sync->settings->boot_retries,
                  cause_words(refusal->cause)->text);
    if (!run->confirmed) {
        return;
    }
    if (start_again(sync->one, refusal, vm, &error)) {
        g_array_append_vals(run->boots, &(struct retried_boot){refusal, finding}, 1);
    } else {
        finding_fail(finding, error->message);
    }
    audit_record(sync->settings, sync->actor, "retry", error ? "failed" : "done", finding);
}

static void
consider(const struct retry_run *run, const struct host *host, struct refusal *refusal,
         const GPtrArray *maintenance)
{
    g_autoptr(vm_t) vm = one_read_vm(run->sync->one, refusal->vm_id, NULL);

    if (!vm || !refusal_stands(refusal, vm) || !can_start(run, host, vm, maintenance)) {
        return;
    }

    /* Asking the fabrics takes time, in which its owner may have acted. */
    g_autoptr(vm_t) fresh = one_read_vm(run->sync->one, refusal->vm_id, NULL);

    if (fresh && refusal_stands(refusal, fresh)) {
        retry(run, host, refusal, fresh);
    }
}

static bool
retry_all(struct retry_run *run, GError **error)
{
    run->refusals = one_read_refusals(run->sync->one, error);
    if (!run->refusals) {
        return false;
    }

    g_autoptr(GPtrArray) maintenance = one_read_maintenance(run->sync->one, error);

    if (!maintenance) {
        return false;
    }
    FOR_EACH (struct refusal, refusal, run->refusals) {
        FOR_EACH (struct host, host, run->hosts) {
            if (host->id == refusal->host_id && is_due(run, refusal)) {
                consider(run, host, refusal, maintenance);
            }
        }
    }
    return true;
}

/* oned deploys a VM twice if two syncs retry it at once. */
static bool
retry_all_locked(struct retry_run *run, GError **error)
{
    g_autofree char *path = location_expand(FRONTEND_STATE_DIR "/retries.lock");
    int lock = file_lock(path, deadline_in(run->sync->settings->sync_timeout), error);

    if (lock < 0) {
        return false;
    }

    bool done = retry_all(run, error);

    close(lock);
    return done;
}

/* oned answers a resume before it has acted on it. */
static bool
is_under_way(const struct refusal *refusal, const struct vm *vm)
{
    return vm_phase(vm) == PHASE_BOOTING ||
           (!refusal_is_failure_state(vm) && refusal_stands(refusal, vm));
}

/* A retry is done only once its VM runs.  Until then a verify would also miss its devices. */
static void
await_boot(struct one *one, const struct retried_boot *boot, deadline_t deadline)
{
    struct finding *finding = boot->finding;
    g_autofree char *retry_text = g_strdup(finding->detail);

    do {
        g_autoptr(vm_t) vm = one_read_vm(one, finding->vm_id, NULL);

        if (!vm || is_under_way(boot->refusal, vm)) {
            continue;
        }
        if (vm_phase(vm) == PHASE_RUNNING) {
            finding->outcome = OUTCOME_DONE;
        } else {
            finding->outcome = OUTCOME_FAILED;
            finding_judge(finding, VERDICT_REFUSED, "%s; it does not run, see 'onefabric why %d'",
                          retry_text, vm->id);
        }
        return;
    } while (deadline_pause(deadline, POLL_MS));

    finding->outcome = OUTCOME_NONE;
    finding_judge(finding, VERDICT_NOTE, "%s; its boot is still under way", retry_text);
}

void
retries_run(const struct sync *sync, const GPtrArray *hosts, const GPtrArray *survey, bool dry_run,
            GPtrArray *report)
{
    g_autoptr(GArray) confirmed = dry_run ? NULL : refusals_sweep(sync, hosts, report);
    g_autoptr(GArray) boots = g_array_new(FALSE, FALSE, sizeof(struct retried_boot));
    struct retry_run run = {sync, hosts, survey, confirmed, report, NULL, boots};
    g_autoptr(GError) error = NULL;

    if (dry_run) {
        retry_all(&run, &error);
    } else if (confirmed->len) {
        retry_all_locked(&run, &error);
    }
    if (error) {
        finding_fail(report_add(report, NULL, NULL, NULL, "refused VMs"), error->message);
    }

    deadline_t deadline = deadline_in(MIN(BOOT_SECONDS, sync->settings->sync_timeout));

    FOR_EACH_VALUE (struct retried_boot, boot, boots) {
        await_boot(sync->one, boot, deadline);
    }
    g_clear_pointer(&run.refusals, g_ptr_array_unref);
}
