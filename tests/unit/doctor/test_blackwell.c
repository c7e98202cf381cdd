/* doctor and repair for the Service VM of a B200, and for a tray of a rack with its guests. */
#include "unit/planes/findings.h"

#include "doctor/node.h"
#include "doctor/sections.h"

#define DRIVER "580.126.20"
#define UNIT(state) "Id=nvidia-fabricmanager.service\nLoadState=loaded\nActiveState=" state "\n"
#define NVLSM(words) "onefabric-nvlsm " words "\n"
#define MASTER NVLSM("log Aug 27 07:13:17 [1] 0x03 -> Entering MASTER state")
#define CLUSTER "00000001-0000-0000-0000-000000000001"
#define FABRIC(model, state, status, clique, cluster)                                              \
    "    Product Name : NVIDIA " model "\n    Fabric\n        State : " state                      \
    "\n        Status : " status "\n        CliqueId : " clique "\n        ClusterUUID : " cluster \
    "\nEnd\n"
#define JOINED(clique, cluster) FABRIC("GB200", "Completed", "Success", clique, cluster)
#define TWO_GPUS "Attached GPUs : 2\n"
#define CONNECTED                                                                                  \
    "Node #0   * 192.0.2.1 *   - READY   - Version: " DRIVER                                       \
    "\nNodes From\\To  0   1\n0  C   C\n1  C   C\nDomain State: UP\n"
#define IMEX(unit, channels)                                                                       \
    "onefabric-imex nodes 2\nonefabric-imex unit " unit "\nonefabric-imex channels " channels "\n"

/* What each check's tools print. */
static const char *answers[CHECK_COUNT];

static void
answer_script(const char *script, GString *output)
{
    g_auto(GStrv) parts = g_strsplit(script, "echo '" SECTION_MARK, -1);

    for (char **part = parts + 1; *part; part++) {
        g_autofree char *mark = g_strndup(*part, strcspn(*part, "'"));
        enum check check = 0;

        while (!g_str_equal(strrchr(mark, ' ') + 1, check_names[check])) {
            check++;
        }
        assert_non_null(answers[check]);
        /* Where there is no driver, that would be taken for a fault. */
        assert_true(check != CHECK_VERSIONS || !strstr(*part, "/proc/driver") ||
                    strstr(answers[check], "NVRM"));
        g_string_append_printf(output, SECTION_MARK "%s\n%s\n" SECTION_MARK " end 0\n", mark,
                               answers[check]);
    }
}

static char *
run_on_host(const struct node *node G_GNUC_UNUSED, const char *script, int seconds G_GNUC_UNUSED,
            GError **error G_GNUC_UNUSED)
{
    GString *output = g_string_new(NULL);

    answer_script(script, output);
    return g_string_free(output, FALSE);
}

static int
run_in_vm(struct fake_machine *machine G_GNUC_UNUSED, int vm_id G_GNUC_UNUSED, const char *script,
          GString *output)
{
    answer_script(script, output);
    return 0;
}

/* Two GPUs with all their links. */
static void
start(struct fake_machine *machine, const char *model, const char *inventory)
{
    static const struct node_shell shell = {run_on_host};
    g_autoptr(GString) links = g_string_new(NULL);

    for (int link = 0; link < 2 * 18; link++) {
        if (link % 18 == 0) {
            g_string_append_printf(links, "GPU %d: NVIDIA %s (UUID: GPU-%d)\n", link / 18, model,
                                   link);
        }
        g_string_append_printf(links, "\t Link %d: 53.125 GB/s\n", link % 18);
    }
    memset(answers, 0, sizeof answers);
    answers[CHECK_INVENTORY] = g_intern_string(inventory);
    answers[CHECK_LINKS] = g_intern_string(links->str);
    answers[CHECK_TOPOLOGY] =
        "\tGPU0\tGPU1\tCPU Affinity\nGPU0\t X \tNV18\t0-7\nGPU1\tNV18\t X \t0-7\n";
    machine->run = run_in_vm;
    node_use_shell(&shell);
}

static void
start_b200(void)
{
    g_autoptr(GString) inventory = g_string_new(NULL);

    for (int module = 1; module <= 8; module++) {
        g_string_append_printf(inventory, "onefabric-pci %s 0x2901 0x030200 vfio-pci\n",
                               pci_format(CLOUD_GPU(module)).text);
    }
    start(cloud.machines[0], "B200", g_string_append(inventory, "onefabric-pci-end\n")->str);
    cloud.machines[0]->has_bridge = true;
    cloud.machines[0]->fabric_manager_down = NULL;
    answers[CHECK_SERVICE] = UNIT("active");
    answers[CHECK_VERSIONS] = "Fabric Manager version is : " DRIVER;
    answers[CHECK_CONFIG] = "FABRIC_MODE=1";
    answers[CHECK_LOG] = "[Aug 27 2026 07:13:21] [INFO] [tid 841] FM starting NvLink Inband 1";
    answers[CHECK_NVLSM] = MASTER NVLSM("runs");
    answers[CHECK_KERNEL] = "";
}

static void
stop_unit(const char *nvlsm)
{
    answers[CHECK_SERVICE] = UNIT("failed");
    answers[CHECK_NVLSM] = nvlsm;
    cloud.machines[0]->fabric_manager_down = "Fabric Manager is not running";
}

static struct fake_nmxc *
start_tray(void)
{
    struct fake_nmxc *rack = cloud_add_rack(1);
    g_autoptr(GString) inventory = g_string_new(NULL);

    for (int module = 1; module <= 4; module++) {
        g_string_append_printf(inventory, "onefabric-pci %s 0x2941 0x030200 nvgrace_gpu_vfio_pci\n",
                               pci_format(cloud_tray_gpu(module)).text);
    }
    start(fake_hosts_find("rack1-tray00"), "GB200",
          g_string_append(inventory, "onefabric-pci-end\n")->str);
    return rack;
}

static const json_t *
diagnosis(void)
{
    return json_array_get(json_at(last.json, "hosts"), 0);
}

static void
assert_said(const char *words)
{
    g_autofree char *report = json_to_line(diagnosis());

    assert_contains(report, words);
}

/* Returns the command that is advised. */
static const char *
assert_cause(const char *command, const char *cause, const char *words)
{
    assert_fails("%s", command);
    assert_string_equal(json_text_at(diagnosis(), "cause"), cause);
    assert_said(words);
    return json_text_at(json_array_get(json_at(diagnosis(), "findings"), 0), "next");
}

static void
assert_cause_without_repair(const char *command, const char *cause, const char *words)
{
    assert_null(strstr(assert_cause(command, cause, words), "repair"));
}

#define OF_B200 "doctor --host gpu01"
#define OF_TRAY "doctor --host rack1-tray00"

TEST(a_b200_passes_without_a_driver_and_without_a_matrix)
{
    start_b200();
    assert_runs(OF_B200);
    assert_said("it runs, and is the master");
    assert_said("Fabric Manager " DRIVER "; guests need");
    assert_said("this board gives no routing matrix");
}

TEST(each_fault_of_a_b200s_service_vm_has_its_cause)
{
    const char *const cases[][3] = {
        {NVLSM("lacks nvlsm") NVLSM("stopped"), "nvlsm-missing", "the package nvlsm"},
        {NVLSM("lacks mlx5_ib") NVLSM("stopped"), "image-incomplete", "kernel module mlx5_ib"},
        {NVLSM("lacks libibumad3") NVLSM("stopped"), "image-incomplete", "package libibumad3"},
        {NVLSM("unloaded ib_umad") NVLSM("stopped"), "ib-umad-missing",
         "in the Service VM: modprobe ib_umad"},
        {NVLSM("failure no port of the bridge is seen") NVLSM("stopped"), "switch-missing",
         "no port"},
        {NVLSM("log ERR 5424: Unable to open port") NVLSM("failure nvlsm did not come up")
             NVLSM("stopped"),
         "nvlsm-down", "ERR 5424"},
        {MASTER NVLSM("failure Fabric Manager has ended") NVLSM("stopped"), "service-down",
         "nor does Fabric Manager"},
        {NVLSM("starting") NVLSM("stopped"), "service-down", "it is failed"}};

    start_b200();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        stop_unit(cases[i][0]);
        assert_cause(OF_B200, cases[i][1], cases[i][2]);
    }
    start_b200();
    answers[CHECK_NVLSM] = MASTER NVLSM("stopped");
    assert_cause(OF_B200, "nvlsm-down", "Fabric Manager runs without it");
}

TEST(an_nvlsm_that_starts_or_is_not_the_master_is_unknown_and_gets_no_repair)
{
    const char *const cases[] = {NVLSM("unloaded ib_umad") NVLSM("starting") NVLSM("stopped"),
                                 MASTER NVLSM("log Entering STANDBY state") NVLSM("runs"), MASTER};

    start_b200();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        answers[CHECK_NVLSM] = cases[i];
        assert_unknown(OF_B200);
        assert_int_equal(json_array_size(json_at(diagnosis(), "findings")), 0);
    }
}

TEST(the_bare_metal_partition_shows_the_wrong_mode_only_while_none_is_listed)
{
    start_b200();
    answers[CHECK_LOG] =
        "NodeId 0 partition id 57082 is activated.\nSuccessfully configured all the available GPUs";
    assert_runs(OF_B200);
    cloud.machines[0]->fabric_manager_down = "Fabric Manager is not in shared NVSwitch mode";
    assert_cause_without_repair(OF_B200, "fabric-mode", "57082");
    start_b200();
    answers[CHECK_CONFIG] = "FABRIC_MODE=0";
    assert_cause_without_repair(OF_B200, "fabric-mode", "it is 0, and should be 1");
}

TEST(a_b200s_fabric_manager_is_not_restarted_under_a_running_vm)
{
    start_b200();

    struct fake_vm *vm = cloud_run(cloud.alice, 0, "gpu1-4");

    stop_unit(NVLSM("failure nvlsm has ended") NVLSM("stopped"));
    assert_string_equal(assert_cause(OF_B200, "nvlsm-down", "has ended"),
                        "onefabric repair --host gpu01");
    assert_fails("repair --host gpu01 --restart --yes");
    assert_said("cannot resume on a B200");
    fake_machine_stop_domain(cloud.machines[0], vm->base.id);
    assert_fails("repair --host gpu01 --restart --dry-run");
    assert_string_equal(json_text_at(diagnosis(), "outcome"), "planned");
}

#define B200_GPU(state, status)                                                                    \
    FABRIC("B200", state, status, "32766", "00000000-0000-0000-0000-000000000000")

TEST(a_guests_other_driver_is_blamed_only_if_its_gpus_do_not_register)
{
    start_b200();
    cloud_run(cloud.alice, 0, "gpu1 gpu3");
    answers[CHECK_REGISTRATION] =
        "Driver Version : 570.172.08\n" TWO_GPUS B200_GPU("Completed", "Success")
            B200_GPU("Completed", "Success");
    assert_runs("doctor --vm 0");
    answers[CHECK_REGISTRATION] =
        "Driver Version : 570.172.08\n" TWO_GPUS B200_GPU("In Progress", "N/A")
            B200_GPU("In Progress", "N/A");
    assert_cause_without_repair("doctor --vm 0", "guest-driver",
                                "has 570.172.08, and needs " DRIVER);
}

TEST(a_tray_for_vms_needs_no_service_vm_and_is_judged_by_its_domain)
{
    struct fake_nmxc *rack = start_tray();

    cloud_run_on(cloud.alice, cloud_tray(0, 0), "gb1");
    assert_runs(OF_TRAY);
    assert_said("0009:01:00.0 in partition 1001");
    assert_said("0008:01:00.0 in no partition");
    assert_runs("repair --host rack1-tray00 --yes");

    fake_nmxc_move(rack, fake_nmxc_uid(rack, 0, 2), 1001);
    assert_string_equal(assert_cause(OF_TRAY, "wrong-partition", "partition 1001"),
                        "onefabric verify");
    fake_nmxc_move(rack, fake_nmxc_uid(rack, 0, 2), 0);
    fake_nmxc_move(rack, fake_nmxc_uid(rack, 0, 1), 0);
    assert_string_equal(assert_cause(OF_TRAY, "no-partition", "VM 0 has it"), "onefabric verify");
    fake_nmxc_move(rack, fake_nmxc_uid(rack, 0, 1), 1001);

    fake_nmxc_set_health(rack, fake_nmxc_uid(rack, 0, 2), 4);
    assert_cause_without_repair(OF_TRAY, "fabric-degraded", "0008:01:00.0: domain rack1");
    fake_nmxc_set_health(rack, fake_nmxc_uid(rack, 0, 2), 3);
    assert_cause_without_repair(OF_TRAY, "rack-links-down", "no NVLink");
    assert_fails("repair --host rack1-tray00 --yes");
    assert_string_equal(json_text_at(diagnosis(), "outcome"), "refused");
    assert_int_not_equal(cloud_tray(0, 0)->state, FAKE_HOST_DISABLED);

    fake_nmxc_factory_reset(rack, false);
    assert_contains(assert_cause(OF_TRAY, "not-isolated", "default partition"), "--dry-run");
    fake_nmxc_replace_tray(rack, 0);
    assert_cause_without_repair(OF_TRAY, "not-as-wired", "its tray was replaced");
}

TEST(a_tray_whose_domain_is_silent_or_whose_gpu_has_no_row_is_unknown)
{
    struct fake_nmxc *rack = start_tray();
    g_autoptr(GString) inventory = g_string_new(answers[CHECK_INVENTORY]);

    fake_nmxc_set_faults(rack, (struct fake_nmxc_faults){.down = true});
    assert_unknown(OF_TRAY);
    assert_said("rack1");
    fake_nmxc_set_faults(rack, (struct fake_nmxc_faults){0});
    g_string_replace(inventory, "0019:", "0029:", 1);
    answers[CHECK_INVENTORY] = inventory->str;
    assert_unknown(OF_TRAY);
    assert_said("0029:01:00.0: it has no wiring");
}

TEST(each_fault_in_a_trays_guest_has_its_cause_and_none_a_repair)
{
    const char *const good = TWO_GPUS JOINED("1001", CLUSTER) JOINED("1001", CLUSTER);
    const char *const cases[][4] = {
        {TWO_GPUS JOINED("1001", CLUSTER) JOINED("1002", CLUSTER), IMEX("active", "1") CONNECTED,
         "cliques-differ", "clique 1001, and GPU 1 in 1002"},
        {TWO_GPUS JOINED("1001", CLUSTER) JOINED("1001", "00000002-0000-0000-0000-000000000001"),
         IMEX("active", "1") CONNECTED, "cliques-differ", "GPU 1 in 00000002-"},
        {TWO_GPUS JOINED("32766", CLUSTER) JOINED("32766", CLUSTER), IMEX("active", "1") CONNECTED,
         "not-isolated", "clique 32766"},
        {TWO_GPUS JOINED("1001", CLUSTER) FABRIC("GB200", "In Progress", "N/A", "N/A", "N/A"),
         IMEX("active", "1") CONNECTED, "no-partition", "GPU 1"},
        {good, IMEX("failed", "1"), "imex-down", "nvidia-imex is failed"},
        {good, IMEX("active", "0") CONNECTED, "imex-channel", "no channel"}};

    start_tray();
    cloud_run_on(cloud.alice, cloud_tray(0, 0), "gb1-2");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        answers[CHECK_REGISTRATION] = cases[i][0];
        answers[CHECK_IMEX] = cases[i][1];
        assert_cause_without_repair("doctor --vm 0", cases[i][2], cases[i][3]);
    }
    answers[CHECK_IMEX] = IMEX("active", "1") CONNECTED;
    assert_runs("doctor --vm 0");
    answers[CHECK_IMEX] = "onefabric-imex nodes 0";
    assert_runs("doctor --vm 0");
    assert_said("names no other VM");
}

TEST(a_guest_that_examines_itself_may_have_a_part_of_a_tray)
{
    start(
        cloud.machines[0], "GB200",
        "onefabric-pci 0000:01:00.0 0x2941 0x030200 nvidia\nonefabric-pci 0000:02:00.0 0x2941 0x030200 nvidia\nonefabric-guest\nonefabric-pci-end\n");
    answers[CHECK_VERSIONS] =
        "NVRM version: NVIDIA UNIX Open Kernel Module for aarch64  " DRIVER "  Release Build";
    answers[CHECK_KERNEL] = "";
    answers[CHECK_IMEX] = "onefabric-imex nodes 1";
    answers[CHECK_REGISTRATION] = TWO_GPUS JOINED("1001", CLUSTER) JOINED("1001", CLUSTER);
    assert_runs("doctor --local");
    answers[CHECK_REGISTRATION] = TWO_GPUS JOINED("32766", CLUSTER) JOINED("32766", CLUSTER);
    assert_cause_without_repair("doctor --local", "not-isolated", "32766");
}

#define HEADING "fabric.state, fabric.status, fabric.cliqueId, fabric.clusterUuid\n"
#define ROW(clique) "Completed, Success, " clique ", " CLUSTER "\n"

TEST(saved_output_of_one_tray_must_agree_and_the_default_clique_is_a_warning)
{
    last.input = HEADING ROW("7") ROW("7") ROW("7") ROW("8");
    assert_cause_without_repair("doctor - --gpus 4", "cliques-differ", "GPU 3 in 8");
    last.input = HEADING ROW("7") ROW("7") ROW("7") ROW("7") ROW("8") ROW("8") ROW("8") ROW("8");
    assert_runs("doctor -");
    last.input = HEADING ROW("32766") ROW("32766");
    assert_runs("doctor - --gpus 2");
    assert_said("default-partition");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        TRANSACTION_TEST(a_b200_passes_without_a_driver_and_without_a_matrix),
        TRANSACTION_TEST(each_fault_of_a_b200s_service_vm_has_its_cause),
        TRANSACTION_TEST(an_nvlsm_that_starts_or_is_not_the_master_is_unknown_and_gets_no_repair),
        TRANSACTION_TEST(the_bare_metal_partition_shows_the_wrong_mode_only_while_none_is_listed),
        TRANSACTION_TEST(a_b200s_fabric_manager_is_not_restarted_under_a_running_vm),
        TRANSACTION_TEST(a_guests_other_driver_is_blamed_only_if_its_gpus_do_not_register),
        TRANSACTION_TEST(a_tray_for_vms_needs_no_service_vm_and_is_judged_by_its_domain),
        TRANSACTION_TEST(a_tray_whose_domain_is_silent_or_whose_gpu_has_no_row_is_unknown),
        TRANSACTION_TEST(each_fault_in_a_trays_guest_has_its_cause_and_none_a_repair),
        TRANSACTION_TEST(a_guest_that_examines_itself_may_have_a_part_of_a_tray),
        TRANSACTION_TEST(saved_output_of_one_tray_must_agree_and_the_default_clique_is_a_warning),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
