#include "cabling/sheet.h"

#include <csv.h>

#include "util/each.h"
#include "util/table.h"
#include "util/text.h"

#define MAX_COLUMNS 1024
#define MAX_TITLE_ROWS 50
#define MAX_HEADERS 1000 /* That differ from the one before. */

/* What only a row of cabling is likely to have as a cell. */
#define PCI_VALUE "([[:xdigit:]]+:)?[[:xdigit:]]{2}:[[:xdigit:]]{2}\\.[0-7]"
#define CABLE_VALUE "(?i:" PCI_VALUE "|swp\\d+(s\\d)?|0x[[:xdigit:]]{16})"
#define AS_CELL(value) "(^|[,;\\t|#])[ \"]*+" value "[ \"]*+($|[,;\\t|])"

/* A first cell that is commented out.  "#N/A" and "#####" are what a spreadsheet saves. */
#define COMMENTED "##?|#+(\\s[\\s\\S]*|\"?[\\w.:-]+(/\\d+)?\"?)"

#define HOST_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-@"

/* What nvidia-smi has in its column "hostname", unless someone has set one. */
#define NO_VALUE "\\[.*\\]"

/* What nvidia-smi, ssh, a shell or pdsh prints in place of a host's rows. */
#define FAILURE                                                                                    \
    "NVIDIA-SMI has failed|No devices were found|Failed to initialize NVML|Unable to determine|not a valid field|: (command )?not found|^ssh: |connect to host|Could not resolve|Permission denied|Host key verification|exited with exit code"
#define SSH_WARNING "^Warning: Permanently added"

/* Only nvidia-smi writes a PCI domain with eight digits. */
#define SMI_BUS_ID "\\b[[:xdigit:]]{8}:[[:xdigit:]]{2}:[[:xdigit:]]{2}\\.[0-7]"

struct record {
    int line;
    const char *host; /* Of that line, or NULL. */
    GPtrArray *cells;
};

struct sheet_reader {
    const struct sheet_options *options;
    char separator;
    struct record record; /* The one being read. */
    GPtrArray *titles;    /* struct record: those above the header. */
    GPtrArray *rows;      /* NULL until the header is found. */
    struct header header;
    GPtrArray *headings;
    bool has_line_hosts;
    GStringChunk *hosts;
    int headers;
    int open_quote; /* The line of the first quote that swallows a row, or 0. */
    int best_count; /* Of the row that came nearest to being a header... */
    GError *error;  /* ...and what was wrong with it. */
};

static void
record_free(void *record)
{
    g_ptr_array_unref(((struct record *)record)->cells);
    g_free(record);
}

static bool
has_cable_value(const GPtrArray *cells, guint first)
{
    for (guint i = first; i < cells->len; i++) {
        if (text_search(AS_CELL(CABLE_VALUE), cells->pdata[i])) {
            return true;
        }
    }
    return false;
}

static guint
count_filled(const GPtrArray *cells)
{
    guint count = 0;

    FOR_EACH (char, cell, cells) {
        count += *cell != '\0';
    }
    return count;
}

static const char *
cell_at(const GPtrArray *cells, int place)
{
    return place >= 0 && place < (int)cells->len ? cells->pdata[place] : "";
}

/* Returns whether the record is a header. */
static bool
try_header(struct sheet_reader *reader, const GPtrArray *above)
{
    g_autoptr(GError) problem = NULL;
    struct sheet_options options = *reader->options;
    struct header header;

    reader->headers++;
    if (reader->record.host) {
        options.default_host = reader->record.host;
    }
    if (headings_read(&options, above, reader->record.cells, &header, &problem)) {
        reader->header = header;
        reader->has_line_hosts = reader->record.host != NULL;
        g_clear_pointer(&reader->headings, g_ptr_array_unref);
        reader->headings = g_ptr_array_ref(reader->record.cells);
        return true;
    }
    if (!reader->rows && header.count > reader->best_count) {
        reader->best_count = header.count;
        g_clear_error(&reader->error);
        g_propagate_prefixed_error(&reader->error, g_steal_pointer(&problem),
                                   "line %d: ", reader->record.line);
    }
    return false;
}

/* On a new page, or above another sheet that was appended, whose columns may be in another order.
 */
static bool
is_another_header(struct sheet_reader *reader)
{
    const GPtrArray *cells = reader->record.cells;
    bool is_same = true;
    bool is_akin = !reader->rows->len && reader->headers < MAX_TITLE_ROWS;

    for (int column = 0; column < COLUMN_COUNT; column++) {
        int place = reader->header.places[column];
        const char *heading = cell_at(reader->headings, place);

        is_same &= g_str_equal(cell_at(cells, place), heading);
        is_akin |= *heading &&
                   g_ptr_array_find_with_equal_func((GPtrArray *)cells, heading, g_str_equal, NULL);
    }
    return is_same ||
           (is_akin && reader->headers < MAX_HEADERS && try_header(reader, &(GPtrArray){0}));
}

static struct row *
add_row(struct sheet_reader *reader, const struct record *record)
{
    const char *cells[COLUMN_COUNT] = {NULL};

    for (int column = 0; column < COLUMN_COUNT; column++) {
        cells[column] = cell_at(record->cells, reader->header.places[column]);
    }

    const char *host = record->host ? record->host : reader->options->default_host;
    bool names_host = reader->header.places[COLUMN_HOST] != NO_PLACE &&
                      !(host && text_matches(NO_VALUE, cells[COLUMN_HOST]));

    if (!names_host) {
        cells[COLUMN_HOST] = host;
    }

    struct row *row = rows_add(reader->rows, g_strdup_printf("line %d", record->line), cells);

    row->has_ends = reader->header.has_ends;
    if (names_host || record->host || row->has_ends) {
        row->host_number = reader->header.host_number;
    }
    row->lacks_address = reader->header.lacks_addresses;
    return row;
}

static bool
is_read(const struct sheet_reader *reader, int place)
{
    for (int column = 0; column < COLUMN_COUNT; column++) {
        if (reader->header.places[column] == place) {
            return true;
        }
    }
    return false;
}

static bool
names_a_cable(const struct sheet_reader *reader)
{
    for (int column = 0; column < COLUMN_COUNT; column++) {
        const struct own_column *own = column_own(column);

        if ((!own || own->is_key) && column != COLUMN_ROLE &&
            *cell_at(reader->record.cells, reader->header.places[column])) {
            return true;
        }
    }
    return false;
}

static char *
join_cells(const struct sheet_reader *reader, const struct record *record)
{
    const char separator[] = {reader->separator, '\0'};
    g_autoptr(GString) text = g_string_new(NULL);

    FOR_EACH (char, cell, record->cells) {
        text_append_item(text, separator, cell);
    }
    return text_one_line(text->str);
}

static char *
explain_failure(const char *host, const char *said)
{
    return g_strdup_printf("%.60s has no rows here, but says '%.200s'; mend that, and ask it again",
                           host, said);
}

/* Returns whether the record is a message from its host.  Above the header it could be a title
 * with a colon, so there only known failures count. */
static bool
take_message(struct sheet_reader *reader, const struct record *record, bool is_title)
{
    if (!reader->has_line_hosts || !record->host) {
        return false;
    }

    g_autofree char *said = join_cells(reader, record);
    bool is_prose = !is_title && record->cells->len == 1 && strchr(said, ' ') && *said != '#';

    if (!is_prose && !text_search(FAILURE, said)) {
        return false;
    }

    struct row *row = rows_add(reader->rows, g_strdup_printf("line %d", record->line),
                               (const char *[COLUMN_COUNT]){[COLUMN_HOST] = record->host});

    row->host_number = reader->header.host_number;
    if (text_search(SSH_WARNING, said)) {
        row_mark(row, ROW_ASIDE, "it is a warning of ssh");
    } else {
        row->own_reason = explain_failure(record->host, said);
        row_mark(row, ROW_UNKNOWN, row->own_reason);
    }
    return true;
}

/* A '#' also begins the number of a cable, and a spreadsheet's error. */
static void
take_row(struct sheet_reader *reader)
{
    const GPtrArray *cells = reader->record.cells;
    const char *first = cells->pdata[0];
    bool has_mark = *first == '#' && !text_matches(SPREADSHEET_ERROR, first);
    bool is_alone = *first == '#' && count_filled(cells) == 1;

    if (has_mark && is_alone && !has_cable_value(cells, 0)) {
        return;
    }

    struct row *row = add_row(reader, &reader->record);

    if (is_alone || (has_mark && !has_cable_value(cells, 0)) ||
        (is_read(reader, 0) && text_matches(COMMENTED, first))) {
        row_mark(row, ROW_ASIDE, "it is a comment");
    } else if (names_a_cable(reader) && has_cable_value(cells, reader->headings->len)) {
        row_mark(row, ROW_WRONG,
                 "it has cabling beyond the header's last column; give each cable a line");
    } else if (!names_a_cable(reader) && has_cable_value(cells, 0)) {
        row_mark(row, ROW_UNKNOWN, "its cells are not below their headings");
    } else if (!names_a_cable(reader)) {
        row_mark(row, ROW_ASIDE, "it has nothing in the columns that are read");
    } else if (has_mark) {
        row_mark(row, ROW_USED,
                 "it begins with '#', but is read as a row; delete it if it is a comment");
    }
}

/* Sorting a sheet can move its header down. */
static void
take_titles(struct sheet_reader *reader)
{
    FOR_EACH (struct record, title, reader->titles) {
        if (take_message(reader, title, true) || !has_cable_value(title->cells, 0)) {
            continue;
        }

        const char *first = title->cells->pdata[0];

        if (text_matches(COMMENTED, first) && (is_read(reader, 0) || strchr(first, ' '))) {
            row_mark(add_row(reader, title), ROW_ASIDE, "it is a comment");
        } else {
            row_mark(add_row(reader, title), ROW_UNKNOWN, "it is above the header");
        }
    }
}

static void
look_for_header(struct sheet_reader *reader)
{
    const GPtrArray *above = &(GPtrArray){0};

    if (reader->titles->len) {
        above = ((struct record *)reader->titles->pdata[reader->titles->len - 1])->cells;
    }
    if (try_header(reader, above)) {
        reader->rows = rows_new();
        take_titles(reader);
    } else {
        struct record title = {reader->record.line, reader->record.host,
                               g_ptr_array_ref(reader->record.cells)};

        g_ptr_array_add(reader->titles, g_memdup2(&title, sizeof title));
    }
}

/* A lone quote, such as a ditto mark, makes one cell of all up to the next.  A note may have
 * several lines too, but none that is a row. */
static bool
swallows_a_row(const char *cell, char separator)
{
    if (!strpbrk(cell, "\r\n")) {
        return false;
    }
    for (const char *at = cell; *at; at += strspn(at, "\r\n")) {
        g_autofree char *line = g_strndup(at, strcspn(at, "\r\n"));
        int separators = 0;

        for (const char *c = line; *c; c++) {
            separators += *c == separator;
        }
        if ((separators >= 3 && text_search(AS_CELL(CABLE_VALUE), line)) ||
            (separators && text_search(AS_CELL("(" PCI_VALUE "|0x[[:xdigit:]]{16})"), line))) {
            return true;
        }
        at += strlen(line);
    }
    return false;
}

static void
on_cell(void *bytes, size_t length, void *pointer)
{
    struct sheet_reader *reader = pointer;
    g_autofree char *cell = g_strndup(length ? bytes : "", length);

    if (!reader->open_quote && swallows_a_row(cell, reader->separator)) {
        reader->open_quote = reader->record.line;
    }
    if (reader->record.cells->len < MAX_COLUMNS) {
        g_ptr_array_add(reader->record.cells, g_strstrip(g_steal_pointer(&cell)));
    }
}

static void
on_record(int terminator G_GNUC_UNUSED, void *pointer)
{
    struct sheet_reader *reader = pointer;

    if (!reader->rows) {
        look_for_header(reader);
    } else if (count_filled(reader->record.cells) && !is_another_header(reader) &&
               !take_message(reader, &reader->record, false)) {
        take_row(reader);
    }
    g_ptr_array_unref(reader->record.cells);
    reader->record = (struct record){.cells = g_ptr_array_new_with_free_func(g_free)};
}

static bool
is_within_limits(const struct sheet_reader *reader)
{
    return reader->rows ? reader->rows->len <= ROWS_MAX : reader->titles->len < MAX_TITLE_ROWS;
}

/* pdsh and clush put "NAME: " before each line of a host's output.  Returns the length of that.
 * Rows have it only if their header has. */
static size_t
take_line_host(struct sheet_reader *reader, const char *line)
{
    if (reader->record.line || (reader->rows && !reader->has_line_hosts)) {
        return 0;
    }

    size_t length = strspn(line, HOST_CHARACTERS);

    if (!length || strncmp(line + length, ": ", 2) != 0) {
        reader->record.host = NULL;
        return 0;
    }

    g_autofree char *host = g_strndup(line, length);

    reader->record.host = g_string_chunk_insert_const(reader->hosts, host);
    return length + 2;
}

/* Line by line, so that each record knows where it began. */
static void
feed(struct sheet_reader *reader, const char *text)
{
    struct csv_parser parser;
    int number = 1;

    csv_init(&parser, 0);
    csv_set_delim(&parser, (unsigned char)reader->separator);
    for (const char *at = text; *at && is_within_limits(reader); number++) {
        at += take_line_host(reader, at);

        size_t length = strcspn(at, "\r\n");

        if (!reader->record.line && strspn(at, reader->separator == '\t' ? " " : " \t") < length) {
            reader->record.line = number;
        }
        length += g_str_has_prefix(at + length, "\r\n") ? 2 : at[length] != '\0';
        csv_parse(&parser, at, length, on_cell, on_record, reader);
        at += length;
    }
    csv_fini(&parser, on_cell, on_record, reader);
    csv_free(&parser);
}

static bool
explain_missing_header(const struct sheet_reader *reader, GError **error)
{
    FOR_EACH (struct record, title, reader->titles) {
        const char *host = title->host ? title->host : reader->options->default_host;
        g_autofree char *said = join_cells(reader, title);

        if (text_search(FAILURE, said)) {
            g_autofree char *failure = explain_failure(host ? host : "the host", said);

            return fail(error, ERROR_USAGE, "line %d: %s", title->line, failure);
        }
        if (text_search(SMI_BUS_ID, said)) {
            return fail(
                error, ERROR_USAGE,
                "it is nvidia-smi's output without the header, which alone tells the fields apart; ask again with --format=csv, and leave out noheader");
        }
    }
    return fail(
        error, ERROR_USAGE,
        "it has no header; put 'Host,PCI address,NIC IP,Leaf IP,Leaf port' above the rows, in their order, or name your headings with --column");
}

static bool
check_outcome(struct sheet_reader *reader, GError **error)
{
    if (reader->open_quote) {
        return fail(
            error, ERROR_USAGE,
            "line %d: a quote (\") opens a cell that takes in other rows; replace a ditto mark by its value, or close the quote",
            reader->open_quote);
    }
    if (!reader->rows && reader->error) {
        g_propagate_error(error, g_steal_pointer(&reader->error));
        return false;
    }
    if (!reader->rows) {
        return explain_missing_header(reader, error);
    }
    if (!rows_check_limit(reader->rows, error)) {
        return false;
    }
    FOR_EACH (struct row, row, reader->rows) {
        if (row->fate != ROW_ASIDE) {
            return true;
        }
    }
    return fail(error, ERROR_USAGE, "it has no rows below its header");
}

GPtrArray *
sheet_read(const char *text, const struct sheet_options *options, GError **error)
{
    g_autoptr(GStringChunk) hosts = g_string_chunk_new(256);
    g_autoptr(GPtrArray) titles = g_ptr_array_new_with_free_func(record_free);
    struct sheet_reader reader = {.options = options,
                                  .hosts = hosts,
                                  .record.cells = g_ptr_array_new_with_free_func(g_free),
                                  .titles = titles,
                                  .best_count = 1};
    int first_quote = 0;

    for (const char *separator = ",;\t|"; *separator && !reader.rows; separator++) {
        reader.separator = *separator;
        reader.open_quote = 0;
        reader.headers = 0;
        g_ptr_array_set_size(titles, 0);
        feed(&reader, text);
        first_quote = first_quote ? first_quote : reader.open_quote;
    }

    /* The header itself may be what a quote has swallowed. */
    if (!reader.rows) {
        reader.open_quote = first_quote;
    }
    if (!check_outcome(&reader, error)) {
        g_clear_pointer(&reader.rows, g_ptr_array_unref);
    }
    g_clear_error(&reader.error);
    g_clear_pointer(&reader.headings, g_ptr_array_unref);
    g_ptr_array_unref(reader.record.cells);
    return reader.rows;
}
