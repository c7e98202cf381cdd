#include "picture.h"

#include "access.h"
#include "cache.h"
#include "one/objects.h"
#include "one/tenants.h"
#include "one/vms.h"
#include "tenant/assign.h"
#include "tenant/numbers.h"
#include "util/each.h"
#include "watch.h"

struct painter {
    const struct settings *settings;
    const GPtrArray *tenants;
    const json_t *users;
    const json_t *round;
    json_t *assignees; /* Tenants' names, by "HOST_ID ADDRESS" or "HOST_ID all". */
    json_t *findings;  /* By "HOST_ID DEVICE". */
    json_t *holders;   /* {"tenant", "owner"}, by "VM_ID vm". */
};

static json_t *
look_up(const json_t *index, int id, const char *what)
{
    g_autofree char *key = g_strdup_printf("%d %s", id, what);

    return json_object_get(index, key);
}

static void
enter(json_t *index, int id, const char *what, json_t *value)
{
    g_autofree char *key = g_strdup_printf("%d %s", id, what);

    json_object_set_new(index, key, value);
}

static const char *
user_name(const struct painter *painter, int uid)
{
    g_autofree char *path = g_strdup_printf("%d/name", uid);

    return json_text_at(painter->users, path);
}

/* Which of an owner's several tenants a VM is in, only a verify knows. */
static void
index_holders(struct painter *painter, const GPtrArray *vms)
{
    size_t index = 0;
    json_t *finding = NULL;

    FOR_EACH (struct vm, vm, vms) {
        const char *name = NULL;
        int count = 0;

        FOR_EACH (struct tenant, tenant, painter->tenants) {
            name = tenant_owns(tenant, vm) ? tenant->name : name;
            count += tenant_owns(tenant, vm);
        }
        enter(painter->holders, vm->id, "vm",
              json_pack("{s:s?, s:s?}", "tenant", count == 1 ? name : NULL, "owner",
                        user_name(painter, vm->uid)));
    }
    json_array_foreach (json_at(painter->round, "findings"), index, finding) {
        if (json_text_at(finding, "device")) {
            enter(painter->findings, json_int_at(finding, "host_id", -1),
                  json_text_at(finding, "device"), json_incref(finding));
        }
        if (json_text_at(finding, "tenant")) {
            json_object_set(look_up(painter->holders, json_int_at(finding, "vm", -1), "vm"),
                            "tenant", json_at(finding, "tenant"));
        }
    }
}

/* Tells the tenants that may own 'vm', or with NULL all of them. */
static void
add_unknown(const struct painter *painter, json_t *unknown, const struct vm *vm,
            const struct host *host, const char *device, const char *detail)
{
    FOR_EACH (struct tenant, tenant, painter->tenants) {
        if (!vm || vm->unreadable || tenant_owns(tenant, vm)) {
            json_array_append_new(json_object_get(unknown, tenant->name),
                                  json_pack("{s:o, s:s?, s:s}", "host", json_text(host->name),
                                            "device", device, "detail", detail));
        }
    }
}

/* For each tenant, why it may have devices that the picture does not show as its own. */
static json_t *
list_unknown(const struct painter *painter, const GPtrArray *hosts, const GPtrArray *vms)
{
    g_autoptr(GHashTable) undecided = g_hash_table_new(NULL, NULL);
    json_t *unknown = json_object();

    FOR_EACH (struct tenant, tenant, painter->tenants) {
        json_object_set_new(unknown, tenant->name, json_array());
    }
    FOR_EACH (struct vm, vm, vms) {
        if (!json_text_at(look_up(painter->holders, vm->id, "vm"), "tenant")) {
            g_hash_table_insert(undecided, GINT_TO_POINTER(vm->id), vm);
        }
    }
    FOR_EACH (struct host, host, hosts) {
        if (host->unreadable) {
            add_unknown(painter, unknown, NULL, host, NULL, "oned cannot describe this host");
        }
        FOR_EACH_VALUE (struct host_device, device, host->devices) {
            const struct vm *vm = g_hash_table_lookup(undecided, GINT_TO_POINTER(device->vm_id));

            if (vm) {
                add_unknown(painter, unknown, vm, host, pci_format(device->address).text,
                            "no verify has told which of its owner's tenants its VM is in");
            }
        }
    }
    return unknown;
}

static json_t *
paint_device(const struct painter *painter, const struct host *host, pci_address_t address)
{
    const struct host_device *device = host_find_device(host, address);
    int vm_id = device ? device->vm_id : -1;
    const json_t *holder = look_up(painter->holders, vm_id, "vm");
    json_t *assignee = look_up(painter->assignees, host->id, pci_format(address).text);

    assignee = assignee ? assignee : look_up(painter->assignees, host->id, "all");
    return json_pack("{s:s, s:o, s:s?, s:O?, s:O?}", "address", pci_format(address).text, "vm",
                     json_id(vm_id), "owner", json_text_at(holder, "owner"), "tenant",
                     json_text_at(holder, "tenant") ? json_at(holder, "tenant") : assignee,
                     "assigned_to", assignee);
}

static int
compare_wires(const void *a, const void *b)
{
    const struct wire *left = *(struct wire *const *)a;
    const struct wire *right = *(struct wire *const *)b;

    return left->role != right->role ? (int)left->role - (int)right->role
                                     : pci_compare(left->address, right->address);
}

static json_t *
paint_ports(const struct painter *painter, struct host *host, const struct fabric *fabric)
{
    const json_t *links = json_at(
        picture_named(json_at(painter->round, "fabrics"), fabric ? fabric->name : ""), "links");
    int counts[ROLE_INFINIBAND + 1] = {0};
    json_t *ports = json_array();

    g_ptr_array_sort(host->wires, compare_wires);
    FOR_EACH (struct wire, wire, host->wires) {
        g_autofree char *key = wire_key(wire);
        const json_t *finding = key ? look_up(painter->findings, host->id, key) : NULL;
        json_t *port = paint_device(painter, host, wire->address);

        json_object_update_new(
            port,
            json_pack("{s:s, s:i, s:o, s:o, s:s?, s:s?, s:s?, s:o}", "role", role_names[wire->role],
                      "rail", ++counts[wire->role], "port", json_text(key), "peer",
                      json_text(wire->peer), "link",
                      !wire->guid                                 ? NULL
                      : !json_is_object(links)                    ? "unknown"
                      : json_is_true(json_object_get(links, key)) ? "up"
                                                                  : "down",
                      "verdict", json_text_at(finding, "verdict"), "found",
                      json_text_at(finding, "found"), "detail",
                      json_text(wire->problem ? wire->problem : json_text_at(finding, "detail"))));
        json_array_append_new(ports, port);
    }
    return ports;
}

static int
module_of(const struct host *host, pci_address_t address)
{
    FOR_EACH (struct reported_partition, partition, host->reported.partitions) {
        if (partition->gpus->len == 1 && pci_set_has(partition->gpus, address)) {
            return partition->first_module;
        }
    }
    return -1;
}

static json_t *
paint_gpus(const struct painter *painter, const struct host *host)
{
    json_t *gpus = json_array();

    FOR_EACH_VALUE (struct host_device, device, host->devices) {
        json_t *gpu = pci_is_gpu(device->id) ? paint_device(painter, host, device->address) : NULL;

        json_object_set_new(gpu, "module", json_id(module_of(host, device->address)));
        json_array_append_new(gpus, gpu);
    }
    return gpus;
}

static json_t *
paint_partitions(const struct host *host)
{
    json_t *partitions = json_array();

    FOR_EACH (struct reported_partition, partition, host->reported.partitions) {
        g_autoptr(json_t) gpus = json_array();

        FOR_EACH_VALUE (pci_address_t, address, partition->gpus) {
            json_array_append_new(gpus, json_string(pci_format(*address).text));
        }
        if (partition->active) {
            json_array_append_new(partitions,
                                  json_pack("{s:i, s:b, s:O}", "id", partition->id, "by_hand",
                                            partition->by_hand, "gpus", gpus));
        }
    }
    return partitions;
}

static json_t *
paint_host(const struct painter *painter, struct host *host)
{
    static const char *const statuses[] = {
        [STATUS_OK] = "ok", [STATUS_FAILED] = "fault", [STATUS_UNKNOWN] = "unknown"};
    const struct fabric *fabric =
        fabrics_find(painter->settings->fabrics, host->cluster_id, host->cluster, NULL);
    const char *detail = NULL;
    const char *status =
        host->offline && !host->bare_metal ? "offline" : statuses[host_judge(host, &detail)];
    g_autofree char *manager =
        host->reported.nvswitch_state ? g_ascii_strdown(host->reported.nvswitch_state, -1) : NULL;

    return json_pack(
        "{s:i, s:o, s:o, s:b, s:o, s:s, s:o, s:o, s:o, s:o, s:o, s:o}", "id", host->id, "name",
        json_text(host->name), "cluster", json_text(host->cluster), "bare_metal", host->bare_metal,
        "mode", json_text(host->reported.mode), "status", status, "detail",
        json_text(host->bare_metal ? NULL : detail), "fabric_manager",
        json_text(host->stale          ? NULL
                  : host_is_dead(host) ? "dead"
                                       : manager),
        "fabric", json_text(fabric ? fabric->name : NULL), "gpus", paint_gpus(painter, host),
        "partitions", paint_partitions(host), "ports", paint_ports(painter, host, fabric));
}

static json_t *
paint_pool(const struct painter *painter, const char *name, const char *pool, int max,
           size_t member)
{
    struct range range = numbers_range(pool, max);
    g_autoptr(GHashTable) used = g_hash_table_new(NULL, NULL);
    size_t index = 0;
    json_t *fabric = NULL;
    int count = 0;

    FOR_EACH (struct tenant, tenant, painter->tenants) {
        g_hash_table_add(used, GINT_TO_POINTER(G_STRUCT_MEMBER(int, tenant, member)));
    }
    json_array_foreach (member == offsetof(struct tenant, pkey) ? json_at(painter->round, "fabrics")
                                                                : NULL,
                        index, fabric) {
        for (size_t i = 0; i < json_array_size(json_at(fabric, "pkeys")); i++) {
            g_hash_table_add(used, GINT_TO_POINTER(json_integer_value(
                                       json_array_get(json_at(fabric, "pkeys"), i))));
        }
    }

    g_autoptr(GList) numbers = g_hash_table_get_keys(used);

    for (const GList *number = numbers; number; number = number->next) {
        count += GPOINTER_TO_INT(number->data) >= range.first &&
                 GPOINTER_TO_INT(number->data) <= range.last;
    }
    return json_pack("{s:s, s:s, s:i, s:i}", "name", name, "range", pool, "size",
                     MAX(0, range.last - range.first + 1), "used", count);
}

static json_t *
paint_pools(const struct painter *painter, const GPtrArray *hosts)
{
    const struct settings *settings = painter->settings;
    unsigned planes = numbers_site_planes(settings, hosts);
    json_t *pools = json_array();

    if (planes & PLANE_EAST_WEST) {
        json_array_append_new(pools, paint_pool(painter, "vni_pool", settings->vni_pool, VNI_MAX,
                                                offsetof(struct tenant, vni)));
    }
    if (planes & PLANE_INFINIBAND) {
        json_array_append_new(pools, paint_pool(painter, "pkey_pool", settings->pkey_pool,
                                                PKEY_DEFAULT - 1, offsetof(struct tenant, pkey)));
    }
    if (planes & PLANE_NORTH_SOUTH) {
        json_array_append_new(pools, paint_pool(painter, "vlan_pool", settings->vlan_pool, VLAN_MAX,
                                                offsetof(struct tenant, vlan)));
        json_array_append_new(pools, paint_pool(painter, "l2vni_pool", settings->l2vni_pool,
                                                VNI_MAX, offsetof(struct tenant, l2vni)));
    }
    return pools;
}

static json_t *
paint(const void *pointer, GError **error)
{
    const struct server *server = pointer;
    g_autoptr(settings_t) settings = settings_load(error);
    g_autoptr(json_t) users = settings ? access_users(server, error) : NULL;
    g_autoptr(GPtrArray) hosts = users ? one_read_hosts(server->one, error) : NULL;
    g_autoptr(GPtrArray) tenants = hosts ? one_read_tenants(server->one, error) : NULL;
    g_autoptr(GPtrArray) vms = tenants ? one_list_vms(server->one, ANY_OWNER, error) : NULL;

    if (!vms) {
        (*error)->code = ERROR_UNKNOWN;
        return NULL;
    }

    g_autoptr(json_t) round = watch_latest(server);
    g_autoptr(json_t) indexes = json_pack("[{}, {}, {}]");
    struct painter painter = {settings,
                              tenants,
                              users,
                              round,
                              json_array_get(indexes, 0),
                              json_array_get(indexes, 1),
                              json_array_get(indexes, 2)};
    json_t *picture =
        json_pack("{s:[], s:[], s:o}", "hosts", "tenants", "pools", paint_pools(&painter, hosts));

    index_holders(&painter, vms);
    json_object_set_new(picture, "unknown", list_unknown(&painter, hosts, vms));
    FOR_EACH (struct tenant, tenant, tenants) {
        json_array_append_new(json_at(picture, "tenants"), tenant_to_json(tenant));
        FOR_EACH_VALUE (struct assignment, assignment, tenant->assignments) {
            enter(painter.assignees, assignment->host_id,
                  assignment->whole ? "all" : pci_format(assignment->address).text,
                  json_text(tenant->name));
        }
    }
    FOR_EACH (struct host, host, hosts) {
        if (host->devices->len || host->wires->len || host->unreadable) {
            json_array_append_new(json_at(picture, "hosts"), paint_host(&painter, host));
        }
    }
    return picture;
}

json_t *
picture_get(const struct server *server, GError **error)
{
    return cache_get("picture", paint, server, error);
}

json_t *
picture_named(const json_t *array, const char *name)
{
    for (size_t i = 0; i < json_array_size(array); i++) {
        if (g_strcmp0(json_text_at(json_array_get(array, i), "name"), name) == 0) {
            return json_array_get(array, i);
        }
    }
    return NULL;
}

const json_t *
picture_tenant(const struct call *call, const json_t *picture, const char *name, GError **error)
{
    const json_t *tenant = picture_named(json_at(picture, "tenants"), name);

    if (picture && !(tenant && access_may_see(&call->who, tenant))) {
        error_set(error, ERROR_NOT_FOUND, "there is no tenant '%s'", name);
        return NULL;
    }
    return tenant;
}
