#include "infiniband/tools.h"

#include "util/each.h"

#define WITH_SBIN "PATH=$PATH:/usr/sbin:/sbin; "

GHashTable *
tools_parse_discovery(const char *text)
{
    /* Tenants write their own ports' descriptions, so the peer's is taken from the end. */
    g_autoptr(GRegex) row = g_regex_new(
        "^CA +\\d+ +\\d+ (0x[[:xdigit:]]{16}) [^(\\n]* - \\w+ +\\d+ +(\\d+) .*' - '([^'\\n]*)' \\)$",
        G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    GHashTable *inventory = ib_inventory_new();

    for (g_regex_match(row, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_auto(GStrv) fields = g_match_info_fetch_all(match);
        guid_t guid = 0;

        if (guid_parse(fields[1], &guid)) {
            ib_inventory_put(inventory, guid, true, fields[3], fields[2]);
        }
    }
    return inventory;
}

GHashTable *
tools_discover(struct machine *machine, GError **error)
{
    g_autofree char *text = machine_run(machine, error, NULL, WITH_SBIN "ibnetdiscover -p", NULL);

    if (!text) {
        g_prefix_error(error, "ibnetdiscover on %s: ", machine->name);
    }
    return text ? tools_parse_discovery(text) : NULL;
}

GHashTable *
tools_parse_tables(const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    GHashTable *tables = guid_table_new(g_free);
    struct ib_table table = {0};
    guid_t guid = 0;

    for (char **line = lines; *line; line++) {
        char *at = strstr(*line, ": 0x");

        if (g_str_has_prefix(*line, "port ") && guid_parse(*line + strlen("port "), &guid)) {
            table.count = 0;
        } else if (strstr(*line, "pkeys capacity") && table.count) {
            /* Only this last line shows that the table is whole. */
            guid_table_put(tables, guid, g_memdup2(&table, sizeof table));
        }
        while (at && (at = strstr(at, "0x")) && table.count < (int)G_N_ELEMENTS(table.keys)) {
            table.keys[table.count++] = (int)g_ascii_strtoull(at + 2, &at, 16);
        }
    }
    return tables;
}

GHashTable *
tools_read_tables(struct machine *machine, const GArray *guids, GError **error)
{
    g_autoptr(GString) input = g_string_new(NULL);

    FOR_EACH_VALUE (guid_t, guid, guids) {
        g_string_append_printf(input, "%s\n", guid_format(*guid).text);
    }

    /* Without a subnet manager no port answers by its GUID, which must not pass for "down". */
    g_autofree char *text = machine_run(
        machine, error, input->str,
        WITH_SBIN
        "guids=$(cat); command -v smpquery >&2; sminfo >&2; for guid in $guids; do echo \"port $guid\"; smpquery -G pkeys \"$guid\" 2>/dev/null || true; done; sminfo >&2",
        NULL);

    if (!text) {
        g_prefix_error(
            error,
            "cannot ask the ports from %s, which needs infiniband-diags and a running subnet manager: ",
            machine->name);
    }
    return text ? tools_parse_tables(text) : NULL;
}
