/* Who gets a device, in each state of its VM and for each caller. */
#include "unit/support.h"

enum result {
    LEAVE,
    PARK,
    ALICES,
    BOBS,
    REFUSED,
    UNKNOWN
};

static enum result
decide(const struct snapshot *world, enum event event, int vm_id, pci_address_t address,
       const char *reason)
{
    g_autoptr(GPtrArray) wants =
        desired_compute(world, (struct trigger){event, vm_id}, "15b3:a2dc");
    const struct want *want = desired_find(wants, address);

    if (reason) {
        assert_contains(want && want->objection ? want->objection->message : NULL, reason);
    }
    if (!want || !want->in_scope) {
        return LEAVE;
    }
    if (want->intent == INTENT_LEAVE) {
        if (!want->objection) {
            return LEAVE;
        }
        return error_is(want->objection, ERROR_FAILED) ? REFUSED : UNKNOWN;
    }
    if (want->intent == INTENT_PARK) {
        return PARK;
    }
    return want->selector == 100 ? ALICES : BOBS;
}

static struct vm *
add_holder(struct snapshot *world, int id, int uid, int lcm_state)
{
    struct vm *vm = world_add_vm(world, id, uid, lcm_state);

    world_give(world, vm, NIC);
    return vm;
}

static struct vnet *
add_nic(struct snapshot *world, struct vm *vm, const char *vni)
{
    struct vnet *vnet = vnet_new((int)world->vnets->len);

    vnet->vni = g_strdup(vni);
    g_array_append_val(vnet->lease_vms, vm->id);
    g_array_append_val(vm->vnet_ids, vnet->id);
    g_ptr_array_add(world->vnets, vnet);
    return vnet;
}

TEST(the_state_of_the_holder_decides)
{
    const struct {
        int state, lcm_state;
        enum result periodic, start, stop;
    } cases[] = {
        {3, LCM_BOOT, ALICES, ALICES, PARK},
        {3, 20, ALICES, ALICES, PARK},
        {3, LCM_RUNNING, ALICES, ALICES, ALICES},
        {3, LCM_SHUTDOWN_POWEROFF, LEAVE, REFUSED, PARK},
        {3, 6, LEAVE, REFUSED, PARK},
        {3, LCM_UNKNOWN, LEAVE, REFUSED, LEAVE},
        {3, 99, LEAVE, REFUSED, LEAVE},
        {3, LCM_BOOT_FAILURE, PARK, REFUSED, PARK},
        {8, 0, PARK, REFUSED, PARK},
        {5, 0, PARK, REFUSED, PARK},
        {6, 0, PARK, LEAVE, PARK},
        {9, 0, PARK, LEAVE, PARK},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(snapshot_t) world = world_new();

        add_holder(world, 1, ALICE, cases[i].lcm_state)->state = cases[i].state;
        assert_int_equal(decide(world, EVENT_NONE, -1, NIC, NULL), cases[i].periodic);
        assert_int_equal(decide(world, EVENT_START, 1, NIC, NULL), cases[i].start);
        assert_int_equal(decide(world, EVENT_STOP, 1, NIC, NULL), cases[i].stop);
    }
}

TEST(no_hook_and_no_state_parks_under_a_live_domain)
{
    for (int lcm_state = 0; lcm_state <= 72; lcm_state++) {
        for (enum event event = EVENT_NONE; event <= EVENT_STOP; event++) {
            g_autoptr(snapshot_t) world = world_new();
            struct vm *vm = add_holder(world, 1, ALICE, lcm_state);

            vm->state = lcm_state ? 3 : 8;
            world_run(world, vm);
            assert_int_not_equal(decide(world, event, 1, NIC, NULL), PARK);
            assert_int_not_equal(decide(world, event, 2, NIC, NULL), PARK);
        }
    }
}

TEST(a_wired_card_ends_at_its_pci_domain_and_is_no_whole_root_bus)
{
    static const struct {
        const char *wired;
        const char *asked;
        enum result result;
    } cases[] = {
        {"0002:03:00.0", "0002:03:00.2", REFUSED}, {"0002:03:00.0", "0002:03:01.0", REFUSED},
        {"0002:03:00.0", "0012:03:00.0", LEAVE},   {"0002:03:00.0", "0000:03:00.0", LEAVE},
        {"0002:00:03.0", "0002:00:04.0", LEAVE},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(snapshot_t) world = world_new();
        struct host_device wired = {.id = {0x15b3, 0x1021, 0x0200}, .vm_id = -1};
        struct host_device asked = wired;

        pci_parse(cases[i].wired, &wired.address);
        pci_parse(cases[i].asked, &asked.address);
        g_array_append_val(world->host->devices, wired);
        g_array_append_val(world->host->devices, asked);
        wiring_add(world->host->wires, wire_new(wired.address, "172.18.0.0", "192.0.2.21", "swp2"));
        world_give(world, world_add_vm(world, 1, ALICE, LCM_BOOT), asked.address);
        assert_int_equal(decide(world, EVENT_START, 1, asked.address, NULL), cases[i].result);
    }
}

TEST(a_late_clean_does_not_touch_the_next_holder)
{
    g_autoptr(snapshot_t) world = world_new();

    add_holder(world, 1, ALICE, 0)->state = 6;
    add_holder(world, 2, BOB, LCM_BOOT);
    assert_int_equal(decide(world, EVENT_STOP, 1, NIC, NULL), LEAVE);
    assert_int_equal(decide(world, EVENT_CHANGE, 1, NIC, NULL), LEAVE);
}

TEST(a_vnet_selects_a_tenant_but_grants_nothing)
{
    g_autoptr(snapshot_t) world = world_new();
    struct vm *vm = add_holder(world, 1, BOB, LCM_BOOT);
    struct vnet *vnet = add_nic(world, vm, "100");

    assert_int_equal(decide(world, EVENT_START, 1, NIC, "VNI 100, which was not given"), REFUSED);
    g_array_set_size(vnet->lease_vms, 0);
    assert_int_equal(decide(world, EVENT_START, 1, NIC, NULL), BOBS);
    vnet->unreadable = g_strdup("fault");
    assert_int_equal(decide(world, EVENT_START, 1, NIC, "cannot read vNet"), UNKNOWN);
}

TEST(none_or_several_tenants_is_a_refusal)
{
    g_autoptr(snapshot_t) world = world_new();
    struct vm *vm = add_holder(world, 1, NOBODY, LCM_BOOT);
    struct tenant *bob = world->tenants->pdata[1];

    assert_int_equal(decide(world, EVENT_START, 1, NIC, "has no tenant"), REFUSED);
    bob->uid = -1;
    bob->gid = vm->gid;
    assert_int_equal(decide(world, EVENT_START, 1, NIC, NULL), BOBS);
    vm->uid = ALICE;
    assert_int_equal(decide(world, EVENT_START, 1, NIC, "alice and bob"), REFUSED);
    add_nic(world, vm, "100");
    assert_int_equal(decide(world, EVENT_START, 1, NIC, NULL), ALICES);
    add_nic(world, vm, "200");
    assert_int_equal(decide(world, EVENT_START, 1, NIC, "both VNI 100 and VNI 200"), REFUSED);
}

TEST(the_newcomer_is_refused_where_oned_has_lost_count)
{
    g_autoptr(snapshot_t) world = world_new();
    struct vm *first = add_holder(world, 1, ALICE, LCM_RUNNING);

    world_run(world, first);
    g_array_index(world->host->devices, struct host_device, 0).vm_id = -1;
    assert_int_equal(decide(world, EVENT_NONE, -1, NIC, "does not book it"), REFUSED);
    add_holder(world, 2, BOB, LCM_BOOT);
    assert_int_equal(decide(world, EVENT_START, 2, NIC, "VM 1 has it too"), REFUSED);
    assert_int_equal(decide(world, EVENT_STOP, 2, NIC, NULL), REFUSED);
    first->state = 6;
    assert_int_equal(decide(world, EVENT_START, 2, NIC, "domain one-1 still has it"), REFUSED);
}

TEST(a_running_vm_keeps_its_grant_and_a_stowaway_gets_none)
{
    g_autoptr(snapshot_t) world = world_new();
    struct vm *vm = add_holder(world, 1, NOBODY, LCM_RUNNING);

    assert_int_equal(decide(world, EVENT_NONE, -1, NIC, "has no tenant"), REFUSED);
    facts_set_grant(world->facts, NIC, 9, 100, "alice");
    assert_int_equal(decide(world, EVENT_NONE, -1, NIC, "has no tenant"), PARK);
    vm->uid = BOB;
    assert_int_equal(decide(world, EVENT_NONE, -1, NIC, NULL), BOBS);
    facts_set_grant(world->facts, NIC, 1, 100, "alice");
    assert_int_equal(decide(world, EVENT_NONE, -1, NIC, "keeps VNI 100"), ALICES);
    vm->lcm_state = LCM_BOOT;
    assert_int_equal(decide(world, EVENT_START, 1, NIC, NULL), BOBS);
}

TEST(the_source_of_a_migration_waits_for_its_clean)
{
    g_autoptr(snapshot_t) world = world_new();

    add_holder(world, 1, ALICE, LCM_SAVE_MIGRATE)->host_id = 1;
    assert_int_equal(decide(world, EVENT_NONE, -1, NIC, NULL), LEAVE);
    assert_int_equal(decide(world, EVENT_STOP, 1, NIC, NULL), PARK);
}

TEST(a_hot_plug_concerns_only_the_marked_device)
{
    g_autoptr(snapshot_t) world = world_new();
    struct vm *vm = add_holder(world, 1, ALICE, LCM_HOTPLUG_NIC);

    assert_int_equal(decide(world, EVENT_STOP, 1, NIC, NULL), LEAVE);
    g_array_index(vm->devices, struct vm_device, 0).hot_plug = true;
    assert_int_equal(decide(world, EVENT_NONE, -1, NIC, NULL), LEAVE);
    assert_int_equal(decide(world, EVENT_START, 1, NIC, NULL), ALICES);
    assert_int_equal(decide(world, EVENT_STOP, 1, NIC, NULL), PARK);
}

TEST(a_stop_that_a_start_has_overtaken_spares_the_boot_and_the_attach)
{
    g_autoptr(snapshot_t) world = world_new();
    struct vm *vm = add_holder(world, 1, ALICE, LCM_BOOT);
    int other_id = 2;

    g_array_append_val(world->facts->starts, other_id);
    assert_int_equal(decide(world, EVENT_STOP, 1, NIC, NULL), PARK);
    g_array_append_val(world->facts->starts, vm->id);
    assert_int_equal(decide(world, EVENT_STOP, 1, NIC, NULL), ALICES);
    vm->lcm_state = LCM_BOOT_FAILURE;
    assert_int_equal(decide(world, EVENT_STOP, 1, NIC, NULL), PARK);
    vm->lcm_state = LCM_HOTPLUG_NIC;
    g_array_index(vm->devices, struct vm_device, 0).hot_plug = true;
    assert_int_equal(decide(world, EVENT_STOP, 1, NIC, NULL), LEAVE);
}

TEST(what_cannot_be_read_is_left)
{
    g_autoptr(snapshot_t) world = world_new();
    struct vm *vm = add_holder(world, 1, ALICE, LCM_BOOT);

    world->facts->domains_unknown = g_strdup("libvirt is down");
    assert_int_equal(decide(world, EVENT_START, 1, NIC, "libvirt is down"), UNKNOWN);
    vm->unreadable = g_strdup("fault -500");
    vm->host_id = -1;
    assert_int_equal(decide(world, EVENT_NONE, -1, NIC, "fault -500"), UNKNOWN);
}

TEST(switches_and_unwired_fabric_nics_are_forbidden)
{
    g_autoptr(snapshot_t) world = world_new();
    struct vm *vm = world_add_vm(world, 1, ALICE, LCM_BOOT);

    world_give(world, vm, NVSWITCH);
    world_give(world, vm, NIC + 1);
    world_give(world, vm, AT(0x30));
    world_give(world, vm, AT(0x31));
    world_give(world, vm, AT(0x32));
    g_array_index(vm->devices, struct vm_device, 2).id = (struct pci_id){0x15b3, 0xa2dc, 0x0200};
    pci_set_add(world->facts->switches, AT(0x31));
    assert_int_equal(decide(world, EVENT_START, 1, NVSWITCH, "Service VM"), REFUSED);
    assert_int_equal(decide(world, EVENT_START, 1, NIC + 1, "without wiring"), REFUSED);
    assert_int_equal(decide(world, EVENT_START, 1, AT(0x30), "without wiring"), REFUSED);
    assert_int_equal(decide(world, EVENT_START, 1, AT(0x31), "Service VM"), REFUSED);
    assert_int_equal(decide(world, EVENT_START, 1, AT(0x32), NULL), LEAVE);
    vm->uid = ONEADMIN_UID;
    assert_int_equal(decide(world, EVENT_START, 1, NVSWITCH, NULL), LEAVE);
}

TEST(a_wired_port_is_parked_though_its_device_left_the_pci_list)
{
    g_autoptr(snapshot_t) world = world_new();

    g_array_set_size(world->host->devices, 0);
    assert_int_equal(decide(world, EVENT_NONE, -1, NIC, NULL), PARK);
}

#define OTHER_NIC AT(0x19)

static void
add_other_nic(struct snapshot *world)
{
    struct host_device device = {.address = OTHER_NIC, .id = {0x15b3, 0xa2dc, 0x0200}, .vm_id = -1};

    g_array_append_val(world->host->devices, device);
    wiring_add(world->host->wires, wire_new(OTHER_NIC, "172.16.0.2", "192.0.2.21", "swp2s0"));
}

TEST(a_new_port_joins_only_the_tenant_that_the_vm_runs_in)
{
    g_autoptr(snapshot_t) world = world_new();
    struct vm *vm = add_holder(world, 1, BOB, LCM_HOTPLUG_NIC);

    world_run(world, vm);
    add_other_nic(world);
    world_give(world, vm, OTHER_NIC);
    g_array_index(vm->devices, struct vm_device, 1).hot_plug = true;
    assert_int_equal(decide(world, EVENT_START, 1, OTHER_NIC, "not on record"), UNKNOWN);
    facts_set_grant(world->facts, NIC, 1, 200, "bob");
    assert_int_equal(decide(world, EVENT_START, 1, OTHER_NIC, NULL), BOBS);
    facts_set_grant(world->facts, NIC, 1, 100, "alice");
    assert_int_equal(decide(world, EVENT_START, 1, OTHER_NIC, "one tenant"), REFUSED);
    vm->lcm_state = LCM_RUNNING;
    assert_int_equal(decide(world, EVENT_CHANGE, 1, OTHER_NIC, "one tenant"), PARK);
    assert_int_equal(decide(world, EVENT_CHANGE, 1, NIC, NULL), ALICES);
}

/* Whatever the owner, the grants and the vNet, a sync leaves at most one tenant on a VM. */
TEST(no_combination_leaves_a_running_vm_in_two_tenants)
{
    static const char *const names[] = {NULL, "alice", "bob"};

    for (int number = 0; number < 3 * 3 * 3 * 3; number++) {
        g_autoptr(snapshot_t) world = world_new();
        struct vm *vm = add_holder(world, 1, ALICE + number % 3, LCM_RUNNING);
        const int granted[] = {number / 3 % 3, number / 9 % 3};
        const pci_address_t addresses[] = {NIC, OTHER_NIC};
        int on_vnet = number / 27;
        bool has[3] = {false};

        add_other_nic(world);
        world_give(world, vm, OTHER_NIC);
        world_run(world, vm);
        if (on_vnet) {
            ((struct tenant *)world->tenants->pdata[on_vnet - 1])->vnet_id =
                add_nic(world, vm, NULL)->id;
            has[on_vnet] = true;
        }
        for (int i = 0; i < 2; i++) {
            facts_set_grant(world->facts, addresses[i], granted[i] ? 1 : -1, 100 * granted[i],
                            names[granted[i]]);
        }
        for (int i = 0; i < 2; i++) {
            enum result result = decide(world, EVENT_NONE, -1, addresses[i], NULL);

            assert_true(result == PARK || result == ALICES || result == BOBS);
            has[1] |= result == ALICES;
            has[2] |= result == BOBS;
        }
        assert_false(has[1] && has[2]);
    }
}

TEST(gpus_start_only_for_an_active_tenant_or_for_none)
{
    g_autoptr(snapshot_t) world = world_new();
    struct vm *vm = world_add_vm(world, 1, ALICE, LCM_BOOT);
    struct tenant *second = world->tenants->pdata[1];

    world_give(world, vm, GPU(1));
    second->uid = ALICE;
    second->state = TENANT_SUSPENDED;
    assert_int_equal(decide(world, EVENT_START, 1, GPU(1), "is suspended"), REFUSED);
    world->facts->has_nvswitch = false;
    assert_int_equal(decide(world, EVENT_START, 1, GPU(1), "is suspended"), REFUSED);
    add_nic(world, vm, "100");
    assert_int_equal(decide(world, EVENT_START, 1, GPU(1), NULL), LEAVE);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_state_of_the_holder_decides),
        cmocka_unit_test(no_hook_and_no_state_parks_under_a_live_domain),
        cmocka_unit_test(a_wired_card_ends_at_its_pci_domain_and_is_no_whole_root_bus),
        cmocka_unit_test(a_late_clean_does_not_touch_the_next_holder),
        cmocka_unit_test(a_vnet_selects_a_tenant_but_grants_nothing),
        cmocka_unit_test(none_or_several_tenants_is_a_refusal),
        cmocka_unit_test(the_newcomer_is_refused_where_oned_has_lost_count),
        cmocka_unit_test(a_running_vm_keeps_its_grant_and_a_stowaway_gets_none),
        cmocka_unit_test(the_source_of_a_migration_waits_for_its_clean),
        cmocka_unit_test(a_hot_plug_concerns_only_the_marked_device),
        cmocka_unit_test(a_stop_that_a_start_has_overtaken_spares_the_boot_and_the_attach),
        cmocka_unit_test(what_cannot_be_read_is_left),
        cmocka_unit_test(switches_and_unwired_fabric_nics_are_forbidden),
        cmocka_unit_test(a_wired_port_is_parked_though_its_device_left_the_pci_list),
        cmocka_unit_test(a_new_port_joins_only_the_tenant_that_the_vm_runs_in),
        cmocka_unit_test(no_combination_leaves_a_running_vm_in_two_tenants),
        cmocka_unit_test(gpus_start_only_for_an_active_tenant_or_for_none),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
