/* What iproute2 prints on a leaf. */
#include "unit/support.h"

#include "planes/ethernet/kernel_routes.h"
#include "planes/ethernet/kernel_rules.h"

static const char links[] =
    "[{'ifname':'lo','flags':['LOOPBACK','UP']},"
    " {'ifname':'swp1','flags':['UP'],'master':'red'}, {'ifname':'swp2','flags':[],'master':'br'},"
    " {'ifname':'swp3','flags':['UP']},"
    " {'ifname':'red','flags':['UP'],'linkinfo':{'info_kind':'vrf','info_data':{'table':1002}}},"
    " {'ifname':'br','flags':['UP'],'linkinfo':{'info_kind':'bridge','info_data':{'vlan_filtering':1}}}]";

static struct kernel *
kernel_of(const char *link_list, const char *vlans, const char *ipv4, const char *ipv6,
          const char *nexthops, GError **error)
{
    g_autoptr(kernel_t) kernel = kernel_new();
    g_autofree char *link_json = g_strdelimit(g_strdup(link_list), "'", '"');
    g_autofree char *vlan_json = g_strdelimit(g_strdup(vlans), "'", '"');
    g_auto(GStrv) texts = g_strdupv((char **)(const char *[]){ipv4, ipv6, nexthops, NULL});

    if (!kernel_add_links(kernel, link_json, vlan_json, "[]", error) ||
        !kernel_add_routes(kernel, texts, texts[2], error)) {
        return NULL;
    }
    return g_steal_pointer(&kernel);
}

static const char *
describe_routes(const struct kernel *kernel)
{
    g_autoptr(GString) text = g_string_new(NULL);

    FOR_EACH_VALUE (struct kernel_route, route, kernel->routes) {
        g_string_append_printf(text, "%s %s/%d %s %d; ", route->table,
                               route->has_prefix ? ip_format(route->prefix.network).text : "any",
                               route->has_prefix ? route->prefix.length : 0, route->link->name,
                               route->vni);
    }
    return g_intern_string(text->str);
}

TEST(each_next_hop_is_a_route_and_a_vrfs_own_gateways_count_once)
{
    g_autoptr(kernel_t) kernel = kernel_of(
        links, "[{'ifname':'swp2','vlans':[{'vlan':5,'flags':['PVID']},{'vlan':10,'vlanEnd':20}]}]",
        "10.0.0.0/8 table 1002 proto bgp \\\tnexthop via 10.1.1.1 dev swp3 weight 1 \\\t"
        "nexthop  encap ip id 77 src 0.0.0.0 dst 10.1.1.2 ttl 0 tos 0 via 10.1.1.2 dev br weight 1 onlink \n"
        "10.2.0.0/16 via 10.1.1.1 dev swp1 table red \n10.3.0.0/16 via 10.1.1.1 dev swp1 table red \n"
        "local 10.1.1.0 dev swp1 table red proto kernel scope host \nblackhole 10.4.0.0/16 \n"
        "10.5.0.0/16 nhid 3 \n",
        "fe80::/64 dev swp1 table red proto kernel metric 256 pref medium\nff00::/8 dev swp1 table red\n"
        "2001:db8::/64 dev swp3 table red metric 1024 pref medium\n",
        "id 3 blackhole proto zebra\n", NULL);
    const struct kernel_link *port = g_hash_table_lookup(kernel->by_name, "swp2");

    assert_string_equal(describe_routes(kernel), "red 10.0.0.0/8 swp3 0; red 10.0.0.0/8 br 77; "
                                                 "red any/0 swp1 0; red 2001:db8::/64 swp3 0; ");
    assert_false(port->up);
    assert_int_equal(port->untagged, 5);
    assert_int_equal(g_array_index(port->vlans, struct vlan_range, 1).last, 20);
}

TEST(output_that_is_not_understood_is_never_an_empty_leaf)
{
    static const char *const cases[][4] = {
        {"[]", "[]", "", ""},
        {"{}", "[]", "", ""},
        {"[{}]", "[]", "", ""},
        {"[{'ifname':'swp1','master':'gone'}]", "[]", "", ""},
        {links, "", "", ""},
        {links, "{'swp2':[{'vlan':1}]}", "", ""},
        {links, "[{'ifname':'gone'}]", "", ""},
        {links, "[]", "Error: ipv4: FIB table does not exist.\n", ""},
        {links, "[]", "throw\n", ""},
        {links, "[]", "10.0.0.0/33 dev swp1\n", ""},
        {links, "[]", "10.0.0.0/8 dev gone\n", ""},
        {links, "[]", "10.0.0.0/8 table red\n", ""},
        {links, "[]", "10.0.0.0/8 nhid 4\n", ""},
        {links, "[]", "10.0.0.0/8 nhid 4\n", "id 4 group 4\n"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;

        assert_null(kernel_of(cases[i][0], cases[i][1], cases[i][2], "", cases[i][3], &error));
        assert_non_null(error);
    }
}

#define FOR_VRFS "1000:\tfrom all lookup [l3mdev-table]\n"
#define LAST_RULES "32765:\tfrom all lookup local\n32766:\tfrom all lookup main\n"
#define USUAL FOR_VRFS LAST_RULES
#define CLOSED "unreachable default table red metric 4278198272 \n"
#define CLOSED_6 "unreachable default dev lo table red metric 4278198272 pref medium\n"

/* The other tables in which the packets of the VRF red are looked up. */
static const char *
crossings_of(const char *link_list, bool is_ipv6, const char *routes, const char *rules)
{
    static const char *const causes[] = {"rule", "open", "throw"};
    g_autoptr(kernel_t) kernel = kernel_of(link_list, "[]", is_ipv6 ? CLOSED : routes,
                                           is_ipv6 ? routes : CLOSED_6, "", NULL);
    g_autofree char *ipv4 = g_strdup(is_ipv6 ? USUAL : rules);
    g_autofree char *ipv6 = g_strdup(is_ipv6 ? rules : USUAL);
    g_autoptr(GString) text = g_string_new(NULL);

    kernel_add_rules(kernel, (char *[]){ipv4, ipv6});
    FOR_EACH_VALUE (struct kernel_rule, rule, kernel->rules) {
        if (g_str_equal(rule->from, "red") && rule->is_ipv6 == is_ipv6) {
            g_string_append_printf(text, "%s %s/%d;", causes[rule->cause], rule->table,
                                   rule->prefix.length);
        }
    }
    return g_intern_string(text->str);
}

TEST(a_lookup_leaves_a_vrf_unless_a_default_route_ends_it)
{
    static const char *const cases[][2] = {
        {CLOSED, ""},
        {"unreachable default table 1002 metric 8192 \n", ""},
        {"blackhole default nhid 5 dev lo table red proto static metric 20 \n", ""},
        {"prohibit default table red \n", ""},
        {"default via 10.1.1.1 dev swp1 table red proto bgp metric 20 onlink \n", ""},
        {"default table red \\\tnexthop via 10.1.1.1 dev swp1 weight 1 dead linkdown \\\t"
         "nexthop via 10.1.1.2 dev swp1 weight 1 \n",
         ""},
        {"", "open default/0;"},
        {"unreachable default metric 4278198272 \n", "open default/0;"},
        {"unreachable 10.0.0.0/8 table red \n", "open default/0;"},
        {"unreachable default tos 0x10 table red \n", "open default/0;"},
        {"default via 10.1.1.1 dev swp1 table red dead linkdown \n", "open default/0;"},
        {CLOSED "throw 10.2.0.0/16 table red \n", "throw default/16;"},
        {CLOSED "throw default table red metric 5 \n", "throw default/0;"},
        {CLOSED "throw 10.2.0.0/16 table 7 \n", ""},
    };
    static const char *const cases_6[][2] = {
        {CLOSED_6, ""},
        {"unreachable default dev lo table red metric 4278198272 error -113 pref medium\n", ""},
        {"default via fe80::1 dev swp1 table red metric 20 pref medium\n", ""},
        {"", "open default/0;"},
        {"unreachable default from fd05::/64 dev lo table red metric 1024 pref medium\n",
         "open default/0;"},
        {CLOSED_6 "throw fd02::/16 dev lo table red metric 1024 pref medium\n",
         "throw default/16;"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_string_equal(crossings_of(links, false, cases[i][0], USUAL), cases[i][1]);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(cases_6); i++) {
        assert_string_equal(crossings_of(links, true, cases_6[i][0], USUAL), cases_6[i][1]);
    }
}

TEST(only_a_rule_that_takes_all_packets_keeps_them_from_the_later_ones)
{
    static const char *const cases[][3] = {
        {CLOSED, LAST_RULES, "rule default/0;"},
        {CLOSED, "500:\tfrom all iif swp1 goto 32766\n" USUAL, "rule default/0;"},
        {CLOSED, "500:\tfrom all goto 1000\n" USUAL, ""},
        {CLOSED, "500:\tfrom all iif swp3 goto 32766\n" USUAL, ""},
        {CLOSED, "1000:\tfrom 10.0.0.0/8 lookup [l3mdev-table]\n" LAST_RULES, "rule default/0;"},
        {CLOSED, "1000:\tfrom all fwmark 0x1 lookup [l3mdev-table]\n" LAST_RULES,
         "rule default/0;"},
        {CLOSED, "1000:\tfrom all lookup [l3mdev-table] proto kernel\n" LAST_RULES, ""},
        {CLOSED, "200:\tfrom all iif red lookup red\n" LAST_RULES, ""},
        {CLOSED, "200:\tfrom all iif swp1 lookup red\n" LAST_RULES, "rule default/0;"},
        {CLOSED, "200:\tfrom all iif red lookup red suppress_prefixlength 0\n" LAST_RULES,
         "rule default/0;"},
        {CLOSED, FOR_VRFS "2000:\tfrom all iif swp1 lookup 7\n" LAST_RULES, ""},
        {"", FOR_VRFS "2000:\tfrom all iif swp1 lookup 7\n" LAST_RULES, "open 7/0;open default/0;"},
        {"", FOR_VRFS "2000:\tfrom all lookup [l3mdev-table] unreachable\n" LAST_RULES, ""},
        {"", FOR_VRFS "2000:\tfrom all to 10.0.0.0/8 prohibit\n" LAST_RULES, "open default/0;"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_string_equal(crossings_of(links, false, cases[i][0], cases[i][1]), cases[i][2]);
    }
    assert_string_equal(crossings_of(links, true, CLOSED_6, LAST_RULES), "rule default/0;");
}

TEST(a_vrf_with_anothers_table_has_its_routes)
{
    static const char twins[] =
        "[{'ifname':'blue','flags':['UP'],'linkinfo':{'info_kind':'vrf','info_data':{'table':1002}}},"
        " {'ifname':'red','flags':['UP'],'linkinfo':{'info_kind':'vrf','info_data':{'table':1002}}}]";

    assert_string_equal(crossings_of(twins, false, "unreachable default table 1002 \n", USUAL),
                        "rule blue/0;");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_next_hop_is_a_route_and_a_vrfs_own_gateways_count_once),
        cmocka_unit_test(output_that_is_not_understood_is_never_an_empty_leaf),
        cmocka_unit_test(a_lookup_leaves_a_vrf_unless_a_default_route_ends_it),
        cmocka_unit_test(only_a_rule_that_takes_all_packets_keeps_them_from_the_later_ones),
        cmocka_unit_test(a_vrf_with_anothers_table_has_its_routes),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
