/* Which GPUs and NICs share a PCIe switch, for the probe. */
#include <stdio.h>

#include "actions.h"
#include "planes/nvswitch/sysfs.h"
#include "util/text.h"

#define VENDORS "0x(10de|15b3)\\s*"

/* A device's path names each bridge above it: the root port, then a switch's upstream port and one
 * of its downstream ports, and so on.  Returns the first upstream port. */
static char *
switch_above(const char *directory)
{
    g_autofree char *path = realpath(directory, NULL);
    g_auto(GStrv) names = g_strsplit(path ? path : "", "/", -1);
    g_autoptr(GPtrArray) chain = g_ptr_array_new();
    pci_address_t address = 0;

    for (char **name = names; *name; name++) {
        if (pci_parse(*name, &address)) {
            g_ptr_array_add(chain, *name);
        }
    }
    return chain->len >= 4 ? g_strdup(chain->pdata[1]) : NULL;
}

/* Virtual functions would fill the datagram that carries all monitoring. */
static bool
is_of_interest(const char *directory)
{
    g_autofree char *vendor_path = g_build_filename(directory, "vendor", NULL);
    g_autofree char *class_path = g_build_filename(directory, "class", NULL);
    g_autofree char *parent_path = g_build_filename(directory, "physfn", NULL);
    g_autofree char *vendor = NULL;
    g_autofree char *class = NULL;

    return g_file_get_contents(vendor_path, &vendor, NULL, NULL) && text_matches(VENDORS, vendor) &&
           g_file_get_contents(class_path, &class, NULL, NULL) &&
           text_matches("0x0[23].*\\s*", class) && !g_file_test(parent_path, G_FILE_TEST_EXISTS);
}

static gboolean
print_switch(void *address, void *devices, void *unused G_GNUC_UNUSED)
{
    printf("ONEFABRIC_PCIE_SWITCH=[ADDRESS=\"%s\",DEVICES=\"%s\"]\n", (char *)address,
           (char *)devices);
    return FALSE;
}

void
print_topology(void)
{
    g_autoptr(GDir) devices = g_dir_open(SYSFS_PCI_DEVICES, 0, NULL);
    g_autoptr(GTree) switches =
        g_tree_new_full((GCompareDataFunc)(void *)strcmp, NULL, g_free, g_free);
    const char *name = NULL;

    while (devices && (name = g_dir_read_name(devices))) {
        g_autofree char *directory = g_build_filename(SYSFS_PCI_DEVICES, name, NULL);

        if (!is_of_interest(directory)) {
            continue;
        }

        char *above = switch_above(directory);

        if (above) {
            g_tree_insert(switches, above,
                          g_strjoin(" ", name, g_tree_lookup(switches, above), NULL));
        }
    }
    g_tree_foreach(switches, print_switch, NULL);
}
