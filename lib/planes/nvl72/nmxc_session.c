#include "planes/nvl72/nmxc_session.h"

#include <lib/planes/nvl72/nmxc.pb-c.h>
#include <unistd.h>

#include "planes/nvl72/credentials.h"
#include "planes/nvl72/grpc_http.h"
#include "planes/nvl72/nmxc_codes.h"
#include "util/file.h"
#include "util/text.h"

#define SERVICE "/nmx_c.NMX_Controller/"
#define MAJOR_VERSION 2
#define MINOR_VERSION 20

#define CONTROL_CONFIGURED 3
#define CONTROL_DEGRADED 7
#define CONTROLLER_DEGRADED 2
#define CONTROLLER_UNHEALTHY 3
#define CONTROLLER_CORRUPT 4

void
nmxc_session_disconnect(struct nmxc_session *session)
{
    if (session->connection) {
        grpc_http()->close(g_steal_pointer(&session->connection));
    }
    g_clear_pointer(&session->client, g_free);
}

/* A controller that is not in service may not know its domain yet. */
static bool
check_header(struct nmxc_session *session, const Nmxc__Header *header, GError **error)
{
    const char *uuid = header ? header->domain_uuid : "";
    int code = header ? header->return_code : 0;
    bool is_named = text_matches(NVL_UUID_PATTERN, uuid) && !text_matches("[0-]*", uuid);

    if (is_named && !*session->uuid) {
        g_free(session->uuid);
        session->uuid = g_ascii_strdown(uuid, -1);
    }
    if (is_named && g_ascii_strcasecmp(uuid, session->uuid) != 0) {
        return fail(error, ERROR_FAILED,
                    "it controls domain %s and not %s, so check addresses and domain_uuid", uuid,
                    session->uuid);
    }
    if (!is_named && code == NMXC_SUCCESS) {
        return fail(error, ERROR_RETRY, "it does not say which domain it controls");
    }
    session->last_code = code;
    if (code != NMXC_SUCCESS) {
        return fail(error, nmxc_code_may_pass(code) ? ERROR_RETRY : ERROR_FAILED, "%s (code %d)",
                    nmxc_code_text(code), code);
    }
    return true;
}

/* Any error keeps its own code. */
static GBytes *
exchange(struct nmxc_session *session, const char *method, const ProtobufCMessage *request,
         GError **error)
{
    g_autofree char *path = g_strconcat(SERVICE, method, NULL);

    session->last_code = 0;
    if (deadline_passed(session->deadline)) {
        error_set(error, ERROR_RETRY, "no time was left to ask it");
        return NULL;
    }

    g_autoptr(GBytes) bytes =
        grpc_call(session->connection, session->domain, path, request,
                  deadline_within(session->deadline, session->domain->timeout), error);
    g_autoptr(protobuf_t) reply =
        bytes ? protobuf_unpack(&nmxc__reply__descriptor, bytes, error) : NULL;

    if (!reply || !check_header(session, ((Nmxc__Reply *)reply)->header, error)) {
        return NULL;
    }
    return g_steal_pointer(&bytes);
}

GBytes *
nmxc_session_call(struct nmxc_session *session, const char *method, const ProtobufCMessage *request,
                  GError **error)
{
    GError *cause = NULL;

    if (!session->connection) {
        session->last_code = 0;
        error_set(error, ERROR_RETRY, "the connection was lost");
        return NULL;
    }

    GBytes *reply = exchange(session, method, request, &cause);

    if (reply) {
        return reply;
    }
    if (nmxc_code_may_pass(session->last_code)) {
        cause->code = ERROR_RETRY;
        nmxc_session_disconnect(session);
    }
    g_propagate_error(error, cause);
    return NULL;
}

static bool
judge_status(const Nmxc__Status *status, char **trouble, GError **error)
{
    static const char *const states[] = {"in an unknown state", "offline",   "on standby",
                                         "configured",          "timed out", "in error",
                                         "not configured",      "degraded"};
    guint state = (guint)status->control_plane;
    const char *name = states[state < G_N_ELEMENTS(states) ? state : 0];
    g_autofree char *description = text_one_line(status->description);
    const char *colon = *description ? ": " : "";

    if (state != CONTROL_CONFIGURED && state != CONTROL_DEGRADED) {
        return fail(error, ERROR_RETRY, "its control plane is %s%s%.200s", name, colon,
                    description);
    }
    if (status->health == CONTROLLER_CORRUPT) {
        return fail(error, ERROR_RETRY, "its database is corrupt");
    }
    if (state == CONTROL_DEGRADED) {
        *trouble = g_strdup_printf("its control plane is degraded%s%.200s", colon, description);
    } else if (status->health == CONTROLLER_DEGRADED || status->health == CONTROLLER_UNHEALTHY) {
        *trouble =
            g_strdup_printf("its controller says that it is %s",
                            status->health == CONTROLLER_DEGRADED ? "degraded" : "unhealthy");
    }
    return true;
}

bool
nmxc_session_ask_status(struct nmxc_session *session, int *free_multicast_groups, char **trouble,
                        GError **error)
{
    Nmxc__StatusQuery query = NMXC__STATUS_QUERY__INIT;

    query.client = session->client;

    g_autoptr(GBytes) bytes = nmxc_session_call(session, "GetDomainStateInfo", &query.base, error);
    g_autoptr(protobuf_t) reply =
        bytes ? protobuf_unpack(&nmxc__status__descriptor, bytes, error) : NULL;
    const Nmxc__Status *status = (Nmxc__Status *)reply;

    if (!status || !judge_status(status, trouble, error)) {
        nmxc_session_disconnect(session);
        return false;
    }
    *free_multicast_groups = (int)MIN(status->free_multicast_groups, G_MAXINT);
    return true;
}

static bool
greet(struct nmxc_session *session, const char *endpoint, GError **error)
{
    static int connections;
    Nmxc__Greeting greeting = NMXC__GREETING__INIT;
    g_autofree char *trouble = NULL;
    int groups = 0;

    session->connection = grpc_http()->open(session->domain, endpoint);
    session->endpoint = endpoint;
    session->client = g_strdup_printf("onefabric-%s-%d-%d", g_get_host_name(), getpid(),
                                      g_atomic_int_add(&connections, 1));
    greeting.client = session->client;
    greeting.major_version = MAJOR_VERSION;
    greeting.minor_version = MINOR_VERSION;

    g_autoptr(GBytes) reply = exchange(session, "Hello", &greeting.base, error);

    if (!reply) {
        nmxc_session_disconnect(session);
        return false;
    }
    return nmxc_session_ask_status(session, &groups, &trouble, error);
}

static guint
find_last_served(const struct nvl_domain *domain)
{
    g_autofree char *path = nvl_domain_state_file(domain, "address");
    g_autofree char *endpoint = file_read_text(path, NULL);

    for (guint i = 0; domain->endpoints[i]; i++) {
        if (g_strcmp0(domain->endpoints[i], endpoint) == 0) {
            return i;
        }
    }
    return 0;
}

/* If this fails, the next program only tries more addresses. */
static void
note_served(const struct nvl_domain *domain, const char *endpoint)
{
    g_autofree char *path = nvl_domain_state_file(domain, "address");

    file_replace(path, endpoint, NULL);
}

/* Addresses that fail alike are named together.  Any failure that will not pass decides the code.
 */
static void
explain(const struct nvl_domain *domain, GError **causes, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    int code = ERROR_RETRY;

    for (guint i = 0; causes[i]; i++) {
        bool ends_group = !causes[i + 1] || strcmp(causes[i]->message, causes[i + 1]->message) != 0;

        g_string_append(text, domain->endpoints[i]);
        if (ends_group) {
            g_string_append_printf(text, ": %s%s", causes[i]->message, causes[i + 1] ? "; " : "");
        } else {
            g_string_append(text, ", ");
        }
        if (error_is(causes[i], ERROR_FAILED)) {
            code = ERROR_FAILED;
        }
    }
    error_set(error, code, "no controller serves it (%s); check NMX-C on the switch trays, and %s",
              text->str, domain->path);
}

bool
nmxc_session_connect(struct nmxc_session *session, GError **error)
{
    const struct nvl_domain *domain = session->domain;

    if (domain->problem) {
        return fail(error, ERROR_FAILED, "%s", domain->problem);
    }
    if (!nvl_credentials_check_files(domain, error)) {
        return false;
    }

    const deadline_t deadline = session->deadline;
    guint count = g_strv_length(domain->endpoints);
    guint first = find_last_served(domain);
    g_autofree GError **causes = g_new0(GError *, count + 1);

    for (guint tried = 0; tried < count && !session->connection; tried++) {
        guint at = (first + tried) % count;

        /* One that is silent leaves time for the others. */
        if (tried + 1 < count) {
            session->deadline -= MAX(deadline - clock_monotonic(), 0) / 2;
        }
        if (greet(session, domain->endpoints[at], &causes[at]) && at != first) {
            note_served(domain, session->endpoint);
        }
        session->deadline = deadline;
    }

    /* A controller does not say why it rejects a certificate. */
    if (!session->connection && nvl_credentials_check(domain, NULL, error)) {
        explain(domain, causes, error);
    }
    for (guint i = 0; i < count; i++) {
        g_clear_error(&causes[i]);
    }
    return session->connection != NULL;
}
