/* An HGX board as Fabric Manager sees it, and where its GPUs are on the host's PCI bus. */
#pragma once

#include "model/pci.h"
#include "util/json.h"

#define MODULE_MAX 31

/* A set of GPUs: bit N stands for module id N. */
typedef uint32_t modules_t;

#define MODULE_BIT(module) ((modules_t)1 << (module))

struct partition {
    int id;
    modules_t modules;
    int links;
    bool active;
    bool by_hand;    /* An operator activated it, so it stays until one deactivates it. */
    bool forced_off; /* An operator deactivated it under a running VM. */
};

struct gpu_map {
    modules_t mapped;
    pci_address_t addresses[MODULE_MAX + 1];
};

struct board {
    GArray *partitions; /* struct partition */
    struct gpu_map map;
    char *map_problem; /* Set exactly if 'map' is empty. */
};
typedef struct board board_t;

struct board *board_new(void);
void board_free(struct board *board);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(board_t, board_free)

/* Reads the output of 'nv-partitioner -o 0 -f csv'. */
struct board *board_from_csv(const char *text, GError **error);

json_t *board_to_json(const struct board *board);
struct board *board_from_json(const json_t *json, GError **error);

struct partition *board_partition(const struct board *board, int id);
struct partition *board_partition_of(const struct board *board, modules_t modules);
modules_t board_modules(const struct board *board);

/* The GPUs that no partition has, on a baseboard of eight.  Up to A100 those are the failed ones.
 */
modules_t board_gap(const struct board *board);

/* The bit of the GPU at 'address', or 0. */
modules_t gpu_map_module(const struct gpu_map *map, pci_address_t address);

modules_t gpu_map_modules(const struct gpu_map *map, const GArray *addresses);

/* [{"module", "address"}] for each of 'modules'. */
json_t *gpu_map_to_json(const struct gpu_map *map, modules_t modules);

/* "1 2 3 4", and their addresses in the same order, with UNKNOWN_PCI for an unmapped one. */
char *modules_text(modules_t modules);
char *modules_addresses(const struct gpu_map *map, modules_t modules);
int modules_count(modules_t modules);
