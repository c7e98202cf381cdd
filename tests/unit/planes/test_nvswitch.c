/* Reading the Service VM's tools, and the GPU map. */
#include "planes/nvswitch/gpumap.h"
#include "planes/nvswitch/partitioner.h"
#include "unit/support.h"

#define ALL_EIGHT 0x1feU

TEST(captured_lists_are_read)
{
    const struct {
        const char *name;
        guint count;
        const char *active_gpus;
    } cases[] = {
        {"nvswitch/list-h100-idle.csv", 15, ""},
        {"nvswitch/list-h100-p1-p2.csv", 15, "1 2 3 4 5 6 7 8"},
        {"nvswitch/list-b200-p4-p3.csv", 15, "1 2 5 6 7 8"},
        {"nvswitch/list-a100-16gpu.csv", 35, "1 2 3 4 9 10 11 12"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = sample(cases[i].name);
        g_autoptr(board_t) read = board_from_csv(text, NULL);
        g_autoptr(json_t) json = board_to_json(read);
        g_autoptr(board_t) board = board_from_json(json, NULL);
        modules_t active = 0;

        FOR_EACH_VALUE (struct partition, partition, board->partitions) {
            active |= partition->active ? partition->modules : 0;
        }

        g_autofree char *gpus = modules_text(active);

        assert_int_equal(board->partitions->len, cases[i].count);
        assert_string_equal(gpus, cases[i].active_gpus);
        assert_int_equal(board_gap(board), 0);
    }
}

TEST(a_list_that_has_lost_a_gpu_shows_it)
{
    g_autofree char *text = sample("nvswitch/list-a100-gpu3-lost.csv");
    g_autofree char *table = sample("nvswitch/list-a100-16gpu.txt");
    g_autoptr(board_t) board = board_from_csv(text, NULL);

    assert_int_equal(board_gap(board), MODULE_BIT(3));
    assert_null(board_partition(board, 7));
    assert_int_equal(board_partition(board, 8)->modules, 0x1e0);
    assert_null(board_from_csv(table, NULL));
}

TEST(an_error_or_a_damaged_list_is_never_an_empty_list)
{
    const char *header = "Partition_ID,Num_GPUs,GPU_Module_IDs,Max_NVLinks_per_GPU,Status\n";
    const char *rows[] = {"", "1,4,\"1 2 3\",18,ACTIVE", "1,1,\"1\",0,ACT", "1,1,\"99\",0,ACTIVE",
                          "1,1,\"1\",0,ACTIVE\n1,1,\"2\",0,ACTIVE"};

    assert_null(board_from_csv("", NULL));
    assert_null(board_from_csv("Error: Failed to get partition list. (Code: -8)\n", NULL));
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *text = g_strconcat(header, rows[i], NULL);

        assert_null(board_from_csv(text, NULL));
    }
}

TEST(a_dead_fabric_manager_differs_from_a_starting_one)
{
    const struct {
        const char *name;
        int status, code;
    } cases[] = {
        {"nvswitch/connect-refused.txt", 247, ERROR_FAILED},
        {"nvswitch/list-not-configured.csv", 248, ERROR_RETRY},
        {"nvswitch/activate-in-use.txt", 249, ERROR_UNKNOWN},
        {"nvswitch/activate-id-in-use-b200.txt", 239, ERROR_UNKNOWN},
        {"nvswitch/activate-bad-id.txt", 255, ERROR_UNKNOWN},
        {"nvswitch/deactivate-not-active.txt", 252, ERROR_UNKNOWN},
        {"nvswitch/activate-ok.txt", 0, -1},
        {"nvswitch/deactivate-ok.txt", 0, -1},
        {"nvswitch/restore-ok.txt", 0, -1},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = sample(cases[i].name);
        g_autoptr(GError) error = NULL;

        partitioner_check(&(struct agent_result){text, "", cases[i].status, false}, &error);
        assert_int_equal(error ? error->code : -1, cases[i].code);
    }
}

TEST(captured_agent_replies_are_read)
{
    g_autofree char *text = sample("nvswitch/guest-agent-replies.jsonl");
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    const int statuses[] = {249, 0, -1, 127};

    for (size_t i = 0; i < G_N_ELEMENTS(statuses); i++) {
        g_autoptr(json_t) reply = json_from_text(lines[i + 2], NULL);
        g_autoptr(agent_result_t) result = agent_parse_status(json_at(reply, "return"));

        assert_int_equal(result->status, statuses[i]);
        assert_string_equal(result->out, i == 0 ? "out\n" : "");
    }
}

TEST(a_domains_devices_are_the_host_side_addresses)
{
    g_autofree char *xml = sample("opennebula/kvm/deployment.xml");
    int owner = -1;
    g_autoptr(GArray) devices = hypervisor_parse_devices(xml, &owner, NULL);

    assert_int_equal(owner, 2);
    assert_int_equal(devices->len, 6);
    assert_true(pci_set_has(devices, AT(0xce)));
    assert_false(pci_set_has(devices, AT(0x01)));
}

TEST(libvirt_and_a_gpu_map_keep_pci_domains_apart)
{
    g_autoptr(GArray) devices = hypervisor_parse_devices(
        "<domain><devices>"
        "<hostdev type='pci'><source><address domain='0x0008' bus='0x01' slot='0x00' function='0x0'/></source></hostdev>"
        "<hostdev type='pci'><source><address domain='0x0018' bus='0x01' slot='0x00' function='0x0'/></source></hostdev>"
        "</devices></domain>",
        &(int){0}, NULL);
    struct gpu_map map = {0};

    assert_true(gpu_map_from_text(&map, "1 0008:01:00.0\n2 00000018:01:00.0\n3 01:00.0\n", NULL));
    assert_int_equal(devices->len, 2);
    assert_int_equal(gpu_map_module(&map, g_array_index(devices, pci_address_t, 0)), MODULE_BIT(1));
    assert_int_equal(gpu_map_module(&map, g_array_index(devices, pci_address_t, 1)), MODULE_BIT(2));
}

TEST(smbios_gives_the_modules_or_says_that_it_cannot)
{
    g_autofree char *text = sample("nvswitch/dmidecode-9-41-h100.txt");
    g_autofree char *generic = sample("nvswitch/dmidecode-9-41-no-sxm.txt");
    struct gpu_map map = {0};

    assert_false(gpu_map_from_smbios(&map, generic, NULL));
    assert_true(gpu_map_from_smbios(&map, text, NULL));

    g_autofree char *addresses = modules_addresses(&map, ALL_EIGHT);

    assert_string_equal(
        addresses,
        "0000:c3:00.0 0000:df:00.0 0000:d1:00.0 0000:9d:00.0 0000:43:00.0 0000:61:00.0 0000:52:00.0 0000:1b:00.0");
}

TEST(a_map_file_reads_the_same_however_it_is_typed)
{
    const char *texts[] = {
        "1 0000:c3:00.0\n2 0000:df:00.0\n",
        "GPUs of gpu01\r\n\r\nModule;Address\r\n\"2\";\"DF:00.0\"\r\n;\r\n1;00000000:C3:00.0 # left",
        "c3:00.0\t1\rdf:00.0 = 2\r",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        struct gpu_map map = {0};

        assert_true(gpu_map_from_text(&map, texts[i], NULL));

        g_autofree char *addresses = modules_addresses(&map, map.mapped);

        assert_string_equal(addresses, "0000:c3:00.0 0000:df:00.0");
    }
}

TEST(a_map_must_be_one_to_one_whole_and_of_gpus)
{
    const char *cases[][2] = {
        {"1 c3:00.0\n2 C3:00.0", "line 2: 0000:c3:00.0 appears twice"},
        {"1 c3:00.0\n1 df:00.0", "line 2: module 1 appears twice"},
        {"1 c3:00.0\n2", "line 2: expected"},
        {"1 c3:00.0", "lacks module 2"},
        {"1 c3:00.0\n2 18:00.0", "no NVIDIA GPU"},
        {"", "no line"},
    };
    g_autoptr(GArray) gpus = pci_set_new();

    pci_set_add(gpus, AT(0xc3));
    pci_set_add(gpus, AT(0xdf));
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        struct gpu_map map = {0};

        assert_false(gpu_map_from_text(&map, cases[i][0], &error) &&
                     gpu_map_check(&map, MODULE_BIT(1) | MODULE_BIT(2), gpus, &error));
        assert_contains(error->message, cases[i][1]);
    }
}

TEST(no_row_of_a_map_is_dropped)
{
    const char *cases[][2] = {
        {"module,address\n#N/A,c3:00.0\n2,df:00.0", "line 2: it has the spreadsheet's error #N/A"},
        {"\"#REF!\";\"#REF!\"\n2;df:00.0", "line 1: it has the spreadsheet's error #REF!"},
        {"1,#WERT!\n2,df:00.0", "line 1: it has the spreadsheet's error #WERT!"},
        {"#1,c3:00.0\n2,df:00.0", "line 1: it begins with '#'"},
        {"2,df:00.0\n###,c3:00.0", "line 2: it begins with '#'"},
        {"1,\n2,df:00.0", "line 1: expected"},
        {"1,tbd\n2,df:00.0", "line 1: 'tbd' is not a PCI address"},
        {"GPU1,TBD\n2,df:00.0", "line 1: 'GPU1' is not a module id"},
        {"l,OOOO:c3:OO.O\n2,df:00.0", "line 1: 'l' is not a module id"},
        {"Module,Address\none,c3000\n2,df:00.0", "line 2: 'one' is not a module id"},
        {"Attached GPUs : 2\n Module Id : 1\n Bus Id : 0:c3:00.0\n", "some of the 2 attached GPUs"},
        {"DMI type 9\n\tDesignation: GPU 0, SXM 8\n", "no address for GPU 0"},
        {"DMI type 9\n\tDesignation: GPU 0, SXM 8\n\tDesignation: GPU 0, SXM 1\n", "in two ways"},
    };
    struct gpu_map replaced = {0};

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;

        assert_false(gpu_map_from_any(&(struct gpu_map){0}, cases[i][0], &error));
        assert_contains(error->message, cases[i][1]);
    }
    assert_true(gpu_map_from_any(
        &replaced, "#NOTE! Do not edit\n# 1 c4:00.0\n# was c5:00.0\n1 c3:00.0 #N/A\n", NULL));
    assert_int_equal(replaced.addresses[1], AT(0xc3));
}

TEST(a_saved_map_with_an_error_cell_is_refused_by_its_line)
{
    g_autofree char *text = sample("faults/gpumap-error-cell.csv");
    g_autoptr(GError) error = NULL;

    assert_false(gpu_map_from_any(&(struct gpu_map){0}, text, &error));
    assert_contains(error->message, "line 2: it has the spreadsheet's error #DIV/0!");
}

/* Were each line to cost as much as the rest of the text, this would read 10^11 bytes. */
TEST(a_map_may_follow_half_a_million_lines)
{
    g_autofree char *blank = g_strnfill(500000, '\n');
    g_autofree char *text = g_strconcat("é\r\n", blank, "1 0000:c3:00.0\r2\n", NULL);
    g_autoptr(GError) error = NULL;
    struct gpu_map map = {0};

    assert_false(gpu_map_from_any(&map, text, &error));
    assert_contains(error->message, "line 500003: ");
    assert_int_equal(map.mapped, MODULE_BIT(1));
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(captured_lists_are_read),
        cmocka_unit_test(a_list_that_has_lost_a_gpu_shows_it),
        cmocka_unit_test(an_error_or_a_damaged_list_is_never_an_empty_list),
        cmocka_unit_test(a_dead_fabric_manager_differs_from_a_starting_one),
        cmocka_unit_test(captured_agent_replies_are_read),
        cmocka_unit_test(a_domains_devices_are_the_host_side_addresses),
        cmocka_unit_test(libvirt_and_a_gpu_map_keep_pci_domains_apart),
        cmocka_unit_test(smbios_gives_the_modules_or_says_that_it_cannot),
        cmocka_unit_test(a_map_file_reads_the_same_however_it_is_typed),
        cmocka_unit_test(a_map_must_be_one_to_one_whole_and_of_gpus),
        cmocka_unit_test(no_row_of_a_map_is_dropped),
        cmocka_unit_test(a_saved_map_with_an_error_cell_is_refused_by_its_line),
        cmocka_unit_test(a_map_may_follow_half_a_million_lines),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
