/* gpumap. */
#include <stdio.h>

#include "audit/audit.h"
#include "fanout.h"
#include "planes/nvswitch/gpumap.h"
#include "util/each.h"
#include "util/file.h"

static void
add_rows(json_t *rows, const struct host_result *result)
{
    size_t index = 0;
    json_t *gpu = NULL;

    json_array_foreach (json_at(result->result, "gpus"), index, gpu) {
        json_t *row = json_pack("{s:o, s:O?}", "host", json_text(result->host->name), "source",
                                json_at(result->result, "source"));

        json_object_update(row, gpu);
        json_array_append_new(rows, row);
    }
}

static enum exit_status
print_maps(const struct context *context, const GPtrArray *results)
{
    g_autoptr(json_t) rows = json_array();
    enum exit_status status = STATUS_OK;

    FOR_EACH (struct host_result, result, results) {
        const char *problem = json_text_at(result->result, "problem");
        const char *note = json_text_at(result->result, "note");
        bool failed = result->error && host_result_is_failure(context, result);

        if (context->options.json) {
            json_array_append_new(rows, host_result_to_json(result));
        } else {
            add_rows(rows, result);
        }
        if (failed || problem || note) {
            g_autoptr(GError) remark =
                g_error_new(FABRIC_ERROR, failed ? result->error->code : ERROR_FAILED,
                            "host %s: %s", result->host->name,
                            failed    ? result->error->message
                            : problem ? problem
                                      : note);
            enum exit_status own = error_report(remark);

            status = failed || problem ? worse_status(status, own) : status;
        }
    }
    print_rows(context, "hosts", rows,
               (const char *[]){"host", "module", "address", "source", NULL});
    return status;
}

static enum exit_status
write_map(const struct context *context, const struct gpu_map *map, GError **error)
{
    g_autoptr(GPtrArray) hosts = select_hypervisors(context, error);
    g_autofree char *text = gpu_map_to_text(map);
    g_autofree char *addresses = modules_addresses(map, map->mapped);

    if (!hosts) {
        return STATUS_FAILED;
    }

    g_autoptr(GPtrArray) results =
        fan_out(context, hosts, "set-gpu-map",
                json_pack("{s:s, s:b}", "text", text, "force", context->options.force), true);

    FOR_EACH (struct host_result, result, results) {
        audit_record(context->settings, context->actor, "gpumap", result->error ? "failed" : "done",
                     &(struct finding){.host_id = result->host->id,
                                       .host = result->host->name,
                                       .vm_id = -1,
                                       .wanted = addresses,
                                       .detail = result->error ? result->error->message : NULL});
    }
    return print_maps(context, results);
}

enum exit_status
command_gpumap(const struct context *context, GError **error)
{
    const struct options *options = &context->options;
    struct gpu_map map = {0};

    if (!options->from) {
        g_autoptr(GPtrArray) hosts = select_hypervisors(context, error);
        g_autoptr(GPtrArray) results =
            hosts ? fan_out(context, hosts, "gpu-map", json_object(), false) : NULL;

        return results ? print_maps(context, results) : STATUS_FAILED;
    }

    g_autofree char *text = file_read_argument(options->from, FILE_MAX_BYTES, error);

    if (!text || !gpu_map_from_any(&map, text, error)) {
        g_prefix_error(error, "no GPU map from %s: ", options->from);
        return STATUS_FAILED;
    }
    if (options->hosts || options->clusters) {
        return write_map(context, &map, error);
    }

    g_autoptr(json_t) gpus = gpu_map_to_json(&map, map.mapped);

    print_rows(context, "gpus", gpus, (const char *[]){"module", "address", NULL});
    return STATUS_OK;
}
