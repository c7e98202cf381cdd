#include "doctor/findings.h"

#include <stdio.h>

#include "doctor/remedies.h"
#include "util/each.h"
#include "util/table.h"
#include "util/text.h"

static const char *const platform_names[] = {
    NULL,         "no NVSwitch",       "bare metal", "shared NVSwitch", "full passthrough",
    "NVL72 tray", "NVL72 tray for VMs"};
static const char *const result_names[] = {NULL, "not applicable", "pass", "unknown", "fail"};
static const char *const status_names[] = {
    [STATUS_OK] = "ok", [STATUS_FAILED] = "fault", [STATUS_UNKNOWN] = "unknown"};

/* It may be a tenant's or a stranger's. */
static json_t *
safe_text(const char *text)
{
    g_autofree char *line = text_one_line(text);

    return json_text(line);
}

json_t *
findings_lines_to_json(const GPtrArray *lines)
{
    json_t *array = json_array();

    FOR_EACH (char, line, lines) {
        json_array_append_new(array, json_text(line));
    }
    return array;
}

static json_t *
sign_to_json(const struct diagnosis *diagnosis, enum cause_id id, const char *repair)
{
    const struct cause *cause = &causes[id];
    const struct sign *sign = &diagnosis->signs[id];
    g_autoptr(GPtrArray) steps = remedy_steps(diagnosis, id);
    const struct remedy_doubt *doubt = remedy_doubt(diagnosis, id);
    const char *command = doubt ? doubt->command : cause->command;
    json_t *lines = json_array();
    json_t *remedy = json_array();

    for (int i = 0; i < SIGN_LINES && *sign->lines[i]; i++) {
        json_array_append_new(lines, safe_text(sign->lines[i]));
    }
    FOR_EACH (struct remedy_step, step, steps) {
        g_autofree char *text = remedy_step_text(step);

        json_array_append_new(remedy, json_text(text));
    }
    return json_pack("{s:s, s:s, s:s, s:s, s:o, s:o, s:o, s:s, s:s, s:s, s:I}", "name", cause->name,
                     "severity", severity_names[cause->severity], "check", check_names[sign->check],
                     "meaning", cause->meaning, "detail", safe_text(sign->detail), "lines", lines,
                     "remedy", remedy, "advice", doubt ? doubt->advice : cause->advice,
                     "advice_command", command, "next", steps->len ? repair : command, "count",
                     (json_int_t)sign->count);
}

json_t *
diagnosis_to_json(const struct diagnosis *diagnosis, const char *name, const char *repair)
{
    enum exit_status status = diagnosis_status(diagnosis);
    json_t *checks = json_array();
    json_t *findings = json_array();

    if (!repair && remedy_is_in_service_vm(diagnosis)) {
        repair = "onefabric repair --host HOST";
    } else if (!repair) {
        repair = "onefabric repair --local";
    }
    for (enum check check = 0; check < CHECK_COUNT; check++) {
        const struct verdict_of_check *verdict = &diagnosis->checks[check];

        if (verdict->result) {
            json_array_append_new(checks,
                                  json_pack("{s:s, s:s, s:s, s:o}", "check", check_names[check],
                                            "place", place_names[verdict->place], "result",
                                            result_names[verdict->result], "detail",
                                            safe_text(verdict->detail)));
        }
    }
    for (enum cause_id id = 0; id < CAUSE_COUNT; id++) {
        if (diagnosis->signs[id].count) {
            json_array_append_new(findings, sign_to_json(diagnosis, id, repair));
        }
    }
    return json_pack("{s:o, s:s?, s:s?, s:s, s:s?, s:o, s:o}", "name", json_text(name), "platform",
                     platform_names[diagnosis->platform], "model",
                     diagnosis->model ? diagnosis->model->name : NULL, "status",
                     status_names[status], "cause",
                     status == STATUS_FAILED ? causes[diagnosis_root(diagnosis)].name : NULL,
                     "checks", checks, "findings", findings);
}

static void
print_each(const char *format, const json_t *texts)
{
    for (size_t i = 0; i < json_array_size(texts); i++) {
        printf(format, json_string_value(json_array_get(texts, i)));
    }
}

static void
print_lines(const json_t *finding)
{
    print_each("    | %s\n", json_at(finding, "lines"));
    if (json_array_size(json_at(finding, "lines")) == SIGN_LINES &&
        json_int_at(finding, "count", 0) > SIGN_LINES) {
        puts("    | ...");
    }
}

static void
print_needs(const json_t *json)
{
    print_each("Needed first: %s.\n", json_at(json, "needs"));
}

static bool
installs_in_service_vm(const json_t *finding)
{
    return text_matches("in the Service VM: (apt-get|dnf) .*",
                        json_string_value(json_array_get(json_at(finding, "remedy"), 0)));
}

static void
print_root(const json_t *json, bool with_steps)
{
    const json_t *finding = json_array_get(json_at(json, "findings"), 0);
    bool has_remedy = json_array_size(json_at(finding, "remedy")) > 0;

    printf("\nCause: %s: %s. [%s]\n", json_text_at(finding, "meaning"),
           json_text_at(finding, "detail"), json_text_at(finding, "name"));
    print_lines(finding);
    if (!has_remedy) {
        printf("%s.\n", json_text_at(finding, "advice"));
    }
    print_needs(json);
    printf("Next: %s\n", json_text_at(finding, "next"));
    if (has_remedy && with_steps) {
        puts("Or by hand, as root, once no job uses the GPUs:");
        print_each("    %s\n", json_at(finding, "remedy"));
        if (installs_in_service_vm(finding)) {
            puts(
                "As shipped, the Service VM has no network to install from. Give it a NIC or a new image first.");
        }
        printf("If that does not help: %s.\n    %s\n", json_text_at(finding, "advice"),
               json_text_at(finding, "advice_command"));
    }
}

void
diagnosis_print(const json_t *json)
{
    const char *name = json_text_at(json, "name");
    const char *platform = json_text_at(json, "platform");
    const char *model = json_text_at(json, "model");
    const json_t *findings = json_at(json, "findings");
    size_t first_other = json_text_at(json, "cause") != NULL;

    if (name || platform) {
        printf("%s%s%s%s%s\n", name ? name : "", name && platform ? ": " : "",
               platform ? platform : "", model ? ", " : "", model ? model : "");
    }
    if (!json_array_size(json_at(json, "checks"))) {
        puts(
            "Unknown: this shows neither a fault nor a healthy fabric. docs/doctor.md lists the tools whose output is read.");
    } else {
        table_print(json_at(json, "checks"),
                    (const char *[]){"check", "place", "result", "detail", NULL});
    }
    if (first_other) {
        print_root(json, !name);
    } else if (json_array_size(json_at(json, "checks"))) {
        puts(g_str_equal(json_text_at(json, "status"), "ok")
                 ? "\nNo fault was found."
                 : "\nNo fault was found, but not all could be checked.");
        print_needs(json);
    }
    print_each("Note: %s.\n", json_at(json, "notes"));
    for (size_t i = first_other; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        bool is_warning = g_str_equal(json_text_at(finding, "severity"), "warning");

        printf("%s: %s: %s. [%s]\n", is_warning ? "Warning" : "Also",
               json_text_at(finding, "meaning"), json_text_at(finding, "detail"),
               json_text_at(finding, "name"));
        if (is_warning) {
            print_lines(finding);
            printf("    %s: %s\n", json_text_at(finding, "advice"),
                   json_text_at(finding, "advice_command"));
        }
    }
}
