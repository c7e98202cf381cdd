#include "planes/nvswitch/hypervisor.h"

#include <libvirt/virterror.h>

#include "model/vm.h"
#include "util/each.h"
#include "util/xml.h"

static void
keep_quiet(void *context G_GNUC_UNUSED, virErrorPtr error G_GNUC_UNUSED)
{
}

virConnect *
hypervisor_open(const char *uri, GError **error)
{
    virSetErrorFunc(NULL, keep_quiet);

    virConnect *libvirt = virConnectOpen(uri);

    if (!libvirt) {
        error_set(error, ERROR_UNKNOWN, "cannot reach libvirt at %s (%s); check that it runs", uri,
                  virGetLastErrorMessage());
    }
    return libvirt;
}

static void
add_source_address(GArray *devices, const xmlNode *device)
{
    const xmlNode *node = xml_find(device, "source/address");

    if (!node) {
        return;
    }

    g_autofree char *domain = xml_attribute(node, "domain");
    g_autofree char *bus = xml_attribute(node, "bus");
    g_autofree char *slot = xml_attribute(node, "slot");
    g_autofree char *function = xml_attribute(node, "function");
    pci_address_t address = 0;

    if (pci_from_fields(domain, bus, slot, function, &address)) {
        pci_set_add(devices, address);
    }
}

GArray *
hypervisor_parse_devices(const char *domain_xml, int *owner, GError **error)
{
    g_autoptr(xmlDoc) doc = xml_parse(domain_xml, "domain", error);

    if (!doc) {
        return NULL;
    }

    GArray *devices = pci_set_new();

    *owner = xml_int(xmlDocGetRootElement(doc), "metadata/vm/uid", -1);
    XML_FOR_EACH (group, xmlDocGetRootElement(doc), "devices") {
        XML_FOR_EACH (device, group, "hostdev") {
            add_source_address(devices, device);
        }
        XML_FOR_EACH (device, group, "interface") {
            add_source_address(devices, device);
        }
    }
    return devices;
}

GArray *
hypervisor_devices(virDomain *domain, int *owner, GError **error)
{
    g_autofree char *text = virDomainGetXMLDesc(domain, 0);

    if (!text) {
        error_set(error,
                  virGetLastErrorCode() == VIR_ERR_NO_DOMAIN ? ERROR_NOT_FOUND : ERROR_UNKNOWN,
                  "libvirt: %s", virGetLastErrorMessage());
        return NULL;
    }
    return hypervisor_parse_devices(text, owner, error);
}

static void
domain_free(void *domain)
{
    virDomainFree(domain);
}

static GPtrArray *
live_domains(virConnect *libvirt, GError **error)
{
    g_autofree virDomain **found = NULL;
    int count = virConnectListAllDomains(libvirt, &found, VIR_CONNECT_LIST_DOMAINS_ACTIVE);

    if (count < 0) {
        error_set(error, ERROR_UNKNOWN, "libvirt: %s", virGetLastErrorMessage());
        return NULL;
    }

    GPtrArray *domains = g_ptr_array_new_with_free_func(domain_free);

    for (int i = 0; i < count; i++) {
        g_ptr_array_add(domains, found[i]);
    }
    return domains;
}

bool
hypervisor_list_domains(virConnect *libvirt, struct facts *facts, GError **error)
{
    g_autoptr(GPtrArray) domains = live_domains(libvirt, error);

    FOR_EACH (virDomain, domain, domains) {
        g_autoptr(GError) cause = NULL;
        int owner = -1;
        GArray *devices = hypervisor_devices(domain, &owner, &cause);

        if (devices) {
            facts_add_domain(facts, virDomainGetName(domain), devices);
        } else if (!error_is(cause, ERROR_NOT_FOUND)) {
            g_propagate_error(error, g_steal_pointer(&cause));
            return false;
        }
    }
    return domains != NULL;
}

static bool
is_oneadmins_service_vm(virDomain *domain, const GArray *switches)
{
    int owner = -1;
    g_autoptr(GArray) devices = hypervisor_devices(domain, &owner, NULL);

    FOR_EACH_VALUE (pci_address_t, address, switches) {
        if (devices && owner == ONEADMIN_UID && pci_set_has(devices, *address)) {
            return true;
        }
    }
    return false;
}

virDomain *
hypervisor_find_service_vm(virConnect *libvirt, const char *name, const GArray *switches,
                           GError **error)
{
    g_autoptr(virDomain) named = virDomainLookupByName(libvirt, name);
    bool runs = named && virDomainIsActive(named) == 1;
    g_autoptr(GPtrArray) domains = NULL;

    if (!runs && switches->len) {
        domains = live_domains(libvirt, NULL);
    }
    FOR_EACH (virDomain, domain, domains) {
        if (is_oneadmins_service_vm(domain, switches)) {
            virDomainRef(domain);
            return domain;
        }
    }
    if (!named) {
        error_set(error, ERROR_FAILED, "there is no Service VM %s in libvirt; define and start it",
                  name);
    }
    return g_steal_pointer(&named);
}
