#include "jobs/wiring_import.h"

#include "cabling/dot.h"
#include "cabling/ends.h"
#include "cabling/lift.h"
#include "cabling/review.h"
#include "cabling/sheet.h"
#include "one/hosts.h"
#include "one/objects.h"
#include "util/each.h"
#include "util/text.h"

static GPtrArray *
read_text(const struct wiring_import_request *request, const char *text, GError **error)
{
    struct sheet_options options = {.default_host = request->host};
    bool is_template = lift_recognises(text);
    bool is_graph = !is_template && dot_recognises(text);

    if ((is_template || is_graph) && request->columns) {
        error_set(error, ERROR_USAGE, "it is no sheet, so it goes without --column");
        return NULL;
    }
    if (is_template) {
        return lift_from_text(text, request->host, error);
    }
    if (is_graph) {
        return dot_read(text, error);
    }
    for (char **column = request->columns; column && *column; column++) {
        if (!headings_assign(&options, *column, error)) {
            return NULL;
        }
    }
    return sheet_read(text, &options, error);
}

static GPtrArray *
read_rows(const struct job_context *context, const struct wiring_import_request *request,
          GError **error)
{
    if ((request->file != NULL) == request->templates) {
        error_set(error, ERROR_USAGE, "give a file or --templates, and at most one --host");
        return NULL;
    }
    if (request->templates && request->columns) {
        error_set(error, ERROR_USAGE, "--column is for a sheet, and does not go with --templates");
        return NULL;
    }
    if (request->templates) {
        return lift_from_oned(context->one, request->host, error);
    }

    g_autofree char *text = job_read_file(context, request->file, SHEET_MAX_BYTES, error);

    if (!text) {
        return NULL;
    }

    GPtrArray *rows = read_text(request, text, error);

    if (!rows) {
        g_prefix_error(error, "%s: ", request->file);
    }
    return rows;
}

static struct cabling_plan *
plan_rows(const struct job_context *context, const struct wiring_import_request *request,
          const GPtrArray *hosts, const GPtrArray *rows)
{
    return cabling_plan_import(context->settings, hosts, rows,
                               (struct import_options){request->replace, request->skip_unknown});
}

static void
add_named_servers(GPtrArray *hosts, const GPtrArray *rows, int cluster_id)
{
    int last_id = ((struct host *)hosts->pdata[hosts->len - 1])->id;
    g_autoptr(directory_t) directory = directory_new(hosts);
    g_autoptr(ends_t) ends = ends_new(directory, rows);
    g_autoptr(GStringChunk) texts = g_string_chunk_new(256);

    FOR_EACH (struct row, written, rows) {
        struct row row = *written;
        bool is_ambiguous = false;

        ends_sort_out(ends, &row, texts);

        const char *name = row.cells[COLUMN_HOST];

        if (row.fate == ROW_USED && text_matches("[[:alpha:]][\\w.-]{0,127}", name) &&
            !directory_find(directory, name, row.host_number, &is_ambiguous) && !is_ambiguous) {
            struct host *server = host_new(++last_id, name);

            server->cluster_id = cluster_id;
            server->bare_metal = true;
            g_ptr_array_add(hosts, server);
            directory_add(directory, server);
        }
    }
}

/* They first join 'hosts' in name only, so that a sheet with faults registers none. */
static bool
register_servers(const struct job_context *context, const struct wiring_import_request *request,
                 const GPtrArray *rows, GPtrArray **hosts, GError **error)
{
    int last_known = ((struct host *)(*hosts)->pdata[(*hosts)->len - 1])->id;
    int cluster_id = 0;

    if (request->cluster &&
        !one_find(context->one, ONE_CLUSTER, request->cluster, &cluster_id, error)) {
        return false;
    }
    add_named_servers(*hosts, rows, cluster_id);

    g_autoptr(cabling_plan_t) trial = plan_rows(context, request, *hosts, rows);

    if (trial->problems->len || request->consent.dry_run) {
        return true;
    }
    FOR_EACH (struct rewiring, rewiring, trial->rewirings) {
        if (rewiring->host->id > last_known &&
            !one_add_bare_metal(context->one, rewiring->host->name, cluster_id, error)) {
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

    g_autoptr(directory_t) directory = directory_new(hosts);
    const struct host *host = directory_find(directory, request->host, NUMBER_IS_ID, NULL);

    FOR_EACH (struct row, row, rows) {
        const char *name = row->cells[COLUMN_HOST];

        if (row->has_ends) {
            return fail(error, ERROR_USAGE,
                        "the file names both ends of each cable, so it goes without --host");
        }
        if (name && row->fate == ROW_USED &&
            directory_find(directory, name, row->host_number, NULL) != host) {
            return fail(error, ERROR_USAGE, "the file names host %.60s, so it goes without --host",
                        name);
        }
    }
    return true;
}

struct sheet_import {
    const struct wiring_import_request *request;
    const GPtrArray *rows;
};

static struct cabling_plan *
plan_import(const struct job_context *context, const void *untyped, GPtrArray **hosts,
            GError **error)
{
    const struct sheet_import *import = untyped;
    const struct wiring_import_request *request = import->request;

    if (!check_one_host(request, *hosts, import->rows, error)) {
        return NULL;
    }
    if (request->bare_metal && !register_servers(context, request, import->rows, hosts, error)) {
        return NULL;
    }

    struct cabling_plan *plan = plan_rows(context, request, *hosts, import->rows);

    cabling_review(plan, context->settings, *hosts);
    return plan;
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

    g_autoptr(GPtrArray) rows = read_rows(context, request, error);
    struct sheet_import import = {request, rows};

    if (!rows) {
        return STATUS_FAILED;
    }
    return wiring_carry_out(context, &(struct wiring_change){plan_import, &import, NULL},
                            &request->consent, result, error);
}

JOB_DEFINE_RUN(job_wiring_import)

static const struct job_member members[] = {
    JOB_MEMBER(
        struct wiring_import_request, file, "sheet", JOB_FILE, "[FILE]", NULL,
        "A sheet as CSV, nvidia-smi's CSV, a topology.dot or a VM template; '-' is standard input"),
    JOB_FLAG_MEMBER(struct wiring_import_request, templates, "templates",
                    "Read the SPX_* attributes of oneadmin's VM templates"),
    JOB_MEMBER(struct wiring_import_request, host, "host", JOB_TEXT, "ID|NAME", "gpu01",
               "The host of the rows that name none"),
    JOB_MEMBER(struct wiring_import_request, columns, "column", JOB_LIST, "NAME=HEADING",
               "host=Machine",
               "Read the column with that heading as host, pci_address, nic_ip, leaf, port, ..."),
    JOB_FLAG_MEMBER(struct wiring_import_request, skip_unknown, "skip-unknown",
                    "Skip and name the rows whose host, interface, leaf or address is not known"),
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
    .summary = "Read the cabling from a sheet, a topology.dot or VM templates",
    .example = "cabling.csv --dry-run",
    .members = members,
    .has_csv = true,
    .request_size = sizeof(struct wiring_import_request),
    .result_size = sizeof(struct wiring_result),
    .run = job_wiring_import_untyped,
};
