#include "placement/start.h"

#include <unistd.h>

#include "one/objects.h"
#include "one/pinnings.h"
#include "one/vms.h"
#include "placement/guest_context.h"
#include "placement/narrowing.h"
#include "placement/packing.h"
#include "util/each.h"
#include "util/parallel.h"
#include "util/text.h"

/* From the beginning: no entry is prepared after the first, no VM is begun after the second, and no
 * call is made after the third. */
#define PREPARE_SECONDS 15
#define BEGIN_SECONDS 40
#define END_SECONDS 90

/* For so long, a VM would rather wait for a slow host than fail its first boot. */
#define PATIENCE_SECONDS 300

#define NEXT_ROUND "it is placed in the next round"

enum start_outcome {
    START_NOT_MADE,
    START_DONE,
    START_UNKNOWN, /* oned did not answer the deploy. */
    START_NOT_PENDING,
};

struct vm_start {
    struct queued_vm *queued;
    const xmlNode *action;
    struct pinning *pinning; /* NULL if we do not choose its devices. */
    enum start_outcome outcome;
    char *refusal; /* Why it cannot start in this round, as obstacle_text() words it; or NULL. */
};

/* The starts on one host, which go one after the other. */
struct host_starts {
    int host_id;
    const char *cluster_addresses;
    GPtrArray *starts;
    struct host *host; /* As last read. */
    bool is_narrowed;
    GError *cannot_narrow;
    GError *error;
};

struct starter {
    const struct placer *placer;
    deadline_t last_begin;
};

static void
vm_start_free(void *pointer)
{
    struct vm_start *start = pointer;

    pinning_free(start->pinning);
    g_free(start->refusal);
    g_free(start);
}

static void
host_starts_free(void *pointer)
{
    struct host_starts *work = pointer;

    g_ptr_array_unref(work->starts);
    host_free(work->host);
    g_clear_error(&work->cannot_narrow);
    g_clear_error(&work->error);
    g_free(work);
}

/* oned would also deploy a VM that its owner has since put on hold. */
static bool
check_pending(const struct placer *placer, struct vm_start *start, GError **error)
{
    g_autoptr(vm_t) vm = one_read_vm(placer->one, start->queued->needs.vm->id, error);

    if (vm && vm->state != STATE_PENDING) {
        start->outcome = START_NOT_PENDING;
        return fail(error, ERROR_FAILED, "it is no longer pending");
    }
    return vm != NULL;
}

/* The pinning lets the gate and re-pinning mend a pick that goes wrong all the same.  It also leads
 * the next round to this host, should this one be killed. */
static bool
prepare(const struct placer *placer, const GPtrArray *hosts, struct vm_start *start, GError **error)
{
    const struct choice *choice = &start->queued->choice;
    struct vm_needs needs = start->queued->needs;

    if (!check_pending(placer, start, error)) {
        return false;
    }
    for (guint i = 0; i < choice->count; i++) {
        if (choice->slots[i]->device->vm_id >= 0) {
            return fail(error, ERROR_FAILED, "VM %d is yet to give a device back",
                        choice->slots[i]->device->vm_id);
        }
    }
    if (!packing_applies(choice->offer, &needs)) {
        return true;
    }
    start->pinning = pinning_new(needs.vm->id, choice->offer->host->id, needs.requests);
    choice_apply(choice, start->pinning->requests);
    needs.requests = start->pinning->requests;

    /* If that fails, the guest is told once it runs. */
    guest_context_store(placer, hosts, choice->offer->host, &needs, NULL);
    if (!one_store_pinning(placer->one, start->pinning, error)) {
        start->refusal =
            obstacle_text(OBSTACLE_BROKEN,
                          "onefabric cannot store its records; an operator finds why in oned.log");
        return false;
    }
    return true;
}

static bool
gets_its_devices(const struct placer *placer, const struct host *host, const struct vm_start *start)
{
    return !start->pinning ||
           narrowing_is_met(placer, host, start->queued->needs.requests, start->pinning->requests);
}

static bool
has_lost_a_device(const struct host *host, const struct vm_start *start)
{
    FOR_EACH (struct request, request, start->pinning->requests) {
        const struct host_device *device = host_find_device(host, request->address);

        if (!device || device->vm_id >= 0) {
            return true;
        }
    }
    return false;
}

/* Returns whether the VM may be deployed.  If the host cannot be narrowed it still may, since
 * re-pinning then gives it its devices. */
static bool
narrow(const struct placer *placer, struct host_starts *work, struct vm_start *start)
{
    const GPtrArray *requests = start->queued->needs.requests;

    if (!work->cannot_narrow && has_lost_a_device(work->host, start)) {
        start->refusal = obstacle_text(OBSTACLE_WAITING, "another VM took its place; " NEXT_ROUND);
        return false;
    }
    if (!work->cannot_narrow) {
        work->is_narrowed = true;
        if (narrowing_begin(placer, &work->host, work->cluster_addresses, requests,
                            start->pinning->requests, &work->cannot_narrow)) {
            return true;
        }
    }
    if (error_is(work->cannot_narrow, ERROR_RETRY) &&
        vm_age(start->queued->needs.vm, clock_seconds()) < PATIENCE_SECONDS) {
        start->refusal = obstacle_text(OBSTACLE_WAITING, "its host is slow to report; " NEXT_ROUND);
        return false;
    }
    if (requests_have_fixed(requests)) {
        start->refusal = obstacle_text(OBSTACLE_BROKEN,
                                       "its host's monitoring does not answer; ask an operator");
        return false;
    }
    return true;
}

static char *
describe_refusal(int vm_id, const GError *error)
{
    const char *method_end = strstr(error->message, "] ");
    const char *cause = method_end ? method_end + 2 : error->message;

    if (text_matches("(?is).*quota.*", cause)) {
        return obstacle_text(OBSTACLE_FORBIDDEN, "a quota stops VM %d: %s", vm_id, cause);
    }
    return obstacle_text(OBSTACLE_WAITING, "OpenNebula did not deploy VM %d: %s", vm_id, cause);
}

static void
deploy(const struct placer *placer, struct vm_start *start)
{
    const struct vm *vm = start->queued->needs.vm;
    g_autoptr(GError) error = NULL;

    if (!check_pending(placer, start, &error)) {
        start->refusal = describe_refusal(vm->id, error);
        return;
    }
    if (one_vm_deploy_planned(placer->one, start->action, &error)) {
        start->outcome = START_DONE;
        if (vm->has_sched_message) {
            one_set_vm_attribute(placer->one, vm->id, "SCHED_MESSAGE", "", NULL);
        }
    } else if (error_is(error, ERROR_FAILED) || error_is(error, ERROR_NOT_FOUND)) {
        start->refusal = describe_refusal(vm->id, error);
    } else {
        start->outcome = START_UNKNOWN;
    }
}

static bool
has_its_turn(const struct vm_start *start, const GPtrArray *left)
{
    FOR_EACH (struct vm_start, other, left) {
        int turn = other->queued->choice.turn;

        if (turn && turn < start->queued->choice.turn) {
            return false;
        }
    }
    return true;
}

/* One that needs no narrowing goes first, which may spare the next one its own. */
static struct vm_start *
take_next(const struct placer *placer, const struct host *host, GPtrArray *left)
{
    guint first = left->len;

    for (guint i = 0; i < left->len; i++) {
        if (!has_its_turn(left->pdata[i], left)) {
            continue;
        }
        if (gets_its_devices(placer, host, left->pdata[i])) {
            return g_ptr_array_steal_index(left, i);
        }
        first = MIN(first, i);
    }
    return g_ptr_array_steal_index(left, first);
}

static void
start_locked(const struct starter *starter, struct host_starts *work)
{
    const struct placer *placer = starter->placer;
    g_autoptr(GPtrArray) left = g_ptr_array_copy(work->starts, NULL, NULL);

    while (left->len && !deadline_passed(starter->last_begin)) {
        host_free(work->host);
        work->host = one_read_host(placer->one, work->host_id, &work->error);
        if (!work->host) {
            return;
        }

        struct vm_start *start = take_next(placer, work->host, left);

        if (gets_its_devices(placer, work->host, start) || narrow(placer, work, start)) {
            deploy(placer, start);
        }
    }
}

static void
start_on_host(void *item, void *context)
{
    const struct starter *starter = context;
    struct host_starts *work = item;
    int lock = narrowing_lock(work->host_id, starter->last_begin, &work->error);

    if (lock >= 0) {
        start_locked(starter, work);
    }
    FOR_EACH (struct vm_start, start, work->starts) {
        if (work->error && start->outcome == START_NOT_MADE && !start->refusal) {
            start->refusal = obstacle_text(OBSTACLE_WAITING, NEXT_ROUND);
        }
    }
    if (work->is_narrowed) {
        g_clear_error(&work->error);
        narrowing_end(starter->placer, work->host_id, &work->error);
    }
    if (lock >= 0) {
        close(lock);
    }
}

static void
add_to_host(GPtrArray *works, struct vm_start *start)
{
    const struct host *host = start->queued->choice.offer->host;

    FOR_EACH (struct host_starts, work, works) {
        if (work->host_id == host->id) {
            g_ptr_array_add(work->starts, start);
            return;
        }
    }

    struct host_starts work = {.host_id = host->id,
                               .cluster_addresses = host->cluster_addresses,
                               .starts = g_ptr_array_new()};

    g_ptr_array_add(work.starts, start);
    g_ptr_array_add(works, g_memdup2(&work, sizeof work));
}

/* If that fails, each guest is told once it runs. */
static void
introduce_guests(const struct placer *placer, const GPtrArray *hosts, const GPtrArray *starts)
{
    g_autoptr(GArray) guests = g_array_new(FALSE, FALSE, sizeof(struct guest));

    FOR_EACH (struct vm_start, start, starts) {
        if (start->pinning) {
            struct guest guest = {start->queued->needs, start->queued->choice.offer->host};

            guest.needs.requests = start->pinning->requests;
            g_array_append_val(guests, guest);
        }
    }
    guest_context_introduce(placer, hosts, guests, starts->len, NULL);
}

/* Returns whether all the starts of an entry are ready. */
static bool
prepare_all(const struct placer *placer, const GPtrArray *hosts, const GPtrArray *starts,
            GPtrArray *warnings)
{
    g_autoptr(GError) error = NULL;

    FOR_EACH (struct vm_start, start, starts) {
        if (!prepare(placer, hosts, start, &error)) {
            g_ptr_array_add(warnings, g_strdup_printf("VM %d is not started: %s",
                                                      start->queued->needs.vm->id, error->message));
            return false;
        }
    }
    introduce_guests(placer, hosts, starts);
    return true;
}

/* Makes a job's VMs pending again.  One that has run before has disks to lose, so it stays, and the
 * rest follow it when they can. */
static void
take_back(const struct placer *placer, const GPtrArray *starts, struct vm_start *refused,
          GPtrArray *warnings)
{
    bool took_any = false;

    FOR_EACH (struct vm_start, start, starts) {
        const struct vm *vm = start->queued->needs.vm;
        g_autoptr(GError) error = NULL;

        if (start->outcome != START_DONE || vm->history->len) {
            continue;
        }
        if (one_vm_recreate(placer->one, vm->id, &error)) {
            start->outcome = START_NOT_MADE;
            took_any = true;
        } else {
            g_ptr_array_add(warnings, g_strdup_printf("VM %d runs without the rest of its job: %s",
                                                      vm->id, error->message));
        }
    }

    int vm_id = refused->queued->needs.vm->id;

    /* Else each round would start the others and take them back. */
    if (took_any && obstacle_of(refused->refusal) == OBSTACLE_FORBIDDEN &&
        one_vm_action(placer->one, vm_id, "hold", NULL)) {
        g_free(refused->refusal);
        refused->refusal = obstacle_text(
            OBSTACLE_FORBIDDEN,
            "a quota stops VM %d, now on hold; raise it, then 'onevm release %d'", vm_id, vm_id);
    }
}

static void
finish_entry(const struct placer *placer, const GPtrArray *starts, GPtrArray *warnings)
{
    struct vm_start *refused = NULL;

    FOR_EACH (struct vm_start, start, starts) {
        if (start->refusal) {
            refused = start;
        }
    }
    if (refused) {
        take_back(placer, starts, refused, warnings);
    }
    FOR_EACH (struct vm_start, start, starts) {
        if (start->pinning && start->outcome != START_DONE && start->outcome != START_UNKNOWN) {
            one_delete_pinning(placer->one, start->pinning, NULL);
        }
        if (start->outcome != START_NOT_MADE) {
            continue;
        }
        if (refused) {
            queued_vm_tell(start->queued, g_strdup(refused->refusal));
        } else {
            queued_vm_tell(start->queued, obstacle_text(OBSTACLE_WAITING, NEXT_ROUND));
        }
    }
}

/* NULL for an entry without a place, and for one that is left in oned's plan: a VM whose devices
 * are not ours to choose, or that is only to be moved. */
static GPtrArray *
list_starts(const struct stock *stock, const struct queue_entry *entry)
{
    const struct queued_vm *first = entry->vms->pdata[0];

    if (!first->choice.offer || first->needs.vm->state != STATE_PENDING) {
        return NULL;
    }

    GPtrArray *starts = g_ptr_array_new_with_free_func(vm_start_free);

    FOR_EACH (struct queued_vm, queued, entry->vms) {
        struct vm_start start = {queued, stock_action(stock, queued->needs.vm->id), NULL,
                                 START_NOT_MADE, NULL};

        g_ptr_array_add(starts, g_memdup2(&start, sizeof start));
    }
    return starts;
}

static void
warn_of_host(const struct host_starts *work, GPtrArray *warnings)
{
    if (work->cannot_narrow) {
        g_ptr_array_add(warnings, g_strdup_printf("host %d cannot be narrowed: %s", work->host_id,
                                                  work->cannot_narrow->message));
    }
    if (work->error) {
        g_ptr_array_add(warnings, g_strdup_printf("host %d: %s; the next round goes on from here",
                                                  work->host_id, work->error->message));
    }
}

void
start_entries(const struct placer *unbounded, struct stock *stock, const GPtrArray *hosts,
              const GPtrArray *entries, GPtrArray *warnings)
{
    struct one one = one_until(unbounded->one, deadline_in(END_SECONDS));
    const struct placer placer = {unbounded->settings, &one, unbounded->actor};
    struct starter starter = {&placer, deadline_in(BEGIN_SECONDS)};
    deadline_t last_preparing = deadline_in(PREPARE_SECONDS);
    g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GPtrArray) works = g_ptr_array_new_with_free_func(host_starts_free);

    FOR_EACH (struct queue_entry, entry, entries) {
        GPtrArray *starts = list_starts(stock, entry);

        if (!starts) {
            continue;
        }
        g_ptr_array_add(all, starts);
        if (!deadline_passed(last_preparing) && prepare_all(&placer, hosts, starts, warnings)) {
            FOR_EACH (struct vm_start, start, starts) {
                add_to_host(works, start);
            }
        }
    }
    parallel_each(works, PARALLEL_CONNECTIONS, start_on_host, &starter);
    FOR_EACH (struct host_starts, work, works) {
        warn_of_host(work, warnings);
    }
    FOR_EACH (GPtrArray, starts, all) {
        finish_entry(&placer, starts, warnings);
        FOR_EACH (struct vm_start, start, starts) {
            stock_withdraw(stock, start->queued->needs.vm->id);
        }
    }
}
