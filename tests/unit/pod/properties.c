/* What holds for a plan of any size and shape. */
#include "plans.h"

#include "pod/files.h"
#include "pod/moves.h"
#include "pod/wanted.h"

#define SEED 22
#define SHAPES 60

static GHashTable *
set_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static void
add_once(GHashTable *set, const char *first, const char *second)
{
    char *key = g_strconcat(first, " ", second, NULL);

    if (!g_hash_table_add(set, key)) {
        assert_string_equal(key, "nothing that comes twice");
    }
}

static void
check_nothing_comes_twice(const struct pod *pod)
{
    g_autoptr(GHashTable) seen = set_new();

    FOR_EACH (struct pod_rail, rail, pod->rails) {
        add_once(seen, "address", ip_format(rail->nic_ip).text);
        add_once(seen, "address", ip_format(ip_peer(rail->nic_ip)).text);
        add_once(seen, rail->leaf->name, rail->port.name);
        add_once(seen, rail->host, pci_format(rail->address).text);
        assert_int_equal(rail->leaf->rail_plane, rail->rail_plane);
    }
    FOR_EACH (struct pod_cable, cable, pod->cables) {
        add_once(seen, cable->lower->name, cable->lower_port.name);
        add_once(seen, cable->upper->name, cable->upper_port.name);
        assert_int_equal(cable->lower->rail_plane, cable->upper->rail_plane);
        assert_int_equal(cable->lower->role + 1, cable->upper->role);
        assert_int_not_equal(cable->lower->asn, cable->upper->asn);
    }
    FOR_EACH (struct pod_switch, device, pod->switches) {
        g_autofree char *asn = g_strdup_printf("%u", device->asn);

        add_once(seen, "name", device->name);
        add_once(seen, "address", ip_format(device->loopback).text);
        add_once(seen, "address", ip_format(device->management).text);
        assert_in_range(g_array_index(device->fabric_splits, int, device->fabric_splits->len - 1),
                        0, 64 * pod->breakout - 1);
        if (device->role == POD_LEAF) {
            add_once(seen, "AS", asn);
        }
    }
}

/* Takes 'line'. */
static void
check_has(GHashTable *lines, char *line)
{
    if (!g_hash_table_contains(lines, line)) {
        assert_string_equal(line, "a line that is there");
    }
    g_free(line);
}

/* Of all scripts, as "SWITCH PATH VALUE". */
static GHashTable *
list_settings(const struct pod *pod, guint *neighbors)
{
    GHashTable *lines = set_new();

    FOR_EACH (struct pod_switch, device, pod->switches) {
        g_autoptr(GPtrArray) settings = pod_wanted(pod, device, RELEASE(5, 16));

        FOR_EACH (struct pod_setting, setting, settings) {
            g_hash_table_add(lines,
                             g_strjoin(" ", device->name, setting->path, setting->value, NULL));
            *neighbors += g_str_has_suffix(setting->path, "/peer-group");
        }
    }
    return lines;
}

#define NEIGHBOR "%s vrf/default/router/bgp/neighbor/%s/peer-group %s"

static void
check_port(GHashTable *lines, const struct pod *pod, const struct pod_switch *device,
           struct pod_port port, const char *state)
{
    check_has(lines, g_strdup_printf("%s interface/%s/link/mtu 9216", device->name, port.name));
    check_has(lines,
              g_strdup_printf("%s interface/%s/link/state %s", device->name, port.name, state));
    if (pod->breakout > 1) {
        check_has(lines, g_strdup_printf("%s interface/%.*s/link/breakout %dx", device->name,
                                         (int)strlen(port.name) - 2, port.name, pod->breakout));
    }
}

/* Whether routes can go from 'from' up to 'to'. */
static bool
is_below(const struct pod_switch *from, const struct pod_switch *to)
{
    FOR_EACH (struct pod_cable, first, from->cables) {
        FOR_EACH (struct pod_cable, second, to->cables) {
            if (first->upper == to || first->upper == second->lower) {
                return true;
            }
        }
    }
    return false;
}

static void
check_both_ends_agree(const struct pod *pod)
{
    guint neighbors = 0;
    guint sessions = pod->cables->len;
    g_autoptr(GHashTable) lines = list_settings(pod, &neighbors);
    const struct pod_switch *first_peers[4] = {NULL};

    FOR_EACH (struct pod_cable, cable, pod->cables) {
        check_port(lines, pod, cable->lower, cable->lower_port, "up");
        check_port(lines, pod, cable->upper, cable->upper_port, "up");
        check_has(lines, g_strdup_printf(NEIGHBOR, cable->lower->name, cable->lower_port.name,
                                         "underlay"));
        check_has(lines, g_strdup_printf(NEIGHBOR, cable->upper->name, cable->upper_port.name,
                                         "underlay"));
    }
    FOR_EACH (struct pod_rail, rail, pod->rails) {
        check_port(lines, pod, rail->leaf, rail->port, "down");
    }
    FOR_EACH (struct pod_switch, leaf, pod->switches) {
        if (leaf->role != POD_LEAF) {
            continue;
        }
        FOR_EACH (struct pod_switch, peer, leaf->evpn_peers) {
            check_has(lines, g_strdup_printf(NEIGHBOR, leaf->name, ip_format(peer->loopback).text,
                                             "overlay"));
            check_has(lines, g_strdup_printf(NEIGHBOR, peer->name, ip_format(leaf->loopback).text,
                                             "overlay"));
            assert_true(is_below(leaf, peer));
            sessions++;
        }

        /* All leaves of a plane learn each other's routes from one switch. */
        if (!first_peers[leaf->rail_plane]) {
            first_peers[leaf->rail_plane] = leaf->evpn_peers->pdata[0];
        }
        assert_ptr_equal(leaf->evpn_peers->pdata[0], first_peers[leaf->rail_plane]);
    }
    assert_int_equal(neighbors, 2 * sessions);
}

/* Each line stays in its file, and a leaf's script stays as it is. */
static void
check_growth(const struct pod *before, const struct pod *after)
{
    g_autoptr(GPtrArray) old_files = pod_files(before, "");
    g_autoptr(GPtrArray) new_files = pod_files(after, "");
    g_autoptr(GHashTable) texts = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree char *move = pod_find_move(before, after);

    assert_null(move);
    FOR_EACH (struct pod_file, file, new_files) {
        g_hash_table_insert(texts, file->name, file->text);
    }
    FOR_EACH (struct pod_file, file, old_files) {
        char *text = g_hash_table_lookup(texts, file->name);

        assert_non_null(text);
        if (g_str_has_prefix(file->name, POD_SCRIPTS "/leaf")) {
            assert_string_equal(file->text, text);
        } else if (!g_str_equal(file->name, "air.json")) {
            g_autoptr(GHashTable) lines = g_hash_table_new(g_str_hash, g_str_equal);
            char *rest = file->text;

            for (char *line; (line = strsep(&text, "\n"));) {
                g_hash_table_add(lines, line);
            }
            for (char *line; (line = strsep(&rest, "\n"));) {
                check_has(lines, g_strdup(line));
            }
        }
    }
}

/* The first and the last slot have the extremes of every number. */
TEST(every_size_of_the_reference_design_is_sound)
{
    static const struct {
        int tiers, rail_planes, hosts_per_unit, units;
    } designs[] = {{2, 1, 32, 32},  {2, 2, 64, 16},  {2, 4, 128, 32},
                   {3, 1, 32, 256}, {3, 2, 64, 128}, {3, 4, 128, 64}};

    for (size_t i = 0; i < G_N_ELEMENTS(designs); i++) {
        for (int units = 1; units <= designs[i].units; units += units < 32 ? 1 : 16) {
            int final_hosts = units * designs[i].hosts_per_unit;

            /* The large ones have two rails, to be quick. */
            g_autoptr(pod_t) pod =
                plan_of("tiers = %d\nplanes = %d\nrails = %d\nipv6 = %s\nhosts = a,-*%d,z",
                        designs[i].tiers, designs[i].rail_planes, i < 2 ? 8 : 2,
                        units % 3 ? "no" : "yes", final_hosts - 2);

            assert_int_equal(pod->final_hosts, final_hosts);
            check_nothing_comes_twice(pod);
        }
    }
}

TEST(the_default_ranges_hold_the_largest_pod)
{
    for (int rail_planes = 1; rail_planes <= 4; rail_planes *= 2) {
        g_autoptr(pod_t) pod =
            plan_of("tiers = 3\nplanes = %d\nhosts = -*%d,z", rail_planes, POD_MAX_HOSTS - 1);

        check_nothing_comes_twice(pod);
    }
}

TEST(a_full_pod_of_1024_hosts_is_sound)
{
    g_autoptr(pod_t) pod = plan_of("hosts = h[1-1024]");

    assert_int_equal(pod->rails->len, 8192);
    assert_int_equal(pod->switches->len, 128 + 64);
    check_nothing_comes_twice(pod);
    check_both_ends_agree(pod);
}

static int
pick(GRand *random, int first, int last)
{
    return g_rand_int_range(random, first, last + 1);
}

static char *
draw_shape(GRand *random, int number, int *final_hosts)
{
    GString *conf = g_string_new(NULL);
    int rails_per_leaf = pick(random, 1, 3);
    int hosts_per_unit = pick(random, 1, 5);
    int tiers = 2 + number % 2;
    bool is_ipv6 = number / 6 % 2;

    *final_hosts = hosts_per_unit * pick(random, 1, 5) + 1;
    g_string_append_printf(conf, "tiers = %d\nplanes = %d\nipv6 = %s\nfinal_hosts = %d\n", tiers,
                           1 << (number / 2 % 3), is_ipv6 ? "yes" : "no", *final_hosts);
    g_string_append_printf(conf, "hosts_per_unit = %d\nrails_per_leaf = %d\n", hosts_per_unit,
                           rails_per_leaf);
    g_string_append_printf(conf, "rails = %d\n", rails_per_leaf * pick(random, 1, 2));
    g_string_append_printf(conf, "breakout = %d\n", 1 << pick(random, 0, 2));
    g_string_append_printf(conf, "port_order = %s\n", pick(random, 0, 1) ? "host" : "rail");
    if (pick(random, 0, 1)) {
        g_string_append_printf(conf, "spines = %d\n", pick(random, 1, 3));
    }
    if (pick(random, 0, 1)) {
        g_string_append_printf(conf, "links = %d\n", pick(random, 1, 3));
    }
    if (pick(random, 0, 1)) {
        g_string_append_printf(conf, "rail_range = %s\n",
                               is_ipv6 ? "2001:db8:7::/51" : "10.9.0.0/18");
    }
    if (tiers == 3) {
        g_string_append_printf(conf, "units_per_pod = %d\n", pick(random, 1, 3));
        g_string_append_printf(conf, "super_spines = %d\n", pick(random, 1, 2));
        g_string_append_printf(conf, "super_links = %d\n", pick(random, 1, 2));
    }
    return g_string_free(conf, FALSE);
}

TEST(a_pod_of_any_shape_is_sound_and_grows_without_a_change)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);

    for (int number = 0; number < SHAPES; number++) {
        int final_hosts = 0;
        g_autofree char *shape = draw_shape(random, number, &final_hosts);
        int first = pick(random, 2, final_hosts);
        int last = pick(random, first, final_hosts);
        g_autoptr(pod_t) before = plan_of("%shosts = -*%d,h[%d-%d]", shape, first - 1, first, last);
        g_autoptr(pod_t) after = plan_of("%shosts = h[1-%d]", shape, final_hosts);

        check_nothing_comes_twice(after);
        check_both_ends_agree(before);
        check_both_ends_agree(after);
        check_growth(before, after);
    }
}

TEST(the_reference_design_grows_without_a_change)
{
    g_autoptr(pod_t) before = plan_of("final_hosts = 128\nhosts = h[1-40]");
    g_autoptr(pod_t) after = plan_of("final_hosts = 128\nhosts = h[1-128]");

    assert_int_equal(before->switches->len, 8 + 8);
    check_growth(before, after);
}

int
run_property_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_size_of_the_reference_design_is_sound),
        cmocka_unit_test(the_default_ranges_hold_the_largest_pod),
        cmocka_unit_test(a_full_pod_of_1024_hosts_is_sound),
        cmocka_unit_test(a_pod_of_any_shape_is_sound_and_grows_without_a_change),
        cmocka_unit_test(the_reference_design_grows_without_a_change),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
