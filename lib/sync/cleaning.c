#include "sync/cleaning.h"

#include "audit/audit.h"
#include "model/catalog.h"
#include "model/uncleaned.h"
#include "util/each.h"
#include "util/parallel.h"

#define NOT_SET_UP                                                                                 \
    "the host lacks the front-end's clean_command; an operator runs 'sudo onefabric setup'"

struct tending {
    const struct round *round;
    const struct round_host *member;
    GPtrArray *report;
};

static const struct cleaning *
cleaning_of(const struct target *target)
{
    return target->snapshot->facts->cleaning;
}

static bool
lacks_command(const struct target *target, const struct settings *settings)
{
    return *settings->clean_command && !cleaning_of(target)->is_on;
}

static bool
makes_records(const struct target *target, const struct settings *settings)
{
    return *settings->clean_command || cleaning_of(target)->is_on;
}

/* A host may still have records from when it had a command. */
static bool
is_concerned(const struct target *target, const struct settings *settings)
{
    return makes_records(target, settings) || cleaning_of(target)->devices->len ||
           cleaning_of(target)->problem;
}

static bool
is_gpu(const struct want *want)
{
    return want->kind == DEVICE_GPU || (want->wire && role_is_gpu(wire_role(want->wire)));
}

bool
cleaning_covers(const struct target *target, const struct want *want,
                const struct settings *settings)
{
    if (want->kind == DEVICE_FORBIDDEN) {
        return false;
    }
    if (is_gpu(want)) {
        return cleaning_of(target)->has_gpus || settings->clean_gpus;
    }
    return !wire_role(want->wire)->is_trunk;
}

/* Adds the device to 'uses' unless its record says all that there is to say of the VM. */
static bool
add_use(const struct target *target, const struct want *want, const struct vm *vm,
        const struct settings *settings, json_t *uses)
{
    const struct snapshot *snapshot = target->snapshot;
    const struct uncleaned *record = uncleaned_find(cleaning_of(target)->devices, want->address);
    g_autoptr(GError) cause = NULL;
    bool is_readable = vm && !vm->unreadable;
    const struct tenant *tenant =
        is_readable ? tenant_of_vm(vm, snapshot->vnets, snapshot->tenants, &cause) : NULL;
    g_autofree char *owner = is_readable ? uncleaned_owner(tenant, vm) : g_strdup(OWNER_UNKNOWN);

    if (!record && !(makes_records(target, settings) && cleaning_covers(target, want, settings))) {
        return false;
    }
    if (record) {
        bool is_known = is_readable && !error_is(cause, ERROR_UNKNOWN);
        bool is_news = is_known && !g_str_equal(record->owner, owner) &&
                       !g_str_equal(record->owner, OWNER_UNKNOWN);

        /* A run looks for itself whether a VM has got its device. */
        if (record->is_running || (record->state == CLEANING_NOT_RUN && !is_news)) {
            return false;
        }
    }
    /* The VM has had another tenant, who could have left something. */
    if (tenant && want->tenant && !g_str_equal(want->tenant, tenant->name)) {
        g_free(owner);
        owner = g_strdup(OWNER_UNKNOWN);
    }
    json_object_set_new(uses, pci_format(want->address).text, json_text(owner));
    return true;
}

/* Takes 'arguments'. */
static bool
ask(const struct target *target, const char *action, json_t *arguments, deadline_t deadline,
    GError **error)
{
    g_autoptr(json_t) result = target->link->call(target->link, action, arguments, deadline, error);

    return result != NULL;
}

static bool
is_about_to_get(const struct want *want, const struct vm *vm)
{
    return vm && want->in_scope && (want->intent == INTENT_ATTACH || want->withheld) &&
           (vm_phase(vm) == PHASE_BOOTING || vm_phase(vm) == PHASE_HOT_PLUG);
}

void
cleaning_before_change(struct target *target, const struct settings *settings, deadline_t deadline,
                       GPtrArray *report)
{
    if (!target->may_write || !target->link || !is_concerned(target, settings)) {
        return;
    }

    g_autoptr(json_t) uses = json_object();
    g_autoptr(GPtrArray) wants = g_ptr_array_new();
    g_autoptr(GError) error = NULL;

    FOR_EACH (struct want, want, target->wants) {
        const struct vm *vm = snapshot_vm(target->snapshot, want->vm_id);

        if (is_about_to_get(want, vm) && add_use(target, want, vm, settings, uses)) {
            g_ptr_array_add(wants, want);
        }
    }
    if (!wants->len || (!lacks_command(target, settings) &&
                        ask(target, "note-use", json_incref(uses), deadline, &error))) {
        return;
    }

    struct finding *finding = report_add(report, NULL, target->snapshot->host, NULL, "cleaning");

    finding_fail(finding, error ? error->message : NOT_SET_UP);
    finding->cause = error ? CAUSE_HOST : CAUSE_SETUP;
    FOR_EACH (struct want, want, wants) {
        want->intent = INTENT_LEAVE;
        want->new_holder = want->withheld = false;
    }
}

static bool
has_function_of(const struct snapshot *snapshot, const struct vm *vm, pci_address_t device)
{
    FOR_EACH_VALUE (struct vm_device, held, vm->devices) {
        if (pci_same_slot(held->address, device) &&
            snapshot_vm_claims(snapshot, vm, held->address)) {
            return true;
        }
    }
    return false;
}

bool
cleaning_check_idle(const struct target *target, pci_address_t device, GError **error)
{
    const struct snapshot *snapshot = target->snapshot;

    if (snapshot->facts->domains_unknown) {
        return fail(error, ERROR_UNKNOWN, "cannot tell whether a domain has it: %s",
                    snapshot->facts->domains_unknown);
    }
    FOR_EACH (struct domain, domain, snapshot->facts->domains) {
        FOR_EACH_VALUE (pci_address_t, address, domain->devices) {
            if (pci_same_slot(*address, device)) {
                return fail(error, ERROR_FAILED, "the libvirt domain %s has it; stop that first",
                            domain->name);
            }
        }
    }
    FOR_EACH (struct vm, vm, snapshot->vms) {
        if (!vm->unreadable && vm_phase(vm) != PHASE_OFF && has_function_of(snapshot, vm, device)) {
            return fail(error, ERROR_FAILED, "VM %d has it; power that off first", vm->id);
        }
    }
    FOR_EACH_VALUE (struct host_device, listed, snapshot->host->devices) {
        const struct vm *vm = snapshot_vm(snapshot, listed->vm_id);

        if (vm && vm->unreadable && pci_same_slot(listed->address, device)) {
            return fail(error, ERROR_UNKNOWN, "oned cannot describe VM %d, which has it", vm->id);
        }
    }
    return true;
}

/* A VM that is only powered off is to resume without waiting for a run. */
static bool
is_kept_by_owner(const struct snapshot *snapshot, const struct uncleaned *record)
{
    FOR_EACH (struct vm, vm, snapshot->vms) {
        if (has_function_of(snapshot, vm, record->device) &&
            !uncleaned_bars(record, tenant_of_vm(vm, snapshot->vnets, snapshot->tenants, NULL),
                            vm)) {
            return true;
        }
    }
    return false;
}

/* A board's findings are about partitions, and do not name their GPUs. */
static bool
has_board_fault(const GPtrArray *report, const struct host *host)
{
    FOR_EACH (struct finding, finding, report) {
        if (finding->host_id == host->id && finding->plane &&
            plane_is_within_host(finding->plane) && finding_status(finding) != STATUS_OK) {
            return true;
        }
    }
    return false;
}

/* The command may reset a GPU, which must first have left its partition. */
static bool
may_be_in_partition(const struct round *round, const struct target *target, pci_address_t device)
{
    const struct want *want = desired_find(target->wants, device);

    if (!want || want->kind != DEVICE_GPU) {
        return want && is_gpu(want) && !want->settled;
    }
    return has_board_fault(round->report, target->snapshot->host) || !want->in_scope;
}

bool
cleaning_survey_doubts_gpu(const struct target *target, pci_address_t device,
                           const GPtrArray *survey)
{
    const struct host *host = target->snapshot->host;
    const struct want *want = desired_find(target->wants, device);

    if (!want || !is_gpu(want)) {
        return false;
    }
    if (want->kind != DEVICE_GPU) {
        const struct finding *port = report_find_port(survey, host->id, want->wire);

        return !port || g_strcmp0(port->found, "parked") != 0;
    }
    FOR_EACH (struct finding, finding, survey) {
        /* The host may have been out of reach then. */
        if (finding->host_id == host->id && !finding->plane &&
            finding->verdict == VERDICT_UNKNOWN) {
            return true;
        }
    }
    return has_board_fault(survey, host);
}

struct finding *
cleaning_add_finding(const struct target *target, pci_address_t device, const char *found,
                     const char *wanted, GPtrArray *report)
{
    struct finding *finding =
        report_add(report, NULL, target->snapshot->host, NULL, pci_format(device).text);

    finding->address = device;
    finding->found = g_strdup(found);
    finding->wanted = g_strdup(wanted);
    return finding;
}

void
cleaning_carry_out(const struct round *round, const struct round_host *member,
                   struct finding *finding, const char *action, json_t *arguments,
                   const char *result)
{
    g_autoptr(GError) error = NULL;

    json_object_set_new(arguments, "device", json_string(finding->device));
    if (ask(&member->target, action, arguments, deadline_in(round->sync->settings->connect_timeout),
            &error)) {
        finding->outcome = OUTCOME_DONE;
    } else {
        finding_fail(finding, error->message);
    }

    struct finding record = *finding;

    record.has_address = true;
    audit_record(round->sync->settings,
                 member->request ? member->request->actor : round->sync->actor, "clean",
                 error ? "failed" : result, &record);
}

static void
hold_back(const struct tending *work, const struct uncleaned *record)
{
    const struct target *target = &work->member->target;
    struct finding *finding =
        cleaning_add_finding(target, record->device, FOUND_HELD_BACK, "cleaned", work->report);
    g_autoptr(GError) error = NULL;

    finding_judge(
        finding, VERDICT_DRIFT,
        "last used by %s, and the host has no clean_command any more; set one and run 'onefabric cleaning run', or run 'onefabric cleaning release --host %d --device %s --reason TEXT'",
        record->owner, finding->host_id, finding->device);
    if (record->state == CLEANING_FAILED) {
        return;
    }

    /* The host notes it, so that its monitoring tells 'status' and the scheduler. */
    finding->outcome = OUTCOME_PLANNED;
    if (!target->may_write) {
        return;
    }
    if (ask(target, "start-cleaning", json_pack("{s:s}", "device", finding->device),
            deadline_in(work->round->sync->settings->connect_timeout), &error)) {
        finding->outcome = OUTCOME_NONE;
    } else {
        finding_fail(finding, error->message);
    }
}

static void
tend_device(const struct tending *work, const struct uncleaned *record)
{
    const struct target *target = &work->member->target;
    bool has_failed = record->state == CLEANING_FAILED;

    if (!has_failed && !record->is_running &&
        (!cleaning_check_idle(target, record->device, NULL) ||
         is_kept_by_owner(target->snapshot, record))) {
        return;
    }
    if (!cleaning_of(target)->is_on && !record->is_running) {
        hold_back(work, record);
        return;
    }

    g_autofree char *detail = uncleaned_describe(record);
    struct finding *finding =
        cleaning_add_finding(target, record->device, has_failed ? FOUND_HELD_BACK : "not cleaned",
                             "cleaned", work->report);

    if (has_failed) {
        finding_judge(finding, VERDICT_DRIFT,
                      "%s; try again with 'onefabric cleaning run --host %d --device %s'", detail,
                      finding->host_id, finding->device);
        return;
    }
    finding_judge(finding, VERDICT_NOTE, "%s", detail);
    if (record->is_running || may_be_in_partition(work->round, target, record->device) ||
        maintenance_find(target->snapshot->maintenance, target->snapshot->host->id, NULL)) {
        return;
    }
    finding->outcome = OUTCOME_PLANNED;
    g_free(finding->wanted);
    finding->wanted = g_strdup("being cleaned");
    if (target->may_write) {
        finding_judge(finding, VERDICT_NOTE, "last used by %s", record->owner);
        cleaning_carry_out(work->round, work->member, finding, "start-cleaning", json_object(),
                           "started");
    }
}

static void
note_unseen_uses(const struct tending *work)
{
    const struct target *target = &work->member->target;
    const struct settings *settings = work->round->sync->settings;
    g_autoptr(json_t) uses = json_object();
    g_autoptr(GError) error = NULL;

    FOR_EACH (struct want, want, target->wants) {
        const struct domain *domain = facts_domain_with(target->snapshot->facts, want->address);

        if (domain && domain->vm_id >= 0) {
            add_use(target, want, snapshot_vm(target->snapshot, domain->vm_id), settings, uses);
        }
    }
    if (!json_object_size(uses)) {
        return;
    }

    struct finding *finding =
        report_add(work->report, NULL, target->snapshot->host, NULL, "cleaning");

    finding->wanted = g_strdup("recorded");
    finding->outcome = OUTCOME_PLANNED;
    finding_judge(finding, VERDICT_DRIFT,
                  "%zu device(s) of running VMs are not on record as to be cleaned after them",
                  json_object_size(uses));
    if (!target->may_write) {
        return;
    }
    if (ask(target, "note-use", json_incref(uses), deadline_in(settings->connect_timeout),
            &error)) {
        finding->outcome = OUTCOME_DONE;
    } else {
        finding_fail(finding, error->message);
    }
}

static void
tend_host(void *item, void *context G_GNUC_UNUSED)
{
    const struct tending *work = item;
    const struct target *target = &work->member->target;
    const struct host *host = target->snapshot->host;

    if (cleaning_of(target)->problem) {
        finding_fail(report_add(work->report, NULL, host, NULL, "cleaning"),
                     cleaning_of(target)->problem);
        return;
    }
    if (lacks_command(target, work->round->sync->settings)) {
        finding_judge(report_add(work->report, NULL, host, NULL, "cleaning"), VERDICT_DRIFT,
                      NOT_SET_UP);
    } else {
        note_unseen_uses(work);
    }
    FOR_EACH (struct uncleaned, record, cleaning_of(target)->devices) {
        tend_device(work, record);
    }
}

void
cleaning_tend(struct round *round)
{
    g_autoptr(GPtrArray) works = g_ptr_array_new_with_free_func(g_free);

    FOR_EACH (struct target, target, round->run.targets) {
        const struct round_host *member = (const struct round_host *)target;

        if (target->link && target_is_enforcing(target) && target->trigger.event != EVENT_START &&
            is_concerned(target, round->sync->settings)) {
            struct tending work = {round, member, report_new()};

            g_ptr_array_add(works, g_memdup2(&work, sizeof work));
        }
    }
    parallel_each(works, round->access >= ACCESS_WRITE ? PARALLEL_CONNECTIONS : 1, tend_host, NULL);
    FOR_EACH (struct tending, work, works) {
        if (work->member->request) {
            g_ptr_array_unref(work->report);
        } else {
            g_ptr_array_extend_and_steal(round->report, work->report);
        }
    }
}
