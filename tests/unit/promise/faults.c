/* What goes wrong: outages that last some operations, programs that are killed, and changes that
 * others make to the devices. */
#include "unit/promise/model.h"

#define KILL_PERCENT 4

/* How many more operations each outage lasts. */
static struct {
    int leaves[CLOUD_LEAVES];
    int hosts[MOST_HOSTS];
    int fabric;
    int oned;
    int object;
} left;

static struct fake_leaf_faults leaf_faults[CLOUD_LEAVES];
static struct fake_fabric_faults fabric_faults;

/* The device's faults are those for a killed program's call. */
static bool leaf_is_cutting[CLOUD_LEAVES];
static bool fabric_is_cutting;

/* Of each task's program. */
static struct {
    bool is_doomed;
    int calls_to_live;
} programs[MOST_TASKS];

static bool
is_killed(void)
{
    return programs[tasks_current()].is_doomed && programs[tasks_current()].calls_to_live <= 0;
}

void
faults_begin_program(void)
{
    programs[tasks_current()].is_doomed = !world.is_calm && random_percent(KILL_PERCENT);
    programs[tasks_current()].calls_to_live = 1 + random_below(40);
}

bool
faults_end_program(void)
{
    bool killed = is_killed();

    programs[tasks_current()].is_doomed = false;
    freezes_end_program();
    return killed;
}

bool
faults_begin_call(const char *call)
{
    tasks_yield();
    freezes_before_call(call);
    programs[tasks_current()].calls_to_live--;
    return !is_killed();
}

static enum fake_call_fault
before_oned_call(const char *method, void *data G_GNUC_UNUSED)
{
    return faults_begin_call(method) ? FAKE_ANSWER : FAKE_DROP;
}

static void
before_host_call(struct fake_machine *host, const char *action, void *context G_GNUC_UNUSED)
{
    if (!faults_begin_call(action)) {
        host->fault = FAKE_MACHINE_DIES;
        host->fault_action = NULL;
        host->fault_at = host->calls + 1;
    }
}

static void
before_leaf_call(struct fake_leaf *leaf, const char *call, void *data)
{
    int n = GPOINTER_TO_INT(data);
    bool arrives = faults_begin_call(call);
    struct fake_leaf_faults faults = leaf_faults[n];

    faults.down |= !arrives;
    if (!arrives || leaf_is_cutting[n]) {
        fake_leaf_set_faults(leaf, faults);
    }
    leaf_is_cutting[n] = !arrives;
}

static void
before_fabric_call(struct fake_fabric *fabric, const char *call, void *data G_GNUC_UNUSED)
{
    bool arrives = faults_begin_call(call);
    struct fake_fabric_faults faults = fabric_faults;

    faults.down |= !arrives;
    if (!arrives || fabric_is_cutting) {
        fake_fabric_set_faults(fabric, faults);
    }
    fabric_is_cutting = !arrives;
}

void
faults_start(void)
{
    fake_oned.before_call = before_oned_call;
    fake_hosts_before_call(before_host_call, NULL);
    for (int n = 0; n < CLOUD_LEAVES; n++) {
        fake_leaf_before_call(cloud.leaves[n], before_leaf_call, GINT_TO_POINTER(n));
    }
    if (cloud.fabric) {
        fake_fabric_before_call(cloud.fabric, before_fabric_call, NULL);
    }
    rack_faults_start();
}

static void
set_leaf_faults(int n, struct fake_leaf_faults faults)
{
    leaf_faults[n] = faults;
    fake_leaf_set_faults(cloud.leaves[n], faults);
}

static void
set_fabric_faults(struct fake_fabric_faults faults)
{
    fabric_faults = faults;
    fake_fabric_set_faults(cloud.fabric, faults);
}

static void
heal_host(int host)
{
    struct fake_machine *machine = world.machines[host];

    machine->unreachable = false;
    machine->silent = false;
    machine->lock_taken_until = 0;
    machine->fault = FAKE_MACHINE_WORKS;
    machine->fault_action = NULL;
    machine->fabric_manager_down = NULL;
    machine->stuck_partition = -1;
    g_clear_pointer(&machine->facts->domains_unknown, g_free);
}

bool
faults_ends_now(int *operations, int passed)
{
    bool ends = *operations > 0 && *operations <= passed;

    *operations = MAX(*operations - passed, 0);
    return ends;
}

/* The one that was not may have been deleted since. */
static void
make_all_readable(void)
{
    for (enum fake_kind kind = 0; kind < N_FAKE_KINDS; kind++) {
        FOR_EACH (struct fake_object, object, fake_oned.pools[kind]) {
            object->flaw = FAKE_READABLE;
        }
    }
}

static void
age(int passed)
{
    for (int n = 0; n < CLOUD_LEAVES; n++) {
        if (faults_ends_now(&left.leaves[n], passed)) {
            trace("leaf %d is well again", n);
            set_leaf_faults(n, (struct fake_leaf_faults){0});
        }
    }
    for (int host = 0; host < world.n_hosts; host++) {
        if (faults_ends_now(&left.hosts[host], passed)) {
            trace("host %d is well again", host);
            heal_host(host);
        }
    }
    if (faults_ends_now(&left.fabric, passed)) {
        trace("the fabric is well again");
        set_fabric_faults((struct fake_fabric_faults){0});
    }
    if (faults_ends_now(&left.oned, passed)) {
        trace("oned is well again");
        fake_oned.fault = FAKE_ANSWER;
        fake_oned.zone.servers = 0;
        fake_oned.zone.leader = 0;
    }
    if (faults_ends_now(&left.object, passed)) {
        trace("all objects can be read again");
        make_all_readable();
    }
    rack_faults_age(passed);
}

void
faults_age(void)
{
    age(1);
}

void
faults_end_all(void)
{
    age(G_MAXINT);
}

bool
faults_afflict_host(int host)
{
    return left.hosts[host] > 0;
}

int
faults_random_duration(void)
{
    return 2 + random_below(5);
}

static bool
spoil_leaf(void)
{
    static const struct {
        const char *name;
        struct fake_leaf_faults faults;
    } kinds[] = {
        {"loses applies", {.loses_apply = true}},
        {"loses applies", {.loses_apply = true}},
        {"fails applies", {.apply_fails = true}},
        {"refuses applies", {.refuses_apply = true}},
        {"applies slowly", {.apply_seconds = 2}},
        {"is down", {.down = true}},
        {"hangs", {.hangs = true}},
        {"has no nvued", {.nvued_stopped = true}},
        {"cuts a call", {.cut_at = 1}},
        {"cuts a reply", {.cut_at = 1, .cut_after = true}},
        {"answers a call with 500", {.error_at = 1}},
    };
    int n = random_below(CLOUD_LEAVES);
    int kind = random_below(G_N_ELEMENTS(kinds));
    struct fake_leaf_faults faults = kinds[kind].faults;
    int nth = 1 + random_below(16);

    faults.cut_at *= nth;
    faults.error_at *= nth;
    trace("leaf %d %s", n, kinds[kind].name);
    set_leaf_faults(n, faults);
    left.leaves[n] = faults_random_duration();
    return true;
}

/* For longer than other outages, so that VMs come and go meanwhile. */
static bool
kill_leaf_in_maintenance(void)
{
    int n = random_below(CLOUD_LEAVES);

    if (!world_plane_is_in_maintenance(n) || left.leaves[n]) {
        return false;
    }

    bool hangs = random_percent(30);

    trace("leaf %d %s in its plane's maintenance", n, hangs ? "hangs" : "dies");
    set_leaf_faults(n, (struct fake_leaf_faults){.down = !hangs, .hangs = hangs});
    left.leaves[n] = 8 * faults_random_duration();
    return true;
}

static bool
spoil_fabric(void)
{
    static const struct {
        const char *name;
        struct fake_fabric_faults faults;
    } kinds[] = {
        {"is down", {.down = true}},
        {"hangs", {.hangs = true}},
        {"refuses writes", {.refuses_write = true}},
        {"loses writes", {.loses_write = true}},
        {"never sweeps", {.never_sweeps = true}},
        {"sweeps slowly", {.sweep_seconds = 2}},
        {"cuts a call", {.cut_at = 1}},
        {"cuts a reply", {.cut_at = 1, .cut_after = true}},
    };

    if (!cloud.fabric) {
        return false;
    }

    int kind = random_below(G_N_ELEMENTS(kinds));
    struct fake_fabric_faults faults = kinds[kind].faults;

    faults.cut_at *= 1 + random_below(12);
    trace("the fabric %s", kinds[kind].name);
    set_fabric_faults(faults);
    left.fabric = faults_random_duration();
    return true;
}

void
faults_hang_leaf(int leaf)
{
    trace("leaf %d hangs", leaf);
    set_leaf_faults(leaf, (struct fake_leaf_faults){.hangs = true});
    left.leaves[leaf] = faults_random_duration();
}

void
faults_hang_fabric(void)
{
    trace("the fabric hangs");
    set_fabric_faults((struct fake_fabric_faults){.hangs = true});
    left.fabric = faults_random_duration();
}

void
faults_hang_host(int host)
{
    struct fake_machine *machine = world.machines[host];

    switch (random_below(4)) {
    case 0:
        trace("host %d is silent", host);
        machine->silent = true;
        break;
    case 1:
        trace("someone holds the lock of host %d", host);
        machine->lock_taken_until = G_MAXINT64;
        break;
    case 2:
        trace("libvirt on host %d hangs", host);
        machine->fault = FAKE_MACHINE_HANGS;
        machine->fault_action = "inspect";
        break;
    default:
        trace("the Service VM of host %d hangs", host);
        machine->fault = FAKE_MACHINE_HANGS;
        machine->fault_action = "partitions";
    }
    left.hosts[host] = faults_random_duration();
}

static bool
hang_host(void)
{
    faults_hang_host(world_random_hypervisor());
    return true;
}

bool
faults_set_clock(void)
{
    static const int steps[] = {-86400, -3600, -600, -600, -5, 5, 600, 3600, 86400};
    int step = steps[random_below(G_N_ELEMENTS(steps))];

    trace("the wall clock is set by %+d s", step);
    tasks_step_wall_clock(step);
    return true;
}

static bool
spoil_host(void)
{
    int host = world_random_hypervisor();
    struct fake_machine *machine = world.machines[host];

    switch (random_below(5)) {
    case 0:
        trace("host %d cannot be reached", host);
        machine->unreachable = true;
        break;
    case 1:
        trace("libvirt on host %d is down", host);
        g_free(machine->facts->domains_unknown);
        machine->facts->domains_unknown = g_strdup("libvirt is down");
        break;
    case 2:
        machine->stuck_partition = random_below(N_PARTITIONS);
        trace("partition %d of host %d is stuck", machine->stuck_partition, host);
        break;
    case 3:
        trace("Fabric Manager on host %d is down", host);
        machine->fabric_manager_down = "Fabric Manager does not answer";
        break;
    default:
        machine->fault = FAKE_MACHINE_REFUSES + random_below(4);
        machine->fault_action = NULL;
        machine->fault_at = machine->calls + 1 + random_below(8);
        trace("a call to host %d meets fault %d", host, machine->fault);
    }
    left.hosts[host] = faults_random_duration();
    return true;
}

static bool
spoil_oned(void)
{
    left.oned = faults_random_duration();
    if (random_percent(20)) {
        trace("oned is a follower");
        fake_oned.zone.servers = 3;
        fake_oned.zone.leader = 1;
    } else {
        fake_oned.fault = FAKE_REFUSE + random_below(5);
        trace("each call to oned meets fault %d", fake_oned.fault);
        left.oned = 2;
    }
    return true;
}

static bool
spoil_oned_call(void)
{
    enum fake_call_fault fault = FAKE_REFUSE + random_below(5);
    int nth = 1 + random_below(30);

    trace("call %d from now to oned meets fault %d", nth, fault);
    fake_oned_fail_call(NULL, nth, fault);
    return true;
}

static bool
spoil_object(void)
{
    static const enum fake_kind kinds[] = {FAKE_VM, FAKE_VM, FAKE_HOST, FAKE_VNET, FAKE_DOCUMENT};
    enum fake_kind kind = kinds[random_below(G_N_ELEMENTS(kinds))];
    const GPtrArray *pool = kind == FAKE_VM ? world.vms : fake_oned.pools[kind];

    if (left.object || !pool->len) {
        return false;
    }

    struct fake_object *unreadable = pool->pdata[random_below((int)pool->len)];

    unreadable->flaw = random_percent(50) ? FAKE_DAMAGED : FAKE_BAD_TEXT;
    trace("'%s' is %s", unreadable->name,
          unreadable->flaw == FAKE_DAMAGED ? "damaged" : "bad text");
    left.object = 2 * faults_random_duration();
    return true;
}

static bool
cut_connections(void)
{
    int host = world_random_hypervisor();

    if (tasks_is_alone()) {
        return false;
    }
    trace("the connections to host %d are cut", host);
    fake_machine_cut_connections(world.machines[host]);
    return true;
}

void
faults_edit_port(const struct world_port *port, bool opens)
{
    int tenant = random_below(N_TENANTS);

    if (port->kind == ON_RACK) {
        rack_faults_edit_gpu(port, tenant, opens);
        return;
    }
    if (port->kind == ON_INFINIBAND) {
        if (opens) {
            fake_fabric_add_member(cloud.fabric, world.tenants[tenant].pkey, port->guid);
        } else {
            fake_fabric_remove_member(cloud.fabric, world.tenants[tenant].pkey, port->guid);
        }
        judge_port_disturbed(port, opens ? 1U << tenant : 0);
        trace("someone edits %s", world_describe(port));
        return;
    }

    g_autofree char *path = g_strdup_printf("vrf/spx%d", world.tenants[tenant].vni);
    bool has_vrf = fake_leaf_has(port->leaf, path);

    fake_leaf_set_port(port->leaf, port->leaf_port, has_vrf ? path + strlen("vrf/") : "spxpark",
                       port->gateway, opens);
    if (opens) {
        /* A VRF whose apply was lost has no VNI. */
        judge_port_disturbed(port, (has_vrf ? 1U << tenant : 0) | world_networks(port));
    } else {
        judge_port_disturbed(port, 0);
    }
    trace("someone edits %s", world_describe(port));
}

static bool
edit_port(void)
{
    const struct world_port *port = world_random_port();

    faults_edit_port(port, random_percent(60));
    return true;
}

static bool
reboot_leaf(void)
{
    int n = random_below(CLOUD_LEAVES);
    bool blank = random_percent(30);

    trace("leaf %d reboots%s", n, blank ? ", blank" : "");
    fake_leaf_reboot(cloud.leaves[n], blank);
    FOR_EACH_VALUE (struct world_port, port, world.ports) {
        if (blank && port->leaf == cloud.leaves[n]) {
            judge_port_disturbed(port, 0);
        }
    }
    return true;
}

/* With -1, as a restart of Fabric Manager that restores nothing. */
static void
leave_active(int host, int id)
{
    FOR_EACH_VALUE (struct partition, partition, world.machines[host]->board->partitions) {
        partition->active = partition->id == id;
    }
    judge_gpus_disturbed(host);
}

static bool
edit_partition(void)
{
    int host = random_below(CLOUD_HOSTS);
    int id = random_below(N_PARTITIONS);

    trace("someone leaves only partition %d of host %d active", id, host);
    leave_active(host, id);
    return true;
}

static bool
restart_service_vm(void)
{
    int host = random_below(CLOUD_HOSTS);

    trace("the Service VM of host %d restarts", host);
    leave_active(host, -1);
    world.machines[host]->fabric_manager_down = "the Service VM is starting";
    left.hosts[host] = faults_random_duration();
    return true;
}

static bool
reboot_host(void)
{
    int host = world_random_hypervisor();

    /* No driver would outlive it. */
    if (!tasks_is_alone()) {
        return false;
    }
    trace("host %d reboots", host);
    fake_machine_reboot(world.machines[host]);
    return true;
}

const struct operation fault_operations[] = {
    {"spoil-leaf", 30, spoil_leaf},
    {"kill-leaf-in-maintenance", 300, kill_leaf_in_maintenance},
    {"spoil-fabric", 15, spoil_fabric},
    {"spoil-host", 17, spoil_host},
    {"hang-host", 10, hang_host},
    {"set-clock", 10, faults_set_clock},
    {"spoil-oned", 5, spoil_oned},
    {"spoil-oned-call", 20, spoil_oned_call},
    {"unreadable-object", 25, spoil_object},
    {"cut", 20, cut_connections},
    {"edit-port", 40, edit_port},
    {"reboot-leaf", 8, reboot_leaf},
    {"edit-partition", 10, edit_partition},
    {"restart-service-vm", 4, restart_service_vm},
    {"reboot-host", 3, reboot_host},
    {0},
};
