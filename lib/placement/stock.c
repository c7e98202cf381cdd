#include "placement/stock.h"

#include "one/stock_input.h"
#include "placement/choose.h"
#include "placement/islands.h"
#include "placement/packing.h"
#include "util/each.h"
#include "util/text.h"

#define RUN_SECONDS 60

#define NEXT_ROUND "it is behind other VMs with GPUs, and is placed in the next round"

struct booking {
    int vm_id;
    int host_id;
    GArray *addresses;
    xmlNode *action; /* In the plan; NULL once it is withdrawn. */
};

struct stock {
    const struct stock_driver *driver;
    const struct scheduling *scheduling;
    const GPtrArray *offers;
    GHashTable *offer_of_host; /* By its id. */
    deadline_t last_start;
    xmlDoc *plan;
    GHashTable *bookings; /* By the VM's id. */
    GString *log;
    GError *error;
};

static void
booking_free(void *pointer)
{
    struct booking *booking = pointer;

    g_array_unref(booking->addresses);
    xml_remove(booking->action);
    g_free(booking);
}

struct stock *
stock_new(const struct stock_driver *driver, const struct scheduling *scheduling,
          const GPtrArray *offers, deadline_t last_start)
{
    GHashTable *offer_of_host = g_hash_table_new(NULL, NULL);

    FOR_EACH (struct offer, offer, offers) {
        g_hash_table_insert(offer_of_host, GINT_TO_POINTER(offer->host->id), offer);
    }
    return g_memdup2(&(struct stock){driver, scheduling, offers, offer_of_host, last_start,
                                     xml_parse("<PLAN><ID>-1</ID></PLAN>", "PLAN", NULL),
                                     g_hash_table_new_full(NULL, NULL, NULL, booking_free),
                                     g_string_new(NULL), NULL},
                     sizeof(struct stock));
}

void
stock_free(struct stock *stock)
{
    if (stock) {
        g_hash_table_unref(stock->bookings);
        g_hash_table_unref(stock->offer_of_host);
        xmlFreeDoc(stock->plan);
        g_string_free(stock->log, TRUE);
        g_clear_error(&stock->error);
        g_free(stock);
    }
}

static struct booking *
find_booking(const struct stock *stock, int vm_id)
{
    return g_hash_table_lookup(stock->bookings, GINT_TO_POINTER(vm_id));
}

/* 'choice' may be NULL. */
static void
book(struct stock *stock, xmlNode *action, const struct choice *choice)
{
    struct booking booking = {
        xml_int(action, "VM_ID", -1), xml_int(action, "HOST_ID", -1), pci_set_new(),
        xmlAddChild(xmlDocGetRootElement(stock->plan), xmlDocCopyNode(action, stock->plan, 1))};

    for (guint i = 0; choice && i < choice->count; i++) {
        pci_set_add(booking.addresses, choice->slots[i]->device->address);
    }
    g_hash_table_insert(stock->bookings, GINT_TO_POINTER(booking.vm_id),
                        g_memdup2(&booking, sizeof booking));
}

static void
show_booking(void *vm_id G_GNUC_UNUSED, void *pointer, void *input)
{
    const struct booking *booking = pointer;

    stock_input_book(input, booking->vm_id, booking->host_id, booking->addresses);
}

static bool
may_run(const struct stock *stock)
{
    return !stock->error && !deadline_passed(stock->last_start);
}

static xmlDoc *
run(struct stock *stock, struct stock_input *input)
{
    g_hash_table_foreach(stock->bookings, show_booking, input);

    g_autofree char *encoded = stock_input_encode(input);
    g_autofree char *output = stock->driver->run(
        stock->driver->data, encoded, deadline_in(RUN_SECONDS), stock->log, &stock->error);

    if (!output) {
        return NULL;
    }

    const char *plan = strstr(output, "<PLAN");

    return xml_parse(plan ? plan : "", "PLAN", &stock->error);
}

static xmlNode *
find_action(xmlDoc *plan, const struct queued_vm *queued)
{
    XML_FOR_EACH (action, xmlDocGetRootElement(plan), "ACTION") {
        if (xml_int(action, "VM_ID", -1) == queued->needs.vm->id) {
            return action;
        }
    }
    return NULL;
}

void
stock_place_others(struct stock *stock)
{
    if (!stock->scheduling->other_vm_ids->len) {
        return;
    }

    g_autoptr(stock_input_t) input = stock_input_new(stock->scheduling);

    FOR_EACH_VALUE (int, vm_id, stock->scheduling->other_vm_ids) {
        stock_input_admit(input, *vm_id);
    }

    g_autoptr(xmlDoc) plan = run(stock, input);

    XML_FOR_EACH (action, xmlDocGetRootElement(plan), "ACTION") {
        book(stock, action, NULL);
    }
}

/* Returns whether there is a host for the driver to consider.  Makes *input for the first such VM.
 */
static bool
steer(const struct stock *stock, struct stock_input **input, struct queued_vm *queued)
{
    guint ranked = 0;
    g_autoptr(GPtrArray) allowed = queued_vm_rank(queued, stock->offers, &ranked);
    g_autoptr(GArray) host_ids = g_array_new(FALSE, FALSE, sizeof(int));

    if (queued->message) {
        return false;
    }
    FOR_EACH (struct offer, offer, allowed) {
        g_array_append_val(host_ids, offer->host->id);
    }
    if (!*input) {
        *input = stock_input_new(stock->scheduling);
    }
    stock_input_steer(*input, queued->needs.vm->id, host_ids, queued->has_own_rank ? 0 : ranked);
    return true;
}

/* The driver sends a VM elsewhere once its best host has had its share of this run.  It also goes
 * by how the islands stood before the run's earlier VMs were placed.  The first VM of a run is
 * never held back, so a host that the driver refuses stops nobody. */
static bool
find_fuller_host(const struct stock *stock, const GPtrArray *used, const struct queued_vm *queued,
                 struct choice *offered, struct choice *fuller)
{
    if (!used->len || queued->has_own_rank) {
        return false;
    }

    g_autoptr(GPtrArray) usable =
        queued_vm_filter(queued, choice_island(offered) ? stock->offers : used);
    g_autoptr(GHashTable) standings = standings_new(usable, &queued->needs);

    standings_rate(standings, &queued->needs, offered);
    return packing_best(usable, &queued->needs, fuller) &&
           choice_compare_packing(fuller, offered) < 0;
}

/* Books the action unless the VM no longer fits there, or is better off in the next run.  In the
 * last case it takes its place for the time being, so that no later VM gets that. */
static void
consider(struct stock *stock, struct queued_vm *queued, xmlNode *action, GPtrArray *used)
{
    struct offer *offer =
        g_hash_table_lookup(stock->offer_of_host, GINT_TO_POINTER(xml_int(action, "HOST_ID", -1)));
    struct choice choice;
    struct choice fuller;

    if (!offer || !packing_applies(offer, &queued->needs)) {
        if (offer && choice_first_fit(offer, &queued->needs, &choice)) {
            choice_take(&choice);
            book(stock, action, &choice);
        } else {
            book(stock, action, NULL);
        }
        return;
    }
    if (!choice_make(offer, &queued->needs, &choice, NULL)) {
        return;
    }
    if (find_fuller_host(stock, used, queued, &choice, &fuller)) {
        queued->choice = fuller;
    } else {
        queued->choice = choice;
        book(stock, action, &choice);
    }
    g_ptr_array_add(used, offer);
    choice_take(&queued->choice);
}

/* One run.  Returns those VMs that another run may still place. */
static GPtrArray *
place_once(struct stock *stock, const GPtrArray *vms)
{
    g_autoptr(stock_input_t) input = NULL;
    g_autoptr(GPtrArray) steered = g_ptr_array_new();
    g_autoptr(GPtrArray) used = g_ptr_array_new();
    g_autoptr(xmlDoc) plan = NULL;
    GPtrArray *left = g_ptr_array_new();

    FOR_EACH (struct queued_vm, queued, vms) {
        if (steer(stock, &input, queued)) {
            g_ptr_array_add(steered, queued);
        }
    }
    if (input) {
        plan = run(stock, input);
    }
    FOR_EACH (struct queued_vm, queued, steered) {
        xmlNode *action = find_action(plan, queued);

        if (action) {
            consider(stock, queued, action, used);
        }
    }
    FOR_EACH (struct queued_vm, queued, steered) {
        if (!find_booking(stock, queued->needs.vm->id)) {
            queued_vm_give_back(queued);
            g_ptr_array_add(left, queued);
        }
    }
    if (left->len == steered->len) {
        /* Nothing has changed, and the driver has said why. */
        g_ptr_array_set_size(left, 0);
    }
    return left;
}

static void
place_vms(void *context, const GPtrArray *vms)
{
    struct stock *stock = context;
    g_autoptr(GPtrArray) left = g_ptr_array_copy((GPtrArray *)vms, NULL, NULL);

    while (left->len && may_run(stock)) {
        g_autoptr(GPtrArray) tried = left;

        left = place_once(stock, tried);
    }
    FOR_EACH (struct queued_vm, queued, left) {
        queued_vm_tell(queued, obstacle_text(OBSTACLE_WAITING, NEXT_ROUND));
    }
}

/* Those of the job's VMs that are not booked yet, but no two for one host. */
static GPtrArray *
next_layer(const struct stock *stock, const struct queue_entry *job)
{
    g_autoptr(GHashTable) offers = g_hash_table_new(NULL, NULL);
    GPtrArray *layer = g_ptr_array_new();

    FOR_EACH (struct queued_vm, queued, job->vms) {
        if (!find_booking(stock, queued->needs.vm->id) &&
            g_hash_table_add(offers, queued->choice.offer)) {
            g_ptr_array_add(layer, queued);
        }
    }
    return layer;
}

static void
rule_out_host(const struct queue_entry *job, int host_id)
{
    FOR_EACH (struct queued_vm, queued, job->vms) {
        g_hash_table_remove(queued->host_ids, GINT_TO_POINTER(host_id));
    }
}

/* Books what the driver accepts, and rules out the rest.  Returns a VM that it refused, or NULL. */
static const struct queued_vm *
try_layer(struct stock *stock, struct queue_entry *job, const GPtrArray *layer, bool is_first)
{
    g_autoptr(stock_input_t) input = stock_input_new(stock->scheduling);
    const struct queued_vm *refused = NULL;

    FOR_EACH (struct queued_vm, queued, layer) {
        int host_id = queued->choice.offer->host->id;

        stock_input_steer(input, queued->needs.vm->id, &(GArray){(char *)&host_id, 1}, 0);
    }

    g_autoptr(xmlDoc) plan = run(stock, input);

    FOR_EACH (struct queued_vm, queued, layer) {
        xmlNode *action = find_action(plan, queued);

        if (action) {
            book(stock, action, &queued->choice);
            continue;
        }
        refused = queued;
        if (is_first) {
            rule_out_host(job, queued->choice.offer->host->id);
        } else {
            job->one_per_host = true;
        }
    }
    return refused;
}

static bool
confirm_job(void *context, struct queue_entry *job, bool *again)
{
    struct stock *stock = context;
    const struct queued_vm *refused = NULL;

    for (bool is_first = true; !refused; is_first = false) {
        g_autoptr(GPtrArray) layer = next_layer(stock, job);

        if (!layer->len) {
            return true;
        }
        if (!may_run(stock)) {
            break;
        }
        refused = try_layer(stock, job, layer, is_first);
    }
    FOR_EACH (struct queued_vm, queued, job->vms) {
        g_hash_table_remove(stock->bookings, GINT_TO_POINTER(queued->needs.vm->id));
    }
    *again = refused != NULL;
    if (refused) {
        queue_entry_tell(
            job, obstacle_text(OBSTACLE_FULL,
                               "OpenNebula finds no room for VM %d of its job; see that VM's log",
                               refused->needs.vm->id));
    } else {
        queue_entry_tell(job, obstacle_text(OBSTACLE_WAITING, NEXT_ROUND));
    }
    return false;
}

const struct serving_class stock_serving = {place_vms, confirm_job};

const GError *
stock_error(const struct stock *stock)
{
    return stock->error;
}

const xmlNode *
stock_action(const struct stock *stock, int vm_id)
{
    const struct booking *booking = find_booking(stock, vm_id);

    return booking ? booking->action : NULL;
}

void
stock_withdraw(struct stock *stock, int vm_id)
{
    xml_remove(g_steal_pointer(&find_booking(stock, vm_id)->action));
}

char *
stock_plan(const struct stock *stock)
{
    return xml_to_text(stock->plan);
}

void
stock_append_log(const struct stock *stock, GString *log)
{
    g_auto(GStrv) lines = g_strsplit(stock->log->str, "\n", -1);
    bool is_outdated = false;

    for (char **line = lines; *line; line++) {
        /* A message may go on over several lines. */
        g_auto(GStrv) start = text_capture("^(?:ERROR|WARN|INFO|DEBUG): (\\d*)", *line);
        int vm_id = -1;

        if (start) {
            is_outdated = text_to_int(start[1], 0, G_MAXINT, &vm_id) && find_booking(stock, vm_id);
        }
        if (!is_outdated && **line) {
            g_string_append_printf(log, "%s\n", *line);
        }
    }
}
