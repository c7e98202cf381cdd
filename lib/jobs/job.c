#include "jobs/job.h"

#include "util/table.h"
#include "util/text.h"

#define RUN_SECONDS 3600

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

const struct job_range job_range_vm = {0, G_MAXINT, "a VM's id"};
const struct job_range job_range_count = {1, 1024, "a number from 1 to 1024"};

void
job_report_table(struct job_report *report, json_t *rows, const char *const *columns)
{
    job_report_clear(report);
    report->rows = rows;
    report->columns = g_strdupv((char **)columns);
}

void
job_report_rows(struct job_report *report, const char *name, json_t *rows,
                const char *const *columns)
{
    job_report_table(report, rows, columns);
    report->json = json_pack("{s:O}", name, rows);
}

void
job_report_add_column(struct job_report *report, const char *name)
{
    guint count = g_strv_length(report->columns);

    report->columns = g_renew(char *, report->columns, count + 2);
    report->columns[count] = g_strdup(name);
    report->columns[count + 1] = NULL;
}

char *
job_report_csv(const struct job_report *report)
{
    if (report->csv) {
        return g_strdup(report->csv);
    }
    if (!report->rows) {
        return NULL;
    }
    return table_to_csv(report->rows, (const char *const *)report->columns);
}

void
job_report_clear(struct job_report *report)
{
    json_decref(report->json);
    json_decref(report->rows);
    g_strfreev(report->columns);
    g_free(report->csv);
    *report = (struct job_report){0};
}

static void
send_line(void (*send)(void *, const char *), void *data, const char *format, va_list arguments)
{
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    g_autofree char *line = text_one_line(text);

    if (send) {
        send(data, line);
    }
}

void
job_complain(const struct job_context *context, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    send_line(context->caller.complain, context->data, format, arguments);
    va_end(arguments);
}

void
job_progress(const struct job_context *context, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    send_line(context->caller.progress, context->data, format, arguments);
    va_end(arguments);
}

void
job_preview(const struct job_context *context, const struct job_report *plan)
{
    if (context->caller.preview) {
        context->caller.preview(context->data, plan);
    }
}

enum exit_status
job_complain_of(const struct job_context *context, const GError *error)
{
    job_complain(context, "%s", error->message);
    return error_exit_status(error);
}

bool
job_confirm(const struct job_context *context, bool yes, const char *deed)
{
    if (yes) {
        return true;
    }
    if (!context->caller.ask) {
        return false;
    }
    return context->caller.ask(context->data, deed);
}

char *
job_read_file(const struct job_context *context, const char *path, size_t max_bytes, GError **error)
{
    const char *input = context->input;

    if (input && g_str_equal(path, "-")) {
        if (strlen(input) > max_bytes) {
            error_set(error, ERROR_USAGE, "- is larger than the limit of %zu MiB", max_bytes >> 20);
            return NULL;
        }
        return g_strdup(input +
                        (g_str_has_prefix(input, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0));
    }
    if (!context->caller.read_file) {
        error_set(error, ERROR_USAGE, "cannot read %.200s: only the command reads files", path);
        return NULL;
    }
    return context->caller.read_file(context->data, path, max_bytes, error);
}

deadline_t
job_deadline(const struct settings *settings)
{
    return deadline_in(MAX(RUN_SECONDS, 4 * settings->sync_timeout));
}

struct sync
job_sync_of(const struct job_context *context)
{
    return (struct sync){.settings = context->settings,
                         .planes = context->planes,
                         .one = context->one,
                         .actor = context->actor};
}

enum exit_status
job_worse_status(enum exit_status a, enum exit_status b)
{
    return a == STATUS_FAILED || b == STATUS_OK ? a : b;
}
