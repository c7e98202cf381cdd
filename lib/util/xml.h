/* Conveniences on libxml2.  Paths are element names joined by '/', matched case-sensitively and
 * one level at a time: a tenant can put any element name somewhere in a VM. */
#pragma once

#include <libxml/tree.h>

#include "util/error.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(xmlDoc, xmlFreeDoc)

/* Parses a document whose root must be 'root_name'.  Anything else is ERROR_UNKNOWN. */
xmlDoc *xml_parse(const char *text, const char *root_name, GError **error);

/* The same for a document that was cut short; NULL if not even the root begins.  The root's last
 * member may be incomplete, so it is left empty. */
xmlDoc *xml_parse_beginning(const char *text, const char *root_name);

typedef void xml_visitor(const xmlNode *node, void *data);

/* Calls 'visit' for each member of the root, and has only that one in memory, since a document's
 * tree is ten times its text.  Where xml_parse() would fail, it fails without a call. */
bool xml_visit(const char *text, const char *root_name, xml_visitor *visit, void *data,
               GError **error);

/* The first element at 'path' below 'node', which may be NULL. */
xmlNode *xml_find(const xmlNode *node, const char *path);

/* The next sibling of the same name. */
xmlNode *xml_next(const xmlNode *node);

#define XML_FOR_EACH(item, node, path)                                                             \
    for (xmlNode *item = xml_find(node, path); item; item = xml_next(item))

/* The elements at 'path', by their ID as a pointer. */
GHashTable *xml_index(const xmlNode *node, const char *path);

/* The text at 'path' ("" is 'node' itself) without surrounding space; NULL if absent or empty. */
char *xml_text(const xmlNode *node, const char *path);
/* The same with its space; NULL only if absent. */
char *xml_exact_text(const xmlNode *node, const char *path);
int xml_int(const xmlNode *node, const char *path, int absent);
/* 0 if absent, or if it is no finite number. */
double xml_number(const xmlNode *node, const char *path);
char *xml_attribute(const xmlNode *node, const char *name);

void xml_append_element(GString *xml, const char *name, const char *value);
char *xml_to_text(xmlDoc *doc);

/* Takes the node, which may be NULL, out of its document and frees it. */
void xml_remove(xmlNode *node);
