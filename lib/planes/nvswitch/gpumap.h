/* Module id to PCI address.  PCI order is wrong on every known board, and a wrong map would join
 * two tenants' GPUs, so there is no guess. */
#pragma once

#include "planes/nvswitch/board.h"
#include "util/deadline.h"

/* Lines of a module id and an address. */
bool gpu_map_from_text(struct gpu_map *map, const char *text, GError **error);

/* The output of 'dmidecode -t 9,41'. */
bool gpu_map_from_smbios(struct gpu_map *map, const char *text, GError **error);

/* Either of those, or the output of 'nvidia-smi -q' as text or XML. */
bool gpu_map_from_any(struct gpu_map *map, const char *text, GError **error);

/* This machine's SMBIOS.  One thread only may call. */
bool gpu_map_read_smbios(struct gpu_map *map, deadline_t deadline, GError **error);

char *gpu_map_to_text(const struct gpu_map *map);
bool gpu_map_equal(const struct gpu_map *a, const struct gpu_map *b);

/* Whether it covers 'modules' with addresses that are all in 'gpus'. */
bool gpu_map_check(const struct gpu_map *map, modules_t modules, const GArray *gpus,
                   GError **error);

/* Sets the board's map from the file at 'path' if there is one, else from SMBIOS; or its
 * 'map_problem'. */
void gpu_map_load(struct board *board, const char *path, const GArray *gpus, deadline_t deadline);
