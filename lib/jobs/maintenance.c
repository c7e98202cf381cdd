#include "jobs/maintenance.h"

#include "audit/audit.h"
#include "audit/query.h"
#include "jobs/fanout.h"
#include "jobs/names.h"
#include "one/documents.h"
#include "one/maintenance.h"
#include "one/objects.h"
#include "planes/planes.h"
#include "util/clock.h"
#include "util/each.h"
#include "util/text.h"

static bool
read_leaf_and_port(const struct maintenance_request *request, struct maintenance *place,
                   GError **error)
{
    place->leaf = wiring_canonical_leaf(request->leaf);
    if (!place->leaf) {
        return fail(error, ERROR_USAGE, "'%s' is not an IP address; give the leaf's SPX_LEAF_IP",
                    request->leaf);
    }
    if (!request->port) {
        return true;
    }
    place->port = planes_spell_port(request->port);
    if (!place->port) {
        return fail(error, ERROR_USAGE, "'%s' is not one port like swp1 or swp1s0", request->port);
    }
    return true;
}

static bool
read_host(const struct job_context *context, char *name, struct maintenance *place, GError **error)
{
    /* An id needs no look-up, so the maintenance of a deleted host can be ended. */
    if (text_to_int(name, 0, G_MAXINT, &place->host_id)) {
        return true;
    }

    struct host_selection selection = {.hosts = (char *[]){name, NULL}};
    g_autoptr(GPtrArray) hosts = selection_hosts(context, &selection, error);

    if (!hosts) {
        return false;
    }
    place->host_id = ((struct host *)hosts->pdata[0])->id;
    return true;
}

static bool
read_plane(const char *text, struct maintenance *place, GError **error)
{
    place->confirmed = maintenance_confirmed_new();
    if (!text_to_int(text, 0, G_MAXINT, &place->rail_plane)) {
        return fail(error, ERROR_USAGE, "'%s' is not the number of a plane; the first is 0", text);
    }
    return true;
}

static struct maintenance *
read_place(const struct job_context *context, const struct maintenance_request *request,
           GError **error)
{
    g_autoptr(maintenance_t) place = g_new0(struct maintenance, 1);
    bool is_valid = false;

    place->host_id = -1;
    if (request->plane && !request->host && !request->leaf && !request->port) {
        is_valid = read_plane(request->plane, place, error);
    } else if (request->host && !request->leaf && !request->port && !request->plane) {
        is_valid = read_host(context, request->host, place, error);
    } else if (request->leaf && !request->host && !request->plane) {
        is_valid = read_leaf_and_port(request, place, error);
    } else {
        error_set(error, ERROR_USAGE,
                  "give one --host, or --leaf with or without --port, or one --plane");
    }
    return is_valid ? g_steal_pointer(&place) : NULL;
}

static char *
place_for_people(const struct job_context *context, const struct maintenance *place)
{
    if (place->host_id < 0) {
        return maintenance_place(place);
    }

    g_autofree char *name = names_of_object(context, ONE_HOST, place->host_id);

    return g_strconcat("host ", name, NULL);
}

static bool
is_concerned(const struct maintenance *place, const struct host *host)
{
    FOR_EACH (struct wire, wire, host->wires) {
        if (maintenance_covers(place, host->id, wire) ||
            maintenance_is_of_plane(place, host->wires, wire)) {
            return true;
        }
    }
    return maintenance_covers(place, host->id, NULL);
}

static GPtrArray *
hosts_concerned(const struct job_context *context, const struct maintenance *place, GError **error)
{
    GPtrArray *hosts = one_read_hosts(context->one, error);

    for (guint i = hosts ? hosts->len : 0; i > 0; i--) {
        if (!is_concerned(place, hosts->pdata[i - 1])) {
            g_ptr_array_remove_index(hosts, i - 1);
        }
    }
    if (hosts && !hosts->len) {
        g_autofree char *name = maintenance_place(place);

        error_set(error, ERROR_USAGE, "%s is in no host's wiring; %s", name,
                  place->confirmed
                      ? "planes count from 0, on NICs that have several wired functions"
                      : "see 'onefabric verify'");
        g_clear_pointer(&hosts, g_ptr_array_unref);
    }
    return hosts;
}

static void
record(const struct job_context *context, const struct maintenance *place, bool starting)
{
    g_autofree char *device = maintenance_place(place);

    audit_record(context->settings, context->actor, "maintenance", "done",
                 &(struct finding){.host_id = place->host_id,
                                   .vm_id = -1,
                                   .device = device,
                                   .detail = place->reason,
                                   .found = starting ? "in service" : "in maintenance",
                                   .wanted = starting ? "in maintenance" : "in service"});
}

static bool
begin(const struct job_context *context, struct maintenance *place, const char *reason,
      GError **error)
{
    g_autoptr(GPtrArray) places = one_read_maintenance(context->one, error);
    g_autoptr(GDateTime) now = clock_date();

    if (!places) {
        return false;
    }
    place->reason = reason ? text_one_line(reason) : NULL;
    FOR_EACH (struct maintenance, other, places) {
        if (!maintenance_same_place(other, place)) {
            continue;
        }
        if (place->reason && !g_str_equal(place->reason, other->reason ? other->reason : "")) {
            return fail(
                error, ERROR_FAILED,
                "it is in maintenance already, for another reason; end that first, or leave --reason out");
        }
        return true;
    }
    place->since = audit_format_time(now);
    place->actor = g_strdup(context->actor);
    if (!one_store_maintenance(context->one, place, error)) {
        return false;
    }
    record(context, place, true);
    return true;
}

/* A host restores partitions by itself, and must be told to stop that. */
static void
tell_host(const struct job_context *context, const struct maintenance *place, bool on)
{
    if (place->host_id < 0) {
        return;
    }

    g_autoptr(GPtrArray) hosts = hosts_concerned(context, place, NULL);

    if (!hosts || ((struct host *)hosts->pdata[0])->bare_metal) {
        return;
    }

    g_autoptr(GPtrArray) answers = fanout_call(context->settings, hosts, "set-maintenance",
                                               json_pack("{s:b}", "on", on), false);
    const struct host_answer *answer = answers->pdata[0];

    if (answer->error) {
        job_complain(
            context,
            "warning: host %s was not told, so it %s partitions by itself until you repeat this: %s",
            answer->host->name, on ? "still restores" : "does not restore", answer->error->message);
    }
}

static void
complain_of_unconfirmed(const struct job_context *context, const GPtrArray *unconfirmed)
{
    const struct finding *first = unconfirmed->pdata[0];

    job_complain(
        context,
        "warning: %u ports or hosts could not be confirmed, so no VM gets those ports while their leaf does not answer; repeat this to try again. The first is %s of %s: %s",
        unconfirmed->len, first->device ? first->device : "each port", first->host, first->detail);
}

/* The document is read first: what is confirmed holds only for a maintenance that has lasted ever
 * since, and one that was ended meanwhile cannot be replaced. */
static enum exit_status
confirm_plane(const struct job_context *context, const struct maintenance *place,
              const GPtrArray *hosts, GError **error)
{
    g_autoptr(GPtrArray) places = one_read_maintenance(context->one, error);
    struct sync sync = job_sync_of(context);

    FOR_EACH (struct maintenance, stored, places) {
        if (!maintenance_same_place(stored, place)) {
            continue;
        }

        g_autoptr(GPtrArray) unconfirmed = sync_confirm_plane(&sync, hosts, stored);

        if (!one_store_confirmed(context->one, stored, error)) {
            g_prefix_error(error, "it is in maintenance, but repeat this to confirm its ports: ");
            return STATUS_FAILED;
        }
        if (unconfirmed->len) {
            complain_of_unconfirmed(context, unconfirmed);
        }
        return unconfirmed->len ? STATUS_UNKNOWN : STATUS_OK;
    }
    if (places) {
        error_set(error, ERROR_FAILED, "oned does not show its maintenance; repeat this");
    }
    return STATUS_FAILED;
}

enum exit_status
job_maintenance_start(const struct job_context *context, const struct maintenance_request *request,
                      struct maintenance_result *result, GError **error)
{
    static const char *const columns[] = {"tenant", "vm", "host", "device", "detail", NULL};
    g_autoptr(maintenance_t) place = read_place(context, request, error);

    if (!place) {
        return STATUS_FAILED;
    }

    g_autoptr(GPtrArray) hosts = hosts_concerned(context, place, error);

    if (!hosts) {
        return STATUS_FAILED;
    }
    if (!request->dry_run) {
        if (!begin(context, place, request->reason, error)) {
            return STATUS_FAILED;
        }
        tell_host(context, place, true);
    }

    enum exit_status status = STATUS_OK;

    if (place->confirmed && !request->dry_run) {
        status = confirm_plane(context, place, hosts, error);
    }
    if (status == STATUS_FAILED) {
        return status;
    }

    struct sync sync = job_sync_of(context);
    g_autoptr(GPtrArray) holders = sync_holders(&sync, hosts, place);

    result->place = place_for_people(context, place);
    job_report_rows(&result->report, "affected", report_to_json(holders), columns);
    return job_worse_status(status, report_status(holders));
}

enum exit_status
job_maintenance_end(const struct job_context *context, const struct maintenance_request *request,
                    struct maintenance_result *result, GError **error)
{
    g_autoptr(maintenance_t) place = read_place(context, request, error);

    if (!place) {
        return STATUS_FAILED;
    }

    g_autoptr(GPtrArray) places = one_read_maintenance(context->one, error);

    if (!places) {
        return STATUS_FAILED;
    }
    FOR_EACH (struct maintenance, other, places) {
        if (maintenance_same_place(other, place)) {
            if (!documents_delete(context->one, other->id, error)) {
                return STATUS_FAILED;
            }
            record(context, other, false);
            result->ended = true;
        }
    }
    tell_host(context, place, false);

    g_autofree char *name = maintenance_place(place);

    result->place = place_for_people(context, place);
    result->report.json = json_pack("{s:s, s:b}", "place", name, "ended", result->ended);
    return STATUS_OK;
}

enum exit_status
job_maintenance_list(const struct job_context *context, const void *no_request G_GNUC_UNUSED,
                     struct job_report *result, GError **error)
{
    static const char *const columns[] = {"place", "since", "actor", "reason", NULL};
    g_autoptr(GPtrArray) places = one_read_maintenance(context->one, error);

    if (!places) {
        return STATUS_FAILED;
    }
    job_report_rows(result, "maintenance", json_array(), columns);
    FOR_EACH (struct maintenance, place, places) {
        g_autofree char *name = maintenance_place(place);

        json_array_append_new(
            result->rows,
            json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o*}", "place", json_text(name),
                      "host_id", json_id(place->host_id), "leaf", json_text(place->leaf), "port",
                      json_text(place->port), "since", json_text(place->since), "actor",
                      json_text(place->actor), "reason", json_text(place->reason), "plane",
                      place->confirmed ? json_integer(place->rail_plane) : NULL));
    }
    names_put_in_rows(context, &result->rows);
    return STATUS_OK;
}

static void
clear_result(void *result)
{
    g_free(((struct maintenance_result *)result)->place);
}

JOB_DEFINE_RUN(job_maintenance_start)

JOB_DEFINE_RUN(job_maintenance_end)

JOB_DEFINE_RUN(job_maintenance_list)

static const struct job_member start_members[] = {
    JOB_MEMBER(struct maintenance_request, host, "host", JOB_TEXT, "ID|NAME", "gpu01",
               "The host that is worked on"),
    JOB_MEMBER(struct maintenance_request, leaf, "leaf", JOB_TEXT, "ADDRESS", "192.0.2.21",
               "The leaf that is worked on, by its SPX_LEAF_IP"),
    JOB_MEMBER(struct maintenance_request, port, "port", JOB_TEXT, "PORT", "swp1s0",
               "Only this port of that leaf"),
    JOB_MEMBER(struct maintenance_request, plane, "plane", JOB_TEXT, "N", "1",
               "The plane that is worked on, from 0; VMs go on with the others"),
    JOB_MEMBER(struct maintenance_request, reason, "reason", JOB_TEXT, "TEXT", "'new cable'",
               "A note for others, which 'maintenance list' shows"),
    JOB_FLAG_MEMBER(struct maintenance_request, dry_run, "dry-run",
                    "Only list who would be affected"),
    {0},
};

const struct job_type maintenance_start_job = {
    .name = "maintenance start",
    .summary = "Stop repairs on a leaf, port, plane or host, and list who is affected",
    .example = "--leaf 192.0.2.21 --port swp1s0 --reason 'new cable'",
    .members = start_members,
    .has_csv = true,
    .request_size = sizeof(struct maintenance_request),
    .result_size = sizeof(struct maintenance_result),
    .run = job_maintenance_start_untyped,
    .clear = clear_result,
};

static const struct job_member end_members[] = {
    JOB_MEMBER(struct maintenance_request, host, "host", JOB_TEXT, "ID|NAME", "gpu01",
               "The host that is back in service; a deleted one by its id"),
    JOB_MEMBER(struct maintenance_request, leaf, "leaf", JOB_TEXT, "ADDRESS", "192.0.2.21",
               "The leaf that is back in service, by its SPX_LEAF_IP"),
    JOB_MEMBER(struct maintenance_request, port, "port", JOB_TEXT, "PORT", "swp1s0",
               "The port of that leaf, if the maintenance was started for it"),
    JOB_MEMBER(struct maintenance_request, plane, "plane", JOB_TEXT, "N", "1",
               "The plane that is back in service"),
    {0},
};

const struct job_type maintenance_end_job = {
    .name = "maintenance end",
    .summary = "Allow repairs and boots there again",
    .example = "--leaf 192.0.2.21 --port swp1s0",
    .members = end_members,
    .request_size = sizeof(struct maintenance_request),
    .result_size = sizeof(struct maintenance_result),
    .run = job_maintenance_end_untyped,
    .clear = clear_result,
};

const struct job_type maintenance_list_job = {
    .name = "maintenance list",
    .summary = "List what is in maintenance",
    .example = "--json",
    .has_csv = true,
    .result_size = sizeof(struct job_report),
    .run = job_maintenance_list_untyped,
};
