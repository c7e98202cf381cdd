#include <stdio.h>

#include "print.h"
#include "util/text.h"

/* --json and --csv have all of them. */
#define SWITCHES_SHOWN 4
#define DEEDS_SHOWN 6

#define INDENT "        "

/* For each finding that reads the same on several switches, an array of those. */
static json_t *
group_alike(const json_t *findings)
{
    json_t *groups = json_object();
    size_t index = 0;
    json_t *finding = NULL;

    json_array_foreach (findings, index, finding) {
        g_autoptr(json_t) common = json_copy(finding);

        json_object_del(common, "switch");
        json_object_del(common, "address");

        g_autofree char *key = json_to_line(common);

        if (!json_object_get(groups, key)) {
            json_object_set_new(groups, key, json_array());
        }
        json_array_append(json_object_get(groups, key), finding);
    }
    return groups;
}

static void
print_lines(const char *text, guint limit)
{
    g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);
    guint count = g_strv_length(lines);

    for (guint i = 0; i < MIN(count, limit); i++) {
        printf(INDENT "  %s\n", lines[i]);
    }
    if (count > limit) {
        printf(INDENT "  (%u more such lines are in --json and --csv.)\n", count - limit);
    }
}

static void
print_group(const json_t *group)
{
    const json_t *finding = json_array_get(group, 0);
    const char *ports = json_text_at(finding, "ports");
    const char *commands = json_text_at(finding, "commands");
    const char *deed = json_text_at(finding, "deed");
    size_t count = json_array_size(group);
    g_autoptr(GString) names = g_string_new(NULL);

    for (size_t i = 0; i < MIN(count, SWITCHES_SHOWN); i++) {
        text_append_item(names, ", ", json_text_at(json_array_get(group, i), "switch"));
    }
    if (count > SWITCHES_SHOWN) {
        g_string_append_printf(names, " and %zu more", count - SWITCHES_SHOWN);
    }

    g_autofree char *place = text_printable(ports ? ports : "");

    printf("%-8s%s%s%s %s: %s\n", json_text_at(finding, "result"), names->str, ports ? " " : "",
           place, json_text_at(finding, "check"), json_text_at(finding, "detail"));
    if (json_is_true(json_at(finding, "disturbs"))) {
        printf(INDENT "To mend it, which disturbs traffic:\n");
    } else if (commands) {
        printf(INDENT "To mend it, which does not disturb traffic:\n");
    }
    print_lines(deed, DEEDS_SHOWN);
    if (commands) {
        g_autofree char *printable = text_printable(commands);

        print_lines(printable, G_MAXUINT);
    }
    if (commands && !g_str_has_prefix(commands, "nv action")) {
        print_lines("nv config apply", 1);
    }
}

/* Returns how many findings have that result. */
static size_t
print_findings(json_t *groups, const char *result)
{
    const char *key = NULL;
    json_t *group = NULL;
    size_t count = 0;

    json_object_foreach (groups, key, group) {
        if (g_str_equal(json_text_at(json_array_get(group, 0), "result"), result)) {
            print_group(group);
            count += json_array_size(group);
        }
    }
    return count;
}

static void
print_coverage(const char *title, const json_t *entries)
{
    size_t index = 0;
    json_t *entry = NULL;

    if (json_array_size(entries)) {
        printf("%s:\n", title);
    }
    json_array_foreach (entries, index, entry) {
        const char *reason = json_text_at(entry, "reason");

        printf("%7d %s%s%s\n", json_int_at(entry, "count", 0), json_text_at(entry, "what"),
               reason ? ": " : "", reason ? reason : "");
    }
}

void
print_pod_check(const struct job_call *call, const struct settings *settings G_GNUC_UNUSED,
                const GError *error G_GNUC_UNUSED)
{
    const struct job_report *report = call->result;
    g_autoptr(json_t) groups = group_alike(report->rows);
    size_t notes = print_findings(groups, "note");
    size_t unknown = print_findings(groups, "unknown");
    size_t faults = print_findings(groups, "fault");

    if (json_array_size(report->rows)) {
        putchar('\n');
    }
    print_coverage("Checked", json_at(report->json, "covered"));
    print_coverage("Not checked", json_at(report->json, "not_covered"));
    if (!json_is_true(json_at(report->json, "planned"))) {
        printf(
            "Without --plan, it is not checked where cables between switches end, and a spine is read only if --switch or onefabric.conf names it.\n");
    }
    printf("No packet was sent, and ACLs and other settings beyond %s are not checked.\n",
           json_is_true(json_at(report->json, "planned")) ? "the plan" : "what any pod needs");
    printf("Faults: %zu. Unknown: %zu. Notes: %zu.\n", faults, unknown, notes);
}
