#include "jobs/mode.h"

#include "audit/audit.h"
#include "one/hosts.h"
#include "shim/host.h"
#include "util/each.h"
#include "util/parallel.h"
#include "util/ssh.h"

struct host_mode {
    const struct host *host;
    enum mode before;
    GError *error;
};

struct mode_order {
    const struct job_context *context;
    const char *wanted; /* NULL only reads. */
};

static void
host_mode_free(void *pointer)
{
    struct host_mode *mode = pointer;

    g_clear_error(&mode->error);
    g_free(mode);
}

static char *
make_command(const struct settings *settings, const char *mode)
{
    g_autofree char *remotes = g_shell_quote(settings->remotes_dir);
    const char *show = "echo; echo mode: $(cat " HOST_MODE_FILE " 2>/dev/null)";

    if (!mode) {
        return g_strdup(show);
    }
    return g_strdup_printf("%s; mkdir -p " HOST_STATE_DIR " && echo %s >" HOST_MODE_FILE
                           ".$$ && mv " HOST_MODE_FILE ".$$ " HOST_MODE_FILE
                           " && sync " HOST_MODE_FILE
                           " && { timeout 2 %s/onefabric/host refresh; true; }",
                           show, mode, remotes);
}

/* Nothing of ours runs on a bare-metal server, so oned keeps its mode. */
static void
switch_bare_metal(const struct mode_order *order, struct host_mode *mode)
{
    if (!mode_parse(mode->host->reported.mode, &mode->before)) {
        mode->before = MODE_OBSERVE;
    }
    if (order->wanted) {
        one_set_host_attributes(order->context->one, mode->host->id,
                                (const char *[]){"ONEFABRIC_MODE", order->wanted, NULL},
                                &mode->error);
    }
}

static void
switch_hypervisor(const struct mode_order *order, struct host_mode *mode)
{
    const struct settings *settings = order->context->settings;
    deadline_t deadline = deadline_in(2 * settings->connect_timeout);
    g_autofree char *command = make_command(settings, order->wanted);
    g_autoptr(ssh_connection_t) connection =
        ssh_open(&(struct ssh_target){.host = mode->host->name},
                 deadline_in(settings->connect_timeout), &mode->error);

    if (!connection) {
        return;
    }

    g_autoptr(stream_t) stream = ssh_start(connection, command, deadline, &mode->error);

    if (!stream || !stream_finish(stream, NULL, deadline, &mode->error)) {
        return;
    }

    const char *line = strstr(stream->out->str, "\nmode:");
    g_autofree char *text = g_strdup(line ? line + strlen("\nmode:") : "");

    mode_parse(host_mode_in(text), &mode->before);
    if (stream->status != 0) {
        error_set(&mode->error, ERROR_FAILED, "cannot write " HOST_MODE_FILE ": %.200s",
                  stream->err->str);
    }
}

static void
switch_host(void *item, void *order)
{
    struct host_mode *mode = item;

    if (mode->host->bare_metal) {
        switch_bare_metal(order, mode);
    } else {
        switch_hypervisor(order, mode);
    }
}

/* NULL if one is an id, which only oned can turn into a name. */
static GPtrArray *
hosts_by_name(char *const *names)
{
    g_autoptr(GPtrArray) hosts = g_ptr_array_new_with_free_func(host_free);

    for (; *names; names++) {
        if (strspn(*names, "0123456789") == strlen(*names)) {
            return NULL;
        }
        g_ptr_array_add(hosts, host_new(-1, *names));
    }
    return g_steal_pointer(&hosts);
}

/* Hosts that are given by name can be switched off while oned is down. */
static GPtrArray *
select_even_without_oned(const struct job_context *context, const struct host_selection *selection,
                         GError **error)
{
    g_autoptr(GError) cause = NULL;
    GPtrArray *hosts = selection_hosts(context, selection, &cause);

    if (error_is(cause, ERROR_RETRY) && selection->hosts && !selection->clusters) {
        hosts = hosts_by_name(selection->hosts);
    }
    if (!hosts) {
        g_propagate_error(error, g_steal_pointer(&cause));
    }
    return hosts;
}

static json_t *
conclude(const struct job_context *context, const struct host_mode *mode, const char *wanted)
{
    const char *before = mode->error ? NULL : mode_name(mode->before);
    char *problem = mode->error ? mode->error->message : NULL;

    if (wanted && g_strcmp0(before, wanted) != 0) {
        audit_record(context->settings, context->actor, "mode", problem ? "failed" : "done",
                     &(struct finding){.host_id = mode->host->id,
                                       .host = mode->host->name,
                                       .vm_id = -1,
                                       .found = (char *)before,
                                       .wanted = (char *)wanted,
                                       .detail = problem});
    }
    return json_pack("{s:o, s:o, s:s?, s:s?, s:o}", "id", json_id(mode->host->id), "name",
                     json_text(mode->host->name), "mode", wanted && before ? wanted : before, "was",
                     before, "error", json_text(problem));
}

enum exit_status
job_mode(const struct job_context *context, const struct mode_request *request,
         struct job_report *result, GError **error)
{
    static const char *const shown[] = {"id", "name", "mode", "error", NULL};
    static const char *const changed[] = {"id", "name", "mode", "was", "error", NULL};
    enum mode parsed = MODE_ENFORCE;

    if (request->mode && !mode_parse(request->mode, &parsed)) {
        error_set(error, ERROR_USAGE, "'%s' is not a mode; give off, observe or enforce",
                  request->mode);
        return STATUS_USAGE;
    }

    const char *wanted = request->mode ? mode_name(parsed) : NULL;
    g_autoptr(GPtrArray) hosts = select_even_without_oned(context, &request->selection, error);
    g_autoptr(GPtrArray) modes = g_ptr_array_new_with_free_func(host_mode_free);
    enum exit_status status = STATUS_OK;

    if (!hosts) {
        return STATUS_FAILED;
    }
    FOR_EACH (struct host, host, hosts) {
        struct host_mode *mode = g_new0(struct host_mode, 1);

        mode->host = host;
        g_ptr_array_add(modes, mode);
    }
    parallel_each(modes, PARALLEL_CONNECTIONS, switch_host, &(struct mode_order){context, wanted});
    job_report_rows(result, "hosts", json_array(), wanted ? changed : shown);
    FOR_EACH (struct host_mode, mode, modes) {
        json_array_append_new(result->rows, conclude(context, mode, wanted));
        if (mode->error) {
            status = wanted ? STATUS_FAILED : STATUS_UNKNOWN;
        }
    }
    return status;
}

JOB_DEFINE_RUN(job_mode)

const struct job_type mode_job = {
    .name = "mode",
    .summary = "Show or set what onefabric may do on hosts",
    .example = "observe --cluster rail-a",
    .members =
        (const struct job_member[]){
            JOB_MEMBER(struct mode_request, mode, "mode", JOB_OPTIONAL_ARGUMENT,
                       "[off|observe|enforce]", NULL,
                       "The new mode; without one, the present modes are shown"),
            SELECTION_MEMBERS(struct mode_request, "Show or set only the mode of"),
            {0},
        },
    .has_csv = true,
    .request_size = sizeof(struct mode_request),
    .result_size = sizeof(struct job_report),
    .run = job_mode_untyped,
};
