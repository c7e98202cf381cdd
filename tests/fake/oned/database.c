/* one.system.sqlquery, for a SELECT of one table's bodies with conditions on its numbers. */
#include "fake/oned/internal.h"

#define CONDITION "(oid|uid|state|type|vid|seq) (=|<>|<|>) (-?\\d+)"
#define SELECT                                                                                     \
    "^SELECT (?<oid>oid, )?SUBSTR\\((?<column>body|short_body), 1, (?<length>\\d+)\\) AS body "    \
    "FROM (?<table>\\w+) WHERE (?<where>" CONDITION "( AND " CONDITION ")*)"                       \
    "( ORDER BY (oid|seq))?( LIMIT (?<limit>\\d+))?$"

struct sql_select {
    bool with_oid;
    enum fake_view view;
    gsize length;
    char **conditions;
    int rows_left;
};

struct sql_row {
    int oid, uid, state, type, vid, seq;
};

static bool
holds(const char *condition, const struct sql_row *row)
{
    const struct {
        const char *name;
        int value;
    } columns[] = {{"oid", row->oid},   {"uid", row->uid}, {"state", row->state},
                   {"type", row->type}, {"vid", row->vid}, {"seq", row->seq}};
    g_auto(GStrv) words = g_strsplit(condition, " ", 3);
    gint64 wanted = g_ascii_strtoll(words[2], NULL, 10);

    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++) {
        if (g_str_equal(columns[i].name, words[0])) {
            return (strchr(words[1], '=') && columns[i].value == wanted) ||
                   (strchr(words[1], '<') && columns[i].value < wanted) ||
                   (strchr(words[1], '>') && columns[i].value > wanted);
        }
    }
    return false;
}

static bool
selects(struct sql_select *select, const struct sql_row *row)
{
    for (char **condition = select->conditions; *condition; condition++) {
        if (!holds(*condition, row)) {
            return false;
        }
    }
    return select->rows_left-- > 0;
}

/* oned gives any value that begins with '<' in base64. */
static void
add_row(GString *xml, const struct sql_select *select, int oid, const GString *body)
{
    g_autofree char *base64 =
        g_base64_encode((const guchar *)body->str, MIN(body->len, select->length));

    g_string_append(xml, "<ROW>");
    if (select->with_oid) {
        fake_xml_int(xml, "oid", oid);
    }
    fake_xml_text(xml, "body64", base64);
    g_string_append(xml, "</ROW>");
}

static void
select_objects(GString *xml, struct sql_select *select, enum fake_kind kind)
{
    FOR_EACH (struct fake_object, object, fake_oned.pools[kind]) {
        struct sql_row row = {.oid = object->id, .uid = object->uid, .type = object->type};

        row.state = kind == FAKE_VM ? ((struct fake_vm *)object)->state : 0;
        if (!selects(select, &row)) {
            continue;
        }

        g_autoptr(GString) body = g_string_new(NULL);

        fake_describe(body, object, select->view);

        const char *template = strstr(body->str, "<TEMPLATE>");

        if (object->flaw == FAKE_DAMAGED && template) {
            g_string_truncate(body, (gsize)(template - body->str));
        }
        add_row(xml, select, object->id, body);
    }
}

static void
select_history(GString *xml, struct sql_select *select)
{
    FOR_EACH (struct fake_vm, vm, fake_oned.pools[FAKE_VM]) {
        for (guint n = 0; n < vm->history->len; n++) {
            if (selects(select, &(struct sql_row){.vid = vm->base.id, .seq = (int)n})) {
                g_autoptr(GString) body = g_string_new(NULL);

                fake_describe_record(body, vm, n);
                add_row(xml, select, -1, body);
            }
        }
    }
}

static int
number_named(const GMatchInfo *match, const char *name, int absent)
{
    g_autofree char *text = g_match_info_fetch_named(match, name);

    return text && *text ? (int)g_ascii_strtoll(text, NULL, 10) : absent;
}

static bool
query(struct fake_call *call)
{
    static GRegex *regex;
    g_autoptr(GMatchInfo) match = NULL;

    if (call->user->base.id != 0) {
        return fake_refuse(call, ONE_NOT_AUTHORIZED, "User [%d] not authorized to perform action.",
                           call->user->base.id);
    }
    if (!regex) {
        regex = g_regex_new(SELECT, 0, 0, NULL);
    }
    if (!g_regex_match(regex, TEXT(0), 0, &match)) {
        g_error("the fake oned does not know this SQL: %s", TEXT(0));
    }

    g_autofree char *oid = g_match_info_fetch_named(match, "oid");
    g_autofree char *column = g_match_info_fetch_named(match, "column");
    g_autofree char *table = g_match_info_fetch_named(match, "table");
    g_autofree char *where = g_match_info_fetch_named(match, "where");
    g_auto(GStrv) conditions = g_strsplit(where, " AND ", -1);
    struct sql_select select = {*oid != '\0',
                                g_str_equal(column, "body") ? VIEW_STORED : VIEW_SHORT,
                                (gsize)number_named(match, "length", 0), conditions,
                                number_named(match, "limit", G_MAXINT)};
    int kind = 0;

    while (kind < N_FAKE_KINDS && !g_str_equal(fake_kinds[kind].table, table)) {
        kind++;
    }
    g_string_append(call->result, "<SQL_COMMAND><RESULT>");
    if (kind < N_FAKE_KINDS) {
        select_objects(call->result, &select, kind);
    } else if (g_str_equal(table, "history")) {
        select_history(call->result, &select);
    } else {
        return fake_refuse(call, ONE_WRONG_STATE, "no such table: %s", table);
    }
    g_string_append(call->result, "</RESULT></SQL_COMMAND>");
    return true;
}

const struct fake_method fake_database_methods[] = {
    {"one.system.sqlquery", "s", 0, query},
    {0},
};
