/* Who can reach whom.  'reach' runs no planner, so what it finds the proof has found alone. */
#include "unit/planes/findings.h"

#define LEAF (cloud.leaves[0])
#define OTHER_LEAF (cloud.leaves[1])
#define STRANGER ((guid_t)0xa088c20300990000)

static enum exit_status
reach(const char *from, const char *to)
{
    return run("reach '%s' '%s'", from, to);
}

static const char *
first(const char *list, const char *key)
{
    return json_text_at(json_array_get(json_at(last.json, list), 0), key);
}

static void
assert_apart(void)
{
    check_status(reach("alice", "bob"), STATUS_OK, __FILE__, __LINE__);
    assert_true(json_is_false(json_at(last.json, "reaches")));
    assert_runs("verify");
}

/* The proof alone finds a path with that part, and verify shows one between the two. */
static void
assert_joined(const char *tenant, const char *other, const char *part)
{
    check_status(reach(tenant, other), STATUS_FAILED, __FILE__, __LINE__);
    assert_contains(first("paths", "path"), part);
    assert_fails("verify");
    assert_contains(first("proof/leaks", "path"), tenant);
    assert_contains(first("proof/leaks", "path"), other);
}

static void
assert_doubted(const char *part)
{
    assert_unknown("verify");
    assert_int_equal(json_array_size(json_at(last.json, "proof/leaks")), 0);
    assert_contains(first("proof/doubts", "doubt"), part);
    assert_string_equal(json_text_at(last.json, "tenants/alice"), "not proved");
}

/* VM 0 is alice's, on swp1s0 of both leaves.  VM 1 is bob's, on swp2s0. */
static void
run_both(void)
{
    cloud_run(cloud.alice, 0, "nic0 nic1");
    cloud_run(cloud.bob, 1, "nic0 nic1");
}

static void
add_route(const char *format, const char *address)
{
    g_autoptr(GString) text = g_string_new(format);

    g_string_replace(text, "ADDRESS", address, 0);
    fake_leaf_add_output(LEAF, FAKE_LEAF_ROUTES, text->str);
}

static const char *
bobs_link(void)
{
    g_autofree char *address = g_strdup(fake_leaf_port(LEAF, "swp2s0").address);

    *strchr(address, '/') = '\0';
    return g_intern_string(address);
}

/* metal01 is erin's and metal02 frank's, in the VLANs 100 and 101. */
static void
add_servers(const char *role)
{
    g_autofree char *sheet = g_strdup_printf("Server,PCI address,Leaf IP,Leaf port,Role\n"
                                             "metal01,0000:01:00.0,192.0.2.21,swp8,%s\n"
                                             "metal02,0000:01:00.0,192.0.2.21,swp9,%s\n",
                                             role, role);

    cloud_configure("vlan_pool = 100-199\nvnet_phydev = uplink\n");
    fake_leaf_add_port(LEAF, "swp8");
    fake_leaf_add_port(LEAF, "swp9");
    import_servers(sheet);
    add_user("erin");
    add_user("frank");
    assert_runs("tenant create erin --user erin --planes ns");
    assert_runs("tenant create frank --user frank --planes ns");
    assert_runs("tenant assign erin --host metal01");
    assert_runs("tenant assign frank --host metal02");
}

/* ---- A clean cloud. */

TEST(a_clean_cloud_is_isolated_and_verify_says_what_it_covered)
{
    cloud_add_fabric(FAKE_OPENSM);
    fake_fabric_add_port(cloud.fabric, STRANGER);
    cloud_run(cloud.alice, 0, "gpu1-4 nic0 hca0 alice-net");
    cloud_run(cloud.bob, 0, "gpu5-8 nic2 hca1 bob-net");
    cloud_run(cloud.alice, 1, "nic1 hca0");
    assert_apart();
    assert_string_equal(json_text_at(last.json, "tenants/bob"), "isolated");
    assert_string_equal(last_rows("proof/covered", "plane"), "-; nvswitch; ethernet; infiniband");
    assert_contains(last_rows("proof/covered", "detail"), "the GPUs of 3 board(s)");
    assert_contains(last_rows("proof/covered", "detail"), "by their own tables of PKeys, and 0 by");
    assert_contains(last_rows("proof/unseen", "detail"), "such as bridge north of gpu01");

    reach("alice", "vm:1");
    assert_string_equal(last_rows("reasons", "detail"),
                        "alice is in VRF spx10100, PKey 0x0101, PKey 0x7fff, NVLink, vNet 0; "
                        "VM 1 is in VRF spx10200, PKey 0x0102, PKey 0x7fff, NVLink, vNet 1");
    assert_string_equal(first("unjudged", "path"),
                        "alice (VM 0, NIC 0) - bridge north of gpu01 - bob (VM 1, NIC 0)");

    /* One tenant's own path is no fault. */
    assert_int_equal(reach("192.0.2.21 swp1s0", "gpu02:19:00.0"), STATUS_OK);
    assert_string_equal(
        first("paths", "path"),
        "alice (VM 0, gpu01 rail 0) - 192.0.2.21 swp1s0 - VRF spx10100 - VNI 10100 - "
        "VRF spx10100 - 192.0.2.22 swp2s0 - alice (VM 2, gpu02 rail 1)");

    /* A VM joins its devices. */
    assert_int_equal(reach("gpu01:81:00.0", "0xa088c20300010100"), STATUS_OK);
    assert_contains(first("paths", "path"), "gpu01 GPU 1) - alice (VM 0, gpu01 rail 0) - ib ");
    assert_contains(first("paths", "path"), "PKey 0x0101");
}

TEST(reach_names_what_it_cannot_find_and_never_denies_what_it_cannot_see)
{
    run_both();
    assert_int_equal(reach("alice", "carol"), STATUS_USAGE);
    assert_contains(last.complaints->str, "there is no tenant, VM or port 'carol'");
    assert_int_equal(reach("alice", "vm:77"), STATUS_USAGE);
    assert_int_equal(run("reach alice"), STATUS_USAGE);
    assert_int_equal(run("reach --from alice --to 192.0.2.21:SWP3S0"), STATUS_OK);
    assert_contains(last_rows("reasons", "detail"), "is in no network");

    fake_oned_fail_call("one.documentpool.info", 2, FAKE_REFUSE);
    assert_unknown("reach vm:0 vm:1");

    fake_leaf_set_faults(OTHER_LEAF, (struct fake_leaf_faults){.down = true});
    assert_int_equal(reach("alice", "bob"), STATUS_UNKNOWN);
    assert_true(json_is_null(json_at(last.json, "reaches")));

    fake_leaf_set_faults(OTHER_LEAF, (struct fake_leaf_faults){.lacks_command = FAKE_LEAF_ROUTES});
    assert_unknown("verify");
    assert_contains(detail_of("proof"),
                    "the kernel of leaf 192.0.2.22: '" FAKE_LEAF_ROUTES "' failed");
    assert_string_equal(json_text_at(last.json, "tenants/bob"), "not proved");
}

/* ---- Leaves. */

TEST(a_port_in_another_tenants_vrf_is_a_path_that_names_both)
{
    run_both();
    fake_leaf_edit(LEAF,
                   "{'system':{'hostname':'leaf01'}, 'interface':{'swp1s0':{'vrf':'spx10200'}}}");
    assert_joined("alice", "bob", "VRF spx10200");
    assert_string_equal(
        first("proof/leaks", "path"),
        "alice (VM 0, gpu01 rail 0) - leaf01 swp1s0 - VRF spx10200 - leaf01 swp2s0 - "
        "bob (VM 1, gpu02 rail 0)");
    assert_string_equal(json_text_at(last.json, "tenants/alice"), "leak");
    assert_string_equal(json_text_at(last.json, "tenants/bob"), "leak");
    assert_runs("sync --yes");
    assert_apart();
}

TEST(a_route_that_only_the_kernel_has_is_a_leak_of_those_two_tenants_alone)
{
    static const struct {
        const char *routes;
        const char *nexthops;
        const char *rules;
        const char *part;
    } cases[] = {
        {"ADDRESS dev swp2s0 table spx10100 scope link \n", "", "", "/32 - 192.0.2.21 swp2s0"},
        {"default dev spx10200 table 1003 \n", "", "", "route to 0.0.0.0/0 - VRF spx10200"},
        {"172.16.0.0/12 nhid 9 table spx10100 proto bgp metric 20 \n",
         "id 7 via 10.255.0.2 dev swp63 scope link\nid 9 group 7/8,2 proto zebra \n"
         "id 8 encap ip id 10200 src 0.0.0.0 dst 10.255.0.2 ttl 0 tos 0 via 10.255.0.2 dev vxlan99 onlink\n",
         "", "VNI 10200"},
        {"ADDRESS dev swp2s0 table 10000 \n", "", "300:\tfrom all iif swp1s0 lookup 10000\n",
         "a policy rule - table 10000"},
    };

    run_both();
    add_user("carol");
    assert_runs("tenant create carol --user carol");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        add_route(cases[i].routes, bobs_link());
        fake_leaf_add_output(LEAF, "ip -oneline nexthop show", cases[i].nexthops);
        fake_leaf_add_output(LEAF, "ip -oneline -4 rule show", cases[i].rules);
        assert_joined("alice", "bob", cases[i].part);
        assert_string_equal(verdict_of("path to bob"), "leak");
        assert_string_equal(json_text_at(last.json, "tenants/carol"), "isolated");
    }
    assert_runs("sync --dry-run");
    assert_runs("verify --tenant carol");
    assert_fails("verify --tenant bob");
    assert_fails("verify --vm 1");
}

TEST(imports_join_tenants_before_any_route_has_come)
{
    static const char *const patches[] = {
        "{'vrf':{'spx10100':{'router':{'bgp':{'route-import':{'from-evpn':{'route-target':{'ANY:10200':{}}}}}}}}}",
        "{'vrf':{'spx10200':{'router':{'bgp':{'route-export':{'to-evpn':{'route-target':{'7:10100':{}}}}}}}}}",
        "{'vrf':{'spx10100':{'router':{'bgp':{'route-import':{'from-evpn':{'route-target':{'1:1':{}}}}}}},"
        " 'spx10200':{'router':{'bgp':{'route-export':{'to-evpn':{'route-target':{'1:1':{}}}}}}}}}",
        "{'vrf':{'spx10100':{'router':{'bgp':{'address-family':{'ipv4-unicast':{'route-import':"
        "{'from-vrf':{'list':{'spx10200':{}}}}}}}}}}}",
    };

    run_both();
    for (size_t i = 0; i < G_N_ELEMENTS(patches); i++) {
        fake_leaf_edit(LEAF, "%s", patches[i]);
        assert_joined("alice", "bob", i == 3 ? "imported routes" : "route target");
        fake_leaf_edit(LEAF, "{'vrf':{'spx10100':{'router':{'bgp':{'route-import':null}}},"
                             " 'spx10200':{'router':{'bgp':{'route-export':null}}}}}");
    }
}

/* The tenants have routes to the storage, and the storage's VRF has routes to both. */
#define SHARED_ROUTES                                                                              \
    "10.9.0.0/24 dev services table spx10100 \n10.9.0.0/24 dev swp20 table spx10200 \n"            \
    "172.16.0.0/31 dev swp1s0 table services \nADDRESS dev swp2s0 table services \n"

TEST(shared_services_join_nobody_unless_the_leaf_would_forward)
{
    run_both();
    fake_leaf_add_port(LEAF, "swp20");
    fake_leaf_set_port(LEAF, "swp20", "services", "10.9.0.1/24", true);
    fake_leaf_edit(LEAF, "{'vrf':{'services':{'router':{'bgp':{'route-import':{'from-evpn':"
                         "{'route-target':{'ANY:10100':{}, 'ANY:10200':{}}}}}}}}}");
    add_route(SHARED_ROUTES, bobs_link());
    assert_apart();

    /* The firewall gets the packets, and decides. */
    add_route(SHARED_ROUTES "default via 10.9.0.2 dev swp20 table spx10100 \n", bobs_link());
    assert_apart();

    add_route(SHARED_ROUTES "default dev services table spx10100 \n", bobs_link());
    assert_joined("alice", "bob", "route to 0.0.0.0/0 - VRF services - route to");

    fake_leaf_edit(LEAF, "{'interface':{'swp1s0':{'acl':{'apart':{'inbound':{}}}}}}");
    fake_leaf_edit(OTHER_LEAF, "{'interface':{'swp1s0':{'acl':{'apart':{'inbound':{}}}}}}");
    assert_int_equal(reach("192.0.2.21:swp1s0", "bob"), STATUS_UNKNOWN);
    assert_contains(first("paths", "doubt"), "only the ACL apart on 192.0.2.21 swp1s0");
    assert_doubted("isolating_acls");
    cloud_configure("isolating_acls = other, apart\n");
    assert_apart();
    assert_contains(last_rows("proof/unseen", "detail"), "isolating_acls is your word");
}

TEST(a_tenant_that_reaches_the_leaf_itself_is_told_of)
{
    run_both();
    fake_leaf_add_output(
        LEAF, "ss -Hltn",
        "LISTEN 0 128 0.0.0.0%mgmt:22 0.0.0.0:*\nLISTEN 0 128 0.0.0.0:179 0.0.0.0:*\n");
    assert_runs("verify");
    assert_null(first("proof/warnings", "detail"));

    /* The leaf's rules for its own packets. */
    add_route("default via 192.0.2.1 dev eth0 table mgmt \n", "");
    fake_leaf_add_output(
        LEAF, "ip -oneline -4 rule show",
        "99:\tfrom all to 192.0.2.53 ipproto udp dport 53 lookup mgmt\n"
        "100:\tfrom all oif mgmt lookup mgmt\n101:\tfrom all iif lo lookup mgmt\n");
    assert_runs("verify");

    fake_leaf_add_output(LEAF, "ss -Hltn", "LISTEN 0 511 *:8765 *:*\n");
    assert_runs("verify");
    assert_contains(first("proof/warnings", "detail"), "192.0.2.21 itself on TCP port(s) 8765,");

    add_route("10.0.0.0/8 dev lo table spx10100 \n", "");
    assert_doubted("VXLAN");
    add_route("192.0.0.0/8 dev lo table spx10100 \n", "");
    assert_runs("verify");
}

#define ALICES_DEFAULT "unreachable default table spx10100"

TEST(a_vrf_without_its_default_route_is_routed_by_the_main_table)
{
    run_both();
    fake_leaf_set_faults(LEAF, (struct fake_leaf_faults){.lacks_routes = ALICES_DEFAULT});
    assert_doubted("VXLAN");
    assert_contains(first("proof/doubts", "path"), "VRF spx10100 - no default route - VRF default");
    assert_contains(first("proof/warnings", "detail"),
                    "ip -4 route add vrf spx10100 unreachable default metric 4278198272");
    add_route("ADDRESS dev swp2s0 \n", bobs_link());
    assert_joined("alice", "bob", "no default route - VRF default - route to");
    add_route(
        "ADDRESS dev swp2s0 \ndefault via 10.255.0.2 dev vlan3002_l3 table spx10100 onlink \n",
        bobs_link());
    assert_apart();

    fake_leaf_set_faults(LEAF, (struct fake_leaf_faults){0});
    add_route("ADDRESS dev swp2s0 \nthrow 192.0.2.0/24 table spx10100 \n", bobs_link());
    assert_apart();
    add_route("ADDRESS dev swp2s0 \nthrow 172.16.0.0/12 table spx10100 \n", bobs_link());
    assert_joined("alice", "bob", "route to 172.16.0.0/12 - a throw route - VRF default");
}

TEST(a_missing_ipv6_default_is_a_warning_until_the_main_table_leads_somewhere)
{
    run_both();
    fake_leaf_set_faults(
        LEAF, (struct fake_leaf_faults){.lacks_routes = "default dev lo table spx10100"});
    assert_apart();
    assert_contains(first("proof/warnings", "detail"),
                    "VRF spx10100 of 192.0.2.21 has no default route for IPv6");
    fake_leaf_add_output(LEAF, FAKE_LEAF_ROUTES_6,
                         "fd09::/64 dev swp2s0 metric 1024 pref medium\n");
    assert_joined("alice", "bob", "no default route - VRF default - route to fd09::/64");
}

static void
lose_default_once(struct fake_leaf *leaf, const char *call, void *count)
{
    if (g_str_equal(call, "kernel")) {
        bool is_first = (*(int *)count)++ == 0;

        fake_leaf_set_faults(
            leaf, (struct fake_leaf_faults){.lacks_routes = is_first ? ALICES_DEFAULT : NULL});
    }
}

TEST(a_vrf_that_lacks_its_routes_in_one_reading_is_read_again)
{
    int count = 0;

    run_both();
    fake_leaf_before_call(LEAF, lose_default_once, &count);
    assert_runs("verify");
    assert_int_equal(count, 2);
}

TEST(bonds_and_subinterfaces_carry_their_ports)
{
    run_both();
    fake_leaf_edit_kernel(LEAF, "{'interface':{'swp1s0.7':{'vrf':'spx10200'}}}");
    assert_joined("alice", "bob", "192.0.2.21 swp1s0.7 on swp1s0 - VRF spx10200");
    fake_leaf_edit_kernel(LEAF, "{'interface':{'swp1s0.7':{'link':{'state':{'down':{}}}}}}");
    assert_apart();
    fake_leaf_edit_kernel(
        LEAF, "{'interface':{'bond1':{'vrf':'spx10200', 'bond':{'member':{'swp1s0':{}}}}}}");
    assert_joined("alice", "bob", "192.0.2.21 bond1 on swp1s0");
}

TEST(a_port_that_nobody_wired_is_a_stranger_in_a_vrf_and_an_uplink_in_a_vlan)
{
    add_servers("access");
    cloud_run(cloud.alice, 0, "nic0");
    fake_leaf_edit_kernel(LEAF, "{'interface':{'swp20':{'bridge':{'domain':{'br_default':{}}}}}}");
    assert_runs("verify");
    fake_leaf_edit_kernel(
        LEAF, "{'interface':{'swp21':{'vrf':'spx10100', 'ipv4':{'address':{'10.1.0.1/31':{}}}}}}");
    assert_fails("verify");
    assert_contains(first("proof/leaks", "path"), "192.0.2.21 swp21 - a port that is not wired");
}

TEST(the_proof_alone_finds_a_shared_untagged_vlan)
{
    add_servers("trunk");
    assert_runs("reach erin frank");
    fake_leaf_edit(LEAF,
                   "{'interface':{'swp8':{'bridge':{'domain':{'br_default':{'untagged':null}}}},"
                   " 'swp9':{'bridge':{'domain':{'br_default':{'untagged':null}}}}}}");
    assert_joined(
        "erin", "frank",
        "erin (metal01 0000:01:00.0) - 192.0.2.21 swp8 - VLAN 1 - 192.0.2.21 swp9 - frank");
}

TEST(gateways_in_one_vrf_join_their_vlans)
{
    add_servers("access");
    fake_leaf_edit(LEAF, "{'vrf':{'out':{'table':'auto'}}, 'interface':{"
                         "'vlan100':{'vrf':'out', 'ipv4':{'address':{'10.1.0.1/24':{}}}}}}");
    assert_runs("verify");
    fake_leaf_edit_kernel(
        LEAF, "{'interface':{'vlan101':{'vrf':'out', 'ipv4':{'address':{'10.2.0.1/24':{}}}}}}");
    assert_joined("erin", "frank", "VLAN 100 - VRF out - VLAN 101");
}

/* ---- InfiniBand and NVLink. */

static void
load_with(const char *before)
{
    g_autofree char *file = fake_fabric_file(cloud.fabric, 0);
    g_autofree char *text = g_strconcat(before, file, NULL);

    fake_fabric_set_file(cloud.fabric, 0, text);
    fake_fabric_reload(cloud.fabric);
}

static void
run_both_on_infiniband(void)
{
    cloud_add_fabric(FAKE_OPENSM);
    fake_fabric_add_port(cloud.fabric, STRANGER);
    cloud_run(cloud.alice, 0, "hca0");
    cloud_run(cloud.bob, 1, "hca0");
}

TEST(the_proof_alone_finds_a_keyless_partition)
{
    run_both_on_infiniband();
    load_with("storage, defmember=full : 0xa088c20300010000, 0xa088c20300010100;\n");
    assert_true(fake_fabric_can_talk(cloud.fabric, CLOUD_GUID(0, 0), CLOUD_GUID(1, 0)));
    assert_joined("alice", "bob", "ib 0xa088c20300010000 - PKey 0x0001 - ib 0xa088c20300010100");
}

TEST(a_shared_pkey_joins_only_a_full_member)
{
    run_both_on_infiniband();
    load_with("storage=0x50 : 0xa088c20300010000, 0xa088c20300010100, 0xa088c20300990000=full;\n");
    assert_fails("verify");
    assert_contains(first("proof/leaks", "path"),
                    "PKey 0x0050 - ib 0xa088c20300990000 - a port that");

    fake_fabric_write_config(cloud.fabric, "shared_pkeys = 0x50\n");
    cloud_configure("");
    assert_apart();
    fake_fabric_add_member(cloud.fabric, 0x50, CLOUD_GUID(1, 0));
    assert_joined("alice", "bob", "PKey 0x0050");
}

TEST(a_stranger_that_only_its_own_table_shows_is_found)
{
    run_both_on_infiniband();

    g_autofree char *file = fake_fabric_file(cloud.fabric, 0);

    fake_fabric_add_member(cloud.fabric, CLOUD_ALICE_PKEY, STRANGER);
    fake_fabric_set_file(cloud.fabric, 0, file);
    assert_runs("sync --dry-run");
    assert_fails("verify");
    assert_contains(first("proof/leaks", "path"), "PKey 0x0101 - ib 0xa088c20300990000");
    assert_string_equal(json_text_at(last.json, "tenants/bob"), "isolated");
}

TEST(a_route_between_two_tenants_gpus_is_a_path)
{
    cloud_run(cloud.alice, 0, "gpu1-4");
    cloud_run(cloud.bob, 0, "gpu5-8");
    cloud.machines[0]->stray_routes = MODULE_BIT(4) | MODULE_BIT(5);
    assert_joined("alice", "bob", "alice (VM 0, gpu01 GPU 4) - NVLink - bob (VM 1, gpu01 GPU 5)");
}

/* ---- OpenNebula. */

static struct fake_vm *
run_unchecked(int uid, const char *vnets)
{
    struct fake_vm *vm = cloud_vm(uid, vnets);

    fake_vm_put(vm, cloud.hosts[2], "RUNNING");
    return vm;
}

TEST(the_proof_alone_finds_a_strangers_lease)
{
    cloud_run(cloud.alice, 0, "nic0 alice-net");
    run_unchecked(cloud.bob, "alice-net");
    assert_joined("alice", "bob", "alice (VM 0, NIC 0) - vNet 0 - bob (VM 1, NIC 0)");
}

TEST(the_proof_alone_finds_a_vm_in_two_tenants_of_one_owner)
{
    int erin = add_user("erin");

    cloud_configure("vlan_pool = 100-199\nvnet_phydev = uplink\n");
    assert_runs("tenant create red --user erin --planes ns");
    assert_runs("tenant create blue --user erin --planes ns");
    run_unchecked(erin, "red");
    run_unchecked(erin, "blue");
    assert_runs("verify");
    run_unchecked(erin, "red blue");
    assert_joined("red", "blue", "red (VM 2, NIC 1) - vNet");
}

TEST(only_the_operators_vnets_are_for_tenants_to_share)
{
    const char *in_50 = "VN_MAD=\"802.1Q\"\nPHYDEV=\"uplink\"\nVLAN_ID=\"50\"";
    const char *in_51 = "VN_MAD=\"802.1Q\"\nPHYDEV=\"uplink\"\nVLAN_ID=\"51\"";

    fake_vnet_add(ONEADMIN_UID, "public", in_50);
    fake_vnet_add(cloud.alice, "hers", in_51);
    fake_vnet_add(cloud.bob, "his", in_51);
    run_unchecked(cloud.alice, "public hers");
    run_unchecked(cloud.bob, "public");
    assert_apart();
    assert_contains(last_rows("proof/unseen", "detail"), "such as vNet 2");

    struct fake_vm *vm = run_unchecked(cloud.bob, "hers");

    assert_joined("alice", "bob", "alice (VM 0, NIC 1) - vNet 3 - bob (VM 2, NIC 0)");
    fake_vm_put(vm, NULL, "DONE");
    run_unchecked(cloud.bob, "his");
    assert_joined("alice", "bob", "tag 51 on uplink");
}

TEST(a_vm_of_the_operators_in_two_tenants_needs_the_operators_word)
{
    run_unchecked(ONEADMIN_UID, "alice-net");
    assert_runs("verify");
    run_unchecked(ONEADMIN_UID, "alice-net bob-net");
    assert_unknown("verify");
    assert_contains(detail_of("proof"),
                    "oneadmin's VM 1 forwards between the tenants alice and bob");
    cloud_configure("isolating_vms = 1\n");
    assert_runs("verify");
}

TEST(reach_counts_a_running_vm_as_its_new_owners)
{
    run_both();
    cloud_run(cloud.alice, 2, "nic0")->base.uid = cloud.bob;
    assert_int_equal(reach("bob", "alice"), STATUS_FAILED);
    assert_contains(first("paths", "path"), "alice (VM 2, now bob's, gpu03 rail 0) - ");
    assert_int_equal(reach("gpu01:18:00.0", "alice"), STATUS_OK);
    assert_string_equal(last_rows("paths", "path"), "alice (VM 0, gpu01 rail 0)");
}

TEST(a_leak_that_any_verify_finds_is_an_incident_and_is_logged_once)
{
    run_both();
    add_route("ADDRESS dev swp2s0 table spx10100 \n", bobs_link());
    assert_fails("verify --tenant alice");
    assert_fails("verify");
    add_route("", "");
    clock_sleep(G_USEC_PER_SEC);
    assert_fails("report --tenant bob");
    assert_int_equal(json_array_size(json_at(last.json, "incidents")), 1);
    assert_runs("log --action leak");
    assert_string_equal(last_rows("records", "tenant"), "alice; bob");
    assert_contains(first("records", "detail"), "route to");

    /* A finding without a path. */
    cloud.machines[2]->stray_routes = MODULE_BIT(4) | MODULE_BIT(5);
    assert_fails("verify");
    assert_runs("log --action leak --host gpu03 --since 2000-01-01T00:00Z");
    assert_string_equal(last_rows("records", "device"), "NVLink routes");
}

/* ---- A cloud that changes, and one where all is open. */

static void
hand_port_over(struct fake_leaf *leaf, const char *call, void *vm)
{
    if (g_str_equal(call, "login")) {
        fake_leaf_before_call(leaf, NULL, NULL);
        cloud_halt(vm, "DONE");
        cloud_run(cloud.bob, 0, "nic0");
    }
}

TEST(a_port_that_changes_hands_while_the_leaf_is_read_is_no_leak)
{
    struct fake_vm *vm = cloud_run(cloud.alice, 0, "nic0");

    cloud_run(cloud.bob, 1, "nic0");
    fake_leaf_before_call(LEAF, hand_port_over, vm);
    assert_runs("verify");
    assert_string_equal(cloud_port(0, 0), "bob");
}

TEST(where_all_tenants_are_joined_each_is_named_but_not_each_pair)
{
    enum {
        TENANTS = 10
    };
    g_autoptr(GString) patch = g_string_new(NULL);

    for (int i = 0; i < TENANTS; i++) {
        g_autofree char *name = g_strdup_printf("t%d", i);
        g_autofree char *nic = g_strdup_printf("nic%d", i % CLOUD_NICS);
        int uid = add_user(name);

        assert_runs("tenant create %s --user %s", name, name);
        cloud_run(uid, i / CLOUD_NICS, nic);
    }
    for (int i = 0; i < TENANTS; i++) {
        const char *port = cloud_port_name(i / CLOUD_NICS, i % CLOUD_NICS);

        g_string_printf(patch,
                        "{'interface':{'%s':{'bridge':{'domain':{'br_default':{'access':7}}}}},"
                        " 'bridge':{'domain':{'br_default':{'vlan':{'7':{'vni':{'7':{}}}}}}}}",
                        port);
        fake_leaf_edit_kernel(cloud.leaves[i % CLOUD_LEAVES], patch->str);
    }
    assert_fails("verify");
    assert_in_range(json_array_size(json_at(last.json, "proof/leaks")), TENANTS - 1, 3 * TENANTS);
    for (int i = 0; i < TENANTS; i++) {
        g_autofree char *start = g_strdup_printf("t%d (VM", i);

        assert_contains(last_rows("proof/leaks", "path"), start);
    }
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        TRANSACTION_TEST(a_clean_cloud_is_isolated_and_verify_says_what_it_covered),
        TRANSACTION_TEST(reach_names_what_it_cannot_find_and_never_denies_what_it_cannot_see),
        TRANSACTION_TEST(a_port_in_another_tenants_vrf_is_a_path_that_names_both),
        TRANSACTION_TEST(a_route_that_only_the_kernel_has_is_a_leak_of_those_two_tenants_alone),
        TRANSACTION_TEST(imports_join_tenants_before_any_route_has_come),
        TRANSACTION_TEST(shared_services_join_nobody_unless_the_leaf_would_forward),
        TRANSACTION_TEST(a_tenant_that_reaches_the_leaf_itself_is_told_of),
        TRANSACTION_TEST(a_vrf_without_its_default_route_is_routed_by_the_main_table),
        TRANSACTION_TEST(a_missing_ipv6_default_is_a_warning_until_the_main_table_leads_somewhere),
        TRANSACTION_TEST(a_vrf_that_lacks_its_routes_in_one_reading_is_read_again),
        TRANSACTION_TEST(bonds_and_subinterfaces_carry_their_ports),
        TRANSACTION_TEST(a_port_that_nobody_wired_is_a_stranger_in_a_vrf_and_an_uplink_in_a_vlan),
        TRANSACTION_TEST(the_proof_alone_finds_a_shared_untagged_vlan),
        TRANSACTION_TEST(gateways_in_one_vrf_join_their_vlans),
        TRANSACTION_TEST(the_proof_alone_finds_a_keyless_partition),
        TRANSACTION_TEST(a_shared_pkey_joins_only_a_full_member),
        TRANSACTION_TEST(a_stranger_that_only_its_own_table_shows_is_found),
        TRANSACTION_TEST(a_route_between_two_tenants_gpus_is_a_path),
        TRANSACTION_TEST(the_proof_alone_finds_a_strangers_lease),
        TRANSACTION_TEST(the_proof_alone_finds_a_vm_in_two_tenants_of_one_owner),
        TRANSACTION_TEST(only_the_operators_vnets_are_for_tenants_to_share),
        TRANSACTION_TEST(a_vm_of_the_operators_in_two_tenants_needs_the_operators_word),
        TRANSACTION_TEST(reach_counts_a_running_vm_as_its_new_owners),
        TRANSACTION_TEST(a_leak_that_any_verify_finds_is_an_incident_and_is_logged_once),
        TRANSACTION_TEST(a_port_that_changes_hands_while_the_leaf_is_read_is_no_leak),
        TRANSACTION_TEST(where_all_tenants_are_joined_each_is_named_but_not_each_pair),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
