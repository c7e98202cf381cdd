#include "jobs/refused.h"

#include "audit/format.h"
#include "model/host_mode.h"
#include "one/objects.h"
#include "one/pinnings.h"
#include "one/refusals.h"
#include "util/each.h"

struct held_devices {
    int gpus;
    int ports;
};

static struct held_devices
count_held(const struct host *host, int vm_id)
{
    struct held_devices held = {0};

    FOR_EACH_VALUE (struct host_device, device, host->devices) {
        if (device->vm_id == vm_id) {
            held.gpus += pci_is_gpu(device->id);
            held.ports +=
                !pci_is_gpu(device->id) && wiring_find(host->wires, device->address) != NULL;
        }
    }
    return held;
}

static json_t *
describe_unrecorded(const struct host *host, int vm_id, const char *detail)
{
    return json_pack("{s:i, s:o, s:i, s:i, s:n, s:n, s:n, s:i, s:b, s:o}", "vm", vm_id, "host",
                     json_text(host->name), "host_id", host->id, "gpus",
                     count_held(host, vm_id).gpus, "kind", "cause", "since", "retries", 0,
                     "awaits_retry", false, "detail", json_text(detail));
}

static json_t *
describe(const struct settings *settings, const struct host *host, const struct refusal *refusal)
{
    const struct cause_words *words = cause_words(refusal->cause);
    g_autofree char *detail = refusal_describe(refusal);
    json_t *row = describe_unrecorded(host, refusal->vm_id, detail);

    json_object_update_new(row, json_pack("{s:s, s:s, s:o, s:i, s:b}", "kind", words->kind, "cause",
                                          words->name, "since",
                                          audit_time_to_json(refusal->ended * G_USEC_PER_SEC),
                                          "retries", refusal->retries, "awaits_retry",
                                          refusal_awaits_retry(refusal, settings->boot_retries)));
    return row;
}

/* NULL if the document no longer holds. */
static json_t *
describe_recorded(const struct settings *settings, struct one *one, const struct host *host,
                  const struct refusal *refusal)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(vm_t) vm = one_read_vm(one, refusal->vm_id, &error);

    if (!vm) {
        return describe_unrecorded(host, refusal->vm_id, error->message);
    }
    return refusal_stands(refusal, vm) ? describe(settings, host, refusal) : NULL;
}

static bool
has_failed_with_devices(const struct host *host, const struct vm *vm)
{
    if (!vm || !refusal_is_failure_state(vm) || !host_enforces(host)) {
        return false;
    }

    struct held_devices held = count_held(host, vm->id);

    return held.gpus || held.ports;
}

json_t *
refused_list(const struct settings *settings, struct one *one, const GPtrArray *hosts,
             const GPtrArray *vms, GError **error)
{
    g_autoptr(GPtrArray) refusals = one_read_refusals(one, error);
    g_autoptr(GPtrArray) pinnings = refusals ? one_read_pinnings(one, error) : NULL;

    if (!pinnings) {
        return NULL;
    }

    g_autoptr(GHashTable) by_id = g_hash_table_new(NULL, NULL);
    json_t *rows = json_array();

    FOR_EACH (struct vm, vm, vms) {
        g_hash_table_insert(by_id, GINT_TO_POINTER(vm->id), vm);
    }
    FOR_EACH (struct host, host, hosts) {
        FOR_EACH_VALUE (int, vm_id, host->vm_ids) {
            const struct refusal *refusal = refusals_find(refusals, *vm_id);
            const struct vm *vm = g_hash_table_lookup(by_id, GINT_TO_POINTER(*vm_id));
            json_t *row = NULL;

            if (refusal && refusal->host_id == host->id) {
                row = describe_recorded(settings, one, host, refusal);
            }
            if (!row && has_failed_with_devices(host, vm) && !pinnings_find(pinnings, *vm_id)) {
                row = describe_unrecorded(host, *vm_id,
                                          "its boot failed, and no refusal is on record");
            }
            if (row) {
                json_array_append_new(rows, row);
            }
        }
    }
    return rows;
}
