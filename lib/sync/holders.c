/* Who uses the devices of some hosts. */
#include "sync/pass.h"
#include "util/each.h"

static bool
is_in_use(const struct want *want)
{
    if (want->vm_id >= 0) {
        return want->intent != INTENT_PARK || want->network;
    }
    return want->intent == INTENT_ATTACH && want->network;
}

static char *
device_name(const struct want *want)
{
    if (want->wire) {
        return wire_key(want->wire);
    }
    return g_strdup(pci_format(want->address).text);
}

static void
add_holder(GPtrArray *report, const struct host *host, const struct want *want)
{
    g_autofree char *device = device_name(want);
    struct finding *finding = report_add(report, NULL, host, want, device);

    finding->address = want->address;
    if (error_is(want->objection, ERROR_UNKNOWN)) {
        finding_fail(finding, want->objection->message);
    }
}

static void
list_holders(struct round *round, void *place)
{
    FOR_EACH (struct target, target, round->run.targets) {
        const struct host *host = target->snapshot->host;

        FOR_EACH (struct want, want, target->wants) {
            if (is_in_use(want) && (!place || maintenance_covers(place, host->id, want->wire) ||
                                    maintenance_is_of_plane(place, host->wires, want->wire))) {
                add_holder(round->report, host, want);
            }
        }
    }
}

GPtrArray *
sync_holders(const struct sync *sync, const GPtrArray *hosts, const struct maintenance *place)
{
    GPtrArray *report = report_new();

    pass_run(&(struct pass){.sync = sync,
                            .access = ACCESS_READ_LOCKED,
                            .report = report,
                            .run = list_holders,
                            .context = (void *)place},
             hosts);
    report_sort(report);
    return report;
}
