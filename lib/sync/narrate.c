#include "sync/narrate.h"

#include <stdio.h>

#include "model/catalog.h"
#include "sync/blame.h"
#include "util/each.h"

/* oned stores a failure in the VM's XML, where some of a tenant's or a device's text would break
 * the VM for every reader. */
static void
tell(const char *device, const char *host, const char *text)
{
    g_autoptr(GString) line = g_string_new(NULL);

    if (device && host) {
        g_string_printf(line, "%s of host %s: ", device, host);
    } else if (device) {
        g_string_printf(line, "%s: ", device);
    } else if (host) {
        g_string_printf(line, "host %s: ", host);
    }
    g_string_append_printf(line, "%s", text);

    g_autofree char *ascii = g_str_to_ascii(line->str, "C");
    g_autoptr(GString) safe = g_string_new(ascii);

    g_string_replace(safe, "]]>", "]] >", 0);
    fprintf(stderr, "onefabric: %s\n", safe->str);
}

static const char *
cause_of(const struct finding *finding)
{
    return finding->detail ? finding->detail : "not as it should be";
}

static void
tell_progress(const struct finding *finding, const char *device)
{
    if (finding->outcome == OUTCOME_DONE || finding->outcome == OUTCOME_PLANNED) {
        g_autofree char *change = g_strdup_printf(
            "%s %s", finding->outcome == OUTCOME_DONE ? "now" : "would become", finding->wanted);

        tell(device, finding->host, change);
    } else if (finding->verdict == VERDICT_NOTE) {
        tell(device, finding->host, finding->detail);
    }
}

void
narrate(const GPtrArray *report)
{
    FOR_EACH (struct finding, finding, report) {
        if (finding_is_obstacle(finding)) {
            tell(finding->device, finding->host, cause_of(finding));
        }
    }
    FOR_EACH (struct finding, finding, report) {
        tell_progress(finding, finding->device);
    }
}

/* A device outside the host serves other tenants too. */
static bool
is_of_shared_device(const struct finding *finding)
{
    return finding->plane && !plane_is_within_host(finding->plane);
}

/* The name of such a port ends with its own, after that of its switch or fabric. */
static const char *
public_name(const struct finding *finding)
{
    if (!finding->device || !is_of_shared_device(finding)) {
        return finding->device;
    }

    const char *space = strrchr(finding->device, ' ');

    return space ? space + 1 : finding->device;
}

static void
tell_obstacle(const struct finding *finding, int vm_id)
{
    bool has_failed = finding->verdict == VERDICT_UNKNOWN || finding->outcome == OUTCOME_FAILED;

    /* Only a refusal that we have worded ourselves, from what the host has, is passed on. */
    if (!finding->plane || (!is_of_shared_device(finding) && !has_failed)) {
        tell(finding->device, finding->host, cause_of(finding));
        return;
    }

    bool is_own = !is_of_shared_device(finding) || finding->vm_id == vm_id;
    g_autofree char *text = g_strdup_printf(
        "its isolation could not be set up; an operator sees why with 'onefabric log --vm %d --from-hosts'",
        vm_id);

    tell(is_own ? public_name(finding) : NULL, finding->host, text);
}

void
narrate_to_tenant(const GPtrArray *report, int vm_id)
{
    FOR_EACH (struct finding, finding, report) {
        if (finding_is_obstacle(finding)) {
            tell_obstacle(finding, vm_id);
        }
    }
    FOR_EACH (struct finding, finding, report) {
        if (!is_of_shared_device(finding) ||
            (finding->vm_id == vm_id && finding->verdict != VERDICT_NOTE)) {
            tell_progress(finding, public_name(finding));
        }
    }
}

void
narrate_refusal(const GPtrArray *report)
{
    enum refusal_cause cause = blame_report(report);

    if (cause == CAUSE_DEVICES) {
        tell(NULL, NULL, "wait: it gets better devices, and then starts by itself.");
        return;
    }

    g_autofree char *headline = cause_headline(cause);

    tell(NULL, NULL, headline);
}
