#include "host_view.h"

#include "last_round.h"
#include "model/rails.h"
#include "planes/planes.h"
#include "util/each.h"
#include "util/text.h"

static json_t *
describe_device(const struct cloud_state *state, const struct host *host, pci_address_t address)
{
    const struct host_device *device = host_find_device(host, address);
    int vm_id = device ? device->vm_id : -1;

    return json_pack("{s:s, s:o, s:o, s:o, s:o}", "address", pci_format(address).text, "vm",
                     json_id(vm_id), "owner", json_text(cloud_state_vm_owner(state, vm_id)),
                     "tenant", json_text(cloud_state_device_tenant(state, host, address)),
                     "assigned_to", json_text(cloud_state_assignee(state, host, address)));
}

static json_t *
describe_port(const struct cloud_state *state, const struct host *host, const struct wire *wire,
              int rail)
{
    const struct port_role *role = wire_role(wire);
    const json_t *finding = cloud_state_finding(state, host, wire);
    const char *detail = json_text_at(finding, "detail");
    json_t *port = describe_device(state, host, wire->address);

    json_object_update_new(
        port, json_pack("{s:s, s:s, s:i, s:o, s:o, s:s?, s:s?, s:s?, s:o}", "role", role->name,
                        "plane", role->network->name, "rail", rail, "port", json_text(wire->key),
                        "peer", json_text(wire_value(wire, "PEER")), "link",
                        cloud_state_link(state, host, wire), "verdict",
                        json_text_at(finding, "verdict"), "found", json_text_at(finding, "found"),
                        "detail", json_text(wire->problem ? wire->problem : detail)));
    json_object_set_new(port, "fabric", json_text(wire_fabric(state->settings, host, wire)));
    if (wire_count_rail_planes(host->wires, wire) > 1) {
        json_object_set_new(port, "rail", json_integer(wire_rail(host->wires, wire) + 1));
        json_object_set_new(port, "rail_plane", json_integer(wire_rail_plane(host->wires, wire)));
    }
    return port;
}

/* The rails of each role are numbered from 1. */
static json_t *
describe_ports(const struct cloud_state *state, const struct host *host)
{
    const struct port_role *role = NULL;
    json_t *ports = json_array();
    int rail = 0;

    FOR_EACH (struct wire, wire, host->wires) {
        if (wire_role(wire) != role) {
            role = wire_role(wire);
            rail = 0;
        }
        rail += wire_rail_plane(host->wires, wire) == 0;
        json_array_append_new(ports, describe_port(state, host, wire, rail));
    }
    return ports;
}

static int
module_of(const struct host *host, pci_address_t address)
{
    const struct wire *wire = wiring_find(host->wires, address);
    int module = -1;

    if (wire && text_to_int(wire_value(wire, "MODULE"), 0, G_MAXINT, &module)) {
        return module;
    }
    FOR_EACH (struct reported_partition, partition, host->reported.partitions) {
        if (partition->gpus->len == 1 && pci_set_has(partition->gpus, address)) {
            return partition->first_module;
        }
    }
    return -1;
}

static json_t *
describe_gpus(const struct cloud_state *state, const struct host *host)
{
    json_t *gpus = json_array();

    FOR_EACH_VALUE (struct host_device, device, host->devices) {
        if (pci_is_gpu(device->id)) {
            json_t *gpu = describe_device(state, host, device->address);

            json_object_set_new(gpu, "module", json_id(module_of(host, device->address)));
            json_array_append_new(gpus, gpu);
        }
    }
    /* A bare-metal server has no PCI list. */
    FOR_EACH (struct wire, wire, host->wires) {
        if (role_is_gpu(wire_role(wire)) && !host_find_device(host, wire->address)) {
            json_t *gpu = describe_device(state, host, wire->address);

            json_object_set_new(gpu, "module", json_null());
            json_array_append_new(gpus, gpu);
        }
    }
    return gpus;
}

static json_t *
describe_partitions(const struct host *host)
{
    json_t *partitions = json_array();

    FOR_EACH (struct reported_partition, partition, host->reported.partitions) {
        if (!partition->active) {
            continue;
        }

        json_t *gpus = json_array();

        FOR_EACH_VALUE (pci_address_t, address, partition->gpus) {
            json_array_append_new(gpus, json_string(pci_format(*address).text));
        }
        json_array_append_new(partitions, json_pack("{s:i, s:b, s:o}", "id", partition->id,
                                                    "by_hand", partition->by_hand, "gpus", gpus));
    }
    return partitions;
}

static json_t *
describe_fabric_manager(const struct host *host)
{
    if (host->stale) {
        return json_null();
    }
    if (host_is_dead(host)) {
        return json_string("dead");
    }
    if (!host->reported.nvswitch_state) {
        return json_null();
    }

    g_autofree char *state = g_ascii_strdown(host->reported.nvswitch_state, -1);

    return json_text(state);
}

json_t *
host_view(const struct cloud_state *state, const struct host *host)
{
    static const char *const statuses[] = {
        [STATUS_OK] = "ok", [STATUS_FAILED] = "fault", [STATUS_UNKNOWN] = "unknown"};
    const char *status = "offline";
    const char *detail = NULL;
    g_autoptr(GError) unseen = NULL;
    const json_t *watched = last_round_device(state->round, "host", host->name);

    if (!host->offline || host->bare_metal) {
        status = statuses[host_judge(host, &detail)];
    }
    if (g_str_equal(status, "ok") && !planes_check_gpus_known(state->settings, host, &unseen)) {
        status = "unknown";
        detail = unseen->message;
    }
    if (g_str_equal(status, "ok") && json_text_at(watched, "detail")) {
        status = "unknown";
        detail = json_text_at(watched, "detail");
    }
    return json_pack(
        "{s:i, s:o, s:o, s:b, s:o, s:s, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "id", host->id, "name",
        json_text(host->name), "cluster", json_text(host->cluster), "bare_metal", host->bare_metal,
        "mode", json_text(host->reported.mode), "status", status, "detail",
        json_text(host->bare_metal && !unseen ? NULL : detail), "fabric_manager",
        describe_fabric_manager(host), "fabric", json_text(planes_fabric_of(state->settings, host)),
        "gpus", describe_gpus(state, host), "partitions", describe_partitions(host), "ports",
        describe_ports(state, host), "age", last_round_age(watched));
}
