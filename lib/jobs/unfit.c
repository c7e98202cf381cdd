#include "jobs/unfit.h"

#include "audit/audit.h"
#include "jobs/selection.h"
#include "planes/unfit_links.h"
#include "util/each.h"

static const char *const columns[] = {"host",   "pci_address", "rail", "plane",  "switch", "port",
                                      "health", "offered",     "age",  "reason", NULL};

json_t *
unfit_count(const struct settings *settings, const GPtrArray *hosts)
{
    g_autoptr(GPtrArray) links = unfit_links_load(settings, hosts);
    int dead = 0;

    if (!links->len) {
        return NULL;
    }
    FOR_EACH (struct unfit_link, unfit, links) {
        dead += unfit->is_dead;
    }
    return json_pack("{s:i, s:i}", "dead", dead, "sick", (int)links->len - dead);
}

static json_t *
describe(const struct unfit_link *unfit)
{
    const struct link_health *link = unfit->link;
    struct pci_text address = pci_format(link->address);
    const char *offered = unfit->is_dead ? "no" : "last";

    return json_pack("{s:o, s:o, s:s?, s:o, s:o, s:o, s:o, s:s, s:s?, s:i, s:o}", "host",
                     json_text(link->host), "host_id", json_id(link->host_id), "pci_address",
                     link->is_uplink ? NULL : address.text, "rail", json_id(link->rail), "plane",
                     json_id(link->rail_plane), "switch", json_text(link->switch_name), "port",
                     json_text(link->switch_port), "health", unfit->is_dead ? "dead" : "sick",
                     "offered", link->is_uplink ? NULL : offered, "age", unfit->age, "reason",
                     json_text(unfit->reason));
}

enum exit_status
job_unfit_list(const struct job_context *context, const void *no_request G_GNUC_UNUSED,
               struct job_report *result, GError **error)
{
    g_autoptr(GPtrArray) hosts = selection_read_all(context, error);

    if (!hosts) {
        return STATUS_FAILED;
    }
    if (!context->settings->link_watch) {
        job_complain(context, "link_watch is off, so placement avoids no link");
    }

    g_autoptr(GPtrArray) links = unfit_links_load(context->settings, hosts);

    job_report_rows(result, "links", json_array(), columns);
    FOR_EACH (struct unfit_link, unfit, links) {
        json_array_append_new(result->rows, describe(unfit));
    }
    return STATUS_OK;
}

static bool
is_named(const struct unfit_clear_request *request, const struct link_health *link)
{
    pci_address_t address = 0;

    if (link->is_uplink) {
        return false;
    }
    return !request->device || (pci_parse(request->device, &address) && address == link->address);
}

static bool
check_device(const struct host *host, const char *device, GError **error)
{
    pci_address_t address = 0;

    if (device && !(pci_parse(device, &address) && wiring_find(host->wires, address))) {
        return fail(error, ERROR_USAGE,
                    "host %s has no wired device '%.40s'; see 'onefabric unfit list'", host->name,
                    device);
    }
    return true;
}

static bool
forget(const struct job_context *context, const struct unfit_link *unfit, GError **error)
{
    if (!unfit_link_forget(unfit, context->settings, error)) {
        return false;
    }
    audit_record(context->settings, context->actor, "maintenance", "done",
                 &(struct finding){.host_id = unfit->link->host_id,
                                   .host = unfit->link->host,
                                   .vm_id = -1,
                                   .device = unfit->link->key,
                                   .detail = unfit->reason,
                                   .found = "unfit",
                                   .wanted = "cleared"});
    return true;
}

/* Its rows are the links that are still unfit. */
enum exit_status
job_unfit_clear(const struct job_context *context, const struct unfit_clear_request *request,
                struct job_report *result, GError **error)
{
    if (!request->host) {
        error_set(error, ERROR_USAGE, "give --host; 'onefabric unfit list' shows the links");
        return STATUS_USAGE;
    }

    struct host_selection selection = {.hosts = (char *[]){request->host, NULL}};
    g_autoptr(GPtrArray) hosts = selection_hosts(context, &selection, error);

    if (!hosts || !check_device(hosts->pdata[0], request->device, error)) {
        return STATUS_FAILED;
    }

    g_autoptr(GPtrArray) before = unfit_links_load_always(context->settings, hosts);
    int cleared = 0;

    FOR_EACH (struct unfit_link, unfit, before) {
        if (!unfit->is_remembered || !is_named(request, unfit->link)) {
            continue;
        }
        if (!forget(context, unfit, error)) {
            return STATUS_FAILED;
        }
        cleared++;
    }

    g_autoptr(GPtrArray) after = unfit_links_load_always(context->settings, hosts);

    job_report_rows(result, "links", json_array(), columns);
    json_object_set_new(result->json, "cleared", json_integer(cleared));
    FOR_EACH (struct unfit_link, unfit, after) {
        if (is_named(request, unfit->link)) {
            json_array_append_new(result->rows, describe(unfit));
        }
    }
    return json_array_size(result->rows) ? STATUS_FAILED : STATUS_OK;
}

JOB_DEFINE_RUN(job_unfit_list)

JOB_DEFINE_RUN(job_unfit_clear)

const struct job_type unfit_list_job = {
    .name = "unfit list",
    .summary = "List the dead and sick links that placement avoids",
    .example = "--json",
    .has_csv = true,
    .result_size = sizeof(struct job_report),
    .run = job_unfit_list_untyped,
};

static const struct job_member clear_members[] = {
    JOB_MEMBER(struct unfit_clear_request, host, "host", JOB_TEXT, "ID|NAME", "gpu01",
               "The host whose links are in order"),
    JOB_MEMBER(struct unfit_clear_request, device, "device", JOB_TEXT, "ADDRESS", "0000:18:00.0",
               "Only the link of this PCI device"),
    {0},
};

const struct job_type unfit_clear_job = {
    .name = "unfit clear",
    .summary = "Offer links again that were dead under a VM",
    .example = "--host gpu01 --device 0000:18:00.0",
    .members = clear_members,
    .request_size = sizeof(struct unfit_clear_request),
    .result_size = sizeof(struct job_report),
    .run = job_unfit_clear_untyped,
};
