#include "sync/narrate.h"

#include <stdio.h>

#include "util/each.h"

static void
tell(const struct finding *finding, const char *what)
{
    fprintf(stderr, "onefabric: %s%s%s%s%s%s\n", finding->device ? finding->device : "",
            finding->device && finding->host ? " of " : "", finding->host ? "host " : "",
            finding->host ? finding->host : "", finding->device || finding->host ? ": " : "", what);
}

void
narrate(const GPtrArray *report)
{
    FOR_EACH (struct finding, finding, report) {
        if (finding_status(finding) != STATUS_OK && finding->outcome != OUTCOME_PLANNED &&
            finding->verdict != VERDICT_DOWN) {
            tell(finding, finding->detail ? finding->detail : "not as it should be");
        }
    }
    FOR_EACH (struct finding, finding, report) {
        if (finding->outcome == OUTCOME_DONE || finding->outcome == OUTCOME_PLANNED) {
            g_autofree char *change =
                g_strdup_printf("%s %s", finding->outcome == OUTCOME_DONE ? "now" : "would become",
                                finding->wanted);

            tell(finding, change);
        } else if (finding->verdict == VERDICT_NOTE) {
            tell(finding, finding->detail);
        }
    }
}
