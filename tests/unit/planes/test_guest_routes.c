/* The routes that guests get under each way of numbering the SuperNICs. */
#include "unit/support.h"

#include "model/ip.h"
#include "planes/ethernet/guest_routes.h"
#include "util/each.h"
#include "util/settings.h"
#include "util/text.h"

#define ADDRESS(a, b, c, d) ((uint32_t)(a) << 24 | (b) << 16 | (c) << 8 | (d))
#define HOSTS 3

struct numbering_case {
    const char *settings;
    uint32_t first;
    uint32_t rail_step;
    uint32_t host_step;
    int rails;
    int leaves;         /* Rail R is on leaf R % leaves. */
    const char *routes; /* Of the second NIC of the second host. */
    const char *misfit; /* NULL if the settings fit. */
};

static GPtrArray *
make_hosts(const struct numbering_case *numbering)
{
    GPtrArray *hosts = g_ptr_array_new_with_free_func(host_free);

    for (int id = 0; id < HOSTS; id++) {
        struct host *host = host_new(id, "gpu");

        for (int rail = 0; rail < numbering->rails; rail++) {
            uint32_t ip = numbering->first + (uint32_t)rail * numbering->rail_step +
                          (uint32_t)id * numbering->host_step;
            g_autofree char *text =
                g_strdup_printf("%u.%u.%u.%u", ip >> 24, ip >> 16 & 255, ip >> 8 & 255, ip & 255);
            g_autofree char *leaf = g_strdup_printf("192.0.2.%d", 1 + rail % numbering->leaves);

            g_ptr_array_add(host->wires, wire_new(AT(0x18 + rail), text, leaf, "swp1"));
        }
        g_ptr_array_add(hosts, host);
    }
    return hosts;
}

static void
check(const struct numbering_case *numbering, const GPtrArray *hosts)
{
    g_autoptr(settings_t) settings = settings_parse(numbering->settings, NULL);
    const struct host *host = hosts->pdata[1];
    g_autofree char *routes = guest_routes(settings, hosts, host, host->wires->pdata[1]);
    g_autofree char *remark = guest_routes_remark(settings, hosts);

    assert_string_equal(routes, numbering->routes);
    if (numbering->misfit) {
        assert_contains(remark, numbering->misfit);
    } else {
        assert_null(remark);
    }
}

TEST(the_settings_hold_where_they_fit_and_else_the_wiring_decides)
{
    static const struct numbering_case cases[] = {
        {"", ADDRESS(172, 16, 0, 0), 2 << 16, 2, 8, 4, "172.18.0.0/15 172.16.0.0/12", NULL},
        {"rail_prefix = 11\nplane_prefix = 8", ADDRESS(10, 0, 0, 0), 32 << 16, 4 << 16, 8, 4,
         "10.32.0.0/11 10.0.0.0/8", NULL},

        /* Two parallel fabrics, and then the same addresses on leaves that they share. */
        {"rail_prefix = 18\nplane_prefix = 14", ADDRESS(172, 16, 0, 0), 2 << 16, 2, 4, 4,
         "172.18.0.0/18 172.16.0.0/14", NULL},
        {"rail_prefix = 18\nplane_prefix = 14", ADDRESS(172, 16, 0, 0), 2 << 16, 2, 4, 2,
         "172.18.0.0/18 172.16.0.0/14 172.20.0.0/14", "would not reach every NIC"},

        {"", ADDRESS(10, 1, 0, 0), 1 << 8, 2, 8, 4, "10.1.1.0/24 10.1.0.0/21", "several rails"},
        {"", ADDRESS(172, 16, 0, 0), 1 << 16, 2, 8, 4, "172.17.0.0/16 172.16.0.0/13",
         "several rails"},
        {"", ADDRESS(192, 168, 0, 0), 1 << 8, 2, 4, 4, "192.168.1.0/24 192.168.0.0/22", "public"},
        {"", ADDRESS(172, 0, 0, 0), 32 << 16, 2, 3, 3,
         "172.32.0.0/15 172.0.0.0/14 172.32.0.0/14 172.64.0.0/14", "would not reach every NIC"},
        {"", ADDRESS(10, 0, 0, 0), 32 << 16, 2 << 16, 2, 2, "10.32.0.0/13 10.0.0.0/12 10.32.0.0/12",
         "only a part of its rail"},
        {"rail_prefix = 12\nplane_prefix = 15", ADDRESS(172, 16, 0, 0), 2 << 16, 2, 2, 2,
         "172.18.0.0/24 172.16.0.0/23 172.18.0.0/23", "several rails"},

        /* Numbered host by host, so that no prefix is a rail. */
        {"", ADDRESS(10, 1, 0, 0), 2, 1 << 8, 8, 4, "10.1.0.0/22", "several rails"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GPtrArray) hosts = make_hosts(&cases[i]);

        check(&cases[i], hosts);
    }
}

TEST(a_host_that_lacks_a_rail_changes_no_route)
{
    static const struct numbering_case numbering = {
        "", ADDRESS(172, 16, 0, 0), 2 << 16, 2, 8, 4, "172.18.0.0/15 172.16.0.0/12", NULL};
    g_autoptr(GPtrArray) hosts = make_hosts(&numbering);

    g_ptr_array_remove_index(((struct host *)hosts->pdata[0])->wires, 0);
    check(&numbering, hosts);
}

TEST(a_far_host_is_reached_by_a_route_of_its_own)
{
    static const struct numbering_case numbering = {"",
                                                    ADDRESS(172, 16, 0, 0),
                                                    2 << 16,
                                                    2,
                                                    8,
                                                    4,
                                                    "172.18.0.0/15 10.9.8.0/24 172.16.0.0/12",
                                                    "would not reach every NIC"};
    g_autoptr(GPtrArray) hosts = make_hosts(&numbering);
    struct host *far = host_new(HOSTS, "far");

    g_ptr_array_add(far->wires, wire_new(NIC, "10.9.8.2", "192.0.2.9", "swp1"));
    g_ptr_array_add(hosts, far);
    check(&numbering, hosts);
}

/* The address of a function, as text. */
typedef char *address_plan(int plane, int rail, int host);

static char *
two_tiers(int plane, int rail, int host)
{
    return g_strdup_printf("172.%d.%d.%d", 16 + 4 * plane + rail / 4, rail % 4 * 64 + 2, 2 * host);
}

static char *
three_tiers(int plane, int rail, int host)
{
    return g_strdup_printf("10.%d.130.%d", 64 * plane + 8 * rail + 1, 2 * host);
}

static char *
ipv6(int plane, int rail, int host)
{
    return g_strdup_printf("fd02:%x:%x06:2%02x::1", plane, rail, host);
}

static char *
sites_ipv4(int plane, int rail, int host)
{
    return g_strdup_printf("10.7.%d.%d", 8 * plane + rail, 2 * host);
}

static char *
sites_ipv6(int plane, int rail, int host)
{
    return g_strdup_printf("2001:db8:7:%x%x%02x::1", plane, rail, host);
}

static char *
rail_by_rail(int plane, int rail, int host)
{
    return g_strdup_printf("192.168.%d.%d", 4 * rail + plane, 2 * host);
}

static char *
function_by_function(int plane, int rail, int host)
{
    return g_strdup_printf("10.7.%d.%d", host, 8 * rail + 2 * plane);
}

static char *
planes_far_apart(int plane, int rail, int host)
{
    return g_strdup_printf("10.%d.%d.%d", 64 * plane, rail, 2 * host);
}

static char *
rails_far_apart(int plane, int rail, int host)
{
    return g_strdup_printf("10.%d.0.%d", 64 * (3 - plane) + 8 * rail, 2 * host);
}

static char *
planes_in_172(int plane, int rail, int host)
{
    return g_strdup_printf("172.%d.%d.%d", 17 + 4 * plane, rail, 2 * host);
}

/* Plane P is on leaf P % leaves. */
static GPtrArray *
make_planes(address_plan *plan, int count, int planes, int leaves)
{
    GPtrArray *hosts = g_ptr_array_new_with_free_func(host_free);

    for (int id = 0; id < count; id++) {
        struct host *host = host_new(id, "gpu");

        for (int i = 0; i < 8 * planes; i++) {
            g_autofree char *address = plan(i % planes, i / planes, id);
            g_autofree char *leaf = g_strdup_printf("192.0.2.%d", 1 + i % planes % leaves);

            g_ptr_array_add(host->wires,
                            wire_new(AT(0x18 + i / planes) + i % planes, address, leaf, "swp1"));
        }
        g_ptr_array_add(hosts, host);
    }
    return hosts;
}

/* The length of the longest route to the row's address, or -1. */
static int
match(char **routes, const struct wire *wire)
{
    int longest = -1;
    g_autoptr(GString) wanted = g_string_new(NULL);
    struct ip_address address;

    assert_true(ip_parse(wire_value(wire, "SPX_NIC_IP"), &address));
    for (char **route = routes; *route; route++) {
        int length = 0;

        assert_true(text_to_int(strchr(*route, '/') + 1, 0, 128, &length));
        g_string_printf(wanted, "%s/%d", ip_format(ip_network(address, length)).text, length);
        if (g_str_equal(*route, wanted->str)) {
            longest = MAX(longest, length);
        }
    }
    return longest;
}

/* In a guest that has all functions of the second host. */
static void
check_own_plane_wins(const struct settings *settings, const GPtrArray *hosts, bool are_joined)
{
    const struct host *own = hosts->pdata[1];
    g_autoptr(GPtrArray) tables = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);

    FOR_EACH (struct wire, wire, own->wires) {
        g_autofree char *text = guest_routes(settings, hosts, own, wire);

        g_ptr_array_add(tables, text_split_list(text));
    }
    FOR_EACH (struct host, host, hosts) {
        FOR_EACH (struct wire, far, host->wires) {
            int worst_within = G_MAXINT;
            int best_across = -1;

            for (guint i = 0; i < tables->len; i++) {
                const struct wire *wire = own->wires->pdata[i];
                int length = match(tables->pdata[i], far);

                if ((far->address & 7) == (wire->address & 7)) {
                    worst_within = MIN(worst_within, length);
                } else {
                    best_across = MAX(best_across, length);
                    assert_int_equal(length >= 0, are_joined);
                }
            }
            assert_true(worst_within > best_across);
        }
    }
}

TEST(traffic_to_a_plane_leaves_by_a_function_of_that_plane)
{
    static const struct {
        address_plan *plan;
        const char *settings;
        const char *routes; /* Some of those of plane 1 of rail 5; NULL if they are many. */
        const char *misfit;
        bool are_apart;
    } cases[] = {
        {two_tiers, "", "172.21.64.0/18 172.20.0.0/14", NULL, false},
        {two_tiers, "rail_prefix = 18\nplane_prefix = 14", "172.21.64.0/18 172.20.0.0/14", NULL,
         true},
        {three_tiers, "", "10.104.0.0/13 10.64.0.0/10", NULL, false},
        {ipv6, "", "fd02:1:500::/40 fd02:1::/32", NULL, true},
        {two_tiers, "plane_prefix = 11", "172.21.64.0/18 172.20.0.0/15", "another plane", false},
        {sites_ipv4, "", "10.7.13.0/24 10.7.8.0/21", "another plane", false},
        {sites_ipv4, "rail_prefix = 24\nplane_prefix = 21", "10.7.13.0/24 10.7.8.0/21", NULL, true},
        {sites_ipv6, "", "2001:db8:7:1500::/56 2001:db8:7:1000::/53", NULL, true},
        {rail_by_rail, "", NULL, "public", false},
        {function_by_function, "", NULL, "another plane", false},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        for (int planes = 2; planes <= 4; planes += 2) {
            g_autoptr(settings_t) settings = settings_parse(cases[i].settings, NULL);
            g_autoptr(GPtrArray) hosts = make_planes(cases[i].plan, HOSTS, planes, planes);
            const struct host *host = hosts->pdata[1];
            g_autofree char *routes =
                guest_routes(settings, hosts, host, host->wires->pdata[5 * planes + 1]);
            g_autofree char *remark = guest_routes_remark(settings, hosts);

            if (cases[i].routes) {
                assert_contains(routes, cases[i].routes);
            }
            if (cases[i].misfit) {
                assert_contains(remark, cases[i].misfit);
            } else {
                assert_null(remark);
            }
            check_own_plane_wins(settings, hosts, !cases[i].are_apart);
        }
    }
}

/* Each two rails are the ports of one NIC, on two leaves.  The last routes of each case are all
 * that such a guest got while onefabric knew no planes. */
TEST(dual_port_nics_in_one_joined_fabric_keep_their_routes)
{
    static const struct numbering_case cases[] = {
        {"", ADDRESS(172, 16, 0, 0), 2 << 16, 2, 8, 4,
         "172.18.0.0/18 172.18.0.0/17 172.22.0.0/17 172.26.0.0/17 172.30.0.0/17 172.18.0.0/15 172.16.0.0/12",
         NULL},
        {"rail_prefix = 11\nplane_prefix = 8", ADDRESS(10, 0, 0, 0), 32 << 16, 2, 2, 2,
         "10.32.0.0/11 10.32.0.0/24 10.0.0.0/8", NULL},
        {"", ADDRESS(10, 1, 0, 0), 1 << 8, 2, 2, 2, "10.1.1.0/24 10.1.0.0/23", "another plane"},

        /* Two parallel fabrics with a NIC each. */
        {"rail_prefix = 18\nplane_prefix = 14", ADDRESS(172, 16, 0, 0), 2 << 16, 2, 4, 4,
         "172.18.0.0/18 172.16.0.0/14", NULL},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GPtrArray) hosts = make_hosts(&cases[i]);

        FOR_EACH (struct host, host, hosts) {
            for (guint rail = 0; rail < host->wires->len; rail++) {
                ((struct wire *)host->wires->pdata[rail])->address = AT(0x18 + rail / 2) + rail % 2;
            }
        }
        check(&cases[i], hosts);
    }
}

static GStrv
routes_of(const struct settings *settings, const GPtrArray *hosts, int index)
{
    const struct host *host = hosts->pdata[1];
    g_autofree char *text = guest_routes(settings, hosts, host, host->wires->pdata[index]);

    return text_split_list(text);
}

static bool
lies_within(const char *route, char **others)
{
    g_auto(GStrv) parts = g_strsplit(route, "/", 2);
    struct ip_address address;
    int length = 0;

    assert_true(ip_parse(parts[0], &address) && text_to_int(parts[1], 0, 32, &length));
    for (; length >= 0; length--) {
        g_autofree char *wider =
            g_strdup_printf("%s/%d", ip_format(ip_network(address, length)).text, length);

        if (g_strv_contains((const char *const *)others, wider)) {
            return true;
        }
    }
    return false;
}

/* With all planes on one leaf, a function gets what it got while onefabric knew no planes. */
TEST(planes_claim_no_more_addresses_than_one_fabric_would_unless_they_are_nvidias)
{
    static address_plan *const plans[] = {planes_far_apart, rails_far_apart, planes_in_172,
                                          sites_ipv4,       rail_by_rail,    function_by_function};
    g_autoptr(settings_t) settings = settings_parse("", NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(plans); i++) {
        for (int planes = 2; planes <= 4; planes += 2) {
            g_autoptr(GPtrArray) hosts = make_planes(plans[i], HOSTS, planes, planes);
            g_autoptr(GPtrArray) joined = make_planes(plans[i], HOSTS, planes, 1);

            for (int index = 0; index < 8 * planes; index++) {
                g_auto(GStrv) routes = routes_of(settings, hosts, index);
                g_auto(GStrv) former = routes_of(settings, joined, index);

                for (char **route = routes; *route; route++) {
                    assert_string_equal(lies_within(*route, former) ? "" : *route, "");
                }
            }
            check_own_plane_wins(settings, hosts, true);
        }
    }
}

/* The far end is the same function of the first host. */
TEST(traffic_to_a_rail_leaves_by_its_function_where_the_routes_are_cut_down)
{
    static address_plan *const plans[] = {planes_far_apart, rails_far_apart, planes_in_172};
    g_autoptr(settings_t) settings = settings_parse("", NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(plans); i++) {
        g_autoptr(GPtrArray) hosts = make_planes(plans[i], HOSTS, 2, 2);
        const GPtrArray *far = ((const struct host *)hosts->pdata[0])->wires;

        for (int own = 0; own < 16; own++) {
            g_auto(GStrv) routes = routes_of(settings, hosts, own);

            for (int other = 0; other < 16; other++) {
                g_auto(GStrv) rivals = routes_of(settings, hosts, other);

                assert_true(other == own ||
                            match(routes, far->pdata[own]) > match(rivals, far->pdata[own]));
            }
        }
    }
}

TEST(functions_that_share_a_leaf_are_on_one_fabric)
{
    g_autoptr(settings_t) settings = settings_parse("rail_prefix = 18", NULL);
    g_autoptr(GPtrArray) hosts = make_planes(two_tiers, HOSTS, 2, 1);
    const struct host *host = hosts->pdata[1];
    g_autofree char *routes = guest_routes(settings, hosts, host, host->wires->pdata[1]);

    assert_string_equal(routes, "172.20.0.0/18 172.16.0.0/12");
}

TEST(planes_whose_addresses_are_mixed_at_scale_are_warned_of)
{
    g_autoptr(settings_t) settings = settings_parse("", NULL);
    g_autoptr(GPtrArray) hosts = make_planes(function_by_function, 40, 2, 2);
    g_autofree char *remark = guest_routes_remark(settings, hosts);

    assert_contains(remark, "would need 320 routes");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_settings_hold_where_they_fit_and_else_the_wiring_decides),
        cmocka_unit_test(a_host_that_lacks_a_rail_changes_no_route),
        cmocka_unit_test(a_far_host_is_reached_by_a_route_of_its_own),
        cmocka_unit_test(traffic_to_a_plane_leaves_by_a_function_of_that_plane),
        cmocka_unit_test(dual_port_nics_in_one_joined_fabric_keep_their_routes),
        cmocka_unit_test(
            planes_claim_no_more_addresses_than_one_fabric_would_unless_they_are_nvidias),
        cmocka_unit_test(traffic_to_a_rail_leaves_by_its_function_where_the_routes_are_cut_down),
        cmocka_unit_test(functions_that_share_a_leaf_are_on_one_fabric),
        cmocka_unit_test(planes_whose_addresses_are_mixed_at_scale_are_warned_of),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
