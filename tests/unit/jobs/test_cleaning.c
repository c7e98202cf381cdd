/* Cleaning devices between tenants.  The records and the command are real. */
#include "unit/jobs/steps.h"

#include <signal.h>

#include "fake/hosts/cleaning.h"
#include "one/objects.h"
#include "repair/proof_vm.h"
#include "sync/blame.h"
#include "util/file.h"

#define NIC0 "0000:18:00.0"
#define HOST (cloud.machines[0])

static void
monitor(void)
{
    struct cleaner cleaner = fake_cleaner(HOST);
    g_autofree char *lines = cleaner_monitor(&cleaner);

    fake_update(&cloud.hosts[0]->base, "%s", lines);
}

static char *
path_of(const char *name)
{
    return g_build_filename(cloud.directory, name, NULL);
}

/* The command notes its arguments, and then does as 'script' says. */
static void
set_command(const char *script, const char *more_settings)
{
    g_autofree char *path = path_of("clean");
    g_autofree char *text = g_strdup_printf("#!/bin/sh\necho \"$*\" >>\"$0.calls\"\n%s\n", script);
    g_autofree char *lines = g_strdup_printf("clean_command = %s\n%s", path, more_settings);
    g_autofree char *directory = path_of("hosts");

    assert_true(file_replace_with_mode(path, text, 0755, NULL));
    cloud_configure(lines);
    for (int i = 0; i < CLOUD_HOSTS; i++) {
        fake_cleaning_configure(cloud.machines[i], directory, lines);
    }
}

static const char *
calls(void)
{
    g_autofree char *path = path_of("clean.calls");
    g_autofree char *text = file_read_text(path, NULL);

    return g_intern_string(text ? g_strdelimit(g_strchomp(text), "\n", ' ') : "");
}

static int
finish(void)
{
    int count = fake_cleaning_finish(HOST);

    monitor();
    return count;
}

static void
terminate(struct fake_vm *vm)
{
    cloud_halt(vm, "DONE");
    assert_int_equal(cloud_state_hook(vm), STATUS_OK);
    monitor();
}

/* "runs", or the cause of the refusal.  No state hook follows. */
static const char *
try_boot(int uid, const char *devices)
{
    struct fake_vm *vm = cloud_vm(uid, devices);
    const char *outcome =
        cloud_boot(vm, 0) ? "runs" : cause_words(blame_report(cloud.report))->name;

    FOR_EACH (struct finding, finding, cloud.report) {
        assert_true(uid == cloud.alice || !finding->detail || !strstr(finding->detail, "alice"));
    }
    cloud_halt(vm, "DONE");
    return outcome;
}

static const char *
audited(void)
{
    assert_runs("log --action clean");
    return last_rows("records", "device after result");
}

TEST(nothing_is_recorded_or_run_unless_it_is_configured)
{
    fake_cleaning_configure(HOST, cloud.directory, "");
    terminate(cloud_run(cloud.alice, 0, "nic0"));
    assert_string_equal(try_boot(cloud.bob, "nic0"), "runs");
    assert_int_equal(finish(), 0);
    assert_false(g_file_test(HOST->cleaning->directory, G_FILE_TEST_EXISTS));
    assert_runs("status");
    assert_null(json_at(last.json, "uncleaned"));
    assert_int_equal(run("cleaning run --host gpu01"), STATUS_FAILED);
    assert_null(settings_parse("clean_command = clean-nic", NULL));
}

TEST(the_next_tenant_waits_for_the_command_and_is_then_started)
{
    for (int on_host = 0; on_host < 2; on_host++) {
        cloud_start();
        cloud.hooks_run_on_host = on_host;
        cloud_add_fabric(FAKE_UFM);
        set_command("", "");
        terminate(cloud_run(cloud.alice, 0, on_host ? "gpu1-4 nic0" : "gpu1-4 nic0 hca1"));
        assert_false(fake_machine_is_locked(HOST));
        assert_string_equal(try_boot(cloud.alice, "nic0"), "cleaning");

        struct fake_vm *other = cloud_run(cloud.bob, 0, "gpu1-4 nic1");
        struct fake_vm *waiting = cloud_vm(cloud.bob, "nic0");

        assert_false(cloud_boot(waiting, 0));
        assert_runs("sync");
        assert_int_equal(fake_oned_count("one.vm.recover"), 0);
        assert_int_equal(run("why %d", waiting->base.id), STATUS_FAILED);
        assert_string_equal(json_text_at(last.json, "cause"), "cleaning");
        assert_contains(json_text_at(last.json, "detail"), "is being cleaned");

        finish();
        assert_contains(calls(), NIC0);
        assert_int_equal(strlen(calls()), on_host ? strlen(NIC0) : strlen(NIC0 " 0000:41:00.0"));
        assert_runs("sync");
        assert_true(fake_vm_is(waiting, "RUNNING") && fake_vm_is(other, "RUNNING"));
        assert_contains(audited(), NIC0 " being cleaned started");
        assert_contains(audited(), NIC0 " cleaned done");
        assert_runs("verify");
    }
}

TEST(a_failure_holds_the_device_back_until_an_operator_acts)
{
    set_command("seq 500; echo 'flint: \"bad\" image' >&2; exit 3", "");
    terminate(cloud_run(cloud.alice, 0, "nic0 nic1"));
    assert_int_equal(finish(), 2);
    assert_string_equal(try_boot(cloud.bob, "nic0"), "cleaning");
    assert_int_equal(run("sync"), STATUS_FAILED);
    assert_int_equal(finish(), 0);

    assert_int_equal(run("verify"), STATUS_FAILED);
    assert_string_equal(finding_text(NIC0, "found"), FOUND_HELD_BACK);
    assert_contains(finding_text(NIC0, "detail"), "tenant alice");
    assert_contains(finding_text(NIC0, "detail"), "500 flint: \"bad\" image");
    assert_int_equal(run("status"), STATUS_FAILED);
    assert_string_equal(last_rows("uncleaned", "device state"),
                        NIC0 " failed; 0000:19:00.0 failed");
    assert_contains(last_rows("uncleaned", "detail"), "status 3: ");
    assert_contains(last_rows("uncleaned", "detail"), "flint:");
    assert_contains(audited(), NIC0 " cleaned failed");

    assert_int_equal(run("cleaning release --host gpu01 --device 19:00.0"), STATUS_USAGE);
    assert_runs("cleaning release --host gpu01 --device 19:00.0 --reason 'new card'");
    assert_contains(audited(), "0000:19:00.0 released done");
    assert_contains(last_rows("records", "detail"), "new card");
    assert_string_equal(try_boot(cloud.bob, "nic1"), "runs");

    set_command("", "");
    assert_runs("cleaning run");
    assert_string_equal(last_rows("findings", "device change"), NIC0 " done");
    assert_int_equal(run("cleaning release --host gpu01 --device 18:00.0 --reason x"),
                     STATUS_FAILED);
    assert_int_equal(finish(), 1);
    assert_string_equal(try_boot(cloud.bob, "nic0"), "runs");
}

static void
remove_command(void)
{
    cloud_configure("");
    for (int i = 0; i < CLOUD_HOSTS; i++) {
        fake_cleaning_configure(cloud.machines[i], cloud.directory, "");
    }
    monitor();
}

TEST(records_outlast_the_command_and_no_new_one_is_made)
{
    set_command("exit 3", "");
    terminate(cloud_run(cloud.alice, 0, "nic0"));
    finish();

    struct fake_vm *vm = cloud_run(cloud.alice, 0, "nic1");

    remove_command();
    assert_string_equal(try_boot(cloud.bob, "nic0"), "cleaning");
    assert_int_equal(run("status"), STATUS_FAILED);
    assert_string_equal(last_rows("uncleaned", "device state"), NIC0 " failed");

    /* Nothing is going to clean this one either. */
    terminate(vm);
    assert_int_equal(finish(), 0);
    assert_string_equal(try_boot(cloud.bob, "nic1"), "cleaning");
    assert_int_equal(run("status"), STATUS_FAILED);
    assert_string_equal(last_rows("uncleaned", "device state"),
                        NIC0 " failed; 0000:19:00.0 failed");
    assert_int_equal(run("verify"), STATUS_FAILED);
    assert_contains(finding_text("0000:19:00.0", "detail"), "onefabric cleaning release");
    assert_int_equal(run("cleaning run --host gpu01"), STATUS_FAILED);

    /* Its tenant may still have it, and a sync stands in for a lost state hook. */
    cloud_halt(cloud_run(cloud.alice, 0, "nic0 nic2"), "DONE");
    assert_int_equal(run("sync"), STATUS_FAILED);
    monitor();
    run("status");
    assert_string_equal(last_rows("uncleaned", "device state"),
                        NIC0 " failed; 0000:19:00.0 failed");
    assert_string_equal(try_boot(cloud.bob, "nic0"), "cleaning");
    assert_string_equal(try_boot(cloud.bob, "nic2"), "runs");
    assert_runs("cleaning release --host gpu01 --device 18:00.0 --device 19:00.0 --reason off");
    assert_string_equal(try_boot(cloud.bob, "nic0 nic1"), "runs");
    monitor();
    assert_runs("status");
    assert_runs("verify");
}

TEST(why_says_how_to_free_a_device_that_is_held_back)
{
    set_command("exit 3", "");
    terminate(cloud_run(cloud.alice, 0, "nic0"));
    finish();
    cloud_run(cloud.bob, 1, "nic0");
    cloud_run(cloud.bob, 2, "nic0");

    struct fake_vm *vm =
        fake_vm_add(cloud.bob, "CPU=1\nMEMORY=64\nPCI=[SHORT_ADDRESS=\"" NIC0 "\"]");

    fake_oned_do("one.vm.action", "si", "release", vm->base.id);
    run("why %d", vm->base.id);
    assert_string_equal(json_text_at(last.json, "kind"), "full");
    assert_string_equal(json_text_at(last.json, "move"), "operator");
    assert_string_equal(json_text_at(last.json, "command"), "onefabric cleaning run");

    vm = cloud_vm(cloud.bob, "nic0");
    assert_false(cloud_boot(vm, 0));
    run("sync");
    run("why %d", vm->base.id);
    assert_string_equal(json_text_at(last.json, "move"), "operator");
    assert_string_equal(json_text_at(last.json, "command"), "onefabric cleaning run --host 0");
}

/* The script does at once what timeout(1) does to itself 10 s after an unheeded SIGTERM. */
TEST(a_kill_is_put_down_to_the_timeout_only_once_that_has_passed)
{
    set_command("trap 'kill -KILL $PPID' TERM; sleep 600 & wait", "clean_timeout = 1");
    terminate(cloud_run(cloud.alice, 0, "nic0"));
    finish();
    set_command("kill -KILL $$", "");
    terminate(cloud_run(cloud.alice, 0, "nic1"));
    finish();
    assert_int_equal(run("verify"), STATUS_FAILED);
    assert_contains(finding_text(NIC0, "detail"), "did not end within 1 s (clean_timeout)");
    assert_contains(finding_text("0000:19:00.0", "detail"), "was killed by signal 9");
}

TEST(a_command_that_hangs_or_is_missing_has_failed)
{
    g_autofree char *path = path_of("clean");

    set_command("echo burning; sleep 600 & wait", "clean_timeout = 1");
    terminate(cloud_run(cloud.alice, 0, "nic0"));
    finish();
    assert_int_equal(run("verify"), STATUS_FAILED);
    assert_contains(finding_text(NIC0, "detail"), "did not end within 1 s");

    remove(path);
    terminate(cloud_run(cloud.alice, 0, "nic1"));
    finish();
    assert_int_equal(run("verify"), STATUS_FAILED);
    assert_contains(finding_text("0000:19:00.0", "detail"), "ended with status 127");
    assert_string_equal(try_boot(cloud.bob, "nic1"), "cleaning");
}

TEST(a_run_that_is_cut_short_is_repeated_but_not_for_ever)
{
    set_command("", "");
    terminate(cloud_run(cloud.alice, 0, "nic0"));
    fake_cleaning_kill(HOST);
    assert_runs("verify");
    assert_contains(finding_text(NIC0, "detail"), "was cut short");
    assert_runs("sync");
    fake_machine_reboot(HOST);
    assert_string_equal(try_boot(cloud.bob, "nic0"), "cleaning");
    assert_int_equal(run("sync"), STATUS_FAILED);
    assert_contains(finding_text(NIC0, "detail"), "was cut short 2 times");
    assert_int_equal(finish(), 0);
}

TEST(the_record_outlasts_a_reboot_and_sync_catches_up_with_lost_hooks)
{
    set_command("", "");

    struct fake_vm *vm = cloud_run(cloud.alice, 0, "nic0");

    fake_machine_reboot(HOST);
    fake_vm_put(vm, NULL, "DONE");
    assert_string_equal(try_boot(cloud.bob, "nic0"), "cleaning");
    run("sync --dry-run");
    assert_string_equal(finding_text(NIC0, "change"), "planned");
    assert_int_equal(finish(), 0);
    assert_runs("sync --yes");
    assert_int_equal(finish(), 1);
    assert_string_equal(try_boot(cloud.bob, "nic0"), "runs");
}

TEST(the_same_tenant_may_have_it_again_but_a_new_owner_of_its_vm_may_not)
{
    set_command("", "");

    struct fake_vm *vm = cloud_run(cloud.alice, 0, "nic0");

    cloud_halt(vm, "POWEROFF");
    cloud_state_hook(vm);
    assert_runs("sync");
    assert_int_equal(finish(), 0);
    assert_true(cloud_boot(vm, 0));

    /* Both have had it now. */
    vm->base.uid = cloud.bob;
    cloud_state_hook(vm);
    assert_string_equal(cloud_port(0, 0), "alice");
    cloud_halt(vm, "DONE");
    assert_string_equal(try_boot(cloud.alice, "nic0"), "cleaning");
    assert_string_equal(try_boot(cloud.bob, "nic0"), "cleaning");
}

TEST(a_nic_is_cleaned_once_and_only_when_all_its_functions_are_free)
{
    struct fake_vm *vms[] = {
        cloud_vm(cloud.alice, "nic0"),
        fake_vm_add(cloud.alice, "CPU=1\nMEMORY=64\nPCI=[SHORT_ADDRESS=\"0000:18:00.1\"]")};

    fake_host_add_nic(cloud.hosts[0], CLOUD_NIC(0) + 1, "172.30.0.0", "192.0.2.22", "swp9");
    fake_leaf_add_port(cloud.leaves[1], "swp9");
    cloud_approve_wiring(cloud.hosts[0]);
    set_command("", "");
    assert_true(cloud_boot(vms[0], 0) && cloud_boot(vms[1], 0));
    terminate(vms[0]);
    assert_runs("sync");
    assert_int_equal(run("cleaning run --host gpu01 --device 18:00.0"), STATUS_FAILED);
    assert_int_equal(finish(), 0);
    terminate(vms[1]);
    finish();
    assert_string_equal(calls(), NIC0);
}

TEST(a_function_that_a_vm_gets_parked_is_recorded_too)
{
    cloud_start_with_planes();
    set_command("", "");
    assert_runs("maintenance start --plane 1");

    g_autofree char *text = g_strdup_printf("CPU=1\nMEMORY=64\nPCI=[SHORT_ADDRESS=\"%s\"]",
                                            pci_format(CLOUD_NIC(0) + 1).text);
    struct fake_vm *vm = fake_vm_add(cloud.alice, text);

    assert_true(cloud_boot(vm, 0));
    cloud_halt(vm, "DONE");
    assert_string_equal(try_boot(cloud.bob, "nic0"), "cleaning");
}

TEST(a_hot_attach_is_refused_and_one_past_the_hooks_voids_the_run)
{
    g_autoptr(GArray) devices = pci_set_new();

    set_command("", "");
    terminate(cloud_run(cloud.alice, 0, "nic0"));

    struct fake_vm *vm = cloud_run(cloud.bob, 0, "nic1 bob-net");
    const struct fake_object *vnet = fake_find_named(FAKE_VNET, "bob-net");
    g_autofree char *entry = g_strdup_printf(
        "PCI=[TYPE=\"NIC\",SHORT_ADDRESS=\"" NIC0 "\",NETWORK_ID=\"%d\"]", vnet->id);

    assert_int_not_equal(fake_oned_do("one.vm.attachnic", "is", vm->base.id, entry), -1);
    fake_oned_settle();
    assert_null(facts_domain_with(HOST->facts, CLOUD_NIC(0)));
    assert_string_equal(cloud_fabric(), "gpu01: nic1=bob");
    assert_runs("log --action refusal");
    assert_contains(last_rows("records", "detail"), "is being cleaned");

    pci_set_add(devices, CLOUD_NIC(0));
    fake_machine_start_domain(HOST, 99, devices);
    finish();
    fake_machine_stop_domain(HOST, 99);
    assert_string_equal(try_boot(cloud.alice, "nic0"), "cleaning");
}

TEST(what_cannot_be_read_or_written_counts_as_not_cleaned)
{
    g_autofree char *directory = path_of("hosts/gpu01");
    g_autofree char *record = g_build_filename(directory, NIC0 ".json", NULL);

    set_command("", "");
    assert_true(file_replace(directory, "no directory", NULL));
    assert_string_equal(try_boot(cloud.alice, "nic0"), "host");
    assert_int_equal(run("verify"), STATUS_UNKNOWN);
    remove(directory);

    HOST->fault = FAKE_MACHINE_REFUSES;
    HOST->fault_action = "note-use";
    assert_string_equal(try_boot(cloud.alice, "gpu1-4 nic0"), "host");
    assert_string_equal(cloud_fabric(), "");
    HOST->fault = FAKE_MACHINE_WORKS;

    assert_true(file_replace(record, "{\"format\": 1, \"own", NULL));
    assert_string_equal(try_boot(cloud.alice, "nic0"), "cleaning");
    assert_runs("sync");
    assert_int_equal(finish(), 1);
    assert_string_equal(try_boot(cloud.alice, "nic0"), "runs");
}

TEST(a_host_that_lacks_the_command_starts_no_vm_with_a_nic)
{
    cloud_configure("clean_command = /bin/true");
    assert_string_equal(try_boot(cloud.alice, "nic0"), "setup");
    assert_string_equal(try_boot(cloud.alice, "gpu1-4"), "runs");
    assert_int_equal(run("verify --host gpu01"), STATUS_FAILED);
    assert_contains(finding_text("cleaning", "detail"), "onefabric setup");
}

TEST(devices_that_were_in_use_before_are_recorded_or_cleaned_by_hand)
{
    struct fake_vm *vm = cloud_run(cloud.alice, 0, "nic0");

    set_command("", "");
    assert_int_equal(run("verify"), STATUS_FAILED);
    assert_runs("sync");
    assert_runs("verify");
    assert_int_equal(run("cleaning run --host gpu01 --device 77:00.0"), STATUS_FAILED);
    assert_runs("cleaning run --host gpu01 --all");
    assert_int_equal(finish(), CLOUD_NICS - 1);
    assert_null(strstr(calls(), NIC0));
    cloud_halt(vm, "DONE");
    assert_string_equal(try_boot(cloud.bob, "nic0"), "cleaning");
}

TEST(gpus_are_cleaned_if_the_operator_asks_and_are_not_on_offer_meanwhile)
{
    set_command("", "clean_gpus = on");
    terminate(cloud_run(cloud.alice, 0, "gpu1-4 nic0"));
    assert_string_equal(try_boot(cloud.bob, "gpu1-4"), "cleaning");
    assert_runs("capacity --host gpu01");
    assert_contains(last_rows("capacity", "scope free stranded nics"), "host 8 4 3");

    struct fake_vm *vm = fake_vm_add(cloud.bob, "CPU=1\nMEMORY=64\nSCHED_REQUIREMENTS=\"ID=0\"\n"
                                                "PCI=[SHORT_ADDRESS=\"" NIC0 "\"]");

    for (int i = 1; i < CLOUD_HOSTS; i++) {
        fake_oned_do("one.host.status", "ii", i, 1);
    }
    fake_oned_do("one.vm.action", "si", "release", vm->base.id);
    run("why %d", vm->base.id);
    assert_contains(json_text_at(last.json, "reason"), "a device is being cleaned");

    assert_int_equal(finish(), 5);
    assert_runs("capacity --host gpu01");
    assert_contains(last_rows("capacity", "scope free stranded nics"), "host 8 0 4");
}

TEST(no_run_starts_on_a_gpu_in_a_partition_or_on_a_host_in_maintenance)
{
    set_command("", "clean_gpus = on");

    struct fake_vm *vm = cloud_run(cloud.alice, 0, "gpu1-4");

    HOST->stuck_partition = 1;
    cloud_halt(vm, "DONE");
    run("sync");
    assert_int_equal(finish(), 0);
    assert_int_equal(run("cleaning run --host gpu01 --device %s", pci_format(CLOUD_GPU(1)).text),
                     STATUS_FAILED);
    assert_contains(last_rows("findings", "detail"), "may still be in an NVLink partition");
    assert_int_equal(finish(), 0);

    HOST->stuck_partition = -1;
    assert_runs("maintenance start --host gpu01");
    cloud_state_hook(vm);
    assert_int_equal(finish(), 0);

    assert_runs("maintenance end --host gpu01");
    assert_runs("sync");
    assert_int_equal(finish(), 4);
    assert_int_equal(run("cleaning run --host gpu01 --device %s", pci_format(CLOUD_GPU(1)).text),
                     STATUS_OK);
    assert_int_equal(finish(), 1);
}

TEST(a_host_that_is_offline_is_not_passed_over)
{
    set_command("", "");
    fake_oned_do("one.host.status", "ii", 0, 2);
    assert_runs("cleaning run --all");
    assert_int_equal(finish(), CLOUD_NICS);
}

static void
finish_at_third_look(struct fake_machine *host, const char *action, void *looks)
{
    if (g_str_equal(action, "inspect") && ++*(int *)looks == 3) {
        fake_cleaning_finish(host);
    }
}

TEST(a_proof_vm_waits_for_its_gpus_and_names_one_that_is_held_back)
{
    g_autoptr(host_t) host = one_read_host(cloud.one, 0, NULL);
    g_autoptr(GError) error = NULL;
    int looks = 0;

    fake_add(FAKE_VM_TEMPLATE, "proof", "CPU=1\nMEMORY=32\nPCI=[CLASS=\"0302\"]");
    set_command("exit 4", "clean_gpus = on\nproof_template = proof");
    terminate(cloud_run(cloud.alice, 0, "gpu1-4"));
    fake_hosts_before_call(finish_at_third_look, &looks);

    struct node_control control = control_of_host(cloud.settings, cloud.one, host);

    assert_int_equal(proof_vm_start(&control, 1, &error), -1);
    fake_hosts_before_call(NULL, NULL);
    assert_contains(error->message, "clean_command ended with status 4");
    assert_int_equal(looks, 3);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        JOB_TEST(nothing_is_recorded_or_run_unless_it_is_configured),
        cmocka_unit_test_teardown(the_next_tenant_waits_for_the_command_and_is_then_started,
                                  runner_teardown),
        JOB_TEST(a_failure_holds_the_device_back_until_an_operator_acts),
        JOB_TEST(records_outlast_the_command_and_no_new_one_is_made),
        JOB_TEST(why_says_how_to_free_a_device_that_is_held_back),
        JOB_TEST(a_kill_is_put_down_to_the_timeout_only_once_that_has_passed),
        JOB_TEST(a_command_that_hangs_or_is_missing_has_failed),
        JOB_TEST(a_run_that_is_cut_short_is_repeated_but_not_for_ever),
        JOB_TEST(the_record_outlasts_a_reboot_and_sync_catches_up_with_lost_hooks),
        JOB_TEST(the_same_tenant_may_have_it_again_but_a_new_owner_of_its_vm_may_not),
        JOB_TEST(a_nic_is_cleaned_once_and_only_when_all_its_functions_are_free),
        cmocka_unit_test_teardown(a_function_that_a_vm_gets_parked_is_recorded_too,
                                  runner_teardown),
        JOB_TEST(a_hot_attach_is_refused_and_one_past_the_hooks_voids_the_run),
        JOB_TEST(what_cannot_be_read_or_written_counts_as_not_cleaned),
        JOB_TEST(a_host_that_lacks_the_command_starts_no_vm_with_a_nic),
        JOB_TEST(devices_that_were_in_use_before_are_recorded_or_cleaned_by_hand),
        JOB_TEST(gpus_are_cleaned_if_the_operator_asks_and_are_not_on_offer_meanwhile),
        JOB_TEST(no_run_starts_on_a_gpu_in_a_partition_or_on_a_host_in_maintenance),
        JOB_TEST(a_host_that_is_offline_is_not_passed_over),
        JOB_TEST(a_proof_vm_waits_for_its_gpus_and_names_one_that_is_held_back),
    };

    signal(SIGPIPE, SIG_IGN);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
