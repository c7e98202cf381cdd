#include "model/uncleaned.h"

#include "util/each.h"

#define FUNCTION_BITS 7

static const char *const state_names[] = {"used", "begun", "failed", "unreadable"};

pci_address_t
uncleaned_device_of(pci_address_t function)
{
    return function & ~(pci_address_t)FUNCTION_BITS;
}

char *
uncleaned_owner(const struct tenant *tenant, const struct vm *vm)
{
    if (tenant) {
        return g_strdup_printf("tenant %s (id %d)", tenant->name, tenant->id);
    }
    return g_strdup_printf("user %d", vm->uid);
}

struct uncleaned *
uncleaned_from_json(pci_address_t device, const json_t *json)
{
    struct uncleaned *record = g_new(struct uncleaned, 1);
    const char *owner = json_text_at(json, "owner");

    *record = (struct uncleaned){.device = device,
                                 .state = CLEANING_UNREADABLE,
                                 .is_running = json_is_true(json_at(json, "running")),
                                 .runs = json_int_at(json, "runs", 0),
                                 .failure = g_strdup(json_text_at(json, "failure"))};
    for (enum cleaning_state state = 0; owner && state < CLEANING_UNREADABLE; state++) {
        if (g_strcmp0(json_text_at(json, "state"), state_names[state]) == 0) {
            record->state = state;
        }
    }
    record->owner = g_strdup(record->state == CLEANING_UNREADABLE ? OWNER_UNKNOWN : owner);
    return record;
}

json_t *
uncleaned_to_json(const struct uncleaned *record)
{
    return json_pack("{s:o, s:s, s:b, s:i, s:o}", "owner", json_text(record->owner), "state",
                     state_names[record->state], "running", record->is_running, "runs",
                     record->runs, "failure", json_text(record->failure));
}

void
uncleaned_free(void *pointer)
{
    struct uncleaned *record = pointer;

    if (record) {
        g_free(record->owner);
        g_free(record->failure);
        g_free(record);
    }
}

const struct uncleaned *
uncleaned_find(const GPtrArray *records, pci_address_t function)
{
    FOR_EACH (struct uncleaned, record, records) {
        if (record->device == uncleaned_device_of(function)) {
            return record;
        }
    }
    return NULL;
}

bool
uncleaned_bars(const struct uncleaned *record, const struct tenant *tenant, const struct vm *vm)
{
    if (!record) {
        return false;
    }

    g_autofree char *owner = uncleaned_owner(tenant, vm);

    return record->is_running || !g_str_equal(record->owner, owner);
}

bool
uncleaned_is_in_use(const struct uncleaned *record, const struct host *host)
{
    FOR_EACH_VALUE (struct host_device, listed, host->devices) {
        if (listed->vm_id >= 0 && pci_same_slot(listed->address, record->device)) {
            return record->state == CLEANING_NOT_RUN;
        }
    }
    return false;
}

const char *
uncleaned_why_barred(const struct uncleaned *record)
{
    if (record->state == CLEANING_FAILED) {
        return "a device is held back, since it could not be cleaned; ask an operator";
    }
    return record->is_running ? "a device is being cleaned after its last use"
                              : "a device is yet to be cleaned after its last use";
}

const char *
uncleaned_state_name(const struct uncleaned *record)
{
    if (record->state == CLEANING_FAILED) {
        return "failed";
    }
    return record->is_running ? "running" : "waiting";
}

char *
uncleaned_describe(const struct uncleaned *record)
{
    const char *news = "clean_command is yet to run";

    if (record->state == CLEANING_FAILED) {
        return g_strdup_printf("last used by %s; clean_command %s%s", record->owner,
                               record->failure ? record->failure : "failed",
                               record->is_running ? "; a part of it still runs" : "");
    }
    if (record->is_running) {
        news = "clean_command is running";
    } else if (record->state == CLEANING_BEGUN) {
        news = "clean_command was cut short, and is to run again";
    } else if (record->state == CLEANING_UNREADABLE) {
        news = "its record is unreadable, so clean_command is to run";
    }
    return g_strdup_printf("last used by %s; %s", record->owner, news);
}

struct cleaning *
cleaning_from_json(const json_t *json)
{
    struct cleaning *cleaning = g_new(struct cleaning, 1);
    const char *key = NULL;
    json_t *record = NULL;

    *cleaning =
        (struct cleaning){.is_on = json_is_object(json) && !json_is_true(json_at(json, "off")),
                          .has_gpus = json_is_true(json_at(json, "gpus")),
                          .problem = g_strdup(json_text_at(json, "problem")),
                          .devices = g_ptr_array_new_with_free_func(uncleaned_free)};
    json_object_foreach (json_at(json, "devices"), key, record) {
        pci_address_t device = 0;

        if (pci_parse(key, &device)) {
            g_ptr_array_add(cleaning->devices, uncleaned_from_json(device, record));
        }
    }
    return cleaning;
}

json_t *
cleaning_to_json(const struct cleaning *cleaning)
{
    if (!cleaning->is_on && !cleaning->devices->len && !cleaning->problem) {
        return NULL;
    }

    json_t *devices = json_object();

    FOR_EACH (struct uncleaned, record, cleaning->devices) {
        json_object_set_new(devices, pci_format(record->device).text, uncleaned_to_json(record));
    }
    return json_pack("{s:b, s:b, s:o, s:o}", "off", !cleaning->is_on, "gpus", cleaning->has_gpus,
                     "problem", json_text(cleaning->problem), "devices", devices);
}

void
cleaning_free(struct cleaning *cleaning)
{
    if (cleaning) {
        g_free(cleaning->problem);
        g_ptr_array_unref(cleaning->devices);
        g_free(cleaning);
    }
}
