/* The scheduler's 'place' driver, run as: place STOCK_DRIVER
 *
 * Unless it exits 0, scheduler/onefabric/place runs the stock driver.  After a crash it first has
 * 'place --recover' take out of the input what the stock driver must not place.  If the stock
 * driver fails too, it has 'place --mend' make the input well-formed, and tries again. */
#include <stdio.h>

#include "one/mending.h"
#include "placement/schedule.h"
#include "util/file.h"
#include "util/process.h"
#include "util/program.h"

#define INPUT_MAX_BYTES (1 << 30)

static int
stand_aside(const GError *error)
{
    if (error) {
        fprintf(stderr, "WARN: onefabric: the stock scheduler takes this round: %s\n",
                error->message);
    }
    return STATUS_UNKNOWN;
}

static char *
run_stock(const void *path, const char *input, deadline_t deadline, GString *log, GError **error)
{
    g_autoptr(stream_t) stock = process_start((const char *[]){path, NULL}, error);

    if (!stock || !stream_finish(stock, input, deadline, error)) {
        return NULL;
    }
    if (stock->status) {
        error_set(error, ERROR_FAILED, "%s failed: %.300s", (const char *)path, stock->err->str);
        return NULL;
    }
    g_string_append_printf(log, "%s\n", stock->err->str);
    return g_strdup(stock->out->str);
}

/* Returns NULL without an error if this round is none of our business. */
static char *
run(const char *argument, GString *log, GError **error)
{
    g_autofree char *input = file_read_argument("-", INPUT_MAX_BYTES, error);
    bool mends = g_str_equal(argument, "--mend");
    g_autoptr(scheduling_t) scheduling = NULL;

    if (!input) {
        return NULL;
    }
    if (!mends) {
        scheduling = scheduling_decode(input, error);
        if (!scheduling || (!scheduling->candidates->len && !scheduling->narrowed_host_ids->len)) {
            return NULL;
        }
    }

    g_autoptr(settings_t) settings = settings_load(error);

    if (!settings || (!mends && !settings->placement)) {
        return NULL;
    }

    g_autoptr(one_t) one = one_open(settings->connect_timeout, error);

    if (!one) {
        return NULL;
    }

    g_autofree char *actor = g_strdup_printf("scheduler@%s", g_get_host_name());
    const struct placer placer = {settings, one, actor};

    if (mends) {
        return mend_scheduling(one, input, log, error);
    }
    if (g_str_equal(argument, "--recover")) {
        return schedule_recover(&placer, scheduling, log);
    }
    return schedule_round(&placer, scheduling, &(struct stock_driver){run_stock, argument}, log,
                          error);
}

int
main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;

    program_start();
    if (argc != 2) {
        fputs("usage: place STOCK_DRIVER | --recover | --mend\n", stderr);
        return STATUS_USAGE;
    }

    g_autoptr(GString) log = g_string_new(NULL);
    g_autofree char *output = run(argv[1], log, &error);

    if (!output && g_str_equal(argv[1], "--mend")) {
        return error_report(error);
    }
    if (!output) {
        return stand_aside(error);
    }
    fputs(log->str, stderr);
    fputs(output, stdout);
    return program_end(STATUS_OK);
}
