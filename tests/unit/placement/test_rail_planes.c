/* NICs with a function on each of two planes: at the gate, in placement, and in maintenance.  The
 * words nic0 and nic1 are planes 0 and 1 of one NIC, and nic2 and nic3 those of another. */
#include "unit/support.h"

#include "model/rails.h"
#include "placement/guest_context.h"
#include "unit/placement/scheduler.h"
#include "unit/sync/checks.h"
#include "util/each.h"

#define TWO_FUNCTIONS NIC_ENTRY NIC_ENTRY
#define MAINTENANCE_DOCUMENT 7101

static void
keep_only_gpu01(void)
{
    cloud.hosts[1]->state = cloud.hosts[2]->state = FAKE_HOST_DISABLED;
}

static const char *
result_at(const char *key)
{
    return json_text_at(last_result(), key);
}

static bool
hot_attach(struct fake_vm *vm, int nic, const char *vnet)
{
    const struct fake_object *network = fake_find_named(FAKE_VNET, vnet);
    g_autofree char *entry =
        g_strdup_printf("PCI=[TYPE=\"NIC\",SHORT_ADDRESS=\"%s\",NETWORK_ID=\"%d\"]",
                        pci_format(cloud_nic(nic)).text, network->id);

    assert_int_not_equal(fake_oned_do("one.vm.attachnic", "is", vm->base.id, entry), -1);
    fake_oned_settle();
    assert_string_equal(fake_vm_condition(vm), "RUNNING");
    return fake_vector(vm->base.template, "PCI", 1) != NULL;
}

/* ---- One tenant to a NIC. */

TEST(a_function_is_refused_while_another_tenant_has_its_sibling)
{
    struct fake_vm *first = cloud_run(cloud.alice, 0, "nic0");
    struct fake_vm *second = cloud_vm(cloud.bob, "nic1");

    assert_false(cloud_boot(second, 0));
    assert_contains(said(), "another tenant has function 0000:18:00.0 of its NIC");
    assert_null(strstr(said(), "alice"));
    assert_fabric("gpu01: nic0=alice");

    /* The VM that was refused holds nothing against the first, but one that is off does. */
    cloud_halt(first, "POWEROFF");
    assert_false(cloud_boot(second, 0));
    assert_true(cloud_boot(first, 0));
    cloud_halt(first, "DONE");
    assert_true(cloud_boot(second, 0));
    cloud_run(cloud.bob, 0, "nic0");
    assert_fabric("gpu01: nic0=bob nic1=bob");
    assert_int_equal(cloud_verify(), STATUS_OK);
}

TEST(a_hot_attach_is_refused_likewise)
{
    struct fake_vm *vm = cloud_run(cloud.bob, 0, "nic2");

    cloud_run(cloud.alice, 0, "nic0");
    assert_false(hot_attach(vm, 1, "bob-net"));
    assert_fabric("gpu01: nic0=alice nic2=bob");
    assert_true(hot_attach(vm, 3, "bob-net"));
    assert_fabric("gpu01: nic0=alice nic2=bob nic3=bob");
}

TEST(of_two_tenants_that_start_at_once_the_first_at_the_gate_gets_the_nic)
{
    struct fake_vm *alices = booting(cloud.alice, 0, "nic0");
    struct fake_vm *bobs = booting(cloud.bob, 0, "nic1");

    assert_int_equal(cloud_hook(bobs, EVENT_START), STATUS_OK);
    assert_int_equal(cloud_hook(alices, EVENT_START), STATUS_FAILED);
    assert_int_equal(cloud_hook(bobs, EVENT_START), STATUS_OK);
    cloud_repair();
    assert_fabric("gpu01: nic1=bob");
}

TEST(a_sync_that_attaches_both_ahead_of_their_gates_lets_only_one_start)
{
    struct fake_vm *alices = booting(cloud.alice, 0, "nic0");
    struct fake_vm *bobs = booting(cloud.bob, 0, "nic1");

    cloud_repair();
    assert_int_equal(cloud_hook(alices, EVENT_START), STATUS_FAILED);
    cloud_halt(alices, "BOOT_FAILURE");
    assert_int_equal(cloud_hook(bobs, EVENT_START), STATUS_OK);
    assert_fabric("gpu01: nic1=bob");
}

TEST(a_sibling_whose_port_was_not_parked_still_counts)
{
    struct fake_vm *vm = cloud_vm(cloud.bob, "nic1");

    vanish(cloud_run(cloud.alice, 0, "nic0"), "DONE");
    assert_false(cloud_boot(vm, 0));
    assert_contains(said(), "may still be in another tenant's network");
    cloud_repair();
    assert_true(cloud_boot(vm, 0));
}

TEST(an_unwired_function_counts_too)
{
    g_autoptr(GArray) devices = pci_set_new();

    fake_host_add_pci(cloud.hosts[0], cloud_nic(0) + 2, "15b3:101e:0200");
    pci_set_add(devices, cloud_nic(0) + 2);
    facts_add_domain(cloud.machines[0]->facts, "stranger", g_array_ref(devices));
    assert_contains(refusal(cloud.alice, 0, "nic0"), "another tenant has function 0000:18:00.2");
}

TEST(a_dual_port_infiniband_adapter_is_two_rails_of_one_tenant)
{
    cloud_add_fabric(FAKE_UFM);
    fake_fabric_add_port(cloud.fabric, 0xa088c20300020000);
    fake_host_add_hca(cloud.hosts[0], CLOUD_HCA(0) + 1, "0xa088c20300020000", NULL);
    cloud_approve_wiring(cloud.hosts[0]);
    assert_true(cloud_boot(fake_vm_add(cloud.bob, "PCI=[SHORT_ADDRESS=\"0000:40:00.1\"]"), 0));
    assert_contains(refusal(cloud.alice, 0, "hca0"), "another tenant has function 0000:40:00.1");

    g_autoptr(GPtrArray) hosts = cloud_read_hosts();
    const GPtrArray *wires = ((const struct host *)hosts->pdata[0])->wires;
    g_autofree char *of_adapter = wire_rail_name(wires, wiring_find(wires, CLOUD_HCA(0) + 1));
    g_autofree char *of_supernic = wire_rail_name(wires, wiring_find(wires, cloud_nic(3)));

    assert_string_equal(of_adapter, "rail 1");
    assert_string_equal(of_supernic, "rail 1 plane 1");
}

TEST(a_nic_that_is_shared_already_is_a_fault_but_cuts_nobody_off)
{
    cloud_set_mode(0, MODE_OFF);
    cloud_run(cloud.alice, 0, "nic0");
    cloud_run(cloud.bob, 0, "nic1");
    cloud_set_mode(0, MODE_ENFORCE);
    assert_int_equal(cloud_repair(), STATUS_FAILED);
    assert_fabric("gpu01: nic0=alice nic1=bob");
    assert_int_equal(cloud_verify(), STATUS_FAILED);
    assert_contains(found("0000:18:00.0")->detail, "two tenants have functions of this NIC");
    assert_string_equal(found("0000:18:00.1")->tenant, "bob");
    assert_int_equal(found(cloud_port_key(0, 1))->verdict, VERDICT_OK);
}

TEST(a_nic_is_assigned_and_released_whole)
{
    cloud_run(cloud.bob, 0, "nic3");
    must_fail(STATUS_FAILED, "another owner has 0000:19:00.1",
              "tenant assign alice --host 0 --device 19:00.0");
    must("tenant assign alice --host 0 --device 18:00.0");
    must_fail(STATUS_FAILED, "assigned to tenant alice",
              "tenant assign bob --host 0 --device 18:00.1");
    assert_non_null(fake_vector(cloud_tenant("alice")->template, "ONEFABRIC_ASSIGNED", 1));
    must("tenant release alice --host 0 --device 18:00.1");
    assert_null(fake_vector(cloud_tenant("alice")->template, "ONEFABRIC_ASSIGNED", 0));

    /* Its two planes are one rail, and so stand for one GPU. */
    must("tenant update alice --max-gpus 1");
    must("tenant assign alice --host 0 --device 18:00.1");
}

TEST(an_assignment_of_one_function_from_before_keeps_the_nic)
{
    fake_update(
        cloud_tenant("alice"),
        "ONEFABRIC_FORMAT=\"2\"\nONEFABRIC_ASSIGNED=[HOST_ID=\"0\",SHORT_ADDRESS=\"0000:18:00.0\"]");
    keep_only_gpu01();

    struct fake_vm *placed = request(cloud.bob, 1, NIC_ENTRY);
    struct fake_vm *also = request(cloud.bob, 1, NIC_ENTRY);

    schedule();
    assert_contains(describe(placed), "n1.0");
    assert_contains(describe(also), "n1.1");
    assert_contains(refusal(cloud.bob, 0, "nic1"),
                    "0000:18:00.0 of its NIC is assigned to another");
}

/* ---- Placement. */

TEST(a_vm_gets_all_planes_of_its_nics_and_is_told_of_them)
{
    cloud_run(cloud.alice, 0, "nic0");
    keep_only_gpu01();

    struct fake_vm *vm = request(cloud.alice, 1, TWO_FUNCTIONS "CONTEXT=[NETWORK=YES]\n");

    schedule();
    assert_string_equal(locate(vm), "gpu01 RUNNING g1 n1.0 n1.1");

    const fake_template_t *context = fake_vector(vm->base.template, "CONTEXT", 0);

    assert_string_equal(fake_get(context, "ONEFABRIC_RAIL_1"), "1");
    assert_string_equal(fake_get(context, "ONEFABRIC_PLANE_1"), "0");
    assert_string_equal(fake_get(context, "ONEFABRIC_ROUTES_1"),
                        "172.16.64.0/18 172.16.0.0/14 172.16.0.0/13");
    assert_string_equal(fake_get(context, "ONEFABRIC_RAIL_2"), "1");
    assert_string_equal(fake_get(context, "ONEFABRIC_PLANE_2"), "1");
    assert_string_equal(fake_get(context, "ONEFABRIC_ROUTES_2"),
                        "172.20.64.0/18 172.20.0.0/14 172.16.0.0/13");
}

TEST(the_rest_of_a_partly_used_nic_goes_only_to_the_same_tenant)
{
    keep_only_gpu01();

    struct fake_vm *odd = request(cloud.alice, 1, TWO_FUNCTIONS NIC_ENTRY);
    struct fake_vm *bobs = request(cloud.bob, 1, NIC_ENTRY);

    schedule();
    assert_string_equal(locate(odd), "gpu01 RUNNING g1 n0.0 n0.1 n1.0");
    assert_string_equal(fake_vm_condition(bobs), "PENDING");
    assert_int_equal(operate("why %d", bobs->base.id), STATUS_FAILED);
    assert_contains(result_at("reason"), "too few whole NICs are free");
    assert_int_equal(operate("capacity --host 0 --tenant bob --fit 1x1+1"), STATUS_FAILED);
    must("capacity --host 0 --tenant alice --fit 1x1+1");
    must("capacity --host 0 --tenant bob");
    assert_int_equal(json_int_at(json_array_get(json_at(last_result(), "capacity"), 0), "nics", -1),
                     0);

    struct fake_vm *alices = request(cloud.alice, 1, NIC_ENTRY);

    schedule();
    assert_contains(locate(alices), "n1.1");
    assert_string_equal(fake_vm_condition(bobs), "PENDING");
}

TEST(halves_of_two_nics_are_no_nic)
{
    cloud_run(cloud.alice, 0, "nic0 nic2");
    keep_only_gpu01();

    struct fake_vm *vm = request(cloud.alice, 1, TWO_FUNCTIONS);

    schedule();
    assert_contains(message_for(vm), "full: too few whole NICs are free");
}

TEST(a_jobs_vms_get_the_same_rails_and_planes)
{
    static const char member[] =
        TWO_FUNCTIONS "ONEFABRIC_JOB=\"train\"\nONEFABRIC_JOB_SIZE=\"2\"\n";

    cloud_run(cloud.bob, 1, "nic1");
    cloud.hosts[2]->state = FAKE_HOST_DISABLED;

    struct fake_vm *first = request(cloud.alice, 1, member);
    struct fake_vm *second = request(cloud.alice, 1, member);

    schedule();
    assert_contains(describe(first), "n1.0 n1.1");
    assert_contains(describe(second), "n1.0 n1.1");
}

TEST(a_vm_that_oned_puts_on_another_tenants_nic_is_repinned)
{
    cloud_run(cloud.alice, 0, "nic0");

    struct fake_vm *vm = request(cloud.bob, 1, TWO_FUNCTIONS);

    deploy(vm, 0);
    run_hooks();
    assert_contains(describe(vm), "RUNNING");
    assert_contains(describe(vm), "n1.0 n1.1");
    assert_null(strstr(cloud_fabric(), "nic1="));
}

/* At the deploy oned writes the device's ids into the entry, as it does for one that it chose. */
TEST(a_named_address_is_kept_by_the_scheduler_but_not_after_a_deploy_by_hand)
{
    cloud_run(cloud.alice, 0, "nic0");
    keep_only_gpu01();

    struct fake_vm *vm = request(cloud.bob, 1, "PCI=[SHORT_ADDRESS=\"0000:18:00.1\"]\n");

    schedule();
    assert_string_equal(fake_vm_condition(vm), "PENDING");
    deploy(vm, 0);
    run_hooks();
    assert_contains(describe(vm), "RUNNING");
    assert_contains(describe(vm), "n1.0");
}

/* ---- A plane in maintenance. */

TEST(vms_start_on_the_other_plane_and_a_sync_attaches_the_rest_afterwards)
{
    cloud_run(cloud.alice, 0, "nic0 nic1");
    move_port(0, 3, "spx10100");
    must("maintenance start --plane 1");
    assert_int_equal(json_array_size(json_at(last_result(), "affected")), 1);
    assert_fabric("gpu01: nic0=alice nic1=alice");

    struct fake_vm *vm = cloud_run(cloud.bob, 0, "nic2 nic3");

    assert_int_equal(cloud_repair(), STATUS_OK);
    assert_fabric("gpu01: nic0=alice nic1=alice nic2=bob");
    assert_int_equal(found(cloud_port_key(0, 3))->verdict, VERDICT_MAINTENANCE);
    assert_int_equal(operate("why %d", vm->base.id), STATUS_UNKNOWN);
    assert_contains(result_at("detail"), "plane 1 is in maintenance, so the port stays parked");
    must("status --host 0");
    assert_string_equal(
        json_text_at(json_array_get(json_at(last_result(), "maintenance"), 0), "place"), "plane 1");
    must("maintenance end --plane 1");
    assert_int_equal(cloud_verify(), STATUS_FAILED);
    assert_int_equal(cloud_repair(), STATUS_OK);
    assert_fabric("gpu01: nic0=alice nic1=alice nic2=bob nic3=bob");
}

TEST(a_vm_is_placed_and_starts_soon_while_that_planes_leaf_hangs)
{
    must("maintenance start --plane 1");
    fake_leaf_set_faults(cloud.leaves[1], (struct fake_leaf_faults){.hangs = true});

    deadline_t soon = deadline_in(cloud.settings->sync_timeout);
    struct fake_vm *vm = request(cloud.bob, 1, TWO_FUNCTIONS);

    schedule();
    assert_string_equal(locate(vm), "gpu01 RUNNING g1 n0.0 n0.1");
    assert_false(deadline_passed(soon));
    assert_string_equal(cloud_port(0, 0), "bob");
    assert_int_equal(cloud_state_hook(vm), STATUS_OK);
    assert_int_equal(cloud_verify(), STATUS_UNKNOWN);
    assert_contains(found(cloud_port_key(0, 1))->detail, "plane 1 is in maintenance");
    set_leaf_down(1, false);
    must("maintenance end --plane 1");
    assert_int_equal(cloud_repair(), STATUS_OK);
    assert_string_equal(cloud_port(0, 1), "bob");
}

static const char *
told(const struct fake_vm *vm, const char *name)
{
    const char *value = fake_get(fake_vector(vm->base.template, "CONTEXT", 0), name);

    return value ? value : "";
}

TEST(a_guest_is_told_of_a_parked_function_only_after_the_maintenance)
{
    const struct placer placer = test_placer();
    struct fake_vm *before = request(cloud.alice, 1, TWO_FUNCTIONS "CONTEXT=[NETWORK=YES]\n");

    schedule();
    must("maintenance start --plane 1");

    struct fake_vm *during = request(cloud.bob, 1, TWO_FUNCTIONS "CONTEXT=[NETWORK=YES]\n");

    schedule();
    run_hooks();
    assert_true(guest_context_refresh(&placer, before->base.id, NULL));
    assert_true(guest_context_refresh(&placer, during->base.id, NULL));
    must("sync");
    assert_string_equal(told(before, "SPX_NIC_IP_2"), "172.20.0.0");
    assert_string_equal(told(during, "SPX_NIC_IP_1"), "172.16.64.0");
    assert_string_equal(told(during, "SPX_NIC_IP_2"), "");
    assert_string_equal(told(during, "ONEFABRIC_PLANE_2"), "1");
    cloud_halt(before, "POWEROFF");
    assert_true(guest_context_refresh(&placer, before->base.id, NULL));
    assert_string_equal(told(before, "SPX_NIC_IP_2"), "");
    must("maintenance end --plane 1");
    must("sync");
    assert_string_equal(told(during, "SPX_NIC_IP_2"), "172.20.64.0");
}

TEST(a_port_that_could_not_be_parked_goes_only_to_its_last_tenant)
{
    struct fake_vm *last = cloud_run(cloud.alice, 0, "nic0 nic1");

    cloud_run(cloud.alice, 0, "nic2 nic3");
    must("maintenance start --plane 1");
    set_leaf_down(1, true);
    cloud_halt(last, "DONE");
    assert_string_equal(cloud_port(0, 1), "alice");

    struct fake_vm *by_hand = cloud_vm(cloud.bob, "nic0 nic1");

    assert_false(cloud_boot(by_hand, 0));
    assert_string_equal(cloud_port(0, 0), "parked");
    cloud_halt(by_hand, "DONE");
    keep_only_gpu01();

    struct fake_vm *bobs = request(cloud.bob, 1, TWO_FUNCTIONS);
    struct fake_vm *alices = NULL;

    schedule();
    assert_contains(message_for(bobs), "kept for their last tenants");
    alices = request(cloud.alice, 1, TWO_FUNCTIONS);
    schedule();
    assert_contains(locate(alices), "RUNNING g1 n0.0 n0.1");
}

TEST(the_scheduler_does_not_count_on_a_leaf_that_answered_a_moment_ago)
{
    struct fake_vm *last = request(cloud.bob, 1, TWO_FUNCTIONS);

    schedule();
    assert_string_equal(locate(last), "gpu01 RUNNING g1 n0.0 n0.1");
    must("maintenance start --plane 1");
    cloud_halt(last, "DONE");

    struct fake_vm *vm = request(cloud.alice, 1, TWO_FUNCTIONS TWO_FUNCTIONS);

    schedule();
    assert_contains(locate(vm), "gpu02 RUNNING");
    keep_only_gpu01();
    vm = request(cloud.alice, 1, TWO_FUNCTIONS TWO_FUNCTIONS);
    schedule();
    assert_contains(message_for(vm), "kept for their last tenants");
    operate("why %d", vm->base.id);
    assert_contains(result_at("advice"), "repeat 'onefabric maintenance start'");
    must("maintenance start --plane 1");
    schedule();
    assert_contains(locate(vm), "gpu01 RUNNING");
}

TEST(a_port_that_is_left_over_is_shown_with_the_vm_that_left_it)
{
    struct fake_vm *last = cloud_run(cloud.bob, 0, "nic0 nic1");

    must("maintenance start --plane 1");
    set_leaf_down(1, true);
    cloud_halt(last, "DONE");
    assert_false(cloud_boot(cloud_vm(cloud.alice, "nic0 nic1"), 0));
    cloud_verify();
    assert_string_equal(found(cloud_port_key(0, 1))->tenant, "bob");
    assert_int_equal(found(cloud_port_key(0, 1))->vm_id, last->base.id);
}

TEST(a_leaf_that_answers_is_believed_before_the_record)
{
    cloud_run(cloud.alice, 1, "nic1");
    must("maintenance start --plane 1");
    move_port(0, 1, "spx10100");
    move_port(0, 3, "spx10100");
    cloud_run(cloud.bob, 0, "nic0 nic1");
    assert_string_equal(cloud_port(0, 1), "parked");
    fake_leaf_set_faults(cloud.leaves[1], (struct fake_leaf_faults){.refuses_apply = true});

    struct fake_vm *vm = cloud_vm(cloud.bob, "nic2 nic3");

    assert_false(cloud_boot(vm, 0));

    /* A second start withdraws what it finds to be untrue. */
    must_fail(STATUS_UNKNOWN, "could not be confirmed", "maintenance start --plane 1");
    set_leaf_down(1, true);
    assert_false(cloud_boot(vm, 0));
}

TEST(ports_that_were_never_confirmed_are_left_out)
{
    set_leaf_down(1, true);
    must_fail(STATUS_UNKNOWN, "6 ports or hosts could not be confirmed",
              "maintenance start --plane 1");

    struct fake_vm *pinned = cloud_vm(cloud.bob, "nic0 nic1");

    assert_false(cloud_boot(pinned, 1));
    operate("sync");
    assert_int_equal(operate("why %d", pinned->base.id), STATUS_FAILED);
    assert_string_equal(result_at("cause"), "maintenance");
    assert_fabric("");

    struct fake_vm *vm = request(cloud.alice, 1, TWO_FUNCTIONS "SCHED_REQUIREMENTS=\"ID = 0\"\n");

    schedule();
    assert_string_equal(locate(vm), "gpu01 RUNNING g1 n0.0 n1.0");
    set_leaf_down(1, false);
    must("maintenance start --plane 1");

    /* What is confirmed stays so, and a refused boot is tried again by it. */
    set_leaf_down(1, true);
    must("maintenance start --plane 1");
    operate("sync");
    assert_string_equal(fake_vm_condition(pinned), "RUNNING");
}

TEST(two_tenants_that_start_at_once_share_no_nic_in_maintenance_either)
{
    must("maintenance start --plane 1");

    struct fake_vm *alices = booting(cloud.alice, 0, "nic1");
    struct fake_vm *bobs = booting(cloud.bob, 0, "nic0");

    assert_int_equal(cloud_hook(alices, EVENT_START), STATUS_OK);
    assert_int_equal(cloud_hook(bobs, EVENT_START), STATUS_FAILED);
}

TEST(a_host_that_could_not_be_locked_confirms_nothing)
{
    cloud.machines[0]->unreachable = true;
    must_fail(STATUS_UNKNOWN, "gpu01", "maintenance start --plane 1");
    cloud.machines[0]->unreachable = false;
    set_leaf_down(1, true);
    refusal(cloud.alice, 0, "nic0 nic1");
    cloud_run(cloud.alice, 1, "nic0 nic1");
}

TEST(the_maintenance_of_a_plane_has_a_format_of_its_own_and_yields_to_a_leafs)
{
    int format = 0;

    must_fail(STATUS_USAGE, "planes count from 0", "maintenance start --plane 2");
    must_fail(STATUS_USAGE, "not the number of a plane", "maintenance start --plane b");
    must_fail(STATUS_USAGE, "or one --plane", "maintenance start --plane 1 --host 0");
    must("maintenance start --plane 1");
    FOR_EACH (struct fake_object, document, fake_oned.pools[FAKE_DOCUMENT]) {
        if (document->type == MAINTENANCE_DOCUMENT) {
            format = fake_get_int(document->template, "ONEFABRIC_FORMAT", 0);
        }
    }
    assert_int_equal(format, 2);
    must("maintenance start --leaf 192.0.2.22");
    assert_contains(refusal(cloud.alice, 0, "nic0 nic1"), "leaf port is in maintenance");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        PLANES_TEST(a_function_is_refused_while_another_tenant_has_its_sibling),
        PLANES_TEST(a_hot_attach_is_refused_likewise),
        PLANES_TEST(of_two_tenants_that_start_at_once_the_first_at_the_gate_gets_the_nic),
        PLANES_TEST(a_sync_that_attaches_both_ahead_of_their_gates_lets_only_one_start),
        PLANES_TEST(a_sibling_whose_port_was_not_parked_still_counts),
        PLANES_TEST(an_unwired_function_counts_too),
        PLANES_TEST(a_dual_port_infiniband_adapter_is_two_rails_of_one_tenant),
        PLANES_TEST(a_nic_that_is_shared_already_is_a_fault_but_cuts_nobody_off),
        PLANES_TEST(a_nic_is_assigned_and_released_whole),
        PLANES_TEST(an_assignment_of_one_function_from_before_keeps_the_nic),
        PLANES_TEST(a_vm_gets_all_planes_of_its_nics_and_is_told_of_them),
        PLANES_TEST(the_rest_of_a_partly_used_nic_goes_only_to_the_same_tenant),
        PLANES_TEST(halves_of_two_nics_are_no_nic),
        PLANES_TEST(a_jobs_vms_get_the_same_rails_and_planes),
        PLANES_TEST(a_vm_that_oned_puts_on_another_tenants_nic_is_repinned),
        PLANES_TEST(a_named_address_is_kept_by_the_scheduler_but_not_after_a_deploy_by_hand),
        PLANES_TEST(vms_start_on_the_other_plane_and_a_sync_attaches_the_rest_afterwards),
        PLANES_TEST(a_vm_is_placed_and_starts_soon_while_that_planes_leaf_hangs),
        PLANES_TEST(a_guest_is_told_of_a_parked_function_only_after_the_maintenance),
        PLANES_TEST(a_port_that_could_not_be_parked_goes_only_to_its_last_tenant),
        PLANES_TEST(the_scheduler_does_not_count_on_a_leaf_that_answered_a_moment_ago),
        PLANES_TEST(a_port_that_is_left_over_is_shown_with_the_vm_that_left_it),
        PLANES_TEST(a_leaf_that_answers_is_believed_before_the_record),
        PLANES_TEST(ports_that_were_never_confirmed_are_left_out),
        PLANES_TEST(two_tenants_that_start_at_once_share_no_nic_in_maintenance_either),
        PLANES_TEST(a_host_that_could_not_be_locked_confirms_nothing),
        PLANES_TEST(the_maintenance_of_a_plane_has_a_format_of_its_own_and_yields_to_a_leafs),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
