#include "jobs/adopt.h"

#include "audit/audit.h"
#include "jobs/names.h"
#include "one/objects.h"
#include "tenant/adopt.h"

static bool
read_attribution(struct one *one, const struct adopt_request *request,
                 struct attribution *attribution, GError **error)
{
    int networks = (request->vrf != NULL) + (request->pkey != NULL) + (request->partition != NULL);
    int owners = (request->user != NULL) + (request->group != NULL);

    *attribution = (struct attribution){.vrf = request->vrf, .uid = -1, .gid = -1};
    if (networks > 1 || owners > networks) {
        return fail(error, ERROR_USAGE,
                    "give --vrf, --pkey or --partition with one of --user and --group");
    }
    if (request->pkey && !adopt_read_name("pkey", request->pkey, attribution, error)) {
        return false;
    }
    if (request->partition &&
        !adopt_read_name("partition", request->partition, attribution, error)) {
        return false;
    }
    if (request->user) {
        return one_find(one, ONE_USER, request->user, &attribution->uid, error);
    }
    if (request->group) {
        const char *group = !*request->group && request->vrf ? request->vrf : request->group;

        return one_find(one, ONE_GROUP, group, &attribution->gid, error);
    }
    return true;
}

static bool
is_adopted(const json_t *row)
{
    return g_str_equal(json_text_at(row, "action"), "adopt");
}

static bool
adopt_row(const struct sync *sync, const json_t *row, GError **error)
{
    g_autofree char *grant = adopt_describe(row);

    if (!adopt_apply_row(sync, row, error)) {
        return false;
    }
    audit_record(sync->settings, sync->actor, "tenant", "done",
                 &(struct finding){.host_id = -1,
                                   .vm_id = -1,
                                   .tenant = (char *)json_text_at(row, "tenant"),
                                   .wanted = grant,
                                   .detail = "adopted"});
    return true;
}

/* A network that was named is to end up as its owner's. */
static bool
check_named(const json_t *rows, const struct attribution *attribution, GError **error)
{
    bool has_owner = attribution->uid >= 0 || attribution->gid >= 0;
    size_t index = 0;
    json_t *row = NULL;

    json_array_foreach (rows, index, row) {
        if (g_str_equal(json_text_at(row, "action"), "leave")) {
            return fail(error, ERROR_FAILED, "nothing was adopted: %s",
                        json_text_at(row, "detail"));
        }
        if (has_owner && (json_int_at(row, "user", -1) != attribution->uid ||
                          json_int_at(row, "group", -1) != attribution->gid)) {
            return fail(
                error, ERROR_FAILED,
                "nothing was adopted: it is tenant %s's, which has another owner; see 'onefabric tenant list'",
                json_text_at(row, "tenant"));
        }
    }
    return true;
}

enum exit_status
job_adopt(const struct job_context *context, const struct adopt_request *request,
          struct adopt_result *result, GError **error)
{
    g_autoptr(GPtrArray) columns = g_ptr_array_new();
    struct sync sync = job_sync_of(context);
    struct attribution attribution;

    if (!read_attribution(context->one, request, &attribution, error)) {
        return STATUS_FAILED;
    }

    g_autoptr(json_t) rows = adopt_plan_all(&sync, &attribution, error);
    size_t index = 0;
    json_t *row = NULL;
    bool any = false;

    if (!rows) {
        return STATUS_FAILED;
    }
    adopt_columns(context->settings, columns);
    g_ptr_array_add(columns, NULL);
    job_report_rows(&result->report, "vrfs", json_incref(rows),
                    (const char *const *)columns->pdata);
    names_put_in_rows(context, &result->report.rows);
    job_preview(context, &result->report);
    json_array_foreach (rows, index, row) {
        any |= is_adopted(row);
    }
    if (request->dry_run) {
        return STATUS_OK;
    }
    if (!any) {
        bool is_named = request->vrf || request->pkey || request->partition;

        return !is_named || check_named(rows, &attribution, error) ? STATUS_OK : STATUS_FAILED;
    }
    if (!job_confirm(context, request->yes, "makes these tenants and changes no switch")) {
        error_set(error, ERROR_FAILED, "nothing was adopted; check the list, then add --yes");
        return STATUS_FAILED;
    }
    json_array_foreach (rows, index, row) {
        if (!is_adopted(row)) {
            continue;
        }
        if (!adopt_row(&sync, row, error)) {
            return STATUS_FAILED;
        }
        result->adopted++;
    }
    return STATUS_OK;
}

JOB_DEFINE_RUN(job_adopt)

static const struct job_member members[] = {
    JOB_MEMBER(struct adopt_request, vrf, "vrf", JOB_TEXT, "NAME", "blue",
               "Adopt only this VRF, on your word"),
    JOB_MEMBER(struct adopt_request, pkey, "pkey", JOB_TEXT, "0xNNNN", "0x0010",
               "Adopt only this PKey, on your word"),
    JOB_MEMBER(struct adopt_request, partition, "partition", JOB_TEXT, "ID", "7",
               "Adopt only this NVLink partition, on your word"),
    JOB_MEMBER(struct adopt_request, user, "user", JOB_TEXT, "ID|NAME", "alice",
               "The user whose network that is"),
    JOB_MEMBER(struct adopt_request, group, "group", JOB_OPTIONAL_TEXT, "ID|NAME", "research",
               "The group whose network that is; by default the one called as the VRF is"),
    JOB_FLAG_MEMBER(struct adopt_request, dry_run, "dry-run",
                    "List what would be adopted, and store nothing"),
    JOB_FLAG_MEMBER(struct adopt_request, yes, "yes", "Make the tenants without asking"),
    {0},
};

const struct job_type adopt_job = {
    .name = "adopt",
    .summary = "Make tenants of the VRFs, PKeys and NVLink partitions that exist",
    .example = "--dry-run",
    .members = members,
    .has_csv = true,
    .request_size = sizeof(struct adopt_request),
    .result_size = sizeof(struct adopt_result),
    .run = job_adopt_untyped,
};
