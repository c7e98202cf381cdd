#include "sync/blame.h"

#include "model/catalog.h"
#include "util/each.h"

enum refusal_cause
blame_finding(const struct finding *finding)
{
    bool has_failed = finding->verdict == VERDICT_UNKNOWN || finding->outcome == OUTCOME_FAILED;

    if (finding->cause) {
        return finding->cause;
    }
    if (!finding->plane) {
        return has_failed ? CAUSE_HOST : CAUSE_STATE;
    }
    if (!has_failed) {
        return CAUSE_SETUP;
    }
    return plane_is_within_host(finding->plane) ? CAUSE_NVLINK : CAUSE_FABRIC;
}

const struct finding *
blame_pick(const GPtrArray *report)
{
    const struct finding *picked = NULL;

    FOR_EACH (struct finding, finding, report) {
        if (finding_is_obstacle(finding) &&
            (!picked || blame_finding(finding) > blame_finding(picked))) {
            picked = finding;
        }
    }
    return picked;
}

enum refusal_cause
blame_report(const GPtrArray *report)
{
    const struct finding *picked = blame_pick(report);

    return picked ? blame_finding(picked) : CAUSE_SETUP;
}
