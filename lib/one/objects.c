#include "one/objects.h"

#include "one/parse.h"
#include "util/each.h"
#include "util/text.h"

#define EVERYONE (-2)

static const struct {
    const char *noun;
    const char *method;
    const char *format;
    const char *pool;
    const char *element;
} kinds[] = {
    [ONE_CLUSTER] = {"cluster", "one.clusterpool.info", "", "CLUSTER_POOL", "CLUSTER"},
    [ONE_USER] = {"user", "one.userpool.info", "", "USER_POOL", "USER"},
    [ONE_GROUP] = {"group", "one.grouppool.info", "", "GROUP_POOL", "GROUP"},
    [ONE_VNET] = {"vNet", "one.vnpool.info", "iii", "VNET_POOL", "VNET"},
    [ONE_TEMPLATE] = {"VM template of oneadmin's", "one.templatepool.info", "iii",
                      "VMTEMPLATE_POOL", "VMTEMPLATE"},
};

static xmlDoc *
read_pool(struct one *one, enum one_kind kind, GError **error)
{
    return one_call_xml(one, error, kinds[kind].pool, kinds[kind].method, kinds[kind].format,
                        kind == ONE_TEMPLATE ? ONEADMIN_UID : EVERYONE, -1, -1);
}

GHashTable *
one_read_names(struct one *one, enum one_kind kind, GError **error)
{
    g_autoptr(xmlDoc) pool = read_pool(one, kind, error);
    GHashTable *names = pool ? g_hash_table_new_full(NULL, NULL, NULL, g_free) : NULL;

    XML_FOR_EACH (node, xmlDocGetRootElement(pool), kinds[kind].element) {
        g_hash_table_insert(names, GINT_TO_POINTER(xml_int(node, "ID", -1)),
                            xml_text(node, "NAME"));
    }
    return names;
}

GPtrArray *
one_read_vnets(struct one *one, GError **error)
{
    g_autoptr(xmlDoc) pool = read_pool(one, ONE_VNET, error);
    g_autoptr(GPtrArray) vnets = g_ptr_array_new_with_free_func(vnet_free);

    XML_FOR_EACH (node, xmlDocGetRootElement(pool), "VNET") {
        struct vnet *vnet = one_parse_vnet(node, error);

        if (!vnet) {
            return NULL;
        }
        g_ptr_array_add(vnets, vnet);
    }
    return pool ? g_steal_pointer(&vnets) : NULL;
}

bool
one_find(struct one *one, enum one_kind kind, const char *id_or_name, int *id, GError **error)
{
    g_autoptr(xmlDoc) pool = read_pool(one, kind, error);
    int wanted = -1;
    bool by_id = text_to_int(id_or_name, 0, G_MAXINT, &wanted);
    int matches = 0;

    if (!pool) {
        return false;
    }
    XML_FOR_EACH (node, xmlDocGetRootElement(pool), kinds[kind].element) {
        g_autofree char *name = xml_text(node, "NAME");

        if (by_id ? xml_int(node, "ID", -1) == wanted : g_strcmp0(name, id_or_name) == 0) {
            *id = xml_int(node, "ID", -1);
            matches++;
        }
    }
    if (matches > 1) {
        return fail(error, ERROR_USAGE, "more than one %s is named '%s'; give its id",
                    kinds[kind].noun, id_or_name);
    }
    return matches == 1 ||
           fail(error, ERROR_USAGE, "there is no %s '%s'", kinds[kind].noun, id_or_name);
}

struct host *
one_read_host(struct one *one, int id, GError **error)
{
    g_autoptr(xmlDoc) doc = one_call_xml(one, error, "HOST", "one.host.info", "i", id);

    return doc ? one_parse_host(xmlDocGetRootElement(doc), error) : NULL;
}

struct vm *
one_read_vm(struct one *one, int id, GError **error)
{
    g_autoptr(xmlDoc) doc = one_call_xml(one, error, "VM", "one.vm.info", "i", id);

    return doc ? one_parse_vm(xmlDocGetRootElement(doc), error) : NULL;
}

struct vnet *
one_read_vnet(struct one *one, int id, GError **error)
{
    g_autoptr(xmlDoc) doc = one_call_xml(one, error, "VNET", "one.vn.info", "i", id);

    return doc ? one_parse_vnet(xmlDocGetRootElement(doc), error) : NULL;
}

static int
compare_hosts(const void *a, const void *b)
{
    return (*(struct host *const *)a)->id - (*(struct host *const *)b)->id;
}

GPtrArray *
one_read_hosts(struct one *one, GError **error)
{
    g_autoptr(xmlDoc) pool = one_call_xml(one, error, "HOST_POOL", "one.hostpool.info", "");
    g_autoptr(GPtrArray) hosts = g_ptr_array_new_with_free_func(host_free);

    if (!pool) {
        return NULL;
    }
    XML_FOR_EACH (node, xmlDocGetRootElement(pool), "HOST") {
        struct host *host = one_parse_host(node, error);

        if (!host) {
            return NULL;
        }
        g_ptr_array_add(hosts, host);
    }
    if (!hosts->len) {
        error_set(error, ERROR_UNKNOWN, "oned shows no hosts to this account; run as oneadmin");
        return NULL;
    }
    g_ptr_array_sort(hosts, compare_hosts);
    return g_steal_pointer(&hosts);
}

static bool
add_vm(struct one *one, struct snapshot *snapshot, int id, GError **error)
{
    if (id < 0 || snapshot_vm(snapshot, id)) {
        return true;
    }

    g_autoptr(GError) cause = NULL;
    struct vm *vm = one_read_vm(one, id, &cause);

    if (error_is(cause, ERROR_RETRY)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    if (!vm && !error_is(cause, ERROR_NOT_FOUND)) {
        vm = vm_new(id);
        vm->unreadable = g_strdup(cause->message);
    }
    if (vm) {
        g_ptr_array_add(snapshot->vms, vm);
    }
    return true;
}

bool
one_add_vnet(struct one *one, GPtrArray *vnets, int id, GError **error)
{
    if (vnets_find(vnets, id)) {
        return true;
    }

    g_autoptr(GError) cause = NULL;
    struct vnet *vnet = one_read_vnet(one, id, &cause);

    if (error_is(cause, ERROR_RETRY)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    if (!vnet) {
        vnet = vnet_new(id);
        vnet->unreadable = error_is(cause, ERROR_NOT_FOUND) ? NULL : g_strdup(cause->message);
    }
    g_ptr_array_add(vnets, vnet);
    return true;
}

static bool
claims_a_wire(const struct snapshot *snapshot, const struct vm *vm)
{
    FOR_EACH (struct wire, wire, snapshot->host->wires) {
        if (snapshot_vm_claims(snapshot, vm, wire->address)) {
            return true;
        }
    }
    return false;
}

bool
one_complete_snapshot(struct one *one, struct snapshot *snapshot, int extra_vm_id, GError **error)
{
    bool ok = add_vm(one, snapshot, extra_vm_id, error);

    FOR_EACH_VALUE (int, id, snapshot->host->vm_ids) {
        ok = ok && add_vm(one, snapshot, *id, error);
    }
    FOR_EACH_VALUE (struct host_device, device, snapshot->host->devices) {
        ok = ok && add_vm(one, snapshot, device->vm_id, error);
    }
    FOR_EACH (struct domain, domain, snapshot->facts->domains) {
        ok = ok && add_vm(one, snapshot, domain->vm_id, error);
    }
    FOR_EACH (struct grant, grant, snapshot->facts->grants) {
        ok = ok && add_vm(one, snapshot, grant->vm_id, error);
    }
    FOR_EACH (struct vm, vm, snapshot->vms) {
        FOR_EACH_VALUE (int, id, vm->vnet_ids) {
            ok = ok &&
                 (!claims_a_wire(snapshot, vm) || one_add_vnet(one, snapshot->vnets, *id, error));
        }
    }
    return ok;
}
