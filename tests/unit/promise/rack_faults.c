/* What goes wrong in an NVL72 rack: NMX-C fails, others edit its partitions, and hardware breaks.
 */
#include "unit/promise/model.h"

#define HOG_PARTITION 8
#define MULTICAST_GROUPS 1024
#define GPU_HEALTHY 1
#define GPU_NO_NVLINK 3

static struct model_rack {
    struct fake_nmxc_faults faults;
    bool is_cutting; /* Its faults are those for a killed program's call. */

    /* How many more operations each of these lasts. */
    int faults_left;
    int hog_left;
} racks[N_RACKS];

static int unhealthy_left[MOST_PORTS];
static bool has_old_wiring[MOST_HOSTS];

static void
before_call(struct fake_nmxc *nmxc, const char *call, void *data)
{
    struct model_rack *rack = data;
    bool arrives = faults_begin_call(call);
    struct fake_nmxc_faults faults = rack->faults;

    faults.down |= !arrives;
    if (!arrives || rack->is_cutting) {
        fake_nmxc_set_faults(nmxc, faults);
    }
    rack->is_cutting = !arrives;
}

void
rack_faults_start(void)
{
    for (int rack = 0; rack < world.n_racks; rack++) {
        fake_nmxc_before_call(world.racks[rack], before_call, &racks[rack]);
    }
}

static void
set_faults(int rack, struct fake_nmxc_faults faults)
{
    racks[rack].faults = faults;
    fake_nmxc_set_faults(world.racks[rack], faults);
}

void
rack_faults_age(int passed)
{
    for (int rack = 0; rack < world.n_racks; rack++) {
        /* A rack that is down takes no call, so none would end this. */
        if (racks[rack].is_cutting) {
            racks[rack].is_cutting = false;
            set_faults(rack, racks[rack].faults);
        }
        if (faults_ends_now(&racks[rack].faults_left, passed)) {
            trace("NMX-C of %s is well again", racks_name(rack));
            set_faults(rack, (struct fake_nmxc_faults){0});
        }
        if (faults_ends_now(&racks[rack].hog_left, passed)) {
            trace("%s has multicast groups again", racks_name(rack));
            fake_nmxc_delete(world.racks[rack], HOG_PARTITION);
        }
    }
    FOR_EACH_VALUE (struct world_port, gpu, world.ports) {
        if (faults_ends_now(&unhealthy_left[gpu->index], passed)) {
            trace("%s is healthy again", gpu->name);
            fake_nmxc_set_health(world.racks[gpu->rack], racks_uid(gpu), GPU_HEALTHY);
        }
    }
}

static bool
spoil_nmxc(void)
{
    static const struct {
        const char *name;
        struct fake_nmxc_faults faults;
    } kinds[] = {
        {"is down", {.down = true}},
        {"hangs", {.hangs = true}},
        {"is offline", {.control_plane = 1}},
        {"is another rack's", {.uuid = "00000000-0000-4000-8000-000000000000"}},
        {"refuses writes", {.refuses_write = 3}},
        {"loses writes", {.loses_write = true}},
        {"loses writes", {.loses_write = true}},
        {"says that writes time out", {.write_times_out = true}},
        {"writes slowly", {.call_seconds = 2}},
        {"cuts a call", {.cut_at = 1}},
        {"cuts a write", {.cut_write_at = 1}},
        {"cuts the reply to a write", {.cut_write_at = 1, .cut_after = true}},
    };
    int rack = racks_random_gpu()->rack;
    int kind = random_below(G_N_ELEMENTS(kinds));
    struct fake_nmxc_faults faults = kinds[kind].faults;

    faults.cut_at *= 1 + random_below(12);
    faults.cut_write_at *= 1 + random_below(2);
    trace("NMX-C of %s %s", racks_name(rack), kinds[kind].name);
    set_faults(rack, faults);
    racks[rack].faults_left = 2 * faults_random_duration();
    return true;
}

void
rack_faults_hang(int rack)
{
    trace("NMX-C of %s hangs", racks_name(rack));
    set_faults(rack, (struct fake_nmxc_faults){.hangs = true});
    racks[rack].faults_left = faults_random_duration();
}

static void
move_gpu(const struct world_port *gpu, int id)
{
    fake_nmxc_move(world.racks[gpu->rack], racks_uid(gpu), id);
    judge_port_disturbed(gpu, world_networks(gpu));
    trace("someone moves %s", world_describe(gpu));
}

/* Unless it exists.  Returns its id. */
static int
make_partition(int rack, int id, const char *name, bool by_location)
{
    if (!racks_has_partition(rack, id)) {
        fake_nmxc_create(world.racks[rack], id, name, 0, by_location);
    }
    return id;
}

static int
make_tenants_partition(int rack, int tenant)
{
    return make_partition(rack, world.tenants[tenant].partition, racks_partition_name(tenant),
                          false);
}

void
rack_faults_edit_gpu(const struct world_port *gpu, int tenant, bool opens)
{
    move_gpu(gpu, opens ? make_tenants_partition(gpu->rack, tenant) : 0);
}

static void
delete_partition(int rack, int id)
{
    FOR_EACH_VALUE (struct world_port, gpu, world.ports) {
        if (gpu->fabric == FABRIC_OF_RACK(rack) &&
            fake_nmxc_partition_of(world.racks[rack], racks_uid(gpu)) == id) {
            judge_port_disturbed(gpu, 0);
        }
    }
    fake_nmxc_delete(world.racks[rack], id);
}

void
rack_faults_clear_up(void)
{
    for (int rack = 0; rack < world.n_racks; rack++) {
        fake_nmxc_move(world.racks[rack], racks_unwired_uid(rack), 0);
        delete_partition(rack, FOREIGN_PARTITION);
        for (int tenant = 0; tenant < N_TENANTS; tenant++) {
            int id = world.tenants[tenant].partition;

            if (g_strcmp0(fake_nmxc_partition_name(world.racks[rack], id),
                          racks_partition_name(tenant)) != 0) {
                delete_partition(rack, id);
            }
        }
    }
}

static bool
edit_partitions(void)
{
    const struct world_port *gpu = racks_random_gpu();
    struct fake_nmxc *nmxc = world.racks[gpu->rack];
    int tenant = random_below(N_TENANTS);
    int id = world.tenants[tenant].partition;

    switch (random_below(4)) {
    case 0:
        move_gpu(gpu, make_partition(gpu->rack, FOREIGN_PARTITION, "burn-in", random_percent(50)));
        break;
    case 1:
        trace("someone deletes partition %d of %s", id, racks_name(gpu->rack));
        delete_partition(gpu->rack, id);
        break;
    case 2:
        trace("someone puts an unwired GPU into partition %d of %s", id, racks_name(gpu->rack));
        fake_nmxc_move(nmxc, racks_unwired_uid(gpu->rack),
                       make_tenants_partition(gpu->rack, tenant));
        break;
    default:
        trace("someone takes the id %d in %s, if it is free", id, racks_name(gpu->rack));
        make_partition(gpu->rack, id, world.tenants[tenant].name, false);
    }
    return true;
}

static bool
spend_multicast(void)
{
    int rack = racks_random_gpu()->rack;
    int left = MULTICAST_GROUPS;

    if (racks_has_partition(rack, FAKE_NMXC_DEFAULT) || racks_has_partition(rack, HOG_PARTITION)) {
        return false;
    }
    for (int tenant = 0; tenant < N_TENANTS; tenant++) {
        left -=
            MAX(fake_nmxc_multicast_limit(world.racks[rack], world.tenants[tenant].partition), 0);
    }
    trace("someone spends the multicast groups of %s", racks_name(rack));
    fake_nmxc_create(world.racks[rack], HOG_PARTITION, "hog", left, false);
    racks[rack].hog_left = 3 * faults_random_duration();
    return true;
}

static bool
reset_rack(void)
{
    int rack = racks_random_gpu()->rack;

    trace("%s gets a factory reset", racks_name(rack));
    fake_nmxc_factory_reset(world.racks[rack], random_percent(50));
    FOR_EACH_VALUE (struct world_port, gpu, world.ports) {
        if (gpu->fabric == FABRIC_OF_RACK(rack)) {
            judge_port_disturbed(gpu, NETWORK_FOREIGN);
        }
    }
    return true;
}

static bool
replace_tray(void)
{
    const struct world_port *one = racks_random_gpu();

    /* No driver would outlive it. */
    if (!tasks_is_alone()) {
        return false;
    }
    trace("the tray of host %d is replaced", one->host);
    if (world.machines[one->host]) {
        fake_machine_reboot(world.machines[one->host]);
    }
    fake_nmxc_replace_tray(world.racks[one->rack], one->tray);
    has_old_wiring[one->host] = true;
    FOR_EACH_VALUE (struct world_port, gpu, world.ports) {
        if (gpu->kind == ON_RACK && gpu->host == one->host) {
            judge_port_disturbed(gpu, world_networks(gpu));
        }
    }
    return true;
}

bool
rack_faults_has_old_wiring(int host)
{
    return has_old_wiring[host];
}

void
rack_faults_note_import(int host)
{
    has_old_wiring[host] = false;
}

static bool
move_leader(void)
{
    int rack = racks_random_gpu()->rack;

    trace("NMX-C of %s moves", racks_name(rack));
    fake_nmxc_move_leader(world.racks[rack], random_below(FAKE_NMXC_SWITCHES));
    return true;
}

static bool
break_gpu(void)
{
    const struct world_port *gpu = racks_random_gpu();

    trace("%s loses its NVLink", gpu->name);
    fake_nmxc_set_health(world.racks[gpu->rack], racks_uid(gpu), GPU_NO_NVLINK);
    unhealthy_left[gpu->index] = 3 * faults_random_duration();
    return true;
}

const struct operation rack_fault_operations[] = {
    {"spoil-nmxc", 25, spoil_nmxc},     {"move-leader", 8, move_leader},
    {"edit-rack", 16, edit_partitions}, {"spend-multicast", 4, spend_multicast},
    {"factory-reset", 4, reset_rack},   {"break-gpu", 5, break_gpu},
    {"replace-tray", 4, replace_tray},  {0},
};
