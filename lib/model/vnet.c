#include "model/vnet.h"

#include "util/each.h"
#include "util/text.h"

static void
override_free(void *pointer)
{
    struct vnet_override *override = pointer;

    g_free(override->name);
    bridging_clear(&override->bridging);
    g_free(override);
}

struct vnet *
vnet_new(int id)
{
    struct vnet *vnet = g_new0(struct vnet, 1);

    vnet->id = id;
    vnet->parent_id = -1;
    vnet->successor_id = -1;
    vnet->made_for = -1;
    vnet->overrides = g_ptr_array_new_with_free_func(override_free);
    vnet->free_runs = g_array_new(FALSE, FALSE, sizeof(struct address_run));
    vnet->lease_vms = g_array_new(FALSE, FALSE, sizeof(int));
    return vnet;
}

void
vnet_free(void *pointer)
{
    struct vnet *vnet = pointer;

    if (vnet) {
        g_free(vnet->name);
        g_free(vnet->vni);
        g_free(vnet->unreadable);
        g_array_unref(vnet->lease_vms);
        g_array_unref(vnet->free_runs);
        g_ptr_array_unref(vnet->overrides);
        bridging_clear(&vnet->bridging);
        g_free(vnet);
    }
}

void
nic_free(void *pointer)
{
    struct nic *nic = pointer;

    g_free(nic->host_name);
    g_free(nic->unreadable);
    bridging_clear(&nic->bridging);
    g_free(nic);
}

bool
vnet_vni(const struct vnet *vnet, int *vni, GError **error)
{
    if (!vnet->vni) {
        return fail(error, ERROR_FAILED, "vNet %d has no SPX_VNI; add one with 'onevnet update %d'",
                    vnet->id, vnet->id);
    }
    return text_to_int(vnet->vni, 1, VNI_MAX, vni) ||
           fail(error, ERROR_FAILED,
                "SPX_VNI of vNet %d is '%.40s'; set it to a number from 1 to %d", vnet->id,
                vnet->vni, VNI_MAX);
}

struct vnet *
vnets_find(const GPtrArray *vnets, int id)
{
    FOR_EACH (struct vnet, vnet, vnets) {
        if (vnet->id == id) {
            return vnet;
        }
    }
    return NULL;
}
