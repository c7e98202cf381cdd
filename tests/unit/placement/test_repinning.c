/* Re-pinning, in the fake cloud, with the real gate. */
#include "unit/support.h"

#include "placement/repin.h"
#include "unit/placement/scheduler.h"

#define NIC_WITH_LEASE                                                                             \
    "PCI=[DEVICE=\"a2dc\",TYPE=\"NIC\",NETWORK=\"alice-net\",NOTE=\"a \\\"b\\\" <c> & $(d)\"]\n"

static int
count_repins(void)
{
    g_autoptr(json_t) records = cloud_audit(json_of("{'action': 'repin', 'result': 'done'}"));

    return (int)json_array_size(records);
}

TEST(vms_of_one_round_exchange_each_others_devices_on_a_host_that_cannot_be_narrowed)
{
    static const int sizes[] = {2, 1, 4, 1};
    struct fake_vm *vms[4];

    cloud.machines[0]->monitor = NULL;
    for (int i = 0; i < 4; i++) {
        vms[i] = request(cloud.alice, sizes[i], "");
    }
    schedule();
    assert_contains(scheduler_log(), "host 0 cannot be narrowed: ");
    run_hooks();
    assert_string_equal(describe(vms[0]), "RUNNING g1 g3");
    assert_string_equal(describe(vms[1]), "RUNNING g2");
    assert_string_equal(describe(vms[2]), "RUNNING g5 g6 g7 g8");
    assert_string_equal(describe(vms[3]), "RUNNING g4");
    assert_string_equal(cloud_fabric(), "gpu01: p2 p3 p8 p10");
    assert_string_equal(pinning_steps(), "");
    assert_string_equal(error_of(vms[0]), "");
    assert_string_equal(short_addresses_of(0), "");
}

TEST(a_vm_is_repinned_after_an_undeploy_a_migration_and_a_move_while_powered_off)
{
    struct fake_vm *vm = request(cloud.alice, 2, NIC_ENTRY);

    schedule();
    run_hooks();
    assert_string_equal(describe(vm), "RUNNING g1 g3 n0");
    act(vm, "undeploy");
    act(vm, "resume");
    schedule();
    run_hooks();
    assert_string_equal(cloud_fabric(), "gpu01: p3 nic0=alice");

    assert_true(fake_oned_do("one.vm.migrate", "iibbii", vm->base.id, 1, false, false, -1, 1) >= 0);
    run_hooks();
    assert_string_equal(cloud_fabric(), "gpu02: p3 nic0=alice");

    act(vm, "poweroff");
    assert_true(fake_oned_do("one.vm.migrate", "iibbii", vm->base.id, 2, false, false, -1, 1) >= 0);
    run_hooks();
    assert_string_equal(describe(vm), "POWEROFF g1 g2 n0");
    act(vm, "resume");
    run_hooks();
    assert_string_equal(describe(vm), "RUNNING g1 g3 n0");
    assert_string_equal(cloud_fabric(), "gpu03: p3 nic0=alice");
    assert_string_equal(pinning_steps(), "");
}

TEST(a_repinned_vm_keeps_its_owner_lease_and_settings_and_is_told_its_rails)
{
    struct fake_vm *vm = request(cloud.alice, 2, NIC_WITH_LEASE "CONTEXT=[NETWORK=YES]\n");
    g_autofree char *mac = g_strdup(fake_get(fake_vector(vm->base.template, "PCI", 2), "MAC"));

    deploy(vm, 0);
    assert_string_equal(describe(vm), "BOOT_FAILURE g1 g2 n0");
    run_hooks();
    assert_string_equal(describe(vm), "RUNNING g1 g3 n0");
    assert_string_equal(cloud_fabric(), "gpu01: p3 nic0=alice");
    assert_int_equal(count_repins(), 1);

    g_autoptr(json_t) own = cloud_audit(json_of("{'action': 'repin', 'tenant': 'alice'}"));

    assert_int_equal(json_array_size(own), 1);
    assert_int_equal(vm->base.uid, cloud.alice);

    const fake_template_t *nic = fake_vector(vm->base.template, "PCI", 2);
    const fake_template_t *context = fake_vector(vm->base.template, "CONTEXT", 0);

    assert_string_equal(fake_get(nic, "MAC"), mac);
    assert_string_equal(fake_get(nic, "NOTE"), "a \"b\" <c> & $(d)");
    assert_string_equal(fake_get(nic, "PCI_ID"), "2");
    assert_int_equal(fake_get_int(context, "SPX_VNI", 0), CLOUD_ALICE_VNI);
    assert_string_equal(fake_get(context, "SPX_NIC_IP_2"), "172.16.0.0");
    assert_string_equal(fake_get(context, "ONEFABRIC_GATEWAY_2"), "172.16.0.1");

    act(vm, "poweroff");
    assert_true(
        fake_oned_do("one.vm.detachnic", "ii", vm->base.id, fake_get_int(nic, "NIC_ID", -1)) >= 0);
    act(vm, "resume");
    run_hooks();
    assert_true(fake_has(context, "SPX_NIC_IP_2", ""));
}

TEST(what_a_vm_holds_only_until_its_refusal_does_not_spoil_the_packing)
{
    struct fake_vm *moving = request(cloud.alice, 2, "");

    fake_oned.manual_steps = true;
    cloud.machines[0]->monitor = NULL;
    schedule();
    assert_string_equal(describe(moving), "PROLOG g1 g2");

    struct fake_vm *next = request(cloud.bob, 2, "");

    schedule();
    assert_string_equal(message_for(next), "waiting: it is placed in the next round");
    fake_oned.manual_steps = false;
    fake_oned_settle();
    run_hooks();
    schedule();
    assert_string_equal(locate(moving), "gpu01 RUNNING g1 g3");
    assert_string_equal(locate(next), "gpu01 RUNNING g2 g4");
}

TEST(repinning_gives_up_with_a_reason_and_loses_no_device)
{
    struct fake_vm *dedicated =
        request(cloud.alice, 1, "PCI=[CLASS=\"0302\",ROOT=\"dedicated\"]\n");
    struct fake_vm *vm = request(cloud.alice, 2, "");

    deploy(dedicated, 1);
    run_hooks();
    assert_contains(error_of(dedicated), "cannot be exchanged");
    assert_string_equal(describe(dedicated), "BOOT_FAILURE g1 g2");

    refuse("one.vm.attachpci");
    deploy(vm, 0);
    run_hooks();
    assert_contains(error_of(vm), "could not give it suitable devices on this host: ");
    assert_string_equal(describe(vm), "POWEROFF");
    assert_string_equal(pinning_steps(), "exchanging");
    refuse(NULL);
    operate("sync");
    assert_string_equal(describe(vm), "RUNNING g1 g3");
    assert_string_equal(error_of(vm), "");
}

TEST(a_vm_that_oned_cannot_describe_keeps_no_devices_after_its_end)
{
    struct fake_vm *vm = request(cloud.alice, 2, "");

    schedule();
    assert_string_equal(pinning_steps(), "planned");
    act(vm, "terminate");
    vm->base.flaw = FAKE_DAMAGED;
    operate("sync");
    assert_string_equal(pinning_steps(), "");
}

TEST(sync_does_not_take_the_brief_running_for_a_start_and_waits_for_a_lost_host)
{
    struct fake_vm *vm = request(cloud.alice, 2, NIC_ENTRY);

    refuse("one.vm.action");
    deploy(vm, 0);
    run_hooks();
    refuse(NULL);
    assert_string_equal(describe(vm), "RUNNING g1 g2 n0");
    assert_contains(error_of(vm), "could not give it suitable devices");

    fake_vm_put(vm, NULL, "UNKNOWN");
    operate("sync");
    assert_string_equal(pinning_steps(), "exchanging");
    assert_string_equal(cloud_fabric(), "");

    fake_vm_put(vm, NULL, "RUNNING");
    cloud_repair();
    assert_string_equal(cloud_fabric(), "");
    operate("sync");
    assert_string_equal(describe(vm), "RUNNING g1 g3 n0");
    assert_string_equal(cloud_fabric(), "gpu01: p3 nic0=alice");
}

static struct {
    int at;
    int writes;
} kill_point;

/* Being killed at a read leaves what being killed at the next write does. */
static enum fake_call_fault
kill_at_write(const char *method, void *data G_GNUC_UNUSED)
{
    if (kill_point.writes >= kill_point.at) {
        return FAKE_DROP;
    }
    if (strstr(method, "info") || strstr(method, "one.zone") || strstr(method, "one.system")) {
        return FAKE_ANSWER;
    }
    kill_point.writes++;
    return kill_point.writes == kill_point.at ? FAKE_DROP : FAKE_ANSWER;
}

TEST(repinning_survives_being_killed_before_any_write)
{
    for (int at = 1;; at += cuts_every_call() ? 1 : 3) {
        struct fake_vm *vm = request(cloud.alice, 2, NIC_WITH_LEASE);
        const struct placer sweeper = test_placer();

        deploy(vm, 0);
        kill_point.at = at;
        kill_point.writes = 0;
        fake_oned.before_call = kill_at_write;
        run_hooks();
        fake_oned.before_call = NULL;
        if (!facts_vm_runs(cloud.machines[0]->facts, vm->base.id)) {
            assert_string_equal(cloud_fabric(), "");
        }

        g_autoptr(GPtrArray) hosts = cloud_read_hosts();
        g_autoptr(GPtrArray) report = report_new();

        repin_sweep(&sweeper, hosts, report);
        assert_string_equal(describe(vm), "RUNNING g1 g3 n0");
        assert_string_equal(cloud_fabric(), "gpu01: p3 nic0=alice");
        assert_string_equal(pinning_steps(), "");
        assert_non_null(fake_get(fake_vector(vm->base.template, "PCI", 2), "NOTE"));
        act(vm, "terminate-hard");
        lose_hooks();
        if (kill_point.writes < at) {
            assert_true(at > 8);
            break;
        }
    }
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        SCHEDULER_TEST(
            vms_of_one_round_exchange_each_others_devices_on_a_host_that_cannot_be_narrowed),
        SCHEDULER_TEST(a_vm_is_repinned_after_an_undeploy_a_migration_and_a_move_while_powered_off),
        SCHEDULER_TEST(a_repinned_vm_keeps_its_owner_lease_and_settings_and_is_told_its_rails),
        SCHEDULER_TEST(what_a_vm_holds_only_until_its_refusal_does_not_spoil_the_packing),
        SCHEDULER_TEST(repinning_gives_up_with_a_reason_and_loses_no_device),
        SCHEDULER_TEST(a_vm_that_oned_cannot_describe_keeps_no_devices_after_its_end),
        SCHEDULER_TEST(sync_does_not_take_the_brief_running_for_a_start_and_waits_for_a_lost_host),
        SCHEDULER_TEST(repinning_survives_being_killed_before_any_write),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
