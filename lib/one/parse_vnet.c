#include "one/parse.h"

enum vnet_state {
    VNET_READY = 1,
    VNET_ERROR = 5
};

struct vnet *
one_parse_vnet(const xmlNode *node, GError **error)
{
    g_autoptr(vnet_t) vnet = vnet_new(xml_int(node, "ID", -1));

    if (vnet->id < 0 || !xml_find(node, "TEMPLATE")) {
        error_set(error, ERROR_UNKNOWN, "oned's description of a vNet is incomplete");
        return NULL;
    }
    vnet->uid = xml_int(node, "UID", -1);
    vnet->name = xml_text(node, "NAME");
    vnet->busy =
        xml_int(node, "STATE", VNET_READY) != VNET_READY && xml_int(node, "STATE", 0) != VNET_ERROR;
    vnet->vlan = xml_int(node, "VLAN_ID", 0);
    vnet->made_for = xml_int(node, "TEMPLATE/ONEFABRIC_TENANT_ID", -1);
    vnet->vni = xml_text(node, "TEMPLATE/SPX_VNI");
    XML_FOR_EACH (range, node, "AR_POOL/AR") {
        XML_FOR_EACH (lease, range, "LEASES/LEASE") {
            int vm_id = xml_int(lease, "VM", -1);

            if (vm_id >= 0) {
                g_array_append_val(vnet->lease_vms, vm_id);
            }
        }
    }
    return g_steal_pointer(&vnet);
}
