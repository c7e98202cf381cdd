/* Replays the same arrivals under three ways of placing VMs.  See docs/performance.md. */
#include <math.h>
#include <stdio.h>

#include "cloud.h"
#include "jobs.h"
#include "placement/packing.h"
#include "racks.h"
#include "util/each.h"
#include "util/json.h"
#include "util/program.h"

#define ARRIVALS 10000
#define SEEDS 10

struct cloud {
    GPtrArray *offers;
    double busy_until[HOSTS][GPUS];
    unsigned free[HOSTS];
};

struct bench_totals {
    double gpu_hours, started, valid, eights_asked, eights_started;
};

/* Returns the GPUs, or none, and sets the host. */
typedef unsigned policy_fn(const struct cloud *cloud, int size, int *host);

static unsigned
first_free(unsigned free, int size)
{
    for (int gpu = GPUS - 1; gpu >= 0 && gpus_count(free) > size; gpu--) {
        free &= ~(1U << gpu);
    }
    return gpus_count(free) == size ? free : 0;
}

static unsigned
first_fit(const struct cloud *cloud, int size, int *host)
{
    for (*host = 0; *host < HOSTS; ++*host) {
        if (gpus_count(cloud->free[*host]) >= size) {
            return first_free(cloud->free[*host], size);
        }
    }
    return 0;
}

static unsigned
best_fit(const struct cloud *cloud, int size, int *host)
{
    int fewest = GPUS + 1;

    for (int i = 0; i < HOSTS; i++) {
        if (gpus_count(cloud->free[i]) >= size && gpus_count(cloud->free[i]) < fewest) {
            fewest = gpus_count(cloud->free[i]);
            *host = i;
        }
    }
    return fewest <= GPUS ? first_free(cloud->free[*host], size) : 0;
}

static unsigned
ours(const struct cloud *cloud, int size, int *host)
{
    g_autoptr(GPtrArray) requests = requests_new();
    struct choice choice;
    unsigned gpus = 0;

    for (int i = 0; i < size; i++) {
        requests_add(requests, &(struct request){.id = h100});
    }
    FOR_EACH (struct offer, offer, cloud->offers) {
        FOR_EACH_VALUE (struct slot, slot, offer->slots) {
            slot->booked = slot->taken =
                !(cloud->free[offer->host->id] >> (slot->device->address - 1) & 1);
        }
    }

    if (!packing_best(cloud->offers, &(struct vm_needs){.requests = requests}, &choice)) {
        return 0;
    }
    for (guint i = 0; i < choice.count; i++) {
        gpus |= 1U << (choice.slots[i]->device->address - 1);
    }
    *host = choice.offer->host->id;
    return gpus;
}

static void
advance(struct cloud *cloud, double now)
{
    for (int host = 0; host < HOSTS; host++) {
        cloud->free[host] = 0;
        for (int gpu = 0; gpu < GPUS; gpu++) {
            cloud->free[host] |= (unsigned)(cloud->busy_until[host][gpu] <= now) << gpu;
        }
    }
}

/* A VM lives for an hour on average. */
static struct bench_totals
replay(GPtrArray *offers, policy_fn *policy, int seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    struct cloud cloud = {.offers = offers};
    struct bench_totals tally = {0};
    double now = 0;

    for (int i = 0; i < ARRIVALS; i++) {
        int size = draw_size(random);
        double hours = exponential(random, 1);
        int host = 0;

        now += exponential(random, mean_size() / (LOAD * HOSTS * GPUS));
        advance(&cloud, now);

        unsigned gpus = policy(&cloud, size, &host);

        g_assert(!gpus || (gpus_count(gpus) == size && !(gpus & ~cloud.free[host])));
        for (int gpu = 0; gpu < GPUS; gpu++) {
            if (gpus >> gpu & 1) {
                cloud.busy_until[host][gpu] = now + hours;
            }
        }
        tally.gpu_hours += gpus_count(gpus) * hours;
        tally.started += gpus != 0;
        tally.valid += is_partition(gpus);
        tally.eights_asked += size == GPUS;
        tally.eights_started += size == GPUS && gpus;
    }
    return tally;
}

static void
measure_boards(json_t *figures)
{
    static const struct {
        const char *suffix;
        policy_fn *policy;
    } policies[] = {{"", ours}, {"_first_fit", first_fit}, {"_best_fit", best_fit}};
    g_autoptr(settings_t) settings = settings_parse("", NULL);
    g_autoptr(GPtrArray) hosts = g_ptr_array_new_with_free_func(host_free);
    g_autoptr(GPtrArray) offers = g_ptr_array_new_with_free_func(offer_free);

    for (int i = 0; i < HOSTS; i++) {
        g_ptr_array_add(hosts, h100_host(i));
        g_ptr_array_add(offers,
                        offer_new(hosts->pdata[i], &(struct terms){.settings = settings}, -1));
    }
    for (int seed = 1; seed <= SEEDS; seed++) {
        double baseline = replay(offers, best_fit, seed).gpu_hours;

        for (size_t i = 0; i < G_N_ELEMENTS(policies); i++) {
            struct bench_totals tally = replay(offers, policies[i].policy, seed);

            add_figure(figures, "placement_valid", policies[i].suffix,
                       tally.valid / tally.started / SEEDS);
            add_figure(figures, "placement_use", policies[i].suffix,
                       tally.gpu_hours / baseline / SEEDS);
            add_figure(figures, "placement_accept_8", policies[i].suffix,
                       tally.eights_started / tally.eights_asked / SEEDS);
        }
    }
    json_put(figures, "placement_valid/target", json_real(1));
    json_put(figures, "placement_use/target", json_real(0.995));
    measure_jobs(hosts, figures);
}

/* Only the cloud that 'names' ask about, unless there are none. */
static json_t *
measure(char **names)
{
    json_t *figures = json_object();
    bool wants_boards = !*names;
    bool wants_racks = !*names;

    for (char **name = names; *name; name++) {
        wants_racks |= g_str_has_prefix(*name, "nvl72");
        wants_boards |= !g_str_has_prefix(*name, "nvl72");
    }
    if (wants_boards) {
        measure_boards(figures);
    }
    if (wants_racks) {
        measure_racks(figures);
    }
    return figures;
}

/* The figures of the racks make sense only together. */
static bool
is_asked_for(char **names, const char *name)
{
    const char *const *list = (const char *const *)names;

    return g_strv_contains(list, name) ||
           (g_str_has_prefix(name, "nvl72") && g_strv_contains(list, "nvl72_whole"));
}

int
main(int argc, char **argv)
{
    g_autoptr(GOptionContext) parser = g_option_context_new("[NAME...]");
    g_autoptr(GError) error = NULL;
    gboolean as_json = FALSE;

    program_start();
    g_option_context_add_main_entries(
        parser,
        (GOptionEntry[]){{"json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Print one JSON object", NULL},
                         {0}},
        NULL);
    if (!g_option_context_parse(parser, &argc, &argv, &error)) {
        return error_report(error);
    }

    g_autoptr(json_t) figures = measure(argv + 1);
    g_autoptr(json_t) chosen = json_object();
    const char *name = NULL;
    json_t *figure = NULL;
    bool all_met = true;

    for (int i = 1; i < argc; i++) {
        if (!json_object_get(figures, argv[i])) {
            error_set(&error, ERROR_USAGE, "there is no figure '%s'; name none to see all",
                      argv[i]);
            return error_report(error);
        }
    }
    json_object_foreach (figures, name, figure) {
        double value = round(json_real_value(json_at(figure, "value")) * 1e6) / 1e6;
        json_t *target = json_at(figure, "target");

        if (argc > 1 && !is_asked_for(argv + 1, name)) {
            continue;
        }

        bool is_ceiling = g_str_has_prefix(name, "job");

        if (target) {
            all_met &=
                is_ceiling ? value <= json_real_value(target) : value >= json_real_value(target);
        }
        json_object_set_new(chosen, name,
                            json_pack("{s:f, s:O?}", "value", value, "target", target));
        if (!as_json) {
            printf(target ? "%-40s %.4f  (at %s %g)\n" : "%-40s %.4f\n", name, value,
                   is_ceiling ? "most" : "least", json_real_value(target));
        }
    }
    if (as_json) {
        json_dumpf(chosen, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
        putchar('\n');
    }
    return program_end(all_met ? STATUS_OK : STATUS_FAILED);
}
