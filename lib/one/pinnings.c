#include "one/pinnings.h"

#include "one/documents.h"
#include "util/each.h"
#include "util/text.h"

#define FORMAT 1

static const char *const step_names[] = {"planned", "exchanging", "starting"};

/* Template syntax cannot carry every text. */
static char *
escape(const char *text)
{
    return g_uri_escape_string(text ? text : "", "<>/:", FALSE);
}

static bool
parse_device(const xmlNode *node, GPtrArray *requests)
{
    g_autofree char *address = xml_text(node, "ADDRESS");
    g_autofree char *mac = xml_text(node, "MAC");
    g_autofree char *settings = xml_text(node, "SETTINGS");
    struct request *request = requests_add(
        requests, &(struct request){.id = {xml_int(node, "VENDOR", 0), xml_int(node, "DEVICE", 0),
                                           xml_int(node, "CLASS", 0)},
                                    .pinned = xml_int(node, "PINNED", 0),
                                    .pci_id = -1,
                                    .nic_id = xml_int(node, "NIC_ID", -1)});

    request->mac = g_uri_unescape_string(mac, NULL);
    request->settings = g_uri_unescape_string(settings ? settings : "", NULL);
    return request->settings && pci_parse(address, &request->address);
}

static void *
parse_pinning(const xmlNode *document)
{
    const xmlNode *node = xml_find(document, "TEMPLATE");
    g_autofree char *step = xml_text(node, "ONEFABRIC_STEP");
    g_autoptr(pinning_t) pinning = pinning_new(xml_int(node, "ONEFABRIC_VM_ID", -1),
                                               xml_int(node, "ONEFABRIC_HOST_ID", -1), NULL);
    bool known = false;

    pinning->id = xml_int(document, "ID", -1);
    pinning->tries = xml_int(node, "ONEFABRIC_TRIES", 0);
    pinning->history = xml_int(node, "ONEFABRIC_HISTORY", 0);
    for (size_t i = 0; i < G_N_ELEMENTS(step_names); i++) {
        if (g_strcmp0(step, step_names[i]) == 0) {
            pinning->step = i;
            known = true;
        }
    }
    XML_FOR_EACH (device, node, "ONEFABRIC_DEVICE") {
        if (!parse_device(device, pinning->requests)) {
            return NULL;
        }
    }
    if (!known || pinning->vm_id < 0 || pinning->host_id < 0) {
        return NULL;
    }
    return g_steal_pointer(&pinning);
}

GPtrArray *
one_read_pinnings(struct one *one, GError **error)
{
    return documents_read(one, DOCUMENT_PINNING, parse_pinning, pinning_free, error);
}

bool
one_store_pinning(struct one *one, struct pinning *pinning, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);

    g_string_printf(text,
                    "NAME=\"devices of VM %d\"\nONEFABRIC_VM_ID=\"%d\"\nONEFABRIC_HOST_ID=\"%d\"\n"
                    "ONEFABRIC_STEP=\"%s\"\nONEFABRIC_TRIES=\"%d\"\nONEFABRIC_HISTORY=\"%u\"\n",
                    pinning->vm_id, pinning->vm_id, pinning->host_id, step_names[pinning->step],
                    pinning->tries, pinning->history);
    FOR_EACH (struct request, request, pinning->requests) {
        /* Until the exchange the VM has these itself, and a tenant's text has no limit. */
        bool kept = pinning->step != PINNING_PLANNED;
        g_autofree char *mac = escape(kept ? request->mac : NULL);
        g_autofree char *settings = escape(kept ? request->settings : NULL);

        g_string_append_printf(
            text,
            "ONEFABRIC_DEVICE=[ADDRESS=\"%s\",PINNED=\"%d\",VENDOR=\"%u\",DEVICE=\"%u\",CLASS=\"%u\",NIC_ID=\"%d\",MAC=\"%s\",SETTINGS=\"%s\"]\n",
            pci_format(request->address).text, request->pinned, request->id.vendor,
            request->id.device, request->id.class, request->nic_id, mac, settings);
    }
    if (pinning->id >= 0) {
        return documents_replace(one, pinning->id, FORMAT, text->str, error);
    }
    pinning->id = documents_create(one, DOCUMENT_PINNING, FORMAT, text->str, error);
    return pinning->id >= 0;
}

bool
one_delete_pinning(struct one *one, const struct pinning *pinning, GError **error)
{
    return documents_delete_if_there(one, pinning->id, error);
}
