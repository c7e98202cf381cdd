/* The client of NMX-C and the domains' files, against the fake controller. */
#include "unit/support.h"

#include <glib/gstdio.h>
#include <netinet/in.h>
#include <unistd.h>

#include "fake/devices/config_file.h"
#include "fake/devices/nmxc_wire.h"
#include "fake/hosts/cloud.h"
#include "jobs/list.h"
#include "planes/nvl72/credentials.h"
#include "planes/nvl72/grpc_http.h"
#include "planes/nvl72/nmxc.h"
#include "replay/replay.h"
#include "util/location.h"
#include "util/recording.h"

#define OTHER_UUID "11111111-2222-3333-4444-555555555555"
#define FAULTS(...) fake_nmxc_set_faults(rack, (struct fake_nmxc_faults){__VA_ARGS__})

static struct fake_nmxc *rack;
static GPtrArray *domains;
static struct nmxc *nmxc;
static struct nmxc_state *listed;
static GArray *uids;
static GError *error;

static int
start(void **state)
{
    cloud_setup(state);
    rack = cloud_add_rack(2);
    uids = g_array_new(FALSE, FALSE, sizeof(guint64));
    return 0;
}

static void
forget(void)
{
    g_clear_pointer(&listed, nmxc_state_free);
    g_clear_pointer(&nmxc, nmxc_close);
    g_clear_pointer(&domains, g_ptr_array_unref);
    g_clear_error(&error);
}

static int
stop(void **state)
{
    int rude_calls = fake_nmxc_counts(rack).rude_calls;

    forget();
    g_array_unref(uids);
    cloud_teardown(state);
    return rude_calls;
}

static const struct nvl_domain *
load(void)
{
    forget();
    domains = nvl_domains_load();
    return nvl_domains_find_named(domains, "rack1");
}

static bool
connects(void)
{
    const struct nvl_domain *domain = load();

    nmxc = nmxc_open(domain, deadline_in(60), &error);
    return nmxc != NULL;
}

static bool
reads(void)
{
    g_clear_error(&error);
    g_clear_pointer(&listed, nmxc_state_free);
    listed = nmxc_read(nmxc, &error);
    return listed != NULL;
}

/* Modules 'first' to 'last' of a tray. */
static const GArray *
gpus(int tray, int first, int last)
{
    g_clear_error(&error);
    g_array_set_size(uids, 0);
    for (int module = first; module <= last; module++) {
        guint64 uid = fake_nmxc_uid(rack, tray, module);

        g_array_append_val(uids, uid);
    }
    return uids;
}

#define assert_failure(wanted, part)                                                               \
    do {                                                                                           \
        assert_non_null(error);                                                                    \
        assert_contains(error->message, part);                                                     \
        assert_contains(error->message, "NVLink domain rack1: ");                                  \
        assert_int_equal(error->code, wanted);                                                     \
    } while (0)

TEST(a_fresh_rack_is_read_whole)
{
    for (int by_location = 0; by_location < 2; by_location++) {
        guint64 uid = fake_nmxc_uid(rack, 1, 3);

        fake_nmxc_factory_reset(rack, by_location);
        fake_nmxc_set_health(rack, uid, NMXC_GPU_NO_NVLINK);
        assert_true(connects() && reads());

        const struct nmxc_gpu *gpu = nmxc_find_gpu(listed, uid);
        const struct nmxc_partition *all = nmxc_partition_of(listed, uid);

        assert_int_equal(listed->gpus->len, 8);
        assert_string_equal(gpu->chassis_serial, fake_nmxc_chassis(rack));
        assert_int_equal(gpu->tray_index, 1);
        assert_int_equal(gpu->location.module_id, 3);
        assert_string_equal(nmxc_gpu_health_text(gpu->health), "no NVLink");
        assert_int_equal(gpu->partition_id, NMXC_DEFAULT_PARTITION);
        assert_string_equal(all->name, "Default Partition");
        assert_int_equal(all->uids->len, 8);
        assert_int_equal(all->by_location, by_location);
        assert_int_equal(all->multicast_limit, 1024);
        assert_int_equal(listed->free_multicast_groups, 0);
        assert_null(listed->trouble);

        assert_true(nmxc_remove(nmxc, listed, all->id, gpus(0, 1, 4), &error));
        assert_string_equal(fake_nmxc_partitions(rack), "32766: 1.1 1.2 1.3 1.4");
    }
}

TEST(each_write_reaches_the_switches)
{
    assert_true(connects() && reads());
    assert_true(nmxc_create(nmxc, 7, "seven", 56, gpus(0, 1, 2), &error));
    assert_true(nmxc_add(nmxc, listed, 7, gpus(1, 3, 4), &error));
    assert_true(nmxc_remove(nmxc, listed, 7, gpus(0, 1, 1), &error));
    assert_true(nmxc_create(nmxc, 9, "", 0, NULL, &error));
    assert_string_equal(fake_nmxc_partitions(rack), "7: 0.2 1.3 1.4; 9:");
    assert_string_equal(fake_nmxc_partition_name(rack, 7), "seven");
    assert_true(reads());
    assert_int_equal(listed->free_multicast_groups, 1024 - 56);
    assert_true(nmxc_delete(nmxc, 7, &error));
    assert_string_equal(fake_nmxc_partitions(rack), "9:");
    assert_int_equal(fake_nmxc_counts(rack).connections, 1);
}

TEST(a_refusal_is_told_by_its_code)
{
    assert_true(connects() && reads());
    assert_true(nmxc_create(nmxc, 7, "seven", 1000, gpus(0, 1, 2), &error));
    assert_false(nmxc_create(nmxc, 8, "", 56, gpus(1, 1, 1), &error));
    assert_failure(ERROR_FAILED, "refuses to create partition 8: no multicast groups");
    assert_int_equal(nmxc_last_code(nmxc), NMXC_RESOURCE_EXHAUSTED);
    assert_false(nmxc_create(nmxc, 8, "", 6, gpus(1, 1, 1), &error));
    assert_failure(ERROR_FAILED, "(code 2)");
    assert_false(nmxc_create(nmxc, 8, "", 0, gpus(0, 2, 3), &error));
    assert_failure(ERROR_FAILED, "in a partition already");
    assert_false(nmxc_remove(nmxc, listed, 7, gpus(0, 2, 3), &error));
    assert_failure(ERROR_FAILED, "not in the partition");
    FAULTS(.refuses_write = 4711);
    assert_false(nmxc_add(nmxc, listed, 7, gpus(1, 1, 1), &error));
    assert_failure(ERROR_FAILED, "(code 4711)");
    assert_string_equal(fake_nmxc_partitions(rack), "7: 0.1 0.2");
}

TEST(a_write_without_a_clear_answer_is_sent_once_and_may_have_happened)
{
    const struct fake_nmxc_faults faults[] = {{.cut_write_at = 1, .cut_after = true},
                                              {.write_times_out = true}};

    for (int i = 0; i < 2; i++) {
        assert_true(connects() && reads());
        fake_nmxc_set_faults(rack, faults[i]);
        assert_false(nmxc_create(nmxc, 7 + i, "", 0, gpus(i, 1, 1), &error));
        assert_failure(ERROR_RETRY, "did not confirm");
        assert_false(nmxc_create(nmxc, 20, "", 0, gpus(i, 2, 2), &error));
        assert_int_equal(fake_nmxc_counts(rack).writes, i + 1);
        assert_true(reads());
        assert_non_null(nmxc_find_partition(listed, 7 + i));
    }
}

TEST(a_read_survives_a_cut_at_any_call)
{
    for (int call = 1; call <= 3; call++) {
        assert_true(connects());
        FAULTS(.cut_at = call);
        assert_true(reads());
        assert_int_equal(listed->gpus->len, 8);
    }
}

TEST(a_moved_leader_is_found_and_remembered)
{
    FAULTS(.standby_answers = true);
    assert_true(connects() && reads());
    fake_nmxc_move_leader(rack, 2);
    assert_false(nmxc_create(nmxc, 7, "", 0, gpus(0, 1, 1), &error));
    assert_failure(ERROR_RETRY, "lost");
    assert_true(reads());
    assert_string_equal(nmxc_endpoint(nmxc), "rack1-sw3:9370");

    int before = fake_nmxc_counts(rack).connections;

    assert_true(connects());
    assert_int_equal(fake_nmxc_counts(rack).connections, before + 1);
}

static void
hang_once(struct fake_nmxc *asked, const char *call G_GNUC_UNUSED, void *calls)
{
    fake_nmxc_set_faults(
        asked, (struct fake_nmxc_faults){.standby_answers = true, .hangs = (*(int *)calls)++ == 0});
}

TEST(a_silent_address_leaves_time_for_the_next)
{
    int calls = 0;

    FAULTS(.standby_answers = true);
    fake_nmxc_move_leader(rack, 1);
    fake_nmxc_before_call(rack, hang_once, &calls);
    nmxc = nmxc_open(load(), deadline_in(10), &error);
    assert_non_null(nmxc);
}

TEST(a_controller_that_cannot_serve_is_explained_in_time)
{
    const struct {
        struct fake_nmxc_faults faults;
        int code;
        const char *words;
    } cases[] = {
        {{.down = true}, ERROR_RETRY, "rack1-sw1:9370, rack1-sw2:9370, rack1-sw3:9370: cannot"},
        {{.hangs = true, .standby_answers = true}, ERROR_RETRY, "no answer in time"},
        {{.bad_certificate = true}, ERROR_FAILED, "not trusted"},
        {{.uuid = OTHER_UUID}, ERROR_FAILED, "it controls domain " OTHER_UUID},
        {{.uuid = ""}, ERROR_RETRY, "does not say which domain"},
        {{.control_plane = 6}, ERROR_RETRY, "control plane is not configured"},
        {{.control_plane = -9}, ERROR_RETRY, "in an unknown state"},
        {{.controller_health = 4}, ERROR_RETRY, "database is corrupt"},
        {{.grpc_status = 12}, ERROR_RETRY, "gRPC status 12"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        deadline_t limit = deadline_in(61);

        fake_nmxc_set_faults(rack, cases[i].faults);
        assert_false(connects());
        assert_failure(cases[i].code, cases[i].words);
        assert_false(deadline_passed(limit));
    }
    FAULTS(.control_plane = 7);
    assert_true(connects() && reads());
    assert_contains(listed->trouble, "degraded");
}

TEST(the_uuid_is_checked_in_every_reply)
{
    assert_true(connects() && reads());
    FAULTS(.uuid = OTHER_UUID);
    assert_false(nmxc_create(nmxc, 7, "", 0, gpus(0, 1, 1), &error));
    assert_failure(ERROR_RETRY, OTHER_UUID);
    assert_false(reads());
    assert_failure(ERROR_FAILED, OTHER_UUID);
}

/* A reply that says success, with these bytes after its header. */
static GBytes *
reply_with(const char *bytes, size_t size)
{
    GString *out = g_string_new(NULL);
    GString *header = g_string_new(NULL);

    proto_put_text(header, 1, fake_nmxc_uuid(rack));
    proto_put_number(header, 4, 1);
    proto_put_inner(out, 1, header);
    return proto_frame(g_string_append_len(out, bytes, (gssize)size));
}

#define BYTES(literal) literal, sizeof(literal) - 1

TEST(a_list_in_doubt_is_never_taken_for_an_empty_one)
{
    const struct {
        const char *method;
        GBytes *body;
        const char *words;
    } cases[] = {
        {"GetPartitionInfoList", g_bytes_new(BYTES("")), "not one whole message"},
        {"GetPartitionInfoList", g_bytes_new(BYTES("\0\0\0\0\0")), "no result"},
        {"GetPartitionInfoList", g_bytes_new(BYTES("\0\0\0\0\x09\x0a")), "not one whole message"},
        {"GetPartitionInfoList", g_bytes_new(BYTES("\1\0\0\0\0")), "not one whole message"},
        {"GetPartitionInfoList", reply_with(BYTES("\x1a\x09")), "cannot be understood"},
        {"GetPartitionInfoList", reply_with(BYTES("\x1a\0")), "without an id"},
        {"GetPartitionInfoList", reply_with(BYTES("\x1a\6\x0a\2\x08\7\x18\4")),
         "only 0 of the 4 GPUs of partition 7"},
        {"GetPartitionInfoList",
         reply_with(BYTES("\x1a\6\x0a\2\x08\7\x28\5\x1a\6\x0a\2\x08\6\x28\5")),
         "in partitions 7 and 6"},
        {"GetGpuInfoList", reply_with(BYTES("\x1a\2\x18\5\x1a\2\x18\5")), "twice"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        FAULTS(.garbled_method = cases[i].method, .garbled_body = cases[i].body);
        assert_true(connects());
        assert_false(reads());
        assert_contains(error->message, cases[i].words);
        assert_int_not_equal(error->code, ERROR_FAILED);
        g_bytes_unref(cases[i].body);
    }
}

TEST(a_replaced_tray_inherits_only_a_partition_by_location)
{
    guint64 old = fake_nmxc_uid(rack, 0, 1);

    fake_nmxc_create(rack, 7, "by-uid", 0, false);
    fake_nmxc_create(rack, 8, "by-place", 0, true);
    fake_nmxc_move(rack, old, 7);
    fake_nmxc_move(rack, fake_nmxc_uid(rack, 0, 2), 8);
    fake_nmxc_replace_tray(rack, 0);
    assert_true(connects() && reads());
    assert_null(nmxc_find_gpu(listed, old));
    assert_int_equal(nmxc_partition_of(listed, old)->id, 7);
    assert_null(nmxc_partition_of(listed, fake_nmxc_uid(rack, 0, 1)));
    assert_int_equal(nmxc_partition_of(listed, fake_nmxc_uid(rack, 0, 2))->id, 8);
}

TEST(a_fault_of_the_certificates_is_named)
{
    g_autofree char *key = location_expand(NVL_DOMAINS_DIR "/rack1.key");
    g_autofree char *copied = location_expand("$VAR/remotes/etc/rack1.key");
    g_autofree char *line = g_strconcat("key_file = ", copied, NULL);
    g_autofree char *warning = NULL;

    assert_true(nvl_credentials_check(load(), &warning, &error));
    assert_null(warning);
    fake_nmxc_issue_certificate(rack, 10);
    assert_true(nvl_credentials_check(load(), &warning, &error));
    assert_contains(warning, "rack1.crt expires on 2026-03-11");
    fake_nmxc_issue_certificate(rack, -1);
    assert_false(connects());
    assert_failure(ERROR_FAILED, "rack1.crt expired on 2026-02-28");

    fake_nmxc_issue_certificate(rack, 100);
    g_chmod(key, 0640);
    assert_false(connects());
    assert_failure(ERROR_FAILED, "others can read");
    fake_write_private_file(key, "not a key");
    assert_false(nvl_credentials_check(load(), NULL, &error));
    assert_contains(error->message, "has no key");
    g_unlink(key);
    assert_false(connects());
    assert_failure(ERROR_FAILED, "correct key_file in");

    fake_write_private_file(copied, "");
    fake_nmxc_write_config(rack, line);
    assert_false(connects());
    assert_failure(ERROR_FAILED, "remotes tree");
    assert_int_equal(fake_nmxc_counts(rack).calls, 0);
}

/* Adds to the file of authorities a certificate that has another subject than its first. */
static void
add_authority(int days)
{
    g_autofree char *path = location_expand(NVL_DOMAINS_DIR "/rack1.ca");
    g_autofree char *own_path = location_expand(NVL_DOMAINS_DIR "/rack1.crt");
    g_autofree char *old = NULL;
    g_autofree char *added = NULL;

    fake_nmxc_issue_certificate(rack, days);
    assert_true(g_file_get_contents(path, &old, NULL, NULL));
    assert_true(g_file_get_contents(own_path, &added, NULL, NULL));

    g_autofree char *both = g_strconcat(old, added, NULL);

    fake_write_private_file(path, both);
    fake_nmxc_issue_certificate(rack, 100);
}

TEST(an_authority_that_ends_is_not_hidden_by_another_but_by_its_renewal)
{
    g_autofree char *warning = NULL;

    add_authority(-1);
    assert_true(nvl_credentials_check(load(), &warning, &error));
    assert_null(warning);
    add_authority(10);
    assert_true(nvl_credentials_check(load(), &warning, &error));
    assert_contains(warning, "rack1.ca expires on 2026-03-11");
    g_clear_pointer(&warning, g_free);
    add_authority(400);
    assert_true(nvl_credentials_check(load(), &warning, &error));
    assert_null(warning);
}

TEST(a_file_is_read_as_people_save_it)
{
    g_autofree char *path = location_expand(NVL_DOMAINS_DIR "/rack1.conf");

    fake_write_private_file(
        path,
        "\xef\xbb\xbf# Row 3\r\n\r\nAddresses = \"sw1; 192.0.2.7:9371 2001:db8::1,[::1]:5\"\r\n"
        "DOMAIN_UUID=6F1C2A9E-0B3D-4E57-8A21-C94D7E50B301  # pinned\r\nsecurity = TLS\r\n");

    const struct nvl_domain *domain = load();
    g_autofree char *endpoints = g_strjoinv(" ", domain->endpoints);

    assert_null(domain->problem);
    assert_string_equal(endpoints, "sw1:9370 192.0.2.7:9371 [2001:db8::1]:9370 [::1]:5");
    assert_string_equal(domain->domain_uuid, fake_nmxc_uuid(rack));
    assert_int_equal(domain->security, NVL_TLS);
}

TEST(a_broken_file_is_named_and_still_found_by_its_uuid)
{
    const char *const cases[][2] = {
        {"colour = red", "unknown key 'colour'"},
        {"addresses = ", "set addresses"},
        {"addresses = sw1:99999", "addresses has 'sw1:99999'"},
        {"addresses = https://sw1", "write a list of names"},
        {"key_file = ", "set certificate_file and key_file"},
        {"key_file = MC4CAQAwBQYDK2Vw", "key_file must be an absolute path"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        fake_nmxc_write_config(rack, cases[i][0]);
        assert_false(connects());
        assert_failure(ERROR_FAILED, cases[i][1]);
        assert_non_null(nvl_domains_find(domains, fake_nmxc_uuid(rack)));
    }
    fake_nmxc_write_config(rack, "domain_uuid = ");
    assert_false(connects());
    assert_failure(ERROR_FAILED, "set domain_uuid");

    g_autofree char *line = g_strconcat("domain_uuid = ", fake_nmxc_uuid(rack), NULL);

    fake_nmxc_write_config(rack, NULL);
    fake_nmxc_write_config(cloud_add_rack(1), line);
    assert_false(connects());
    assert_failure(ERROR_FAILED, "have the same domain_uuid");
}

static bool
replays_alike(const json_t *bundle)
{
    g_autoptr(json_t) rows = replay_bundle(bundle, NULL);

    return json_is_true(json_at(json_array_get(rows, 0), "same"));
}

/* It ends the fakes' service, so it comes last. */
TEST(a_bundle_replays_without_the_rack_and_has_nothing_of_the_key)
{
    const struct job_context context = {
        .settings = cloud.settings, .planes = all_planes, .one = cloud.one, .actor = "tester"};
    g_autoptr(json_t) bundle = json_of(
        "{'format': 1, 'settings': {}, 'commands': [{'command': ['verify', '--host', '3', '--json']}]}");
    json_t *record = json_array_get(json_at(bundle, "commands"), 0);
    g_autoptr(job_call_t) call = jobs_call_from_command(json_at(record, "command"), NULL, NULL);

    fake_nmxc_create(rack, 7, "by hand", 0, false);
    fake_nmxc_move(rack, fake_nmxc_uid(rack, 0, 1), 7);
    fake_nmxc_move_leader(rack, 1);
    recording_start();
    json_object_set_new(record, "outcome", job_call_outcome(call, &context));
    json_object_set_new(record, "replies", recording_finish());
    nvl_domains_add_public_settings(json_at(bundle, "settings"));

    g_autofree char *text = json_to_line(bundle);
    int calls = fake_nmxc_counts(rack).calls;

    assert_contains(text, "by hand");
    assert_null(strstr(text, "rack1.key"));
    assert_true(replays_alike(bundle));
    assert_int_equal(fake_nmxc_counts(rack).calls, calls);
    json_object_clear(json_at(bundle, "settings"));
    assert_false(replays_alike(bundle));
}

/* A port on the loopback, for libcurl itself. */
struct peer {
    int socket;
    char endpoint[32];
    size_t reply_bytes; /* With 0, it hangs up. */
};

static struct peer
bind_peer(void)
{
    struct peer peer = {.socket = socket(AF_INET, SOCK_STREAM, 0)};
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;

    assert_int_equal(bind(peer.socket, (struct sockaddr *)&address, size), 0);
    assert_int_equal(getsockname(peer.socket, (struct sockaddr *)&address, &size), 0);
    g_snprintf(peer.endpoint, sizeof peer.endpoint, "127.0.0.1:%d", ntohs(address.sin_port));
    return peer;
}

/* In HTTP/2: empty settings, and on the first stream the status 200, data and gRPC's trailer.
 * libcurl 7.88 can miss the end of a long reply that has no trailer. */
static void
send_reply(int client, size_t bytes)
{
    static const guint8 start[] = {0, 0, 0, 4, 0, 0, 0, 0, 0, 0, 0, 1, 1, 4, 0, 0, 0, 1, 0x88};
    static const char trailer[] = "\0\0\17\1\5\0\0\0\1\0\13grpc-status\0010";

    send(client, start, sizeof start, MSG_NOSIGNAL);
    while (bytes) {
        size_t size = MIN(bytes, 16384);
        guint8 frame[9 + 16384] = {0, size >> 8, size & 0xff, 0, 0, 0, 0, 0, 1};

        send(client, frame, 9 + size, MSG_NOSIGNAL);
        bytes -= size;
    }
    send(client, trailer, sizeof trailer - 1, MSG_NOSIGNAL);
}

#define REQUEST "the request"

static void *
serve_once(void *pointer)
{
    const struct peer *peer = pointer;
    int client = accept(peer->socket, NULL, NULL);
    g_autoptr(GString) heard = g_string_new(NULL);
    char bytes[4096];
    ssize_t size = 0;

    while (peer->reply_bytes && (size = recv(client, bytes, sizeof bytes, 0)) > 0) {
        g_string_append_len(heard, bytes, size);
        if (memmem(heard->str, heard->len, REQUEST, strlen(REQUEST))) {
            g_string_truncate(heard, 0);
            send_reply(client, peer->reply_bytes);
        }
    }
    close(client);
    return NULL;
}

/* Returns the error, or the size of the reply. */
static const char *
post_to(const struct peer *peer, enum nvl_security security, int seconds)
{
    const struct nvl_domain domain = {
        .server_name = "nmxc.example", .ca_file = "", .security = security};
    g_autoptr(GBytes) request = g_bytes_new_static(REQUEST, strlen(REQUEST));
    g_autoptr(GString) fields = g_string_new(NULL);
    g_autoptr(GString) body = g_string_new(NULL);
    g_autoptr(GError) cause = NULL;

    grpc_http_use(NULL);

    void *connection = grpc_http()->open(&domain, peer->endpoint);

    grpc_http()->post(connection, "/", request, deadline_in(seconds),
                      &(struct grpc_http_reply){.fields = fields, .body = body}, &cause);
    grpc_http()->close(connection);

    g_autofree char *size = g_strdup_printf("%zu bytes", body->len);

    return g_intern_string(cause ? cause->message : size);
}

static const char *
post_to_server(struct peer *peer, enum nvl_security security, size_t reply_bytes)
{
    peer->reply_bytes = reply_bytes;
    assert_int_equal(listen(peer->socket, 1), 0);

    GThread *server = g_thread_new("peer", serve_once, peer);
    const char *outcome = post_to(peer, security, 60);

    g_thread_join(server);
    return outcome;
}

TEST(a_dead_controller_is_not_blamed_on_certificates)
{
    struct peer peer = bind_peer();

    assert_string_equal(post_to(&peer, NVL_TLS, 60), "cannot connect: Connection refused");

    const char *secure = post_to_server(&peer, NVL_TLS, 0);
    const char *plain = post_to_server(&peer, NVL_PLAIN, 0);

    assert_contains(secure, "the TLS handshake failed, so check that the controller runs there");
    assert_null(strstr(secure, "example:443"));
    assert_contains(plain, "it hung up, so check that the controller runs there");
    assert_null(strstr(plain, "certificate"));

    /* Nobody serves it now. */
    assert_string_equal(post_to(&peer, NVL_TLS, 1), "cannot connect: Connection timed out");
    close(peer.socket);
}

TEST(a_reply_may_have_one_mebibyte)
{
    struct peer peer = bind_peer();

    assert_string_equal(post_to_server(&peer, NVL_PLAIN, 1048576), "1048576 bytes");
    assert_string_equal(post_to_server(&peer, NVL_PLAIN, 1048577),
                        "the reply is larger than the limit of 1 MiB");
    close(peer.socket);
}

#define RACK_TEST(name) cmocka_unit_test_setup_teardown(name, start, stop)

int
main(void)
{
    const struct CMUnitTest tests[] = {
        RACK_TEST(a_fresh_rack_is_read_whole),
        RACK_TEST(each_write_reaches_the_switches),
        RACK_TEST(a_refusal_is_told_by_its_code),
        RACK_TEST(a_write_without_a_clear_answer_is_sent_once_and_may_have_happened),
        RACK_TEST(a_read_survives_a_cut_at_any_call),
        RACK_TEST(a_moved_leader_is_found_and_remembered),
        RACK_TEST(a_silent_address_leaves_time_for_the_next),
        RACK_TEST(a_controller_that_cannot_serve_is_explained_in_time),
        RACK_TEST(the_uuid_is_checked_in_every_reply),
        RACK_TEST(a_list_in_doubt_is_never_taken_for_an_empty_one),
        RACK_TEST(a_replaced_tray_inherits_only_a_partition_by_location),
        RACK_TEST(a_fault_of_the_certificates_is_named),
        RACK_TEST(an_authority_that_ends_is_not_hidden_by_another_but_by_its_renewal),
        RACK_TEST(a_file_is_read_as_people_save_it),
        RACK_TEST(a_broken_file_is_named_and_still_found_by_its_uuid),
        RACK_TEST(a_bundle_replays_without_the_rack_and_has_nothing_of_the_key),
        cmocka_unit_test(a_dead_controller_is_not_blamed_on_certificates),
        cmocka_unit_test(a_reply_may_have_one_mebibyte),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
