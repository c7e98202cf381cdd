#include "sync/narrate.h"

#include <stdio.h>

#include "util/each.h"

/* oned stores a failure in the VM's XML, where some of a tenant's or a device's text would break
 * the VM for every reader. */
static void
tell(const struct finding *finding, const char *text)
{
    g_autofree char *ascii = g_str_to_ascii(text, "C");
    g_autoptr(GString) safe = g_string_new(ascii);

    g_string_replace(safe, "]]>", "]] >", 0);
    fprintf(stderr, "onefabric: %s%s%s%s%s%s\n", finding->device ? finding->device : "",
            finding->device && finding->host ? " of " : "", finding->host ? "host " : "",
            finding->host ? finding->host : "", finding->device || finding->host ? ": " : "",
            safe->str);
}

void
narrate(const GPtrArray *report)
{
    FOR_EACH (struct finding, finding, report) {
        if (finding_is_obstacle(finding)) {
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
