/* What users and the scheduler ask of oned. */
#include "unit/promise/model.h"

#define MOST_VMS 9

void
lives_finish(struct fake_vm *vm)
{
    while (fake_vm_step(vm)) {
    }
}

/* Most requests are seen through with their state hooks; the rest are left for later. */
static bool
carry_on(struct fake_vm *vm, int result)
{
    if (result < 0) {
        trace("  oned refuses");
        return false;
    }
    if (random_percent(15)) {
        return true;
    }
    lives_finish(vm);
    while (random_percent(85) && drivers_run_state_hook()) {
    }
    return true;
}

/* One that is in one of 'conditions', or with NULL in any, and whose drivers are not at work. */
static struct fake_vm *
pick_vm(const char *const *conditions)
{
    g_autoptr(GPtrArray) fitting = g_ptr_array_new();

    FOR_EACH (struct fake_vm, vm, world.vms) {
        if (!vm->stepping && (!conditions || g_strv_contains(conditions, fake_vm_condition(vm)))) {
            g_ptr_array_add(fitting, vm);
        }
    }
    return fitting->len ? fitting->pdata[random_below((int)fitting->len)] : NULL;
}

#define PICK_VM(...) pick_vm((const char *[]){__VA_ARGS__, NULL})

void
lives_append_device(GString *text, pci_address_t address)
{
    g_string_append_printf(text, "PCI=[SHORT_ADDRESS=\"%s\"] ", pci_format(address).text);
}

static void
append_gpus(GString *text, int host)
{
    /* Now and then, GPUs that are no partition. */
    unsigned gpus =
        random_percent(5) ? 0x03 : world_partition_gpus(1 + random_below(N_PARTITIONS - 1));

    for (int module = 1; module <= 8; module++) {
        if (gpus >> (module - 1) & 1 && world_booked_vm(host, CLOUD_GPU(module))) {
            return;
        }
    }
    for (int module = 1; module <= 8; module++) {
        if (gpus >> (module - 1) & 1) {
            lives_append_device(text, CLOUD_GPU(module));
        }
    }
}

/* Mostly the owner's. */
static int
pick_vnet(int uid)
{
    int tenant = world_tenant_of_user(uid);

    if (tenant < 0 || random_percent(10)) {
        tenant = random_below(N_TENANTS);
    }
    return world.tenants[tenant].vnet_id;
}

static int
pick_user(void)
{
    return random_percent(5) ? world.stranger : world.tenants[random_below(N_TENANTS)].uid;
}

static bool
deploy_on(struct fake_vm *vm, int host)
{
    trace("deploy VM %d on host %d", vm->base.id, host);
    return carry_on(vm, fake_oned_do("one.vm.deploy", "iibi", vm->base.id, host, false, -1));
}

static bool
create(void)
{
    int host = world_random_hypervisor();
    int uid = pick_user();
    g_autoptr(GString) text = g_string_new(NULL);

    if (world.vms->len >= MOST_VMS || world.hosts[host]->state == FAKE_HOST_OFFLINE) {
        return false;
    }
    if (world_has_board(host) && random_percent(50)) {
        append_gpus(text, host);
    }
    FOR_EACH_VALUE (struct world_port, port, world.ports) {
        if (port->host == host && !world_booked_vm(host, port->address) && random_percent(35)) {
            lives_append_device(text, port->address);
        }
    }
    /* Without a NIC, no network hook runs. */
    if (random_percent(55)) {
        g_string_append_printf(text, "NIC=[NETWORK_ID=%d]", pick_vnet(uid));
    }
    trace("create a VM of user %d with %s", uid, text->str);

    struct fake_vm *vm = fake_vm_add(uid, text->str);

    g_ptr_array_add(world.vms, vm);
    return deploy_on(vm, host);
}

static bool
deploy(void)
{
    struct fake_vm *vm = PICK_VM("PENDING", "HOLD", "STOPPED", "UNDEPLOYED");

    return vm && deploy_on(vm, world_random_hypervisor());
}

static bool
act(struct fake_vm *vm, const char *action)
{
    if (!vm) {
        return false;
    }
    trace("%s VM %d", action, vm->base.id);
    return carry_on(vm, fake_oned_do("one.vm.action", "si", action, vm->base.id));
}

static bool
power_off(void)
{
    return act(PICK_VM("RUNNING", "UNKNOWN"), random_percent(30) ? "poweroff-hard" : "poweroff");
}

static bool
suspend(void)
{
    return act(PICK_VM("RUNNING"), "suspend");
}

static bool
stop(void)
{
    return act(PICK_VM("RUNNING", "SUSPENDED"), "stop");
}

static bool
undeploy(void)
{
    return act(PICK_VM("RUNNING", "POWEROFF"), "undeploy-hard");
}

static bool
resume(void)
{
    return act(PICK_VM("POWEROFF", "SUSPENDED", "UNKNOWN"), "resume");
}

static bool
terminate(void)
{
    return act(pick_vm(NULL), "terminate-hard");
}

/* By chance alone, a device too seldom goes straight from one tenant to the other. */
static bool
hand_over(void)
{
    const struct world_port *port = world_random_port();
    struct fake_vm *vm = world_booked_vm(port->host, port->address);
    bool is_away = world_sibling(port) && world_plane_is_in_maintenance((int)(port->address & 1));

    if (!vm || vm->stepping || !fake_vm_is(vm, "RUNNING") ||
        !(is_away || (world.cleans && random_percent(20)))) {
        return false;
    }

    int uid = world.tenants[world_tenant_of_user(vm->base.uid) == 0].uid;

    if (!act(vm, "terminate-hard")) {
        return false;
    }
    if (random_percent(50)) {
        cleanings_finish_all();
    }

    g_autoptr(GString) text = g_string_new(NULL);

    lives_append_device(text, port->address);
    trace("create a VM of user %d with %s", uid, text->str);
    vm = fake_vm_add(uid, text->str);
    g_ptr_array_add(world.vms, vm);
    deploy_on(vm, port->host);
    return true;
}

static bool
recover(struct fake_vm *vm, enum recovery recovery)
{
    if (!vm) {
        return false;
    }
    trace("recover VM %d with operation %d", vm->base.id, recovery);
    return carry_on(vm, fake_oned_do("one.vm.recover", "ii", vm->base.id, recovery));
}

static bool
end_failure(void)
{
    struct fake_vm *vm = PICK_VM("BOOT_FAILURE", "BOOT_UNDEPLOY_FAILURE", "BOOT_STOPPED_FAILURE");

    return recover(vm, random_percent(50) ? RECOVER_RETRY : RECOVER_DELETE);
}

static bool
delete_vm(void)
{
    return recover(pick_vm(NULL), RECOVER_DELETE);
}

static bool
recreate(void)
{
    return recover(PICK_VM("RUNNING", "POWEROFF", "UNKNOWN"), RECOVER_RECREATE);
}

static bool
migrate(void)
{
    struct fake_vm *vm = PICK_VM("RUNNING", "POWEROFF", "UNKNOWN");
    int host = world_random_hypervisor();

    if (!vm) {
        return false;
    }
    trace("migrate VM %d to host %d", vm->base.id, host);
    return carry_on(
        vm, fake_oned_do("one.vm.migrate", "iibbii", vm->base.id, host, false, false, -1, 1));
}

static bool
change_owner(void)
{
    struct fake_vm *vm = random_percent(70) ? PICK_VM("RUNNING") : pick_vm(NULL);
    int uid = pick_user();

    if (!vm || vm->base.uid == uid) {
        return false;
    }
    trace("give VM %d to user %d", vm->base.id, uid);
    judge_owner_changed(vm);
    return fake_oned_do("one.vm.chown", "iii", vm->base.id, uid, -1) >= 0;
}

static bool
attach(void)
{
    struct fake_vm *vm = random_percent(85) ? PICK_VM("RUNNING") : PICK_VM("POWEROFF");
    g_autoptr(GString) text = g_string_new(NULL);

    if (!vm) {
        return false;
    }

    pci_address_t address = world_random_port()->address;

    if (random_percent(20)) {
        g_string_printf(text, "NIC=[NETWORK_ID=%d]", pick_vnet(vm->base.uid));
    } else if (random_percent(50)) {
        g_string_printf(text, "PCI=[TYPE=NIC,SHORT_ADDRESS=\"%s\"]", pci_format(address).text);
    } else {
        g_string_printf(text, "PCI=[TYPE=NIC,SHORT_ADDRESS=\"%s\",NETWORK_ID=%d]",
                        pci_format(address).text, pick_vnet(vm->base.uid));
    }
    trace("attach %s to VM %d", text->str, vm->base.id);
    return carry_on(vm, fake_oned_do("one.vm.attachnic", "is", vm->base.id, text->str));
}

static bool
detach(void)
{
    struct fake_vm *vm = PICK_VM("RUNNING", "POWEROFF");
    g_autoptr(GPtrArray) nics = g_ptr_array_new();
    pci_address_t address = 0;

    if (!vm) {
        return false;
    }
    FOR_EACH (struct fake_attribute, entry, vm->base.template) {
        if (fake_get(entry->members, "NIC_ID")) {
            g_ptr_array_add(nics, entry->members);
        }
    }
    if (!nics->len) {
        return false;
    }

    const fake_template_t *nic = nics->pdata[random_below((int)nics->len)];
    int id = fake_get_int(nic, "NIC_ID", -1);

    trace("detach NIC %d from VM %d", id, vm->base.id);
    if (pci_parse(fake_get(nic, "ADDRESS"), &address)) {
        judge_port_detaching(fake_vm_host(vm)->base.id, address);
    }
    return carry_on(vm, fake_oned_do("one.vm.detachnic", "ii", vm->base.id, id));
}

static bool
halt(void)
{
    struct fake_vm *vm = PICK_VM("RUNNING");

    if (!vm) {
        return false;
    }
    trace("the guest of VM %d shuts itself down", vm->base.id);
    fake_machine_stop_domain(world.machines[fake_vm_host(vm)->base.id], vm->base.id);
    return true;
}

static const char *
monitored_condition(const struct fake_vm *vm)
{
    int host = fake_vm_host(vm)->base.id;

    if (world.machines[host]->unreachable) {
        return "UNKNOWN";
    }
    return world_domain(host, vm->base.id) ? "RUNNING" : "POWEROFF";
}

bool
lives_monitor(void)
{
    bool changed = false;

    FOR_EACH (struct fake_vm, vm, world.vms) {
        if (vm->stepping || (!fake_vm_is(vm, "RUNNING") && !fake_vm_is(vm, "UNKNOWN"))) {
            continue;
        }
        if (!fake_vm_is(vm, monitored_condition(vm))) {
            fake_vm_put(vm, NULL, monitored_condition(vm));
            changed = true;
        }
    }
    return changed;
}

static bool
go_on(void)
{
    FOR_EACH (struct fake_vm, vm, world.vms) {
        if (fake_vm_step(vm)) {
            return carry_on(vm, 0);
        }
    }
    return false;
}

static bool
set_host_status(void)
{
    struct fake_host *host = world.hosts[world_random_hypervisor()];
    bool goes_offline = host->state != FAKE_HOST_OFFLINE;

    if (goes_offline && random_percent(70)) {
        return false;
    }
    trace("host %d goes %s", host->base.id, goes_offline ? "offline" : "online");
    return fake_oned_do("one.host.status", "ii", host->base.id, goes_offline ? 2 : 0) >= 0;
}

const struct operation life_operations[] = {
    {"create", 150, create},
    {"deploy", 30, deploy},
    {"poweroff", 40, power_off},
    {"suspend", 15, suspend},
    {"stop", 10, stop},
    {"undeploy", 6, undeploy},
    {"resume", 70, resume},
    {"terminate", 50, terminate},
    {"hand-over", 2500, hand_over},
    {"end-failure", 90, end_failure},
    {"delete", 10, delete_vm},
    {"recreate", 5, recreate},
    {"migrate", 15, migrate},
    {"chown", 35, change_owner},
    {"attach", 90, attach},
    {"detach", 30, detach},
    {"halt", 12, halt},
    {"monitor", 40, lives_monitor},
    {"late-step", 80, go_on},
    {"late-state-hook", 50, drivers_run_state_hook},
    {"host-status", 30, set_host_status},
    {0},
};
