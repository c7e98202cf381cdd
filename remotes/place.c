/* The scheduler's 'place' driver, run as: place STOCK_DRIVER
 *
 * Unless it exits 0, scheduler/onefabric/place runs the stock driver on the same input.  If that
 * fails too, it has 'place --mend' make the input well-formed, and tries again. */
#include <stdio.h>

#include "one/mending.h"
#include "placement/schedule.h"
#include "util/file.h"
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
mend(GString *log, GError **error)
{
    g_autofree char *input = file_read_argument("-", INPUT_MAX_BYTES, error);

    if (!input) {
        return NULL;
    }

    g_autoptr(settings_t) settings = settings_load(error);

    if (!settings) {
        return NULL;
    }

    g_autoptr(one_t) one = one_open(settings->connect_timeout, error);

    if (!one) {
        return NULL;
    }
    return mend_scheduling(one, input, log, error);
}

/* Returns NULL without an error if this round is none of our business. */
static char *
place(const char *stock_driver, GString *log, GError **error)
{
    g_autofree char *input = file_read_argument("-", INPUT_MAX_BYTES, error);

    if (!input) {
        return NULL;
    }

    g_autoptr(scheduling_t) scheduling = scheduling_decode(input, error);

    if (!scheduling || !scheduling->candidates->len) {
        return NULL;
    }

    g_autoptr(settings_t) settings = settings_load(error);

    if (!settings || !settings->placement) {
        return NULL;
    }

    g_autoptr(one_t) one = one_open(settings->connect_timeout, error);

    if (!one) {
        return NULL;
    }

    g_autofree char *actor = g_strdup_printf("scheduler@%s", g_get_host_name());

    return schedule_round(&(struct placer){settings, one, actor}, scheduling, stock_driver, log,
                          error);
}

int
main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;

    program_start();
    if (argc != 2) {
        fputs("usage: place STOCK_DRIVER | --mend\n", stderr);
        return STATUS_USAGE;
    }

    g_autoptr(GString) log = g_string_new(NULL);
    g_autofree char *output = NULL;

    if (g_str_equal(argv[1], "--mend")) {
        output = mend(log, &error);
        if (!output) {
            return error_report(error);
        }
    } else {
        output = place(argv[1], log, &error);
        if (!output) {
            return stand_aside(error);
        }
    }
    fputs(log->str, stderr);
    fputs(output, stdout);
    return program_end(STATUS_OK);
}
