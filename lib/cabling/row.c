#include "cabling/row.h"

#include "model/catalog.h"
#include "util/each.h"
#include "util/text.h"

static void
row_free(void *pointer)
{
    struct row *row = pointer;

    for (int column = 0; column < COLUMN_COUNT; column++) {
        g_free(row->cells[column]);
    }
    g_free(row->origin);
    g_free(row->own_reason);
    g_free(row);
}

GPtrArray *
rows_new(void)
{
    return g_ptr_array_new_with_free_func(row_free);
}

struct row *
rows_add(GPtrArray *rows, char *origin, const char *const cells[COLUMN_COUNT])
{
    struct row *row = g_new0(struct row, 1);

    row->origin = origin;
    for (int column = 0; column < COLUMN_COUNT; column++) {
        g_autofree char *text =
            cells[column] && *cells[column] ? text_one_line(cells[column]) : NULL;

        row->cells[column] = text && *text ? g_steal_pointer(&text) : NULL;
    }
    g_ptr_array_add(rows, row);
    return row;
}

bool
rows_check_limit(const GPtrArray *rows, GError **error)
{
    return rows->len <= ROWS_MAX ||
           fail(error, ERROR_USAGE, "it has more than the limit of %d rows", ROWS_MAX);
}

void
row_mark(struct row *row, enum row_fate fate, const char *reason)
{
    if (row->fate == ROW_USED) {
        row->fate = fate;
        row->reason = reason;
    }
}

GPtrArray *
rows_from_discovery(const json_t *ports)
{
    GPtrArray *rows = rows_new();

    for (size_t i = 0; i < json_array_size(ports); i++) {
        const json_t *port = json_array_get(ports, i);
        const char *cells[COLUMN_COUNT] = {[COLUMN_HOST] = json_text_at(port, "host"),
                                           [COLUMN_DEVICE] = json_text_at(port, "pci_address")};
        const char *key = NULL;

        for (int column = COLUMN_OWN; column_own(column); column++) {
            cells[column] = json_text_at(port, column_own(column)->attribute->column);
            if (cells[column] && column_own(column)->is_key) {
                key = cells[column];
            }
        }
        if (key && cells[COLUMN_HOST] && g_str_equal(json_text_at(port, "status"), "new")) {
            rows_add(rows, g_strdup(key), cells);
        }
    }
    return rows;
}

const char *
row_cell(const struct row *row, const char *attribute)
{
    int column = column_of_attribute(attribute);

    return column >= 0 ? row->cells[column] : NULL;
}

/* Whether only the role's column tells a row of this role from others. */
static bool
is_told_by_name(const struct port_role *role)
{
    return g_str_equal(role->attributes[0].name, column_attribute(COLUMN_ROLE));
}

const struct port_role *
row_role(const struct row *row)
{
    const char *named = row->cells[COLUMN_ROLE];

    FOR_EACH (struct port_role, role, catalog_roles()) {
        if (!is_told_by_name(role) && row_cell(row, role->attributes[0].name)) {
            return role;
        }
    }
    FOR_EACH (struct port_role, role, catalog_roles()) {
        if (is_told_by_name(role) && named && g_ascii_strcasecmp(named, role->name) == 0) {
            return role;
        }
    }

    /* It lacks its key.  The rest tells which, unless it is a cable to a leaf. */
    for (int column = COLUMN_OWN; column_own(column) && !row->cells[COLUMN_PORT]; column++) {
        if (row->cells[column]) {
            return column_own(column)->role;
        }
    }
    return catalog_roles()->pdata[0];
}

static char *
copy_cell(const void *row, const char *attribute)
{
    return g_strdup(row_cell(row, attribute));
}

struct wire *
row_to_wire(const struct row *row, pci_address_t address)
{
    return row_role(row)->parse(address, &(struct attributes){copy_cell, row});
}
