/* log. */
#include <stdio.h>

#include "audit/query.h"
#include "fanout.h"
#include "one/objects.h"
#include "util/each.h"
#include "util/table.h"
#include "util/text.h"

/* ISO 8601, in local time unless it names a zone.  What is left out is the first or the last
 * moment of the day, minute or second. */
static bool
add_time(json_t *filter, const char *key, const char *text, bool last, GError **error)
{
    if (!text) {
        return true;
    }

    const char *rest =
        text_matches("\\d{4}-\\d\\d-\\d\\d", text) ? (last ? "T23:59:59.999999" : "T00:00:00")
        : text_matches("[\\d-]{10}[T ]\\d\\d:\\d\\d", text)     ? (last ? ":59.999999" : ":00")
        : text_matches("[\\d-]{10}[T ][\\d:]{8}", text) && last ? ".999999"
                                                                : "";
    g_autofree char *whole = g_strconcat(text, rest, NULL);
    g_autoptr(GTimeZone) zone = g_time_zone_new_local();
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(whole, zone);
    g_autofree char *formatted = time ? audit_format_time(time) : NULL;

    if (!time) {
        return fail(
            error, ERROR_USAGE,
            "'%s' is not a time; write it like 2026-03-01, '2026-03-01 14:30' or 2026-03-01T14:30:00Z",
            text);
    }
    json_object_set_new(filter, key, json_string(formatted));
    return true;
}

static json_t *
make_filter(const struct options *options, GError **error)
{
    const char *texts[][2] = {{"actor", options->actor},   {"tenant", options->tenant},
                              {"action", options->action}, {"before", options->before},
                              {"after", options->after},   {"result", options->result}};
    g_autoptr(json_t) filter = json_object();
    pci_address_t address = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        if (texts[i][1]) {
            json_object_set_new(filter, texts[i][0], json_text(texts[i][1]));
        }
    }
    if (options->device) {
        bool is_address = pci_parse(options->device, &address);
        struct pci_text canonical = pci_format(address);

        json_object_set_new(filter, "device",
                            json_text(is_address ? canonical.text : options->device));
    }
    if (options->vm >= 0) {
        json_object_set_new(filter, "vm", json_integer(options->vm));
    }
    if (options->at && (json_object_size(filter) > (options->device ? 1 : 0) || options->since ||
                        options->until)) {
        error_set(
            error, ERROR_USAGE,
            "--at goes only with --device and --host: another filter could hide a later change");
        return NULL;
    }
    if (options->at) {
        json_object_set_new(filter, "latest", json_true());
    }
    return add_time(filter, "since", options->since, false, error) &&
                   add_time(filter, "until", options->at ? options->at : options->until, true,
                            error)
               ? g_steal_pointer(&filter)
               : NULL;
}

static enum exit_status
report_damage(const char *machine, int damaged)
{
    if (damaged) {
        fprintf(stderr,
                "onefabric: %d line(s) of the audit log of %s are damaged; syslog has a copy\n",
                damaged, machine);
    }
    return damaged ? STATUS_UNKNOWN : STATUS_OK;
}

/* A host's log is that host's text, and says nothing of other hosts. */
static enum exit_status
add_own_records(const struct host_result *result, json_t *records)
{
    size_t index = 0;
    json_t *record = NULL;
    int foreign = 0;

    json_array_foreach (json_at(result->result, "records"), index, record) {
        int id = json_int_at(record, "host_id", -1);
        const char *name = json_text_at(record, "host");

        if (id >= 0 && id != result->host->id) {
            foreign++;
            continue;
        }
        if (name) {
            json_object_set_new(record, "host", json_text(result->host->name));
        }
        json_array_append(records, record);
    }
    if (foreign) {
        fprintf(
            stderr,
            "onefabric: the audit log of %s has %d record(s) of another host, which are left out; read them there\n",
            result->host->name, foreign);
    }
    return foreign ? STATUS_UNKNOWN : STATUS_OK;
}

static enum exit_status
add_hosts_records(const struct context *context, json_t *filter, json_t *records)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) hosts = select_fabric_hosts(context, &error);
    g_autoptr(GPtrArray) results =
        hosts ? fan_out(context, hosts, "audit-log", json_incref(filter), false) : NULL;
    enum exit_status status = hosts ? STATUS_OK : error_report(error);

    FOR_EACH (struct host_result, result, results) {
        if (result->error) {
            g_prefix_error(&result->error,
                           "the records of host %s are missing: ", result->host->name);
            status = worse_status(status, error_report(result->error));
        }
        status = worse_status(status, add_own_records(result, records));
        status = worse_status(
            status, report_damage(result->host->name, json_int_at(result->result, "damaged", 0)));
    }
    return status;
}

/* By what the records say, since the host may be gone from OpenNebula. */
static bool
is_of_named_host(const json_t *record, char **hosts)
{
    g_autofree char *id = g_strdup_printf("%d", json_int_at(record, "host_id", -1));
    const char *name = json_text_at(record, "host");

    return !hosts || g_strv_contains((const char *const *)hosts, id) ||
           (name && g_strv_contains((const char *const *)hosts, name));
}

enum exit_status
command_log(const struct context *context, GError **error)
{
    static const char *const columns[] = {"time",   "actor",  "action", "vm",     "tenant", "host",
                                          "device", "before", "after",  "result", "detail", NULL};
    g_autoptr(json_t) filter = make_filter(&context->options, error);
    int damaged = 0;
    g_autoptr(json_t) found =
        filter ? audit_query(context->settings, filter, &damaged, error) : NULL;

    if (!found) {
        return STATUS_FAILED;
    }

    enum exit_status status = report_damage("this machine", damaged);

    if (context->settings->run_on == RUN_ON_HOST || context->options.from_hosts) {
        status = worse_status(status, add_hosts_records(context, filter, found));
    }
    for (size_t i = json_array_size(found); i > 0; i--) {
        if (!is_of_named_host(json_array_get(found, i - 1), context->options.hosts)) {
            json_array_remove(found, i - 1);
        }
    }

    g_autoptr(json_t) records = audit_merge(found, context->options.at != NULL);

    print_rows(context, "records", records, columns);
    return status;
}
