#include "tenant/change.h"

#include <unistd.h>

#include "audit/audit.h"
#include "one/objects.h"
#include "one/raft.h"
#include "one/tenants.h"
#include "tenant/assign.h"
#include "tenant/create.h"
#include "tenant/numbers.h"
#include "tenant/vnet.h"
#include "util/each.h"
#include "util/file.h"
#include "util/location.h"

struct tenancy *
tenancy_open(const struct sync *sync, GError **error)
{
    g_autofree char *path = location_expand(FRONTEND_STATE_DIR "/tenants.lock");
    g_autoptr(tenancy_t) tenancy = g_memdup2(
        &(struct tenancy){*sync, file_lock(path, deadline_in(sync->settings->sync_timeout), error),
                          NULL, NULL, report_new()},
        sizeof *tenancy);
    int term = 0;

    tenancy->sync.cloud_wiring = NULL;
    if (tenancy->lock < 0 || !one_check_leader(sync->one, &term, error)) {
        return NULL;
    }
    tenancy->hosts = one_read_hosts(sync->one, error);
    tenancy->tenants = tenancy->hosts ? one_read_tenants(sync->one, error) : NULL;
    tenancy->sync.cloud_wiring = hosts_wiring(tenancy->hosts);
    return tenancy->tenants ? g_steal_pointer(&tenancy) : NULL;
}

void
tenancy_close(struct tenancy *tenancy)
{
    if (tenancy->lock >= 0) {
        close(tenancy->lock);
    }
    g_clear_pointer(&tenancy->sync.cloud_wiring, g_hash_table_unref);
    g_clear_pointer(&tenancy->hosts, g_ptr_array_unref);
    g_clear_pointer(&tenancy->tenants, g_ptr_array_unref);
    g_ptr_array_unref(tenancy->outcome);
    g_free(tenancy);
}

const struct tenant *
tenancy_find(const GPtrArray *tenants, const char *name, GError **error)
{
    const struct tenant *tenant = tenants_find_name(tenants, name);

    if (!tenant) {
        error_set(error, ERROR_USAGE, "there is no tenant '%s'; see 'onefabric tenant list'", name);
    }
    return tenant;
}

/* A new tenant has nothing yet but its place on the trunks. */
static GPtrArray *
concerned_hosts(const struct tenancy *tenancy, const struct tenant *tenant)
{
    GPtrArray *hosts = g_ptr_array_new();

    FOR_EACH (struct host, host, tenancy->hosts) {
        bool concerned = false;

        FOR_EACH (struct wire, wire, host->wires) {
            concerned |= tenant->state != TENANT_CREATING ||
                         (tenant->vlan && wire->role == ROLE_TRUNK && !host->bare_metal);
        }
        /* A VM may hold a NIC whose wiring was removed. */
        FOR_EACH_VALUE (struct host_device, device, host->devices) {
            concerned |= tenant->state == TENANT_SUSPENDED && device->vm_id >= 0 &&
                         !pci_is_gpu(device->id) && !pci_is_nvswitch(device->id);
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

/* Makes the vNet and the fabrics as the document says.  Nothing here is beyond undoing. */
static bool
carry_out(const struct tenancy *tenancy, struct tenant *tenant, const GPtrArray *only, bool *later,
          GError **error)
{
    const struct sync *sync = &tenancy->sync;
    g_autoptr(GPtrArray) hosts = concerned_hosts(tenancy, tenant);
    bool deleting = tenant->state == TENANT_DELETING;

    *later = tenant->pkey == PKEY_PENDING && !deleting;
    return (deleting || only || vnet_provide(sync->settings, sync->one, tenant, error)) &&
           sync_tenant(sync, only ? only : hosts, tenant, tenancy->outcome, later, error) &&
           (!deleting || *later ||
            numbers_check_gone(sync->settings, tenancy->hosts, tenant, later, error));
}

/* Leaves the vNet alone, whose owner could else stand in the way. */
static bool
take_away(const struct tenancy *tenancy, const struct tenant *tenant, const GPtrArray *only,
          bool *later, GError **error)
{
    *later = tenant->pkey == PKEY_PENDING;
    if (only) {
        return sync_take_away(&tenancy->sync, only, tenant, tenancy->outcome, error);
    }

    g_autoptr(GPtrArray) hosts = concerned_hosts(tenancy, tenant);
    g_autoptr(GPtrArray) deleted = report_new();

    if (!sync_take_away(&tenancy->sync, hosts, tenant, tenancy->outcome, error)) {
        return false;
    }
    assign_report_deleted_hosts(tenant, tenancy->hosts, deleted);
    return !deleted->len ||
           fail(error, ERROR_FAILED, "%s", ((struct finding *)deleted->pdata[0])->detail);
}

static bool
changes_numbers(const struct tenant *before, const struct tenant *after)
{
    return before->vni != after->vni || before->pkey != after->pkey || before->vlan != after->vlan;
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

static bool
conclude(const struct tenancy *tenancy, struct tenant *tenant, bool later, GError **error)
{
    struct one *one = tenancy->sync.one;
    bool ok = true;

    if (tenant->state != TENANT_DELETING) {
        tenant->state = tenant->state == TENANT_CREATING ? TENANT_ACTIVE : tenant->state;
        tenant->pending = later;
        ok = one_update_tenant(one, tenant, error);
    } else if (!later) {
        ok = vnet_withdraw(one, tenant, error) && one_delete_tenant(one, tenant, error);
    }
    tenant->pending = later || !ok;
    return ok;
}

/* A tenant that never came to be leaves nothing to look for but on the trunks. */
static bool
take_back(const struct tenancy *tenancy, const struct tenant *before, const struct tenant *after,
          const GPtrArray *only, GError **error)
{
    g_autoptr(tenant_t) old = tenant_copy(before ? before : after);
    g_autoptr(GPtrArray) trunks = concerned_hosts(tenancy, after);
    bool later = false;

    old->state = before ? before->state : TENANT_DELETING;
    old->pending = true;
    if (!one_update_tenant(tenancy->sync.one, old, error)) {
        return false;
    }
    return (before ? carry_out(tenancy, old, only, &later, error)
                   : sync_tenant(&tenancy->sync, trunks, old, tenancy->outcome, &later, error)) &&
           conclude(tenancy, old, later || (before && before->pending && only), error);
}

static char *
describe(const struct tenant *tenant)
{
    g_autofree char *numbers = tenant ? tenant_numbers(tenant) : NULL;
    g_autofree char *owner = tenant ? owner_text(tenant->uid, tenant->gid) : NULL;

    return !tenant ? NULL
                   : g_strdup_printf("%s for %s, %s, %u assignment(s)", numbers, owner,
                                     tenant_state_names[tenant->state],
                                     tenant->assignments ? tenant->assignments->len : 0);
}

static void
record(const struct tenancy *tenancy, const struct tenant *before, const struct tenant *after,
       const GError *error)
{
    g_autofree char *found = describe(before);
    g_autofree char *wanted =
        after->state == TENANT_DELETING ? g_strdup("deleted") : describe(after);

    audit_record(tenancy->sync.settings, tenancy->sync.actor, "tenant", error ? "failed" : "done",
                 &(struct finding){.host_id = -1,
                                   .vm_id = -1,
                                   .tenant = after->name,
                                   .found = found,
                                   .wanted = wanted,
                                   .detail = error            ? error->message
                                             : after->pending ? "degraded"
                                                              : NULL});
}

static bool
change(struct tenancy *tenancy, const struct tenant *before, struct tenant *after,
       const GPtrArray *hosts, bool takes_away, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(GError) stuck = NULL;
    bool created = false;
    bool later = false;

    after->pending = true;
    if (before ? !one_update_tenant(tenancy->sync.one, after, error)
               : !tenant_store(tenancy->sync.one, after, &created, error)) {
        return false;
    }
    if (takes_away) {
        take_away(tenancy, after, hosts, &later, &cause);
    } else {
        carry_out(tenancy, after, hosts, &later, &cause);
    }
    if (!cause) {
        return conclude(tenancy, after, later || (before && before->pending && hosts), &cause) ||
               fail(error, ERROR_UNKNOWN, "%s; 'onefabric sync' finishes the change",
                    cause->message);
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
    take_back(tenancy, before, after, hosts, &stuck);
    return fail(error, ERROR_FAILED,
                stuck ? "%s; undoing the change is left to 'onefabric sync'"
                      : "%s; nothing was changed",
                cause->message);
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

    if (tenant->pkey == PKEY_PENDING && tenant->state != TENANT_DELETING &&
        !(numbers_allocate(sync->settings, sync->one, tenancy->hosts, tenant, PLANE_INFINIBAND,
                           error) &&
          one_update_tenant(sync->one, tenant, error))) {
        return false;
    }
    if (tenant->state == TENANT_SUSPENDED && !take_away(tenancy, tenant, NULL, &later, error)) {
        return false;
    }
    return carry_out(tenancy, tenant, NULL, &later, error) &&
           conclude(tenancy, tenant, later, error) &&
           (!later ||
            fail(error, ERROR_UNKNOWN, "a fabric is still away, or a port in maintenance"));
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
    g_autoptr(GPtrArray) tenants = one_read_tenants(sync->one, NULL);

    if (!any_is_pending(tenants)) {
        return;
    }

    g_autoptr(tenancy_t) tenancy = tenancy_open(sync, &error);

    if (!tenancy) {
        finding_fail(report_add(report, NULL, NULL, NULL, "tenants"), error->message);
    }
    FOR_EACH (struct tenant, tenant, tenancy ? tenancy->tenants : NULL) {
        g_autoptr(GError) cause = NULL;
        g_autofree char *device = g_strconcat("tenant ", tenant->name, NULL);
        struct finding *finding =
            tenant->pending ? report_add(report, NULL, NULL, NULL, device) : NULL;

        if (!finding) {
            continue;
        }
        finding->tenant = g_strdup(tenant->name);
        finding->found = g_strconcat(tenant_state_names[tenant->state], ", degraded", NULL);
        if (finish(tenancy, tenant, &cause)) {
            finding->wanted = g_strdup(
                tenant->state == TENANT_DELETING ? "deleted" : tenant_state_names[tenant->state]);
            finding->verdict = VERDICT_DRIFT;
            finding->outcome = OUTCOME_DONE;
            record(tenancy, NULL, tenant, NULL);
        } else {
            finding_fail(finding, cause->message);
        }
    }
    report_add_changes(report, tenancy ? tenancy->outcome : NULL);
}
