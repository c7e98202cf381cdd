#include "infiniband/partitions_file.h"

#include "util/each.h"
#include "util/text.h"

#define MAX_LINE_BYTES 4000
#define BEGIN                                                                                      \
    "# BEGIN onefabric: it rewrites this section, and moves its tenants' entries into it\n"
#define END "# END onefabric\n"

/* OpenSM's codes. */
#define MTU_2K 4
#define MTU_4K 5

struct span {
    int pkey;
    size_t start;
    size_t end;
};

struct parser {
    struct ib_state *state;
    GArray *spans;             /* struct span, or NULL. */
    struct ib_partition *open; /* The entry that has had no ';' yet. */
    size_t open_start;
    bool index0;
    bool full_by_default;
    int entries;
};

static bool
read_header(struct parser *parser, const char *header, GError **error)
{
    g_auto(GStrv) flags = g_strsplit(header, ",", -1);
    g_auto(GStrv) identity = g_strsplit(flags[0] ? flags[0] : "", "=", 2);
    const char *name = identity[0] ? g_strstrip(identity[0]) : "";
    int pkey = g_str_equal(name, "Default") ? PKEY_DEFAULT : 0;
    g_autoptr(GString) options = g_string_new(NULL);

    if (identity[0] && identity[1] && !pkey_parse(g_strstrip(identity[1]), &pkey)) {
        return fail(error, ERROR_FAILED, "'%.40s' is not a PKey", identity[1]);
    }
    parser->open = ib_state_partition(parser->state, pkey, name);
    parser->index0 = parser->full_by_default = false;
    parser->entries++;
    for (char **flag = flags + (flags[0] != NULL); *flag; flag++) {
        g_strstrip(*flag);
        if (text_matches("defmember\\s*=.*", *flag)) {
            parser->full_by_default = text_matches(".*=\\s*(full|both)", *flag);
        } else if (text_matches("mtu\\s*=\\s*[45]", *flag)) {
            parser->open->mtu = g_str_has_suffix(*flag, "4") ? 2 : 4;
        } else if (g_str_equal(*flag, "indx0")) {
            parser->index0 = true;
        } else {
            g_string_append_printf(options, ", %s", *flag);
        }
    }
    if (!parser->open->options) {
        parser->open->options = g_strdup(options->str);
    }
    return true;
}

static bool
read_member(struct parser *parser, char *word, GError **error)
{
    char *equals = strchr(word, '=');
    const char *kind = equals ? g_strchug(equals + 1) : NULL;
    bool full =
        kind ? g_str_equal(kind, "full") || g_str_equal(kind, "both") : parser->full_by_default;
    guint64 guid = 0;

    word[strcspn(word, "= \t")] = '\0';
    if (g_str_has_prefix(word, "0x") &&
        g_ascii_string_to_unsigned(word + 2, 16, 1, G_MAXUINT64, &guid, NULL)) {
        ib_partition_put(parser->open, (struct ib_member){guid, full, parser->index0});
        return true;
    }
    if (!text_matches("SELF|ALL(_CAS|_VCAS|_SWITCHES|_ROUTERS)?", word)) {
        return fail(error, ERROR_FAILED, "'%.40s' is not a port GUID like 0x0002c90300a00101",
                    word);
    }
    if (text_matches("ALL(_CAS)?", word)) {
        parser->open->everyone = MAX(parser->open->everyone, full ? MEMBER_FULL : MEMBER_LIMITED);
    }
    parser->open->special = true;
    return true;
}

static bool
read_members(struct parser *parser, const char *text, GError **error)
{
    g_auto(GStrv) words = g_strsplit(text, ",", -1);

    for (char **word = words; *word; word++) {
        /* A multicast group takes the rest of its line. */
        if (g_str_has_prefix(g_strstrip(*word), "mgid")) {
            parser->open->special = true;
            return true;
        }
        if (**word && (strpbrk(*word, " \t") && !strchr(*word, '=')
                           ? !fail(error, ERROR_FAILED, "a comma is missing in '%.60s'", *word)
                           : !read_member(parser, *word, error))) {
            return false;
        }
    }
    return true;
}

/* 'offset' is where the line begins in the file. */
static bool
read_line(struct parser *parser, char *line, size_t offset, GError **error)
{
    size_t whole = strlen(line);

    if (whole > MAX_LINE_BYTES || strchr(line, '\r')) {
        return fail(error, ERROR_FAILED, "%s",
                    whole > MAX_LINE_BYTES ? "it is too long; write one member a line"
                                           : "it ends in CRLF; save the file with LF");
    }
    line[strcspn(line, "#")] = '\0';
    if (line[strspn(line, " \t")] == ';') {
        return fail(error, ERROR_FAILED, "';' must follow the last member on its line");
    }
    for (char *at = line; at[strspn(at, " \t")];) {
        if (!parser->open) {
            size_t length = strcspn(at, ":;");
            g_autofree char *header = g_strndup(at, length);

            parser->open_start = offset + (size_t)(at - line);
            if (at[length] != ':') {
                return fail(error, ERROR_FAILED,
                            "a partition's header must end with ':' on its line");
            }
            if (!read_header(parser, header, error)) {
                return false;
            }
            at += length + 1;
        }

        size_t length = strcspn(at, ";");
        g_autofree char *members = g_strndup(at, length);

        if (strchr(members, ':') && !strstr(members, "mgid")) {
            return fail(error, ERROR_FAILED, "a ';' is missing before it, or a GUID has colons");
        }
        if (!read_members(parser, members, error)) {
            return false;
        }
        if (!at[length]) {
            break;
        }
        at += length + 1;

        size_t end = (size_t)(at - line);
        struct span span = {parser->open->pkey, parser->open_start,
                            offset + end + (end == whole && parser->open_start <= offset)};

        if (parser->spans) {
            g_array_append_val(parser->spans, span);
        }
        parser->open = NULL;
    }
    return true;
}

static bool
parse(struct parser *parser, const char *text, GError **error)
{
    int number = 1;

    for (const char *at = text; *at; number++) {
        size_t length = strcspn(at, "\n");
        g_autofree char *line = g_strndup(at, length);

        if (!read_line(parser, line, (size_t)(at - text), error)) {
            g_prefix_error(error, "line %d: ", number);
            return false;
        }
        at += length + (at[length] != '\0');
    }
    return !parser->open || fail(error, ERROR_FAILED, "its last partition has no ';'");
}

bool
partitions_file_read(const char *text, struct ib_state *state, GError **error)
{
    struct parser parser = {.state = state};

    if (!parse(&parser, text ? text : "", error)) {
        return false;
    }
    if (!parser.entries) {
        ib_state_partition(state, PKEY_DEFAULT, "Default")->everyone = MEMBER_FULL;
    }
    return true;
}

/* An entry has one indx0 for all its members, so one PKey may need two. */
static void
append_entry(GString *text, const struct ib_partition *partition, const struct tenant *tenant,
             bool index0)
{
    g_autoptr(GPtrArray) members = ib_partition_members(partition);
    int mtu = tenant->mtu ? tenant->mtu : partition->mtu;
    bool first = true;

    FOR_EACH (struct ib_member, member, members) {
        if (member->index0 != index0) {
            continue;
        }
        if (first) {
            g_string_append_printf(
                text, "%s=0x%04x%s%s",
                text_matches(TENANT_NAME_PATTERN, partition->name) ? partition->name : "tenant",
                partition->pkey, partition->options ? partition->options : ", ipoib",
                index0 ? ", indx0" : "");
            g_string_append_printf(text, mtu ? ", mtu=%d :" : " :", mtu == 4 ? MTU_4K : MTU_2K);
        }
        g_string_append_printf(text, "%s\n    %s=%s", first ? "" : ",",
                               guid_format(member->guid).text, member->full ? "full" : "limited");
        first = false;
    }
    g_string_append(text, first ? "" : ";\n");
}

static bool
is_rewritten(const struct ib_state *state, const GPtrArray *tenants, int pkey)
{
    const struct ib_partition *partition = ib_state_find(state, pkey);

    return tenants_find_pkey(tenants, pkey) && !(partition && partition->special);
}

char *
partitions_file_write(const char *text, const struct ib_state *state, const GPtrArray *tenants,
                      GError **error)
{
    g_autoptr(ib_state_t) before = ib_state_new();
    g_autoptr(ib_state_t) after = ib_state_new();
    g_autoptr(GArray) spans = g_array_new(FALSE, FALSE, sizeof(struct span));
    g_autoptr(GString) result = g_string_new(NULL);
    size_t copied = 0;

    if (!parse(&(struct parser){.state = before, .spans = spans}, text ? text : "", error)) {
        return NULL;
    }
    /* Our entries alone would close a fabric that is open, and one day leave it open again. */
    if (!text || !ib_state_find(before, PKEY_DEFAULT)) {
        error_set(error, ERROR_FAILED,
                  "it has no default partition; add the line '" LIMITED_DEFAULT "'");
        return NULL;
    }
    FOR_EACH_VALUE (struct span, span, spans) {
        if (is_rewritten(state, tenants, span->pkey)) {
            g_string_append_len(result, text + copied, (gssize)(span->start - copied));
            copied = MIN(span->end, strlen(text));
        }
    }
    g_string_append(result, text + copied);
    g_string_replace(result, BEGIN, "", 0);
    g_string_replace(result, END, "", 0);
    g_string_append(result, g_str_has_suffix(result->str, "\n") ? BEGIN : "\n" BEGIN);
    FOR_EACH (struct tenant, tenant, tenants) {
        const struct ib_partition *partition =
            tenant->pkey > 0 ? ib_state_find(state, tenant->pkey) : NULL;

        if (partition && !partition->special) {
            append_entry(result, partition, tenant, true);
            append_entry(result, partition, tenant, false);
        }
    }
    g_string_append(result, END);
    return partitions_file_read(result->str, after, error) ? g_strdup(result->str) : NULL;
}
