#include "jobs/gpumap.h"

#include "audit/audit.h"
#include "jobs/fanout.h"
#include "jobs/partitions.h"
#include "util/each.h"
#include "util/file.h"

static void
add_rows(json_t *rows, const struct host_answer *answer)
{
    size_t index = 0;
    json_t *gpu = NULL;

    json_array_foreach (json_at(answer->result, "gpus"), index, gpu) {
        json_t *row = json_pack("{s:o, s:O?}", "host", json_text(answer->host->name), "source",
                                json_at(answer->result, "source"));

        json_object_update(row, gpu);
        json_array_append_new(rows, row);
    }
}

static enum exit_status
judge_answer(const struct job_context *context, const struct host_selection *selection,
             const struct host_answer *answer)
{
    const char *problem = json_text_at(answer->result, "problem");
    const char *note = json_text_at(answer->result, "note");

    if (answer->error && host_answer_is_failure(answer, selection)) {
        job_complain(context, "host %s: %s", answer->host->name, answer->error->message);
        return error_exit_status(answer->error);
    }
    if (problem || note) {
        job_complain(context, "host %s: %s", answer->host->name, problem ? problem : note);
    }
    return problem ? STATUS_FAILED : STATUS_OK;
}

static enum exit_status
report_maps(const struct job_context *context, const struct host_selection *selection,
            const GPtrArray *answers, struct job_report *result)
{
    enum exit_status status = STATUS_OK;

    job_report_table(result, json_array(),
                     (const char *[]){"host", "module", "address", "source", NULL});
    result->json = json_pack("{s:[]}", "hosts");
    FOR_EACH (struct host_answer, answer, answers) {
        json_array_append_new(json_at(result->json, "hosts"), host_answer_to_json(answer));
        add_rows(result->rows, answer);
        status = job_worse_status(status, judge_answer(context, selection, answer));
    }
    return status;
}

static enum exit_status
show_maps(const struct job_context *context, const struct host_selection *selection,
          struct job_report *result, GError **error)
{
    g_autoptr(GPtrArray) hosts = selection_hypervisors(context, selection, error);

    if (!hosts) {
        return STATUS_FAILED;
    }

    g_autoptr(GPtrArray) answers =
        fanout_call(context->settings, hosts, "gpu-map", json_object(), false);

    return report_maps(context, selection, answers, result);
}

static enum exit_status
write_map(const struct job_context *context, const struct gpumap_request *request,
          const json_t *map, struct job_report *result, GError **error)
{
    g_autoptr(GPtrArray) hosts = selection_hypervisors(context, &request->selection, error);

    if (!hosts) {
        return STATUS_FAILED;
    }

    g_autoptr(GPtrArray) answers = fanout_call(
        context->settings, hosts, "set-gpu-map",
        json_pack("{s:O, s:b}", "text", json_at(map, "text"), "force", request->force), true);

    FOR_EACH (struct host_answer, answer, answers) {
        audit_record(context->settings, context->actor, "gpumap", answer->error ? "failed" : "done",
                     &(struct finding){.host_id = answer->host->id,
                                       .host = answer->host->name,
                                       .vm_id = -1,
                                       .wanted = (char *)json_text_at(map, "addresses"),
                                       .detail = answer->error ? answer->error->message : NULL});
    }
    return report_maps(context, &request->selection, answers, result);
}

static json_t *
read_map(const struct job_context *context, const char *path, GError **error)
{
    const struct partition_tools *tools = partitions_find_tools(context, error);

    if (!tools) {
        return NULL;
    }

    g_autofree char *text = job_read_file(context, path, FILE_MAX_BYTES, error);

    if (!text) {
        return NULL;
    }
    return tools->read_gpu_map(text, error);
}

enum exit_status
job_gpumap(const struct job_context *context, const struct gpumap_request *request,
           struct job_report *result, GError **error)
{
    if (!request->from) {
        return show_maps(context, &request->selection, result, error);
    }

    g_autoptr(json_t) map = read_map(context, request->from, error);

    if (!map) {
        g_prefix_error(error, "no GPU map from %s: ", request->from);
        return STATUS_FAILED;
    }
    if (!selection_is_whole_cloud(&request->selection)) {
        return write_map(context, request, map, result, error);
    }
    job_report_rows(result, "gpus", json_incref(json_at(map, "gpus")),
                    (const char *[]){"module", "address", NULL});
    return STATUS_OK;
}

static bool
works_without_oned(const void *request)
{
    return ((const struct gpumap_request *)request)->from != NULL;
}

JOB_DEFINE_RUN(job_gpumap)

static const struct job_member members[] = {
    SELECTION_MEMBERS(struct gpumap_request, "Show or write only the map of"),
    JOB_MEMBER(struct gpumap_request, from, "from", JOB_PATH, "FILE", "nvidia-smi-q.txt",
               "Output of nvidia-smi -q or dmidecode, to write to --host or to print"),
    JOB_FLAG_MEMBER(struct gpumap_request, force, "force",
                    "Change the map even while a VM with GPUs runs there"),
    {0},
};

const struct job_type gpumap_job = {
    .name = "gpumap",
    .summary = "Show or write the map from GPU module ids to PCI addresses",
    .example = "--from nvidia-smi-q.txt --host gpu01",
    .members = members,
    .has_csv = true,
    .request_size = sizeof(struct gpumap_request),
    .result_size = sizeof(struct job_report),
    .run = job_gpumap_untyped,
    .works_without_oned = works_without_oned,
};
