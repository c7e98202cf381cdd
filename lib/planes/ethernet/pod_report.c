#include "planes/ethernet/pod_report.h"

#include "planes/ethernet/pod_ranges.h"
#include "util/each.h"
#include "util/text.h"

static void
free_finding(void *data)
{
    struct pod_finding *finding = data;

    json_decref(finding->ports);
    json_decref(finding->commands);
    json_decref(finding->deeds);
    g_free(finding->detail);
    g_free(finding);
}

struct pod_report *
pod_report_new(void)
{
    struct pod_report *report = g_new0(struct pod_report, 1);

    report->findings = g_ptr_array_new_with_free_func(free_finding);
    report->by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    report->covered = json_object();
    report->not_covered = json_object();
    return report;
}

void
pod_report_free(struct pod_report *report)
{
    if (report) {
        json_decref(report->covered);
        json_decref(report->not_covered);
        g_hash_table_unref(report->by_key);
        g_ptr_array_unref(report->findings);
        g_free(report);
    }
}

/* Much of the text is a switch's, and some of that a tenant's. */
G_GNUC_PRINTF(1, 0)
static char *
format_line(const char *format, va_list arguments)
{
    g_autofree char *text = g_strdup_vprintf(format, arguments);

    return text_one_line(text);
}

struct pod_finding *
pod_report_add(struct pod_report *report, const struct checked_switch *device, const char *check,
               const char *port, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *detail = format_line(format, arguments);
    va_end(arguments);

    g_autofree char *key = g_strjoin(" ", device->address, check, detail, NULL);
    struct pod_finding *finding = g_hash_table_lookup(report->by_key, key);

    if (!finding) {
        finding = g_new0(struct pod_finding, 1);
        *finding = (struct pod_finding){.result = "fault",
                                        .check = check,
                                        .device = device,
                                        .detail = g_steal_pointer(&detail),
                                        .ports = json_object(),
                                        .commands = json_object(),
                                        .deeds = json_object()};
        g_ptr_array_add(report->findings, finding);
        g_hash_table_insert(report->by_key, g_steal_pointer(&key), finding);
    }
    if (port) {
        json_object_set_new(finding->ports, port, json_true());
    }
    return finding;
}

static json_t *
member_object(json_t *object, const char *key)
{
    if (!json_object_get(object, key)) {
        json_object_set_new(object, key, json_object());
    }
    return json_object_get(object, key);
}

void
pod_finding_command(struct pod_finding *finding, const char *port, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *line = format_line(format, arguments);
    va_end(arguments);

    g_autoptr(GString) command = g_string_new(line);

    /* NVUE takes a list of ports, but not one of addresses. */
    if (port && !g_str_has_prefix(port, "swp")) {
        g_string_replace(command, EACH_PORT, port, 1);
        port = NULL;
    }

    json_t *ports = member_object(finding->commands, command->str);

    if (port) {
        json_object_set_new(ports, port, json_true());
    }
}

void
pod_finding_deed(struct pod_finding *finding, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *line = format_line(format, arguments);
    va_end(arguments);

    json_object_set_new(finding->deeds, line, json_true());
}

static void
count(json_t *counts, const char *key)
{
    json_object_set_new(counts, key,
                        json_integer(json_integer_value(json_object_get(counts, key)) + 1));
}

void
pod_report_cover(struct pod_report *report, const char *what)
{
    count(report->covered, what);
}

void
pod_report_skip(struct pod_report *report, const char *what, const char *reason)
{
    count(member_object(report->not_covered, what), reason);
}

static json_t *
text_or_null(const char *text)
{
    return json_text(*text ? text : NULL);
}

char *
pod_finding_commands(const struct pod_finding *finding)
{
    GString *commands = g_string_new(NULL);
    const char *line = NULL;
    json_t *value = NULL;

    json_object_foreach (finding->commands, line, value) {
        g_autoptr(GString) command = g_string_new(line);
        g_autofree char *list = port_ranges_to_type(value);

        g_string_replace(command, EACH_PORT, list, 1);
        text_append_item(commands, "\n", command->str);
    }
    return g_string_free(commands, FALSE);
}

static json_t *
finding_to_json(const struct pod_finding *finding)
{
    g_autofree char *ports = port_ranges_to_read(finding->ports);
    g_autofree char *commands = pod_finding_commands(finding);
    g_autoptr(GString) deeds = g_string_new(NULL);
    const char *line = NULL;
    json_t *value = NULL;

    json_object_foreach (finding->deeds, line, value) {
        text_append_item(deeds, "\n", line);
    }
    return json_pack("{s:s, s:s, s:s, s:s, s:o, s:s, s:o, s:o, s:b}", "result", finding->result,
                     "check", finding->check, "switch", checked_name(finding->device), "address",
                     finding->device->address, "ports", text_or_null(ports), "detail",
                     finding->detail, "commands", text_or_null(commands), "deed",
                     text_or_null(deeds->str), "disturbs", finding->disturbs);
}

json_t *
pod_report_to_json(const struct pod_report *report)
{
    json_t *findings = json_array();
    json_t *covered = json_array();
    json_t *not_covered = json_array();
    const char *what = NULL;
    const char *reason = NULL;
    json_t *reasons = NULL;
    json_t *number = NULL;

    FOR_EACH (struct pod_finding, finding, report->findings) {
        json_array_append_new(findings, finding_to_json(finding));
    }
    json_object_foreach (report->covered, what, number) {
        json_array_append_new(covered, json_pack("{s:s, s:O}", "what", what, "count", number));
    }
    json_object_foreach (report->not_covered, what, reasons) {
        json_object_foreach (reasons, reason, number) {
            json_array_append_new(not_covered, json_pack("{s:s, s:O, s:s}", "what", what, "count",
                                                         number, "reason", reason));
        }
    }
    return json_pack("{s:o, s:o, s:o}", "findings", findings, "covered", covered, "not_covered",
                     not_covered);
}
