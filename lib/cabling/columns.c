#include "cabling/columns.h"

#include "model/catalog.h"
#include "util/each.h"

static const char *const fixed_attributes[COLUMN_COUNT] = {
    [COLUMN_NIC_IP] = "SPX_NIC_IP",
    [COLUMN_LEAF] = "SPX_LEAF_IP",
    [COLUMN_PORT] = "SPX_LEAF_PORT",
    [COLUMN_ROLE] = "MODE",
};

static bool
has_column(const GArray *own, const char *attribute)
{
    for (int column = 0; column < COLUMN_COUNT; column++) {
        if (g_strcmp0(fixed_attributes[column], attribute) == 0) {
            return true;
        }
    }
    FOR_EACH_VALUE (struct own_column, other, own) {
        if (g_str_equal(other->attribute->name, attribute)) {
            return true;
        }
    }
    return false;
}

static struct role_column
form_of(const struct port_role *role, int index)
{
    if (role->sheet) {
        return role->sheet->columns[index];
    }

    const char *name = role->attributes[index].column;
    g_auto(GStrv) words = g_strsplit(name, "_", -1);
    g_autofree char *letters = g_strjoinv("", words);

    return (struct role_column){.noun = name, .sure = g_intern_string(letters)};
}

static void *
list_own_columns(void *unused G_GNUC_UNUSED)
{
    GArray *own = g_array_new(FALSE, FALSE, sizeof(struct own_column));

    FOR_EACH (struct port_role, role, catalog_roles()) {
        for (int i = 0; i < WIRE_MAX_VALUES; i++) {
            const struct wire_attribute *attribute = &role->attributes[i];

            if (attribute->column && !has_column(own, attribute->name)) {
                struct own_column column = {role, attribute, i == 0, form_of(role, i)};

                g_array_append_val(own, column);
            }
        }
    }
    g_assert(own->len <= OWN_COLUMNS_MAX);
    return own;
}

const struct own_column *
column_own(enum column column)
{
    static GOnce once = G_ONCE_INIT;
    const GArray *own = g_once(&once, list_own_columns, NULL);

    if (column < COLUMN_OWN || column >= COLUMN_OWN + own->len) {
        return NULL;
    }
    return &g_array_index(own, struct own_column, column - COLUMN_OWN);
}

const char *
column_attribute(enum column column)
{
    const struct own_column *own = column_own(column);

    return own ? own->attribute->name : fixed_attributes[column];
}

int
column_of_attribute(const char *attribute)
{
    for (int column = COLUMN_NIC_IP; column <= COLUMN_ROLE; column++) {
        if (g_strcmp0(column_attribute(column), attribute) == 0) {
            return column;
        }
    }
    return -1;
}
