#include "jobs.h"

#include "cloud.h"
#include "placement/job_choice.h"
#include "placement/packing.h"
#include "placement/serving.h"
#include "util/each.h"

#define SEEDS 3
#define HOUR 3600
#define ARRIVAL_HOURS 100
#define ROUND_SECONDS 60
#define OWNERS 8
#define JOB_SHARE 0.04 /* Of the arrivals. */
#define JOB_MIN_HOSTS 2
#define JOB_MAX_HOSTS 8

enum policy {
    OURS,
    FIRST_COME, /* Nothing starts while an earlier request waits. */
    VM_BY_VM,   /* The VMs do not name their job. */
};

/* One VM, or a job. */
struct arrival {
    int time;
    int seconds; /* It runs for so long once all its VMs have started. */
    int gpus;
    GPtrArray *vms; /* struct queued_vm */
    int started;    /* When the last of them did, or 0. */
    bool was_partial;
};

struct job_totals {
    double jobs, partial, job_hours, longest_hours, vms, vm_hours, gpu_hours;
};

static void
member_free(void *queued)
{
    vm_free((struct vm *)((struct queued_vm *)queued)->needs.vm);
    queued_vm_free(queued);
}

static void
arrival_free(void *arrival)
{
    g_ptr_array_unref(((struct arrival *)arrival)->vms);
    g_free(arrival);
}

static void
add_member(struct arrival *arrival, int id, int owner, char *job, int size)
{
    struct vm *vm = vm_new(id);

    vm->state = STATE_PENDING;
    vm->uid = owner;
    vm->created = arrival->time;
    vm->job = job;
    vm->job_size = job ? g_strdup_printf("%d", size) : NULL;
    for (int i = 0; i < arrival->gpus; i++) {
        requests_add(vm->requests, &(struct request){.id = h100});
    }
    g_ptr_array_add(arrival->vms,
                    queued_vm_new(&(struct vm_needs){.requests = vm->requests, .vm = vm}));
}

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
        struct arrival *arrival = g_new0(struct arrival, 1);
        bool is_job = g_rand_double(random) < JOB_SHARE;
        int size = is_job ? g_rand_int_range(random, JOB_MIN_HOSTS, JOB_MAX_HOSTS + 1) : 1;
        int owner = g_rand_int_range(random, 0, OWNERS);

        arrival->time = (int)(hours * HOUR);
        arrival->seconds = (int)exponential(random, HOUR);
        arrival->gpus = is_job ? GPUS : draw_size(random);
        arrival->vms = g_ptr_array_new_with_free_func(member_free);
        for (int i = 0; i < size; i++) {
            add_member(arrival, id++, owner,
                       is_job && names_jobs ? g_strdup_printf("%u", arrivals->len) : NULL, size);
        }
        g_ptr_array_add(arrivals, arrival);
    }
    return arrivals;
}

static void
place_vms(void *offers, const GPtrArray *vms)
{
    struct choice choice;

    FOR_EACH (struct queued_vm, queued, vms) {
        if (packing_best(offers, &queued->needs, &choice)) {
            queued->choice = choice;
            choice_take(&choice);
        }
    }
}

static bool
confirm_job(void *offers G_GNUC_UNUSED, struct queue_entry *job G_GNUC_UNUSED,
            bool *again G_GNUC_UNUSED)
{
    return true;
}

static void
serve(enum policy policy, const GPtrArray *active, GPtrArray *offers,
      const struct settings *settings, int now)
{
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    g_autoptr(GPtrArray) running = g_ptr_array_new();

    FOR_EACH (struct arrival, arrival, active) {
        FOR_EACH (struct queued_vm, queued, arrival->vms) {
            if (!queued->choice.offer) {
                g_ptr_array_add(pending, queued);
                continue;
            }
            g_ptr_array_add(running, (void *)queued->needs.vm);
            for (guint i = 0; i < queued->choice.count; i++) {
                ((struct host_device *)queued->choice.slots[i]->device)->vm_id =
                    queued->needs.vm->id;
            }
        }
    }

    g_autoptr(GPtrArray) entries = queue_gather(pending, NULL, offers);

    if (policy == VM_BY_VM) {
        place_vms(offers, pending);
    } else if (policy == OURS) {
        serve_queue(entries, running, offers, settings, now,
                    &(struct serving_class){place_vms, confirm_job}, offers);
    } else {
        FOR_EACH (struct queue_entry, entry, entries) {
            if (job_choose(entry, offers) < entry->vms->len) {
                queue_entry_give_back(entry);
                break;
            }
        }
    }

    /* The scheduler makes its offers anew in each round. */
    FOR_EACH (struct offer, offer, offers) {
        FOR_EACH_VALUE (struct slot, slot, offer->slots) {
            slot->taken = slot->booked;
            slot->kept = false;
        }
    }
}

/* Notes how much of it has started, and returns whether it has ended. */
static bool
follow(struct arrival *arrival, int now)
{
    guint placed = 0;

    FOR_EACH (struct queued_vm, queued, arrival->vms) {
        placed += queued->choice.offer != NULL;
    }
    arrival->was_partial |= placed && placed < arrival->vms->len;
    if (placed == arrival->vms->len && !arrival->started) {
        arrival->started = now;
    }
    return arrival->started && now + ROUND_SECONDS >= arrival->started + arrival->seconds;
}

static void
end(const struct arrival *arrival)
{
    FOR_EACH (struct queued_vm, queued, arrival->vms) {
        for (guint i = 0; i < queued->choice.count; i++) {
            ((struct host_device *)queued->choice.slots[i]->device)->vm_id = -1;
        }
        queued_vm_give_back(queued);
    }
}

static struct job_totals
sum_up(const GPtrArray *arrivals)
{
    struct job_totals totals = {0};

    FOR_EACH (struct arrival, arrival, arrivals) {
        double waited = (double)(arrival->started - arrival->time) / HOUR;
        int ran = CLAMP(ARRIVAL_HOURS * HOUR - arrival->started, 0, arrival->seconds);

        totals.gpu_hours += (double)ran / HOUR * arrival->gpus * arrival->vms->len;
        if (arrival->vms->len == 1) {
            totals.vms++;
            totals.vm_hours += waited;
            continue;
        }
        totals.jobs++;
        totals.partial += arrival->was_partial;
        totals.job_hours += waited;
        totals.longest_hours = MAX(totals.longest_hours, waited);
    }
    return totals;
}

/* It goes on until all that has arrived has run. */
static struct job_totals
replay(const GPtrArray *hosts, enum policy policy, int seed)
{
    g_autoptr(settings_t) settings = settings_parse("", NULL);
    g_autoptr(GPtrArray) arrivals = draw_arrivals(seed, policy != VM_BY_VM);
    g_autoptr(GPtrArray) offers = g_ptr_array_new_with_free_func(offer_free);
    g_autoptr(GPtrArray) active = g_ptr_array_new();
    guint next = 0;

    FOR_EACH (struct host, host, hosts) {
        g_ptr_array_add(offers, offer_new(host, &(struct terms){.settings = settings}, -1));
    }
    for (int now = ROUND_SECONDS; next < arrivals->len || active->len; now += ROUND_SECONDS) {
        while (next < arrivals->len && ((struct arrival *)arrivals->pdata[next])->time <= now) {
            g_ptr_array_add(active, arrivals->pdata[next++]);
        }
        serve(policy, active, offers, settings, now);
        for (guint i = active->len; i > 0; i--) {
            struct arrival *arrival = active->pdata[i - 1];

            if (follow(arrival, now)) {
                end(arrival);
                g_ptr_array_remove_index(active, i - 1);
            }
        }
    }
    return sum_up(arrivals);
}

void
measure_jobs(const GPtrArray *hosts, json_t *figures)
{
    static const char *const suffixes[] = {"", "_first_come", "_vm_by_vm"};

    for (int seed = 1; seed <= SEEDS; seed++) {
        for (enum policy policy = OURS; policy <= VM_BY_VM; policy++) {
            struct job_totals totals = replay(hosts, policy, seed);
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
