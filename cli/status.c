#include <stdio.h>

#include "print.h"
#include "util/table.h"
#include "util/text.h"

static void
print_section(const char *title, const json_t *rows, const char *const *columns)
{
    if (json_array_size(rows)) {
        printf("\n%s\n", title);
        table_print(rows, columns);
    }
}

void
print_status(const struct job_call *call, const struct settings *settings G_GNUC_UNUSED,
             const GError *error G_GNUC_UNUSED)
{
    const struct job_report *report = call->result;

    print_report_table(report);
    print_section("Refused VMs, which hold their devices; see 'onefabric why VM':",
                  json_at(report->json, "refused"),
                  (const char *[]){"vm", "host", "gpus", "cause", "retries", "detail", NULL});
    print_section("In maintenance:", json_at(report->json, "maintenance"),
                  (const char *[]){"place", "since", "actor", "reason", NULL});
    print_section("Devices that are not cleaned, and that no other tenant gets:",
                  json_at(report->json, "uncleaned"),
                  (const char *[]){"host", "device", "state", "detail", NULL});
    print_section("Repairs:", json_at(report->json, "repairs"),
                  (const char *[]){"host", "state", "reason", NULL});
    print_section(
        "Leaks that verify has found, and has not seen gone since:", json_at(report->json, "leaks"),
        (const char *[]){"tenant", "device", "found", "detail", NULL});
    if (json_at(report->json, "links")) {
        printf("\nLinks: %d dead and %d sick; see 'onefabric unfit list'.\n",
               json_int_at(report->json, "links/dead", 0),
               json_int_at(report->json, "links/sick", 0));
    }
    if (report->json) {
        puts("\nThis is no proof of isolation. 'onefabric verify' looks for leaks.");
    }
}

/* Prints nothing without 'text'.  'prefix' may be NULL. */
static void
print_line(const char *label, const char *prefix, const char *text)
{
    if (!text) {
        return;
    }

    g_autofree char *joined = prefix ? g_strdup_printf("%s: %s", prefix, text) : g_strdup(text);
    g_autofree char *line = text_one_line(joined);

    printf("%-9s%s\n", label, line);
}

void
print_why(const struct job_call *call, const struct settings *settings G_GNUC_UNUSED,
          const GError *error G_GNUC_UNUSED)
{
    const json_t *json = ((const struct job_report *)call->result)->json;
    const char *state = json_text_at(json, "state");
    const char *host = json_text_at(json, "host");
    const char *advice = json_text_at(json, "advice");
    const char *move = json_text_at(json, "move");
    g_autoptr(GString) heading = g_string_new(NULL);

    g_string_printf(heading, "%d", json_int_at(json, "vm", -1));
    if (!g_str_equal(state, "other")) {
        g_string_append_printf(heading, ", %s", state);
    }
    if (host) {
        g_string_append_printf(heading, ", on %s", host);
    }
    print_line("VM:", NULL, heading->str);
    print_line("Cause:", json_text_at(json, "kind"), json_text_at(json, "reason"));
    print_line("Detail:", NULL, json_text_at(json, "detail"));
    print_line("Move:", advice ? move : NULL, advice ? advice : move);
    print_line("Command:", NULL, json_text_at(json, "command"));
}
