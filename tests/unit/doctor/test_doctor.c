#include "unit/support.h"

#include "doctor/evidence.h"
#include "doctor/remedies.h"
#include "doctor/sections.h"

/* The words are of the root cause's name and detail, or else of the checks' details. */
static const struct sample_case {
    const char *file;
    enum exit_status status;
    const char *words;
} cases[] = {
    {"smi-q-h100.xml", 0, "8 of 8 GPUs are registered"},
    {"smi-q-gb200.xml", 0, "4 of 4 GPUs are registered"},
    {"smi-q-a100-1gpu.xml", 0, "do not register"},
    {"smi-fabric-in-progress.txt", 1, "not-registered: GPU 0 has the state In Progress"},
    {"smi-fabric-insufficient-resources.txt", 1, "Completed and the status Insufficient Resources"},
    {"nvlink-h200.txt", 0, "8 GPUs have 18 links"},
    {"nvlink-b200.txt", 0, "8 GPUs have 18 links"},
    {"nvlink-a100.txt", 0, "8 GPUs have 12 links"},
    {"nvlink-h200-two-down.txt", 1, "links-down: GPU 5 has 16 of 18"},
    {"nvlink-h200-gpu-all-inactive.txt", 1, "links-down: GPU 3 has 0 of 18"},
    {"topo-h200-nics.txt", 0, "any two of 8"},
    {"topo-b200.txt", 0, "any two of 8"},
    {"topo-h200-gpu6-pcie.txt", 1, "no-nvlink-path: GPU6 has no NVLink to 7 of its 7"},
    {"status-running-sxid-22013.txt", 0, "it is active"},
    {"status-killed.txt", 1, "service-down: it is failed"},
    {"journal-version-mismatch.txt", 1,
     "version-mismatch: Fabric Manager is 550.127.05, and the loaded driver is 550.120"},
    {"journal-nothing-to-do.txt", 3, "not applicable if the host has none"},
    {"journal-ib-umad.txt", 1, "ib-umad-missing"},
    {"journal-b200-ok.txt", 0, "has configured the switches"},
    {"journal-link-training.txt", 1, "link-training"},
    {"fmlog-nonfatal-sxid.log", 1, "sxid-stall: SXid 12028"},
    {"fmlog-fatal-sxid.log", 1, "sxid-partition: SXid 20034 on switch 3 port 33"},
    {"fmlog-switch-count.log", 1, "switch-missing"},
    {"fmlog-stale-gpu-handle.log", 1, "stale-registration"},
    {"dmesg-gpu-off-bus-sxid.txt", 1, "gpu-off-bus: GPU 0000:91:00"},
    {"proc-driver-version.txt", 3, "loaded driver 590.48.01"},
    {"proc-driver-version-proprietary.txt", 3, "loaded driver 580.126.20"},
    {"dpkg-570-nscq-behind.txt", 1,
     "library-mismatch: NSCQ is 570.133.20, and Fabric Manager is 570.148.08"},
    {"dpkg-580-held.txt", 3, "Fabric Manager 580.126.20, NSCQ 580.126.20"},
    {"rpm-575.txt", 3, "Fabric Manager 575.57.08, NSCQ 575.57.08"},
    {"rpm-580.txt", 3, "Fabric Manager 580.65.06, NSCQ 580.65.06"},
    {"dcgm3-r3-pass.txt", 0, "does not prove the links"},
    {"dcgm3-r3-nvlink-down.txt", 1, "diagnostic-failed: its PCIe test failed on GPU 5"},
    {"dcgm4-r3-pass.txt", 0, "all tests passed"},
    {"dcgm4-r1-persistence.json", 3, "a setting, not the hardware"},
    {"dcgm4-r3-pass.json", 0, "all tests passed"},
    {"dcgm4-r3-links-short.json", 1, "diagnostic-failed: its pcie test failed on GPU 5"},
    {"dcgm4-runtime-error.json", 3, "it did not run"},
    {"dcgm3-r3-nvlink-down.json", 1, "diagnostic-failed: its PCIe test failed on GPU 5"},
    {"nccl-h100-8gpu.txt", 0, "482 GB/s at 16 GiB with 8 GPUs"},
    {"nccl-h100-4gpu.txt", 0, "367 GB/s at 16 GiB with 4 GPUs"},
    {"nccl-a100-16gpu-from-8-bytes.txt", 0, "238 GB/s at 8 GiB with 16 GPUs"},
    {"nccl-gb200-debug-tail.txt", 0, "847 GB/s at 32 GiB with 8 GPUs"},
    {"nccl-a100-old-columns.txt", 0, "235 GB/s"},
    {"nccl-h100-pcie-fallback.txt", 1, "collective-slow: busbw is 18 GB/s"},
    {"nccl-h100-wrong-values.txt", 1, "wrong-values"},
    {"nccl-nvls-error.txt", 1, "stale-registration"},
    {"imex-up.txt", 0, "all 4 nodes"},
    {"imex-degraded.txt", 1, "imex-degraded: node 2"},
    {"smi-library-mismatch.txt", 1, "reboot-needed"},
};

static char *
health_sample(const char *file)
{
    g_autofree char *path = g_strconcat("health/", file, NULL);

    return sample(path);
}

static struct diagnosis *
read_bytes(const char *bytes, size_t length, int gpus, const char *floors)
{
    struct diagnosis *diagnosis = diagnosis_new(floors, gpus);
    g_autoptr(scanner_t) scanner = scanner_new(diagnosis);

    scanner_feed(scanner, bytes, length / 2);
    scanner_feed(scanner, bytes + length / 2, length - length / 2);
    scanner_end_document(scanner);
    diagnosis_conclude(diagnosis);
    return diagnosis;
}

static void
expect(const char *name, const struct diagnosis *diagnosis, enum exit_status status,
       const char *words)
{
    g_autofree char *summary = diagnosis_summary(diagnosis);
    g_autoptr(GString) said = g_string_new(NULL);
    g_autofree char *start = g_strdup_printf("%s exits %d:", name, status);

    g_string_printf(said, "%s exits %d: %s", name, diagnosis_status(diagnosis),
                    summary ? summary : "");
    for (enum check check = 0; status != STATUS_FAILED && check < CHECK_COUNT; check++) {
        g_string_append(said, diagnosis->checks[check].detail);
    }
    assert_contains(said->str, start);
    assert_contains(said->str, words);
}

static void
expect_of_text(const char *text, int gpus, enum exit_status status, const char *words)
{
    g_autoptr(diagnosis_t) diagnosis = read_bytes(text, strlen(text), gpus, "B300:8=700, *:2=100");

    expect("the text", diagnosis, status, words);
}

/* A sample with each 'old' replaced. */
static void
expect_of_edit(const char *file, const char *old, const char *new, int gpus,
               enum exit_status status, const char *words)
{
    g_autofree char *text = health_sample(file);
    g_autoptr(GString) edited = g_string_new(text);

    assert_true(g_string_replace(edited, old, new, 0));
    expect_of_text(edited->str, gpus, status, words);
}

TEST(each_sample_gets_its_verdict_also_coloured_with_crlf_and_in_utf16)
{
    for (const struct sample_case *each = cases; each < cases + G_N_ELEMENTS(cases); each++) {
        g_autofree char *text = health_sample(each->file);
        g_autoptr(GString) saved = g_string_prepend(g_string_new(text), "\xef\xbb\xbf");
        gsize length = 0;
        g_autofree char *wide = g_convert(text, -1, "UTF-16", "UTF-8", NULL, &length, NULL);

        g_string_replace(saved, "\n", "\033[0m\r\n\033[1;31m", 0);

        g_autoptr(diagnosis_t) plain = read_bytes(text, strlen(text), 0, "");
        g_autoptr(diagnosis_t) coloured = read_bytes(saved->str, saved->len, 0, "");
        g_autoptr(diagnosis_t) widened = read_bytes(wide, length, 0, "");

        expect(each->file, plain, each->status, each->words);
        expect(each->file, coloured, each->status, each->words);
        expect(each->file, widened, each->status, each->words);
    }
}

TEST(no_cut_of_a_sample_that_does_not_pass_passes)
{
    for (const struct sample_case *each = cases; each < cases + G_N_ELEMENTS(cases); each++) {
        g_autofree char *text = health_sample(each->file);
        g_autoptr(GRand) random = g_rand_new_with_seed(each - cases);
        size_t length = strlen(text);

        for (size_t cut = 0; each->status && cut < length;
             cut += g_rand_int_range(random, 1, 2 + (int)length / 30)) {
            g_autoptr(diagnosis_t) head = read_bytes(text, cut, 0, "");
            g_autofree char *name = g_strdup_printf("%s cut at %zu", each->file, cut);

            assert_string_not_equal(diagnosis_status(head) ? "" : name, name);
        }
    }
}

TEST(half_of_a_good_measurement_and_a_stranger_are_unknown)
{
    static const char *const strangers[] = {"",
                                            "\n\n",
                                            "Lorem ipsum",
                                            "{\"status\": \"Pass\"}",
                                            "State : Completed\nStatus : Success\n",
                                            "ActiveState=active\n",
                                            "* ssh.service - OpenSSH\n  Active: active (running)\n",
                                            "GPU 0: NVIDIA H100 (UUID: GPU-0)\n",
                                            "Domain State: UP\n",
                                            "| PCIe | Pass - All |\n+---+---+\n",
                                            "# Out of bounds values : 0 OK\n",
                                            "### onefabric host links\n"};

    for (const struct sample_case *each = cases; each < cases + G_N_ELEMENTS(cases); each++) {
        g_autofree char *text = health_sample(each->file);
        g_autoptr(diagnosis_t) part =
            read_bytes(text, strlen(text) / (each->file[0] == 't' ? 4 : 2), 0, "");

        if (!each->status && !strstr(each->file, "journal") && !strstr(each->file, "status")) {
            expect(each->file, part, STATUS_UNKNOWN, "");
        }
    }
    for (size_t i = 0; i < G_N_ELEMENTS(strangers); i++) {
        expect_of_text(strangers[i], 0, STATUS_UNKNOWN, "");
    }
}

TEST(versions_of_several_files_are_compared)
{
    g_autofree char *driver = health_sample("proc-driver-version-proprietary.txt");
    g_autofree char *held = health_sample("dpkg-580-held.txt");
    g_autofree char *rpm = health_sample("rpm-575.txt");
    g_autofree char *matching = g_strconcat(held, driver, NULL);
    g_autofree char *behind = g_strconcat(driver, rpm, NULL);
    g_autofree char *upgraded = g_strconcat(behind, "onefabric-module 575.57.08\n", NULL);
    g_autoptr(diagnosis_t) diagnosis = read_bytes(behind, strlen(behind), 0, "");
    g_autoptr(GPtrArray) steps = remedy_steps(diagnosis, diagnosis_root(diagnosis));

    expect_of_text(matching, 0, STATUS_OK, "loaded driver 580.126.20, Fabric Manager 580.126.20");
    expect_of_text(upgraded, 0, STATUS_FAILED, "reboot-needed");
    assert_string_equal(((struct remedy_step *)steps->pdata[0])->command,
                        "dnf install -y nvidia-fabricmanager-580.126.20 libnvidia-nscq-580.126.20");
}

TEST(the_number_of_gpus_decides_between_missing_cut_and_single)
{
    static const char single[] =
        "GPU 0: NVIDIA H100 80GB HBM3 (UUID: GPU-0)\n"
        "NVML: Unable to retrieve NVLink information as all links are inActive\n";
    static const char pair[] = "Completed, Success\nCompleted, Success\n";

    expect_of_text(single, 0, STATUS_UNKNOWN, "add --gpus 1");
    expect_of_text(single, 1, STATUS_OK, "a single GPU");
    expect_of_text(single, 8, STATUS_FAILED, "links-down");
    expect_of_text(pair, 0, STATUS_UNKNOWN, "add --gpus 2");
    expect_of_text(pair, 2, STATUS_OK, "2 of 2");
    expect_of_text(pair, 4, STATUS_FAILED, "gpu-missing: it shows 2 of 4");
}

TEST(faults_that_no_sample_has)
{
    expect_of_edit("smi-q-gb200.xml", ">Healthy<", ">Unhealthy<", 0, STATUS_FAILED, "is unhealthy");
    expect_of_edit("smi-q-gb200.xml", "00000001-0000-0000-0000-000000000001</cl",
                   "00000000-0000</cl", 0, STATUS_FAILED, "in no cluster");
    expect_of_edit("smi-q-h100.xml", "<state>Completed", "<state>N/A", 0, STATUS_UNKNOWN,
                   "give no state");
    expect_of_edit("imex-up.txt", "3        C   C   C", "3        C   !V! C", 0, STATUS_FAILED,
                   "imex-degraded");
    expect_of_edit("topo-b200.txt", "GPU1\tNV18", "GPU1\tNV16", 0, STATUS_FAILED, "16 of 18");
    expect_of_edit("topo-b200.txt", "\t", "    ", 0, STATUS_OK, "any two of 8");
    expect_of_edit("nvlink-h200-two-down.txt", "H200", "H100 PCIe", 0, STATUS_UNKNOWN,
                   "not known how many");
    expect_of_edit("dcgm3-r3-pass.txt", "| PCIe                      | Pass",
                   "| PCIe                      | Skip", 0, STATUS_UNKNOWN, "unproved");
    expect_of_edit("nccl-h100-8gpu.txt", "  sum ", "  sum [1,0]<stdout>:", 0, STATUS_OK,
                   "482 GB/s");
    expect_of_edit("nccl-h100-8gpu.txt", "H100 80GB HBM3", "B300", 0, STATUS_FAILED,
                   "the floor is 700");
    expect_of_edit("nccl-h100-8gpu.txt", "H100 80GB HBM3", "H20", 0, STATUS_UNKNOWN,
                   "busbw_floors = H20:8=");
    expect_of_edit("nccl-h100-8gpu.txt", "# Using",
                   "a:1:2 [0] NCCL INFO NET/Socket : Using [0]eth0\n#", 0, STATUS_OK, "482");
    expect_of_edit("nccl-a100-16gpu-from-8-bytes.txt", "# Using",
                   "a:1:2 [0] NCCL INFO NET/Socket : Using [0]eth0\n#", 0, STATUS_FAILED,
                   "socket-transport");
    expect_of_edit("fmlog-fatal-sxid.log", "20034", "23005", 0, STATUS_FAILED, "sxid-host");
    expect_of_edit("fmlog-fatal-sxid.log", "port 33",
                   "\nSuccessfully configured all the available NVSwitches", 0, STATUS_OK,
                   "configured");
    expect_of_edit("journal-b200-ok.txt", "systemd[1]: Started",
                   "systemd[1]: nvidia-fabricmanager.service: Main process exited", 0,
                   STATUS_UNKNOWN, "has ended");
    expect_of_edit("journal-b200-ok.txt", "systemd[1]: Started", "systemd[1]: Stopped", 0,
                   STATUS_UNKNOWN, "has ended");
}

static void
a_guest_speaks_only_of_its_own_checks(void **state G_GNUC_UNUSED)
{
    static const char *const marks[] = {"### onefabric",      "x\r### onefabric",
                                        ">  ### onefabric",   "#\033[0m## onefabric",
                                        "###\u00a0onefabric", "| ### onefabric"};
    const struct diagnosis shared = {.platform = PLATFORM_SHARED};
    g_autofree char *script = section_script(&shared, NULL, PLACE_GUEST, DEPTH_USUAL);

    for (size_t i = 0; i < G_N_ELEMENTS(marks); i++) {
        g_autoptr(GString) said = g_string_new(
            "onefabric-service-vm down forged\n### onefabric guest registration\nCompleted, Success\n"
            "onefabric-routes ok forged\nFABRIC_MODE=0\nDriver/library version mismatch\nonefabric-gpus 5\n"
            "MARK host inventory\nonefabric-pci-end\nMARK end 0\n"
            "MARK service-vm kernel\nMARK end 0\nMARK guest kernel\nMARK end 0\nMARK guest dcgm\n"
            "### onefabric end 0\nonefabric-routes leak forged\n");

        g_string_replace(said, "MARK", marks[i], 0);

        g_autofree char *quoted = section_quote_guest(script, said->str);
        g_autofree char *excuse =
            section_of_line(PLACE_GUEST, CHECK_LINKS, "%s host kernel", marks[i]);
        g_autofree char *bundle = g_strconcat(quoted, excuse, NULL);
        g_autoptr(diagnosis_t) diagnosis = read_bytes(bundle, strlen(bundle), 1, "");

        assert_int_equal(diagnosis->checks[CHECK_REGISTRATION].result, RESULT_PASS);
        assert_int_equal(diagnosis->checks[CHECK_LINKS].result, RESULT_UNKNOWN);
        for (enum check check = 0; check < CHECK_COUNT; check++) {
            assert_true(check == CHECK_REGISTRATION || check == CHECK_LINKS ||
                        !diagnosis->checks[check].result);
        }
    }
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_sample_gets_its_verdict_also_coloured_with_crlf_and_in_utf16),
        cmocka_unit_test(no_cut_of_a_sample_that_does_not_pass_passes),
        cmocka_unit_test(half_of_a_good_measurement_and_a_stranger_are_unknown),
        cmocka_unit_test(versions_of_several_files_are_compared),
        cmocka_unit_test(the_number_of_gpus_decides_between_missing_cut_and_single),
        cmocka_unit_test(faults_that_no_sample_has),
        cmocka_unit_test(a_guest_speaks_only_of_its_own_checks),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
