#include "one/hosts.h"

#include "one/approvals.h"
#include "one/parse.h"
#include "one/pool.h"
#include "util/each.h"
#include "util/text.h"

#define MERGE 1

/* Of a host whose text is beyond reading, the approved wiring is still known. */
static struct host *
parse_pooled(const xmlNode *node, GError **error)
{
    g_autofree char *flaw = pool_flaw(node);

    if (!flaw) {
        return one_parse_host(node, error);
    }

    g_autofree char *name = xml_text(node, "NAME");
    struct host *host = host_new(xml_int(node, "ID", -1), name ? name : "");

    host->cluster_id = xml_int(node, "CLUSTER_ID", -1);
    host->cluster = xml_text(node, "CLUSTER");
    host->stale = true;
    host->unreadable = g_steal_pointer(&flaw);
    return host;
}

/* The pool can be read where a host's own text fails its call.  Takes 'cause'. */
static struct host *
find_in_pool(struct one *one, int id, GError *cause, GError **error)
{
    g_autoptr(xmlDoc) pool = NULL;

    if (error_is(cause, ERROR_UNKNOWN)) {
        pool = pool_read(one, ONE_HOST, NULL);
    }
    XML_FOR_EACH (node, xmlDocGetRootElement(pool), "HOST") {
        g_autofree char *flaw = pool_flaw(node);

        if (xml_int(node, "ID", -1) == id && !flaw) {
            g_error_free(cause);
            return one_parse_host(node, error);
        }
    }
    g_propagate_error(error, cause);
    return NULL;
}

struct host *
one_read_host(struct one *one, int id, GError **error)
{
    GError *cause = NULL;
    g_autoptr(xmlDoc) doc = one_call_xml(one, &cause, "HOST", "one.host.info", "i", id);
    g_autoptr(host_t) host = NULL;

    if (doc) {
        host = one_parse_host(xmlDocGetRootElement(doc), error);
    } else {
        host = find_in_pool(one, id, cause, error);
    }
    if (!host || !approvals_apply(one, &(GPtrArray){(void **)&host, 1}, error)) {
        return NULL;
    }
    return g_steal_pointer(&host);
}

static int
compare_hosts(const void *a, const void *b)
{
    return (*(struct host *const *)a)->id - (*(struct host *const *)b)->id;
}

struct host_list {
    GPtrArray *hosts;
    GError *error;
};

static void
add_pooled(const xmlNode *node, void *pointer)
{
    struct host_list *list = pointer;
    struct host *host = list->error ? NULL : parse_pooled(node, &list->error);

    if (host) {
        g_ptr_array_add(list->hosts, host);
    }
}

GPtrArray *
one_read_hosts(struct one *one, GError **error)
{
    g_autoptr(GPtrArray) hosts = g_ptr_array_new_with_free_func(host_free);
    struct host_list list = {.hosts = hosts};
    bool is_listed = pool_visit(one, ONE_HOST, add_pooled, &list, error);
    g_autoptr(GError) cause = list.error;

    if (!is_listed) {
        return NULL;
    }
    if (cause) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return NULL;
    }
    if (!hosts->len) {
        error_set(error, ERROR_UNKNOWN, "oned shows no hosts to this account; run as oneadmin");
        return NULL;
    }
    g_ptr_array_sort(hosts, compare_hosts);
    if (!approvals_apply(one, hosts, error)) {
        return NULL;
    }
    return g_steal_pointer(&hosts);
}

bool
one_read_cluster_addresses(struct one *one, const GPtrArray *hosts, GError **error)
{
    g_autoptr(xmlDoc) pool = pool_read(one, ONE_CLUSTER, error);
    g_autoptr(GHashTable) clusters = xml_index(xmlDocGetRootElement(pool), "CLUSTER");

    FOR_EACH (struct host, host, hosts) {
        host->cluster_addresses =
            xml_text(g_hash_table_lookup(clusters, GINT_TO_POINTER(host->cluster_id)),
                     "TEMPLATE/PCI_SHORT_ADDRESS");
    }
    return pool != NULL;
}

static bool
update(struct one *one, int host_id, const char *attributes, GError **error)
{
    g_autofree char *xml = g_strconcat("<TEMPLATE>", attributes, "</TEMPLATE>", NULL);
    g_autofree char *reply = one_call(one, error, "one.host.update", "isi", host_id, xml, MERGE);

    return reply != NULL;
}

bool
one_set_host_status(struct one *one, int host_id, enum host_status status, GError **error)
{
    g_autofree char *reply = one_call(one, error, "one.host.status", "ii", host_id, status);

    return reply != NULL;
}

bool
one_add_bare_metal(struct one *one, const char *name, int cluster_id, GError **error)
{
    g_autofree char *number =
        one_call(one, error, "one.host.allocate", "sssi", name, "dummy", "dummy", cluster_id);
    int id = -1;

    if (!number) {
        return false;
    }
    if (!text_to_int(number, 0, G_MAXINT, &id)) {
        return fail(error, ERROR_UNKNOWN, "oned gave the new host no id");
    }

    if (!one_set_host_status(one, id, HOST_STATUS_OFFLINE, error) ||
        !one_set_host_attributes(
            one, id,
            (const char *[]){"ONEFABRIC_BARE_METAL", "YES", "ONEFABRIC_MODE", "observe", NULL},
            error)) {
        g_free(one_call(one, NULL, "one.host.delete", "i", id));
        return false;
    }
    return true;
}

static const char *
vector_of(const struct wire *wire)
{
    return wire_role(wire)->vector;
}

static void
append_wire(GString *xml, const struct wire *wire)
{
    const struct wire_attribute *attributes = wire_role(wire)->attributes;

    g_string_append_printf(xml, "<%s>", vector_of(wire));
    xml_append_element(xml, "SHORT_ADDRESS", pci_format(wire->address).text);
    for (int i = 0; i < WIRE_MAX_VALUES && attributes[i].name; i++) {
        const char *text = wire->values[i].text;

        xml_append_element(xml, attributes[i].name, text ? text : "");
    }
    g_string_append_printf(xml, "</%s>", vector_of(wire));
}

static bool
approve(struct one *one, const struct host *host, const GPtrArray *wires, GString *xml,
        GError **error)
{
    int id = approvals_store(one, host, wires, error);

    g_string_append_printf(xml, "<%s>%d</%s>", APPROVAL_ATTRIBUTE, id, APPROVAL_ATTRIBUTE);
    return id >= 0 && update(one, host->id, xml->str, error);
}

bool
one_approve_wiring(struct one *one, const struct host *host, GError **error)
{
    g_autoptr(GString) xml = g_string_new(NULL);

    return approve(one, host, host->wires, xml, error);
}

bool
one_store_wiring(struct one *one, const struct host *host, const GPtrArray *wires, GError **error)
{
    g_autoptr(GString) xml = g_string_new(NULL);
    g_autoptr(GHashTable) written = g_hash_table_new(g_str_hash, g_str_equal);

    FOR_EACH (struct wire, wire, wires) {
        append_wire(xml, wire);
        g_hash_table_add(written, (char *)vector_of(wire));
    }
    /* A merge replaces only the kinds that it has. */
    FOR_EACH (struct wire, wire, host->written) {
        if (g_hash_table_add(written, (char *)vector_of(wire))) {
            xml_append_element(xml, vector_of(wire), "");
        }
    }
    return approve(one, host, wires, xml, error);
}

static void
append_device(GString *xml, const struct host_device *device)
{
    g_string_append_printf(
        xml,
        "<ONEFABRIC_NARROWING_PCI><VENDOR>%04x</VENDOR><DEVICE>%04x</DEVICE><CLASS>%04x</CLASS><NUMA_NODE>%d</NUMA_NODE>",
        device->id.vendor, device->id.device, device->id.class, device->numa_node);
    xml_append_element(xml, "ADDRESS", pci_format(device->address).text);
    xml_append_element(xml, "SHORT_ADDRESS", device->short_address);
    xml_append_element(xml, "IFNAME", device->interface);
    g_string_append(xml, "</ONEFABRIC_NARROWING_PCI>");
}

bool
one_store_narrowing(struct one *one, int host_id, const char *short_addresses,
                    const struct narrowing_note *note, const GArray *devices, GError **error)
{
    g_autoptr(GString) xml = g_string_new(NULL);

    xml_append_element(xml, "PCI_SHORT_ADDRESS", short_addresses ? short_addresses : "");
    g_string_append_printf(xml, "<ONEFABRIC_NARROWING><FORMAT>%d</FORMAT><WIDENED>%d</WIDENED>",
                           NARROWING_FORMAT, note->widened);
    xml_append_element(xml, "TO", note->to);
    xml_append_element(xml, "FORMER", note->former ? note->former : "");
    g_string_append(xml, "</ONEFABRIC_NARROWING>");
    FOR_EACH_VALUE (struct host_device, device, devices) {
        append_device(xml, device);
    }
    return update(one, host_id, xml->str, error);
}

bool
one_forget_narrowing(struct one *one, int host_id, GError **error)
{
    return one_set_host_attributes(
        one, host_id,
        (const char *[]){"ONEFABRIC_NARROWING", "", "ONEFABRIC_NARROWING_PCI", "", NULL}, error);
}

bool
one_set_host_attributes(struct one *one, int host_id, const char *const *pairs, GError **error)
{
    g_autoptr(GString) xml = g_string_new(NULL);

    for (; *pairs; pairs += 2) {
        xml_append_element(xml, pairs[0], pairs[1]);
    }
    return update(one, host_id, xml->str, error);
}
