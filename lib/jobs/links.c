#include "jobs/links.h"

#include "planes/link_ends.h"
#include "planes/link_settings.h"
#include "planes/link_survey.h"
#include "planes/planes.h"
#include "planes/unfit_links.h"
#include "tenant/tenancy.h"
#include "util/each.h"
#include "util/stamp.h"

/* The links that a request is about. */
struct link_choice {
    GHashTable *ports;  /* The set of the keys of the hosts' ports. */
    GPtrArray *devices; /* struct link_device: those that have any of them, then the spines. */
    GHashTable *names;  /* The set of "PLANE NAME" of the former. */
};
typedef struct link_choice link_choice_t;

static void
link_choice_clear(struct link_choice *choice)
{
    g_clear_pointer(&choice->ports, g_hash_table_unref);
    g_clear_pointer(&choice->names, g_hash_table_unref);
    g_clear_pointer(&choice->devices, g_ptr_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(link_choice_t, link_choice_clear)

static void
choose_device(struct link_choice *choice, const struct plane *plane, const char *name)
{
    if (g_hash_table_add(choice->names, g_strjoin(" ", plane->name, name, NULL))) {
        g_ptr_array_add(choice->devices, link_device_new(plane, name));
    }
}

/* Returns STATUS_UNKNOWN if the host has a port that cannot be looked for. */
static enum exit_status
choose_ports(struct link_choice *choice, const struct job_context *context,
             const struct links_request *request, const struct link_cloud *cloud,
             const struct host *host)
{
    enum exit_status status = STATUS_OK;

    FOR_EACH (struct wire, wire, host->wires) {
        const struct plane *plane = wire_role(wire)->plane;
        g_autoptr(link_health_t) link = link_health_new(plane->name, "", "");

        link_cloud_place(cloud, host, wire, link);
        if (!plane->link_reader ||
            (request->tenant && g_strcmp0(link->tenant, request->tenant) != 0)) {
            continue;
        }
        if (wire->problem) {
            job_complain(context, "the link of %s %s is not read, because of its wiring: %s",
                         host->name, pci_format(wire->address).text, wire->problem);
            status = STATUS_UNKNOWN;
            continue;
        }
        g_hash_table_add(choice->ports, wire->key);
        choose_device(choice, plane, link_device_name(context->settings, host, wire));
    }
    return status;
}

/* What was stored has nothing of a port that was wired since, and says nothing once it is old. */
static enum exit_status
check_stored(const struct job_context *context, const struct link_choice *choice,
             const GPtrArray *links)
{
    int window = link_limits_of(context->settings).window;
    guint missing = g_hash_table_size(choice->ports);
    enum exit_status status = STATUS_OK;

    FOR_EACH (struct link_health, link, links) {
        missing -= missing && !link->is_uplink;
    }
    FOR_EACH (struct link_device, device, choice->devices) {
        if ((device->links->len || device->is_spine) && device->age > window) {
            job_complain(context,
                         "what is stored of %s %s is older than link_window; run 'onefabric links'",
                         link_device_kind(device), device->name);
            status = STATUS_UNKNOWN;
        }
    }
    if (missing) {
        job_complain(context, "nothing is stored of %u link(s); run 'onefabric links'", missing);
        status = STATUS_UNKNOWN;
    }
    return status;
}

static bool
is_about_all(const struct links_request *request)
{
    return !request->tenant && selection_is_whole_cloud(&request->selection);
}

/* A switch's uplinks carry the traffic of all its ports, so they come with any of those.  A device
 * lists its hosts' links first. */
static GPtrArray *
collect_links(const struct link_choice *choice, const GArray *cables, bool with_spines)
{
    g_autoptr(GHashTable) switches = g_hash_table_new(g_str_hash, g_str_equal);
    guint present = 0;
    GPtrArray *links = g_ptr_array_new();

    FOR_EACH_VALUE (struct link_cable, cable, cables) {
        const struct link_device *device = choice->devices->pdata[cable->device];
        struct link_health *link = cable->link;

        if (cable->device != present) {
            present = cable->device;
            g_hash_table_remove_all(switches);
        }
        if (!link->is_uplink && g_hash_table_contains(choice->ports, link->key)) {
            g_ptr_array_add(links, link);
            g_hash_table_add(switches, link->switch_name ? link->switch_name : "");
        } else if (device->is_spine ? with_spines
                                    : link->is_uplink && link->switch_name &&
                                          g_hash_table_contains(switches, link->switch_name)) {
            g_ptr_array_add(links, link);
        }
    }
    g_ptr_array_sort(links, link_health_compare);
    return links;
}

static enum exit_status
status_of(const struct link_health *link)
{
    if (link->in_maintenance || link->state > LINK_STATE_UNKNOWN) {
        return STATUS_OK;
    }
    return link->state == LINK_STATE_UNKNOWN ? STATUS_UNKNOWN : STATUS_FAILED;
}

static void
count_up(json_t *counts, const char *name)
{
    json_int_t count = json_integer_value(json_object_get(counts, name));

    json_object_set_new(counts, name, json_integer(count + 1));
}

/* A port that is shut or has no link has nothing to measure. */
static json_t *
summarise(const GPtrArray *links, int window)
{
    json_t *states = json_object();
    json_t *unmeasured = json_object();
    int in_maintenance = 0;
    int shortest = -1;

    for (int state = 0; state < LINK_STATE_COUNT; state++) {
        json_object_set_new(states, link_state_name(state), json_integer(0));
    }
    FOR_EACH (struct link_health, link, links) {
        bool is_measured = link->has_link && link->state != LINK_STATE_UNKNOWN;
        g_auto(GStrv) gaps =
            g_strsplit(is_measured && link->unmeasured ? link->unmeasured : "", ", ", -1);

        count_up(states, link_state_name(link->state));
        for (char **gap = gaps; *gap; gap++) {
            count_up(unmeasured, *gap);
        }
        if (is_measured && (shortest < 0 || link->seconds < shortest)) {
            shortest = link->seconds;
        }
        in_maintenance += link->in_maintenance;
    }
    return json_pack("{s:i, s:o, s:i, s:o, s:i, s:o}", "links", (int)links->len, "states", states,
                     "maintenance", in_maintenance, "unmeasured", unmeasured, "window", window,
                     "shortest_seconds", json_id(shortest));
}

static json_t *
describe_devices(const GPtrArray *devices)
{
    json_t *list = json_array();

    FOR_EACH (struct link_device, device, devices) {
        json_array_append_new(
            list, json_pack("{s:s, s:s, s:o, s:o, s:o}", "type", device->plane->name, "kind",
                            link_device_kind(device), "name", json_text(device->name), "age",
                            json_id(device->age == STAMP_VERY_OLD ? -1 : device->age), "error",
                            json_text(device->error)));
    }
    return list;
}

static enum exit_status
report_links(const struct job_context *context, const struct links_request *request,
             const struct link_choice *choice, struct job_report *result)
{
    static const char *const columns[] = {"state",
                                          "type",
                                          "host",
                                          "pci_address",
                                          "rail",
                                          "plane",
                                          "switch",
                                          "port",
                                          "peer",
                                          "tenant",
                                          "vm",
                                          "maintenance",
                                          "seconds",
                                          "flaps",
                                          "errors_per_second",
                                          "drops_per_second",
                                          "optical_margin_db",
                                          "unmeasured",
                                          "detail",
                                          NULL};
    g_autoptr(GArray) cables = link_ends_join(choice->devices, NULL);
    g_autoptr(GPtrArray) links = collect_links(choice, cables, is_about_all(request));
    enum exit_status status = request->stored ? check_stored(context, choice, links) : STATUS_OK;
    json_t *rows = json_array();

    FOR_EACH (struct link_device, device, choice->devices) {
        if (device->warning) {
            job_complain(context, "warning: %s", device->warning);
        }
        if (device->is_spine && device->error) {
            status = job_worse_status(status, STATUS_UNKNOWN);
        }
    }
    FOR_EACH (struct link_health, link, links) {
        status = job_worse_status(status, status_of(link));
        if (request->all || link->state <= LINK_STATE_UNKNOWN) {
            json_array_append_new(rows, link_health_to_json(link));
        }
    }
    job_report_rows(result, "links", rows, columns);
    json_object_set_new(result->json, "summary",
                        summarise(links, link_limits_of(context->settings).window));
    json_object_set_new(result->json, "devices", describe_devices(choice->devices));
    return status;
}

enum exit_status
job_links(const struct job_context *context, const struct links_request *request,
          struct job_report *result, GError **error)
{
    g_auto(link_cloud_t) cloud = {0};
    g_auto(link_choice_t) choice = {g_hash_table_new(g_str_hash, g_str_equal),
                                    g_ptr_array_new_with_free_func(link_device_free),
                                    g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    g_autoptr(GPtrArray) hosts = g_ptr_array_new();
    enum exit_status status = STATUS_OK;

    if (!link_cloud_read(context->one, &cloud, error) ||
        (request->tenant && !tenancy_find(cloud.tenants, request->tenant, error))) {
        return STATUS_FAILED;
    }
    g_ptr_array_extend(hosts, cloud.hosts, NULL, NULL);
    if (!selection_narrow(context, &request->selection, hosts, error)) {
        return STATUS_FAILED;
    }
    FOR_EACH (struct host, host, hosts) {
        status = job_worse_status(status, choose_ports(&choice, context, request, &cloud, host));
    }
    if (choice.devices->len || is_about_all(request)) {
        link_devices_add_spines(choice.devices, context->settings);
    }
    if (request->stored) {
        FOR_EACH (struct link_device, device, choice.devices) {
            link_device_load(device);
            unfit_links_recall(device, context->settings);
        }
    } else {
        link_devices_read(choice.devices, context->settings, &cloud);
        FOR_EACH (struct link_device, device, choice.devices) {
            unfit_links_update(device, context->settings, true);
        }
    }
    return job_worse_status(status, report_links(context, request, &choice, result));
}

JOB_DEFINE_RUN(job_links)

static const struct job_member members[] = {
    SELECTION_MEMBERS(struct links_request, "Read only the links of"),
    JOB_MEMBER(struct links_request, tenant, "tenant", JOB_TEXT, "NAME", "alice",
               "Read only the links that this tenant has"),
    JOB_FLAG_MEMBER(struct links_request, all, "all",
                    "List every link, and not only those that need attention"),
    JOB_FLAG_MEMBER(struct links_request, stored, "stored",
                    "Show the last reading, and ask no switch"),
    {0},
};

const struct job_type links_job = {
    .name = "links",
    .summary = "List the links that are down or failing, worst first",
    .example = "--tenant alice",
    .members = members,
    .has_csv = true,
    .request_size = sizeof(struct links_request),
    .result_size = sizeof(struct job_report),
    .run = job_links_untyped,
};
