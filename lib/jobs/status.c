#include "jobs/status.h"

#include "doctor/wired_gpus.h"
#include "jobs/cleaning.h"
#include "jobs/maintenance.h"
#include "jobs/partition_table.h"
#include "jobs/refused.h"
#include "jobs/sightings.h"
#include "jobs/unfit.h"
#include "model/rails.h"
#include "one/vms.h"
#include "planes/planes.h"
#include "util/each.h"
#include "util/text.h"

static json_t *
vms_on(const struct host *host, const GArray *addresses)
{
    json_t *ids = json_array();

    FOR_EACH_VALUE (int, vm_id, host->vm_ids) {
        FOR_EACH_VALUE (struct host_device, device, host->devices) {
            if (device->vm_id == *vm_id && pci_set_has(addresses, device->address)) {
                json_array_append_new(ids, json_integer(*vm_id));
                break;
            }
        }
    }
    return ids;
}

static json_t *
describe_partition(const struct host *host, int id, bool by_hand, const GArray *gpus)
{
    return json_pack("{s:i, s:b, s:o}", "id", id, "by_hand", by_hand, "vms", vms_on(host, gpus));
}

static GArray *
gpus_in(const GPtrArray *words, const struct host *host, int partition)
{
    GArray *gpus = pci_set_new();

    FOR_EACH (struct gpu_word, word, words) {
        if (word->host_id == host->id && word->partition == partition) {
            pci_set_add(gpus, word->address);
        }
    }
    return gpus;
}

static json_t *
active_partitions(const struct host *host, const GPtrArray *words)
{
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    json_t *partitions = json_array();

    FOR_EACH (struct reported_partition, partition, host->reported.partitions) {
        if (partition->active) {
            json_array_append_new(
                partitions,
                describe_partition(host, partition->id, partition->by_hand, partition->gpus));
        }
    }
    FOR_EACH (struct gpu_word, word, words) {
        if (word->host_id == host->id && word->partition &&
            g_hash_table_add(listed, GINT_TO_POINTER(word->partition))) {
            g_autoptr(GArray) gpus = gpus_in(words, host, word->partition);

            json_array_append_new(partitions,
                                  describe_partition(host, word->partition, !word->tenant, gpus));
        }
    }
    return partitions;
}

/* {"wired", "held"} of its NICs, or of its GPUs. */
static json_t *
count_wires(const struct host *host, bool of_gpus)
{
    int wired = 0;
    int held = 0;

    FOR_EACH (struct wire, wire, host->wires) {
        const struct host_device *device = host_find_device(host, wire->address);

        if (role_is_gpu(wire_role(wire)) == of_gpus) {
            wired++;
            held += device && device->vm_id >= 0;
        }
    }
    return json_pack("{s:i, s:i}", "wired", wired, "held", held);
}

/* Only a host whose GPUs need wiring gets the member. */
static void
count_gpus(const struct settings *settings, const struct host *host, json_t *row)
{
    g_autoptr(json_t) counts = count_wires(host, true);
    bool is_tray = json_int_at(counts, "wired", 0) > 0;

    FOR_EACH_VALUE (struct host_device, device, host->devices) {
        is_tray = is_tray || planes_wire_gpu(settings, host, device);
    }
    if (is_tray) {
        json_object_set(row, "gpus", counts);
    }
}

static json_t *
say_held(const json_t *counts)
{
    return json_sprintf("%d of %d held", json_int_at(counts, "held", 0),
                        json_int_at(counts, "wired", 0));
}

static json_t *
lower_case(const char *text)
{
    g_autofree char *lower = text ? g_ascii_strdown(text, -1) : NULL;

    return json_text(lower);
}

/* "1 (VM 7), 5 (by hand)" and "2 of 8 held". */
static void
flatten(json_t *row)
{
    g_autoptr(GString) text = g_string_new(NULL);
    size_t index = 0;
    json_t *partition = NULL;

    json_array_foreach (json_at(row, "partitions"), index, partition) {
        g_autoptr(GString) users =
            g_string_new(json_is_true(json_at(partition, "by_hand")) ? "by hand" : "");
        const json_t *vms = json_at(partition, "vms");

        for (size_t i = 0; i < json_array_size(vms); i++) {
            g_string_append_printf(users, "%sVM %d", users->len ? ", " : "",
                                   (int)json_integer_value(json_array_get(vms, i)));
        }
        g_string_append_printf(text, "%s%d (%s)", text->len ? ", " : "",
                               json_int_at(partition, "id", -1), users->len ? users->str : "no VM");
    }
    json_object_set_new(row, "partitions", json_text(text->len ? text->str : NULL));

    const json_t *ports = json_at(row, "ports");
    const json_t *gpus = json_at(row, "gpus");

    json_object_set_new(row, "ports",
                        gpus && !json_int_at(ports, "wired", 0) ? json_null() : say_held(ports));
    if (gpus) {
        json_object_set_new(
            row, "gpus", json_int_at(gpus, "wired", 0) ? say_held(gpus) : json_string("not wired"));
    }
}

/* What the lists in 'report' say of a host that is otherwise well; or NULL. */
static char *
sum_up_lists(const json_t *report, const struct host *host)
{
    g_autoptr(GString) text = g_string_new(NULL);
    size_t index = 0;
    json_t *row = NULL;

    json_array_foreach (json_at(report, "refused"), index, row) {
        g_autofree char *item =
            g_strdup_printf("VM %d %s", json_int_at(row, "vm", -1),
                            json_text_at(row, "cause") ? "is refused" : "failed to boot");

        if (json_int_at(row, "host_id", -1) == host->id) {
            text_append_item(text, "; ", item);
        }
    }
    json_array_foreach (json_at(report, "maintenance"), index, row) {
        if (json_int_at(row, "host_id", -1) == host->id) {
            text_append_item(text, "; ", "in maintenance");
        }
    }
    json_array_foreach (json_at(report, "uncleaned"), index, row) {
        if (json_int_at(row, "host_id", -1) == host->id &&
            g_str_equal(json_text_at(row, "state"), "failed")) {
            text_append_item(text, "; ", "a device is held back");
            break;
        }
    }
    json_array_foreach (json_at(report, "leaks"), index, row) {
        if (json_int_at(row, "host_id", -1) == host->id) {
            text_append_item(text, "; ", "verify has found a leak");
            break;
        }
    }
    return text->len ? g_strdup(text->str) : NULL;
}

/* Makes *status worse by what is wrong with the host. */
static json_t *
describe_host(const struct job_context *context, const struct host *host, const json_t *report,
              const GPtrArray *words, enum exit_status *status)
{
    const char *detail = NULL;
    g_autoptr(GError) away = NULL;
    g_autoptr(json_t) fabrics = json_object();
    enum exit_status own = host_judge(host, &detail);

    if (planes_health(context->settings, host, fabrics, &away)) {
        planes_check_gpus_known(context->settings, host, &away);
    }

    const struct gpu_word *worst = wired_gpus_find_worst(words, host->id, -1);
    g_autofree char *of_gpu = worst ? gpu_word_describe(worst) : NULL;

    if (worst && job_worse_status(own, gpu_word_status(worst)) != own) {
        own = gpu_word_status(worst);
        detail = of_gpu;
    } else if (away && own == STATUS_OK) {
        own = STATUS_UNKNOWN;
        detail = away->message;
    }
    *status = job_worse_status(*status, own);

    g_autofree char *listed = detail ? NULL : sum_up_lists(report, host);

    if (listed) {
        detail = listed;
    }

    json_t *row = json_pack(
        "{s:i, s:o, s:b, s:o, s:b, s:o, s:o, s:o, s:o, s:o, s:o}", "id", host->id, "name",
        json_text(host->name), "stale", host->stale, "mode", json_text(host->reported.mode), "gate",
        host->reported.has_gate, "version", json_text(host->reported.version), "service_vm",
        lower_case(host->reported.service_vm), "fabric_manager",
        lower_case(host->reported.nvswitch_state), "partitions", active_partitions(host, words),
        "ports", count_wires(host, false), "detail", json_text(detail));

    json_object_set_new(row, "health", lower_case(host->reported.health));
    if (host->reported.guest_driver) {
        json_object_set_new(row, "guest_driver", json_text(host->reported.guest_driver));
    }
    count_gpus(context->settings, host, row);
    json_object_update(row, fabrics);
    return row;
}

/* A list that cannot be read is null, and not empty. */
static enum exit_status
fail_list(const struct job_context *context, json_t *report, const char *name, const GError *error)
{
    json_object_set_new(report, name, json_null());
    job_complain(context, "the list '%s' is unknown: %s", name, error->message);
    return STATUS_UNKNOWN;
}

static enum exit_status
add_refused(const struct job_context *context, const GPtrArray *hosts, json_t *report)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) vms = one_list_all_vms(context->one, hosts, &error);
    json_t *rows = vms ? refused_list(context->settings, context->one, hosts, vms, &error) : NULL;
    enum exit_status status = STATUS_OK;

    if (!rows) {
        return fail_list(context, report, "refused", error);
    }
    for (size_t i = 0; i < json_array_size(rows); i++) {
        bool is_ours = json_text_at(json_array_get(rows, i), "cause") != NULL;

        status = job_worse_status(status, is_ours ? STATUS_FAILED : STATUS_UNKNOWN);
    }
    json_object_set_new(report, "refused", rows);
    return status;
}

static bool
touches_hosts(const json_t *place, const GPtrArray *hosts)
{
    const char *leaf = json_text_at(place, "leaf");
    int plane = json_int_at(place, "plane", -1);

    FOR_EACH (struct host, host, hosts) {
        if (json_int_at(place, "host_id", -1) == host->id) {
            return true;
        }
        FOR_EACH (struct wire, wire, host->wires) {
            if ((leaf && g_strcmp0(wire->switch_name, leaf) == 0) ||
                (plane >= 0 && wire_count_rail_planes(host->wires, wire) > MAX(plane, 1))) {
                return true;
            }
        }
    }
    return false;
}

/* Maintenance is the operator's own wish, and so no fault. */
static enum exit_status
add_maintenance(const struct job_context *context, const struct host_selection *selection,
                const GPtrArray *hosts, json_t *report)
{
    g_autoptr(GError) error = NULL;
    struct job_report all = {0};
    size_t index = 0;
    json_t *place = NULL;

    if (job_maintenance_list(context, NULL, &all, &error) != STATUS_OK) {
        return fail_list(context, report, "maintenance", error);
    }

    json_t *rows = json_array();

    json_array_foreach (all.rows, index, place) {
        if (selection_is_whole_cloud(selection) || touches_hosts(place, hosts)) {
            json_array_append(rows, place);
        }
    }
    json_object_set_new(report, "maintenance", rows);
    job_report_clear(&all);
    return STATUS_OK;
}

static json_t *
list_repairs(const GPtrArray *hosts)
{
    json_t *rows = json_array();

    FOR_EACH (struct host, host, hosts) {
        if (host->repair.state) {
            json_array_append_new(rows, json_pack("{s:o, s:i, s:o, s:o}", "host",
                                                  json_text(host->name), "host_id", host->id,
                                                  "state", lower_case(host->repair.state), "reason",
                                                  json_text(host->repair.reason)));
        }
    }
    return rows;
}

/* Only another verify can tell whether they are still there.  One without a host may reach any. */
static enum exit_status
add_leaks(const struct host_selection *selection, const GPtrArray *hosts, json_t *report)
{
    g_autoptr(json_t) all = sightings_list();
    json_t *rows = json_array();
    size_t index = 0;
    json_t *leak = NULL;

    json_array_foreach (all, index, leak) {
        if (selection_is_whole_cloud(selection) || json_int_at(leak, "host_id", -1) < 0 ||
            touches_hosts(leak, hosts)) {
            json_object_del(leak, "network");
            json_array_append(rows, leak);
        }
    }
    json_object_set_new(report, "leaks", rows);
    return json_array_size(rows) ? STATUS_UNKNOWN : STATUS_OK;
}

/* A site that does not clean gets no such list. */
static enum exit_status
add_uncleaned(const GPtrArray *hosts, json_t *report)
{
    g_autoptr(json_t) rows = cleaning_list_reported(hosts);
    enum exit_status status = STATUS_OK;

    for (size_t i = 0; i < json_array_size(rows); i++) {
        if (g_str_equal(json_text_at(json_array_get(rows, i), "state"), "failed")) {
            status = STATUS_FAILED;
        }
    }
    if (json_array_size(rows)) {
        json_object_set(report, "uncleaned", rows);
    }
    return status;
}

enum exit_status
job_status(const struct job_context *context, const struct hosts_request *request,
           struct job_report *result, GError **error)
{
    static const char *const columns[] = {"id",         "name",           "mode",
                                          "service_vm", "fabric_manager", "partitions",
                                          "ports",      "detail",         NULL};
    g_autoptr(GPtrArray) hosts = selection_hosts(context, &request->selection, error);

    if (!hosts) {
        return STATUS_FAILED;
    }
    job_report_table(result, json_array(), columns);
    partition_table_add_driver_column(result, hosts);
    result->json = json_pack("{s:[], s:o, s:o*}", "hosts", "repairs", list_repairs(hosts), "links",
                             unfit_count(context->settings, hosts));

    enum exit_status status = add_refused(context, hosts, result->json);

    status = job_worse_status(status,
                              add_maintenance(context, &request->selection, hosts, result->json));
    status = job_worse_status(status, add_leaks(&request->selection, hosts, result->json));
    status = job_worse_status(status, add_uncleaned(hosts, result->json));

    g_autoptr(GPtrArray) words = wired_gpus_examine(context->settings, context->one, hosts);
    bool has_trays = false;

    FOR_EACH (struct host, host, hosts) {
        json_t *whole = describe_host(context, host, result->json, words, &status);
        json_t *flat = json_copy(whole);

        has_trays |= json_at(whole, "gpus") != NULL;
        flatten(flat);
        json_array_append_new(json_at(result->json, "hosts"), whole);
        json_array_append_new(result->rows, flat);
    }
    if (has_trays) {
        job_report_add_column(result, "gpus");
    }
    return status;
}

JOB_DEFINE_RUN(job_status)

static const struct job_member members[] = {
    SELECTION_MEMBERS(struct hosts_request, "Show only"),
    {0},
};

const struct job_type status_job = {
    .name = "status",
    .summary = "Show each host's partitions and ports, and what is refused or out of service",
    .example = "--cluster rail-a",
    .members = members,
    .has_csv = true,
    .request_size = sizeof(struct hosts_request),
    .result_size = sizeof(struct job_report),
    .run = job_status_untyped,
};
