#include "sync/cleaning_orders.h"

#include "model/uncleaned.h"
#include "sync/cleaning.h"
#include "sync/pass.h"
#include "util/each.h"

struct ordering {
    const struct cleaning_order *order;
    GPtrArray *survey; /* NULL for a release. */
};

static GArray *
list_covered(const struct target *target, const struct settings *settings)
{
    GArray *devices = pci_set_new();

    FOR_EACH (struct want, want, target->wants) {
        if (cleaning_covers(target, want, settings)) {
            pci_set_add(devices, uncleaned_device_of(want->address));
        }
    }
    FOR_EACH (struct uncleaned, record, target->snapshot->facts->cleaning->devices) {
        pci_set_add(devices, record->device);
    }
    return devices;
}

static GArray *
list_ordered(const struct target *target, const GArray *covered, const struct cleaning_order *order)
{
    GArray *devices = pci_set_new();

    FOR_EACH_VALUE (pci_address_t, address, order->devices) {
        pci_set_add(devices, uncleaned_device_of(*address));
    }
    FOR_EACH_VALUE (pci_address_t, device, covered) {
        const struct uncleaned *record =
            uncleaned_find(target->snapshot->facts->cleaning->devices, *device);
        bool has_failed = record && record->state == CLEANING_FAILED;

        if (order->all || (!order->devices->len && has_failed)) {
            pci_set_add(devices, *device);
        }
    }
    return devices;
}

static void
order_device(const struct round *round, const struct round_host *member, pci_address_t device,
             const GArray *covered, const struct ordering *ordering)
{
    const struct cleaning_order *order = ordering->order;
    const struct target *target = &member->target;
    const struct uncleaned *record =
        uncleaned_find(target->snapshot->facts->cleaning->devices, device);
    struct finding *finding =
        cleaning_add_finding(target, device, record ? "not cleaned" : "no record",
                             order->reason ? "released" : "being cleaned", round->report);
    g_autoptr(GError) error = NULL;

    if (!pci_set_has(covered, device)) {
        finding_judge(finding, VERDICT_REFUSED,
                      "it is no wired NIC of this host, and no GPU that clean_gpus covers");
    } else if (order->reason && !record) {
        finding_judge(finding, VERDICT_NOTE, "it is not held back");
    } else if (!cleaning_check_idle(target, device, &error)) {
        bool is_skipped = order->all && error_is(error, ERROR_FAILED);

        finding_judge(finding, is_skipped ? VERDICT_NOTE : VERDICT_REFUSED, "%s", error->message);
    } else if (order->reason) {
        finding->outcome = OUTCOME_PLANNED;
        finding_judge(finding, VERDICT_NOTE, "last used by %s; released by hand: %s", record->owner,
                      order->reason);
        cleaning_carry_out(round, member, finding, "release-uncleaned", json_object(), "done");
    } else if (record && record->is_running && record->state != CLEANING_FAILED) {
        finding_judge(finding, VERDICT_NOTE, "clean_command is running already");
    } else if (cleaning_survey_doubts_gpu(target, device, ordering->survey)) {
        finding_judge(
            finding, VERDICT_REFUSED,
            "it may still be in an NVLink partition, whose VMs a reset would harm; run 'onefabric sync' first");
    } else {
        finding->outcome = OUTCOME_PLANNED;
        finding_judge(finding, VERDICT_NOTE, "last used by %s",
                      record ? record->owner : OWNER_UNKNOWN);
        cleaning_carry_out(round, member, finding, "start-cleaning",
                           json_pack("{s:b}", "afresh", true), "started");
    }
}

static const char *
find_hindrance(const struct target *target, const struct cleaning_order *order)
{
    const struct cleaning *cleaning = target->snapshot->facts->cleaning;

    if (!cleaning->is_on && !order->reason) {
        return "it has no clean_command; set that, and run 'sudo onefabric setup'";
    }
    if (!target->may_write) {
        return "it does not enforce, so nothing is cleaned there; see 'onefabric mode'";
    }
    return cleaning->problem;
}

static void
order_hosts(struct round *round, void *context)
{
    const struct ordering *ordering = context;

    FOR_EACH (struct target, target, round->run.targets) {
        const char *hindrance = find_hindrance(target, ordering->order);

        /* That the host is out of reach is in the report already. */
        if (!target->link) {
            continue;
        }
        if (hindrance) {
            finding_judge(report_add(round->report, NULL, target->snapshot->host, NULL, NULL),
                          VERDICT_REFUSED, "%s", hindrance);
            continue;
        }

        g_autoptr(GArray) covered = list_covered(target, round->sync->settings);
        g_autoptr(GArray) devices = list_ordered(target, covered, ordering->order);

        FOR_EACH_VALUE (pci_address_t, device, devices) {
            order_device(round, (const struct round_host *)target, *device, covered, ordering);
        }
    }
}

GPtrArray *
cleaning_order_give(const struct sync *sync, const GPtrArray *hosts,
                    const struct cleaning_order *order)
{
    GPtrArray *report = report_new();
    g_autoptr(GPtrArray) survey = order->reason ? NULL : sync_survey(sync, hosts);

    pass_run(&(struct pass){.sync = sync,
                            .access = ACCESS_WRITE,
                            .report = report,
                            .run = order_hosts,
                            .context = &(struct ordering){order, survey}},
             hosts);
    report_sort(report);
    return report;
}
