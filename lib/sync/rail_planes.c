#include "sync/rail_planes.h"

#include "util/each.h"

static bool
is_unread(const struct finding *finding)
{
    return !finding->found && finding->verdict == VERDICT_UNKNOWN;
}

static void
review_unread(const struct target *target, const struct maintenance *maintenance, struct want *want,
              struct finding *finding)
{
    bool has_holder = want->withheld || want->intent == INTENT_ATTACH;
    int plane = maintenance->rail_plane;

    if (target->trigger.event == EVENT_NONE) {
        finding_judge(finding, VERDICT_UNKNOWN, "plane %d is in maintenance; %s", plane,
                      finding->detail);
    } else if (maintenance_vouches(maintenance, want->wire, has_holder ? want->selector : 0)) {
        want->vouched = true;
        finding_judge(
            finding, VERDICT_MAINTENANCE,
            "plane %d is in maintenance and its leaf does not answer; when last read, the port was in no other tenant's network",
            plane);
    } else if (target->trigger.event == EVENT_START && want->withheld) {
        finding->cause = CAUSE_MAINTENANCE;
        finding_judge(
            finding, VERDICT_REFUSED,
            "plane %d is in maintenance and its leaf does not answer, so the port may be in another tenant's network; start the VM once the leaf answers, or use another NIC",
            plane);
    }
}

static void
review_target(struct round *round, const struct target *target, GPtrArray *report)
{
    const struct host *host = target->snapshot->host;

    FOR_EACH (struct want, want, target->wants) {
        const struct maintenance *maintenance =
            maintenance_find_rail_plane(round->maintenance, host->wires, want->wire);
        struct finding *finding =
            maintenance ? report_find_port(report, host->id, want->wire) : NULL;

        if (!finding) {
            continue;
        }
        if (finding->silent && target->trigger.event != EVENT_NONE) {
            g_hash_table_remove(round->away->late, finding->silent);
        }
        if (is_unread(finding)) {
            review_unread(target, maintenance, want, finding);
        } else if (want->withheld && finding->verdict == VERDICT_OK) {
            finding_judge(
                finding, VERDICT_MAINTENANCE,
                "plane %d is in maintenance, so the port stays parked until 'onefabric maintenance end' and a sync",
                maintenance->rail_plane);
        }
    }
}

void
rail_planes_review(struct round *round, GPtrArray *report)
{
    FOR_EACH (struct target, target, round->run.targets) {
        review_target(round, target, report);
    }
}
