#include "repair/workload.h"

#include "util/each.h"
#include "util/text.h"

static bool
is_service_vm(const struct domain *domain, const struct facts *facts, const char *name)
{
    FOR_EACH_VALUE (pci_address_t, address, domain->devices) {
        if (pci_set_has(facts->switches, *address)) {
            return true;
        }
    }
    return g_str_equal(domain->name, name);
}

struct facts *
workload_read_domains(const struct node *node, GError **error)
{
    g_autoptr(json_t) json =
        node_call(node, "inspect", NULL, node->settings->service_vm_timeout, error);

    if (!json) {
        return NULL;
    }

    g_autoptr(facts_t) facts = facts_from_json(json, error);

    if (facts && facts->domains_unknown) {
        error_set(error, ERROR_UNKNOWN, "%s", facts->domains_unknown);
        return NULL;
    }
    return g_steal_pointer(&facts);
}

static char *
find_domains(const struct node *node, GError **error)
{
    g_autoptr(facts_t) facts = workload_read_domains(node, error);
    g_autoptr(GString) names = g_string_new(NULL);

    if (!facts) {
        return NULL;
    }
    FOR_EACH (struct domain, domain, facts->domains) {
        if (!is_service_vm(domain, facts, node->settings->service_vm)) {
            text_append_item(names, ", ", domain->name);
        }
    }
    return g_strconcat(names->len ? "the domain " : "", names->str, NULL);
}

static char *
find_processes(const struct node *node, GError **error)
{
    g_autofree char *users = node_gpu_users(node, PLACE_HOST, -1, error);

    if (!users) {
        return NULL;
    }
    return g_strconcat(*users ? "the GPUs' process " : "", users, NULL);
}

char *
workload_find(const struct node_control *control, enum platform platform, GError **error)
{
    g_autofree char *occupants = control->class->occupants(control, error);

    if (!occupants || *occupants) {
        return g_steal_pointer(&occupants);
    }
    if (control->one) {
        /* libvirt may have a domain that oned has forgotten. */
        g_autofree char *domains = find_domains(&control->node, error);

        if (!domains || *domains) {
            return g_steal_pointer(&domains);
        }
    }
    if (platform == PLATFORM_SHARED) {
        /* Its GPUs are only ever used in VMs. */
        return g_strdup("");
    }
    return find_processes(&control->node, error);
}
