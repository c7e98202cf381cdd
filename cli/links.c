#include <stdio.h>

#include "jobs/links.h"
#include "planes/link_ends.h"
#include "print.h"
#include "util/table.h"
#include "util/text.h"

/* Without --all. */
#define MOST_ROWS 100

static json_t *
to_row(const json_t *link)
{
    json_t *row = json_copy((json_t *)link);
    bool is_uplink = json_is_true(json_at(link, "uplink"));

    json_object_set(row, "end", json_at(link, is_uplink ? "peer" : "pci_address"));
    if (is_uplink) {
        json_object_set_new(row, "rail", json_string("uplink"));
    }
    if (json_is_true(json_at(link, "maintenance"))) {
        json_object_set_new(row, "state",
                            json_sprintf("%s (maintenance)", json_text_at(link, "state")));
    }
    return row;
}

static bool
is_of_unread_device(const json_t *link, const json_t *devices)
{
    json_t *device = NULL;
    size_t i = 0;

    json_array_foreach (devices, i, device) {
        if (json_text_at(device, "error") &&
            json_equal(json_at(device, "error"), json_at(link, "detail"))) {
            return true;
        }
    }
    return false;
}

/* A switch that could not be read gets one line, and not one for each of its links. */
static void
print_rows(const json_t *report, bool all)
{
    static const char *const columns[] = {"state", "host",   "rail", "plane",  "end", "switch",
                                          "port",  "tenant", "vm",   "detail", NULL};
    const json_t *devices = json_at(report, "devices");
    g_autoptr(json_t) rows = json_array();
    size_t left_out = 0;
    json_t *each = NULL;
    size_t i = 0;

    json_array_foreach (json_at(report, "links"), i, each) {
        if (!all && is_of_unread_device(each, devices)) {
            continue;
        }
        if (all || json_array_size(rows) < MOST_ROWS) {
            json_array_append_new(rows, to_row(each));
        } else {
            left_out++;
        }
    }
    if (json_array_size(rows)) {
        table_print(rows, columns);
        if (left_out) {
            printf("and %zu more, which --all lists\n", left_out);
        }
        putchar('\n');
    }
    json_array_foreach (devices, i, each) {
        if (json_text_at(each, "error")) {
            g_autofree char *line = text_one_line(json_text_at(each, "error"));

            printf("Not read: %s\n", line);
        }
    }
}

/* "2 down, 14 ok", or with 'name_first' "optics of 2 link(s)". */
static char *
list_counts(json_t *counts, bool name_first)
{
    GString *list = g_string_new(NULL);
    const char *name = NULL;
    json_t *value = NULL;

    json_object_foreach (counts, name, value) {
        int count = (int)json_integer_value(value);
        g_autofree char *item = name_first ? g_strdup_printf("%s of %d link(s)", name, count)
                                           : g_strdup_printf("%d %s", count, name);

        if (count) {
            text_append_item(list, ", ", item);
        }
    }
    return g_string_free(list, FALSE);
}

static void
print_span(const json_t *report, bool stored)
{
    int window = json_int_at(report, "summary/window", 0);
    int shortest = json_int_at(report, "summary/shortest_seconds", -1);
    json_t *device = NULL;
    int oldest = 0;
    size_t i = 0;

    json_array_foreach (json_at(report, "devices"), i, device) {
        oldest = MAX(oldest, json_int_at(device, "age", 0));
    }
    if (stored) {
        printf("The readings are up to %d s old.\n", oldest);
    }
    if (shortest >= window) {
        printf("Flaps, errors and drops are those of the last %d s.\n", window);
    } else if (shortest >= 0) {
        printf(
            "Flaps, errors and drops are those of the last %d s, but some links have been watched for only %d s.\n",
            window, shortest);
    }
}

void
print_links(const struct job_call *call, const struct settings *settings G_GNUC_UNUSED,
            const GError *error G_GNUC_UNUSED)
{
    const struct links_request *request = call->request;
    const json_t *report = ((const struct job_report *)call->result)->json;
    g_autofree char *states = list_counts(json_at(report, "summary/states"), false);
    g_autofree char *unmeasured = list_counts(json_at(report, "summary/unmeasured"), true);
    int count = json_int_at(report, "summary/links", 0);

    print_rows(report, request->all);
    if (!count) {
        puts("There is no link to show.");
        return;
    }
    print_span(report, request->stored);
    if (*unmeasured) {
        printf("Not measured: %s.\n", unmeasured);
    }
    if (json_at(report, "summary/unmeasured/" LINK_FAR_END)) {
        puts(
            "Errors that an uplink's far end receives show only if that switch is read; see 'spines' in onefabric.conf.");
    }
    printf("%d link(s): %s.\n", count, states);
}
