#include "jobs/setup.h"

#include <stdio.h>

#include "print.h"
#include "util/text.h"

static void
print_item(const json_t *item)
{
    g_autofree char *machine = text_one_line(json_text_at(item, "machine"));
    g_autofree char *lines =
        text_printable(json_text_at(item, "lines") ? json_text_at(item, "lines") : "");
    g_auto(GStrv) split = g_strsplit(lines, "\n", -1);

    printf("%-8s%s %s: %s\n", json_text_at(item, "result"), machine, json_text_at(item, "item"),
           json_text_at(item, "detail"));
    for (char **line = split; *line && **line; line++) {
        printf("          %s\n", *line);
    }
}

/* What needs the operator comes last, where it is seen. */
static void
print_items(const json_t *items)
{
    size_t index = 0;
    json_t *item = NULL;

    for (int outcome = SETUP_OUTCOME_CHANGED; outcome < SETUP_OUTCOMES; outcome++) {
        json_array_foreach (items, index, item) {
            if (g_str_equal(json_text_at(item, "result"), setup_outcome_names[outcome])) {
                print_item(item);
            }
        }
    }
}

void
print_setup(const struct job_call *call, const struct settings *settings,
            const GError *error G_GNUC_UNUSED)
{
    const struct setup_job_request *request = call->request;
    const struct setup_result *result = call->result;
    const int *counts = result->counts;

    print_items(result->items);
    printf("%d in order, %d %s, %d failed, %d unknown, %d left for you to do.\n",
           counts[SETUP_OUTCOME_OK], counts[SETUP_OUTCOME_CHANGED] + counts[SETUP_OUTCOME_PLANNED],
           request->dry_run ? "to change" : "changed", counts[SETUP_OUTCOME_FAILED],
           counts[SETUP_OUTCOME_UNKNOWN], counts[SETUP_OUTCOME_TODO]);
    if (request->undo) {
        printf(
            "\nTenants, wiring, the audit log, %s and the account %s on the leaves are kept.\n%s",
            settings->leaf_key, settings_text(settings, "leaf_user"),
            json_array_size(result->report.rows) ? "These stay on the devices, with their VRFs:\n"
                                                 : "");
        print_report_table(&result->report);
    }
}
