/* Sync for whole hosts.  They are first read without locks, so that a look at a healthy cloud
 * delays no boot; only a host that seems wrong is locked and read again. */
#include "sync/cleaning.h"
#include "sync/converge.h"
#include "sync/pass.h"
#include "sync/remarks.h"
#include "util/each.h"

static char *
device_key(int host_id, pci_address_t address)
{
    return g_strdup_printf("%d %s", host_id, pci_format(address).text);
}

/* The operator has agreed to the survey's plan, not to whatever oned says a moment later. */
static void
keep_to_plan(const struct target *target, GHashTable *planned)
{
    FOR_EACH (struct want, want, target->wants) {
        g_autofree char *key = device_key(target->snapshot->host->id, want->address);

        if (want->kind == DEVICE_NIC && want->hold == HOLD_NONE &&
            !g_hash_table_contains(planned, key)) {
            want->hold = HOLD_UNPLANNED;
        }
    }
}

/* A port that is to be left alone can leak all the same, so it is judged against its VM's tenant.
 */
static void
watch_busy_ports(const struct target *target)
{
    const struct snapshot *snapshot = target->snapshot;

    FOR_EACH (struct want, want, target->wants) {
        bool may_run =
            snapshot->facts->domains_unknown || facts_domain_with(snapshot->facts, want->address);

        if (want->kind != DEVICE_NIC || want->intent != INTENT_LEAVE || !may_run) {
            continue;
        }

        const struct tenant *tenant = tenants_find_name(snapshot->tenants, want->tenant);

        if (tenant && tenant_number_on(tenant, want->wire) > 0) {
            want->intent = INTENT_ATTACH;
            want->network = tenant;
            want->selector = tenant_selector(tenant);
            want->hold = HOLD_BUSY;
        } else if (!want->objection && want->vm_id >= 0) {
            want->intent = INTENT_PARK;
            want->hold = HOLD_BUSY;
        }
    }
}

static void
converge(struct round *round, void *planned)
{
    FOR_EACH (struct target, target, round->run.targets) {
        remark_objections(target, round->report);
        remark_wiring(target->snapshot->host, round->report);
        remark_shared_nics(target, round->report);
        remark_mode(target, round->report);
        watch_busy_ports(target);
        if (planned) {
            keep_to_plan(target, planned);
        }
    }
    converge_round(round);
    cleaning_tend(round);
}

static GHashTable *
host_ids_where(const GPtrArray *report, bool (*picks)(const struct finding *))
{
    GHashTable *ids = g_hash_table_new(NULL, NULL);

    FOR_EACH (struct finding, finding, report) {
        if (finding->host_id >= 0 && picks(finding)) {
            g_hash_table_add(ids, GINT_TO_POINTER(finding->host_id));
        }
    }
    return ids;
}

/* A host that was dropped this time keeps what was found before.  What was to be changed there has
 * failed. */
static void
keep_earlier_findings(const struct pass *pass, const struct finding *dropped, GPtrArray *report)
{
    for (guint i = report->len; i > 0; i--) {
        struct finding *finding = report->pdata[i - 1];

        if (finding->host_id != dropped->host_id) {
            continue;
        }
        if (round_has_dropped(finding)) {
            g_ptr_array_remove_index_fast(report, i - 1);
        } else if (pass->access == ACCESS_WRITE && finding->outcome == OUTCOME_PLANNED) {
            finding_fail(finding, dropped->detail);
        }
    }
}

/* Replaces what 'report' says of each host for which it has a finding that 'picks' accepts. */
static void
run_again(struct pass pass, const GPtrArray *hosts, bool (*picks)(const struct finding *),
          GPtrArray *report)
{
    g_autoptr(GHashTable) ids = host_ids_where(report, picks);
    g_autoptr(GPtrArray) picked = g_ptr_array_new();

    FOR_EACH (struct host, host, hosts) {
        if (g_hash_table_contains(ids, GINT_TO_POINTER(host->id))) {
            g_ptr_array_add(picked, host);
        }
    }
    pass.earlier = report;
    pass.report = report_new();
    pass_run(&pass, picked);
    FOR_EACH (struct finding, finding, pass.report) {
        if (round_has_dropped(finding)) {
            g_hash_table_remove(ids, GINT_TO_POINTER(finding->host_id));
            keep_earlier_findings(&pass, finding, report);
        }
    }
    for (guint i = report->len; i > 0; i--) {
        const struct finding *finding = report->pdata[i - 1];

        if (g_hash_table_contains(ids, GINT_TO_POINTER(finding->host_id))) {
            g_ptr_array_remove_index_fast(report, i - 1);
        }
    }
    g_ptr_array_extend_and_steal(report, pass.report);
    report_drop_repeats_and_sort(report);
}

static bool
is_fault(const struct finding *finding)
{
    return finding_status(finding) == STATUS_FAILED;
}

static void
show_to_witness(struct round *round, void *context G_GNUC_UNUSED)
{
    if (round->sync->witness) {
        round->sync->witness(round->sync, &round->run);
    }
}

static void
converge_and_show(struct round *round, void *context G_GNUC_UNUSED)
{
    round->run.observation = round->sync->observation;
    FOR_EACH (struct target, target, round->run.targets) {
        if (round->sync->hosts_with_notes && json_object_size(target->snapshot->facts->refusals)) {
            g_array_append_val(round->sync->hosts_with_notes, target->snapshot->host->id);
        }
    }
    converge(round, NULL);
    show_to_witness(round, NULL);
}

GPtrArray *
sync_look(const struct sync *sync, const GPtrArray *hosts)
{
    GPtrArray *report = report_new();

    pass_run(
        &(struct pass){
            .sync = sync, .access = ACCESS_READ, .report = report, .run = show_to_witness},
        hosts);
    return report;
}

GPtrArray *
sync_survey(const struct sync *sync, const GPtrArray *hosts)
{
    GPtrArray *report = report_new();

    pass_run(
        &(struct pass){
            .sync = sync, .access = ACCESS_READ, .report = report, .run = converge_and_show},
        hosts);
    run_again((struct pass){.sync = sync,
                            .access = ACCESS_READ_LOCKED,
                            .lock_seconds = sync->settings->connect_timeout,
                            .run = converge},
              hosts, is_fault, report);
    return report;
}

void
sync_repair(const struct sync *sync, const GPtrArray *hosts, GPtrArray *survey)
{
    g_autoptr(GHashTable) planned = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    FOR_EACH (struct finding, finding, survey) {
        if (finding_needs_writing(finding) && finding->has_address) {
            g_hash_table_add(planned, device_key(finding->host_id, finding->address));
        }
    }
    run_again((struct pass){.sync = sync,
                            .access = ACCESS_WRITE,
                            .lock_seconds = 3 * sync->settings->connect_timeout,
                            .run = converge,
                            .context = planned},
              hosts, finding_needs_writing, survey);
}
