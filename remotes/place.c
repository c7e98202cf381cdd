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

static int
mend(void)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GString) log = g_string_new(NULL);
    g_autofree char *input = file_read_argument("-", INPUT_MAX_BYTES, &error);
    g_autoptr(settings_t) settings = input ? settings_load(&error) : NULL;
    g_autoptr(one_t) one = settings ? one_open(settings->connect_timeout, &error) : NULL;
    g_autofree char *mended = one ? mend_scheduling(one, input, log, &error) : NULL;

    if (!mended) {
        return error_report(error);
    }
    fputs(log->str, stderr);
    fputs(mended, stdout);
    return program_end(STATUS_OK);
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
    if (g_str_equal(argv[1], "--mend")) {
        return mend();
    }

    g_autofree char *input = file_read_argument("-", INPUT_MAX_BYTES, &error);
    g_autoptr(scheduling_t) scheduling = input ? scheduling_decode(input, &error) : NULL;
    g_autoptr(settings_t) settings =
        scheduling && scheduling->candidates->len ? settings_load(&error) : NULL;
    g_autoptr(one_t) one =
        settings && settings->placement ? one_open(settings->connect_timeout, &error) : NULL;
    g_autofree char *actor = g_strdup_printf("scheduler@%s", g_get_host_name());
    g_autoptr(GString) log = g_string_new(NULL);
    g_autofree char *plan = one ? schedule_round(&(struct placer){settings, one, actor}, scheduling,
                                                 argv[1], log, &error)
                                : NULL;

    if (!plan) {
        return stand_aside(error);
    }
    fputs(log->str, stderr);
    fputs(plan, stdout);
    return program_end(STATUS_OK);
}
