#include "one/hosts.h"

#include "util/each.h"

#define MERGE 1

static void
append_attribute(GString *xml, const char *name, const char *value)
{
    g_autofree char *element = g_markup_printf_escaped("<%s>%s</%s>", name, value, name);

    g_string_append(xml, element);
}

static bool
update(struct one *one, int host_id, const char *attributes, GError **error)
{
    g_autofree char *xml = g_strconcat("<TEMPLATE>", attributes, "</TEMPLATE>", NULL);
    g_autofree char *reply = one_call(one, error, "one.host.update", "isi", host_id, xml, MERGE);

    return reply != NULL;
}

bool
one_store_wiring(struct one *one, int host_id, const GPtrArray *wires, GError **error)
{
    g_autoptr(GString) xml = g_string_new(wires->len ? "" : "<SPX_NIC/>");

    FOR_EACH (struct wire, wire, wires) {
        g_string_append(xml, "<SPX_NIC>");
        append_attribute(xml, "SHORT_ADDRESS", pci_format(wire->address).text);
        append_attribute(xml, "SPX_NIC_IP", wire->spelt.nic_ip);
        append_attribute(xml, "SPX_LEAF_IP", wire->spelt.leaf);
        append_attribute(xml, "SPX_LEAF_PORT", wire->spelt.port);
        g_string_append(xml, "</SPX_NIC>");
    }
    return update(one, host_id, xml->str, error);
}

bool
one_set_host_attributes(struct one *one, int host_id, const char *const *pairs, GError **error)
{
    g_autoptr(GString) xml = g_string_new(NULL);

    for (; *pairs; pairs += 2) {
        append_attribute(xml, pairs[0], pairs[1]);
    }
    return update(one, host_id, xml->str, error);
}
