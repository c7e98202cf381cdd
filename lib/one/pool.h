/* Reading a pool, whatever text its objects hold.
 *
 * oned fails the call for a whole pool if one object has a character beyond U+FFFF, and its owner
 * can put one there.  The objects are then read as oned stores them, by the query that 'onedb'
 * uses. That takes one call for each page, however many of them are at fault, and only the user
 * oneadmin may do it. */
#pragma once

#include "one/client.h"

#define ANY_OWNER (-2)

enum one_kind {
    ONE_CLUSTER,
    ONE_USER,
    ONE_GROUP,
    ONE_VNET,
    ONE_TEMPLATE, /* Of oneadmin's. */
    ONE_HOST,
    ONE_HOOK,
    ONE_VM,       /* Those that are not done, in oned's short form. */
    ONE_WHOLE_VM, /* The same with their templates. */
    ONE_VM_GROUP,
    ONE_DOCUMENT, /* Of oneadmin's. */
};

/* The pool in oned's own form, in no particular order.  No object is left out: see pool_flaw(). */
xmlDoc *pool_read(struct one *one, enum one_kind kind, GError **error);
xmlDoc *pool_read_vms(struct one *one, int owner, GError **error);
xmlDoc *pool_read_documents(struct one *one, int type, GError **error);

/* One object as it is stored; a VM with all its history.  NULL unless it can be read whole. */
xmlDoc *pool_read_stored(struct one *one, enum one_kind kind, int id);

/* NULL if the object is whole.  Else a message that names it and says what to do; it then has its
 * ID and those of its first members that could be read, and all the rest is unknown. */
char *pool_flaw(const xmlNode *object);

/* "vNet", for a message; "VNET", the element of each object. */
const char *pool_noun(enum one_kind kind);
const char *pool_element(enum one_kind kind);

/* Calls 'visit' for each object that pool_read() would give, with far less memory. */
bool pool_visit(struct one *one, enum one_kind kind, xml_visitor *visit, void *data,
                GError **error);
bool pool_visit_whole_vms(struct one *one, int owner, xml_visitor *visit, void *data,
                          GError **error);
