#include "cabling/headings.h"

#include "util/text.h"

#define TWO_PLACES (-2)
#define MAX_HEADING 64

#define PCI "(nic|supernic)?(pcie?(addr(ess)?|bdf|busid|id)?|bdf)"
#define ADDRESS "(ip(v4)?(addr(ess)?)?|addr(ess)?)"
#define INTERFACE "(interface|iface|intf|ifname|netdev)(name)?"

#define SIDE_A "(a(side|end)?|(side|end)a|from|source|src|local|near(end)?)"
#define SIDE_Z "([zb](side|end)?|(side|end)[zb]|to|destination|dest|dst|remote|target|far(end)?)"
#define OF(side, what) side "(" what ")|(" what ")" side
#define END_HEADINGS(first, letter, name, side)                                                    \
    [(first) +                                                                                     \
        END_DEVICE] = {name "_device", "device of side " letter,                                   \
                       OF(side, "(device|host|system|node|switch|server)(name)?"),                 \
                       OF(side, "name|")},                                                         \
        [(first) + END_PORT] = {name "_port", "port of side " letter,                              \
                                OF(side, "port(name)?|termination|" INTERFACE),                    \
                                OF(side, "name|nic")},                                             \
        [(first) + END_IP] = {name "_ip", "address of side " letter,                               \
                              OF(side, "(nic|port|interface)?" ADDRESS), NULL},                    \
        [(first) + END_PCI] = {name "_pci", "PCI address of side " letter, OF(side, PCI), NULL},   \
        [(first) + END_MANAGEMENT] = {name "_mgmt_ip", "management address of side " letter,       \
                                      OF(side, "(mgmt|management)" ADDRESS), NULL}

/* Headings are compared by their letters and digits.  A sure one wins over a likely one. */
struct heading {
    const char *name; /* For --column.  NULL for a column that no role has taken. */
    const char *noun;
    const char *sure;
    const char *likely;
};

static const struct heading fixed_headings[COLUMN_COUNT] = {
    [COLUMN_HOST] = {"host", "host", "host(name)?", "hostid|(server|node|hypervisor)(name)?|fqdn"},
    [COLUMN_DEVICE] = {"pci_address", "PCI address", PCI "|shortaddress", "busid|device"},
    [COLUMN_NIC_IP] = {"nic_ip", "NIC address", "(spx)?(super)?nic" ADDRESS,
                       "(rail)?ip(v4)?(addr(ess)?)?|address"},
    [COLUMN_LEAF] = {"leaf", "leaf",
                     "(spx)?(leaf|switch|leafswitch)(mgmt|management)?(ip(addr(ess)?)?|addr(ess)?)",
                     "(leaf|switch|leafswitch)(name)?"},
    [COLUMN_PORT] = {"port", "port", "(spx)?(leaf|switch)(port|interface)", "port|interface|swp"},
    [COLUMN_ROLE] = {"role", "role", "(port)?role", "(port)?mode"},
    [COLUMN_INTERFACE] = {"interface", "host's interface",
                          "(host|server|node|nic)(" INTERFACE "|nic|port)|nicname",
                          INTERFACE "|nic"},
    END_HEADINGS(COLUMN_A, "A", "a", SIDE_A),
    END_HEADINGS(COLUMN_Z, "Z", "z", SIDE_Z),
};

static struct heading
heading_of(enum column column)
{
    const struct own_column *own = column_own(column);

    if (!own) {
        return fixed_headings[column];
    }
    return (struct heading){own->attribute->column, own->form.noun, own->form.sure,
                            own->form.likely};
}

/* Its letters and digits up to the first of 'ends'. */
static char *
bare_heading(const char *cell, const char *ends)
{
    GString *bare = g_string_new(NULL);

    for (const char *at = cell; *at && !strchr(ends, *at) && bare->len < MAX_HEADING; at++) {
        if (g_ascii_isalnum(*at)) {
            g_string_append_c(bare, g_ascii_tolower(*at));
        }
    }
    return g_string_free(bare, FALSE);
}

/* Of a column for each family, that for IPv4 is read. */
enum rank {
    RANK_NONE,
    RANK_IPV6,
    RANK_LIKELY,
    RANK_SURE
};

static int
rank_bare(const char *bare, enum column column)
{
    struct heading heading = heading_of(column);

    if (!*bare || !heading.name) {
        return RANK_NONE;
    }

    g_autoptr(GString) plain = g_string_new(bare);
    bool is_ipv6 = g_string_replace(plain, "ipv6", "ip", 1) > 0;

    if (text_matches(heading.sure, plain->str)) {
        return is_ipv6 ? RANK_IPV6 : RANK_SURE;
    }
    if (heading.likely && text_matches(heading.likely, plain->str)) {
        return is_ipv6 ? RANK_IPV6 : RANK_LIKELY;
    }
    return RANK_NONE;
}

/* What is in parentheses is a remark, or the side: "Port (A)". */
static int
rank_heading(const char *cell, enum column column)
{
    g_autofree char *bare = bare_heading(cell, "(");
    const char *remark = strchr(cell, '(');
    int rank = rank_bare(bare, column);

    if (rank || !remark || column < COLUMN_A) {
        return rank;
    }

    g_autofree char *side = bare_heading(remark + 1, ")");
    g_autofree char *with_side = g_strconcat(side, bare, NULL);

    return rank_bare(with_side, column);
}

static char *
folded(const char *heading)
{
    g_autofree char *line = text_one_line(heading);
    g_autofree char *lower = g_utf8_casefold(line, -1);

    return g_utf8_normalize(lower, -1, G_NORMALIZE_DEFAULT);
}

static int
rank_assigned(const char *cell, const char *heading)
{
    g_autofree char *found = folded(cell);
    g_autofree char *wanted = folded(heading);

    return *wanted && g_str_equal(found, wanted);
}

static int
find_named(const char *name)
{
    for (int column = 0; column < COLUMN_COUNT; column++) {
        if (heading_of(column).name && g_ascii_strcasecmp(name, heading_of(column).name) == 0) {
            return column;
        }
    }
    for (int column = 0; column < COLUMN_COUNT; column++) {
        if (rank_heading(name, column)) {
            return column;
        }
    }
    return -1;
}

bool
headings_assign(struct sheet_options *options, const char *assignment, GError **error)
{
    const char *equals = strchr(assignment, '=');
    g_autofree char *name = g_strndup(assignment, equals ? equals - assignment : 0);
    int column = find_named(g_strstrip(name));

    if (column < 0) {
        g_autoptr(GString) names = g_string_new(NULL);

        for (int each = 0; each < COLUMN_COUNT; each++) {
            if (heading_of(each).name) {
                text_append_item(names, ", ", heading_of(each).name);
            }
        }
        return fail(error, ERROR_USAGE, "--column is '%.60s'; write NAME=HEADING, with one of %s",
                    assignment, names->str);
    }
    for (int other = 0; other < COLUMN_COUNT; other++) {
        if (options->headings[other] &&
            (other == column || rank_assigned(options->headings[other], equals + 1))) {
            return fail(error, ERROR_USAGE,
                        "--column '%.60s' repeats a name or a heading; give each once", assignment);
        }
    }
    options->headings[column] = equals + 1;
    return true;
}

struct header_reader {
    const struct sheet_options *options;
    const GPtrArray *cells;
    struct header *header;
};

static bool
is_taken(const struct header *header, int place)
{
    for (int column = 0; column < COLUMN_COUNT; column++) {
        if (header->places[column] == place) {
            return true;
        }
    }
    return false;
}

/* Among the cells that no other column has, and whose rank is at least 'least'. */
static void
find_column(const struct header_reader *reader, enum column column, int least)
{
    const char *assigned = reader->options->headings[column];
    int place = NO_PLACE;
    int best = 0;

    for (guint i = 0; i < reader->cells->len; i++) {
        const char *cell = reader->cells->pdata[i];
        int rank = 0;

        if (*cell && !is_taken(reader->header, (int)i)) {
            rank = assigned ? rank_assigned(cell, assigned) : rank_heading(cell, column);
        }
        if (rank > best && rank >= least) {
            place = (int)i;
            best = rank;
        } else if (rank && rank == best) {
            place = TWO_PLACES;
        }
    }
    reader->header->places[column] = place;
}

static bool
has(const struct header *header, enum column column)
{
    return header->places[column] != NO_PLACE;
}

static bool
applies(const struct header *header, enum column column)
{
    return header->has_ends
               ? column != COLUMN_HOST && column != COLUMN_INTERFACE && column != COLUMN_PORT
               : column < COLUMN_A;
}

static void
find_columns(const struct header_reader *reader)
{
    struct header *header = reader->header;
    const char *const *assigned = reader->options->headings;

    for (int column = 0; column < COLUMN_COUNT; column++) {
        header->places[column] = NO_PLACE;
    }
    for (int column = 0; column < COLUMN_COUNT; column++) {
        if (assigned[column] && applies(header, column)) {
            find_column(reader, column, 1);
        }
    }

    /* "IP (A)" is of a side before it is the NIC's. */
    for (int column = COLUMN_A; header->has_ends && column < COLUMN_COUNT; column++) {
        if (!assigned[column]) {
            find_column(reader, column, 1);
        }
    }
    for (int column = 0; column < COLUMN_A; column++) {
        if (assigned[column] || !applies(header, column) || has(header, column)) {
            continue;
        }

        /* "Interface" is the leaf's, unless nothing else names the NIC. */
        if (column == COLUMN_PORT && !has(header, COLUMN_DEVICE) && !assigned[COLUMN_INTERFACE]) {
            find_column(reader, COLUMN_INTERFACE, 1);
        }
        find_column(reader, column, column == COLUMN_INTERFACE ? RANK_SURE : 1);
    }
}

static bool
has_key_of(const struct header *header, const struct port_role *role)
{
    int column = column_of_attribute(role->attributes[0].name);

    return column >= 0 && has(header, column);
}

static int
count_own_keys(const struct header *header)
{
    int count = 0;

    for (int column = COLUMN_OWN; column_own(column); column++) {
        count += column_own(column)->is_key && has(header, column);
    }
    return count;
}

/* The one role that all rows must have, by the header's columns; or NULL. */
static const struct port_role *
find_only_role(const struct header *header)
{
    int keys = count_own_keys(header);

    if (header->has_ends || has(header, COLUMN_NIC_IP) || has(header, COLUMN_LEAF) ||
        has(header, COLUMN_PORT) || keys > 1) {
        return NULL;
    }
    for (int column = COLUMN_OWN; column_own(column); column++) {
        if (has(header, column) && (!keys || column_own(column)->is_key)) {
            return column_own(column)->role;
        }
    }
    return NULL;
}

static bool
is_needed(const struct header_reader *reader, enum column column)
{
    const struct header *header = reader->header;
    const char *assigned = reader->options->headings[column];

    if (assigned && *assigned) {
        return true;
    }
    if (header->has_ends) {
        return column == COLUMN_A + END_DEVICE || column == COLUMN_A + END_PORT ||
               column == COLUMN_Z + END_DEVICE || column == COLUMN_Z + END_PORT;
    }
    if (column == COLUMN_HOST) {
        return !reader->options->default_host;
    }
    if (column == COLUMN_DEVICE) {
        return !has(header, COLUMN_INTERFACE);
    }

    const struct own_column *own = column_own(column);
    const struct port_role *only_role = find_only_role(header);

    if (own) {
        return own->role == only_role && !own->form.is_optional;
    }
    if (column >= COLUMN_OWN || only_role || count_own_keys(header)) {
        return false;
    }
    return column != COLUMN_NIC_IP || (!assigned && !has(header, COLUMN_ROLE));
}

static bool
check_column(const struct header_reader *reader, enum column column, GError **error)
{
    const char *assigned = reader->options->headings[column];
    int place = reader->header->places[column];

    if (place == TWO_PLACES) {
        return fail(
            error, ERROR_USAGE,
            "the header has more than one column for the %s; rename all but one, or choose with --column %s=HEADING",
            heading_of(column).noun, heading_of(column).name);
    }
    if (place != NO_PLACE || !is_needed(reader, column)) {
        return true;
    }
    if (assigned && *assigned) {
        return fail(error, ERROR_USAGE, "the header has no column '%.60s' for --column %s",
                    assigned, heading_of(column).name);
    }
    return fail(error, ERROR_USAGE,
                "the header has no column for the %s; name its heading with --column %s=HEADING%s",
                heading_of(column).noun, heading_of(column).name,
                column == COLUMN_HOST ? ", or give --host" : "");
}

/* Without the key of its role, a column such as "Tray" is one of the site's own. */
static void
drop_columns_without_key(const struct header_reader *reader)
{
    const struct port_role *only_role = find_only_role(reader->header);

    for (int column = COLUMN_OWN; column_own(column); column++) {
        const struct port_role *role = column_own(column)->role;

        if (role != only_role && !has_key_of(reader->header, role) &&
            !reader->options->headings[column]) {
            reader->header->places[column] = NO_PLACE;
        }
    }
}

/* Sites number their nodes in ways of their own. */
static enum host_number
judge_host_headings(const struct header_reader *reader)
{
    static const enum column columns[] = {COLUMN_HOST, COLUMN_A + END_DEVICE,
                                          COLUMN_Z + END_DEVICE};

    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++) {
        int place = reader->header->places[columns[i]];
        g_autofree char *bare = bare_heading(place >= 0 ? reader->cells->pdata[place] : "", "(");

        if (g_str_equal(bare, "hostid")) {
            return NUMBER_IS_ID;
        }
        if (strstr(bare, "node") && !reader->options->headings[columns[i]]) {
            return NUMBER_IS_NAME;
        }
    }
    return NUMBER_IS_NAME_OR_ID;
}

static bool
read_header(const struct header_reader *reader, GError **error)
{
    struct header *header = reader->header;

    find_columns(reader);
    for (int column = 0; column < COLUMN_COUNT; column++) {
        header->count += has(header, column);
    }

    /* A row that needs one of these is refused for lack of a NIC address or a PCI address. */
    for (int column = COLUMN_OWN; column < COLUMN_A; column++) {
        enum column instead = column == COLUMN_INTERFACE ? COLUMN_DEVICE : COLUMN_NIC_IP;

        if (header->places[column] == TWO_PLACES && !reader->options->headings[column] &&
            (header->has_ends || has(header, instead))) {
            header->places[column] = NO_PLACE;
        }
    }
    drop_columns_without_key(reader);
    header->host_number = judge_host_headings(reader);
    header->lacks_addresses = !has(header, COLUMN_NIC_IP) && !has(header, COLUMN_A + END_IP) &&
                              !has(header, COLUMN_Z + END_IP) &&
                              (header->has_ends || reader->options->headings[COLUMN_NIC_IP]);
    for (int column = 0; column < COLUMN_COUNT; column++) {
        if (!check_column(reader, column, error)) {
            return false;
        }
    }
    return true;
}

/* A cell that is merged over several columns is saved in the first of them. */
static GPtrArray *
join_sides(const GPtrArray *above, const GPtrArray *cells)
{
    GPtrArray *joined = g_ptr_array_new_with_free_func(g_free);
    const char *side = "";

    for (guint i = 0; i < cells->len; i++) {
        if (i < above->len && *(char *)above->pdata[i]) {
            g_autofree char *bare = bare_heading(above->pdata[i], "(");

            side = text_matches(SIDE_A "|" SIDE_Z, bare) ? above->pdata[i] : "";
        }

        char *heading = g_strjoin(" ", side, cells->pdata[i], NULL);
        bool is_of_side = false;

        for (int column = COLUMN_A; *side && column < COLUMN_COUNT; column++) {
            is_of_side |= rank_heading(heading, column) > 0;
        }

        /* The last side has no end, and may be followed by the columns of the whole cable. */
        g_ptr_array_add(joined, g_strdup(is_of_side ? heading : cells->pdata[i]));
        g_free(heading);
    }
    return joined;
}

bool
headings_read(const struct sheet_options *options, const GPtrArray *above, const GPtrArray *cells,
              struct header *header, GError **error)
{
    g_autoptr(GPtrArray) joined = join_sides(above, cells);
    g_autoptr(GError) plain_problem = NULL;
    g_autoptr(GError) ends_problem = NULL;
    struct header ends = {.has_ends = true};

    *header = (struct header){0};
    if (read_header(&(struct header_reader){options, cells, header}, &plain_problem)) {
        return true;
    }
    if (read_header(&(struct header_reader){options, joined, &ends}, &ends_problem)) {
        *header = ends;
        return true;
    }
    if (ends.count > header->count) {
        *header = ends;
        g_propagate_error(error, g_steal_pointer(&ends_problem));
    } else {
        g_propagate_error(error, g_steal_pointer(&plain_problem));
    }
    return false;
}
