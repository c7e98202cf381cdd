#include "fake/oned/rank.h"

#include "fake/oned/internal.h"
#include "util/text.h"
#include "util/xml.h"

static void
append_object(GString *xml, const struct fake_object *object)
{
    g_autofree char *text = fake_xml(object);

    g_string_append(xml, text);
}

static void
append_requirement(GString *xml, const struct fake_vm *vm)
{
    const char *wanted = fake_get(vm->user_template, "SCHED_REQUIREMENTS");

    g_string_append_printf(xml, "<VM><ID>%d</ID><HOSTS>", vm->base.id);
    FOR_EACH (struct fake_host, host, fake_oned.pools[FAKE_HOST]) {
        g_autofree char *own = g_strdup_printf("ID = %d", host->base.id);

        if (host->state == FAKE_HOST_MONITORED && (!wanted || g_str_equal(wanted, own))) {
            fake_xml_int(xml, "ID", host->base.id);
        }
    }
    g_string_append(xml, "</HOSTS></VM>");
}

char *
fake_scheduler_input(void)
{
    g_autoptr(GString) xml = g_string_new("<SCHEDULER_DRIVER_ACTION><VM_POOL>");
    g_autoptr(GString) requirements = g_string_new(NULL);

    FOR_EACH (struct fake_vm, vm, fake_oned.pools[FAKE_VM]) {
        if (fake_vm_is(vm, "PENDING")) {
            append_object(xml, &vm->base);
            append_requirement(requirements, vm);
        }
    }
    g_string_append(xml, "</VM_POOL><HOST_POOL>");
    FOR_EACH (struct fake_host, host, fake_oned.pools[FAKE_HOST]) {
        if (host->state == FAKE_HOST_MONITORED) {
            append_object(xml, &host->base);
        }
    }
    g_string_append(xml, "</HOST_POOL><CLUSTER_POOL>");
    FOR_EACH (struct fake_object, cluster, fake_oned.pools[FAKE_CLUSTER]) {
        append_object(xml, cluster);
    }
    g_string_append_printf(
        xml, "</CLUSTER_POOL><REQUIREMENTS>%s</REQUIREMENTS></SCHEDULER_DRIVER_ACTION>",
        requirements->str);
    return g_base64_encode((const guchar *)xml->str, xml->len);
}

static int
count_of_model(const xmlNode *parent, const char *path, const char *model)
{
    int count = 0;

    XML_FOR_EACH (device, parent, path) {
        g_autofree char *own = xml_text(device, "DEVICE");

        count += g_strcmp0(own, model) == 0 && xml_int(device, "VMID", -1) == -1;
    }
    return count;
}

static bool
has_room(const xmlNode *host, const xmlNode *vm)
{
    int devices = 0;

    XML_FOR_EACH (device, host, "HOST_SHARE/PCI_DEVICES/PCI") {
        devices += xml_int(device, "VMID", 0) == -1;
    }
    XML_FOR_EACH (request, vm, "TEMPLATE/PCI") {
        g_autofree char *model = xml_text(request, "DEVICE");

        if (model && count_of_model(host, "HOST_SHARE/PCI_DEVICES/PCI", model) <
                         count_of_model(vm, "TEMPLATE/PCI", model)) {
            return false;
        }
        devices--;
    }
    return devices >= 0 && !xml_int(host, "TEMPLATE/FULL_DATASTORE", 0) &&
           xml_number(host, "HOST_SHARE/MEM_USAGE") + 1024 * xml_number(vm, "TEMPLATE/MEMORY") <=
               xml_number(host, "HOST_SHARE/MAX_MEM");
}

/* 'hosts' has those that have no VM of this run yet. */
static const xmlNode *
choose_host(const xmlNode *vm, const xmlNode *requirement, GHashTable *hosts)
{
    g_autofree char *name = xml_text(vm, "USER_TEMPLATE/SCHED_RANK");
    g_autofree char *rank = g_strconcat("TEMPLATE/", name ? name : "NONE", NULL);
    const xmlNode *best = NULL;

    XML_FOR_EACH (id, requirement, "HOSTS/ID") {
        const xmlNode *host = g_hash_table_lookup(hosts, GINT_TO_POINTER(xml_int(id, "", -1)));

        if (host && has_room(host, vm) &&
            (!best || xml_int(host, rank, 0) > xml_int(best, rank, 0))) {
            best = host;
        }
    }
    return best;
}

char *
fake_rank(const void *unused G_GNUC_UNUSED, const char *input, deadline_t deadline G_GNUC_UNUSED,
          GString *log, GError **error)
{
    g_autofree char *text = text_from_base64(input);
    g_autoptr(xmlDoc) doc = xml_parse(strstr(text, "<SCHED"), "SCHEDULER_DRIVER_ACTION", error);
    const xmlNode *root = xmlDocGetRootElement(doc);

    if (!root) {
        return NULL;
    }

    g_autoptr(GHashTable) hosts = xml_index(root, "HOST_POOL/HOST");
    g_autoptr(GHashTable) requirements = xml_index(root, "REQUIREMENTS/VM");
    GString *plan = g_string_new("<?xml version=\"1.0\"?>\n<PLAN><ID>-1</ID>");

    XML_FOR_EACH (vm, root, "VM_POOL/VM") {
        int vm_id = xml_int(vm, "ID", -1);

        if (xml_int(vm, "STATE", -1) != 1) {
            continue;
        }

        const xmlNode *host =
            choose_host(vm, g_hash_table_lookup(requirements, GINT_TO_POINTER(vm_id)), hosts);

        if (!host) {
            g_string_append_printf(log, "ERROR: %d Cannot dispatch VM to any Host.\n", vm_id);
            continue;
        }
        g_hash_table_remove(hosts, GINT_TO_POINTER(xml_int(host, "ID", -1)));
        g_string_append_printf(
            plan,
            "<ACTION><VM_ID>%d</VM_ID><HOST_ID>%d</HOST_ID><DS_ID>0</DS_ID><OPERATION>deploy</OPERATION></ACTION>",
            vm_id, xml_int(host, "ID", -1));
    }
    return g_string_free(g_string_append(plan, "</PLAN>\n"), FALSE);
}
