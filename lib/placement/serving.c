#include "placement/serving.h"

#include "placement/islands.h"
#include "placement/job_choice.h"
#include "util/each.h"

#define JOB_TRIES 4
#define HOUR 3600

/* A request may never get the rest of what it needs.  So after each day of waiting it keeps nothing
 * for an hour, in which those behind it have their turn. */
#define KEEP_SECONDS (24 * HOUR)
#define PAUSE_SECONDS HOUR

struct serving {
    const GPtrArray *offers;
    const GPtrArray *cloud_vms;
    const struct settings *settings;
    gint64 now;
    const struct serving_class *class;
    void *context;
    GPtrArray *batch;    /* The VMs without a job that are still to be placed. */
    GHashTable *owners;  /* Those for whom devices are kept. */
    GHashTable *claimed; /* The slots that a request waits for, whether they are free yet or not. */
    int gpus_left;       /* How many more may be kept free. */
    int tray_gpus_left;
};

static bool
has_room(const struct serving *serving, struct queued_vm *queued)
{
    g_ptr_array_unref(queued_vm_rank(queued, serving->offers, &(guint){0}));
    return !queued->message;
}

/* So that the first of a tenant's VMs picks an island that has room for the others. */
static void
count_followers(const GPtrArray *batch)
{
    g_autoptr(GHashTable) by_tenant = g_hash_table_new(NULL, NULL);

    for (guint i = batch->len; i > 0; i--) {
        struct vm_needs *needs = &((struct queued_vm *)batch->pdata[i - 1])->needs;
        int gpus = (int)needs->requests->len - requests_count_nics(needs->requests);

        if (needs->tenant) {
            needs->gpus_to_follow = GPOINTER_TO_INT(g_hash_table_lookup(by_tenant, needs->tenant));
            g_hash_table_insert(by_tenant, (void *)needs->tenant,
                                GINT_TO_POINTER(needs->gpus_to_follow + gpus));
        }
    }
}

static void
place_batch(struct serving *serving)
{
    count_followers(serving->batch);
    if (!serving->class) {
        FOR_EACH (struct queued_vm, queued, serving->batch) {
            has_room(serving, queued);
        }
    } else if (serving->batch->len) {
        serving->class->place_vms(serving->context, serving->batch);
    }
    g_ptr_array_set_size(serving->batch, 0);
}

static bool
may_keep_more(const struct serving *serving, const struct queue_entry *entry)
{
    FOR_EACH (struct queued_vm, queued, entry->vms) {
        if (islands_are_asked_for(serving->offers, &queued->needs)) {
            return serving->tray_gpus_left > 0;
        }
    }
    return serving->gpus_left > 0;
}

/* The rule is the same for a job and for one VM, so naming a job gains nothing. */
static bool
may_keep_devices(const struct serving *serving, const struct queue_entry *entry)
{
    const struct vm *vm = queue_entry_last(entry);
    gint64 overdue = vm_age(vm, serving->now) - serving->settings->job_reserve_after;

    return serving->cloud_vms && vm->state == STATE_PENDING && overdue >= 0 &&
           overdue % (KEEP_SECONDS + PAUSE_SECONDS) < KEEP_SECONDS &&
           !g_hash_table_contains(serving->owners, GINT_TO_POINTER(vm->uid)) &&
           may_keep_more(serving, entry);
}

/* Keeps what is free of one VM's future place, unless that is over the limit.  'real' is the offer
 * that the choice's was emptied from. */
static bool
keep_place(struct serving *serving, const struct offer *real, const struct queued_vm *queued)
{
    const struct choice *choice = &queued->choice;
    int *left = real->is_tray ? &serving->tray_gpus_left : &serving->gpus_left;
    int gpus = 0;

    for (guint i = 0; i < choice->count; i++) {
        gpus += choice->slots[i]->gpu && !choice->slots[i]->busy;
    }
    if (gpus > *left) {
        return false;
    }
    *left -= gpus;
    for (guint i = 0; i < choice->count; i++) {
        struct slot *slot = offer_slot(real, choice->slots[i]->device->address);

        g_hash_table_add(serving->claimed, (void *)slot->device);
        if (!slot->taken) {
            slot->taken = slot->kept = true;
            slot->kept_for = queued->needs.vm->id;
        }
    }
    return true;
}

/* Finds the place that is nearest to being free.  Later requests cannot have its free devices, so
 * from round to round more of it comes free.  Returns for how many VMs a place is kept. */
static guint
keep_devices(struct serving *serving, const struct queue_entry *entry)
{
    g_autoptr(GPtrArray) emptied = offers_emptied(serving->offers);
    g_autoptr(GHashTable) own_vms = g_hash_table_new(NULL, NULL);

    /* Else an owner could keep a cloud idle for as long as it lets one small VM run. */
    FOR_EACH (struct vm, vm, serving->cloud_vms) {
        if (vm->uid == queue_entry_last(entry)->uid) {
            g_hash_table_add(own_vms, GINT_TO_POINTER(vm->id));
        }
    }
    FOR_EACH (struct offer, offer, emptied) {
        FOR_EACH_VALUE (struct slot, slot, offer->slots) {
            slot->taken = g_hash_table_contains(serving->claimed, slot->device) ||
                          g_hash_table_contains(own_vms, GINT_TO_POINTER(slot->device->vm_id));
        }
    }

    bool fits = job_choose_soonest(entry, emptied) == entry->vms->len;
    guint places = 0;

    for (guint i = 0; fits && i < emptied->len; i++) {
        FOR_EACH (struct queued_vm, queued, entry->vms) {
            if (queued->choice.offer == emptied->pdata[i]) {
                places += keep_place(serving, serving->offers->pdata[i], queued);
            }
        }
    }
    queue_entry_give_back(entry);
    if (fits) {
        g_hash_table_add(serving->owners, GINT_TO_POINTER(queue_entry_last(entry)->uid));
    }
    return places;
}

static void
serve_vm(struct serving *serving, const struct queue_entry *entry)
{
    struct queued_vm *queued = entry->vms->pdata[0];

    if (!may_keep_devices(serving, entry) || has_room(serving, queued)) {
        g_ptr_array_add(serving->batch, queued);
        return;
    }
    place_batch(serving);
    keep_devices(serving, entry);
}

static bool
lacks_service(const GPtrArray *offers)
{
    FOR_EACH (struct offer, offer, offers) {
        FOR_EACH_VALUE (struct slot, slot, offer->slots) {
            if (slot->away || (slot->gpu && (offer->trouble || offer->gpu_trouble))) {
                return true;
            }
        }
    }
    return false;
}

/* Why the job would not fit even if all VMs ended; NULL if it would. */
static char *
find_lasting_obstacle(const struct serving *serving, const struct queue_entry *job)
{
    g_autoptr(GPtrArray) emptied = offers_emptied(serving->offers);
    guint holds = job_choose_soonest(job, emptied);
    struct queued_vm *left_out = NULL;

    FOR_EACH (struct queued_vm, queued, job->vms) {
        if (!queued->choice.offer) {
            left_out = queued;
        }
    }
    queue_entry_give_back(job);
    if (!left_out) {
        return NULL;
    }
    g_ptr_array_unref(queued_vm_rank(left_out, emptied, &(guint){0}));
    if (obstacle_of(left_out->message) > OBSTACLE_FULL) {
        return obstacle_text(obstacle_of(left_out->message), "VM %d of its job: %s",
                             left_out->needs.vm->id, obstacle_reason(left_out->message));
    }
    if (lacks_service(emptied)) {
        return obstacle_text(OBSTACLE_BROKEN,
                             "the hosts and leaves in service hold only %u of its job's %u VMs",
                             holds, job->vms->len);
    }
    return obstacle_text(
        OBSTACLE_IMPOSSIBLE,
        "even if they were empty, its hosts would hold only %u of its job's %u VMs", holds,
        job->vms->len);
}

static bool
wants_only_trays(const struct queue_entry *job)
{
    FOR_EACH (struct queued_vm, queued, job->vms) {
        if (!queued->wants_tray) {
            return false;
        }
    }
    return true;
}

static gint64
seconds_until_split(const struct serving *serving, const struct queue_entry *job)
{
    return serving->settings->job_split_after - vm_age(queue_entry_last(job), serving->now);
}

static void
let_job_wait(struct serving *serving, const struct queue_entry *job, guint fit)
{
    /* That it could be whole says that its trays are no such obstacle. */
    char *lasting =
        job->is_whole && wants_only_trays(job) ? NULL : find_lasting_obstacle(serving, job);

    if (lasting) {
        queue_entry_tell(job, lasting);
        return;
    }

    guint places = may_keep_devices(serving, job) ? keep_devices(serving, job) : 0;
    g_autofree char *kept = g_strdup_printf("; devices are kept free for %u of them", places);

    if (job->is_whole) {
        queue_entry_tell(
            job,
            obstacle_text(
                OBSTACLE_FULL,
                "its job needs %u VMs in one NVLink domain, and %u fit now; it may be split in %d h%s",
                job->vms->len, fit, (int)(seconds_until_split(serving, job) + HOUR - 1) / HOUR,
                places ? kept : ""));
        return;
    }
    queue_entry_tell(job,
                     obstacle_text(OBSTACLE_FULL, "its job needs %u VMs at once, and %u fit now%s",
                                   job->vms->len, fit, places ? kept : ""));
}

static void
serve_job(struct serving *serving, struct queue_entry *job)
{
    bool again = true;

    place_batch(serving);
    job->is_whole =
        seconds_until_split(serving, job) > 0 && job_could_be_whole(job, serving->offers);
    for (int tries = 0; again && tries < JOB_TRIES; tries++) {
        guint fit = job_choose(job, serving->offers);

        if (fit < job->vms->len) {
            queue_entry_give_back(job);
            if (!tries) {
                let_job_wait(serving, job, fit);
            }
            return;
        }
        queue_entry_tell(job, NULL);
        again = false;
        if (serving->class && serving->class->confirm_job(serving->context, job, &again)) {
            return;
        }
        queue_entry_give_back(job);
    }
}

void
serve_queue(const GPtrArray *entries, const GPtrArray *cloud_vms, const GPtrArray *offers,
            const struct settings *settings, gint64 now, const struct serving_class *class,
            void *context)
{
    g_autoptr(GPtrArray) batch = g_ptr_array_new();
    g_autoptr(GHashTable) owners = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) claimed = g_hash_table_new(NULL, NULL);
    struct serving serving = {offers,
                              cloud_vms,
                              settings,
                              now,
                              class,
                              context,
                              batch,
                              owners,
                              claimed,
                              settings->job_reserve_gpus,
                              settings->job_reserve_tray_gpus};

    islands_note_holders(offers, cloud_vms);
    FOR_EACH (struct queue_entry, entry, entries) {
        if (entry->is_job) {
            serve_job(&serving, entry);
        } else {
            serve_vm(&serving, entry);
        }
    }
    place_batch(&serving);
}
