#include "model/pci.h"

#include <stdio.h>

#include "util/each.h"

#define CLASS_DISPLAY 0x03
#define CLASS_OTHER_BRIDGE 0x0680
#define FIRST_NVSWITCH 0x1ac0 /* Below it, that class is a chipset's. */

static bool
parse_field(const char *text, guint64 max, guint64 *value)
{
    return text && g_ascii_string_to_unsigned(text + (g_str_has_prefix(text, "0x") ? 2 : 0), 16, 0,
                                              max, value, NULL);
}

bool
pci_from_fields(const char *domain, const char *bus, const char *slot, const char *function,
                pci_address_t *address)
{
    guint64 fields[4];

    if (!parse_field(domain, G_MAXUINT32, &fields[0]) || !parse_field(bus, 0xff, &fields[1]) ||
        !parse_field(slot, 0x1f, &fields[2]) || !parse_field(function, 7, &fields[3])) {
        return false;
    }
    *address = fields[0] << 16 | fields[1] << 8 | fields[2] << 3 | fields[3];
    return true;
}

bool
pci_parse(const char *text, pci_address_t *address)
{
    g_auto(GStrv) fields = g_strsplit_set(text ? text : "", ":.", 5);
    guint count = g_strv_length(fields);

    if (count == 4) {
        return pci_from_fields(fields[0], fields[1], fields[2], fields[3], address);
    }
    /* Without its dot, 0000:03:00 could be a domain, a bus and a slot. */
    return count == 3 && text && strchr(text, '.') > strchr(text, ':') &&
           pci_from_fields("0", fields[0], fields[1], fields[2], address);
}

struct pci_text
pci_format(pci_address_t address)
{
    struct pci_text out;

    snprintf(out.text, sizeof out.text, "%04x:%02x:%02x.%x", (unsigned)(address >> 16),
             (unsigned)(address >> 8 & 0xff), (unsigned)(address >> 3 & 0x1f),
             (unsigned)(address & 7));
    return out;
}

int
pci_compare(pci_address_t a, pci_address_t b)
{
    return (a > b) - (a < b);
}

bool
pci_same_slot(pci_address_t a, pci_address_t b)
{
    return a >> 3 == b >> 3;
}

bool
pci_same_bus(pci_address_t a, pci_address_t b)
{
    return a >> 8 == b >> 8;
}

pci_address_t
pci_without_domain(pci_address_t address)
{
    return address & 0xffff;
}

bool
pci_is_on_root_bus(pci_address_t address)
{
    return pci_same_bus(pci_without_domain(address), 0);
}

GArray *
pci_set_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(pci_address_t));
}

bool
pci_set_has(const GArray *set, pci_address_t address)
{
    FOR_EACH_VALUE (pci_address_t, member, set) {
        if (*member == address) {
            return true;
        }
    }
    return false;
}

void
pci_set_add(GArray *set, pci_address_t address)
{
    if (!pci_set_has(set, address)) {
        g_array_append_val(set, address);
    }
}

void
pci_set_add_slot(GArray *set, pci_address_t address)
{
    for (pci_address_t function = 0; function < 8; function++) {
        pci_set_add(set, (address & ~(pci_address_t)7) | function);
    }
}

bool
pci_is_gpu(struct pci_id id)
{
    return id.vendor == VENDOR_NVIDIA && id.class >> 8 == CLASS_DISPLAY;
}

bool
pci_is_nvswitch(struct pci_id id)
{
    return pci_id_listed(id, "10de:1ac2 10de:1af1 10de:22a3") ||
           (id.vendor == VENDOR_NVIDIA && id.class == CLASS_OTHER_BRIDGE &&
            id.device >= FIRST_NVSWITCH);
}

bool
pci_id_listed(struct pci_id id, const char *list)
{
    char text[20];

    snprintf(text, sizeof text, "%04x:%04x", id.vendor, id.device);
    return strcasestr(list, text) != NULL;
}
