/* The interface of a plane: what each must keep to, and that one which nothing else knows works. */
#include "unit/support.h"

#include "cabling/plan.h"
#include "cabling/sheet.h"
#include "fake/hosts/cloud.h"
#include "jobs/list.h"
#include "model/ip.h"
#include "one/objects.h"
#include "planes/dummy/device.h"
#include "planes/planes.h"
#include "tenant/numbers.h"

#define WIRED AT(0x60)
#define UNWIRED AT(0x61)
#define PORT 1

static char *
copy_member(const void *object, const char *name)
{
    return g_strdup(json_string_value(json_object_get(object, name)));
}

static char *
copy_line(const void *document, const char *name)
{
    g_autofree char *start = g_strdup_printf("\n%s=\"", name);
    const char *at = strstr(document, start);

    if (!at || at[strlen(start)] == '"') {
        return NULL;
    }
    at += strlen(start);
    return g_strndup(at, strcspn(at, "\""));
}

static void
add_once(GHashTable *seen, const char *kind, const char *name)
{
    assert_non_null(name);
    assert_true(g_hash_table_add(seen, g_strconcat(kind, " ", name, NULL)));
}

TEST(each_plane_has_what_is_required_and_names_of_its_own)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    int fallbacks = 0;

    FOR_EACH_PLANE (plane) {
        add_once(seen, "plane", plane->name);
        assert_non_null(plane->converge);
        assert_non_null(plane->observe);
        assert_true(!plane->roles || plane->batch_key);
        assert_true(!plane->networks || plane->used_numbers);
        assert_true(!plane->discover || plane->can_discover);
        assert_true(!plane->read_links || plane->fabric_of);
        for (int i = 0; plane->roles && plane->roles[i]; i++) {
            assert_ptr_equal(plane->roles[i]->plane, plane);
        }
    }
    FOR_EACH (struct port_role, role, catalog_roles()) {
        add_once(seen, "role", role->name);
        assert_true(g_ptr_array_find((GPtrArray *)catalog_networks(), role->network, NULL));
        assert_true(role->parse && role->clash && role->is_named);
        assert_true(role->key_noun && role->shared_by_hosts);
        assert_true(!role->remark || role->short_remark);
        fallbacks += role->reads_unknown;
    }
    assert_int_equal(fallbacks, 1);
    FOR_EACH (struct network_kind, network, catalog_networks()) {
        add_once(seen, "network", network->name);
        add_once(seen, "network", network->short_name);
        assert_true(network->title && network->is_offered && network->find_leftover);
        FOR_EACH_NUMBER (number, network) {
            add_once(seen, "column", number->column);
            assert_ptr_equal(number->pool(cloud.settings),
                             settings_text(cloud.settings, number->pool_key));
        }
    }
    for (const struct key_table *table = cloud.settings->tables; table->keys; table++) {
        for (const struct key *key = table->keys; key->name; key++) {
            add_once(seen, "key", key->name);
        }
    }
}

TEST(an_empty_row_of_any_role_is_unusable)
{
    g_autoptr(json_t) empty = json_object();

    FOR_EACH (struct port_role, role, catalog_roles()) {
        struct wire *wire = role->parse(NIC, &(struct attributes){copy_member, empty});

        assert_non_null(wire->problem);
        assert_null(wire->key);
        assert_false(wire_role(wire)->is_named(wire, "swp1"));
        wire_free(wire);
    }
}

static void
check_row(const char *text, const char *key, const char *exported)
{
    g_autoptr(json_t) row = json_of(text);
    g_autoptr(json_t) found = json_object();
    g_autoptr(json_t) wanted = json_of(exported);
    struct wire *wire = wire_parse_approved(NIC, &(struct attributes){copy_member, row});

    wire_export(wire, found);
    assert_null(wire->problem);
    assert_string_equal(wire->key, key);

    g_autofree char *found_line = json_to_line(found);
    g_autofree char *wanted_line = json_to_line(wanted);

    assert_string_equal(found_line, wanted_line);
    wire_free(wire);
}

TEST(a_row_is_read_by_its_role_and_exported_with_all_columns)
{
    check_row(
        "{'ROLE': 'east-west', 'SPX_NIC_IP': '10.0.0.2/31', 'SPX_LEAF_IP': '2001:DB8:0::1', 'SPX_LEAF_PORT': 'SWP3'}",
        "2001:db8::1 swp3",
        "{'nic_ip': '10.0.0.2', 'leaf_ip': '2001:db8::1', 'leaf_port': 'swp3', 'role': 'east-west', 'guid': null, 'peer': null, 'dummy_port': null}");
    check_row(
        "{'MODE': 'Trunk', 'SPX_LEAF_IP': '192.0.2.1', 'SPX_LEAF_PORT': 'swp3'}", "192.0.2.1 swp3",
        "{'nic_ip': '', 'leaf_ip': '192.0.2.1', 'leaf_port': 'swp3', 'role': 'trunk', 'guid': null, 'peer': null, 'dummy_port': null}");
    check_row(
        "{'ROLE': 'infiniband', 'GUID': '0002:c903:00a0:0101'}", "0x0002c90300a00101",
        "{'nic_ip': null, 'leaf_ip': null, 'leaf_port': null, 'role': 'infiniband', 'guid': '0x0002c90300a00101', 'peer': null, 'dummy_port': null}");
    check_row(
        "{'ROLE': 'dummy', 'DUMMY_PORT': 'd7'}", "d7",
        "{'nic_ip': null, 'leaf_ip': null, 'leaf_port': null, 'role': 'dummy', 'guid': null, 'peer': null, 'dummy_port': 'd7'}");
}

/* NULL if the document is refused. */
static struct tenant *
read_document(const char *text)
{
    g_autoptr(tenant_t) tenant = tenant_copy(&(struct tenant){.name = (char *)"t"});

    if (!tenant_read_networks(tenant, &(struct attributes){copy_line, text})) {
        return NULL;
    }
    return g_steal_pointer(&tenant);
}

TEST(a_tenants_numbers_are_written_as_they_were_read)
{
    const char *text =
        "\nSPX_VNI=\"100\"\nONEFABRIC_VRFS=\"red blue\"\nONEFABRIC_PKEY=\"0x0010\"\nONEFABRIC_MEMBERSHIP=\"limited\"\nONEFABRIC_INDEX0=\"NO\"\nONEFABRIC_MTU=\"4\"\nONEFABRIC_VLAN=\"7\"\nONEFABRIC_L2VNI=\"200\"\nONEFABRIC_CHANNEL=\"3\"\n";
    g_autoptr(tenant_t) tenant = read_document(text);
    g_autoptr(tenant_t) copy = tenant_copy(tenant);
    g_autoptr(GString) written = g_string_new("\n");
    g_autofree char *numbers = tenant_numbers(copy);
    g_auto(GStrv) words = tenant_number_words(copy);
    g_autofree char *joined = g_strjoinv(" ", words);

    tenant_write_networks(copy, written);
    assert_string_equal(written->str, text);
    assert_string_equal(numbers, "VNI 100, PKey 0x0010, VLAN 7 with VNI 200, channel 3");
    assert_string_equal(joined, "vni=100 pkey=16 vlan=7 vni=200 channel=3");
    assert_int_equal(tenant_selector(copy), 100);
    assert_int_equal(tenant_vlan_tag(copy), 7);
    assert_false(tenant_networks_fit_first_format(copy));
}

TEST(a_document_that_any_plane_finds_damaged_is_no_tenant)
{
    static const char *const damaged[] = {
        "\n",
        "\nSPX_VNI=\"16777215\"",
        "\nSPX_VNI=\"1\"\nONEFABRIC_PKEY=\"0x7fff\"",
        "\nSPX_VNI=\"1\"\nONEFABRIC_MEMBERSHIP=\"both\"",
        "\nSPX_VNI=\"1\"\nONEFABRIC_VLAN=\"7\"",
        "\nSPX_VNI=\"1\"\nONEFABRIC_CHANNEL=\"1000\"",
    };
    g_autoptr(tenant_t) waiting = read_document("\nONEFABRIC_PKEY=\"pending\"");
    unsigned infiniband = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(damaged); i++) {
        assert_null(read_document(damaged[i]));
    }
    assert_true(numbers_parse_planes("IB", &infiniband, NULL));
    assert_int_equal(tenant_pending_networks(waiting), infiniband);
}

TEST(an_address_is_of_either_family)
{
    struct ip_address ip;

    assert_true(ip_parse("172.17.3.9", &ip) && ip_is_odd(ip) && ip_is_unicast(ip));
    assert_string_equal(ip_format(ip_peer(ip)).text, "172.17.3.8");
    assert_string_equal(ip_format(ip_network(ip, 15)).text, "172.16.0.0");
    assert_true(ip_parse("2001:DB8:0:ff::02", &ip) && !ip_is_odd(ip) && ip_is_unicast(ip));
    assert_string_equal(ip_format(ip_peer(ip)).text, "2001:db8:0:ff::1");
    assert_string_equal(ip_format(ip_network(ip, 60)).text, "2001:db8:0:f0::");
    assert_true(ip_parse("ff02::1", &ip) && !ip_is_unicast(ip));
    assert_true(ip_parse("::1", &ip) && !ip_is_unicast(ip));
    assert_false(ip_parse("172.17.3", &ip) || ip_parse("10.0.0.0/31", &ip) || ip_parse(NULL, &ip));
}

/* Runs a command, and returns {"exit", "result", "error"}. */
static json_t *
run(const char *command, int status)
{
    g_auto(GStrv) words = g_strsplit(command, " ", -1);
    g_autoptr(json_t) list = json_array();
    struct job_context context = {
        .settings = cloud.settings, .planes = all_planes, .one = cloud.one, .actor = "tester"};

    for (char **word = words; *word; word++) {
        json_array_append_new(list, json_string(*word));
    }

    g_autoptr(job_call_t) call = jobs_call_from_command(list, NULL, NULL);

    assert_non_null(call);

    json_t *outcome = job_call_outcome(call, &context);

    if (json_int_at(outcome, "exit", -1) != status) {
        g_autofree char *line = json_to_line(outcome);

        print_error("%s: %s\n", command, line);
    }
    assert_int_equal(json_int_at(outcome, "exit", -1), status);
    return outcome;
}

/* Single quotes in 'part' stand for double ones. */
static void
expect(const char *command, int status, const char *part)
{
    g_autoptr(json_t) outcome = run(command, status);
    g_autofree char *line = json_to_line(outcome);

    assert_contains(g_strdelimit(line, "\"", '\''), part);
}

/* Host 0 gets two dummy NICs, of which one is wired, and alice gets channel 5. */
static void
add_dummy(void)
{
    dummy_reset();
    cloud_configure("channel_pool = 5-6\n");
    fake_host_add_pci(cloud.hosts[0], WIRED, "1b36:d000:0280");
    fake_host_add_pci(cloud.hosts[0], UNWIRED, "1b36:d000:0280");
    fake_update(&cloud.hosts[0]->base,
                "ONEFABRIC_DUMMY_PORT=[SHORT_ADDRESS=\"60:00.0\",DUMMY_PORT=\"d1\"]");
    expect("wiring approve --host 0 --yes --json", 0, "'after':'d1'");
    expect("tenant update alice --planes ew,dummy --json", 0, "'channel':5");
}

static struct fake_vm *
add_vm(int uid, pci_address_t address)
{
    g_autofree char *text = g_strdup_printf("CPU=\"1\"\nMEMORY=\"64\"\nPCI=[SHORT_ADDRESS=\"%s\"]",
                                            pci_format(address).text);

    return fake_vm_add(uid, text);
}

static int
channel_of_port(void)
{
    int channel = -1;

    assert_true(dummy_read(PORT, &channel, NULL));
    return channel;
}

static void
expect_refusal(int uid, pci_address_t address, const char *reason)
{
    struct fake_vm *vm = add_vm(uid, address);

    assert_false(cloud_boot(vm, 0));

    g_autoptr(json_t) findings = report_to_json(cloud.report);
    g_autofree char *line = json_to_line(findings);

    assert_contains(line, reason);
    cloud_halt(vm, "DONE");
}

TEST(a_new_plane_attaches_parks_and_shows_in_each_report)
{
    add_dummy();

    struct fake_vm *vm = add_vm(cloud.alice, WIRED);

    assert_true(cloud_boot(vm, 0));
    assert_int_equal(channel_of_port(), 5);
    expect("verify --host 0 --json", 0,
           "'plane':'dummy','device':'d1','wanted':'channel 5','found':'channel 5','verdict':'ok'");
    expect("status --host 0 --json", 0, "'dummy':'" DUMMY_FABRIC "'");
    expect("tenant show alice --json", 0, "'kind':'dummy','port':'d1'");
    expect("tenant list --csv", 0, "L2VNI,CHANNEL,ASSIGNMENTS");
    expect("wiring export --host 0 --json", 0, "'dummy_port':'d1'");

    dummy_write(PORT, 6, NULL);
    expect("verify --host 0 --json", 1, "'found':'channel 6','verdict':'leak'");
    expect("sync --host 0 --json", 0, "'change':'done'");
    assert_int_equal(channel_of_port(), 5);

    cloud_halt(vm, "DONE");
    assert_int_equal(channel_of_port(), 0);
}

TEST(a_new_plane_refuses_whom_it_does_not_serve_and_obeys_a_suspension)
{
    add_dummy();
    expect_refusal(cloud.bob, WIRED, "tenant bob has no network for dummy ports");
    expect_refusal(cloud.alice, UNWIRED, "it is a dummy NIC without wiring");
    assert_int_equal(channel_of_port(), 0);

    assert_true(cloud_boot(add_vm(cloud.alice, WIRED), 0));
    expect("tenant suspend alice --json", 0, "'state':'suspended'");
    assert_int_equal(channel_of_port(), 0);
}

TEST(a_new_plane_that_is_away_is_unknown)
{
    g_autoptr(GPtrArray) hosts = cloud_read_hosts();
    g_autoptr(GHashTable) away = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    add_dummy();
    dummy_set_away(true);
    expect("verify --host 0 --json", 3, "the dummy switch does not answer");
    expect("status --host 0 --json", 3, "the dummy switch does not answer");
    expect("status --host 1 --json", 0, "'dummy':null");
    expect_refusal(cloud.alice, WIRED, "the dummy switch does not answer");
    planes_find_away(cloud.settings, hosts, away);
    assert_int_equal(g_hash_table_size(away), 1);
    assert_true(g_hash_table_contains(away, DUMMY_FABRIC));
}

TEST(a_new_planes_rows_are_read_from_a_sheet)
{
    g_autoptr(GPtrArray) hosts = cloud_read_hosts();
    g_autoptr(GPtrArray) rows =
        sheet_read("Host,PCI,Dummy port\ngpu01,61:00.0,d2\n", &(struct sheet_options){0}, NULL);
    g_autoptr(cabling_plan_t) plan =
        cabling_plan_import(cloud.settings, hosts, rows, (struct import_options){0});

    assert_int_equal(plan->problems->len, 0);
    assert_string_equal(json_text_at(json_array_get(plan->changes, 0), "after"), "d2");
}

TEST(a_number_that_a_device_has_is_not_given_out)
{
    add_dummy();
    dummy_write(9, 6, NULL);
    expect("tenant update bob --planes ew,dummy --json", 1,
           "channel_pool (5-6) has no free number");
    dummy_write(9, 0, NULL);
    expect("tenant update bob --planes ew,dummy --json", 0, "'channel':6");
    expect("tenant update bob --planes nvl72 --json", 2,
           "east-west, infiniband, north-south, nvlink and dummy");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        CLOUD_TEST(each_plane_has_what_is_required_and_names_of_its_own),
        cmocka_unit_test(an_empty_row_of_any_role_is_unusable),
        cmocka_unit_test(a_row_is_read_by_its_role_and_exported_with_all_columns),
        cmocka_unit_test(a_tenants_numbers_are_written_as_they_were_read),
        cmocka_unit_test(a_document_that_any_plane_finds_damaged_is_no_tenant),
        cmocka_unit_test(an_address_is_of_either_family),
        CLOUD_TEST(a_new_plane_attaches_parks_and_shows_in_each_report),
        CLOUD_TEST(a_new_plane_refuses_whom_it_does_not_serve_and_obeys_a_suspension),
        CLOUD_TEST(a_new_plane_that_is_away_is_unknown),
        CLOUD_TEST(a_new_planes_rows_are_read_from_a_sheet),
        CLOUD_TEST(a_number_that_a_device_has_is_not_given_out),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
