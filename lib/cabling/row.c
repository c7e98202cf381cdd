#include "cabling/row.h"

#include "util/text.h"

static void
row_free(void *pointer)
{
    struct row *row = pointer;

    for (int column = 0; column < COLUMN_COUNT; column++) {
        g_free(row->cells[column]);
    }
    g_free(row->origin);
    g_free(row);
}

GPtrArray *
rows_new(void)
{
    return g_ptr_array_new_with_free_func(row_free);
}

void
rows_add(GPtrArray *rows, char *origin, const char *const cells[COLUMN_COUNT])
{
    struct row *row = g_new0(struct row, 1);

    row->origin = origin;
    for (int column = 0; column < COLUMN_COUNT; column++) {
        g_autofree char *text = text_one_line(cells[column] ? cells[column] : "");

        row->cells[column] = *text ? g_steal_pointer(&text) : NULL;
    }
    g_ptr_array_add(rows, row);
}
