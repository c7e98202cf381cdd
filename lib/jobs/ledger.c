#include "jobs/ledger.h"

#include "audit/chain_check.h"
#include "audit/held.h"
#include "audit/timeline.h"
#include "one/hosts.h"
#include "one/raft.h"
#include "one/runs.h"
#include "one/vms.h"
#include "util/each.h"
#include "util/stamp.h"
#include "util/text.h"

#define SECONDS_PER_HOUR 3600
#define HOUR_PARTS 10000

struct ledger_reading {
    const struct job_context *context;
    struct period period;
    const char *tenant;
    struct ledger *ledger;
    gint64 now;
    gint64 first_record;
    bool has_future;
    GHashTable *vms;     /* Those that are not done, by id; NULL if oned does not say. */
    GHashTable *hosts;   /* Likewise. */
    GHashTable *lasting; /* The ids of the VMs with a lasting holding. */
};

G_GNUC_PRINTF(2, 3)
static void
doubt(struct ledger *ledger, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    json_array_append_new(ledger->doubts, json_vsprintf(format, arguments));
    va_end(arguments);
}

static void
holding_free(void *pointer)
{
    struct holding *holding = pointer;

    if (!holding) {
        return;
    }
    g_free(holding->host);
    g_free(holding->tenant);
    g_free(holding->gpu_addresses);
    g_free(holding->port_addresses);
    g_free(holding);
}

void
ledger_clear(struct ledger *ledger)
{
    g_clear_pointer(&ledger->holdings, g_ptr_array_unref);
    g_clear_pointer(&ledger->doubts, json_decref);
    g_clear_pointer(&ledger->problems, json_decref);
}

static char *
join_addresses(const json_t *addresses)
{
    GString *text = g_string_new(NULL);

    for (size_t i = 0; i < json_array_size(addresses); i++) {
        const char *address = json_string_value(json_array_get(addresses, i));

        text_append_item(text, " ", address ? address : "");
    }
    return g_string_free(text, FALSE);
}

/* 'place' has its "host" and "host_id". */
static void
add_holding(struct ledger_reading *reading, const json_t *place, const json_t *stored, gint64 to,
            bool estimated)
{
    const char *tenant = json_text_at(stored, "tenant");
    const json_t *gpus = json_object_get(stored, "gpus");
    const json_t *ports = json_object_get(stored, "ports");
    gint64 from = audit_time_at(stored, "from");

    reading->has_future |= from > reading->now + G_TIME_SPAN_HOUR;
    if (!from || from >= reading->period.until || to <= reading->period.since ||
        (reading->tenant && g_strcmp0(tenant, reading->tenant) != 0)) {
        return;
    }

    struct holding holding = {
        .host_id = json_int_at(place, "host_id", -1),
        .host = g_strdup(json_text_at(place, "host")),
        .vm_id = json_int_at(stored, "vm", -1),
        .tenant_id = json_int_at(stored, "tenant_id", -1),
        .tenant = g_strdup(tenant),
        .gpus = (int)json_array_size(gpus),
        .ports = (int)json_array_size(ports),
        .gpu_addresses = reading->tenant ? join_addresses(gpus) : NULL,
        .port_addresses = reading->tenant ? join_addresses(ports) : NULL,
        .from = MAX(from, reading->period.since),
        .to = MIN(to, reading->period.until),
        .given_away = audit_time_at(stored, "given_away"),
        .estimated = estimated || audit_time_at(stored, "estimated") > reading->period.since,
    };

    g_ptr_array_add(reading->ledger->holdings, g_memdup2(&holding, sizeof holding));
}

static void
take_ended(const json_t *record, void *pointer)
{
    struct ledger_reading *reading = pointer;
    gint64 time = audit_time_at(record, "time");

    reading->first_record = MIN(reading->first_record, time);
    reading->has_future |= time > reading->now + G_TIME_SPAN_HOUR;
    add_holding(reading, record, record, audit_time_at(record, "to"), false);
}

/* It may have ended while no hook and no sync ran on this front-end. */
static void
take_lasting(struct ledger_reading *reading, const json_t *state, const json_t *stored)
{
    int host_id = json_int_at(state, "host_id", -1);
    int vm_id = json_int_at(stored, "vm", -1);
    const struct vm *vm = NULL;
    const struct host *host = NULL;
    bool clock_was_set = stamp_shows_clock_step(state);
    struct vm_run run;

    if (reading->vms) {
        vm = g_hash_table_lookup(reading->vms, GINT_TO_POINTER(vm_id));
        host = g_hash_table_lookup(reading->hosts, GINT_TO_POINTER(host_id));
    }

    bool is_there = vm && host && ints_have(host->vm_ids, vm_id) && vm_phase(vm) != PHASE_OFF &&
                    vm_phase(vm) != PHASE_UNPLACED;

    if (is_there) {
        g_hash_table_add(reading->lasting, GINT_TO_POINTER(vm_id));
    }
    if (!reading->vms || is_there || (vm_id < 0 && host)) {
        add_holding(reading, state, stored, reading->now, clock_was_set);
    } else if (vm_id >= 0 &&
               one_find_run(reading->context->one, vm_id, host_id, audit_time_at(stored, "from"),
                            &run) &&
               run.end) {
        add_holding(reading, state, stored, run.end, run.has_more || clock_was_set);
    } else {
        add_holding(reading, state, stored, reading->now, true);
    }
}

static bool
read_lasting(struct ledger_reading *reading, GError **error)
{
    const struct settings *settings = reading->context->settings;
    g_autoptr(GPtrArray) ids = held_list_hosts(settings, error);

    FOR_EACH (char, id, ids) {
        g_autoptr(json_t) state =
            held_read_host(settings, (int)g_ascii_strtoll(id, NULL, 10), error);

        if (!state) {
            return false;
        }
        for (size_t i = 0; i < json_array_size(json_at(state, "held")); i++) {
            take_lasting(reading, state, json_array_get(json_at(state, "held"), i));
        }
    }
    return ids != NULL;
}

static bool
runs_unrecorded_vm(const struct ledger_reading *reading, const struct host *host)
{
    FOR_EACH_VALUE (struct host_device, device, host->devices) {
        const struct vm *vm = g_hash_table_lookup(reading->vms, GINT_TO_POINTER(device->vm_id));

        if (vm && vm_phase(vm) == PHASE_RUNNING &&
            !g_hash_table_contains(reading->lasting, GINT_TO_POINTER(vm->id)) &&
            (pci_is_gpu(device->id) || wiring_find(host->wires, device->address))) {
            return true;
        }
    }
    return false;
}

static void
doubt_hosts(const struct ledger_reading *reading, const GPtrArray *hosts)
{
    int unrecorded = 0;
    int off = 0;

    FOR_EACH (struct host, host, hosts) {
        unrecorded += host->unreadable || runs_unrecorded_vm(reading, host);
        off += !host->bare_metal && g_strcmp0(host->reported.mode, mode_name(MODE_OFF)) == 0;
    }
    if (unrecorded) {
        doubt(reading->ledger,
              "%d host(s) may run a VM that is not on record; 'onefabric sync' records it",
              unrecorded);
    }
    if (off) {
        doubt(
            reading->ledger,
            "%d host(s) are in the mode off, where a VM is recorded only if a sync or a verify sees it",
            off);
    }
}

/* The daemon checks only while its front-end leads. */
static bool
has_led_throughout(const struct ledger_reading *reading)
{
    struct timeline_query query = {"", -1, reading->period.since, reading->period.until};
    g_autoptr(json_t) line = timeline_read(reading->context->settings, &query, NULL);
    const json_t *periods = json_at(line, "periods");

    return json_array_size(periods) == 1 &&
           g_str_equal(json_text_at(json_array_get(periods, 0), "state"), "no tenant");
}

static void
doubt_records(const struct ledger_reading *reading)
{
    struct ledger *ledger = reading->ledger;
    g_autoptr(GPtrArray) months = audit_list_months(reading->context->settings, LOG_HELD, NULL);
    g_autofree char *first_month = audit_month_of(reading->period.since);
    bool has_earlier = months && months->len && strcmp(months->pdata[0], first_month) < 0;

    if (!has_earlier && reading->first_record == G_MAXINT64) {
        doubt(ledger, "this front-end has no records of use yet; 'onefabric sync' begins them");
    } else if (!has_earlier && reading->first_record > reading->period.since) {
        g_autoptr(json_t) time = period_time(reading->first_record + G_USEC_PER_SEC - 1);

        doubt(ledger, "the records of use begin at %s; what ended before then is missing",
              json_string_value(time));
    }
    if (json_array_size(ledger->problems)) {
        doubt(ledger, "the records of use do not check; 'onefabric log --check' says where");
    }
    if (reading->has_future) {
        doubt(ledger, "some records of use are from the future, so the clock was or is wrong");
    }
    if (ledger->frontends > 1 && !has_led_throughout(reading)) {
        doubt(ledger,
              "this is one of %d front-ends, and it lacks what began and ended while another led",
              ledger->frontends);
    }
}

static int
compare_holders(const struct holding *a, const struct holding *b)
{
    if (a->host_id != b->host_id) {
        return a->host_id < b->host_id ? -1 : 1;
    }
    if (a->vm_id != b->vm_id) {
        return a->vm_id < b->vm_id ? -1 : 1;
    }
    return a->vm_id >= 0 ? 0 : a->tenant_id - b->tenant_id;
}

static int
compare_holdings(const void *left, const void *right)
{
    const struct holding *a = *(struct holding *const *)left;
    const struct holding *b = *(struct holding *const *)right;
    int order = compare_holders(a, b);

    if (order || a->from != b->from) {
        return order ? order : (a->from > b->from) - (a->from < b->from);
    }
    return (a->to > b->to) - (a->to < b->to);
}

/* A holding is on record twice after a crash, or if a VM was thought gone and then dated back. */
static void
remove_overlaps(struct ledger *ledger)
{
    g_autoptr(GPtrArray) all = g_steal_pointer(&ledger->holdings);
    const struct holding *last = NULL;
    gint64 reached = 0;

    ledger->holdings = g_ptr_array_new_with_free_func(holding_free);
    g_ptr_array_sort(all, compare_holdings);
    for (guint i = 0; i < all->len; i++) {
        struct holding *holding = all->pdata[i];

        if (!last || compare_holders(last, holding) != 0) {
            reached = 0;
        }
        last = holding;
        holding->from = MAX(holding->from, reached);
        reached = MAX(reached, holding->to);
        if (holding->from < holding->to && holding->gpus + holding->ports) {
            g_ptr_array_add(ledger->holdings, g_steal_pointer(&all->pdata[i]));
        }
    }
}

static int
count_frontends(struct one *one)
{
    int own = 0;
    g_autoptr(GPtrArray) servers = one_zone_servers(one, &own, NULL);

    return servers ? MAX((int)servers->len, 1) : 0;
}

bool
ledger_read(const struct job_context *context, struct period period, const char *tenant,
            struct ledger *ledger, GError **error)
{
    *ledger = (struct ledger){g_ptr_array_new_with_free_func(holding_free), json_array(), NULL,
                              count_frontends(context->one)};

    g_autoptr(GPtrArray) hosts = ledger->frontends ? one_read_hosts(context->one, NULL) : NULL;
    g_autoptr(GPtrArray) vms = hosts ? one_list_all_vms(context->one, hosts, NULL) : NULL;
    g_autoptr(GHashTable) hosts_by_id = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) vms_by_id = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) lasting = g_hash_table_new(NULL, NULL);
    struct ledger_reading reading = {.context = context,
                                     .period = period,
                                     .tenant = tenant,
                                     .ledger = ledger,
                                     .now = clock_real(),
                                     .first_record = G_MAXINT64,
                                     .vms = vms ? vms_by_id : NULL,
                                     .hosts = hosts_by_id,
                                     .lasting = lasting};

    FOR_EACH (struct host, host, hosts) {
        g_hash_table_insert(hosts_by_id, GINT_TO_POINTER(host->id), host);
    }
    FOR_EACH (struct vm, vm, vms) {
        g_hash_table_insert(vms_by_id, GINT_TO_POINTER(vm->id), vm);
    }
    /* These first, so that one that ends meanwhile is read twice, and not missed. */
    if (!read_lasting(&reading, error)) {
        return false;
    }

    /* A holding is written when it ends, which may be long after the period. */
    struct chain_reading ended = {LOG_HELD, period.since, 0, take_ended, &reading};
    g_autoptr(json_t) chain = chain_check(context->settings, &ended, error);

    if (!chain) {
        return false;
    }
    ledger->problems = json_incref(json_at(chain, "problems"));
    remove_overlaps(ledger);
    doubt_records(&reading);
    if (vms) {
        doubt_hosts(&reading, hosts);
    } else {
        doubt(
            ledger,
            "OpenNebula does not answer or list its VMs, so those that are on record as running may have ended");
    }
    return true;
}

void
ledger_add_up(struct device_time *sum, const struct holding *holding)
{
    double seconds = (double)(holding->to - holding->from) / G_USEC_PER_SEC;

    sum->gpu_seconds += seconds * holding->gpus;
    sum->port_seconds += seconds * holding->ports;
    sum->estimated += holding->estimated;
}

static json_t *
hours_of(double seconds)
{
    guint64 parts = (guint64)((seconds * HOUR_PARTS + SECONDS_PER_HOUR / 2.0) / SECONDS_PER_HOUR);

    return json_real((double)parts / HOUR_PARTS);
}

void
ledger_put_hours(json_t *object, const struct device_time *sum)
{
    json_object_set_new(object, "gpu_hours", hours_of(sum->gpu_seconds));
    json_object_set_new(object, "port_hours", hours_of(sum->port_seconds));
}

void
ledger_doubt_estimates(struct ledger *ledger, const struct device_time *sum)
{
    if (sum->estimated) {
        doubt(
            ledger,
            "the start or the end of %d holding(s) is estimated, since no hook saw it or the clock was set",
            sum->estimated);
    }
}
