#include "one/approvals.h"

#include "model/catalog.h"
#include "model/vm.h"
#include "one/documents.h"
#include "util/each.h"
#include "util/text.h"

#define FORMAT 1
#define NO_HOST (-1)

struct approval {
    int id;
    int host_id;
    GPtrArray *wires;
};
typedef struct approval approval_t;

static void
approval_free(void *approval)
{
    g_ptr_array_unref(((struct approval *)approval)->wires);
    g_free(approval);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(approval_t, approval_free)

static void *
parse_approval(const xmlNode *node)
{
    g_autoptr(approval_t) approval = g_new(struct approval, 1);

    *approval = (struct approval){xml_int(node, "ID", -1),
                                  xml_int(node, "TEMPLATE/ONEFABRIC_HOST_ID", NO_HOST),
                                  g_ptr_array_new_with_free_func(wire_free)};
    XML_FOR_EACH (row, node, "TEMPLATE/ONEFABRIC_WIRE") {
        g_autofree char *text = xml_text(row, "SHORT_ADDRESS");
        struct attributes attributes = documents_attributes(row);
        pci_address_t address = 0;

        if (!pci_parse(text, &address)) {
            return NULL;
        }
        wiring_add(approval->wires, wire_parse_approved(address, &attributes));
    }
    return g_steal_pointer(&approval);
}

/* 'approval' is NULL for a host that has none. */
static void
give(struct host *host, const struct approval *approval)
{
    g_ptr_array_unref(host->wires);
    if (approval) {
        host->wires = g_ptr_array_ref(approval->wires);
        host->approval_id = approval->id;
    } else {
        host->wires = g_ptr_array_new_with_free_func(wire_free);
        host->approval_id = -1;
    }
    host->wiring_is_approved = true;
}

/* The template names the document, which saves a boot from reading those of all hosts.  That is
 * the host's word too, so the document must prove itself. */
static bool
apply_named(struct one *one, struct host *host)
{
    if (host->approval_id < 0) {
        return false;
    }

    g_autoptr(xmlDoc) doc =
        one_call_xml(one, NULL, "DOCUMENT", "one.document.info", "i", host->approval_id);
    const xmlNode *node = xmlDocGetRootElement(doc);

    if (xml_int(node, "UID", -1) != ONEADMIN_UID || xml_int(node, "TYPE", -1) != DOCUMENT_WIRING ||
        xml_int(node, "TEMPLATE/ONEFABRIC_FORMAT", -1) != FORMAT ||
        xml_int(node, "TEMPLATE/ONEFABRIC_HOST_ID", NO_HOST) != host->id) {
        return false;
    }

    g_autoptr(approval_t) approval = parse_approval(node);

    if (approval) {
        give(host, approval);
    }
    return approval != NULL;
}

bool
approvals_apply(struct one *one, const GPtrArray *hosts, GError **error)
{
    if (hosts->len == 1 && apply_named(one, hosts->pdata[0])) {
        return true;
    }

    g_autoptr(GPtrArray) approvals =
        documents_read(one, DOCUMENT_WIRING, parse_approval, approval_free, error);
    g_autoptr(GHashTable) by_host = g_hash_table_new(NULL, NULL);

    if (!approvals) {
        return false;
    }
    FOR_EACH (struct approval, approval, approvals) {
        g_hash_table_insert(by_host, GINT_TO_POINTER(approval->host_id), approval);
    }
    FOR_EACH (struct host, host, hosts) {
        const struct approval *approval = g_hash_table_lookup(by_host, GINT_TO_POINTER(host->id));

        host->approval_id = -1;
        if (approval || g_hash_table_contains(by_host, GINT_TO_POINTER(NO_HOST))) {
            give(host, approval);
        }
    }
    return true;
}

static void
append_value(GString *text, const char *name, const char *value)
{
    if (value && *value) {
        g_autofree char *escaped = documents_escape(value);

        g_string_append_printf(text, ",%s=\"%s\"", name, escaped);
    }
}

int
approvals_store(struct one *one, const struct host *host, const GPtrArray *wires, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);

    if (host->approval_id < 0) {
        g_string_append_printf(text, "NAME=\"wiring of host %d\"\n", host->id);
    }
    g_string_append_printf(text, "ONEFABRIC_HOST_ID=\"%d\"\n", host->id);
    FOR_EACH (struct wire, wire, wires) {
        const struct port_role *role = wire_role(wire);

        g_string_append_printf(text, "ONEFABRIC_WIRE=[SHORT_ADDRESS=\"%s\"",
                               pci_format(wire->address).text);
        append_value(text, "ROLE", role->name);
        for (int i = 0; i < WIRE_MAX_VALUES && role->attributes[i].name; i++) {
            append_value(text, role->attributes[i].name, wire->values[i].text);
        }
        g_string_append(text, "]\n");
    }
    if (host->approval_id < 0) {
        return documents_create(one, DOCUMENT_WIRING, FORMAT, text->str, error);
    }
    if (!documents_replace(one, host->approval_id, FORMAT, text->str, error)) {
        return -1;
    }
    return host->approval_id;
}

bool
approvals_are_in_force(struct one *one, bool *in_force, GError **error)
{
    g_autoptr(GPtrArray) approvals =
        documents_read(one, DOCUMENT_WIRING, parse_approval, approval_free, error);

    *in_force = false;
    FOR_EACH (struct approval, approval, approvals) {
        *in_force |= approval->host_id == NO_HOST;
    }
    return approvals != NULL;
}

bool
approvals_put_in_force(struct one *one, GError **error)
{
    return documents_create(one, DOCUMENT_WIRING, FORMAT,
                            "NAME=\"only approved wiring counts\"\nONEFABRIC_HOST_ID=\"-1\"\n",
                            error) >= 0;
}
