/* The rack's gRPC gateway: connections, Hello, and the faults of a call. */
#include "fake/devices/nmxc_private.h"
#include "fake/devices/nmxc_wire.h"
#include "util/text.h"

#define SERVICE "/nmx_c.NMX_Controller/"

struct rack_connection {
    const struct nvl_domain *domain;
    struct fake_nmxc *rack; /* NULL if nothing has the address. */
    int tray;
    bool was_used;
    int generation; /* -1 unless it is open. */
    char *gateway;  /* After a good Hello. */
};

static void *
gateway_open(const struct nvl_domain *domain, const char *endpoint)
{
    LOCK_RACKS();
    struct rack_connection *connection = g_new0(struct rack_connection, 1);

    connection->domain = domain;
    connection->rack = rack_at(endpoint, &connection->tray);
    connection->generation = -1;
    return connection;
}

static void
gateway_close(void *pointer)
{
    struct rack_connection *connection = pointer;

    g_free(connection->gateway);
    g_free(connection);
}

static bool
accept_connection(struct rack_connection *connection, GError **error)
{
    LOCK_RACKS();
    struct fake_nmxc *rack = connection->rack;

    if (!rack || rack->faults.down ||
        (connection->tray != rack->leader && !rack->faults.standby_answers)) {
        return fail(error, ERROR_RETRY, "cannot connect");
    }
    if (rack->faults.bad_certificate) {
        return fail(error, ERROR_FAILED, "its certificate is not trusted");
    }
    if (connection->domain->security != NVL_MTLS || clock_seconds() > rack->certificate_ends) {
        return fail(error, ERROR_RETRY, "it hung up");
    }
    rack->counts.connections++;
    connection->generation = rack->generation;
    return true;
}

static int
greet(struct rack_connection *connection, const GArray *request, GString *out)
{
    g_autofree char *gateway = proto_text(request, 1);

    if (!*gateway) {
        return 2;
    }
    if (proto_number(request, 2) != 2) {
        connection->generation = -1;
        return 7;
    }
    g_free(connection->gateway);
    connection->gateway = g_steal_pointer(&gateway);
    proto_put_text(out, 4, "NVOS");
    proto_put_number(out, 5, 2);
    proto_put_number(out, 6, 20);
    return 1;
}

static int
serve(struct rack_connection *connection, const char *method, bool is_write, const GArray *request,
      GString *out)
{
    struct fake_nmxc *rack = connection->rack;
    int code = 0;

    if (g_str_equal(method, "Hello")) {
        return greet(connection, request, out);
    }
    if (is_write && rack->faults.loses_write) {
        return 1;
    }
    if (is_write && rack->faults.refuses_write) {
        code = rack->faults.refuses_write;
    } else {
        code = rack_serve(rack, method, request, connection->gateway,
                          connection->tray == rack->leader, out);
    }
    rack->counts.refusals += is_write && code != 1;
    return is_write && rack->faults.write_times_out ? 6 : code;
}

static GBytes *
answer(struct rack_connection *connection, const char *method, bool is_write, GBytes *body)
{
    const struct fake_nmxc *rack = connection->rack;
    size_t size = 0;
    const char *data = g_bytes_get_data(body, &size);
    guint32 length = 0;

    g_assert(size >= 5 && data[0] == 0);
    memcpy(&length, data + 1, sizeof length);
    g_assert(GUINT32_FROM_BE(length) == size - 5);

    g_autoptr(GArray) request = proto_read(data + 5, size - 5);
    GString *out = g_string_new(NULL);
    GString *header = g_string_new(NULL);

    proto_put_text(header, 1, rack->faults.uuid ? rack->faults.uuid : rack->uuid);
    proto_put_text(header, 3, "1.3.0");
    proto_put_number(header, 4, serve(connection, method, is_write, request, out));
    proto_put_inner(out, 1, header);
    if (g_strcmp0(rack->faults.garbled_method, method) == 0) {
        g_string_free(out, TRUE);
        return g_bytes_ref(rack->faults.garbled_body);
    }
    return proto_frame(out);
}

static bool
lose(struct rack_connection *connection, const char *why, GError **error)
{
    connection->generation = -1;
    return fail(error, ERROR_RETRY, "%s", why);
}

static bool
take_call(struct rack_connection *connection, const char *method, bool is_write, GBytes *body,
          struct grpc_http_reply *reply, GError **error)
{
    LOCK_RACKS();
    struct fake_nmxc *rack = connection->rack;
    const struct fake_nmxc_faults *faults = &rack->faults;
    bool is_hello = g_str_equal(method, "Hello");

    if (connection->generation != rack->generation) {
        return lose(connection, "the connection was lost", error);
    }
    rack->counts.calls++;
    rack->counts.writes += is_write;
    if (!connection->gateway && !is_hello) {
        rack->counts.rude_calls++;
        return lose(connection, "the connection was lost", error);
    }

    bool is_cut = rack->counts.calls - rack->counts_before_faults.calls == faults->cut_at ||
                  (is_write &&
                   rack->counts.writes - rack->counts_before_faults.writes == faults->cut_write_at);
    int status = is_hello ? 0 : faults->grpc_status;

    if (!status && (!is_cut || faults->cut_after)) {
        g_autoptr(GBytes) sent = answer(connection, method, is_write, body);

        g_string_append_len(reply->body, g_bytes_get_data(sent, NULL),
                            (gssize)g_bytes_get_size(sent));
    }
    if (is_cut) {
        return lose(connection, "the connection was lost", error);
    }
    reply->status = 200;
    g_string_append_printf(
        reply->fields, "HTTP/2 200\r\ncontent-type: application/grpc\r\n\r\ngrpc-status: %d\r\n",
        status);
    return true;
}

/* Returns false once the caller has given up. */
static bool
await_turn(struct fake_nmxc *rack, const char *call, bool is_write, deadline_t deadline)
{
    g_mutex_lock(&racks_mutex);

    fake_nmxc_callback *callback = rack->before_call;
    void *data = rack->data;

    g_mutex_unlock(&racks_mutex);
    if (callback) {
        callback(rack, call, data);
    }
    g_mutex_lock(&racks_mutex);

    struct fake_nmxc_faults faults = rack->faults;

    g_mutex_unlock(&racks_mutex);
    if (faults.hangs) {
        deadline_pause(deadline, G_MAXINT);
    } else if (is_write && faults.call_seconds) {
        deadline_pause(deadline, faults.call_seconds * 1000);
    }
    return !deadline_passed(deadline);
}

static bool
gateway_post(void *pointer, const char *path, GBytes *body, deadline_t deadline,
             struct grpc_http_reply *reply, GError **error)
{
    struct rack_connection *connection = pointer;
    bool is_first = !connection->was_used;

    g_assert(g_str_has_prefix(path, SERVICE));

    const char *method = path + strlen(SERVICE);
    bool is_write = !text_matches("Hello|Get.*", method);

    connection->was_used = true;
    if (is_first && !accept_connection(connection, error)) {
        return false;
    }
    if (connection->generation < 0) {
        return lose(connection, "the connection was lost", error);
    }
    if (!await_turn(connection->rack, is_write ? "write" : method, is_write, deadline)) {
        return lose(connection, "no answer in time", error);
    }
    return take_call(connection, method, is_write, body, reply, error);
}

const struct grpc_http_class rack_gateway = {gateway_open, gateway_close, gateway_post};
