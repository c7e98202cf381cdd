#include "planes/nvswitch/appliance.h"

#include "planes/nvswitch/bridge.h"
#include "util/each.h"

#define OWN_SERVICE_VM                                                                             \
    "run a Service VM of your own as the domain one-fabricmanager, and it is used as it is"

static const char *
explain(struct pci_id id)
{
    if (pci_id_listed(id, "10de:1ac2 10de:1af1")) {
        return "this is an A100 or V100 board, whose links Fabric Manager trains through the GPUs, and the appliance is given none; " OWN_SERVICE_VM;
    }
    if (pci_id_listed(id, "10de:2941 10de:31c2")) {
        return "this is a GB200 or GB300 tray, whose Fabric Manager runs in the rack's switch trays; it needs no Service VM";
    }
    if (pci_is_nvswitch(id)) {
        return "its NVSwitches have an id that is not listed; add it to nvswitch_ids in /etc/onefabricmanager.conf";
    }
    return NULL;
}

static GPtrArray *
find_bridge(const struct inventory *inventory, GError **error)
{
    g_autoptr(GPtrArray) functions = g_ptr_array_new();

    FOR_EACH (struct pci_device, adapter, inventory->adapters) {
        if (pci_set_has(inventory->switches, adapter->address)) {
            g_ptr_array_add(functions, adapter);
        }
    }
    if (!functions->len) {
        error_set(error, ERROR_FAILED,
                  "the bridge of this B200 or B300 board is not known; run '" FIND_BRIDGE_COMMAND
                  "'");
        return NULL;
    }
    return g_steal_pointer(&functions);
}

GPtrArray *
appliance_find_switches(const struct inventory *inventory, const char *ids, GError **error)
{
    if (inventory->has_bridge) {
        return find_bridge(inventory, error);
    }

    g_autoptr(GPtrArray) switches = g_ptr_array_new();
    const char *reason = NULL;

    FOR_EACH (struct pci_device, device, inventory->devices) {
        if (pci_id_listed(device->id, ids)) {
            g_ptr_array_add(switches, device);
        }
        if (!reason) {
            reason = explain(device->id);
        }
    }
    if (!switches->len) {
        error_set(error, ERROR_FAILED, "no NVSwitch %s was found: %s", ids,
                  reason ? reason : "this host has none, and needs no Service VM");
        return NULL;
    }
    return g_steal_pointer(&switches);
}
