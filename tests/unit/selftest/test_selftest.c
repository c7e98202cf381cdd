#include "unit/jobs/runner.h"

#include <sys/stat.h>

#include "fake/hosts/cleaning.h"
#include "replay/replay.h"
#include "unit/selftest/guests.h"
#include "util/file.h"

/* The fake cloud has no files for 'setup' to check, and no shell for 'doctor'. */
#define SELFTEST                                                                                   \
    "selftest --host gpu01 --host gpu02 --template test --wait 5 --yes --skip setup,nvlink"

static int
add_guests(void)
{
    guests_start();
    fake_vnet_add(ONEADMIN_UID, "public", "");
    fake_add(
        FAKE_VM_TEMPLATE, "test",
        "CPU=1\nMEMORY=32\nNIC=[NETWORK=\"public\",IP=\"198.51.100.9\"]\nCONTEXT=[PASSWORD=\"hush-guest\"]\nPCI=[CLASS=\"0302\"]");
    return 0;
}

static int
start(void **state)
{
    cloud_setup(state);
    return add_guests();
}

static int
start_with_planes(void **state G_GNUC_UNUSED)
{
    cloud_start_with_planes();
    return add_guests();
}

#define SELFTEST_TEST(name) cmocka_unit_test_setup_teardown(name, start, runner_teardown)

/* Shows the steps if the status is another. */
static void
expect(const char *command, enum exit_status wanted)
{
    enum exit_status status = run("%s", command);

    if (status != wanted) {
        print_error("%s%s\n", last.complaints->str, last_rows("steps", "step result detail"));
    }
    assert_int_equal(status, wanted);
}

static const char *
result_of(const char *step)
{
    return json_text_at(last_row("steps", "step", step), "result");
}

static const char *
detail_of(const char *step)
{
    return json_text_at(last_row("steps", "step", step), "detail");
}

/* All that OpenNebula and the devices have, but for VMs that are done. */
static const char *
inventory(void)
{
    g_autoptr(GString) text = g_string_new(cloud_fabric());

    for (enum fake_kind kind = 0; kind < N_FAKE_KINDS; kind++) {
        FOR_EACH (struct fake_object, object, fake_oned.pools[kind]) {
            if (kind != FAKE_VM || !fake_vm_is((struct fake_vm *)object, "DONE")) {
                g_string_append_printf(text, " %d/%s", kind, object->name);
            }
        }
    }
    return g_intern_string(text->str);
}

static json_t *
read_bundle(void)
{
    g_autofree char *text = file_read_argument(json_text_at(last.json, "bundle"), 1 << 26, NULL);

    return json_from_text(text, NULL);
}

TEST(a_healthy_cloud_passes_and_is_left_as_it_was)
{
    cloud_add_fabric(FAKE_UFM);
    cloud_run(cloud.alice, 2, "gpu1-4 nic0 hca0");

    const char *before = inventory();

    expect(SELFTEST, STATUS_OK);
    assert_string_equal(
        last_rows("steps", "step result"),
        "setup skipped; cabling pass; idle pass; tenants pass; attach pass; guests pass; routes pass; links pass; inside pass; mtu pass; between pass; closed pass; rdma pass; nvlink skipped; proof pass; stop pass; parked pass; cleanup pass");
    assert_string_equal(
        detail_of("rdma"),
        "east-west 391.85 Gb/s, east-west 391.85 Gb/s, infiniband ib 391.85 Gb/s, infiniband ib 391.85 Gb/s, infiniband ib blocked between tenants");
    assert_contains(detail_of("mtu"), "all 12 pings of their NIC's MTU, at least 9000 bytes");
    assert_contains(detail_of("between"), "none of 64 pings");
    assert_string_equal(inventory(), before);
}

TEST(with_two_planes_each_tenant_gets_a_nic_of_its_own)
{
    expect(SELFTEST " --dry-run --leaves", STATUS_OK);
    assert_string_equal(
        last_rows("devices", "tenant host device"),
        "a gpu01 0000:18:00.0; a gpu01 0000:18:00.1; b gpu01 0000:19:00.0; b gpu01 0000:19:00.1; "
        "a gpu02 0000:18:00.0; a gpu02 0000:18:00.1; b gpu02 0000:19:00.0; b gpu02 0000:19:00.1");
    expect(SELFTEST, STATUS_OK);
}

/* Gives each NIC of gpu01 and gpu02 that many functions, and addresses of that family. */
static void
rewire(int planes, bool ipv6)
{
    g_autoptr(GString) sheet = g_string_new("Server,PCI address,NIC IP,Leaf IP,Leaf port\n");

    for (int i = 0; i < 2 * CLOUD_NICS * planes; i++) {
        int host = i % 2;
        int nic = i / 2 % CLOUD_NICS;
        int plane = i / 2 / CLOUD_NICS;
        int leaf = (nic + plane) % CLOUD_LEAVES;
        g_autofree char *port = plane ? g_strdup_printf("swp%ds%d", 11 + host, nic)
                                      : g_strdup(cloud_port_name(host, nic));
        g_autofree char *address =
            ipv6 ? g_strdup_printf("fd02:%x:%x00:%x::1", plane, nic, host)
                 : g_strdup_printf("172.%d.0.%d", 16 + 8 * plane + 2 * nic, 2 * host);

        if (plane) {
            fake_host_add_pci(cloud.hosts[host], CLOUD_NIC(nic) + plane, "15b3:a2dc:0200");
            fake_leaf_add_port(cloud.leaves[leaf], port);
        }
        g_string_append_printf(sheet, "gpu0%d,%s,%s,192.0.2.%d,%s\n", host + 1,
                               pci_format(CLOUD_NIC(nic) + plane).text, address, 21 + leaf, port);
    }
    last.input = sheet->str;
    expect("wiring import - --yes", STATUS_OK);
    expect("sync --yes", STATUS_OK);
    guests_start();
}

static void
assert_rails_pass(const char *nics)
{
    const char *before = inventory();

    expect(SELFTEST, STATUS_OK);
    assert_contains(detail_of("routes"), nics);
    assert_string_equal(result_of("between"), "pass");
    assert_string_equal(result_of("rdma"), "pass");
    assert_string_equal(inventory(), before);

    guest_faults.vrfs_leak = true;
    expect(SELFTEST, STATUS_FAILED);
    assert_contains(detail_of("between"), "LEAK");
}

TEST(ipv6_rails_pass)
{
    rewire(1, true);
    assert_rails_pass("8 NICs");
}

TEST(ipv6_rails_on_two_planes_pass)
{
    rewire(2, true);
    assert_rails_pass("16 NICs");
}

TEST(a_nic_is_not_borrowed_while_one_of_its_functions_is_in_use)
{
    rewire(2, false);
    cloud_run(cloud.alice, 0, "nic0");
    expect("selftest --host gpu01 --host gpu02 --template test --dry-run --leaves", STATUS_OK);
    assert_null(strstr(last_rows("devices", "device"), "0000:18:00"));
    assert_int_equal(json_array_size(json_at(last.json, "devices")), 12);
}

static void
finish_cleanings_late(struct fake_machine *host, const char *action G_GNUC_UNUSED, void *deadline)
{
    if (deadline_passed(*(deadline_t *)deadline)) {
        fake_cleaning_finish(host);
    }
}

TEST(it_waits_for_devices_that_are_being_cleaned)
{
    static const char lines[] = "clean_command = /bin/true";
    static deadline_t cleaned_at;

    cloud_configure(lines);
    for (int i = 0; i < CLOUD_HOSTS; i++) {
        fake_cleaning_configure(cloud.machines[i], cloud.directory, lines);
    }
    assert_int_equal(run("cleaning run --all"), STATUS_OK);
    cleaned_at = deadline_in(300);
    fake_hosts_before_call(finish_cleanings_late, &cleaned_at);
    expect(SELFTEST, STATUS_OK);
    fake_hosts_before_call(NULL, NULL);
}

TEST(it_borrows_only_what_is_free)
{
    cloud_run(cloud.alice, 0, "gpu1-4 nic0");
    assert_int_equal(run("tenant assign bob --host gpu02 --device 0000:19:00.0"), STATUS_OK);

    const char *before = inventory();

    assert_int_equal(run("selftest --host gpu01 --host gpu02 --template test --dry-run"),
                     STATUS_FAILED);
    assert_contains(last.complaints->str, "host gpu01 does not report two free NVLink partitions");
    assert_int_equal(run("selftest --host gpu01 --host gpu02 --template test --dry-run --leaves"),
                     STATUS_OK);
    assert_string_equal(
        last_rows("devices", "tenant host device"),
        "a gpu01 0000:1a:00.0; b gpu01 0000:1b:00.0; a gpu02 0000:1a:00.0; b gpu02 0000:1b:00.0");
    expect(SELFTEST, STATUS_OK);
    assert_string_equal(inventory(), before);
}

TEST(the_vms_get_partitions_of_4_2_1_and_1_gpus)
{
    int gpus[4] = {0};

    assert_int_equal(run("selftest --host gpu01 --host gpu02 --template test --dry-run"),
                     STATUS_OK);
    for (size_t i = 0; i < json_array_size(json_at(last.json, "devices")); i++) {
        const json_t *row = json_array_get(json_at(last.json, "devices"), i);
        int seat = 2 * g_str_equal(json_text_at(row, "host"), "gpu02") +
                   g_str_equal(json_text_at(row, "tenant"), "b");

        gpus[seat] += g_str_equal(json_text_at(row, "kind"), "gpu");
    }
    assert_memory_equal(gpus, ((int[]){4, 2, 1, 1}), sizeof gpus);
}

TEST(ports_that_cannot_be_tested_are_named)
{
    cloud_add_fabric(FAKE_OPENSM);
    cloud_run(cloud.alice, 0, "hca0");
    expect(SELFTEST, STATUS_OK);
    assert_string_equal(json_string_value(json_array_get(json_at(last.json, "left_out"), 0)),
                        "infiniband ib: two rails must be wired and free on both hosts, and 1 is");
}

TEST(a_wrong_request_changes_nothing)
{
    static const char *const cases[][2] = {
        {"--host gpu01 --template test --yes", "name two hosts"},
        {"--host gpu01 --host 0 --template test --yes", "the same host"},
        {"--host gpu01 --host gpu02 --yes", "give --template"},
        {"--host gpu01 --host gpu02 --template none --yes", "none"},
        {"--host gpu01 --host gpu02 --template test --yes --skip proof",
         "--skip 'proof' is not one of"},
        {"--host gpu01 --host gpu02 --template test --yes --bundle /nowhere/b.json",
         "cannot write the bundle"},
        {"--host gpu01 --host gpu02 --template test", "give --yes"},
        {"--host gpu01 --host gpu03 --template test --yes", "gpu03 does not enforce"},
        {"--host gpu01 --host metal01 --yes", "name two hypervisors, or two servers"},
        {"--clean --host gpu01", "--clean goes with no other option"},
    };

    cloud_set_mode(2, MODE_OBSERVE);
    cloud_add_server("metal01");

    int writes = fake_oned.writes;

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_int_not_equal(run("selftest %s", cases[i][0]), STATUS_OK);
        assert_contains(last.complaints->str, cases[i][1]);
    }
    assert_int_equal(fake_oned.writes, writes);
}

TEST(each_fault_that_only_packets_show_is_found_by_its_step)
{
    static const struct {
        struct guest_faults faults;
        enum exit_status status;
        const char *step, *detail;
    } cases[] = {
        {{.no_agent = true}, STATUS_UNKNOWN, "guests", "needs qemu-guest-agent"},
        {{.no_script = true}, STATUS_FAILED, "routes", "net-12-onefabric-rails"},
        {{.no_ping = true}, STATUS_UNKNOWN, "inside", "ping: not found"},
        {{.vrfs_drop = true}, STATUS_FAILED, "inside", "gets no reply from 172.16.0.1"},
        {{.small_uplinks = true}, STATUS_FAILED, "mtu", "to 172.16.0.2, and none of 9000 bytes"},
        {{.busybox_ping = true}, STATUS_OK, "mtu", "install iputils"},
        {{.vrfs_leak = true}, STATUS_FAILED, "between", "LEAK: gpu01 0000:18:00.0"},
        {{.sshd_listens = true}, STATUS_FAILED, "closed", "can connect to port 22"},
        {{.pkeys_unenforced = true}, STATUS_FAILED, "rdma", "of the other tenant"},
        {{.perftest_never_meets = true},
         STATUS_UNKNOWN,
         "rdma",
         "between tenants could not be tried"},
        {{.no_perftest = true}, STATUS_OK, "rdma", "install perftest"},
    };

    cloud_add_fabric(FAKE_UFM);

    const char *before = inventory();

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        guest_faults = cases[i].faults;
        expect(SELFTEST, cases[i].status);
        assert_contains(detail_of(cases[i].step), cases[i].detail);
        assert_string_not_equal(result_of(cases[i].step), "pass");
        assert_string_equal(inventory(), before);
    }
}

TEST(silence_between_tenants_counts_only_if_pings_work_inside)
{
    guest_faults.vrfs_drop = true;
    run(SELFTEST);
    assert_string_equal(result_of("between"), "unknown");
    assert_string_equal(result_of("closed"), "unknown");
}

TEST(a_leaf_that_loses_applies_fails_the_boots)
{
    const char *before = inventory();

    fake_leaf_set_faults(cloud.leaves[0], (struct fake_leaf_faults){.loses_apply = true});
    expect(SELFTEST, STATUS_FAILED);
    assert_string_equal(result_of("attach"), "fail");
    assert_string_equal(result_of("proof"), "unknown");
    assert_string_equal(result_of("cleanup"), "pass");
    assert_string_equal(inventory(), before);
}

TEST(a_pulled_cable_is_named)
{
    fake_leaf_set_cable(cloud.leaves[1], cloud_port_name(0, 1), false);
    expect(SELFTEST, STATUS_FAILED);
    assert_contains(detail_of("links"), "gpu01 0000:19:00.0 (192.0.2.22 swp1s0) is down");
}

static bool
skip_clean_hook(struct fake_vm *vm G_GNUC_UNUSED, struct fake_host *host G_GNUC_UNUSED,
                const char *action G_GNUC_UNUSED)
{
    return true;
}

TEST(a_port_that_stays_attached_fails_the_parking)
{
    fake_oned.drivers.network = skip_clean_hook;
    expect(SELFTEST, STATUS_FAILED);
    assert_string_equal(result_of("proof"), "pass");
    assert_string_equal(result_of("parked"), "fail");
    assert_string_equal(cloud_fabric(), "");
}

static void
change_mtu_once_attached(struct fake_leaf *leaf, const char *call, void *done)
{
    if (g_str_equal(call, "kernel") && !*(bool *)done && fake_leaf_port(leaf, "swp1s0").up) {
        *(bool *)done = true;
        fake_leaf_edit(leaf, "{'interface': {'swp1s0': {'link': {'mtu': 1500}}}}");
    }
}

TEST(a_port_must_get_its_settings_back)
{
    bool done = false;

    fake_leaf_before_call(cloud.leaves[0], change_mtu_once_attached, &done);
    expect(SELFTEST, STATUS_FAILED);
    assert_contains(detail_of("parked"), "(192.0.2.21 swp1s0) had the settings");
}

static void
end_hot_plug(void *vm)
{
    if (fake_vm_is(vm, "HOTPLUG")) {
        fake_vm_put(vm, NULL, "RUNNING");
    }
}

/* Once all four run, the first 'verify' is that of the step 'links'. */
static void
begin_hot_plug_once(struct fake_leaf *leaf G_GNUC_UNUSED, const char *call, void *done)
{
    const GPtrArray *vms = fake_oned.pools[FAKE_VM];

    if (g_str_equal(call, "kernel") && !*(bool *)done && vms->len == 4 &&
        fake_vm_is(vms->pdata[3], "RUNNING")) {
        *(bool *)done = true;
        fake_vm_put(vms->pdata[3], NULL, "HOTPLUG");
        fake_clock_on_sleep(end_hot_plug, vms->pdata[3]);
    }
}

TEST(the_proof_waits_for_a_vm_that_is_between_states)
{
    bool done = false;

    fake_leaf_before_call(cloud.leaves[0], begin_hot_plug_once, &done);
    expect(SELFTEST, STATUS_OK);
    assert_true(done);
}

static void
add_server(const char *name)
{
    const struct fake_host *host = cloud_add_server(name);
    const char *port = cloud_port_name(host->base.id, 1);
    g_autofree char *sheet = g_strdup_printf(
        "Server,PCI address,NIC IP,Leaf IP,Leaf port\n%s,0000:19:00.0,172.18.0.%d,192.0.2.22,%s\n",
        name, 2 * host->base.id, port);

    fake_leaf_add_port(cloud.leaves[1], port);
    last.input = sheet;
    assert_int_equal(run("wiring import -"), STATUS_OK);
}

TEST(leaves_alone_are_tested_with_two_servers_and_no_vm)
{
    add_server("metal01");
    add_server("metal02");
    assert_int_equal(run("sync"), STATUS_OK);

    const char *before = inventory();

    assert_int_equal(run("selftest --leaves --host metal01 --host metal02 --yes --skip setup"),
                     STATUS_OK);
    assert_string_equal(
        last_rows("steps", "step result"),
        "setup skipped; idle pass; tenants pass; attach pass; guests skipped; routes skipped; links pass; inside skipped; mtu skipped; between skipped; closed skipped; rdma skipped; nvlink skipped; cabling skipped; proof pass; stop pass; parked pass; cleanup pass");
    assert_int_equal(fake_oned.pools[FAKE_VM]->len, 0);
    assert_string_equal(inventory(), before);

    fake_leaf_set_neighbor(cloud.leaves[0], cloud_port_name(3, 0), "metal02", "eth1");
    assert_int_equal(run("selftest --leaves --host metal01 --host metal02 --yes --skip setup"),
                     STATUS_FAILED);
    assert_string_equal(result_of("cabling"), "fail");
}

static enum fake_call_fault
drop_from(const char *method G_GNUC_UNUSED, void *writes)
{
    return fake_oned.writes >= *(int *)writes ? FAKE_DROP : FAKE_ANSWER;
}

/* To oned, a run that can no longer reach it is one that was killed. */
TEST(what_a_run_leaves_after_any_write_is_cleaned_up_and_nothing_else)
{
    int look_alike = fake_user_add("selftest-0badcafe-a", "secret", FAKE_USERS_GID)->base.id;

    fake_vm_add(look_alike, "NAME=\"selftest-0badcafe-a-0\"");

    const char *before = inventory();
    int start = fake_oned.writes;

    expect(SELFTEST, STATUS_OK);

    int writes = fake_oned.writes - start;

    assert_true(writes > 30);
    for (int cut = 1; cut < writes; cut += g_getenv("EVERY_CALL") ? 1 : 17) {
        int limit = fake_oned.writes + cut;

        fake_oned.before_call = drop_from;
        fake_oned.data = &limit;
        assert_int_not_equal(run(SELFTEST), STATUS_OK);
        fake_oned.before_call = NULL;
        assert_string_not_equal(inventory(), before);
        assert_int_equal(run("selftest --clean"), STATUS_OK);
        assert_string_equal(inventory(), before);
    }
}

TEST(the_bundle_has_no_secret)
{
    struct stat info;

    cloud_add_fabric(FAKE_UFM);
    fake_fabric_write_config(cloud.fabric, "auth = token\n");
    cloud_configure("drain_command = drain --key hush-command\n");
    fake_update(&cloud_run(cloud.alice, 2, "nic0")->base, "CONTEXT=[USER_DATA=\"hush-data\"]");
    fake_update(&cloud.hosts[0]->base, "IPMI=\"admin hush-bmc\"");
    fake_leaf_edit(cloud.leaves[0],
                   "{'system': {'snmp-server': {'readonly-community': {'hush-snmp': {}}}}}");
    expect(SELFTEST, STATUS_OK);

    g_autoptr(json_t) bundle = read_bundle();
    g_autofree char *text = json_to_line(bundle);

    assert_contains(text, "ip -json -details link show");
    assert_contains(text, "GET /resources/pkeys");
    assert_null(strstr(text, "hush-"));
    assert_null(strstr(text, FAKE_FABRIC_PASSWORD));
    assert_null(strstr(text, FAKE_ONEADMIN_PASSWORD "\\\""));
    assert_null(strstr(text, "access_token"));
    assert_int_equal(stat(json_text_at(last.json, "bundle"), &info), 0);
    assert_int_equal(info.st_mode & 0777, 0600);
}

static int
count_differences(const json_t *bundle, size_t commands)
{
    g_autoptr(json_t) rows = replay_bundle(bundle, NULL);
    int count = 0;

    assert_int_equal(json_array_size(rows), commands);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        count += !json_is_true(json_at(json_array_get(rows, i), "same"));
    }
    return count;
}

TEST(the_bundle_replays_without_the_devices_and_a_changed_reply_shows)
{
    fake_leaf_set_faults(cloud.leaves[1], (struct fake_leaf_faults){.no_forwarding = true});
    expect(SELFTEST, STATUS_OK);

    g_autoptr(json_t) bundle = read_bundle();
    g_autofree char *text = json_to_line(bundle);
    g_autoptr(GString) changed = g_string_new(text);

    cloud_stop();
    assert_int_equal(count_differences(bundle, 5), 0);
    assert_true(g_string_replace(changed, "\\\"up\\\"", "\\\"no\\\"", 0) > 0);

    g_autoptr(json_t) other = json_from_text(changed->str, NULL);

    assert_true(count_differences(other, 5) > 0);
}

#define ON_TRAYS                                                                                   \
    "selftest --host rack1-tray00 --host rack1-tray01 --template grace --wait 5 --yes --skip setup,nvlink"

static void
add_trays(void)
{
    cloud_add_rack(2);
    guests_start();
    fake_add(
        FAKE_VM_TEMPLATE, "grace",
        "CPU=1\nMEMORY=32\nPCI=[CLASS=\"0302\",ROOT=\"dedicated\",ACPI_NODES=\"2-9\"]\nPCI=[CLASS=\"0302\",ROOT=\"dedicated\",ACPI_NODES=\"10-17\"]");
}

TEST(two_trays_are_shared_by_both_tenants_and_left_parked)
{
    add_trays();
    expect(ON_TRAYS, STATUS_OK);
    assert_string_equal(result_of("rdma"), "skipped");
    assert_contains(detail_of("cliques"), "8 GPUs have their wiring's UIDs");
    assert_contains(detail_of("proof"), "in 1 network(s)");
    assert_string_equal(fake_nmxc_partitions(cloud.racks[0]), "");

    const struct fake_object *vm = fake_oned.pools[FAKE_VM]->pdata[0];

    assert_string_equal(fake_get(fake_vector(vm->template, "PCI", 0), "ACPI_NODES"), "2-9");
    assert_string_equal(fake_get(fake_vector(vm->template, "PCI", 1), "ACPI_NODES"), "10-17");

    g_autoptr(json_t) bundle = read_bundle();

    cloud_stop();
    assert_int_equal(count_differences(bundle, 5), 0);
}

TEST(what_a_guest_says_of_its_gpus_must_fit_the_partitions)
{
    static const struct {
        struct guest_faults faults;
        const char *detail;
    } cases[] = {
        {{.clique = "32766"}, "in the clique 32766, as is a GPU of the other tenant"},
        {{.clique = "[N/A]"}, "is in no clique"},
        {{.cluster = "00000000-0000-0000-0000-000000000001"}, "and its wiring says"},
        {{.other_uids = true}, "does not see the UID"},
    };

    add_trays();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        guest_faults = cases[i].faults;
        expect(ON_TRAYS, STATUS_FAILED);
        assert_contains(detail_of("cliques"), cases[i].detail);
    }
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        SELFTEST_TEST(a_healthy_cloud_passes_and_is_left_as_it_was),
        cmocka_unit_test_setup_teardown(with_two_planes_each_tenant_gets_a_nic_of_its_own,
                                        start_with_planes, runner_teardown),
        SELFTEST_TEST(ipv6_rails_pass),
        SELFTEST_TEST(ipv6_rails_on_two_planes_pass),
        SELFTEST_TEST(a_nic_is_not_borrowed_while_one_of_its_functions_is_in_use),
        SELFTEST_TEST(it_waits_for_devices_that_are_being_cleaned),
        SELFTEST_TEST(it_borrows_only_what_is_free),
        SELFTEST_TEST(the_vms_get_partitions_of_4_2_1_and_1_gpus),
        SELFTEST_TEST(ports_that_cannot_be_tested_are_named),
        SELFTEST_TEST(a_wrong_request_changes_nothing),
        SELFTEST_TEST(each_fault_that_only_packets_show_is_found_by_its_step),
        SELFTEST_TEST(silence_between_tenants_counts_only_if_pings_work_inside),
        SELFTEST_TEST(a_leaf_that_loses_applies_fails_the_boots),
        SELFTEST_TEST(a_pulled_cable_is_named),
        SELFTEST_TEST(a_port_that_stays_attached_fails_the_parking),
        SELFTEST_TEST(a_port_must_get_its_settings_back),
        SELFTEST_TEST(the_proof_waits_for_a_vm_that_is_between_states),
        SELFTEST_TEST(leaves_alone_are_tested_with_two_servers_and_no_vm),
        SELFTEST_TEST(what_a_run_leaves_after_any_write_is_cleaned_up_and_nothing_else),
        SELFTEST_TEST(the_bundle_has_no_secret),
        SELFTEST_TEST(the_bundle_replays_without_the_devices_and_a_changed_reply_shows),
        SELFTEST_TEST(two_trays_are_shared_by_both_tenants_and_left_parked),
        SELFTEST_TEST(what_a_guest_says_of_its_gpus_must_fit_the_partitions),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
