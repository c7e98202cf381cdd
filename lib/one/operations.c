#include "one/operations.h"

#include "util/each.h"

static void *
parse_operation(const xmlNode *node)
{
    g_autofree char *text = documents_text_at(node, "TEMPLATE/ONEFABRIC_OPERATION");
    g_autoptr(json_t) operation = text ? json_from_text(text, NULL) : NULL;

    json_object_set_new(operation, "document", json_integer(xml_int(node, "ID", -1)));
    return json_text_at(operation, "id") ? g_steal_pointer(&operation) : NULL;
}

json_t *
one_read_operations(struct one *one, enum document_type type, GError **error)
{
    g_autoptr(GPtrArray) found =
        documents_read(one, type, parse_operation, (GDestroyNotify)json_decref, error);

    if (!found) {
        return NULL;
    }

    json_t *operations = json_array();

    FOR_EACH (json_t, operation, found) {
        json_array_append(operations, operation);
    }
    return operations;
}

static char *
describe(const json_t *operation, bool with_name)
{
    g_autofree char *text = json_to_line(operation);
    g_autofree char *escaped = documents_escape(text);
    g_autofree char *name =
        with_name ? g_strdup_printf("NAME=\"%s\"\n", json_text_at(operation, "id")) : g_strdup("");

    return g_strdup_printf("%sONEFABRIC_OPERATION=\"%s\"\n", name, escaped);
}

bool
one_store_operation(struct one *one, enum document_type type, const json_t *operation,
                    GError **error)
{
    g_autofree char *attributes = describe(operation, true);

    return documents_create(one, type, 1, attributes, error) >= 0;
}

bool
one_update_operation(struct one *one, const json_t *operation, GError **error)
{
    g_autofree char *attributes = describe(operation, false);

    return documents_replace(one, json_int_at(operation, "document", -1), 1, attributes, error);
}
