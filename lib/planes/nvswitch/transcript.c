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
    if (g_str_equal(action, "audit")) {
        return g_strdup("--audit");
    }
    return g_strdup(is_set(arguments, "csv") ? "--list --csv" : "--list");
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
    if (g_str_equal(action, "audit")) {
        return g_strdup("nvswitch-audit");
    }
    return g_strdup(is_set(arguments, "csv") ? "nv-partitioner -o 0 -f csv"
                                             : "nv-partitioner -o 0");
}

static void
append_lines(GString *to, const char *text)
{
    g_autofree char *printable = text_printable(text ? text : "");

    g_string_append(to, printable);
    if (*printable && !g_str_has_suffix(printable, "\n")) {
        g_string_append_c(to, '\n');
    }
}

static void
append_remarks(GString *remarks, const json_t *result, const char *prefix)
{
    const char *verdict = json_text_at(result, "verdict");

    append_lines(remarks, json_text_at(result, "error_output"));
    if (verdict) {
        g_autofree char *line =
            g_strdup_printf("%s%s: %s", prefix, verdict, json_text_at(result, "detail"));

        append_lines(remarks, line);
    }
    if (is_set(result, "cut")) {
        g_string_append_printf(
            remarks,
            "%sthe output was cut at 512 KiB; write it to a file in the Service VM and read that in parts\n",
            prefix);
    }
    if (is_set(result, "timed_out")) {
        g_string_append_printf(
            remarks, "%sthe command was killed when its time ran out; raise --timeout\n", prefix);
    } else if (json_int_at(result, "status", 0)) {
        g_string_append_printf(remarks, "%sthe command ended with status %d\n", prefix,
                               json_int_at(result, "status", 0));
    }
}

int
transcript_status(const char *action, const json_t *result)
{
    const char *verdict = json_text_at(result, "verdict");
    int status = json_int_at(result, "status", 0);

    if (g_str_equal(action, "audit")) {
        if (g_strcmp0(verdict, "ok") == 0) {
            return STATUS_OK;
        }
        return g_strcmp0(verdict, "unknown") == 0 ? STATUS_UNKNOWN : STATUS_FAILED;
    }
    if (is_set(result, "timed_out") || status < 0) {
        return STATUS_FAILED;
    }
    return status;
}

void
transcript_write(const char *action, const json_t *arguments, const json_t *result,
                 const char *prefix, GString *out, GString *remarks)
{
    g_autofree char *command = guest_command(action, arguments);
    const char *output = json_text_at(result, "output");

    if (!output) {
        g_string_append_printf(out, "Partition %d is already %s.\n",
                               json_int_at(arguments, "id", -1),
                               is_set(arguments, "active") ? "active" : "inactive");
        return;
    }
    g_string_append_printf(out, "Executing inside FabricManager VM: %s\n", command);
    if (g_str_equal(action, "audit") && *output != '\n') {
        g_string_append_c(out, '\n');
    }
    append_lines(out, output);
    append_remarks(remarks, result, prefix);
}

int
transcript_print(const char *action, const json_t *arguments, const json_t *result,
                 const char *prefix)
{
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(GString) remarks = g_string_new(NULL);

    transcript_write(action, arguments, result, prefix, out, remarks);
    fputs(out->str, stdout);
    fflush(stdout);
    fputs(remarks->str, stderr);
    if (!json_text_at(result, "output")) {
        return STATUS_OK;
    }
    return transcript_status(action, result);
}
