#include "jobs/wiring_remove.h"

#include "jobs/selection.h"
#include "planes/planes.h"

/* A member that is NULL matches every wire. */
struct wire_filter {
    char **hosts;
    const char *device;
    const char *leaf;
    const char *port;
};

static bool
is_chosen(const struct wire *wire, const void *context)
{
    const struct wire_filter *filter = context;
    pci_address_t address = 0;

    return (!filter->device || (pci_parse(filter->device, &address) && address == wire->address)) &&
           (!filter->leaf || g_strcmp0(filter->leaf, wire->switch_name) == 0) &&
           (!filter->port || g_strcmp0(filter->port, wire->switch_port) == 0);
}

static struct cabling_plan *
plan_removal(const struct job_context *context, const void *untyped, GPtrArray **hosts,
             GError **error)
{
    const struct wire_filter *filter = untyped;
    struct host_selection selection = {.hosts = filter->hosts};

    if (filter->hosts && !selection_narrow(context, &selection, *hosts, error)) {
        return NULL;
    }

    g_autoptr(cabling_plan_t) plan = cabling_plan_removal(*hosts, is_chosen, filter);

    if (!plan->rewirings->len) {
        error_set(error, ERROR_FAILED, "no row matches; see 'onefabric wiring export'");
        return NULL;
    }
    return g_steal_pointer(&plan);
}

enum exit_status
job_wiring_remove(const struct job_context *context, const struct wiring_remove_request *request,
                  struct wiring_result *result, GError **error)
{
    g_autofree char *leaf = request->leaf ? wiring_canonical_leaf(request->leaf) : NULL;
    g_autofree char *port = request->port ? planes_spell_port(request->port) : NULL;
    struct wire_filter filter = {request->hosts, request->device, leaf, port};

    if ((!request->hosts && !leaf) || (request->leaf && !leaf) || (request->port && !port)) {
        error_set(error, ERROR_USAGE,
                  "give --host, or --leaf with its address; --device and --port narrow that");
        return STATUS_USAGE;
    }
    return wiring_carry_out(context, &(struct wiring_change){plan_removal, &filter, NULL},
                            &request->consent, result, error);
}

JOB_DEFINE_RUN(job_wiring_remove)

static const struct job_member members[] = {
    JOB_MEMBER(struct wiring_remove_request, hosts, "host", JOB_LIST, "ID|NAME", "gpu01",
               "Remove this host's rows"),
    JOB_MEMBER(struct wiring_remove_request, device, "device", JOB_TEXT, "PCI_ADDRESS",
               "0000:18:00.0", "Remove only the row of this NIC or GPU"),
    JOB_MEMBER(struct wiring_remove_request, leaf, "leaf", JOB_TEXT, "ADDRESS", "192.0.2.21",
               "Remove the rows of this leaf, by its SPX_LEAF_IP"),
    JOB_MEMBER(struct wiring_remove_request, port, "port", JOB_TEXT, "PORT", "swp1s0",
               "Remove only the row of this port of the leaf"),
    JOB_FLAG_MEMBER(struct wiring_remove_request, consent.dry_run, "dry-run",
                    "List the rows that would go, and remove none"),
    JOB_FLAG_MEMBER(struct wiring_remove_request, consent.yes, "yes",
                    "Park their ports without asking"),
    JOB_FLAG_MEMBER(struct wiring_remove_request, consent.force, "force",
                    "Do not park the old ports, as for a leaf that is gone"),
    {0},
};

const struct job_type wiring_remove_job = {
    .name = "wiring remove",
    .summary = "Park ports and remove their rows",
    .example = "--host gpu01 --device 0000:18:00.0",
    .members = members,
    .has_csv = true,
    .request_size = sizeof(struct wiring_remove_request),
    .result_size = sizeof(struct wiring_result),
    .run = job_wiring_remove_untyped,
};
