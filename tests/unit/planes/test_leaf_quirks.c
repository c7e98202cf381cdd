/* Whole transactions on leaves that are as awkward as real ones: late, old, full or held down. */
#include "planes/ethernet/live.h"
#include "planes/ethernet/live_read.h"
#include "unit/planes/findings.h"

#define LEAF (cloud.leaves[0])
#define ADDRESS "192.0.2.21"
#define FAULTS(...) fake_leaf_set_faults(LEAF, (struct fake_leaf_faults){__VA_ARGS__})
#define PORT cloud_port_key(0, 0)
#define CLEAR_FLAPS "nv action clear interface swp1s0 link flap-protection violation"
#define LINKS "ip -json -details link show"

static const char *const apis[] = {"leaf_api = rest\n", "leaf_api = cli\n"};
static const char *const releases[] = {FAKE_LEAF_NEW_SCHEMA, FAKE_LEAF_OLD_SCHEMA};

/* Replaces the leaf by one whose ports are parked. */
static void
use_release(const char *release)
{
    fake_leaf_free(LEAF);
    LEAF = fake_leaf_new(ADDRESS, release);
    for (int host = 0; host < CLOUD_HOSTS; host++) {
        for (int nic = 0; nic < CLOUD_NICS; nic += CLOUD_LEAVES) {
            fake_leaf_add_port(LEAF, cloud_port_name(host, nic));
            fake_leaf_set_port(LEAF, cloud_port_name(host, nic), "spxpark", NULL, false);
        }
    }
}

static struct leaf_session *
log_in(void)
{
    return leaf_session_open(cloud.settings, ADDRESS, NULL, deadline_in(60), NULL);
}

static int
seconds_since(gint64 start)
{
    return (int)((clock_monotonic() - start) / G_USEC_PER_SEC);
}

TEST(a_boot_waits_for_an_nvued_that_is_late)
{
    static const int delays[] = {3, 75};

    for (size_t i = 0; i < G_N_ELEMENTS(apis) * G_N_ELEMENTS(delays); i++) {
        gint64 start = clock_monotonic();

        cloud_configure(apis[i % 2]);
        FAULTS(.nvued_late_seconds = delays[i / 2]);

        struct fake_vm *vm = cloud_run(cloud.alice, 0, "nic0");

        assert_fabric("gpu01: nic0=alice");
        assert_in_range(seconds_since(start), delays[i / 2], delays[i / 2] + 5);
        FAULTS(.nvued_late_seconds = delays[i / 2]);
        cloud_halt(vm, "DONE");
        assert_fabric("");
    }
}

TEST(commands_wait_for_it_too_and_nothing_waits_for_ever)
{
    FAULTS(.nvued_late_seconds = 20);
    assert_runs("verify --host 0");
    add_user("erin");
    FAULTS(.nvued_late_seconds = 75);
    assert_runs("tenant create erin --user erin --planes ew");

    gint64 start = clock_monotonic();

    FAULTS(.nvued_stopped = true);
    assert_contains(refusal(cloud.alice, "nic0"), "nvued does not answer");
    assert_in_range(seconds_since(start), cloud.settings->leaf_timeout,
                    cloud.settings->sync_timeout);
    assert_false(fake_leaf_is_locked(LEAF));
}

static void
restart_nvued_after_the_apply(struct fake_leaf *leaf, const char *call G_GNUC_UNUSED,
                              void *data G_GNUC_UNUSED)
{
    if (fake_leaf_counts(leaf).applies) {
        FAULTS(.nvued_late_seconds = 30);
        fake_leaf_before_call(leaf, NULL, NULL);
    }
}

TEST(an_nvued_that_restarts_under_an_apply_costs_no_boot)
{
    fake_leaf_before_call(LEAF, restart_nvued_after_the_apply, NULL);
    cloud_run(cloud.alice, 0, "nic0");
    assert_fabric("gpu01: nic0=alice");
    assert_int_equal(cloud_applies(), 1);
}

TEST(a_leaf_is_asked_for_the_release_that_its_configuration_does_not_show)
{
    static const char *const shapes[] = {"5.9.2", "5.11.0", "5.14.0", "5.18.3"};

    for (size_t i = 0; i < G_N_ELEMENTS(apis) * G_N_ELEMENTS(shapes); i++) {
        cloud_configure(apis[i % 2]);
        use_release(shapes[i / 2]);
        fake_leaf_edit(LEAF, "{'interface':{'eth0':null}}");
        FAULTS(.no_header = true);

        struct fake_vm *vm = cloud_run(cloud.alice, 0, "nic0");

        assert_fabric("gpu01: nic0=alice");
        cloud_halt(vm, "DONE");
    }
    FAULTS(.no_header = true, .no_release = true);
    assert_contains(refusal(cloud.alice, "nic0"), "does not tell its release");

    /* Its shape is that of 5.9. */
    use_release("5.6.0");
    FAULTS(.no_header = true);
    assert_contains(refusal(cloud.alice, "nic0"), "it runs Cumulus Linux 5.6.0; upgrade");
}

TEST(the_kernel_tells_the_vrf_that_an_older_release_does_not_show)
{
    use_release(FAKE_LEAF_OLD_SCHEMA);

    struct fake_vm *vm = cloud_run(cloud.alice, 0, "nic0");

    assert_runs("verify --host 0");
    FAULTS(.lacks_command = LINKS);
    assert_unknown("verify --host 0");
    assert_string_equal(verdict_of(PORT), "unknown");
    assert_contains(detail_of(PORT), LINKS);

    FAULTS(.lacks_command = NULL);
    fake_leaf_edit_kernel(LEAF, "{'interface':{'swp1s0':{'ip':{'vrf':null}}}}");
    assert_fails("verify --host 0");
    assert_string_equal(verdict_of(PORT), "leak");
    assert_contains(detail_of(PORT), "the port is in VRF default");

    /* What cannot be confirmed is still taken away. */
    FAULTS(.lacks_command = LINKS);
    cloud_halt(vm, "DONE");
    assert_fabric("");
}

TEST(a_parked_port_that_is_not_shut_is_found_without_a_link)
{
    for (size_t i = 0; i < G_N_ELEMENTS(releases); i++) {
        use_release(releases[i]);
        fake_leaf_set_cable(LEAF, "swp1s0", false);
        fake_leaf_edit_kernel(LEAF,
                              "{'interface':{'swp1s0':{'link':{'state':{'down':null, 'up':{}}}}}}");
        assert_fails("verify --host 0");
        assert_contains(detail_of(PORT), "does not run its applied");
    }
}

static void
type_on_leaf(const char *command)
{
    g_autoptr(leaf_session_t) session = log_in();
    g_autoptr(stream_t) nv = ssh_start(session->nvue.connection, command, deadline_in(10), NULL);

    assert_true(stream_finish(nv, NULL, deadline_in(10), NULL));
    assert_int_equal(nv->status, 0);
}

TEST(flap_protection_is_named_with_the_action_that_clears_it)
{
    for (size_t i = 0; i < G_N_ELEMENTS(releases); i++) {
        use_release(releases[i]);
        fake_leaf_hold_down(LEAF, "swp1s0", "linkflap");
        assert_runs("verify --host 0");
        assert_contains(detail_of(PORT), CLEAR_FLAPS);

        struct fake_vm *vm = cloud_run(cloud.alice, 0, "nic0");

        run("verify --host 0");
        assert_string_equal(verdict_of(PORT), "down");
        assert_string_equal(detail_of(PORT),
                            "flap protection holds the port down; run '" CLEAR_FLAPS
                            "' on the leaf");
        type_on_leaf(CLEAR_FLAPS);
        assert_runs("verify --host 0");
        assert_string_equal(verdict_of(PORT), "ok");

        fake_leaf_set_cable(LEAF, "swp1s0", false);
        run("verify --host 0");
        assert_contains(detail_of(PORT), "check the cable");
        fake_leaf_hold_down(LEAF, "swp1s0", "mlag");
        run("verify --host 0");
        assert_contains(detail_of(PORT), "holds the port down for 'mlag'");
        cloud_halt(vm, "DONE");
    }
}

static void
add_server(void)
{
    fake_leaf_add_port(LEAF, "swp8");
    import_servers("Server,PCI address,Leaf IP,Leaf port,Role\n"
                   "metal01,0000:01:00.0," ADDRESS ",swp8,access\n");
    add_user("erin");
}

TEST(no_tenant_gets_a_vlan_that_a_leaf_reserves)
{
    add_server();
    cloud_configure("vlan_pool = 3725-4064\nvnet_phydev = uplink\n");
    assert_fails("tenant create erin --user erin --planes ns");

    /* This one is an L3VNI's. */
    fake_leaf_edit(LEAF, "{'vrf':{'storage':{'evpn':{'vlan':4065}}}}");
    cloud_configure("vlan_pool = 3725-4094\nvnet_phydev = uplink\n");
    assert_runs("tenant create erin --user erin --planes ns");
    assert_runs("tenant assign erin --host metal01");
    assert_int_equal(fake_leaf_port(LEAF, "swp8").untagged, 4066);
}

TEST(a_vlan_that_a_leaf_has_reserved_since_is_refused_with_the_reason)
{
    static const char *const reserving[] = {
        "{'system':{'global':{'reserved':{'vlan':{'internal':{'range':'90-110'}}}}}}",
        "{'mlag':{'state':'enabled'}, 'system':{'global':{'reserved':{'vlan':{'l3-vni-vlan':{'begin':100, 'end':164}}}}}}",
    };

    add_server();
    cloud_configure("vlan_pool = 100-199\nvnet_phydev = uplink\n");
    assert_runs("tenant create erin --user erin --planes ns");
    for (size_t i = 0; i < G_N_ELEMENTS(reserving); i++) {
        fake_leaf_edit(LEAF, "{'system':null}");
        fake_leaf_edit(LEAF, "%s", reserving[i]);
        assert_fails("tenant assign erin --host metal01");
        assert_contains(last.complaints->str, "the leaf reserves VLAN 100 of tenant erin");
        assert_false(fake_leaf_port(LEAF, "swp8").up);
    }

    /* Without MLAG the second range is not in use. */
    fake_leaf_edit(LEAF, "{'mlag':null}");
    assert_runs("tenant assign erin --host metal01");
    assert_int_equal(fake_leaf_port(LEAF, "swp8").untagged, 100);

    fake_leaf_edit_kernel(LEAF, "{'interface':{'swp8':{'bridge':null}}}");
    assert_fails("verify --host metal01");
    assert_contains(detail_of(ADDRESS " swp8"), "the port is in VRF default");
}

TEST(the_source_address_may_be_automatic_if_the_loopback_has_one)
{
    static const char *const sources[] = {"null", "{'address':'auto'}"};

    for (size_t i = 0; i < G_N_ELEMENTS(releases) * G_N_ELEMENTS(sources); i++) {
        const char *family = i / 2 ? "ip" : "ipv4";

        use_release(releases[i / 2]);
        fake_leaf_edit(
            LEAF,
            "{'nve':{'vxlan':{'source':%s}}, 'interface':{'lo':{'%s':{'address':{'127.0.0.1/8':{}}}}}}",
            sources[i % 2], family);
        assert_contains(refusal(cloud.alice, "nic0"), "lacks 'nve vxlan source address'");
        fake_leaf_edit(LEAF, "{'interface':{'lo':{'%s':{'address':{'10.255.0.1/32':{}}}}}}",
                       family);

        struct fake_vm *vm = cloud_run(cloud.alice, 0, "nic0");

        assert_fabric("gpu01: nic0=alice");
        cloud_halt(vm, "DONE");
    }
}

/* Beside 'mgmt' and the VRF for parking. */
static void
add_operators_vrfs(int count)
{
    g_autoptr(GString) vrfs = g_string_new("'own0':{'table':'auto'}");

    for (int i = 1; i < count; i++) {
        g_string_append_printf(vrfs, ", 'own%d':{'table':'auto'}", i);
    }
    fake_leaf_edit(LEAF, "{'vrf':{%s}}", vrfs->str);
}

TEST(a_leaf_that_is_full_of_vrfs_refuses_only_the_tenant_that_needs_another)
{
    add_operators_vrfs(252);

    struct fake_vm *first = cloud_run(cloud.alice, 1, "nic0");
    struct fake_vm *second = cloud_run(cloud.alice, 2, "nic0");
    int applies = cloud_applies();

    assert_contains(refusal(cloud.bob, "nic0"),
                    "no room for VRF spx10200, since it holds 255 at most");
    assert_int_equal(cloud_applies(), applies);
    cloud_halt(first, "DONE");
    cloud_halt(second, "DONE");
    cloud_run(cloud.bob, 0, "nic0");
    assert_fabric("gpu01: nic0=bob");
}

TEST(the_last_free_vrf_goes_to_one_of_two_tenants_and_ports_can_still_be_parked)
{
    cloud_run(cloud.alice, 0, "nic0");
    cloud_run(cloud.bob, 1, "nic0");
    fake_leaf_reboot(LEAF, true);
    add_operators_vrfs(252);
    assert_fails("sync --yes");
    assert_string_equal(cloud_port(0, 0), "alice");
    assert_string_equal(cloud_port(2, 0), "parked");
    assert_contains(detail_of(cloud_port_key(1, 0)), "no room for VRF spx10200");
}

TEST(an_apply_that_a_power_cut_has_lost_is_found_and_made_again)
{
    struct fake_vm *vm = cloud_run(cloud.alice, 0, "nic0");

    fake_clock_advance(60);
    cloud_halt(vm, "DONE");
    cloud_run(cloud.bob, 0, "nic0");
    fake_leaf_cut_power(LEAF);
    assert_string_equal(cloud_port(0, 0), "alice");
    assert_fails("verify --host 0");
    assert_string_equal(verdict_of(PORT), "leak");
    assert_runs("sync --yes");
    fake_clock_advance(60);
    fake_leaf_cut_power(LEAF);
    assert_fabric("gpu01: nic0=bob");
}

/* Returns the number of calls that it took. */
static int
read_ports(const GPtrArray *names, json_t **ports)
{
    g_autoptr(leaf_session_t) session = log_in();
    int calls = fake_leaf_counts(LEAF).calls;

    json_decref(*ports);
    *ports = live_read_ports(session, names, deadline_in(10), NULL);
    return fake_leaf_counts(LEAF).calls - calls;
}

TEST(many_ports_take_one_request_and_at_most_one_look_at_the_kernel)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(json_t) ports = NULL;

    for (int i = 0; i < 8; i++) {
        g_ptr_array_add(names, g_strdup_printf("swp4%d", i));
        fake_leaf_add_port(LEAF, names->pdata[i]);
        fake_leaf_set_port(LEAF, names->pdata[i], "spxpark", NULL, false);
    }
    for (size_t api = 0; api < G_N_ELEMENTS(apis); api++) {
        cloud_configure(apis[api]);
        assert_int_equal(read_ports(names, &ports), 1);
        assert_string_equal(live_master(json_at(ports, "swp47")), "spxpark");
    }

    cloud_configure(apis[0]);
    FAULTS(.error_at = 1);
    assert_int_equal(read_ports(names, &ports), 1 + 8);
    assert_int_equal(json_object_size(ports), 8);

    fake_leaf_edit(
        LEAF,
        "{'bridge':{'domain':{'br_default':{'vlan':{'77':{}}}}}, 'interface':{'swp41':{'vrf':null},"
        "'swp40':{'vrf':null, 'bridge':{'domain':{'br_default':{'access':77}}}}}}");
    assert_int_equal(read_ports(names, &ports), 2);
    assert_true(tree_lists(json_at(ports, "swp40/bridge/domain/br_default/vlan"), "77"));
    assert_string_equal(live_master(json_at(ports, "swp41")), "default");
    g_ptr_array_add(names, g_strdup("swp99"));
    assert_int_equal(read_ports(names, &ports), 3);
    assert_null(json_at(ports, "swp99"));

    FAULTS(.nvued_stopped = true);
    read_ports(names, &ports);
    assert_null(ports);
}

TEST(any_operational_path_is_read_and_only_a_missing_one_is_not_found)
{
    fake_leaf_set_state(LEAF, "platform/transceiver", json_pack("{s:{}}", "swp1"));
    for (size_t i = 0; i < G_N_ELEMENTS(apis); i++) {
        cloud_configure(apis[i]);
        FAULTS(.nvued_late_seconds = 3);

        g_autoptr(leaf_session_t) session = log_in();
        g_autoptr(GError) error = NULL;
        g_autoptr(json_t) cages = leaf_session_read_state(session, "platform/transceiver", "detail",
                                                          deadline_in(10), &error);

        assert_non_null(json_at(cages, "swp1"));
        assert_null(leaf_session_read_state(session, "a b/c;d", NULL, deadline_in(10), &error));
        assert_true(error_is(error, ERROR_NOT_FOUND));
        g_clear_error(&error);
        FAULTS(.nvued_stopped = true);
        assert_null(leaf_session_read_state(session, "system", NULL, deadline_in(10), &error));
        assert_true(error_is(error, ERROR_UNKNOWN));
    }
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        TRANSACTION_TEST(a_boot_waits_for_an_nvued_that_is_late),
        TRANSACTION_TEST(commands_wait_for_it_too_and_nothing_waits_for_ever),
        TRANSACTION_TEST(an_nvued_that_restarts_under_an_apply_costs_no_boot),
        TRANSACTION_TEST(a_leaf_is_asked_for_the_release_that_its_configuration_does_not_show),
        TRANSACTION_TEST(the_kernel_tells_the_vrf_that_an_older_release_does_not_show),
        TRANSACTION_TEST(a_parked_port_that_is_not_shut_is_found_without_a_link),
        TRANSACTION_TEST(flap_protection_is_named_with_the_action_that_clears_it),
        TRANSACTION_TEST(no_tenant_gets_a_vlan_that_a_leaf_reserves),
        TRANSACTION_TEST(a_vlan_that_a_leaf_has_reserved_since_is_refused_with_the_reason),
        TRANSACTION_TEST(the_source_address_may_be_automatic_if_the_loopback_has_one),
        TRANSACTION_TEST(a_leaf_that_is_full_of_vrfs_refuses_only_the_tenant_that_needs_another),
        TRANSACTION_TEST(
            the_last_free_vrf_goes_to_one_of_two_tenants_and_ports_can_still_be_parked),
        TRANSACTION_TEST(an_apply_that_a_power_cut_has_lost_is_found_and_made_again),
        TRANSACTION_TEST(many_ports_take_one_request_and_at_most_one_look_at_the_kernel),
        TRANSACTION_TEST(any_operational_path_is_read_and_only_a_missing_one_is_not_found),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
