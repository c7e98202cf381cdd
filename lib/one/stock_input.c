#include "one/stock_input.h"

#include "one/parse.h"
#include "util/each.h"

/* Each table has elements by their id. */
struct stock_input {
    xmlDoc *doc;
    GHashTable *vms;
    GHashTable *hosts;
    GHashTable *requirements; /* Of the VMs that are not admitted. */
};

struct stock_input *
stock_input_new(const struct scheduling *scheduling)
{
    xmlDoc *doc = xmlCopyDoc(scheduling->doc, 1);
    const xmlNode *root = xmlDocGetRootElement(doc);

    return g_memdup2(&(struct stock_input){doc, xml_index(root, "VM_POOL/VM"),
                                           xml_index(root, "HOST_POOL/HOST"),
                                           xml_index(root, "REQUIREMENTS/VM")},
                     sizeof(struct stock_input));
}

void
stock_input_free(struct stock_input *input)
{
    if (input) {
        g_hash_table_unref(input->vms);
        g_hash_table_unref(input->hosts);
        g_hash_table_unref(input->requirements);
        xmlFreeDoc(input->doc);
        g_free(input);
    }
}

static xmlNode *
find(GHashTable *elements, int id)
{
    return g_hash_table_lookup(elements, GINT_TO_POINTER(id));
}

static xmlNode *
replace_child(xmlNode *parent, const char *name, const char *text)
{
    xml_remove(xml_find(parent, name));
    return xmlNewTextChild(parent, NULL, (const xmlChar *)name, (const xmlChar *)text);
}

static void
add_number(xmlNode *parent, const char *name, double number)
{
    g_autofree char *text = g_strdup_printf("%.0f", number);

    xmlNewTextChild(parent, NULL, (const xmlChar *)name, (const xmlChar *)text);
}

static void
set_number(xmlNode *parent, const char *name, double number)
{
    xml_remove(xml_find(parent, name));
    add_number(parent, name, number);
}

static void
increase(xmlNode *parent, const char *name, double amount)
{
    set_number(parent, name, xml_number(parent, name) + amount);
}

void
stock_input_admit(struct stock_input *input, int vm_id)
{
    g_hash_table_remove(input->requirements, GINT_TO_POINTER(vm_id));
}

/* The stock scheduler ranks hosts by an attribute of theirs that the VM names. */
void
stock_input_steer(struct stock_input *input, int vm_id, const GArray *host_ids, guint ranked)
{
    xmlNode *hosts = replace_child(find(input->requirements, vm_id), "HOSTS", NULL);
    g_autofree char *attribute = g_strdup_printf("ONEFABRIC_RANK_%d", vm_id);

    stock_input_admit(input, vm_id);
    if (ranked) {
        replace_child(xml_find(find(input->vms, vm_id), "USER_TEMPLATE"), "SCHED_RANK", attribute);
    }
    FOR_EACH_VALUE (int, id, host_ids) {
        add_number(hosts, "ID", *id);
        if (ranked) {
            add_number(xml_find(find(input->hosts, *id), "TEMPLATE"), attribute, ranked--);
        }
    }
}

void
stock_input_book(struct stock_input *input, int vm_id, int host_id, const GArray *addresses)
{
    xmlNode *vm = find(input->vms, vm_id);
    xmlNode *host = find(input->hosts, host_id);
    xmlNode *share = xml_find(host, "HOST_SHARE");
    struct room size = one_parse_size(vm);

    increase(share, "CPU_USAGE", size.cpu);
    increase(share, "MEM_USAGE", size.memory);
    increase(share, "RUNNING_VMS", 1);
    XML_FOR_EACH (pci, share, "PCI_DEVICES/PCI") {
        g_autofree char *text = xml_text(pci, "ADDRESS");
        pci_address_t address = 0;

        if (pci_parse(text, &address) && pci_set_has(addresses, address)) {
            set_number(pci, "VMID", vm_id);
        }
    }

    /* The rules of VM groups go by these. */
    add_number(xml_find(host, "VMS"), "ID", vm_id);
    set_number(vm, "STATE", STATE_ACTIVE);
    add_number(replace_child(replace_child(vm, "HISTORY_RECORDS", NULL), "HISTORY", NULL), "HID",
               host_id);
}

static void
leave_out(void *id, void *requirement, void *vms)
{
    xmlNode *vm = g_hash_table_lookup(vms, id);

    xml_remove(requirement);
    set_number(vm, "RESCHED", 0);
    if (xml_int(vm, "STATE", -1) == STATE_PENDING) {
        set_number(vm, "STATE", STATE_HOLD);
    }
}

char *
stock_input_encode(struct stock_input *input)
{
    g_hash_table_foreach(input->requirements, leave_out, input->vms);

    g_autofree char *text = xml_to_text(input->doc);

    return g_base64_encode((const guchar *)text, strlen(text));
}
