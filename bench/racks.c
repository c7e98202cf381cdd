#include "racks.h"

#include <math.h>

#include "arrivals.h"
#include "cloud.h"
#include "model/plane.h"

#define SEEDS 3
#define ROUND_SECONDS 300
#define TRAY_GPUS 4
#define JOB_SHARE 0.5 /* Of the arrivals. */
#define JOB_MIN_TRAYS 2

static const char *
island_of(const struct wire *wire)
{
    return wire_value(wire, "RACK");
}

static const char *
fabric_of(const struct settings *settings G_GNUC_UNUSED, const struct host *host G_GNUC_UNUSED,
          const struct wire *wire)
{
    return island_of(wire);
}

/* All that placement asks of a plane, without the files that describe real domains. */
static const struct plane rack_plane = {.fabric_of = fabric_of};
static const struct port_role tray_role = {
    .plane = &rack_plane, .attributes = {{"RACK", NULL}}, .island = island_of};

static struct host *
tray_new(int id, int island)
{
    struct host *host = host_new(id, "tray");
    g_autofree char *rack = g_strdup_printf("rack%d", island);

    host->reported.has_gate = true;
    for (pci_address_t address = 1; address <= TRAY_GPUS; address++) {
        struct wire *wire = wire_new_empty(address, &tray_role);

        wire_set(wire, "RACK", rack, true);
        wire->key = g_strdup_printf("%d %d", id, (int)address);
        g_ptr_array_add(host->wires, wire);
        g_array_append_vals(host->devices,
                            &(struct host_device){.address = address,
                                                  .id = {VENDOR_NVIDIA, 0x2941, 0x0302},
                                                  .vm_id = -1,
                                                  .numa_node = address > TRAY_GPUS / 2},
                            1);
    }
    return host;
}

/* Placement that ignores racks takes all trays for one island. */
static GPtrArray *
list_trays(bool knows_racks)
{
    GPtrArray *hosts = g_ptr_array_new_with_free_func(host_free);

    for (int id = 0; id < RACKS * TRAYS; id++) {
        g_ptr_array_add(hosts, tray_new(id, knows_racks ? RACK_OF(id) : 0));
    }
    return hosts;
}

static GPtrArray *
draw_arrivals(int seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    GPtrArray *arrivals = g_ptr_array_new_with_free_func(arrival_free);
    double mean_gpus =
        (1 - JOB_SHARE) * (1 + TRAY_GPUS) / 2 + JOB_SHARE * TRAY_GPUS * (JOB_MIN_TRAYS + TRAYS) / 2;
    double gap = mean_gpus / (LOAD * RACKS * TRAYS * TRAY_GPUS);
    double hours = 0;
    int id = 0;

    while ((hours += exponential(random, gap)) < ARRIVAL_HOURS) {
        struct arrival *arrival = arrival_new();
        bool is_job = g_rand_double(random) < JOB_SHARE;
        int size = is_job ? g_rand_int_range(random, JOB_MIN_TRAYS, TRAYS + 1) : 1;
        int owner = g_rand_int_range(random, 0, OWNERS);

        arrival->time = (int)(hours * HOUR);
        /* Whole rounds, or the wait for the next round would add to the load. */
        arrival->seconds =
            ROUND_SECONDS * (int)fmax(1, round(exponential(random, HOUR) / ROUND_SECONDS));
        arrival->gpus = is_job ? TRAY_GPUS : g_rand_int_range(random, 1, TRAY_GPUS + 1);
        for (int i = 0; i < size; i++) {
            arrival_add_member(arrival, id++, owner,
                               is_job ? g_strdup_printf("%u", arrivals->len) : NULL, size);
        }
        g_ptr_array_add(arrivals, arrival);
    }
    return arrivals;
}

void
measure_racks(json_t *figures)
{
    for (int knows_racks = 1; knows_racks >= 0; knows_racks--) {
        g_autoptr(GPtrArray) hosts = list_trays(knows_racks);
        const char *suffix = knows_racks ? "" : "_ignoring_racks";

        for (int seed = 1; seed <= SEEDS; seed++) {
            g_autoptr(GPtrArray) arrivals = draw_arrivals(seed);
            struct job_totals totals = arrivals_replay(arrivals, hosts, OURS, ROUND_SECONDS);

            add_figure(figures, "nvl72_whole", suffix, totals.whole / totals.jobs / SEEDS);
            add_figure(figures, "nvl72_gpu_hours", suffix, totals.gpu_hours / SEEDS);
            add_figure(figures, "nvl72_wait", suffix, totals.job_hours / totals.jobs / SEEDS);
            add_figure(figures, "nvl72_longest_wait", suffix, totals.longest_hours / SEEDS);
            add_figure(figures, "nvl72_others_wait", suffix, totals.vm_hours / totals.vms / SEEDS);
        }
    }
    json_put(figures, "nvl72_whole/target", json_real(0.99));
}
