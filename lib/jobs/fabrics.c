#include "jobs/fabrics.h"

#include <unistd.h>

#include "audit/audit.h"
#include "jobs/fabric_options.h"
#include "jobs/selection.h"
#include "util/each.h"
#include "util/file.h"
#include "util/location.h"
#include "util/parallel.h"
#include "util/text.h"

#define MAX_SECRET_BYTES 65536

static const char *const columns[] = {"name",   "backend", "url",    "clusters",
                                      "status", "ports",   "detail", NULL};

static json_t *
find_fabric(const json_t *fabrics, const char *name)
{
    for (size_t i = 0; i < json_array_size(fabrics); i++) {
        if (g_strcmp0(json_text_at(json_array_get(fabrics, i), "name"), name) == 0) {
            return json_array_get(fabrics, i);
        }
    }
    return NULL;
}

const struct plane *
fabric_find_plane(const char *name, GError **error)
{
    FOR_EACH_PLANE (plane) {
        g_autoptr(json_t) fabrics = plane->registry ? plane->registry->list(NULL) : NULL;

        if (find_fabric(fabrics, name)) {
            return plane;
        }
    }
    error_set(error, ERROR_USAGE, "there is no fabric '%s'; see 'onefabric fabric list'", name);
    return NULL;
}

json_t *
fabric_row(const json_t *answer)
{
    static const char *const keys[] = {"name", "backend", "url", "clusters", "status", "detail"};
    const json_t *links = json_at(answer, "links");
    json_t *row = json_object();

    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        json_object_set(row, keys[i], json_at(answer, keys[i]));
    }
    json_object_set_new(row, "ports", json_id(links ? (int)json_object_size(links) : -1));
    return row;
}

/* Findings and health go by a fabric's name, so one could hide the other's fault. */
static void
mark_namesakes(const json_t *rows)
{
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);

        if (find_fabric(rows, json_text_at(row, "name")) != row) {
            json_object_set_new(row, "status", json_string("fault"));
            json_object_set_new(
                row, "detail", json_string("another fabric has this name; rename the file of one"));
        }
    }
}

json_t *
fabric_rows(const json_t *answers, const char *unasked)
{
    json_t *rows = json_array();

    FOR_EACH_PLANE (plane) {
        g_autoptr(json_t) registered = plane->registry ? plane->registry->list(unasked) : NULL;

        for (size_t i = 0; i < json_array_size(registered); i++) {
            json_t *fabric = json_array_get(registered, i);

            json_object_update(fabric, find_fabric(answers, json_text_at(fabric, "name")));
            json_array_append_new(rows, fabric_row(fabric));
        }
    }
    mark_namesakes(rows);
    return rows;
}

json_t *
fabric_ask(const struct settings *settings, const char *name, GError **error)
{
    const struct plane *plane = fabric_find_plane(name, error);

    if (!plane) {
        return NULL;
    }
    return plane->registry->ask(settings, name);
}

enum exit_status
fabric_exit_status(const json_t *answer)
{
    const char *state = json_text_at(answer, "status");

    if (g_str_equal(state, "ok")) {
        return STATUS_OK;
    }
    return g_str_equal(state, "fault") ? STATUS_FAILED : STATUS_UNKNOWN;
}

struct listed_fabric {
    const struct fabric_registry *registry;
    json_t *fabric; /* As it is listed, and then as it answers. */
};

static void
question_free(void *question)
{
    json_decref(((struct listed_fabric *)question)->fabric);
    g_free(question);
}

static void
ask_one(void *pointer, void *settings)
{
    struct listed_fabric *question = pointer;
    g_autoptr(json_t) listed = question->fabric;

    question->fabric = question->registry->ask(settings, json_text_at(listed, "name"));
}

enum exit_status
job_fabric_list(const struct job_context *context, const void *no_request G_GNUC_UNUSED,
                struct job_report *result, GError **error G_GNUC_UNUSED)
{
    g_autoptr(GPtrArray) questions = g_ptr_array_new_with_free_func(question_free);
    enum exit_status status = STATUS_OK;

    FOR_EACH_PLANE (plane) {
        g_autoptr(json_t) registered = plane->registry ? plane->registry->list(NULL) : NULL;

        for (size_t i = 0; i < json_array_size(registered); i++) {
            struct listed_fabric question = {plane->registry,
                                             json_incref(json_array_get(registered, i))};

            g_ptr_array_add(questions, g_memdup2(&question, sizeof question));
        }
    }
    parallel_each(questions, PARALLEL_CONNECTIONS, ask_one, (void *)context->settings);
    job_report_rows(result, "fabrics", json_array(), columns);
    FOR_EACH (struct listed_fabric, question, questions) {
        json_array_append_new(result->rows, fabric_row(question->fabric));
    }
    mark_namesakes(result->rows);
    for (size_t i = 0; i < json_array_size(result->rows); i++) {
        status = job_worse_status(status, fabric_exit_status(json_array_get(result->rows, i)));
    }
    return status;
}

static int
lock_registry(const struct settings *settings, GError **error)
{
    g_autofree char *path = location_expand(FRONTEND_STATE_DIR "/fabrics.lock");

    return file_lock(path, deadline_in(settings->sync_timeout), error);
}

static void
record(const struct job_context *context, const struct plane *plane, const char *name,
       const char *state, const char *detail)
{
    audit_record(context->settings, context->actor, "setup", "done",
                 &(struct finding){.plane = plane->name,
                                   .host_id = -1,
                                   .vm_id = -1,
                                   .device = (char *)name,
                                   .wanted = (char *)state,
                                   .detail = (char *)detail});
}

static bool
add_locked(const struct job_context *context, const struct plane *plane,
           const struct new_fabric *fabric, bool dry_run, struct job_report *result, GError **error)
{
    const char *name = fabric->name;

    /* ONES's routes know the Ethernet fabric by a name too. */
    if (name &&
        (fabric_find_plane(name, NULL) || g_str_equal(name, context->settings->ethernet_fabric))) {
        return fail(error, ERROR_FAILED,
                    "there is a fabric '%s' already; choose another name, or edit its file", name);
    }

    g_autoptr(json_t) answer =
        plane->registry->try_out(context->settings, context->one, fabric, error);

    if (!answer) {
        return false;
    }
    if (!dry_run && !plane->registry->add(fabric, answer, error)) {
        return false;
    }
    result->json = fabric_row(answer);
    result->rows = json_pack("[O]", result->json);
    result->columns = g_strdupv((char **)columns);
    json_object_set_new(result->json, "name", json_text(name));
    if (!dry_run) {
        record(context, plane, name, "registered", fabric->url ? fabric->url : fabric->addresses);
        json_object_set_new(
            result->json, "next",
            json_sprintf("run 'sudo onefabric setup', which copies it to the other front-ends; %s",
                         plane->registry->after_add));
    }
    return true;
}

/* Leaves *text alone if there is no path. */
static bool
read_if_named(const struct job_context *context, const char *path, char **text, GError **error)
{
    if (!path) {
        return true;
    }
    *text = job_read_file(context, path, MAX_SECRET_BYTES, error);
    return *text != NULL;
}

enum exit_status
job_fabric_add(const struct job_context *context, const struct fabric_add_request *request,
               struct job_report *result, GError **error)
{
    struct new_fabric fabric = request->fabric;
    g_autofree char *password = NULL;
    g_autofree char *ca = NULL;
    g_autofree char *certificate = NULL;
    g_autofree char *key = NULL;

    if (!fabric.name && !request->dry_run) {
        error_set(error, ERROR_USAGE, "give the fabric a name");
        return STATUS_USAGE;
    }
    if (!fabric_options_check(&fabric, error) ||
        !read_if_named(context, request->password_file, &password, error) ||
        !read_if_named(context, request->ca_file, &ca, error) ||
        !read_if_named(context, request->certificate_file, &certificate, error) ||
        !read_if_named(context, request->key_file, &key, error)) {
        return STATUS_USAGE;
    }
    if (password) {
        password[strcspn(password, "\r\n")] = '\0';
        fabric.password = password;
    }
    fabric.ca = ca ? ca : fabric.ca;
    fabric.certificate = certificate ? certificate : fabric.certificate;
    fabric.key = key ? key : fabric.key;

    const struct plane *plane = fabric_options_plane(&fabric, error);

    if (!plane) {
        return STATUS_USAGE;
    }

    int lock = lock_registry(context->settings, error);

    if (lock < 0) {
        return STATUS_FAILED;
    }

    bool added = add_locked(context, plane, &fabric, request->dry_run, result, error);

    close(lock);
    return added ? STATUS_OK : STATUS_FAILED;
}

static bool
has_port_on(const struct settings *settings, const struct plane *plane, const struct host *host,
            const char *name)
{
    FOR_EACH (struct wire, wire, host->wires) {
        if (wire_role(wire)->plane == plane &&
            g_strcmp0(plane->fabric_of(settings, host, wire), name) == 0) {
            return true;
        }
    }
    return false;
}

/* Nothing could park such a port afterwards, and it would stay in its tenant's network. */
static bool
check_unused(const struct job_context *context, const struct plane *plane, const char *name,
             GError **error)
{
    g_autoptr(GPtrArray) hosts = selection_read_all(context, error);

    if (!hosts) {
        return false;
    }
    FOR_EACH (struct host, host, hosts) {
        const char *serving = plane->fabric_of(context->settings, host, NULL);
        g_auto(GStrv) names = text_split_list(serving ? serving : "");

        if (host->unreadable && g_strv_contains((const char *const *)names, name)) {
            return fail(
                error, ERROR_UNKNOWN,
                "cannot tell whether host %s has a port on fabric %s, since oned cannot describe it",
                host->name, name);
        }
        if (has_port_on(context->settings, plane, host, name)) {
            return fail(
                error, ERROR_FAILED,
                "host %s has a port on fabric %s; remove that first, with 'onefabric wiring remove'",
                host->name, name);
        }
    }
    return true;
}

enum exit_status
job_fabric_remove(const struct job_context *context, const struct fabric_remove_request *request,
                  struct job_report *result, GError **error)
{
    const struct plane *plane = fabric_find_plane(request->name, error);

    if (!plane) {
        return STATUS_USAGE;
    }
    if (!check_unused(context, plane, request->name, error)) {
        return STATUS_FAILED;
    }
    if (!job_confirm(context, request->yes, "deletes the fabric's settings and credentials")) {
        error_set(error, ERROR_FAILED,
                  "nothing was changed; add --yes to delete the fabric's settings and credentials");
        return STATUS_FAILED;
    }

    int lock = lock_registry(context->settings, error);

    if (lock < 0) {
        return STATUS_FAILED;
    }

    bool removed = plane->registry->remove(request->name, error);

    close(lock);
    if (!removed) {
        return STATUS_FAILED;
    }
    record(context, plane, request->name, "removed", NULL);
    result->json = json_pack(
        "{s:o, s:b, s:o}", "name", json_text(request->name), "removed", true, "next",
        json_sprintf("remove it on each other front-end too; %s", plane->registry->after_remove));
    return STATUS_OK;
}

JOB_DEFINE_RUN(job_fabric_add)
JOB_DEFINE_RUN(job_fabric_list)
JOB_DEFINE_RUN(job_fabric_remove)

#define ADD_MEMBER(...) JOB_MEMBER(struct fabric_add_request, __VA_ARGS__)

const struct job_type fabric_add_job = {
    .name = "fabric add",
    .summary = "Register an InfiniBand fabric or an NVLink domain, if it answers",
    .example = "hall --url https://ufm.example.com --password-file ufm.password",
    .members =
        (const struct job_member[]){
            ADD_MEMBER(fabric.name, "name", JOB_ARGUMENT, "NAME", NULL, "What to call the fabric"),
            ADD_MEMBER(fabric.backend, "backend", JOB_TEXT, "ufm|opensm|nmxc", "opensm",
                       "What manages it; by default UFM, or with --addresses NMX-C"),
            ADD_MEMBER(fabric.url, "url", JOB_TEXT, "URL", "https://ufm.example.com",
                       "Where UFM answers"),
            ADD_MEMBER(fabric.user, "user", JOB_TEXT, "NAME", "onefabric",
                       "The user in UFM; by default admin"),
            ADD_MEMBER(password_file, "password-file", JOB_PATH, "FILE", "ufm.password",
                       "Has that user's password on its first line, and is copied"),
            ADD_MEMBER(fabric.auth, "auth", JOB_TEXT, "password|token", "token",
                       "Whether to send the password, or a token that is made with it"),
            ADD_MEMBER(
                ca_file, "ca-file", JOB_PATH, "FILE", "ufm.crt",
                "The certificate of the manager or its authority, if this front-end does not trust it"),
            ADD_MEMBER(fabric.pinned_key, "pinned-key", JOB_TEXT, "HASH",
                       "sha256//47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU=",
                       "The hash of UFM's public key, by which to know it at any address"),
            ADD_MEMBER(fabric.subnet_managers, "subnet-managers", JOB_TEXT, "LIST", "sm01,sm02",
                       "The machines that run OpenSM"),
            ADD_MEMBER(fabric.clusters, "clusters", JOB_TEXT, "LIST", "rail-a,rail-b",
                       "The clusters that it serves; by default all"),
            ADD_MEMBER(
                fabric.ports, "ports", JOB_TEXT, "LIST", "0000:29:00.0,0000:aa:00.0",
                "The PCI addresses or GUIDs of its ports, if hosts are on another fabric too"),
            ADD_MEMBER(fabric.shared_pkeys, "shared-pkeys", JOB_TEXT, "LIST", "0x0010",
                       "PKeys that tenants' ports may also be in, such as that of storage"),
            ADD_MEMBER(fabric.addresses, "addresses", JOB_TEXT, "LIST", "sw01,sw02:9370",
                       "The switch trays on which an NVLink domain's controller may run"),
            ADD_MEMBER(fabric.server_name, "server-name", JOB_TEXT, "NAME", "nmxc.example.com",
                       "The name in the controller's certificate, if that is not its address"),
            ADD_MEMBER(certificate_file, "certificate-file", JOB_PATH, "FILE", "client.crt",
                       "Has our certificate for the controller, and is copied"),
            ADD_MEMBER(key_file, "key-file", JOB_PATH, "FILE", "client.key",
                       "Has that certificate's key, and is copied"),
            ADD_MEMBER(fabric.security, "security", JOB_TEXT, "mtls|tls|plain", "tls",
                       "How the controller takes connections; by default mTLS"),
            ADD_MEMBER(fabric.domain_uuid, "domain-uuid", JOB_TEXT, "UUID",
                       "6f1c2a9e-0b3d-4e57-8a21-c94d7e50b386",
                       "The domain that must answer; by default the one that does now"),
            JOB_FLAG_MEMBER(struct fabric_add_request, dry_run, "dry-run",
                            "Ask the fabric, and store nothing"),
            {0},
        },
    .request_size = sizeof(struct fabric_add_request),
    .result_size = sizeof(struct job_report),
    .run = job_fabric_add_untyped,
};

static bool
always(const void *request G_GNUC_UNUSED)
{
    return true;
}

const struct job_type fabric_list_job = {
    .name = "fabric list",
    .summary = "List the InfiniBand fabrics and NVLink domains, and ask each how it is",
    .example = "--json",
    .has_csv = true,
    .result_size = sizeof(struct job_report),
    .run = job_fabric_list_untyped,
    .works_without_oned = always,
};

const struct job_type fabric_remove_job = {
    .name = "fabric remove",
    .summary = "Forget a fabric or an NVLink domain to which nothing is wired",
    .example = "hall --yes",
    .members =
        (const struct job_member[]){
            JOB_MEMBER(struct fabric_remove_request, name, "name", JOB_ARGUMENT, "NAME", NULL,
                       "The fabric"),
            JOB_FLAG_MEMBER(struct fabric_remove_request, yes, "yes",
                            "Do not ask before deleting its settings and credentials"),
            {0},
        },
    .request_size = sizeof(struct fabric_remove_request),
    .result_size = sizeof(struct job_report),
    .run = job_fabric_remove_untyped,
};
