#include "jobs.h"

#include "arrivals.h"
#include "cloud.h"

#define SEEDS 3
#define ROUND_SECONDS 60
#define JOB_SHARE 0.04 /* Of the arrivals. */
#define JOB_MIN_HOSTS 2
#define JOB_MAX_HOSTS 8

static GPtrArray *
draw_arrivals(int seed, bool names_jobs)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    GPtrArray *arrivals = g_ptr_array_new_with_free_func(arrival_free);
    double mean_gpus =
        (1 - JOB_SHARE) * mean_size() + JOB_SHARE * GPUS * (JOB_MIN_HOSTS + JOB_MAX_HOSTS) / 2;
    double hours = 0;
    int id = 0;

    while ((hours += exponential(random, mean_gpus / (LOAD * HOSTS * GPUS))) < ARRIVAL_HOURS) {
        struct arrival *arrival = arrival_new();
        bool is_job = g_rand_double(random) < JOB_SHARE;
        int size = is_job ? g_rand_int_range(random, JOB_MIN_HOSTS, JOB_MAX_HOSTS + 1) : 1;
        int owner = g_rand_int_range(random, 0, OWNERS);

        arrival->time = (int)(hours * HOUR);
        arrival->seconds = (int)exponential(random, HOUR);
        arrival->gpus = is_job ? GPUS : draw_size(random);
        for (int i = 0; i < size; i++) {
            arrival_add_member(arrival, id++, owner,
                               is_job && names_jobs ? g_strdup_printf("%u", arrivals->len) : NULL,
                               size);
        }
        g_ptr_array_add(arrivals, arrival);
    }
    return arrivals;
}

void
measure_jobs(const GPtrArray *hosts, json_t *figures)
{
    static const char *const suffixes[] = {"", "_first_come", "_vm_by_vm"};

    for (int seed = 1; seed <= SEEDS; seed++) {
        for (enum policy policy = OURS; policy <= VM_BY_VM; policy++) {
            g_autoptr(GPtrArray) arrivals = draw_arrivals(seed, policy != VM_BY_VM);
            struct job_totals totals = arrivals_replay(arrivals, hosts, policy, ROUND_SECONDS);
            const char *suffix = suffixes[policy];

            add_figure(figures, "job_partial", suffix, totals.partial / totals.jobs / SEEDS);
            add_figure(figures, "job_wait", suffix, totals.job_hours / totals.jobs / SEEDS);
            add_figure(figures, "job_longest_wait", suffix, totals.longest_hours / SEEDS);
            add_figure(figures, "job_others_wait", suffix, totals.vm_hours / totals.vms / SEEDS);
            add_figure(figures, "job_gpu_hours", suffix, totals.gpu_hours / SEEDS);
        }
    }
    json_put(figures, "job_partial/target", json_real(0));
}
