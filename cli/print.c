#include "print.h"

#include "util/table.h"

static const struct printer printers[] = {
    {NULL, NULL, NULL},
};

void
preview_table(const struct job_call *call G_GNUC_UNUSED, const struct job_report *plan)
{
    table_print(plan->rows, (const char *const *)plan->columns);
}

void
print_table(const struct job_call *call, const struct settings *settings G_GNUC_UNUSED,
            const GError *error G_GNUC_UNUSED)
{
    preview_table(call, call->result);
}

struct printer
printer_of(const struct job_type *type)
{
    for (size_t i = 0; i < G_N_ELEMENTS(printers); i++) {
        if (printers[i].type == type) {
            return printers[i];
        }
    }
    return (struct printer){type, print_table, preview_table};
}
