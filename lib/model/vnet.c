#include "model/vnet.h"

#include "util/each.h"
#include "util/text.h"

struct vnet *
vnet_new(int id)
{
    struct vnet *vnet = g_new0(struct vnet, 1);

    vnet->id = id;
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
        g_free(vnet);
    }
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
