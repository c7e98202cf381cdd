/* A round also attaches the VMs that oned is about to boot. */
#include "unit/sync/checks.h"

#define AHEAD_ONLY "gpu01: nic0=alice nic2=alice; gpu03: nic0=bob"

/* Two VMs of alice's pass their gates on gpu01.  The second finds that it is not alone. */
static void
start_two(void)
{
    assert_int_equal(cloud_hook(booting(cloud.alice, 0, "nic0"), EVENT_START), STATUS_OK);
    assert_int_equal(cloud_hook(booting(cloud.alice, 0, "nic2"), EVENT_START), STATUS_OK);
}

TEST(a_vm_that_was_attached_ahead_needs_no_apply_at_its_gate)
{
    struct fake_vm *vm = booting(cloud.bob, 2, "gpu1-4 nic0");
    int applies = cloud_applies();

    start_two();
    assert_fabric(AHEAD_ONLY);
    FOR_EACH (struct finding, finding, cloud.report) {
        assert_int_not_equal(finding->host_id, 2);
    }
    assert_int_equal(cloud_hook(vm, EVENT_START), STATUS_OK);
    assert_fabric("gpu01: nic0=alice nic2=alice; gpu03: p1 nic0=bob");
    assert_int_equal(cloud_applies(), applies + 2);
}

TEST(its_gate_still_reads_the_leaf)
{
    struct fake_vm *vm = booting(cloud.bob, 2, "nic0");

    start_two();
    move_port(2, 0, "spx10100");
    assert_int_equal(cloud_hook(vm, EVENT_START), STATUS_OK);
    assert_fabric(AHEAD_ONLY);
}

TEST(it_is_parked_if_its_gate_refuses_it)
{
    struct fake_vm *vm = booting(cloud.bob, 2, "nic0");

    start_two();
    assert_fabric(AHEAD_ONLY);
    give_vm(vm, ONEADMIN_UID);
    assert_int_equal(cloud_hook(vm, EVENT_START), STATUS_FAILED);
    assert_string_equal(cloud_port(2, 0), "parked");
    assert_string_equal(audited("vm", "{'action': 'refusal'}"), "0");
}

TEST(it_is_parked_if_it_never_comes_to_its_gate)
{
    struct fake_vm *announced = booting(cloud.bob, 1, "nic0");
    struct fake_vm *unannounced = booting(cloud.bob, 2, "nic0");

    start_two();
    assert_fabric("gpu01: nic0=alice nic2=alice; gpu02: nic0=bob; gpu03: nic0=bob");
    fake_vm_put(announced, NULL, "BOOT_FAILURE");
    fake_vm_put(unannounced, NULL, "BOOT_FAILURE");
    assert_int_equal(cloud_state_hook(announced), STATUS_OK);
    assert_fabric(AHEAD_ONLY);
    assert_int_equal(cloud_repair(), STATUS_OK);
    assert_fabric("gpu01: nic0=alice nic2=alice");
}

TEST(a_vm_that_would_be_refused_is_left_to_its_gate)
{
    struct fake_vm *vm = booting(cloud.bob, 2, "nic0 alice-net");

    start_two();
    assert_fabric("gpu01: nic0=alice nic2=alice");
    assert_string_equal(audited("vm", "{'action': 'refusal'}"), "");
    assert_int_equal(json_object_size(cloud.machines[2]->facts->refusals), 0);
    assert_int_equal(cloud_hook(vm, EVENT_START), STATUS_FAILED);
}

TEST(a_change_that_the_leaf_rejects_refuses_only_its_own_vm_and_only_at_its_gate)
{
    struct fake_vm *vm = booting(cloud.bob, 2, "nic0");

    fake_leaf_set_faults(cloud.leaves[0], (struct fake_leaf_faults){.refuses_vrf = "spx10200"});
    start_two();
    assert_fabric("gpu01: nic0=alice nic2=alice");
    assert_string_equal(audited("vm", "{'action': 'refusal'}"), "");
    assert_int_equal(cloud_hook(vm, EVENT_START), STATUS_FAILED);
    assert_contains(said(), "invalid");
}

TEST(a_host_that_hangs_is_tried_once)
{
    struct fake_machine *host = cloud.machines[2];

    booting(cloud.bob, 2, "nic0");
    host->fault = FAKE_MACHINE_HANGS;
    host->fault_action = "inspect";
    start_two();
    cloud_run(cloud.alice, 1, "nic0");
    assert_fabric("gpu01: nic0=alice nic2=alice; gpu02: nic0=alice");
    assert_int_equal(host->connections, 1);
}

TEST(a_vm_that_needs_another_leaf_is_left)
{
    booting(cloud.bob, 2, "nic0 nic1");
    start_two();
    assert_fabric("gpu01: nic0=alice nic2=alice");
}

static enum fake_call_fault
count_pool_reads(const char *method, void *count)
{
    if (g_str_has_prefix(method, "one.vmpool.")) {
        g_atomic_int_inc((int *)count);
    }
    return FAKE_ANSWER;
}

TEST(a_lone_boot_reads_no_pool_of_vms)
{
    int reads = 0;

    fake_oned.before_call = count_pool_reads;
    fake_oned.data = &reads;
    cloud_state_hook(cloud_run(cloud.alice, 0, "nic0"));
    cloud_run(cloud.alice, 1, "nic0");
    assert_int_equal(reads, 0);

    /* The state hook of that one was skipped, which costs one reading. */
    cloud_state_hook(cloud_run(cloud.alice, 2, "nic0"));
    cloud_run(cloud.alice, 0, "nic2");
    assert_int_equal(reads, 1);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        SYNC_TEST(a_vm_that_was_attached_ahead_needs_no_apply_at_its_gate),
        SYNC_TEST(its_gate_still_reads_the_leaf),
        SYNC_TEST(it_is_parked_if_its_gate_refuses_it),
        SYNC_TEST(it_is_parked_if_it_never_comes_to_its_gate),
        SYNC_TEST(a_vm_that_would_be_refused_is_left_to_its_gate),
        SYNC_TEST(a_change_that_the_leaf_rejects_refuses_only_its_own_vm_and_only_at_its_gate),
        SYNC_TEST(a_host_that_hangs_is_tried_once),
        SYNC_TEST(a_vm_that_needs_another_leaf_is_left),
        SYNC_TEST(a_lone_boot_reads_no_pool_of_vms),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
