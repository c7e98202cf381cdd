/* 'pod check', and its part in 'setup', on a pod that was built from its plan. */
#include <stdio.h>

#include "../../../cli/print.h"
#include "fake/devices/pod.h"
#include "model/ip_link.h"
#include "planes/ethernet/pod_ranges.h"
#include "planes/ethernet/steps.h"
#include "pod/build.h"
#include "unit/planes/findings.h"
#include "util/file.h"
#include "util/text.h"

#define BGP "vrf default router bgp"
#define ALICE_VRF "spx10100"
#define SPINES "--switch 192.0.2.23 --switch 192.0.2.24"
#define NEIGHBORS "vrf/default/router/bgp/neighbor"

/* The fake cloud's wiring, with two cables from each leaf to each spine: swp33s0-1 of a leaf lead
 * to spine1, where leaf1 has swp1s0-1 and leaf2 has swp2s0-1. */
#define CLOUD_PLAN                                                                                 \
    "hosts = gpu[01-03]\nhosts_per_unit = 3\nrails = 4\nrails_per_leaf = 2\n"                      \
    "spines = 2\nlinks = 2\nleaf_asn = 65101\nspine_asn = 65100\nrelease = %s\n"                   \
    "pci = 18:00.0,19:00.0,1a:00.0,1b:00.0\ninterfaces = rail[0-3]\n"                              \
    "leaf_loopbacks = 10.0.0.1/24\nspine_loopbacks = 10.0.1.1/24\n"                                \
    "[leaf-su00-r0]\nname = leaf1\nmanagement = 192.0.2.21\n"                                      \
    "[leaf-su00-r1]\nname = leaf2\nmanagement = 192.0.2.22\n"                                      \
    "[spine-s00]\nname = spine1\nmanagement = 192.0.2.23\n"                                        \
    "[spine-s01]\nname = spine2\nmanagement = 192.0.2.24\n"

static const char *const releases[] = {FAKE_LEAF_NEW_SCHEMA, FAKE_LEAF_OLD_SCHEMA};

static struct pod *plan;
static struct fake_pod *pod;
static char *plan_text;
static bool has_new_words;

static void
remove_pod(void)
{
    for (int i = 0; i < CLOUD_LEAVES; i++) {
        if (!pod) {
            fake_leaf_free(cloud.leaves[i]);
        }
        cloud.leaves[i] = NULL;
    }
    g_clear_pointer(&pod, fake_pod_free);
    g_clear_pointer(&plan, pod_free);
    g_clear_pointer(&plan_text, g_free);
}

/* Takes 'text'. */
static void
build_pod(char *text)
{
    g_autoptr(GError) error = NULL;

    remove_pod();
    plan_text = text;
    plan = pod_from_text(text, &error);
    assert_string_equal(error ? error->message : "", "");
    pod = fake_pod_new(plan);
}

static struct fake_leaf *
device(const char *name)
{
    return fake_pod_switch(pod, name);
}

/* Alice runs a VM on both leaves, and the other ports are parked. */
static void
build_cloud(const char *release)
{
    build_pod(g_strdup_printf(CLOUD_PLAN, release));
    has_new_words = g_str_equal(release, FAKE_LEAF_NEW_SCHEMA);
    cloud.leaves[0] = device("leaf1");
    cloud.leaves[1] = device("leaf2");

    /* After a test's first pod, her VM runs already. */
    if (cloud_repair() == STATUS_OK && !*cloud_fabric()) {
        cloud_run(cloud.alice, 0, "nic0 nic1");
    }
    assert_fabric("gpu01: nic0=alice nic1=alice");
}

static int
pod_teardown(void **state)
{
    remove_pod();
    return runner_teardown(state);
}

#define POD_TEST(name) cmocka_unit_test_setup_teardown(name, transaction_setup, pod_teardown)

static enum exit_status
check_plan(void)
{
    last.input = plan_text;
    return run("pod check --plan -");
}

static enum exit_status
check_wiring(void)
{
    return run("pod check " SPINES);
}

static const char *
findings(void)
{
    return last_rows("findings", "result check switch ports");
}

static const char *
first(const char *key)
{
    return json_text_at(json_array_get(json_at(last.json, "findings"), 0), key);
}

static void
assert_clean(enum exit_status status)
{
    assert_string_equal(last.complaints->str, "");
    assert_string_equal(last_rows("findings", "check switch ports detail"), "");
    assert_int_equal(status, STATUS_OK);
}

/* The text that the command prints for the latest run. */
static const char *
printed(void)
{
    FILE *real = stdout;
    char *text = NULL;
    size_t size = 0;

    stdout = open_memstream(&text, &size);
    print_result(last.call, cloud.settings, NULL);
    fclose(stdout);
    stdout = real;

    const char *kept = g_intern_string(text);

    free(text);
    return kept;
}

/* Puts the words of the pod's release in place of ON, OFF, YES, NO and IPV4. */
static const char *
in_words(const char *text)
{
    static const char *const words[][3] = {{" ON", " enable on", " state enabled"},
                                           {" OFF", " enable off", " state disabled"},
                                           {" YES", " on", " enabled"},
                                           {" NO", " off", " disabled"},
                                           {" IPV4", " ip", " ipv4"}};
    g_autoptr(GString) result = g_string_new(text);

    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        g_string_replace(result, words[i][0], words[i][1 + has_new_words], 0);
    }
    return g_intern_string(result->str);
}

static void
type_on(const char *name, const char *lines)
{
    fake_leaf_type(device(name), in_words(lines));
}

struct planted_fault {
    const char *device;
    const char *typed;
    const char *check;
    const char *ports;
    const char *mend;
    bool disturbs;
};

/* These need no plan to be found. */
static const struct planted_fault common_faults[] = {
    {"leaf1", "nv set interface swp1s0-1,swp2s0-1 link mtu 1500", "mtu", "swp1-2s0-1",
     "nv set interface swp1s0-1,swp2s0-1 link mtu 9216", true},
    {"spine2", "nv set interface swp2s1 link mtu 9000", "mtu", "swp2s1",
     "nv set interface swp2s1 link mtu 9216", true},
    {"leaf2", "nv set interface swp34s0 link mtu 9100", "mtu", "swp34s0",
     "nv set interface swp34s0 link mtu 9216", true},
    {"spine1", "nv unset qos roce", "roce", "-", "nv set qos roce ON", true},
    {"leaf1", "nv set qos roce mode lossy", "roce", "-", "nv set qos roce mode lossless", true},
    {"leaf2", "nv unset interface swp3s1 qos", "pfc-watchdog", "swp3s1",
     "nv set interface swp3s1 qos pfc-watchdog state enable", true},
    {"leaf2", "nv unset nve vxlan encapsulation\nnv unset nve vxlan decapsulation", "dscp", "-",
     "nv set nve vxlan encapsulation dscp action copy\nnv set nve vxlan decapsulation dscp action preserve",
     true},
    {"leaf1", "nv set interface swp33s1 router adaptive-routing OFF", "adaptive-routing", "swp33s1",
     "nv set interface swp33s1 router adaptive-routing ON", true},
    {"spine1", "nv set " BGP " neighbor swp2s0 shutdown YES", "bgp", "swp2s0",
     "nv set " BGP " neighbor swp2s0 shutdown NO", false},
    {"leaf1", "nv set " BGP " neighbor swp34s1 remote-as 65000", "bgp", "swp34s1",
     "nv set " BGP " neighbor swp34s1 remote-as 65100", false},
    {"spine2", "nv set " BGP " neighbor 10.0.0.2 address-family l2vpn-evpn OFF", "evpn", "10.0.0.2",
     "nv set " BGP " neighbor 10.0.0.2 address-family l2vpn-evpn ON", true},
    {"leaf2", "nv set nve vxlan OFF", "evpn", "-", "nv set nve vxlan ON", true},
    {"leaf2", "nv unset vrf " ALICE_VRF " evpn vni\nnv set vrf " ALICE_VRF " evpn vni 77", "vni",
     "-", "nv unset vrf " ALICE_VRF " evpn vni\nnv set vrf " ALICE_VRF " evpn vni 10100", true},
    {"leaf1", "nv set vrf " ALICE_VRF " router bgp route-import from-evpn route-target 1:1", "vni",
     "-", "nv set vrf " ALICE_VRF " router bgp route-import from-evpn route-target auto", false},
    {"leaf2", "nv unset vrf " ALICE_VRF " router bgp address-family ipv4-unicast route-export",
     "vni", "-",
     "nv set vrf " ALICE_VRF " router bgp address-family ipv4-unicast route-export to-evpn ON",
     false},
    {"leaf1", "nv set router policy route-map lo rule 5 action deny", "route", "-",
     "nv unset router policy route-map lo rule 5", false},
    {"spine1", "nv set vrf default router static 10.0.0.1/32 via blackhole", "route", "-",
     "nv unset vrf default router static 10.0.0.1/32", false},
};

static const struct planted_fault planned_faults[] = {
    {"spine1", "nv set interface swp1s0-1 link state down", "port", "swp1s0-1",
     "nv set interface swp1s0-1 link state up", false},
    {"leaf1", "nv unset interface swp33 link breakout\nnv set interface swp33 link breakout 4x",
     "breakout", "swp33",
     "nv unset interface swp33 link breakout\nnv set interface swp33 link breakout 2x", true},
    {"leaf2", "nv unset interface swp1 link breakout", "breakout", "swp1",
     "nv set interface swp1 link breakout 2x", true},
    {"leaf2", "nv set router bgp autonomous-system 65100", "bgp", "-",
     "nv set router bgp autonomous-system 65102", true},
    {"leaf1", "nv unset interface lo IPV4 address", "bgp", "-",
     "nv set interface lo IPV4 address 10.0.0.1/32", true},
    {"spine1", "nv unset " BGP " neighbor 10.0.0.1", "evpn", "10.0.0.1",
     "nv set " BGP " neighbor 10.0.0.1 type numbered\nnv set " BGP
     " neighbor 10.0.0.1 peer-group overlay",
     false},
    {"spine2", "nv set system hostname cumulus", "name", "-", "nv set system hostname spine2",
     false},
};

static const char *
address_of(const char *name)
{
    FOR_EACH (struct pod_switch, planned, plan->switches) {
        if (g_str_equal(planned->name, name)) {
            return g_intern_string(ip_format(planned->management).text);
        }
    }
    return NULL;
}

static void
plant_and_mend(const struct planted_fault *faults, size_t count, enum exit_status (*check)(void))
{
    for (const struct planted_fault *fault = faults; fault < faults + count; fault++) {
        g_autofree char *wanted = g_strdup_printf(
            "fault %s %s %s %s %s", fault->check, address_of(fault->device), fault->ports,
            in_words(fault->mend), fault->disturbs ? "true" : "false");

        type_on(fault->device, fault->typed);

        enum exit_status status = check();

        assert_string_equal(last_rows("findings", "result check address ports commands disturbs"),
                            wanted);
        assert_int_equal(status, STATUS_FAILED);
        fake_leaf_type(device(fault->device), first("commands"));
        assert_clean(check());
    }
}

TEST(a_clean_pod_has_no_finding_and_is_read_once_and_not_changed)
{
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(releases); i++) {
        build_cloud(releases[i % 2]);
        cloud_configure(i / 2 ? "leaf_api = cli\n" : "leaf_api = rest\n");

        struct fake_leaf_counts before = fake_leaf_counts(device("leaf1"));

        assert_clean(check_plan());
        assert_string_equal(
            last_rows("covered", "count what"),
            "4 switch configurations; 4 running RoCE modes; 2 cables to hosts; 8 cables between switches; "
            "28 MTUs of ports; 24 BGP neighbours; 2 routes of leaves to another leaf's VTEP; "
            "4 routes of spines to a leaf's VTEP; 2 VNI states; 2 routes of tenants between two leaves");
        assert_string_equal(last_rows("not_covered", "count what reason"),
                            "10 cables to hosts the port is parked");
        assert_int_equal(fake_leaf_counts(device("leaf1")).logins, before.logins + 1);
        assert_int_equal(fake_leaf_counts(device("leaf1")).applies, before.applies);
        assert_int_equal(fake_leaf_counts(device("leaf1")).pending, before.pending);
        assert_clean(check_wiring());
        assert_clean(run("pod check"));
    }
}

TEST(each_wrong_setting_is_named_alone_and_the_printed_line_mends_it)
{
    for (size_t i = 0; i < G_N_ELEMENTS(releases); i++) {
        build_cloud(releases[i]);
        plant_and_mend(common_faults, G_N_ELEMENTS(common_faults), check_plan);
        plant_and_mend(planned_faults, G_N_ELEMENTS(planned_faults), check_plan);
    }
}

TEST(most_of_them_need_no_plan)
{
    for (size_t i = 0; i < G_N_ELEMENTS(releases); i++) {
        build_cloud(releases[i]);
        plant_and_mend(common_faults, G_N_ELEMENTS(common_faults), check_wiring);
    }

    /* LLDP tells the MTU of a spine that is not read. */
    type_on("leaf1", "nv set interface swp33s0 link mtu 9100");
    assert_fails("pod check");
    assert_string_equal(first("commands"), "nv set interface swp33s0 link mtu 9216");
}

TEST(a_cable_is_named_once_with_what_to_do)
{
    for (size_t i = 0; i < G_N_ELEMENTS(releases); i++) {
        build_cloud(releases[i]);
        fake_pod_connect(pod, "leaf1 swp33s0", NULL);
        fake_pod_connect(pod, "leaf1 swp33s1", NULL);
        assert_int_equal(check_plan(), STATUS_FAILED);
        assert_string_equal(findings(), "fault cable leaf1 swp33s0-1");
        assert_contains(first("deed"), "Connect leaf1 swp33s1 to spine1 swp1s1");
        assert_fails("pod check");
        assert_string_equal(findings(), "fault cable 192.0.2.21 swp33s0-1");
        fake_pod_connect(pod, "leaf1 swp33s1", "spine1 swp1s1");

        fake_pod_connect(pod, "leaf1 swp33s0", "spine9 swp7");
        check_plan();
        assert_string_equal(findings(), "fault cable leaf1 swp33s0");
        assert_string_equal(first("deed"),
                            "Connect leaf1 swp33s0 to spine1 swp1s0; it now leads to spine9 swp7.");

        fake_pod_connect(pod, "leaf1 swp33s0", "spine1 swp2s1");
        fake_pod_connect(pod, "leaf2 swp33s1", "spine1 swp1s0");
        check_plan();
        assert_string_equal(findings(), "fault cable spine1 swp1s0,swp2s1");
        assert_string_equal(first("deed"),
                            "Exchange the plugs in spine1 swp1s0 and spine1 swp2s1.");

        /* One end of each cable is enough to tell. */
        fake_leaf_set_faults(device("leaf2"), (struct fake_leaf_faults){.down = true});
        check_plan();
        assert_string_equal(findings(), "unknown read leaf2 -; fault cable spine1 swp1s0,swp2s1");
        fake_leaf_set_faults(device("leaf2"), (struct fake_leaf_faults){0});

        fake_pod_connect(pod, "leaf1 swp33s0", "spine1 swp1s0");
        fake_pod_connect(pod, "leaf2 swp33s1", "spine1 swp2s1");
        assert_clean(check_plan());
    }
    build_cloud(FAKE_LEAF_NEW_SCHEMA);
    fake_leaf_hold_down(device("spine2"), "swp1s0", "linkflap");
    check_plan();
    assert_string_equal(findings(), "fault port spine2 swp1s0");
    assert_string_equal(first("commands"),
                        "nv action clear interface swp1s0 link flap-protection violation");
}

TEST(the_cables_of_hosts_are_judged_only_where_a_host_is_heard)
{
    build_cloud(FAKE_LEAF_NEW_SCHEMA);
    type_on("leaf1", "nv set interface swp2s0,swp3s0 link state up");
    fake_pod_connect(pod, "leaf1 swp2s0", "GPU03.example.org enp24s0f0np0");
    fake_pod_connect(pod, "leaf1 swp3s0", "gpu02 enp24s0f0np0");
    for (int planned = 0; planned < 2; planned++) {
        assert_int_equal(planned ? check_plan() : check_wiring(), STATUS_FAILED);
        assert_string_equal(last_rows("findings", "check ports"), "cable swp2-3s0");
        assert_contains(first("detail"), "swp2s0 leads to gpu03 0000:18:00.0");
    }
    fake_pod_connect(pod, "leaf1 swp2s0", "gpu02 eth7");
    fake_pod_connect(pod, "leaf1 swp3s0", "- -");
    fake_pod_connect(pod, "leaf1 swp1s0", "guest\033[2J eth1");
    fake_pod_connect(pod, "leaf2 swp1s0", NULL);
    assert_clean(check_plan());
    assert_string_equal(
        last_rows("not_covered", "count reason"),
        "1 a guest has the NIC; 8 the port is parked; "
        "1 the right host is heard, but it does not tell which NIC it is; 1 no host that we know is heard by LLDP; "
        "1 a tenant's port has no link, which 'onefabric verify' judges");

    /* What a guest says makes no finding on another's port. */
    fake_pod_connect(pod, "leaf1 swp1s0", "gpu03 enp24s0");
    check_plan();
    assert_string_equal(findings(), "fault cable leaf1 swp1s0");
    assert_contains(first("deed"), "can send any LLDP");
}

TEST(a_session_or_a_vni_that_is_down_for_no_known_cause_is_named)
{
    for (size_t i = 0; i < G_N_ELEMENTS(releases); i++) {
        build_cloud(releases[i]);
        fake_leaf_edit_kernel(
            device("spine1"),
            "{'vrf':{'default':{'router':{'bgp':{'neighbor':{'swp1s1':null}}}}}}");
        assert_int_equal(check_plan(), STATUS_FAILED);
        assert_string_equal(findings(), "fault bgp leaf1 swp33s1");
        assert_contains(first("detail"), "is not established");
        type_on("spine1", "nv set system hostname spine1");

        type_on("spine2", "nv set " BGP " neighbor 10.0.0.1 address-family l2vpn-evpn OFF");
        assert_fails("pod check");
        assert_string_equal(findings(), "fault evpn 192.0.2.21 10.0.1.2");
        assert_contains(first("detail"), "EVPN is not negotiated");
        type_on("spine2", "nv unset " BGP " neighbor 10.0.0.1 address-family");

        type_on("leaf2",
                "nv set " BGP
                " peer-group overlay address-family l2vpn-evpn policy outbound route-map none1");
        check_plan();
        assert_string_equal(findings(), "fault vni leaf1 -");
        assert_contains(first("detail"), ALICE_VRF " does not see the VTEP of leaf2");
        type_on("leaf2", "nv unset " BGP " peer-group overlay address-family l2vpn-evpn policy");

        fake_leaf_edit_kernel(device("leaf1"), "{'interface':{'swp34s0':{'link':{'mtu':1500}}}}");
        fake_leaf_set_state(device("leaf2"), "vrf/" ALICE_VRF "/evpn",
                            json_of("{'state':'Down', 'nexthop-count':0}"));
        check_plan();
        assert_string_equal(findings(), "fault mtu leaf1 swp34s0; fault vni leaf2 -");
    }
    build_cloud(FAKE_LEAF_NEW_SCHEMA);
    fake_leaf_edit_kernel(device("leaf1"), "{'qos':{'roce':{'mode':'lossy'}}}");
    fake_leaf_set_state(device("spine1"), "qos/roce",
                        json_of("{'mode':'lossless', 'pfc':{'tx-enabled':'disabled'}}"));
    check_plan();
    assert_string_equal(findings(), "fault roce leaf1 -; fault roce spine1 -");
}

static void
bring_routes_at_second_login(struct fake_leaf *leaf, const char *call, void *logins)
{
    if (g_str_equal(call, "login") && ++*(int *)logins == 2) {
        fake_leaf_set_state(leaf, "vrf/" ALICE_VRF "/evpn/nexthop-vtep", NULL);
    }
}

TEST(routes_that_are_on_their_way_are_no_fault)
{
    int logins = 0;

    build_cloud(FAKE_LEAF_NEW_SCHEMA);
    fake_leaf_set_state(device("leaf1"), "vrf/" ALICE_VRF "/evpn/nexthop-vtep", json_object());
    fake_leaf_before_call(device("leaf1"), bring_routes_at_second_login, &logins);
    assert_clean(check_plan());
    assert_int_equal(logins, 2);
}

TEST(whatever_could_not_be_read_is_unknown)
{
    build_cloud(FAKE_LEAF_NEW_SCHEMA);
    fake_leaf_set_faults(device("spine2"), (struct fake_leaf_faults){.down = true});
    assert_int_equal(check_plan(), STATUS_UNKNOWN);
    assert_string_equal(findings(), "unknown read spine2 -");
    assert_string_equal(last_rows("switches", "name read"),
                        "leaf1 true; leaf2 true; spine1 true; spine2 false");
    fake_leaf_set_faults(device("spine2"), (struct fake_leaf_faults){0});

    int before = fake_leaf_counts(device("leaf1")).calls;

    assert_clean(check_plan());

    int calls = fake_leaf_counts(device("leaf1")).calls - before;

    assert_true(calls >= 6);
    for (int call = 1; call <= calls; call++) {
        fake_leaf_set_faults(device("leaf1"), (struct fake_leaf_faults){.cut_at = call});
        assert_int_equal(check_plan(), STATUS_UNKNOWN);
    }
    fake_leaf_set_faults(device("leaf1"), (struct fake_leaf_faults){0});
    fake_leaf_set_state(device("leaf1"), NEIGHBORS, json_of("{'swp33s0':{'state':'enabled'}}"));
    check_plan();
    assert_contains(findings(), "unknown bgp leaf1 swp33s0");
}

/* Gives a tenant the first port of each leaf. */
static void
add_tenant_everywhere(void)
{
    int count = 0;

    FOR_EACH (struct pod_switch, leaf, plan->switches) {
        if (leaf->role == POD_LEAF) {
            g_autofree char *address = g_strdup_printf("172.16.%d.1/31", count++);

            fake_leaf_type(
                device(leaf->name),
                "nv set vrf spx7 evpn state enabled\nnv set vrf spx7 evpn vni 7\n"
                "nv set vrf spx7 router bgp state enabled\n"
                "nv set vrf spx7 router bgp address-family ipv4-unicast redistribute connected state enabled\n"
                "nv set vrf spx7 router bgp address-family ipv4-unicast route-export to-evpn state enabled");
            fake_leaf_set_port(device(leaf->name), "swp1s0", "spx7", address, true);
        }
    }
}

TEST(planes_need_not_see_each_other_and_three_tiers_are_read_whole)
{
    build_pod(g_strdup("hosts = gpu[1-2]\nhosts_per_unit = 2\nrails = 2\nrails_per_leaf = 1\n"
                       "planes = 2\nspines = 1\nlinks = 1\n"));
    add_tenant_everywhere();
    assert_clean(check_plan());
    assert_contains(last_rows("covered", "count what"), "; 4 routes of tenants");

    build_pod(
        g_strdup("hosts = gpu[1-2]\nhosts_per_unit = 1\nrails = 1\nrails_per_leaf = 1\ntiers = 3\n"
                 "units_per_pod = 1\nspines = 1\nlinks = 1\nsuper_spines = 1\nsuper_links = 1\n"));
    add_tenant_everywhere();
    assert_clean(check_plan());
    assert_string_equal(last_rows("switches", "role"), "leaf; leaf; spine; spine; super-spine");

    const struct pod_cable *top = plan->cables->pdata[plan->cables->len - 1];
    g_autofree char *end = g_strconcat(top->upper->name, " ", top->upper_port.name, NULL);

    fake_pod_connect(pod, end, NULL);
    check_plan();
    assert_string_equal(last_rows("findings", "check"), "cable");
}

TEST(the_same_fault_on_many_switches_is_printed_once)
{
    build_cloud(FAKE_LEAF_NEW_SCHEMA);
    FOR_EACH (struct pod_switch, planned, plan->switches) {
        type_on(planned->name, "nv unset qos roce");
    }
    check_plan();
    assert_true(g_str_has_prefix(
        printed(),
        "fault   leaf1, leaf2, spine1, spine2 roce: lossless RoCE is off, so a busy port drops packets\n"
        "        To mend it, which disturbs traffic:\n"
        "          nv set qos roce state enabled\n"
        "          nv config apply\n\nChecked:\n"));
    assert_contains(printed(), "     10 cables to hosts: the port is parked\n");
    assert_contains(printed(), "Faults: 4. Unknown: 0. Notes: 0.\n");
    assert_contains(last_csv(), "fault,roce,spine2,192.0.2.24,,");

    g_autoptr(json_t) ports = json_of(
        "{'swp10s0':1, 'swp9s1':1, 'swp9s0':1, 'swp10s1':1, 'swp11s1':1, 'swp12':1, 'swp13':1, '10.0.0.1':1}");
    g_autofree char *to_read = port_ranges_to_read(ports);
    g_autofree char *to_type = port_ranges_to_type(ports);

    assert_string_equal(to_read, "10.0.0.1,swp9-10s0-1,swp11s1,swp12-13");
    assert_string_equal(to_type, "10.0.0.1,swp9s0-1,swp10s0-1,swp11s1,swp12,swp13");
}

TEST(new_host_keys_are_recorded_only_on_request)
{
    const char *path = write_private_file("known", "192.0.2.21 ssh-ed25519 BBBB");
    g_autofree char *line = g_strdup_printf("leaf_known_hosts = %s\n", path);

    build_cloud(FAKE_LEAF_NEW_SCHEMA);
    cloud_configure(line);
    fake_leaf_set_faults(device("spine1"), (struct fake_leaf_faults){.new_host_key = true});
    check_wiring();
    assert_fails("pod check --record-keys " SPINES);
    assert_contains(last.complaints->str, "no key was recorded");
    assert_runs("pod check --record-keys --yes " SPINES);

    g_autofree char *known = file_read_text(path, NULL);
    g_autoptr(json_t) records = cloud_audit(json_of("{'device':'192.0.2.23'}"));

    assert_string_equal(known, "192.0.2.21 ssh-ed25519 BBBB\n192.0.2.23 ssh-ed25519 AAAA\n");
    assert_int_equal(json_array_size(records), 1);
}

static GString *items;
static GString *route_items;

G_GNUC_PRINTF(6, 7)
static void
keep_item(const struct device_setup *setup G_GNUC_UNUSED, const char *machine, const char *item,
          const char *result, const char *lines, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *detail = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    if (g_str_equal(machine, "192.0.2.21") && text_matches("evpn|bgp|vni|mtu|roce|dscp", item)) {
        text_append_item(items, "; ", item);
        g_string_append_printf(items, " %s", result);
    }
    if (text_matches("routes|evpn|vni", item) && !g_str_equal(result, "ok")) {
        g_string_append_printf(route_items, "%s %s %s: %s\n%s", result, machine, item, detail,
                               lines ? lines : "");
    }
}

static const char *complaints; /* Of the latest essentials(), about reaching other leaves. */

/* The items that 'setup --check' has from the pod's check, for leaf1.  If it is 'alone', no host is
 * wired to leaf2. */
static const char *
essentials(bool alone)
{
    g_autoptr(GPtrArray) hosts = cloud_read_hosts();
    GData *readings = NULL;
    g_autoptr(GString) of_routes = g_string_new(NULL);
    struct device_setup setup = {.kept = &readings,
                                 .settings = cloud.settings,
                                 .hosts = hosts,
                                 .needs_operator = "failed",
                                 .add = keep_item};
    g_autoptr(GString) kept = g_string_new(NULL);

    FOR_EACH (struct host, host, hosts) {
        for (int nic = CLOUD_NICS - 1; alone && nic > 0; nic -= CLOUD_LEAVES) {
            g_ptr_array_remove(host->wires, wiring_find(host->wires, CLOUD_NIC(nic)));
        }
    }
    items = kept;
    route_items = of_routes;
    for (int i = 0; i < CLOUD_LEAVES && cloud.leaves[i]; i++) {
        ethernet_setup.examine(&setup,
                               &(struct ssh_target){.host = i ? "192.0.2.22" : "192.0.2.21"},
                               &(struct login_keys){.present = "ssh-ed25519 AAAA"});
    }
    ethernet_setup.compare(&setup);
    g_datalist_clear(&readings);
    complaints = g_intern_string(of_routes->str);
    return g_intern_string(kept->str);
}

TEST(setup_fails_a_leaf_whose_tenants_cannot_reach_another)
{
    for (size_t i = 0; i < G_N_ELEMENTS(releases); i++) {
        build_cloud(releases[i]);
        assert_string_equal(essentials(false), "evpn ok");
        fake_leaf_set_state(device("leaf1"), "vrf/" ALICE_VRF "/evpn", json_of("{'state':'Down'}"));
        assert_string_equal(essentials(false), "evpn ok; vni failed");
        fake_leaf_set_state(device("leaf1"), "vrf/" ALICE_VRF "/evpn", NULL);

        type_on("spine1", "nv set " BGP " peer-group overlay address-family l2vpn-evpn OFF");
        assert_string_equal(essentials(false), "evpn ok; bgp note");
        type_on("spine2", "nv set " BGP " peer-group overlay shutdown YES");
        assert_string_equal(essentials(false), "evpn failed");
        type_on("leaf1", "nv unset " BGP " neighbor");
        assert_string_equal(essentials(false), "evpn failed");
        assert_fails("pod check");
        assert_contains(last_rows("findings", "detail"), "it has no BGP neighbour for EVPN");
        assert_string_equal(essentials(true), "");

        type_on("leaf1", "nv unset qos roce\nnv set interface swp1s0 link mtu 1500");
        assert_string_equal(essentials(true), "mtu note; roce note");
    }
}

TEST(setup_passes_a_release_that_shows_no_sessions_and_does_not_call_it_checked)
{
    build_cloud(FAKE_LEAF_OLD_SCHEMA);
    fake_leaf_set_state(device("leaf1"), NEIGHBORS, json_of("{'10.0.1.1':{'bgpState':'Up'}}"));
    assert_string_equal(essentials(false), "evpn note");

    /* This leaf has none of the operational paths. */
    remove_pod();
    cloud.leaves[0] = fake_leaf_new("192.0.2.21", FAKE_LEAF_OLD_SCHEMA);
    fake_leaf_type(cloud.leaves[0],
                   "nv set " BGP " neighbor swp63 address-family l2vpn-evpn enable on");
    assert_string_equal(essentials(false), "evpn note; roce note; dscp note");
}

TEST(a_leaf_that_others_cannot_reach_is_named_with_its_own_mistake)
{
    for (size_t i = 0; i < G_N_ELEMENTS(releases); i++) {
        build_cloud(releases[i]);

        const struct planted_fault faults[] = {
            {"leaf1", "nv set nve vxlan source address 10.0.0.99", "route", "-",
             "nv set nve vxlan source address 10.0.0.1", true},
            {"leaf2", "nv set router bgp autonomous-system 65101", "route", "-",
             "nv set router bgp autonomous-system 65102", true},
            {"leaf1", "nv set router policy route-map lo rule 5 action deny", "route", "-",
             "nv unset router policy route-map lo rule 5", false},
            {"leaf1",
             has_new_words ? "nv set interface swp33s0-1,swp34s0-1 vrf spxpark"
                           : "nv set interface swp33s0-1,swp34s0-1 ip vrf spxpark",
             "route", "swp33-34s0-1",
             has_new_words ? "nv unset interface swp33s0-1,swp34s0-1 vrf"
                           : "nv unset interface swp33s0-1,swp34s0-1 ip vrf",
             false},
        };

        plant_and_mend(faults, G_N_ELEMENTS(faults), check_wiring);
        plant_and_mend(faults + 3, 1, check_plan);
        for (const struct planted_fault *fault = faults; fault < faults + 4; fault++) {
            g_autofree char *item = g_strdup_printf("failed %s routes", address_of(fault->device));

            type_on(fault->device, fault->typed);
            essentials(false);
            assert_true(g_str_has_prefix(complaints, item));
            assert_contains(complaints, fault->mend);
            essentials(true);
            assert_string_equal(complaints, "");
            type_on(fault->device, fault->mend);
            essentials(false);
            assert_string_equal(complaints, "");
        }
    }
}

#define OUTBOUND BGP " peer-group underlay address-family ipv4-unicast policy outbound route-map"

TEST(spines_that_pass_no_routes_on_are_found_without_tenants)
{
    build_pod(g_strdup_printf(CLOUD_PLAN, FAKE_LEAF_NEW_SCHEMA));
    cloud.leaves[0] = device("leaf1");
    cloud.leaves[1] = device("leaf2");
    type_on("spine1", "nv set " OUTBOUND " lo");
    assert_clean(check_plan());
    type_on("spine2", "nv set " OUTBOUND " lo");
    assert_int_equal(check_plan(), STATUS_FAILED);
    assert_string_equal(findings(), "fault route spine1 swp1-2s0-1; fault route spine2 swp1-2s0-1");
    assert_string_equal(first("commands"), "nv unset " OUTBOUND);
    essentials(false);
    assert_contains(complaints,
                    "failed 192.0.2.21 routes: it has no route to the VTEP of 192.0.2.22");
    type_on("spine2", "nv unset " OUTBOUND);
    assert_clean(check_plan());
    assert_contains(printed(), "No packet was sent, and ACLs and other settings beyond the plan");

    fake_leaf_set_faults(device("leaf1"),
                         (struct fake_leaf_faults){.lacks_command = FAKE_LEAF_ROUTES});
    assert_int_equal(check_plan(), STATUS_UNKNOWN);
    essentials(false);
    assert_contains(complaints, "unknown 192.0.2.21 routes");
}

static void
add_route_at_third_login(struct fake_leaf *leaf, const char *call, void *logins)
{
    if (g_str_equal(call, "login") && ++*(int *)logins == 3) {
        fake_leaf_add_output(leaf, FAKE_LEAF_ROUTES, "10.0.0.0/24 nhid 7 proto bgp metric 20\n");
        fake_leaf_add_output(leaf, "ip -oneline nexthop show", "id 7 via fe80::1 dev swp33s0\n");
    }
}

TEST(setup_waits_for_a_route_that_bgp_is_about_to_bring)
{
    int logins = 0;

    build_cloud(FAKE_LEAF_NEW_SCHEMA);
    fake_leaf_set_faults(device("leaf1"), (struct fake_leaf_faults){.lacks_routes = "10.0.0.2/32"});
    fake_leaf_add_output(
        device("leaf1"), FAKE_LEAF_ROUTES,
        "default via 192.0.2.1 dev eth0 table mgmt\n10.0.0.2 dev swp33s0 linkdown\n");
    essentials(false);
    assert_contains(complaints, "failed 192.0.2.21 routes");
    fake_leaf_before_call(device("leaf1"), add_route_at_third_login, &logins);
    essentials(false);
    assert_string_equal(complaints, "");
}

static void
bring_sessions_at_second_login(struct fake_leaf *leaf, const char *call, void *logins)
{
    if (g_str_equal(call, "login") && ++*(int *)logins == 2) {
        fake_leaf_set_state(leaf, NEIGHBORS, NULL);
    }
}

TEST(setup_waits_for_a_session_that_is_coming_up)
{
    int logins = 0;

    build_cloud(FAKE_LEAF_NEW_SCHEMA);
    fake_leaf_set_state(device("leaf1"), NEIGHBORS,
                        json_of("{'10.0.1.1':{'session-state':'active'}}"));
    fake_leaf_before_call(device("leaf1"), bring_sessions_at_second_login, &logins);
    assert_string_equal(essentials(false), "evpn ok");
}

TEST(a_tenant_needs_its_ports_and_a_route_to_each_nic)
{
    build_cloud(FAKE_LEAF_NEW_SCHEMA);

    struct ip_address nic;

    assert_true(ip_link_find_nic(fake_leaf_port(device("leaf1"), "swp1s0").address, &nic));

    struct ip_text text = ip_format(nic);
    g_autofree char *typed =
        g_strdup_printf("nv set vrf " ALICE_VRF " router static %s/32 via blackhole", text.text);
    g_autofree char *mend =
        g_strdup_printf("nv unset vrf " ALICE_VRF " router static %s/32", text.text);
    const struct planted_fault faults[] = {{"leaf1", typed, "vni", "-", mend, false},
                                           {"leaf2", typed, "vni", "-", mend, false}};

    plant_and_mend(faults, G_N_ELEMENTS(faults), check_plan);
    fake_leaf_set_faults(device("leaf2"), (struct fake_leaf_faults){.lacks_routes = text.text});
    check_wiring();
    assert_contains(first("detail"), "lacks a route to a NIC");
    assert_contains(essentials(false), "evpn ok");
    assert_contains(complaints, "failed 192.0.2.22 vni");
    fake_leaf_set_faults(device("leaf2"), (struct fake_leaf_faults){0});

    type_on("leaf1", "nv set interface swp1s0 link state down");
    type_on("leaf2", "nv unset interface swp1s0 ipv4 address");
    assert_int_equal(check_plan(), STATUS_FAILED);
    assert_string_equal(
        last_rows("findings", "switch ports detail"),
        "leaf1 swp1s0 a tenant's port is shut; leaf2 swp1s0 a tenant's port has no address");
}

TEST(a_rail_only_site_can_say_so)
{
    build_cloud(FAKE_LEAF_NEW_SCHEMA);
    type_on("leaf1", "nv unset " BGP " neighbor");
    type_on("leaf2", "nv unset " BGP " neighbor");
    essentials(false);
    assert_contains(complaints, "'rail_only = yes'");
    assert_fails("pod check");
    assert_contains(first("deed"), "'rail_only = yes'");
    cloud_configure("rail_only = yes\n");
    essentials(false);
    assert_string_equal(complaints, "");
    assert_clean(run("pod check"));

    /* Here a rail is on two leaves. */
    build_pod(g_strdup("hosts = gpu[1-2]\nhosts_per_unit = 1\nrails = 1\nrails_per_leaf = 1\n"
                       "spines = 1\nlinks = 1\n"));
    type_on("spine-s00", "nv set " OUTBOUND " lo");
    assert_int_equal(check_plan(), STATUS_FAILED);
}

TEST(wrong_uses_are_refused)
{
    assert_int_equal(run("pod check --plan x --switch 192.0.2.23"), STATUS_USAGE);
    assert_int_equal(run("pod check --switch spine1"), STATUS_USAGE);
    last.input = "tiers = 7\nhosts = a\n";
    assert_int_equal(run("pod check --plan -"), STATUS_USAGE);
    assert_contains(last.complaints->str, "tiers");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        POD_TEST(a_clean_pod_has_no_finding_and_is_read_once_and_not_changed),
        POD_TEST(each_wrong_setting_is_named_alone_and_the_printed_line_mends_it),
        POD_TEST(most_of_them_need_no_plan),
        POD_TEST(a_cable_is_named_once_with_what_to_do),
        POD_TEST(the_cables_of_hosts_are_judged_only_where_a_host_is_heard),
        POD_TEST(a_session_or_a_vni_that_is_down_for_no_known_cause_is_named),
        POD_TEST(routes_that_are_on_their_way_are_no_fault),
        POD_TEST(whatever_could_not_be_read_is_unknown),
        POD_TEST(planes_need_not_see_each_other_and_three_tiers_are_read_whole),
        POD_TEST(the_same_fault_on_many_switches_is_printed_once),
        POD_TEST(new_host_keys_are_recorded_only_on_request),
        POD_TEST(setup_fails_a_leaf_whose_tenants_cannot_reach_another),
        POD_TEST(setup_passes_a_release_that_shows_no_sessions_and_does_not_call_it_checked),
        POD_TEST(a_leaf_that_others_cannot_reach_is_named_with_its_own_mistake),
        POD_TEST(spines_that_pass_no_routes_on_are_found_without_tenants),
        POD_TEST(setup_waits_for_a_route_that_bgp_is_about_to_bring),
        POD_TEST(setup_waits_for_a_session_that_is_coming_up),
        POD_TEST(a_tenant_needs_its_ports_and_a_route_to_each_nic),
        POD_TEST(a_rail_only_site_can_say_so),
        POD_TEST(wrong_uses_are_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
