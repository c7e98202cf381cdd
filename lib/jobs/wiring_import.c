#include "jobs/wiring_import.h"

#include "cabling/lift.h"
#include "cabling/sheet.h"
#include "one/hosts.h"
#include "one/objects.h"
#include "util/each.h"
#include "util/text.h"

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

/* 'index' maps each host's name, in lower case, and its id to the host.  The first host wins. */
static void
index_host(GHashTable *index, const struct host *host)
{
    char *keys[] = {g_ascii_strdown(host->name, -1), g_strdup_printf("%d", host->id)};

    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        if (g_hash_table_contains(index, keys[i])) {
            g_free(keys[i]);
        } else {
            g_hash_table_insert(index, keys[i], (void *)host);
        }
    }
}

static GHashTable *
index_hosts(const GPtrArray *hosts)
{
    GHashTable *index = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (guint i = 0; i < hosts->len; i++) {
        index_host(index, hosts->pdata[i]);
    }
    return index;
}

static const struct host *
find_host(GHashTable *index, const char *name)
{
    g_autofree char *lower = g_ascii_strdown(name, -1);
    const struct host *host = g_hash_table_lookup(index, lower);
    int id = -1;

    if (host || !text_to_int(name, 0, G_MAXINT, &id)) {
        return host;
    }

    /* An id may be written as 007. */
    g_autofree char *number = g_strdup_printf("%d", id);

    return g_hash_table_lookup(index, number);
}

/* They first join 'hosts' in name only, so that a sheet with faults registers none. */
static bool
register_servers(const struct job_context *context, const struct wiring_import_request *request,
                 const GPtrArray *rows, GPtrArray **hosts, GError **error)
{
    guint known = (*hosts)->len;
    int last_id = ((struct host *)(*hosts)->pdata[known - 1])->id;
    int cluster_id = 0;
    g_autoptr(GHashTable) index = index_hosts(*hosts);

    if (request->cluster &&
        !one_find(context->one, ONE_CLUSTER, request->cluster, &cluster_id, error)) {
        return false;
    }
    FOR_EACH (struct row, row, rows) {
        const char *name = row->cells[COLUMN_HOST];

        if (text_matches("[[:alpha:]][\\w.-]{0,127}", name) && !find_host(index, name)) {
            struct host *server = host_new(++last_id, name);

            server->cluster_id = cluster_id;
            g_ptr_array_add(*hosts, server);
            index_host(index, server);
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

    g_autoptr(GHashTable) index = index_hosts(hosts);

    FOR_EACH (struct row, row, rows) {
        const char *name = row->cells[COLUMN_HOST];

        if (name && find_host(index, name) != find_host(index, request->host)) {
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
    return cabling_plan_import(*hosts, import->rows, request->replace);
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
    .members = members,
    .has_csv = true,
    .request_size = sizeof(struct wiring_import_request),
    .result_size = sizeof(struct wiring_result),
    .run = job_wiring_import_untyped,
};
