/* Tenants' numbers, vNets and PKeys: at scale, beside the operator's, and after a failover. */
#include "unit/jobs/steps.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <unistd.h>

#include "jobs/tenant.h"
#include "util/location.h"
#include "util/process.h"
#include "util/ssh.h"

#define CLOSED "Default=0x7fff : ALL=limited, SELF=full;\n"
#define FULL_MEMBER 0x8000
#define G0 CLOUD_GUID(0, 0)
#define G0_TEXT "0xa088c20300010000"
#define G1_TEXT "0xa088c20300010001"
#define STORAGE ((guid_t)0x0002c90300c00301)
#define STORAGE_TEXT "0x0002c90300c00301"

static const char *
adoption(const char *options)
{
    assert_runs("adopt --dry-run %s", options);
    assert_int_equal(json_array_size(json_at(last.json, "vrfs")), 1);
    return last_rows("vrfs", "vrfs action vnet");
}

TEST(adopt_takes_no_vnet_as_proof)
{
    const char *text = "VN_MAD=dummy\nBRIDGE=north\nSPX_VNI=5000";
    int frank = add_user("frank");

    add_user("erin");
    fake_leaf_edit(cloud.leaves[0], "{'vrf': {'storage': {'evpn': {'vni': {'5000': {}}}}}}");

    struct fake_vnet *typed = fake_vnet_add(frank, "typed", text);

    assert_int_equal(typed->base.id, 2);
    assert_string_equal(adoption("--vrf storage --user erin"), "storage adopt -");

    struct fake_vnet *operators = fake_vnet_add(0, "storage", text);

    assert_string_equal(adoption(""), "storage leave 2");
    fake_set(typed->base.template, "SPX_VNI", "");

    struct fake_vnet *reserved = fake_find(
        FAKE_VNET, fake_oned_do("one.vn.reserve", "is", operators->base.id, "NAME=taken\nSIZE=1"));

    reserved->base.uid = frank;
    assert_true(fake_has(reserved->base.template, "SPX_VNI", "5000"));
    assert_string_equal(adoption(""), "storage leave 3");
    reserved->base.flaw = FAKE_BAD_TEXT;
    assert_string_equal(adoption("--vrf storage --user erin"), "storage adopt 3");
}

TEST(a_release_of_a_north_south_port_on_a_host_that_only_observes_says_so)
{
    cloud_configure("vlan_pool = 100-199\nvnet_phydev = uplink\n");
    add_user("erin");
    fake_leaf_add_port(cloud.leaves[0], "swp44");
    assert_int_equal(import_sheet("Server,PCI address,Port GUID,Leaf IP,Leaf port,Role\n"
                                  "metal01,0000:01:00.0,,192.0.2.21,swp44,access\n",
                                  "--bare-metal"),
                     STATUS_OK);
    assert_runs("mode enforce --host metal01");
    assert_runs("tenant create erin --planes ns");
    assert_runs("tenant assign erin --host metal01");
    assert_runs("mode observe --host metal01");

    enum exit_status status = run("tenant release erin --host metal01");
    const char *summary = ((struct tenant_result *)last.call->result)->summary;
    struct fake_port port = fake_leaf_port(cloud.leaves[0], "swp44");

    assert_true(port.up);
    assert_int_equal(port.untagged, 100);
    assert_contains(last.complaints->str, "does not enforce");
    assert_true(status != STATUS_OK || strstr(summary, "not every host enforces"));
}

static const char *
partition_file(void)
{
    g_autofree char *text = fake_fabric_file(cloud.fabric, 0);

    return g_intern_string(text);
}

static void
load_file(const char *text)
{
    fake_fabric_set_file(cloud.fabric, 0, text);
    fake_fabric_reload(cloud.fabric);
}

static void
assert_full_member(guid_t guid, int pkey)
{
    assert_int_equal(fake_fabric_pkey_of(cloud.fabric, guid), pkey);
    assert_int_equal(fake_fabric_key(cloud.fabric, guid, pkey), FULL_MEMBER | pkey);
}

static void
assert_alone(guid_t guid)
{
    assert_int_equal(fake_fabric_pkey_of(cloud.fabric, guid), 0);
}

static int
created_pkey(void)
{
    return (int)g_ascii_strtoll(json_text_at(last.json, "pkey"), NULL, 16);
}

/* For each call about documents: L if a rival would have to wait for the lock, and else -. */
static enum fake_call_fault
note_lock(const char *method, void *calls)
{
    if (g_str_has_prefix(method, "one.document")) {
        g_autofree char *path = location_expand(FRONTEND_STATE_DIR "/tenants.lock");
        int rival = open(path, O_RDONLY | O_CLOEXEC);

        g_string_append_c(calls, rival < 0 || flock(rival, LOCK_EX | LOCK_NB) == 0 ? '-' : 'L');
        if (rival >= 0) {
            close(rival);
        }
    }
    return FAKE_ANSWER;
}

TEST(creates_get_different_numbers_under_the_lock)
{
    static const char *const keys[] = {"vni", "vlan", "l2vni", "vnet"};
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GString) calls = g_string_new(NULL);
    int erin = add_user("erin");
    struct fake_object *look_alike =
        fake_document_add(cloud_tenant("alice")->type, "t0",
                          "ONEFABRIC_FORMAT=2\nSPX_VNI=100000\nONEFABRIC_PKEY=0x0001");

    look_alike->uid = erin;
    look_alike->gid = FAKE_USERS_GID;
    fake_set_int(look_alike->template, "ONEFABRIC_USER_ID", erin);
    cloud_configure("vlan_pool = 100-199\nvnet_phydev = uplink\n");
    cloud_add_fabric(FAKE_UFM);
    fake_oned.before_call = note_lock;
    fake_oned.data = calls;
    for (int i = 0; i < 5; i++) {
        g_string_truncate(calls, 0);
        assert_runs("tenant create t%d --group erin", i);
        assert_contains(calls->str, "L");
        assert_null(strchr(calls->str, '-'));
        assert_true(json_is_true(json_at(last.json, "created")));
        assert_int_equal(created_pkey(), i + 1);
        for (size_t k = 0; k < G_N_ELEMENTS(keys); k++) {
            int number = json_int_at(last.json, keys[k], -1);

            assert_true(number >= 0);
            assert_true(g_hash_table_add(taken, g_strdup_printf("%s %d", keys[k], number)));
        }
    }
    fake_oned.before_call = NULL;
    assert_runs("tenant list");
    assert_string_equal(last_rows("tenants", "name"), "alice; bob; t0; t1; t2; t3; t4");
}

TEST(a_tenant_boots_beside_the_operators_storage_without_a_path_to_it)
{
    static const struct {
        const char *file;
        int pkey;
    } cases[] = {{CLOSED "storage, ipoib : " STORAGE_TEXT "=full, 0x0002c90300c00311=full;\n", 1},
                 {CLOSED "storage=0x0050 : 783964688089857=full;\n", 0x50}};

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        cloud_start();
        cloud_add_fabric(FAKE_OPENSM);
        fake_fabric_add_port(cloud.fabric, STORAGE);
        load_file(cases[i].file);

        int erin = add_user("erin");

        assert_runs("tenant create erin --planes ib");

        int pkey = created_pkey();

        cloud_run(erin, 0, "hca0");
        assert_full_member(G0, pkey);
        assert_full_member(STORAGE, cases[i].pkey);
        assert_false(fake_fabric_can_talk(cloud.fabric, G0, STORAGE));
        assert_true(g_str_has_prefix(partition_file(), cases[i].file));
        assert_runs("verify");
    }
}

#define MANY_PORTS 170
#define OPENSM_LINE_BYTES 4096
#define SERVER_GUID(n) ((guid_t)0xa088c20300020000 + (n))

static void
check_many_ports(enum fake_fabric_kind kind)
{
    g_autoptr(GString) sheet = g_string_new("Server,PCI address,Port GUID\n");
    g_autoptr(GString) servers = g_string_new(NULL);

    cloud_add_fabric(kind);
    add_user("erin");
    fake_fabric_add_port(cloud.fabric, SERVER_GUID(MANY_PORTS));
    for (int n = 0; n < MANY_PORTS; n++) {
        fake_fabric_add_port(cloud.fabric, SERVER_GUID(n));
        g_string_append_printf(sheet, "metal%d,%s,0x%016" G_GINT64_MODIFIER "x\n", n / 17,
                               pci_format(CLOUD_HCA(n % 17)).text, SERVER_GUID(n));
        if (n % 17 == 0) {
            g_string_append_printf(servers, " --host metal%d", n / 17);
        }
    }
    assert_int_equal(import_sheet(sheet->str, "--bare-metal"), STATUS_OK);
    assert_runs("mode enforce %s", servers->str);
    assert_runs("tenant create erin --planes ib");

    int pkey = created_pkey();

    assert_runs("tenant assign erin %s", servers->str);
    for (int n = 0; n < MANY_PORTS; n++) {
        assert_full_member(SERVER_GUID(n), pkey);
    }
    assert_alone(SERVER_GUID(MANY_PORTS));
    assert_true(fake_fabric_can_talk(cloud.fabric, SERVER_GUID(0), SERVER_GUID(MANY_PORTS - 1)));
    assert_false(fake_fabric_can_talk(cloud.fabric, SERVER_GUID(0), SERVER_GUID(MANY_PORTS)));
    if (kind == FAKE_OPENSM) {
        g_auto(GStrv) lines = g_strsplit(partition_file(), "\n", -1);

        for (char **line = lines; *line; line++) {
            assert_true(strlen(*line) < OPENSM_LINE_BYTES - 2);
        }
    }
    assert_runs("tenant delete erin");
    for (int n = 0; n < MANY_PORTS; n++) {
        assert_alone(SERVER_GUID(n));
    }
}

TEST(a_tenant_of_170_ports_loads_whole_in_opensm)
{
    check_many_ports(FAKE_OPENSM);
}

TEST(a_tenant_of_170_ports_loads_whole_in_ufm)
{
    check_many_ports(FAKE_UFM);
}

#define M0 SERVER_GUID(0)
#define M1 SERVER_GUID(1)
#define M0_TEXT "0xa088c20300020000"
#define M1_TEXT "0xa088c20300020001"

/* metal01 has M0 and M1, and alice gets M0. */
static void
assign_a_servers_port(void)
{
    fake_fabric_add_port(cloud.fabric, M0);
    fake_fabric_add_port(cloud.fabric, M1);
    assert_int_equal(import_sheet("Server,PCI address,Port GUID\n"
                                  "metal01,0000:40:00.0," M0_TEXT "\n"
                                  "metal01,0000:41:00.0," M1_TEXT "\n",
                                  "--bare-metal"),
                     STATUS_OK);
    assert_runs("mode enforce --host metal01");
    assert_runs("tenant assign alice --host metal01 --device 40:00.0");
    assert_full_member(M0, CLOUD_ALICE_PKEY);
}

/* M1 keeps a key that the records do not show, as after a sweep that failed. */
static void
leave_a_key_behind(struct fake_fabric_faults faults)
{
    struct fake_fabric_faults without_sweep = faults;

    without_sweep.never_sweeps = true;
    fake_fabric_add_member(cloud.fabric, CLOUD_ALICE_PKEY, M1);
    fake_fabric_set_faults(cloud.fabric, without_sweep);
    fake_fabric_remove_member(cloud.fabric, CLOUD_ALICE_PKEY, M1);
    fake_fabric_set_faults(cloud.fabric, faults);
    assert_int_equal(run("verify --host metal01"), STATUS_FAILED);
    assert_string_equal(finding_text(M0_TEXT, "verdict"), "ok");
    assert_string_equal(finding_text(M1_TEXT, "verdict"), "leak");
}

static void
give_sa_key(const char *more)
{
    g_autofree char *path = g_build_filename(cloud.directory, "sa-key", NULL);
    g_autofree char *lines = g_strdup_printf("sa_key_file = %s\n%s", path, more);

    assert_true(g_file_set_contents_full(path, FAKE_FABRIC_SA_KEY "\n", -1,
                                         G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    fake_fabric_write_config(cloud.fabric, lines);
    cloud_configure("");
}

TEST(after_a_failover_the_ports_are_still_asked_and_changed)
{
    struct fake_fabric_faults faults = {.managers[0].opensm_stopped = true};

    cloud_add_fabric(FAKE_OPENSM);
    fake_fabric_add_standby(cloud.fabric);
    fake_fabric_write_config(cloud.fabric, NULL);
    cloud_configure("");
    assign_a_servers_port();
    fake_fabric_set_faults(cloud.fabric, faults);
    assert_runs("verify --host metal01");
    assert_string_equal(finding_text(M0_TEXT, "detail"), "verified on the port");
    leave_a_key_behind(faults);
    assert_runs("tenant release alice --host metal01");
    assert_alone(M0);
    assert_alone(M1);

    faults.m_keys = faults.needs_sa_key = true;
    fake_fabric_set_faults(cloud.fabric, faults);
    give_sa_key("");
    assert_runs("tenant assign alice --host metal01 --device 40:00.0 --device 41:00.0");
    assert_full_member(M0, CLOUD_ALICE_PKEY);
    assert_full_member(M1, CLOUD_ALICE_PKEY);
}

/* A port with an M_Key answers each of these with a trap. */
static void
count_port_queries(struct fake_fabric *fabric G_GNUC_UNUSED, const char *call, void *count)
{
    if (g_str_equal(call, "ask") || g_str_equal(call, "discover")) {
        g_atomic_int_inc((int *)count);
    }
}

TEST(protected_ports_are_not_asked_and_the_managers_copy_is_the_evidence)
{
    static int queries;

    for (int kind = FAKE_OPENSM; kind <= FAKE_UFM; kind++) {
        struct fake_fabric_faults hardened = {.m_keys = true, .needs_sa_key = true};

        cloud_start();
        cloud_add_fabric(kind);
        assign_a_servers_port();
        fake_fabric_set_faults(cloud.fabric, hardened);
        fake_fabric_before_call(cloud.fabric, count_port_queries, &queries);
        if (kind == FAKE_OPENSM) {
            give_sa_key("");
        }
        assert_runs("verify --host metal01");
        assert_contains(finding_text(M0_TEXT, "detail"), "subnet manager's copy");
        assert_true(queries > 0);

        queries = 0;
        give_sa_key("protected_ports = true");
        assert_runs("tenant release alice --host metal01");
        assert_alone(M0);
        assert_int_equal(queries, 0);
        leave_a_key_behind(hardened);
    }
}

/* gpu01's sshd.  Its shell is a real one, whose sysfs is under the cloud's directory. */
static const struct ssh_class sysfs_class;

static struct ssh_connection *
sysfs_open(const struct ssh_target *target, deadline_t deadline G_GNUC_UNUSED, GError **error)
{
    const struct ssh_connection connection = {.class = &sysfs_class};

    if (!g_str_equal(target->host, "gpu01")) {
        error_set(error, ERROR_RETRY, "cannot connect to %s", target->host);
        return NULL;
    }
    return g_memdup2(&connection, sizeof connection);
}

static void
sysfs_close(struct ssh_connection *connection)
{
    g_free(connection);
}

static struct stream *
sysfs_start(struct ssh_connection *connection G_GNUC_UNUSED, const char *command,
            deadline_t deadline G_GNUC_UNUSED, GError **error)
{
    g_autoptr(GString) moved = g_string_new(command);

    assert_int_equal(g_string_replace(moved, "/sys/bus/pci/devices", cloud.directory, 0), 1);
    return process_start((const char *[]){"sh", "-c", moved->str, NULL}, error);
}

static const struct ssh_class sysfs_class = {
    .open = sysfs_open, .close = sysfs_close, .start = sysfs_start};

static void
show_in_sysfs(int hca, const char *link_layer)
{
    g_autofree char *port = g_strdup_printf("%s/%s/infiniband/mlx5_%d/ports/1", cloud.directory,
                                            pci_format(CLOUD_HCA(hca)).text, hca);
    g_autofree char *gids = g_build_filename(port, "gids", NULL);
    g_autofree char *gid_file = g_build_filename(gids, "0", NULL);
    g_autofree char *layer_file = g_build_filename(port, "link_layer", NULL);
    g_autofree char *gid = g_strdup_printf("fe80:0000:0000:0000:a088:c203:0001:%04x\n", hca);

    assert_int_equal(g_mkdir_with_parents(gids, 0700), 0);
    assert_true(g_file_set_contents_full(gid_file, gid, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    assert_true(
        g_file_set_contents_full(layer_file, link_layer, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
}

TEST(discover_records_guids_and_peers)
{
    cloud_add_fabric(FAKE_UFM);
    assert_runs("wiring remove --host gpu01 --yes");
    assert_runs("wiring remove --host gpu02 --host gpu03 --yes");
    cloud.hosts[1]->state = cloud.hosts[2]->state = FAKE_HOST_OFFLINE;
    show_in_sysfs(0, "InfiniBand\n");
    show_in_sysfs(1, "InfiniBand\n");
    show_in_sysfs(2, "Ethernet\n");

    /* The long wait is for a busy machine. */
    cloud_configure("connect_timeout = 60\n");
    ssh_use(&sysfs_class);
    assert_runs("wiring discover");
    assert_string_equal(last_rows("ports", "status"), "new; new");
    assert_null(strstr(export_sheet(), G0_TEXT));
    assert_runs("wiring discover --yes");

    g_autoptr(GString) sheet = g_string_new(export_sheet());

    assert_string_equal(last_rows("wiring", "pci_address guid peer"),
                        "0000:40:00.0 " G0_TEXT " switch1/10; 0000:41:00.0 " G1_TEXT " switch1/11");
    assert_int_equal(import_sheet(sheet->str, ""), STATUS_OK);
    assert_string_equal(last_rows("changes", "change"), "");
    g_string_replace(sheet, "switch1/11", "switch2/11", 0);
    assert_int_equal(import_sheet(sheet->str, ""), STATUS_OK);
    assert_int_equal(run("wiring discover"), STATUS_FAILED);
    assert_string_equal(last_rows("ports", "status"), "ok; miscabled");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        JOB_TEST(adopt_takes_no_vnet_as_proof),
        JOB_TEST(a_release_of_a_north_south_port_on_a_host_that_only_observes_says_so),
        JOB_TEST(creates_get_different_numbers_under_the_lock),
        cmocka_unit_test_teardown(a_tenant_boots_beside_the_operators_storage_without_a_path_to_it,
                                  runner_teardown),
        JOB_TEST(a_tenant_of_170_ports_loads_whole_in_opensm),
        JOB_TEST(a_tenant_of_170_ports_loads_whole_in_ufm),
        JOB_TEST(after_a_failover_the_ports_are_still_asked_and_changed),
        cmocka_unit_test_teardown(
            protected_ports_are_not_asked_and_the_managers_copy_is_the_evidence, runner_teardown),
        JOB_TEST(discover_records_guids_and_peers),
    };

    signal(SIGPIPE, SIG_IGN);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
