#include <stdio.h>

#include "jobs/survey.h"
#include "print.h"
#include "util/text.h"

#define MOST_NAMED 5

/* Ends the line of the summary. */
static void
print_gaps(const json_t *not_covered)
{
    size_t count = json_array_size(not_covered);
    g_autoptr(GString) names = g_string_new(NULL);

    for (size_t i = 0; i < MIN(count, MOST_NAMED); i++) {
        text_append_item(names, ", ", json_string_value(json_array_get(not_covered, i)));
    }
    if (count > MOST_NAMED) {
        g_string_append_printf(names, " and %zu more", count - MOST_NAMED);
    }
    if (count) {
        printf(" Not looked at, or not in full: %s.", names->str);
    }
    putchar('\n');
}

static void
print_findings(const struct survey_result *result)
{
    print_report_table(&result->report);
    if (json_array_size(result->report.rows)) {
        putchar('\n');
    }
}

static const char *
verdict_of(const struct survey_result *result)
{
    if (result->counts.leaks) {
        return "NOT ISOLATED";
    }
    return result->status == STATUS_OK ? "Isolated" : "Not proved";
}

void
print_verify(const struct job_call *call, const struct settings *settings G_GNUC_UNUSED,
             const GError *error G_GNUC_UNUSED)
{
    const struct survey_result *result = call->result;
    const struct finding_counts *counts = &result->counts;

    print_findings(result);
    printf("%s: %d leak(s), %d other fault(s), %d unknown.%s", verdict_of(result), counts->leaks,
           counts->faults, counts->unknown,
           counts->planned ? " 'onefabric sync' makes the changes that are ours to make." : "");
    print_gaps(result->not_covered);
}

void
print_sync(const struct job_call *call, const struct settings *settings G_GNUC_UNUSED,
           const GError *error G_GNUC_UNUSED)
{
    const struct survey_result *result = call->result;
    const struct finding_counts *counts = &result->counts;

    print_findings(result);
    printf("%d change(s) made, %d only planned, %d fault(s) left, %d unknown.", counts->done,
           counts->planned, counts->leaks + counts->faults, counts->unknown);
    print_gaps(result->not_covered);
}
