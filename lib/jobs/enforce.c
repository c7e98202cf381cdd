#include "jobs/enforce.h"

#include "audit/audit.h"
#include "jobs/sync.h"
#include "model/host_mode.h"
#include "one/raft.h"
#include "planes/enforcer.h"
#include "util/each.h"

static const struct plane *
find_plane(const struct settings *settings, const char *name, GError **error)
{
    FOR_EACH_PLANE (plane) {
        if (plane->enforcer && plane->enforcer->has_fabric(settings, name)) {
            return plane;
        }
    }
    error_set(
        error, ERROR_USAGE,
        "'%s' is not a fabric whose default partition onefabric removes; see 'onefabric fabric list'",
        name);
    return NULL;
}

/* The hosts that have a port in the default partition. */
struct members {
    const GPtrArray *keys;
    GPtrArray *hosts;
    int unwired;
};

static bool
is_member(const struct members *members, const char *key)
{
    return key &&
           g_ptr_array_find_with_equal_func((GPtrArray *)members->keys, key, g_str_equal, NULL);
}

static int
count_members(const struct members *members, const struct host *host)
{
    int count = 0;

    FOR_EACH (struct wire, wire, host->wires) {
        count += is_member(members, wire->key);
    }
    return count;
}

static bool
find_hosts(const struct job_context *context, struct members *members, GError **error)
{
    members->hosts = selection_read_all(context, error);
    members->unwired = (int)members->keys->len;
    for (guint i = members->hosts ? members->hosts->len : 0; i > 0; i--) {
        int count = count_members(members, members->hosts->pdata[i - 1]);

        members->unwired -= count;
        if (!count) {
            g_ptr_array_remove_index(members->hosts, i - 1);
        }
    }
    return members->hosts != NULL;
}

static void
add_row(json_t *rows, const char *tenant, int vm_id, const char *host, int gpus, const char *detail)
{
    json_array_append_new(rows, json_pack("{s:o, s:o, s:o, s:i, s:o}", "tenant", json_text(tenant),
                                          "vm", json_id(vm_id), "host", json_text(host), "gpus",
                                          gpus, "detail", json_text(detail)));
}

/* One row for each VM, or for each tenant of a server. */
static void
count_holder(json_t *rows, const struct finding *holder, const char *detail)
{
    size_t index = 0;
    json_t *row = NULL;

    json_array_foreach (rows, index, row) {
        if (json_int_at(row, "vm", -1) == holder->vm_id &&
            g_strcmp0(json_text_at(row, "host"), holder->host) == 0 &&
            g_strcmp0(json_text_at(row, "tenant"), holder->tenant) == 0) {
            json_object_set_new(row, "gpus", json_integer(json_int_at(row, "gpus", 0) + 1));
            return;
        }
    }
    add_row(rows, holder->tenant, holder->vm_id, holder->host, 1, detail);
}

static void
add_host(json_t *rows, const struct members *members, const struct host *host,
         const GPtrArray *holders)
{
    bool enforces = host_enforces(host);
    const char *unknown = NULL;
    int left = count_members(members, host);

    FOR_EACH (struct finding, holder, holders) {
        if (holder->host_id == host->id && is_member(members, holder->device)) {
            count_holder(
                rows, holder,
                enforces ? "its running jobs are cut"
                         : "its jobs are cut, and its GPUs are unusable until its host enforces");
            left--;
        } else if (holder->host_id == host->id && !holder->device) {
            unknown = holder->detail;
        }
    }
    if (left && unknown) {
        g_autofree char *detail = g_strconcat("cannot tell what runs there: ", unknown, NULL);

        add_row(rows, NULL, -1, host->name, left, detail);
    } else if (left && host->bare_metal) {
        add_row(rows, NULL, -1, host->name, left,
                "they are no tenant's, and are unusable until they are assigned");
    } else if (left && !enforces) {
        add_row(rows, NULL, -1, host->name, left,
                "they are idle, and are unusable until their host enforces");
    }
}

static json_t *
list_affected(const struct job_context *context, const struct members *members)
{
    struct sync sync = job_sync_of(context);
    g_autoptr(GPtrArray) holders = sync_holders(&sync, members->hosts, NULL);
    json_t *rows = json_array();

    FOR_EACH (struct host, host, members->hosts) {
        add_host(rows, members, host, holders);
    }
    if (members->unwired > 0) {
        add_row(rows, NULL, -1, NULL, members->unwired,
                "no host is wired to them, so whatever runs there is cut for good");
    }
    return rows;
}

static void
record(const struct job_context *context, const struct plane *plane, const char *name,
       const struct job_report *affected, const GError *error)
{
    g_autofree char *device = g_strconcat(name, " default partition", NULL);
    g_autoptr(GString) cut = g_string_new(NULL);
    size_t index = 0;
    json_t *row = NULL;

    json_array_foreach (affected->rows, index, row) {
        if (json_int_at(row, "vm", -1) >= 0) {
            g_string_append_printf(cut, "%s%d", cut->len ? ", " : "it was used by VM ",
                                   json_int_at(row, "vm", -1));
        }
    }
    audit_record(context->settings, context->actor, "setup", error ? "failed" : "done",
                 &(struct finding){.plane = plane->name,
                                   .host_id = -1,
                                   .vm_id = -1,
                                   .device = device,
                                   .found = "present",
                                   .wanted = "removed",
                                   .detail = error ? error->message : cut->str});
}

/* The GPUs that are in use are in no partition now, and cannot work until they are in one. */
static enum exit_status
sync_hosts(const struct job_context *context, const GPtrArray *hosts, GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

    FOR_EACH (struct host, host, hosts) {
        g_autofree char *id = g_strdup_printf("%d", host->id);

        g_strv_builder_add(builder, id);
    }

    g_auto(GStrv) ids = g_strv_builder_end(builder);
    g_autoptr(GError) cause = NULL;
    struct survey_result result = {0};
    enum exit_status status =
        job_sync(context, &(struct sync_request){.selection.hosts = ids}, &result, &cause);

    job_report_clear(&result.report);
    if (cause || status != STATUS_OK) {
        error_set(
            error, ERROR_FAILED,
            "the default partition is gone, but not all of its hosts are as they should be; run 'onefabric sync' to see why");
        return STATUS_FAILED;
    }
    return STATUS_OK;
}

enum exit_status
job_fabric_enforce(const struct job_context *context, const struct enforce_request *request,
                   struct enforce_result *result, GError **error)
{
    static const char *const columns[] = {"tenant", "vm", "host", "gpus", "detail", NULL};
    const struct settings *settings = context->settings;
    const struct plane *plane = find_plane(settings, request->name, error);
    g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func(g_free);
    struct members members = {.keys = keys};
    int term = TERM_SOLO;

    if (!plane || !one_check_leader(context->one, &term, error) ||
        !plane->enforcer->list_members(settings, request->name, &result->was_there, keys, error) ||
        !find_hosts(context, &members, error)) {
        return STATUS_FAILED;
    }

    g_autoptr(GPtrArray) hosts = members.hosts;

    job_report_rows(&result->report, "affected", list_affected(context, &members), columns);
    json_object_set_new(result->report.json, "default_partition", json_boolean(result->was_there));
    json_object_set_new(result->report.json, "removed", json_false());
    if (json_array_size(result->report.rows)) {
        job_preview(context, &result->report);
    }
    if (!result->was_there || request->dry_run) {
        return STATUS_OK;
    }
    if (!job_confirm(context, request->yes,
                     "removes the default partition, and cuts all jobs in it")) {
        error_set(error, ERROR_FAILED,
                  "the default partition was left; check whose jobs it has, then add --yes");
        return STATUS_FAILED;
    }
    result->removed = plane->enforcer->remove_default(settings, request->name, keys, error);
    record(context, plane, request->name, &result->report, *error);
    json_object_set_new(result->report.json, "removed", json_boolean(result->removed));
    if (!result->removed) {
        return STATUS_FAILED;
    }
    return hosts->len ? sync_hosts(context, hosts, error) : STATUS_OK;
}

JOB_DEFINE_RUN(job_fabric_enforce)

static const struct job_member enforce_members[] = {
    JOB_MEMBER(struct enforce_request, name, "name", JOB_ARGUMENT, "NAME", NULL,
               "The NVLink domain, as 'fabric list' calls it"),
    JOB_FLAG_MEMBER(struct enforce_request, dry_run, "dry-run",
                    "List whose jobs it would cut, and change nothing"),
    JOB_FLAG_MEMBER(struct enforce_request, yes, "yes", "Remove the partition without asking"),
    {0},
};

const struct job_type fabric_enforce_job = {
    .name = "fabric enforce",
    .summary = "Remove the default partition of an NVLink domain",
    .example = "rack1 --dry-run",
    .members = enforce_members,
    .has_csv = true,
    .request_size = sizeof(struct enforce_request),
    .result_size = sizeof(struct enforce_result),
    .run = job_fabric_enforce_untyped,
};
