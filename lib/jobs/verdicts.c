#include "jobs/verdicts.h"

#include "model/catalog.h"
#include "proof/path.h"
#include "util/each.h"

static bool
is_selected(const struct finding *finding, const struct tenant *tenant, int vm_id)
{
    return (!tenant || finding_concerns(finding, tenant)) && (vm_id < 0 || finding->vm_id == vm_id);
}

/* Whether a leak may reach the selection, which is in 'network' and has devices on 'hosts'. */
static bool
may_intrude(const struct finding *leak, int network, GHashTable *hosts)
{
    if (plane_is_within_host(leak->plane)) {
        return g_hash_table_contains(hosts, GINT_TO_POINTER(leak->host_id));
    }
    if (!leak->found_network) {
        return !leak->has_one_network;
    }
    if (leak->found_network == network) {
        return true;
    }
    /* Imported routes, and a port's further networks, do not show whom they reach. */
    return leak->has_address &&
           (!leak->has_one_network || leak->found_network == leak->wanted_network);
}

void
verdicts_narrow(GPtrArray *report, const struct tenant *tenant, int vm_id)
{
    int network = tenant ? tenant_network(tenant) : 0;
    g_autoptr(GHashTable) hosts = g_hash_table_new(NULL, NULL);

    FOR_EACH (struct finding, finding, report) {
        if (is_selected(finding, tenant, vm_id)) {
            network = network ? network : finding->wanted_network;
            g_hash_table_add(hosts, GINT_TO_POINTER(finding->host_id));
        }
    }
    for (guint i = report->len; i > 0; i--) {
        const struct finding *finding = report->pdata[i - 1];
        bool intrudes = finding->verdict == VERDICT_LEAK && may_intrude(finding, network, hosts);

        if (!is_selected(finding, tenant, vm_id) && !intrudes &&
            finding->verdict != VERDICT_UNKNOWN) {
            g_ptr_array_remove_index(report, i - 1);
        }
    }
}

static bool
is_leak_of(const struct finding *finding, const struct tenant *tenant)
{
    return finding->verdict == VERDICT_LEAK && (g_strcmp0(finding->tenant, tenant->name) == 0 ||
                                                finding->found_network == tenant_network(tenant));
}

/* The findings that stand in the way of "Isolated". */
static GPtrArray *
list_troubles(const GPtrArray *report)
{
    GPtrArray *troubles = g_ptr_array_new();

    FOR_EACH (struct finding, finding, report) {
        if (finding_status(finding) != STATUS_OK) {
            g_ptr_array_add(troubles, finding);
        }
    }
    return troubles;
}

static bool
has_leak(const GPtrArray *troubles, const struct tenant *tenant)
{
    FOR_EACH (struct finding, finding, troubles) {
        if (tenant && is_leak_of(finding, tenant)) {
            return true;
        }
    }
    return false;
}

static void
add_path(GPtrArray *report, const struct path *path)
{
    const char *tenant = vertex_tenant(path->from);
    const char *other = vertex_tenant(path->to);
    g_autofree char *device = g_strdup_printf("path to %s", other ? other : path->to->label);
    struct finding *finding = report_add(report, path->plane, NULL, NULL, device);

    finding->tenant = g_strdup(tenant);
    finding->vm_id = path->from->holder.vm_id;
    if (path->doubt) {
        finding_judge(finding, VERDICT_UNKNOWN, "%s: %s", path->text, path->doubt);
    } else {
        finding_judge(finding, VERDICT_LEAK, "%s; 'sync' does not mend this, so undo it there",
                      path->text);
    }
}

void
verdicts_add_paths(GPtrArray *report, const GPtrArray *paths, const GPtrArray *tenants)
{
    g_autoptr(GPtrArray) troubles = list_troubles(report);
    bool has_leak_of_all = false;

    FOR_EACH (struct finding, finding, troubles) {
        has_leak_of_all |=
            finding->verdict == VERDICT_LEAK && !finding->tenant && !finding->found_network;
    }
    FOR_EACH (struct path, path, paths) {
        if (!has_leak_of_all &&
            !has_leak(troubles, tenants_find_name(tenants, vertex_tenant(path->from))) &&
            !has_leak(troubles, tenants_find_name(tenants, vertex_tenant(path->to)))) {
            add_path(report, path);
        }
    }
}

static bool
is_on_path(const GPtrArray *paths, const struct tenant *tenant, bool with_doubt)
{
    FOR_EACH (struct path, path, paths) {
        if ((path->doubt != NULL) == with_doubt &&
            (g_strcmp0(vertex_tenant(path->from), tenant->name) == 0 ||
             g_strcmp0(vertex_tenant(path->to), tenant->name) == 0)) {
            return true;
        }
    }
    return false;
}

bool
verdicts_has_leak(const struct tenant *tenant, const GPtrArray *findings, const GPtrArray *paths)
{
    return has_leak(findings, tenant) || is_on_path(paths, tenant, false);
}

static bool
is_in_doubt(const GPtrArray *troubles, const struct tenant *tenant, GHashTable *hosts)
{
    FOR_EACH (struct finding, finding, troubles) {
        if (finding_concerns(finding, tenant) || finding->verdict == VERDICT_UNKNOWN ||
            (finding->verdict == VERDICT_LEAK &&
             may_intrude(finding, tenant_network(tenant), hosts))) {
            return true;
        }
    }
    return false;
}

/* For each tenant's name, the set of the ids of the hosts where it has findings. */
static GHashTable *
hosts_by_tenant(const GPtrArray *tenants, const GPtrArray *report)
{
    GHashTable *sets =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_hash_table_unref);

    FOR_EACH (struct tenant, tenant, tenants) {
        g_hash_table_insert(sets, tenant->name, g_hash_table_new(NULL, NULL));
    }
    FOR_EACH (struct finding, finding, report) {
        GHashTable *hosts = finding->tenant ? g_hash_table_lookup(sets, finding->tenant) : NULL;

        if (hosts) {
            g_hash_table_add(hosts, GINT_TO_POINTER(finding->host_id));
        }
    }
    return sets;
}

json_t *
verdicts_by_tenant(const GPtrArray *tenants, const GPtrArray *report, const GPtrArray *paths,
                   bool is_blind)
{
    g_autoptr(GPtrArray) troubles = list_troubles(report);
    g_autoptr(GHashTable) hosts = hosts_by_tenant(tenants, report);
    json_t *verdicts = json_object();

    FOR_EACH (struct tenant, tenant, tenants) {
        const char *verdict = "isolated";

        if (verdicts_has_leak(tenant, troubles, paths)) {
            verdict = "leak";
        } else if (is_blind || is_on_path(paths, tenant, true) ||
                   is_in_doubt(troubles, tenant, g_hash_table_lookup(hosts, tenant->name))) {
            verdict = "not proved";
        }
        json_object_set_new(verdicts, tenant->name, json_string(verdict));
    }
    return verdicts;
}
