/* The GPUs and NVSwitches on this machine's PCI bus. */
#pragma once

#include "model/pci.h"

#define SYSFS_PCI_DEVICES "/sys/bus/pci/devices"

struct pci_device {
    pci_address_t address;
    struct pci_id id;
    char *driver; /* Or NULL. */
};

struct inventory {
    GPtrArray *devices; /* struct pci_device: all of NVIDIA's, by address. */
    GArray *gpus;
    GArray *switches; /* NVSwitches, and the bridge functions of a B200 if their VPD is readable. */
    bool has_nvswitch;
};
typedef struct inventory inventory_t;

struct inventory *inventory_read(const char *directory, GError **error);
void inventory_free(struct inventory *inventory);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(inventory_t, inventory_free)

/* Whether this is a GPU of a board whose NVSwitches are not on the PCI bus (B200, B300). */
bool gpu_has_hidden_nvswitch(struct pci_id id);
