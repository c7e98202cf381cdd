#include "one/objects.h"

#include "one/parse.h"
#include "util/each.h"
#include "util/text.h"

GHashTable *
one_read_names(struct one *one, enum one_kind kind, GError **error)
{
    g_autoptr(xmlDoc) pool = pool_read(one, kind, error);

    if (!pool) {
        return NULL;
    }

    GHashTable *names = g_hash_table_new_full(NULL, NULL, NULL, g_free);

    XML_FOR_EACH (node, xmlDocGetRootElement(pool), pool_element(kind)) {
        g_hash_table_insert(names, GINT_TO_POINTER(xml_int(node, "ID", -1)),
                            xml_text(node, "NAME"));
    }
    return names;
}

/* Takes 'flaw'.  oned puts VLAN_ID before the template, where the bulk of a tenant's text is. */
static struct vnet *
parse_flawed_vnet(const xmlNode *node, char *flaw)
{
    struct vnet *vnet = vnet_new(xml_int(node, "ID", -1));

    vnet->unreadable = flaw;
    vnet->name = xml_text(node, "NAME");
    vnet->uid = xml_int(node, "UID", -1);
    vnet->made_for = -1;
    vnet->vlan = xml_find(node, "TEMPLATE") ? xml_int(node, "VLAN_ID", 0) : -1;
    return vnet;
}

GPtrArray *
one_read_vnets(struct one *one, GError **error)
{
    g_autoptr(xmlDoc) pool = pool_read(one, ONE_VNET, error);
    g_autoptr(GPtrArray) vnets = g_ptr_array_new_with_free_func(vnet_free);

    if (!pool) {
        return NULL;
    }
    XML_FOR_EACH (node, xmlDocGetRootElement(pool), "VNET") {
        char *flaw = pool_flaw(node);
        struct vnet *vnet = NULL;

        if (flaw) {
            vnet = parse_flawed_vnet(node, flaw);
        } else {
            vnet = one_parse_vnet(node, error);
        }
        if (!vnet) {
            return NULL;
        }
        g_ptr_array_add(vnets, vnet);
    }
    return g_steal_pointer(&vnets);
}

bool
one_find(struct one *one, enum one_kind kind, const char *id_or_name, int *id, GError **error)
{
    g_autoptr(xmlDoc) pool = pool_read(one, kind, error);
    int wanted = -1;
    bool by_id = text_to_int(id_or_name, 0, G_MAXINT, &wanted);
    int matches = 0;
    g_autofree char *nameless = NULL;

    if (!pool) {
        return false;
    }
    XML_FOR_EACH (node, xmlDocGetRootElement(pool), pool_element(kind)) {
        g_autofree char *name = xml_text(node, "NAME");

        if (by_id ? xml_int(node, "ID", -1) == wanted : g_strcmp0(name, id_or_name) == 0) {
            *id = xml_int(node, "ID", -1);
            matches++;
        } else if (!by_id && !name && !nameless) {
            nameless = pool_flaw(node);
        }
    }
    if (matches > 1) {
        return fail(error, ERROR_USAGE, "more than one %s is named '%s'; give its id",
                    pool_noun(kind), id_or_name);
    }
    if (!matches && nameless) {
        return fail(error, ERROR_UNKNOWN, "cannot tell whether there is a %s '%s': %s",
                    pool_noun(kind), id_or_name, nameless);
    }
    if (!matches) {
        return fail(error, ERROR_USAGE, "there is no %s '%s'", pool_noun(kind), id_or_name);
    }
    return true;
}

/* Its owner's text must not keep the whole cloud from being verified. */
static xmlDoc *
read_object(struct one *one, enum one_kind kind, const char *method, int id, GError **error)
{
    g_autoptr(GError) cause = NULL;
    xmlDoc *doc = one_call_xml(one, &cause, pool_element(kind), method, "i", id);

    if (error_is(cause, ERROR_UNKNOWN)) {
        doc = pool_read_stored(one, kind, id);
    }
    if (!doc) {
        g_propagate_error(error, g_steal_pointer(&cause));
    }
    return doc;
}

struct vm *
one_read_vm(struct one *one, int id, GError **error)
{
    g_autoptr(xmlDoc) doc = read_object(one, ONE_WHOLE_VM, "one.vm.info", id, error);

    if (!doc) {
        return NULL;
    }
    return one_parse_vm(xmlDocGetRootElement(doc), error);
}

struct vnet *
one_read_vnet(struct one *one, int id, GError **error)
{
    g_autoptr(xmlDoc) doc = read_object(one, ONE_VNET, "one.vn.info", id, error);

    if (!doc) {
        return NULL;
    }
    return one_parse_vnet(xmlDocGetRootElement(doc), error);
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
