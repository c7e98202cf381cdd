#include "ones_view.h"

#include "model/plane.h"
#include "overview.h"
#include "planes/registry.h"
#include "util/text.h"

/* Releases of its SDK differ in how they spell two of these. */
static void
add_fabric(json_t *rows, const char *name, const char *description, bool north_south)
{
    json_array_append_new(rows,
                          json_pack("{s:i, s:o, s:o, s:s, s:b, s:b, s:b, s:b}", "id",
                                    (int)json_array_size(rows) + 1, "fabricName", json_text(name),
                                    "name", json_text(name), "description", description,
                                    "ewTenantAware", true, "nsTenantAware", north_south,
                                    "e-wTenantAware", true, "n-sTenantAware", north_south));
}

json_t *
ones_list_fabrics(const struct settings *settings)
{
    json_t *rows = json_array();

    FOR_EACH_PLANE (plane) {
        const struct fabric_registry *registry = plane->registry;

        if (!registry || !registry->is_known_to_ones) {
            continue;
        }

        g_autoptr(json_t) fabrics = registry->list(NULL);

        for (size_t i = 0; i < json_array_size(fabrics); i++) {
            add_fabric(rows, json_text_at(json_array_get(fabrics, i), "name"), registry->title,
                       *settings_text(settings, "vlan_pool"));
        }
    }
    add_fabric(rows, settings->ethernet_fabric, "Spectrum-X Ethernet",
               *settings_text(settings, "vlan_pool"));
    return rows;
}

const char *
ones_fabric_name(const struct call *call)
{
    return json_text_at(call->values, "fabric");
}

bool
ones_is_ethernet(const struct call *call)
{
    return g_str_equal(ones_fabric_name(call), call->server->settings->ethernet_fabric);
}

json_t *
ones_overview(const struct call *call, GError **error)
{
    g_autoptr(json_t) known = ones_list_fabrics(call->server->settings);

    if (!find_by(known, "name", ones_fabric_name(call))) {
        error_set(error, ERROR_NOT_FOUND, "there is no fabric '%s'; GET /fabrics lists them",
                  ones_fabric_name(call));
        return NULL;
    }
    return overview_get(call->server, error);
}

json_t *
ones_rails(const struct call *call, const json_t *host)
{
    const char *plane = ones_is_ethernet(call) ? ONES_EAST_WEST : ONES_INFINIBAND;
    json_t *rails = json_array();
    size_t index = 0;
    json_t *port = NULL;

    json_array_foreach (json_at(host, "ports"), index, port) {
        if (g_strcmp0(json_text_at(port, "plane"), plane) == 0 &&
            json_int_at(port, "rail_plane", 0) == 0 &&
            (ones_is_ethernet(call) ||
             g_strcmp0(json_text_at(port, "fabric"), ones_fabric_name(call)) == 0)) {
            json_array_append(rails, port);
        }
    }
    return rails;
}

/* Of one plane, or with NULL of any. */
static int
count_assigned(const json_t *devices, const char *plane, const char *tenant)
{
    int count = 0;

    for (size_t i = 0; i < json_array_size(devices); i++) {
        const json_t *device = json_array_get(devices, i);

        count += g_strcmp0(json_text_at(device, "assigned_to"), tenant) == 0 &&
                 (!plane || g_strcmp0(json_text_at(device, "plane"), plane) == 0);
    }
    return count;
}

json_t *
ones_describe_tenant(const json_t *tenant, const char *fabric, const json_t *overview)
{
    const char *name = json_text_at(tenant, "name");
    const char *description = json_text_at(tenant, "description");
    g_autoptr(GString) servers = g_string_new(NULL);
    int gpus = 0;
    int ib_ports = 0;
    int ib_servers = 0;
    size_t index = 0;
    json_t *host = NULL;

    json_array_foreach (json_at(overview, "hosts"), index, host) {
        const json_t *ports = json_at(host, "ports");
        int own = count_assigned(json_at(host, "gpus"), NULL, name);
        int infiniband = count_assigned(ports, ONES_INFINIBAND, name);
        int east_west = count_assigned(ports, ONES_EAST_WEST, name);

        gpus += MAX(own, MAX(infiniband, east_west));
        ib_ports += infiniband;
        ib_servers += infiniband > 0;
        if (own || count_assigned(ports, NULL, name)) {
            text_append_item(servers, ",", json_text_at(host, "name"));
        }
    }
    return json_pack(
        "{s:O, s:s, s:s, s:s, s:i, s:i, s:s, s:O, s:O, s:O, s:O, s:O, s:i, s:i, s:s, s:[], s:[]}",
        "id", json_at(tenant, "id"), "name", name, "description", description ? description : "",
        "fabricName", fabric, "maxGpusAllowed", json_int_at(tenant, "max_gpus", -1),
        "gpusAllocated", gpus, "allotedGpus", servers->str, "vniId", json_at(tenant, "vni"),
        "vlanId", json_at(tenant, "vlan"), "vlanVniId", json_at(tenant, "l2vni"), "nsVniId",
        json_at(tenant, "l2vni"), "pkeyValue", json_at(tenant, "pkey"), "ufmAllocatedPorts",
        ib_ports, "ufmAllocatedServers", ib_servers, "config_status",
        json_is_true(json_at(tenant, "degraded")) ? "1" : "2", "networks", "tags");
}
