#include "one/vnets.h"

#include "one/parse.h"
#include "one/pool.h"
#include "one/vms.h"

static guint64
read_bits(const xmlNode *rule, const char *name)
{
    g_autofree char *text = xml_text(rule, name);

    return text ? g_ascii_strtoull(text, NULL, 16) : 0;
}

GArray *
one_read_acl(struct one *one, GError **error)
{
    g_autoptr(xmlDoc) config =
        one_call_xml(one, error, "OPENNEBULA_CONFIGURATION", "one.system.config", "");

    if (!config) {
        return NULL;
    }

    g_autoptr(xmlDoc) pool = one_call_xml(one, error, "ACL_POOL", "one.acl.info", "");

    if (!pool) {
        return NULL;
    }

    guint zone_id = xml_int(xmlDocGetRootElement(config), "FEDERATION/ZONE_ID", 0);
    GArray *rules = g_array_new(FALSE, FALSE, sizeof(struct acl_rule));

    XML_FOR_EACH (node, xmlDocGetRootElement(pool), "ACL") {
        struct acl_rule rule = {xml_int(node, "ID", -1), read_bits(node, "USER"),
                                read_bits(node, "RESOURCE"), read_bits(node, "RIGHTS")};
        guint64 zone = read_bits(node, "ZONE");

        if (zone & ACL_ID_ALL || zone == (ACL_ID_ONE | zone_id)) {
            g_array_append_val(rules, rule);
        }
    }
    return rules;
}

/* Until it is leased, and always on a plain PCI device, the network is only the owner's text. */
static bool
is_on_a_network(const xmlNode *device)
{
    g_autofree char *type = xml_text(device, "TYPE");
    g_autofree char *driver = xml_text(device, "VN_MAD");
    g_autofree char *bridge = xml_text(device, "BRIDGE");

    if (g_str_equal(device->name, "PCI") && (!type || g_ascii_strcasecmp(type, "NIC") != 0)) {
        return false;
    }
    return driver || bridge;
}

static void
add_nics(GPtrArray *nics, const xmlNode *node, const struct vm *vm)
{
    static const char *const kinds[] = {"TEMPLATE/NIC", "TEMPLATE/NIC_ALIAS", "TEMPLATE/PCI"};
    const struct vm_stay *stay = vm->history->len ? vm->history->pdata[vm->history->len - 1] : NULL;

    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        XML_FOR_EACH (device, node, kinds[i]) {
            if (!is_on_a_network(device)) {
                continue;
            }

            struct nic nic = {.vm_id = vm->id,
                              .uid = vm->uid,
                              .gid = vm->gid,
                              .host_id = vm->host_id,
                              .host_name = stay ? g_strdup(stay->host_name) : NULL,
                              .connected = vm_phase(vm) > PHASE_OFF,
                              .id = xml_int(device, "NIC_ID", -1),
                              .vnet_id = xml_int(device, "NETWORK_ID", -1),
                              .bridging = one_parse_bridging(device)};

            g_ptr_array_add(nics, g_memdup2(&nic, sizeof nic));
        }
    }
}

struct nic_list {
    GPtrArray *nics;
    GHashTable *vm_ids;
};

static void
add_nics_of_vm(const xmlNode *node, void *pointer)
{
    const struct nic_list *list = pointer;
    g_autoptr(GError) cause = NULL;
    /* The NICs come before the text that its owner can make too long. */
    g_autofree char *flaw = xml_find(node, "USER_TEMPLATE") ? NULL : pool_flaw(node);
    g_autoptr(vm_t) vm = NULL;

    g_hash_table_add(list->vm_ids, GINT_TO_POINTER(xml_int(node, "ID", -1)));
    if (!flaw) {
        vm = one_parse_vm(node, &cause);
    }
    if (vm) {
        add_nics(list->nics, node, vm);
        return;
    }

    struct nic unknown = {.vm_id = xml_int(node, "ID", -1),
                          .host_id = -1,
                          .unreadable = g_strdup(cause ? cause->message : flaw)};

    g_ptr_array_add(list->nics, g_memdup2(&unknown, sizeof unknown));
}

GPtrArray *
one_read_nics(struct one *one, const GPtrArray *hosts, GError **error)
{
    g_autoptr(GPtrArray) nics = g_ptr_array_new_with_free_func(nic_free);
    g_autoptr(GHashTable) vm_ids = g_hash_table_new(NULL, NULL);

    if (!pool_visit(one, ONE_WHOLE_VM, add_nics_of_vm, &(struct nic_list){nics, vm_ids}, error) ||
        !one_check_all_listed(one, hosts, vm_ids, error)) {
        return NULL;
    }
    return g_steal_pointer(&nics);
}
