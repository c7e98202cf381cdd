#include "doctor/proof_template.h"

#include "one/devices.h"
#include "one/objects.h"

/* An entry may leave out its vendor and its class. */
static bool
may_be_gpu(const xmlNode *pci)
{
    struct pci_id id = one_parse_pci_id(pci);
    g_autofree char *type = xml_text(pci, "TYPE");

    if (!id.vendor) {
        id.vendor = VENDOR_NVIDIA;
    }
    if (!id.class) {
        return id.vendor == VENDOR_NVIDIA && g_strcmp0(type, "NIC") != 0;
    }
    return pci_is_gpu(id);
}

static int
count_gpus(const xmlDoc *pool, int id)
{
    int gpus = 0;

    XML_FOR_EACH (node, xmlDocGetRootElement(pool), pool_element(ONE_TEMPLATE)) {
        if (xml_int(node, "ID", -1) != id) {
            continue;
        }
        XML_FOR_EACH (pci, node, "TEMPLATE/PCI") {
            gpus += may_be_gpu(pci);
        }
    }
    return gpus;
}

int
proof_template_find(struct one *one, const struct settings *settings, int gpus, GError **error)
{
    g_autofree char *file = settings_file();
    int id = -1;

    if (!*settings->proof_template) {
        error_set(
            error, ERROR_USAGE,
            "repair tests the GPUs in a VM, and has no template for it; as oneadmin, make a VM template with %d GPUs and an image that has qemu-guest-agent, NVIDIA's driver, DCGM and all_reduce_perf, and set proof_template to its name in %s",
            gpus, file);
        return -1;
    }
    if (!one_find(one, ONE_TEMPLATE, settings->proof_template, &id, error)) {
        g_prefix_error(error, "check proof_template in %s: ", file);
        return -1;
    }

    g_autoptr(xmlDoc) pool = pool_read(one, ONE_TEMPLATE, error);

    if (!pool) {
        return -1;
    }

    int asked = count_gpus(pool, id);

    /* The proof would take the others for lost, and blame the hardware. */
    if (asked < gpus) {
        error_set(
            error, ERROR_USAGE,
            "proof_template asks for %d of a host's %d GPUs; add the others with 'onetemplate update %d'",
            asked, gpus, id);
        return -1;
    }
    return id;
}
