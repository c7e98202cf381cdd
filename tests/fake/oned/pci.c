/* oned's accounting of PCI devices, with its mistakes. */
#include "fake/oned/internal.h"

static const char *const ids[] = {"VENDOR", "DEVICE", "CLASS", NULL};
static const char *const copied[] = {"VENDOR",        "DEVICE",    "CLASS", "ADDRESS",
                                     "DOMAIN",        "BUS",       "SLOT",  "FUNCTION",
                                     "SHORT_ADDRESS", "NUMA_NODE", NULL};

GPtrArray *
fake_pci_requests(const struct fake_vm *vm)
{
    GPtrArray *requests = g_ptr_array_new();

    FAKE_FOR_EACH_VECTOR (request, vm->base.template, "PCI") {
        g_ptr_array_add(requests, request);
    }
    return requests;
}

bool
fake_pci_has_ids(const fake_template_t *request)
{
    return fake_get(request, "VENDOR") || fake_get(request, "DEVICE") || fake_get(request, "CLASS");
}

/* Once the ids are in the entry they win, which is how a pin gets lost. */
static bool
fits(const fake_template_t *request, const fake_template_t *device)
{
    if (!fake_pci_has_ids(request)) {
        pci_address_t wanted = 0;
        pci_address_t own = 0;

        return pci_parse(fake_get(request, "SHORT_ADDRESS"), &wanted) &&
               pci_parse(fake_get(device, "SHORT_ADDRESS"), &own) && wanted == own;
    }
    for (const char *const *id = ids; *id; id++) {
        if (fake_get(request, *id) && !fake_has(device, *id, fake_get(request, *id))) {
            return false;
        }
    }
    return true;
}

/* By address, whatever the order of the list. */
static fake_template_t *
first_free(const struct fake_host *host, const fake_template_t *request, GPtrArray *chosen)
{
    fake_template_t *first = NULL;

    FOR_EACH (struct fake_attribute, device, host->pci) {
        if (fake_has(device->members, "VMID", "-1") && fits(request, device->members) &&
            !g_ptr_array_find(chosen, device->members, NULL) &&
            (!first ||
             strcmp(fake_get(device->members, "ADDRESS"), fake_get(first, "ADDRESS")) < 0)) {
            first = device->members;
        }
    }
    return first;
}

/* Gives each request the first free device that fits, pinned ones first, or changes nothing. */
bool
fake_pci_book(struct fake_call *call, struct fake_host *host, int vm_id, const GPtrArray *requests)
{
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();

    g_ptr_array_set_size(chosen, (int)requests->len);
    for (int by_ids = 0; by_ids <= 1; by_ids++) {
        for (guint i = 0; i < requests->len; i++) {
            if (fake_pci_has_ids(requests->pdata[i]) != by_ids) {
                continue;
            }
            chosen->pdata[i] = first_free(host, requests->pdata[i], chosen);
            if (!chosen->pdata[i]) {
                return fake_refuse(call, ONE_INTERNAL_ERROR, "Unavailable PCI device.");
            }
        }
    }
    for (guint i = 0; i < requests->len; i++) {
        fake_template_t *request = requests->pdata[i];

        if (fake_get(request, "ADDRESS")) {
            fake_set(request, "PREV_ADDRESS", fake_get(request, "ADDRESS"));
        }
        for (const char *const *name = copied; *name; name++) {
            fake_set(request, *name, fake_get(chosen->pdata[i], *name));
        }
        fake_set_int(chosen->pdata[i], "VMID", vm_id);
    }
    return true;
}

static bool
release_at(struct fake_host *host, int vm_id, fake_template_t *request, const char *name)
{
    FOR_EACH (struct fake_attribute, device, host->pci) {
        if (fake_get_int(device->members, "VMID", -1) == vm_id &&
            fake_has(device->members, "ADDRESS", fake_get(request, name))) {
            fake_set(device->members, "VMID", "-1");
            fake_set(request, name, NULL);
            return true;
        }
    }
    return false;
}

/* PREV_ADDRESS is tried first, long after the migration that it was meant for. */
void
fake_pci_release(struct fake_host *host, int vm_id, const GPtrArray *requests)
{
    FOR_EACH (fake_template_t, request, requests) {
        if (!release_at(host, vm_id, request, "PREV_ADDRESS")) {
            release_at(host, vm_id, request, "ADDRESS");
        }
    }
}
