#include "one/pool.h"

#include "model/vm.h"
#include "util/text.h"

#define KIB 1024
#define PAGE_CHARACTERS (32 * KIB * KIB)
#define SLOW_SECONDS 1
#define AVOID_SECONDS 60
#define NOT_DONE (-1)
#define FLAW "flaw"

static const struct pool_kind {
    const char *noun;
    const char *element;
    const char *method;
    const char *format; /* Of the owner, the first and last id, and the state or type. */
    const char *table;
    const char *column;
    int max_characters; /* Of an object that is read as it is stored. */
} kinds[] = {
    [ONE_CLUSTER] = {"cluster", "CLUSTER", "one.clusterpool.info", "", "cluster_pool", "body",
                     64 * KIB},
    [ONE_USER] = {"user", "USER", "one.userpool.info", "", "user_pool", "body", 64 * KIB},
    [ONE_GROUP] = {"group", "GROUP", "one.grouppool.info", "", "group_pool", "body", 64 * KIB},
    [ONE_VNET] = {"vNet", "VNET", "one.vnpool.info", "iii", "network_pool", "body", 256 * KIB},
    [ONE_TEMPLATE] = {"VM template of oneadmin's", "VMTEMPLATE", "one.templatepool.info", "iii",
                      "template_pool", "body", 1024 * KIB},
    [ONE_HOST] = {"host", "HOST", "one.hostpool.info", "", "host_pool", "body", 1024 * KIB},
    [ONE_HOOK] = {"hook", "HOOK", "one.hookpool.info", "iii", "hook_pool", "body", 64 * KIB},
    [ONE_VM] = {"VM", "VM", "one.vmpool.info", "iiii", "vm_pool", "short_body", 4 * KIB},
    [ONE_WHOLE_VM] = {"VM", "VM", "one.vmpool.infoextended", "iiii", "vm_pool", "body", 256 * KIB},
    [ONE_VM_GROUP] = {"VM group", "VM_GROUP", "one.vmgrouppool.info", "iii", "vmgroup_pool", "body",
                      256 * KIB},
    [ONE_DOCUMENT] = {"document", "DOCUMENT", "one.documentpool.info", "iiii", "document_pool",
                      "body", 4096 * KIB},
};

struct pool_query {
    enum one_kind kind;
    int owner;
    int state_or_type;
    xml_visitor *visit; /* If set, the objects of oned's list go there, and not into the result. */
    void *data;
};

/* A pool that was slow to fail may be too large, and would use up each later reader's time too. */
static GMutex mutex;
static deadline_t avoided_until[G_N_ELEMENTS(kinds)];

static bool
is_avoided(enum one_kind kind)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mutex);

    return !deadline_passed(avoided_until[kind]);
}

static void
avoid(enum one_kind kind)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mutex);

    avoided_until[kind] = deadline_in(AVOID_SECONDS);
}

static char *
select_page(const struct pool_query *query, int after_id, int rows)
{
    const struct pool_kind *kind = &kinds[query->kind];
    GString *sql = g_string_new(NULL);

    g_string_printf(sql, "SELECT oid, SUBSTR(%s, 1, %d) AS body FROM %s WHERE oid > %d",
                    kind->column, kind->max_characters, kind->table, after_id);
    if (query->owner != ANY_OWNER) {
        g_string_append_printf(sql, " AND uid = %d", query->owner);
    }
    if (query->kind == ONE_VM || query->kind == ONE_WHOLE_VM) {
        g_string_append_printf(sql, " AND state <> %d", STATE_DONE);
    } else if (query->kind == ONE_DOCUMENT) {
        g_string_append_printf(sql, " AND type = %d", query->state_or_type);
    }
    g_string_append_printf(sql, " ORDER BY oid LIMIT %d", rows);
    return g_string_free(sql, FALSE);
}

/* oned gives any value that begins with '<' in base64. */
static void
add_stored(xmlDoc *pool, const struct pool_kind *kind, int id, const char *base64)
{
    g_autofree char *text = text_from_base64(base64);
    g_autoptr(xmlDoc) whole = xml_parse(text, kind->element, NULL);
    g_autoptr(xmlDoc) part = NULL;

    if (!whole) {
        part = xml_parse_beginning(text, kind->element);
    }

    xmlNode *object = xmlDocGetRootElement(whole ? whole : part);

    if (object) {
        object = xmlDocCopyNode(object, pool, 1);
    } else {
        object = xmlNewDocNode(pool, NULL, (const xmlChar *)kind->element, NULL);
    }
    xmlAddChild(xmlDocGetRootElement(pool), object);
    if (!whole) {
        g_autofree char *number = g_strdup_printf("%d", id);
        g_autofree char *flaw = g_strdup_printf(
            "%s %d is damaged or has over %d KiB of text, so only its beginning can be read; shorten or replace its template",
            kind->noun, id, kind->max_characters / KIB);

        xml_remove(xml_find(object, "ID"));
        xmlNewTextChild(object, NULL, (const xmlChar *)"ID", (const xmlChar *)number);
        xmlSetProp(object, (const xmlChar *)FLAW, (const xmlChar *)flaw);
    }
}

static xmlDoc *
new_pool(const char *root)
{
    xmlDoc *pool = xmlNewDoc(NULL);

    xmlDocSetRootElement(pool, xmlNewDocNode(pool, NULL, (const xmlChar *)root, NULL));
    return pool;
}

static xmlDoc *
read_stored(struct one *one, const struct pool_query *query, const char *root, GError **error)
{
    const struct pool_kind *kind = &kinds[query->kind];
    g_autoptr(xmlDoc) pool = new_pool(root);
    int page_rows = PAGE_CHARACTERS / kind->max_characters;
    int last_id = -1;
    int rows = 0;

    do {
        g_autofree char *sql = select_page(query, last_id, page_rows);
        g_autoptr(xmlDoc) page =
            one_call_xml(one, error, "SQL_COMMAND", "one.system.sqlquery", "s", sql);

        if (!page) {
            return NULL;
        }
        rows = 0;
        XML_FOR_EACH (row, xmlDocGetRootElement(page), "RESULT/ROW") {
            g_autofree char *base64 = xml_text(row, "body64");
            int id = xml_int(row, "oid", -1);

            if (id <= last_id) {
                error_set(error, ERROR_UNKNOWN, "oned's rows of %s are out of order", kind->table);
                return NULL;
            }
            add_stored(pool, kind, id, base64);
            last_id = id;
            rows++;
        }
    } while (rows == page_rows);
    return g_steal_pointer(&pool);
}

static void
visit_object(const xmlNode *node, void *pointer)
{
    const struct pool_query *query = pointer;

    if (g_str_equal(node->name, kinds[query->kind].element)) {
        query->visit(node, query->data);
    }
}

static xmlDoc *
read_listed(struct one *one, const struct pool_query *query, const char *root, GError **error)
{
    const struct pool_kind *kind = &kinds[query->kind];
    g_autofree char *text = one_call(one, error, kind->method, kind->format, query->owner, -1, -1,
                                     query->state_or_type);
    xmlDoc *pool = NULL;

    if (!text) {
        return NULL;
    }
    if (!query->visit) {
        pool = xml_parse(text, root, error);
    } else if (xml_visit(text, root, visit_object, (void *)query, error)) {
        pool = new_pool(root);
    }
    if (!pool) {
        g_prefix_error(error, "oned's reply to %s: ", kind->method);
    }
    return pool;
}

static xmlDoc *
read_pool(struct one *one, const struct pool_query *query, GError **error)
{
    const struct pool_kind *kind = &kinds[query->kind];
    g_autofree char *root = g_strconcat(kind->element, "_POOL", NULL);
    g_autoptr(GError) cause = NULL;
    g_autoptr(GError) stored_cause = NULL;
    xmlDoc *pool = NULL;

    if (is_avoided(query->kind)) {
        pool = read_stored(one, query, root, &stored_cause);
    }

    deadline_t slow = deadline_in(SLOW_SECONDS);

    if (!pool) {
        pool = read_listed(one, query, root, &cause);
    }
    if (cause && deadline_passed(slow)) {
        avoid(query->kind);
    }
    if (cause && error_exit_status(cause) == STATUS_UNKNOWN && !stored_cause) {
        pool = read_stored(one, query, root, &stored_cause);
    }
    if (!cause || pool) {
        return pool;
    }
    if (error_is(cause, ERROR_UNKNOWN) && error_is(stored_cause, ERROR_FAILED)) {
        error_set(
            error, ERROR_UNKNOWN,
            "oned cannot list each %s, perhaps for the text in one (%s); run this as oneadmin",
            kind->noun, cause->message);
    } else {
        g_propagate_error(error, g_steal_pointer(&cause));
    }
    return NULL;
}

static struct pool_query
query_for_all(enum one_kind kind)
{
    int owner = kind == ONE_TEMPLATE ? ONEADMIN_UID : ANY_OWNER;

    return (struct pool_query){.kind = kind, .owner = owner, .state_or_type = NOT_DONE};
}

xmlDoc *
pool_read(struct one *one, enum one_kind kind, GError **error)
{
    struct pool_query query = query_for_all(kind);

    return read_pool(one, &query, error);
}

static bool
visit_pool(struct one *one, struct pool_query query, xml_visitor *visit, void *data, GError **error)
{
    query.visit = visit;
    query.data = data;

    g_autoptr(xmlDoc) stored = read_pool(one, &query, error);

    XML_FOR_EACH (node, xmlDocGetRootElement(stored), kinds[query.kind].element) {
        visit(node, data);
    }
    return stored != NULL;
}

bool
pool_visit(struct one *one, enum one_kind kind, xml_visitor *visit, void *data, GError **error)
{
    return visit_pool(one, query_for_all(kind), visit, data, error);
}

bool
pool_visit_whole_vms(struct one *one, int owner, xml_visitor *visit, void *data, GError **error)
{
    struct pool_query query = {.kind = ONE_WHOLE_VM, .owner = owner, .state_or_type = NOT_DONE};

    return visit_pool(one, query, visit, data, error);
}

xmlDoc *
pool_read_vms(struct one *one, int owner, GError **error)
{
    struct pool_query query = {.kind = ONE_VM, .owner = owner, .state_or_type = NOT_DONE};

    return read_pool(one, &query, error);
}

xmlDoc *
pool_read_documents(struct one *one, int type, GError **error)
{
    struct pool_query query = {.kind = ONE_DOCUMENT, .owner = ONEADMIN_UID, .state_or_type = type};

    return read_pool(one, &query, error);
}

/* The stored VM has only its last record, as the rest are in a table of their own. */
static bool
add_earlier_history(struct one *one, int id, xmlNode *last)
{
    int count = xml_int(last, "SEQ", 0);
    g_autofree char *sql = g_strdup_printf(
        "SELECT SUBSTR(body, 1, %d) AS body FROM history WHERE vid = %d AND seq < %d ORDER BY seq",
        KIB, id, count);
    g_autoptr(xmlDoc) rows =
        one_call_xml(one, NULL, "SQL_COMMAND", "one.system.sqlquery", "s", sql);

    XML_FOR_EACH (row, xmlDocGetRootElement(rows), "RESULT/ROW") {
        g_autofree char *base64 = xml_text(row, "body64");
        g_autofree char *text = text_from_base64(base64);
        g_autoptr(xmlDoc) record = xml_parse_beginning(text, "HISTORY");

        if (xml_int(xmlDocGetRootElement(record), "HID", -1) < 0) {
            return false;
        }
        xmlAddPrevSibling(last, xmlDocCopyNode(xmlDocGetRootElement(record), last->doc, 1));
    }
    return rows != NULL;
}

xmlDoc *
pool_read_stored(struct one *one, enum one_kind kind, int id)
{
    g_autofree char *sql =
        g_strdup_printf("SELECT SUBSTR(body, 1, %d) AS body FROM %s WHERE oid = %d",
                        kinds[kind].max_characters, kinds[kind].table, id);
    g_autoptr(xmlDoc) rows =
        one_call_xml(one, NULL, "SQL_COMMAND", "one.system.sqlquery", "s", sql);
    g_autofree char *base64 = xml_text(xmlDocGetRootElement(rows), "RESULT/ROW/body64");
    g_autofree char *text = text_from_base64(base64);
    g_autoptr(xmlDoc) object = xml_parse(text, kinds[kind].element, NULL);
    xmlNode *last = xml_find(xmlDocGetRootElement(object), "HISTORY_RECORDS/HISTORY");

    if (last && !add_earlier_history(one, id, last)) {
        return NULL;
    }
    return g_steal_pointer(&object);
}

char *
pool_flaw(const xmlNode *object)
{
    return xml_attribute(object, FLAW);
}

const char *
pool_noun(enum one_kind kind)
{
    return kinds[kind].noun;
}

const char *
pool_element(enum one_kind kind)
{
    return kinds[kind].element;
}
