#include "planes/nvswitch/gpumap.h"

#include "util/file.h"
#include "util/process.h"
#include "util/text.h"
#include "util/xml.h"

#define SEPARATORS " \t,;=\"'\r"

static bool
add(struct gpu_map *map, const char *module_text, const char *address_text, GError **error)
{
    int module = 0;
    pci_address_t address = 0;

    if (!text_to_int(module_text, 0, MODULE_MAX, &module)) {
        return fail(error, ERROR_FAILED, "'%.40s' is not a module id", module_text);
    }
    if (!pci_parse(address_text, &address)) {
        return fail(error, ERROR_FAILED, "'%.40s' is not a PCI address", address_text);
    }
    if (map->mapped & MODULE_BIT(module)) {
        return fail(error, ERROR_FAILED, "module %d appears twice", module);
    }
    if (gpu_map_module(map, address)) {
        return fail(error, ERROR_FAILED, "%s appears twice", pci_format(address).text);
    }
    map->mapped |= MODULE_BIT(module);
    map->addresses[module] = address;
    return true;
}

static bool
read_line(struct gpu_map *map, char *line, GError **error)
{
    char *rest = NULL;

    line[strcspn(line, "#")] = '\0';

    /* A title or a header.  Were it a mistyped row, the map would lack that module. */
    bool heading = !map->mapped && !text_matches(".*[[:xdigit:]]:[[:xdigit:]]{2}[.:].*", line);
    const char *first = strtok_r(line, SEPARATORS, &rest);
    const char *second = strtok_r(NULL, SEPARATORS, &rest);

    if (!first || heading) {
        return true;
    }
    if (!second || strtok_r(NULL, SEPARATORS, &rest)) {
        return fail(error, ERROR_FAILED, "expected a module id and a PCI address");
    }
    if (strchr(first, ':')) {
        return add(map, second, first, error);
    }
    return add(map, first, second, error);
}

bool
gpu_map_from_text(struct gpu_map *map, const char *text, GError **error)
{
    for (int number = 1; *text; number++) {
        size_t length = strcspn(text, "\r\n");
        g_autofree char *line = g_strndup(text, length);

        text += length;
        text += *text == '\r';
        text += *text == '\n';
        if (length && !read_line(map, line, error)) {
            g_prefix_error(error, "line %d: ", number);
            return false;
        }
    }
    if (!map->mapped) {
        return fail(error, ERROR_FAILED, "it has no line like '1 0000:c3:00.0'");
    }
    return true;
}

/* Maps the first group of each match to the second. */
static GHashTable *
find_pairs(const char *pattern, const char *text)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    GHashTable *pairs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);

    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_hash_table_insert(pairs, g_match_info_fetch(match, 1), g_match_info_fetch(match, 2));
    }
    return pairs;
}

bool
gpu_map_from_smbios(struct gpu_map *map, const char *text, GError **error)
{
    g_autoptr(GHashTable) modules = find_pairs("^\\h+Designation: GPU ?(\\d+), SXM ?(\\d+)", text);
    g_autoptr(GHashTable) addresses = find_pairs(
        "^\\h+Reference Designation: GPU ?(\\d+)\\h*\\R(?:\\h+\\S.*\\R){0,8}?\\h+Bus Address: (\\S+)",
        text);
    GHashTableIter iterator;
    void *gpu = NULL;
    void *module = NULL;

    g_hash_table_iter_init(&iterator, modules);
    while (g_hash_table_iter_next(&iterator, &gpu, &module)) {
        const char *address = g_hash_table_lookup(addresses, gpu);

        if (address && !add(map, module, address, error)) {
            return false;
        }
    }
    if (!map->mapped) {
        return fail(error, ERROR_FAILED, "it names no SXM modules");
    }
    return true;
}

static bool
read_smi_xml(struct gpu_map *map, const char *root, GError **error)
{
    g_autoptr(xmlDoc) doc = xml_parse(root, "nvidia_smi_log", NULL);

    if (!doc) {
        return fail(error, ERROR_FAILED, "the XML of nvidia-smi is cut or damaged; save it again");
    }
    XML_FOR_EACH (gpu, xmlDocGetRootElement(doc), "gpu") {
        g_autofree char *address = xml_attribute(gpu, "id");
        g_autofree char *module =
            xml_text(gpu, xml_find(gpu, "platformInfo/module_id") ? "platformInfo/module_id"
                                                                  : "gpu_module_id");

        if (!add(map, module ? module : "", address ? address : "", error)) {
            return false;
        }
    }
    if (!map->mapped) {
        return fail(error, ERROR_FAILED,
                    "nvidia-smi lists no GPU; run it before the GPUs are bound to vfio-pci");
    }
    return true;
}

/* Each GPU has its module id first and its address later. */
static bool
read_smi_text(struct gpu_map *map, const char *text, GError **error)
{
    g_autoptr(GRegex) regex = g_regex_new("\\b(?:(Module)|Bus) Id\\h*:\\h*(\\S*)",
                                          G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *module = NULL;

    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *kind = g_match_info_fetch(match, 1);
        g_autofree char *value = g_match_info_fetch(match, 2);
        g_autofree char *pending = g_steal_pointer(&module);

        if (!*kind == !pending) {
            return fail(
                error, ERROR_FAILED,
                "its 'Module Id' and 'Bus Id' lines do not come in pairs; save all of 'nvidia-smi -q'");
        }
        if (*kind) {
            module = g_steal_pointer(&value);
        } else if (!add(map, pending, value, error)) {
            return false;
        }
    }
    if (module) {
        return fail(error, ERROR_FAILED,
                    "it ends before the 'Bus Id' of module %.20s; save all of 'nvidia-smi -q'",
                    module);
    }
    return true;
}

bool
gpu_map_from_any(struct gpu_map *map, const char *text, GError **error)
{
    const char *root = strstr(text, "<nvidia_smi_log");

    if (root) {
        return read_smi_xml(map, root, error);
    }
    if (g_regex_match_simple("\\b(Module|Bus) Id\\h*:", text, G_REGEX_CASELESS | G_REGEX_RAW, 0)) {
        return read_smi_text(map, text, error);
    }
    if (strstr(text, "DMI type")) {
        return gpu_map_from_smbios(map, text, error);
    }
    return gpu_map_from_text(map, text, error);
}

char *
gpu_map_to_text(const struct gpu_map *map)
{
    GString *text = g_string_new("# module  address\n");

    for (int module = 0; module <= MODULE_MAX; module++) {
        if (map->mapped & MODULE_BIT(module)) {
            g_string_append_printf(text, "%d  %s\n", module,
                                   pci_format(map->addresses[module]).text);
        }
    }
    return g_string_free(text, FALSE);
}

bool
gpu_map_equal(const struct gpu_map *a, const struct gpu_map *b)
{
    return a->mapped == b->mapped && memcmp(a->addresses, b->addresses, sizeof a->addresses) == 0;
}

bool
gpu_map_check(const struct gpu_map *map, modules_t modules, const GArray *gpus, GError **error)
{
    for (int module = 0; module <= MODULE_MAX; module++) {
        if (modules & ~map->mapped & MODULE_BIT(module)) {
            return fail(error, ERROR_FAILED, "it lacks module %d", module);
        }
        if (modules & MODULE_BIT(module) && !pci_set_has(gpus, map->addresses[module])) {
            return fail(error, ERROR_FAILED, "module %d is at %s, where there is no NVIDIA GPU",
                        module, pci_format(map->addresses[module]).text);
        }
    }
    return true;
}

/* OpenNebula's own sudoers file allows exactly this program. */
static bool
read_smbios(struct gpu_map *map, deadline_t deadline, GError **error)
{
    g_autoptr(stream_t) dmidecode = process_start(
        (const char *[]){"sudo", "-n", "/usr/sbin/dmidecode", "-t", "9,41", NULL}, error);

    if (!dmidecode || !stream_finish(dmidecode, NULL, deadline_within(deadline, 5), error)) {
        return false;
    }
    if (dmidecode->status != 0) {
        return fail(error, ERROR_FAILED, "'sudo dmidecode' failed: %.200s", dmidecode->err->str);
    }
    return gpu_map_from_smbios(map, dmidecode->out->str, error);
}

/* It cannot change while the machine is up, and each sudo is a line in its log. */
bool
gpu_map_read_smbios(struct gpu_map *map, deadline_t deadline, GError **error)
{
    static struct gpu_map known;

    if (known.mapped) {
        *map = known;
    } else if (read_smbios(map, deadline, error)) {
        known = *map;
    }
    return known.mapped;
}

void
gpu_map_load(struct board *board, const char *path, const GArray *gpus, deadline_t deadline)
{
    g_autoptr(GError) cause = NULL;
    g_autofree char *text = file_read_text(path, &cause);
    bool from_file = !error_is(cause, ERROR_NOT_FOUND);
    struct gpu_map map = {0};
    bool was_read = false;

    if (!from_file) {
        g_clear_error(&cause);
        was_read = gpu_map_read_smbios(&map, deadline, &cause);
    } else if (text) {
        was_read = gpu_map_from_text(&map, text, &cause);
    }

    modules_t modules = board->partitions->len ? board_modules(board) : map.mapped;

    if (was_read && gpu_map_check(&map, modules, gpus, &cause)) {
        board->map = map;
    } else {
        board->map_problem = g_strdup_printf(
            "no GPU map from %s: %s; write %s with 'onefabric gpumap --from FILE --host HOST'",
            from_file ? "the map file" : "SMBIOS", cause->message, path);
    }
}
