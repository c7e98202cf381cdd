/* onefabric links, on a pod where alice's VM has all of gpu01's ports. */
#include "unit/jobs/steps.h"

#include "planes/ethernet/link_changes.h"
#include "planes/infiniband/link_cables.h"
#include "planes/link_survey.h"
#include "util/file.h"
#include "util/location.h"

#define MINUTE 60
#define HOUR 3600
#define LEAF (cloud.leaves[0])
#define HCA CLOUD_GUID(0, 1)
#define ENDS "state host rail switch port tenant"
#define STORED FRONTEND_STATE_DIR "/links/ethernet-192.0.2.21.json"

static json_t *modules;

static void
set_module(const char *path, const char *value)
{
    json_put(modules, path, json_string(value));
    fake_leaf_set_state(LEAF, "platform/transceiver", json_deep_copy(modules));
}

/* It has been watched once, and was clean. */
static struct fake_vm *
start_pod(enum fake_fabric_kind kind)
{
    json_decref(modules);
    modules = json_pack("{s:o}", "swp1", fake_leaf_optical_module());
    set_module("swp63/cable-type", "Passive copper cable");
    fake_leaf_set_neighbor(LEAF, "swp63", "spine01", "swp7");
    cloud_add_fabric(kind);

    struct fake_vm *vm = cloud_run(cloud.alice, 0, "nic0 nic1 nic2 nic3 hca0 hca1");

    assert_runs("links");
    assert_string_equal(last_rows("links", "key"), "");
    fake_clock_advance(MINUTE);
    return vm;
}

static void
assert_only(enum exit_status status, const char *row, const char *detail)
{
    assert_int_equal(run("links"), status);
    assert_string_equal(last_rows("links", ENDS), row);
    assert_contains(last_rows("links", "detail"), detail);
}

static const char *
member_of(const char *key, const char *name)
{
    g_autofree char *text =
        json_dumps(json_at(last_row("links", "key", key), name), JSON_ENCODE_ANY);

    return g_intern_string(text);
}

TEST(a_clean_pod_has_nothing_to_show_whatever_its_past_and_its_load)
{
    fake_leaf_count(LEAF, "swp1s0", "fcs", 100000);
    fake_leaf_count(LEAF, "swp63", "losses", 500);
    start_pod(FAKE_OPENSM);
    fake_leaf_count(LEAF, "swp1s0", "in-drops", 5000);
    fake_leaf_count(LEAF, "swp1s0", "pauses", 1000000);
    fake_fabric_set_counter(cloud.fabric, HCA, true, "PortXmitWait", 1000000);
    assert_runs("links");
    assert_string_equal(last_rows("links", "key"), "");
    assert_int_equal(json_int_at(last.json, "summary/states/ok", 0), 4 + 6 + 3);
    assert_int_equal(json_int_at(last.json, "summary/states/parked", 0), 8);
    assert_int_equal(json_int_at(last.json, "summary/unmeasured/optics", 0), 3 + 7);
    assert_runs("links --all --host gpu01");
    assert_int_equal(json_array_size(json_at(last.json, "links")), 4 + 2 + 3);
    assert_string_equal(member_of("192.0.2.21 swp1s0", "errors"), "0");
    assert_string_equal(member_of("192.0.2.21 swp1s0", "seconds"), "63");
    assert_string_equal(member_of("192.0.2.21 swp1s0", "optical_margin_db"), "3.0");
    assert_string_equal(member_of("192.0.2.21 swp63", "unmeasured"), "\"the far end\"");
}

TEST(a_pulled_cable_is_down)
{
    start_pod(FAKE_OPENSM);
    fake_leaf_set_cable(LEAF, "swp1s1", false);
    assert_only(STATUS_FAILED, "down gpu01 2 192.0.2.21 swp1s1 alice", "no link; check the cable");
    assert_string_equal(last_rows("links", "pci_address plane in_use"), "0000:1a:00.0 0 true");
    for (int lane = 5; lane <= 8; lane++) {
        g_autofree char *path = g_strdup_printf("swp1/channel/channel-%d/rx-power/power", lane);

        set_module(path, lane % 2 ? "0.0001 mW / -40.00 dBm" : "0.0000 mW / -inf dBm");
    }
    assert_only(STATUS_FAILED, "down gpu01 2 192.0.2.21 swp1s1 alice", "no light arrives");
}

TEST(a_dead_uplink_is_named_with_its_last_neighbour)
{
    start_pod(FAKE_OPENSM);
    fake_leaf_set_cable(LEAF, "swp63", false);
    assert_only(STATUS_FAILED, "down - - 192.0.2.21 swp63 -", "no link");
    assert_string_equal(last_rows("links", "peer"), "spine01 swp7");
    assert_int_equal(run("links --tenant alice"), STATUS_FAILED);
    assert_runs("links --tenant bob --all");
    assert_string_equal(last_rows("links", "key"), "");
    assert_int_equal(run("links --tenant nobody"), STATUS_USAGE);
}

TEST(a_numbered_uplink_counts_and_a_port_that_only_has_an_address_does_not)
{
    fake_leaf_add_port(LEAF, "swp61");
    fake_leaf_add_port(LEAF, "swp62");
    fake_leaf_set_port(LEAF, "swp61", "default", "10.254.0.0/31", true);
    fake_leaf_set_port(LEAF, "swp62", "default", "10.254.0.2/31", true);
    fake_leaf_edit(LEAF, "{'vrf':{'default':{'router':{'bgp':{'neighbor':{'10.254.0.1':"
                         "{'remote-as':'external'}}}}}}}");
    start_pod(FAKE_OPENSM);
    fake_leaf_set_cable(LEAF, "swp61", false);
    fake_leaf_set_cable(LEAF, "swp62", false);
    assert_only(STATUS_FAILED, "down - - 192.0.2.21 swp61 -", "no link");
}

TEST(a_port_that_somebody_has_shut_under_a_vm_is_down)
{
    start_pod(FAKE_OPENSM);
    fake_leaf_edit(LEAF, "{'interface':{'swp1s0':{'link':{'state':{'up':null, 'down':{}}}}}}");
    assert_only(STATUS_FAILED, "down gpu01 0 192.0.2.21 swp1s0 alice",
                "shut, and not by onefabric");
}

TEST(protodown_shows_even_on_a_parked_port)
{
    start_pod(FAKE_OPENSM);
    fake_leaf_hold_down(LEAF, "swp2s0", "linkflap");
    assert_only(STATUS_FAILED, "protodown gpu02 0 192.0.2.21 swp2s0 -",
                "'nv action clear interface swp2s0 link flap-protection violation'");
}

TEST(flaps_count_for_a_window_however_often_one_asks)
{
    start_pod(FAKE_OPENSM);
    fake_leaf_count(LEAF, "swp1s0", "losses", 4);
    assert_runs("links");
    fake_clock_advance(10 * MINUTE);
    fake_leaf_count(LEAF, "swp1s0", "losses", 1);
    for (int i = 0; i < 3; i++) {
        assert_only(STATUS_FAILED, "flapping gpu01 0 192.0.2.21 swp1s0 alice", "5 times");
        fake_clock_advance(i);
        fake_clock_step_real(i ? -24 * HOUR : 24 * HOUR);
    }
    fake_clock_advance(49 * MINUTE);
    assert_int_equal(run("links"), STATUS_FAILED);
    fake_clock_advance(2 * MINUTE);
    assert_runs("links");
}

static void
cycle_vms(const char *lines)
{
    cloud_configure(lines);
    start_pod(FAKE_OPENSM);
    for (int i = 0; i < 6; i++) {
        cloud_halt(cloud_run(cloud.bob, 1, "nic0"), "DONE");
    }
    assert_runs("links --all");
    assert_string_equal(member_of("192.0.2.21 swp2s0", "flaps"), "0");

    /* They excuse nothing on another port, and nothing later. */
    cloud_halt(cloud_run(cloud.bob, 1, "nic0"), "DONE");
    fake_leaf_count(LEAF, "swp2s1", "losses", 5);
    assert_only(STATUS_FAILED, "flapping gpu02 2 192.0.2.21 swp2s1 -", "5 times");
    fake_leaf_count(LEAF, "swp2s0", "losses", 6);
    run("links");
    assert_string_equal(last_rows("links", "port flaps"), "swp2s0 6; swp2s1 5");
}

TEST(our_own_parking_is_no_flap)
{
    cycle_vms("");
}

TEST(our_own_parking_is_no_flap_by_the_cli)
{
    cycle_vms("leaf_api = cli\n");
}

TEST(a_message_that_was_cut_short_may_mean_any_port)
{
    g_autoptr(GString) table =
        g_string_new("7  applied  onefabric: park swp1s10\n8  applied  onefabric:");

    for (int i = 0; i < 17; i++) {
        g_string_append(table, " park swp2s0");
    }

    g_autoptr(json_t) changes = link_changes_parse(table->str);

    assert_int_equal(link_changes_count(changes, "swp1s10"), 2);
    assert_int_equal(link_changes_count(changes, "swp1s1"), 1);
}

TEST(errors_are_a_rate_and_outlast_a_clearing)
{
    fake_leaf_count(LEAF, "swp1s0", "fcs", 1000000);
    start_pod(FAKE_OPENSM);
    fake_leaf_count(LEAF, "swp1s0", "fcs", 126);
    assert_only(STATUS_FAILED, "errors gpu01 0 192.0.2.21 swp1s0 alice",
                "2.0 errors a second, 126 in 63 s (FCS Errors)");
    fake_leaf_clear_counters(LEAF, "swp1s0");
    fake_leaf_count(LEAF, "swp1s0", "fcs", 4);
    fake_clock_advance(37);
    assert_only(STATUS_FAILED, "errors gpu01 0 192.0.2.21 swp1s0 alice", "130 in 100 s");
    assert_contains(last_csv(), ",100,0,1.3,0.0,3.0,");
    cloud_configure("link_errors = 131\n");
    assert_runs("links");
}

TEST(buffer_drops_are_a_fault)
{
    start_pod(FAKE_OPENSM);
    fake_leaf_count(LEAF, "swp63", "buffer", 100);
    assert_only(STATUS_FAILED, "drops - - 192.0.2.21 swp63 -", "100 in 63 s (Buffer Drops)");
}

TEST(light_is_judged_on_the_lanes_of_its_split)
{
    start_pod(FAKE_OPENSM);
    set_module("swp1/channel/channel-6/rx-power/power", "0.2000 mW / -7.00 dBm");
    assert_only(STATUS_FAILED, "optics gpu01 2 192.0.2.21 swp1s1 alice",
                "lane 6 receives is -7.00 dBm, below its warning threshold of -6.00");
    assert_contains(last_csv(), ",-1.0,");
    set_module("swp1/channel/channel-7/rx-power/power", "0.0000 mW / -inf dBm");
    assert_only(STATUS_FAILED, "optics gpu01 2 192.0.2.21 swp1s1 alice",
                "lane 7 receives is -40.00 dBm, below its alarm threshold of -8.00");
    set_module("swp1/channel/channel-6/tx-power/power", "0.0001 mW / -40.00 dBm");
    set_module("swp1/channel/channel-7/tx-power/power", "0.0000 mW / -inf dBm");
    assert_runs("links");
}

TEST(the_splits_of_a_module_with_four_lanes_share_those)
{
    start_pod(FAKE_OPENSM);
    for (int lane = 5; lane <= 8; lane++) {
        g_autofree char *path = g_strdup_printf("swp1/channel/channel-%d", lane);

        json_put(modules, path,
                 json_pack("{s:s, s:{s:s}, s:{s:s}}", "rx-los", "False", "rx-power", "power",
                           "0.0000 mW / -inf dBm", "tx-power", "power", "0.0000 mW / -inf dBm"));
    }
    set_module("swp1/channel/channel-3/rx-power/power", "0.2000 mW / -7.00 dBm");
    assert_only(STATUS_FAILED, "optics gpu01 2 192.0.2.21 swp1s1 alice", "lane 3 receives");
    fake_leaf_set_cable(LEAF, "swp1s1", false);
    assert_only(STATUS_FAILED, "down gpu01 2 192.0.2.21 swp1s1 alice", "no link; check the cable");
    assert_string_equal(last_rows("links", "lacks_optic"), "false");
    fake_leaf_set_cable(LEAF, "swp1s1", true);
    run("links");

    /* It may as well be a module of 8 lanes, with 4 turned off. */
    fake_leaf_set_port(LEAF, "swp1s1", "spxpark", NULL, false);
    assert_only(STATUS_FAILED, "optics gpu01 0 192.0.2.21 swp1s0 alice", "lane 3 receives");
}

/* Its swp63 is cabled to that of leaf 0, and its swp7 to a switch that is not read. */
static struct fake_leaf *
start_spine(const char *lines)
{
    struct fake_leaf *spine = fake_leaf_new("192.0.2.31", FAKE_LEAF_NEW_SCHEMA);

    fake_leaf_add_port(spine, "swp7");
    fake_leaf_edit(spine, "{'system':{'hostname':'spine01'},"
                          " 'interface':{'swp7':{'link':{'state':{'down':null, 'up':{}}}}},"
                          " 'vrf':{'default':{'router':{'bgp':{'neighbor':{'swp7':"
                          "{'remote-as':'external', 'type':'unnumbered'}}}}}}}");
    fake_leaf_edit(LEAF, "{'system':{'hostname':'leaf01'}}");
    fake_leaf_set_neighbor(spine, "swp63", "leaf01", "swp63");
    fake_leaf_set_neighbor(LEAF, "swp63", "Spine01.example.org", "swp63");
    cloud_configure(lines);
    assert_runs("links --all");
    fake_clock_advance(MINUTE);
    return spine;
}

TEST(a_cable_to_a_spine_is_shown_once_with_the_faults_of_both_ends)
{
    struct fake_leaf *spine = start_spine("spines = 192.0.2.31, 192.0.2.21\n");

    assert_int_equal(json_int_at(last.json, "summary/states/ok", 0), 3);
    assert_int_equal(json_int_at(last.json, "summary/unmeasured/the far end", 0), 2);
    assert_string_equal(last_rows("devices", "kind"), "leaf; leaf; spine");
    fake_leaf_count(spine, "swp63", "fcs", 126);
    assert_only(STATUS_FAILED, "errors - - 192.0.2.21 swp63 -",
                "at 192.0.2.31 swp63: 2.0 errors a second, 126 in 63 s");
    fake_leaf_count(LEAF, "swp63", "buffer", 100);
    fake_leaf_set_cable(spine, "swp7", false);
    assert_int_equal(run("links"), STATUS_FAILED);
    assert_string_equal(last_rows("links", "state key errors drops"),
                        "down 192.0.2.31 swp7 0 0; errors 192.0.2.21 swp63 126 100");
    assert_int_equal(run("links --stored --host gpu01"), STATUS_FAILED);
    assert_string_equal(last_rows("links", "key errors"), "192.0.2.21 swp63 126");

    fake_leaf_set_cable(spine, "swp7", true);
    fake_leaf_set_cable(spine, "swp63", false);
    fake_leaf_set_cable(LEAF, "swp63", false);
    assert_only(STATUS_FAILED, "down - - 192.0.2.21 swp63 -", "no link");
    assert_runs("maintenance start --leaf 192.0.2.21");
    fake_leaf_set_faults(LEAF, (struct fake_leaf_faults){.down = true});
    assert_runs("links");
    fake_leaf_free(spine);
}

TEST(a_port_that_has_another_cable_by_now_is_no_far_end)
{
    struct fake_leaf *spine = start_spine("spines = 192.0.2.31\n");

    fake_leaf_set_cable(LEAF, "swp63", false);
    fake_leaf_set_neighbor(spine, "swp63", "leaf09", "swp63");
    fake_leaf_count(spine, "swp63", "fcs", 126);
    assert_only(STATUS_FAILED, "down - - 192.0.2.21 swp63 -; errors - - 192.0.2.31 swp63 -", "126");
    fake_leaf_free(spine);
}

TEST(spines_come_from_a_plan_and_one_that_is_not_read_is_told)
{
    g_autofree char *path = g_build_filename(cloud.directory, "pod1", "pod.conf", NULL);
    g_autofree char *line = g_strdup_printf("spines = %s/pod1\n", cloud.directory);

    assert_true(file_replace(path,
                             "hosts = gpu[01-02]\nhosts_per_unit = 2\nspines = 1\nlinks = 1\n"
                             "[spine-s00]\nmanagement = 192.0.2.31\n",
                             NULL));

    struct fake_leaf *spine = start_spine(line);

    assert_string_equal(last_rows("devices", "name"), "192.0.2.21; 192.0.2.22; 192.0.2.31");
    run("pod check");
    assert_string_equal(last_rows("switches", "address"), "192.0.2.21; 192.0.2.22; 192.0.2.31");
    fake_leaf_free(spine);
    assert_int_equal(run("links --all --host gpu01"), STATUS_UNKNOWN);
    assert_contains(last_rows("devices", "error"), "spine 192.0.2.31: ");
    assert_contains(member_of("192.0.2.21 swp63", "unmeasured"), "the far end");
    assert_true(file_replace(path, "hosts", NULL));
    assert_int_equal(run("links"), STATUS_UNKNOWN);
    assert_contains(last_rows("devices", "error"), "correct the key 'spines'");
    assert_int_equal(run("pod check"), STATUS_USAGE);
}

TEST(a_module_that_is_gone_or_dark_is_named)
{
    start_pod(FAKE_OPENSM);
    set_module("swp2/status", "Inserted");
    assert_runs("links");
    json_object_del(modules, "swp2");
    fake_leaf_set_cable(LEAF, "swp1s0", false);
    for (int lane = 1; lane <= 4; lane++) {
        g_autofree char *path = g_strdup_printf("swp1/channel/channel-%d/tx-power/power", lane);

        set_module(path, "0.0001 mW / -40.00 dBm");
    }
    assert_int_equal(run("links"), STATUS_FAILED);
    assert_string_equal(last_rows("links", "state port lacks_optic"),
                        "down swp1s0 true; optics swp2s0 true; optics swp2s1 true");
    assert_contains(member_of("192.0.2.21 swp1s0", "detail"), "sends no light");
    assert_contains(member_of("192.0.2.21 swp2s0", "detail"), "has been taken out");
    set_module("swp1/cable-type", "Passive copper cable");
    run("links");
    assert_contains(member_of("192.0.2.21 swp1s0", "detail"), "no link; check the cable");
}

TEST(the_ports_of_a_real_switch_and_of_a_real_ufm_are_read)
{
    g_autoptr(json_t) interfaces = sample_json("nvue/interface-operational-5.16.5.json");
    g_autoptr(json_t) ports = sample_json("infiniband/ufm-ports.json");
    g_autoptr(GArray) cables = ib_cables_from_ufm(ports);
    const struct ib_cable *first = &g_array_index(cables, struct ib_cable, 0);

    assert_true(first->between_switches && first->signal == SIGNAL_UP);
    assert_string_equal(first->near.name, "leaf-02");
    assert_string_equal(first->far.id, "0002c90300d10100_1");
    json_object_set(interfaces, "swp63", json_object_get(interfaces, "eth0"));
    fake_leaf_set_state(LEAF, "interface", json_incref(interfaces));
    run("links --all");
    assert_string_equal(member_of("192.0.2.21 swp63", "state"), "\"ok\"");
    assert_string_equal(member_of("192.0.2.21 swp63", "peer"), "\"control-1 enp2s1\"");
    assert_string_equal(member_of("192.0.2.21 swp63", "flaps"), "0");
}

TEST(a_hot_module_ails_both_its_splits)
{
    start_pod(FAKE_OPENSM);
    set_module("swp1/temperature/temperature", "71.50 C");
    assert_only(STATUS_FAILED,
                "optics gpu01 0 192.0.2.21 swp1s0 alice; optics gpu01 2 192.0.2.21 swp1s1 alice",
                "temperature is 71.50 C, above its warning threshold of 70.00");
}

TEST(the_worst_come_first_and_maintenance_fails_nothing)
{
    start_pod(FAKE_OPENSM);
    fake_leaf_count(LEAF, "swp1s0", "fcs", 20);
    fake_leaf_count(LEAF, "swp1s1", "fcs", 2000);
    fake_leaf_count(LEAF, "swp63", "losses", 9);
    fake_leaf_hold_down(LEAF, "swp3s0", "linkflap");
    assert_runs("maintenance start --leaf 192.0.2.21");
    assert_runs("links");
    fake_leaf_set_cable(cloud.leaves[1], "swp1s1", false);
    assert_int_equal(run("links"), STATUS_FAILED);
    assert_string_equal(last_rows("links", "state port maintenance"),
                        "down swp1s1 false; protodown swp3s0 true; flapping swp63 true; "
                        "errors swp1s1 true; errors swp1s0 true");
}

TEST(what_cannot_be_read_is_unknown_and_loses_no_history)
{
    start_pod(FAKE_OPENSM);
    fake_leaf_count(LEAF, "swp1s0", "fcs", 50);
    fake_leaf_set_faults(LEAF, (struct fake_leaf_faults){.down = true});
    assert_int_equal(run("links"), STATUS_UNKNOWN);
    assert_int_equal(json_int_at(last.json, "summary/states/unknown", 0), 6 + 1);
    assert_contains(member_of("192.0.2.21 swp63", "detail"), "leaf 192.0.2.21: ");
    fake_leaf_set_faults(
        LEAF, (struct fake_leaf_faults){.lacks_command =
                                            "ip -json -details -statistics -statistics link show"});
    assert_int_equal(run("links"), STATUS_UNKNOWN);
    assert_string_equal(last_rows("links", "port errors"), "swp63 -; swp1s0 -; swp1s1 -");
    fake_leaf_set_faults(LEAF, (struct fake_leaf_faults){0});
    assert_only(STATUS_FAILED, "errors gpu01 0 192.0.2.21 swp1s0 alice", "50 in");
}

TEST(a_sample_from_before_the_window_is_not_used)
{
    start_pod(FAKE_OPENSM);
    fake_leaf_count(LEAF, "swp1s0", "fcs", 50);
    fake_clock_advance(24 * HOUR);
    assert_runs("links --all");
    assert_string_equal(member_of("192.0.2.21 swp1s0", "seconds"), "3");
}

TEST(a_reading_takes_one_login_and_few_requests)
{
    fake_leaf_count(LEAF, "swp1s0", "in-drops", 46);
    start_pod(FAKE_OPENSM);

    struct fake_leaf_counts before = fake_leaf_counts(LEAF);

    assert_runs("links");
    assert_int_equal(fake_leaf_counts(LEAF).logins, before.logins + 1);
    assert_int_equal(fake_leaf_counts(LEAF).calls, before.calls + 5);
    assert_runs("links --stored");
    assert_int_equal(fake_leaf_counts(LEAF).calls, before.calls + 5);
}

TEST(an_older_release_is_read_through_its_kernel)
{
    fake_leaf_free(LEAF);
    LEAF = fake_leaf_new("192.0.2.21", FAKE_LEAF_OLD_SCHEMA);
    for (int host = 0; host < CLOUD_HOSTS; host++) {
        fake_leaf_add_port(LEAF, cloud_port_name(host, 0));
        fake_leaf_add_port(LEAF, cloud_port_name(host, 2));
    }
    start_pod(FAKE_OPENSM);
    fake_leaf_count(LEAF, "swp1s0", "losses", 7);
    fake_leaf_hold_down(LEAF, "swp1s1", "linkflap");
    assert_only(
        STATUS_FAILED,
        "protodown gpu01 2 192.0.2.21 swp1s1 alice; flapping gpu01 0 192.0.2.21 swp1s0 alice",
        "7 times");
}

TEST(what_is_stored_is_shown_until_it_is_old)
{
    assert_int_equal(run("links --stored"), STATUS_UNKNOWN);
    assert_contains(last.complaints->str, "nothing is stored of 12 link(s)");
    start_pod(FAKE_OPENSM);
    fake_clock_advance(HOUR);
    assert_int_equal(run("links --stored"), STATUS_UNKNOWN);
    fake_leaf_set_cable(LEAF, "swp1s1", false);
    run("links --all");

    g_autoptr(json_t) read = json_deep_copy(json_at(last.json, "links"));

    assert_int_equal(run("links --all --stored"), STATUS_FAILED);
    assert_true(json_equal(read, json_at(last.json, "links")));
}

TEST(a_damaged_record_is_replaced_and_a_later_one_is_left)
{
    g_autofree char *path = location_expand(STORED);

    start_pod(FAKE_OPENSM);
    assert_true(file_replace(path, "{\"format\": 1, \"links\": [3], \"histories\": 4", NULL));
    assert_runs("links");
    assert_true(file_replace(path, "{\"format\": 2}", NULL));
    assert_int_equal(run("links"), STATUS_UNKNOWN);
    assert_contains(last.complaints->str, "is from a later release");

    g_autofree char *text = file_read_text(path, NULL);

    assert_string_equal(text, "{\"format\": 2}");
}

/* Between this reading's counters and its end, another program reads higher ones and stores them.
 */
static void
overtake(struct fake_leaf *leaf, const char *call, void *data)
{
    g_auto(link_cloud_t) all = {0};

    if (!g_str_has_suffix(call, "/revision")) {
        return;
    }
    fake_leaf_before_call(leaf, NULL, NULL);
    fake_leaf_count(leaf, "swp1s0", "fcs", 1);
    assert_true(link_cloud_read(cloud.one, &all, NULL));
    link_device_read(data, cloud.settings, &all);
}

TEST(a_sample_that_was_overtaken_is_not_taken_for_a_clearing)
{
    fake_leaf_count(LEAF, "swp1s0", "fcs", 1000000);
    start_pod(FAKE_OPENSM);

    g_autoptr(GPtrArray) hosts = cloud_read_hosts();
    g_autoptr(GPtrArray) devices = link_devices_list(cloud.settings, hosts);

    fake_leaf_before_call(LEAF, overtake, devices->pdata[0]);
    assert_runs("links --all");
    assert_string_equal(member_of("192.0.2.21 swp1s0", "errors"), "1");
}

static void
plant_in_fabric(enum fake_fabric_kind kind)
{
    static const struct {
        guid_t guid;
        bool at_switch;
        const char *counter;
        const char *row;
        const char *detail;
    } faults[] = {
        {HCA, true, "LinkDownedCounter", "flapping gpu01 1 switch1 11 alice",
         "Counter at switch1/11"},
        {HCA, false, "SymbolErrorCounter", "errors gpu01 1 switch1 11 alice", "at the adapter"},
        {HCA, true, "PortXmitDiscards", "drops gpu01 1 switch1 11 alice", "200 in"},
        {0, false, "PortRcvErrors", "errors - - switch1 200 -", "PortRcvErrors at spine1/1"},
    };

    start_pod(kind);
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
        fake_fabric_set_counter(cloud.fabric, faults[i].guid, faults[i].at_switch,
                                faults[i].counter, 200);
        assert_only(STATUS_FAILED, faults[i].row, faults[i].detail);
        fake_clock_advance(HOUR);
    }
    fake_fabric_set_link(cloud.fabric, HCA, false);
    assert_only(STATUS_FAILED, "down gpu01 1 switch1 11 alice", "no link");
    fake_fabric_set_link(cloud.fabric, HCA, true);
    fake_fabric_set_faults(cloud.fabric, (struct fake_fabric_faults){.uplink_down = true});
    assert_only(STATUS_FAILED, "down - - switch1 200 -", "though it had one");
    assert_string_equal(last_rows("links", "peer"), "spine1 1");
    fake_fabric_set_faults(cloud.fabric, (struct fake_fabric_faults){.down = true});
    assert_int_equal(run("links"), STATUS_UNKNOWN);
    assert_int_equal(json_int_at(last.json, "summary/states/unknown", 0), 6 + 1);
}

TEST(faults_in_a_fabric_under_opensm)
{
    plant_in_fabric(FAKE_OPENSM);
}

TEST(faults_in_a_fabric_under_ufm)
{
    plant_in_fabric(FAKE_UFM);
}

TEST(a_counter_at_its_maximum_is_never_a_rate_of_zero)
{
    start_pod(FAKE_OPENSM);
    fake_fabric_set_counter(cloud.fabric, HCA, true, "SymbolErrorCounter", 70000);
    assert_only(STATUS_FAILED, "errors gpu01 1 switch1 11 alice", "65535 in");
    fake_clock_advance(HOUR);
    assert_only(STATUS_UNKNOWN, "unknown gpu01 1 switch1 11 alice",
                "SymbolErrorCounter at switch1/11 is stuck at its maximum");
    assert_string_equal(last_rows("links", "errors_per_second unmeasured"), "- errors, optics");
    fake_fabric_set_counter(cloud.fabric, HCA, true, "SymbolErrorCounter", 0);
    assert_runs("links");
}

TEST(an_extended_counter_does_not_stick)
{
    g_autoptr(json_t) table = json_object();
    struct link_sample *sample = link_sample_new("");

    ib_counters_add_perfquery(
        table, "# Port extended counters: Lid 4 port 1 (CapMask: 0x5A00 CapMask2: 0x0000002)\n"
               "PortRcvErrors:...................65535\n");
    assert_true(ib_counters_sample(sample, json_object_get(table, "4 1"), "there"));
    assert_false(g_array_index(sample->counters, struct link_counter, 0).is_stuck);
    link_sample_free(sample);
}

TEST(counters_that_ufm_has_stopped_collecting_are_unknown)
{
    start_pod(FAKE_UFM);
    fake_fabric_set_faults(cloud.fabric, (struct fake_fabric_faults){.telemetry_stopped = true});
    run("links");
    fake_clock_advance(10 * MINUTE);
    assert_int_equal(run("links"), STATUS_UNKNOWN);
    assert_contains(last_rows("links", "detail"), "UFM does not collect them");
}

TEST(unused_adapters_without_a_link_are_idle_where_that_is_usual)
{
    start_pod(FAKE_OPENSM);
    fake_fabric_set_link(cloud.fabric, CLOUD_GUID(1, 0), false);
    assert_only(STATUS_FAILED, "down gpu02 0 switch1 12 -", "no link");
    fake_fabric_set_link(cloud.fabric, CLOUD_GUID(1, 1), false);
    fake_fabric_set_link(cloud.fabric, CLOUD_GUID(2, 0), false);
    assert_runs("links");
    assert_int_equal(json_int_at(last.json, "summary/states/idle", 0), 3);
}

TEST(a_hardened_fabric_is_read_from_its_master_without_a_trap)
{
    cloud_add_fabric(FAKE_OPENSM);
    fake_fabric_add_standby(cloud.fabric);
    fake_fabric_write_config(cloud.fabric, "protected_ports = true\n");
    cloud_reload_settings();
    fake_fabric_set_faults(cloud.fabric, (struct fake_fabric_faults){
                                             .m_keys = true, .managers[0].opensm_stopped = true});
    assert_runs("links");
    assert_int_equal(json_int_at(last.json, "summary/unmeasured/the counters at one end", 0), 6);
    fake_fabric_set_counter(cloud.fabric, HCA, false, "PortRcvErrors", 30);
    assert_only(STATUS_FAILED, "errors gpu01 1 - - -", "PortRcvErrors at the adapter");
    assert_int_equal(fake_fabric_counts(cloud.fabric).traps, 0);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        JOB_TEST(a_clean_pod_has_nothing_to_show_whatever_its_past_and_its_load),
        JOB_TEST(a_pulled_cable_is_down),
        JOB_TEST(a_dead_uplink_is_named_with_its_last_neighbour),
        JOB_TEST(a_numbered_uplink_counts_and_a_port_that_only_has_an_address_does_not),
        JOB_TEST(a_port_that_somebody_has_shut_under_a_vm_is_down),
        JOB_TEST(protodown_shows_even_on_a_parked_port),
        JOB_TEST(flaps_count_for_a_window_however_often_one_asks),
        JOB_TEST(our_own_parking_is_no_flap),
        JOB_TEST(our_own_parking_is_no_flap_by_the_cli),
        JOB_TEST(a_message_that_was_cut_short_may_mean_any_port),
        JOB_TEST(errors_are_a_rate_and_outlast_a_clearing),
        JOB_TEST(buffer_drops_are_a_fault),
        JOB_TEST(light_is_judged_on_the_lanes_of_its_split),
        JOB_TEST(the_splits_of_a_module_with_four_lanes_share_those),
        JOB_TEST(a_cable_to_a_spine_is_shown_once_with_the_faults_of_both_ends),
        JOB_TEST(a_port_that_has_another_cable_by_now_is_no_far_end),
        JOB_TEST(spines_come_from_a_plan_and_one_that_is_not_read_is_told),
        JOB_TEST(a_module_that_is_gone_or_dark_is_named),
        JOB_TEST(the_ports_of_a_real_switch_and_of_a_real_ufm_are_read),
        JOB_TEST(a_hot_module_ails_both_its_splits),
        JOB_TEST(the_worst_come_first_and_maintenance_fails_nothing),
        JOB_TEST(what_cannot_be_read_is_unknown_and_loses_no_history),
        JOB_TEST(a_sample_from_before_the_window_is_not_used),
        JOB_TEST(a_reading_takes_one_login_and_few_requests),
        JOB_TEST(an_older_release_is_read_through_its_kernel),
        JOB_TEST(what_is_stored_is_shown_until_it_is_old),
        JOB_TEST(a_damaged_record_is_replaced_and_a_later_one_is_left),
        JOB_TEST(a_sample_that_was_overtaken_is_not_taken_for_a_clearing),
        JOB_TEST(faults_in_a_fabric_under_opensm),
        JOB_TEST(faults_in_a_fabric_under_ufm),
        JOB_TEST(a_counter_at_its_maximum_is_never_a_rate_of_zero),
        JOB_TEST(an_extended_counter_does_not_stick),
        JOB_TEST(counters_that_ufm_has_stopped_collecting_are_unknown),
        JOB_TEST(unused_adapters_without_a_link_are_idle_where_that_is_usual),
        JOB_TEST(a_hardened_fabric_is_read_from_its_master_without_a_trap),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);

    json_decref(modules);
    return failures;
}
