/* mode.  It uses nothing of ours on the host but a file, so it works when the rest does not. */
#include <stdio.h>

#include "audit/audit.h"
#include "command.h"
#include "one/hosts.h"
#include "shim/host.h"
#include "util/each.h"
#include "util/parallel.h"
#include "util/ssh.h"

struct job {
    const struct host *host;
    enum mode before;
    GError *error;
};

struct order {
    const struct settings *settings;
    const char *command;
    struct one *one;
    const char *wanted;
};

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

static void
run_job(void *item, void *context)
{
    struct job *job = item;
    const struct order *order = context;
    if (job->host->bare_metal) {
        job->before =
            mode_parse(job->host->reported.mode, &job->before) ? job->before : MODE_OBSERVE;
        if (order->wanted) {
            one_set_host_attributes(order->one, job->host->id,
                                    (const char *[]){"ONEFABRIC_MODE", order->wanted, NULL},
                                    &job->error);
        }
        return;
    }

    deadline_t deadline = deadline_in(2 * order->settings->connect_timeout);
    g_autoptr(ssh_connection_t) connection =
        ssh_open(&(struct ssh_target){.host = job->host->name},
                 deadline_in(order->settings->connect_timeout), &job->error);
    g_autoptr(stream_t) stream =
        connection ? ssh_start(connection, order->command, deadline, &job->error) : NULL;

    if (!stream || !stream_finish(stream, NULL, deadline, &job->error)) {
        return;
    }

    const char *line = strstr(stream->out->str, "\nmode:");
    g_autofree char *text = g_strdup(line ? line + strlen("\nmode:") : "");

    mode_parse(host_mode_in(text), &job->before);
    if (stream->status != 0) {
        error_set(&job->error, ERROR_FAILED, "cannot write " HOST_MODE_FILE ": %.200s",
                  stream->err->str);
    }
}

/* Hosts that are given by name can be switched off while oned is down. */
static GPtrArray *
select_even_without_oned(const struct context *context, GError **error)
{
    g_autoptr(GError) cause = NULL;
    GPtrArray *hosts = select_hosts(context, &cause);

    if (error_is(cause, ERROR_RETRY) && context->options.hosts && !context->options.clusters) {
        hosts = g_ptr_array_new_with_free_func(host_free);
        for (char **name = context->options.hosts; hosts && *name; name++) {
            g_ptr_array_add(hosts, host_new(-1, *name));
            if (!(*name)[strspn(*name, "0123456789")]) {
                g_clear_pointer(&hosts, g_ptr_array_unref);
            }
        }
    }
    if (!hosts) {
        g_propagate_error(error, g_steal_pointer(&cause));
    }
    return hosts;
}

static json_t *
conclude(const struct context *context, const struct job *job, const char *wanted)
{
    const char *before = job->error ? NULL : mode_name(job->before);

    if (wanted && g_strcmp0(before, wanted) != 0) {
        audit_record(context->settings, context->actor, "mode", job->error ? "failed" : "done",
                     &(struct finding){.host_id = job->host->id,
                                       .host = job->host->name,
                                       .vm_id = -1,
                                       .found = (char *)before,
                                       .wanted = (char *)wanted,
                                       .detail = job->error ? job->error->message : NULL});
    }
    return json_pack("{s:o, s:o, s:s?, s:s?, s:o}", "id", json_id(job->host->id), "name",
                     json_text(job->host->name), "mode", wanted && before ? wanted : before, "was",
                     before, "error", json_text(job->error ? job->error->message : NULL));
}

enum exit_status
command_mode(const struct context *context, GError **error)
{
    enum mode mode = MODE_ENFORCE;

    if (context->arguments[0] && !mode_parse(context->arguments[0], &mode)) {
        error_set(error, ERROR_USAGE, "'%s' is not a mode; give off, observe or enforce",
                  context->arguments[0]);
        return STATUS_USAGE;
    }

    const char *wanted = context->arguments[0] ? mode_name(mode) : NULL;
    g_autoptr(GPtrArray) hosts = select_even_without_oned(context, error);
    g_autoptr(GPtrArray) jobs = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *command = make_command(context->settings, wanted);
    g_autoptr(json_t) rows = json_array();
    enum exit_status status = STATUS_OK;

    if (!hosts) {
        return STATUS_FAILED;
    }
    FOR_EACH (struct host, host, hosts) {
        g_ptr_array_add(jobs, g_memdup2(&(struct job){.host = host}, sizeof(struct job)));
    }
    parallel_each(jobs, PARALLEL_CONNECTIONS, run_job,
                  &(struct order){context->settings, command, context->one, wanted});
    FOR_EACH (struct job, job, jobs) {
        json_array_append_new(rows, conclude(context, job, wanted));
        status = worse_status(status, !job->error ? STATUS_OK
                                      : wanted    ? STATUS_FAILED
                                                  : STATUS_UNKNOWN);
        g_clear_error(&job->error);
    }
    print_rows(context, "hosts", rows,
               wanted ? (const char *[]){"id", "name", "mode", "was", "error", NULL}
                      : (const char *[]){"id", "name", "mode", "error", NULL});
    return status;
}
