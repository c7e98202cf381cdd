/* The switches' scripts, run by a real shell whose 'nv' only notes what it is told. */
#include "plans.h"

#include "planes/ethernet/port.h"
#include "planes/ethernet/vrf.h"
#include "pod/script.h"
#include "pod/wanted.h"
#include "util/machine.h"

#define KEY "public_key = ssh-ed25519 AAAAC3Nz onefabric\n"

/* $1 is the applied configuration, and $2 what it is once anything has been set.  A command that
 * begins with $3 fails. */
#define NV                                                                                         \
    "first=$1 later=$2 refused=$3\n"                                                               \
    "nv() {\n"                                                                                     \
    "    case \"$*\" in \"$refused\"*) return 1 ;; esac\n"                                         \
    "    if [ \"$2\" = show ]; then echo \"$first\"; else first=$later; echo \"nv $*\"; fi\n"      \
    "}\n"

#define IP(address) "ip() { echo '2: eth0    inet " address "/24 scope global eth0'; }\n"

/* What the shell prints when 'before' and the script are typed in, and one more command. */
static char *
paste_after(const char *before, const struct pod *pod, const char *name, const char *first,
            const char *later, const char *refused)
{
    g_autofree char *script = pod_script(pod, switch_named(pod, name));
    g_autofree char *typed = g_strconcat(NV, before, script, "echo \"ended with $?\"\n", NULL);
    g_autoptr(machine_t) here = machine_here();
    char *printed =
        machine_run(here, NULL, typed, "sh -s \"$@\" 2>&1", first, later, refused, NULL);

    assert_non_null(printed);
    return printed;
}

/* On the switch that has the planned address. */
static char *
paste(const struct pod *pod, const char *name, const char *first, const char *later,
      const char *refused)
{
    g_autofree char *ip =
        g_strdup_printf(IP("%s"), ip_format(switch_named(pod, name)->management).text);

    return paste_after(ip, pod, name, first, later, refused);
}

TEST(a_script_stops_on_another_switch)
{
    static const struct {
        const char *before, *applied;
        bool is_applied;
    } cases[] = {
        {IP("192.0.2.26"), "nv set system hostname cumulus", false},
        {IP("192.0.2.210"), "nv set system hostname leaf011", false},
        {"ip() { return 1; }\n", "", false},
        {IP("192.0.2.26") "ONEFABRIC_SWITCH=spine01\n", "", false},
        {IP("192.0.2.26") "ONEFABRIC_SWITCH=leaf01\n", "", true},
        {IP("192.0.2.26"), "nv set evpn enable on\nnv set system hostname leaf01", true},
    };
    g_autoptr(pod_t) pod = plan_of(SMALL_POD SMALL_SWITCHES);

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *said =
            paste_after(cases[i].before, pod, "leaf01", cases[i].applied, "", "nothing");

        if (cases[i].is_applied) {
            assert_contains(said, "nv config apply\nended with 0");
        } else {
            assert_contains(said, "neither the address 192.0.2.21 nor the name leaf01");
            assert_contains(said, "ended with 1");
            assert_null(strstr(said, "nv "));
        }
    }
}

TEST(each_switch_gets_the_words_of_its_release)
{
    static const char *const lines[][2] = {
        {"interface swp1s0,swp1s1,swp2s0,swp2s1,swp3s0,swp3s1,swp4s0,swp4s1 vrf spxpark",
         "swp4s1 ip vrf spxpark"},
        {"interface lo ipv4 address 10.253.128.1/32", "interface lo ip address 10.253.128.2/32"},
        {"set qos roce state enabled", "set qos roce enable on"},
        {"swp33s0 router adaptive-routing state enabled",
         "swp33s0 router adaptive-routing enable on"},
        {"aspath-ignore enabled", "aspath-ignore on"},
        {"overlay address-family ipv4-unicast state disabled", "ipv4-unicast enable off"},
        {"swp33s0 qos pfc-watchdog state enable\n", "swp33s0 qos pfc-watchdog state enable\n"},
        {"encapsulation dscp action copy", "decapsulation dscp action preserve"},
        {"set system ssh-server vrf mgmt", "set system api listening-address localhost"},
        {"user onefabric role nvue-admin",
         " key AAAAC3Nz\nnv config apply\nnv config apply\nended with 0"},
    };
    g_autoptr(pod_t) pod = plan_of(SMALL_POD KEY SMALL_SWITCHES);
    g_autofree char *newer = paste(pod, "leaf01", "", "", "nothing");
    g_autofree char *older = paste(pod, "leaf02", "", "", "nothing");

    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
        assert_contains(newer, lines[i][0]);
        assert_contains(older, lines[i][1]);
    }
    assert_null(strstr(newer, " enable o"));
    assert_null(strstr(older, "abled"));
}

TEST(a_switch_with_tenants_is_left_alone)
{
    static const char *const tenants[] = {
        "nv set vrf spx100001 router bgp state enabled",
        "nv set evpn enable on\nnv set vrf RED evpn vni 4001",
        "nv set bridge domain br_default vlan 2000 vni 200000",
    };
    g_autoptr(pod_t) pod = plan_of(SMALL_POD KEY SMALL_SWITCHES);
    const char *parked = "nv set vrf spxpark table auto\nnv set interface swp1s0 vrf spxpark";
    g_autofree char *again = paste(pod, "leaf01", parked, parked, "nothing");

    assert_contains(again, "nv config apply\nended with 0");
    for (size_t i = 0; i < G_N_ELEMENTS(tenants); i++) {
        g_autofree char *at_once = paste(pod, "leaf01", tenants[i], tenants[i], "nothing");
        g_autofree char *meanwhile = paste(pod, "leaf01", "", tenants[i], "nothing");

        assert_true(g_str_has_prefix(at_once, "This switch has tenants"));
        assert_null(strstr(at_once, "nv "));
        assert_contains(at_once, "ended with 1");
        assert_null(strstr(meanwhile, "nv config apply"));
        assert_contains(meanwhile, "nv config detach\nended with 1");
    }
}

TEST(a_command_that_fails_leaves_nothing_applied)
{
    g_autoptr(pod_t) pod = plan_of(SMALL_POD KEY SMALL_SWITCHES);
    g_autofree char *unread = paste(pod, "leaf01", "", "", "config show");
    g_autofree char *refused = paste(pod, "leaf01", "", "", "set router adaptive-routing");

    assert_string_equal(unread, "ended with 1\n");
    assert_contains(refused, "pfc-watchdog state enable\nnv config detach\nended with 1");
}

TEST(the_spare_ports_of_a_hosts_cage_are_parked)
{
    g_autoptr(pod_t) pod = plan_of("hosts = h\nhosts_per_unit = 1\nbreakout = 4");
    g_autofree char *script = pod_script(pod, switch_named(pod, "leaf-su00-r0"));

    assert_contains(script, "nv set interface swp1s0,swp1s1,swp1s2,swp1s3 vrf spxpark\n");
}

TEST(what_is_left_out_is_said)
{
    g_autoptr(pod_t) pod = plan_of("hosts = h\nbreakout = 1");
    g_autofree char *script = pod_script(pod, switch_named(pod, "leaf-su00-r0"));

    assert_contains(script, "# Adaptive routing is left out");
    assert_contains(script, "# The account of onefabric is left out");
    assert_contains(script, "nv set interface swp1,swp2,");
    assert_null(strstr(script, "adaptive-routing"));
    assert_null(strstr(script, "breakout"));
}

static json_t *
apply_settings(const GPtrArray *settings)
{
    json_t *root = json_object();

    FOR_EACH (struct pod_setting, setting, settings) {
        bool is_set = g_str_has_suffix(setting->path, "link/state") || strchr(setting->value, '/');

        json_put(root, setting->path,
                 is_set ? json_pack("{s:{}}", setting->value) : json_string(setting->value));
    }
    return root;
}

TEST(a_planned_leaf_has_its_underlay_and_its_ports_are_parked)
{
    g_autoptr(pod_t) pod = plan_of(SMALL_POD SMALL_SWITCHES);

    FOR_EACH (struct pod_rail, rail, pod->rails) {
        const char *release = rail->leaf->release;
        g_autoptr(GPtrArray) settings = pod_wanted(pod, rail->leaf, release_number(release));
        g_autoptr(json_t) applied = apply_settings(settings);
        g_autoptr(tree_t) tree = tree_new_of_release(applied, release, NULL);
        struct wire *wire =
            wire_new(rail->address, ip_format(rail->nic_ip).text, "192.0.2.21", rail->port.name);
        g_auto(port_setting_t) port = port_setting_read(tree, wire);

        assert_true(vrf_check_underlay(tree, NULL));
        assert_string_equal(port.vrf, PARKING_VRF);
        assert_false(port.up);
        assert_null(port_routed_use(tree, wire));
        wire_free(wire);
    }
}

int
run_script_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_script_stops_on_another_switch),
        cmocka_unit_test(each_switch_gets_the_words_of_its_release),
        cmocka_unit_test(a_switch_with_tenants_is_left_alone),
        cmocka_unit_test(a_command_that_fails_leaves_nothing_applied),
        cmocka_unit_test(the_spare_ports_of_a_hosts_cage_are_parked),
        cmocka_unit_test(what_is_left_out_is_said),
        cmocka_unit_test(a_planned_leaf_has_its_underlay_and_its_ports_are_parked),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
