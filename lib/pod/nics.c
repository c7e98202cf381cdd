#include "pod/nics.h"

#include "pod/names.h"
#include "pod/value.h"
#include "util/text.h"

#define DGX_H100_NICS "18:00.0 40:00.0 4f:00.0 5e:00.0 9a:00.0 c0:00.0 ce:00.0 dc:00.0"
#define FUNCTIONS 8

static bool
read_addresses(const char *text, const struct pod_shape *shape, pci_address_t *addresses,
               GError **error)
{
    g_auto(GStrv) words = text_split_list(pod_text_or(text, DGX_H100_NICS));

    if (pod_is_given(text) && (int)g_strv_length(words) != shape->rails) {
        return fail(error, ERROR_USAGE,
                    "pci has %u addresses, and rails is %d; give one for each NIC, or change rails",
                    g_strv_length(words), shape->rails);
    }
    for (int i = 0; i < shape->rails; i++) {
        if (!pci_parse(words[i], &addresses[i])) {
            return fail(error, ERROR_USAGE, "pci has '%.40s'; write an address like 0000:18:00.0",
                        words[i]);
        }
        if (i &&
            (addresses[i] < addresses[i - 1] || pci_same_slot(addresses[i], addresses[i - 1]))) {
            return fail(
                error, ERROR_USAGE,
                "pci has %s after %s; rails count in PCI order, so list each NIC once, ascending",
                words[i], words[i - 1]);
        }
        if ((int)(addresses[i] % FUNCTIONS) + shape->rail_planes > FUNCTIONS) {
            return fail(
                error, ERROR_USAGE,
                "pci has %s, which leaves no function for each of %d planes; give the first",
                words[i], shape->rail_planes);
        }
    }
    return true;
}

/* As systemd names a port of an NVIDIA NIC. */
static char *
name_interface(pci_address_t address)
{
    GString *name = g_string_new("en");
    unsigned function = address % FUNCTIONS;

    if (address >> 16) {
        g_string_append_printf(name, "P%u", (unsigned)(address >> 16));
    }
    g_string_append_printf(name, "p%us%uf%unp%u", (unsigned)(address >> 8 & 0xff),
                           (unsigned)(address >> 3 & 0x1f), function, function);
    return g_string_free(name, FALSE);
}

bool
pod_nics_read(const struct pod_values *values, const struct pod_shape *shape,
              pci_address_t addresses[POD_MAX_RAILS], GPtrArray *interfaces, GError **error)
{
    int count = shape->rails * shape->rail_planes;

    if (!read_addresses(values->pci, shape, addresses, error)) {
        return false;
    }
    if (!pod_is_given(values->interfaces)) {
        for (int i = 0; i < count; i++) {
            g_ptr_array_add(interfaces, name_interface(addresses[i / shape->rail_planes] +
                                                       i % shape->rail_planes));
        }
        return true;
    }

    g_autoptr(GPtrArray) names =
        pod_expand_names("interfaces", values->interfaces, POD_MAX_RAILS * FUNCTIONS, error);

    if (!names) {
        return false;
    }
    if ((int)names->len != count ||
        g_ptr_array_find_with_equal_func(names, POD_EMPTY_SLOT, g_str_equal, NULL)) {
        return fail(error, ERROR_USAGE,
                    "interfaces needs %d names, one for each rail and plane; correct it", count);
    }
    g_ptr_array_extend_and_steal(interfaces, g_steal_pointer(&names));
    return true;
}
