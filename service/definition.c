#include "definition.h"

#include <libxml/parser.h>

#include "util/each.h"
#include "util/file.h"
#include "util/xml.h"

#define SITE_TEMPLATE "/etc/one/one-fabricmanager.xml"
#define OUR_TEMPLATE PKGDATADIR "/one-fabricmanager.xml"

static xmlNode *
add_child(xmlNode *parent, const char *name)
{
    return xmlNewChild(parent, NULL, BAD_CAST name, NULL);
}

static xmlNode *
child(xmlNode *parent, const char *name)
{
    xmlNode *found = xml_find(parent, name);

    return found ? found : add_child(parent, name);
}

static void
set_text(xmlNode *node, const char *text)
{
    xmlNodeSetContent(node, NULL);
    xmlNodeAddContent(node, BAD_CAST text);
}

static void
set(xmlNode *node, const char *name, const char *value)
{
    xmlSetProp(node, BAD_CAST name, BAD_CAST value);
}

static void
add_switch(xmlNode *devices, pci_address_t address)
{
    static const char *const names[] = {"domain", "bus", "slot", "function"};
    g_auto(GStrv) fields = g_strsplit_set(pci_format(address).text, ":.", -1);
    xmlNode *device = add_child(devices, "hostdev");
    xmlNode *source = add_child(add_child(device, "source"), "address");

    set(device, "mode", "subsystem");
    set(device, "type", "pci");
    set(device, "managed", "no");
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *number = g_strconcat("0x", fields[i], NULL);

        set(source, names[i], number);
    }
}

static xmlDoc *
read_template(GError **error)
{
    const char *path =
        g_file_test(SITE_TEMPLATE, G_FILE_TEST_EXISTS) ? SITE_TEMPLATE : OUR_TEMPLATE;
    g_autofree char *text = file_read_text(path, error);
    g_autoptr(xmlDoc) doc = text ? xmlReadDoc(BAD_CAST text, NULL, "UTF-8",
                                              XML_PARSE_NONET | XML_PARSE_NOBLANKS |
                                                  XML_PARSE_NOERROR | XML_PARSE_NOWARNING)
                                 : NULL;

    if (text && !xml_find((xmlNode *)doc, "domain/devices/disk")) {
        error_set(error, ERROR_USAGE,
                  "%s is not a well-formed <domain> with a <disk>; compare it with " OUR_TEMPLATE,
                  path);
        return NULL;
    }
    return g_steal_pointer(&doc);
}

char *
definition_make(const char *name, const char *uuid, const char *image, const GPtrArray *switches,
                GError **error)
{
    g_autoptr(xmlDoc) doc = read_template(error);

    if (!doc) {
        return NULL;
    }

    xmlNode *domain = xmlDocGetRootElement(doc);
    xmlBuffer *buffer = xmlBufferCreate();

    set_text(child(domain, "name"), name);
    if (uuid) {
        set_text(child(domain, "uuid"), uuid);
    }
    set(child(xml_find(domain, "devices/disk"), "source"), "file", image);
    FOR_EACH (struct pci_device, device, switches) {
        add_switch(xml_find(domain, "devices"), device->address);
    }
    xmlNodeDump(buffer, doc, domain, 0, 1);

    char *text = g_strconcat((const char *)xmlBufferContent(buffer), "\n", NULL);

    xmlBufferFree(buffer);
    return text;
}
