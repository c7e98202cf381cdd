#include "cache.h"
#include "commands.h"
#include "fabrics.h"
#include "one/objects.h"
#include "one/users.h"
#include "ones.h"
#include "operations.h"
#include "picture.h"
#include "util/text.h"

/* Makes the draft of an operation from the picture. */
typedef json_t *planner_fn(struct call *call, const json_t *picture, GError **error);

static json_t *
wish_of(const json_t *values, const char *user_key, const char *password_key)
{
    return json_pack("{s:O*, s:O*, s:O*, s:O*, s:O*, s:b}", "name", json_at(values, "name"), "url",
                     json_at(values, "ufmUrl"), "user", json_at(values, user_key), "password",
                     json_at(values, password_key), "ca", json_at(values, "ufmCaCertificate"),
                     "dry_run", !json_at(values, "name"));
}

json_t *
ones_add_fabric(struct call *call, GError **error)
{
    g_autoptr(json_t) wish = wish_of(call->values, "ufmUsername", "ufmPasswordEncrypted");
    g_autoptr(json_t) added = fabrics_add(call, wish, error);

    return added ? json_pack("{s:s, s:o}", "status", "success", "message",
                             json_sprintf("Fabric added; %s.", json_text_at(added, "next")))
                 : NULL;
}

json_t *
ones_validate(struct call *call, GError **error G_GNUC_UNUSED)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(json_t) wish = wish_of(call->values, "username", "password");
    g_autoptr(json_t) answer = fabrics_add(call, wish, &cause);

    return json_pack("{s:b, s:s, s:o}", "success", answer != NULL, "message",
                     answer ? "UFM accepts these credentials." : "UFM could not be used.", "error",
                     json_text(answer ? NULL : cause->message));
}

static bool
is_type(const json_t *operation, const char *type)
{
    return g_strcmp0(json_text_at(operation, "type"), type) == 0;
}

static unsigned
status_code(const json_t *operation)
{
    int status = json_int_at(operation, "exit", 0);

    return status == STATUS_USAGE                ? 400
           : status == STATUS_FAILED             ? 409
           : status                              ? 503
           : is_type(operation, "TENANT_CREATE") ? 201
                                                 : 200;
}

/* What a success must not hide, or NULL. */
static char *
remarks_on(const json_t *operation)
{
    const char *remarks[] = {json_text_at(operation, "note"), json_text_at(operation, "error")};
    g_autoptr(GString) text = g_string_new(NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(remarks); i++) {
        if (remarks[i]) {
            text_append_item(text, " ", remarks[i]);
        }
    }
    return text->len ? g_strdup(text->str) : NULL;
}

static json_t *
success_message(const json_t *operation)
{
    g_autofree char *remarks = remarks_on(operation);
    const char *done = "GPU update processed successfully.";

    if (is_type(operation, "TENANT_CREATE")) {
        done = "Tenant created successfully.";
    } else if (is_type(operation, "TENANT_DELETE")) {
        done = "Tenant deleted successfully.";
    }

    g_autofree char *text = g_strjoin(" ", done, remarks, NULL);

    return json_text(text);
}

/* ONES puts a new tenant's JSON inside a string. */
static json_t *
result_text(const json_t *operation)
{
    const char *fabric = json_text_at(operation, "fabric");

    if (!is_type(operation, "TENANT_CREATE")) {
        return success_message(operation);
    }

    g_autofree char *remarks = remarks_on(operation);
    g_autoptr(json_t) result =
        json_pack("{s:s*, s:o?}", "warning", remarks, "tenant",
                  ones_describe_tenant(json_at(operation, "result"), fabric ? fabric : "", NULL));
    g_autofree char *line = json_to_line(result);

    return json_string(line);
}

static json_t *
answer(struct call *call, const json_t *operation, GError **error)
{
    bool ended = operation_has_ended(operation);
    bool failed = json_int_at(operation, "exit", 0);

    if (!failed && (call->wants_async || !ended)) {
        call->status = ended ? 200 : 202;
        return json_pack("{s:s, s:s, s:{s:O, s:O, s:O, s:o*}}", "status", "success", "message",
                         ended ? "Operation already completed." : "Operation accepted.", "data",
                         "operationId", json_at(operation, "id"), "status",
                         json_at(operation, "status"), "operationType", json_at(operation, "type"),
                         "result", ended ? result_text(operation) : NULL);
    }
    call->status = status_code(operation);
    if (failed) {
        commands_explain(operation, error);
        return NULL;
    }
    return json_pack("{s:s, s:o, s:o*}", "status", "success", "message", success_message(operation),
                     "data", is_type(operation, "TENANT_CREATE") ? result_text(operation) : NULL);
}

static json_t *
submit(struct call *call, planner_fn *plan, GError **error)
{
    /* The plan must rest on what is so now. */
    cache_flush();

    g_autoptr(json_t) picture = ones_open(call, error);
    json_t *draft = picture ? plan(call, picture, error) : NULL;

    json_object_set(draft, "fabric", json_at(call->values, "fabric"));
    return draft ? operations_submit(call, draft, error) : NULL;
}

static json_t *
change(struct call *call, planner_fn *plan, GError **error)
{
    if (json_is_true(json_at(call->values, "enableWebhook"))) {
        return refuse(call, 400, error,
                      "onefabric does not support webhooks; poll /operations/{id}");
    }

    json_t *earlier = operations_recall(call, error);
    g_autoptr(json_t) operation =
        *error ? NULL
               : operations_await(call, earlier ? earlier : submit(call, plan, error), error);

    return operation ? answer(call, operation, error) : NULL;
}

static bool
has_members(const json_t *users, int gid)
{
    const char *uid = NULL;
    json_t *user = NULL;

    json_object_foreach ((json_t *)users, uid, user) {
        if (json_has_number(json_at(user, "groups"), gid)) {
            return true;
        }
    }
    return false;
}

/* The id of the group of that name, or -1. */
static int
find_group(GHashTable *groups, const char *name)
{
    GHashTableIter iterator;
    void *id = NULL;
    void *own = NULL;

    g_hash_table_iter_init(&iterator, groups);
    while (g_hash_table_iter_next(&iterator, &id, &own)) {
        if (g_strcmp0(own, name) == 0) {
            return GPOINTER_TO_INT(id);
        }
    }
    return -1;
}

/* ONES's tenants are nobody in OpenNebula, and whoever has the same name there may have chosen it.
 * So each gets a group without members: NAME, or else NAME-2 and so on.  Returns its id, or -1. */
static int
find_empty_group(struct one *one, const json_t *users, const char *name, GError **error)
{
    g_autoptr(GHashTable) groups = one_read_names(one, ONE_GROUP, error);

    for (int number = 1; groups; number++) {
        g_autofree char *candidate =
            number == 1 ? g_strdup(name) : g_strdup_printf("%s-%d", name, number);
        int gid = find_group(groups, candidate);

        if (gid < 0) {
            return one_create_group(one, candidate, error);
        }
        if (!has_members(users, gid)) {
            return gid;
        }
    }
    return -1;
}

/* Tells an operator who meant the namesake what to do; NULL if there is none. */
static char *
note_namesake(struct one *one, const json_t *users, const char *name, int gid)
{
    const char *uid = NULL;
    json_t *user = NULL;
    const char *kind = NULL;
    int namesake = -1;

    if (one_find(one, ONE_GROUP, name, &namesake, NULL) && namesake != gid) {
        kind = "group";
    }
    json_object_foreach ((json_t *)users, uid, user) {
        if (g_strcmp0(json_text_at(user, "name"), name) == 0) {
            kind = "user";
        }
    }
    return kind
               ? g_strdup_printf(
                     "It belongs to the empty group %d, not to OpenNebula's %s %s; to change that, run 'onefabric tenant update %s --%s %s'.",
                     gid, kind, name, name, kind, name)
               : NULL;
}

static json_t *
plan_create(struct call *call, const json_t *picture, GError **error)
{
    const json_t *values = call->values;
    const char *name = json_text_at(values, "tenantName");

    if (picture_named(json_at(picture, "tenants"), name)) {
        return refuse(call, 409, error, "tenant '%s' exists already", name);
    }
    /* It would be taken for the id of its owner. */
    if (text_matches("\\d+", name)) {
        return refuse(call, 400, error, "tenantName must not be only digits");
    }

    struct one *one = call->server->one;
    g_autoptr(json_t) users = one_read_users(one, error);
    int gid = users ? find_empty_group(one, users, name, error) : -1;

    if (gid < 0) {
        return NULL;
    }

    g_autofree char *note = note_namesake(one, users, name, gid);
    g_autoptr(json_t) options =
        json_pack("{s:i, s:O*, s:O*}", "group", gid, "description", json_at(values, "description"),
                  "max_gpus", json_at(values, "maxGpusAllowed"));

    return json_pack("{s:s, s:s, s:o, s:s*}", "type", "TENANT_CREATE", "tenant", name, "command",
                     commands_compose("tenant create", name, options), "note", note);
}

static json_t *
plan_delete(struct call *call, const json_t *picture, GError **error)
{
    const char *name = json_text_at(call->values, "name");

    return picture_tenant(call, picture, name, error)
               ? json_pack("{s:s, s:s, s:o}", "type", "TENANT_DELETE", "tenant", name, "command",
                           commands_compose("tenant delete", name, NULL))
               : NULL;
}

static bool
is_adding(const struct call *call)
{
    return g_str_equal(json_text_at(call->values, "operation"), "ADD");
}

static const json_t *
find_server(const json_t *picture, const char *name, GError **error)
{
    const json_t *host = picture_named(json_at(picture, "hosts"), name);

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

    return json_pack(
        "{s:s, s:s, s:o, s:s*}", "type", is_adding(call) ? "GPU_ALLOCATE" : "GPU_DEALLOCATE",
        "tenant", name, "command",
        json_array_size(json_at(options, "host"))
            ? commands_compose(is_adding(call) ? "tenant assign" : "tenant release", name, options)
            : json_array(),
        "note", note && *note ? note : NULL);
}

/* Of a shared server, the first tenant gets the north-south ports, and the rails wait for /gpus. */
static void
share_server(json_t *options, const json_t *host, const json_t *tenant, GString *note)
{
    size_t index = 0;
    json_t *port = NULL;

    json_array_foreach (json_int_at(tenant, "vlan", 0) ? json_at(host, "ports") : NULL, index,
                        port) {
        const char *assignee = json_text_at(port, "assigned_to");

        if (!json_is_true(json_at(host, "bare_metal")) ||
            !text_matches("access|trunk", json_text_at(port, "role"))) {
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

static json_t *
plan_servers(struct call *call, const json_t *picture, GError **error)
{
    const json_t *tenant = picture_tenant(call, picture, json_text_at(call->values, "name"), error);
    g_autoptr(json_t) options = json_pack("{s:[], s:[]}", "host", "device");
    g_autoptr(GString) note = g_string_new(NULL);
    size_t index = 0;
    json_t *server = NULL;

    json_array_foreach (tenant ? json_at(call->values, "servers") : NULL, index, server) {
        const json_t *host = find_server(picture, json_text_at(server, "serverName"), error);

        if (!host) {
            return NULL;
        }
        if (is_adding(call) && json_is_true(json_at(server, "shared"))) {
            share_server(options, host, tenant, note);
        } else {
            add_device(options, host, "all");
        }
    }
    return tenant ? draft_assignment(call, options, note->str) : NULL;
}

static bool
choose_rails(const struct call *call, const json_t *host, json_t *options, GError **error)
{
    g_autoptr(json_t) rails = ones_rails(call, host);
    const json_t *ids = json_at(call->values, "gpuIds");

    for (size_t i = 0; i < MAX(1, json_array_size(json_array_size(ids) ? ids : rails)); i++) {
        json_int_t id =
            json_array_size(ids) ? json_integer_value(json_array_get(ids, i)) : (json_int_t)i + 1;

        if ((size_t)id > json_array_size(rails)) {
            return fail(error, ERROR_USAGE,
                        "server %s has %zu port(s) in this fabric, so none with id %d",
                        json_text_at(host, "name"), json_array_size(rails), (int)id);
        }
        add_device(options, host, json_text_at(json_array_get(rails, id - 1), "address"));
    }
    return true;
}

static json_t *
plan_ports(struct call *call, const json_t *picture, GError **error)
{
    const json_t *tenant = picture_tenant(call, picture, json_text_at(call->values, "name"), error);
    const char *membership = json_text_at(call->values, "membership");
    const char *own = json_text_at(tenant, "membership");
    g_autoptr(json_t) options = json_pack("{s:[], s:[]}", "host", "device");
    size_t index = 0;
    json_t *name = NULL;

    if (membership && own && is_adding(call) && g_ascii_strcasecmp(membership, own) != 0) {
        return refuse(
            call, 400, error,
            "all of the tenant's ports have the membership '%s'; change that with 'onefabric tenant update'",
            own);
    }
    json_array_foreach (tenant ? json_at(call->values, "serverNames") : NULL, index, name) {
        const json_t *host = find_server(picture, json_string_value(name), error);

        if (!host || !choose_rails(call, host, options, error)) {
            return NULL;
        }
    }
    return tenant ? draft_assignment(call, options, NULL) : NULL;
}

json_t *
ones_create(struct call *call, GError **error)
{
    return change(call, plan_create, error);
}

json_t *
ones_delete(struct call *call, GError **error)
{
    return change(call, plan_delete, error);
}

json_t *
ones_servers(struct call *call, GError **error)
{
    return change(call, plan_servers, error);
}

json_t *
ones_ports(struct call *call, GError **error)
{
    return change(call, plan_ports, error);
}

json_t *
ones_operation(struct call *call, GError **error)
{
    g_autoptr(json_t) operation =
        operations_find(call->server, json_text_at(call->values, "id"), error);
    bool ended = operation_has_ended(operation);
    bool failed = json_int_at(operation, "exit", 0);

    return !operation
               ? NULL
               : json_pack(
                     "{s:O, s:O, s:O, s:O, s:O, s:O?, s:i, s:O?, s:o?, s:O?, s:n, s:o?, s:O?, s:O?}",
                     "id", json_at(operation, "id"), "type", json_at(operation, "type"), "status",
                     json_at(operation, "status"), "createdAt", json_at(operation, "created"),
                     "updatedAt", json_at(operation, "updated"), "completedAt",
                     json_at(operation, "completed"), "progress",
                     ended                                   ? 100
                     : json_int_at(operation, "attempts", 0) ? 10
                                                             : 0,
                     "errorMessage", failed ? json_at(operation, "error") : NULL, "result",
                     ended && !failed ? result_text(operation) : NULL, "idempotencyKey",
                     json_at(operation, "key"), "cachedResponse", "httpStatusCode",
                     ended ? json_integer(status_code(operation)) : NULL, "tenantName",
                     json_at(operation, "tenant"), "fabricName", json_at(operation, "fabric"));
}
