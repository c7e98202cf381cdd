/* Sync for whole hosts.  They are first read without locks, so that a look at a healthy cloud
 * delays no boot; only a host that seems wrong is locked and read again. */
#include "sync/remarks.h"
#include "sync/round.h"
#include "util/each.h"

#define HOSTS_PER_ROUND 64

static void
run_rounds(const struct sync *sync, const GPtrArray *hosts, enum access access, GPtrArray *report)
{
    for (guint first = 0; first < hosts->len; first += HOSTS_PER_ROUND) {
        g_autoptr(GPtrArray) some = g_ptr_array_new();

        for (guint i = first; i < MIN(first + HOSTS_PER_ROUND, hosts->len); i++) {
            g_ptr_array_add(some, hosts->pdata[i]);
        }

        g_autoptr(round_t) round = round_begin(sync, some, (struct trigger){EVENT_NONE, -1}, access,
                                               deadline_in(sync->settings->sync_timeout), report);

        FOR_EACH (struct target, target, round->run.targets) {
            remark_objections(target, report);
            remark_wiring(target->snapshot->host, report);
            if (!target_is_enforcing(target) && target->link) {
                finding_judge(report_add(report, NULL, target->snapshot->host, NULL, NULL),
                              VERDICT_NOTE, "its mode is %s, so nothing is changed there",
                              mode_name(target->snapshot->facts->mode));
            }
        }
        round_converge(round);
    }
}

/* Replaces what 'report' says of each host for which it has a finding that 'picks' accepts. */
static void
run_again(const struct sync *sync, const GPtrArray *hosts, bool (*picks)(const struct finding *),
          enum access access, GPtrArray *report)
{
    g_autoptr(GHashTable) ids = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) picked = g_ptr_array_new();

    FOR_EACH (struct finding, finding, report) {
        if (picks(finding)) {
            g_hash_table_add(ids, GINT_TO_POINTER(finding->host_id));
        }
    }
    for (guint i = report->len; i > 0; i--) {
        if (g_hash_table_contains(
                ids, GINT_TO_POINTER(((struct finding *)report->pdata[i - 1])->host_id))) {
            g_ptr_array_remove_index_fast(report, i - 1);
        }
    }
    FOR_EACH (struct host, host, hosts) {
        if (g_hash_table_contains(ids, GINT_TO_POINTER(host->id))) {
            g_ptr_array_add(picked, host);
        }
    }
    run_rounds(sync, picked, access, report);
    report_sort(report);
}

static bool
is_fault(const struct finding *finding)
{
    return finding_status(finding) == STATUS_FAILED;
}

static bool
is_planned(const struct finding *finding)
{
    return finding->outcome == OUTCOME_PLANNED;
}

GPtrArray *
sync_survey(const struct sync *sync, const GPtrArray *hosts)
{
    GPtrArray *report = report_new();

    run_rounds(sync, hosts, ACCESS_READ, report);
    run_again(sync, hosts, is_fault, ACCESS_READ_LOCKED, report);
    return report;
}

void
sync_repair(const struct sync *sync, const GPtrArray *hosts, GPtrArray *survey)
{
    run_again(sync, hosts, is_planned, ACCESS_WRITE, survey);
}
