#include "util/table.h"

#include <float.h>
#include <libsmartcols.h>
#include <stdio.h>

#include "util/text.h"

static char *
cell_text(const json_t *row, const char *column, const char *absent)
{
    json_t *value = json_object_get(row, column);

    if (json_is_string(value)) {
        return text_one_line(json_string_value(value));
    }
    if (!value || json_is_null(value)) {
        return g_strdup(absent);
    }
    return json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(DBL_DIG));
}

void
table_print(const json_t *rows, const char *const *columns)
{
    struct libscols_table *table = scols_new_table();
    size_t index = 0;
    json_t *row = NULL;

    /* A narrow terminal must not hide a column of an audit. */
    scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER);
    scols_table_set_column_separator(table, "  ");
    for (const char *const *column = columns; *column; column++) {
        g_autofree char *heading = g_ascii_strup(*column, -1);

        scols_table_new_column(table, heading, 0, 0);
    }
    json_array_foreach (rows, index, row) {
        struct libscols_line *line = scols_table_new_line(table, NULL);

        for (size_t i = 0; columns[i]; i++) {
            scols_line_refer_data(line, i, cell_text(row, columns[i], "-"));
        }
    }
    scols_print_table(table);
    scols_unref_table(table);
}

static void
append_csv_cell(GString *csv, const char *text, bool is_number, bool last)
{
    g_autoptr(GString) cell = g_string_new(text);

    /* A spreadsheet would run these as formulas. */
    if (!is_number && *text && strchr("=+-@", *text)) {
        g_string_prepend_c(cell, '\'');
    }
    if (strpbrk(text, ",;\"")) {
        g_string_replace(cell, "\"", "\"\"", 0);
        g_string_append_c(g_string_prepend_c(cell, '"'), '"');
    }
    g_string_append_printf(csv, "%s%c", cell->str, last ? '\n' : ',');
}

char *
table_to_csv(const json_t *rows, const char *const *columns)
{
    GString *csv = g_string_new(NULL);
    size_t index = 0;
    json_t *row = NULL;

    for (const char *const *column = columns; *column; column++) {
        g_autofree char *heading = g_ascii_strup(*column, -1);

        append_csv_cell(csv, heading, false, !column[1]);
    }
    json_array_foreach (rows, index, row) {
        for (const char *const *column = columns; *column; column++) {
            g_autofree char *text = cell_text(row, *column, "");

            append_csv_cell(csv, text, json_is_real(json_object_get(row, *column)), !column[1]);
        }
    }
    return g_string_free(csv, FALSE);
}
