#include "jobs/cleaning.h"

#include "model/uncleaned.h"
#include "sync/cleaning_orders.h"
#include "util/each.h"

static GArray *
parse_devices(const struct cleaning_request *request, GError **error)
{
    const struct host_selection *selection = &request->selection;
    g_autoptr(GArray) devices = pci_set_new();

    if (request->devices &&
        (request->all || selection->clusters || !selection->hosts || selection->hosts[1])) {
        error_set(error, ERROR_USAGE, "--device goes with one --host, and with nothing wider");
        return NULL;
    }
    for (char **text = request->devices; text && *text; text++) {
        pci_address_t address = 0;

        if (!pci_parse(*text, &address)) {
            error_set(error, ERROR_USAGE, "'%.40s' is not a PCI address like 0000:18:00.0", *text);
            return NULL;
        }
        pci_set_add(devices, address);
    }
    return g_steal_pointer(&devices);
}

/* With those that are offline, whose devices would else go on counting as clean. */
static GPtrArray *
select_hosts(const struct job_context *context, const struct host_selection *selection,
             GError **error)
{
    g_autoptr(GPtrArray) hosts = selection_read_all(context, error);

    if (!hosts || !selection_narrow_with_offline(context, selection, hosts, error) ||
        !selection_keep_hypervisors(hosts, error) || !selection_keep_fabric_hosts(hosts, error)) {
        return NULL;
    }
    return g_steal_pointer(&hosts);
}

static enum exit_status
give_order(const struct job_context *context, const struct cleaning_request *request,
           struct job_report *result, GError **error)
{
    static const char *const columns[] = {"host",   "device", "found", "wanted",
                                          "change", "detail", NULL};
    g_autoptr(GArray) devices = parse_devices(request, error);

    if (!devices) {
        return STATUS_USAGE;
    }

    g_autoptr(GPtrArray) hosts = select_hosts(context, &request->selection, error);

    if (!hosts) {
        return STATUS_FAILED;
    }

    struct sync sync = job_sync_of(context);
    g_autoptr(GPtrArray) report = cleaning_order_give(
        &sync, hosts, &(struct cleaning_order){devices, request->all, request->reason});

    job_report_rows(result, "findings", report_to_json(report), columns);
    return report_status(report);
}

enum exit_status
job_cleaning_run(const struct job_context *context, const struct cleaning_request *request,
                 struct job_report *result, GError **error)
{
    return give_order(context, request, result, error);
}

enum exit_status
job_cleaning_release(const struct job_context *context, const struct cleaning_request *request,
                     struct job_report *result, GError **error)
{
    if (!request->devices || !request->reason || !*request->reason) {
        error_set(error, ERROR_USAGE, "give --host, --device and, for the audit log, --reason");
        return STATUS_USAGE;
    }
    return give_order(context, request, result, error);
}

json_t *
cleaning_list_reported(const GPtrArray *hosts)
{
    json_t *rows = json_array();

    FOR_EACH (struct host, host, hosts) {
        FOR_EACH (struct uncleaned, record, host->reported.uncleaned) {
            if (uncleaned_is_in_use(record, host)) {
                continue;
            }

            g_autofree char *detail = uncleaned_describe(record);

            json_array_append_new(rows, json_pack("{s:o, s:i, s:s, s:s, s:o}", "host",
                                                  json_text(host->name), "host_id", host->id,
                                                  "device", pci_format(record->device).text,
                                                  "state", uncleaned_state_name(record), "detail",
                                                  json_text(detail)));
        }
    }
    return rows;
}

JOB_DEFINE_RUN(job_cleaning_run)
JOB_DEFINE_RUN(job_cleaning_release)

const struct job_type cleaning_run_job = {
    .name = "cleaning run",
    .summary = "Start clean_command again on the devices that are held back",
    .example = "--host gpu01 --device 0000:18:00.0",
    .members =
        (const struct job_member[]){
            SELECTION_MEMBERS(struct cleaning_request, "Clean only the devices of"),
            JOB_MEMBER(struct cleaning_request, devices, "device", JOB_LIST, "ADDRESS",
                       "0000:18:00.0", "Clean this device, whether or not it is held back"),
            JOB_FLAG_MEMBER(struct cleaning_request, all, "all",
                            "Clean every device that no running VM has"),
            {0},
        },
    .has_csv = true,
    .request_size = sizeof(struct cleaning_request),
    .result_size = sizeof(struct job_report),
    .run = job_cleaning_run_untyped,
};

const struct job_type cleaning_release_job = {
    .name = "cleaning release",
    .summary = "Let any tenant have a device that clean_command has not cleaned",
    .example = "--host gpu01 --device 0000:18:00.0 --reason 'new card'",
    .members =
        (const struct job_member[]){
            JOB_MEMBER(struct cleaning_request, selection.hosts, "host", JOB_LIST, "ID|NAME",
                       "gpu01", "The device's host"),
            JOB_MEMBER(struct cleaning_request, devices, "device", JOB_LIST, "ADDRESS",
                       "0000:18:00.0", "The device"),
            JOB_MEMBER(struct cleaning_request, reason, "reason", JOB_TEXT, "TEXT", "'new card'",
                       "Why it is safe, for the audit log"),
            {0},
        },
    .has_csv = true,
    .request_size = sizeof(struct cleaning_request),
    .result_size = sizeof(struct job_report),
    .run = job_cleaning_release_untyped,
};
