#include "jobs/partition_table.h"

#include "jobs/fanout.h"
#include "util/each.h"
#include "util/text.h"

static const char *const columns[] = {"host",      "host_id", "partition", "gpus",    "modules",
                                      "addresses", "links",   "status",    "by_hand", NULL};

static json_t *
make_row(const struct host *host, const json_t *partition)
{
    const json_t *gpus = json_at(partition, "gpus");
    g_autoptr(GString) modules = g_string_new(NULL);
    g_autoptr(GString) addresses = g_string_new(NULL);

    for (size_t i = 0; i < json_array_size(gpus); i++) {
        const json_t *gpu = json_array_get(gpus, i);
        const char *address = json_text_at(gpu, "address");

        g_string_append_printf(modules, "%s%d", i ? " " : "", json_int_at(gpu, "module", -1));
        text_append_item(addresses, " ", address ? address : "UNKNOWN_PCI");
    }
    return json_pack("{s:o, s:i, s:i, s:i, s:s, s:o, s:i, s:s, s:b, s:o}", "host",
                     json_text(host->name), "host_id", host->id, "partition",
                     json_int_at(partition, "id", -1), "gpus", (int)json_array_size(gpus),
                     "modules", modules->str, "addresses", json_text(addresses->str), "links",
                     json_int_at(partition, "links", 0), "status",
                     json_is_true(json_at(partition, "active")) ? "ACTIVE" : "INACTIVE", "by_hand",
                     json_is_true(json_at(partition, "by_hand")), "guest_driver",
                     json_text(host->reported.guest_driver));
}

void
partition_table_add_driver_column(struct job_report *report, const GPtrArray *hosts)
{
    FOR_EACH (struct host, host, hosts) {
        if (host->reported.guest_driver) {
            job_report_add_column(report, "guest_driver");
            return;
        }
    }
}

enum exit_status
partition_table_fill(const struct job_context *context, const struct host_selection *selection,
                     struct job_report *report, GError **error)
{
    g_autoptr(GPtrArray) hosts = selection_hypervisors(context, selection, error);

    if (!hosts) {
        return STATUS_FAILED;
    }

    g_autoptr(GPtrArray) answers =
        fanout_call(context->settings, hosts, "partitions", json_object(), false);
    json_t *of_hosts = json_array();
    json_t *rows = json_array();
    enum exit_status status = STATUS_OK;

    FOR_EACH (struct host_answer, answer, answers) {
        const json_t *partitions = json_at(answer->result, "partitions");

        for (size_t i = 0; i < json_array_size(partitions); i++) {
            json_array_append_new(rows, make_row(answer->host, json_array_get(partitions, i)));
        }
        if (host_answer_is_failure(answer, selection)) {
            job_complain(context, "host %s: %s", answer->host->name, answer->error->message);
            status = job_worse_status(status, error_exit_status(answer->error));
        }
        json_array_append_new(of_hosts, host_answer_to_json(answer));
    }
    job_report_table(report, rows, columns);
    partition_table_add_driver_column(report, hosts);
    report->json = json_pack("{s:o}", "hosts", of_hosts);
    return status;
}
