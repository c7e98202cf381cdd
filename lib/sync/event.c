/* Sync for one VM, on behalf of a hook. */
#include "audit/audit.h"
#include "one/objects.h"
#include "one/raft.h"
#include "sync/hooks.h"
#include "sync/leader.h"
#include "sync/queue.h"
#include "util/backoff.h"
#include "util/each.h"

static bool
is_meant(const struct vm_event *event, int id, const char *name)
{
    if (event->host_id >= 0) {
        return id == event->host_id;
    }
    return g_strcmp0(name, event->host_name) == 0;
}

/* The VM's history saves reading the whole host pool. */
static struct host *
find_host(const struct sync *sync, const struct vm_event *event, const struct vm *vm,
          deadline_t deadline, GError **error)
{
    for (guint i = vm ? vm->history->len : 0; i > 0; i--) {
        const struct vm_stay *stay = vm->history->pdata[i - 1];

        if (is_meant(event, stay->host_id, stay->host_name)) {
            return host_new(stay->host_id, stay->host_name);
        }
    }

    struct one one = one_until(sync->one, deadline);
    g_autoptr(GPtrArray) hosts = one_read_hosts(&one, error);

    if (!hosts) {
        return NULL;
    }
    FOR_EACH (struct host, host, hosts) {
        if (is_meant(event, host->id, host->name)) {
            return host_new(host->id, host->name);
        }
    }
    error_set(error, ERROR_UNKNOWN, "oned does not know this host");
    return NULL;
}

static bool
plugs_virtual_nic(const struct vm *vm)
{
    FOR_EACH_VALUE (struct vm_device, device, vm->devices) {
        if (device->hot_plug) {
            return false;
        }
    }
    return vm_phase(vm) == PHASE_HOT_PLUG;
}

/* Only a front-end sees other hosts' hooks. */
static enum exit_status
run_event(const struct sync *sync, struct host *host, const struct vm *vm, struct trigger trigger,
          deadline_t deadline, GPtrArray *report)
{
    struct hook_request request = {
        .host = host,
        .trigger = trigger,
        .actor = sync->actor,
        .caller = sync->caller,
        .report = report_new(),
        .status = STATUS_UNKNOWN,
        .must_go_alone = true,
    };

    backoff_wait(host->id, vm_owner_on_host(vm, host->id),
                 deadline_in(deadline_seconds_left(deadline) / 4));
    if (vm && !sync->host_program && !plugs_virtual_nic(vm)) {
        queue_run(sync, vm, &request, deadline);
    }
    if (request.must_go_alone && !hook_request_is_abandoned(&request)) {
        hooks_serve(sync, &(GPtrArray){(void *[]){&request}, 1}, false, deadline);
    }
    g_clear_error(&request.unreachable);
    g_ptr_array_extend_and_steal(report, request.report);
    return request.status;
}

/* A virtual NIC changes no device, but a new one could be of another tenant than the devices. */
static bool
concerns_us(const struct vm *vm, enum event event)
{
    return vm->has_pci && (!plugs_virtual_nic(vm) || event == EVENT_START);
}

/* Each zone numbers its own VMs, so another zone's oned may describe a VM of the same id. */
static bool
is_same_vm(const struct vm_copy *copy, const struct vm *vm)
{
    if (!copy->devices) {
        return true;
    }
    if ((copy->created >= 0 && copy->created != vm->created) ||
        (copy->owner >= 0 && copy->owner != vm->uid) || (!copy->partial && !vm->has_pci)) {
        return false;
    }
    FOR_EACH_VALUE (pci_address_t, address, copy->devices) {
        if (!vm_find_device(vm, *address)) {
            return false;
        }
    }
    FOR_EACH_VALUE (struct vm_device, device, vm->devices) {
        if (!copy->partial && !pci_set_has(copy->devices, device->address)) {
            return false;
        }
    }
    return true;
}

/* In the name of the host whose key was used, whatever host the request names. */
static void
audit_refusal(const struct sync *sync, const struct vm_event *event, const char *result,
              const char *detail)
{
    struct finding record = {.host_id = event->host_id,
                             .host = (char *)event->host_name,
                             .vm_id = event->trigger.vm_id,
                             .detail = (char *)detail};

    /* The hook has done the work itself by now, and may have got a yes. */
    if (sync->caller && unix_socket_peer_has_left(sync->caller)) {
        return;
    }
    if (event->only_host_id >= 0) {
        record.host_id = event->only_host_id;
        record.host = NULL;
    }
    audit_record(sync->settings, sync->actor, "refusal", result, &record);
}

/* Another front-end may yet answer a follower's caller, so that is no refusal. */
static enum exit_status
could_not_ask(const struct sync *sync, const struct vm_event *event, const GError *error,
              GPtrArray *report)
{
    finding_fail(report_add(report, NULL, NULL, NULL, NULL), error->message);
    if (error_is(error, ERROR_NOT_LEADER)) {
        return STATUS_NOT_LEADER;
    }
    if (event->trigger.event == EVENT_START) {
        audit_refusal(sync, event, "unknown", error->message);
    }
    return STATUS_UNKNOWN;
}

static enum exit_status
refuse(const struct sync *sync, const struct vm_event *event, const char *reason, GPtrArray *report)
{
    finding_judge(report_add(report, NULL, NULL, NULL, NULL), VERDICT_REFUSED, "%s", reason);
    audit_refusal(sync, event, "refused", reason);
    return STATUS_FAILED;
}

enum exit_status
sync_vm(const struct sync *sync, const struct vm_event *event, GPtrArray *report)
{
    deadline_t deadline = deadline_in(sync->settings->sync_timeout);
    /* A VM that is none of our business must not wait long to be told so. */
    deadline_t soon = deadline_within(deadline, sync->settings->connect_timeout);
    struct one one = one_until(sync->one, soon);
    g_autoptr(GError) error = NULL;
    int term = TERM_SOLO;

    if (!leader_check(sync, soon, &term, &error)) {
        return could_not_ask(sync, event, error, report);
    }

    g_autoptr(vm_t) vm = one_read_vm(&one, event->trigger.vm_id, &error);

    if (vm && !is_same_vm(&event->copy, vm)) {
        return refuse(
            sync, event,
            "oned and the host disagree about this VM; start it again, or have an operator check that onefabric asks the oned of this zone",
            report);
    }
    if (vm && !concerns_us(vm, event->trigger.event)) {
        return STATUS_OK;
    }
    /* What a VM leaves behind is found on the host, whatever became of the VM. */
    if (event->trigger.event == EVENT_STOP && !error_is(error, ERROR_RETRY)) {
        g_clear_error(&error);
    }
    if (error) {
        return could_not_ask(sync, event, error, report);
    }

    g_autoptr(host_t) host = find_host(sync, event, vm, deadline, &error);

    if (!host) {
        g_assert(error);
        return could_not_ask(sync, event, error, report);
    }
    if (event->only_host_id >= 0 && host->id != event->only_host_id) {
        g_autofree char *reason = g_strdup_printf(
            "the key of host %d cannot ask for another host; check its line in authorized_keys on the front-end",
            event->only_host_id);

        return refuse(sync, event, reason, report);
    }
    return run_event(sync, host, vm, event->trigger, deadline, report);
}

enum exit_status
sync_after_change(const struct sync *sync, const struct vm *vm, GPtrArray *report)
{
    enum exit_status status = STATUS_OK;
    int last_id = -1;

    /* Its present host, and the one that it may just have left without a hook. */
    for (guint i = vm->history->len; i > 0 && i + 2 > vm->history->len; i--) {
        const struct vm_stay *stay = vm->history->pdata[i - 1];

        if (stay->host_id != last_id) {
            g_autoptr(host_t) host = host_new(stay->host_id, stay->host_name);
            struct trigger trigger = {EVENT_CHANGE, vm->id};
            deadline_t deadline = deadline_in(sync->settings->sync_timeout);

            if (run_event(sync, host, vm, trigger, deadline, report) != STATUS_OK) {
                status = STATUS_FAILED;
            }
            last_id = stay->host_id;
        }
    }
    return status;
}
