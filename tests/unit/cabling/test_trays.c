/* Importing the GPUs of trays from what nvidia-smi prints. */
#include "unit/jobs/steps.h"

#define UUID "5f0a7c1e-33b2-4d08-9c41-7be2a90d6e15"
#define SMI_HEADER                                                                                 \
    "pci.bus_id, platform.gpu_fabric_guid, platform.chassis_serial_number, platform.tray_index, "  \
    "platform.module_id, fabric.clusterUuid\n"
#define SMI_ROW(domain, uid, tray, module)                                                         \
    "0000" domain ":01:00.0, " uid ", 1825124190071, " tray ", " module ", " UUID "\n"
#define GPU_1 SMI_ROW("0008", "0xd3a1f07c55e20b91", "4", "2")
#define GPU_2 SMI_ROW("0018", "0xd3a1f07c55e20b92", "4", "4")
#define GPU_3 SMI_ROW("0008", "0x00a1f07c55e20b93", "0", "2")

#define ADDED_1 "tray01 0008:01:00.0 0xd3a1f07c55e20b91 1825124190071 4 2 " UUID
#define ADDED_2 "tray01 0018:01:00.0 0xd3a1f07c55e20b92 1825124190071 4 4 " UUID
#define ADDED_3 "tray02 0008:01:00.0 0x00a1f07c55e20b93 1825124190071 0 2 " UUID

#define NIC_SHEET "Host,PCI,NIC IP,Leaf,Port\ntray01,0002:01:00.0,172.24.0.0,192.0.2.21,swp21\n"

static void
add_trays(void)
{
    static const pci_address_t domains[] = {0x8, 0x9, 0x18, 0x19};

    for (int i = 1; i <= 2; i++) {
        g_autofree char *name = g_strdup_printf("tray%02d", i);
        struct fake_host *host = fake_host_add(name);

        fake_host_add_pci(host, 0x2 << 16 | 0x100, "15b3:a2dc:0200");
        for (size_t gpu = 0; gpu < G_N_ELEMENTS(domains); gpu++) {
            fake_host_add_pci(host, domains[gpu] << 16 | 0x100, "10de:2941:0302");
        }
    }
}

static void
check_import(const char *file, const char *options, enum exit_status status, const char *said)
{
    enum exit_status got = import_sheet(file, options);

    assert_contains(last.complaints->str, said);
    assert_int_equal(got, status);
}

static const char *
devices_of(const char *host)
{
    assert_runs("wiring export --host %s", host);
    return last_rows("wiring", "pci_address");
}

TEST(each_way_to_gather_the_trays_gives_the_same_rows)
{
    static const char *const files[] = {
        "tray01: " SMI_HEADER "tray01: " GPU_1 "tray02: " SMI_HEADER "tray02: " GPU_3
        "tray01: " GPU_2,
        "host, " SMI_HEADER "tray01, " GPU_1 "tray01, " GPU_2 "host, " SMI_HEADER "tray02, " GPU_3,
        "Rack 1\r\n\r\ntray01: hostname, " SMI_HEADER "tray01: [N/A], " GPU_1
        "tray01: [N/A], " GPU_2
        "tray02: index, uuid, fabric.clusterUuid, platform.host_id, platform.module_id, pci.bus, "
        "platform.tray_index, platform.slot_number, platform.chassis_serial_number, serial, "
        "platform.gpu_fabric_guid, pci.bus_id, memory.total [MiB]\n"
        "tray02: 0, GPU-" UUID ", " UUID ", 1, 2, 0x01, 0, 1, 1825124190071, 1650225000001, "
        "0x00a1f07c55e20b93, 00000008:01:00.0, 189471 MiB\n",
        "Server;BDF;GPU UID;Chassis;Tray;Module;Domain UUID\n"
        "tray01;0008:01:00.0;15249734230060698513;1825124190071;4;2;" UUID "\n"
        "tray01;0018:01:00.0;D3A1F07C55E20B92;1825124190071;04;4;" UUID "\n"
        "tray02;0008:01:00.0;0xa1f07c55e20b93;1825124190071;0;2;" UUID "\n",
    };

    add_trays();
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        check_import(files[i], "--dry-run", STATUS_OK, "");
        assert_string_equal(last_rows("changes", "host device after"),
                            ADDED_1 "; " ADDED_2 "; " ADDED_3);
        assert_string_equal(last_rows("skipped", "origin"), "");
    }
    check_import("hostname, " SMI_HEADER "[N/A], " GPU_3, "--host tray02", STATUS_OK, "");
    assert_string_equal(last_rows("changes", "host device after"), ADDED_3);
}

TEST(a_value_that_is_missing_or_mangled_is_named)
{
    static const char *const cases[][2] = {
        {SMI_ROW("0008", "[N/A]", "4", "2"), "'[N/A]' for the GPU UID"},
        {SMI_ROW("0008", "", "4", "2"), "it has no GPU UID"},
        {SMI_ROW("0008", "0x0000000000000000", "4", "2"), "its GPU UID is 0"},
        {SMI_ROW("0008", "1.52497E+19", "4", "2"), "changed the GPU UID"},
        {SMI_ROW("0008", "15249734229953800000", "4", "2"), "changed the GPU UID"},
        {SMI_ROW("0008", "1524973422995387", "4", "2"), "could be decimal or hexadecimal"},
        {SMI_ROW("0008", "99949734229953874833", "4", "2"), "is not a GPU's UID"},
        {SMI_ROW("0008", "0x1", "[N/A]", "2"), "'[N/A]' for the tray index"},
        {SMI_ROW("0008", "0x1", "4", "#N/A"), "spreadsheet's error"},
        {SMI_ROW("0002", "0x1", "4", "2"), "0002:01:00.0 of tray01 is not a GPU"},
        {"0008:01:00.0, 0x1, 1.82512E+12, 4, 2, " UUID, "changed the chassis serial"},
        {"0008:01:00.0, 0x1, 1.825.124.190.071, 4, 2, " UUID, "changed the chassis serial"},
        {"0008:01:00.0, 0x1, , 4, 2, " UUID, "it has no chassis serial"},
        {"0008:01:00.0, 0x1, 18, 4, 2, N/A", "'N/A' for the domain UUID"},
        {"0008:01:00.0, 0x1, 18, 4, 2, 00000000-0000-0000-0000-000000000000",
         "has not joined the fabric"},
        {"01:00.0, 0x1, 18, 4, 2, " UUID, "such as 0002:01:00.0; write the domain too"},
        {"No devices were found", "'No devices were found'"},
        {GPU_1 SMI_HEADER GPU_3, "line 4: it has the same device as line 2"},
        {GPU_1 SMI_ROW("0009", "0xd3a1f07c55e20b91", "4", "1"), "same GPU UID as line 2"},
        {GPU_1 SMI_ROW("0009", "0x1", "5", "1"), "line 3: the host's GPUs are not all in one tray"},
        {GPU_1 SMI_ROW("0009", "0x1", "4", "2"), "line 3: another GPU has the same module id"},
    };

    add_trays();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *file = g_strconcat(SMI_HEADER, cases[i][0], NULL);

        check_import(file, "--host tray01", STATUS_FAILED, cases[i][1]);
    }
    assert_string_equal(devices_of("tray01"), "");
}

TEST(a_field_that_was_not_queried_is_named)
{
    check_import(SMI_HEADER GPU_1, "", STATUS_USAGE, "no column for the host");
    check_import("pci.bus_id, uuid, platform.tray_index, platform.module_id\n", "--host gpu01",
                 STATUS_USAGE, "no column for the GPU UID (platform.gpu_fabric_guid)");
    check_import("pci.bus_id, platform.gpu_fabric_guid, platform.chassis_serial_number, "
                 "platform.tray_index, platform.module_id\n",
                 "--host gpu01", STATUS_USAGE,
                 "no column for the domain UUID (fabric.clusterUuid)");
}

TEST(output_without_its_header_is_named)
{
    check_import(GPU_1 GPU_2, "--host gpu01", STATUS_USAGE, "leave out noheader");
    check_import("tray01: " GPU_1 "tray02: " GPU_3, "", STATUS_USAGE, "leave out noheader");
}

TEST(a_tray_that_failed_is_named_with_its_words)
{
    static const char *const failures[] = {
        "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.",
        "ssh: connect to host tray02 port 22: No route to host",
        "No devices were found",
        "root@tray02: Permission denied (publickey,password).",
        "Field \"platform.tray_index\" is not a valid field to query.",
    };
    const char *rows = "tray01: " SMI_HEADER "tray01: " GPU_1;

    add_trays();
    for (size_t i = 0; i < G_N_ELEMENTS(failures); i++) {
        g_autofree char *line = g_strdup_printf("tray02: %s\ntray02: \n", failures[i]);
        g_autofree char *first = g_strconcat(line, rows, NULL);
        g_autofree char *later = g_strconcat(rows, line, NULL);
        g_autofree char *said =
            g_strdup_printf("tray02 has no rows here, but says '%s'", failures[i]);

        check_import(first, "", STATUS_FAILED, said);
        check_import(later, "", STATUS_FAILED, said);
        check_import(line, "", STATUS_USAGE, said);
        check_import(first, "--skip-unknown --dry-run", STATUS_OK, "");
        assert_string_equal(last_rows("changes", "host device after"), ADDED_1);
        assert_contains(last_rows("skipped", "reason"), said);
    }
    check_import("No devices were found\n", "--host tray02", STATUS_USAGE, "tray02 has no rows");
    check_import("tray01: " SMI_HEADER "tray02: Out of luck\n", "", STATUS_FAILED,
                 "line 2: tray02 has no rows here, but says 'Out of luck'");
    assert_string_equal(devices_of("tray01"), "");
    check_import("Note: the first rack\ntray01: " SMI_HEADER "tray01: " GPU_1
                 "tray02: Warning: Permanently added 'tray02' to the list of known hosts.\n"
                 "tray02: " GPU_3,
                 "", STATUS_OK, "");
}

TEST(the_file_of_another_tray_is_told_whose_it_is)
{
    add_trays();
    check_import(SMI_HEADER GPU_1, "--host tray01", STATUS_OK, "");
    check_import(SMI_HEADER GPU_1, "--host tray02 --replace --yes", STATUS_FAILED,
                 "so this GPU is tray01's");
    assert_null(strstr(last.complaints->str, "--replace"));
    assert_string_equal(devices_of("tray02"), "");
}

TEST(the_rows_of_gpus_and_of_nics_leave_each_other_alone)
{
    add_trays();
    check_import(NIC_SHEET, "", STATUS_OK, "");
    check_import(SMI_HEADER GPU_1 GPU_2, "--host tray01 --replace", STATUS_OK, "");
    check_import(NIC_SHEET, "--replace", STATUS_OK, "");
    assert_string_equal(devices_of("tray01"), "0002:01:00.0; 0008:01:00.0; 0018:01:00.0");
    check_import(SMI_HEADER GPU_2, "--host tray01 --replace --yes", STATUS_OK, "");
    assert_string_equal(devices_of("tray01"), "0002:01:00.0; 0018:01:00.0");
}

TEST(an_interfaces_name_and_a_removal_go_by_the_pci_domain)
{
    add_trays();
    check_import(
        "Host,Interface,NIC IP,Leaf,Port\ntray01,enP2p1s0f0np0,172.24.0.0,192.0.2.21,swp21\n", "",
        STATUS_OK, "");
    check_import(SMI_HEADER GPU_1 GPU_2, "--host tray01", STATUS_OK, "");
    assert_runs("wiring remove --host tray01 --device 0018:01:00.0 --yes");
    assert_string_equal(devices_of("tray01"), "0002:01:00.0; 0008:01:00.0");
}

TEST(an_export_can_be_imported_as_it_is)
{
    add_trays();
    cloud_add_fabric(FAKE_UFM);
    assert_true(g_str_has_prefix(export_sheet(),
                                 "HOST,PCI_ADDRESS,NIC_IP,LEAF_IP,LEAF_PORT,ROLE,GUID,PEER\n"));
    assert_null(json_object_get(last_row("wiring", "host", "gpu01"), "gpu_uid"));
    check_import(NIC_SHEET, "", STATUS_OK, "");
    check_import("tray01: " SMI_HEADER "tray01: " GPU_1 "tray02: " GPU_3, "", STATUS_OK, "");

    g_autofree char *sheet = g_strdup(export_sheet());

    assert_contains(sheet,
                    "\ntray02,0008:01:00.0,,,,nvlink,,,0x00a1f07c55e20b93,1825124190071,0,2,");
    assert_runs("wiring remove --host tray01 --host tray02 --yes");
    check_import(sheet, "--replace", STATUS_OK, "");
    assert_int_equal(last.previewed_rows, 3);
    assert_string_equal(export_sheet(), sheet);
}

TEST(a_cabling_sheet_may_have_trays_and_modules_of_its_own)
{
    check_import(
        "Tray,Host,PCI,GUID,Module,Tray,Chassis\nT1,gpu01,31:00.0,0x0002c90300a00101,OSFP,T2,C\n",
        "", STATUS_OK, "");
    assert_string_equal(last_rows("changes", "after"), "0x0002c90300a00101");
}

TEST(an_import_names_a_tray_that_was_replaced_or_moved)
{
    add_trays();
    check_import(SMI_HEADER GPU_1, "--host tray01", STATUS_OK, "");
    check_import(SMI_HEADER SMI_ROW("0008", "0x7", "4", "2"), "--host tray01", STATUS_FAILED,
                 "host tray01: its GPUs have other UIDs now, so its tray was replaced");
    check_import(SMI_HEADER SMI_ROW("0008", "0xd3a1f07c55e20b91", "9", "2"), "--host tray01",
                 STATUS_FAILED, "host tray01: its tray has moved from tray 4 of chassis");
    check_import(SMI_HEADER GPU_1, "--host tray02", STATUS_FAILED,
                 "same GPU UID as the present row of tray01 0008:01:00.0");
}

/* What nvidia-smi says on the host that is now in that place. */
static char *
ask_tray(struct fake_nmxc *rack, int tray, const char *uuid)
{
    GString *csv = g_string_new(SMI_HEADER);

    for (int module = 1; module <= FAKE_NMXC_MODULES; module++) {
        g_string_append_printf(csv, "0000%s, 0x%016" G_GINT64_MODIFIER "x, %s, %d, %d, %s\n",
                               pci_format(cloud_tray_gpu(module)).text,
                               fake_nmxc_uid(rack, tray, module), fake_nmxc_chassis(rack), tray,
                               module, uuid);
    }
    return g_string_free(csv, FALSE);
}

static void
check_found(const char *host, const char *status, const char *detail)
{
    const json_t *row = last_row("ports", "host", host);

    assert_string_equal(json_text_at(row, "status"), status);
    assert_contains(json_text_at(row, "detail") ? json_text_at(row, "detail") : "", detail);
}

TEST(discover_names_each_tray_that_is_not_as_wired)
{
    struct fake_nmxc *rack = cloud_add_rack(5);

    assert_runs("wiring discover");
    check_found("rack1-tray00", "ok", "");
    assert_contains(last_csv(), ",GPU_UID,CHASSIS_SERIAL,TRAY_INDEX,MODULE_ID,DOMAIN_UUID\n");

    g_autofree char *wiring = g_strdup(export_sheet());

    fake_nmxc_replace_tray(rack, 1);
    fake_nmxc_swap_trays(rack, 2, 3);
    fake_nmxc_pull_tray(rack, 4, true);
    assert_int_equal(run("wiring discover --yes"), STATUS_FAILED);
    assert_string_equal(last.complaints->str, "");
    check_found("rack1-tray00", "ok", "");
    check_found("rack1-tray01", "miscabled", "its tray was replaced");
    check_found("rack1-tray02", "miscabled", "its tray was moved");
    check_found("rack1-tray04", "silent", "power the tray on");
    assert_string_equal(json_text_at(last_row("ports", "status", "new"), "tray_index"), "1");
    assert_string_equal(export_sheet(), wiring);

    fake_nmxc_set_faults(rack, (struct fake_nmxc_faults){.down = true});
    assert_int_equal(run("wiring discover"), STATUS_UNKNOWN);
    check_found("rack1-tray00", "unknown", "rack1");
}

TEST(a_replaced_tray_serves_again_once_it_is_imported)
{
    struct fake_nmxc *rack = cloud_add_rack(1);
    g_autofree char *stale = ask_tray(rack, 0, fake_nmxc_uuid(rack));

    check_import(stale, "--host rack1-tray00", STATUS_OK, "");
    assert_string_equal(last.complaints->str, "");
    assert_runs("maintenance start --host rack1-tray00");
    fake_nmxc_replace_tray(rack, 0);
    check_import(stale, "--host rack1-tray00", STATUS_OK,
                 "warning: host rack1-tray00: its tray was replaced");

    g_autofree char *fresh = ask_tray(rack, 0, fake_nmxc_uuid(rack));

    check_import(fresh, "--host rack1-tray00 --yes", STATUS_OK, "its GPUs have other UIDs now");
    assert_runs("maintenance end --host rack1-tray00");
    cloud_run_on(cloud.alice, cloud_tray(0, 0), "gb1-4");
    assert_string_equal(fake_nmxc_partitions(rack), "1001: 0.1 0.2 0.3 0.4");
}

TEST(two_trays_that_changed_places_are_imported_together)
{
    struct fake_nmxc *rack = cloud_add_rack(2);
    g_autoptr(GString) file = g_string_new(NULL);

    fake_nmxc_swap_trays(rack, 0, 1);
    for (int tray = 0; tray < 2; tray++) {
        g_autofree char *csv = ask_tray(rack, 1 - tray, fake_nmxc_uuid(rack));
        g_auto(GStrv) lines = g_strsplit(g_strchomp(csv), "\n", -1);

        for (char **line = lines; *line; line++) {
            g_string_append_printf(file, "rack1-tray0%d: %s\n", tray, *line);
        }
    }
    check_import(file->str, "--yes", STATUS_OK,
                 "host rack1-tray01: its tray has moved from tray 1");
    assert_runs("wiring discover");
}

TEST(an_import_names_the_domain_that_has_a_gpu_under_another_uuid)
{
    struct fake_nmxc *rack = cloud_add_rack(1);
    g_autofree char *csv = ask_tray(rack, 0, UUID);

    check_import(csv, "--host rack1-tray00 --dry-run", STATUS_OK,
                 "it is in domain rack1, so its row needs the UUID");
    assert_contains(last.complaints->str, fake_nmxc_uuid(rack));
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        JOB_TEST(each_way_to_gather_the_trays_gives_the_same_rows),
        JOB_TEST(a_value_that_is_missing_or_mangled_is_named),
        JOB_TEST(a_field_that_was_not_queried_is_named),
        JOB_TEST(output_without_its_header_is_named),
        JOB_TEST(a_tray_that_failed_is_named_with_its_words),
        JOB_TEST(the_file_of_another_tray_is_told_whose_it_is),
        JOB_TEST(the_rows_of_gpus_and_of_nics_leave_each_other_alone),
        JOB_TEST(an_interfaces_name_and_a_removal_go_by_the_pci_domain),
        JOB_TEST(an_export_can_be_imported_as_it_is),
        JOB_TEST(a_cabling_sheet_may_have_trays_and_modules_of_its_own),
        JOB_TEST(an_import_names_a_tray_that_was_replaced_or_moved),
        JOB_TEST(discover_names_each_tray_that_is_not_as_wired),
        JOB_TEST(a_replaced_tray_serves_again_once_it_is_imported),
        JOB_TEST(two_trays_that_changed_places_are_imported_together),
        JOB_TEST(an_import_names_the_domain_that_has_a_gpu_under_another_uuid),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
