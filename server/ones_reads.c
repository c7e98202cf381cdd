#include "access.h"
#include "fabrics.h"
#include "ones.h"
#include "picture.h"
#include "util/each.h"
#include "util/text.h"

/* Takes 'session'. */
static json_t *
wrap_session(json_t *session, const char *message)
{
    g_autoptr(json_t) taken = session;

    return session ? json_pack("{s:{s:s, s:s*, s:b}}", "data", "message", message, "token",
                               json_text_at(session, "token"), "isPwdResetNeeded", false)
                   : NULL;
}

json_t *
ones_login(struct call *call, GError **error)
{
    return wrap_session(access_sign_in(call, error), "Login successful");
}

json_t *
ones_refresh(struct call *call, GError **error)
{
    return wrap_session(access_renew(call, error), "Token refreshed");
}

json_t *
ones_logout(struct call *call, GError **error)
{
    return wrap_session(access_sign_out(call, error), "Logout successful");
}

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
ones_fabrics(struct call *call, GError **error G_GNUC_UNUSED)
{
    const struct settings *settings = call->server->settings;
    g_autoptr(GPtrArray) fabrics = fabrics_load();
    json_t *rows = json_array();

    FOR_EACH (struct fabric, fabric, fabrics) {
        add_fabric(rows, fabric->name, "InfiniBand", *settings->vlan_pool);
    }
    add_fabric(rows, settings->ethernet_fabric, "Spectrum-X Ethernet", *settings->vlan_pool);
    return json_pack("{s:o}", "fabrics", rows);
}

static const char *
fabric_of(const struct call *call)
{
    return json_text_at(call->values, "fabric");
}

static bool
is_ethernet(const struct call *call)
{
    return g_str_equal(fabric_of(call), call->server->settings->ethernet_fabric);
}

json_t *
ones_open(const struct call *call, GError **error)
{
    g_autoptr(json_t) known = ones_fabrics((struct call *)call, NULL);

    if (!picture_named(json_at(known, "fabrics"), fabric_of(call))) {
        error_set(error, ERROR_NOT_FOUND, "there is no fabric '%s'; GET /fabrics lists them",
                  fabric_of(call));
        return NULL;
    }
    return picture_get(call->server, error);
}

json_t *
ones_rails(const struct call *call, const json_t *host)
{
    const char *role = is_ethernet(call) ? "east-west"
                       : g_strcmp0(json_text_at(host, "fabric"), fabric_of(call)) == 0
                           ? "infiniband"
                           : "";
    json_t *rails = json_array();
    size_t index = 0;
    json_t *port = NULL;

    json_array_foreach (json_at(host, "ports"), index, port) {
        if (g_str_equal(json_text_at(port, "role"), role)) {
            json_array_append(rails, port);
        }
    }
    return rails;
}

/* Of one role, or with NULL of any. */
static int
count_assigned(const json_t *devices, const char *role, const char *tenant)
{
    int count = 0;

    for (size_t i = 0; i < json_array_size(devices); i++) {
        const json_t *device = json_array_get(devices, i);

        count += g_strcmp0(json_text_at(device, "assigned_to"), tenant) == 0 &&
                 (!role || g_str_equal(json_text_at(device, "role"), role));
    }
    return count;
}

json_t *
ones_describe_tenant(const json_t *tenant, const char *fabric, const json_t *picture)
{
    const char *name = json_text_at(tenant, "name");
    const char *description = json_text_at(tenant, "description");
    g_autoptr(GString) servers = g_string_new(NULL);
    int gpus = 0;
    int ib_ports = 0;
    int ib_servers = 0;
    size_t index = 0;
    json_t *host = NULL;

    json_array_foreach (json_at(picture, "hosts"), index, host) {
        const json_t *ports = json_at(host, "ports");
        int own = count_assigned(json_at(host, "gpus"), NULL, name);
        int infiniband = count_assigned(ports, "infiniband", name);
        int east_west = count_assigned(ports, "east-west", name);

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

json_t *
ones_tenants(struct call *call, GError **error)
{
    g_autoptr(json_t) picture = ones_open(call, error);
    g_autoptr(json_t) rows = json_array();
    size_t index = 0;
    json_t *tenant = NULL;

    json_array_foreach (json_at(picture, "tenants"), index, tenant) {
        if (access_may_see(&call->who, tenant)) {
            json_array_append_new(rows, ones_describe_tenant(tenant, fabric_of(call), picture));
        }
    }
    return picture ? json_pack("{s:O}", "tenants", rows) : NULL;
}

json_t *
ones_tenant(struct call *call, GError **error)
{
    g_autoptr(json_t) picture = ones_open(call, error);
    const json_t *tenant = picture_tenant(call, picture, json_text_at(call->values, "name"), error);

    return tenant ? json_pack("{s:o}", "tenant",
                              ones_describe_tenant(tenant, fabric_of(call), picture))
                  : NULL;
}

static bool
is_taken(const json_t *port)
{
    return json_text_at(port, "assigned_to") || json_is_integer(json_at(port, "vm")) ||
           g_strcmp0(json_text_at(port, "verdict"), "foreign") == 0;
}

static int
count_taken(const json_t *ports)
{
    int count = 0;

    for (size_t i = 0; i < json_array_size(ports); i++) {
        count += is_taken(json_array_get(ports, i));
    }
    return count;
}

/* Whether each GUID's link is up now; for Ethernet, null. */
static json_t *
read_links(const struct call *call, GError **error)
{
    g_autoptr(json_t) answer =
        is_ethernet(call) ? NULL : fabrics_ask(call->server, fabric_of(call), error);

    if (answer && !json_at(answer, "links")) {
        error_set(error, ERROR_UNKNOWN, "fabric %s: %s", fabric_of(call),
                  json_text_at(answer, "detail"));
    }
    return is_ethernet(call) ? json_null() : json_incref(json_at(answer, "links"));
}

static json_t *
describe_port(const json_t *picture, const json_t *port, const json_t *links, json_t *now)
{
    const json_t *tenant = picture_named(json_at(picture, "tenants"), json_text_at(port, "tenant"));
    const char *key = json_text_at(port, "port");
    bool by_guid = json_is_object(links) && key;

    return json_pack("{s:O, s:s?, s:O, s:O, s:s?, s:n, s:b, s:O?, s:O, s:O?, s:n, s:O}", "gpuId",
                     json_at(port, "rail"), "portGuid", by_guid ? key + strlen("0x") : NULL,
                     "dname", json_at(port, "address"), "portName", json_at(port, "port"),
                     "portState",
                     !by_guid                                    ? NULL
                     : json_is_true(json_object_get(links, key)) ? "Active"
                                                                 : "Down",
                     "linkSpeedActive", "allocated", is_taken(port), "tenantId",
                     json_at(tenant, "id"), "tenantName", json_at(port, "tenant"), "pkeyValue",
                     by_guid ? json_at(tenant, "pkey") : NULL, "allocatedAt", "lastSyncedAt", now);
}

json_t *
ones_inventory_ports(struct call *call, GError **error)
{
    g_autoptr(json_t) picture = ones_open(call, error);
    g_autoptr(json_t) links = picture ? read_links(call, error) : NULL;
    g_autoptr(json_t) now = server_now();
    g_autoptr(json_t) rows = json_array();
    int total = 0;
    int taken = 0;
    size_t index = 0;
    json_t *host = NULL;

    json_array_foreach (links ? json_at(picture, "hosts") : NULL, index, host) {
        g_autoptr(json_t) rails = ones_rails(call, host);
        g_autoptr(json_t) ports = json_array();
        int count = (int)json_array_size(rails);

        for (int i = 0; i < count; i++) {
            json_array_append_new(ports,
                                  describe_port(picture, json_array_get(rails, i), links, now));
        }
        if (count) {
            json_array_append_new(
                rows, json_pack("{s:O, s:O, s:n, s:n, s:i, s:i, s:i, s:O}", "hostname",
                                json_at(host, "name"), "ufmSystemName", json_at(host, "name"),
                                "ipAddress", "systemGuid", "portCount", count, "availableCount",
                                count - count_taken(rails), "allocatedCount", count_taken(rails),
                                "ports", ports));
        }
        total += count;
        taken += count_taken(rails);
    }
    return links ? json_pack("{s:s, s:b, s:i, s:i, s:i, s:i, s:O}", "fabricName", fabric_of(call),
                             "success", true, "hostCount", (int)json_array_size(rows),
                             "totalPortCount", total, "availablePortCount", total - taken,
                             "allocatedPortCount", taken, "hosts", rows)
                 : NULL;
}

json_t *
ones_inventory_hosts(struct call *call, GError **error)
{
    g_autoptr(json_t) inventory = ones_inventory_ports(call, error);
    g_autoptr(json_t) rows = json_array();
    size_t index = 0;
    json_t *host = NULL;

    json_array_foreach (json_at(inventory, "hosts"), index, host) {
        const json_t *ports = json_at(host, "ports");
        bool active = false;

        for (size_t i = 0; i < json_array_size(ports); i++) {
            active |= g_strcmp0(json_text_at(json_array_get(ports, i), "portState"), "Active") == 0;
        }
        json_array_append_new(rows,
                              json_pack("{s:n, s:O, s:n, s:s?, s:n, s:s, s:s, s:O}", "systemGuid",
                                        "hostname", json_at(host, "hostname"), "ipAddress", "state",
                                        is_ethernet(call) ? NULL
                                        : active          ? "active"
                                                          : "down",
                                        "vendor", "role", "endpoint", "type", "host", "portCount",
                                        json_at(host, "portCount")));
    }
    return inventory ? json_pack("{s:s, s:o, s:b, s:O, s:s, s:O}", "fabricName", fabric_of(call),
                                 "timestamp", server_now(), "success", true, "hostCount",
                                 json_at(inventory, "hostCount"), "source",
                                 is_ethernet(call) ? "WIRING" : "UFM_LIVE", "hosts", rows)
                     : NULL;
}

json_t *
ones_inventory_sync(struct call *call, GError **error)
{
    g_autoptr(json_t) inventory = ones_inventory_ports(call, error);

    return inventory ? json_pack("{s:s, s:o, s:b, s:o}", "fabricName", fabric_of(call), "timestamp",
                                 server_now(), "success", true, "message",
                                 json_sprintf("Read %d port(s) of %d host(s).",
                                              json_int_at(inventory, "totalPortCount", 0),
                                              json_int_at(inventory, "hostCount", 0)))
                     : NULL;
}

json_t *
ones_available(struct call *call, GError **error)
{
    g_autoptr(json_t) picture = ones_open(call, error);
    g_autoptr(json_t) names = json_array();
    size_t index = 0;
    json_t *host = NULL;

    json_array_foreach (json_at(picture, "hosts"), index, host) {
        g_autoptr(json_t) rails = ones_rails(call, host);
        bool unheard = text_matches("offline|unknown", json_text_at(host, "status"));

        if (json_array_size(rails) && !unheard && !count_taken(json_at(host, "ports")) &&
            !count_taken(json_at(host, "gpus"))) {
            json_array_append(names, json_at(host, "name"));
        }
    }
    return picture ? json_pack("{s:O}", "availableGPUs", names) : NULL;
}
