#include "jobs/reach.h"

#include "jobs/prove.h"
#include "jobs/selection.h"
#include "one/objects.h"
#include "proof/between.h"
#include "util/each.h"
#include "util/text.h"

#define FORMS "name a tenant, a VM as vm:42, or a port as leaf01:swp1s0, gpu01:0000:18:00.0 or GUID"

struct reach_end {
    char *name;
    GPtrArray *vertices;
};
typedef struct reach_end reach_end_t;

static void
end_clear(struct reach_end *end)
{
    g_free(end->name);
    g_clear_pointer(&end->vertices, g_ptr_array_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(reach_end_t, end_clear)

static struct vertex *
find_on_machine(const struct observation *observation, const char *machine, const char *part)
{
    pci_address_t address = 0;
    g_autofree char *port = g_ascii_strdown(part, -1);
    g_autofree char *name = NULL;

    if (pci_parse(part, &address)) {
        name = wiring_port_key(machine, pci_format(address).text);
    } else {
        name = wiring_port_key(machine, port);
    }
    return observation_find(observation, name);
}

/* Both the machine and its port may have colons, so each place is tried. */
static struct vertex *
find_port(const struct observation *observation, const char *text)
{
    g_autofree char *lower = g_ascii_strdown(text, -1);
    g_autofree char *guid = g_strconcat("0x", lower, NULL);
    struct vertex *vertex = observation_find(observation, lower);

    if (!vertex) {
        vertex = observation_find(observation, guid);
    }
    for (const char *at = text; !vertex && (at = strpbrk(at, ": ")); at++) {
        g_autofree char *machine = g_strndup(text, at - text);

        vertex = find_on_machine(observation, machine, at + 1);
    }
    return vertex && vertex->is_endpoint ? vertex : NULL;
}

static bool
find_vm(const struct job_context *context, const struct observation *observation, int id,
        struct reach_end *end, GError **error)
{
    g_autoptr(GError) cause = NULL;

    end->name = g_strdup_printf("VM %d", id);
    FOR_EACH (struct vertex, vertex, observation->vertices) {
        if (vertex->holder.vm_id == id) {
            g_ptr_array_add(end->vertices, vertex);
        }
    }
    if (!end->vertices->len) {
        vm_free(one_read_vm(context->one, id, &cause));
    }
    if (error_is(cause, ERROR_NOT_FOUND)) {
        return fail(error, ERROR_USAGE, "there is no VM %d", id);
    }
    return true;
}

/* Whoever owns a VM now can send from it, whichever tenant's networks it has kept. */
static const char *
present_tenant(const struct vertex *vertex)
{
    return vertex->holder.given_to ? vertex->holder.given_to : vertex_tenant(vertex);
}

/* A tenant may be named like a number, and then comes first. */
static bool
find_end(const struct job_context *context, const struct observation *observation, const char *text,
         struct reach_end *end, GError **error)
{
    g_auto(GStrv) vm = text_capture("^(?i:vm[: ]?|one-)?(\\d{1,9})$", text);
    struct vertex *port = find_port(observation, text);
    int id = 0;

    end->vertices = g_ptr_array_new();
    if (tenants_find_name(observation->tenants, text)) {
        end->name = g_strdup(text);
        FOR_EACH (struct vertex, vertex, observation->vertices) {
            if (g_strcmp0(present_tenant(vertex), text) == 0) {
                g_ptr_array_add(end->vertices, vertex);
            }
        }
        return true;
    }
    if (vm && text_to_int(vm[1], 0, G_MAXINT, &id)) {
        return find_vm(context, observation, id, end, error);
    }
    if (!port && prove_find_obstacle(observation)) {
        return fail(error, ERROR_UNKNOWN,
                    "'%.80s' is no tenant, VM or port that was seen; not seen: %s", text,
                    prove_find_obstacle(observation)->text);
    }
    if (!port) {
        return fail(error, ERROR_USAGE, "there is no tenant, VM or port '%.80s'; " FORMS, text);
    }
    if (port->is_hosts_trunk) {
        return fail(error, ERROR_USAGE,
                    "%.80s is a host's trunk, which carries all its VMs' networks; name a VM",
                    text);
    }
    end->name = text_one_line(text);
    g_ptr_array_add(end->vertices, port);
    return true;
}

static void
add_path(json_t *paths, const struct path *path)
{
    json_array_append_new(paths,
                          json_pack("{s:o, s:o, s:o}", "plane", json_text(path->plane), "path",
                                    json_text(path->text), "doubt", json_text(path->doubt)));
}

static struct path *
find_path(const struct observation *observation, const struct reach_end *from,
          const struct reach_end *to)
{
    struct path *path = between_find(observation, from->vertices, to->vertices, WAYS_FABRIC);

    return path ? path : between_find(observation, from->vertices, to->vertices, WAYS_MACHINES);
}

static void
add_reason(json_t *reasons, const struct observation *observation, const struct reach_end *end)
{
    g_autofree char *networks = between_networks(observation, end->vertices);
    g_autofree char *text = NULL;

    if (*networks) {
        text = g_strdup_printf("%s is in %s", end->name, networks);
    } else if (end->vertices->len && ((struct vertex *)end->vertices->pdata[0])->is_endpoint) {
        text = g_strdup_printf("%s is in no network: it is shut, parked or alone", end->name);
    } else {
        text = g_strdup_printf("%s has no device or NIC in use", end->name);
    }
    json_array_append_new(reasons, json_pack("{s:o}", "detail", json_text(text)));
}

static bool
is_leak(const struct path *path)
{
    const char *from = present_tenant(path->from);
    const char *to = present_tenant(path->to);

    return !path->doubt && from && to && from != to;
}

/* 'there' and 'back' may be NULL. */
static char *
word_answer(const struct reach_end *a, const struct reach_end *b, const struct path *there,
            const struct path *back, bool is_blind)
{
    bool goes = there && !there->doubt;
    bool comes = back && !back->doubt;

    if (goes && comes) {
        return g_strdup_printf("%s and %s reach each other.", a->name, b->name);
    }
    if (goes || comes) {
        return g_strdup_printf("%s reaches %s; no way back is known.", goes ? a->name : b->name,
                               goes ? b->name : a->name);
    }
    if (there || back || is_blind) {
        return g_strdup_printf("Cannot tell whether %s and %s reach each other.", a->name, b->name);
    }
    return g_strdup_printf("No path on the fabrics or the tenants' networks joins %s and %s.",
                           a->name, b->name);
}

static enum exit_status
answer(const struct observation *observation, const struct reach_end *a, const struct reach_end *b,
       json_t *json)
{
    g_autoptr(path_t) there = find_path(observation, a, b);
    g_autoptr(path_t) back = find_path(observation, b, a);
    bool is_blind = prove_find_obstacle(observation) != NULL;
    g_autofree char *words = word_answer(a, b, there, back, is_blind);
    const struct path *both[] = {there, back};
    bool reaches = false;
    bool leaks = false;

    /* The one end is a part of the other. */
    if (there && there->from == there->to) {
        both[1] = NULL;
    }
    json_object_set_new(json, "answer", json_text(words));
    for (size_t i = 0; i < G_N_ELEMENTS(both); i++) {
        if (both[i]) {
            add_path(json_at(json, "paths"), both[i]);
            reaches |= !both[i]->doubt;
            leaks |= is_leak(both[i]);
        }
    }
    if (reaches) {
        json_object_set_new(json, "reaches", json_true());
        return leaks ? STATUS_FAILED : STATUS_OK;
    }
    if (there || back || is_blind) {
        return STATUS_UNKNOWN;
    }

    g_autoptr(path_t) unjudged = between_find(observation, a->vertices, b->vertices, WAYS_ALL);

    if (unjudged) {
        add_path(json_at(json, "unjudged"), unjudged);
    }
    add_reason(json_at(json, "reasons"), observation, a);
    add_reason(json_at(json, "reasons"), observation, b);
    json_object_set_new(json, "reaches", json_false());
    return STATUS_OK;
}

/* It fills in the sync's observation. */
static void
observe_cloud(const struct sync *sync, const GPtrArray *hosts)
{
    g_autoptr(GPtrArray) failures = sync_look(sync, hosts);

    FOR_EACH (struct finding, finding, failures) {
        observation_miss(sync->observation, NULL, finding_status(finding) != STATUS_OK,
                         "host %s: %s", finding->host, finding->detail);
    }
    prove_observe(sync, hosts, true);

    /* Only so that the holders at their ends are confirmed. */
    g_ptr_array_unref(prove_find_leaks(sync, hosts));
}

static bool
get_texts(const struct reach_request *request, const char *texts[2], GError **error)
{
    texts[0] = request->from;
    texts[1] = request->to;
    if (request->ends && g_strv_length(request->ends) == 2 && !request->from && !request->to) {
        texts[0] = request->ends[0];
        texts[1] = request->ends[1];
    } else if (request->ends || !request->from || !request->to) {
        return fail(error, ERROR_USAGE, "give two ends, as in 'onefabric reach alice bob'; " FORMS);
    }
    if (g_str_equal(texts[0], texts[1])) {
        return fail(error, ERROR_USAGE, "both ends are '%.80s'; name two", texts[0]);
    }
    return true;
}

enum exit_status
job_reach(const struct job_context *context, const struct reach_request *request,
          struct job_report *result, GError **error)
{
    const char *texts[2] = {NULL};

    if (!get_texts(request, texts, error)) {
        return STATUS_USAGE;
    }

    g_autoptr(GPtrArray) hosts = selection_read_all(context, error);
    g_autoptr(observation_t) observation = hosts ? prove_begin(context, hosts) : NULL;
    struct sync sync = job_sync_of(context);
    g_auto(reach_end_t) a = {0};
    g_auto(reach_end_t) b = {0};

    if (!observation || !selection_keep_fabric_hosts(hosts, error)) {
        return STATUS_FAILED;
    }
    sync.witness = prove_witness;
    sync.observation = observation;
    observe_cloud(&sync, hosts);
    if (!find_end(context, observation, texts[0], &a, error) ||
        !find_end(context, observation, texts[1], &b, error)) {
        return STATUS_USAGE;
    }
    result->json =
        json_pack("{s:o, s:o, s:n, s:n, s:[], s:[], s:[], s:o}", "from", json_text(a.name), "to",
                  json_text(b.name), "reaches", "answer", "paths", "reasons", "unjudged", "unseen",
                  prove_notes_to_json(observation->unseen));
    return answer(observation, &a, &b, result->json);
}

JOB_DEFINE_RUN(job_reach)

static const struct job_member members[] = {
    JOB_MEMBER(struct reach_request, ends, "ends", JOB_WORDS, "A B", NULL,
               "Each is a tenant, a VM such as vm:42, or a port such as leaf01:swp1s0"),
    JOB_MEMBER(struct reach_request, from, "from", JOB_TEXT, "A", "alice",
               "The one end, in place of the first argument"),
    JOB_MEMBER(struct reach_request, to, "to", JOB_TEXT, "B", "vm:42",
               "The other end, in place of the second"),
    {0},
};

const struct job_type reach_job = {
    .name = "reach",
    .summary = "Show the path between two tenants, VMs or ports, or why there is none",
    .example = "alice bob",
    .members = members,
    .request_size = sizeof(struct reach_request),
    .result_size = sizeof(struct job_report),
    .run = job_reach_untyped,
};
