#include "planes/infiniband/tools.h"

#include "util/each.h"
#include "util/text.h"

#define WITH_SBIN "PATH=$PATH:/usr/sbin:/sbin; "
#define PORTS_PER_COMMAND 256
#define KEYS_PER_BLOCK 32

/* Each script reads a line with the subnet administrator's key, which so stays out of argv, and
 * then a line for each port.  A port that drops a query costs seconds and raises a trap, so it
 * ends after two if none has answered.  'ask' prints a port's table, or returns 9 for a port
 * that there is no need to wait for. */
#define PREAMBLE                                                                                   \
    WITH_SBIN                                                                                      \
    "read -r key; ports=$(cat); "                                                                  \
    "sa() { printf %s \"${key:+sa_key=$key}\" | saquery -z /dev/stdin \"$@\" 2>/dev/null; }; "
#define NO_MANAGER "no manager"
#define NEED_MANAGER                                                                                \
    "command -v smpquery >/dev/null || { echo 'infiniband-diags is not installed' >&2; exit 1; }; " \
    "sminfo >/dev/null 2>&1 || sa -c >/dev/null || { echo " NO_MANAGER "; exit; }; "
#define FOR_EACH_PORT                                                                              \
    "silent=0; echo \"$ports\" | while read -r guid address; do echo \"port $guid\"; "             \
    "if ask </dev/null 2>/dev/null; then heard=1; "                                                \
    "elif [ $? != 9 ] && [ -z \"$heard\" ] && [ $((silent += 1)) = 2 ]; then break; fi; done"

static const char by_guid_script[] =
    PREAMBLE NEED_MANAGER "ask() { smpquery -G pkeys \"$guid\"; }; " FOR_EACH_PORT;

static const char by_lid_script[] =
    PREAMBLE "ask() { smpquery nodeinfo \"$address\" | grep \"^PortGuid:\\.*$guid\" >/dev/null && "
             "smpquery pkeys \"$address\"; }; " FOR_EACH_PORT;

/* Without a key of ours it uses the tools' own, and then OpenSM's default. */
static const char manager_script[] = PREAMBLE
    "masters=$(sa SMIR) || { " NEED_MANAGER "exit 0; }; "
    "master=$(echo \"$masters\" | awk -F. '/LID/ { lid = $NF } /SMState\\.*3$/ { print lid; exit }'); "
    "[ -n \"$master\" ] || exit 0; "
    "ask() { path=$(sa PR --slid \"$master\" --dgid \"$address\") || return 1; "
    "[ -n \"$path\" ] || { echo unlisted; return 9; }; "
    "lid=$(echo \"$path\" | awk -F. '/dlid/ { print $NF; exit }'); [ -n \"$lid\" ] || return 1; "
    "sa NR \"$lid\" | grep -E '^\\s*(port_guid|partition_cap)\\.' && "
    "{ sa PKTR \"$lid\" || { [ -z \"$key\" ] && sa --smkey 1 PKTR \"$lid\"; }; }; }; " FOR_EACH_PORT;

/* Only newer ports have their errors among the extended counters, which do not stick.  Each port's
 * text is one write, so that those which are asked side by side do not mix. */
static const char counters_script[] = WITH_SBIN
    "command -v perfquery >/dev/null || { echo 'infiniband-diags is not installed' >&2; exit 1; }; "
    "xargs -n 2 -P 4 sh -c 'ask() { perfquery -t 200 \"$@\" 2>/dev/null; }; "
    "text=$(ask -x \"$@\") || exit 0; "
    "case $text in *LinkDownedCounter*) ;; *) text=$(ask \"$@\") || exit 0 ;; esac; "
    "printf \"%s\\n\" \"$text\"' sh";

GHashTable *
tools_parse_discovery(const char *text)
{
    /* Tenants write their own ports' descriptions, so the peer's is taken from the end. */
    g_autoptr(GRegex) row = g_regex_new(
        "^CA +(\\d+) +\\d+ (0x[[:xdigit:]]{16}) [^(\\n]* - \\w+ +\\d+ +(\\d+) .*' - '([^'\\n]*)' \\)$",
        G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    GHashTable *inventory = ib_inventory_new();

    for (g_regex_match(row, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_auto(GStrv) fields = g_match_info_fetch_all(match);
        guid_t guid = 0;

        if (guid_parse(fields[2], &guid)) {
            text_to_int(fields[1], 0, LID_MAX,
                        &ib_inventory_put(inventory, guid, true, fields[4], fields[3])->lid);
        }
    }
    return inventory;
}

char *
tools_list_cables(struct machine *machine, GError **error)
{
    char *text = machine_run(machine, error, NULL, WITH_SBIN "ibnetdiscover -p", NULL);

    if (!text) {
        g_prefix_error(error, "ibnetdiscover on %s: ", machine->name);
    }
    return text;
}

GHashTable *
tools_discover(struct machine *machine, GError **error)
{
    g_autofree char *text = tools_list_cables(machine, error);

    return text ? tools_parse_discovery(text) : NULL;
}

char *
tools_read_counters(struct machine *machine, const char *ends, GError **error)
{
    char *text = machine_run(machine, error, ends, counters_script, NULL);

    if (!text) {
        g_prefix_error(error, "perfquery on %s: ", machine->name);
    }
    return text;
}

GHashTable *
tools_parse_nodes(const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    GHashTable *inventory = ib_inventory_new();
    bool is_host = false;
    guid_t guid = 0;
    int lid = 0;

    for (char **line = lines; *line; line++) {
        g_auto(GStrv) field = text_capture("^\\s*(lid|node_type|port_guid)\\.+(.*)$", *line);

        if (!field) {
            continue;
        }
        if (g_str_equal(field[1], "lid")) {
            lid = (int)MIN(g_ascii_strtoull(field[2], NULL, 0), LID_MAX);
        } else if (g_str_equal(field[1], "node_type")) {
            is_host = g_str_equal(field[2], "Channel Adapter");
        } else if (is_host && guid_parse(field[2], &guid)) {
            ib_inventory_put(inventory, guid, true, NULL, NULL)->lid = lid;
        }
    }
    return inventory;
}

GHashTable *
tools_list_ports(struct machine *machine, const char *sa_key, GError **error)
{
    g_autofree char *input = g_strconcat(sa_key, "\n", NULL);
    g_autofree char *text = machine_run(machine, error, input, PREAMBLE "sa NR", NULL);

    if (!text) {
        g_prefix_error(
            error,
            "the subnet manager lists no ports to saquery on %s; see that one runs, and check sa_key_file: ",
            machine->name);
        return NULL;
    }
    return tools_parse_nodes(text);
}

/* What has been printed of one port so far. */
struct table_listing {
    guid_t guid;
    bool confirmed; /* The subnet manager has this GUID at the LID that was asked. */
    int capacity;
    int slots;
    bool spoilt;
    struct ib_table table;
};

static void
add_keys(struct table_listing *listing, const char *text)
{
    struct ib_table *table = &listing->table;

    for (char *at = strstr(text, "0x"); at; at = strstr(at, "0x")) {
        int key = (int)(g_ascii_strtoull(at + 2, &at, 16) & 0xffff);

        listing->slots++;
        if (table->count < (int)G_N_ELEMENTS(table->keys)) {
            table->keys[table->count++] = key;
        } else {
            listing->spoilt |= key != 0;
        }
    }
}

/* Returns whether the line makes the table whole. */
static bool
read_table_line(struct table_listing *listing, const char *line)
{
    g_auto(GStrv) field = text_capture("^\\s*(port_guid|partition_cap|Block)\\.+(\\w+)$", line);
    g_auto(GStrv) row = text_capture("^\\s*(\\d+:)?((?: ?0x[[:xdigit:]]{4})+) *$", line);
    g_auto(GStrv) last = text_capture("^(\\d+) pkeys capacity", line);
    guint64 number = field ? g_ascii_strtoull(field[2], NULL, 0) : 0;

    if (field && g_str_equal(field[1], "port_guid")) {
        listing->confirmed = number == listing->guid;
    } else if (field && g_str_equal(field[1], "partition_cap")) {
        listing->capacity = (int)(number & 0xffff);
    } else if (field) {
        listing->table.is_copy = true;
        listing->spoilt |= number * KEYS_PER_BLOCK != (guint64)listing->slots;
    } else if (row) {
        add_keys(listing, row[2]);
    } else if (last) {
        text_to_int(last[1], 1, 0xffff, &listing->capacity);
    }

    /* A port's own listing has a last line.  A copy just ends with a row. */
    bool may_end = listing->table.is_copy ? listing->confirmed && row : last != NULL;

    return may_end && listing->guid && !listing->spoilt && listing->capacity &&
           listing->slots >= listing->capacity;
}

void
tools_parse_tables(const char *text, GHashTable *tables, GHashTable *unlisted)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    struct table_listing listing = {0};

    for (char **line = lines; *line; line++) {
        if (g_str_has_prefix(*line, "port ")) {
            listing = (struct table_listing){0};
            listing.spoilt = !guid_parse(*line + strlen("port "), &listing.guid);
        } else if (unlisted && g_str_equal(*line, "unlisted")) {
            guint count = GPOINTER_TO_UINT(guid_table_get(unlisted, listing.guid));

            guid_table_put(unlisted, listing.guid, GUINT_TO_POINTER(count + 1));
        } else if (read_table_line(&listing, *line)) {
            guid_table_put(tables, listing.guid, g_memdup2(&listing.table, sizeof listing.table));
        }
    }
}

/* 'ports' are the lines for the script, each with its line end. */
static bool
ask(struct machine *machine, const char *script, const char *key, const GPtrArray *ports,
    GHashTable *tables, GHashTable *unlisted, GError **error)
{
    for (guint first = 0; first < ports->len; first += PORTS_PER_COMMAND) {
        g_autoptr(GString) input = g_string_append_c(g_string_new(key), '\n');

        for (guint i = first; i < MIN(ports->len, first + PORTS_PER_COMMAND); i++) {
            g_string_append(input, ports->pdata[i]);
        }

        g_autofree char *text = machine_run(machine, error, input->str, script, NULL);

        if (!text) {
            g_prefix_error(error, "on %s: ", machine->name);
            return false;
        }
        if (g_str_has_prefix(text, NO_MANAGER)) {
            return fail(
                error, ERROR_NOT_FOUND,
                "no subnet manager answers %s; see that one runs, check the link of %s, and on a fabric with M_Keys check sa_key_file",
                machine->name, machine->name);
        }
        tools_parse_tables(text, tables, unlisted);
    }
    return true;
}

bool
tools_ask_by_guid(struct machine *machine, const GArray *guids, GHashTable *tables, GError **error)
{
    g_autoptr(GPtrArray) ports = g_ptr_array_new_with_free_func(g_free);

    FOR_EACH_VALUE (guid_t, guid, guids) {
        g_ptr_array_add(ports, g_strdup_printf("%s\n", guid_format(*guid).text));
    }
    return ask(machine, by_guid_script, "", ports, tables, NULL, error);
}

bool
tools_ask_by_lid(struct machine *machine, const GArray *guids, GHashTable *inventory,
                 GHashTable *tables, GError **error)
{
    g_autoptr(GPtrArray) ports = g_ptr_array_new_with_free_func(g_free);

    FOR_EACH_VALUE (guid_t, guid, guids) {
        const struct ib_port *port = guid_table_get(inventory, *guid);

        if (port && port->lid && !port->down) {
            g_ptr_array_add(ports, g_strdup_printf("%s %d\n", guid_format(*guid).text, port->lid));
        }
    }
    return ask(machine, by_lid_script, "", ports, tables, NULL, error);
}

bool
tools_ask_manager(struct machine *machine, const GArray *guids, const char *sa_key,
                  GHashTable *tables, GHashTable *unlisted, GError **error)
{
    g_autoptr(GPtrArray) ports = g_ptr_array_new_with_free_func(g_free);

    /* The link-local prefix finds a port whatever the subnet's is. */
    FOR_EACH_VALUE (guid_t, guid, guids) {
        struct guid_text text = guid_format(*guid);
        const char *digits = text.text + strlen("0x");

        g_ptr_array_add(ports, g_strdup_printf("%s fe80::%.4s:%.4s:%.4s:%.4s\n", text.text, digits,
                                               digits + 4, digits + 8, digits + 12));
    }
    return ask(machine, manager_script, sa_key, ports, tables, unlisted, error);
}
