#include "placement/exchange.h"

#include "model/facts.h"
#include "one/devices.h"
#include "one/objects.h"
#include "one/vms.h"
#include "remote/remote.h"
#include "util/each.h"

#define POLL_MS 50

bool
exchange_read_vm(struct device_exchange *exchange, GError **error)
{
    struct vm *vm = one_read_vm(exchange->placer->one, exchange->vm->id, error);

    if (!vm) {
        return false;
    }
    vm_free(exchange->vm);
    exchange->vm = vm;
    return true;
}

bool
exchange_find_domain(const struct device_exchange *exchange, bool *found, GError **error)
{
    const GPtrArray *history = exchange->vm->history;
    const struct vm_stay *stay = history->pdata[history->len - 1];
    g_autoptr(remote_t) remote =
        remote_open(stay->host_name, exchange->placer->settings, exchange->deadline, error);

    *found = false;
    if (!remote) {
        return false;
    }

    g_autoptr(json_t) json = remote_call(remote, "inspect", NULL, exchange->deadline, error);

    if (!json) {
        return false;
    }

    g_autoptr(facts_t) facts = facts_from_json(json, error);

    if (!facts) {
        return false;
    }
    if (facts->domains_unknown) {
        return fail(error, ERROR_UNKNOWN, "%s", facts->domains_unknown);
    }
    *found = facts_vm_runs(facts, exchange->vm->id);
    return true;
}

/* oned answers a call before it has acted on it. */
static bool
wait_to_leave(struct device_exchange *exchange, enum lcm_state state, GError **error)
{
    while (exchange_read_vm(exchange, error)) {
        if (exchange->vm->lcm_state != (int)state) {
            return true;
        }
        if (!deadline_pause(exchange->deadline, POLL_MS)) {
            return fail(error, ERROR_UNKNOWN, "it stays in LCM state %d", state);
        }
    }
    return false;
}

static bool
check_at_rest(const struct vm *vm, GError **error)
{
    if (vm->state != STATE_POWEROFF && vm->state != STATE_UNDEPLOYED) {
        return fail(error, ERROR_UNKNOWN, "it went to state %d, LCM state %d meanwhile", vm->state,
                    vm->lcm_state);
    }
    return true;
}

bool
exchange_stop(struct device_exchange *exchange, GError **error)
{
    struct one *one = exchange->placer->one;
    int id = exchange->vm->id;

    if (vm_was_refused(exchange->vm)) {
        /* oned has no way from a failed boot to POWEROFF but through RUNNING. */
        if (!one_vm_recover(one, id, error) ||
            !wait_to_leave(exchange, exchange->vm->lcm_state, error)) {
            return false;
        }
    }
    if (exchange->vm->lcm_state == LCM_RUNNING && !one_vm_action(one, id, "poweroff-hard", error)) {
        return false;
    }
    return wait_to_leave(exchange, LCM_SHUTDOWN_POWEROFF, error) &&
           check_at_rest(exchange->vm, error);
}

/* How many of the leading entries can stay.  None can after a migration. */
static guint
count_right(const GPtrArray *present, const GPtrArray *wanted)
{
    guint count = 0;

    FOR_EACH (struct request, request, present) {
        if (request->previous) {
            return 0;
        }
    }
    while (wanted && count < MIN(present->len, wanted->len) &&
           ((struct request *)present->pdata[count])->address ==
               ((struct request *)wanted->pdata[count])->address) {
        count++;
    }
    return count;
}

/* After a migration the order matters.  Where each would free another's device, any order does. */
static const struct request *
next_to_detach(const GPtrArray *present, guint kept)
{
    for (guint i = present->len; i > kept; i--) {
        if (!request_frees_another(present->pdata[i - 1], present)) {
            return present->pdata[i - 1];
        }
    }
    return present->len > kept ? present->pdata[present->len - 1] : NULL;
}

static bool
await_rest(struct device_exchange *exchange, GError **error)
{
    return wait_to_leave(exchange, LCM_HOTPLUG_NIC_POWEROFF, error) &&
           check_at_rest(exchange->vm, error);
}

bool
exchange_strip(struct device_exchange *exchange, const GPtrArray *wanted, GError **error)
{
    guint kept = count_right(exchange->vm->requests, wanted);

    for (guint left = exchange->vm->requests->len; left > kept; left--) {
        const struct request *request = next_to_detach(exchange->vm->requests, kept);

        if (!request) {
            break;
        }
        if (!one_detach_device(exchange->placer->one, exchange->vm->id, request, error) ||
            !await_rest(exchange, error)) {
            return false;
        }
    }
    if (exchange->vm->requests->len != kept) {
        return fail(error, ERROR_FAILED, "a device stayed attached");
    }
    return true;
}

bool
exchange_fill(struct device_exchange *exchange, const GPtrArray *wanted, const struct host *host,
              GError **error)
{
    for (guint i = exchange->vm->requests->len; i < wanted->len; i++) {
        const struct request *request = wanted->pdata[i];
        const struct host_device *device = host ? host_find_device(host, request->address) : NULL;

        if (host && !device) {
            return fail(error, ERROR_FAILED, "the host no longer lists %s",
                        pci_format(request->address).text);
        }
        if (!one_attach_device(exchange->placer->one, exchange->vm->id, request,
                               device ? device->short_address : NULL, error) ||
            !await_rest(exchange, error)) {
            return false;
        }
    }
    if (exchange->vm->requests->len != wanted->len) {
        return fail(error, ERROR_FAILED, "a device did not stay attached");
    }
    return true;
}
