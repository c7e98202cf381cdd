/* The plan against NVIDIA's reference design, and what it refuses. */
#include "plans.h"

#include "pod/sheets.h"
#include "util/text.h"

static const struct pod_rail *
rail_of(const struct pod *pod, const char *host, int number, int rail_plane)
{
    FOR_EACH (struct pod_rail, rail, pod->rails) {
        if (g_str_equal(rail->host, host) && rail->rail == number &&
            rail->rail_plane == rail_plane) {
            return rail;
        }
    }
    assert_string_equal(host, "");
    return NULL;
}

static int
count_role(const struct pod *pod, enum pod_role role)
{
    int count = 0;

    FOR_EACH (struct pod_switch, device, pod->switches) {
        count += device->role == role;
    }
    return count;
}

/* Plane 1, rail 5, pod 6, unit 2 and host 7, as far as the fabric has them. */
TEST(addresses_are_those_of_the_reference_design)
{
    static const struct {
        const char *conf;
        int slot, rail_plane;
        const char *address;
        int rail_prefix, plane_prefix;
    } vectors[] = {
        {"", 2 * 32 + 7, 0, "172.26.2.14", 15, 12},
        {"planes = 2", 2 * 64 + 7, 1, "172.21.66.14", 18, 14},
        {"planes = 4", 2 * 128 + 7, 1, "172.21.66.14", 18, 14},
        {"tiers = 3\nunits_per_pod = 4", (6 * 4 + 2) * 32 + 7, 0, "10.166.2.14", 11, 8},
        {"tiers = 3\nunits_per_pod = 4\nplanes = 2", (6 * 4 + 2) * 64 + 7, 1, "10.105.130.14", 13,
         10},
        {"tiers = 3\nunits_per_pod = 4\nplanes = 2\nipv6 = yes", (6 * 4 + 2) * 64 + 7, 1,
         "fd02:1:506:207::1", 40, 32},
        {"rail_range = 100.64.0.0/10", 2 * 32 + 7, 0, "100.74.2.14", 15, 12},
        {"rail_range = 10.20.0.0/16", 2 * 32 + 7, 0, "10.20.160.142", 19, 16},
        {"rail_range = 2001:db8:7::/48\nipv6 = yes\nplanes = 2", 2 * 64 + 7, 1,
         "2001:db8:7:d087::1", 52, 49},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(vectors); i++) {
        g_autoptr(pod_t) pod = plan_of("hosts = -*%d,h\n%s", vectors[i].slot, vectors[i].conf);

        assert_string_equal(ip_format(rail_of(pod, "h", 5, vectors[i].rail_plane)->nic_ip).text,
                            vectors[i].address);
        assert_int_equal(pod->rail_prefix, vectors[i].rail_prefix);
        assert_int_equal(pod->plane_prefix, vectors[i].plane_prefix);
    }
}

static void
check_cable(const char *csv, const char *lower, int lower_split, const char *upper, int upper_split)
{
    g_autofree char *row =
        g_strdup_printf(",%s,swp%ds%d,%s,swp%ds%d,", lower, 1 + lower_split / 2, lower_split % 2,
                        upper, 1 + upper_split / 2, upper_split % 2);

    assert_contains(csv, row);
}

TEST(two_tiers_have_the_reference_ports_at_every_size)
{
    for (int units = 1; units <= 32; units++) {
        g_autoptr(pod_t) pod = plan_of("hosts = -*%d,h", units * 32 - 1);
        g_autofree char *csv = pod_cables_csv(pod);
        int links = 128 / (4 * units);
        int spines = 64 / links;
        g_autofree char *leaf = g_strdup_printf("leaf-su%02d-r1", units - 1);
        g_autofree char *spine = g_strdup_printf("spine-s%02d", spines - 1);
        int number = 4 * (units - 1) + 1;

        assert_int_equal(count_role(pod, POD_SPINE), spines);
        assert_int_equal(pod->cables->len, 4 * spines * links);
        check_cable(csv, leaf, 64, "spine-s00", number * links);
        check_cable(csv, leaf, 64 + spines * links - 1, spine, number * links + links - 1);
        assert_string_equal(rail_of(pod, "h", 1, 0)->leaf->name, leaf);
        assert_string_equal(rail_of(pod, "h", 1, 0)->port.name, "swp32s0");
        assert_string_equal(rail_of(pod, "h", 5, 0)->leaf->name, leaf);
        assert_string_equal(rail_of(pod, "h", 5, 0)->port.name, "swp32s1");
        assert_int_equal(switch_named(pod, leaf)->asn, 4200000000U + number);
        assert_int_equal(switch_named(pod, spine)->asn, 4201000000U);
        assert_int_equal(switch_named(pod, leaf)->evpn_peers->len, 2);
        assert_int_equal(switch_named(pod, "spine-s01")->evpn_peers->len, 4);
    }
}

/* 16 pods of 4 units: 8 links to each of 8 spines, and 2 to each of 16 super-spines. */
TEST(three_tiers_have_the_reference_ports)
{
    g_autoptr(pod_t) pod = plan_of(
        "tiers = 3\nunits_per_pod = 4\nfinal_hosts = 2048\nhosts = -*%d,h", (6 * 4 + 2) * 32);
    g_autofree char *csv = pod_cables_csv(pod);
    const struct pod_switch *leaf = switch_named(pod, "leaf-pod06-su02-r1");

    assert_int_equal(count_role(pod, POD_SPINE), 4 * 8);
    assert_int_equal(count_role(pod, POD_SUPER_SPINE), 8 * 16);
    check_cable(csv, leaf->name, 64 + 3 * 8 + 5, "spine-pod06-r1-s03", 2 * 8 + 5);
    check_cable(csv, "spine-pod06-r1-s03", 32 + 9 * 2 + 1, "ssp-group03-s09", (6 * 4 + 1) * 2 + 1);
    assert_int_equal(switch_named(pod, "spine-pod06-r1-s03")->asn, 4201000000U + 6 * 4 + 1);
    assert_int_equal(switch_named(pod, "ssp-group03-s09")->asn, 4202000000U);
    assert_int_equal(leaf->evpn_peers->len, 8);
    assert_ptr_equal(leaf->evpn_peers->pdata[3], switch_named(pod, "ssp-group03-s00"));
}

TEST(each_plane_has_a_leaf_for_each_rail_and_a_function_of_each_nic)
{
    g_autoptr(pod_t) two = plan_of("hosts = a,b\nplanes = 2\ninterfaces = eth_r[0-7]_p[0-1]");
    g_autoptr(pod_t) four = plan_of("hosts = h[0-5]\nplanes = 4\nrails = 1\npci = 0001:03:00.0");
    g_autofree char *two_csv = pod_cables_csv(two);
    g_autofree char *four_csv = pod_cables_csv(four);

    assert_contains(two_csv, "host-leaf,b,eth_r3_p1,leaf-p1-su00-r3,swp1s1,1,3,0000:5e:00.1\n");
    assert_contains(four_csv,
                    "host-leaf,h5,enP1p3s0f3np3,leaf-p3-su00-r0,swp2s1,3,0,0001:03:00.3\n");
    assert_int_equal(two->final_hosts, 64);
    assert_int_equal(four->final_hosts, 128);
}

TEST(a_small_site_chooses_its_shape)
{
    g_autoptr(pod_t) pod = plan_of(SMALL_POD SMALL_SWITCHES);
    g_autofree char *cabling = pod_cabling_csv(pod);

    assert_contains(cabling, "gpu01,0000:4f:00.0,172.20.0.0,192.0.2.21,swp2s0\n");
    assert_contains(cabling, "gpu02,0000:dc:00.0,172.30.0.2,192.0.2.22,swp4s1\n");
    assert_int_equal(pod->switches->len, 3);
    assert_int_equal(pod->cables->len, 2);
}

TEST(names_are_expanded_in_their_order)
{
    g_autoptr(pod_t) pod = plan_of("hosts = g[098-100, 7] - r[1-2]n[09-10].dc;x,-*2,y");
    g_autoptr(GString) names = g_string_new(NULL);

    FOR_EACH (char, host, pod->hosts) {
        text_append_item(names, " ", host);
    }
    assert_string_equal(names->str, "g098 g099 g100 g7 r1n09.dc r1n10.dc r2n09.dc r2n10.dc x y");
    assert_string_equal(rail_of(pod, "y", 0, 0)->port.name, "swp13s0");
}

TEST(a_file_as_an_editor_saves_it_gives_the_same_plan)
{
    g_autoptr(pod_t) pod = plan_of("# Hall 2\r\n\r\nHosts = \"a, b\"  # more soon\r\nIPV6=Yes\r\n"
                                   "  [ Leaf-SU00-r0 ]  # top\r\n\tname = 'top'\r");

    assert_int_equal(pod->hosts->len, 2);
    assert_string_equal(rail_of(pod, "b", 0, 0)->leaf->name, "top");
    assert_string_equal(ip_format(rail_of(pod, "b", 0, 0)->nic_ip).text, "fd02:0:0:1::1");
}

TEST(what_is_impossible_is_refused_with_the_reason)
{
    static const char *const cases[][2] = {
        {"", "the pod has no hosts"},
        {"hosts = -", "the pod has no hosts"},
        {"hosts = h[1-1025]", "2 tiers hold at most 1024 hosts"},
        {"hosts = h[1-1025]\nplanes = 2", "2 tiers hold at most 1024 hosts"},
        {"hosts = h[1-4097]\nplanes = 4", "2 tiers hold at most 4096 hosts"},
        {"hosts = h[1-99999999][1-99999999]", "more than the limit of 8192"},
        {"hosts = -*2000000000", "more than the limit of 8192"},
        {"hosts = h[1-33]\nfinal_hosts = 20", "has 33 slots, but the pod was planned for 32"},
        {"hosts = h[9-1]", "write ascending numbers"},
        {"hosts = h[1-2", "which is no name"},
        {"hosts = a,b,A", "has A twice"},
        {"hosts = a$(reboot)", "which is no name"},
        {"hosts = =a", "which is no name"},
        {"hosts = a\"b", "which is no name"},
        {"hosts = spine-s00", "a host and spine-s00 both have the name"},
        {"hosts = h\nplanes = hwplb", "hwplb is not supported: it puts one address on several"},
        {"hosts = h\nplanes = 3", "write one of 1|2|4"},
        {"hosts = h\nrails_per_leaf = 3", "8 rails cannot be shared out"},
        {"hosts = h\nhosts_per_unit = 33", "need 66 ports of a leaf, which has 64"},
        {"hosts = h\nspines = 3\nlinks = 22", "a leaf has 64 ports for the tier above"},
        {"hosts = h\nlinks = 33", "a spine has 128 ports for the tier below"},
        {"hosts = h\nsuper_spines = 2", "are for 3 tiers"},
        {"hosts = h\ntiers = 3\nunits_per_pod = 1\nfinal_hosts = 1056",
         "a super-spine has 128 ports"},
        {"hosts = h[1-65]\nhosts_per_unit = 1\nrails = 1", "has room for 64 units"},
        {"hosts = h[1-33]\nhosts_per_unit = 1\nrails = 1\ntiers = 3\nunits_per_pod = 1",
         "has room for 32 pods"},
        {"hosts = h\nrail_range = 10.0.0.0/24", "is a /24, and the final size needs a /23"},
        {"hosts = h\nipv6 = yes\nrail_range = fe80::/24", "rail_range has link-local"},
        {"hosts = h\nipv6 = yes\nrail_range = fec0::/24", "rail_range has reserved"},
        {"hosts = h\nipv6 = yes\nrail_range = ff02::/24", "rail_range has multicast"},
        {"hosts = h\nrail_range = 169.240.0.0/12", "rail_range has link-local"},
        {"hosts = h\nrail_range = 240.0.0.0/12", "rail_range has reserved"},
        {"hosts = h\nleaf_loopbacks = 127.0.0.1/24", "leaf_loopbacks has host-local"},
        {"hosts = h\nspine_loopbacks = 169.254.0.1/24", "spine_loopbacks has link-local"},
        {"hosts = h\nmanagement = 224.0.0.1/24", "management has multicast"},
        {"hosts = h\n[spine-s00]\nmanagement = 169.254.0.1", "[spine-s00] has link-local"},
        {"hosts = h\nrail_range = 10.0.0.1/16", "write 10.0.0.0/16"},
        {"hosts = h\nrail_range = fd02::/24", "with ipv6 = no"},
        {"hosts = h\nleaf_loopbacks = 172.18.0.60/24",
         "leaf_loopbacks overlaps rail 1 in rail_range"},
        {"hosts = h\ntiers = 3\nunits_per_pod = 1\nfinal_hosts = 1024", "overlaps rail 7"},
        {"hosts = h\nspine_loopbacks = 10.253.128.4/24", "spine_loopbacks overlaps leaf_loopbacks"},
        {"hosts = h\nmanagement = 10.253.0.1/16", "management overlaps leaf_loopbacks"},
        {"hosts = h\nmanagement = 10.0.0.250/24",
         "has room for 5 switches, and the final size has 6"},
        {"hosts = h\nleaf_asn = 65001\nspine_asn = 65004", "overlaps leaf_asn at 65004"},
        {"hosts = h\nleaf_asn = 65533", "overlaps a number that BGP reserves at 65535"},
        {"hosts = h\nleaf_asn = 4294967293", "from 1 to 4294967291"},
        {"hosts = h\nrails = 2\npci = 40:00.0,18:00.0", "rails count in PCI order"},
        {"hosts = h\nrails = 2\npci = 18:00.0,18:00.1", "list each NIC once"},
        {"hosts = h\npci = 18:00.0", "pci has 1 addresses, and rails is 8"},
        {"hosts = h\nrails = 1\nplanes = 2\npci = 18:00.7", "leaves no function"},
        {"hosts = h\ninterfaces = eth[1-7]", "interfaces needs 8 names"},
        {"hosts = h\nrelease = 5.8.0", "from 5.9 on"},
        {"hosts = h\nrelease = 5.16;reboot", "from 5.9 on"},
        {"hosts = h\nuser = a;b", "write the name of an account"},
        {"hosts = h\npublic_key = ssh-ed25519 AAAA;reboot", "is not a public key"},
        {"hosts = h\nspine = 2", "unknown key 'spine'"},
        {"hosts = h\n[leaf-su01-r0]", "no switch has the place [leaf-su01-r0]"},
        {"hosts = h\n[spine-s00]\n[spine-s00]", "comes twice"},
        {"hosts = h\n[spine-s00]\nspines = 2", "below [spine-s00], which takes name"},
        {"hosts = h\n[spine-s00]\nname = ../a", "[spine-s00]: name is '../a'"},
        {"hosts = h\n[spine-s00]\nmanagement = 172.16.0.1", "in [spine-s00] overlaps rail 0"},
        {"hosts = h\nfinal_hosts = 64\n[spine-s00]\nmanagement = 192.168.200.22",
         "leaf-su01-r3 and spine-s00 both have the management address"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(pod_t) pod = pod_from_text(cases[i][0], &error);

        assert_contains(pod ? cases[i][0] : error->message, cases[i][1]);
        assert_true(error_is(error, ERROR_USAGE));
    }
}

int
run_design_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(addresses_are_those_of_the_reference_design),
        cmocka_unit_test(two_tiers_have_the_reference_ports_at_every_size),
        cmocka_unit_test(three_tiers_have_the_reference_ports),
        cmocka_unit_test(each_plane_has_a_leaf_for_each_rail_and_a_function_of_each_nic),
        cmocka_unit_test(a_small_site_chooses_its_shape),
        cmocka_unit_test(names_are_expanded_in_their_order),
        cmocka_unit_test(a_file_as_an_editor_saves_it_gives_the_same_plan),
        cmocka_unit_test(what_is_impossible_is_refused_with_the_reason),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
