#include "placement/schedule.h"

#include "model/report.h"
#include "one/approvals.h"
#include "one/objects.h"
#include "one/pinnings.h"
#include "placement/guest_context.h"
#include "placement/packing.h"
#include "placement/repin.h"
#include "util/each.h"
#include "util/process.h"
#include "util/text.h"

/* Together less than the timeout of the script that runs us. */
#define SETTLE_SECONDS 20
#define READ_SECONDS 30
#define STOCK_SECONDS 90
#define STORE_SECONDS 60

#define NO_RECORDS "onefabric cannot read its records; an operator finds why in oned.log"

struct pending_vm {
    struct candidate *candidate;
    struct vm_needs needs;
    GPtrArray *allowed; /* struct offer */
};

struct scheduler_round {
    const struct placer *placer; /* Its calls to oned go through 'one'. */
    struct one *one;             /* The round's own, with the deadline of the present stage. */
    const struct one *unbounded;
    struct scheduling *scheduling;
    struct site *site;
    GHashTable *offers;      /* By the host's id. */
    GHashTable *pending_vms; /* By the VM's id. */
    GHashTable *in_plan;     /* The offers that the plan gives a VM so far. */
    GString *messages;
};

static void
pending_vm_free(void *pending_vm)
{
    g_ptr_array_unref(((struct pending_vm *)pending_vm)->allowed);
    g_free(pending_vm);
}

/* oned shows the VM's owner the first 100 characters of the last such line. */
static void
tell_owner(const struct scheduler_round *round, int vm_id, const char *text)
{
    g_autofree char *ascii = g_str_to_ascii(text, "C");

    g_string_append_printf(round->messages, "ERROR: %d %s\n", vm_id,
                           g_strdelimit(ascii, "[]\r\n", ' '));
}

static void
tell_operator(const struct scheduler_round *round, const char *text)
{
    g_autofree char *line = text_one_line(text);

    g_string_append_printf(round->messages, "WARN: onefabric: %s\n", line);
}

static void
begin_stage(struct scheduler_round *round, deadline_t deadline)
{
    *round->one = one_until(round->unbounded, deadline);
}

static bool
reread_hosts(struct scheduler_round *round, const GPtrArray *pinnings, GError **error)
{
    g_autoptr(GHashTable) changed = g_hash_table_new(NULL, NULL);
    GPtrArray *hosts = round->scheduling->hosts;

    if (!approvals_apply(round->placer->one, hosts, error)) {
        return false;
    }
    FOR_EACH (struct pinning, pinning, pinnings) {
        g_hash_table_add(changed, GINT_TO_POINTER(pinning->host_id));
    }
    for (guint i = 0; i < hosts->len; i++) {
        struct host *old = hosts->pdata[i];

        if (g_hash_table_contains(changed, GINT_TO_POINTER(old->id))) {
            struct host *host = one_read_host(round->placer->one, old->id, error);

            if (!host) {
                return false;
            }
            hosts->pdata[i] = host;
            host_free(old);
        }
    }
    return true;
}

/* A round follows on the heels of a refused boot.  Were that VM still being re-pinned, oned would
 * give the next one the devices that it is to get. */
static struct site *
read_site(struct scheduler_round *round, GError **error)
{
    deadline_t deadline = deadline_in(SETTLE_SECONDS);
    g_autoptr(GPtrArray) report = report_new();

    begin_stage(round, deadline);

    g_autoptr(GPtrArray) pinnings = one_read_pinnings(round->one, error);

    repin_settle(round->placer, pinnings, deadline, report);
    FOR_EACH (struct finding, finding, report) {
        if (finding->verdict == VERDICT_UNKNOWN) {
            tell_operator(round, finding->detail);
        }
    }
    begin_stage(round, deadline_in(READ_SECONDS));
    if (!pinnings || !reread_hosts(round, pinnings, error)) {
        return NULL;
    }
    return site_read(round->placer, error);
}

static void
make_offers(struct scheduler_round *round)
{
    const GPtrArray *hosts = round->scheduling->hosts;
    g_autoptr(GError) error = NULL;
    bool needs_fabrics = false;

    round->site = read_site(round, &error);
    FOR_EACH (struct candidate, candidate, round->scheduling->candidates) {
        needs_fabrics |= site_needs_fabrics(candidate->vm->requests);
    }
    if (!round->site) {
        tell_operator(round, error->message);
        round->site = site_new(round->placer);
    }
    repin_note_returns(round->site);
    if (!error && needs_fabrics) {
        site_try_fabrics(round->site, hosts);
        site_learn_rails(round->site, hosts);
    }
    FOR_EACH (struct host, host, hosts) {
        struct offer *offer = offer_new(host, &round->site->terms, -1);

        if (error) {
            offer->trouble = NO_RECORDS;
        }
        g_hash_table_insert(round->offers, GINT_TO_POINTER(host->id), offer);
    }
}

static void
steer(struct scheduler_round *round, struct candidate *candidate)
{
    const struct vm *vm = candidate->vm;
    struct pending_vm pending_vm = {.candidate = candidate, .needs = {vm->requests, vm}};
    g_autoptr(GPtrArray) offers = g_ptr_array_new();
    g_autoptr(GString) reasons = g_string_new(NULL);
    g_autoptr(GArray) host_ids = g_array_new(FALSE, FALSE, sizeof(int));
    guint ranked = 0;

    FOR_EACH_VALUE (int, id, candidate->host_ids) {
        struct offer *offer = g_hash_table_lookup(round->offers, GINT_TO_POINTER(*id));

        if (offer) {
            g_ptr_array_add(offers, offer);
        }
    }
    if (round->site->tenants &&
        !site_find_needs(round->site, vm, vm->requests, &pending_vm.needs, NULL)) {
        pending_vm.needs.no_tenant = NO_RECORDS;
    }
    pending_vm.allowed = packing_rank(offers, &pending_vm.needs, &ranked, reasons);
    FOR_EACH (struct offer, offer, pending_vm.allowed) {
        g_array_append_val(host_ids, offer->host->id);
    }
    scheduling_steer(round->scheduling, candidate, host_ids, ranked);
    if (reasons->len) {
        tell_owner(round, vm->id, reasons->str);
    }
    g_hash_table_insert(round->pending_vms, GINT_TO_POINTER(vm->id),
                        g_memdup2(&pending_vm, sizeof pending_vm));
}

static bool
store_pinning(const struct scheduler_round *round, const struct pending_vm *pending_vm,
              const struct offer *offer, const struct choice *choice, GError **error)
{
    struct vm_needs needs = pending_vm->needs;
    g_autoptr(pinning_t) pinning = pinning_new(needs.vm->id, offer->host->id, needs.requests);

    choice_apply(choice, pinning->requests);
    needs.requests = pinning->requests;

    /* If that fails, the guest is told once it runs. */
    guest_context_store(round->placer, offer->host, &needs, NULL);
    return one_store_pinning(round->placer->one, pinning, error);
}

/* The stock driver gives a host only so many VMs a round, and sends the rest elsewhere. */
static bool
should_wait_for_fuller_host(const struct scheduler_round *round,
                            const struct pending_vm *pending_vm, const struct choice *offered)
{
    g_autoptr(GPtrArray) in_plan = g_ptr_array_new();
    struct choice choice;

    FOR_EACH (struct offer, offer, pending_vm->allowed) {
        if (!pending_vm->candidate->has_own_rank && g_hash_table_contains(round->in_plan, offer)) {
            g_ptr_array_add(in_plan, offer);
        }
    }
    if (!packing_best(in_plan, &pending_vm->needs, &choice) ||
        choice_compare_packing(&choice, offered) >= 0) {
        return false;
    }
    choice_take(&choice);
    return true;
}

/* Whether the action stays in the plan, given those before it. */
static bool
keeps_action(struct scheduler_round *round, const xmlNode *action)
{
    int vm_id = xml_int(action, "VM_ID", -1);
    const struct pending_vm *pending_vm =
        g_hash_table_lookup(round->pending_vms, GINT_TO_POINTER(vm_id));
    struct offer *offer =
        g_hash_table_lookup(round->offers, GINT_TO_POINTER(xml_int(action, "HOST_ID", -1)));
    g_autoptr(GError) error = NULL;
    struct choice choice;

    if (!pending_vm || !offer || !packing_applies(offer, &pending_vm->needs)) {
        return true;
    }
    if (!choice_make(offer, &pending_vm->needs, &choice, NULL) ||
        should_wait_for_fuller_host(round, pending_vm, &choice)) {
        tell_owner(round, vm_id, "it waits for the next round, behind other VMs with GPUs");
        return false;
    }
    if (pending_vm->needs.vm->state == STATE_PENDING &&
        !store_pinning(round, pending_vm, offer, &choice, &error)) {
        tell_operator(round, error->message);
        tell_owner(round, vm_id,
                   "onefabric cannot store its records; an operator finds why in oned.log");
        return false;
    }
    choice_take(&choice);
    g_hash_table_add(round->in_plan, offer);
    return true;
}

static xmlDoc *
run_stock(const struct scheduler_round *round, const char *driver, GString *log, GError **error)
{
    g_autofree char *input = scheduling_encode(round->scheduling);
    g_autoptr(stream_t) stock = process_start((const char *[]){driver, NULL}, error);

    if (!stock || !stream_finish(stock, input, deadline_in(STOCK_SECONDS), error)) {
        return NULL;
    }
    if (stock->status) {
        error_set(error, ERROR_FAILED, "%s failed: %.300s", driver, stock->err->str);
        return NULL;
    }
    g_string_append_printf(log, "%s\n", stock->err->str);

    const char *plan = strstr(stock->out->str, "<PLAN");

    return xml_parse(plan ? plan : "", "PLAN", error);
}

char *
schedule_round(const struct placer *placer, struct scheduling *scheduling, const char *stock_driver,
               GString *log, GError **error)
{
    g_autoptr(GHashTable) offers = g_hash_table_new_full(NULL, NULL, NULL, offer_free);
    g_autoptr(GHashTable) pending_vms = g_hash_table_new_full(NULL, NULL, NULL, pending_vm_free);
    g_autoptr(GHashTable) in_plan = g_hash_table_new(NULL, NULL);
    g_autoptr(GString) messages = g_string_new(NULL);
    struct one bounded = *placer->one;
    struct scheduler_round round = {.placer =
                                        &(struct placer){placer->settings, &bounded, placer->actor},
                                    .one = &bounded,
                                    .unbounded = placer->one,
                                    .scheduling = scheduling,
                                    .offers = offers,
                                    .pending_vms = pending_vms,
                                    .in_plan = in_plan,
                                    .messages = messages};

    make_offers(&round);

    g_autoptr(site_t) site = round.site;

    /* One that has a pinning by now is in an earlier plan, or in the middle of an exchange. */
    FOR_EACH (struct candidate, candidate, scheduling->candidates) {
        if (!pinnings_find(site->pinnings, candidate->vm->id)) {
            steer(&round, candidate);
        }
    }

    g_autoptr(xmlDoc) plan = run_stock(&round, stock_driver, log, error);
    xmlNode *next = xml_find(xmlDocGetRootElement(plan), "ACTION");

    begin_stage(&round, deadline_in(STORE_SECONDS));
    while (next) {
        xmlNode *action = next;

        next = xml_next(action);
        if (!keeps_action(&round, action)) {
            xml_remove(action);
        }
    }
    g_string_append(log, messages->str);
    return plan ? xml_to_text(plan) : NULL;
}
