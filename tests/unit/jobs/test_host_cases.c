/* Observing, the log, routes, wiring, and what the scheduler tells a guest. */
#include "unit/jobs/steps.h"

#include <signal.h>

#include "fake/oned/rank.h"
#include "one/approvals.h"
#include "one/objects.h"
#include "placement/guest_context.h"
#include "placement/repin.h"
#include "placement/schedule.h"

static fake_template_t *
first_row(void)
{
    return fake_vector(cloud.hosts[0]->base.template, "SPX_NIC", 0);
}

/* As setup approves the rows that it finds.  'wiring approve' would refuse a bad one. */
static void
approve_row(const char *key, const char *value)
{
    fake_set(first_row(), key, value);

    g_autoptr(host_t) host = one_read_host(cloud.one, 0, NULL);
    int id = approvals_store(cloud.one, host, host->written, NULL);

    assert_true(id >= 0);
    fake_update(&cloud.hosts[0]->base, "ONEFABRIC_WIRING_ID=\"%d\"", id);
}

TEST(observe_writes_nothing_refuses_nothing_and_logs_everything)
{
    for (int on_host = 0; on_host < 2; on_host++) {
        cloud_start();
        cloud.hooks_run_on_host = on_host;
        cloud_set_mode(0, MODE_OBSERVE);
        fake_leaf_set_port(cloud.leaves[0], cloud_port_name(0, 2), "default", NULL, false);

        int applies = cloud_applies();

        cloud_run(cloud.alice, 0, "gpu1-4 nic0");
        cloud_run(0, 0, "gpu5 gpu8 nic1");
        run("sync --yes");
        assert_int_equal(cloud_applies(), applies);
        assert_string_equal(cloud_fabric(), "gpu01: nic2=default down");
        assert_runs("log");

        g_auto(GStrv) records = g_strsplit(last_rows("records", "action vm result"), "; ", -1);
        const char *const wanted[] = {"change 0 observed", "refusal 1 observed",
                                      "change - observed", NULL};

        for (char **record = records; *record; record++) {
            assert_true(g_strv_contains(wanted, *record));
        }
        for (const char *const *record = wanted; *record; record++) {
            assert_true(g_strv_contains((const char *const *)records, *record));
        }

        cloud_run(cloud.bob, 1, "nic0");
        cloud_set_mode(0, MODE_ENFORCE);
        run("sync");
        assert_string_equal(cloud_fabric(), "gpu01: p1 nic0=alice; gpu02: nic0=bob");
    }
}

/* Each VM has the port for an hour from noon on, with an hour between them.  The first one's hook
 * is not run, so the second finds the port as it needs it. */
static void
hand_a_port_on(void)
{
    for (int i = 0; i < 3; i++) {
        struct fake_vm *vm = cloud_run(i < 2 ? cloud.alice : cloud.bob, 0, "nic0");

        fake_clock_advance(3600);
        if (i == 0) {
            fake_machine_stop_domain(cloud.machines[0], vm->base.id);
            fake_vm_put(vm, NULL, "DONE");
        } else {
            cloud_halt(vm, "DONE");
        }
        fake_clock_advance(3600);
    }
}

TEST(the_log_tells_who_had_a_port_that_was_kept_between_two_vms)
{
    static const char *const holders[][2] = {{"12:30", "0 alice spx10100"},
                                             {"14:30", "1 alice spx10100"},
                                             {"16:30", "2 bob spx10200"},
                                             {"17:30", "2 bob parked"}};
    static const char *const filters[][2] = {
        {"--at 2026-03-01T11:00:00Z", ""},
        {"--vm 1", "1; 1"},
        {"--tenant bob", "2; 2"},
        {"--result kept", "1"},
        {"--after parked", "1; 2"},
        {"--before parked", "0; 2"},
        {"--since 2026-03-01T12:30:00Z --until 2026-03-01T14:30:00Z", "1"},
        {"--action refusal", ""},
        {"--host gpu02", ""}};

    for (int on_host = 0; on_host < 2; on_host++) {
        cloud_start();
        cloud.hooks_run_on_host = on_host;
        hand_a_port_on();
        for (size_t i = 0; i < G_N_ELEMENTS(holders); i++) {
            assert_runs("log --device '%s' --at 2026-03-01T%s:00Z", cloud_port_key(0, 0),
                        holders[i][0]);
            assert_int_equal(json_array_size(json_at(last.json, "records")), 1);
            assert_contains(last_rows("records", "vm tenant after"), holders[i][1]);
        }
        for (size_t i = 0; i < G_N_ELEMENTS(filters); i++) {
            assert_runs("log --device 18:00.0 %s", filters[i][0]);
            assert_string_equal(last_rows("records", "vm"), filters[i][1]);
        }
        assert_runs("log --device 18:00.0 --actor hook:stop");
        assert_string_equal(last_rows("records", "vm"), "1; 2");
    }
}

static void
check_routes(enum exit_status status, const char *verdict, const char *phrase)
{
    g_autofree char *verdicts = g_strconcat(verdict, "; ok; ok", NULL);

    assert_int_equal(run("audit"), status);
    assert_string_equal(last_rows("hosts", "verdict"), verdicts);
    assert_contains(last_rows("hosts", "detail"), phrase);
    assert_int_equal(run("verify --tenant alice"), status);
    if (status == STATUS_FAILED) {
        assert_string_equal(finding_text("NVLink routes of VM 0", "verdict"), verdict);
    }
}

TEST(audit_and_verify_judge_the_routes)
{
    struct fake_machine *host = cloud.machines[0];

    cloud_run(cloud.alice, 0, "gpu1-4 alice-net");
    cloud_run(cloud.bob, 0, "gpu5-8 bob-net");
    check_routes(STATUS_OK, "ok", "partitions: 1 2");
    host->stray_routes = MODULE_BIT(4) | MODULE_BIT(5);
    check_routes(STATUS_FAILED, "leak", "GPU 4 to 5");
    host->stray_routes = 0;
    host->lost_routes = MODULE_BIT(2);
    check_routes(STATUS_FAILED, "missing", "2 to 1");

    /* More links than the partition has. */
    host->lost_routes = 0;
    host->stray_routes = MODULE_BIT(2) | MODULE_BIT(3);
    board_partition(host->board, 1)->links = 12;
    check_routes(STATUS_UNKNOWN, "unknown", "2 to 3");
}

TEST(wiring_that_is_not_one_port_is_refused)
{
    static const char *const cases[][3] = {
        {"SPX_LEAF_PORT", "swp1s0-1", "is not one port"},
        {"SPX_LEAF_PORT", "swp1s0,swp2s0", "is not one port"},
        {"SPX_LEAF_PORT", "swp1s0; touch owned", "is not one port"},
        {"SPX_LEAF_PORT", "swp1s0\":{}}", "is not one port"},
        {"SPX_LEAF_PORT", "swp40", "has no such port"},
        {"SPX_LEAF_PORT", "swp1", "broken out"},
        {"SPX_NIC_IP", "$(touch owned)", "is not an IPv4 address"},
        {"SPX_LEAF_IP", "-oProxyCommand=touch owned", "is not an IP address"},
        {"SHORT_ADDRESS", "18:00.0; true", "without wiring"}};

    fake_leaf_add_port(cloud.leaves[0], "swp1");
    fake_leaf_edit(cloud.leaves[0], "{'interface': {'swp1': {'link': {'breakout': {'2x': {}}}}}}");

    int applies = cloud_applies();

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *right = g_strdup(fake_get(first_row(), cases[i][0]));

        approve_row(cases[i][0], cases[i][1]);
        assert_contains(refusal(cloud.alice, "gpu1-4 nic0"), cases[i][2]);
        cloud_state_hook(fake_find(FAKE_VM, (int)i));
        assert_int_equal(cloud_applies(), applies);
        assert_string_equal(cloud_fabric(), "");
        fake_set(first_row(), cases[i][0], right);
    }
}

TEST(a_report_stays_one_row_for_each_finding)
{
    approve_row("SPX_LEAF_PORT", "=1+1,\"\n[2J");
    run("verify --host 0");

    g_auto(GStrv) lines = g_strsplit(last_csv(), "\n", -1);

    assert_contains(last_csv(), "'=1+1,\"\" [2J'");

    /* The heading, and nothing after the last line's end. */
    assert_int_equal(g_strv_length(lines), json_array_size(json_at(last.json, "findings")) + 2);
}

static const char *
discovered(const char *port, const char *key)
{
    return json_text_at(last_row("ports", "leaf_port", port), key);
}

TEST(discover_proposes_rows_and_names_crossed_cables)
{
    struct fake_leaf *leaf = cloud.leaves[0];
    const char *before = export_sheet();

    assert_runs("wiring remove --host gpu02 --device 18:00.0 --yes");
    fake_leaf_set_port(leaf, "swp1s0", "spxpark", "172.16.0.1/31", true);
    fake_leaf_set_port(leaf, "swp1s1", "spxpark", "172.20.0.1/31", true);
    fake_leaf_set_port(leaf, "swp2s0", "spxpark", "172.16.0.3/31", true);
    fake_leaf_set_neighbor(leaf, "swp1s0", "gpu01", "enp24s0");
    fake_leaf_set_neighbor(leaf, "swp1s1", "gpu01", "enp26s0");
    fake_leaf_set_neighbor(leaf, "swp2s0", "gpu02", "enp24s0");
    run("wiring discover --leaf 192.0.2.21");
    assert_string_equal(discovered("swp1s0", "status"), "ok");
    assert_string_equal(discovered("swp2s0", "status"), "new");
    assert_string_equal(discovered("swp3s0", "status"), "silent");
    assert_int_equal(import_sheet(last_csv(), ""), STATUS_OK);
    assert_string_equal(export_sheet(), before);

    fake_leaf_set_neighbor(leaf, "swp1s0", "gpu01", "enp26s0");
    fake_leaf_set_neighbor(leaf, "swp1s1", "gpu01", "enp24s0");
    assert_int_equal(run("wiring discover --leaf 192.0.2.21"), STATUS_FAILED);
    assert_string_equal(discovered("swp1s0", "status"), "miscabled");
    assert_string_equal(discovered("swp1s0", "pci_address"), "0000:1a:00.0");
}

static void
heal_after_first_apply(struct fake_leaf *leaf, const char *call G_GNUC_UNUSED,
                       void *data G_GNUC_UNUSED)
{
    if (fake_leaf_counts(leaf).applies) {
        fake_leaf_set_faults(leaf, (struct fake_leaf_faults){0});
    }
}

TEST(an_apply_that_ends_after_the_deadline_is_undone_through_either_api)
{
    static const char *const settings[] = {"leaf_timeout = 8\nleaf_api = rest\n",
                                           "leaf_timeout = 8\nleaf_api = cli\n"};

    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
        cloud_start();
        cloud_configure(settings[i]);
        fake_leaf_set_faults(cloud.leaves[1], (struct fake_leaf_faults){.apply_seconds = 10});
        fake_leaf_before_call(cloud.leaves[1], heal_after_first_apply, NULL);
        assert_contains(refusal(cloud.alice, "gpu1-4 nic1"), "leaf 192.0.2.22: no answer in time");
        fake_clock_advance(60);
        assert_int_equal(fake_leaf_counts(cloud.leaves[1]).applies, 2);
        assert_string_equal(cloud_fabric(), "");
    }
}

static struct fake_vm *
request(int gpus, int nics)
{
    g_autoptr(GString) text = g_string_new("CPU=1\nMEMORY=64\nCONTEXT=[NETWORK=YES]\n");

    for (int i = 0; i < gpus + nics; i++) {
        g_string_append(text, i < gpus ? "PCI=[CLASS=\"0302\"]\n" : "PCI=[DEVICE=\"a2dc\"]\n");
    }
    return fake_vm_add(cloud.alice, text->str);
}

static void
act(const struct fake_vm *vm, const char *action)
{
    assert_true(fake_oned_do("one.vm.action", "si", action, vm->base.id) >= 0);
}

static void
deploy(const struct fake_vm *vm, int host)
{
    assert_true(fake_oned_do("one.vm.deploy", "iibi", vm->base.id, host, false, -1) >= 0);
}

/* A round for all VMs, in which 'vm' is to start. */
static void
schedule(const struct fake_vm *vm)
{
    const struct placer placer = {cloud.settings, cloud.one, "tester"};

    FOR_EACH (struct fake_vm, each, fake_oned.pools[FAKE_VM]) {
        act(each, "release");
    }

    g_autofree char *input = fake_scheduler_input();
    g_autoptr(scheduling_t) scheduling = scheduling_decode(input, NULL);
    g_autoptr(GString) log = g_string_new(NULL);

    assert_non_null(scheduling);

    g_autofree char *plan =
        schedule_round(&placer, scheduling, &(struct stock_driver){fake_rank, NULL}, log, NULL);

    assert_non_null(plan);
    assert_string_equal(fake_vm_condition(vm), "RUNNING");
}

static const char *
context_of(const struct fake_vm *vm, const char *name)
{
    const char *value = fake_get(fake_vector(vm->base.template, "CONTEXT", 0), name);

    return value ? value : "";
}

/* What the state hook does about placement. */
static void
run_state_hook(const struct fake_vm *vm)
{
    const struct placer placer = {cloud.settings, cloud.one, "tester"};
    g_autoptr(vm_t) announced = one_read_vm(cloud.one, vm->base.id, NULL);
    g_autoptr(GPtrArray) report = report_new();

    repin_after_change(&placer, announced, report);
    assert_true(guest_context_refresh(&placer, vm->base.id, NULL));
}

/* The guest's address and gateway must be the two ends of the /31 that its leaf port runs. */
static void
check_rail(const struct fake_vm *vm, int host, int nic, int pci_id)
{
    struct fake_port port =
        fake_leaf_port(cloud.leaves[nic % CLOUD_LEAVES], cloud_port_name(host, nic));
    g_autofree char *ip_name = g_strdup_printf("SPX_NIC_IP_%d", pci_id);
    g_autofree char *gateway_name = g_strdup_printf("ONEFABRIC_GATEWAY_%d", pci_id);
    g_autofree char *routes_name = g_strdup_printf("ONEFABRIC_ROUTES_%d", pci_id);
    g_autofree char *ip = g_strdup_printf("172.%d.0.%d", 16 + 2 * nic, 2 * host);
    g_autofree char *gateway = g_strconcat(context_of(vm, gateway_name), "/31", NULL);
    g_autofree char *routes = g_strdup_printf("172.%d.0.0/15 172.16.0.0/12", 16 + 2 * nic);

    assert_string_equal(cloud_port(host, nic), "alice");
    assert_string_equal(context_of(vm, ip_name), ip);
    assert_string_equal(gateway, port.address);
    assert_string_equal(context_of(vm, routes_name), routes);
}

TEST(each_rail_runs_as_the_guests_context_says)
{
    struct fake_vm *scheduled = request(8, CLOUD_NICS);

    schedule(scheduled);
    run_state_hook(scheduled);

    struct fake_vm *by_hand = request(4, 3);

    deploy(by_hand, 1);
    run_state_hook(by_hand);
    assert_string_equal(context_of(scheduled, "SPX_VNI"), "10100");
    for (int nic = 0; nic < CLOUD_NICS; nic++) {
        check_rail(scheduled, 0, nic, 8 + nic);
    }
    for (int nic = 0; nic < 3; nic++) {
        check_rail(by_hand, 1, nic, 4 + nic);
    }
    assert_runs("log --action repin");
    assert_string_equal(last_rows("records", "vm"), "");

    act(scheduled, "poweroff");
    assert_true(fake_oned_do("one.vm.detachpci", "ii", scheduled->base.id, 11) >= 0);
    act(scheduled, "resume");
    run_state_hook(scheduled);
    assert_string_equal(context_of(scheduled, "SPX_NIC_IP_11"), "");
    check_rail(scheduled, 0, 2, 10);
}

TEST(a_guest_is_told_the_mtu_and_the_traffic_class_unless_they_are_off)
{
    struct fake_vm *vm = request(4, 1);

    cloud_configure("guest_mtu = 4200\nguest_traffic_class = 106");
    deploy(vm, 0);
    run_state_hook(vm);
    assert_string_equal(context_of(vm, "ONEFABRIC_MTU_4"), "4200");
    assert_string_equal(context_of(vm, "ONEFABRIC_TRAFFIC_CLASS_4"), "106");

    cloud_configure("guest_mtu = off\nguest_traffic_class = off");
    run_state_hook(vm);
    assert_string_equal(context_of(vm, "ONEFABRIC_MTU_4"), "");
    assert_string_equal(context_of(vm, "ONEFABRIC_TRAFFIC_CLASS_4"), "");
    assert_null(settings_parse("guest_mtu = 9217", NULL));
    assert_null(settings_parse("guest_traffic_class = 256", NULL));
}

TEST(a_guest_gets_a_route_to_another_hosts_nic_outside_the_prefixes)
{
    struct fake_vm *vm = request(4, 2);

    assert_int_equal(import_sheet("Host,PCI,NIC IP,Leaf,Port\n"
                                  "metal01,18:00.0,10.9.8.0,192.0.2.21,swp9\n",
                                  "--bare-metal"),
                     STATUS_OK);
    deploy(vm, 0);
    run_state_hook(vm);
    assert_string_equal(context_of(vm, "ONEFABRIC_ROUTES_4"),
                        "172.16.0.0/15 10.9.8.0/24 172.16.0.0/13");
}

TEST(a_pending_vms_text_holds_up_no_other)
{
    static const char *const notes[] = {"\xf0\x9f\x98\x80",
                                        "a]]></NOTE><END>]]&gt;</END><NOTE><![CDATA[b"};

    for (size_t i = 0; i < G_N_ELEMENTS(notes); i++) {
        cloud_start();

        struct fake_vm *odd = fake_vm_add(cloud.bob, "CPU=1\nMEMORY=64");
        struct fake_vm *vm = request(4, 2);

        fake_set(odd->user_template, "NOTE", notes[i]);
        if (i == 0) {
            odd->base.flaw = FAKE_BAD_TEXT;
        }
        schedule(vm);
        assert_string_equal(fake_vm_condition(vm), "RUNNING");
        assert_string_equal(cloud_fabric(), "gpu01: p1 nic0=alice nic1=alice");
    }
}

static const char *
capacity_of(const char *name, const char *key)
{
    g_autofree char *text = json_dumps(json_at(last_row("capacity", "name", name), key),
                                       JSON_ENCODE_ANY | JSON_COMPACT | JSON_SORT_KEYS);

    return g_intern_string(text);
}

TEST(a_pin_is_not_repinned_and_capacity_follows_the_packing)
{
    cloud.hosts[2]->state = FAKE_HOST_OFFLINE;
    run_state_hook(cloud_run(cloud.alice, 1, "gpu3"));
    assert_runs("log --action repin");
    assert_string_equal(last_rows("records", "vm"), "");
    cloud_run(cloud.bob, 1, "gpu1");
    cloud_run(cloud.bob, 1, "gpu2 gpu4");
    assert_runs("capacity");
    assert_string_equal(capacity_of("gpu02", "fits"), "{\"1\":4,\"2\":2,\"4\":1,\"8\":0}");
    assert_string_equal(capacity_of("default", "fits"), "{\"1\":12,\"2\":6,\"4\":3,\"8\":1}");
    assert_runs("capacity --fit 1x8+4,2x2");
    assert_int_equal(run("capacity --fit 2x8"), STATUS_FAILED);
    assert_string_equal(last_csv(), "VMS,GPUS,NICS,FIT\n2,8,0,1\n");
}

TEST(capacity_tells_each_tenant_what_is_assigned_and_stranded)
{
    cloud.hosts[2]->state = FAKE_HOST_OFFLINE;
    assert_runs("tenant assign bob --host gpu01");
    fake_update(&cloud.hosts[1]->base, "ONEFABRIC_NVSWITCH_STATE=DOWN");
    assert_runs("capacity --host gpu01 --host gpu02");
    assert_string_equal(capacity_of("alice", "fits/8"), "0");
    assert_string_equal(capacity_of("alice", "assigned"), "8");
    assert_string_equal(capacity_of("alice", "stranded"), "8");
    assert_string_equal(capacity_of("bob", "fits/8"), "1");
    assert_string_equal(capacity_of("bob", "assigned"), "0");
    assert_string_equal(capacity_of("bob", "stranded"), "8");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(observe_writes_nothing_refuses_nothing_and_logs_everything,
                                  runner_teardown),
        cmocka_unit_test_teardown(the_log_tells_who_had_a_port_that_was_kept_between_two_vms,
                                  runner_teardown),
        JOB_TEST(audit_and_verify_judge_the_routes),
        JOB_TEST(wiring_that_is_not_one_port_is_refused),
        JOB_TEST(a_report_stays_one_row_for_each_finding),
        JOB_TEST(discover_proposes_rows_and_names_crossed_cables),
        cmocka_unit_test_teardown(
            an_apply_that_ends_after_the_deadline_is_undone_through_either_api, runner_teardown),
        JOB_TEST(each_rail_runs_as_the_guests_context_says),
        JOB_TEST(a_guest_is_told_the_mtu_and_the_traffic_class_unless_they_are_off),
        JOB_TEST(a_guest_gets_a_route_to_another_hosts_nic_outside_the_prefixes),
        cmocka_unit_test_teardown(a_pending_vms_text_holds_up_no_other, runner_teardown),
        JOB_TEST(a_pin_is_not_repinned_and_capacity_follows_the_packing),
        JOB_TEST(capacity_tells_each_tenant_what_is_assigned_and_stranded),
    };

    signal(SIGPIPE, SIG_IGN);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
