#include "placement/job_choice.h"

#include "placement/choose.h"
#include "placement/islands.h"
#include "placement/packing.h"
#include "placement/sockets.h"
#include "util/each.h"

#define ANY_RAILS 0
#define RAIL_SETS_MAX 64

struct job_search {
    const struct queue_entry *job;
    GPtrArray *vms;               /* The job's, the hardest to place first. */
    const struct queued_vm *lead; /* The one with the most NICs. */
    guint tray_vms;               /* How many of them want a tray. */
    bool counts_leaves;
    bool counts_islands;
    bool is_confined; /* Those that want a tray go only to 'island'; with 0, only to other hosts. */
    GQuark island;
};
typedef struct job_search job_search_t;

/* The trays of one island, or other hosts whose NICs on the job's rails hang from the same leaves.
 */
struct leaf_group {
    GPtrArray *offers;
    guint holds; /* How many of the job's VMs; 0 once it is used. */
    guint hosts_with_room;
    int started; /* How many of the job's VMs have started in its island. */
};

/* What makes one set of rails better than another, the weightiest first. */
struct job_rating {
    guint placed;
    int busy;
    guint islands;
    int sick;
    int late_planes;
    guint leaves;
    int nearness;
    int gpus_left;
};

static bool
choose_on(struct offer *offer, const struct queued_vm *queued, uint64_t rails,
          struct choice *choice)
{
    struct vm_needs needs = queued->needs;

    needs.only_rails = rails;
    if (packing_applies(offer, &needs)) {
        return choice_make(offer, &needs, choice, NULL);
    }
    if (offer->stands_back && needs.requests->len) {
        return false;
    }
    return choice_first_fit(offer, &needs, choice);
}

static bool
ask_alike(const struct vm_needs *a, const struct vm_needs *b)
{
    if (a->requests->len != b->requests->len || a->tenant != b->tenant ||
        a->no_tenant != b->no_tenant || a->vm->gid != b->vm->gid || a->size.cpu != b->size.cpu ||
        a->size.memory != b->size.memory || !sockets_ask_alike(a->vm, b->vm)) {
        return false;
    }
    for (guint i = 0; i < a->requests->len; i++) {
        const struct request *x = a->requests->pdata[i];
        const struct request *y = b->requests->pdata[i];

        if (x->pinned || y->pinned || x->dedicated != y->dedicated ||
            memcmp(&x->id, &y->id, sizeof x->id) != 0) {
            return false;
        }
    }
    return true;
}

static bool
is_closed(const struct queue_entry *job, const struct offer *offer)
{
    if (!job->one_per_host) {
        return false;
    }
    FOR_EACH (struct queued_vm, queued, job->vms) {
        if (queued->choice.offer == offer) {
            return true;
        }
    }
    return false;
}

static bool
is_outside(const struct job_search *search, const struct queued_vm *queued,
           const struct offer *offer)
{
    return search->is_confined && queued->wants_tray && offer->island != search->island;
}

/* Appends the VM's best choice on that host, if there is one. */
static void
add_option(GArray *options, const struct job_search *search, struct offer *offer,
           const struct queued_vm *queued, uint64_t rails)
{
    struct choice option;

    if (!is_outside(search, queued, offer) && !is_closed(search->job, offer) &&
        choose_on(offer, queued, rails, &option)) {
        g_array_append_val(options, option);
    }
}

/* Places those VMs that have no place yet, and returns how many.  VMs that ask alike share one list
 * of options, in which only the host that was just taken changes. */
static guint
fill(const struct job_search *search, const GPtrArray *offers, uint64_t rails,
     guint *hosts_with_room)
{
    g_autoptr(GArray) options = g_array_new(FALSE, FALSE, sizeof(struct choice));
    const struct queued_vm *listed_for = NULL;
    guint placed = 0;

    FOR_EACH (struct queued_vm, queued, search->vms) {
        const struct choice *best = NULL;

        if (queued->choice.offer) {
            continue;
        }
        if (!listed_for || !ask_alike(&listed_for->needs, &queued->needs)) {
            g_array_set_size(options, 0);
            FOR_EACH (struct offer, offer, offers) {
                add_option(options, search, offer, queued, rails);
            }
            *hosts_with_room = MAX(*hosts_with_room, options->len);
            listed_for = queued;
        }
        FOR_EACH_VALUE (struct choice, option, options) {
            if ((!best || packing_compare(option, best) < 0) &&
                queued_vm_may_use(queued, option->offer)) {
                best = option;
            }
        }
        if (best) {
            queued->choice = *best;
            choice_take(&queued->choice);
            g_array_remove_index_fast(options, best - &g_array_index(options, struct choice, 0));
            add_option(options, search, queued->choice.offer, queued, rails);
            placed++;
        }
    }
    return placed;
}

static char *
name_group(const struct job_search *search, const struct offer *offer, uint64_t rails)
{
    if (search->counts_islands && offer->island) {
        return g_strdup_printf("island %u", offer->island);
    }

    GString *name = g_string_new(NULL);

    FOR_EACH_VALUE (struct slot, slot, offer->slots) {
        if (slot->leaf && (rails == ANY_RAILS || slot->rail & rails)) {
            g_string_append_printf(name, "%u ", slot->leaf);
        }
    }
    return g_string_free(name, FALSE);
}

static void
leaf_group_free(void *group)
{
    g_ptr_array_unref(((struct leaf_group *)group)->offers);
    g_free(group);
}

static GPtrArray *
group_by_leaves(const struct job_search *search, const GPtrArray *offers, uint64_t rails)
{
    GPtrArray *groups = g_ptr_array_new_with_free_func(leaf_group_free);
    g_autoptr(GHashTable) by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    FOR_EACH (struct offer, offer, offers) {
        g_autofree char *name = name_group(search, offer, rails);
        struct leaf_group *group = g_hash_table_lookup(by_name, name);

        if (!group) {
            group = g_new0(struct leaf_group, 1);
            group->offers = g_ptr_array_new();
            group->started =
                search->counts_islands ? queue_entry_started_in(search->job, offer->island) : 0;
            g_hash_table_insert(by_name, g_steal_pointer(&name), group);
            g_ptr_array_add(groups, group);
        }
        g_ptr_array_add(group->offers, offer);
    }
    FOR_EACH (struct leaf_group, group, groups) {
        group->holds = fill(search, group->offers, rails, &group->hosts_with_room);
        queue_entry_give_back(search->job);
    }
    return groups;
}

/* The group where most of the job runs.  Otherwise the tightest that holds all that are left, so
 * that large ones stay whole; or else the one that holds the most. */
static struct leaf_group *
next_group(const GPtrArray *groups, guint left)
{
    struct leaf_group *best = NULL;

    FOR_EACH (struct leaf_group, group, groups) {
        guint holds = MIN(group->holds, left);
        guint best_holds = best ? MIN(best->holds, left) : 0;

        if (holds && best && group->started != best->started) {
            best = group->started > best->started ? group : best;
        } else if (holds > best_holds || (best && holds == best_holds &&
                                          group->hosts_with_room < best->hosts_with_room)) {
            best = group;
        }
    }
    return best;
}

static guint
place_on_rails(const struct job_search *search, const GPtrArray *offers, uint64_t rails)
{
    guint placed = 0;

    if (!search->counts_leaves && !search->counts_islands) {
        return fill(search, offers, rails, &(guint){0});
    }

    g_autoptr(GPtrArray) groups = group_by_leaves(search, offers, rails);
    struct leaf_group *group = NULL;

    while ((group = next_group(groups, search->vms->len - placed))) {
        placed += fill(search, group->offers, rails, &group->hosts_with_room);
        group->holds = 0;
    }
    return placed;
}

guint
job_count_islands(const struct queue_entry *job)
{
    g_autoptr(GHashTable) islands = g_hash_table_new(NULL, NULL);

    FOR_EACH (struct queued_vm, queued, job->vms) {
        if (choice_island(&queued->choice)) {
            g_hash_table_add(islands, GUINT_TO_POINTER(choice_island(&queued->choice)));
        }
    }
    return g_hash_table_size(islands);
}

static struct job_rating
rate(const struct queue_entry *job)
{
    g_autoptr(GHashTable) leaves = g_hash_table_new(NULL, NULL);
    struct job_rating rating = {.islands = job_count_islands(job)};

    FOR_EACH (struct queued_vm, queued, job->vms) {
        const struct choice *choice = &queued->choice;

        if (!choice->offer) {
            continue;
        }
        rating.placed++;
        rating.busy += choice->busy;
        rating.sick += choice->sick;
        rating.late_planes += choice->late_planes;
        rating.nearness += choice->nearness;
        rating.gpus_left += choice->gpus_left;
        for (guint i = 0; i < choice->count; i++) {
            g_hash_table_add(leaves, GUINT_TO_POINTER(choice->slots[i]->leaf));
        }
    }
    rating.leaves = g_hash_table_size(leaves);
    return rating;
}

static bool
is_better(struct job_rating a, struct job_rating b)
{
    if (a.placed != b.placed) {
        return a.placed > b.placed;
    }
    if (a.busy != b.busy) {
        return a.busy < b.busy;
    }
    if (a.islands != b.islands) {
        return a.islands < b.islands;
    }
    if (a.sick != b.sick) {
        return a.sick < b.sick;
    }
    if (a.late_planes != b.late_planes) {
        return a.late_planes < b.late_planes;
    }
    if (a.leaves != b.leaves) {
        return a.leaves < b.leaves;
    }
    if (a.nearness != b.nearness) {
        return a.nearness > b.nearness;
    }
    return a.gpus_left < b.gpus_left;
}

static void
add_rail_set(GArray *sets, uint64_t rails)
{
    FOR_EACH_VALUE (uint64_t, known, sets) {
        if (*known == rails) {
            return;
        }
    }
    if (sets->len < RAIL_SETS_MAX) {
        g_array_append_val(sets, rails);
    }
}

/* Those that the lead would get on any one host: its best there, the best of the rest, and so on.
 */
static GArray *
list_rail_sets(const struct job_search *search, const GPtrArray *offers)
{
    GArray *sets = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    struct choice choice;

    FOR_EACH (struct offer, offer, offers) {
        bool is_open =
            queued_vm_may_use(search->lead, offer) && !is_outside(search, search->lead, offer);
        uint64_t left = is_open ? UINT64_MAX : 0;

        while (left && choose_on(offer, search->lead, left, &choice)) {
            uint64_t rails = choice_rails(&choice);

            add_rail_set(sets, rails);
            left = rails & left ? left & ~rails : 0;
        }
    }
    return sets;
}

static guint
place_on_same_rails(const struct job_search *search, const GPtrArray *offers)
{
    g_autoptr(GArray) sets = list_rail_sets(search, offers);
    struct job_rating best = {0};
    uint64_t best_rails = ANY_RAILS;

    FOR_EACH_VALUE (uint64_t, rails, sets) {
        place_on_rails(search, offers, *rails);

        struct job_rating rating = rate(search->job);

        queue_entry_give_back(search->job);
        if (is_better(rating, best)) {
            best = rating;
            best_rails = *rails;
        }
    }
    return best.placed ? place_on_rails(search, offers, best_rails) : 0;
}

/* A host has each rail once, so a job with more VMs than there are hosts cannot have the same. */
static bool
can_ever_share_rails(const struct job_search *search, const GPtrArray *offers)
{
    g_autoptr(GPtrArray) emptied = offers_emptied(offers);
    bool fits = place_on_same_rails(search, emptied) == search->vms->len;

    queue_entry_give_back(search->job);
    return fits;
}

static guint
place(const struct job_search *search, const GPtrArray *offers)
{
    if (search->job->rails || search->vms->len == 1 ||
        !requests_count_nics(search->lead->needs.requests)) {
        return place_on_rails(search, offers, search->job->rails);
    }
    if (can_ever_share_rails(search, offers)) {
        return place_on_same_rails(search, offers);
    }
    return place_on_rails(search, offers, ANY_RAILS);
}

static guint
count_hosts(const struct queued_vm *queued)
{
    return queued->host_ids ? g_hash_table_size(queued->host_ids) : 0;
}

static int
compare_difficulty(const void *left, const void *right)
{
    const struct queued_vm *a = *(struct queued_vm *const *)left;
    const struct queued_vm *b = *(struct queued_vm *const *)right;
    int order = (int)count_hosts(a) - (int)count_hosts(b);

    return order ? order : (int)b->needs.requests->len - (int)a->needs.requests->len;
}

static struct job_search
begin_search(const struct queue_entry *job, const GPtrArray *offers)
{
    struct job_search search = {.job = job, .vms = g_ptr_array_new(), .lead = job->vms->pdata[0]};

    g_ptr_array_extend(search.vms, job->vms, NULL, NULL);
    g_ptr_array_sort(search.vms, compare_difficulty);
    FOR_EACH (struct queued_vm, queued, job->vms) {
        if (requests_count_nics(queued->needs.requests) >
            requests_count_nics(search.lead->needs.requests)) {
            search.lead = queued;
        }
        queued->wants_tray = islands_are_asked_for(offers, &queued->needs);
        search.tray_vms += queued->wants_tray;
    }
    return search;
}

static void
job_search_clear(struct job_search *search)
{
    g_ptr_array_unref(search->vms);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(job_search_t, job_search_clear)

static GQuark
island_of(const GPtrArray *trays)
{
    return trays ? ((const struct offer *)trays->pdata[0])->island : 0;
}

/* With the VMs that want a tray on 'trays', which are one island's; with NULL, on no tray. */
static guint
place_confined(struct job_search search, const GPtrArray *offers, const GPtrArray *trays)
{
    search.is_confined = true;
    search.island = island_of(trays);
    return place(&search, trays && search.tray_vms == search.vms->len ? trays : offers);
}

struct island_trial {
    const GPtrArray *trays;
    struct job_rating rating;
    int started;
    struct standing standing;
};

/* The tightest island that holds the job leaves the emptier ones whole. */
static bool
is_better_island(const struct island_trial *a, const struct island_trial *b)
{
    if (a->rating.placed != b->rating.placed) {
        return a->rating.placed > b->rating.placed;
    }
    if (a->rating.busy != b->rating.busy) {
        return a->rating.busy < b->rating.busy;
    }
    if (a->started != b->started) {
        return a->started > b->started;
    }
    if (a->standing.own != b->standing.own) {
        return a->standing.own > b->standing.own;
    }
    return a->standing.free < b->standing.free;
}

/* A job of which some VMs have started has only their islands. */
static bool
may_lie_in(const struct queue_entry *job, const GPtrArray *trays)
{
    return !job->islands || queue_entry_started_in(job, island_of(trays));
}

static guint
place_in_one_island(const struct job_search *search, const GPtrArray *offers)
{
    g_autoptr(GPtrArray) islands = islands_list(offers);
    g_autoptr(GHashTable) standings = standings_new(offers, &search->lead->needs);
    struct island_trial best = {0};

    /* The last try is without trays, for VMs that name no model of GPU. */
    for (guint i = 0; i <= islands->len; i++) {
        struct island_trial trial = {.trays = i < islands->len ? islands->pdata[i] : NULL};

        if (!may_lie_in(search->job, trial.trays)) {
            continue;
        }
        if (!place_confined(*search, offers, trial.trays)) {
            continue;
        }
        trial.rating = rate(search->job);
        trial.started = queue_entry_started_in(search->job, island_of(trial.trays));
        trial.standing = standings_find(standings, island_of(trial.trays));
        queue_entry_give_back(search->job);
        if (is_better_island(&trial, &best)) {
            best = trial;
        }
    }
    return best.rating.placed ? place_confined(*search, offers, best.trays) : 0;
}

/* The rest of a job does not wait for its owner's VMs, since most of those are the job's own. */
static void
keep_owners_gpus(const GPtrArray *emptied, int uid)
{
    FOR_EACH (struct offer, offer, emptied) {
        FOR_EACH_VALUE (struct slot, slot, offer->slots) {
            slot->taken = slot->holder_uid == uid;
        }
    }
}

static bool
could_hold(struct job_search search, const GPtrArray *trays)
{
    g_autoptr(GPtrArray) emptied = offers_emptied(trays);

    if (search.job->islands) {
        keep_owners_gpus(emptied, queue_entry_last(search.job)->uid);
    }

    bool holds = fill(&search, emptied, ANY_RAILS, &(guint){0}) == search.vms->len;

    queue_entry_give_back(search.job);
    return holds;
}

bool
job_could_be_whole(const struct queue_entry *job, const GPtrArray *offers)
{
    g_auto(job_search_t) search = begin_search(job, offers);

    if (!search.tray_vms) {
        return false;
    }

    g_autoptr(GPtrArray) islands = islands_list(offers);

    for (guint i = search.vms->len; i > 0; i--) {
        if (!((const struct queued_vm *)search.vms->pdata[i - 1])->wants_tray) {
            g_ptr_array_remove_index(search.vms, i - 1);
        }
    }
    FOR_EACH (GPtrArray, trays, islands) {
        if (may_lie_in(job, trays) && could_hold(search, trays)) {
            return true;
        }
    }
    return false;
}

guint
job_choose(const struct queue_entry *job, const GPtrArray *offers)
{
    g_auto(job_search_t) search = begin_search(job, offers);

    search.counts_leaves = requests_count_nics(search.lead->needs.requests) > 0;
    if (search.tray_vms) {
        guint placed = place_in_one_island(&search, offers);

        if (placed == job->vms->len || job->is_whole) {
            return placed;
        }
        queue_entry_give_back(job);
        search.counts_islands = true;
    }
    return place(&search, offers);
}

guint
job_choose_soonest(const struct queue_entry *job, const GPtrArray *emptied)
{
    g_auto(job_search_t) search = begin_search(job, emptied);

    return job->is_whole ? place_in_one_island(&search, emptied) : place(&search, emptied);
}
