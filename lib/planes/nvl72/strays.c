#include "planes/nvl72/strays.h"

#include "planes/nvl72/last_seen.h"
#include "planes/nvl72/networks.h"
#include "planes/nvl72/roles.h"
#include "util/each.h"

static struct finding *
report_in(const struct nvl_view *view, const struct tenant *tenant, const char *what,
          GPtrArray *report)
{
    g_autofree char *device = g_strjoin(" ", view->domain->name, what, NULL);
    struct finding *finding = report_add(report, NVL72_PLANE, NULL, NULL, device);

    finding->tenant = tenant ? g_strdup(tenant->name) : NULL;
    finding->has_one_network = true;
    return finding;
}

struct finding *
nvl_report_partition(const struct nvl_view *view, const struct nmxc_partition *partition,
                     GPtrArray *report)
{
    g_autofree char *name = partition->id == NMXC_DEFAULT_PARTITION
                                ? g_strdup("default partition")
                                : g_strdup_printf("partition %d", partition->id);
    struct finding *finding = report_in(
        view, tenants_find_partition(view->tenants, view->domain, partition), name, report);

    finding->found = g_strdup_printf("%u GPU(s)", partition->uids->len);
    return finding;
}

/* A GPU that is wired has a finding of its own. */
static void
report_unwired(const struct nvl_view *view, const struct nmxc_partition *partition,
               const struct tenant *tenant, GHashTable *cloud_wiring, GPtrArray *report)
{
    FOR_EACH_VALUE (guint64, uid, partition->uids) {
        if (g_hash_table_contains(cloud_wiring, nvl_uid_key(*uid).text)) {
            continue;
        }

        struct finding *finding = report_in(view, tenant, nvl_uid_key(*uid).text, report);

        finding->found = g_strdup_printf("partition %d", partition->id);
        finding_found_in(finding, tenant);
        finding_judge(
            finding, VERDICT_LEAK,
            "it is in a tenant's partition, but no host is wired to it; wire it, or take it out with 'nv action restore sdn partition %d uuid %" G_GUINT64_FORMAT
            "'",
            partition->id, *uid);
    }
}

static void
report_tenants_partition(const struct nvl_view *view, const struct nmxc_partition *partition,
                         const struct tenant *tenant, GPtrArray *report)
{
    if (!partition->uids->len) {
        finding_judge(nvl_report_partition(view, partition, report), VERDICT_NOTE,
                      "it is empty, and is deleted with the next change in its domain");
    } else if (partition->health != NMXC_PARTITION_HEALTHY) {
        finding_judge(nvl_report_partition(view, partition, report), VERDICT_NOTE,
                      "the controller gives its health as '%s'; look at the domain's switch trays",
                      nmxc_partition_health_text(partition->health));
    } else if (partition->multicast_limit != tenant_multicast_groups(tenant)) {
        finding_judge(
            nvl_report_partition(view, partition, report), VERDICT_NOTE,
            "it has %d multicast groups, and gets its tenant's %d only after its last GPU has left",
            partition->multicast_limit, tenant_multicast_groups(tenant));
    }
}

static void
report_one(const struct nvl_view *view, const struct nmxc_partition *partition,
           GHashTable *cloud_wiring, GPtrArray *report)
{
    const struct tenant *tenant = tenants_find_partition(view->tenants, view->domain, partition);

    if (partition->id == NMXC_DEFAULT_PARTITION) {
        finding_judge(nvl_report_partition(view, partition, report),
                      partition->uids->len ? VERDICT_LEAK : VERDICT_DRIFT, NVL_DEFAULT_IS_THERE,
                      view->domain->name, view->domain->name);
    } else if (tenant) {
        report_tenants_partition(view, partition, tenant, report);
        report_unwired(view, partition, tenant, cloud_wiring, report);
    } else if (nvl_has_our_name(partition)) {
        finding_judge(nvl_report_partition(view, partition, report), VERDICT_NOTE,
                      "it is no tenant's any more, and is deleted once it is empty");
    } else {
        finding_judge(nvl_report_partition(view, partition, report), VERDICT_FOREIGN,
                      "'%.60s', the operator's", partition->name);
    }
}

void
nvl_report_strays(const struct nvl_view *view, GHashTable *cloud_wiring, GPtrArray *report)
{
    FOR_EACH (struct nmxc_partition, partition, view->state->partitions) {
        report_one(view, partition, cloud_wiring, report);
    }
    if (view->state->trouble) {
        finding_judge(report_in(view, NULL, "controller", report), VERDICT_NOTE, "%s",
                      view->state->trouble);
    }
}
