/* What operators type: addresses, wiring and settings. */
#include "planes/ethernet/settings.h"
#include "unit/support.h"
#include "util/settings.h"
#include "util/text.h"

TEST(every_spelling_of_an_address_is_one_address)
{
    const char *spellings[] = {"0000:c3:00.0", "0000:c3:00:0", "c3:00.0", "C3:00.0",
                               "00000000:C3:00.0"};
    const char *wrong[] = {"",         "c3",       "0000:03:00", "c3:00.8",   "c3:20.0",
                           "100:00.0", "c3:00.0 ", "c3:00.0;id", "0:0:0:0:0", NULL};
    pci_address_t address = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
        assert_true(pci_parse(spellings[i], &address));
        assert_string_equal(pci_format(address).text, "0000:c3:00.0");
    }
    for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++) {
        assert_false(pci_parse(wrong[i], &address));
    }
    assert_true(pci_parse("10001:c3:1f.7", &address));
    assert_string_equal(pci_format(address).text, "10001:c3:1f.7");
}

TEST(the_leaf_gets_the_other_address_of_the_31)
{
    struct wire *even = wire_new(NIC, "172.16.0.2/31", "2001:DB8:0::1", "SWP1S0");
    struct wire *odd = wire_new(NIC, "172.16.0.1", "192.0.2.1", "swp64");

    assert_string_equal(wire_gateway(even), "172.16.0.3/31");
    assert_string_equal(even->switch_name, "2001:db8::1");
    assert_string_equal(even->switch_port, "swp1s0");
    assert_false(wire_has_odd_address(even));
    assert_string_equal(wire_gateway(odd), "172.16.0.0/31");
    assert_true(wire_has_odd_address(odd));
    wire_free(even);
    wire_free(odd);
}

TEST(wiring_with_syntax_in_it_is_refused)
{
    const char *ports[] = {"swp1-4", "swp1,2",  "swp1s0-1", "swp1;reboot", "$(id)",
                           "swp1\n", "swp1\"}", "../vrf",   "eth0",        "swp01",
                           "swp1s8", "",        NULL};
    const char *addresses[] = {
        "172.16.0.0;id", "172.16.0.0/24", "172.16.0", "-oProxyCommand=x", "leaf 1", "", NULL};

    for (size_t i = 0; i < G_N_ELEMENTS(ports); i++) {
        struct wire *wire = wire_new(NIC, "172.16.0.0", "192.0.2.1", ports[i]);

        assert_contains(wire->problem, "SPX_LEAF_PORT");
        wire_free(wire);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(addresses); i++) {
        struct wire *nic = wire_new(NIC, addresses[i], "192.0.2.1", "swp1");
        struct wire *leaf = wire_new(NIC, "172.16.0.0", addresses[i], "swp1");

        assert_contains(nic->problem, "SPX_NIC_IP");
        assert_contains(leaf->problem, "SPX_LEAF_IP");
        wire_free(nic);
        wire_free(leaf);
    }
}

TEST(rows_that_contradict_each_other_are_both_unusable)
{
    g_autoptr(GPtrArray) wires = g_ptr_array_new_with_free_func(wire_free);

    wiring_add(wires, wire_new(AT(1), "172.16.0.0", "192.0.2.1", "swp1"));
    wiring_add(wires, wire_new(AT(1), "172.16.0.0", "192.0.2.1", "swp1"));
    wiring_add(wires, wire_new(AT(2), "172.16.0.2", "192.0.2.2", "swp1"));
    assert_int_equal(wires->len, 2);
    assert_null(wiring_find(wires, AT(1))->problem);
    wiring_add(wires, wire_new(AT(3), "172.16.0.4", "192.0.2.1", "SWP1"));
    assert_contains(wiring_find(wires, AT(1))->problem, "same leaf port");
    assert_contains(wiring_find(wires, AT(3))->problem, "same leaf port");
    assert_null(wiring_find(wires, AT(2))->problem);
}

TEST(settings_read_the_same_however_they_are_typed)
{
    const char *texts[] = {
        "activation = manual\nleaf_timeout = 7\nleaf_key = /a#b c\n",
        "# Site\r\n\r\n  ACTIVATION=Manual  \r\nleaf_timeout\t=\t7 # seconds\r\nleaf_key = \"/a#b c\" # ours",
        "activation = 'manual'\nleaf_timeout = \"7\"\nleaf_key=/a#b c",
        "# Site\ractivation =\u00a0manual\rleaf_timeout = 7\rleaf_key = /a#b c\r",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_autoptr(settings_t) settings = settings_parse(texts[i], NULL);

        assert_non_null(settings);
        assert_int_equal(settings->activation, ACTIVATION_MANUAL);
        assert_int_equal(settings->leaf_timeout, 7);
        assert_string_equal(settings->leaf_key, "/a#b c");
        assert_int_equal(ethernet_config(settings)->leaf_ssh_port, 22);
    }
}

TEST(a_wrong_setting_is_named)
{
    const char *cases[][2] = {
        {"leaf_timout = 5", "unknown key 'leaf_timout'"},
        {"leaf_timeout = 5s", "leaf_timeout is '5s'"},
        {"leaf_timeout = 0", "from 1 to"},
        {"activation = maybe", "auto|manual"},
        {"leaf_api = rest\nleaf_api = cli", "set twice"},
        {"leaf_api = rest\nLEAF_API = cli", "set twice"},
        {"leaf_api[de] = cli", "unknown key"},
        {"[leaf]\nleaf_api = cli", "unknown section"},
        {"leaf_api cli", "key = value"},
        {"leaf_key = key", "absolute path"},
        {"fabric_nics = a2dc", "PCI ids"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;

        assert_null(settings_parse(cases[i][0], &error));
        assert_int_equal(error_exit_status(error), STATUS_USAGE);
        assert_contains(error->message, cases[i][1]);
    }
}

TEST(foreign_text_cannot_forge_a_line_or_drive_a_terminal)
{
    g_autofree char *line = text_one_line(" a\r\nb\x1b[2J\xff é ");

    assert_string_equal(line, "a b [2J\xef\xbf\xbd é");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_of_an_address_is_one_address),
        cmocka_unit_test(the_leaf_gets_the_other_address_of_the_31),
        cmocka_unit_test(wiring_with_syntax_in_it_is_refused),
        cmocka_unit_test(rows_that_contradict_each_other_are_both_unusable),
        cmocka_unit_test(settings_read_the_same_however_they_are_typed),
        cmocka_unit_test(a_wrong_setting_is_named),
        cmocka_unit_test(foreign_text_cannot_forge_a_line_or_drive_a_terminal),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
