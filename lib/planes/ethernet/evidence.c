#include "planes/ethernet/evidence.h"

#include "one/objects.h"
#include "planes/ethernet/session.h"
#include "planes/ethernet/settings.h"
#include "planes/ethernet/vrf.h"
#include "planes/planes.h"
#include "util/each.h"
#include "util/text.h"

struct leaf_tree {
    const char *address;
    const struct tree *tree;
};

static struct evidence *
evidence_new(int vni)
{
    struct evidence evidence = {.vni = vni,
                                .vrfs = g_ptr_array_new_with_free_func(g_free),
                                .users = g_hash_table_new(NULL, NULL),
                                .vms = g_array_new(FALSE, FALSE, sizeof(struct possession)),
                                .vnets = g_array_new(FALSE, FALSE, sizeof(struct possession))};

    return g_memdup2(&evidence, sizeof evidence);
}

static void
evidence_free(void *pointer)
{
    struct evidence *evidence = pointer;

    g_ptr_array_unref(evidence->vrfs);
    g_hash_table_unref(evidence->users);
    g_array_unref(evidence->vms);
    g_array_unref(evidence->vnets);
    g_free(evidence->unread);
    g_free(evidence->obstacle);
    g_free(evidence);
}

static struct evidence *
find(const GPtrArray *all, int vni)
{
    FOR_EACH (struct evidence, evidence, all) {
        if (evidence->vni == vni) {
            return evidence;
        }
    }
    return NULL;
}

static const char *
find_obstacle(const struct tree *tree, const char *name, int vni, const json_t *fragment)
{
    if (!text_matches(VRF_NAME_PATTERN, name) ||
        (vrf_vni_in_name(name) && vrf_vni_in_name(name) != vni)) {
        return "has a name that onefabric cannot take over; rename it";
    }
    return vrf_imports_routes(tree, name, fragment)
               ? "imports the routes of other networks; remove that, or put it in vrf_fragment"
               : NULL;
}

static void
add_vrfs(GPtrArray *all, const struct leaf_tree *leaf, const json_t *fragment)
{
    const char *name = NULL;
    json_t *vrf = NULL;

    json_object_foreach (json_at(leaf->tree->root, "vrf"), name, vrf) {
        int vni = vrf_only_vni(leaf->tree, name);

        if (!vni || text_matches("default|mgmt", name)) {
            continue;
        }

        const char *obstacle = find_obstacle(leaf->tree, name, vni, fragment);
        struct evidence *evidence = find(all, vni);

        if (!evidence) {
            evidence = evidence_new(vni);
            g_ptr_array_add(all, evidence);
        }
        if (vrf_vni_in_name(name) != vni &&
            !g_ptr_array_find_with_equal_func(evidence->vrfs, name, g_str_equal, NULL)) {
            g_ptr_array_add(evidence->vrfs, g_strdup(name));
        }
        if (obstacle && !evidence->obstacle) {
            evidence->obstacle =
                g_strdup_printf("VRF %.40s on leaf %s %s", name, leaf->address, obstacle);
        }
    }
}

static struct evidence *
of_interface(const GPtrArray *all, const struct tree *tree, const json_t *interface)
{
    return find(all, vrf_only_vni(tree, tree_vrf_of(tree, interface)));
}

/* A VM that oned cannot describe leaves *vm NULL, and only its own VNI in doubt. */
static bool
read_vm(struct one *one, struct evidence *evidence, int id, struct vm **vm, GError **error)
{
    g_autoptr(GError) cause = NULL;

    *vm = one_read_vm(one, id, &cause);
    if (!error_is(cause, ERROR_UNKNOWN) && cause) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    if (cause && !evidence->unread) {
        evidence->unread = g_strdup_printf("VM %d cannot be read", id);
    }
    return true;
}

static void
add_owner(struct evidence *evidence, const struct vm *vm)
{
    struct possession possession = {vm->id, vm->uid, vm->gid};

    if (vm->uid != ONEADMIN_UID) {
        g_hash_table_add(evidence->users, GINT_TO_POINTER(vm->uid));
        g_array_append_val(evidence->vms, possession);
    }
}

/* A user can ask for any free NIC, and its port may be left over from another VM.  So a VM that is
 * off does not count, and one is proof only if it runs on a port that is up. */
static bool
add_holder(struct one *one, struct evidence *evidence, const struct host *host,
           const struct host_device *device, const json_t *interface, GError **error)
{
    g_autoptr(vm_t) vm = NULL;

    if (!read_vm(one, evidence, device->vm_id, &vm, error)) {
        return false;
    }
    if (vm && vm_phase(vm) > PHASE_OFF) {
        add_owner(evidence, vm);
        evidence->in_use |= vm->uid != ONEADMIN_UID && vm_phase(vm) == PHASE_RUNNING &&
                            vm->host_id == host->id && vm_find_device(vm, device->address) &&
                            !json_at(interface, "link/state/down");
    }
    return true;
}

static bool
add_ports(GPtrArray *all, struct one *one, const struct leaf_tree *leaf, const GPtrArray *hosts,
          GError **error)
{
    const char *name = NULL;
    json_t *interface = NULL;

    json_object_foreach (json_at(leaf->tree->root, "interface"), name, interface) {
        struct evidence *evidence = of_interface(all, leaf->tree, interface);

        if (evidence) {
            evidence->other_interfaces++;
        }
    }
    FOR_EACH (struct host, host, hosts) {
        FOR_EACH (struct wire, wire, host->wires) {
            if (wire->problem || g_strcmp0(wire->switch_name, leaf->address) != 0) {
                continue;
            }

            const struct host_device *device = host_find_device(host, wire->address);
            const json_t *port = tree_interface(leaf->tree, wire->switch_port);
            struct evidence *evidence = of_interface(all, leaf->tree, port);

            if (!evidence) {
                continue;
            }
            evidence->wired_ports++;
            evidence->other_interfaces--;
            if (device && device->vm_id >= 0 &&
                !add_holder(one, evidence, host, device, port, error)) {
                return false;
            }
        }
    }
    return true;
}

static bool
add_vnet(GPtrArray *all, struct one *one, const struct vnet *vnet, GError **error)
{
    int vni = 0;
    struct evidence *evidence = vnet_vni(vnet, &vni, NULL) ? find(all, vni) : NULL;
    struct possession possession = {vnet->id, vnet->uid, vnet->gid};

    FOR_EACH (struct evidence, any, all) {
        if (vnet->unreadable && !any->unread) {
            any->unread =
                g_strdup_printf("vNet %d, which may have its VNI, cannot be read", vnet->id);
        }
    }
    if (!evidence) {
        return true;
    }
    if (vnet->uid != ONEADMIN_UID) {
        g_hash_table_add(evidence->users, GINT_TO_POINTER(vnet->uid));
    }
    g_array_append_val(evidence->vnets, possession);
    FOR_EACH_VALUE (int, vm_id, vnet->lease_vms) {
        g_autoptr(vm_t) vm = NULL;

        if (!read_vm(one, evidence, *vm_id, &vm, error)) {
            return false;
        }
        if (vm) {
            add_owner(evidence, vm);
        }
    }
    return true;
}

static int
compare_vnis(const void *a, const void *b)
{
    return (*(struct evidence *const *)a)->vni - (*(struct evidence *const *)b)->vni;
}

GPtrArray *
evidence_gather(const struct settings *settings, struct one *one, GError **error)
{
    g_autoptr(json_t) fragment = vrf_read_fragment(ethernet_config(settings)->vrf_fragment, error);

    if (!fragment) {
        return NULL;
    }

    g_autoptr(GPtrArray) hosts = one_read_hosts(one, error);

    if (!hosts) {
        return NULL;
    }

    g_autoptr(GPtrArray) vnets = one_read_vnets(one, error);
    g_autoptr(GPtrArray) leaves = hosts_leaves(hosts);
    g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(evidence_free);

    if (!vnets) {
        return NULL;
    }
    /* A site without leaves may have another plane's networks to adopt. */
    if (!planes_can_discover(settings, leaves, false)) {
        error_set(error, ERROR_FAILED,
                  "no host is wired to a leaf; run 'onefabric wiring import' first");
        return NULL;
    }

    g_autoptr(GPtrArray) trees = leaves_read_trees(settings, leaves, error);

    if (!trees) {
        return NULL;
    }
    for (guint i = 0; i < trees->len; i++) {
        const struct leaf_tree *leaf = &(struct leaf_tree){leaves->pdata[i], trees->pdata[i]};

        add_vrfs(all, leaf, fragment);
        if (!add_ports(all, one, leaf, hosts, error)) {
            return NULL;
        }
    }
    FOR_EACH (struct vnet, vnet, vnets) {
        if (!add_vnet(all, one, vnet, error)) {
            return NULL;
        }
    }
    g_ptr_array_sort(all, compare_vnis);
    return g_steal_pointer(&all);
}
