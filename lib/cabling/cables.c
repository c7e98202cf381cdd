#include "cabling/cables.h"

#include <netdb.h>

#include "cabling/ends.h"
#include "model/catalog.h"
#include "model/interface.h"
#include "model/plane.h"
#include "util/each.h"
#include "util/parallel.h"
#include "util/table.h"
#include "util/text.h"

#define MAX_FAILED_LOOKUPS 8 /* Each may take seconds. */
#define INTERFACE_NAME "[[:alpha:]][\\w ./-]*"

static void G_GNUC_PRINTF(4, 5)
    mark(struct cables *cables, struct cable *cable, enum row_fate fate, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);

    g_autofree char *reason = g_strdup_vprintf(format, arguments);

    va_end(arguments);
    row_mark(&cable->row, fate, g_string_chunk_insert_const(cables->texts, reason));
}

static bool
is_name(const char *leaf)
{
    return g_ascii_isalpha(*leaf) && !strchr(leaf, ':');
}

/* NULL for a name that has no address, or is not looked up. */
static char *
leaf_address(struct cables *cables, char *leaf)
{
    struct addrinfo *found = NULL;
    char text[NI_MAXHOST];

    if (!is_name(leaf)) {
        return leaf;
    }
    if (!g_hash_table_contains(cables->leaves, leaf) &&
        cables->failed_lookups < MAX_FAILED_LOOKUPS) {
        bool known = getaddrinfo(leaf, NULL, NULL, &found) == 0 &&
                     getnameinfo(found->ai_addr, found->ai_addrlen, text, sizeof text, NULL, 0,
                                 NI_NUMERICHOST) == 0;

        g_hash_table_insert(cables->leaves, leaf, known ? g_strdup(text) : NULL);
        g_clear_pointer(&found, freeaddrinfo);
        cables->failed_lookups += !known;
    }
    return g_hash_table_lookup(cables->leaves, leaf);
}

static void
find_leaf(struct cables *cables, struct cable *cable)
{
    char *name = cable->row.cells[COLUMN_LEAF];
    char *address = leaf_address(cables, name);

    if (address) {
        cable->row.cells[COLUMN_LEAF] = address;
    } else if (g_hash_table_contains(cables->leaves, name)) {
        mark(
            cables, cable, ROW_UNKNOWN,
            "no address is found for the leaf '%.60s'; put it in DNS or /etc/hosts, or write its address",
            name);
    } else {
        mark(
            cables, cable, ROW_WRONG,
            "the leaf '%.60s' is not looked up, since %d other names have no address; correct those",
            name, MAX_FAILED_LOOKUPS);
    }
}

/* 'full_names' has the longest name that each host was given so far. */
static void
find_host(struct cables *cables, const struct directory *directory, GHashTable *full_names,
          struct cable *cable)
{
    char *name = cable->row.cells[COLUMN_HOST];
    bool is_ambiguous = false;

    cable->host = directory_find(directory, name, cable->row.host_number, &is_ambiguous);
    if (!name) {
        mark(cables, cable, ROW_UNKNOWN, "it has no host; fill that in");
        return;
    }
    if (is_ambiguous) {
        mark(cables, cable, ROW_WRONG, "'%.60s' fits several hosts; write the full name or the id",
             name);
        return;
    }
    if (!cable->host && directory_find(directory, name, NUMBER_IS_ID, NULL)) {
        mark(
            cables, cable, ROW_WRONG,
            "no host has the name '%s'; write its name, or choose the column with --column if it has OpenNebula's ids",
            name);
        return;
    }
    if (!cable->host) {
        mark(cables, cable, ROW_UNKNOWN, "there is no host '%.60s'; see 'onehost list'", name);
        return;
    }

    if (cable->row.host_number == NUMBER_IS_NAME_OR_ID &&
        !directory_find(directory, name, NUMBER_IS_NAME, NULL)) {
        mark(cables, cable, ROW_USED, "%s is read as the id of host %s", name, cable->host->name);
    }

    const char *former = g_hash_table_lookup(full_names, cable->host);

    if (!strchr(name, '.')) {
        return;
    }
    if (former && g_ascii_strncasecmp(former, name, MIN(strlen(former), strlen(name))) != 0) {
        mark(cables, cable, ROW_WRONG,
             "both '%.60s' and '%.60s' would be host %s; keep the rows of one", former, name,
             cable->host->name);
    } else if (!former || strlen(name) > strlen(former)) {
        g_hash_table_insert(full_names, cable->host, name);
    }
}

/* For an address without a domain that the host does not have in domain 0: one that it has in
 * another domain, or NULL. */
static const struct host_device *
find_in_other_domain(const struct host *host, const char *given, pci_address_t address)
{
    if (!text_matches("\\w+:\\w+\\.\\w+", given) || host_find_device(host, address)) {
        return NULL;
    }
    FOR_EACH_VALUE (struct host_device, device, host->devices) {
        if (pci_without_domain(device->address) == address) {
            return device;
        }
    }
    return NULL;
}

static void
find_device(struct cables *cables, struct cable *cable)
{
    const char *interface = cable->row.cells[COLUMN_INTERFACE];
    const char *given =
        cable->row.cells[COLUMN_DEVICE] ? cable->row.cells[COLUMN_DEVICE] : interface;
    pci_address_t other = 0;

    cable->has_address = pci_parse(given, &cable->address) ||
                         (cable->host && interface_find(cable->host, given, &cable->address));
    if (!cable->host) {
        return;
    }

    const struct host_device *namesake = find_in_other_domain(cable->host, given, cable->address);

    if (!given) {
        mark(cables, cable, ROW_UNKNOWN, "it has no PCI address; fill that in");
    } else if (!cable->has_address && text_matches(INTERFACE_NAME, given)) {
        mark(
            cables, cable, ROW_UNKNOWN,
            "OpenNebula lists no one interface '%.60s' on %s, and that is not a PCI address like 0000:18:00.0; write the address",
            given, cable->host->name);
    } else if (!cable->has_address) {
        mark(cables, cable, ROW_WRONG, "'%.60s' is not a PCI address like 0000:18:00.0", given);
    } else if (namesake) {
        mark(cables, cable, ROW_WRONG,
             "%s lists %.60s only in other PCI domains than 0000, such as %s; write the domain too",
             cable->host->name, given, pci_format(namesake->address).text);
    } else if (interface_find(cable->host, interface, &other) && other != cable->address) {
        mark(cables, cable, ROW_USED, "%.60s is at %s, but the row's PCI address counts", interface,
             pci_format(other).text);
    }
}

static bool
needs_address(const struct cable *cable)
{
    const struct row *row = &cable->row;

    return row->fate == ROW_USED && row->lacks_address && !row->cells[COLUMN_NIC_IP] &&
           role_has_attribute(row_role(row), column_attribute(COLUMN_NIC_IP));
}

/* The NIC keeps its address, or its role as a north-south port. */
static void
borrow_from_present_row(struct cables *cables, struct cable *cable)
{
    const struct wire *wire = wiring_find(cable->host->wires, cable->address);
    char **cells = cable->row.cells;

    if (wire) {
        cells[COLUMN_NIC_IP] = (char *)wire_value(wire, column_attribute(COLUMN_NIC_IP));
        cells[COLUMN_ROLE] = (char *)wire_value(wire, column_attribute(COLUMN_ROLE));
        cables->borrowed_addresses += cells[COLUMN_NIC_IP] != NULL;
    }
}

/* What a message calls a cell that the row must have; NULL if it can do without. */
static const char *
name_needed_cell(const struct row *row, enum column column)
{
    static const char *const nouns[COLUMN_COUNT] = {
        [COLUMN_NIC_IP] = "NIC address", [COLUMN_LEAF] = "leaf", [COLUMN_PORT] = "port"};
    const struct own_column *own = column_own(column);

    if (own) {
        return own->form.is_optional ? NULL : own->form.noun;
    }
    return column == COLUMN_NIC_IP && row->lacks_address ? NULL : nouns[column];
}

static void
read_own_cell(struct cables *cables, struct cable *cable, enum column column)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *value = column_own(column)->form.read(cable->row.cells[column], &error);

    if (value) {
        cable->row.cells[column] = g_string_chunk_insert(cables->texts, value);
    } else {
        mark(cables, cable, ROW_WRONG, "%s", error->message);
    }
}

static void
check_cells(struct cables *cables, struct cable *cable)
{
    const struct row *row = &cable->row;
    const struct port_role *role = row_role(row);

    for (int column = COLUMN_NIC_IP; column <= COLUMN_ROLE; column++) {
        const char *cell = row->cells[column];

        if (!column_attribute(column) || !role_has_attribute(role, column_attribute(column))) {
            continue;
        }
        if (cell && *cell == '#' && text_matches(SPREADSHEET_ERROR, cell)) {
            mark(cables, cable, ROW_WRONG, "it has the spreadsheet's error %s; fill in the value",
                 cell);
        } else if (!cell && name_needed_cell(row, column)) {
            mark(cables, cable, ROW_UNKNOWN, "it has no %s; fill that in",
                 name_needed_cell(row, column));
        } else if (cell && column_own(column) && column_own(column)->form.read) {
            read_own_cell(cables, cable, column);
        }
    }
}

static void
check_role(struct cables *cables, struct cable *cable)
{
    const char *named = cable->row.cells[COLUMN_ROLE];
    const struct port_role *actual = named ? row_role(&cable->row) : NULL;

    FOR_EACH (struct port_role, role, catalog_roles()) {
        if (named && role != actual && g_ascii_strcasecmp(named, role->name) == 0) {
            mark(
                cables, cable, ROW_USED,
                "its other cells make it %s, so the role %s does not count; empty the cell that is wrong",
                actual->name, role->name);
        }
    }
}

static void
complete(struct cables *cables, struct cable *cable)
{
    if (needs_address(cable)) {
        borrow_from_present_row(cables, cable);
    }
    check_cells(cables, cable);
    check_role(cables, cable);
    if (cable->row.fate == ROW_USED &&
        role_has_attribute(row_role(&cable->row), column_attribute(COLUMN_LEAF))) {
        find_leaf(cables, cable);
    }
}

/* What a leaf has said of its ports. */
struct address_query {
    char *leaf;
    json_t *addresses;
    GError *error;
};

static void
question_free(void *pointer)
{
    struct address_query *question = pointer;

    g_free(question->leaf);
    json_decref(question->addresses);
    g_clear_error(&question->error);
    g_free(question);
}

static void
ask_leaf(void *item, void *settings)
{
    struct address_query *question = item;

    FOR_EACH_PLANE (plane) {
        if (plane->read_nic_addresses && !question->error) {
            plane->read_nic_addresses(settings, &(GPtrArray){(void **)&question->leaf, 1},
                                      question->addresses, &question->error);
        }
    }
}

static void
borrow_from_leaf(struct cables *cables, struct cable *cable, const struct address_query *question)
{
    g_autofree char *port = g_ascii_strdown(cable->row.cells[COLUMN_PORT], -1);
    g_autofree char *key = wiring_port_key(question->leaf, port);
    const char *address = json_string_value(json_object_get(question->addresses, key));

    if (question->error) {
        mark(
            cables, cable, ROW_WRONG,
            "it has no NIC address, and its leaf cannot be asked for one: %s; run 'onefabric setup --leaf %s', or give the address",
            question->error->message, question->leaf);
    } else if (!address) {
        mark(
            cables, cable, ROW_UNKNOWN,
            "it has no NIC address, and port %.60s has no /31 or ::2/64; give it a nic_ip or a role",
            key);
    } else {
        cable->row.cells[COLUMN_NIC_IP] = g_string_chunk_insert(cables->texts, address);
        cables->borrowed_addresses++;
    }
}

static void
ask_leaves(struct cables *cables, const struct settings *settings)
{
    g_autoptr(GPtrArray) questions = g_ptr_array_new_with_free_func(question_free);
    g_autoptr(GHashTable) by_leaf = g_hash_table_new(g_str_hash, g_str_equal);

    FOR_EACH_VALUE (struct cable, cable, cables->list) {
        char *given = cable->row.cells[COLUMN_LEAF];

        if (!needs_address(cable) || g_hash_table_contains(by_leaf, given)) {
            continue;
        }

        struct address_query question = {.leaf = wiring_canonical_leaf(given)};

        if (question.leaf) {
            question.addresses = json_object();
            g_ptr_array_add(questions, g_memdup2(&question, sizeof question));
            g_hash_table_insert(by_leaf, given, questions->pdata[questions->len - 1]);
        }
    }
    parallel_each(questions, PARALLEL_CONNECTIONS, ask_leaf, (void *)settings);
    FOR_EACH_VALUE (struct cable, cable, cables->list) {
        const struct address_query *question =
            needs_address(cable) ? g_hash_table_lookup(by_leaf, cable->row.cells[COLUMN_LEAF])
                                 : NULL;

        if (question) {
            borrow_from_leaf(cables, cable, question);
        }
    }
}

struct cables *
cables_new(const struct settings *settings, const GPtrArray *hosts, const GPtrArray *rows)
{
    g_autoptr(directory_t) directory = directory_new(hosts);
    g_autoptr(ends_t) ends = ends_new(directory, rows);
    g_autoptr(GHashTable) full_names = g_hash_table_new(NULL, NULL);
    struct cables *cables = g_new0(struct cables, 1);

    cables->list = g_array_new(FALSE, FALSE, sizeof(struct cable));
    cables->texts = g_string_chunk_new(4096);
    cables->leaves = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    FOR_EACH (struct row, row, rows) {
        struct cable cable = {.row = *row};

        ends_sort_out(ends, &cable.row, cables->texts);
        if (cable.row.fate != ROW_ASIDE) {
            find_host(cables, directory, full_names, &cable);
            find_device(cables, &cable);
            complete(cables, &cable);
        }
        g_array_append_val(cables->list, cable);
    }
    ask_leaves(cables, settings);
    return cables;
}

void
cables_free(struct cables *cables)
{
    g_array_unref(cables->list);
    g_hash_table_unref(cables->leaves);
    g_string_chunk_free(cables->texts);
    g_free(cables);
}

static bool
is_same(const char *cell, const char *value)
{
    size_t length = value ? strlen(value) : 0;

    return cell && value && g_ascii_strncasecmp(cell, value, length) == 0 &&
           (!cell[length] || cell[length] == '/');
}

static bool
may_have_port(struct cables *cables, const struct row *row, const struct wire *wire)
{
    if (!is_same(row->cells[COLUMN_PORT], wire->switch_port)) {
        return false;
    }

    const char *given =
        row->cells[COLUMN_LEAF] ? leaf_address(cables, row->cells[COLUMN_LEAF]) : NULL;
    g_autofree char *leaf = wiring_canonical_leaf(given);

    return !leaf || g_str_equal(leaf, wire->switch_name);
}

bool
cables_may_be(struct cables *cables, const struct cable *cable, const struct host *host,
              const struct wire *wire)
{
    const struct row *row = &cable->row;
    const char *name = row->cells[COLUMN_HOST];
    const char *key = row_cell(row, wire_role(wire)->attributes[0].name);
    bool is_device = cable->has_address && cable->address == wire->address;

    if (cable->host) {
        return cable->host == host && (is_device || !cable->has_address);
    }

    /* As below a merged cell, a ditto mark or an error. */
    if (is_device && (!name || !g_ascii_isalnum(*name))) {
        return true;
    }
    return is_same(row->cells[COLUMN_NIC_IP], wire_value(wire, column_attribute(COLUMN_NIC_IP))) ||
           (key && wire_role(wire)->is_named(wire, key)) || may_have_port(cables, row, wire);
}
