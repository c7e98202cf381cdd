/* UFM's REST API: partitions, ports and tokens. */
#include "fake/devices/fabric_private.h"
#include "planes/infiniband/ufm_https.h"
#include "util/each.h"

#define TEN_YEARS 315360000
#define MAX_REQUEST_LINE 8190

static int
pkey_in(const char *text)
{
    return text ? (int)g_ascii_strtoull(text, NULL, 16) : 0;
}

static json_t *
find_partition(const struct fake_fabric *fabric, int pkey)
{
    g_autofree char *key = g_strdup_printf("0x%x", pkey);

    return json_object_get(fabric->partitions, key);
}

void
fabric_ufm_put(struct fake_fabric *fabric, int pkey, guid_t guid, const char *membership,
               bool index0)
{
    g_autofree char *key = g_strdup_printf("0x%x", pkey);
    struct guid_text text = guid_format(guid);

    if (!find_partition(fabric, pkey)) {
        json_object_set_new(fabric->partitions, key,
                            json_pack("{s:{}, s:{s:i, s:i, s:f}}", "members", "qos", "mtu_limit", 2,
                                      "service_level", 0, "rate_limit", 2.5));
    }
    json_object_set_new(json_object_get(find_partition(fabric, pkey), "members"), text.text,
                        json_pack("{s:s, s:s, s:b}", "guid", text.text + strlen("0x"), "membership",
                                  membership, "index0", index0));
}

/* A PKey goes with its last member. */
void
fabric_ufm_remove(struct fake_fabric *fabric, int pkey, guid_t guid)
{
    g_autofree char *key = g_strdup_printf("0x%x", pkey);
    json_t *members = json_object_get(find_partition(fabric, pkey), "members");

    json_object_del(members, guid_format(guid).text);
    if (!json_object_size(members) && pkey != PKEY_DEFAULT) {
        json_object_del(fabric->partitions, key);
    }
}

static const char *
default_membership(const struct fake_fabric *fabric)
{
    return fabric->faults.default_full ? "full" : "limited";
}

char *
fabric_ufm_file(const struct fake_fabric *fabric)
{
    GString *text = g_string_new(NULL);
    const char *key = NULL;
    const char *guid = NULL;
    json_t *partition = NULL;
    json_t *member = NULL;

    g_string_printf(text, "management=0x7fff : ALL=%s, SELF=full;\n", default_membership(fabric));
    json_object_foreach (fabric->partitions, key, partition) {
        json_object_foreach (json_object_get(partition, "members"), guid, member) {
            g_string_append_printf(text, "api_pkey_%s=%s%s : %s=%s;\n", key, key,
                                   json_is_true(json_object_get(member, "index0")) ? ", indx0" : "",
                                   guid, json_text_at(member, "membership"));
        }
    }
    return g_string_free(text, FALSE);
}

/* Takes 'list'. */
static json_t *
as_released(const struct fake_fabric *fabric, json_t *list)
{
    return fabric->faults.other_release ? json_pack("{s:o}", "data", list) : list;
}

static json_t *
list_members(const json_t *partition)
{
    json_t *list = json_array();
    const char *guid = NULL;
    json_t *member = NULL;

    json_object_foreach (json_object_get(partition, "members"), guid, member) {
        json_array_insert(list, 0, member);
    }
    return list;
}

static json_t *
list_partitions(const struct fake_fabric *fabric, bool with_members)
{
    json_t *list = json_object();
    const char *key = NULL;
    json_t *partition = NULL;

    json_object_foreach (fabric->partitions, key, partition) {
        bool is_default = pkey_in(key) == PKEY_DEFAULT;
        g_autofree char *name = g_strconcat("api_pkey_", key, NULL);
        g_autofree char *padded = g_strdup_printf("0x%04x", pkey_in(key));
        json_t *shown =
            json_pack("{s:s, s:b}", "partition", is_default ? "management" : name, "ip_over_ib",
                      !json_is_false(json_object_get(partition, "ipoib")));

        if (with_members) {
            json_object_set_new(shown, "guids", list_members(partition));
        } else {
            json_object_set(shown, "qos_conf", json_object_get(partition, "qos"));
        }
        if (is_default && with_members && !fabric->faults.default_untold) {
            json_object_set_new(shown, "membership", json_string(default_membership(fabric)));
        }
        json_object_set_new(list, fabric->faults.other_release ? padded : key, shown);
    }
    return as_released(fabric, list);
}

static json_t *
list_ports(const struct fake_fabric *fabric)
{
    json_t *list = json_array();

    FOR_EACH (struct fake_hca_port, port, fabric->ports) {
        if (!fabric->faults.lists_no_ports) {
            json_array_append_new(
                list, json_pack("{s:s, s:i, s:s, s:s, s:s, s:s, s:o}", "guid",
                                guid_format(port->guid).text + strlen("0x"), "lid", port->lid,
                                "description", "Computer IB Port", "logical_state",
                                port->up ? "Active" : "Down", "physical_state",
                                port->up ? "Link Up" : "Polling", "peer_node_name", "switch1",
                                "peer_port_dname", json_sprintf("%d", port->lid)));
        }
    }
    return as_released(fabric, list);
}

static bool
refuses(const struct fake_fabric *fabric, int pkey)
{
    return pkey <= 0 || pkey >= PKEY_DEFAULT || fabric->faults.refuses_write ||
           pkey == fabric->faults.refuses_pkey;
}

/* The reply does not wait for the sweep. */
static int
written(struct fake_fabric *fabric)
{
    fabric->counts.writes++;
    fabric_request_sweep(fabric);
    return fabric->faults.other_release ? 201 : 200;
}

static int
add_members(struct fake_fabric *fabric, const json_t *body)
{
    int pkey = pkey_in(json_text_at(body, "pkey"));
    const json_t *guids = json_object_get(body, "guids");
    const char *membership = json_text_at(body, "membership");

    if (refuses(fabric, pkey) || !json_is_array(guids)) {
        return 400;
    }
    for (size_t i = 0; i < json_array_size(guids) && !fabric->faults.loses_write; i++) {
        const char *text = json_string_value(json_array_get(guids, i));

        if (!text || strlen(text) != 16) {
            return 400;
        }
        fabric_ufm_put(fabric, pkey, g_ascii_strtoull(text, NULL, 16),
                       membership ? membership : "full",
                       json_is_true(json_object_get(body, "index0")));
        json_object_set_new(find_partition(fabric, pkey), "ipoib",
                            json_boolean(!json_is_false(json_object_get(body, "ip_over_ib"))));
    }
    return written(fabric);
}

static int
remove_members(struct fake_fabric *fabric, int pkey, const json_t *guids)
{
    if (refuses(fabric, pkey) || !json_is_array(guids)) {
        return 400;
    }
    if (!find_partition(fabric, pkey) && fabric->faults.other_release) {
        return 404;
    }
    for (size_t i = 0; i < json_array_size(guids) && !fabric->faults.loses_write; i++) {
        fabric_ufm_remove(fabric, pkey,
                          g_ascii_strtoull(json_string_value(json_array_get(guids, i)), NULL, 16));
    }
    return written(fabric);
}

/* 'rest' is "0x100/guids/A,B". */
static int
delete_members(struct fake_fabric *fabric, const char *rest)
{
    g_auto(GStrv) words = g_strsplit(strrchr(rest, '/') + 1, ",", -1);
    g_autoptr(json_t) guids = json_array();

    for (char **word = words; *word; word++) {
        json_array_append_new(guids, json_string(*word));
    }
    return remove_members(fabric, pkey_in(rest), guids);
}

static int
revoke_token(struct fake_fabric *fabric, const char *token)
{
    if (!token || fabric->faults.refuses_revoke) {
        return 400;
    }
    return json_object_del(fabric->tokens, token) == 0 ? 200 : 404;
}

static bool
is_valid_qos(const json_t *body)
{
    static const double rates[] = {2.5, 5,  10,  14,  20,  25,  30,  40, 56,
                                   60,  80, 100, 112, 120, 168, 200, 300};
    int mtu = json_int_at(body, "mtu_limit", 0);
    int level = json_int_at(body, "service_level", -1);
    bool has_rate = false;

    for (size_t i = 0; i < G_N_ELEMENTS(rates); i++) {
        has_rate |= rates[i] == json_number_value(json_object_get(body, "rate_limit"));
    }
    return has_rate && (mtu == 2 || mtu == 4) && level >= 0 && level <= 15;
}

static int
set_qos(struct fake_fabric *fabric, json_t *body)
{
    int pkey = pkey_in(json_text_at(body, "pkey"));

    if (fabric->faults.lacks_qos || !find_partition(fabric, pkey)) {
        return 404;
    }
    if (refuses(fabric, pkey) || !is_valid_qos(body)) {
        return 400;
    }
    json_object_del(body, "pkey");
    json_object_set(find_partition(fabric, pkey), "qos", body);
    return written(fabric);
}

static json_t *
make_token(struct fake_fabric *fabric)
{
    g_autofree char *token = g_strdup_printf("ufm-token-%d", ++fabric->tokens_made);
    int life = fabric->faults.token_seconds ? fabric->faults.token_seconds : TEN_YEARS;

    json_object_set_new(fabric->tokens, token, json_integer(clock_seconds() + life));
    return json_pack("{s:s, s:i}", "access_token", token, "expires_in", life);
}

static json_t *
get(struct fake_fabric *fabric, const char *call)
{
    if (g_str_equal(call, "GET /resources/pkeys?guids_data=true")) {
        return list_partitions(fabric, true);
    }
    if (g_str_equal(call, "GET /resources/pkeys?qos_conf=true") && !fabric->faults.lacks_qos) {
        return list_partitions(fabric, false);
    }
    if (g_str_equal(call, "GET /resources/ports?sys_type=Computer")) {
        return list_ports(fabric);
    }
    if (g_str_equal(call, "GET /resources/ports")) {
        return as_released(fabric, fabric_cables_ufm_ports(fabric));
    }
    if (g_str_equal(call, "GET /monitoring/session/0/data")) {
        return fabric_cables_ufm_session(fabric);
    }
    if (g_str_equal(call, "GET /app/ufm_version")) {
        return json_pack("{s:s}", "ufm_release_version", "6.23.1-6");
    }
    if (g_str_equal(call, "GET /app/smconf")) {
        return json_pack("{s:s, s:s, s:s, s:b}", "m_key", "0x5ec2e7c0ffee0001", "sm_key",
                         "0x5ec2e7c0ffee0001", "sa_key", FAKE_FABRIC_SA_KEY, "m_key_per_port",
                         true);
    }
    return NULL;
}

static int
route(struct fake_fabric *fabric, const char *call, const struct ufm_https_request *request,
      json_t **reply)
{
    g_autoptr(json_t) body = json_loads(request->body ? request->body : "", 0, NULL);

    if (g_str_equal(call, "POST /resources/pkeys")) {
        return add_members(fabric, body);
    }
    if (g_str_equal(call, "PUT /resources/pkeys/qos_conf")) {
        return set_qos(fabric, body);
    }
    if (g_str_equal(call, "POST /actions/remove_guids_from_pkey") &&
        !fabric->faults.other_release) {
        return remove_members(fabric, pkey_in(json_text_at(body, "pkey")),
                              json_object_get(body, "guids"));
    }
    if (g_pattern_match_simple("DELETE /resources/pkeys/*/guids/*", call) &&
        fabric->faults.other_release) {
        return delete_members(fabric, call + strlen("DELETE /resources/pkeys/"));
    }
    if (g_str_equal(call, "POST /app/tokens/revoke")) {
        return revoke_token(fabric, request->form_token);
    }
    if (g_str_equal(call, "POST /app/tokens")) {
        *reply = make_token(fabric);
    } else {
        *reply = get(fabric, call);
    }
    return *reply ? 200 : 404;
}

static bool
is_authorised(const struct fake_fabric *fabric, const char *prefix,
              const struct ufm_https_request *request)
{
    if (g_str_equal(prefix, "ufmRestV3")) {
        return request->token &&
               json_integer_value(json_object_get(fabric->tokens, request->token)) >
                   clock_seconds();
    }
    return g_str_equal(prefix, "ufmRest") && g_str_equal(request->fabric->user, "admin") &&
           g_strcmp0(request->password, FAKE_FABRIC_PASSWORD) == 0;
}

static int
serve(struct fake_fabric *fabric, const char *prefix, const char *call,
      const struct ufm_https_request *request, GString *reply)
{
    g_autoptr(json_t) json = NULL;

    if (strlen(call) > MAX_REQUEST_LINE) {
        return 414;
    }
    if (fabric->faults.ufm_status) {
        g_string_printf(reply, "<h1>Error</h1>%s",
                        request->token ? request->token : request->password);
        return fabric->faults.ufm_status;
    }
    if (!is_authorised(fabric, prefix, request)) {
        return 401;
    }

    int status = route(fabric, call, request, &json);

    if (json) {
        g_autofree char *text = json_to_line(json);

        g_string_append(reply, text);
    }
    return status;
}

static int
https_perform(void *connection G_GNUC_UNUSED, const struct ufm_https_request *request,
              deadline_t deadline, GString *reply, GError **error)
{
    /* "https:", "", the host, the prefix and the path. */
    g_auto(GStrv) parts = g_strsplit(request->url, "/", 5);
    struct fake_fabric *fabric = fabric_with_machine(parts[2]);

    if (!fabric || fabric->kind != FAKE_UFM || !g_str_has_suffix(parts[2], "-ufm")) {
        error_set(error, ERROR_RETRY, "Couldn't resolve host name");
        return 0;
    }

    g_autofree char *call = g_strconcat(request->method, " /", parts[4], NULL);
    bool writes = !g_str_equal(request->method, "GET") && !g_str_has_prefix(parts[4], "app/");
    enum fake_call_fate fate = fabric_begin_call(fabric, writes ? "write" : call, deadline);
    int status = 0;

    if (fate == CALL_LOST || fabric->faults.ufm_down) {
        error_set(error, ERROR_RETRY, "%s",
                  deadline_passed(deadline) ? "Timeout was reached" : "Couldn't connect to server");
    } else if (fabric->faults.bad_certificate) {
        error_set(error, ERROR_FAILED, "SSL peer certificate or SSH remote key was not OK");
    } else if (fate == CALL_ANSWER_LOST) {
        serve(fabric, parts[3], call, request, reply);
        error_set(error, ERROR_RETRY, "Server returned nothing (no headers, no data)");
    } else {
        status = serve(fabric, parts[3], call, request, reply);
    }
    g_mutex_unlock(&fabric->mutex);
    return status;
}

static void *
https_open(void)
{
    return g_malloc(1);
}

void
fabric_ufm_install(void)
{
    static const struct ufm_https_class class = {https_open, g_free, https_perform};

    ufm_https_use(&class);
}
