#include "tenant/change.h"

#include "audit/audit.h"
#include "model/catalog.h"
#include "one/tenants.h"
#include "tenant/assign.h"
#include "tenant/numbers.h"
#include "tenant/store.h"
#include "tenant/vnet.h"
#include "util/each.h"

static bool
may_need_wiring(const struct tenancy *tenancy, const struct host *host,
                const struct host_device *device)
{
    if (!pci_is_gpu(device->id)) {
        return !pci_is_nvswitch(device->id);
    }
    return catalog_claim(tenancy->sync.settings, host, NULL, device->address, device->id).kind ==
           CLAIM_NEEDS_WIRING;
}

/* A new tenant has nothing yet but its place on the trunks. */
static GPtrArray *
concerned_hosts(const struct tenancy *tenancy, const struct tenant *tenant)
{
    GPtrArray *hosts = g_ptr_array_new();

    FOR_EACH (struct host, host, tenancy->hosts) {
        bool concerned = false;

        FOR_EACH (struct wire, wire, host->wires) {
            concerned |=
                tenant->state != TENANT_CREATING ||
                (wire_role(wire)->is_trunk && tenant_number_on(tenant, wire) && !host->bare_metal);
        }
        /* A VM may hold a device whose wiring was removed. */
        FOR_EACH_VALUE (struct host_device, device, host->devices) {
            concerned |= tenant->state == TENANT_SUSPENDED && device->vm_id >= 0 &&
                         may_need_wiring(tenancy, host, device);
        }
        if (concerned) {
            g_ptr_array_add(hosts, host);
        }
    }
    return hosts;
}

bool
tenancy_check_unused(const struct tenancy *tenancy, const struct tenant *tenant, GError **error)
{
    g_autoptr(GPtrArray) hosts = concerned_hosts(tenancy, tenant);
    g_autoptr(GPtrArray) holders = sync_holders(&tenancy->sync, hosts, NULL);

    FOR_EACH (struct finding, holder, holders) {
        if (holder->vm_id >= 0 && g_strcmp0(holder->tenant, tenant->name) == 0) {
            return fail(error, ERROR_FAILED, "VM %d on %s uses it; terminate the VM first",
                        holder->vm_id, holder->host);
        }
        if (holder->verdict == VERDICT_UNKNOWN &&
            (holder->not_covered || (holder->device && !holder->tenant))) {
            return fail(error, ERROR_UNKNOWN, "cannot tell whether a VM on %s uses it: %s",
                        holder->host, holder->detail);
        }
    }
    return vnet_check_unused(tenancy->sync.one, tenant, error);
}

/* Makes the vNet and the fabrics as the document says.  Nothing here is beyond undoing.
 * 'only' limits it to some hosts, and leaves the vNet out.  Sets *later if a part has to wait. */
static bool
carry_out(const struct tenancy *tenancy, struct tenant *tenant, const GPtrArray *only, bool *later,
          GError **error)
{
    const struct sync *sync = &tenancy->sync;
    g_autoptr(GPtrArray) hosts = concerned_hosts(tenancy, tenant);
    bool deleting = tenant->state == TENANT_DELETING;

    *later = tenant_pending_networks(tenant) && !deleting;
    if (!deleting && !only && !vnet_provide(sync->settings, sync->one, tenant, error)) {
        return false;
    }
    if (!sync_tenant(sync, only ? only : hosts, tenant, tenancy->outcome, later, error)) {
        return false;
    }
    if (deleting && !*later) {
        /* Its numbers go to another tenant one day, so no device may still have them. */
        return numbers_check_gone(sync->settings, tenancy->hosts, tenant, later, error);
    }
    return true;
}

/* Leaves the vNet alone, whose owner could else stand in the way. */
static bool
take_away(const struct tenancy *tenancy, const struct tenant *tenant, const GPtrArray *only,
          bool *later, GError **error)
{
    *later = tenant_pending_networks(tenant) != 0;
    if (only) {
        return sync_take_away(&tenancy->sync, only, tenant, tenancy->outcome, error);
    }

    g_autoptr(GPtrArray) hosts = concerned_hosts(tenancy, tenant);
    g_autoptr(GPtrArray) deleted = report_new();

    if (!sync_take_away(&tenancy->sync, hosts, tenant, tenancy->outcome, error)) {
        return false;
    }
    assign_report_deleted_hosts(tenant, tenancy->hosts, deleted);
    if (deleted->len) {
        return fail(error, ERROR_FAILED, "%s", ((struct finding *)deleted->pdata[0])->detail);
    }
    return true;
}

static bool
changes_numbers(const struct tenant *before, const struct tenant *after)
{
    return !tenants_have_same_numbers(before, after);
}

/* And not a change that a suspended tenant's vNet must follow. */
static bool
only_suspends(const struct tenant *before, const struct tenant *after)
{
    if (!before || changes_numbers(before, after) || before->uid != after->uid ||
        before->gid != after->gid) {
        return false;
    }
    return after->state == TENANT_SUSPENDED;
}

/* Stores that the change is complete, unless a part is left for 'later'. */
static bool
conclude(const struct tenancy *tenancy, struct tenant *tenant, bool later, GError **error)
{
    struct one *one = tenancy->sync.one;
    bool ok = true;

    if (tenant->state == TENANT_CREATING) {
        tenant->state = TENANT_ACTIVE;
    }
    if (tenant->state != TENANT_DELETING) {
        tenant->pending = later;
        ok = one_update_tenant(one, tenant, error);
    } else if (!later) {
        ok = vnet_withdraw(one, tenant, error) && one_delete_tenant(one, tenant, error);
    }
    tenant->pending = later || !ok;
    return ok;
}

/* A change of some hosts cannot finish an earlier one, which may concern the others. */
static bool
earlier_change_is_left(const struct tenant *before, const GPtrArray *only)
{
    return before && before->pending && only;
}

/* A tenant that never came to be leaves nothing to look for but on the trunks. */
static void
undo_creation(const struct tenancy *tenancy, const struct tenant *created, GError **error)
{
    g_autoptr(tenant_t) tenant = tenant_copy(created);
    g_autoptr(GPtrArray) trunks = concerned_hosts(tenancy, created);
    bool later = false;

    tenant->state = TENANT_DELETING;
    tenant->pending = true;
    if (one_update_tenant(tenancy->sync.one, tenant, error) &&
        sync_tenant(&tenancy->sync, trunks, tenant, tenancy->outcome, &later, error)) {
        conclude(tenancy, tenant, later, error);
    }
}

static void
undo_change(const struct tenancy *tenancy, const struct tenant *before, const GPtrArray *only,
            GError **error)
{
    g_autoptr(tenant_t) tenant = tenant_copy(before);
    bool later = false;

    tenant->pending = true;
    if (one_update_tenant(tenancy->sync.one, tenant, error) &&
        carry_out(tenancy, tenant, only, &later, error)) {
        conclude(tenancy, tenant, later || earlier_change_is_left(before, only), error);
    }
}

static char *
describe(const struct tenant *tenant)
{
    if (!tenant) {
        return NULL;
    }

    g_autofree char *numbers = tenant_numbers(tenant);
    g_autofree char *owner = owner_text(tenant->uid, tenant->gid);
    GString *text = g_string_new(NULL);

    g_string_printf(text, "%s for %s, %s, %u assignment(s)", numbers, owner,
                    tenant_state_names[tenant->state],
                    tenant->assignments ? tenant->assignments->len : 0);
    if (tenant->limits_gpus) {
        g_string_append_printf(text, ", at most %d GPU(s)", tenant->max_gpus);
    }
    return g_string_free(text, FALSE);
}

static void
record(const struct tenancy *tenancy, const struct tenant *before, const struct tenant *after,
       const GError *error)
{
    g_autofree char *found = describe(before);
    g_autofree char *wanted = describe(after);
    char *state = after->pending ? "degraded" : NULL;

    audit_record(tenancy->sync.settings, tenancy->sync.actor, "tenant", error ? "failed" : "done",
                 &(struct finding){.host_id = -1,
                                   .vm_id = -1,
                                   .tenant = after->name,
                                   .found = found,
                                   .wanted = after->state == TENANT_DELETING ? "deleted" : wanted,
                                   .detail = error ? error->message : state});
}

static bool
store_as_pending(struct one *one, struct tenant *tenant, bool is_new, GError **error)
{
    bool created = false;

    tenant->pending = true;
    if (is_new) {
        return tenant_store(one, tenant, &created, error);
    }
    return one_update_tenant(one, tenant, error);
}

static bool
change(struct tenancy *tenancy, const struct tenant *before, struct tenant *after,
       const GPtrArray *hosts, bool takes_away, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(GError) not_undone = NULL;
    bool later = false;

    if (!store_as_pending(tenancy->sync.one, after, !before, error)) {
        return false;
    }
    if (takes_away) {
        take_away(tenancy, after, hosts, &later, &cause);
    } else {
        carry_out(tenancy, after, hosts, &later, &cause);
    }
    if (!cause) {
        if (!conclude(tenancy, after, later || earlier_change_is_left(before, hosts), &cause)) {
            return fail(error, ERROR_UNKNOWN, "%s; 'onefabric sync' finishes the change",
                        cause->message);
        }
        return true;
    }
    /* An order to take access away is never rolled back. */
    if (takes_away || after->state == TENANT_DELETING) {
        return fail(
            error, takes_away ? cause->code : ERROR_FAILED,
            "the order stands, but is not carried out in full: %s; once that is mended, 'onefabric sync' finishes it",
            cause->message);
    }
    /* A number that may be on a fabric by now must stay the tenant's. */
    if (before && changes_numbers(before, after)) {
        return fail(
            error, ERROR_FAILED,
            "%s; the tenant keeps its new numbers, and 'onefabric sync' finishes the change",
            cause->message);
    }
    if (before) {
        undo_change(tenancy, before, hosts, &not_undone);
    } else {
        undo_creation(tenancy, after, &not_undone);
    }
    if (not_undone) {
        return fail(error, ERROR_FAILED, "%s; undoing the change is left to 'onefabric sync'",
                    cause->message);
    }
    return fail(error, ERROR_FAILED, "%s; nothing was changed", cause->message);
}

static bool
change_and_record(struct tenancy *tenancy, const struct tenant *before, struct tenant *after,
                  const GPtrArray *hosts, bool takes_away, GError **error)
{
    g_autoptr(GError) cause = NULL;

    if (before && before->state > TENANT_SUSPENDED && after->state != TENANT_DELETING) {
        return fail(error, ERROR_FAILED, "tenant %s is still %s; run 'onefabric sync' first",
                    before->name, tenant_state_names[before->state]);
    }
    change(tenancy, before, after, hosts, takes_away, &cause);
    record(tenancy, before, after, cause);
    if (cause) {
        g_propagate_prefixed_error(error, g_steal_pointer(&cause), "tenant %s: ", after->name);
        return false;
    }
    return true;
}

bool
tenancy_change(struct tenancy *tenancy, const struct tenant *before, struct tenant *after,
               const GPtrArray *hosts, GError **error)
{
    return change_and_record(tenancy, before, after, hosts, only_suspends(before, after), error);
}

bool
tenancy_release(struct tenancy *tenancy, const struct tenant *before, struct tenant *after,
                const GPtrArray *hosts, GError **error)
{
    return change_and_record(tenancy, before, after, hosts, true, error);
}

static bool
finish(const struct tenancy *tenancy, struct tenant *tenant, GError **error)
{
    const struct sync *sync = &tenancy->sync;
    bool later = false;

    if (tenant_pending_networks(tenant) && tenant->state != TENANT_DELETING) {
        if (!numbers_allocate(sync->settings, sync->one, tenancy->hosts, tenant,
                              tenant_pending_networks(tenant), error) ||
            !one_update_tenant(sync->one, tenant, error)) {
            return false;
        }
    }
    if (tenant->state == TENANT_SUSPENDED && !take_away(tenancy, tenant, NULL, &later, error)) {
        return false;
    }
    if (!carry_out(tenancy, tenant, NULL, &later, error) ||
        !conclude(tenancy, tenant, later, error)) {
        return false;
    }
    if (later) {
        return fail(error, ERROR_UNKNOWN, "a fabric is still away, or a port in maintenance");
    }
    return true;
}

static void
finish_and_report(const struct tenancy *tenancy, struct tenant *tenant, GPtrArray *report)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *device = g_strconcat("tenant ", tenant->name, NULL);
    struct finding *finding = report_add(report, NULL, NULL, NULL, device);

    finding->tenant = g_strdup(tenant->name);
    finding->found = g_strconcat(tenant_state_names[tenant->state], ", degraded", NULL);
    if (!finish(tenancy, tenant, &error)) {
        finding_fail(finding, error->message);
        return;
    }
    finding->wanted =
        g_strdup(tenant->state == TENANT_DELETING ? "deleted" : tenant_state_names[tenant->state]);
    finding->verdict = VERDICT_DRIFT;
    finding->outcome = OUTCOME_DONE;
    record(tenancy, NULL, tenant, NULL);
}

static bool
any_is_pending(const GPtrArray *tenants)
{
    FOR_EACH (struct tenant, tenant, tenants) {
        if (tenant->pending) {
            return true;
        }
    }
    return false;
}

void
tenancy_finish_all(const struct sync *sync, GPtrArray *report)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) tenants = one_read_tenants(sync->one, &error);

    if (!tenants) {
        finding_fail(report_add(report, NULL, NULL, NULL, "tenants"), error->message);
        return;
    }
    if (!any_is_pending(tenants)) {
        return;
    }

    g_autoptr(tenancy_t) tenancy = tenancy_open(sync, &error);

    if (!tenancy) {
        finding_fail(report_add(report, NULL, NULL, NULL, "tenants"), error->message);
        return;
    }
    FOR_EACH (struct tenant, tenant, tenancy->tenants) {
        if (tenant->pending) {
            finish_and_report(tenancy, tenant, report);
        }
    }
    report_add_changes(report, tenancy->outcome);
}
