#include "ones_assignments.h"

#include "command_line.h"
#include "ones_view.h"
#include "overview.h"

static bool
is_adding(const struct call *call)
{
    return g_str_equal(json_text_at(call->values, "operation"), "ADD");
}

static const json_t *
find_server(const json_t *overview, const char *name, GError **error)
{
    const json_t *host = find_by(json_at(overview, "hosts"), "name", name);

    if (!host) {
        error_set(error, ERROR_NOT_FOUND, "there is no server '%s'; import its wiring first", name);
    }
    return host;
}

static void
add_device(json_t *options, const json_t *host, const char *device)
{
    json_t *hosts = json_at(options, "host");

    if (!json_equal(json_array_get(hosts, json_array_size(hosts) - 1), json_at(host, "id"))) {
        json_array_append(hosts, json_at(host, "id"));
    }
    json_array_append_new(json_at(options, "device"),
                          json_sprintf("%d/%s", json_int_at(host, "id", -1), device));
}

static json_t *
draft_assignment(const struct call *call, const json_t *options, const char *note)
{
    const char *name = json_text_at(call->values, "name");
    const char *type = is_adding(call) ? "GPU_ALLOCATE" : "GPU_DEALLOCATE";
    const char *job = is_adding(call) ? "tenant assign" : "tenant release";
    json_t *draft = json_pack("{s:s, s:s, s:[]}", "type", type, "tenant", name, "command");

    if (json_array_size(json_at(options, "host"))) {
        json_object_set_new(draft, "command", command_line_compose(job, name, options));
    }
    if (*note) {
        json_object_set_new(draft, "note", json_text(note));
    }
    return draft;
}

/* Of a shared server, the first tenant gets the north-south ports, and the rails wait for /gpus. */
static void
share_server(json_t *options, const json_t *host, const json_t *tenant, GString *note)
{
    size_t index = 0;
    json_t *port = NULL;

    if (!json_int_at(tenant, "vlan", 0) || !json_is_true(json_at(host, "bare_metal"))) {
        return;
    }
    json_array_foreach (json_at(host, "ports"), index, port) {
        const char *assignee = json_text_at(port, "assigned_to");

        if (g_strcmp0(json_text_at(port, "plane"), ONES_NORTH_SOUTH) != 0) {
            continue;
        }
        if (assignee && !g_str_equal(assignee, json_text_at(tenant, "name"))) {
            g_string_append_printf(note, "%sThe north-south port %s of %s stays with tenant %s.",
                                   note->len ? " " : "", json_text_at(port, "address"),
                                   json_text_at(host, "name"), assignee);
        } else {
            add_device(options, host, json_text_at(port, "address"));
        }
    }
}

json_t *
ones_draft_servers(struct call *call, const json_t *overview, GError **error)
{
    const json_t *tenant =
        overview_tenant(call, overview, json_text_at(call->values, "name"), error);
    g_autoptr(json_t) options = json_pack("{s:[], s:[]}", "host", "device");
    g_autoptr(GString) note = g_string_new(NULL);
    size_t index = 0;
    json_t *server = NULL;

    if (!tenant) {
        return NULL;
    }
    json_array_foreach (json_at(call->values, "servers"), index, server) {
        const json_t *host = find_server(overview, json_text_at(server, "serverName"), error);

        if (!host) {
            return NULL;
        }
        if (is_adding(call) && json_is_true(json_at(server, "shared"))) {
            share_server(options, host, tenant, note);
        } else {
            add_device(options, host, "all");
        }
    }
    return draft_assignment(call, options, note->str);
}

/* The ids that the request gives, or else all.  A server without ports fails on the first. */
static json_t *
wanted_ids(const struct call *call, size_t rail_count)
{
    json_t *given = json_at(call->values, "gpuIds");

    if (json_array_size(given)) {
        return json_incref(given);
    }

    json_t *all = json_pack("[i]", 1);

    for (size_t id = 2; id <= rail_count; id++) {
        json_array_append_new(all, json_integer((json_int_t)id));
    }
    return all;
}

static bool
choose_rails(const struct call *call, const json_t *host, json_t *options, GError **error)
{
    g_autoptr(json_t) rails = ones_rails(call, host);
    g_autoptr(json_t) ids = wanted_ids(call, json_array_size(rails));

    for (size_t i = 0; i < json_array_size(ids); i++) {
        json_int_t id = json_integer_value(json_array_get(ids, i));

        if ((size_t)id > json_array_size(rails)) {
            return fail(error, ERROR_USAGE,
                        "server %s has %zu port(s) in this fabric, so none with id %d",
                        json_text_at(host, "name"), json_array_size(rails), (int)id);
        }
        add_device(options, host, json_text_at(json_array_get(rails, id - 1), "address"));
    }
    return true;
}

json_t *
ones_draft_ports(struct call *call, const json_t *overview, GError **error)
{
    const json_t *tenant =
        overview_tenant(call, overview, json_text_at(call->values, "name"), error);
    const char *membership = json_text_at(call->values, "membership");
    const char *own = json_text_at(tenant, "membership");
    g_autoptr(json_t) options = json_pack("{s:[], s:[]}", "host", "device");
    size_t index = 0;
    json_t *name = NULL;

    if (!tenant) {
        return NULL;
    }
    if (membership && own && is_adding(call) && g_ascii_strcasecmp(membership, own) != 0) {
        return refuse(
            call, 400, error,
            "all of the tenant's ports have the membership '%s'; change that with 'onefabric tenant update'",
            own);
    }
    json_array_foreach (json_at(call->values, "serverNames"), index, name) {
        const json_t *host = find_server(overview, json_string_value(name), error);

        if (!host || !choose_rails(call, host, options, error)) {
            return NULL;
        }
    }
    return draft_assignment(call, options, "");
}
