#include "sync/remarks.h"

#include "model/sharing.h"
#include "util/each.h"
#include "util/text.h"

static bool
is_unused(const struct want *want)
{
    return want->kind == DEVICE_FORBIDDEN && want->intent == INTENT_PARK;
}

void
remark_objection(const struct target *target, const struct want *want, GPtrArray *report)
{
    const struct vm *vm = snapshot_vm(target->snapshot, want->vm_id);
    struct finding *finding =
        report_add(report, NULL, target->snapshot->host, want, pci_format(want->address).text);
    bool refused = !is_unused(want) && error_is(want->objection, ERROR_FAILED);

    finding_judge(finding, refused ? VERDICT_REFUSED : VERDICT_UNKNOWN, "%s",
                  want->objection->message);
    finding->cause = want->cause ? want->cause : CAUSE_TENANT;
    if (vm && !vm->unreadable) {
        finding->has_owner = true;
        finding->uid = vm->uid;
        finding->gid = vm->gid;
    }
}

bool
remark_objections(const struct target *target, GPtrArray *report)
{
    const struct host *host = target->snapshot->host;
    bool any = false;

    FOR_EACH (struct want, want, target->wants) {
        /* A port behind an unusable row cannot be looked at, whoever holds the device. */
        if (!want->in_scope || !want->objection ||
            (is_unused(want) && !wiring_find(host->wires, want->address))) {
            continue;
        }
        remark_objection(target, want, report);
        any = true;
    }
    return any;
}

/* Says it once, of the first NIC for which it was not said before. */
static void
remark_claim(const struct target *target, const struct vm *vm, const struct vm_claim *claim,
             GHashTable *said, GPtrArray *report)
{
    FOR_EACH (struct want, want, target->wants) {
        if (want->kind != DEVICE_NIC || want->intent != INTENT_ATTACH || want->vm_id != vm->id) {
            continue;
        }

        bool is_private = false;
        g_autofree char *value = want_true_value(want, claim, &is_private);

        if (!value || g_str_equal(value, claim->value)) {
            continue;
        }
        if (g_hash_table_add(said, g_strjoin(" ", claim->name, value, NULL))) {
            finding_judge(report_add(report, NULL, target->snapshot->host, want, NULL),
                          VERDICT_NOTE, "%s '%.40s' on the VM is ignored; %s applies", claim->name,
                          claim->value, is_private ? "the host's wiring" : value);
            return;
        }
    }
}

void
remark_claims(const struct target *target, const struct vm *vm, GPtrArray *report)
{
    g_autoptr(GHashTable) said = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    FOR_EACH (struct vm_claim, claim, vm->claims) {
        if (claim->value) {
            remark_claim(target, vm, claim, said, report);
        }
    }
}

void
remark_mode(const struct target *target, GPtrArray *report)
{
    enum mode mode = target->snapshot->facts->mode;

    if (mode != MODE_ENFORCE && (target->link || target->snapshot->host->bare_metal)) {
        finding_judge(report_add(report, NULL, target->snapshot->host, NULL, NULL), VERDICT_NOTE,
                      "its mode is %s, so nothing is changed there", mode_name(mode));
    } else if (target->snapshot->facts->lacks_gate) {
        finding_judge(report_add(report, NULL, target->snapshot->host, NULL, "gate"), VERDICT_DRIFT,
                      NO_GATE);
    }
}

void
remark_shared_nics(const struct target *target, GPtrArray *report)
{
    FOR_EACH (struct want, want, target->wants) {
        if (!sharing_is_shared(target->snapshot, want->address)) {
            continue;
        }
        finding_judge(
            report_add(report, NULL, target->snapshot->host, want, pci_format(want->address).text),
            VERDICT_DRIFT,
            "two tenants have functions of this NIC, and so share its firmware; undeploy the VM of one, or release its function, since neither can start a VM on it");
    }
}

void
remark_wiring(const struct host *host, GPtrArray *report)
{
    g_autofree char *edit = host_unapproved_edit(host);

    if (host->wires->len && !host->wiring_is_approved) {
        finding_fail(
            report_add(report, NULL, host, NULL, "wiring"),
            "it is only the host's word until the upgrade is finished; run 'sudo onefabric setup'");
    } else if (edit) {
        finding_judge(
            report_add(report, NULL, host, NULL, "wiring"), VERDICT_DRIFT,
            "%s, which is not approved and does not count; if it is yours, run 'onefabric wiring approve --host %d', and else look at the host",
            edit, host->id);
    }
    FOR_EACH (char, problem, host->bad_rows) {
        finding_judge(report_add(report, NULL, host, NULL, NULL), VERDICT_UNKNOWN,
                      "%s; correct it with 'onehost update %d'", problem, host->id);
    }
    FOR_EACH (struct wire, wire, host->wires) {
        g_autofree char *remark = wire_remark(wire);

        if (remark) {
            finding_judge(report_add(report, NULL, host, NULL, pci_format(wire->address).text),
                          VERDICT_NOTE, "%s", remark);
        }
    }
}
