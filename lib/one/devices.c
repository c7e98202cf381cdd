#include "one/devices.h"

#include "util/text.h"

/* What oned fills in when it gives an entry a device, and when it gives a NIC a lease. */
static const char *const of_device[] = {
    "ADDRESS",     "ATTACH",    "BUS",       "CLASS",      "DEVICE",       "DOMAIN",
    "FUNCTION",    "MDEV_MODE", "NUMA_NODE", "PCI_ID",     "PREV_ADDRESS", "SHORT_ADDRESS",
    "SLOT",        "UUID",      "VENDOR",    "VM_ADDRESS", "VM_BUS_INDEX", "VM_DOMAIN",
    "VM_FUNCTION", "VM_SLOT",   NULL};
static const char *const of_lease[] = {"AR_ID",      "CLUSTER_ID", "IP",      "IP6",
                                       "IP6_GLOBAL", "IP6_LINK",   "IP6_ULA", "MAC",
                                       "NETWORK",    "NIC_ID",     "TARGET",  NULL};

static unsigned
hex_at(const xmlNode *node, const char *path)
{
    g_autofree char *text = xml_text(node, path);

    return text ? (unsigned)g_ascii_strtoull(text, NULL, 16) : 0;
}

struct pci_id
one_parse_pci_id(const xmlNode *pci)
{
    return (struct pci_id){hex_at(pci, "VENDOR"), hex_at(pci, "DEVICE"), hex_at(pci, "CLASS")};
}

static pci_address_t
address_at(const xmlNode *node, const char *path)
{
    g_autofree char *text = xml_text(node, path);
    pci_address_t address = 0;

    return pci_parse(text, &address) ? address : 0;
}

/* We attach as oneadmin, so nothing may be tidied: oned checks a tenant's right to NETWORK_ID only
 * where TYPE is exactly NIC. */
static char *
kept_settings(const xmlNode *pci, bool has_lease)
{
    GString *settings = g_string_new(NULL);

    for (xmlNode *node = xmlFirstElementChild((xmlNode *)pci); node;
         node = xmlNextElementSibling(node)) {
        const char *name = (const char *)node->name;
        g_autofree char *value = xml_exact_text(node, "");

        if (!g_strv_contains(of_device, name) && !(has_lease && g_strv_contains(of_lease, name))) {
            xml_append_element(settings, name, value);
        }
    }
    return g_string_free(settings, FALSE);
}

void
one_parse_request(const xmlNode *pci, GPtrArray *requests)
{
    g_autofree char *type = xml_exact_text(pci, "TYPE");
    g_autofree char *root = xml_text(pci, "ROOT");
    g_autofree char *aliases = xml_text(pci, "ALIAS_IDS");
    bool is_nic = g_strcmp0(type, "NIC") == 0;
    bool has_lease = is_nic && xml_int(pci, "NETWORK_ID", -1) >= 0;
    struct pci_id id = one_parse_pci_id(pci);
    bool pinned = !id.vendor && !id.device && !id.class;
    bool dedicated = text_matches("(?i)dedicated", root);
    struct request *request = requests_add(
        requests,
        &(struct request){.id = id,
                          .pinned = pinned,
                          .address = address_at(pci, pinned ? "SHORT_ADDRESS" : "ADDRESS"),
                          .previous = address_at(pci, "PREV_ADDRESS"),
                          .pci_id = xml_int(pci, "PCI_ID", -1),
                          .nic_id = is_nic ? xml_int(pci, "NIC_ID", 0) : -1,
                          .fixed = aliases || dedicated,
                          .dedicated = dedicated});

    request->mac = has_lease ? xml_text(pci, "MAC") : NULL;
    request->settings = kept_settings(pci, has_lease);
}

bool
one_detach_device(struct one *one, int vm_id, const struct request *request, GError **error)
{
    bool is_nic = request->nic_id >= 0;
    g_autofree char *reply = one_call(one, error, is_nic ? "one.vm.detachnic" : "one.vm.detachpci",
                                      "ii", vm_id, is_nic ? request->nic_id : request->pci_id);

    return reply != NULL;
}

static void
append_id(GString *xml, const char *name, unsigned id)
{
    if (id) {
        g_string_append_printf(xml, "<%s>%04x</%s>", name, id, name);
    }
}

bool
one_attach_device(struct one *one, int vm_id, const struct request *request,
                  const char *short_address, GError **error)
{
    g_autoptr(GString) xml = g_string_new("<TEMPLATE><PCI>");

    if (short_address) {
        xml_append_element(xml, "SHORT_ADDRESS", short_address);
    } else {
        append_id(xml, "VENDOR", request->id.vendor);
        append_id(xml, "DEVICE", request->id.device);
        append_id(xml, "CLASS", request->id.class);
    }
    /* The MAC names the whole lease, and oned takes only one kind of address. */
    if (short_address && request->mac) {
        xml_append_element(xml, "MAC", request->mac);
    }
    g_string_append_printf(xml, "%s</PCI></TEMPLATE>", request->settings);

    g_autofree char *reply =
        one_call(one, error, request->nic_id >= 0 ? "one.vm.attachnic" : "one.vm.attachpci", "is",
                 vm_id, xml->str);

    return reply != NULL;
}
