#include "placement/capacity.h"

#include "placement/islands.h"
#include "placement/job_choice.h"
#include "placement/whole_nics.h"
#include "util/each.h"
#include "util/text.h"

#define GPU_CLASS 0x0302
#define VENDOR_MELLANOX 0x15b3

/* As a VM of that tenant's would ask. */
static struct vm_needs
needs_of(const struct tenant *tenant, struct vm *owner)
{
    *owner = (struct vm){.uid = tenant ? tenant->uid : -1, .gid = tenant ? tenant->gid : -1};
    return (struct vm_needs){.vm = owner, .tenant = tenant};
}

const char *
capacity_trouble(const struct offer *offer, const struct tenant *tenant)
{
    if (tenant && tenant->state != TENANT_ACTIVE) {
        return tenant->state == TENANT_SUSPENDED ? "the tenant is suspended"
                                                 : "the tenant is being created or deleted";
    }
    if (offer->stands_back) {
        return "it does not enforce, so OpenNebula alone fills it";
    }
    if (offer->trouble) {
        return offer->trouble;
    }
    if (offer->gpu_trouble) {
        return offer->gpu_trouble;
    }

    struct vm owner;
    struct vm_needs needs = needs_of(tenant, &owner);

    FOR_EACH_VALUE (struct slot, slot, offer->slots) {
        if (slot->gpu && choice_lacks_network(&needs, slot)) {
            return "the tenant has no network for such GPUs";
        }
        if (slot->gpu && !slot->taken && slot->away) {
            return slot->why_away ? slot->why_away : "a GPU is in maintenance";
        }
    }
    return "no partition that is on offer has them";
}

void
capacity_add(struct capacity *capacity, const struct offer *offer, const struct tenant *tenant)
{
    struct vm owner;
    struct vm_needs needs = needs_of(tenant, &owner);
    bool serves = !offer->stands_back && !offer->trouble && !offer->gpu_trouble &&
                  (!tenant || tenant->state == TENANT_ACTIVE);
    gpus_t free = 0;
    gpus_t open = 0;   /* Of those, the ones that are not another tenant's. */
    gpus_t fit = 0;    /* Of those, the ones that the tenant may have now. */
    gpus_t usable = 0; /* Of those, the ones in a partition that is on offer. */
    int nics = 0;
    uint8_t counts[GPUS_MAX + 1];

    FOR_EACH_VALUE (struct slot, slot, offer->slots) {
        capacity->gpus += slot->kind == SLOT_GPU;
        if (slot->kept && slot->gpu) {
            capacity->free++;
            capacity->kept++;
            capacity->kept_for = slot->kept_for;
        }
        if (slot->taken) {
            continue;
        }
        free |= slot->gpu;
        open |= choice_is_anothers(&needs, slot) ? 0 : slot->gpu;
        if (choice_allows(&needs, slot)) {
            fit |= slot->gpu;
            nics += slot->kind == SLOT_NIC && !nic_is_anothers(offer, slot, tenant, false);
        }
    }
    FOR_EACH_VALUE (gpus_t, partition, offer->partitions) {
        capacity->sizes |= 1U << gpus_count(*partition);
    }
    FOR_EACH_VALUE (gpus_t, set, offer->usable) {
        if (serves && !(*set & ~fit)) {
            usable |= *set;
        }
    }
    offer_count(offer, usable, counts);
    for (int size = 1; size <= GPUS_MAX; size++) {
        capacity->fits[size] += counts[size];
    }
    capacity->hosts++;
    capacity->usable += gpus_count(usable);
    capacity->free += gpus_count(free);
    capacity->assigned += gpus_count(free & ~open);
    capacity->stranded += gpus_count(open & ~usable);
    if (usable) {
        capacity->nics += nics;
    } else if (free == open) {
        /* Beside GPUs that are set aside for another tenant, they would still be of use. */
        capacity->stranded_nics += nics;
    }
}

static void
consider_largest(struct largest_island *largest, int gpus, const char *name)
{
    if (gpus > largest->gpus) {
        *largest = (struct largest_island){gpus, name};
    }
}

struct largest_island
capacity_find_largest(const GPtrArray *offers, const struct tenant *tenant)
{
    g_autoptr(GPtrArray) islands = islands_list(offers);
    struct largest_island largest = {0};

    FOR_EACH (GPtrArray, trays, islands) {
        struct capacity capacity = {0};

        FOR_EACH (struct offer, tray, trays) {
            capacity_add(&capacity, tray, tenant);
        }
        consider_largest(&largest, capacity.usable,
                         ((const struct offer *)trays->pdata[0])->island_name);
    }
    FOR_EACH (struct offer, offer, offers) {
        struct capacity capacity = {0};

        capacity_add(&capacity, offer, tenant);
        for (int size = 1; size <= GPUS_MAX; size++) {
            consider_largest(&largest, capacity.fits[size] ? size : 0, offer->host->name);
        }
    }
    return largest;
}

GArray *
capacity_parse_job(const char *text, GError **error)
{
    g_auto(GStrv) parts = text_split_list(text);
    g_autoptr(GArray) job = g_array_new(FALSE, FALSE, sizeof(struct demand));
    int total = 0;
    bool valid = *parts != NULL;

    for (char **part = parts; *part && valid; part++) {
        g_auto(GStrv) numbers = g_strsplit_set(*part, "xX+", -1);
        struct demand demand = {0};

        valid = text_matches("\\d+[xX]\\d+(\\+\\d+)?", *part) &&
                text_to_int(numbers[0], 1, JOB_MAX_VMS - total, &demand.vms) &&
                text_to_int(numbers[1], 1, GPUS_MAX, &demand.gpus) &&
                (!numbers[2] || text_to_int(numbers[2], 0, REQUESTS_MAX - GPUS_MAX, &demand.nics));
        total += demand.vms;
        g_array_append_val(job, demand);
    }
    if (!valid) {
        error_set(
            error, ERROR_USAGE,
            "'%.60s' is not a job of at most %d VMs; write VMSxGPUS or VMSxGPUS+NICS, such as 32x8 or 4x8+8,2x4",
            text, JOB_MAX_VMS);
        return NULL;
    }
    return g_steal_pointer(&job);
}

static int
compare_demands(const void *a, const void *b)
{
    return ((const struct demand *)b)->gpus - ((const struct demand *)a)->gpus;
}

static GPtrArray *
requests_of(const struct demand *demand)
{
    GPtrArray *requests = requests_new();

    for (int i = 0; i < demand->gpus; i++) {
        requests_add(requests, &(struct request){.id = {VENDOR_NVIDIA, 0, GPU_CLASS}});
    }
    for (int i = 0; i < demand->nics; i++) {
        requests_add(requests, &(struct request){.id = {VENDOR_MELLANOX, 0, 0}});
    }
    return requests;
}

guint
capacity_try(const GPtrArray *offers, const struct tenant *tenant, GArray *demands)
{
    struct vm owner;
    struct vm_needs needs = needs_of(tenant, &owner);
    g_autoptr(GPtrArray) lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GPtrArray) vms = g_ptr_array_new_with_free_func(queued_vm_free);
    guint next = 0;

    g_array_sort(demands, compare_demands);
    FOR_EACH_VALUE (struct demand, demand, demands) {
        g_ptr_array_add(lists, requests_of(demand));
        needs.requests = lists->pdata[lists->len - 1];
        for (int i = 0; i < demand->vms; i++) {
            g_ptr_array_add(vms, queued_vm_new(&needs));
        }
    }

    struct queue_entry job = {.vms = vms, .is_job = true};

    job.is_whole = job_could_be_whole(&job, offers);
    job_choose(&job, offers);
    FOR_EACH_VALUE (struct demand, demand, demands) {
        for (int i = 0; i < demand->vms; i++) {
            const struct queued_vm *queued = vms->pdata[next++];

            demand->placed += queued->choice.offer != NULL;
        }
    }
    return job_count_islands(&job);
}
