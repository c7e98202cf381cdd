/* IPv6 rails from the sheet to the leaves, and leaks that only IPv6 has. */
#include "placement/guest_context.h"
#include "planes/ethernet/roles.h"
#include "unit/planes/findings.h"

#define LEAF (cloud.leaves[0])
#define HEADER "Server,PCI address,NIC IP,Leaf IP,Leaf port\n"
#define FAMILY_6 "vrf/spx10100/router/bgp/address-family/ipv6-unicast"
#define RULES_6 "ip -oneline -6 rule show"

static const char *const releases[] = {FAKE_LEAF_NEW_SCHEMA, FAKE_LEAF_OLD_SCHEMA};

static enum exit_status
import(const char *sheet, const char *options)
{
    last.input = sheet;
    return run("wiring import - --yes %s", options);
}

/* NICs 0 and 1 of gpu01 and gpu02 get IPv6, so each leaf has ports of both families. */
static void
wire_ipv6(void)
{
    assert_int_equal(import(HEADER "gpu01,18:00.0,fd02:0:0:0::1,192.0.2.21,swp1s0\n"
                                   "gpu01,19:00.0,fd02:0:100:0::1,192.0.2.22,swp1s0\n"
                                   "gpu02,18:00.0,fd02:0:0:1::1,192.0.2.21,swp2s0\n"
                                   "gpu02,19:00.0,fd02:0:100:1::1,192.0.2.22,swp2s0\n",
                            ""),
                     STATUS_OK);
}

/* Replaces the first leaf by one whose ports are parked. */
static void
use_release(const char *release)
{
    fake_leaf_free(LEAF);
    LEAF = fake_leaf_new("192.0.2.21", release);
    for (int host = 0; host < CLOUD_HOSTS; host++) {
        for (int nic = 0; nic < CLOUD_NICS; nic += CLOUD_LEAVES) {
            fake_leaf_add_port(LEAF, cloud_port_name(host, nic));
            fake_leaf_set_port(LEAF, cloud_port_name(host, nic), "spxpark", NULL, false);
        }
    }
}

static const char *
first(const char *list, const char *key)
{
    return json_text_at(json_array_get(json_at(last.json, list), 0), key);
}

/* 'reach' runs no planner, so the proof alone has found the path. */
static void
assert_joined(const char *tenant, const char *other, const char *part)
{
    assert_fails("reach %s %s", tenant, other);
    assert_contains(first("paths", "path"), part);
    assert_fails("verify");
    assert_contains(first("proof/leaks", "path"), other);
}

/* ---- Wiring. */

TEST(every_spelling_is_stored_as_one_and_the_leaf_gets_2)
{
    static const char *const spellings[] = {"fd02:1:506:207::1", "FD02:0001:0506:0207:0:0:0:0001",
                                            "fd02:1:506:207::1/64", "fd02:1:506:207::0.0.0.1"};

    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
        struct wire *wire = wire_new(CLOUD_NIC(0), spellings[i], "192.0.2.21", "swp1");

        assert_null(wire->problem);
        assert_null(wire_remark(wire));
        assert_string_equal(wire_value(wire, "SPX_NIC_IP"), "fd02:1:506:207::1");
        assert_string_equal(wire_gateway(wire), "fd02:1:506:207::2/64");
        wire_free(wire);
    }
}

TEST(an_address_that_is_no_nics_is_refused_with_the_reason)
{
    static const char *const cases[][2] = {
        {"fd02:1::2", "is the leaf's end"},
        {"fd02:1::/64", "is not ::1 of a /64"},
        {"fd02:1::1:1", "is not ::1 of a /64"},
        {"fd02:1::1/127", "is not an IPv6 address of a /64"},
        {"fd02:1::1/", "is not an IPv6 address of a /64"},
        {"fd02::1::1", "is not an IPv6 address"},
        {"fe80::1%eth0", "is not an IPv6 address"},
        {"fe80::1", "is link-local"},
        {"ff02::1", "is not a unicast"},
        {"::1", "is not a unicast"},
        {"::ffff:172.16.0.0", "is not a unicast"},
        {"172.16.0.0/64", "is not an IPv4 address of a /31"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct wire *wire = wire_new(CLOUD_NIC(0), cases[i][0], "192.0.2.21", "swp1");

        assert_contains(wire->problem, cases[i][1]);
        assert_null(wire_gateway(wire));
        wire_free(wire);
    }
}

TEST(two_rows_in_one_64_clash_on_one_host_and_across_hosts)
{
    static const char *const sheets[] = {
        HEADER
        "gpu01,18:00.0,fd02:9::1,192.0.2.21,swp1s0\ngpu01,19:00.0,FD02:9:0::01,192.0.2.22,swp1s0\n",
        HEADER
        "gpu01,18:00.0,fd02:9::1,192.0.2.21,swp1s0\ngpu02,18:00.0,fd02:9::1/64,192.0.2.21,swp2s0\n",
        HEADER "gpu03,18:00.0,fd02:0:0:1:0::1,192.0.2.21,swp3s0\n",
    };

    wire_ipv6();
    for (size_t i = 0; i < G_N_ELEMENTS(sheets); i++) {
        assert_int_equal(import(sheets[i], ""), STATUS_FAILED);
        assert_contains(last.complaints->str, "it has the same /64 as");
    }
    assert_runs("wiring export");
    assert_contains(last_csv(), "gpu02,0000:18:00.0,fd02:0:0:1::1,192.0.2.21,swp2s0");

    g_autofree char *exported = g_strdup(last_csv());

    assert_int_equal(import(exported, ""), STATUS_OK);
    assert_string_equal(last_rows("changes", "change"), "");
}

TEST(sheets_give_the_address_by_a_heading_a_side_or_the_leaf)
{
    static const char *const sheets[] = {
        "Server,PCI,NIC IPv6 address,Leaf IP,Leaf port\ngpu01,31:00.0,fd02:7::1,192.0.2.21,swp21\n",
        "A device,A port,A IPv6,Z device,Z port,Z IPv6\ngpu01,31:00.0,fd02:7::1/64,192.0.2.21,swp21,fd02:7::2\n",
        "A device,A port,Z device,Z port,Z IP\ngpu01,31:00.0,192.0.2.21,swp21,FD02:7::2/64\n",
        "A device,A port,Z device,Z port\ngpu01,31:00.0,192.0.2.21,swp21\n",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(sheets) * G_N_ELEMENTS(releases); i++) {
        use_release(releases[i % 2]);
        fake_leaf_set_port(LEAF, "swp21", "default", "fd02:7:0:0::2/64", false);
        assert_int_equal(import(sheets[i / 2], "--dry-run"), STATUS_OK);
        assert_string_equal(last_rows("changes", "after"), "fd02:7::1 192.0.2.21 swp21");
    }
    assert_int_equal(import("Server,PCI,IPv6,IPv4,Leaf IP,Leaf port\n"
                            "gpu01,31:00.0,fd02:7::1,172.30.0.0,192.0.2.21,swp21\n",
                            "--dry-run"),
                     STATUS_OK);
    assert_string_equal(last_rows("changes", "after"), "172.30.0.0 192.0.2.21 swp21");
    assert_int_equal(import("A device,A port,A IP,Z device,Z port,Z IP\n"
                            "gpu01,31:00.0,fd02:7::1,192.0.2.21,swp21,fd02:7::3\n",
                            ""),
                     STATUS_FAILED);
    assert_contains(last.complaints->str, "not ::1 and ::2 of one /64");

    fake_leaf_add_port(LEAF, "swp22");
    fake_leaf_set_port(LEAF, "swp22", "default", "fd02:8::2/64", true);
    fake_leaf_set_neighbor(LEAF, "swp22", "gpu01", "enp49s0");
    run("wiring discover --leaf 192.0.2.21");
    assert_string_equal(json_text_at(last_row("ports", "leaf_port", "swp22"), "nic_ip"),
                        "fd02:8::1");
}

TEST(only_a_guest_with_ipv6_is_told_a_prefix)
{
    wire_ipv6();

    g_autoptr(GPtrArray) hosts = cloud_read_hosts();
    g_autoptr(GHashTable) context = g_hash_table_new(g_str_hash, g_str_equal);
    struct request nics[] = {{.address = CLOUD_NIC(1), .pci_id = 4},
                             {.address = CLOUD_NIC(2), .pci_id = 5}};
    GPtrArray requests = {(void *[]){&nics[0], &nics[1]}, 2};

    /* As left by an IPv6 NIC that the VM had before. */
    g_hash_table_insert(context, "ONEFABRIC_PREFIX_5", "64");

    g_autoptr(GHashTable) changes = guest_context_changes(
        cloud.settings, hosts, hosts->pdata[1],
        &(struct vm_needs){.requests = &requests, .vm = &(struct vm){.context = context}});

    assert_string_equal(g_hash_table_lookup(changes, "SPX_NIC_IP_4"), "fd02:0:100:1::1");
    assert_string_equal(g_hash_table_lookup(changes, "ONEFABRIC_GATEWAY_4"), "fd02:0:100:1::2");
    assert_string_equal(g_hash_table_lookup(changes, "ONEFABRIC_PREFIX_4"), "64");
    assert_string_equal(g_hash_table_lookup(changes, "SPX_NIC_IP_5"), "172.20.0.2");
    assert_string_equal(g_hash_table_lookup(changes, "ONEFABRIC_PREFIX_5"), "");
}

/* ---- The leaves. */

TEST(a_leaf_gets_ipv6_only_for_a_port_that_needs_it)
{
    wire_ipv6();
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(releases); i++) {
        cloud_configure(i / 2 ? "leaf_api = cli\n" : "");
        use_release(releases[i % 2]);

        struct fake_vm *old = cloud_run(cloud.alice, 2, "nic0");
        g_autoptr(json_t) applied = fake_leaf_applied(LEAF);
        g_autofree char *text = json_to_line(applied);

        assert_null(strstr(text, "ipv6"));

        struct fake_vm *new = cloud_run(cloud.alice, 1, "nic0");

        assert_fabric("gpu02: nic0=alice; gpu03: nic0=alice");
        assert_string_equal(fake_leaf_port(LEAF, "swp2s0").address, "fd02:0:0:1::2/64");
        assert_runs("verify");
        cloud_halt(new, "DONE");
        assert_fabric("gpu03: nic0=alice");
        cloud_halt(old, "DONE");
        assert_false(fake_leaf_has(LEAF, "vrf/spx10100"));
    }
}

TEST(one_apply_makes_a_vrf_for_ports_of_both_families)
{
    wire_ipv6();
    for (size_t i = 0; i < G_N_ELEMENTS(releases); i++) {
        use_release(releases[i]);

        int applies = cloud_applies();
        struct fake_vm *vm = cloud_run(cloud.alice, 0, "nic0 nic2");

        assert_fabric("gpu01: nic0=alice nic2=alice");
        assert_int_equal(cloud_applies(), applies + 1);
        cloud_halt(vm, "DONE");
    }
}

TEST(what_keeps_ipv6_from_working_is_found_and_mended)
{
    static const char *const patches[][3] = {
        {"{'interface':{'swp1s0':{'ipv6':{'state':'disabled'}}}}",
         "{'interface':{'swp1s0':{'ip':{'ipv6':{'enable':'off'}}}}}", "IPv6 is turned off"},
        {"{'interface':{'swp1s0':{'ipv6':{'forward':'disabled'}}}}",
         "{'interface':{'swp1s0':{'ip':{'ipv6':{'forward':'off'}}}}}", "IPv6 is turned off"},
        {"{'vrf':{'spx10100':{'router':{'bgp':{'address-family':{'ipv6-unicast':null}}}}}}", NULL,
         "lacks part"},
    };

    wire_ipv6();
    for (size_t release = 0; release < G_N_ELEMENTS(releases); release++) {
        use_release(releases[release]);

        struct fake_vm *vm = cloud_run(cloud.alice, 0, "nic0");

        for (size_t i = 0; i < G_N_ELEMENTS(patches); i++) {
            fake_leaf_edit(LEAF, "%s", patches[i][patches[i][release] ? release : 0]);
            assert_fails("verify");
            assert_contains(detail_of(cloud_port_key(0, 0)), patches[i][2]);
            assert_runs("sync --yes");
            assert_fabric("gpu01: nic0=alice");
            assert_runs("verify");
        }

        /* The operator's spelling is the same address. */
        fake_leaf_set_port(LEAF, "swp1s0", "spx10100", "FD02:0:0:0:0::2/64", true);
        assert_runs("verify");
        cloud_halt(vm, "DONE");
        assert_fabric("");
    }
}

TEST(an_adopted_vrf_must_carry_ipv6_itself)
{
    wire_ipv6();
    fake_leaf_edit(LEAF, "{'vrf':{'red':{'evpn':{'state':'enabled', 'vni':{'10100':{}}}}}}");
    assert_runs("adopt --vrf red --user alice --yes");
    assert_contains(refusal(cloud.alice, "nic0"), "the adopted VRF red carries no IPv6");
    fake_leaf_edit(
        LEAF, "{'vrf':{'red':{'router':{'bgp':{'state':'enabled', 'address-family':{'ipv6-unicast':"
              "{'state':'enabled', 'redistribute':{'connected':{'state':'enabled'}},"
              " 'route-export':{'to-evpn':{'state':'enabled'}}}}}}}}}");
    cloud_run(cloud.alice, 0, "nic0");
    assert_fabric("gpu01: nic0=alice");
}

TEST(a_bare_metal_server_has_an_ipv6_rail_too)
{
    fake_leaf_add_port(LEAF, "swp9");
    import_servers(HEADER "metal01,18:00.0,fd02:9::1,192.0.2.21,swp9\n");
    assert_runs("tenant assign alice --host metal01");
    assert_string_equal(fake_leaf_port(LEAF, "swp9").address, "fd02:9::2/64");
    assert_int_equal(fake_leaf_port(LEAF, "swp9").vni, CLOUD_ALICE_VNI);
    assert_runs("verify");
}

/* ---- The proof. */

static void
run_both(void)
{
    cloud_run(cloud.alice, 0, "nic0 nic1");
    cloud_run(cloud.bob, 1, "nic0 nic1");
    assert_runs("verify");
}

/* The routes are spelled as iproute2 6.1 prints them. */
static void
plant_leaks(void)
{
    static const char *const cases[][3] = {
        {"fd02:0:0:1::/64 dev swp2s0 table spx10100 proto bgp metric 20 pref medium\n", "",
         "route to fd02:0:0:1::/64 - 192.0.2.21 swp2s0"},
        {"default dev spx10200 table spx10100 metric 1024 expires 499sec pref medium\n", "",
         "route to ::/0 - VRF spx10200"},
        {"fd09::/64 table spx10100 metric 1024 pref medium\\\tnexthop via fe80::1 dev swp1s0 weight 1 "
         "\\\tnexthop via fe80::2 dev swp2s0 weight 1 \n",
         "", "192.0.2.21 swp2s0"},
        {"fd09::/64 from fd08::/64 dev swp2s0 table spx10100 metric 1024 pref medium\n", "",
         "route to fd09::/64"},
        {"fe80::/9 dev swp2s0 table spx10100 metric 1024 pref medium\n", "", "route to fe80::/9"},
        {"fd09::/64  encap ip6 id 10200 src :: dst fd00::1 hoplimit 0 tc 0 dev vxlan99 table spx10100 metric 1024 pref medium\n",
         "", "VNI 10200"},
        {"", "300:\tfrom all to fd02::/16 iif swp1s0 lookup spx10200\n",
         "a policy rule - VRF spx10200"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        fake_leaf_add_output(LEAF, FAKE_LEAF_ROUTES_6, cases[i][0]);
        fake_leaf_add_output(LEAF, RULES_6, cases[i][1]);
        assert_joined("alice", "bob", cases[i][2]);
    }
    fake_leaf_add_output(LEAF, RULES_6, "");
    fake_leaf_edit(LEAF, "{'vrf':{'spx10100':{'router':{'bgp':{'route-import':{'from-evpn':"
                         "{'route-target':{'ANY:10200':{}}}}}}}}}");
    assert_joined("alice", "bob", "route target");
    fake_leaf_edit(LEAF,
                   "{'vrf':{'spx10100':{'router':{'bgp':{'route-import':null, 'address-family':"
                   "{'ipv6-unicast':{'route-import':{'from-vrf':{'list':{'spx10200':{}}}}}}}}}}}");
    assert_joined("alice", "bob", "imported routes");
}

TEST(a_leak_in_ipv6_is_found_on_ipv6_rails)
{
    wire_ipv6();
    run_both();
    plant_leaks();
}

TEST(a_leak_in_ipv6_is_found_on_ipv4_rails)
{
    use_release(FAKE_LEAF_OLD_SCHEMA);
    run_both();
    plant_leaks();
}

TEST(an_ipv6_import_is_refused_as_one_in_ipv4_is)
{
    cloud_run(cloud.alice, 1, "nic0");
    fake_leaf_edit(LEAF,
                   "{'vrf':{'spx10100':{'router':{'bgp':{'address-family':"
                   "{'ipv6-unicast':{'route-import':{'from-vrf':{'list':{'default':{}}}}}}}}}}}");
    assert_contains(refusal(cloud.alice, "nic0"), "imports other routes");
}

TEST(a_stray_address_on_a_tenants_port_is_removed)
{
    run_both();
    fake_leaf_edit(LEAF, "{'interface':{'swp1s0':{'ipv6':{'address':{'fd09::2/64':{}}}}}}");
    assert_fails("verify");
    assert_runs("sync --yes");
    assert_false(fake_leaf_has(LEAF, "interface/swp1s0/ipv6/address"));
}

TEST(ipv6_costs_no_login_and_what_is_not_read_is_not_proved)
{
    static const char *const commands[] = {FAKE_LEAF_ROUTES_6, RULES_6};

    run_both();

    int logins = fake_leaf_counts(LEAF).logins;

    assert_runs("verify");
    assert_int_equal(fake_leaf_counts(LEAF).logins, logins + 1);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        fake_leaf_set_faults(LEAF, (struct fake_leaf_faults){.lacks_command = commands[i]});
        assert_unknown("verify");
    }
    fake_leaf_set_faults(LEAF, (struct fake_leaf_faults){0});
    fake_leaf_add_output(
        LEAF, FAKE_LEAF_ROUTES_6,
        "fd09::1  encap seg6local action End.DT4 vrftable spx10200 dev swp1s0 table spx10100 metric 1024 pref medium\n");
    assert_unknown("verify");
    assert_contains(last_rows("proof/unseen", "detail"), "unwraps packets");
}

/* metal01 is erin's and metal02 frank's, in the VLANs 100 and 101. */
static void
add_servers(void)
{
    cloud_configure("vlan_pool = 100-199\nvnet_phydev = uplink\nisolating_acls = apart, apart6\n");
    fake_leaf_add_port(LEAF, "swp8");
    fake_leaf_add_port(LEAF, "swp9");
    import_servers(
        "Server,PCI address,Leaf IP,Leaf port,Role\n"
        "metal01,01:00.0,192.0.2.21,swp8,access\nmetal02,01:00.0,192.0.2.21,swp9,access\n");
    add_user("erin");
    add_user("frank");
    assert_runs("tenant create erin --user erin --planes ns");
    assert_runs("tenant create frank --user frank --planes ns");
    assert_runs("tenant assign erin --host metal01");
    assert_runs("tenant assign frank --host metal02");
}

static void
set_acl(const char *name, const char *direction)
{
    for (int vlan = 100; vlan <= 101; vlan++) {
        fake_leaf_edit(LEAF, "{'interface':{'vlan%d':{'acl':{'%s':{'%s':{}}}}}}", vlan, name,
                       direction);
    }
}

TEST(an_acl_for_ipv4_does_not_stop_ipv6)
{
    static const char *const directions[] = {"inbound", "outbound"};

    add_servers();
    for (size_t i = 0; i < G_N_ELEMENTS(directions); i++) {
        fake_leaf_edit(LEAF, "{'interface':{'vlan100':null, 'vlan101':null}}");
        fake_leaf_edit(LEAF, "{'acl':{'apart':{'type':'ipv4'}, 'apart6':{'type':'ipv6'}},"
                             " 'vrf':{'out':{'table':'auto'}}, 'interface':{"
                             "'vlan100':{'vrf':'out', 'ipv4':{'address':{'10.1.0.1/24':{}}}},"
                             "'vlan101':{'vrf':'out', 'ipv4':{'address':{'10.2.0.1/24':{}}}}}}");
        set_acl("apart", directions[i]);
        assert_runs("verify");
        fake_leaf_edit(LEAF, "{'interface':{'vlan101':{'ipv6':{'address':{'fd09::1/64':{}}}}}}");
        assert_joined("erin", "frank", "VLAN 100 - VRF out - VLAN 101");
        set_acl("apart6", directions[i]);
        assert_runs("verify");
    }
}

TEST(a_gateway_with_only_a_link_local_address_routes_ipv6)
{
    add_servers();
    fake_leaf_edit(LEAF, "{'vrf':{'out':{'table':'auto'}}, 'interface':{'vlan100':{'type':'svi'},"
                         "'vlan101':{'vrf':'out', 'ipv6':{'address':{'fd09::1/64':{}}}}}}");
    assert_runs("verify");
    fake_leaf_add_output(LEAF, FAKE_LEAF_ROUTES_6,
                         "fd09::/64 dev out proto bgp metric 20 pref medium\n");
    assert_joined("erin", "frank", "VLAN 100 - VRF default - route to fd09::/64");
    fake_leaf_edit(LEAF, "{'interface':{'vlan100':{'ipv6':{'state':'disabled'}}}}");
    assert_runs("verify");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_is_stored_as_one_and_the_leaf_gets_2),
        cmocka_unit_test(an_address_that_is_no_nics_is_refused_with_the_reason),
        TRANSACTION_TEST(two_rows_in_one_64_clash_on_one_host_and_across_hosts),
        TRANSACTION_TEST(sheets_give_the_address_by_a_heading_a_side_or_the_leaf),
        TRANSACTION_TEST(only_a_guest_with_ipv6_is_told_a_prefix),
        TRANSACTION_TEST(a_leaf_gets_ipv6_only_for_a_port_that_needs_it),
        TRANSACTION_TEST(one_apply_makes_a_vrf_for_ports_of_both_families),
        TRANSACTION_TEST(what_keeps_ipv6_from_working_is_found_and_mended),
        TRANSACTION_TEST(an_adopted_vrf_must_carry_ipv6_itself),
        TRANSACTION_TEST(a_bare_metal_server_has_an_ipv6_rail_too),
        TRANSACTION_TEST(a_leak_in_ipv6_is_found_on_ipv6_rails),
        TRANSACTION_TEST(a_leak_in_ipv6_is_found_on_ipv4_rails),
        TRANSACTION_TEST(an_ipv6_import_is_refused_as_one_in_ipv4_is),
        TRANSACTION_TEST(a_stray_address_on_a_tenants_port_is_removed),
        TRANSACTION_TEST(ipv6_costs_no_login_and_what_is_not_read_is_not_proved),
        TRANSACTION_TEST(an_acl_for_ipv4_does_not_stop_ipv6),
        TRANSACTION_TEST(a_gateway_with_only_a_link_local_address_routes_ipv6),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
