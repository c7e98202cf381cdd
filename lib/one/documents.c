#include "one/documents.h"

#include "model/tenant.h"
#include "one/pool.h"
#include "one/users.h"
#include "util/each.h"
#include "util/text.h"

#define NEWEST_TENANT_FORMAT 2
#define NEWEST_MAINTENANCE_FORMAT 2

static int
compare_ids(const void *a, const void *b)
{
    return xml_int(*(xmlNode *const *)a, "ID", 0) - xml_int(*(xmlNode *const *)b, "ID", 0);
}

static bool
is_known_format(enum document_type type, int format)
{
    if (type == DOCUMENT_TENANT || type == DOCUMENT_FREED) {
        return format >= 1 && format <= NEWEST_TENANT_FORMAT;
    }
    if (type == DOCUMENT_MAINTENANCE) {
        return format >= 1 && format <= NEWEST_MAINTENANCE_FORMAT;
    }
    return format == 1;
}

GPtrArray *
documents_read(struct one *one, enum document_type type, document_parser *parse,
               GDestroyNotify destroy, GError **error)
{
    g_autoptr(xmlDoc) pool = pool_read_documents(one, type, error);
    g_autoptr(GPtrArray) objects = g_ptr_array_new_with_free_func(destroy);
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();

    if (!pool) {
        return NULL;
    }
    XML_FOR_EACH (node, xmlDocGetRootElement(pool), "DOCUMENT") {
        g_autofree char *flaw = pool_flaw(node);

        if (flaw) {
            error_set(error, ERROR_UNKNOWN, "%s", flaw);
            return NULL;
        }
        if (xml_int(node, "UID", -1) == ONEADMIN_UID) {
            g_ptr_array_add(nodes, node);
        }
    }
    g_ptr_array_sort(nodes, compare_ids);
    FOR_EACH (xmlNode, node, nodes) {
        int id = xml_int(node, "ID", -1);

        if (!is_known_format(type, xml_int(node, "TEMPLATE/ONEFABRIC_FORMAT", 0))) {
            error_set(
                error, ERROR_UNKNOWN,
                "document %d of type %d has a format that this release does not know; upgrade onefabric here",
                id, type);
            return NULL;
        }

        void *object = parse(node);

        if (!object) {
            error_set(error, ERROR_UNKNOWN,
                      "document %d of type %d is damaged; restore or delete it", id, type);
            return NULL;
        }
        g_ptr_array_add(objects, object);
    }
    return g_steal_pointer(&objects);
}

int
documents_create(struct one *one, enum document_type type, int format, const char *attributes,
                 GError **error)
{
    int uid = one_own_uid(one, one, error);
    int id = -1;

    if (uid < 0) {
        return -1;
    }
    if (uid != ONEADMIN_UID) {
        error_set(error, ERROR_FAILED,
                  "only oneadmin's documents are trusted; run this as oneadmin");
        return -1;
    }

    g_autofree char *text = g_strdup_printf("ONEFABRIC_FORMAT=\"%d\"\n%s", format, attributes);
    g_autofree char *reply = one_call(one, error, "one.document.allocate", "si", text, type);

    if (reply && !text_to_int(reply, 0, G_MAXINT, &id)) {
        error_set(error, ERROR_UNKNOWN, "oned gave the new document no id");
    }
    return id;
}

bool
documents_replace(struct one *one, int id, int format, const char *attributes, GError **error)
{
    g_autofree char *text = g_strdup_printf("ONEFABRIC_FORMAT=\"%d\"\n%s", format, attributes);
    g_autofree char *reply = one_call(one, error, "one.document.update", "isi", id, text, 0);

    return reply != NULL;
}

bool
documents_delete(struct one *one, int id, GError **error)
{
    g_autofree char *reply = one_call(one, error, "one.document.delete", "i", id);

    return reply != NULL;
}

bool
documents_delete_if_there(struct one *one, int id, GError **error)
{
    g_autoptr(GError) cause = NULL;

    if (id < 0 || documents_delete(one, id, &cause) || error_is(cause, ERROR_NOT_FOUND)) {
        return true;
    }
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}

char *
documents_escape(const char *text)
{
    return g_uri_escape_string(text ? text : "", " ,:@/()'", FALSE);
}

char *
documents_text_at(const xmlNode *node, const char *path)
{
    g_autofree char *escaped = xml_text(node, path);

    return g_uri_unescape_string(escaped, NULL);
}

static char *
get_unescaped(const void *node, const char *name)
{
    return documents_text_at(node, name);
}

struct attributes
documents_attributes(const xmlNode *node)
{
    return (struct attributes){get_unescaped, node};
}
