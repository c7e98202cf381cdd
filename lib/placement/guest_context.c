#include "placement/guest_context.h"

#include <unistd.h>

#include "model/catalog.h"
#include "model/host_mode.h"
#include "model/report.h"
#include "one/hosts.h"
#include "one/objects.h"
#include "one/vms.h"
#include "placement/guest_planes.h"
#include "util/each.h"
#include "util/file.h"
#include "util/location.h"
#include "util/text.h"

static gboolean
is_unchanged(void *name, void *value, void *context)
{
    return g_strcmp0(g_hash_table_lookup(context, name), value) == 0;
}

static bool
is_our_name(const char *name, bool of_peers)
{
    FOR_EACH (struct port_role, role, catalog_roles()) {
        if (role->guest_names && (role->tell_peers != NULL) == of_peers &&
            text_matches(role->guest_names, name)) {
            return true;
        }
    }
    return of_peers && g_str_equal(name, RUN_ATTRIBUTE);
}

/* Each name of its peers, or else of its rails, that the VM has, with an empty value.  A merge
 * cannot remove a name. */
static GHashTable *
blank_values(const struct vm *vm, bool of_peers)
{
    GHashTable *values = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GList) present = g_hash_table_get_keys(vm->context);

    for (const GList *name = present; name; name = name->next) {
        if (is_our_name(name->data, of_peers)) {
            g_hash_table_insert(values, g_strdup(name->data), g_strdup(""));
        }
    }
    return values;
}

/* The row of a device that its guest is told of, or NULL. */
static const struct wire *
find_told(const struct host *host, const struct request *request)
{
    const struct wire *wire = wiring_find(host->wires, request->address);

    return wire && !wire->problem && wire_role(wire)->tell_guest && request->pci_id >= 0 ? wire
                                                                                         : NULL;
}

static bool
has_told_device(const struct host *host, const struct vm_needs *needs)
{
    FOR_EACH (struct request, request, needs->requests) {
        if (find_told(host, request)) {
            return true;
        }
    }
    return false;
}

GHashTable *
guest_context_changes(const struct settings *settings, const GPtrArray *hosts,
                      const struct host *host, const struct vm_needs *needs)
{
    GHashTable *values = blank_values(needs->vm, false);

    FOR_EACH (struct request, request, needs->requests) {
        const struct wire *wire = find_told(host, request);

        if (wire) {
            wire_role(wire)->tell_guest(wire, host, hosts, settings, request->pci_id, values);
            if (needs->tenant) {
                g_hash_table_insert(values, g_strdup(SELECTOR_ATTRIBUTE),
                                    g_strdup_printf("%d", tenant_selector(needs->tenant)));
            }
        }
    }
    g_hash_table_foreach_remove(values, is_unchanged, needs->vm->context);
    return values;
}

static bool
is_told(const struct placer *placer, const struct host *host, const struct vm *vm)
{
    return vm->context && placer->settings->guest_context && host_enforces(host);
}

static bool
store_values(const struct placer *placer, const struct vm *vm, GHashTable *values, GError **error)
{
    g_hash_table_foreach_remove(values, is_unchanged, vm->context);
    return !g_hash_table_size(values) || one_merge_context(placer->one, vm->id, values, error);
}

bool
guest_context_store(const struct placer *placer, const GPtrArray *hosts, const struct host *host,
                    const struct vm_needs *needs, GError **error)
{
    if (!is_told(placer, host, needs->vm)) {
        return true;
    }

    g_autoptr(GPtrArray) read = NULL;

    if (!hosts && has_told_device(host, needs)) {
        read = one_read_hosts(placer->one, error);
        if (!read) {
            return false;
        }
        hosts = read;
    }

    g_autoptr(GHashTable) changes = guest_context_changes(placer->settings, hosts, host, needs);

    return guest_planes_withhold(placer, host, needs, changes, error) &&
           store_values(placer, needs->vm, changes, error);
}

/* The guests that work together, and what they point to. */
struct guest_run {
    int number; /* -1 without a job. */
    GArray *members;
    GPtrArray *vms;
};
typedef struct guest_run guest_run_t;

static void
guest_run_clear(struct guest_run *run)
{
    g_clear_pointer(&run->members, g_array_unref);
    g_clear_pointer(&run->vms, g_ptr_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(guest_run_t, guest_run_clear)

static bool
has_vm(const GArray *guests, int vm_id)
{
    FOR_EACH_VALUE (struct guest, guest, guests) {
        if (guest->needs.vm->id == vm_id) {
            return true;
        }
    }
    return false;
}

/* Appends the VM to 'guests' if it has GPUs in an island, or is about to get them. */
static bool
add_if_placed(struct site *site, const GPtrArray *hosts, const struct vm *vm, GArray *guests,
              GError **error)
{
    const struct pinning *pinning = pinnings_find(site->pinnings, vm->id);

    if (!pinning && vm_phase(vm) == PHASE_UNPLACED) {
        return true;
    }
    FOR_EACH (struct host, host, hosts) {
        struct guest guest = {{.requests = pinning ? pinning->requests : vm->requests}, host};

        if (host->id != (pinning ? pinning->host_id : vm->host_id) ||
            !is_told(site->placer, host, vm) || !guest_island_port(&guest)) {
            continue;
        }
        if (!site_find_needs(site, vm, guest.needs.requests, &guest.needs, error)) {
            return false;
        }
        g_array_append_val(guests, guest);
    }
    return true;
}

/* The members begin with the arrivals. */
static bool
read_run(struct site *site, const GPtrArray *hosts, const GArray *arrivals, guint count,
         struct guest_run *run, GError **error)
{
    const struct vm *first = g_array_index(arrivals, struct guest, 0).needs.vm;
    g_autoptr(GArray) others = g_array_new(FALSE, FALSE, sizeof(struct guest));

    run->vms = one_read_vms_of(site->placer->one, first->uid, error);
    if (!run->vms) {
        return false;
    }
    FOR_EACH (struct vm, vm, run->vms) {
        if (guests_share_job_name(vm, first) && !has_vm(arrivals, vm->id) &&
            !add_if_placed(site, hosts, vm, others, error)) {
            return false;
        }
    }
    run->number = guests_choose_run(arrivals, count, others);
    run->members = g_array_copy((GArray *)arrivals);
    FOR_EACH_VALUE (struct guest, other, others) {
        if (guest_run(other->needs.vm) == run->number) {
            g_array_append_val(run->members, *other);
        }
    }
    return true;
}

static GHashTable *
peer_values(const struct guest *guest, const struct guest_run *run)
{
    GHashTable *values = blank_values(guest->needs.vm, true);

    if (guest_island_port(guest)) {
        guest_tell_peers(guest, run->number, run->members, values);
    }
    return values;
}

static bool
store_peers(const struct placer *placer, const struct guest *guest, const struct guest_run *run,
            GError **error)
{
    g_autoptr(GHashTable) values = peer_values(guest, run);

    return store_values(placer, guest->needs.vm, values, error);
}

bool
guest_context_introduce(const struct placer *placer, const GPtrArray *hosts, const GArray *guests,
                        guint count, GError **error)
{
    g_autoptr(GArray) arrivals = g_array_new(FALSE, FALSE, sizeof(struct guest));
    g_autoptr(site_t) site = NULL;
    g_auto(guest_run_t) run = {.number = -1};

    FOR_EACH_VALUE (struct guest, guest, guests) {
        if (is_told(placer, guest->host, guest->needs.vm) && guest_island_port(guest)) {
            g_array_append_val(arrivals, *guest);
        }
    }
    if (arrivals->len && guest_has_job(g_array_index(arrivals, struct guest, 0).needs.vm)) {
        site = site_read(placer, error);
        if (!site || !read_run(site, hosts, arrivals, count, &run, error)) {
            return false;
        }
    }
    FOR_EACH_VALUE (struct guest, guest, arrivals) {
        if (!store_peers(placer, guest, &run, error)) {
            return false;
        }
    }
    return true;
}

/* A VM with a pinning is about to get other devices, and is told once it runs. */
static bool
is_settled(const struct site *site, const struct vm *vm)
{
    return (vm->lcm_state == LCM_RUNNING || vm->state == STATE_POWEROFF) &&
           !pinnings_find(site->pinnings, vm->id);
}

static void
copy_value(void *name, void *value, void *values)
{
    g_hash_table_insert(values, g_strdup(name), g_strdup(value));
}

/* One that fails does not keep the list from the rest. */
static bool
tell_other_members(const struct site *site, const struct vm *vm, const struct guest_run *run,
                   GError **error)
{
    bool ok = true;

    FOR_EACH_VALUE (struct guest, member, run->members) {
        g_autoptr(GError) cause = NULL;

        if (member->needs.vm != vm && is_settled(site, member->needs.vm) &&
            !store_peers(site->placer, member, run, &cause) && ok) {
            g_propagate_prefixed_error(
                error, g_steal_pointer(&cause),
                "VM %d is not told of its peer VM %d: ", member->needs.vm->id, vm->id);
            ok = false;
        }
    }
    return ok;
}

static bool
refresh_guest(struct site *site, const struct guest *guest, GError **error)
{
    const struct placer *placer = site->placer;
    const struct vm *vm = guest->needs.vm;
    bool has_peers = guest_has_job(vm) && guest_island_port(guest);
    g_autoptr(GPtrArray) hosts = NULL;
    g_auto(guest_run_t) run = {.number = -1};

    if (has_peers || has_told_device(guest->host, &guest->needs)) {
        hosts = one_read_hosts(placer->one, error);
        if (!hosts) {
            return false;
        }
    }
    if (has_peers) {
        g_autoptr(GArray) itself = g_array_new(FALSE, FALSE, sizeof *guest);

        if (!read_run(site, hosts, g_array_append_vals(itself, guest, 1), 1, &run, error)) {
            return false;
        }
    }

    /* A running VM takes only one change at a time. */
    g_autoptr(GHashTable) values =
        guest_context_changes(placer->settings, hosts, guest->host, &guest->needs);
    g_autoptr(GHashTable) of_peers = peer_values(guest, &run);

    g_hash_table_foreach(of_peers, copy_value, values);
    return guest_planes_withhold(placer, guest->host, &guest->needs, values, error) &&
           store_values(placer, vm, values, error) && tell_other_members(site, vm, &run, error);
}

/* Two VMs that were deployed by hand must not each begin a run. */
static bool
refresh_newcomer(struct site *site, const struct guest *guest, GError **error)
{
    g_autofree char *directory = location_expand(FRONTEND_STATE_DIR);
    g_autofree char *path = g_strdup_printf("%s/jobs-%d.lock", directory, guest->needs.vm->uid);
    int lock = file_lock(path, deadline_in(site->placer->settings->sync_timeout), error);

    if (lock < 0) {
        return false;
    }

    bool ok = refresh_guest(site, guest, error);

    close(lock);
    return ok;
}

bool
guest_context_refresh(const struct placer *placer, int vm_id, GError **error)
{
    g_autoptr(vm_t) vm = one_read_vm(placer->one, vm_id, error);

    if (!vm) {
        return false;
    }
    if (vm->lcm_state != LCM_RUNNING && vm->state != STATE_POWEROFF) {
        return true;
    }

    g_autoptr(site_t) site = site_read(placer, error);

    if (!site) {
        return false;
    }

    g_autoptr(host_t) host = one_read_host(placer->one, vm->host_id, error);
    struct guest guest = {.host = host};

    if (!host) {
        return false;
    }
    if (!is_settled(site, vm) || !is_told(placer, host, vm)) {
        return true;
    }
    if (!site_find_needs(site, vm, vm->requests, &guest.needs, error)) {
        return false;
    }
    if (guest_has_job(vm) && guest_island_port(&guest) && guest_run(vm) < 0) {
        return refresh_newcomer(site, &guest, error);
    }
    return refresh_guest(site, &guest, error);
}

static void
report_untold(GPtrArray *report, int vm_id, const GError *error)
{
    struct finding *finding = report_add(report, NULL, NULL, NULL, NULL);

    finding->vm_id = vm_id;
    finding_judge(finding, VERDICT_UNKNOWN,
                  "a guest may lack the addresses of a plane; run 'onefabric sync' again: %s",
                  error->message);
}

void
guest_context_restore(const struct placer *placer, const GPtrArray *hosts, GPtrArray *report)
{
    if (!placer->settings->guest_context) {
        return;
    }

    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) ids = guest_planes_list_untold(placer, hosts, &error);

    if (!ids) {
        report_untold(report, -1, error);
    }
    FOR_EACH_VALUE (int, id, ids) {
        if (!guest_context_refresh(placer, *id, &error)) {
            report_untold(report, *id, error);
            g_clear_error(&error);
        }
    }
}
