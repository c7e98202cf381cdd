#include "jobs/fabric_show.h"

#include "jobs/fabrics.h"
#include "jobs/selection.h"
#include "one/tenants.h"
#include "planes/planes.h"
#include "util/each.h"

static json_t *
new_device(const char *key, const char *link)
{
    return json_pack("{s:o, s:n, s:n, s:s}", "port", json_text(key), "host", "address", "link",
                     link);
}

/* Those that the fabric has, and then those that are wired to it but that it does not have. */
static json_t *
list_devices(const struct settings *settings, const struct plane *plane, const json_t *answer,
             const GPtrArray *hosts)
{
    g_autoptr(json_t) by_key = json_object();
    json_t *links = json_at(answer, "links");
    json_t *rows = json_array();
    const char *key = NULL;
    json_t *value = NULL;

    json_object_foreach (links, key, value) {
        json_t *row = new_device(key, json_is_true(value) ? "up" : "down");

        json_object_update(row, json_object_get(json_at(answer, "devices"), key));
        json_object_set_new(by_key, key, row);
    }
    FOR_EACH (struct host, host, hosts) {
        FOR_EACH (struct wire, wire, host->wires) {
            if (!wire->key || wire_role(wire)->plane != plane ||
                g_strcmp0(wire_fabric(settings, host, wire), json_text_at(answer, "name")) != 0) {
                continue;
            }
            if (!json_object_get(by_key, wire->key)) {
                json_object_set_new(by_key, wire->key,
                                    new_device(wire->key, links ? "missing" : "unknown"));
            }
            json_object_update_new(json_object_get(by_key, wire->key),
                                   json_pack("{s:o, s:s}", "host", json_text(host->name), "address",
                                             pci_format(wire->address).text));
        }
    }
    json_object_foreach (by_key, key, value) {
        json_array_append(rows, value);
    }
    return rows;
}

/* Takes 'rows'.  The columns are the members of 'model'. */
static void
set_table(struct job_report *report, json_t *rows, json_t *model)
{
    g_autoptr(GPtrArray) columns = g_ptr_array_new();
    const char *key = NULL;
    json_t *value = NULL;

    json_object_foreach (model, key, value) {
        g_ptr_array_add(columns, (char *)key);
    }
    g_ptr_array_add(columns, NULL);
    job_report_table(report, rows, (const char *const *)columns->pdata);
}

enum exit_status
job_fabric_show(const struct job_context *context, const struct fabric_show_request *request,
                struct fabric_show_result *result, GError **error)
{
    const struct plane *plane = fabric_find_plane(request->name, error);

    if (!plane) {
        return STATUS_USAGE;
    }

    g_autoptr(GPtrArray) hosts = selection_read_all(context, error);
    g_autoptr(GPtrArray) tenants = hosts ? one_read_tenants(context->one, error) : NULL;

    if (!tenants) {
        return STATUS_UNKNOWN;
    }

    const struct fabric_registry *registry = plane->registry;
    g_autoptr(json_t) answer = registry->show
                                   ? registry->show(context->settings, request->name, tenants)
                                   : registry->ask(context->settings, request->name);
    g_autoptr(json_t) row = fabric_row(answer);
    g_autoptr(json_t) bare = new_device("", "");
    json_t *devices = list_devices(context->settings, plane, answer, hosts);
    json_t *partitions = json_at(answer, "partitions");

    set_table(&result->heading, json_pack("[O]", row), row);
    set_table(&result->report, devices,
              json_array_size(devices) ? json_array_get(devices, 0) : bare);
    if (json_array_size(partitions)) {
        set_table(&result->partitions, json_incref(partitions), json_array_get(partitions, 0));
    }
    result->report.json =
        json_pack("{s:O, s:O?, s:O}", "fabric", row, "partitions", partitions, "devices", devices);
    return fabric_exit_status(answer);
}

static void
clear_result(void *pointer)
{
    struct fabric_show_result *result = pointer;

    job_report_clear(&result->heading);
    job_report_clear(&result->partitions);
}

JOB_DEFINE_RUN(job_fabric_show)

const struct job_type fabric_show_job = {
    .name = "fabric show",
    .summary = "Ask a fabric or an NVLink domain for its devices and partitions",
    .example = "rack1",
    .members =
        (const struct job_member[]){
            JOB_MEMBER(struct fabric_show_request, name, "name", JOB_ARGUMENT, "NAME", NULL,
                       "The fabric"),
            {0},
        },
    .has_csv = true,
    .request_size = sizeof(struct fabric_show_request),
    .result_size = sizeof(struct fabric_show_result),
    .run = job_fabric_show_untyped,
    .clear = clear_result,
};
