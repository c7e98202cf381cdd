#include "one/mending.h"

#include "one/pool.h"
#include "util/text.h"

#define ROOT "SCHEDULER_DRIVER_ACTION"

/* The hosts, datastores, clusters and requirements, which hold no tenant's text.  The order is
 * VMs, hosts, datastores, vNets, VM groups, clusters, requirements. */
static xmlDoc *
parse_operators_parts(const char *input, GError **error)
{
    const char *hosts = g_strrstr(input, "<HOST_POOL>");
    const char *vnets = hosts ? strstr(hosts, "<VNET_POOL") : NULL;
    const char *clusters = vnets ? g_strrstr(vnets, "<CLUSTER_POOL") : NULL;

    if (!clusters) {
        error_set(error, ERROR_UNKNOWN, "not a whole <" ROOT "> document");
        return NULL;
    }

    g_autofree char *text =
        g_strdup_printf("<" ROOT ">%.*s%s", (int)(vnets - hosts), hosts, clusters);

    return xml_parse(text, ROOT, error);
}

static GHashTable *
find_ids(const char *input, enum one_kind kind)
{
    g_autofree char *start = g_strdup_printf("<%s><ID>", pool_element(kind));
    GHashTable *ids = g_hash_table_new(NULL, NULL);

    for (const char *at = strstr(input, start); at; at = strstr(at + 1, start)) {
        g_hash_table_add(ids, GINT_TO_POINTER(g_ascii_strtoll(at + strlen(start), NULL, 10)));
    }
    return ids;
}

static bool
is_usable(const xmlNode *object, enum one_kind kind)
{
    g_autofree char *flaw = pool_flaw(object);
    g_autofree char *text = xml_exact_text(object, "");

    return kind != ONE_WHOLE_VM || (!flaw && !strstr(text, "]]>"));
}

/* Adds the pool, with the usable ones of the objects that the input had. */
static bool
add_pool(struct one *one, enum one_kind kind, const char *input, xmlDoc *doc, GError **error)
{
    g_autoptr(xmlDoc) pool = pool_read(one, kind, error);
    g_autoptr(GHashTable) ids = find_ids(input, kind);

    if (!pool) {
        return false;
    }

    xmlNode *copy =
        xmlNewChild(xmlDocGetRootElement(doc), NULL, xmlDocGetRootElement(pool)->name, NULL);

    XML_FOR_EACH (object, xmlDocGetRootElement(pool), pool_element(kind)) {
        if (g_hash_table_contains(ids, GINT_TO_POINTER(xml_int(object, "ID", -1))) &&
            is_usable(object, kind)) {
            xmlAddChild(copy, xmlDocCopyNode(object, doc, 1));
        }
    }
    return true;
}

static void
drop_requirements_without_vm(xmlNode *root, GString *log)
{
    g_autoptr(GHashTable) kept = g_hash_table_new(NULL, NULL);
    xmlNode *next = xml_find(root, "REQUIREMENTS/VM");

    XML_FOR_EACH (vm, root, "VM_POOL/VM") {
        g_hash_table_add(kept, GINT_TO_POINTER(xml_int(vm, "ID", -1)));
    }
    while (next) {
        xmlNode *requirement = next;
        int id = xml_int(requirement, "ID", -1);

        next = xml_next(requirement);
        if (!g_hash_table_contains(kept, GINT_TO_POINTER(id))) {
            g_string_append_printf(
                log,
                "WARN: onefabric: VM %d is passed over, since oned cannot describe it; replace its template with 'onevm update %d FILE'\n",
                id, id);
            xml_remove(requirement);
        }
    }
}

char *
mend_scheduling(struct one *one, const char *base64, GString *log, GError **error)
{
    g_autofree char *input = text_from_base64(base64);
    g_autoptr(xmlDoc) whole = xml_parse(input, ROOT, NULL);

    if (whole) {
        error_set(error, ERROR_FAILED, "the scheduler's input is well-formed, so it is not mended");
        return NULL;
    }

    g_autoptr(xmlDoc) doc = parse_operators_parts(input, error);

    if (!doc || !add_pool(one, ONE_WHOLE_VM, input, doc, error) ||
        !add_pool(one, ONE_VNET, input, doc, error) ||
        !add_pool(one, ONE_VM_GROUP, input, doc, error)) {
        return NULL;
    }
    drop_requirements_without_vm(xmlDocGetRootElement(doc), log);

    g_autofree char *text = xml_to_text(doc);
    const char *root = strstr(text, "<" ROOT);

    return g_base64_encode((const guchar *)root, strlen(root));
}
