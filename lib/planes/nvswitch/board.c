#include "planes/nvswitch/board.h"

#include "util/each.h"
#include "util/text.h"

#define CSV_HEADER "Partition_ID,Num_GPUs,GPU_Module_IDs,Max_NVLinks_per_GPU,Status"
#define CSV_ROW "\\d{1,9},\\d{1,2},\"([0-9 ]+|N/A)\",\\d{1,4},(IN)?ACTIVE"
#define MAX_PARTITIONS 64

struct board *
board_new(void)
{
    struct board *board = g_new0(struct board, 1);

    board->partitions = g_array_new(FALSE, FALSE, sizeof(struct partition));
    return board;
}

void
board_free(struct board *board)
{
    if (board) {
        g_array_unref(board->partitions);
        g_free(board->map_problem);
        g_free(board);
    }
}

static bool
parse_row(const char *line, struct partition *partition)
{
    g_auto(GStrv) fields = g_strsplit(line, ",", -1);
    int count = 0;

    if (!text_matches(CSV_ROW, line)) {
        return false;
    }

    g_auto(GStrv) words = g_strsplit_set(fields[2], "\" ", -1);

    for (char **word = words; *word; word++) {
        int module = 0;

        if (text_to_int(*word, 0, MODULE_MAX, &module)) {
            partition->modules |= MODULE_BIT(module);
        }
    }
    partition->active = g_str_equal(fields[4], "ACTIVE");
    return text_to_int(fields[0], 0, G_MAXINT, &partition->id) &&
           text_to_int(fields[1], 0, MODULE_MAX, &count) &&
           text_to_int(fields[3], 0, G_MAXINT, &partition->links) &&
           count == modules_count(partition->modules);
}

struct board *
board_from_csv(const char *text, GError **error)
{
    g_autoptr(board_t) board = board_new();
    g_auto(GStrv) lines = g_strsplit(text, "\n", MAX_PARTITIONS + 3);

    if (!lines[0] || !g_str_equal(g_strstrip(lines[0]), CSV_HEADER)) {
        error_set(error, ERROR_UNKNOWN,
                  "nv-partitioner printed '%.100s' instead of a partition list", text);
        return NULL;
    }
    for (char **line = lines + 1; *line; line++) {
        struct partition partition = {0};

        if (!*g_strstrip(*line)) {
            continue;
        }
        if (!parse_row(*line, &partition) || board_partition(board, partition.id)) {
            error_set(error, ERROR_UNKNOWN, "nv-partitioner's list has the malformed row '%.100s'",
                      *line);
            return NULL;
        }
        g_array_append_val(board->partitions, partition);
    }
    if (!board->partitions->len) {
        error_set(error, ERROR_UNKNOWN, "nv-partitioner lists no partitions");
        return NULL;
    }
    return g_steal_pointer(&board);
}

json_t *
gpu_map_to_json(const struct gpu_map *map, modules_t modules)
{
    json_t *gpus = json_array();

    for (int module = 0; module <= MODULE_MAX; module++) {
        struct pci_text address = pci_format(map->addresses[module]);

        if (modules & MODULE_BIT(module)) {
            json_array_append_new(
                gpus, json_pack("{s:i, s:s?}", "module", module, "address",
                                map->mapped & MODULE_BIT(module) ? address.text : NULL));
        }
    }
    return gpus;
}

static json_t *
partition_to_json(const struct partition *partition, const struct gpu_map *map)
{
    return json_pack("{s:i, s:o, s:i, s:b, s:b}", "id", partition->id, "gpus",
                     gpu_map_to_json(map, partition->modules), "links", partition->links, "active",
                     partition->active, "by_hand", partition->by_hand);
}

json_t *
board_to_json(const struct board *board)
{
    json_t *partitions = json_array();

    FOR_EACH_VALUE (struct partition, partition, board->partitions) {
        json_array_append_new(partitions, partition_to_json(partition, &board->map));
    }
    return json_pack("{s:o, s:o}", "partitions", partitions, "map_problem",
                     json_text(board->map_problem));
}

static bool
read_partition(struct board *board, const json_t *json)
{
    struct partition partition = {
        .id = json_int_at(json, "id", -1),
        .links = json_int_at(json, "links", 0),
        .active = json_is_true(json_at(json, "active")),
        .by_hand = json_is_true(json_at(json, "by_hand")),
    };
    size_t index = 0;
    json_t *gpu = NULL;

    json_array_foreach (json_at(json, "gpus"), index, gpu) {
        int module = json_int_at(gpu, "module", -1);

        if (module < 0 || module > MODULE_MAX) {
            return false;
        }
        partition.modules |= MODULE_BIT(module);
        if (pci_parse(json_text_at(gpu, "address"), &board->map.addresses[module])) {
            board->map.mapped |= MODULE_BIT(module);
        }
    }
    g_array_append_val(board->partitions, partition);
    return partition.id >= 0;
}

struct board *
board_from_json(const json_t *json, GError **error)
{
    g_autoptr(board_t) board = board_new();
    bool whole = true;
    size_t index = 0;
    json_t *partition = NULL;

    json_array_foreach (json_at(json, "partitions"), index, partition) {
        whole = whole && read_partition(board, partition);
    }
    if (!whole || !board->partitions->len) {
        error_set(error, ERROR_UNKNOWN,
                  "the host's partition list is malformed; run 'onehost sync --force'");
        return NULL;
    }
    board->map_problem = g_strdup(json_text_at(json, "map_problem"));
    return g_steal_pointer(&board);
}

struct partition *
board_partition(const struct board *board, int id)
{
    FOR_EACH_VALUE (struct partition, partition, board->partitions) {
        if (partition->id == id) {
            return partition;
        }
    }
    return NULL;
}

struct partition *
board_partition_of(const struct board *board, modules_t modules)
{
    struct partition *found = NULL;

    FOR_EACH_VALUE (struct partition, partition, board->partitions) {
        if (partition->modules == modules && (!found || partition->active)) {
            found = partition;
        }
    }
    return found;
}

modules_t
board_modules(const struct board *board)
{
    modules_t modules = 0;

    FOR_EACH_VALUE (struct partition, partition, board->partitions) {
        modules |= partition->modules;
    }
    return modules;
}

modules_t
board_gap(const struct board *board)
{
    static const modules_t baseboards[] = {0xffU << 1, 0xffU << 9};
    modules_t modules = board_modules(board);
    modules_t gap = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(baseboards); i++) {
        if (modules & baseboards[i]) {
            gap |= baseboards[i] & ~modules;
        }
    }
    return gap;
}

modules_t
gpu_map_module(const struct gpu_map *map, pci_address_t address)
{
    for (int module = 0; module <= MODULE_MAX; module++) {
        if (map->mapped & MODULE_BIT(module) && map->addresses[module] == address) {
            return MODULE_BIT(module);
        }
    }
    return 0;
}

modules_t
gpu_map_modules(const struct gpu_map *map, const GArray *addresses)
{
    modules_t modules = 0;

    FOR_EACH_VALUE (pci_address_t, address, addresses) {
        modules |= gpu_map_module(map, *address);
    }
    return modules;
}

char *
modules_text(modules_t modules)
{
    GString *text = g_string_new(NULL);

    for (int module = 0; module <= MODULE_MAX; module++) {
        if (modules & MODULE_BIT(module)) {
            g_string_append_printf(text, "%s%d", text->len ? " " : "", module);
        }
    }
    return g_string_free(text, FALSE);
}

char *
modules_addresses(const struct gpu_map *map, modules_t modules)
{
    GString *text = g_string_new(NULL);

    for (int module = 0; module <= MODULE_MAX; module++) {
        struct pci_text address = pci_format(map->addresses[module]);

        if (modules & MODULE_BIT(module)) {
            text_append_item(text, " ",
                             map->mapped & MODULE_BIT(module) ? address.text : "UNKNOWN_PCI");
        }
    }
    return g_string_free(text, FALSE);
}

int
modules_count(modules_t modules)
{
    return __builtin_popcount(modules);
}
