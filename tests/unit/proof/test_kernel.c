/* What iproute2 prints on a leaf. */
#include "unit/support.h"

#include "planes/ethernet/kernel_routes.h"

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

TEST(a_family_without_the_rule_for_vrfs_looks_all_packets_up_in_the_main_table)
{
    g_autoptr(kernel_t) kernel = kernel_of(links, "[]", "", "", "", NULL);
    char ipv4[] = "1000:\tfrom all lookup [l3mdev-table]\n32766:\tfrom all lookup main\n";
    char ipv6[] = "32766:\tfrom all lookup main\n";

    kernel_add_rules(kernel, (char *[]){ipv4, ipv6});
    assert_int_equal(kernel->rules->len, 2);
    assert_string_equal(g_array_index(kernel->rules, struct kernel_rule, 0).from, "default");
    assert_null(g_array_index(kernel->rules, struct kernel_rule, 1).from);
    assert_true(g_array_index(kernel->rules, struct kernel_rule, 1).is_ipv6);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_next_hop_is_a_route_and_a_vrfs_own_gateways_count_once),
        cmocka_unit_test(output_that_is_not_understood_is_never_an_empty_leaf),
        cmocka_unit_test(a_family_without_the_rule_for_vrfs_looks_all_packets_up_in_the_main_table),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
