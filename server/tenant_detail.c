#include "tenant_detail.h"

#include "jobs/tenant_view.h"
#include "util/each.h"

static GPtrArray *
find_holders(const struct cloud_state *state, const struct host *host, const struct tenant *tenant)
{
    GPtrArray *holders = g_ptr_array_new_with_free_func(g_free);

    FOR_EACH_VALUE (struct host_device, device, host->devices) {
        if (device->vm_id >= 0 &&
            g_strcmp0(cloud_state_device_tenant(state, host, device->address), tenant->name) == 0) {
            struct finding holder = {
                .host_id = host->id, .address = device->address, .vm_id = device->vm_id};

            g_ptr_array_add(holders, g_memdup2(&holder, sizeof holder));
        }
    }
    return holders;
}

static const char *
link_of(void *state, const struct host *host, const struct wire *wire)
{
    return cloud_state_link(state, host, wire);
}

/* A verdict's detail can name another tenant, so that is left out. */
static const char *
verdict_of(const struct cloud_state *state, const struct host *host, const char *address)
{
    FOR_EACH (struct wire, wire, host->wires) {
        if (g_str_equal(pci_format(wire->address).text, address)) {
            return json_text_at(cloud_state_finding(state, host, wire), "verdict");
        }
    }
    return NULL;
}

/* The API shows only GPUs and ports. */
static void
add_devices(const struct cloud_state *state, struct host *host, const struct tenant *tenant,
            json_t *devices)
{
    g_autoptr(GPtrArray) hosts = g_ptr_array_new();
    g_autoptr(GPtrArray) holders = find_holders(state, host, tenant);
    size_t index = 0;
    json_t *row = NULL;

    g_ptr_array_add(hosts, host);

    g_autoptr(json_t) rows = tenant_view_devices(&(struct tenant_view){.hosts = hosts,
                                                                       .tenants = state->tenants,
                                                                       .tenant = tenant,
                                                                       .holders = holders,
                                                                       .link = link_of,
                                                                       .data = (void *)state});

    json_array_foreach (rows, index, row) {
        if (!g_str_equal(json_text_at(row, "kind"), "other")) {
            json_object_set_new(row, "verdict",
                                json_text(verdict_of(state, host, json_text_at(row, "device"))));
            json_array_append(devices, row);
        }
    }
}

/* Why the tenant may have devices on this host that are not shown as its own. */
static void
add_unknown(const struct cloud_state *state, const struct host *host, const struct tenant *tenant,
            json_t *unknown)
{
    if (host->unreadable) {
        json_array_append_new(
            unknown, tenant_view_unknown(host->name, NULL, "oned cannot describe this host"));
    }
    FOR_EACH_VALUE (struct host_device, device, host->devices) {
        const struct vm *vm = cloud_state_vm(state, device->vm_id);

        if (!vm || cloud_state_vm_tenant(state, vm->id)) {
            continue;
        }
        if (vm->unreadable || tenant_owns(tenant, vm)) {
            json_array_append_new(
                unknown, tenant_view_unknown(
                             host->name, pci_format(device->address).text,
                             "no verify has told which of its owner's tenants its VM is in"));
        }
    }
}

json_t *
tenant_detail(const struct cloud_state *state, const struct tenant *tenant)
{
    json_t *detail = tenant_to_json(tenant);
    json_t *devices = json_array();
    json_t *unknown = json_array();

    FOR_EACH (struct host, host, state->hosts) {
        add_devices(state, host, tenant, devices);
        add_unknown(state, host, tenant, unknown);
    }
    json_object_set_new(detail, "devices", devices);
    json_object_set_new(detail, "unknown", unknown);
    return detail;
}
