#include "jobs/partitions.h"

#include "jobs/fanout.h"
#include "jobs/partition_table.h"
#include "util/each.h"
#include "util/text.h"

#define SPEAKER "onefabric: "

struct partition_action {
    const struct host_selection *selection;
    const char *name;
    json_t *arguments;
    bool locked;
};

const struct partition_tools *
partitions_find_tools(const struct job_context *context, GError **error)
{
    for (const struct plane *const *plane = context->planes; *plane; plane++) {
        if ((*plane)->partition_tools) {
            return (*plane)->partition_tools;
        }
    }
    error_set(error, ERROR_USAGE, "no plane has partitions of GPUs");
    return NULL;
}

static void
part_free(void *pointer)
{
    struct transcript_part *part = pointer;

    g_string_free(part->output, TRUE);
    g_string_free(part->remarks, TRUE);
    g_free(part);
}

static struct transcript_part *
add_part(struct transcript_result *result)
{
    struct transcript_part *part = g_new(struct transcript_part, 1);

    *part = (struct transcript_part){g_string_new(NULL), g_string_new(NULL)};
    g_ptr_array_add(result->parts, part);
    return part;
}

static enum exit_status
transcribe_host(const struct partition_tools *tools, const struct partition_action *action,
                const struct host_answer *answer, struct transcript_part *part)
{
    g_autofree char *name = text_one_line(answer->host->name);
    g_autofree char *prefix = g_strdup_printf(SPEAKER "host %s: ", name);

    g_string_append_printf(part->output, "\n--- [Host %d: %s] (remote) ---\n", answer->host->id,
                           name);
    if (host_answer_is_failure(answer, action->selection)) {
        g_autofree char *cause = text_one_line(answer->error->message);

        g_string_append_printf(part->remarks, "%s%s\n", prefix, cause);
        return error_exit_status(answer->error);
    }
    if (answer->error) {
        g_string_append(part->output, "This host has no NVSwitch.\n");
        return STATUS_OK;
    }
    if (answer->host->reported.guest_driver && g_str_equal(action->name, "print-partitions")) {
        g_autofree char *version = text_one_line(answer->host->reported.guest_driver);

        g_string_append_printf(part->remarks, "%sguests need NVIDIA's driver %s\n", prefix,
                               version);
    }
    return tools->transcribe(action->name, action->arguments, answer->result, prefix, part->output,
                             part->remarks);
}

/* Enterprise's CSV is its usual text, with CSV in the place of each host's table. */
static void
make_csv(const struct job_context *context, struct transcript_result *result)
{
    GString *csv = g_string_new(NULL);

    FOR_EACH (struct transcript_part, part, result->parts) {
        g_auto(GStrv) lines = g_strsplit(part->remarks->str, "\n", -1);

        g_string_append(csv, part->output->str);
        for (char **line = lines; *line; line++) {
            if (**line) {
                job_complain(context, "%s",
                             *line + (g_str_has_prefix(*line, SPEAKER) ? strlen(SPEAKER) : 0));
            }
        }
    }
    result->report.csv = g_string_free(csv, FALSE);
}

/* Takes the action's arguments. */
static enum exit_status
run_action(const struct job_context *context, const struct partition_action *action,
           struct transcript_result *result, GError **error)
{
    g_autoptr(json_t) arguments = action->arguments;
    const struct partition_tools *tools = partitions_find_tools(context, error);

    if (!tools) {
        return STATUS_FAILED;
    }

    g_autoptr(GPtrArray) hosts = selection_hypervisors(context, action->selection, error);

    if (!hosts) {
        return STATUS_FAILED;
    }
    FOR_EACH (struct host, host, hosts) {
        tools->record(context->settings, context->actor, host, action->name, arguments, NULL, NULL);
    }

    g_autoptr(GPtrArray) answers =
        fanout_call(context->settings, hosts, action->name, json_incref(arguments), action->locked);
    g_autofree char *command = tools->describe(action->name, arguments);
    json_t *rows = json_array();
    enum exit_status status = STATUS_OK;

    result->report.json = json_pack("{s:o}", "hosts", rows);
    result->parts = g_ptr_array_new_with_free_func(part_free);
    g_string_printf(add_part(result)->output, "Executing on %u host(s).\nCommand: %s\n",
                    answers->len, command);
    FOR_EACH (struct host_answer, answer, answers) {
        tools->record(context->settings, context->actor, answer->host, action->name, arguments,
                      answer->result, answer->error);
        json_array_append_new(rows, host_answer_to_json(answer));
        status = job_worse_status(status, transcribe_host(tools, action, answer, add_part(result)));
    }
    if (context->format == JOB_FORMAT_CSV) {
        make_csv(context, result);
    }
    return status;
}

enum exit_status
job_list(const struct job_context *context, const struct list_request *request,
         struct transcript_result *result, GError **error)
{
    if (request->plain) {
        return partition_table_fill(context, &request->selection, &result->report, error);
    }

    struct partition_action action = {
        .selection = &request->selection,
        .name = context->format == JOB_FORMAT_JSON ? "partitions" : "print-partitions",
        .arguments = json_pack("{s:b}", "csv", context->format == JOB_FORMAT_CSV)};

    return run_action(context, &action, result, error);
}

static enum exit_status
set_by_hand(const struct job_context *context, const struct partition_request *request, bool active,
            struct transcript_result *result, GError **error)
{
    int id = 0;

    if (!text_to_int(request->partition, 0, G_MAXINT, &id)) {
        error_set(error, ERROR_USAGE, "'%s' is not a partition id; see 'onefabric list'",
                  request->partition);
        return STATUS_USAGE;
    }

    struct partition_action action = {.selection = &request->selection,
                                      .name = "set-by-hand",
                                      .arguments = json_pack("{s:i, s:b, s:b}", "id", id, "active",
                                                             active, "force", request->force),
                                      .locked = true};

    return run_action(context, &action, result, error);
}

enum exit_status
job_activate(const struct job_context *context, const struct partition_request *request,
             struct transcript_result *result, GError **error)
{
    return set_by_hand(context, request, true, result, error);
}

enum exit_status
job_deactivate(const struct job_context *context, const struct partition_request *request,
               struct transcript_result *result, GError **error)
{
    return set_by_hand(context, request, false, result, error);
}

enum exit_status
job_audit(const struct job_context *context, const struct hosts_request *request,
          struct transcript_result *result, GError **error)
{
    struct partition_action action = {
        .selection = &request->selection, .name = "audit", .arguments = json_object()};

    return run_action(context, &action, result, error);
}

enum exit_status
job_exec(const struct job_context *context, const struct exec_request *request,
         struct transcript_result *result, GError **error)
{
    int seconds = request->timeout ? request->timeout : context->settings->service_vm_timeout;
    struct partition_action action = {
        .selection = &request->selection,
        .name = "exec",
        .arguments =
            json_pack("{s:o, s:i}", "command", json_text(request->command), "seconds", seconds)};

    return run_action(context, &action, result, error);
}

static void
clear_result(void *result)
{
    g_clear_pointer(&((struct transcript_result *)result)->parts, g_ptr_array_unref);
}

JOB_DEFINE_RUN(job_list)

JOB_DEFINE_RUN(job_activate)

JOB_DEFINE_RUN(job_deactivate)

JOB_DEFINE_RUN(job_audit)

JOB_DEFINE_RUN(job_exec)

static const struct job_member list_members[] = {
    SELECTION_MEMBERS(struct list_request, "List only the partitions of"),
    JOB_FLAG_MEMBER(struct list_request, plain, "plain",
                    "Print one table with a host column, also with --csv"),
    {0},
};

const struct job_type list_job = {
    .name = "list",
    .summary = "List the NVSwitch partitions",
    .example = "--host gpu01",
    .members = list_members,
    .has_csv = true,
    .request_size = sizeof(struct list_request),
    .result_size = sizeof(struct transcript_result),
    .run = job_list_untyped,
    .clear = clear_result,
};

static const struct job_member activate_members[] = {
    JOB_MEMBER(struct partition_request, partition, "partition", JOB_ARGUMENT, "PARTITION_ID", NULL,
               "The partition's id, as 'onefabric list' shows it"),
    SELECTION_MEMBERS(struct partition_request, "Activate it only on"),
    {0},
};

const struct job_type activate_job = {
    .name = "activate",
    .summary = "Activate a partition until it is deactivated by hand",
    .example = "1 --host gpu01",
    .members = activate_members,
    .request_size = sizeof(struct partition_request),
    .result_size = sizeof(struct transcript_result),
    .run = job_activate_untyped,
    .clear = clear_result,
};

static const struct job_member deactivate_members[] = {
    JOB_MEMBER(struct partition_request, partition, "partition", JOB_ARGUMENT, "PARTITION_ID", NULL,
               "The partition's id, as 'onefabric list' shows it"),
    SELECTION_MEMBERS(struct partition_request, "Deactivate it only on"),
    JOB_FLAG_MEMBER(struct partition_request, force, "force",
                    "Deactivate it even under a running VM, which then loses NVLink"),
    {0},
};

const struct job_type deactivate_job = {
    .name = "deactivate",
    .summary = "Deactivate a partition",
    .example = "1 --host gpu01",
    .members = deactivate_members,
    .request_size = sizeof(struct partition_request),
    .result_size = sizeof(struct transcript_result),
    .run = job_deactivate_untyped,
    .clear = clear_result,
};

static const struct job_member audit_members[] = {
    SELECTION_MEMBERS(struct hosts_request, "Judge only the NVSwitches of"),
    {0},
};

const struct job_type audit_job = {
    .name = "audit",
    .summary = "Judge the NVSwitches' routes against the active partitions",
    .example = "--host gpu01",
    .members = audit_members,
    .request_size = sizeof(struct hosts_request),
    .result_size = sizeof(struct transcript_result),
    .run = job_audit_untyped,
    .clear = clear_result,
};

static const struct job_range timeouts = {1, 3600, "a number of seconds from 1 to 3600"};

static const struct job_member exec_members[] = {
    JOB_MEMBER(struct exec_request, command, "command", JOB_ARGUMENT, "COMMAND", NULL,
               "The shell command, quoted as one word"),
    SELECTION_MEMBERS(struct exec_request, "Run it only on"),
    JOB_NUMBER_MEMBER(struct exec_request, timeout, "timeout", &timeouts, "SECONDS", "600",
                      "Kill the command after this long; by default service_vm_timeout"),
    {0},
};

const struct job_type exec_job = {
    .name = "exec",
    .summary = "Run a shell command in the Service VM",
    .example = "'journalctl -n 20 -u nvidia-fabricmanager' --host gpu01",
    .members = exec_members,
    .request_size = sizeof(struct exec_request),
    .result_size = sizeof(struct transcript_result),
    .run = job_exec_untyped,
    .clear = clear_result,
};
