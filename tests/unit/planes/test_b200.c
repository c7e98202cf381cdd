/* B200 and B300 boards: finding the bridge, keeping it from tenants, and a board without a matrix.
 */
#include "unit/planes/findings.h"

#include <glib/gstdio.h>
#include <unistd.h>

#include "planes/nvswitch/appliance.h"
#include "planes/nvswitch/audit.h"
#include "planes/nvswitch/bridge.h"
#include "planes/nvswitch/partitioner.h"

#define PLAIN "MLX:MN=MLNX:CSKU=V2:MODL=CX755106A"
#define MARKED "MLX:MN=MLNX:CSKU=V2:SMDL=SW_MNG:MODL=C7010Z"
#define READ_ONLY 0x90
#define WRITABLE 0x91

static void
append_resource(GString *vpd, int tag, const char *data, size_t length)
{
    g_string_append_len(vpd, (const char[]){(char)tag, (char)length, (char)(length >> 8)}, 3);
    g_string_append_len(vpd, data, (gssize)length);
}

/* It has a name that looks like the mark, and one entry in the resource 'tag'. */
static GString *
make_vpd(int tag, const char *keyword, const char *value)
{
    GString *vpd = g_string_new(NULL);
    g_autofree char *entries =
        g_strdup_printf("SN\004MT01%s%c%s", keyword, (int)strlen(value), value);

    append_resource(vpd, 0x82, "SMDL=SW_MNG", strlen("SMDL=SW_MNG"));
    append_resource(vpd, tag, entries, strlen(entries));
    return g_string_append_c(vpd, 0x78);
}

TEST(only_the_exact_field_of_a_read_only_vendors_entry_marks_a_function)
{
    const struct {
        const char *keyword, *value;
        int tag;
        enum vpd_mark mark;
    } cases[] = {{"VA", MARKED, READ_ONLY, VPD_MARKED},
                 {"V3", "MLX:SMDL=SW_MNG   ", READ_ONLY, VPD_MARKED},
                 {"VA", PLAIN, READ_ONLY, VPD_UNMARKED},
                 {"VA", "MLX:SMDL=SW_MNG2:XSMDL=SW_MNG", READ_ONLY, VPD_UNMARKED},
                 {"PN", MARKED, READ_ONLY, VPD_UNMARKED},
                 {"VA", MARKED, WRITABLE, VPD_UNMARKED}};

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GString) vpd = make_vpd(cases[i].tag, cases[i].keyword, cases[i].value);

        assert_int_equal(bridge_read_mark((guint8 *)vpd->str, vpd->len), cases[i].mark);
    }
}

TEST(a_vpd_that_is_cut_anywhere_is_never_an_ordinary_adapters)
{
    g_autoptr(GString) vpd = make_vpd(READ_ONLY, "VA", MARKED);

    for (size_t length = 1; length < vpd->len; length++) {
        g_autofree guint8 *cut = g_memdup2(vpd->str, length);

        assert_int_not_equal(bridge_read_mark(cut, length), VPD_UNMARKED);
    }
}

static char *
sysfs_path(const char *address, const char *name)
{
    return g_build_filename(cloud.directory, "pci", address, name, NULL);
}

static void
write_attribute(const char *address, const char *name, const char *text, size_t length)
{
    g_autofree char *path = sysfs_path(address, name);

    assert_true(
        g_file_set_contents_full(path, text, (gssize)length, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
}

/* 'vendors_entry' is NULL for a function without VPD. */
static void
add_function(const char *address, const char *ids, const char *vendors_entry)
{
    static const char *const names[] = {"vendor", "device", "class"};
    g_autofree char *directory = sysfs_path(address, NULL);
    g_auto(GStrv) values = g_strsplit(ids, ":", -1);

    assert_int_equal(g_mkdir_with_parents(directory, 0700), 0);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        write_attribute(address, names[i], values[i], strlen(values[i]));
    }
    if (vendors_entry) {
        g_autoptr(GString) vpd = make_vpd(READ_ONLY, "VA", vendors_entry);

        write_attribute(address, "vpd", vpd->str, vpd->len);
    }
}

#define CONNECTX "15b3:1021:020700"

static const char *
list_addresses(const GArray *set)
{
    g_autoptr(GString) text = g_string_new(NULL);

    FOR_EACH_VALUE (pci_address_t, address, set) {
        g_string_append_printf(text, "%s ", pci_format(*address).text);
    }
    return g_intern_string(text->str);
}

TEST(the_bridge_is_each_physical_function_beside_a_marked_one_however_many_there_are)
{
    g_autofree char *directory = sysfs_path(NULL, NULL);
    g_autofree char *parent = sysfs_path("0000:05:00.4", "physfn");
    g_autoptr(GError) error = NULL;

    add_function("0000:1b:00.0", "10de:3182:030200", NULL);
    add_function("0000:05:00.0", CONNECTX, PLAIN);
    add_function("0000:05:00.1", CONNECTX, MARKED);
    add_function("0000:05:00.2", CONNECTX, NULL);
    add_function("0000:05:00.4", CONNECTX, MARKED);
    assert_int_equal(symlink("../0000:05:00.1", parent), 0);
    add_function("0000:05:01.0", CONNECTX, PLAIN);
    add_function("0001:05:00.0", CONNECTX, PLAIN);
    add_function("0000:c6:00.0", CONNECTX, MARKED);
    add_function("0000:c7:00.0", CONNECTX, MARKED);
    add_function("0000:d0:00.0", CONNECTX, NULL);
    write_attribute("0000:d0:00.0", "vpd", "\xff\xff\xff\xff", 4);

    g_autoptr(inventory_t) inventory = inventory_read(directory, NULL);
    g_autoptr(json_t) survey = bridge_survey(directory, inventory, NULL);
    g_autoptr(GArray) passed = pci_set_new();
    g_autoptr(facts_t) facts = facts_new();

    assert_null(appliance_find_switches(inventory, APPLIANCE_SWITCH_IDS, &error));
    assert_contains(error->message, "--find-bridge");
    bridge_add_to_inventory(inventory, survey);

    g_autoptr(GPtrArray) functions = appliance_find_switches(inventory, APPLIANCE_SWITCH_IDS, NULL);

    FOR_EACH (struct pci_device, function, functions) {
        pci_set_add(passed, function->address);
        pci_set_add(facts->switches, function->address);
    }
    assert_string_equal(list_addresses(passed),
                        "0000:05:00.0 0000:05:00.1 0000:05:00.2 0000:c6:00.0 0000:c7:00.0 ");
    bridge_add_doubts(facts, inventory, survey);
    assert_string_equal(list_addresses(facts->possible_bridge), "0000:d0:00.0 ");
}

TEST(without_a_survey_each_adapter_is_in_doubt_unless_a_service_vm_has_some)
{
    g_autofree char *directory = sysfs_path(NULL, NULL);
    g_autoptr(GError) error = NULL;
    g_autoptr(facts_t) facts = facts_new();
    g_autoptr(facts_t) served = facts_new();

    add_function("0000:1b:00.0", "10de:2901:030200", NULL);
    add_function("0000:05:00.0", CONNECTX, PLAIN);
    add_function("0000:29:00.0", CONNECTX, PLAIN);
    add_function("0000:18:00.0", "15b3:a2dc:020000", PLAIN);

    g_autoptr(inventory_t) inventory = inventory_read(directory, NULL);

    assert_null(bridge_survey(directory, inventory, &error));
    assert_contains(error->message, "none of 3 functions has SMDL=SW_MNG");
    bridge_add_doubts(facts, inventory, NULL);
    assert_string_equal(list_addresses(facts->possible_bridge), "0000:05:00.0 0000:29:00.0 ");
    pci_set_add(served->switches, AT(5));
    bridge_add_doubts(served, inventory, NULL);
    assert_string_equal(list_addresses(served->possible_bridge), "");

    add_function("0000:1b:00.0", "10de:2330:030200", NULL);

    g_autoptr(inventory_t) of_h100 = inventory_read(directory, NULL);

    assert_false(of_h100->has_bridge);
    assert_int_equal(of_h100->adapters->len, 0);
}

TEST(the_bridge_is_refused_and_gets_no_pkey_even_with_a_row_of_wiring)
{
    cloud_add_fabric(FAKE_OPENSM);
    pci_set_add(cloud.machines[0]->facts->switches, CLOUD_HCA(0));
    assert_contains(refusal(cloud.alice, "hca0 hca1"), "for the Service VM alone");
    assert_fabric("");
    cloud_run(cloud.alice, 0, "hca1");
    assert_runs("sync");
    assert_fabric("gpu01: hca1=0x0101");
}

TEST(an_adapter_in_doubt_goes_to_no_new_vm_but_is_kept_and_parked_as_ever)
{
    cloud_add_fabric(FAKE_OPENSM);

    struct fake_vm *vm = cloud_run(cloud.alice, 0, "hca0");

    pci_set_add(cloud.machines[0]->facts->possible_bridge, CLOUD_HCA(0));
    pci_set_add(cloud.machines[0]->facts->possible_bridge, CLOUD_HCA(1));
    assert_contains(refusal(cloud.bob, "hca1"), "--find-bridge");
    assert_runs("sync");
    assert_fabric("gpu01: hca0=0x0101");
    cloud_halt(vm, "DONE");
    assert_fabric("");
}

TEST(the_wiring_takes_no_row_for_the_bridge_and_discover_names_one_that_it_has)
{
    cloud_add_fabric(FAKE_UFM);
    fake_update(&cloud.hosts[0]->base, "ONEFABRIC_NVSWITCH_BRIDGE=\"0000:05:00.1 0000:40:00.0\"");
    last.input = "host,pci_address,guid\ngpu01,0000:05:00.1,0x0002c90300b20001\n";
    assert_int_not_equal(run("wiring import -"), STATUS_OK);

    g_autofree char *said = json_to_line(last.json);
    g_autofree char *all = g_strconcat(last.complaints->str, said, NULL);

    assert_contains(all, "0000:05:00.1 of gpu01 is the bridge");
    assert_fails("wiring discover");
    assert_contains(json_text_at(last_row("ports", "status", "miscabled"), "detail"),
                    "it is the bridge");
}

/* Host 0 gets a B200's table, in which GPUs 1 and 2 are a pair. */
static void
make_b200(void)
{
    struct fake_machine *machine = cloud.machines[0];
    static const modules_t pairs[] = {0x03, 0x0c, 0x30, 0xc0};

    FOR_EACH_VALUE (struct partition, partition, machine->board->partitions) {
        if (modules_count(partition->modules) == 2) {
            partition->modules = pairs[partition->id - 3] << 1;
        }
        partition->id++;
    }
    machine->has_bridge = true;
    fake_update(&cloud.hosts[0]->base, "ONEFABRIC_GUEST_DRIVER=\"580.126.20\"");
}

TEST(verify_says_that_it_saw_no_routes_and_still_finds_a_partition_of_two_tenants)
{
    make_b200();
    cloud_run(cloud.alice, 0, "gpu1-2");
    cloud_run(cloud.bob, 0, "gpu3");
    assert_fabric("gpu01: p4 p10");
    assert_runs("verify");
    assert_string_equal(json_text_at(last_row("findings", "verdict", "note"), "detail"),
                        "not seen: " NO_MATRIX);
    assert_contains(last_rows("proof/unseen", "detail"), "the NVLink routes of gpu01");
    assert_contains(last_rows("proof/covered", "detail"), "2 board(s), by the routes");
    assert_contains(last_rows("proof/covered", "detail"), "1 board(s), only by the partitions");
    assert_unknown("audit --host gpu01");

    FOR_EACH_VALUE (struct partition, partition, cloud.machines[0]->board->partitions) {
        partition->active = partition->id == 2;
    }
    assert_fails("verify");
    assert_true(json_array_size(json_at(last.json, "proof/leaks")) > 0);
}

TEST(a_board_that_should_have_a_matrix_is_not_passed_without_one)
{
    cloud.machines[1]->prints_no_matrix = true;
    assert_unknown("verify");
    assert_contains(last_rows("proof/unseen", "detail"), "the NVLink routes of gpu02");
}

TEST(a_route_that_a_b200_does_show_is_judged)
{
    make_b200();

    g_autoptr(json_t) audit =
        audit_to_json(cloud.machines[0]->board, "GPU Physical Id 1 2\n1 0 18\n2 18 0\n", true);

    assert_false(audit_lacks_matrix(audit));
    assert_string_equal(json_text_at(audit, "verdict"), "leak");
}

TEST(the_list_decides_whatever_code_a_b200_gives)
{
    make_b200();

    const struct board *board = cloud.machines[0]->board;
    const struct agent_result already_active = {"", "", 239, false};
    const struct agent_result not_active = {"", "", 238, false};

    board_partition(board, 4)->active = true;
    assert_true(partitioner_confirm(&already_active, board, 4, true, NULL));
    assert_false(partitioner_confirm(&already_active, board, 5, true, NULL));
    assert_true(partitioner_confirm(&not_active, board, 5, false, NULL));
    assert_false(partitioner_confirm(&not_active, board, 4, false, NULL));
}

TEST(status_and_list_show_the_guests_driver_only_where_a_host_has_one)
{
    assert_runs("status --csv");
    assert_null(strstr(last_csv(), "GUEST_DRIVER"));
    make_b200();
    assert_runs("status --csv");
    assert_contains(last_csv(), ",DETAIL,GUEST_DRIVER\n");
    assert_string_equal(json_text_at(last_row("hosts", "name", "gpu01"), "guest_driver"),
                        "580.126.20");
    assert_runs("list --plain --csv");
    assert_contains(last_csv(), "INACTIVE,false,580.126.20\n");
    assert_runs("list --csv");
    assert_string_equal(last.complaints->str,
                        "host gpu01: guests need NVIDIA's driver 580.126.20\n");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_exact_field_of_a_read_only_vendors_entry_marks_a_function),
        cmocka_unit_test(a_vpd_that_is_cut_anywhere_is_never_an_ordinary_adapters),
        TRANSACTION_TEST(
            the_bridge_is_each_physical_function_beside_a_marked_one_however_many_there_are),
        TRANSACTION_TEST(without_a_survey_each_adapter_is_in_doubt_unless_a_service_vm_has_some),
        TRANSACTION_TEST(the_bridge_is_refused_and_gets_no_pkey_even_with_a_row_of_wiring),
        TRANSACTION_TEST(an_adapter_in_doubt_goes_to_no_new_vm_but_is_kept_and_parked_as_ever),
        TRANSACTION_TEST(the_wiring_takes_no_row_for_the_bridge_and_discover_names_one_that_it_has),
        TRANSACTION_TEST(
            verify_says_that_it_saw_no_routes_and_still_finds_a_partition_of_two_tenants),
        TRANSACTION_TEST(a_board_that_should_have_a_matrix_is_not_passed_without_one),
        TRANSACTION_TEST(a_route_that_a_b200_does_show_is_judged),
        TRANSACTION_TEST(the_list_decides_whatever_code_a_b200_gives),
        TRANSACTION_TEST(status_and_list_show_the_guests_driver_only_where_a_host_has_one),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
