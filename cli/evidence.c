#include <stdio.h>

#include "jobs/report.h"
#include "jobs/report_html.h"
#include "jobs/report_words.h"
#include "print.h"
#include "util/table.h"
#include "util/text.h"

static void
print_section(const json_t *section)
{
    const json_t *lines = json_at(section, "lines");
    const json_t *names = json_at(section, "columns");
    g_autofree const char **columns = g_new0(const char *, json_array_size(names) + 1);

    printf("\n%s\n", json_text_at(section, "title"));
    for (size_t i = 0; i < json_array_size(lines); i++) {
        g_autofree char *line = text_one_line(json_string_value(json_array_get(lines, i)));

        printf("  %s\n", line);
    }
    for (size_t i = 0; i < json_array_size(names); i++) {
        columns[i] = json_string_value(json_array_get(names, i));
    }
    table_print(json_at(section, "rows"), columns);
}

void
print_tenant_report(const struct job_call *call, const struct settings *settings G_GNUC_UNUSED,
                    const GError *error G_GNUC_UNUSED)
{
    const struct report_request *request = call->request;
    const struct job_report *result = call->result;

    if (request->html) {
        g_autofree char *page = report_html(result->json);

        fputs(page, stdout);
        return;
    }

    g_autoptr(json_t) words = report_words(result->json);

    printf("%s\n%s\n%s\n", json_text_at(words, "title"), json_text_at(words, "period"),
           json_text_at(words, "result"));
    for (size_t i = 0; i < json_array_size(json_at(words, "sections")); i++) {
        print_section(json_array_get(json_at(words, "sections"), i));
    }
}

void
print_usage(const struct job_call *call, const struct settings *settings G_GNUC_UNUSED,
            const GError *error G_GNUC_UNUSED)
{
    const struct job_report *result = call->result;

    print_report_table(result);
    printf("%s%.4f GPU-hours and %.4f port-hours from %s to %s.\n",
           json_array_size(result->rows) ? "\n" : "",
           json_real_value(json_at(result->json, "gpu_hours")),
           json_real_value(json_at(result->json, "port_hours")),
           json_text_at(result->json, "since"), json_text_at(result->json, "until"));
}

void
print_log(const struct job_call *call, const struct settings *settings G_GNUC_UNUSED,
          const GError *error G_GNUC_UNUSED)
{
    const struct job_report *result = call->result;

    print_report_table(result);
    if (json_text_at(result->json, "next")) {
        printf("\nFor the next page, add --cursor %s\n", json_text_at(result->json, "next"));
    }
}
