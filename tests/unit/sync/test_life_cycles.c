/* Migrations, recoveries and failures of the drivers.  Some have their hooks on the front-end, and
 * some on the host. */
#include "unit/jobs/runner.h"
#include "unit/sync/checks.h"

#define RUNNING_THERE "gpu01: p1 nic0=alice"

enum recovery {
    RECOVER_FAILURE,
    RECOVER_SUCCESS,
    RECOVER_RETRY,
    RECOVER_DELETE,
    RECOVER_RECREATE,
};

static struct {
    struct fake_drivers stock;
    const char *failing_hook;   /* Someone else's network hook, which runs after ours. */
    const char *failing_driver; /* An action on the domain. */
    bool state_hooks;
    bool racing; /* A sync runs after the gate, and after each action on the domain. */
} scene;

static void
race(const struct fake_host *host)
{
    if (scene.racing) {
        run("sync --yes --host %s", host->base.name);
    }
}

static bool
has_pci_nic(const struct fake_vm *vm)
{
    FAKE_FOR_EACH_VECTOR (pci, vm->base.template, "PCI") {
        if (fake_has(pci, "TYPE", "NIC")) {
            return true;
        }
    }
    return false;
}

static bool
run_network_hooks(struct fake_vm *vm, struct fake_host *host, const char *action)
{
    /* The pre hook does not leave a PCI NIC to the gate. */
    if (g_str_equal(action, "pre") && has_pci_nic(vm) && !fake_vm_is(vm, "HOTPLUG_NIC") &&
        cloud_hook(vm, EVENT_START) != STATUS_OK) {
        return false;
    }

    bool ok = scene.stock.network(vm, host, action);

    return ok && g_strcmp0(action, scene.failing_hook) != 0;
}

static bool
run_domain_action(struct fake_vm *vm, struct fake_host *host, const char *action)
{
    bool deploys = g_str_equal(action, "deploy");

    if (g_strcmp0(action, scene.failing_driver) == 0) {
        if (deploys) {
            assert_int_equal(cloud_hook(vm, EVENT_START), STATUS_OK);
        }
        return false;
    }
    if (deploys && scene.racing) {
        /* The gate has passed, and libvirt has no domain yet. */
        assert_int_equal(cloud_hook(vm, EVENT_START), STATUS_OK);

        const char *at_gate = cloud_fabric();

        race(host);
        assert_fabric(at_gate);
    }

    bool ok = scene.stock.domain(vm, host, action);

    race(host);
    return ok;
}

static int
set_up(void **state)
{
    sync_test_setup(state);
    memset(&scene, 0, sizeof scene);
    scene.stock = fake_oned.drivers;
    fake_oned.drivers.network = run_network_hooks;
    fake_oned.drivers.domain = run_domain_action;
    fake_oned.manual_steps = true;
    return 0;
}

static int
set_up_on_host(void **state)
{
    set_up(state);
    cloud.hooks_run_on_host = true;
    return 0;
}

/* Lets the drivers work, and then the state hook if the scene has it. */
static void
settle(struct fake_vm *vm, const char *condition)
{
    while (fake_vm_step(vm)) {
    }
    assert_string_equal(fake_vm_condition(vm), condition);
    if (scene.state_hooks) {
        cloud_state_hook(vm);
    }
}

static void
act(struct fake_vm *vm, const char *action, const char *condition)
{
    assert_int_not_equal(fake_oned_do("one.vm.action", "si", action, vm->base.id), -1);
    settle(vm, condition);
}

static void
deploy(struct fake_vm *vm, const char *condition)
{
    assert_int_not_equal(fake_oned_do("one.vm.deploy", "iibi", vm->base.id, 0, false, -1), -1);
    settle(vm, condition);
}

static void
recover(struct fake_vm *vm, enum recovery how, const char *condition)
{
    assert_int_not_equal(fake_oned_do("one.vm.recover", "ii", vm->base.id, how), -1);
    settle(vm, condition);
}

static void
migrate(struct fake_vm *vm, int host, const char *condition)
{
    assert_int_not_equal(
        fake_oned_do("one.vm.migrate", "iibbii", vm->base.id, host, false, false, -1, 1), -1);
    settle(vm, condition);
}

static char *
pci_nic(int nic)
{
    const struct fake_object *vnet = fake_find_named(FAKE_VNET, "alice-net");

    return g_strdup_printf("PCI=[TYPE=\"NIC\",SHORT_ADDRESS=\"%s\",NETWORK_ID=\"%d\"]\n",
                           pci_format(CLOUD_NIC(nic)).text, vnet->id);
}

static void
attach_nic(struct fake_vm *vm, int nic, const char *condition)
{
    g_autofree char *text = pci_nic(nic);

    assert_int_not_equal(fake_oned_do("one.vm.attachnic", "is", vm->base.id, text), -1);
    settle(vm, condition);
}

static void
detach_nic(struct fake_vm *vm, guint nth_pci, const char *condition)
{
    int id = fake_get_int(fake_vector(vm->base.template, "PCI", nth_pci), "NIC_ID", -1);

    assert_int_not_equal(fake_oned_do("one.vm.detachnic", "ii", vm->base.id, id), -1);
    settle(vm, condition);
}

static void
detach_first_device(struct fake_vm *vm)
{
    int id = fake_get_int(fake_vector(vm->base.template, "PCI", 0), "PCI_ID", -1);

    assert_int_not_equal(fake_oned_do("one.vm.detachpci", "ii", vm->base.id, id), -1);
}

/* Alice's, on hold, with the GPUs of 'modules' and then a NIC of TYPE=NIC. */
static struct fake_vm *
vm_with_pci_nic(const char *modules, int nic)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autofree char *entry = pci_nic(nic);

    for (const char *module = modules; *module; module++) {
        g_string_append_printf(text, "PCI=[SHORT_ADDRESS=\"%s\"]\n",
                               pci_format(CLOUD_GPU(*module - '0')).text);
    }
    g_string_append(text, entry);
    return fake_vm_add(cloud.alice, text->str);
}

static struct fake_vm *
run_alices(void)
{
    struct fake_vm *vm = cloud_run(cloud.alice, 0, "gpu1-4 nic0 alice-net");

    assert_fabric(RUNNING_THERE);
    return vm;
}

TEST(suspend_stop_and_reboot)
{
    struct fake_vm *vm = run_alices();
    int applies = cloud_applies();

    act(vm, "reboot-hard", "RUNNING");
    assert_int_equal(cloud_applies(), applies);
    act(vm, "suspend", "SUSPENDED");
    assert_fabric("");
    act(vm, "resume", "RUNNING");
    assert_fabric(RUNNING_THERE);
    act(vm, "stop", "STOPPED");
    assert_fabric("");
    act(vm, "resume", "PENDING");
    deploy(vm, "RUNNING");
    assert_fabric(RUNNING_THERE);
}

TEST(migration_running_and_powered_off)
{
    struct fake_vm *vm = run_alices();

    migrate(vm, 1, "RUNNING");
    assert_fabric("gpu02: p1 nic0=alice");
    act(vm, "poweroff", "POWEROFF");
    migrate(vm, 0, "POWEROFF");
    assert_fabric("");
    act(vm, "resume", "RUNNING");
    assert_fabric(RUNNING_THERE);
}

TEST(a_migration_that_cannot_stop_the_domain_leaves_it_its_devices)
{
    struct fake_vm *vm = cloud_run(cloud.alice, 0, "gpu1-4 nic1 alice-net");

    scene.state_hooks = true;
    scene.failing_driver = "shutdown";
    migrate(vm, 1, "RUNNING");
    assert_ptr_equal(fake_vm_host(vm), cloud.hosts[0]);
    assert_fabric("gpu01: p1 nic1=alice");
    assert_int_equal(run("sync --dry-run"), STATUS_OK);
}

TEST(a_failed_hot_attach_leaves_only_what_ran_before)
{
    struct fake_vm *vm = run_alices();

    scene.state_hooks = true;
    fake_leaf_set_faults(cloud.leaves[1], (struct fake_leaf_faults){.refuses_apply = true});
    attach_nic(vm, 1, "RUNNING");
    assert_null(fake_vector(vm->base.template, "PCI", 5));
    assert_fabric(RUNNING_THERE);
    set_leaf_down(1, false);
    scene.failing_driver = "attach_nic";
    attach_nic(vm, 1, "RUNNING");
    assert_null(fake_vector(vm->base.template, "PCI", 5));
    assert_contains(audited("after", "{'device': '%s', 'result': 'done'}", cloud_port_key(0, 1)),
                    "spx10100");
    assert_fabric(RUNNING_THERE);
}

TEST(a_refused_vm_is_given_other_devices_while_powered_off)
{
    struct fake_vm *vm = vm_with_pci_nic("85", 1);
    g_autofree char *gpu =
        g_strdup_printf("PCI=[SHORT_ADDRESS=\"%s\"]", pci_format(CLOUD_GPU(7)).text);

    scene.state_hooks = true;
    deploy(vm, "BOOT_FAILURE");
    recover(vm, RECOVER_SUCCESS, "RUNNING");
    act(vm, "poweroff-hard", "POWEROFF");
    detach_nic(vm, 2, "POWEROFF");
    detach_first_device(vm);
    assert_int_not_equal(fake_oned_do("one.vm.attachpci", "is", vm->base.id, gpu), -1);
    attach_nic(vm, 0, "POWEROFF");
    assert_fabric("");
    act(vm, "resume", "RUNNING");
    assert_fabric("gpu01: p5 nic0=alice");
}

TEST(a_boot_that_fails_after_our_part)
{
    struct fake_vm *vm = vm_with_pci_nic("1234", 0);

    scene.state_hooks = true;
    scene.failing_hook = "pre";
    deploy(vm, "BOOT_FAILURE");
    assert_fabric("");
    scene.failing_hook = NULL;
    scene.failing_driver = "deploy";
    recover(vm, RECOVER_RETRY, "BOOT_FAILURE");
    assert_fabric("");
    assert_string_equal(audited("after", "{'device': 'partition 1', 'result': 'done'}"),
                        "active,inactive,active,inactive");
    scene.failing_driver = NULL;
    recover(vm, RECOVER_RETRY, "RUNNING");
    assert_fabric(RUNNING_THERE);
    act(vm, "terminate", "DONE");

    vm = vm_with_pci_nic("1234", 0);
    scene.failing_hook = "post";
    deploy(vm, "BOOT_FAILURE");
    assert_fabric("");
    act(vm, "terminate-hard", "DONE");
    assert_fabric("");
}

TEST(a_resume_that_fails_after_our_part)
{
    struct fake_vm *vm = vm_with_pci_nic("1234", 0);

    scene.state_hooks = true;
    deploy(vm, "RUNNING");
    act(vm, "poweroff", "POWEROFF");
    scene.failing_hook = "pre";
    act(vm, "resume", "POWEROFF");
    assert_string_equal(audited("after", "{'before': 'parked'}"),
                        "spx10100 172.16.0.1/31 up,spx10100 172.16.0.1/31 up");
    assert_fabric("");
}

TEST(anothers_failed_clean_marks_a_stopped_vm_as_running_for_a_while)
{
    struct fake_vm *vm = run_alices();

    scene.state_hooks = true;
    scene.failing_hook = "clean";
    act(vm, "poweroff", "RUNNING");

    /* Monitoring finds no domain. */
    fake_vm_put(vm, NULL, "POWEROFF");
    settle(vm, "POWEROFF");
    assert_fabric("");
}

TEST(recover_recreate_and_delete)
{
    struct fake_vm *vm = run_alices();

    scene.state_hooks = true;
    recover(vm, RECOVER_RECREATE, "PENDING");
    assert_fabric("");
    deploy(vm, "RUNNING");
    assert_fabric(RUNNING_THERE);
    recover(vm, RECOVER_DELETE, "DONE");
    assert_fabric("");
}

static void
recover_at_apply(struct fake_leaf *leaf G_GNUC_UNUSED, const char *call, void *data)
{
    struct fake_vm *vm = data;

    if (g_str_equal(call, "apply") && fake_vm_is(vm, "BOOT")) {
        fake_oned_do("one.vm.recover", "ii", vm->base.id, RECOVER_FAILURE);
    }
}

static bool
pass_gate_and_fail(struct fake_vm *vm, struct fake_host *host G_GNUC_UNUSED,
                   const char *action G_GNUC_UNUSED)
{
    cloud_hook(vm, EVENT_START);
    assert_string_equal(fake_vm_condition(vm), "BOOT_FAILURE");
    return false;
}

TEST(recover_failure_in_mid_boot)
{
    struct fake_vm *vm = cloud_vm(cloud.alice, "gpu1-4 nic0 alice-net");

    scene.state_hooks = true;
    fake_oned.drivers.domain = pass_gate_and_fail;
    fake_leaf_before_call(cloud.leaves[0], recover_at_apply, vm);
    deploy(vm, "BOOT_FAILURE");
    assert_fabric("");
}

TEST(poweroff_and_recreate_whose_command_does_not_reach_the_domain)
{
    struct fake_vm *vm = run_alices();
    struct fake_vm *recreated = cloud_run(cloud.bob, 0, "nic1 bob-net");

    scene.state_hooks = true;
    scene.failing_driver = "shutdown";
    act(vm, "poweroff-hard", "RUNNING");
    scene.failing_driver = "cancel";
    recover(recreated, RECOVER_RECREATE, "PENDING");
    assert_fabric(RUNNING_THERE);
}

TEST(oneds_accounting_after_a_migration_cannot_join_two_tenants)
{
    struct fake_vm *vm = cloud_run(cloud.alice, 0, "nic2-3 alice-net");

    scene.state_hooks = true;
    cloud_configure("placement = off\n");
    cloud_run(cloud.bob, 1, "nic0");
    migrate(vm, 1, "RUNNING");
    assert_fabric("gpu02: nic0=bob nic1=alice nic2=alice");
    act(vm, "poweroff", "POWEROFF");

    /* oned frees the address that this device had before the move, which is the other one's now. */
    detach_first_device(vm);
    assert_contains(refusal(cloud.bob, 1, "nic2"), "VM 0 has it too");
    act(vm, "resume", "POWEROFF");
    assert_contains(audited("detail", "{'action': 'refusal', 'vm': 0}"), "does not book it");
    assert_fabric("gpu02: nic0=bob");
}

TEST(a_sync_between_all_steps_changes_no_outcome)
{
    static const char alone[] = "gpu01: p14 nic2=bob";
    static const char both[] = "gpu01: p1 p14 nic0=alice nic2=bob";
    int steady = cloud_run(cloud.bob, 0, "gpu8 nic2")->base.id;
    struct fake_vm *vm = cloud_vm(cloud.alice, "gpu1-4 nic0 alice-net");

    scene.racing = true;
    deploy(vm, "RUNNING");
    assert_fabric(both);
    act(vm, "suspend", "SUSPENDED");
    assert_fabric(alone);
    act(vm, "resume", "RUNNING");
    assert_fabric(both);
    attach_nic(vm, 1, "RUNNING");
    assert_fabric("gpu01: p1 p14 nic0=alice nic1=alice nic2=bob");
    detach_nic(vm, 5, "RUNNING");
    assert_fabric(both);
    migrate(vm, 1, "RUNNING");
    assert_fabric("gpu01: p14 nic2=bob; gpu02: p1 nic0=alice");
    act(vm, "terminate", "DONE");
    assert_fabric(alone);
    assert_string_equal(audited("actor", "{'vm': %d}", steady), "hook:start,hook:start");
}

TEST(what_a_failed_clean_leaves_is_parked_by_sync)
{
    struct fake_vm *vm = cloud_run(cloud.alice, 0, "nic0 alice-net");

    set_leaf_down(0, true);
    act(vm, "poweroff", "POWEROFF");
    assert_fabric("gpu01: nic0=alice");
    set_leaf_down(0, false);
    assert_int_equal(run("sync --yes"), STATUS_OK);
    assert_fabric("");
}

#define ON_FRONT_END(name) cmocka_unit_test_setup_teardown(name, set_up, runner_teardown)
#define ON_HOST(name) cmocka_unit_test_setup_teardown(name, set_up_on_host, runner_teardown)

int
main(void)
{
    const struct CMUnitTest tests[] = {
        ON_HOST(suspend_stop_and_reboot),
        ON_FRONT_END(migration_running_and_powered_off),
        ON_HOST(a_migration_that_cannot_stop_the_domain_leaves_it_its_devices),
        ON_FRONT_END(a_failed_hot_attach_leaves_only_what_ran_before),
        ON_HOST(a_refused_vm_is_given_other_devices_while_powered_off),
        ON_FRONT_END(a_boot_that_fails_after_our_part),
        ON_HOST(a_resume_that_fails_after_our_part),
        ON_FRONT_END(anothers_failed_clean_marks_a_stopped_vm_as_running_for_a_while),
        ON_HOST(recover_recreate_and_delete),
        ON_FRONT_END(recover_failure_in_mid_boot),
        ON_HOST(poweroff_and_recreate_whose_command_does_not_reach_the_domain),
        ON_FRONT_END(oneds_accounting_after_a_migration_cannot_join_two_tenants),
        ON_HOST(a_sync_between_all_steps_changes_no_outcome),
        ON_FRONT_END(what_a_failed_clean_leaves_is_parked_by_sync),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
