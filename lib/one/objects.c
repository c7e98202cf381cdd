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
