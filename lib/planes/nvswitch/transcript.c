#include "planes/nvswitch/transcript.h"

#include <stdio.h>

#include "util/text.h"

static bool
is_set(const json_t *object, const char *name)
{
    return json_is_true(json_at(object, name));
}

char *
transcript_options(const char *action, const json_t *arguments)
{
    if (g_str_equal(action, "set-by-hand")) {
        return g_strdup_printf("--%s %d", is_set(arguments, "active") ? "activate" : "deactivate",
                               json_int_at(arguments, "id", -1));
    }
    if (g_str_equal(action, "exec")) {
        g_autofree char *command = text_one_line(json_text_at(arguments, "command"));
        g_autofree char *quoted = g_shell_quote(command);

        return g_strconcat("--exec ", quoted, NULL);
    }
    return g_strdup(g_str_equal(action, "audit") ? "--audit"
                    : is_set(arguments, "csv")   ? "--list --csv"
                                                 : "--list");
}

static char *
guest_command(const char *action, const json_t *arguments)
{
    if (g_str_equal(action, "set-by-hand")) {
        return g_strdup_printf("nv-partitioner -o %d -p '%d'", is_set(arguments, "active") ? 1 : 2,
                               json_int_at(arguments, "id", -1));
    }
    if (g_str_equal(action, "exec")) {
        return text_one_line(json_text_at(arguments, "command"));
    }
    return g_strdup(g_str_equal(action, "audit") ? "nvswitch-audit"
                    : is_set(arguments, "csv")   ? "nv-partitioner -o 0 -f csv"
                                                 : "nv-partitioner -o 0");
}

static void
print_stream(const char *text, FILE *stream)
{
    g_autofree char *printable = text_printable(text ? text : "");

    fprintf(stream, "%s%s", printable,
            *printable && !g_str_has_suffix(printable, "\n") ? "\n" : "");
    fflush(stream);
}

static void
print_remarks(const json_t *result, const char *prefix)
{
    const char *verdict = json_text_at(result, "verdict");

    print_stream(json_text_at(result, "error_output"), stderr);
    if (verdict) {
        g_autofree char *line =
            g_strdup_printf("%s%s: %s", prefix, verdict, json_text_at(result, "detail"));

        print_stream(line, stderr);
    }
    if (is_set(result, "cut")) {
        fprintf(
            stderr,
            "%sthe output was cut at 512 KiB; write it to a file in the Service VM and read that in parts\n",
            prefix);
    }
    if (is_set(result, "timed_out")) {
        fprintf(stderr, "%sthe command was killed when its time ran out; raise --timeout\n",
                prefix);
    } else if (json_int_at(result, "status", 0)) {
        fprintf(stderr, "%sthe command ended with status %d\n", prefix,
                json_int_at(result, "status", 0));
    }
}

int
transcript_status(const char *action, const json_t *result)
{
    const char *verdict = json_text_at(result, "verdict");

    if (g_str_equal(action, "audit")) {
        return g_strcmp0(verdict, "ok") == 0        ? STATUS_OK
               : g_strcmp0(verdict, "unknown") == 0 ? STATUS_UNKNOWN
                                                    : STATUS_FAILED;
    }
    return is_set(result, "timed_out") || json_int_at(result, "status", 0) < 0
               ? STATUS_FAILED
               : json_int_at(result, "status", 0);
}

int
transcript_print(const char *action, const json_t *arguments, const json_t *result,
                 const char *prefix)
{
    g_autofree char *command = guest_command(action, arguments);
    const char *output = json_text_at(result, "output");

    if (!output) {
        printf("Partition %d is already %s.\n", json_int_at(arguments, "id", -1),
               is_set(arguments, "active") ? "active" : "inactive");
        return STATUS_OK;
    }
    printf("Executing inside FabricManager VM: %s\n%s", command,
           g_str_equal(action, "audit") && *output != '\n' ? "\n" : "");
    print_stream(output, stdout);
    print_remarks(result, prefix);
    return transcript_status(action, result);
}
