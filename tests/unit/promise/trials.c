/* Trouble stays where it is: while some things hang, work on the others succeeds in time.
 *
 * Among random faults no work is certainly healthy.  So a trial begins in a cloud that is well and
 * at rest, and knows all that is wrong with it.  The timeouts are the default ones. */
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "unit/promise/model.h"
#include "util/location.h"

/* What is promised of healthy work. */
#define VM_SECONDS 60
#define REPAIR_SECONDS 180

#define FOR_EVER_SECONDS 86400
#define MOST_NEIGHBOURS 3
#define PORT_BIT(port) ((guint64)1 << (port)->index)

/* What hangs; -1 for no host and for no leaf. */
struct trouble {
    int host;
    int leaf;
    unsigned fabrics;
};

static const struct trouble no_trouble = {-1, -1, 0};

/* Some devices of one host. */
struct device_choice {
    int host;
    unsigned gpus;
    guint64 ports;
};

enum work {
    WORK_BOOT,
    WORK_STOP,
    WORK_REPAIR,
    N_WORKS
};

static GPtrArray *trial_vms;

static guint64
ports_on(unsigned fabrics)
{
    guint64 ports = 0;

    FOR_EACH_VALUE (struct world_port, port, world.ports) {
        if (port->fabric & fabrics) {
            ports |= PORT_BIT(port);
        }
    }
    return ports;
}

static bool
is_free(int host, pci_address_t address)
{
    return !world_booked_vm(host, address) && !world_domain_with(host, address) &&
           world_assignee(host, address) < 0;
}

static bool
is_free_and_well(const struct world_port *port, const struct trouble *trouble)
{
    if (!is_free(port->host, port->address)) {
        return false;
    }
    if (port->fabric) {
        return !(trouble->fabrics & port->fabric);
    }
    return trouble->leaf < 0 || port->leaf != cloud.leaves[trouble->leaf];
}

/* Those of a partition, or none. */
static unsigned
pick_gpus(int host)
{
    unsigned gpus = world_partition_gpus(1 + random_below(N_PARTITIONS - 1));

    if (!world_has_board(host)) {
        return 0;
    }
    for (int module = 1; module <= 8; module++) {
        if (gpus >> (module - 1) & 1 && !is_free(host, CLOUD_GPU(module))) {
            return 0;
        }
    }
    return gpus;
}

/* Often with a port on each leaf and fabric, so that VMs share their rounds. */
static struct device_choice
pick_devices(int host, const struct trouble *trouble)
{
    static const int shares[] = {0, 40, 100, 100};
    struct device_choice choice = {.host = host, .gpus = pick_gpus(host)};
    int percent = shares[random_below(G_N_ELEMENTS(shares))];

    FOR_EACH_VALUE (struct world_port, port, world.ports) {
        bool is_first_pair = port->address != CLOUD_NIC(2) && port->address != CLOUD_NIC(3);

        if (port->host == host && is_free_and_well(port, trouble) &&
            random_percent(is_first_pair ? percent : 10)) {
            choice.ports |= PORT_BIT(port);
        }
    }
    return choice;
}

/* NULL if none is free and well. */
static const struct world_port *
pick_port(int host, const struct trouble *trouble)
{
    const struct world_port *picked = NULL;
    int count = 0;

    FOR_EACH_VALUE (struct world_port, port, world.ports) {
        if (port->host == host && is_free_and_well(port, trouble) && random_below(++count) == 0) {
            picked = port;
        }
    }
    return picked;
}

/* One that is not suspended, and 'wanted' if it can be; or -1. */
static int
pick_tenant(int wanted)
{
    for (int i = 0; i < N_TENANTS; i++) {
        if (!world_is_suspended((wanted + i) % N_TENANTS)) {
            return (wanted + i) % N_TENANTS;
        }
    }
    return -1;
}

/* A hypervisor that is online, or -1. */
static int
pick_host(void)
{
    int first = world_random_hypervisor();

    for (int i = 0; i < world.n_hosts; i++) {
        int host = (first + i) % world.n_hosts;

        if (world.machines[host] && world.hosts[host]->state != FAKE_HOST_OFFLINE) {
            return host;
        }
    }
    return -1;
}

/* Its drivers have yet to run.  It has a virtual NIC, so that the network hooks run too. */
static struct fake_vm *
deploy(int tenant, const struct device_choice *choice)
{
    g_autoptr(GString) text = g_string_new(NULL);

    g_string_printf(text, "NIC=[NETWORK_ID=%d] ", world.tenants[tenant].vnet_id);
    for (int module = 1; module <= 8; module++) {
        if (choice->gpus >> (module - 1) & 1) {
            lives_append_device(text, CLOUD_GPU(module));
        }
    }
    FOR_EACH_VALUE (struct world_port, port, world.ports) {
        if (choice->ports & PORT_BIT(port)) {
            lives_append_device(text, port->address);
        }
    }

    struct fake_vm *vm = fake_vm_add(world.tenants[tenant].uid, text->str);

    trace("deploy VM %d of %s on host %d with %s", vm->base.id, world.tenants[tenant].name,
          choice->host, text->str);
    g_ptr_array_add(world.vms, vm);
    g_ptr_array_add(trial_vms, vm);
    fake_oned_do("one.vm.deploy", "iibi", vm->base.id, choice->host, false, -1);
    return vm;
}

static void
terminate(struct fake_vm *vm)
{
    trace("terminate VM %d", vm->base.id);
    fake_oned_do("one.vm.action", "si", "terminate-hard", vm->base.id);
    lives_finish(vm);
}

static void
delete_vm(struct fake_vm *vm)
{
    if (!fake_vm_is(vm, "DONE")) {
        trace("delete VM %d", vm->base.id);
        fake_oned_do("one.vm.recover", "ii", vm->base.id, RECOVER_DELETE);
        lives_finish(vm);
    }
}

static void
run_drivers(void *vm)
{
    lives_finish(vm);
}

static void
run_sync(void *unused G_GNUC_UNUSED)
{
    orders_sync();
}

static void
check_time(const char *work, const struct fake_vm *vm, gint64 began)
{
    int seconds = (int)((clock_monotonic() - began) / G_USEC_PER_SEC);

    trace("  the healthy %s has taken %d s", work, seconds);
    if (seconds > VM_SECONDS) {
        violation("the %s of VM %d touches nothing that hangs, and takes %d s", work, vm->base.id,
                  seconds);
    }
}

static struct fake_vm *
check_boot(int tenant, const struct device_choice *choice)
{
    gint64 began = clock_monotonic();
    struct fake_vm *vm = deploy(tenant, choice);

    lives_finish(vm);
    if (!fake_vm_is(vm, "RUNNING")) {
        violation("the boot of VM %d touches nothing that hangs, and fails", vm->base.id);
    }
    check_time("boot", vm, began);
    return vm;
}

static void
check_stop(struct fake_vm *vm, const struct device_choice *choice)
{
    gint64 began = clock_monotonic();

    terminate(vm);
    FOR_EACH_VALUE (struct world_port, port, world.ports) {
        if (choice->ports & PORT_BIT(port) && !world_is_parked(port)) {
            violation("the stop of VM %d touches nothing that hangs, and leaves %s", vm->base.id,
                      world_describe(port));
        }
    }
    for (int id = 0; id < N_PARTITIONS; id++) {
        if (world_partition_gpus(id) == choice->gpus &&
            world_partition_is_active(choice->host, id)) {
            violation("the stop of VM %d touches nothing that hangs, and leaves partition %d",
                      vm->base.id, id);
        }
    }
    check_time("stop", vm, began);
    if (choice->gpus || choice->ports) {
        sight(SEEN_TIMELY_VM);
    }
}

/* The sync itself may go on for longer, with what hangs. */
static void
check_repair(int host, const struct trouble *trouble)
{
    const struct world_port *port = pick_port(host, trouble);

    if (!port) {
        return;
    }
    faults_edit_port(port, true);

    int sync = tasks_add(run_sync, NULL);
    int seconds = 0;

    for (bool has_ended = false; !world_is_parked(port); seconds++) {
        if (has_ended || seconds == REPAIR_SECONDS) {
            violation("%s needs nothing that hangs, and after %d s sync has not parked it",
                      world_describe(port), seconds);
        }
        has_ended = tasks_wait(sync, deadline_in(1));
    }
    trace("  the healthy repair has taken %d s", seconds);
    sight(SEEN_TIMELY_REPAIR);
}

/* A boot or a sync, which may need what hangs.  Returns its task. */
static int
start_neighbour(int tenant)
{
    struct device_choice choice = pick_devices(pick_host(), &no_trouble);
    const struct world_port *port = pick_port(choice.host, &no_trouble);

    if (random_percent(70)) {
        return tasks_add(run_drivers, deploy(tenant, &choice));
    }
    if (port) {
        faults_edit_port(port, true);
    }
    return tasks_add(run_sync, NULL);
}

static bool
is_locked(const char *kind, const char *name)
{
    g_autofree char *file = g_strdup_printf(FRONTEND_STATE_DIR "/%s-%s.lock", kind, name);
    g_autofree char *path = location_expand(file);
    int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0) {
        return false;
    }

    bool is_taken = flock(fd, LOCK_SH | LOCK_NB) != 0;

    close(fd);
    return is_taken;
}

/* Those locks have no lease, so a fabric hangs for as long as its holder is frozen. */
static unsigned
locked_fabrics(void)
{
    unsigned fabrics = is_locked("fabric", "ib") ? FABRIC_INFINIBAND : 0;

    for (int rack = 0; rack < world.n_racks; rack++) {
        if (is_locked("domain", racks_name(rack))) {
            fabrics |= FABRIC_OF_RACK(rack);
        }
    }
    return fabrics;
}

/* Returns whether it has frozen. */
static bool
freeze_task(int task)
{
    freezes_plan(task, FOR_EVER_SECONDS);
    tasks_wait_for_freeze(task);
    return !freezes_cancel();
}

static struct trouble
pick_trouble(int healthy_host)
{
    struct trouble trouble = no_trouble;

    if (random_percent(50)) {
        do {
            trouble.host = world_random_hypervisor();
        } while (trouble.host == healthy_host);
    }
    if (random_percent(30)) {
        trouble.leaf = random_below(CLOUD_LEAVES);
    }
    if (cloud.fabric && random_percent(30)) {
        trouble.fabrics |= FABRIC_INFINIBAND;
    }
    if (world.n_racks && random_percent(30)) {
        trouble.fabrics |= FABRIC_OF_RACK(random_below(world.n_racks));
    }
    return trouble;
}

static void
make_trouble(int tenant, struct trouble *trouble)
{
    bool has_frozen = random_percent(40) && freeze_task(start_neighbour(tenant));

    if (trouble->host >= 0) {
        faults_hang_host(trouble->host);
    }
    if (trouble->leaf >= 0) {
        faults_hang_leaf(trouble->leaf);
    }
    if (trouble->fabrics & FABRIC_INFINIBAND) {
        faults_hang_fabric();
    }
    for (int rack = 0; rack < world.n_racks; rack++) {
        if (trouble->fabrics & FABRIC_OF_RACK(rack)) {
            rack_faults_hang(rack);
        }
    }
    if (random_percent(25) ||
        (!has_frozen && trouble->host < 0 && trouble->leaf < 0 && !trouble->fabrics)) {
        faults_set_clock();
    }
    trouble->fabrics |= locked_fabrics();
    for (int i = random_below(MOST_NEIGHBOURS + 1); i > 0; i--) {
        start_neighbour(pick_tenant(random_below(N_TENANTS)));
        clock_sleep((gint64)random_below(3) * G_USEC_PER_SEC);
    }
}

/* Whichever work comes first meets the most trouble, so each kind may. */
static void
work_beside_trouble(int tenant, int host)
{
    struct trouble trouble = pick_trouble(host);
    struct device_choice choice = pick_devices(host, &trouble);
    struct fake_vm *vm = NULL;
    enum work first = random_below(N_WORKS);

    if (first == WORK_STOP) {
        vm = check_boot(tenant, &choice);
    }
    make_trouble(tenant, &trouble);
    if (first == WORK_REPAIR) {
        check_repair(host, &trouble);
    }
    if (!vm) {
        choice = pick_devices(host, &trouble);
        vm = check_boot(tenant, &choice);
    }
    if (!(choice.ports & ports_on(trouble.fabrics))) {
        check_stop(vm, &choice);
    }
    if (first != WORK_REPAIR) {
        check_repair(host, &trouble);
    }
}

/* A program freezes with a plan for some devices, and thaws when they are another tenant's. */
static void
take_over_from_frozen(int tenant, int host)
{
    struct device_choice choice = pick_devices(host, &no_trouble);
    const struct world_port *port = pick_port(host, &no_trouble);
    bool has_frozen = false;

    if (port && random_percent(30)) {
        faults_edit_port(port, true);
        choice.ports |= PORT_BIT(port);
        has_frozen = freeze_task(tasks_add(run_sync, NULL));
    } else {
        struct fake_vm *vm = deploy(tenant, &choice);

        if (random_percent(50)) {
            lives_finish(vm);
            fake_oned_do("one.vm.action", "si", "terminate-hard", vm->base.id);
        }

        /* Its drivers give up on the frozen program, and go on. */
        int task = tasks_add(run_drivers, vm);

        has_frozen = freeze_task(task);
        tasks_wait(task, deadline_in(FOR_EVER_SECONDS));
        delete_vm(vm);
    }
    choice.ports &= ~ports_on(locked_fabrics());
    if (has_frozen && (choice.gpus || choice.ports)) {
        check_boot(pick_tenant(tenant + 1), &choice);
        sight(SEEN_TAKEOVER);
    }
}

static void
end_trial(void)
{
    trace("the trial's faults end");
    faults_end_all();
    tasks_thaw();
    tasks_wait_for_all();
    judge_step();
    FOR_EACH (struct fake_vm, vm, trial_vms) {
        delete_vm(vm);
    }
    g_ptr_array_set_size(trial_vms, 0);
    clock_sleep((gint64)RETRY_SECONDS * G_USEC_PER_SEC);
}

void
trials_run(int count)
{
    trial_vms = g_ptr_array_new();
    world.is_calm = true;
    cloud_configure("");
    for (int i = 0; i < count; i++) {
        int tenant = pick_tenant(random_below(N_TENANTS));
        int host = pick_host();

        if (tenant < 0 || host < 0) {
            break;
        }
        trace("-- a trial:");
        if (i % 3 < 2) {
            work_beside_trouble(tenant, host);
        } else {
            take_over_from_frozen(tenant, host);
        }
        end_trial();
    }
    cloud_configure(SHORT_TIMEOUTS);
    world.is_calm = false;
    g_ptr_array_unref(trial_vms);
}
