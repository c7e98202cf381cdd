#include "jobs/report_html.h"

#include "jobs/report_words.h"

static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
    "<style>\n"
    "@page { margin: 12mm }\n"
    "@media screen { body { max-width: 190mm; margin: 2em auto; padding: 0 1em } }\n"
    "body { font: 9pt/1.25 system-ui, sans-serif; color: #1b1f24; background: #fff; print-color-adjust: exact }\n"
    "h1 { font-size: 17pt; margin: 0 }\n"
    "h2 { font-size: 11pt; margin: 1em 0 .3em; break-after: avoid }\n"
    "p { margin: .25em 0 }\n"
    "table { border-collapse: collapse; width: 100%; margin: .3em 0; font-variant-numeric: tabular-nums }\n"
    "th, td { text-align: left; vertical-align: top; padding: .15em .8em .15em 0; border-bottom: 1px solid #d5d9de }\n"
    "th { color: #555d66; font-weight: 600 }\n"
    "tr { break-inside: avoid }\n"
    ".isolated { --tone: #2e7d4f } .leak { --tone: #c62828 } .not-proved { --tone: #e0a010 }\n"
    ".gap { --tone: #7d8590 } .no-tenant { --tone: #e8eaed }\n"
    ".result { font-size: 11pt; font-weight: 600; margin: .8em 0; padding: .5em .8em; background: #f4f5f7; border-left: 5px solid var(--tone) }\n"
    ".bar { display: flex; height: 1.6em; overflow: hidden }\n"
    ".bar i { flex-basis: 0; background: var(--tone) }\n"
    ".bar .leak, .bar .gap, .bar .not-proved { min-width: 2px }\n"
    ".key { color: #555d66 }\n"
    ".key span { margin-right: 1.2em; padding-left: .4em; border-left: 1em solid var(--tone) }\n"
    "</style>\n";

/* Escapes each argument. */
G_GNUC_PRINTF(2, 3)
static void
add(GString *page, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_markup_vprintf_escaped(format, arguments);
    va_end(arguments);

    g_string_append(page, text);
}

static char *
class_of(const char *state)
{
    return g_strdelimit(g_strdup(state), " ", '-');
}

static void
add_bar(GString *page, const json_t *periods)
{
    size_t index = 0;
    json_t *period = NULL;

    g_string_append(page, "<div class=\"bar\" role=\"img\" aria-label=\"The period, by state\">");
    json_array_foreach (periods, index, period) {
        g_autofree char *class = class_of(json_text_at(period, "state"));

        add(page, "<i class=\"%s\" style=\"flex-grow: %d\"></i>", class,
            json_int_at(period, "seconds", 0));
    }
    g_string_append(
        page,
        "</div>\n<p class=\"key\"><span class=\"isolated\">Isolated</span><span class=\"leak\">Leak</span><span class=\"not-proved\">Not proved</span><span class=\"gap\">Gap</span><span class=\"no-tenant\">No tenant</span></p>\n");
}

static void
add_table(GString *page, const json_t *columns, const json_t *rows)
{
    size_t index = 0;
    json_t *column = NULL;

    g_string_append(page, "<table>\n<thead><tr>");
    json_array_foreach (columns, index, column) {
        add(page, "<th>%s</th>", json_string_value(column));
    }
    g_string_append(page, "</tr></thead>\n");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        g_string_append(page, "<tr>");
        json_array_foreach (columns, index, column) {
            const char *cell = json_text_at(json_array_get(rows, i), json_string_value(column));

            add(page, "<td>%s</td>", cell ? cell : "-");
        }
        g_string_append(page, "</tr>\n");
    }
    g_string_append(page, "</table>\n");
}

char *
report_html(const json_t *report)
{
    g_autoptr(json_t) words = report_words(report);
    g_autofree char *class = class_of(json_text_at(report, "result"));
    GString *page = g_string_new(head);
    size_t index = 0;
    json_t *section = NULL;

    add(page, "<title>%s</title>\n<h1>%s</h1>\n<p>%s</p>\n<p class=\"result %s\">%s</p>\n",
        json_text_at(words, "title"), json_text_at(words, "title"), json_text_at(words, "period"),
        class, json_text_at(words, "result"));
    add_bar(page, json_at(report, "periods"));
    json_array_foreach (json_at(words, "sections"), index, section) {
        const json_t *lines = json_at(section, "lines");

        add(page, "<h2>%s</h2>\n", json_text_at(section, "title"));
        for (size_t i = 0; i < json_array_size(lines); i++) {
            add(page, "<p>%s</p>\n", json_string_value(json_array_get(lines, i)));
        }
        if (json_array_size(json_at(section, "rows"))) {
            add_table(page, json_at(section, "columns"), json_at(section, "rows"));
        }
    }
    g_string_append(page, "</html>\n");
    return g_string_free(page, FALSE);
}
