#include "util/xml.h"

#include <libxml/parser.h>
#include <libxml/xmlreader.h>
#include <math.h>

#include "util/text.h"

#define OPTIONS (XML_PARSE_NONET | XML_PARSE_HUGE | XML_PARSE_NOERROR | XML_PARSE_NOWARNING)
/* With these, most of oned's values need no allocation. */
#define READ_ONLY_OPTIONS (XML_PARSE_NOCDATA | XML_PARSE_COMPACT)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(xmlParserCtxt, xmlFreeParserCtxt)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(xmlTextReader, xmlFreeTextReader)

static bool
is_named(const xmlNode *node, const char *name)
{
    return node->type == XML_ELEMENT_NODE && g_str_equal(node->name, name);
}

/* NULL if anything comes before it.  That is refused before parsing, because XML_PARSE_HUGE also
 * lifts the limits on entities. */
static const xmlChar *
find_root(const char *text, const char *root_name)
{
    const char *first = text + strspn(text, " \t\r\n");
    g_autofree char *start = g_strconcat("<", root_name, NULL);

    return g_str_has_prefix(first, start) ? (const xmlChar *)first : NULL;
}

static xmlDoc *
parse(const char *text, const char *root_name, int options)
{
    const xmlChar *first = find_root(text, root_name);
    g_autoptr(xmlDoc) doc = first ? xmlReadDoc(first, NULL, "UTF-8", options | OPTIONS) : NULL;
    const xmlNode *root = xmlDocGetRootElement(doc);

    return root && is_named(root, root_name) ? g_steal_pointer(&doc) : NULL;
}

xmlDoc *
xml_parse(const char *text, const char *root_name, GError **error)
{
    xmlDoc *doc = parse(text, root_name, 0);

    if (!doc) {
        error_set(error, ERROR_UNKNOWN, "not a whole <%s> document", root_name);
    }
    return doc;
}

xmlDoc *
xml_parse_beginning(const char *text, const char *root_name)
{
    xmlDoc *doc = parse(text, root_name, XML_PARSE_RECOVER);
    xmlNode *last = xmlLastElementChild(xmlDocGetRootElement(doc));

    if (last) {
        xmlNodeSetContent(last, NULL);
    }
    return doc;
}

/* Without handlers the parser builds nothing. */
static bool
is_well_formed(const xmlChar *text)
{
    g_autoptr(xmlParserCtxt) parser = xmlNewParserCtxt();

    *parser->sax = (xmlSAXHandler){.initialized = XML_SAX2_MAGIC};
    xmlCtxtReadDoc(parser, text, NULL, "UTF-8", OPTIONS);
    return parser->wellFormed;
}

static bool
read_members(const xmlChar *text, const char *root_name, xml_visitor *visit, void *data)
{
    g_autoptr(xmlTextReader) reader =
        xmlReaderForDoc(text, NULL, "UTF-8", OPTIONS | READ_ONLY_OPTIONS);

    if (xmlTextReaderRead(reader) != 1 || !is_named(xmlTextReaderCurrentNode(reader), root_name)) {
        return false;
    }

    int more = xmlTextReaderRead(reader);

    for (; more == 1; more = xmlTextReaderNext(reader)) {
        if (xmlTextReaderNodeType(reader) == XML_READER_TYPE_ELEMENT) {
            const xmlNode *member = xmlTextReaderExpand(reader);

            if (!member) {
                return false;
            }
            visit(member, data);
        }
    }
    return more == 0;
}

bool
xml_visit(const char *text, const char *root_name, xml_visitor *visit, void *data, GError **error)
{
    const xmlChar *first = find_root(text, root_name);

    if (!first || !is_well_formed(first) || !read_members(first, root_name, visit, data)) {
        return fail(error, ERROR_UNKNOWN, "not a whole <%s> document", root_name);
    }
    return true;
}

static xmlNode *
first_named(xmlNode *node, const char *name)
{
    while (node && !is_named(node, name)) {
        node = node->next;
    }
    return node;
}

static bool
has_name(const xmlNode *node, const char *name, size_t length)
{
    return node->type == XML_ELEMENT_NODE && strncmp((const char *)node->name, name, length) == 0 &&
           !node->name[length];
}

xmlNode *
xml_find(const xmlNode *node, const char *path)
{
    for (const char *name = path; node && *name;) {
        size_t length = strcspn(name, "/");

        node = node->children;
        while (node && !has_name(node, name, length)) {
            node = node->next;
        }
        name += length + (name[length] == '/');
    }
    return (xmlNode *)node;
}

xmlNode *
xml_next(const xmlNode *node)
{
    return first_named(node->next, (const char *)node->name);
}

static char *
take_text(xmlChar *content)
{
    g_autofree char *text = content ? g_strstrip(g_strdup((const char *)content)) : NULL;

    xmlFree(content);
    return text && *text ? g_steal_pointer(&text) : NULL;
}

char *
xml_text(const xmlNode *node, const char *path)
{
    return take_text(xmlNodeGetContent(xml_find(node, path)));
}

char *
xml_exact_text(const xmlNode *node, const char *path)
{
    xmlChar *content = xmlNodeGetContent(xml_find(node, path));
    char *text = g_strdup((const char *)content);

    xmlFree(content);
    return text;
}

/* oned skips an element with nothing in it, but not one with an empty CDATA. */
void
xml_append_element(GString *xml, const char *name, const char *value)
{
    g_autofree char *element = *value ? g_markup_printf_escaped("<%s>%s</%s>", name, value, name)
                                      : g_strdup_printf("<%s><![CDATA[]]></%s>", name, name);

    g_string_append(xml, element);
}

char *
xml_to_text(xmlDoc *doc)
{
    xmlChar *text = NULL;
    int length = 0;

    xmlDocDumpMemoryEnc(doc, &text, &length, "UTF-8");
    return take_text(text);
}

void
xml_remove(xmlNode *node)
{
    xmlUnlinkNode(node);
    xmlFreeNode(node);
}

int
xml_int(const xmlNode *node, const char *path, int absent)
{
    g_autofree char *text = xml_text(node, path);
    int number = absent;

    text_to_int(text, G_MININT, G_MAXINT, &number);
    return number;
}

GHashTable *
xml_index(const xmlNode *node, const char *path)
{
    GHashTable *elements = g_hash_table_new(NULL, NULL);

    XML_FOR_EACH (element, node, path) {
        g_hash_table_insert(elements, GINT_TO_POINTER(xml_int(element, "ID", -1)), element);
    }
    return elements;
}

double
xml_number(const xmlNode *node, const char *path)
{
    g_autofree char *text = xml_text(node, path);
    double number = text ? g_ascii_strtod(text, NULL) : 0;

    return isfinite(number) ? number : 0;
}

char *
xml_attribute(const xmlNode *node, const char *name)
{
    return take_text(xmlGetProp(node, (const xmlChar *)name));
}
