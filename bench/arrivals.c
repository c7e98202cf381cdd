#include "arrivals.h"

#include "cloud.h"
#include "placement/job_choice.h"
#include "placement/packing.h"
#include "placement/serving.h"
#include "util/each.h"

static void
member_free(void *queued)
{
    vm_free((struct vm *)((struct queued_vm *)queued)->needs.vm);
    queued_vm_free(queued);
}

struct arrival *
arrival_new(void)
{
    return g_memdup2(&(struct arrival){.vms = g_ptr_array_new_with_free_func(member_free)},
                     sizeof(struct arrival));
}

void
arrival_free(void *arrival)
{
    g_ptr_array_unref(((struct arrival *)arrival)->vms);
    g_free(arrival);
}

void
arrival_add_member(struct arrival *arrival, int id, int owner, char *job, int size)
{
    struct vm *vm = vm_new(id);

    vm->state = STATE_PENDING;
    vm->uid = owner;
    vm->created = arrival->time;
    vm->job = job;
    vm->job_size = job ? g_strdup_printf("%d", size) : NULL;
    for (int i = 0; i < arrival->gpus; i++) {
        requests_add(vm->requests, &(struct request){.id = {VENDOR_NVIDIA, 0, h100.class}});
    }
    g_ptr_array_add(arrival->vms,
                    queued_vm_new(&(struct vm_needs){.requests = vm->requests, .vm = vm}));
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

/* By where the hosts stand, whatever placement was told of that. */
static bool
lies_in_one_rack(const struct arrival *arrival)
{
    const struct queued_vm *first = arrival->vms->pdata[0];

    FOR_EACH (struct queued_vm, queued, arrival->vms) {
        if (RACK_OF(queued->choice.offer->host->id) != RACK_OF(first->choice.offer->host->id)) {
            return false;
        }
    }
    return true;
}

/* Notes how much of it has started, and returns whether it has ended. */
static bool
follow(struct arrival *arrival, int now, int next_round)
{
    guint placed = 0;

    FOR_EACH (struct queued_vm, queued, arrival->vms) {
        placed += queued->choice.offer != NULL;
    }
    arrival->was_partial |= placed && placed < arrival->vms->len;
    if (placed == arrival->vms->len && !arrival->started) {
        arrival->started = now;
        arrival->was_whole = lies_in_one_rack(arrival);
    }
    return arrival->started && next_round >= arrival->started + arrival->seconds;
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
        totals.whole += arrival->was_whole;
        totals.job_hours += waited;
        totals.longest_hours = MAX(totals.longest_hours, waited);
    }
    return totals;
}

struct job_totals
arrivals_replay(const GPtrArray *arrivals, const GPtrArray *hosts, enum policy policy,
                int round_seconds)
{
    g_autoptr(settings_t) settings = settings_parse("", NULL);
    g_autoptr(GPtrArray) offers = g_ptr_array_new_with_free_func(offer_free);
    g_autoptr(GPtrArray) active = g_ptr_array_new();
    guint next = 0;

    FOR_EACH (struct host, host, hosts) {
        g_ptr_array_add(offers, offer_new(host, &(struct terms){.settings = settings}, -1));
    }
    for (int now = round_seconds; next < arrivals->len || active->len; now += round_seconds) {
        while (next < arrivals->len && ((struct arrival *)arrivals->pdata[next])->time <= now) {
            g_ptr_array_add(active, arrivals->pdata[next++]);
        }
        serve(policy, active, offers, settings, now);
        for (guint i = active->len; i > 0; i--) {
            struct arrival *arrival = active->pdata[i - 1];

            if (follow(arrival, now, now + round_seconds)) {
                end(arrival);
                g_ptr_array_remove_index(active, i - 1);
            }
        }
    }
    return sum_up(arrivals);
}
