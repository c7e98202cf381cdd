#include "jobs/wiring_discover.h"

#include <unistd.h>

#include "cabling/apply.h"
#include "cabling/approve.h"
#include "cabling/discover.h"
#include "cabling/guids.h"
#include "cabling/sheet.h"
#include "jobs/wiring.h"
#include "one/objects.h"

static bool
import_guids(const struct job_context *context, const GPtrArray *rows, GError **error)
{
    struct sync sync = job_sync_of(context);
    g_autoptr(GPtrArray) hosts = one_read_hosts(context->one, error);

    if (!hosts) {
        return false;
    }

    g_autoptr(cabling_plan_t) plan = cabling_plan_import(hosts, rows, false);

    wiring_complain(context, "", plan->problems);
    if (plan->problems->len) {
        return fail(error, ERROR_FAILED, "nothing was written");
    }
    return cabling_apply(&sync, plan, false, error);
}

/* Only from a host's own sysfs, where no tenant has a say. */
static bool
record_new_guids(const struct job_context *context, const json_t *found, bool yes, guint *recorded,
                 GError **error)
{
    g_autoptr(GPtrArray) rows = rows_new();
    struct sync sync = job_sync_of(context);
    size_t index = 0;
    json_t *port = NULL;

    json_array_foreach (found, index, port) {
        if (g_str_equal(json_text_at(port, "status"), "new")) {
            rows_add(
                rows, g_strdup(json_text_at(port, "guid")),
                (const char *[COLUMN_COUNT]){[COLUMN_HOST] = json_text_at(port, "host"),
                                             [COLUMN_DEVICE] = json_text_at(port, "pci_address"),
                                             [COLUMN_GUID] = json_text_at(port, "guid"),
                                             [COLUMN_PEER] = json_text_at(port, "peer")});
        }
    }
    if (!rows->len || !job_confirm(context, yes, "records the new InfiniBand ports")) {
        return true;
    }

    int lock = cabling_lock(&sync, error);

    if (lock < 0) {
        return false;
    }

    bool ok = import_guids(context, rows, error);

    close(lock);
    *recorded = ok ? rows->len : 0;
    return ok;
}

static enum exit_status
status_of_ports(const json_t *rows)
{
    enum exit_status status = STATUS_OK;
    size_t index = 0;
    json_t *row = NULL;

    json_array_foreach (rows, index, row) {
        const char *found = json_text_at(row, "status");

        if (g_str_equal(found, "miscabled")) {
            return STATUS_FAILED;
        }
        if (g_str_equal(found, "unknown")) {
            status = STATUS_UNKNOWN;
        }
    }
    return status;
}

enum exit_status
job_wiring_discover(const struct job_context *context,
                    const struct wiring_discover_request *request,
                    struct wiring_discover_result *result, GError **error)
{
    g_autoptr(GPtrArray) hosts = one_read_hosts(context->one, error);
    bool with_guids = context->settings->fabrics->len && !request->leaves;

    if (!hosts) {
        return STATUS_FAILED;
    }

    g_autoptr(GPtrArray) leaves =
        selection_leaves(request->leaves ? NULL : hosts, request->leaves, error);

    if (!leaves) {
        return STATUS_FAILED;
    }
    if (!leaves->len && !with_guids) {
        error_set(error, ERROR_USAGE, "no host is wired yet; name the leaves with --leaf");
        return STATUS_USAGE;
    }

    json_t *rows = cabling_discover(context->settings, hosts, leaves);
    g_autoptr(json_t) guids =
        with_guids ? cabling_discover_guids(context->settings, hosts) : json_array();

    json_array_extend(rows, guids);
    job_report_rows(&result->report, "ports", rows,
                    (const char *[]){"host", "pci_address", "nic_ip", "leaf_ip", "leaf_port",
                                     "status", "detail", with_guids ? "guid" : NULL, "peer", NULL});
    job_preview(context, &result->report);
    if (!record_new_guids(context, guids, request->yes, &result->recorded, error)) {
        return STATUS_FAILED;
    }
    return status_of_ports(rows);
}

JOB_DEFINE_RUN(job_wiring_discover)

static const struct job_member members[] = {
    JOB_MEMBER(struct wiring_discover_request, leaves, "leaf", JOB_LIST, "ADDRESS", "192.0.2.21",
               "Ask only this leaf, which need not be wired yet"),
    JOB_FLAG_MEMBER(struct wiring_discover_request, yes, "yes",
                    "Record the new InfiniBand ports without asking"),
    {0},
};

const struct job_type wiring_discover_job = {
    .name = "wiring discover",
    .summary = "Propose rows from LLDP and InfiniBand, and report miscabling",
    .example = "--leaf 192.0.2.21 --csv",
    .members = members,
    .has_csv = true,
    .request_size = sizeof(struct wiring_discover_request),
    .result_size = sizeof(struct wiring_discover_result),
    .run = job_wiring_discover_untyped,
};
