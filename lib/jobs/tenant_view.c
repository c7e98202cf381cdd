#include "jobs/tenant_view.h"

#include "jobs/names.h"
#include "one/objects.h"
#include "one/tenants.h"
#include "planes/planes.h"
#include "tenant/change.h"
#include "util/each.h"

/* Takes 'rows', which are from tenant_to_json(). */
static void
report_tenants(const struct job_context *context, json_t *rows, struct job_report *report)
{
    static const char *const first[] = {"id", "name", "state", "degraded", "user", "group", "vnet"};
    g_autoptr(GPtrArray) columns = g_ptr_array_new();

    for (size_t i = 0; i < G_N_ELEMENTS(first); i++) {
        g_ptr_array_add(columns, (void *)first[i]);
    }
    tenant_number_columns(columns, rows);
    g_ptr_array_add(columns, "assignments");
    g_ptr_array_add(columns, NULL);
    job_report_rows(report, "tenants", rows, (const char *const *)columns->pdata);
    names_put_in_rows(context, &report->rows);
}

enum exit_status
job_tenant_list(const struct job_context *context, const void *no_request G_GNUC_UNUSED,
                struct job_report *result, GError **error)
{
    g_autoptr(GPtrArray) tenants = one_read_tenants(context->one, error);

    if (!tenants) {
        return STATUS_FAILED;
    }

    json_t *rows = json_array();

    FOR_EACH (struct tenant, tenant, tenants) {
        json_array_append_new(rows, tenant_to_json(tenant));
    }
    report_tenants(context, rows, result);
    return STATUS_OK;
}

static const char *
kind_of(const struct host *host, pci_address_t address, const struct wire *wire)
{
    if (wire) {
        return role_is_gpu(wire_role(wire)) ? "gpu" : wire_role(wire)->name;
    }
    return pci_is_gpu(host_find_device(host, address)->id) ? "gpu" : "other";
}

static void
add_device(const struct tenant_view *view, const struct host *host, pci_address_t address,
           json_t *rows)
{
    const struct wire *wire = wiring_find(host->wires, address);
    bool assigned = tenants_find_assignee(view->tenants, host->id, address) == view->tenant;
    int vm_id = -1;

    FOR_EACH (struct finding, holder, view->holders) {
        if (holder->host_id == host->id && holder->address == address) {
            vm_id = holder->vm_id;
        }
    }
    if (!assigned && vm_id < 0) {
        return;
    }

    g_autofree char *port = wire ? wire_key(wire) : NULL;
    const char *link = wire ? view->link(view->data, host, wire) : NULL;

    json_array_append_new(rows,
                          json_pack("{s:o, s:s, s:s, s:o, s:o, s:b, s:s?}", "host",
                                    json_text(host->name), "device", pci_format(address).text,
                                    "kind", kind_of(host, address, wire), "port", json_text(port),
                                    "vm", json_id(vm_id), "assigned", assigned, "link", link));
}

json_t *
tenant_view_devices(const struct tenant_view *view)
{
    json_t *rows = json_array();

    FOR_EACH (struct host, host, view->hosts) {
        FOR_EACH_VALUE (struct host_device, device, host->devices) {
            if (!wiring_find(host->wires, device->address)) {
                add_device(view, host, device->address, rows);
            }
        }
        FOR_EACH (struct wire, wire, host->wires) {
            add_device(view, host, wire->address, rows);
        }
    }
    return rows;
}

json_t *
tenant_view_unknown(const char *host, const char *device, const char *detail)
{
    return json_pack("{s:o, s:o, s:o}", "host", json_text(host), "device", json_text(device),
                     "detail", json_text(detail));
}

struct link_asker {
    const struct settings *settings;
    GHashTable *cache;
};

static const char *
read_link(void *data, const struct host *host, const struct wire *wire)
{
    const struct link_asker *reader = data;

    return wire_link(reader->cache, reader->settings, host, wire);
}

/* Only a host with VMs has to be asked who holds what.  Adds to 'unknown' what could not be read.
 */
static GPtrArray *
find_holders(const struct job_context *context, const GPtrArray *hosts, const struct tenant *tenant,
             json_t *unknown)
{
    struct sync sync = job_sync_of(context);
    g_autoptr(GPtrArray) busy = g_ptr_array_new();

    FOR_EACH (struct host, host, hosts) {
        if (host->vm_ids->len && (host->devices->len || host->wires->len)) {
            g_ptr_array_add(busy, host);
        }
    }

    GPtrArray *holders = sync_holders(&sync, busy, NULL);

    for (guint i = 0; i < holders->len;) {
        const struct finding *holder = holders->pdata[i];
        bool is_own = g_strcmp0(holder->tenant, tenant->name) == 0;

        if (holder->verdict == VERDICT_UNKNOWN && (is_own || !holder->tenant)) {
            json_array_append_new(
                unknown, tenant_view_unknown(holder->host, holder->device, holder->detail));
        }
        if (is_own) {
            i++;
        } else {
            g_ptr_array_remove_index_fast(holders, i);
        }
    }
    return holders;
}

static enum exit_status
warn_of_unknown(const struct job_context *context, const json_t *unknown)
{
    size_t index = 0;
    json_t *item = NULL;

    json_array_foreach (unknown, index, item) {
        const char *device = json_text_at(item, "device");

        job_complain(context, "the list may be incomplete: %s%shost %s: %s", device ? device : "",
                     device ? " of " : "", json_text_at(item, "host"),
                     json_text_at(item, "detail"));
    }
    return json_array_size(unknown) ? STATUS_UNKNOWN : STATUS_OK;
}

enum exit_status
job_tenant_show(const struct job_context *context, const struct tenant_name_request *request,
                struct tenant_show_result *result, GError **error)
{
    static const char *const columns[] = {"host", "device",   "kind", "port",
                                          "vm",   "assigned", "link", NULL};
    g_autoptr(GPtrArray) tenants = one_read_tenants(context->one, error);

    if (!tenants) {
        return STATUS_FAILED;
    }

    g_autoptr(GPtrArray) hosts = one_read_hosts(context->one, error);

    if (!hosts) {
        return STATUS_FAILED;
    }

    const struct tenant *tenant = tenancy_find(tenants, request->name, error);

    if (!tenant) {
        return STATUS_FAILED;
    }

    g_autoptr(json_t) unknown = json_array();
    g_autoptr(GPtrArray) holders = find_holders(context, hosts, tenant, unknown);
    g_autoptr(GHashTable) cache = link_cache_new();
    struct link_asker reader = {context->settings, cache};
    struct tenant_view view = {hosts, tenants, tenant, holders, read_link, &reader};

    report_tenants(context, json_pack("[o]", tenant_to_json(tenant)), &result->heading);
    job_report_table(&result->report, tenant_view_devices(&view), columns);
    result->report.json = tenant_to_json(tenant);
    json_object_set(result->report.json, "devices", result->report.rows);
    json_object_set(result->report.json, "unknown", unknown);
    return warn_of_unknown(context, unknown);
}

static void
clear_result(void *result)
{
    job_report_clear(&((struct tenant_show_result *)result)->heading);
}

JOB_DEFINE_RUN(job_tenant_list)

JOB_DEFINE_RUN(job_tenant_show)

const struct job_type tenant_list_job = {
    .name = "tenant list",
    .summary = "List the tenants and their numbers",
    .example = "--json",
    .has_csv = true,
    .result_size = sizeof(struct job_report),
    .run = job_tenant_list_untyped,
};

static const struct job_member show_members[] = {
    JOB_MEMBER(struct tenant_name_request, name, "name", JOB_ARGUMENT, "NAME", NULL,
               "The tenant to show"),
    {0},
};

const struct job_type tenant_show_job = {
    .name = "tenant show",
    .summary = "Show a tenant and its devices on all planes",
    .example = "alice",
    .members = show_members,
    .has_csv = true,
    .request_size = sizeof(struct tenant_name_request),
    .result_size = sizeof(struct tenant_show_result),
    .run = job_tenant_show_untyped,
    .clear = clear_result,
};
