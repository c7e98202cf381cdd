/* Saved output: no error is passed, and nothing that disrupts is advised without evidence. */
#include "unit/support.h"

#include "doctor/evidence.h"
#include "doctor/findings.h"

/* Ends one file and begins the next. */
#define AND "\f"

#define GOOD "Successfully configured all the available NVSwitches to route GPU NVLink traffic.\n"
#define STARTED "Mar 02 09:00:05 n1 nv-fabricmanager[21]: " GOOD
#define NOTHING_TO_DO                                                                              \
    "nv-fabricmanager[21]: request to query NVSwitch device information from NVSwitch driver failed with error:WARNING Nothing to do [NV_WARN_NOTHING_TO_DO]\n"
#define UNIT "* nvidia-fabricmanager.service - NVIDIA fabric manager service\n"
#define UNIT_FAILED UNIT "   Active: failed (Result: exit-code) since Mon\n"
#define XID "NVRM: Xid (PCI:0000:3b:00): "
#define XID_74                                                                                     \
    XID "74, pid=40, name=train, NVLink: fatal error detected on link 7(0x100000, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0)\n"
#define SXID "nvidia-nvswitch0: SXid (PCI:0000:05:00.0): "
#define NCCL "n1:400:410 [2] "
#define LISTED(name) "GPU 0: NVIDIA " name " (UUID: GPU-0)\n"
#define FOUR(text) text text text text
#define WAITING FOUR("In Progress, N/A\nIn Progress, N/A\n")
#define MATRIX(near, far)                                                                          \
    "\tGPU0\tGPU1\tGPU2\tGPU3\tCPU Affinity\n"                                                     \
    "GPU0\t X \t" near "\t" far "\t" far "\t0-7\nGPU1\t" near "\t X \t" far "\t" far "\t0-7\n"     \
    "GPU2\t" far "\t" far "\t X \t" near "\t0-7\nGPU3\t" far "\t" far "\t" near "\t X \t0-7\n"
#define HEALTH(field)                                                                                     \
    "    Fabric\n        State : Completed\n        Status : Success\n        Health\n            " field \
    "\n    Processes\n"
#define RESET "nvidia-smi -r"

struct verdict_case {
    const char *files;
    enum exit_status status;
    const char *words;  /* Of the report. */
    const char *absent; /* Or NULL. */
    long gpus;
};

static void
check(const struct verdict_case *each)
{
    g_autoptr(diagnosis_t) diagnosis = diagnosis_new("", (int)each->gpus);
    g_autoptr(scanner_t) scanner = scanner_new(diagnosis);
    g_auto(GStrv) files = g_strsplit(each->files, AND, -1);

    for (char **file = files; *file; file++) {
        scanner_read_text(scanner, *file);
    }
    diagnosis_conclude(diagnosis);

    g_autoptr(json_t) json = diagnosis_to_json(diagnosis, NULL, NULL);
    g_autofree char *report = json_to_line(json);

    if (diagnosis_status(diagnosis) != each->status || !strstr(report, each->words) ||
        (each->absent && strstr(report, each->absent))) {
        print_error("wanted %d with '%s' for\n%.400s\nand got %.800s\n", each->status, each->words,
                    each->files, report);
        assert_string_equal(report, each->words);
    }
}

#define CHECK_ALL(cases)                                                                           \
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {                                             \
        check(&(cases)[i]);                                                                        \
    }

/* Beside a good start, so that a line which is overlooked gives a pass. */
static void
check_line(const char *line, enum exit_status status, const char *words)
{
    g_autofree char *files = g_strconcat(STARTED AND, line, NULL);

    check(&(struct verdict_case){files, status, words, status == STATUS_FAILED ? NULL : RESET, 1});
}

TEST(the_shared_faults_get_their_verdicts)
{
    static const struct verdict_case cases[] = {
        {"started xid74", 1, "nvlink-error", NULL, 0},
        {"started postrx", 1, "link-training", NULL, 0},
        {"nvls-bind", 1, "stale-registration", NULL, 0},
        {"started nvls-bind", 1, "stale-registration", NULL, 0},
        {"degraded", 1, "GPU 2 has limited capacity", RESET, 0},
        {"hgx4-topo", 0, "any two of 4", RESET, 4},
        {"shared-idle", 3, "normal until its partition is active", RESET, 0},
        {"b200-old-path", 1, "modprobe -a mlx5_ib ib_umad", RESET, 0},
    };

    /* If it skips, nothing is allocated yet. */
    g_free(sample("faults/started.txt"));
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(GStrv) names = g_strsplit(cases[i].files, " ", -1);
        g_autoptr(GString) files = g_string_new(NULL);
        struct verdict_case each = cases[i];

        for (char **name = names; *name; name++) {
            g_autofree char *path = g_strdup_printf("faults/%s.txt", *name);
            g_autofree char *text = sample(path);

            g_string_append_printf(files, "%s" AND, text);
        }
        each.files = files->str;
        check(&each);
    }
}

TEST(each_xid_of_nvlink_has_its_class)
{
    check_line(XID_74, 1, "nvlink-error");
    check_line(
        XID "74, NVLink: fatal error detected on link 2(0x40000001, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0)",
        0, "calls harmless");
    check_line(XID "74, NVLink: fatal error detected on link 2(0x1, 0x0, 0x40, 0x0, 0x0, 0x0, 0x0)",
               1, "nvlink-error");
    check_line(XID "74, NVLink: failed to train link 3 to remote PCI:0000:05:00", 1,
               "link-training");
    check_line(XID "136, NVLink: Link training failed for link 3(0x1, 0x0)", 1, "link-training");
    check_line(XID "155, NVLINK: SW Defined Error", 1, "nvlink-error");
    check_line(XID "137, TLC RX interrupt hit on link 3", 0, "xid-watch");
    check_line(XID "166, x", 3, "encryption");
    check_line(XID "45, pid=9, name=a, Ch 00000001 caused by previous Xid 149", 3,
               "earlier NVLink error");
    for (int number = 144; number <= 150; number++) {
        g_autofree char *fatal = g_strdup_printf(
            XID "%d, pid=1, name=nonfatal, UNIT  Fatal   XC0 i0 Link 01 (0x1 0x2)", number);
        g_autofree char *mild = g_strdup_printf(
            XID "%d, pid=1, name=fatal, UNIT Nonfatal XC0 i0 Link 01 (0x1 0x2)", number);
        g_autofree char *cut = g_strdup_printf(XID "%d, UNI>", number);

        check_line(fatal, 1, "nvlink-error");
        check_line(mild, 0, "not fatal");
        check_line(cut, 3, "may be fatal");
    }
}

TEST(no_xid_and_no_sxid_goes_unmentioned)
{
    for (int number = 1; number < 200; number++) {
        g_autoptr(diagnosis_t) diagnosis = diagnosis_new("", 0);
        g_autoptr(scanner_t) scanner = scanner_new(diagnosis);
        g_autofree char *line = g_strdup_printf(XID "%d, pid=1, name=a, text", number);

        scanner_read_text(scanner, line);
        assert_int_not_equal(diagnosis_root(diagnosis), CAUSE_COUNT);
        assert_string_equal(diagnosis->signs[diagnosis_root(diagnosis)].lines[0], line);
    }
    check_line(XID "31, pid=1, name=a, MMU Fault", 0, "one job");
    check_line("NVRM: Xid (PCI:0000:01:00 GPU-I:05): 95, pid=7, Uncontained", 1, "gpu-needs-reset");
    check_line("NVRM: fallen off the bus and is not responding to commands.", 1, "gpu-off-bus");
    check_line(SXID "10006, TSENSE OVERT Threshold reached. Shutting Down", 1, "sxid-host");
    check_line(SXID "10004, NVSWITCH Temperature 102C", 0, "sxid-watch");
    check_line(SXID "20034, Severity 1 Engine instance 60", 1, "sxid-partition");
    check_line(SXID "26006, SOE HALTED", 3, "SOE HALTED");
}

#define RECOVERY(action)                                                                           \
    XID "154, GPU recovery action changed from 0x0 (None) to 0x1 (" action ")\n"

TEST(the_drivers_last_request_for_a_gpu_counts)
{
    check_line(RECOVERY("GPU Reset Required"), 1, "gpu-needs-reset");
    check_line(RECOVERY("Drain and Reset"), 1, "gpu-needs-reset");
    check_line(RECOVERY("Node Reboot Required"), 1, "gpu-needs-reboot");
    check_line(RECOVERY("Drain P2P"), 1, "peer-traffic-stopped");
    check_line(RECOVERY("Recover IMEX Domain"), 1, "imex-degraded");
    check_line(RECOVERY("Drain P2P") RECOVERY("None"), 0, "configured");
    check_line(
        RECOVERY(
            "Drain P2P") "NVRM: Xid (PCI:0018:3b:00): 154, GPU recovery action changed from 0x3 (Drain P2P) to 0x0 (None)\n",
        1, "peer-traffic-stopped");
    check_line("    GPU Recovery Action : Reset", 1, "gpu-needs-reset");
    check_line("<gpu_recovery_action>Reboot</gpu_recovery_action>", 1, "gpu-needs-reboot");
}

TEST(a_good_start_ends_only_what_came_before_it)
{
    static const struct verdict_case cases[] = {
        {"Mar 02 08:00:00 n1 kernel: " XID_74 STARTED, 0, "past if the GPUs were reset", RESET, 0},
        {"Dec 30 08:00:00 n1 kernel: " SXID "20034, Fatal, Link 4\n" STARTED, 0, "configured",
         RESET, 0},
        {"Mar 02 11:00:00 n1 kernel: " XID_74 STARTED, 1, "nvlink-error", NULL, 0},
        {"2026-04-01T01:00:00+0000 n1 kernel: " XID_74 STARTED, 1, "nvlink-error", NULL, 0},
        {"[ 90210.1] " XID_74 STARTED, 1, "nvlink-error", NULL, 0},
        {"n2: " XID_74 "n1: " GOOD, 1, "nvlink-error", NULL, 0},
        {"Mar 02 11:00:00 n1 systemd[1]: Stopped NVIDIA fabric manager service.\n" STARTED, 3,
         "has ended", NULL, 0},
        {"[Mar 02 2026 08:00:00] [ERROR] [tid 1] something new\n" STARTED, 0, "configured",
         "something", 0},
    };

    CHECK_ALL(cases)
}

TEST(each_field_of_the_fabrics_health_is_judged)
{
    check_line(HEALTH("Summary : Healthy"), 0, "1 of 1");
    check_line(HEALTH("Incorrect Configuration : None"), 0, "1 of 1");
    check_line(HEALTH("Partition Assigned : True"), 0, "1 of 1");
    check_line(HEALTH("Summary : Unhealthy"), 1, "is unhealthy");
    check_line(HEALTH("Summary : Limited Capacity"), 1, "fabric-degraded");
    check_line(HEALTH("Bandwidth : Degraded"), 1, "fabric-degraded");
    check_line(HEALTH("Route Recovery in progress : True"), 1, "fabric-recovering");
    check_line(HEALTH("Access Timeout Recovery : True"), 1, "fabric-recovering");
    check_line(HEALTH("Route Unhealthy : True"), 1, "unhealthy route");
    check_line(HEALTH("Incorrect Configuration : Insufficient Nvlinks"), 1, "fabric-misconfigured");
    check_line(HEALTH("Partition Assigned : False"), 1, "in no partition");
    check_line(HEALTH("Bandwidth : Halved"), 3, "'Halved' for Bandwidth");
    check_line(HEALTH("Weather : Stormy"), 3, "'Stormy' for Weather");
    check_line(
        "<fabric>\n <state>Completed</state>\n <status>Success</status>\n <health>\n  <route_unhealthy>True</route_unhealthy>\n </health>\n</fabric>",
        1, "unhealthy route");
    check_line(
        "index, fabric.state, fabric.status, fabric.health.route_recovery_in_progress\n0, Completed, Success, True",
        1, "fabric-recovering");
    check_line("fabric.state, fabric.status\nCompleted, Success", 0, "1 of 1");
    check_line("0, Completed, Success, Limited Capacity, Degraded, False", 1, "fabric-degraded");
    check_line("0, Completed, Success, Healthy, Full, True", 3, "without a heading");
    check_line("0, In Progress, [N/A]", 1, "not-registered");
}

TEST(the_messages_of_nccl_and_cuda_are_known)
{
    check_line(
        NCCL "transport/nvls.cc:379 (nvlsAllocateMem) NCCL WARN Cuda failure 1 'invalid argument'",
        1, "stale-registration");
    check_line("Failed to bind NVLink SHARP (NVLS) Multicast memory of size 2 : CUDA error 401", 1,
               "stale-registration");
    check_line(
        NCCL
        "transport/nvls.cc:99 NCCL WARN Cuda failure 2 'out of memory'\nn1: Test failure common.cu:9",
        3, "says nothing of NVLink");
    check_line(
        NCCL "graph/paths.cc:396 NCCL WARN P2P is disabled between NVLINK connected GPUs 1 and 0.",
        1, "no-nvlink-path");
    check_line(
        NCCL
        "mnnvl.cc:74 NCCL WARN MNNVL (cliqueSize 8) is available but not working on this system. Check the IMEX channel configuration",
        1, "imex-channel");
    check_line(
        NCCL
        "mnnvl.cc:86 NCCL WARN MNNVL (cliqueSize 8) is available but not working on this system. Check the IMEX configuration",
        1, "imex-degraded");
    check_line("CUDA error: uncorrectable NVLink error detected during the execution", 1,
               "nvlink-error");
    check_line(NCCL
               "NCCL INFO MNNVL busId 0x1 fabric UUID 1.1 cliqueId 0x7 state 3 healthMask 0xa9",
               1, "fabric-degraded");
    check_line(NCCL
               "NCCL INFO MNNVL busId 0x1 fabric UUID 1.1 cliqueId 0x7 state 3 healthMask 0x1aa",
               0, "configured");
}

TEST(an_error_that_is_not_understood_is_shown_and_is_no_pass)
{
    static const char *const errors[] = {
        "[Mar 02 2026 11:00:00] [ERROR] [tid 9] something new has happened",
        "Mar 02 11:00:00 n1 nv-fabricmanager[21]: heartbeat of node 0 timed out",
        "[ 12.5] NVRM: GPU 0000:3b:00.0: RmInitAdapter failed! (0x62:0x40:1860)",
        "n1:400:410 [2] init.cc:1 (main) NCCL WARN something new",
        "Unable to determine the device handle for GPU0000:3B:00.0: Unknown Error",
        "dmesg: read kernel buffer failed: Operation not permitted",
        "bash: nvidia-smi: command not found",
    };
    static const char *const harmless[] = {
        "[ 3.1] nvidia: module verification failed: signature and/or required key missing",
        "Mar 02 11:00:00 nvidia-box sshd[7]: error: connection lost",
        "root@n1:~# dmesg | grep -i 'xid error'",
        "# Abort CUDA jobs on a failure of an NVSwitch\nNVSWITCH_FAILURE_MODE=0",
        "n1:400:410 [2] NCCL INFO NET/Plugin: Could not find libnccl-net.so",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(errors); i++) {
        check_line(errors[i], STATUS_UNKNOWN, errors[i]);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(harmless); i++) {
        check_line(harmless[i], STATUS_OK, "configured");
    }
}

TEST(what_nvidia_smi_shows_of_a_sick_gpu_is_no_pass)
{
    g_autoptr(GString) matrix = g_string_new("\tGPU0\tGPU1\tGPU2\tGPU3\tGPU4\tCPU Affinity\n");

    check_line("    GPU Reset Status\n        Reset Required : Yes\n", 1, "gpu-needs-reset");
    check_line("<drain_and_reset_recommended>Yes</drain_and_reset_recommended>\n", 1,
               "gpu-needs-reset");
    check_line("        Reset Required : No\n", 0, "pass");
    check_line("<remapped_row_failure>Yes</remapped_row_failure>\n", 3, "not-understood");
    check_line("|ERR!  ERR! ERR!   N/A /  N/A |   0MiB /  81559MiB |\n", 3, "not-understood");
    check_line("kernel: Out of memory: Killed process 21 (nv-fabricmanage)\n", 3, "not-understood");
    check_line(LISTED("H200") "Link 0: 26.562 GB/s\nLink 1: 13.281 GB/s\n", 3,
               "runs at 13.281 GB/s");
    check_line(LISTED("H200") "Link 0: CRC Errors: 99999\n", 3, "has counted errors");
    for (int row = 0; row < 5; row++) {
        g_string_append_printf(matrix, "GPU%d", row);
        for (int column = 0; column < 5; column++) {
            g_string_append(matrix, row == column ? "\t X " : "\tNV4");
        }
        g_string_append(matrix, "\t0-7\n");
    }
    check(&(struct verdict_case){matrix->str, 3, "no known board", RESET, 5});
}

TEST(a_machine_without_switches_is_not_told_to_reset)
{
    static const struct verdict_case cases[] = {
        {LISTED("H100 80GB HBM3") MATRIX("NV6", "NV6"), 0, "any two of 4", RESET, 0},
        {MATRIX("NV4", "NV4") AND LISTED("A100-SXM4-80GB"), 0, "any two of 4", RESET, 4},
        {MATRIX("NV6", "NV6") AND LISTED("H200")
             FOUR(" Fabric\n  State : N/A\n  Status : N/A\nEnd\n"),
         0, "no NVSwitch fabric", RESET, 4},
        {LISTED("H100 80GB HBM3") MATRIX("NV5", "NV6"), 1, "5 of 6 links", "fabricmanager", 4},
        {MATRIX("NV12", "SYS") AND LISTED("H100 NVL"), 0, "no NVSwitch fabric", RESET, 4},
        {LISTED("L40S") MATRIX("PIX", "SYS"), 0, "no NVSwitch fabric", RESET, 4},
        {MATRIX("NV12", "SYS"), 3, "normal without NVSwitches", RESET, 0},
        {MATRIX("PIX", "SYS"), 3, "normal without NVSwitches", RESET, 4},
        {MATRIX("NV2", "NV1"), 3, "normal without NVSwitches", RESET, 4},
        {UNIT_FAILED NOTHING_TO_DO, 3, "not applicable if the host has none", RESET, 0},
        {UNIT_FAILED NOTHING_TO_DO AND LISTED("A100 80GB PCIe"), 0, "needs no Fabric Manager",
         RESET, 0},
        {UNIT_FAILED NOTHING_TO_DO AND LISTED("GB200"), 0, "needs no Fabric Manager", RESET, 0},
        {UNIT_FAILED, 1, "only on a machine with NVSwitches", RESET, 0},
        {"NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.", 1,
         "modprobe nvidia", RESET, 0},
        {"n1: Test NCCL failure common.cu:9 'unhandled system error'", 1, "alone does not show",
         RESET, 0},
    };

    CHECK_ALL(cases)
}

TEST(idle_gpus_are_no_fault_and_evidence_still_gets_its_remedy)
{
    static const struct verdict_case cases[] = {
        {WAITING AND UNIT "Active: active (running)\n" AND "FABRIC_MODE=1", 3,
         "until its partition", RESET, 0},
        {"FABRIC_MODE=2\n" LISTED("H100") MATRIX("SYS", "SYS"), 3, "until its partition", RESET, 4},
        {LISTED("A100-SXM4-40GB") "  MIG 1g.5gb Device 0: (UUID: MIG-1)\n" MATRIX("SYS", "SYS"), 3,
         "MIG mode", RESET, 4},
        {"FABRIC_MODE=1\n" UNIT_FAILED, 1, "fabricmanager --start", RESET, 0},
        {NOTHING_TO_DO WAITING AND LISTED("B300 SXM6 AC"), 1, "modprobe -a mlx5_ib ib_umad", RESET,
         0},
        {LISTED("H100") NOTHING_TO_DO WAITING, 1, "no-switch-seen", RESET, 0},
        {"FABRIC_MODE=1\nCompleted, Insufficient Resources", 1, "not-registered", NULL, 0},
        {WAITING UNIT "Active: active (running)\nFABRIC_MODE=0", 1, "dead-fabric", NULL, 0},
        {UNIT_FAILED AND LISTED("H100"), 1, RESET, NULL, 8},
        {MATRIX("NV18", "SYS") AND STARTED, 1, RESET, NULL, 4},
        {LISTED("H100") MATRIX("NV6", "NV6") STARTED, 0, "any two of 4", RESET, 4},
        {LISTED("H100") MATRIX("NV16", "NV16"), 1, "16 of 18 links", NULL, 4},
    };

    CHECK_ALL(cases)
}

TEST(a_tickets_typography_and_a_long_row_hide_nothing)
{
    check_line("interface version 550.127.05 don\u2019t match with driver version 550.120", 1,
               "version-mismatch");
    check_line("Kernel module \u201cib_umad\u201d has not been loaded", 1, "ib-umad-missing");
    check_line("* nvidia-fabricmanager.service \u2013 NVIDIA\nActive:\u00a0failed", 1,
               "service-down");
    check_line(FOUR(FOUR(FOUR("1, "))) "In Progress, N/A", 1, "not-registered");
}

TEST(a_link_that_sleeps_is_not_down)
{
    check_line(LISTED("H800") FOUR(" Link 0: 26.562 GB/s\n Link 1: Sleep\n"), 0, "8 links each");
    check_line(LISTED("H800") FOUR(" Link 0: 26.562 GB/s\n Link 1: Odd\n"), 3, "is 'Odd'");
}

TEST(a_prefix_hides_no_fault_and_two_machines_are_not_taken_for_one)
{
    static const char *const prefixes[] = {"n1: ",
                                           "gpu-01.example.org: ",
                                           "10.0.0.1: ",
                                           "node: ",
                                           " 3: ",
                                           "> > ",
                                           "[1,0]<stdout>:",
                                           "Mar  2 11:00:00 n1 check.sh[12]: ",
                                           "2026-03-02T11:00:00.123Z ",
                                           "[2026-03-02 11:00:00] ",
                                           "n1: 2026-03-02T11:00:00+0000 n1 sh[1]: "};
    static const char *const faults[][2] = {
        {UNIT_FAILED, "service-down"},
        {HEALTH("Bandwidth : Degraded"), "fabric-degraded"},
        {MATRIX("NV18", "SYS"), "no-nvlink-path"},
        {LISTED("H100") "\t Link 0: 26.562 GB/s\n\t Link 1: <inactive>\n", "links-down"},
        {XID_74, "nvlink-error"}};

    for (size_t p = 0; p < G_N_ELEMENTS(prefixes); p++) {
        for (size_t f = 0; f < G_N_ELEMENTS(faults); f++) {
            g_autofree char *joint = g_strconcat("\n", prefixes[p], NULL);
            g_autoptr(GString) text = g_string_prepend(g_string_new(faults[f][0]), "\n");

            g_string_replace(text, "\n", joint, 0);
            check_line(text->str, STATUS_FAILED, faults[f][1]);
        }
    }
    check_line("n1: Completed, Success\nn2: Completed, Success\n", 3,
               "mixes the output of n1 and n2");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_shared_faults_get_their_verdicts),
        cmocka_unit_test(each_xid_of_nvlink_has_its_class),
        cmocka_unit_test(no_xid_and_no_sxid_goes_unmentioned),
        cmocka_unit_test(the_drivers_last_request_for_a_gpu_counts),
        cmocka_unit_test(a_good_start_ends_only_what_came_before_it),
        cmocka_unit_test(each_field_of_the_fabrics_health_is_judged),
        cmocka_unit_test(the_messages_of_nccl_and_cuda_are_known),
        cmocka_unit_test(an_error_that_is_not_understood_is_shown_and_is_no_pass),
        cmocka_unit_test(what_nvidia_smi_shows_of_a_sick_gpu_is_no_pass),
        cmocka_unit_test(a_machine_without_switches_is_not_told_to_reset),
        cmocka_unit_test(idle_gpus_are_no_fault_and_evidence_still_gets_its_remedy),
        cmocka_unit_test(a_tickets_typography_and_a_long_row_hide_nothing),
        cmocka_unit_test(a_link_that_sleeps_is_not_down),
        cmocka_unit_test(a_prefix_hides_no_fault_and_two_machines_are_not_taken_for_one),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
