#include "placement/queued.h"

#include "placement/guest_peers.h"
#include "placement/packing.h"
#include "util/each.h"
#include "util/text.h"

struct queued_vm *
queued_vm_new(const struct vm_needs *needs)
{
    struct queued_vm *queued = g_new0(struct queued_vm, 1);

    queued->needs = *needs;
    queued->needs.size = needs->vm->size;
    return queued;
}

void
queued_vm_free(void *pointer)
{
    struct queued_vm *queued = pointer;

    g_clear_pointer(&queued->host_ids, g_hash_table_unref);
    g_free(queued->message);
    g_free(queued);
}

void
queued_vm_tell(struct queued_vm *queued, char *message)
{
    g_free(queued->message);
    queued->message = message;
}

bool
queued_vm_may_use(const struct queued_vm *queued, const struct offer *offer)
{
    return !queued->host_ids ||
           g_hash_table_contains(queued->host_ids, GINT_TO_POINTER(offer->host->id));
}

void
queued_vm_give_back(struct queued_vm *queued)
{
    if (queued->choice.offer) {
        choice_give_back(&queued->choice);
        queued->choice.offer = NULL;
    }
}

GPtrArray *
queued_vm_filter(const struct queued_vm *queued, const GPtrArray *offers)
{
    GPtrArray *usable = g_ptr_array_new();

    FOR_EACH (struct offer, offer, offers) {
        if (queued_vm_may_use(queued, offer)) {
            g_ptr_array_add(usable, offer);
        }
    }
    return usable;
}

GPtrArray *
queued_vm_rank(struct queued_vm *queued, const GPtrArray *offers, guint *ranked)
{
    g_autoptr(GPtrArray) usable = queued_vm_filter(queued, offers);
    g_autoptr(GString) reasons = g_string_new(NULL);
    GPtrArray *allowed = packing_rank(usable, &queued->needs, ranked, reasons);

    queued_vm_tell(queued, reasons->len ? g_strdup(reasons->str) : NULL);
    return allowed;
}

struct queue_entry *
queue_entry_new(bool is_job)
{
    return g_memdup2(&(struct queue_entry){.vms = g_ptr_array_new(), .is_job = is_job},
                     sizeof(struct queue_entry));
}

void
queue_entry_free(void *pointer)
{
    struct queue_entry *entry = pointer;

    g_ptr_array_unref(entry->vms);
    g_clear_pointer(&entry->islands, g_hash_table_unref);
    g_free(entry);
}

void
queue_entry_tell(const struct queue_entry *entry, char *message)
{
    FOR_EACH (struct queued_vm, queued, entry->vms) {
        queued_vm_tell(queued, g_strdup(message));
    }
    g_free(message);
}

void
queue_entry_give_back(const struct queue_entry *entry)
{
    FOR_EACH (struct queued_vm, queued, entry->vms) {
        queued_vm_give_back(queued);
    }
}

int
queue_entry_started_in(const struct queue_entry *entry, GQuark island)
{
    return entry->islands
               ? GPOINTER_TO_INT(g_hash_table_lookup(entry->islands, GUINT_TO_POINTER(island)))
               : 0;
}

const struct vm *
queue_entry_last(const struct queue_entry *entry)
{
    return ((const struct queued_vm *)entry->vms->pdata[entry->vms->len - 1])->needs.vm;
}

/* The stock scheduler's order. */
static int
compare_vms(const struct vm *a, const struct vm *b)
{
    if (a->priority != b->priority) {
        return a->priority > b->priority ? -1 : 1;
    }
    return a->id - b->id;
}

static int
compare_queued(const void *a, const void *b)
{
    return compare_vms((*(struct queued_vm *const *)a)->needs.vm,
                       (*(struct queued_vm *const *)b)->needs.vm);
}

static int
compare_entries(const void *a, const void *b)
{
    return compare_vms(queue_entry_last(*(struct queue_entry *const *)a),
                       queue_entry_last(*(struct queue_entry *const *)b));
}

/* A VM that is only to be moved has left its job's start behind. */
static bool
names_job(const struct vm *vm)
{
    return (vm->job || vm->job_size) && vm->state == STATE_PENDING;
}

static bool
has_valid_job(const struct vm *vm)
{
    return vm->job && text_to_int(vm->job_size, 1, JOB_MAX_VMS, &(int){0});
}

/* 1 for a VM without a valid one. */
static int
job_size(const struct vm *vm)
{
    int size = 1;

    text_to_int(vm->job_size, 1, JOB_MAX_VMS, &size);
    return size;
}

/* All services of one OneFlow template have the same name for their job. */
static char *
job_key(const struct vm *vm)
{
    return g_strdup_printf("%d %d %s", vm->uid, vm->service_id, vm->job);
}

/* Maps job_key() to an entry with all the pending VMs of that owner and name. */
static GHashTable *
group_by_job(const GPtrArray *vms)
{
    GHashTable *jobs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, queue_entry_free);

    FOR_EACH (struct queued_vm, queued, vms) {
        if (!names_job(queued->needs.vm) || !has_valid_job(queued->needs.vm)) {
            continue;
        }

        g_autofree char *key = job_key(queued->needs.vm);
        struct queue_entry *job = g_hash_table_lookup(jobs, key);

        if (!job) {
            job = queue_entry_new(true);
            g_hash_table_insert(jobs, g_steal_pointer(&key), job);
        }
        g_ptr_array_add(job->vms, queued);
    }
    return jobs;
}

static gboolean
is_short(void *key G_GNUC_UNUSED, void *pointer, void *unused G_GNUC_UNUSED)
{
    const struct queue_entry *job = pointer;

    return job->vms->len % job_size(queue_entry_last(job)) != 0;
}

bool
queue_lacks_members(const GPtrArray *vms)
{
    g_autoptr(GHashTable) jobs = group_by_job(vms);

    return g_hash_table_find(jobs, is_short, NULL) != NULL;
}

static uint64_t
rails_held(const struct vm *vm, const GPtrArray *offers)
{
    uint64_t rails = 0;

    FOR_EACH (struct offer, offer, offers) {
        if (offer->host->id != vm->host_id) {
            continue;
        }
        FOR_EACH_VALUE (struct slot, slot, offer->slots) {
            rails |= slot->device->vm_id == vm->id ? slot->rail : 0;
        }
    }
    return rails;
}

static GQuark
island_held(const struct vm *vm, const GPtrArray *offers)
{
    FOR_EACH (struct offer, offer, offers) {
        if (offer->host->id != vm->host_id) {
            continue;
        }
        FOR_EACH_VALUE (struct slot, slot, offer->slots) {
            if (slot->gpu && slot->device->vm_id == vm->id) {
                return offer->island;
            }
        }
    }
    return 0;
}

static gboolean
is_zero(void *island G_GNUC_UNUSED, void *count, void *unused G_GNUC_UNUSED)
{
    return !count;
}

/* 'on_trays' (struct guest) may be of several jobs of one name, and only the one that lacks VMs
 * counts.  Where no CONTEXT tells them apart, each 'size' in one island are taken for a whole job.
 */
static void
note_islands(struct queue_entry *rest, const GArray *on_trays, const GPtrArray *offers, int size)
{
    int run = guests_find_vacancy(on_trays, size);

    rest->islands = g_hash_table_new(NULL, NULL);
    FOR_EACH_VALUE (struct guest, guest, on_trays) {
        if (guest_run(guest->needs.vm) == run) {
            GQuark island = island_held(guest->needs.vm, offers);

            g_hash_table_insert(rest->islands, GUINT_TO_POINTER(island),
                                GINT_TO_POINTER((queue_entry_started_in(rest, island) + 1) % size));
        }
    }
    g_hash_table_foreach_remove(rest->islands, is_zero, NULL);
    if (!g_hash_table_size(rest->islands)) {
        g_clear_pointer(&rest->islands, g_hash_table_unref);
    }
}

struct gathering {
    const GPtrArray *cloud_vms;
    const GPtrArray *offers;
    GPtrArray *entries;
};

/* The VMs that are left over complete a job whose others have started, or else they wait. */
static void
add_rest(const struct gathering *gathering, struct queue_entry *rest, int size)
{
    const struct vm *member = queue_entry_last(rest);
    const struct vm *newest = NULL;
    g_autoptr(GArray) on_trays = g_array_new(FALSE, FALSE, sizeof(struct guest));
    int started = 0;

    if (!gathering->cloud_vms) {
        queue_entry_tell(rest, obstacle_text(OBSTACLE_BROKEN,
                                             "OpenNebula does not list the other VMs of its job"));
        queue_entry_free(rest);
        return;
    }
    FOR_EACH (struct vm, vm, gathering->cloud_vms) {
        if (vm->uid == member->uid && vm->service_id == member->service_id &&
            g_strcmp0(vm->job, member->job) == 0 && job_size(vm) == size &&
            vm_phase(vm) != PHASE_UNPLACED) {
            if (island_held(vm, gathering->offers)) {
                g_array_append_vals(on_trays, &(struct guest){.needs.vm = vm}, 1);
            }
            started++;
            newest = newest && newest->id > vm->id ? newest : vm;
        }
    }

    int present = started % size + (int)rest->vms->len;

    if (!newest || present < size) {
        queue_entry_tell(rest, obstacle_text(OBSTACLE_INCOMPLETE,
                                             "only %d of the %d VMs of its job are ready to start",
                                             present, size));
        queue_entry_free(rest);
        return;
    }
    queue_entry_tell(
        rest, obstacle_text(OBSTACLE_INCOMPLETE, "it is one too many for its job of %d VMs", size));
    g_ptr_array_set_size(rest->vms, size - started % size);
    note_islands(rest, on_trays, gathering->offers, size);
    rest->rails = rails_held(newest, gathering->offers);
    FOR_EACH (struct queued_vm, queued, rest->vms) {
        if (requests_count_nics(queued->needs.requests) > __builtin_popcountll(rest->rails)) {
            rest->rails = 0;
        }
    }
    g_ptr_array_add(gathering->entries, rest);
}

/* Each so many VMs make one job, so a name can be used again. */
static void
add_jobs(void *key G_GNUC_UNUSED, void *pointer, void *context)
{
    const struct gathering *gathering = context;
    const struct queue_entry *named = pointer;
    int size = job_size(queue_entry_last(named));
    struct queue_entry *job = NULL;

    FOR_EACH (struct queued_vm, queued, named->vms) {
        if (job_size(queued->needs.vm) != size) {
            queue_entry_tell(named,
                             obstacle_text(OBSTACLE_IMPOSSIBLE,
                                           "the VMs of its job differ in ONEFABRIC_JOB_SIZE"));
            return;
        }
    }
    g_ptr_array_sort(named->vms, compare_queued);
    FOR_EACH (struct queued_vm, queued, named->vms) {
        if (!job) {
            job = queue_entry_new(true);
        }
        g_ptr_array_add(job->vms, queued);
        if ((int)job->vms->len == size) {
            g_ptr_array_add(gathering->entries, g_steal_pointer(&job));
        }
    }
    if (job) {
        add_rest(gathering, job, size);
    }
}

GPtrArray *
queue_gather(const GPtrArray *vms, const GPtrArray *cloud_vms, const GPtrArray *offers)
{
    GPtrArray *entries = g_ptr_array_new_with_free_func(queue_entry_free);
    g_autoptr(GHashTable) jobs = group_by_job(vms);

    FOR_EACH (struct queued_vm, queued, vms) {
        if (!names_job(queued->needs.vm)) {
            struct queue_entry *entry = queue_entry_new(false);

            g_ptr_array_add(entry->vms, queued);
            g_ptr_array_add(entries, entry);
        } else if (!has_valid_job(queued->needs.vm)) {
            queued_vm_tell(
                queued,
                obstacle_text(OBSTACLE_IMPOSSIBLE,
                              "a job needs ONEFABRIC_JOB, and a ONEFABRIC_JOB_SIZE from 1 to %d",
                              JOB_MAX_VMS));
        }
    }
    g_hash_table_foreach(jobs, add_jobs, &(struct gathering){cloud_vms, offers, entries});
    g_ptr_array_sort(entries, compare_entries);
    return entries;
}
