#include "cabling/dot.h"

#include "util/each.h"
#include "util/text.h"

/* Graphviz's own reader keeps global state and no line numbers.  The groups are enum token_kind. */
#define TOKEN                                                                                      \
    "\\G(?:((?:\\s|\xc2\xa0|\xef\xbb\xbf)++)|((?://|#)[^\\r\\n]*+|/\\*(?:[^*]++|\\*(?!/))*+\\*/)"  \
    "|(--|->)|((?:[\\w.]|-(?![->]))++)|(\"(?:[^\"\\\\]++|\\\\[\\s\\S])*+\"|<(?:[^<>]++|(?5))*+>)"  \
    "|([][{}=:;,])|([\\s\\S]|\\z))"
#define LINK_TEXT ":[ \\t\"]*+[\\w./]++[ \\t\"]*+-[->]"

enum token_kind {
    TOKEN_SPACE = 1,
    TOKEN_COMMENT,
    TOKEN_LINK,
    TOKEN_WORD,
    TOKEN_QUOTED,
    TOKEN_MARK,
    TOKEN_OTHER, /* It is empty at the end. */
};

struct dot_reader {
    GMatchInfo *match;
    enum token_kind kind;
    char *token;
    int line;
    int next_line;
    GPtrArray *rows;
    GHashTable *management; /* A node's address. */
    GStringChunk *texts;
    GError *error;
};

struct dot_end {
    const char *node;
    const char *port; /* Or NULL. */
    int line;
};

static void
take_token(struct dot_reader *reader)
{
    g_free(reader->token);
    reader->line = reader->next_line;
    if (!g_match_info_matches(reader->match)) {
        /* The pattern gives up only on what is nested beyond reason. */
        reader->token = g_strdup("<");
        reader->kind = TOKEN_OTHER;
        return;
    }
    reader->token = g_match_info_fetch(reader->match, 0);
    reader->kind = g_match_info_get_match_count(reader->match) - 1;
    for (const char *at = reader->token; *at; at++) {
        reader->next_line += *at == '\n' || (*at == '\r' && at[1] != '\n');
    }
    if (*reader->token) {
        g_match_info_next(reader->match, NULL);
    }
}

static struct row *
add_row(struct dot_reader *reader, int line, const char *const cells[COLUMN_COUNT])
{
    struct row *row = rows_add(reader->rows, g_strdup_printf("line %d", line), cells);

    row->has_ends = true;
    row->lacks_address = true;
    return row;
}

static void
advance(struct dot_reader *reader)
{
    do {
        take_token(reader);
        if (reader->kind == TOKEN_COMMENT && reader->rows->len <= ROWS_MAX &&
            text_search(LINK_TEXT, reader->token)) {
            row_mark(add_row(reader, reader->line, (const char *[COLUMN_COUNT]){NULL}), ROW_ASIDE,
                     "it is a comment");
        }
    } while (reader->kind <= TOKEN_COMMENT);
}

static bool
refuse(struct dot_reader *reader, const char *wanted)
{
    g_autofree char *found = text_one_line(reader->token);

    if (!*reader->token) {
        return fail(&reader->error, ERROR_USAGE, "it ends where %s should be; is it cut short?",
                    wanted);
    }
    return fail(
        &reader->error, ERROR_USAGE,
        "line %d: there is '%.40s' where %s should be; write a link as \"leaf01\":\"swp1\" -- \"gpu01\":\"eth1\"",
        reader->line, g_str_is_ascii(found) ? found : "a character beyond ASCII", wanted);
}

/* Passes a keyword or a mark, if that is next. */
static bool
accept(struct dot_reader *reader, const char *text)
{
    if (g_ascii_strcasecmp(reader->token, text) != 0) {
        return false;
    }
    advance(reader);
    return true;
}

static bool
is_at_name(const struct dot_reader *reader)
{
    return reader->kind == TOKEN_WORD || reader->kind == TOKEN_QUOTED;
}

static bool
read_name(struct dot_reader *reader, const char **name)
{
    size_t quotes = reader->kind == TOKEN_QUOTED;

    if (!is_at_name(reader)) {
        return refuse(reader, "a name");
    }
    if (quotes && strpbrk(reader->token, "\r\n") && strstr(reader->token, "--") &&
        text_search(LINK_TEXT, reader->token)) {
        return fail(&reader->error, ERROR_USAGE, "line %d: a quote takes in other links; close it",
                    reader->line);
    }
    *name = g_string_chunk_insert_len(reader->texts, reader->token + quotes,
                                      (gssize)(strlen(reader->token) - 2 * quotes));
    advance(reader);
    return true;
}

static int
column_of_name(const char *name)
{
    static const char *const names[COLUMN_COUNT] = {
        [COLUMN_DEVICE] = "pci_address",
        [COLUMN_NIC_IP] = "nic_ip",
        [COLUMN_ROLE] = "role",
        [COLUMN_LEAF] = "mgmt_ip",
        [COLUMN_A + END_PORT] = "tailport",
        [COLUMN_Z + END_PORT] = "headport",
    };

    for (int column = 0; column < COLUMN_COUNT; column++) {
        const struct own_column *own = column_own(column);
        const char *known = own && own->is_key ? own->attribute->column : names[column];

        if (known && g_ascii_strcasecmp(name, known) == 0) {
            return column;
        }
    }
    return -1;
}

static bool
read_attribute(struct dot_reader *reader, const char *cells[COLUMN_COUNT])
{
    const char *name = NULL;
    const char *value = NULL;

    if (!read_name(reader, &name)) {
        return false;
    }
    if (!accept(reader, "=")) {
        return refuse(reader, "'='");
    }
    if (!read_name(reader, &value)) {
        return false;
    }

    int column = column_of_name(name);

    if (column >= 0 && cells[column] && !g_str_equal(cells[column], value)) {
        return fail(&reader->error, ERROR_USAGE, "line %d: %s has two values; keep one",
                    reader->line, name);
    }
    if (column >= 0) {
        cells[column] = value;
    }
    return true;
}

static bool
read_attributes(struct dot_reader *reader, const char *cells[COLUMN_COUNT])
{
    while (accept(reader, "[")) {
        while (!accept(reader, "]")) {
            if (!accept(reader, ",") && !accept(reader, ";") && !read_attribute(reader, cells)) {
                return false;
            }
        }
    }
    return true;
}

static bool
read_end(struct dot_reader *reader, struct dot_end *end)
{
    const char *compass = NULL;

    *end = (struct dot_end){.line = reader->line};
    if (!read_name(reader, &end->node)) {
        return false;
    }
    if (!accept(reader, ":")) {
        return true;
    }
    return read_name(reader, &end->port) && (!accept(reader, ":") || read_name(reader, &compass));
}

static void
add_link(struct dot_reader *reader, const struct dot_end ends[2],
         const char *const attributes[COLUMN_COUNT])
{
    static const int firsts[] = {COLUMN_A, COLUMN_Z};
    const char *cells[COLUMN_COUNT];

    memcpy(cells, attributes, sizeof cells);
    cells[COLUMN_LEAF] = NULL;
    for (int i = 0; i < 2; i++) {
        cells[firsts[i] + END_DEVICE] = ends[i].node;
        if (ends[i].port) {
            cells[firsts[i] + END_PORT] = ends[i].port;
        }
    }
    add_row(reader, ends[0].line, cells);
}

static bool
take_node(struct dot_reader *reader, const struct dot_end *end, const char *address)
{
    const char *former = g_hash_table_lookup(reader->management, end->node);

    if (end->port) {
        return fail(&reader->error, ERROR_USAGE,
                    "line %d: a port is linked to nothing; put '--' between the two ends",
                    end->line);
    }
    if (address && former && !g_str_equal(address, former)) {
        return fail(&reader->error, ERROR_USAGE,
                    "line %d: the node has another mgmt_ip above; keep one", end->line);
    }
    if (address) {
        g_hash_table_insert(reader->management, (char *)end->node, (char *)address);
    }
    return true;
}

/* A setting, a node, or a chain of links. */
static bool
read_named_statement(struct dot_reader *reader)
{
    g_autoptr(GArray) ends = g_array_new(FALSE, FALSE, sizeof(struct dot_end));
    const char *attributes[COLUMN_COUNT] = {NULL};
    const char *setting = NULL;
    guint place = reader->rows->len; /* The comments that follow are read before it is whole. */
    struct dot_end end;

    do {
        if (!read_end(reader, &end)) {
            return false;
        }
        g_array_append_val(ends, end);
    } while (ends->len <= ROWS_MAX + 1 && (accept(reader, "--") || accept(reader, "->")));
    if (ends->len == 1 && !end.port && accept(reader, "=")) {
        return read_name(reader, &setting);
    }
    if (!read_attributes(reader, attributes)) {
        return false;
    }
    for (guint i = 0; i + 1 < ends->len; i++) {
        add_link(reader, &g_array_index(ends, struct dot_end, i), attributes);
        g_ptr_array_insert(reader->rows, (int)(place + i),
                           g_ptr_array_steal_index(reader->rows, reader->rows->len - 1));
    }
    return ends->len > 1 || take_node(reader, &end, attributes[COLUMN_LEAF]);
}

static bool
read_defaults(struct dot_reader *reader)
{
    const char *attributes[COLUMN_COUNT] = {NULL};
    int line = reader->line;

    if (!read_attributes(reader, attributes)) {
        return false;
    }
    for (int column = 0; column < COLUMN_COUNT; column++) {
        if (attributes[column]) {
            return fail(
                &reader->error, ERROR_USAGE,
                "line %d: a default gives '%.40s' to all that follow; write it at each link or node",
                line, attributes[column]);
        }
    }
    return true;
}

static bool
read_opening(struct dot_reader *reader)
{
    if (is_at_name(reader)) {
        advance(reader);
    }
    return accept(reader, "{") || refuse(reader, "'{'");
}

static bool
read_statement(struct dot_reader *reader, int *depth)
{
    if (accept(reader, ";") || accept(reader, ",")) {
        return true;
    }
    if (accept(reader, "}")) {
        --*depth;
        return true;
    }
    if (accept(reader, "subgraph") || g_str_equal(reader->token, "{")) {
        ++*depth;
        return read_opening(reader);
    }
    if (accept(reader, "graph") || accept(reader, "node") || accept(reader, "edge")) {
        return read_defaults(reader);
    }
    return is_at_name(reader) ? read_named_statement(reader) : refuse(reader, "a link or '}'");
}

static bool
read_graph(struct dot_reader *reader)
{
    int depth = 1;

    advance(reader);
    accept(reader, "strict");
    if (!accept(reader, "graph") && !accept(reader, "digraph")) {
        return refuse(reader, "'graph'");
    }
    if (!read_opening(reader)) {
        return false;
    }
    while (depth > 0) {
        if (!read_statement(reader, &depth) || !rows_check_limit(reader->rows, &reader->error)) {
            return false;
        }
    }
    accept(reader, ";");
    if (*reader->token) {
        return refuse(reader, "the end of the file");
    }
    return reader->rows->len || fail(&reader->error, ERROR_USAGE, "it has no links");
}

/* A node may be described after its links. */
static void
add_management(const struct dot_reader *reader, struct row *row, enum column first)
{
    const char *node = row->cells[first + END_DEVICE];
    const char *address = node ? g_hash_table_lookup(reader->management, node) : NULL;

    if (address && *address) {
        row->cells[first + END_MANAGEMENT] = text_one_line(address);
    }
}

bool
dot_recognises(const char *text)
{
    g_auto(GStrv) match = text_capture(
        "(?im)^(?:\xef\xbb\xbf)?\\h*+(?:strict\\h++)?(?:di)?graph\\b[^{\\r\\n]{0,200}+\\s*+\\{",
        text);

    return match != NULL;
}

GPtrArray *
dot_read(const char *text, GError **error)
{
    g_autoptr(GRegex) tokens = g_regex_new(TOKEN, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autoptr(GPtrArray) rows = rows_new();
    g_autoptr(GHashTable) management = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GStringChunk) texts = g_string_chunk_new(4096);

    g_regex_match(tokens, text, 0, &match);

    struct dot_reader reader = {
        .match = match, .next_line = 1, .rows = rows, .management = management, .texts = texts};
    bool is_read = read_graph(&reader);

    g_free(reader.token);
    if (!is_read) {
        g_propagate_error(error, reader.error);
        return NULL;
    }
    FOR_EACH (struct row, row, rows) {
        add_management(&reader, row, COLUMN_A);
        add_management(&reader, row, COLUMN_Z);
    }
    return g_steal_pointer(&rows);
}
