#include "cloud.h"

#include <math.h>

/* An H100 board: the module of each GPU in PCI order, and the modules of each partition. */
static const char modules[] = "85764132";
static const char *const partitions[] = {"12345678", "1234", "5678", "13", "24", "57", "68", "1",
                                         "2",        "3",    "4",    "5",  "6",  "7",  "8"};
const struct pci_id h100 = {VENDOR_NVIDIA, 0x2330, 0x0302};
static const struct {
    int gpus;
    double share;
} sizes[] = {{1, 0.40}, {2, 0.25}, {4, 0.20}, {8, 0.15}};

static unsigned
gpus_of(const char *partition)
{
    unsigned gpus = 0;

    for (const char *module = partition; *module; module++) {
        gpus |= 1U << (strchr(modules, *module) - modules);
    }
    return gpus;
}

bool
is_partition(unsigned gpus)
{
    for (size_t i = 0; i < G_N_ELEMENTS(partitions); i++) {
        if (gpus_of(partitions[i]) == gpus) {
            return true;
        }
    }
    return false;
}

struct host *
h100_host(int id)
{
    struct host *host = host_new(id, "gpu");

    host->reported.has_gate = true;
    host->reported.nvswitch_state = g_strdup("READY");
    for (pci_address_t address = 1; address <= GPUS; address++) {
        g_array_append_vals(host->devices,
                            &(struct host_device){.address = address, .id = h100, .vm_id = -1}, 1);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(partitions); i++) {
        struct reported_partition partition = {.id = (int)i, .gpus = pci_set_new()};

        for (const char *module = partitions[i]; *module; module++) {
            pci_set_add(partition.gpus, strchr(modules, *module) - modules + 1);
        }
        g_ptr_array_add(host->reported.partitions, g_memdup2(&partition, sizeof partition));
    }
    return host;
}

double
exponential(GRand *random, double mean)
{
    return -mean * log(1 - g_rand_double(random));
}

int
draw_size(GRand *random)
{
    double point = g_rand_double(random);
    size_t i = 0;

    while (i + 1 < G_N_ELEMENTS(sizes) && (point -= sizes[i].share) >= 0) {
        i++;
    }
    return sizes[i].gpus;
}

double
mean_size(void)
{
    double mean = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
        mean += sizes[i].gpus * sizes[i].share;
    }
    return mean;
}

void
add_figure(json_t *figures, const char *name, const char *suffix, double amount)
{
    g_autofree char *path = g_strconcat(name, suffix, "/value", NULL);

    json_put(figures, path, json_real(json_real_value(json_at(figures, path)) + amount));
}
