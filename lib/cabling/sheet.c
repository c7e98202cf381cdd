#include "cabling/sheet.h"

#include <csv.h>

#include "util/text.h"

#define MAX_ROWS 131072
#define MAX_COLUMNS 1024
#define MAX_TITLE_ROWS 50

/* Headings are compared by their letters and digits.  A sure one wins over a likely one. */
static const struct {
    const char *noun;
    const char *sure;
    const char *likely;
} headings[COLUMN_COUNT] = {
    [COLUMN_HOST] = {"host", "host(name)?", "hostid|(server|node|hypervisor)(name)?"},
    [COLUMN_DEVICE] = {"PCI address",
                       "(nic|supernic)?(pcie?(addr(ess)?|bdf|busid|id)?|bdf)|shortaddress",
                       "busid|device"},
    [COLUMN_NIC_IP] = {"NIC address", "(spx)?(super)?nic(ip(v4)?(addr(ess)?)?|addr(ess)?)",
                       "(rail)?ip(v4)?(addr(ess)?)?|address"},
    [COLUMN_LEAF] = {"leaf",
                     "(spx)?(leaf|switch|leafswitch)(mgmt|management)?(ip(addr(ess)?)?|addr(ess)?)",
                     "(leaf|switch|leafswitch)(name)?"},
    [COLUMN_PORT] = {"port", "(spx)?(leaf|switch)(port|interface)", "port|interface|swp"},
    [COLUMN_GUID] = {"GUID", "(ib|infiniband|hca)?portguid", "(ib|infiniband|hca)?guid"},
    [COLUMN_PEER] = {"peer", "(ib)?peer(port)?", "ibswitchport"},
    [COLUMN_ROLE] = {"role", "(port)?role", "(port)?mode"},
};

struct sheet_reader {
    const char *default_host;
    GPtrArray *cells;         /* Of the record being read. */
    int line;                 /* Where it began. */
    GPtrArray *rows;          /* NULL until the header is found. */
    int places[COLUMN_COUNT]; /* Of each column among the cells, or -1. */
    char *device_heading;
    int records;
    int best_count; /* Of the row that came nearest to being a header... */
    GError *error;  /* ...and what was wrong with it. */
};

static int
rank_heading(const char *cell, enum column column)
{
    g_autoptr(GString) bare = g_string_new(NULL);

    for (const char *at = cell; *at && *at != '(' && bare->len < 64; at++) {
        if (g_ascii_isalnum(*at)) {
            g_string_append_c(bare, g_ascii_tolower(*at));
        }
    }
    if (!bare->len) {
        return 0;
    }
    if (text_matches(headings[column].sure, bare->str)) {
        return 2;
    }
    return text_matches(headings[column].likely, bare->str) ? 1 : 0;
}

/* Returns the column's place, -1 if it has none, or -2 if it has two. */
static int
find_column(const GPtrArray *cells, enum column column)
{
    int place = -1;
    int best = 0;

    for (guint i = 0; i < cells->len; i++) {
        int rank = rank_heading(cells->pdata[i], column);

        if (rank > best) {
            place = (int)i;
            best = rank;
        } else if (rank && rank == best) {
            place = -2;
        }
    }
    return place;
}

static bool
is_needed(const struct sheet_reader *reader, enum column column)
{
    if (column == COLUMN_HOST) {
        return !reader->default_host;
    }
    if (column == COLUMN_DEVICE) {
        return true;
    }
    if (reader->places[COLUMN_GUID] >= 0) {
        return false;
    }
    return column != COLUMN_NIC_IP || reader->places[COLUMN_ROLE] < 0;
}

static void
try_header(struct sheet_reader *reader)
{
    g_autoptr(GError) problem = NULL;
    int count = 0;

    for (int column = 0; column < COLUMN_COUNT; column++) {
        reader->places[column] = find_column(reader->cells, column);
    }
    for (int column = 0; column < COLUMN_GUID; column++) {
        int place = reader->places[column];

        count += place != -1;
        if (!problem && (place == -2 || (place == -1 && is_needed(reader, column)))) {
            error_set(&problem, ERROR_USAGE, "line %d: the header has %s column for the %s; %s",
                      reader->line, place == -2 ? "more than one" : "no", headings[column].noun,
                      place == -2 ? "rename all but one"
                                  : "name them Host, PCI address, NIC IP, Leaf IP and Leaf port");
        }
    }
    if (!problem) {
        g_clear_error(&reader->error);
        reader->rows = rows_new();
        reader->device_heading = g_strdup(reader->cells->pdata[reader->places[COLUMN_DEVICE]]);
    } else if (count > reader->best_count) {
        reader->best_count = count;
        g_clear_error(&reader->error);
        reader->error = g_steal_pointer(&problem);
    }
}

static const char *
cell_of(const struct sheet_reader *reader, enum column column)
{
    int place = reader->places[column];

    if (place < 0) {
        return column == COLUMN_HOST ? reader->default_host : "";
    }
    return place < (int)reader->cells->len ? reader->cells->pdata[place] : "";
}

static void
take_row(struct sheet_reader *reader)
{
    const char *cells[COLUMN_COUNT] = {NULL};
    bool empty = true;

    for (int column = 0; column < COLUMN_COUNT; column++) {
        int place = reader->places[column];

        cells[column] = cell_of(reader, column);
        empty = empty && (place < 0 || column > COLUMN_GUID || !*cells[column]);
    }
    /* A comment, or the header again on a new page. */
    if (!empty && *(char *)reader->cells->pdata[0] != '#' &&
        g_strcmp0(cells[COLUMN_DEVICE], reader->device_heading) != 0) {
        rows_add(reader->rows, g_strdup_printf("line %d", reader->line), cells);
    }
}

static void
on_cell(void *bytes, size_t length, void *pointer)
{
    struct sheet_reader *reader = pointer;

    if (reader->cells->len < MAX_COLUMNS) {
        g_ptr_array_add(reader->cells, g_strndup(length ? bytes : "", length));
    }
}

static void
on_record(int terminator G_GNUC_UNUSED, void *pointer)
{
    struct sheet_reader *reader = pointer;

    if (reader->rows) {
        take_row(reader);
    } else {
        try_header(reader);
    }
    reader->records++;
    reader->line = 0;
    g_ptr_array_set_size(reader->cells, 0);
}

/* Line by line, so that each record knows where it began. */
static void
feed(struct sheet_reader *reader, const char *text, char separator)
{
    struct csv_parser parser;
    int number = 1;

    csv_init(&parser, 0);
    csv_set_delim(&parser, (unsigned char)separator);
    for (const char *at = text;
         *at && (reader->rows ? reader->rows->len <= MAX_ROWS : reader->records < MAX_TITLE_ROWS);
         number++) {
        size_t length = strcspn(at, "\r\n");

        if (!reader->line && strspn(at, " \t") < length) {
            reader->line = number;
        }
        length += g_str_has_prefix(at + length, "\r\n") ? 2 : at[length] != '\0';
        csv_parse(&parser, at, length, on_cell, on_record, reader);
        at += length;
    }
    csv_fini(&parser, on_cell, on_record, reader);
    csv_free(&parser);
}

GPtrArray *
sheet_read(const char *text, const char *default_host, GError **error)
{
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    struct sheet_reader reader = {.default_host = default_host, .cells = cells, .best_count = 1};

    for (const char *separator = ",;\t|"; *separator && !reader.rows; separator++) {
        reader.records = 0;
        feed(&reader, text, *separator);
    }
    g_free(reader.device_heading);
    if (reader.error) {
        g_propagate_error(error, reader.error);
    } else if (!reader.rows) {
        error_set(
            error, ERROR_USAGE,
            "it has no header; put 'Host,PCI address,NIC IP,Leaf IP,Leaf port' above the rows, in their order");
    } else if (reader.rows->len > MAX_ROWS || !reader.rows->len) {
        error_set(error, ERROR_USAGE, "it has %s",
                  reader.rows->len ? "more than the limit of " G_STRINGIFY(MAX_ROWS) " rows"
                                   : "no rows below its header");
        g_clear_pointer(&reader.rows, g_ptr_array_unref);
    }
    return reader.rows;
}
