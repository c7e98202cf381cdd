#include "one/vms.h"

#include "one/objects.h"
#include "one/parse.h"
#include "util/each.h"
#include "util/text.h"

#define RECOVER_SUCCESS 1
#define RECOVER_RETRY 2
#define RECOVER_RECREATE 4
#define MERGE 1

bool
one_vm_action(struct one *one, int vm_id, const char *action, GError **error)
{
    g_autofree char *reply = one_call(one, error, "one.vm.action", "si", action, vm_id);

    return reply != NULL;
}

void
one_vm_try_terminate(struct one *one, const struct vm *vm)
{
    /* oned would kill the driver that is at work and begin again, so a slow VM would never end. */
    if (vm->lcm_state != LCM_SHUTDOWN) {
        one_vm_action(one, vm->id, "terminate-hard", NULL);
    }
}

bool
one_vm_recover(struct one *one, int vm_id, GError **error)
{
    g_autofree char *reply = one_call(one, error, "one.vm.recover", "ii", vm_id, RECOVER_SUCCESS);

    return reply != NULL;
}

bool
one_vm_retry(struct one *one, int vm_id, GError **error)
{
    g_autofree char *reply = one_call(one, error, "one.vm.recover", "ii", vm_id, RECOVER_RETRY);

    return reply != NULL;
}

bool
one_set_vm_error(struct one *one, int vm_id, const char *message, GError **error)
{
    return one_set_vm_attribute(one, vm_id, "ERROR", message, error);
}

bool
one_set_vm_attribute(struct one *one, int vm_id, const char *name, const char *value,
                     GError **error)
{
    g_autoptr(GString) xml = g_string_new("<TEMPLATE>");

    xml_append_element(xml, name, value);
    g_string_append(xml, "</TEMPLATE>");

    g_autofree char *reply = one_call(one, error, "one.vm.update", "isi", vm_id, xml->str, MERGE);

    return reply != NULL;
}

bool
one_merge_context(struct one *one, int vm_id, GHashTable *values, GError **error)
{
    g_autoptr(GString) members = g_string_new(NULL);
    g_autoptr(GList) names = g_hash_table_get_keys(values);

    for (const GList *name = names; name; name = name->next) {
        g_string_append_printf(members, "%s%s=\"%s\"", members->len ? "," : "", (char *)name->data,
                               (char *)g_hash_table_lookup(values, name->data));
    }

    g_autofree char *text = g_strdup_printf("CONTEXT=[%s]", members->str);
    g_autofree char *reply = one_call(one, error, "one.vm.updateconf", "isi", vm_id, text, MERGE);

    return reply != NULL;
}

int
one_instantiate_on_hold(struct one *one, int template_id, const char *name, const char *extra,
                        GError **error)
{
    g_autofree char *reply = one_call(one, error, "one.template.instantiate", "isbsb", template_id,
                                      name, true, extra, false);
    int id = -1;

    if (reply && !text_to_int(reply, 0, G_MAXINT, &id)) {
        error_set(error, ERROR_UNKNOWN, "oned gave the new VM no id");
    }
    return id;
}

bool
one_vm_deploy(struct one *one, int vm_id, int host_id, GError **error)
{
    g_autofree char *reply =
        one_call(one, error, "one.vm.deploy", "iibi", vm_id, host_id, true, -1);

    return reply != NULL;
}

bool
one_vm_deploy_planned(struct one *one, const xmlNode *action, GError **error)
{
    g_autoptr(GString) nics = g_string_new(NULL);

    XML_FOR_EACH (nic, action, "NIC") {
        g_string_append_printf(nics,
                               "NIC=[NIC_ID=\"%d\",NETWORK_MODE=\"auto\",NETWORK_ID=\"%d\"]\n",
                               xml_int(nic, "NIC_ID", -1), xml_int(nic, "NETWORK_ID", -1));
    }

    g_autofree char *reply = one_call(one, error, "one.vm.deploy", nics->len ? "iibis" : "iibi",
                                      xml_int(action, "VM_ID", -1), xml_int(action, "HOST_ID", -1),
                                      true, xml_int(action, "DS_ID", -1), nics->str);

    return reply != NULL;
}

bool
one_vm_recreate(struct one *one, int vm_id, GError **error)
{
    g_autofree char *reply = one_call(one, error, "one.vm.recover", "ii", vm_id, RECOVER_RECREATE);

    return reply != NULL;
}

static void
add_parsed(const xmlNode *node, void *vms)
{
    struct vm *vm = one_parse_vm(node, NULL);

    if (vm) {
        g_ptr_array_add(vms, vm);
    }
}

GPtrArray *
one_read_vms_of(struct one *one, int owner, GError **error)
{
    g_autoptr(GPtrArray) vms = g_ptr_array_new_with_free_func(vm_free);

    return pool_visit_whole_vms(one, owner, add_parsed, vms, error) ? g_steal_pointer(&vms) : NULL;
}

GPtrArray *
one_read_vms(struct one *one, GError **error)
{
    return one_read_vms_of(one, ANY_OWNER, error);
}

GPtrArray *
one_list_vms(struct one *one, int owner, GError **error)
{
    g_autoptr(xmlDoc) pool = pool_read_vms(one, owner, error);

    if (!pool) {
        return NULL;
    }

    GPtrArray *vms = g_ptr_array_new_with_free_func(vm_free);

    XML_FOR_EACH (node, xmlDocGetRootElement(pool), "VM") {
        struct vm *vm = vm_new(xml_int(node, "ID", -1));

        vm->name = xml_text(node, "NAME");
        vm->uid = xml_int(node, "UID", -1);
        vm->gid = xml_int(node, "GID", -1);
        vm->state = xml_int(node, "STATE", -1);
        vm->lcm_state = xml_int(node, "LCM_STATE", -1);
        vm->unreadable = vm->lcm_state < 0 ? pool_flaw(node) : NULL;
        g_ptr_array_add(vms, vm);
    }
    return vms;
}

/* The VM may have ended since its host was read. */
static bool
check_has_ended(struct one *one, int vm_id, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(vm_t) vm = one_read_vm(one, vm_id, &cause);

    if (error_is(cause, ERROR_NOT_FOUND) || (vm && vm->state == STATE_DONE)) {
        return true;
    }
    return fail(
        error, ERROR_UNKNOWN,
        "oned's list of VMs lacks VM %d, which is on a host; see oned.log, or run this as oneadmin",
        vm_id);
}

bool
one_check_all_listed(struct one *one, const GPtrArray *hosts, GHashTable *listed, GError **error)
{
    FOR_EACH (struct host, host, hosts) {
        FOR_EACH_VALUE (int, vm_id, host->vm_ids) {
            if (!g_hash_table_contains(listed, GINT_TO_POINTER(*vm_id)) &&
                !check_has_ended(one, *vm_id, error)) {
                return false;
            }
        }
    }
    return true;
}

GPtrArray *
one_list_all_vms(struct one *one, const GPtrArray *hosts, GError **error)
{
    g_autoptr(GPtrArray) vms = one_list_vms(one, ANY_OWNER, error);
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);

    FOR_EACH (struct vm, vm, vms) {
        g_hash_table_add(listed, GINT_TO_POINTER(vm->id));
    }
    if (!vms || !one_check_all_listed(one, hosts, listed, error)) {
        return NULL;
    }
    return g_steal_pointer(&vms);
}
