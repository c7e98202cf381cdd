#include "model/host.h"

#include "util/each.h"

struct host *
host_new(int id, const char *name)
{
    struct host *host = g_new0(struct host, 1);

    host->id = id;
    host->name = g_strdup(name);
    host->devices = g_array_new(FALSE, FALSE, sizeof(struct host_device));
    host->vm_ids = g_array_new(FALSE, FALSE, sizeof(int));
    host->wires = g_ptr_array_new_with_free_func(wire_free);
    host->bad_rows = g_ptr_array_new_with_free_func(g_free);
    return host;
}

void
host_free(void *pointer)
{
    struct host *host = pointer;

    if (host) {
        g_free(host->name);
        g_free(host->reported_mode);
        g_array_unref(host->devices);
        g_array_unref(host->vm_ids);
        g_ptr_array_unref(host->wires);
        g_ptr_array_unref(host->bad_rows);
        g_free(host);
    }
}

const struct host_device *
host_find_device(const struct host *host, pci_address_t address)
{
    FOR_EACH_VALUE (struct host_device, device, host->devices) {
        if (device->address == address) {
            return device;
        }
    }
    return NULL;
}
