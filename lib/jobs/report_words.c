#include "jobs/report_words.h"

#include "util/text.h"

#define MINUTE 60
#define HOUR 3600
#define DAY 86400

/* The texts last until the words are made. */
struct report_writer {
    const json_t *report;
    json_t *sections;
    json_t *section; /* The last. */
    GStringChunk *texts;
};

G_GNUC_PRINTF(2, 3)
static const char *
spell(struct report_writer *writer, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    return g_string_chunk_insert(writer->texts, text);
}

static const char *
spell_time(struct report_writer *writer, const json_t *object, const char *key, const char *absent)
{
    const char *time = json_text_at(object, key);

    return time ? spell(writer, "%.10s %.8s", time, strchr(time, 'T') + 1) : absent;
}

static const char *
spell_length(struct report_writer *writer, const json_t *object, const char *path)
{
    static const struct {
        int seconds;
        const char *name;
    } units[] = {{DAY, "d"}, {HOUR, "h"}, {MINUTE, "min"}, {1, "s"}};
    json_int_t left = json_integer_value(json_at(object, path));
    g_autoptr(GString) text = g_string_new(NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        if (left >= units[i].seconds) {
            text_append_item(text, " ",
                             spell(writer, "%d %s", (int)(left / units[i].seconds), units[i].name));
            left %= units[i].seconds;
        }
    }
    return spell(writer, "%s", text->len ? text->str : "0 s");
}

static const char *
spell_hours(struct report_writer *writer, const json_t *object, const char *key)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];

    return spell(writer, "%s",
                 g_ascii_formatd(text, sizeof text, "%.2f", json_real_value(json_at(object, key))));
}

static json_t *
list_texts(const char *const *texts)
{
    json_t *array = json_array();

    for (; texts && *texts; texts++) {
        json_array_append_new(array, json_text(*texts));
    }
    return array;
}

static void
begin_section(struct report_writer *writer, const char *title, const char *const *columns)
{
    writer->section = json_pack("{s:s, s:[], s:o, s:[]}", "title", title, "lines", "columns",
                                list_texts(columns), "rows");
    json_array_append_new(writer->sections, writer->section);
}

static void
add_line(struct report_writer *writer, const char *line)
{
    json_array_append_new(json_at(writer->section, "lines"), json_text(line));
}

/* One cell for each column of the section. */
static void
add_row(struct report_writer *writer, const char *const *cells)
{
    json_t *row = json_object();
    size_t index = 0;
    json_t *column = NULL;

    json_array_foreach (json_at(writer->section, "columns"), index, column) {
        json_object_set_new(row, json_string_value(column), json_text(cells[index]));
    }
    json_array_append_new(json_at(writer->section, "rows"), row);
}

static void
write_checks(struct report_writer *writer)
{
    static const char *const states[][3] = {
        {"isolated", "Isolated", "Between two checks that both found the tenant isolated"},
        {"leak", "Leak", "At most this long: next to a check or a repair that found a leak"},
        {"not_proved", "Not proved",
         "Next to a check that found another fault, or could not read all"},
        {"gap", "Gap", "Nothing was checked"},
        {"no_tenant", "No tenant", "The tenant did not exist"}};
    const json_t *report = writer->report;

    begin_section(writer, "Checks", (const char *[]){"State", "Time", "Checks", "Meaning", NULL});
    for (size_t i = 0; i < G_N_ELEMENTS(states); i++) {
        const char *length = spell(writer, "seconds/%s", states[i][0]);
        int count = json_int_at(json_at(report, "checks"), states[i][0], -1);

        if (json_int_at(report, length, 0) || !g_str_equal(states[i][0], "no_tenant")) {
            add_row(writer,
                    (const char *[]){states[i][1], spell_length(writer, report, length),
                                     count < 0 ? "-" : spell(writer, "%d", count), states[i][2]});
        }
    }
    if (json_int_at(report, "checks/longest_interval_seconds", 0)) {
        add_line(writer, spell(writer, "Outside the gaps, two checks were at most %s apart.",
                               spell_length(writer, report, "checks/longest_interval_seconds")));
    }
}

static void
write_incidents(struct report_writer *writer)
{
    const json_t *incidents = json_at(writer->report, "incidents");
    size_t index = 0;
    json_t *incident = NULL;

    begin_section(
        writer, "Incidents",
        (const char *[]){"Began after", "First seen", "Last seen", "Ended by", "End", NULL});
    add_line(
        writer,
        json_array_size(incidents)
            ? "In an incident, a device gave access that nobody had granted. It began at some time between the last good check and the moment when it was first seen. Whether any traffic crossed is not known."
            : "None is on record.");
    json_array_foreach (incidents, index, incident) {
        const char *end = json_text_at(incident, "ended_by") ? "Found gone" : "Not confirmed";

        add_row(writer,
                (const char *[]){spell_time(writer, incident, "began_after", "unknown"),
                                 spell_time(writer, incident, "began_by", "-"),
                                 spell_time(writer, incident, "ended_after", "-"),
                                 spell_time(writer, incident, "ended_by", "unknown"),
                                 json_is_true(json_at(incident, "repaired")) ? "Repaired" : end});
    }
}

static void
write_periods(struct report_writer *writer, const char *title, const char *state, bool with_cause)
{
    size_t index = 0;
    json_t *period = NULL;

    begin_section(writer, title,
                  (const char *[]){"From", "To", "Length", with_cause ? "Cause" : NULL, NULL});
    json_array_foreach (json_at(writer->report, "periods"), index, period) {
        if (g_str_equal(json_text_at(period, "state"), state)) {
            add_row(writer, (const char *[]){spell_time(writer, period, "from", "-"),
                                             spell_time(writer, period, "to", "-"),
                                             spell_length(writer, period, "seconds"),
                                             json_text_at(period, "cause")});
        }
    }
    if (!json_array_size(json_at(writer->section, "rows"))) {
        add_line(writer, "None.");
    }
}

static void
write_holdings(struct report_writer *writer)
{
    const json_t *report = writer->report;
    size_t index = 0;
    json_t *item = NULL;

    begin_section(writer, "What the tenant held",
                  (const char *[]){"Holder", "Host", "GPUs", "Ports", "From", "To", "GPU-hours",
                                   "Port-hours", NULL});
    add_line(writer, spell(writer, "In all, %s GPU-hours and %s port-hours.",
                           spell_hours(writer, report, "gpu_hours"),
                           spell_hours(writer, report, "port_hours")));
    json_array_foreach (json_at(report, "held"), index, item) {
        int vm = json_int_at(item, "vm", -1);

        add_row(writer,
                (const char *[]){
                    vm < 0 ? "Server" : spell(writer, "VM %d", vm), json_text_at(item, "host"),
                    spell(writer, "%zu", json_array_size(json_at(item, "gpus"))),
                    spell(writer, "%zu", json_array_size(json_at(item, "ports"))),
                    spell_time(writer, item, "from", "-"), spell_time(writer, item, "to", "-"),
                    spell_hours(writer, item, "gpu_hours"),
                    spell_hours(writer, item, "port_hours")});
        if (json_text_at(item, "owner_changed")) {
            add_line(
                writer,
                spell(
                    writer,
                    "VM %d had another owner by %s. A running VM stays in the tenant that it started in.",
                    vm, spell_time(writer, item, "owner_changed", "-")));
        }
    }
    json_array_foreach (json_at(report, "doubts"), index, item) {
        add_line(writer, spell(writer, "This may be incomplete: %s.", json_string_value(item)));
    }
}

static void
write_basis(struct report_writer *writer)
{
    const json_t *report = writer->report;
    const json_t *coverage = json_at(report, "coverage");
    int frontends = json_int_at(report, "frontends", 0);
    size_t index = 0;
    json_t *item = NULL;

    begin_section(writer, "What this rests on", (const char *[]){"Plane", "Covered", NULL});
    add_line(writer,
             spell(writer, "Made at %s from the records of the front-end %s. %s",
                   spell_time(writer, report, "made", "-"), json_text_at(report, "frontend"),
                   json_is_true(json_at(report, "records_check"))
                       ? "Their hash chains check."
                       : "THE RECORDS DO NOT CHECK: some were changed, removed or lost."));
    if (frontends != 1) {
        add_line(
            writer,
            "This front-end has records only of its own time as the leader. The time in which another led is a gap here, and that front-end's report has it.");
    }
    if (json_int_at(report, "clock_jumps", 0)) {
        add_line(writer, spell(writer, "The clock jumped %d time(s), so some times may be wrong.",
                               json_int_at(report, "clock_jumps", 0)));
    }
    add_line(
        writer,
        "A check reads the devices at one moment. A leak that came and went between two checks, and that no verify or sync on this front-end came upon, is not seen.");
    add_line(
        writer,
        "No check reads the switches, routers and firewalls beyond those that the hosts are cabled to, or mirror sessions. Nor does it judge a network that the operator lets several tenants' virtual NICs share, such as a public vNet or a common bridge: tenants may reach each other there.");
    if (json_is_object(coverage)) {
        add_line(
            writer,
            spell(
                writer,
                "From %s on, the checks covered the following, in the whole cloud. They could not see %d other part(s).",
                spell_time(writer, coverage, "time", "-"), json_int_at(coverage, "unseen", 0)));
    }
    json_array_foreach (json_at(coverage, "covered"), index, item) {
        add_row(writer,
                (const char *[]){json_text_at(item, "plane"), json_text_at(item, "detail")});
    }
}

static const char *
spell_result(struct report_writer *writer)
{
    const json_t *report = writer->report;
    const char *result = json_text_at(report, "result");

    if (g_str_equal(result, "isolated") && !json_int_at(report, "checks/isolated", 0)) {
        return "Isolated at the checks just before and after this period, with no incident.";
    }
    if (g_str_equal(result, "isolated")) {
        return "Isolated at every check, with no gap and no incident.";
    }

    g_autoptr(GString) text = g_string_new(
        g_str_equal(result, "leak") ? "Not always isolated" : "Not proved for the whole period");

    g_string_append_printf(text, ": %zu incident(s), %zu gap(s)",
                           json_array_size(json_at(report, "incidents")),
                           json_array_size(json_at(report, "gaps")));
    if (json_int_at(report, "seconds/gap", 0)) {
        g_string_append_printf(text, " of %s in all", spell_length(writer, report, "seconds/gap"));
    }
    if (json_int_at(report, "seconds/not_proved", 0)) {
        g_string_append_printf(text, ", %s not proved",
                               spell_length(writer, report, "seconds/not_proved"));
    }
    if (json_int_at(report, "clock_jumps", 0)) {
        g_string_append(text, ". The clock jumped");
    }
    if (!json_is_true(json_at(report, "records_check"))) {
        g_string_append(text, ". The records do not check");
    }
    return spell(writer, "%s.", text->str);
}

json_t *
report_words(const json_t *report)
{
    g_autoptr(GStringChunk) texts = g_string_chunk_new(4096);
    struct report_writer writer = {report, json_array(), NULL, texts};

    write_checks(&writer);
    write_incidents(&writer);
    write_periods(&writer, "Gaps", "gap", true);
    write_periods(&writer, "Not proved", "not proved", false);
    write_holdings(&writer);
    write_basis(&writer);
    return json_pack("{s:s, s:s, s:s, s:o}", "title",
                     spell(&writer, "Isolation report for %s%s", json_text_at(report, "tenant"),
                           json_is_true(json_at(report, "deleted")) ? " (since deleted)" : ""),
                     "period",
                     spell(&writer, "From %s to %s. All times are in UTC.",
                           spell_time(&writer, report, "since", "-"),
                           spell_time(&writer, report, "until", "-")),
                     "result", spell_result(&writer), "sections", writer.sections);
}
