#include "metric_text.h"

#include "util/text.h"

void
metric_begin(GString *text, const char *name, const char *help)
{
    g_string_append_printf(text, "# HELP onefabric_%s %s\n# TYPE onefabric_%s %s\n", name, help,
                           name, g_str_has_suffix(name, "_total") ? "counter" : "gauge");
}

void
metric_append_labels(GString *list, const char *const *labels)
{
    for (const char *const *label = labels; label && *label; label += 2) {
        if (!label[1]) {
            continue;
        }

        g_autofree char *line = text_one_line(label[1]);
        g_autoptr(GString) quoted = g_string_new(line);

        g_string_replace(quoted, "\\", "\\\\", 0);
        g_string_replace(quoted, "\"", "\\\"", 0);
        g_string_append_printf(list, "%s%s=\"%s\"", list->len ? "," : "", label[0], quoted->str);
    }
}

void
metric_add_listed(GString *text, const char *name, const char *list, double value)
{
    char number[G_ASCII_DTOSTR_BUF_SIZE];

    g_ascii_formatd(number, sizeof number, "%.15g", value);
    if (*list) {
        g_string_append_printf(text, "onefabric_%s{%s} %s\n", name, list, number);
    } else {
        g_string_append_printf(text, "onefabric_%s %s\n", name, number);
    }
}

void
metric_add(GString *text, const char *name, const char *const *labels, double value)
{
    g_autoptr(GString) list = g_string_new(NULL);

    metric_append_labels(list, labels);
    metric_add_listed(text, name, list->str, value);
}
