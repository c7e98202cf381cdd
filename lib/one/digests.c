#include "one/digests.h"

#include "one/documents.h"
#include "one/pool.h"

/* These change by themselves. */
static const char *const gauges[] = {"MONITORING", "LAST_POLL", "DATASTORES", NULL};

/* These change with each VM that uses the vNet. */
static const char *const leases[] = {"USED_LEASES",  "AR_POOL",   "UPDATED_VMS", "OUTDATED_VMS",
                                     "UPDATING_VMS", "ERROR_VMS", NULL};

static void
add_word(GString *text, const xmlChar *word)
{
    g_string_append(text, (const char *)word);
    g_string_append_c(text, '\0');
}

/* Only an object's own members and a host's share are left out, never a template's attribute. */
static bool
is_left_out(const xmlNode *node, const xmlNode *object, const char *const *names)
{
    return (node->parent == object || xmlStrEqual(node->parent->name, (xmlChar *)"HOST_SHARE")) &&
           g_strv_contains(names, (const char *)node->name);
}

/* Its names and texts in their order, with a mark for each element's end. */
static GString *
flatten(const xmlNode *object, const char *const *left_out)
{
    GString *text = g_string_new(NULL);
    const xmlNode *node = object->children;

    while (node) {
        if (node->type != XML_ELEMENT_NODE) {
            add_word(text, node->content ? node->content : node->name);
        } else if (node->children && !is_left_out(node, object, left_out)) {
            add_word(text, node->name);
            node = node->children;
            continue;
        } else if (!is_left_out(node, object, left_out)) {
            add_word(text, node->name);
            g_string_append_c(text, '\1');
        }
        while (!node->next && node->parent != object) {
            node = node->parent;
            g_string_append_c(text, '\1');
        }
        node = node->next;
    }
    return text;
}

static void
add_text(GChecksum *checksum, const char *text)
{
    g_checksum_update(checksum, (const guchar *)text, (gssize)strlen(text) + 1);
}

static char *
digest_of(const xmlNode *object, const char *const *left_out)
{
    g_autoptr(GString) text = flatten(object, left_out);

    return g_compute_checksum_for_data(G_CHECKSUM_SHA256, (const guchar *)text->str, text->len);
}

static void
add_host(const xmlNode *node, void *pointer)
{
    struct one_digests *digests = pointer;
    g_autofree char *digest = digest_of(node, gauges);
    g_autofree char *id = g_strdup_printf("%d", xml_int(node, "ID", -1));
    GChecksum *own = g_checksum_new(G_CHECKSUM_SHA256);

    add_text(own, digest);
    g_hash_table_insert(digests->by_host, GINT_TO_POINTER(xml_int(node, "ID", -1)), own);
    add_text(digests->shared, id);
    add_text(digests->whole, digest);
}

static void
add_vm(const xmlNode *node, void *pointer)
{
    struct one_digests *digests = pointer;
    g_autofree char *digest = digest_of(node, gauges);
    g_autofree char *flaw = pool_flaw(node);

    XML_FOR_EACH (record, node, "HISTORY_RECORDS/HISTORY") {
        GChecksum *host =
            g_hash_table_lookup(digests->by_host, GINT_TO_POINTER(xml_int(record, "HID", -1)));

        if (host) {
            add_text(host, digest);
        }
    }
    /* Its host is not known. */
    if (flaw) {
        add_text(digests->shared, digest);
    }
    add_text(digests->whole, digest);
}

static void
add_vnet(const xmlNode *node, void *pointer)
{
    struct one_digests *digests = pointer;
    g_autofree char *without_leases = digest_of(node, leases);
    g_autofree char *digest = digest_of(node, gauges);

    add_text(digests->shared, without_leases);
    add_text(digests->whole, digest);
}

static bool
add_documents(struct one *one, enum document_type type, struct one_digests *digests)
{
    g_autoptr(xmlDoc) pool = pool_read_documents(one, type, NULL);

    if (!pool) {
        return false;
    }

    g_autofree char *digest = digest_of(xmlDocGetRootElement(pool), gauges);

    add_text(digests->shared, digest);
    add_text(digests->whole, digest);
    return true;
}

struct one_digests *
one_read_digests(struct one *one)
{
    static const enum document_type types[] = {DOCUMENT_TENANT, DOCUMENT_MAINTENANCE,
                                               DOCUMENT_PINNING, DOCUMENT_WIRING};
    g_autoptr(one_digests_t) digests = g_new(struct one_digests, 1);

    *digests = (struct one_digests){
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_checksum_free),
        g_checksum_new(G_CHECKSUM_SHA256), g_checksum_new(G_CHECKSUM_SHA256)};
    if (!pool_visit(one, ONE_HOST, add_host, digests, NULL) ||
        !pool_visit(one, ONE_WHOLE_VM, add_vm, digests, NULL) ||
        !pool_visit(one, ONE_VNET, add_vnet, digests, NULL)) {
        return NULL;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        if (!add_documents(one, types[i], digests)) {
            return NULL;
        }
    }

    g_autofree char *rules = one_call(one, NULL, "one.acl.info", "");

    if (!rules) {
        return NULL;
    }
    add_text(digests->whole, rules);
    return g_steal_pointer(&digests);
}

void
one_digests_free(struct one_digests *digests)
{
    g_hash_table_unref(digests->by_host);
    g_checksum_free(digests->shared);
    g_checksum_free(digests->whole);
    g_free(digests);
}

const char *
one_digest_of_host(const struct one_digests *digests, int host_id)
{
    GChecksum *checksum = g_hash_table_lookup(digests->by_host, GINT_TO_POINTER(host_id));

    return checksum ? g_checksum_get_string(checksum) : "";
}
