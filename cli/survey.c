#include <stdio.h>

#include "jobs/survey.h"
#include "print.h"
#include "util/text.h"

#define MOST_NAMED 5
#define MOST_NOTES 10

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

static void
print_paths(const char *title, const json_t *paths)
{
    for (size_t i = 0; i < json_array_size(paths); i++) {
        const json_t *path = json_array_get(paths, i);
        const char *doubt = json_text_at(path, "doubt");

        printf("%s  %s\n", i ? "" : title, json_text_at(path, "path"));
        if (doubt) {
            printf("    %s\n", doubt);
        }
    }
}

static void
print_notes(const char *title, const json_t *notes)
{
    size_t count = json_array_size(notes);

    for (size_t i = 0; i < MIN(count, MOST_NOTES); i++) {
        const json_t *note = json_array_get(notes, i);
        const char *plane = json_text_at(note, "plane");

        printf("%s  %s%s%s\n", i ? "" : title, plane ? plane : "", plane ? ": " : "",
               json_text_at(note, "detail"));
    }
    if (count > MOST_NOTES) {
        printf("  and %zu more, which --json lists\n", count - MOST_NOTES);
    }
}

static void
print_proof(const json_t *proof)
{
    print_notes("Covered:\n", json_at(proof, "covered"));
    print_notes("Not seen:\n", json_at(proof, "unseen"));
    print_notes("Warnings:\n", json_at(proof, "warnings"));
    print_paths("Paths that may be open:\n", json_at(proof, "doubts"));
    print_paths("Paths that are open:\n", json_at(proof, "leaks"));
    putchar('\n');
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
    print_proof(json_at(result->report.json, "proof"));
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

void
print_reach(const struct job_call *call, const struct settings *settings G_GNUC_UNUSED,
            const GError *error G_GNUC_UNUSED)
{
    const json_t *json = ((const struct job_report *)call->result)->json;

    printf("%s\n", json_text_at(json, "answer"));
    print_paths("", json_at(json, "paths"));
    print_notes("", json_at(json, "reasons"));
    print_paths("Outside what onefabric isolates, and not judged:\n", json_at(json, "unjudged"));
    print_notes("Not seen:\n", json_at(json, "unseen"));
}
