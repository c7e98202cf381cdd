#include "jobs/doctor.h"

#include "doctor/evidence.h"
#include "doctor/examine.h"
#include "doctor/findings.h"
#include "doctor/wired_gpus.h"
#include "one/refusals.h"
#include "repair/advice.h"
#include "util/each.h"
#include "util/file.h"
#include "util/parallel.h"
#include "util/text.h"

struct examined_node {
    struct node_control control; /* Empty for saved output. */
    const struct host *host;     /* Only for one of oned's. */
    struct exam exam;
    struct diagnosis *diagnosis;
    struct advice advice;
};

static void
examined_node_free(void *item)
{
    struct examined_node *examined = item;

    advice_clear(&examined->advice);
    g_free(examined->diagnosis);
    g_free(examined);
}

static struct examined_node *
add_node(GPtrArray *nodes, const struct doctor_request *request, struct node_control control)
{
    struct examined_node *examined = g_new0(struct examined_node, 1);

    examined->control = control;
    examined->exam = (struct exam){.gpus = request->gpus,
                                   .vm_id = request->vm,
                                   .prove = request->prove,
                                   .one = control.one,
                                   .host_id = control.host_id};
    g_ptr_array_add(nodes, examined);
    return examined;
}

static bool
check_may_use_files(const struct job_context *context, const char *path, GError **error)
{
    if (!context->caller.read_file) {
        return fail(error, ERROR_USAGE, "cannot use %s: this request may name no file", path);
    }
    return true;
}

/* Not through job_read_file(), since a log may be larger than memory. */
static bool
read_output(const struct job_context *context, struct scanner *scanner, const char *path,
            GError **error)
{
    if (context->input && g_str_equal(path, "-")) {
        scanner_read_text(scanner, context->input);
        return true;
    }
    return check_may_use_files(context, path, error) && scanner_read_file(scanner, path, error);
}

static bool
judge_output(const struct job_context *context, const struct doctor_request *request,
             GPtrArray *nodes, GError **error)
{
    struct diagnosis *diagnosis = diagnosis_new(context->settings->busbw_floors, request->gpus);
    g_autoptr(scanner_t) scanner = scanner_new(diagnosis);
    struct examined_node *examined = add_node(nodes, request, (struct node_control){0});

    examined->diagnosis = diagnosis;
    examined->advice.notes = g_ptr_array_new_with_free_func(g_free);
    for (char **path = request->output; *path; path++) {
        guint64 before = scanner_understood_lines(scanner);

        if (!read_output(context, scanner, *path, error)) {
            return false;
        }
        if (scanner_understood_lines(scanner) == before && request->output[1]) {
            g_autofree char *name = text_one_line(*path);

            g_ptr_array_add(
                examined->advice.notes,
                g_strdup_printf("%s has no line that doctor reads, so it counts for nothing",
                                name));
        }
    }
    diagnosis_conclude(diagnosis);
    return true;
}

static int
count_gpus_of_vm(const struct host *host, int vm_id)
{
    int gpus = 0;

    FOR_EACH_VALUE (struct host_device, device, host->devices) {
        gpus += device->vm_id == vm_id && pci_is_gpu(device->id);
    }
    return gpus;
}

/* With --vm, only that VM's host. */
static bool
add_hosts(const struct job_context *context, const struct doctor_request *request,
          const GPtrArray *hosts, GPtrArray *nodes, GError **error)
{
    FOR_EACH (struct host, host, hosts) {
        struct node_control control = control_of_host(context->settings, context->one, host);

        if (request->vm < 0) {
            add_node(nodes, request, control)->host = host;
            continue;
        }

        int gpus = count_gpus_of_vm(host, request->vm);

        if (gpus) {
            add_node(nodes, request, control)->exam.vm_gpus = gpus;
        }
    }
    if (!nodes->len) {
        return fail(error, ERROR_USAGE, "VM %d has no GPU on the selected hosts", request->vm);
    }
    return true;
}

/* Each rack is asked once for all of its trays. */
static GPtrArray *
share_gpu_words(const struct job_context *context, const GPtrArray *hosts, const GPtrArray *nodes)
{
    g_autoptr(GPtrArray) examined_hosts = g_ptr_array_new();

    FOR_EACH (struct host, host, hosts) {
        FOR_EACH (struct examined_node, examined, nodes) {
            if (examined->exam.host_id == host->id) {
                g_ptr_array_add(examined_hosts, host);
            }
        }
    }

    GPtrArray *words = wired_gpus_examine(context->settings, context->one, examined_hosts);

    FOR_EACH (struct examined_node, examined, nodes) {
        examined->exam.gpu_words = words;
    }
    return words;
}

static void
examine_one(void *item, void *unused G_GNUC_UNUSED)
{
    struct examined_node *examined = item;

    examined->diagnosis = node_examine(&examined->control.node, &examined->exam);
    advice_make(&examined->advice, &examined->control, examined->diagnosis);
}

static bool
examine_all(const struct job_context *context, GPtrArray *nodes, const char *bundle_path,
            GError **error)
{
    if (!bundle_path) {
        parallel_each(nodes, PARALLEL_CONNECTIONS, examine_one, NULL);
        return true;
    }
    if (nodes->len > 1) {
        return fail(error, ERROR_USAGE, "a bundle is of one host; name it with --host");
    }
    if (!check_may_use_files(context, bundle_path, error)) {
        return false;
    }

    g_autoptr(GString) bundle = g_string_new(NULL);
    struct examined_node *only = nodes->pdata[0];

    only->exam.bundle = bundle;
    examine_one(only, NULL);
    return file_replace_with_mode(bundle_path, bundle->str, 0600, error);
}

static bool
check_request(const struct doctor_request *request, GError **error)
{
    bool of_oned = !selection_is_whole_cloud(&request->selection) || request->vm >= 0;
    bool of_files = request->output != NULL;

    if (of_oned + of_files + request->local > 1 ||
        (of_files && (request->prove || request->bundle))) {
        return fail(error, ERROR_USAGE,
                    "give either files, or --local, or hosts; --prove and --bundle need a machine");
    }
    return true;
}

/* A partition can fail to start on a host that passes every quick check. */
static void
note_refusals(const struct job_context *context, const GPtrArray *nodes)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) refusals = one_read_refusals(context->one, &error);

    FOR_EACH (struct examined_node, examined, nodes) {
        if (!examined->host) {
            continue;
        }

        const struct refusal *refusal = refusals_find_for_nvlink(refusals, examined->host);

        if (error) {
            advice_add_doubt(&examined->advice, examined->diagnosis,
                             "NVLink may have failed for a VM", error->message);
        } else if (refusal) {
            g_autofree char *cause = refusal_describe(refusal);
            g_autofree char *note =
                g_strdup_printf("VM %d was refused here, see 'onefabric why %d': %s",
                                refusal->vm_id, refusal->vm_id, cause);

            advice_add_doubt(&examined->advice, examined->diagnosis, "NVLink has failed for a VM",
                             note);
        }
    }
}

static enum exit_status
report_nodes(const GPtrArray *nodes, struct job_report *result)
{
    json_t *rows = json_array();
    enum exit_status status = STATUS_OK;

    FOR_EACH (struct examined_node, examined, nodes) {
        const struct advice *advice = &examined->advice;
        json_t *row =
            diagnosis_to_json(examined->diagnosis, examined->control.node.name, advice->command);

        json_object_set_new(row, "needs", findings_lines_to_json(advice->needs));
        json_object_set_new(row, "notes", findings_lines_to_json(advice->notes));
        json_array_append_new(rows, row);
        status = job_worse_status(status, diagnosis_status(examined->diagnosis));
    }
    result->json = json_pack("{s:o}", "hosts", rows);
    return status;
}

enum exit_status
job_doctor(const struct job_context *context, const struct doctor_request *request,
           struct job_report *result, GError **error)
{
    g_autoptr(GPtrArray) nodes = g_ptr_array_new_with_free_func(examined_node_free);
    g_autoptr(GPtrArray) hosts = NULL;
    g_autoptr(GPtrArray) gpu_words = NULL;
    bool ok = false;

    if (!check_request(request, error)) {
        return STATUS_USAGE;
    }
    if (request->output) {
        ok = judge_output(context, request, nodes, error);
    } else if (request->local) {
        add_node(nodes, request, control_of_this_machine(context->settings));
        ok = examine_all(context, nodes, request->bundle, error);
    } else {
        hosts = selection_hypervisors(context, &request->selection, error);
        if (hosts && add_hosts(context, request, hosts, nodes, error)) {
            gpu_words = share_gpu_words(context, hosts, nodes);
            ok = examine_all(context, nodes, request->bundle, error);
        }
    }
    if (!ok) {
        return STATUS_FAILED;
    }
    if (hosts) {
        note_refusals(context, nodes);
    }
    return report_nodes(nodes, result);
}

JOB_DEFINE_RUN(job_doctor)

static bool
works_without_oned(const void *untyped)
{
    const struct doctor_request *request = untyped;

    return request->local || request->output;
}

const struct job_type doctor_job = {
    .name = "doctor",
    .summary = "Find why NVLink is down, on a host or in saved output",
    .example = "--host gpu01",
    .members =
        (const struct job_member[]){
            JOB_MEMBER(struct doctor_request, output, "output", JOB_FILES, "[FILE...]", NULL,
                       "Saved output of NVIDIA's tools, logs or a bundle; '-' is standard input"),
            SELECTION_MEMBERS(struct doctor_request, "Examine only"),
            JOB_FLAG_MEMBER(struct doctor_request, local, "local",
                            "Examine this machine, without OpenNebula"),
            JOB_NUMBER_MEMBER(struct doctor_request, vm, "vm", &job_range_vm, "ID", "42",
                              "Examine this VM's host, and check the GPUs from inside the VM"),
            JOB_NUMBER_MEMBER(struct doctor_request, gpus, "gpus", &job_range_count, "N", "8",
                              "How many GPUs there should be"),
            JOB_FLAG_MEMBER(struct doctor_request, prove, "prove",
                            "Also test NVLink under load, if no process uses the GPUs"),
            JOB_MEMBER(struct doctor_request, bundle, "bundle", JOB_PATH, "FILE", "gpu01.txt",
                       "Save one host's evidence, for a ticket"),
            {0},
        },
    .request_size = sizeof(struct doctor_request),
    .result_size = sizeof(struct job_report),
    .run = job_doctor_untyped,
    .works_without_oned = works_without_oned,
};
