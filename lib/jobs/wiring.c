#include "jobs/wiring.h"

#include <unistd.h>

#include "cabling/apply.h"
#include "cabling/approve.h"
#include "cabling/lift.h"
#include "cabling/sheet.h"
#include "one/hosts.h"
#include "one/objects.h"
#include "util/each.h"
#include "util/text.h"

#define MAX_COMPLAINTS 50

void
wiring_complain(const struct job_context *context, const char *prefix, const GPtrArray *texts)
{
    for (guint i = 0; i < MIN(texts->len, MAX_COMPLAINTS); i++) {
        job_complain(context, "%s%s", prefix, (const char *)texts->pdata[i]);
    }
    if (texts->len > MAX_COMPLAINTS) {
        job_complain(context, "%sand %u more", prefix, texts->len - MAX_COMPLAINTS);
    }
}

static bool
lock_unless_dry(const struct job_context *context, const struct wiring_consent *consent, int *lock,
                GError **error)
{
    struct sync sync = job_sync_of(context);

    if (consent->dry_run) {
        return true;
    }
    *lock = cabling_lock(&sync, error);
    return *lock >= 0;
}

static void
unlock(int lock)
{
    if (lock >= 0) {
        close(lock);
    }
}

struct wiring_change {
    const struct cabling_plan *plan;
    GHashTable *cloud_wiring;
    const char *deed; /* With NULL, the operator is asked only before ports are parked. */
};

static bool
is_confirmed(const struct job_context *context, const struct wiring_change *change, bool yes)
{
    const char *deed = change->deed;

    FOR_EACH (struct rewiring, rewiring, change->plan->rewirings) {
        if (!deed && rewiring->released->len) {
            deed = "parks the old ports of these rows";
        }
    }
    if (!deed || !change->plan->rewirings->len) {
        return true;
    }
    return job_confirm(context, yes, deed);
}

static bool
carry_out(const struct job_context *context, const struct wiring_change *change,
          const struct wiring_consent *consent, struct wiring_result *result, GError **error)
{
    const struct cabling_plan *plan = change->plan;
    struct sync sync = job_sync_of(context);

    if (plan->problems->len) {
        wiring_complain(context, "", plan->problems);
        return fail(error, ERROR_FAILED, "nothing was written; correct %u row(s)",
                    plan->problems->len);
    }
    wiring_complain(context, "warning: ", plan->warnings);
    job_report_rows(&result->report, "changes", json_incref(plan->changes),
                    (const char *[]){"change", "host", "device", "before", "after", NULL});
    result->hosts = plan->rewirings->len;
    result->only_planned = consent->dry_run;
    job_preview(context, &result->report);
    if (consent->dry_run) {
        return true;
    }
    if (!is_confirmed(context, change, consent->yes)) {
        return fail(error, ERROR_FAILED,
                    "no row was written: rows would change or go; check them, then add --yes");
    }
    sync.cloud_wiring = change->cloud_wiring;
    return cabling_apply(&sync, plan, consent->force, error);
}

static GPtrArray *
read_rows(const struct job_context *context, const struct wiring_import_request *request,
          GError **error)
{
    if ((request->file != NULL) == request->templates) {
        error_set(error, ERROR_USAGE, "give a file or --templates, and at most one --host");
        return NULL;
    }
    if (request->templates) {
        return lift_from_oned(context->one, request->host, error);
    }

    g_autofree char *text = job_read_file(context, request->file, SHEET_MAX_BYTES, error);
    GPtrArray *rows = NULL;

    if (!text) {
        return NULL;
    }
    if (lift_recognises(text)) {
        rows = lift_from_text(text, request->host, error);
    } else {
        rows = sheet_read(text, request->host, error);
    }
    if (!rows) {
        g_prefix_error(error, "%s: ", request->file);
    }
    return rows;
}

static const struct host *
find_host(const GPtrArray *hosts, const char *name)
{
    int id = -1;

    FOR_EACH (struct host, host, hosts) {
        if (g_ascii_strcasecmp(host->name, name) == 0 ||
            (text_to_int(name, 0, G_MAXINT, &id) && id == host->id)) {
            return host;
        }
    }
    return NULL;
}

/* They first join 'hosts' in name only, so that a sheet with faults registers none. */
static bool
register_servers(const struct job_context *context, const struct wiring_import_request *request,
                 const GPtrArray *rows, GPtrArray **hosts, GError **error)
{
    guint known = (*hosts)->len;
    int last_id = ((struct host *)(*hosts)->pdata[known - 1])->id;
    int cluster_id = 0;

    if (request->cluster &&
        !one_find(context->one, ONE_CLUSTER, request->cluster, &cluster_id, error)) {
        return false;
    }
    FOR_EACH (struct row, row, rows) {
        const char *name = row->cells[COLUMN_HOST];

        if (text_matches("[[:alpha:]][\\w.-]{0,127}", name) && !find_host(*hosts, name)) {
            struct host *server = host_new(++last_id, name);

            server->cluster_id = cluster_id;
            g_ptr_array_add(*hosts, server);
        }
    }

    g_autoptr(cabling_plan_t) trial = cabling_plan_import(*hosts, rows, request->replace);

    if (trial->problems->len || request->consent.dry_run) {
        return true;
    }
    for (guint i = known; i < (*hosts)->len; i++) {
        if (!one_add_bare_metal(context->one, ((struct host *)(*hosts)->pdata[i])->name, cluster_id,
                                error)) {
            return false;
        }
    }
    g_ptr_array_unref(*hosts);
    *hosts = one_read_hosts(context->one, error);
    return *hosts != NULL;
}

/* With a column of hosts, --host would narrow nothing. */
static bool
check_one_host(const struct wiring_import_request *request, const GPtrArray *hosts,
               const GPtrArray *rows, GError **error)
{
    if (!request->host || !request->file) {
        return true;
    }
    FOR_EACH (struct row, row, rows) {
        const char *name = row->cells[COLUMN_HOST];

        if (name && find_host(hosts, name) != find_host(hosts, request->host)) {
            return fail(error, ERROR_USAGE, "the file names host %.60s, so it goes without --host",
                        name);
        }
    }
    return true;
}

static bool
import_rows(const struct job_context *context, const struct wiring_import_request *request,
            struct wiring_result *result, GError **error)
{
    g_autoptr(GPtrArray) rows = read_rows(context, request, error);

    if (!rows) {
        return false;
    }

    g_autoptr(GPtrArray) hosts = one_read_hosts(context->one, error);

    if (!hosts || !check_one_host(request, hosts, rows, error)) {
        return false;
    }
    if (request->bare_metal && !register_servers(context, request, rows, &hosts, error)) {
        return false;
    }

    g_autoptr(GHashTable) wiring = hosts_wiring(hosts);
    g_autoptr(cabling_plan_t) plan = cabling_plan_import(hosts, rows, request->replace);

    return carry_out(context, &(struct wiring_change){plan, wiring, NULL}, &request->consent,
                     result, error);
}

enum exit_status
job_wiring_import(const struct job_context *context, const struct wiring_import_request *request,
                  struct wiring_result *result, GError **error)
{
    if (request->cluster && !request->bare_metal) {
        error_set(error, ERROR_USAGE,
                  "--cluster is where --bare-metal registers servers, and goes only with it");
        return STATUS_USAGE;
    }

    int lock = -1;

    if (!lock_unless_dry(context, &request->consent, &lock, error)) {
        return STATUS_FAILED;
    }

    bool ok = import_rows(context, request, result, error);

    unlock(lock);
    return ok ? STATUS_OK : STATUS_FAILED;
}

static bool
approve_rows(const struct job_context *context, const struct wiring_approve_request *request,
             struct wiring_result *result, GError **error)
{
    g_autoptr(GPtrArray) hosts = one_read_hosts(context->one, error);
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();

    if (!hosts) {
        return false;
    }
    g_ptr_array_extend(chosen, hosts, NULL, NULL);
    if (!selection_narrow_with_offline(context, &request->selection, chosen, error)) {
        return false;
    }

    g_autoptr(GHashTable) wiring = hosts_wiring(hosts);
    g_autoptr(cabling_plan_t) plan = cabling_plan_approval(hosts, chosen);
    struct wiring_change change = {plan, wiring,
                                   "approves these rows, which a host can have written itself"};

    return carry_out(context, &change, &request->consent, result, error);
}

enum exit_status
job_wiring_approve(const struct job_context *context, const struct wiring_approve_request *request,
                   struct wiring_result *result, GError **error)
{
    int lock = -1;

    if (!lock_unless_dry(context, &request->consent, &lock, error)) {
        return STATUS_FAILED;
    }

    bool ok = approve_rows(context, request, result, error);

    unlock(lock);
    return ok ? STATUS_OK : STATUS_FAILED;
}

/* A member that is NULL matches every wire. */
struct wire_filter {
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
           (!filter->leaf || g_strcmp0(filter->leaf, wire->leaf) == 0) &&
           (!filter->port || g_strcmp0(filter->port, wire->port) == 0);
}

static bool
remove_rows(const struct job_context *context, const struct wiring_remove_request *request,
            struct wiring_result *result, GError **error)
{
    g_autofree char *leaf = request->leaf ? wiring_canonical_leaf(request->leaf) : NULL;
    g_autofree char *port = request->port ? wiring_canonical_port(request->port) : NULL;

    if ((!request->hosts && !leaf) || (request->leaf && !leaf) || (request->port && !port)) {
        return fail(error, ERROR_USAGE,
                    "give --host, or --leaf with its address; --device and --port narrow that");
    }

    g_autoptr(GPtrArray) hosts = one_read_hosts(context->one, error);

    if (!hosts) {
        return false;
    }

    g_autoptr(GHashTable) wiring = hosts_wiring(hosts);
    struct host_selection selection = {.hosts = request->hosts};

    if (request->hosts && !selection_narrow(context, &selection, hosts, error)) {
        return false;
    }

    g_autoptr(cabling_plan_t) plan =
        cabling_plan_removal(hosts, is_chosen, &(struct wire_filter){request->device, leaf, port});

    if (!plan->rewirings->len) {
        return fail(error, ERROR_FAILED, "no row matches; see 'onefabric wiring export'");
    }
    return carry_out(context, &(struct wiring_change){plan, wiring, NULL}, &request->consent,
                     result, error);
}

enum exit_status
job_wiring_remove(const struct job_context *context, const struct wiring_remove_request *request,
                  struct wiring_result *result, GError **error)
{
    int lock = -1;

    if (!lock_unless_dry(context, &request->consent, &lock, error)) {
        return STATUS_FAILED;
    }

    bool ok = remove_rows(context, request, result, error);

    unlock(lock);
    return ok ? STATUS_OK : STATUS_FAILED;
}

JOB_DEFINE_RUN(job_wiring_import)

JOB_DEFINE_RUN(job_wiring_approve)

JOB_DEFINE_RUN(job_wiring_remove)

static const struct job_member import_members[] = {
    JOB_MEMBER(struct wiring_import_request, file, "sheet", JOB_FILE, "[FILE]", NULL,
               "A sheet as CSV, or a VM template; '-' is standard input"),
    JOB_FLAG_MEMBER(struct wiring_import_request, templates, "templates",
                    "Read the SPX_* attributes of oneadmin's VM templates"),
    JOB_MEMBER(struct wiring_import_request, host, "host", JOB_TEXT, "ID|NAME", "gpu01",
               "The host of the rows that name none"),
    JOB_FLAG_MEMBER(struct wiring_import_request, bare_metal, "bare-metal",
                    "Register the servers that OpenNebula does not know"),
    JOB_MEMBER(struct wiring_import_request, cluster, "cluster", JOB_TEXT, "ID|NAME", "rail-a",
               "The cluster in which --bare-metal registers them"),
    JOB_FLAG_MEMBER(struct wiring_import_request, replace, "replace",
                    "Remove the other rows of each host that is named"),
    JOB_FLAG_MEMBER(struct wiring_import_request, consent.dry_run, "dry-run",
                    "List the rows that would change, and write none"),
    JOB_FLAG_MEMBER(struct wiring_import_request, consent.yes, "yes",
                    "Park the old ports of rows that change or go, without asking"),
    JOB_FLAG_MEMBER(struct wiring_import_request, consent.force, "force",
                    "Do not park the old ports, as for a leaf that is gone"),
    {0},
};

const struct job_type wiring_import_job = {
    .name = "wiring import",
    .summary = "Read the cabling from a sheet or from VM templates",
    .example = "cabling.csv --dry-run",
    .members = import_members,
    .has_csv = true,
    .request_size = sizeof(struct wiring_import_request),
    .result_size = sizeof(struct wiring_result),
    .run = job_wiring_import_untyped,
};

static const struct job_member approve_members[] = {
    SELECTION_MEMBERS(struct wiring_approve_request, "Approve only the rows of"),
    JOB_FLAG_MEMBER(struct wiring_approve_request, consent.dry_run, "dry-run",
                    "List the edited rows, and approve none"),
    JOB_FLAG_MEMBER(struct wiring_approve_request, consent.yes, "yes",
                    "Approve them without asking, though a host can have written them"),
    JOB_FLAG_MEMBER(struct wiring_approve_request, consent.force, "force",
                    "Do not park the old ports, as for a leaf that is gone"),
    {0},
};

const struct job_type wiring_approve_job = {
    .name = "wiring approve",
    .summary = "Make rows that were edited in hosts' templates count",
    .example = "--host gpu01",
    .members = approve_members,
    .has_csv = true,
    .request_size = sizeof(struct wiring_approve_request),
    .result_size = sizeof(struct wiring_result),
    .run = job_wiring_approve_untyped,
};

static const struct job_member remove_members[] = {
    JOB_MEMBER(struct wiring_remove_request, hosts, "host", JOB_LIST, "ID|NAME", "gpu01",
               "Remove this host's rows"),
    JOB_MEMBER(struct wiring_remove_request, device, "device", JOB_TEXT, "PCI_ADDRESS",
               "0000:18:00.0", "Remove only the row of this NIC"),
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
    .members = remove_members,
    .has_csv = true,
    .request_size = sizeof(struct wiring_remove_request),
    .result_size = sizeof(struct wiring_result),
    .run = job_wiring_remove_untyped,
};
