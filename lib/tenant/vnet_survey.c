#include "tenant/vnet_survey.h"

#include "audit/audit.h"
#include "audit/checks.h"
#include "one/objects.h"
#include "one/tenants.h"
#include "one/vnets.h"
#include "tenant/tenancy.h"
#include "tenant/vnet.h"
#include "tenant/vnet_judge.h"
#include "util/each.h"

enum part {
    PART_RIGHTS = 1,
    PART_VNETS = 2,
    PART_NICS = 4
};

typedef struct vnet_facts vnet_facts_t;

static void
facts_clear(struct vnet_facts *facts)
{
    g_clear_pointer(&facts->tenants, g_ptr_array_unref);
    g_clear_pointer(&facts->vnets, g_ptr_array_unref);
    g_clear_pointer(&facts->rules, g_array_unref);
    g_clear_pointer(&facts->nics, g_ptr_array_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(vnet_facts_t, facts_clear)

/* A tenant's vNet that the pool lacks is gone only if oned says so. */
static bool
confirm_absent(struct one *one, struct vnet_facts *facts, GError **error)
{
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);

    FOR_EACH (struct vnet, vnet, facts->vnets) {
        g_hash_table_add(listed, GINT_TO_POINTER(vnet->id));
    }
    FOR_EACH (struct tenant, tenant, facts->tenants) {
        g_autoptr(GError) cause = NULL;

        if (tenant->vnet_id < 0 ||
            g_hash_table_contains(listed, GINT_TO_POINTER(tenant->vnet_id))) {
            continue;
        }
        vnet_free(one_read_vnet(one, tenant->vnet_id, &cause));
        if (!error_is(cause, ERROR_NOT_FOUND)) {
            return fail(error, ERROR_UNKNOWN, "oned's list of vNets lacks vNet %d; try again",
                        tenant->vnet_id);
        }
    }
    return true;
}

/* The NICs are read before the vNets, so that none is on a vNet that is too new to be known. */
static bool
read_facts(struct one *one, unsigned parts, struct vnet_facts *facts, GError **error)
{
    bool any_made = false;

    facts->tenants = one_read_tenants(one, error);
    if (!facts->tenants) {
        return false;
    }
    if (!facts->tenants->len) {
        return true;
    }
    FOR_EACH (struct tenant, tenant, facts->tenants) {
        any_made |= tenant->vnet_origin == VNET_MADE;
    }
    if (parts & PART_RIGHTS && any_made) {
        facts->rules = one_read_acl(one, error);
        if (!facts->rules) {
            return false;
        }
    }
    if (parts & PART_NICS) {
        facts->nics = one_read_nics(one, NULL, error);
        if (!facts->nics) {
            return false;
        }
    }
    facts->vnets = one_read_vnets(one, error);
    return facts->vnets && confirm_absent(one, facts, error);
}

/* Returns false, with a finding that says so, if oned could not be read. */
static bool
read_and_judge(const struct sync *sync, unsigned parts, GPtrArray *report)
{
    g_auto(vnet_facts_t) facts = {.trunk = sync->settings->vnet_phydev};
    g_autoptr(GError) error = NULL;

    if (!read_facts(sync->one, parts, &facts, &error)) {
        finding_fail(report_add(report, NULL, NULL, NULL, "vNets"), error->message);
        return false;
    }
    if (parts & PART_RIGHTS) {
        vnet_judge_rights(&facts, report);
    }
    if (parts & PART_VNETS) {
        vnet_judge_vnets(&facts, report);
    }
    vnet_judge_nics(&facts, report);
    return true;
}

/* The names of the tenants that have a planned finding. */
static GHashTable *
tenants_with_plans(const GPtrArray *findings)
{
    GHashTable *names = g_hash_table_new(g_str_hash, g_str_equal);

    FOR_EACH (struct finding, finding, findings) {
        if (finding->outcome == OUTCOME_PLANNED) {
            g_hash_table_add(names, finding->tenant);
        }
    }
    return names;
}

/* Fails the plans of one tenant, or with NULL of all. */
static void
fail_plans(GPtrArray *findings, const char *tenant, const char *cause)
{
    FOR_EACH (struct finding, finding, findings) {
        if (finding->outcome == OUTCOME_PLANNED &&
            (!tenant || g_str_equal(finding->tenant, tenant))) {
            finding_fail(finding, cause);
        }
    }
}

/* A vNet with a wrong tag may have led into anyone's network. */
static void
record_incident(const struct tenancy *tenancy, const GPtrArray *findings)
{
    struct repaired_leaks leaks = {.may_reach_others = true};

    FOR_EACH (struct finding, finding, findings) {
        const struct tenant *tenant = tenants_find_name(tenancy->tenants, finding->tenant);

        if (tenant && finding->verdict == VERDICT_LEAK && finding->outcome == OUTCOME_PLANNED) {
            checks_add_repaired(&leaks, tenant->id);
        }
    }
    checks_record_repair(tenancy->sync.settings, &leaks);
}

static void
provide_all(const struct sync *sync, GHashTable *names, GPtrArray *findings)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(tenancy_t) tenancy = tenancy_open(sync, &error);

    if (!tenancy) {
        fail_plans(findings, NULL, error->message);
        return;
    }
    FOR_EACH (struct tenant, tenant, tenancy->tenants) {
        g_autoptr(GError) cause = NULL;

        if (g_hash_table_contains(names, tenant->name) && tenant->state <= TENANT_SUSPENDED &&
            !vnet_provide(sync->settings, sync->one, tenant, &cause)) {
            fail_plans(findings, tenant->name, cause->message);
        }
    }
    record_incident(tenancy, findings);
}

/* Reports each change that was planned with its outcome, and all else as it is afterwards. */
static void
read_back(const struct sync *sync, unsigned parts, GPtrArray *before, GPtrArray *report)
{
    g_autoptr(GPtrArray) after = report_new();

    if (!read_and_judge(sync, parts, after)) {
        fail_plans(before, NULL, "the change could not be read back; run 'onefabric sync' again");
    }

    g_autoptr(GHashTable) tried = tenants_with_plans(before);

    FOR_EACH (struct finding, finding, after) {
        if (finding->outcome == OUTCOME_PLANNED && g_hash_table_contains(tried, finding->tenant)) {
            g_autofree char *cause =
                g_strdup_printf("after the change, %s: %s", finding->device, finding->detail);

            fail_plans(before, finding->tenant, cause);
        } else if (finding->outcome != OUTCOME_PLANNED) {
            report_add_copy(report, finding);
        }
    }
    FOR_EACH (struct finding, finding, before) {
        if (finding->outcome == OUTCOME_PLANNED) {
            finding->outcome = OUTCOME_DONE;
        }
        if (finding->outcome != OUTCOME_NONE) {
            audit_record(sync->settings, sync->actor, "tenant",
                         finding->outcome == OUTCOME_DONE ? "done" : "failed", finding);
            report_add_copy(report, finding);
        }
    }
}

static void
survey(const struct sync *sync, unsigned parts, bool repair, GPtrArray *report)
{
    g_autoptr(GPtrArray) findings = report_new();

    read_and_judge(sync, parts, findings);

    g_autoptr(GHashTable) names = tenants_with_plans(findings);

    if (repair && g_hash_table_size(names)) {
        provide_all(sync, names, findings);
        read_back(sync, parts, findings, report);
    } else {
        g_ptr_array_extend_and_steal(report, g_steal_pointer(&findings));
    }
}

void
vnet_survey(const struct sync *sync, const GPtrArray *hosts, bool repair, GPtrArray *report)
{
    if (!hosts) {
        survey(sync, PART_RIGHTS | PART_VNETS | PART_NICS, repair, report);
        return;
    }

    g_autoptr(GPtrArray) findings = report_new();

    read_and_judge(sync, PART_NICS, findings);
    FOR_EACH (struct finding, finding, findings) {
        bool concerned = finding->verdict == VERDICT_UNKNOWN;

        FOR_EACH (struct host, host, hosts) {
            concerned |= host->id == finding->host_id;
        }
        if (concerned) {
            report_add_copy(report, finding);
        }
    }
}

void
vnet_survey_rights(const struct sync *sync, bool repair, GPtrArray *report)
{
    survey(sync, PART_RIGHTS, repair, report);
}
