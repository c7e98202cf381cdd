#include "one/parse.h"
#include "one/vnets.h"
#include "util/each.h"
#include "util/text.h"

enum vnet_state {
    VNET_READY = 1,
    VNET_ERROR = 5,
    VNET_UPDATE_FAILURE = 6
};

struct bridging
one_parse_bridging(const xmlNode *node)
{
    g_autofree char *inner = xml_text(node, "CVLANS");
    g_autofree char *outer = xml_text(node, "OUTER_VLAN_ID");
    g_autofree char *options = xml_text(node, "IP_LINK_CONF");
    /* The driver puts these options after its own 'id', and the last one counts. */
    const char *others[] = {inner, outer, options && strstr(options, "id") ? options : NULL};
    GString *list = g_string_new(NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(others); i++) {
        if (others[i]) {
            text_append_item(list, ",", others[i]);
        }
    }
    return (struct bridging){xml_text(node, "VN_MAD"),         xml_text(node, "PHYDEV"),
                             xml_text(node, "BRIDGE"),         xml_text(node, "VLAN_ID"),
                             xml_text(node, "VLAN_TAGGED_ID"), g_string_free(list, !list->len)};
}

/* Takes 'name'. */
static void
add_override(struct vnet *vnet, const xmlNode *node, char *name)
{
    struct vnet_override override = {name, one_parse_bridging(node)};
    const struct bridging *set = &override.bridging;

    if (set->driver || set->phydev || set->bridge || set->tag || set->tagged || set->other_tags) {
        g_ptr_array_add(vnet->overrides, g_memdup2(&override, sizeof override));
    } else {
        g_free(name);
    }
}

static void
add_free_run(struct vnet *vnet, const xmlNode *range, guint64 first, guint64 end)
{
    g_autofree char *mac = xml_text(range, "MAC");
    g_auto(GStrv) bytes = g_strsplit(mac ? mac : "", ":", -1);
    g_autofree char *digits = g_strjoinv("", bytes);

    if (mac && first < end) {
        struct address_run run = {xml_int(range, "AR_ID", -1),
                                  g_ascii_strtoull(digits, NULL, 16) + first,
                                  (int)MIN(end - first, G_MAXINT)};

        g_array_append_val(vnet->free_runs, run);
    }
}

/* In the pool, a range lists each index that is taken, in order, and after it its holder, which has
 * the bits of an ACL rule's resource.  A shared range has no MAC address, and cannot be reserved.
 */
static void
read_stored_range(struct vnet *vnet, const xmlNode *range)
{
    g_autofree char *size = xml_text(range, "SIZE");
    g_autofree char *taken = xml_text(range, "ALLOCATED");
    g_auto(GStrv) words = g_strsplit(taken ? taken : "", " ", -1);
    guint64 next = 0;

    for (char **word = words; word[0] && word[1]; word += 2) {
        guint64 index = g_ascii_strtoull(word[0], NULL, 10);
        guint64 holder = g_ascii_strtoull(word[1], NULL, 10);
        int id = (int)(holder & G_MAXUINT32);

        if (holder & ACL_VMS && id >= 0) {
            g_array_append_val(vnet->lease_vms, id);
        }
        if (index > next) {
            add_free_run(vnet, range, next, index);
        }
        next = index + 1;
    }
    add_free_run(vnet, range, next, size ? g_ascii_strtoull(size, NULL, 10) : 0);
}

static void
read_range(struct vnet *vnet, const xmlNode *range)
{
    add_override(vnet, range, g_strdup_printf("address range %d", xml_int(range, "AR_ID", -1)));
    vnet->addresses += xml_int(range, "SIZE", G_MAXINT);
    if (!xml_find(range, "LEASES")) {
        read_stored_range(vnet, range);
    }
    XML_FOR_EACH (lease, range, "LEASES/LEASE") {
        int vm_id = xml_int(lease, "VM", -1);

        if (vm_id >= 0) {
            g_array_append_val(vnet->lease_vms, vm_id);
        }
    }
}

static int
read_permissions(const xmlNode *node)
{
    static const char *const names[] = {"OWNER_U", "OWNER_M", "OWNER_A", "GROUP_U", "GROUP_M",
                                        "GROUP_A", "OTHER_U", "OTHER_M", "OTHER_A"};
    int bits = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        bits = bits << 1 | (xml_int(xml_find(node, "PERMISSIONS"), names[i], 1) != 0);
    }
    return bits;
}

struct vnet *
one_parse_vnet(const xmlNode *node, GError **error)
{
    g_autoptr(vnet_t) vnet = vnet_new(xml_int(node, "ID", -1));
    const xmlNode *template = xml_find(node, "TEMPLATE");
    int state = xml_int(node, "STATE", VNET_READY);

    if (vnet->id < 0 || !template) {
        error_set(error, ERROR_UNKNOWN, "oned's description of a vNet is incomplete");
        return NULL;
    }
    vnet->uid = xml_int(node, "UID", -1);
    vnet->gid = xml_int(node, "GID", -1);
    vnet->name = xml_text(node, "NAME");
    vnet->permissions = read_permissions(node);
    vnet->lock = xml_int(node, "LOCK/LOCKED", 0);
    vnet->parent_id = xml_int(node, "PARENT_NETWORK_ID", -1);
    vnet->busy = state != VNET_READY && state != VNET_ERROR && state != VNET_UPDATE_FAILURE;
    vnet->vlan = xml_int(node, "VLAN_ID", 0);
    vnet->made_for = xml_int(template, "ONEFABRIC_TENANT_ID", -1);
    vnet->successor_id = xml_int(template, "ONEFABRIC_SUCCESSOR_ID", -1);
    vnet->vni = xml_text(template, "SPX_VNI");
    vnet->bridging = one_parse_bridging(template);
    /* A tag that oned chose is not in the template. */
    g_free(vnet->bridging.tag);
    vnet->bridging.tag = xml_text(node, "VLAN_ID");
    /* If an attribute that NICs inherit is a vector, they get each of its members.  VNET_UPDATE is
     * oned's note of former values. */
    for (const xmlNode *child = template->children; child; child = child->next) {
        if (child->type == XML_ELEMENT_NODE && !g_str_equal(child->name, "VNET_UPDATE")) {
            add_override(vnet, child, g_strdup_printf("attribute %.40s", child->name));
        }
    }
    XML_FOR_EACH (range, node, "AR_POOL/AR") {
        read_range(vnet, range);
    }
    return g_steal_pointer(&vnet);
}
