#include "model/facts.h"

#include "model/uncleaned.h"
#include "util/each.h"
#include "util/text.h"

static const char *const mode_names[] = {"off", "observe", "enforce"};

const char *
mode_name(enum mode mode)
{
    return mode_names[mode];
}

bool
mode_parse(const char *text, enum mode *mode)
{
    for (size_t i = 0; text && i < G_N_ELEMENTS(mode_names); i++) {
        if (g_ascii_strcasecmp(text, mode_names[i]) == 0) {
            *mode = (enum mode)i;
            return true;
        }
    }
    return false;
}

static void
domain_free(void *pointer)
{
    struct domain *domain = pointer;

    g_free(domain->name);
    g_array_unref(domain->devices);
    g_free(domain);
}

static void
grant_free(void *grant)
{
    g_free(((struct grant *)grant)->tenant);
    g_free(grant);
}

struct facts *
facts_new(void)
{
    struct facts *facts = g_new0(struct facts, 1);

    facts->mode = MODE_ENFORCE;
    facts->switches = pci_set_new();
    facts->possible_bridge = pci_set_new();
    facts->domains = g_ptr_array_new_with_free_func(domain_free);
    facts->grants = g_ptr_array_new_with_free_func(grant_free);
    facts->starts = g_array_new(FALSE, FALSE, sizeof(int));
    facts->refusals = json_object();
    facts->cleaning = cleaning_from_json(NULL);
    return facts;
}

void
facts_free(struct facts *facts)
{
    if (facts) {
        g_array_unref(facts->switches);
        g_array_unref(facts->possible_bridge);
        g_ptr_array_unref(facts->domains);
        g_ptr_array_unref(facts->grants);
        g_array_unref(facts->starts);
        json_decref(facts->refusals);
        cleaning_free(facts->cleaning);
        g_free(facts->domains_unknown);
        g_free(facts->grants_problem);
        g_free(facts);
    }
}

void
facts_add_domain(struct facts *facts, const char *name, GArray *devices)
{
    struct domain *domain = g_new(struct domain, 1);

    *domain = (struct domain){g_strdup(name), -1, devices};
    if (g_str_has_prefix(name, "one-")) {
        text_to_int(name + strlen("one-"), 0, G_MAXINT, &domain->vm_id);
    }
    g_ptr_array_add(facts->domains, domain);
}

const struct domain *
facts_domain_with(const struct facts *facts, pci_address_t address)
{
    FOR_EACH (struct domain, domain, facts->domains) {
        if (pci_set_has(domain->devices, address)) {
            return domain;
        }
    }
    return NULL;
}

bool
facts_vm_runs(const struct facts *facts, int vm_id)
{
    FOR_EACH (struct domain, domain, facts->domains) {
        if (domain->vm_id == vm_id) {
            return true;
        }
    }
    return false;
}

const struct grant *
facts_grant(const struct facts *facts, pci_address_t address)
{
    FOR_EACH (struct grant, grant, facts->grants) {
        if (grant->address == address) {
            return grant;
        }
    }
    return NULL;
}

bool
facts_set_grant(struct facts *facts, pci_address_t address, int vm_id, int vni, const char *tenant)
{
    struct grant *grant = (struct grant *)facts_grant(facts, address);

    if (!grant) {
        grant = g_new0(struct grant, 1);
        g_ptr_array_add(facts->grants, grant);
    } else if (grant->vm_id == vm_id && grant->vni == vni &&
               g_strcmp0(grant->tenant, tenant) == 0) {
        return false;
    }

    g_autofree char *former = grant->tenant;

    *grant = (struct grant){address, vm_id, vni, g_strdup(tenant)};
    return true;
}

static json_t *
addresses_to_json(const GArray *addresses)
{
    json_t *list = json_array();

    FOR_EACH_VALUE (pci_address_t, address, addresses) {
        json_array_append_new(list, json_string(pci_format(*address).text));
    }
    return list;
}

static bool
read_addresses(GArray *addresses, const json_t *list)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        pci_address_t address = 0;

        if (!pci_parse(json_string_value(json_array_get(list, i)), &address)) {
            return false;
        }
        g_array_append_val(addresses, address);
    }
    return json_is_array(list);
}

json_t *
facts_grants_to_json(const struct facts *facts)
{
    json_t *grants = json_object();

    FOR_EACH (struct grant, grant, facts->grants) {
        json_object_set_new(grants, pci_format(grant->address).text,
                            json_pack("{s:o, s:i, s:o}", "vm", json_id(grant->vm_id), "vni",
                                      grant->vni, "tenant", json_text(grant->tenant)));
    }
    return grants;
}

bool
facts_read_grants(struct facts *facts, const json_t *grants, GError **error)
{
    const char *key = NULL;
    json_t *grant = NULL;

    json_object_foreach ((json_t *)grants, key, grant) {
        pci_address_t address = 0;
        int vm_id = json_int_at(grant, "vm", -1);
        int vni = json_int_at(grant, "vni", -1);
        const char *tenant = json_text_at(grant, "tenant");

        if (!pci_parse(key, &address) || (vm_id >= 0 && (vni < 0 || !tenant))) {
            return fail(error, ERROR_UNKNOWN, "the grant of '%.40s' is malformed", key);
        }
        facts_set_grant(facts, address, vm_id, MAX(vni, 0), tenant);
    }
    return json_is_object(grants) || fail(error, ERROR_UNKNOWN, "the grants are missing");
}

json_t *
facts_to_json(const struct facts *facts)
{
    json_t *domains = json_object();
    json_t *starts = json_array();

    FOR_EACH (struct domain, domain, facts->domains) {
        json_object_set_new(domains, domain->name, addresses_to_json(domain->devices));
    }
    FOR_EACH_VALUE (int, vm_id, facts->starts) {
        json_array_append_new(starts, json_integer(*vm_id));
    }
    return json_pack("{s:s, s:b, s:b, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o*}", "mode",
                     mode_name(facts->mode), "lacks_gate", facts->lacks_gate, "has_nvswitch",
                     facts->has_nvswitch, "switches", addresses_to_json(facts->switches), "domains",
                     domains, "domains_unknown", json_text(facts->domains_unknown), "grants",
                     facts_grants_to_json(facts), "starts", starts, "grants_problem",
                     json_text(facts->grants_problem), "refusals", json_deep_copy(facts->refusals),
                     "possible_bridge", addresses_to_json(facts->possible_bridge), "cleaning",
                     cleaning_to_json(facts->cleaning));
}

struct facts *
facts_from_json(const json_t *json, GError **error)
{
    g_autoptr(facts_t) facts = facts_new();
    json_t *domains = json_at(json, "domains");
    const char *name = NULL;
    json_t *list = NULL;
    size_t index = 0;
    json_t *start = NULL;
    bool whole = mode_parse(json_text_at(json, "mode"), &facts->mode) && json_is_object(domains) &&
                 json_is_boolean(json_at(json, "has_nvswitch")) &&
                 read_addresses(facts->switches, json_at(json, "switches"));

    json_object_foreach (domains, name, list) {
        GArray *devices = pci_set_new();

        whole = read_addresses(devices, list) && whole;
        facts_add_domain(facts, name, devices);
    }
    if (!whole) {
        error_set(error, ERROR_UNKNOWN,
                  "its description of itself is malformed; run 'onehost sync --force'");
        return NULL;
    }
    json_array_foreach (json_at(json, "starts"), index, start) {
        int vm_id = (int)json_integer_value(start);

        g_array_append_val(facts->starts, vm_id);
    }
    /* An earlier release sends none. */
    read_addresses(facts->possible_bridge, json_at(json, "possible_bridge"));
    json_object_update(facts->refusals, json_at(json, "refusals"));
    cleaning_free(facts->cleaning);
    facts->cleaning = cleaning_from_json(json_at(json, "cleaning"));
    facts->lacks_gate = json_is_true(json_at(json, "lacks_gate"));
    facts->has_nvswitch = json_is_true(json_at(json, "has_nvswitch"));
    facts->domains_unknown = g_strdup(json_text_at(json, "domains_unknown"));
    facts->grants_problem = g_strdup(json_text_at(json, "grants_problem"));
    if (!facts_read_grants(facts, json_at(json, "grants"), error)) {
        return NULL;
    }
    return g_steal_pointer(&facts);
}
