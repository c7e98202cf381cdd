#include "one/refusals.h"

#include "one/documents.h"

#define FORMAT 1

static void *
parse_refusal(const xmlNode *document)
{
    g_autofree char *text = documents_text_at(document, "TEMPLATE/ONEFABRIC_REFUSAL");
    g_autoptr(json_t) json = text ? json_from_text(text, NULL) : NULL;
    struct refusal *refusal = refusal_from_json(json);

    if (refusal) {
        refusal->id = xml_int(document, "ID", -1);
    }
    return refusal;
}

GPtrArray *
one_read_refusals(struct one *one, GError **error)
{
    return documents_read(one, DOCUMENT_REFUSAL, parse_refusal, refusal_free, error);
}

bool
one_store_refusal(struct one *one, struct refusal *refusal, GError **error)
{
    g_autoptr(json_t) json = refusal_to_json(refusal);
    g_autofree char *line = json_to_line(json);
    g_autofree char *escaped = documents_escape(line);
    g_autofree char *text = g_strdup_printf("NAME=\"refusal of VM %d\"\nONEFABRIC_REFUSAL=\"%s\"\n",
                                            refusal->vm_id, escaped);

    if (refusal->id >= 0) {
        return documents_replace(one, refusal->id, FORMAT, text, error);
    }
    refusal->id = documents_create(one, DOCUMENT_REFUSAL, FORMAT, text, error);
    return refusal->id >= 0;
}

bool
one_delete_refusal(struct one *one, const struct refusal *refusal, GError **error)
{
    return documents_delete_if_there(one, refusal->id, error);
}
