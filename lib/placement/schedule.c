#include "placement/schedule.h"

#include "model/report.h"
#include "one/approvals.h"
#include "one/objects.h"
#include "one/pinnings.h"
#include "one/stock_input.h"
#include "one/vms.h"
#include "placement/job_choice.h"
#include "placement/repin.h"
#include "placement/start.h"
#include "util/each.h"
#include "util/text.h"

/* With the stock driver's last run and the starts, less than the timeout of the script that runs
 * us. */
#define SETTLE_SECONDS 25
#define READ_SECONDS 30
#define STOCK_SECONDS 30

struct scheduler_round {
    struct placer placer; /* Its calls to oned go through 'one'. */
    struct one one;       /* With the deadline of the present stage. */
    const struct placer *unbounded;
    struct scheduling *scheduling;
    struct site *site;
    GPtrArray *hosts;
    GPtrArray *offers;
    GPtrArray *cloud_vms; /* struct vm; NULL if they cannot be read. */
    GPtrArray *vms;       /* struct queued_vm */
    GPtrArray *warnings;  /* char */
};
typedef struct scheduler_round scheduler_round_t;

static struct scheduler_round *
round_new(const struct placer *placer, struct scheduling *scheduling)
{
    struct scheduler_round *round = g_new(struct scheduler_round, 1);

    *round = (struct scheduler_round){.placer = {placer->settings, &round->one, placer->actor},
                                      .unbounded = placer,
                                      .scheduling = scheduling,
                                      .offers = g_ptr_array_new_with_free_func(offer_free),
                                      .vms = g_ptr_array_new_with_free_func(queued_vm_free),
                                      .warnings = g_ptr_array_new_with_free_func(g_free)};
    return round;
}

static void
round_free(struct scheduler_round *round)
{
    g_ptr_array_unref(round->vms);
    g_ptr_array_unref(round->offers);
    g_ptr_array_unref(round->warnings);
    g_clear_pointer(&round->hosts, g_ptr_array_unref);
    g_clear_pointer(&round->cloud_vms, g_ptr_array_unref);
    site_free(round->site);
    g_free(round);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(scheduler_round_t, round_free)

/* oned shows the VM's owner the first 100 characters of the last such line. */
static void
tell_owner(GString *log, int vm_id, const char *text)
{
    g_autofree char *ascii = g_str_to_ascii(text, "C");

    g_string_append_printf(log, "ERROR: %d %s\n", vm_id, g_strdelimit(ascii, "[]\r\n", ' '));
}

static void
append_messages(const struct scheduler_round *round, GString *log)
{
    FOR_EACH (char, warning, round->warnings) {
        g_autofree char *line = text_one_line(warning);

        g_string_append_printf(log, "WARN: onefabric: %s\n", line);
    }
    FOR_EACH (struct queued_vm, queued, round->vms) {
        if (queued->message) {
            tell_owner(log, queued->needs.vm->id, queued->message);
        }
    }
}

static deadline_t
begin_stage(struct scheduler_round *round, int seconds)
{
    deadline_t deadline = deadline_in(seconds);

    round->one = one_until(round->unbounded->one, deadline);
    return deadline;
}

/* Finishes what earlier rounds and refused boots have left.  Were a VM still being re-pinned, oned
 * would give the next one the devices that it is to get. */
static void
settle(struct scheduler_round *round)
{
    deadline_t deadline = begin_stage(round, SETTLE_SECONDS);
    g_autoptr(GPtrArray) report = report_new();
    g_autoptr(GPtrArray) pinnings = one_read_pinnings(&round->one, NULL);

    repin_settle(&round->placer, pinnings, round->scheduling->narrowed_host_ids, deadline, report);
    FOR_EACH (struct finding, finding, report) {
        if (finding->verdict == VERDICT_UNKNOWN) {
            g_ptr_array_add(round->warnings,
                            g_strjoin(": ", finding->host ? finding->host : finding->device,
                                      finding->detail, NULL));
        }
    }
}

/* Without our records no fabric device is on offer, but all other devices are. */
static void
make_offers(struct scheduler_round *round)
{
    g_autoptr(GError) error = NULL;
    bool needs_fabrics = false;

    if (approvals_apply(&round->one, round->hosts, &error)) {
        round->site = site_read(&round->placer, &error);
    }
    if (round->site) {
        site_review_hosts(round->site, round->hosts, &error);
    }
    if (error) {
        g_ptr_array_add(round->warnings, g_strdup(error->message));
        site_free(round->site);
        round->site = site_new(&round->placer);
    }
    repin_note_returns(round->site);
    FOR_EACH (struct candidate, candidate, round->scheduling->candidates) {
        needs_fabrics = needs_fabrics || site_needs_fabrics(candidate->vm->requests, round->hosts);
    }
    if (!error && needs_fabrics) {
        site_try_fabrics(round->site, round->hosts);
        site_learn_rails(round->site, round->hosts, round->cloud_vms);
    }
    FOR_EACH (struct host, host, round->hosts) {
        struct offer *offer = site_offer(round->site, host, -1);

        if (error) {
            offer->trouble = NO_RECORDS;
        } else if (!offer->trouble && host_has_hidden_device(host)) {
            offer->trouble = "its monitoring does not report";
        }
        g_ptr_array_add(round->offers, offer);
    }
}

/* Those that a round has deployed since oned wrote the input. */
static GHashTable *
list_deployed(const struct scheduler_round *round)
{
    GHashTable *ids = g_hash_table_new(NULL, NULL);

    FOR_EACH (struct host, host, round->hosts) {
        FOR_EACH_VALUE (int, vm_id, host->vm_ids) {
            g_hash_table_add(ids, GINT_TO_POINTER(*vm_id));
        }
    }
    return ids;
}

static void
add_vms(struct scheduler_round *round)
{
    g_autoptr(GHashTable) deployed = list_deployed(round);

    FOR_EACH (struct candidate, candidate, round->scheduling->candidates) {
        const struct vm *vm = candidate->vm;

        if (pinnings_find(round->site->pinnings, vm->id) ||
            (vm->state == STATE_PENDING &&
             g_hash_table_contains(deployed, GINT_TO_POINTER(vm->id)))) {
            continue;
        }

        struct vm_needs needs = {.requests = vm->requests, .vm = vm};

        if (round->site->tenants && !site_find_needs(round->site, vm, vm->requests, &needs, NULL)) {
            needs.no_tenant = NO_RECORDS;
        }

        struct queued_vm *queued = queued_vm_new(&needs);

        queued->has_own_rank = candidate->has_own_rank;
        queued->host_ids = g_hash_table_new(NULL, NULL);
        FOR_EACH_VALUE (int, host_id, candidate->host_ids) {
            g_hash_table_add(queued->host_ids, GINT_TO_POINTER(*host_id));
        }
        g_ptr_array_add(round->vms, queued);
    }
}

static void
list_vms(struct scheduler_round *round)
{
    g_autoptr(GError) error = NULL;

    round->cloud_vms = one_list_all_vms(&round->one, round->hosts, &error);
    if (error) {
        g_ptr_array_add(round->warnings,
                        g_strdup_printf("no device is kept free: %s", error->message));
    }
}

static GPtrArray *
read_queue(struct scheduler_round *round)
{
    if (!round->scheduling->candidates->len) {
        return g_ptr_array_new();
    }
    begin_stage(round, READ_SECONDS);
    round->hosts = scheduling_read_hosts(&round->one, round->scheduling);
    list_vms(round);
    make_offers(round);
    add_vms(round);

    g_autoptr(GPtrArray) whole_vms = NULL;

    if (round->cloud_vms && queue_lacks_members(round->vms)) {
        whole_vms = one_read_vms(&round->one, NULL);
    }
    return queue_gather(round->vms, whole_vms, round->offers);
}

static void
warn_of_split_jobs(const GPtrArray *entries, GPtrArray *warnings)
{
    FOR_EACH (struct queue_entry, entry, entries) {
        guint islands = job_count_islands(entry);

        if (islands > 1) {
            g_ptr_array_add(warnings,
                            g_strdup_printf("the job of VM %d is split over %u NVLink domains",
                                            queue_entry_last(entry)->id, islands));
        }
    }
}

char *
schedule_round(const struct placer *placer, struct scheduling *scheduling,
               const struct stock_driver *driver, GString *log, GError **error)
{
    g_autoptr(scheduler_round_t) round = round_new(placer, scheduling);

    settle(round);

    g_autoptr(GPtrArray) entries = read_queue(round);
    g_autoptr(stock_t) stock =
        stock_new(driver, scheduling, round->offers, deadline_in(STOCK_SECONDS));

    stock_place_others(stock);
    serve_queue(entries, round->cloud_vms, round->offers, placer->settings, clock_seconds(),
                &stock_serving, stock);
    if (stock_error(stock)) {
        g_propagate_error(error, g_error_copy(stock_error(stock)));
        return NULL;
    }
    warn_of_split_jobs(entries, round->warnings);
    start_entries(placer, stock, round->hosts, entries, round->warnings);
    stock_append_log(stock, log);
    append_messages(round, log);
    return stock_plan(stock);
}

char *
schedule_recover(const struct placer *placer, struct scheduling *scheduling, GString *log)
{
    g_autoptr(scheduler_round_t) round = round_new(placer, scheduling);

    settle(round);
    append_messages(round, log);
    begin_stage(round, READ_SECONDS);
    round->hosts = scheduling_read_hosts(&round->one, scheduling);

    g_autoptr(GHashTable) deployed = list_deployed(round);
    g_autoptr(stock_input_t) input = stock_input_new(scheduling);

    FOR_EACH_VALUE (int, vm_id, scheduling->other_vm_ids) {
        stock_input_admit(input, *vm_id);
    }
    FOR_EACH (struct candidate, candidate, scheduling->candidates) {
        const struct vm *vm = candidate->vm;

        if (!vm->job && !g_hash_table_contains(deployed, GINT_TO_POINTER(vm->id))) {
            stock_input_admit(input, vm->id);
        }
    }
    return stock_input_encode(input);
}
