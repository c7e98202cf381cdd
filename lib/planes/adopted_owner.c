#include "planes/adopted_owner.h"

#include "one/objects.h"
#include "one/tenants.h"
#include "util/each.h"

struct owner_tally
owner_tally_new(const struct tenant *tenant, const struct attribution *attribution)
{
    return (struct owner_tally){.owner = {.uid = tenant ? tenant->uid : attribution->uid,
                                          .gid = tenant ? tenant->gid : attribution->gid},
                                .assign = json_array()};
}

void
owner_tally_clear(struct owner_tally *tally)
{
    json_decref(tally->assign);
}

static bool
is_ownerless(const struct owner_tally *tally)
{
    return tally->owner.uid < 0 && tally->owner.gid < 0;
}

static bool
count_vm(struct owner_tally *tally, struct one *one, const struct host_device *device,
         GError **error)
{
    if (!device || device->vm_id < 0) {
        tally->idle++;
        return true;
    }

    g_autoptr(vm_t) vm = one_read_vm(one, device->vm_id, error);

    if (!vm) {
        return false;
    }
    /* Anyone can ask for a port, so only a VM that runs with it shows whose the network is. */
    if (vm_phase(vm) <= PHASE_OFF || (is_ownerless(tally) && vm_phase(vm) != PHASE_RUNNING)) {
        tally->idle++;
    } else if (is_ownerless(tally)) {
        tally->owner.uid = vm->uid;
    } else if (!tenant_owns(&tally->owner, vm)) {
        tally->has_several_owners = true;
    }
    return true;
}

bool
owner_tally_count(struct owner_tally *tally, const struct adoption *adoption,
                  const struct host *host, const struct wire *wire, GError **error)
{
    tally->wired++;
    if (tenants_find_assignee(adoption->tenants, host->id, wire->address)) {
        tally->has_assigned_port = true;
    } else if (host->bare_metal) {
        json_array_append_new(tally->assign, json_pack("{s:i, s:s}", "host_id", host->id, "device",
                                                       pci_format(wire->address).text));
    } else {
        return count_vm(tally, adoption->one, host_find_device(host, wire->address), error);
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
with_option(const char *before, const char *option, const char *after)
{
    g_autofree char *text = g_strconcat(before, " with ", option, after, NULL);

    return g_intern_string(text);
}

const char *
owner_tally_doubt(const struct owner_tally *tally, const struct adoption *adoption,
                  const char *option, bool is_named)
{
    int count = 0;

    if (tally->has_assigned_port) {
        return "one of its ports is assigned to a tenant; release that first";
    }
    if (tally->has_several_owners) {
        return with_option("VMs of several owners are in it; if they are one group's, say so",
                           option, " and --group");
    }
    if (is_ownerless(tally)) {
        return with_option("no running VM is in it; if it is a tenant's, say whose", option,
                           " and --user or --group");
    }
    if (tally->idle && !is_named) {
        return with_option(
            "it has ports of hypervisors without a running VM, which sync would take out; if that is right, name it",
            option, "");
    }
    if (tally->owner.uid == ONEADMIN_UID && !is_named) {
        return with_option("only VMs of oneadmin are in it; if it is a tenant's, name it", option,
                           "");
    }
    find_by_owner(adoption->tenants, &tally->owner, &count);
    return count > 1 ? "its owner has several tenants" : NULL;
}

const struct tenant *
owner_tally_tenant(const struct owner_tally *tally, const struct adoption *adoption)
{
    int count = 0;

    return find_by_owner(adoption->tenants, &tally->owner, &count);
}

void
owner_tally_put(const struct owner_tally *tally, json_t *row)
{
    const struct tenant *owner = &tally->owner;
    g_autofree char *text = is_ownerless(tally) ? NULL : owner_text(owner->uid, owner->gid);

    json_object_update_new(row, json_pack("{s:o, s:o, s:o, s:i, s:O}", "user", json_id(owner->uid),
                                          "group", json_id(owner->gid), "owner", json_text(text),
                                          "ports", tally->wired, "assign", tally->assign));
}

struct tenant *
adopted_tenant_new(const struct adoption *adoption, const json_t *row)
{
    struct tenant owner = {.id = -1,
                           .name = (char *)json_text_at(row, "tenant"),
                           .uid = json_int_at(row, "user", -1),
                           .gid = json_int_at(row, "group", -1),
                           .vnet_id = -1};
    int count = 0;
    /* Another of its networks may have been adopted a moment ago. */
    const struct tenant *existing = find_by_owner(adoption->tenants, &owner, &count);

    if (count > 1) {
        return NULL;
    }

    struct tenant *tenant = tenant_copy(existing ? existing : &owner);
    size_t index = 0;
    json_t *port = NULL;

    json_array_foreach (json_at(row, "assign"), index, port) {
        struct assignment assignment = {json_int_at(port, "host_id", -1), false, 0};

        pci_parse(json_text_at(port, "device"), &assignment.address);
        tenant_assign(tenant, assignment);
    }
    return tenant;
}

bool
adopted_tenant_store(const struct adoption *adoption, struct tenant *tenant, GError **error)
{
    bool created = false;

    if (tenant->id >= 0) {
        return one_update_tenant(adoption->one, tenant, error);
    }
    return adoption->store(adoption->one, tenant, &created, error);
}
