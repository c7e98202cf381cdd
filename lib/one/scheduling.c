#include "one/scheduling.h"

#include "one/parse.h"
#include "util/each.h"
#include "util/text.h"

static void
candidate_free(void *pointer)
{
    struct candidate *candidate = pointer;

    vm_free(candidate->vm);
    g_array_unref(candidate->host_ids);
    g_free(candidate);
}

static void
add_candidate(struct scheduling *scheduling, xmlNode *node, xmlNode *requirement)
{
    if (!xml_find(node, "TEMPLATE/PCI")) {
        return;
    }

    struct vm *vm = one_parse_vm(node, NULL);
    g_autofree char *rank = xml_text(node, "USER_TEMPLATE/SCHED_RANK");

    if (!vm) {
        return;
    }

    GArray *host_ids = g_array_new(FALSE, FALSE, sizeof(int));

    XML_FOR_EACH (id, requirement, "HOSTS/ID") {
        g_array_append_vals(host_ids, &(int){xml_int(id, "", -1)}, 1);
    }
    g_ptr_array_add(scheduling->candidates,
                    g_memdup2(&(struct candidate){vm, host_ids, rank != NULL, node, requirement},
                              sizeof(struct candidate)));
}

static bool
add_hosts(struct scheduling *scheduling, const xmlNode *root, GError **error)
{
    XML_FOR_EACH (node, root, "HOST_POOL/HOST") {
        struct host *host = one_parse_host(node, error);

        if (!host) {
            return false;
        }
        g_ptr_array_add(scheduling->hosts, host);
        g_hash_table_insert(scheduling->host_templates, GINT_TO_POINTER(host->id),
                            xml_find(node, "TEMPLATE"));
    }
    return true;
}

struct scheduling *
scheduling_decode(const char *base64, GError **error)
{
    g_autofree char *text = text_from_base64(base64);
    g_autoptr(scheduling_t) scheduling = g_new(struct scheduling, 1);
    g_autoptr(GHashTable) vms = g_hash_table_new(NULL, NULL);

    *scheduling = (struct scheduling){xml_parse(text, "SCHEDULER_DRIVER_ACTION", error),
                                      g_ptr_array_new_with_free_func(candidate_free),
                                      g_ptr_array_new_with_free_func(host_free),
                                      g_hash_table_new(NULL, NULL)};

    const xmlNode *root = xmlDocGetRootElement(scheduling->doc);

    if (!root) {
        return NULL;
    }
    XML_FOR_EACH (node, root, "VM_POOL/VM") {
        g_hash_table_insert(vms, GINT_TO_POINTER(xml_int(node, "ID", -1)), node);
    }
    XML_FOR_EACH (requirement, root, "REQUIREMENTS/VM") {
        add_candidate(scheduling,
                      g_hash_table_lookup(vms, GINT_TO_POINTER(xml_int(requirement, "ID", -1))),
                      requirement);
    }
    if (scheduling->candidates->len && !add_hosts(scheduling, root, error)) {
        return NULL;
    }
    return g_steal_pointer(&scheduling);
}

char *
scheduling_encode(const struct scheduling *scheduling)
{
    g_autofree char *text = xml_to_text(scheduling->doc);

    return g_base64_encode((const guchar *)text, strlen(text));
}

void
scheduling_free(struct scheduling *scheduling)
{
    if (scheduling) {
        g_ptr_array_unref(scheduling->candidates);
        g_ptr_array_unref(scheduling->hosts);
        g_hash_table_unref(scheduling->host_templates);
        xmlFreeDoc(scheduling->doc);
        g_free(scheduling);
    }
}

static xmlNode *
replace_child(xmlNode *parent, const char *name, const char *text)
{
    xml_remove(xml_find(parent, name));
    return xmlNewTextChild(parent, NULL, (const xmlChar *)name, (const xmlChar *)text);
}

static void
add_number(xmlNode *parent, const char *name, int number)
{
    g_autofree char *text = g_strdup_printf("%d", number);

    xmlNewTextChild(parent, NULL, (const xmlChar *)name, (const xmlChar *)text);
}

/* The stock scheduler ranks hosts by an attribute of theirs that the VM names. */
void
scheduling_steer(struct scheduling *scheduling, struct candidate *candidate, const GArray *host_ids,
                 guint ranked)
{
    xmlNode *hosts = replace_child(candidate->requirement, "HOSTS", NULL);
    g_autofree char *attribute = g_strdup_printf("ONEFABRIC_RANK_%d", candidate->vm->id);

    if (candidate->has_own_rank) {
        ranked = 0;
    }
    if (ranked) {
        replace_child(xml_find(candidate->node, "USER_TEMPLATE"), "SCHED_RANK", attribute);
    }
    FOR_EACH_VALUE (int, id, host_ids) {
        add_number(hosts, "ID", *id);
        if (ranked) {
            add_number(g_hash_table_lookup(scheduling->host_templates, GINT_TO_POINTER(*id)),
                       attribute, (int)ranked--);
        }
    }
}
