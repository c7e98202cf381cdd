#include "one/scheduling.h"

#include "one/parse.h"
#include "one/pool.h"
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

static bool
has_text(const xmlNode *node, const char *path)
{
    g_autofree char *text = xml_text(node, path);

    return text != NULL;
}

static void
add_vm(struct scheduling *scheduling, const xmlNode *node, const xmlNode *requirement)
{
    bool is_ours = xml_find(node, "TEMPLATE/PCI") ||
                   has_text(node, "USER_TEMPLATE/ONEFABRIC_JOB") ||
                   has_text(node, "USER_TEMPLATE/ONEFABRIC_JOB_SIZE");
    struct vm *vm = is_ours ? one_parse_vm(node, NULL) : NULL;

    if (!vm) {
        g_array_append_vals(scheduling->other_vm_ids, &(int){xml_int(node, "ID", -1)}, 1);
        return;
    }

    struct candidate candidate = {vm, g_array_new(FALSE, FALSE, sizeof(int)),
                                  has_text(node, "USER_TEMPLATE/SCHED_RANK")};

    XML_FOR_EACH (id, requirement, "HOSTS/ID") {
        g_array_append_vals(candidate.host_ids, &(int){xml_int(id, "", -1)}, 1);
    }
    g_ptr_array_add(scheduling->candidates, g_memdup2(&candidate, sizeof candidate));
}

struct scheduling *
scheduling_decode(const char *base64, GError **error)
{
    g_autofree char *text = text_from_base64(base64);
    g_autoptr(scheduling_t) scheduling = g_new(struct scheduling, 1);

    *scheduling = (struct scheduling){xml_parse(text, "SCHEDULER_DRIVER_ACTION", error),
                                      g_ptr_array_new_with_free_func(candidate_free),
                                      g_array_new(FALSE, FALSE, sizeof(int)),
                                      g_array_new(FALSE, FALSE, sizeof(int))};

    const xmlNode *root = xmlDocGetRootElement(scheduling->doc);

    if (!root) {
        return NULL;
    }

    g_autoptr(GHashTable) requirements = xml_index(root, "REQUIREMENTS/VM");

    /* The pool also has the running VMs of each VM group that a pending one is in. */
    XML_FOR_EACH (node, root, "VM_POOL/VM") {
        if (xml_int(node, "STATE", -1) == STATE_PENDING || xml_int(node, "RESCHED", 0)) {
            add_vm(scheduling, node,
                   g_hash_table_lookup(requirements, GINT_TO_POINTER(xml_int(node, "ID", -1))));
        }
    }
    XML_FOR_EACH (node, root, "HOST_POOL/HOST") {
        if (has_text(node, "TEMPLATE/ONEFABRIC_NARROWING/TO")) {
            g_array_append_vals(scheduling->narrowed_host_ids, &(int){xml_int(node, "ID", -1)}, 1);
        }
    }
    return g_steal_pointer(&scheduling);
}

void
scheduling_free(struct scheduling *scheduling)
{
    if (scheduling) {
        g_ptr_array_unref(scheduling->candidates);
        g_array_unref(scheduling->other_vm_ids);
        g_array_unref(scheduling->narrowed_host_ids);
        xmlFreeDoc(scheduling->doc);
        g_free(scheduling);
    }
}

static void
copy_member(xmlNode *to, const xmlNode *from, const char *name)
{
    xml_remove(xml_find(to, name));
    xmlAddChild(to, xmlDocCopyNode(xml_find(from, name), to->doc, 1));
}

GPtrArray *
scheduling_read_hosts(struct one *one, struct scheduling *scheduling)
{
    g_autoptr(xmlDoc) pool = pool_read(one, ONE_HOST, NULL);
    g_autoptr(GHashTable) present = xml_index(xmlDocGetRootElement(pool), "HOST");
    GPtrArray *hosts = g_ptr_array_new_with_free_func(host_free);

    XML_FOR_EACH (node, xmlDocGetRootElement(scheduling->doc), "HOST_POOL/HOST") {
        const xmlNode *now = g_hash_table_lookup(present, GINT_TO_POINTER(xml_int(node, "ID", -1)));
        struct host *host = now ? one_parse_host(now, NULL) : NULL;

        if (host) {
            copy_member(node, now, "HOST_SHARE");
            copy_member(node, now, "VMS");
        } else {
            host = one_parse_host(node, NULL);
        }
        if (host) {
            g_ptr_array_add(hosts, host);
            g_hash_table_remove(present, GINT_TO_POINTER(host->id));
        }
    }

    /* oned leaves these out, but they may be why a job does not fit. */
    XML_FOR_EACH (node, xmlDocGetRootElement(pool), "HOST") {
        g_autoptr(host_t) host = NULL;

        if (g_hash_table_contains(present, GINT_TO_POINTER(xml_int(node, "ID", -1)))) {
            host = one_parse_host(node, NULL);
        }
        if (host && (host->disabled || host->stale) && !host->bare_metal) {
            g_ptr_array_add(hosts, g_steal_pointer(&host));
        }
    }
    return hosts;
}
