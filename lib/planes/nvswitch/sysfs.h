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
    GArray *switches; /* NVSwitches, and the bridge once it has been added. */
    bool has_nvswitch;
    bool has_bridge;     /* It is a B200 or B300 board; see bridge.h. */
    GPtrArray *adapters; /* struct pci_device: on such a board, Mellanox's physical functions. */
};
typedef struct inventory inventory_t;

struct inventory *inventory_read(const char *directory, GError **error);
void inventory_free(struct inventory *inventory);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(inventory_t, inventory_free)

/* Whether this is a GPU of a board whose NVSwitches are not on the PCI bus (B200, B300). */
bool gpu_has_hidden_nvswitch(struct pci_id id);
