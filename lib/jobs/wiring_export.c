#include "jobs/wiring_export.h"

#include "model/catalog.h"
#include "one/objects.h"
#include "util/each.h"

static void
add_column(GPtrArray *columns, const char *name)
{
    if (name && !g_ptr_array_find_with_equal_func(columns, name, g_str_equal, NULL)) {
        g_ptr_array_add(columns, (void *)name);
    }
}

/* A row without a role has the first, so a site with no other gets a short sheet.  Ends with NULL.
 */
static GPtrArray *
list_columns(bool only_first_role, bool has_gpus)
{
    GPtrArray *columns = g_ptr_array_new();

    add_column(columns, "host");
    add_column(columns, "pci_address");
    FOR_EACH (struct port_role, role, catalog_roles()) {
        for (int i = 0; i < WIRE_MAX_VALUES && (has_gpus || !role_is_gpu(role)); i++) {
            add_column(columns, role->attributes[i].column);
        }
        if (only_first_role) {
            break;
        }
        add_column(columns, "role");
    }
    g_ptr_array_add(columns, NULL);
    return columns;
}

enum exit_status
job_wiring_export(const struct job_context *context, const struct hosts_request *request,
                  struct job_report *result, GError **error)
{
    g_autoptr(GPtrArray) hosts = one_read_hosts(context->one, error);

    if (!hosts || !selection_narrow_with_offline(context, &request->selection, hosts, error)) {
        return STATUS_FAILED;
    }

    json_t *rows = json_array();
    bool only_first_role = true;
    bool has_gpus = false;

    FOR_EACH (struct host, host, hosts) {
        FOR_EACH (struct wire, wire, host->wires) {
            json_t *row = json_pack("{s:o, s:s}", "host", json_text(host->name), "pci_address",
                                    pci_format(wire->address).text);

            wire_export(wire, row);
            json_array_append_new(rows, row);
            only_first_role &= role_index(wire_role(wire)) == 0;
            has_gpus |= role_is_gpu(wire_role(wire));
        }
    }

    g_autoptr(GPtrArray) columns = list_columns(only_first_role, has_gpus);

    job_report_rows(result, "wiring", rows, (const char *const *)columns->pdata);
    return STATUS_OK;
}

JOB_DEFINE_RUN(job_wiring_export)

static const struct job_member members[] = {
    SELECTION_MEMBERS(struct hosts_request, "Print only the rows of"),
    {0},
};

const struct job_type wiring_export_job = {
    .name = "wiring export",
    .summary = "Print the cabling as CSV",
    .example = ">cabling.csv",
    .members = members,
    .has_csv = true,
    .request_size = sizeof(struct hosts_request),
    .result_size = sizeof(struct job_report),
    .run = job_wiring_export_untyped,
};
