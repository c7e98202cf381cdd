#include "tenant/pkeys.h"

#include "one/objects.h"
#include "one/tenants.h"
#include "planes/infiniband/link.h"
#include "tenant/create.h"
#include "util/each.h"

struct place {
    const struct host *host;
    const struct wire *wire;
};

struct planner {
    const struct tenancy *tenancy;
    const struct attribution *attribution;
    struct ib_state *state; /* Of all fabrics, without the shared PKeys. */
    GHashTable *places;     /* struct place, by GUID. */
};

/* What the members of one PKey show. */
struct tally {
    struct tenant owner; /* Only its uid and gid, which are -1 until known. */
    int wired;
    int idle; /* On a hypervisor, but in no running VM. */
    int index0;
    json_t *assign;
    const char *doubt;
};

static bool
merge_fabrics(struct ib_state *all, const struct settings *settings, GError **error)
{
    FOR_EACH (struct fabric, fabric, settings->fabrics) {
        g_autoptr(ib_state_t) state = ib_read_once(settings, fabric, false, error);

        if (!state) {
            return false;
        }
        FOR_EACH (struct ib_partition, partition, state->partitions) {
            g_autoptr(GPtrArray) members = ib_partition_members(partition);

            if (partition->pkey == PKEY_DEFAULT || fabric_shares_pkey(fabric, partition->pkey)) {
                continue;
            }

            struct ib_partition *merged = ib_state_partition(all, partition->pkey, partition->name);

            if (!merged->keyless) {
                merged->keyless = g_strdup(partition->keyless);
            }
            merged->special |= partition->special || partition->everyone;
            FOR_EACH (struct ib_member, member, members) {
                ib_partition_put(merged, *member);
            }
        }
    }
    return true;
}

static const char *
find_member_doubt(const struct planner *planner, const struct ib_partition *own,
                  const struct ib_member *member)
{
    FOR_EACH (struct ib_partition, other, planner->state->partitions) {
        if (other != own && ib_membership(other, member->guid)) {
            return "one of its ports is also in another PKey; take it out there, or list that in shared_pkeys";
        }
    }
    return member->full
               ? NULL
               : "it has limited members, whose paths would change; list it in shared_pkeys instead";
}

static bool
count_vm(const struct planner *planner, const struct place *place, struct tally *tally,
         GError **error)
{
    const struct host_device *device = host_find_device(place->host, place->wire->address);
    bool held = device && device->vm_id >= 0;
    g_autoptr(vm_t) vm =
        held ? one_read_vm(planner->tenancy->sync.one, device->vm_id, error) : NULL;
    bool ownerless = tally->owner.uid < 0 && tally->owner.gid < 0;

    /* Anyone can ask for a port, so only a VM that runs with it shows whose the PKey is. */
    if (!vm || vm_phase(vm) <= PHASE_OFF || (ownerless && vm_phase(vm) != PHASE_RUNNING)) {
        tally->idle++;
    } else if (ownerless) {
        tally->owner.uid = vm->uid;
    } else if (!tenant_owns(&tally->owner, vm)) {
        tally->doubt =
            "VMs of several owners are in it; if they are one group's, say so with --pkey and --group";
    }
    return vm || !held;
}

static bool
count_members(const struct planner *planner, const struct ib_partition *partition,
              struct tally *tally, GError **error)
{
    g_autoptr(GPtrArray) members = ib_partition_members(partition);

    FOR_EACH (struct ib_member, member, members) {
        const struct place *place = guid_table_get(planner->places, member->guid);

        tally->doubt = tally->doubt ? tally->doubt : find_member_doubt(planner, partition, member);
        tally->index0 += member->index0;
        tally->wired += place != NULL;
        if (place && tenants_find_assignee(planner->tenancy->tenants, place->host->id,
                                           place->wire->address)) {
            tally->doubt = "one of its ports is assigned to a tenant; release that first";
        } else if (place && place->host->bare_metal) {
            json_array_append_new(tally->assign,
                                  json_pack("{s:i, s:s}", "host_id", place->host->id, "device",
                                            pci_format(place->wire->address).text));
        } else if (place && !count_vm(planner, place, tally, error)) {
            return false;
        }
    }
    if (partition->keyless) {
        tally->doubt = "an entry without a key is in it; write the key into that entry";
    } else if (partition->special) {
        tally->doubt =
            "it has ALL, SELF or mgid in it; leave only port GUIDs, or list it in shared_pkeys";
    } else if (tally->index0 && tally->index0 != (int)members->len) {
        tally->doubt = "only some of its members have index0; make them alike";
    }
    return true;
}

/* Sets *count to how many tenants the owner has. */
static const struct tenant *
find_by_owner(const GPtrArray *tenants, const struct tenant *owner, int *count)
{
    const struct tenant *found = NULL;

    *count = 0;
    FOR_EACH (struct tenant, tenant, tenants) {
        if (tenant->uid == owner->uid && tenant->gid == owner->gid) {
            found = tenant;
            ++*count;
        }
    }
    return found;
}

static const char *
find_owner_doubt(const struct tally *tally, const struct tenant *tenant, int count, bool told)
{
    return tally->owner.uid < 0 && tally->owner.gid < 0
               ? "no running VM is in it; if it is a tenant's, say whose with --pkey and --user or --group"
           : tally->idle && !told
               ? "it has ports of hypervisors without a running VM, which sync would take out; if that is right, name it with --pkey"
           : tally->owner.uid == ONEADMIN_UID && !told
               ? "only VMs of oneadmin are in it; if it is a tenant's, name it with --pkey"
           : count > 1 ? "its owner has several tenants"
           : tenant && (tenant->pkey || tenant->state != TENANT_ACTIVE)
               ? "its owner's tenant has another PKey, or is not active"
               : NULL;
}

static json_t *
plan_one(const struct planner *planner, const struct ib_partition *partition, GError **error)
{
    const struct attribution *attribution = planner->attribution;
    const struct tenant *holder = tenants_find_pkey(planner->tenancy->tenants, partition->pkey);
    g_autoptr(json_t) assign = json_array();
    struct tally tally = {.owner = {.uid = holder ? holder->uid : attribution->uid,
                                    .gid = holder ? holder->gid : attribution->gid},
                          .assign = assign};
    int count = 0;

    if (!count_members(planner, partition, &tally, error)) {
        return NULL;
    }

    const struct tenant *tenant =
        holder ? holder : find_by_owner(planner->tenancy->tenants, &tally.owner, &count);
    const char *doubt = holder ? NULL
                        : tally.doubt
                            ? tally.doubt
                            : find_owner_doubt(&tally, tenant, count, attribution->pkey != 0);
    int unwired = (int)g_hash_table_size(partition->members) - tally.wired;
    g_autofree char *note =
        unwired || tally.idle
            ? g_strdup_printf(
                  "sync takes %d idle port(s) of hypervisors out; %d that no host is wired to stay, and verify calls them leaks",
                  tally.idle, unwired)
            : NULL;
    bool group = tally.owner.gid >= 0;

    return json_pack(
        "{s:s, s:o, s:o, s:o, s:o, s:o, s:i, s:b, s:O, s:o}", "action",
        doubt    ? "leave"
        : holder ? "keep"
                 : "adopt",
        "tenant",
        tenant  ? json_text(tenant->name)
        : doubt ? json_null()
                : json_sprintf("pkey-%04x", partition->pkey),
        "pkey", json_sprintf("0x%04x", partition->pkey), "user", json_id(tally.owner.uid), "group",
        json_id(tally.owner.gid), "owner",
        group || tally.owner.uid >= 0
            ? json_sprintf("%s %d", group ? "group" : "user", MAX(tally.owner.uid, tally.owner.gid))
            : json_null(),
        "ports", tally.wired, "index0", tally.index0 > 0 || !g_hash_table_size(partition->members),
        "assign", assign, "detail", json_text(doubt ? doubt : note));
}

json_t *
pkeys_plan(const struct sync *sync, const struct attribution *attribution, GError **error)
{
    g_autoptr(tenancy_t) tenancy = tenancy_open(sync, error);
    g_autoptr(ib_state_t) state = ib_state_new();
    g_autoptr(GHashTable) places = guid_table_new(g_free);
    g_autoptr(json_t) rows = json_array();

    if (!tenancy || !merge_fabrics(state, sync->settings, error)) {
        return NULL;
    }
    FOR_EACH (struct host, host, tenancy->hosts) {
        FOR_EACH (struct wire, wire, host->wires) {
            if (wire->guid) {
                guid_table_put(places, wire->guid,
                               g_memdup2(&(struct place){host, wire}, sizeof(struct place)));
            }
        }
    }
    FOR_EACH (struct ib_partition, partition, state->partitions) {
        if ((!attribution->pkey || attribution->pkey == partition->pkey) &&
            json_array_append_new(rows,
                                  plan_one(&(struct planner){tenancy, attribution, state, places},
                                           partition, error)) != 0) {
            return NULL;
        }
    }
    if (attribution->pkey && !json_array_size(rows)) {
        error_set(error, ERROR_USAGE,
                  "no fabric has PKey 0x%04x, or it is shared; see 'onefabric adopt --dry-run'",
                  attribution->pkey);
        return NULL;
    }
    return g_steal_pointer(&rows);
}

bool
pkeys_apply(const struct sync *sync, const json_t *row, GError **error)
{
    g_autoptr(tenancy_t) tenancy = tenancy_open(sync, error);
    struct tenant owner = {.name = (char *)json_text_at(row, "tenant"),
                           .uid = json_int_at(row, "user", -1),
                           .gid = json_int_at(row, "group", -1),
                           .vnet_id = -1};
    int count = 0;
    /* Its VRF may have been adopted a moment ago. */
    const struct tenant *existing =
        find_by_owner(tenancy ? tenancy->tenants : NULL, &owner, &count);
    g_autoptr(tenant_t) tenant = tenant_copy(existing ? existing : &owner);
    size_t index = 0;
    json_t *port = NULL;
    bool created = false;

    if (!tenancy) {
        return false;
    }
    if (count > 1 || tenant->pkey || !pkey_parse(json_text_at(row, "pkey"), &tenant->pkey) ||
        tenants_find_pkey(tenancy->tenants, tenant->pkey)) {
        return fail(
            error, ERROR_FAILED,
            "PKey %s was left: it, or its owner's tenant, is taken by now; see 'onefabric adopt --dry-run'",
            json_text_at(row, "pkey"));
    }
    tenant->not_index0 = !json_is_true(json_at(row, "index0"));
    json_array_foreach (json_at(row, "assign"), index, port) {
        struct assignment assignment = {json_int_at(port, "host_id", -1), false, 0};

        pci_parse(json_text_at(port, "device"), &assignment.address);
        tenant_assign(tenant, assignment);
    }
    return existing ? one_update_tenant(sync->one, tenant, error)
                    : tenant_store(sync->one, tenant, &created, error);
}
