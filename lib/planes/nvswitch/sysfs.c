#include "planes/nvswitch/sysfs.h"

#include "util/each.h"

#define VENDOR_MELLANOX 0x15b3

static unsigned
read_number(const char *directory, const char *device, const char *name)
{
    g_autofree char *path = g_build_filename(directory, device, name, NULL);
    g_autofree char *text = NULL;

    if (!g_file_get_contents(path, &text, NULL, NULL)) {
        return 0;
    }
    return (unsigned)g_ascii_strtoull(text, NULL, 16);
}

static bool
is_virtual_function(const char *directory, const char *device)
{
    g_autofree char *path = g_build_filename(directory, device, "physfn", NULL);

    return g_file_test(path, G_FILE_TEST_IS_SYMLINK);
}

static void
device_free(void *device)
{
    g_free(((struct pci_device *)device)->driver);
    g_free(device);
}

static int
compare_devices(const void *left, const void *right)
{
    return pci_compare((*(struct pci_device *const *)left)->address,
                       (*(struct pci_device *const *)right)->address);
}

static struct pci_device *
device_new(const char *directory, const char *name, pci_address_t address, struct pci_id id)
{
    g_autofree char *link = g_build_filename(directory, name, "driver", NULL);
    g_autofree char *driver = g_file_read_link(link, NULL);

    return g_memdup2(&(struct pci_device){address, id, driver ? g_path_get_basename(driver) : NULL},
                     sizeof(struct pci_device));
}

struct inventory *
inventory_read(const char *directory, GError **error)
{
    g_autoptr(GDir) devices = g_dir_open(directory, 0, error);
    const char *name = NULL;
    pci_address_t address = 0;

    if (!devices) {
        return NULL;
    }

    struct inventory *inventory = g_new(struct inventory, 1);

    *inventory = (struct inventory){.devices = g_ptr_array_new_with_free_func(device_free),
                                    .gpus = pci_set_new(),
                                    .switches = pci_set_new(),
                                    .adapters = g_ptr_array_new_with_free_func(device_free)};
    while ((name = g_dir_read_name(devices))) {
        struct pci_id id = {read_number(directory, name, "vendor"),
                            read_number(directory, name, "device"),
                            read_number(directory, name, "class") >> 8};

        if (!pci_parse(name, &address)) {
            continue;
        }
        if (id.vendor == VENDOR_NVIDIA) {
            g_ptr_array_add(inventory->devices, device_new(directory, name, address, id));
        } else if (id.vendor == VENDOR_MELLANOX && !is_virtual_function(directory, name)) {
            g_ptr_array_add(inventory->adapters, device_new(directory, name, address, id));
        }
        inventory->has_bridge |= gpu_has_hidden_nvswitch(id);
        inventory->has_nvswitch |= pci_is_nvswitch(id) || gpu_has_hidden_nvswitch(id);
        if (pci_is_gpu(id)) {
            pci_set_add(inventory->gpus, address);
        } else if (pci_is_nvswitch(id)) {
            pci_set_add_slot(inventory->switches, address);
        }
    }
    if (!inventory->has_bridge) {
        g_ptr_array_set_size(inventory->adapters, 0);
    }
    g_ptr_array_sort(inventory->devices, compare_devices);
    g_ptr_array_sort(inventory->adapters, compare_devices);
    return inventory;
}

void
inventory_free(struct inventory *inventory)
{
    if (inventory) {
        g_ptr_array_unref(inventory->devices);
        g_ptr_array_unref(inventory->adapters);
        g_array_unref(inventory->gpus);
        g_array_unref(inventory->switches);
        g_free(inventory);
    }
}

bool
gpu_has_hidden_nvswitch(struct pci_id id)
{
    return pci_id_listed(id, "10de:2901 10de:29bc 10de:3182");
}
