#include "run.h"

#include <float.h>
#include <stdio.h>
#include <unistd.h>

#include "audit/audit.h"
#include "jobs/fabric_show.h"
#include "jobs/fabrics.h"
#include "jobs/links.h"
#include "jobs/pod_check.h"
#include "jobs/pod_plan.h"
#include "jobs/selftest.h"
#include "jobs/setup.h"
#include "print.h"
#include "selftest.h"
#include "util/account.h"
#include "util/file.h"
#include "util/ssh_kept.h"
#include "util/text.h"

static void
complain(void *call G_GNUC_UNUSED, const char *line)
{
    fprintf(stderr, "onefabric: %s\n", line);
}

static void
show_progress(void *call G_GNUC_UNUSED, const char *line)
{
    fprintf(stderr, "%s\n", line);
}

static void
preview(void *call, const struct job_report *plan)
{
    print_preview(call, plan);
    fflush(stdout);
}

static bool
ask(void *call G_GNUC_UNUSED, const char *deed)
{
    char answer[16];

    printf("\nThis %s. Go on? [y/N] ", deed);
    fflush(stdout);
    return fgets(answer, sizeof answer, stdin) && text_matches("(?i)y(es)?\\s*", answer);
}

static char *
read_file(void *call G_GNUC_UNUSED, const char *path, size_t max_bytes, GError **error)
{
    return file_read_argument(path, max_bytes, error);
}

/* With --json and --csv, standard output carries the result and nothing else. */
static struct job_caller
caller_for(const struct job_call *call)
{
    struct job_caller caller = {
        .complain = complain, .progress = show_progress, .read_file = read_file};

    if (call->format == JOB_FORMAT_TEXT) {
        caller.preview = preview;
        caller.ask = isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) ? ask : NULL;
    }
    return caller;
}

static void
print_in_format(const struct job_call *call, const struct settings *settings, const GError *error)
{
    const struct job_report *report = call->result;

    if (!report->json) {
        return;
    }
    if (call->format == JOB_FORMAT_JSON) {
        json_dumpf(report->json, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(DBL_DIG));
        putchar('\n');
    } else if (call->format == JOB_FORMAT_CSV) {
        g_autofree char *csv = job_report_csv(report);

        fputs(csv, stdout);
    } else {
        print_result(call, settings, error);
    }
    fflush(stdout);
}

static void
make_absolute(char **path)
{
    if (*path && !g_str_equal(*path, "-")) {
        g_autofree char *given = *path;

        *path = g_canonicalize_filename(given, NULL);
    }
}

/* These may be run with sudo, and write files that must be oneadmin's.  oneadmin can replace the
 * settings and the credentials with links to root's files, so root is given up before they are
 * read. */
static bool
choose_account(const struct job_call *call, GError **error)
{
    if (call->type == &setup_job) {
        const struct setup_job_request *request = call->request;

        return account_become_oneadmin(!request->check && !request->dry_run, error);
    }
    if (call->type == &fabric_add_job) {
        struct fabric_add_request *request = call->request;

        /* The change of account leaves the working directory. */
        make_absolute(&request->password_file);
        make_absolute(&request->ca_file);
        make_absolute(&request->certificate_file);
        make_absolute(&request->key_file);
        return account_become_oneadmin(false, error);
    }
    if (call->type == &pod_check_job && ((struct pod_check_request *)call->request)->record_keys) {
        make_absolute(&((struct pod_check_request *)call->request)->plan);
        return account_become_oneadmin(false, error);
    }
    if (call->type == &fabric_list_job || call->type == &fabric_show_job ||
        call->type == &fabric_remove_job || call->type == &links_job) {
        return account_become_oneadmin(false, error);
    }
    return true;
}

/* Anyone may plan a pod, also a user who cannot read the settings. */
static struct settings *
load_settings(const struct job_call *call, GError **error)
{
    if (call->type != &pod_plan_job) {
        return settings_load(error);
    }

    g_autoptr(GError) cause = NULL;
    struct settings *settings = settings_load(&cause);

    if (settings) {
        return settings;
    }
    fprintf(stderr, "onefabric: %s; planning with the default settings\n", cause->message);
    return settings_parse("", error);
}

static enum exit_status
run_call(struct job_call *call, GError **error)
{
    g_autofree char *actor = audit_actor();

    if (!choose_account(call, error)) {
        return STATUS_FAILED;
    }

    g_autoptr(settings_t) settings = load_settings(call, error);

    if (!settings) {
        return STATUS_FAILED;
    }

    g_autoptr(GError) no_oned = NULL;
    g_autoptr(one_t) one = one_open(settings->connect_timeout, &no_oned);
    struct job_context context = {.settings = settings,
                                  .planes = all_planes,
                                  .one = one,
                                  .no_oned = no_oned,
                                  .actor = actor,
                                  .caller = caller_for(call),
                                  .data = call};
    enum exit_status status = job_call_run(call, &context, error);

    print_in_format(call, settings, *error);
    return status;
}

/* Its many commands share their logins, which a leaf rations. */
static enum exit_status
run_selftest(struct job_call *call, GError **error)
{
    const struct selftest_request *request = call->request;

    if (request->clean || request->dry_run) {
        return run_call(call, error);
    }

    int guard = selftest_guard_start(error);

    if (guard < 0) {
        return STATUS_FAILED;
    }
    ssh_kept_reset(true);

    enum exit_status status = run_call(call, error);

    ssh_kept_reset(false);
    selftest_guard_dismiss(guard);
    return status;
}

enum exit_status
run_command(const struct job_type *type, const char *const *words)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(job_call_t) call = job_call_from_words(type, words, &error);

    if (!call) {
        return error_report(error);
    }
    if (call->help) {
        fputs(call->help, stdout);
        return STATUS_OK;
    }

    enum exit_status status =
        type == &selftest_job ? run_selftest(call, &error) : run_call(call, &error);

    return error ? error_report(error) : status;
}
